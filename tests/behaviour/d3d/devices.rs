//! Direct3D devices: finding their GPU, contexts of their own, lifetimes and threads.
#![allow(deprecated, reason = "the deprecated calls are tested too")]

use crate::fixtures::d3d::*;
use crate::fixtures::wine::replace_under_wine;
use crate::harness::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use support::d3d::{Direct3d, connect, cuda_adapter};
use windows::Win32::Graphics::Direct3D10::ID3D10Multithread;

d3d_tests! {
    [D3d]
        the_adapter_and_the_lists_agree,
        a_context_of_its_own,
        a_given_context_is_used,
        a_resource_keeps_its_object_alive,
        a_forgotten_guard_is_unmapped,
        mapping_waits_for_the_immediate_context,
        a_worker_maps_while_the_renderer_works,
        protection_must_stay_on;
    [D3d, StandIn]
        an_adapter_without_cuda_is_named,
        no_failure_leaks;
}

fn the_adapter_and_the_lists_agree<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let device = D3dInterop::<D>::cuda_device(&cuda_adapter::<D>()?)?;
    assert_eq!(d3d.interop.cuda(), &device.primary_context()?);
    for list in [
        DeviceList::All,
        DeviceList::CurrentFrame,
        DeviceList::NextFrame,
    ] {
        assert_eq!(d3d.interop.devices(list)?, [device]);
    }
    Ok(())
}

fn an_adapter_without_cuda_is_named<D: Direct3d>() -> Fallible {
    let adapter = cuda_adapter::<D>()?;
    let device = new_device::<D>()?;
    // SAFETY: the call takes no pointer.
    let name = String::from_utf16_lossy(&unsafe { adapter.GetDesc()? }.Description[..4]);
    stand_in().unwrap().fail(
        &format!("cu{}GetDevice", version::<D>()),
        ErrorCode::NO_DEVICE,
    );
    let first = assert_fails!(D3dInterop::<D>::cuda_device(&adapter), Error::Driver { .. });
    stand_in().unwrap().fail(
        &format!("cu{}GetDevices", version::<D>()),
        ErrorCode::NO_DEVICE,
    );
    for message in [first, assert_fails!(connect(&device), Error::Driver { .. })] {
        assert!(
            message.contains(&format!("does not run on the adapter `{name}")),
            "{message}"
        );
    }
    Ok(())
}

fn a_given_context_is_used<D: Direct3d>() -> Fallible {
    let device = new_device::<D>()?;
    let foreign = Foreign::new();
    // SAFETY: there is one thread, and all that is made from the stream is dropped before its owner.
    unsafe {
        let stream = foreign.lend()?;
        let d3d = D3dInterop::in_context(&device, stream.context())?;
        assert_eq!(d3d.cuda().as_raw(), foreign.context.cast());
    }
    Ok(())
}

fn a_context_of_its_own<D: Direct3d>() -> Fallible {
    let device = new_device::<D>()?;
    let gpu = D3dInterop::<D>::cuda_device(&cuda_adapter::<D>()?)?;
    let primary = gpu.primary_context()?;
    let before = references(&device);
    assert_fails!(
        D3dInterop::<D>::device_of_context(&primary),
        Error::InvalidArgument { .. }
    );
    for choice in [None, Some(gpu)] {
        // SAFETY: there is one thread, and it leaves mapped resources alone.
        let d3d = Fixture::with(unsafe { D3dInterop::with_own_context(&device, choice)? })?;
        let context = d3d.interop.cuda().clone();
        assert!(context != primary && context.device() == gpu && current_context().is_null());
        assert_eq!(
            D3dInterop::<D>::device_of_context(&context)?.as_raw(),
            device.as_raw()
        );

        let buffer = d3d.buffer(&[0; 4])?;
        let mut resource = d3d
            .interop
            .register_buffer::<u32>(&buffer, Access::WriteDiscard)?;
        assert_fails!(
            resource.map(&primary.new_stream()?),
            Error::WrongContext { .. }
        );
        resource
            .map(&d3d.stream)?
            .view_mut()?
            .fill(&d3d.stream, 9)?;
        assert_eq!(d3d.words(&buffer, 4)?, [9; 4]);
        drop((resource, buffer, d3d));
        assert_eq!(record(|| context.destroy())?.count("cuCtxDestroy"), 1);
        assert_eq!(references(&device), before);
    }
    Ok(())
}

fn a_resource_keeps_its_object_alive<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let buffer = d3d.buffer(&ramp(4))?;
    let before = references(&buffer);
    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&buffer, Access::ReadOnly)?;
    resource.detach()?;
    assert!(references(&buffer) > before);
    drop(resource);
    assert_eq!(references(&buffer), before);

    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&buffer, Access::ReadOnly)?;
    let stream = d3d.stream.clone();
    drop((buffer, d3d));
    resource.detach()?;
    assert_eq!(resource.map(&stream)?.view().to_vec(&stream)?, ramp(4));
    Ok(())
}

fn a_forgotten_guard_is_unmapped<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let buffer = d3d.buffer(&[0; 4])?;
    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&buffer, Access::ReadWrite)?;
    let mut mapped = resource.map(&d3d.stream)?;
    mapped.view_mut()?.fill(&d3d.stream, 5)?;
    std::mem::forget(mapped);
    on_another_thread(|| drop(resource));
    assert_eq!(d3d.words(&buffer, 4)?, [5; 4]);
    Ok(())
}

fn mapping_waits_for_the_immediate_context<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&d3d.buffer(&[0])?, Access::ReadWrite)?;
    let lock = d3d.device.cast::<ID3D10Multithread>()?;
    let renderer_is_busy = AtomicBool::new(true);
    // SAFETY: this thread leaves below.
    unsafe { lock.Enter() };
    let overlapped = std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            resource
                .map(&d3d.stream)
                .map(|_| renderer_is_busy.load(Ordering::SeqCst))
        });
        std::thread::sleep(Duration::from_millis(100));
        renderer_is_busy.store(false, Ordering::SeqCst);
        // SAFETY: this thread has entered.
        unsafe { lock.Leave() };
        worker.join().unwrap()
    })?;
    assert!(!overlapped);
    Ok(())
}

fn a_worker_maps_while_the_renderer_works<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let written = d3d.buffer(&[0; 64])?;
    let drawn = d3d.buffer(&ramp(64))?;
    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&written, Access::WriteDiscard)?;
    std::thread::scope(|scope| -> Fallible {
        let stream = &d3d.stream;
        let worker = scope.spawn(|| {
            (1..=20).try_for_each(|frame| resource.map(stream)?.view_mut()?.fill(stream, frame))
        });
        while !worker.is_finished() {
            assert_eq!(d3d.words(&drawn, 64)?, ramp(64));
        }
        Ok(worker.join().unwrap()?)
    })?;
    assert_eq!(d3d.words(&written, 64)?, [20; 64]);
    Ok(())
}

fn protection_must_stay_on<D: Direct3d>() -> Fallible {
    let d3d = Fixture::<D>::new()?;
    let mut resource = d3d
        .interop
        .register_buffer::<u32>(&d3d.buffer(&[7])?, Access::ReadWrite)?;
    let lock = d3d.device.cast::<ID3D10Multithread>()?;
    // SAFETY: there is one thread.
    let protect = |on| unsafe { lock.SetMultithreadProtected(on) }.as_bool();
    assert!(protect(false));
    extern "system" fn is_protected(_: *mut std::ffi::c_void) -> windows::core::BOOL {
        false.into()
    }
    // SAFETY: no other thread asks.
    let stub = unsafe {
        replace_under_wine(
            &raw const windows::core::Interface::vtable(&lock).GetMultithreadProtected,
            is_protected,
        )
    };
    let message = assert_fails!(resource.map(&d3d.stream), Error::Unsupported { .. });
    assert!(
        message.contains("SetMultithreadProtected(true)"),
        "{message}"
    );
    drop(stub);
    protect(true);
    assert_eq!(resource.map(&d3d.stream)?.view().to_vec(&d3d.stream)?, [7]);
    Ok(())
}

fn no_failure_leaks<D: Direct3d>() -> Fallible {
    let owner = Fixture::<D>::new()?;
    let stand_in = stand_in().unwrap();
    let buffer = owner.buffer(&[0; 4])?;
    let before = (references(&buffer), references(&owner.device));
    let setup = [
        format!("cu{}CtxCreate_v2", version::<D>()),
        format!("cuGraphics{}RegisterResource", version::<D>()),
    ];
    let frame = [
        "cuGraphicsResourceSetMapFlags_v2",
        "cuGraphicsMapResources",
        "cuGraphicsResourceGetMappedPointer_v2",
    ];
    for call in setup.iter().map(String::as_str).chain(frame) {
        stand_in.fail(call, ErrorCode::OUT_OF_MEMORY);
        // SAFETY: there is one thread, and it leaves mapped resources alone.
        let result =
            unsafe { D3dInterop::with_own_context(&owner.device, None) }.and_then(|interop| {
                interop
                    .register_buffer::<u32>(&buffer, Access::WriteDiscard)?
                    .map(&interop.cuda().new_stream()?)?
                    .unmap()
            });
        assert_fails!(result, Error::Driver { call: failed, .. } if *failed == call);
        assert_eq!(
            (references(&buffer), references(&owner.device)),
            before,
            "after {call}"
        );
    }
    Ok(())
}
