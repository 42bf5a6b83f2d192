//! How a GL ring sets up shared slots, and that it falls back when a step of that fails.
//!
//! Mesa's software GL cannot import a semaphore, so these tests play GL's part of the imports. The
//! objects get ordinary storage, and so only a ring that has fallen back carries values.

use crate::fixtures::gl_loader::connect_replacing;
use crate::fixtures::renderer::{Renderer, publish};
use crate::harness::prelude::*;
use ash::vk;
use std::cell::RefCell;
use std::ffi::CStr;
use std::os::fd::{FromRawFd, OwnedFd};

tests! {
    [Gl, Lavapipe]
        another_device_or_driver_gets_no_handle,
        a_failed_export_or_import_falls_back,
        a_failure_of_both_ways_tells_the_first,
        gl_learns_the_layouts_before_its_first_turn,
        timelines_are_used_where_gl_has_them;
}

const DEVICE_UUID_EXT: u32 = 0x9597;
const NUM_DEVICE_UUIDS_EXT: u32 = 0x9596;
const LAYOUT_GENERAL_EXT: u32 = 0x958d;
const EXTENSIONS: [&CStr; 3] = [
    c"GL_EXT_memory_object_fd",
    c"GL_EXT_semaphore_fd",
    c"GL_NV_timeline_semaphore",
];

/// What the pretended GL answers, and what it has been asked.
#[derive(Default)]
struct Importer {
    device_uuid: [u8; 16],
    driver_uuid: [u8; 16],
    /// The number of imports that succeed before one fails.
    failing_import: Option<usize>,
    imports: usize,
    /// The memory objects and semaphores that exist.
    live_names: usize,
    /// Each texture that a wait has named, with its layout.
    layouts: Vec<(u32, u32)>,
    /// Whether the loader finds the functions for timelines.
    has_timelines: bool,
    /// Each value that has been set for a timeline's wait or signal.
    values: Vec<u64>,
}

thread_local! {
    static IMPORTER: RefCell<Importer> = RefCell::default();
}

/// The replacements of GL's functions.
mod replaced {
    use super::*;

    /// # Safety
    /// As for the real function.
    pub unsafe extern "system" fn get_integer(name: u32, value: *mut i32) {
        // SAFETY: there is room for the answer.
        unsafe {
            match name {
                gl::NUM_EXTENSIONS => *value = EXTENSIONS.len() as i32,
                NUM_DEVICE_UUIDS_EXT => *value = 1,
                _ => gl::GetIntegerv(name, value),
            }
        }
    }

    pub extern "system" fn get_extension(_: u32, index: u32) -> *const u8 {
        EXTENSIONS[index as usize].as_ptr().cast()
    }

    /// # Safety
    /// As for the real function.
    pub unsafe extern "system" fn get_device_uuid(name: u32, index: u32, uuid: *mut [u8; 16]) {
        assert_eq!((name, index), (DEVICE_UUID_EXT, 0));
        // SAFETY: there is room for the answer.
        unsafe { *uuid = IMPORTER.with_borrow(|it| it.device_uuid) };
    }

    /// # Safety
    /// As for the real function.
    pub unsafe extern "system" fn get_driver_uuid(_: u32, uuid: *mut [u8; 16]) {
        // SAFETY: there is room for the answer.
        unsafe { *uuid = IMPORTER.with_borrow(|it| it.driver_uuid) };
    }

    /// # Safety
    /// As for the real function.
    pub unsafe extern "system" fn generate(_: i32, name: *mut u32) {
        IMPORTER.with_borrow_mut(|it| it.live_names += 1);
        // SAFETY: there is room for one name.
        unsafe { *name = 1 };
    }

    pub extern "system" fn delete(_: i32, _: *const u32) {
        IMPORTER.with_borrow_mut(|it| it.live_names -= 1);
    }

    pub extern "system" fn set_parameter(_: u32, _: u32, _: *const i32) {}

    pub extern "system" fn set_value(_: u32, _: u32, value: &u64) {
        IMPORTER.with_borrow_mut(|it| it.values.push(*value));
    }

    /// # Safety
    /// As for the real function.
    pub unsafe extern "system" fn import_memory(name: u32, _size: u64, kind: u32, fd: i32) {
        // SAFETY: the descriptor is passed on in the same way.
        unsafe { import_semaphore(name, kind, fd) };
    }

    /// # Safety
    /// As for the real function.
    pub unsafe extern "system" fn import_semaphore(_: u32, _: u32, fd: i32) {
        let fails = IMPORTER.with_borrow_mut(|it| {
            it.imports += 1;
            it.failing_import == Some(it.imports - 1)
        });
        // SAFETY: the one call only raises an error, and an import that succeeds owns the
        // descriptor.
        unsafe {
            if fails {
                gl::LineWidth(-1.0);
            } else {
                drop(OwnedFd::from_raw_fd(fd));
            }
        }
    }

    pub extern "system" fn store_buffer(target: u32, bytes: isize, _: u32, _: u64) {
        // SAFETY: null data is not read.
        unsafe { gl::BufferStorage(target, bytes, std::ptr::null(), gl::DYNAMIC_STORAGE_BIT) };
    }

    pub extern "system" fn store_texture(
        target: u32,
        levels: i32,
        format: u32,
        width: i32,
        height: i32,
        _: u32,
        _: u64,
    ) {
        // SAFETY: the call takes no pointer.
        unsafe { gl::TexStorage2D(target, levels, format, width, height) };
    }

    /// # Safety
    /// As for the real function.
    pub unsafe extern "system" fn wait(
        _: u32,
        _: u32,
        _: *const u32,
        count: u32,
        textures: *const u32,
        layouts: *const u32,
    ) {
        for index in 0..count as usize {
            // SAFETY: both lists have `count` items.
            let pair = unsafe { (*textures.add(index), *layouts.add(index)) };
            IMPORTER.with_borrow_mut(|it| it.layouts.push(pair));
        }
    }
}

/// Connects a context that can import from the stand-in's GPU, unless `change` spoils that.
fn connect(change: impl FnOnce(&mut Importer)) -> Fallible<GlFixture> {
    let mut importer = Importer {
        device_uuid: Device::get(0)?.uuid()?,
        driver_uuid: vulkan_driver_uuid()?,
        ..Importer::default()
    };
    change(&mut importer);
    let create_timelines = match importer.has_timelines {
        true => replaced::generate as _,
        false => std::ptr::null(),
    };
    IMPORTER.set(importer);
    let replacements = [
        (c"glCreateSemaphoresNV", create_timelines),
        (c"glSemaphoreParameterivNV", replaced::set_parameter as _),
        (c"glSemaphoreParameterui64vEXT", replaced::set_value as _),
        (c"glGetIntegerv", replaced::get_integer as _),
        (c"glGetStringi", replaced::get_extension as _),
        (c"glGetUnsignedBytei_vEXT", replaced::get_device_uuid as _),
        (c"glGetUnsignedBytevEXT", replaced::get_driver_uuid as _),
        (c"glCreateMemoryObjectsEXT", replaced::generate as _),
        (c"glGenSemaphoresEXT", replaced::generate as _),
        (c"glDeleteMemoryObjectsEXT", replaced::delete as _),
        (c"glDeleteSemaphoresEXT", replaced::delete as _),
        (
            c"glMemoryObjectParameterivEXT",
            replaced::set_parameter as _,
        ),
        (c"glImportMemoryFdEXT", replaced::import_memory as _),
        (c"glImportSemaphoreFdEXT", replaced::import_semaphore as _),
        (c"glBufferStorageMemEXT", replaced::store_buffer as _),
        (c"glTexStorageMem2DEXT", replaced::store_texture as _),
        (c"glWaitSemaphoreEXT", replaced::wait as _),
    ];
    let context = HiddenContext::new(Api::Gl)?;
    // SAFETY: the signatures are those of the extensions.
    Ok(unsafe { connect_replacing(context, GlOptions::new(), &replacements)? })
}

fn vulkan_driver_uuid() -> Fallible<[u8; 16]> {
    let vulkan = support::vulkan::Vulkan::new()?;
    let mut id = vk::PhysicalDeviceIDProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut id);
    // SAFETY: the handles belong together.
    unsafe {
        vulkan
            .instance
            .get_physical_device_properties2(vulkan.physical_device, &mut properties)
    };
    Ok(id.driver_uuid)
}

/// Asserts that a ring falls back with a warning that mentions `cause`, and then carries a frame.
fn assert_falls_back(gl: &GlFixture, cause: &str) -> Fallible {
    let mut ring = None;
    let log = record(|| gl.buffer_ring(4, 2).map(|ends| ring = Some(ends)))?;
    assert_mentions(&format!("{:?}", log.messages), &["falls back", cause]);
    let (mut producer, mut consumer) = ring.unwrap();
    assert_eq!(producer.transport(), Transport::Registered);
    assert_eq!(IMPORTER.with_borrow(|it| it.live_names), 0);
    publish(&mut producer, &gl.stream, 7)?;
    let frame = consumer.take()?.ok_or("no frame")?;
    assert_eq!(gl.read_words(frame.object(), 4)?, [7; 4]);
    Ok(())
}

fn another_device_or_driver_gets_no_handle() -> Fallible {
    assert_falls_back(&connect(|it| it.device_uuid[15] ^= 1)?, "device UUID")?;
    assert_eq!(IMPORTER.with_borrow(|it| it.imports), 0);
    assert_falls_back(&connect(|it| it.driver_uuid[15] ^= 1)?, "driver UUID")?;
    assert_eq!(IMPORTER.with_borrow(|it| it.imports), 0);
    Ok(())
}

fn a_failed_export_or_import_falls_back() -> Fallible {
    let driver = stand_in().unwrap();
    // Each of the two slots has a buffer and two semaphores.
    for import in 0..6 {
        assert_falls_back(&connect(|it| it.failing_import = Some(import))?, "into GL")?;
    }
    let gl = connect(|_| {})?;
    for call in [
        "vkAllocateMemory",
        "vkGetMemoryFdKHR",
        "vkGetSemaphoreFdKHR",
    ] {
        driver.fail_vulkan(call, vk::Result::ERROR_TOO_MANY_OBJECTS);
        assert_falls_back(&gl, call)?;
    }
    for call in ["cuImportExternalMemory", "cuImportExternalSemaphore"] {
        driver.fail(call, ErrorCode::UNKNOWN);
        assert_falls_back(&gl, call)?;
    }
    Ok(())
}

fn a_failure_of_both_ways_tells_the_first() -> Fallible {
    let gl = connect(|it| it.failing_import = Some(0))?;
    stand_in()
        .unwrap()
        .fail("cuGraphicsGLRegisterBuffer", ErrorCode::OUT_OF_MEMORY);
    let message = assert_fails!(gl.buffer_ring(4, 2), Error::Graphics { .. });
    assert_mentions(&message, &["importing memory into GL"]);
    assert!(!stand_in().unwrap().cancel_failure());
    Ok(())
}

fn gl_learns_the_layouts_before_its_first_turn() -> Fallible {
    let gl = connect(|_| {})?;
    let mut ring = None;
    let spec = ImageSpec::<[u8; 4]>::new([3, 2]);
    let log = record(|| gl.reverse_ring(spec, 3).map(|ends| ring = Some(ends)))?;
    let (sender, _receiver) = ring.unwrap();
    assert_eq!(sender.transport(), Transport::Shared);
    let texture_of = |slot| sender.slot_objects(slot).unwrap()[0].name();
    assert_eq!(
        IMPORTER.with_borrow(|it| it.layouts.clone()),
        [0, 1, 2].map(|slot| (texture_of(slot), LAYOUT_GENERAL_EXT))
    );
    assert_eq!(log.count("cuSignalExternalSemaphoresAsync"), 3);
    Ok(())
}

fn timelines_are_used_where_gl_has_them() -> Fallible {
    for (has_timelines, expected) in [(true, vec![1; 3]), (false, vec![])] {
        let gl = connect(|it| it.has_timelines = has_timelines)?;
        let (sender, _receiver) = gl.reverse_ring(ImageSpec::<[u8; 4]>::new([3, 2]), 3)?;
        assert_eq!(sender.transport(), Transport::Shared);
        assert_eq!(IMPORTER.with_borrow(|it| it.values.clone()), expected);
    }
    Ok(())
}
