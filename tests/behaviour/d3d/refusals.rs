//! Each restriction on a Direct3D resource has an error that names it.

use crate::fixtures::d3d::*;
use crate::fixtures::wine::replace_under_wine;
use crate::harness::prelude::*;
use std::ffi::c_void;
use support::Size;
use support::d3d::{Direct3d, Spec, connect, cuda_adapter, swap_chain};
use windows::Win32::Graphics::Direct3D10::ID3D10Device;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::Win32::Graphics::Dxgi::{DXGI_USAGE, DXGI_USAGE_BACK_BUFFER, IDXGIResource};
use windows::Win32::UI::WindowsAndMessaging::{
    CreateWindowExW, DestroyWindow, WS_OVERLAPPEDWINDOW,
};
use windows::core::{HRESULT, Interface, w};

d3d_tests! {
    [D3d]
        formats,
        depth_targets,
        multisampling,
        the_back_buffer,
        staging_resources,
        immutable_resources,
        wrong_types,
        objects_of_another_device,
        registering_twice,
        single_threaded_devices;
    [D3d, StandIn]
        the_drivers_own_refusals;
}

fn formats<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    for (format, words) in [
        (
            DXGI_FORMAT_R8G8B8A8_TYPELESS,
            ["R8G8B8A8_TYPELESS", "Typeless"],
        ),
        (DXGI_FORMAT_R32_TYPELESS, ["R32_TYPELESS", "Typeless"]),
        (
            DXGI_FORMAT_R24G8_TYPELESS,
            ["R24G8_TYPELESS", "Depth and stencil"],
        ),
        (
            DXGI_FORMAT_R32G32B32_FLOAT,
            ["R32G32B32_FLOAT", "1, 2 or 4 channels"],
        ),
        (
            DXGI_FORMAT_R10G10B10A2_UNORM,
            ["R10G10B10A2_UNORM", "Packed"],
        ),
        (
            DXGI_FORMAT_B8G8R8A8_UNORM_SRGB,
            ["B8G8R8A8_UNORM_SRGB", "R8G8B8A8_UNORM_SRGB"],
        ),
        (DXGI_FORMAT_BC1_UNORM, ["DXGI_FORMAT 71", "uncompressed"]),
    ] {
        let spec = Spec {
            format,
            ..Spec::rgba8([8, 8])
        };
        assert_mentions(
            &assert_fails!(d3d.try_register(spec)?, Error::UnsupportedFormat { .. }),
            &words,
        );
    }
    Ok(())
}

fn depth_targets<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    for format in [
        DXGI_FORMAT_D32_FLOAT,
        DXGI_FORMAT_D24_UNORM_S8_UINT,
        DXGI_FORMAT_R32_TYPELESS,
    ] {
        let spec = Spec {
            format,
            bind: D3D11_BIND_DEPTH_STENCIL,
            ..Spec::rgba8([8, 8])
        };
        let message = assert_fails!(d3d.try_register(spec)?, Error::UnsupportedFormat { .. });
        assert_mentions(&message, &["Depth and stencil", "R32_FLOAT"]);
    }
    Ok(())
}

fn multisampling<D: Direct3d>() -> Fallible {
    let spec = Spec {
        samples: 4,
        bind: D3D11_BIND_RENDER_TARGET,
        ..Spec::rgba8([8, 8])
    };
    let message = assert_fails!(
        Fixture::<D>::new()?.try_register(spec)?,
        Error::Unsupported { .. }
    );
    assert_mentions(&message, &["multisampled", "ResolveSubresource"]);
    Ok(())
}

fn the_back_buffer<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let style = WS_OVERLAPPEDWINDOW;
    // SAFETY: the class is built in, and the strings end in NUL.
    let window = unsafe {
        CreateWindowExW(
            Default::default(),
            w!("STATIC"),
            w!(""),
            style,
            0,
            0,
            64,
            64,
            None,
            None,
            None,
            None,
        )?
    };
    let chain = swap_chain(&d3d.device, window, Size::new(64, 64))?;
    // SAFETY: the call takes no pointer.
    let back: D::Resource = unsafe { chain.GetBuffer(0)? };
    extern "system" fn usage(_: *mut c_void, usage: *mut DXGI_USAGE) -> HRESULT {
        // SAFETY: COM's callers pass a live value.
        unsafe { *usage = DXGI_USAGE_BACK_BUFFER };
        HRESULT(0)
    }
    // SAFETY: there is one thread.
    let stub = unsafe {
        replace_under_wine(
            &raw const back.cast::<IDXGIResource>()?.vtable().GetUsage,
            usage,
        )
    };
    let refused =
        d3d.interop
            .register_image::<[u8; 4]>(&back, Access::ReadWrite, ImageUse::empty());
    drop(stub);
    assert_mentions(
        &assert_fails!(refused, Error::Unsupported { .. }),
        &["primary render target", "CopyResource"],
    );
    // Any other render target is fine.
    d3d.try_register(Spec {
        bind: D3D11_BIND_RENDER_TARGET,
        ..Spec::rgba8([64, 64])
    })??;
    drop((back, chain));
    // SAFETY: the window is this thread's.
    Ok(unsafe { DestroyWindow(window) }?)
}

fn staging_resources<D: Direct3d>() -> Fallible {
    let refused = Fixture::<D>::new()?.try_register(Spec::rgba8([8, 8]).staging())?;
    assert_mentions(
        &assert_fails!(refused, Error::Unsupported { .. }),
        &["staging", "USAGE_DEFAULT"],
    );
    Ok(())
}

fn immutable_resources<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let spec = Spec {
        usage: D3D11_USAGE_IMMUTABLE,
        ..Spec::rgba8([4, 4])
    };
    let texture = d3d.device.make(spec, &noise(spec, 1))?;
    let register = |access| {
        d3d.interop
            .register_image::<[u8; 4]>(&texture, access, ImageUse::empty())
    };
    assert_mentions(
        &assert_fails!(
            register(Access::WriteDiscard),
            Error::InvalidArgument { .. }
        ),
        &["immutable"],
    );
    let mut resource = register(Access::ReadOnly)?;
    assert_fails!(
        resource.set_access(Access::ReadWrite),
        Error::InvalidArgument { .. }
    );
    assert_eq!(
        resource
            .map(&d3d.stream)?
            .array::<2>()?
            .to_vec(&d3d.stream)?
            .as_flattened(),
        noise(spec, 1)[0]
    );
    Ok(())
}

fn wrong_types<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let floats = Spec {
        format: DXGI_FORMAT_R32_FLOAT,
        ..Spec::rgba8([8, 8])
    };
    assert_mentions(
        &assert_fails!(d3d.try_register(floats)?, Error::TexelMismatch { .. }),
        &["R32_FLOAT", "as `f32`"],
    );
    assert_mentions(
        &assert_fails!(
            d3d.try_register(Spec::buffer(16))?,
            Error::InvalidArgument { .. }
        ),
        &["register_buffer"],
    );
    assert_fails!(
        d3d.interop
            .register_buffer::<[u32; 2]>(&d3d.buffer(&[0; 3])?, Access::ReadWrite),
        Error::ElementSize { .. }
    );
    let volume = d3d.device.make(Spec::rgba8([4, 4, 4]), &[])?;
    let gathered =
        d3d.interop
            .register_image::<[u8; 4]>(&volume, Access::ReadOnly, ImageUse::GATHER);
    assert_mentions(
        &assert_fails!(gathered, Error::InvalidArgument { .. }),
        &["GATHER"],
    );
    Ok(())
}

fn objects_of_another_device<D: Direct3d>() -> Fallible {
    let ours = Fixture::<D>::new()?;
    let theirs = Fixture::<D>::new()?;
    let refused = ours
        .interop
        .register_buffer::<u32>(&theirs.buffer(&[0])?, Access::ReadWrite);
    assert_mentions(
        &assert_fails!(refused, Error::InvalidArgument { .. }),
        &["another device"],
    );
    Ok(())
}

fn registering_twice<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let buffer = d3d.buffer(&[0])?;
    let first = d3d
        .interop
        .register_buffer::<u32>(&buffer, Access::ReadWrite)?;
    assert_fails!(
        connect(&d3d.device)?.register_buffer::<u8>(&buffer, Access::ReadOnly),
        Error::AlreadyRegistered { .. }
    );
    first.unregister()?;
    assert_eq!(
        d3d.interop
            .register_buffer::<u8>(&buffer, Access::ReadOnly)?
            .len(),
        4
    );
    Ok(())
}

fn single_threaded_devices<D: Direct3d>() -> Fallible {
    let device = D::create(&cuda_adapter::<D>()?, D3D11_CREATE_DEVICE_SINGLETHREADED)?;
    extern "system" fn flags(_: *mut c_void) -> u32 {
        D3D11_CREATE_DEVICE_SINGLETHREADED.0
    }
    let slot = match version::<D>() {
        "D3D10" => &raw const device.cast::<ID3D10Device>()?.vtable().GetCreationFlags,
        _ => &raw const device.cast::<ID3D11Device>()?.vtable().GetCreationFlags,
    };
    // SAFETY: there is one thread.
    let _stub = unsafe { replace_under_wine(slot, flags) };
    assert_mentions(
        &assert_fails!(connect(&device), Error::Unsupported { .. }),
        &["SINGLETHREADED"],
    );
    Ok(())
}

fn the_drivers_own_refusals<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let buffer = d3d.buffer(&[0])?;
    let before = references(&buffer);
    for (code, cure) in [
        (ErrorCode::UNKNOWN, "USAGE_DEFAULT"),
        (ErrorCode::INVALID_HANDLE, "Another library"),
    ] {
        stand_in().unwrap().fail(
            &format!("cuGraphics{}RegisterResource", version::<D>()),
            code,
        );
        let refused = d3d
            .interop
            .register_buffer::<u32>(&buffer, Access::ReadWrite);
        assert_mentions(
            &assert_fails!(refused, Error::Driver { .. }),
            &["Direct3D buffer", cure],
        );
        assert_eq!(references(&buffer), before);
    }
    Ok(())
}
