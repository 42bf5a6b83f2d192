//! Two objects lie one after the other in memory that GL has imported from Vulkan.

use super::special_textures::make_trips;
use crate::fixtures::gl_disguise::gl_function;
use crate::harness::prelude::*;
use std::os::fd::IntoRawFd;
use support::gl_util::check_error;

tests! {
    [Gl, Gpu]
        each_texture_is_reached_at_its_offset,
        each_buffer_is_reached_at_its_offset;
}

const BYTES: u64 = 2 << 20;
const OFFSETS: [u64; 2] = [0, BYTES / 2];

/// Returns a GL memory object of [`BYTES`].
fn import_memory(gl: &GlFixture, vulkan: &support::vulkan::Vulkan) -> Fallible<u32> {
    const HANDLE_TYPE_OPAQUE_FD_EXT: u32 = 0x9586;
    let needs = ash::vk::MemoryRequirements::default()
        .size(BYTES)
        .memory_type_bits(!0);
    let (exported, fd) = crate::fixtures::exports::export_memory_as_fd(vulkan, needs)?;
    // SAFETY: Vulkan has not used the memory, and the descriptor keeps it alive.
    unsafe { vulkan.device.free_memory(exported, None) };
    let mut memory = 0;
    // SAFETY: these are the signatures in `EXT_memory_object` and `EXT_memory_object_fd`, and the
    // memory has this size and type.
    unsafe {
        let create: unsafe extern "system" fn(i32, *mut u32) =
            gl_function(gl, c"glCreateMemoryObjectsEXT");
        let import: unsafe extern "system" fn(u32, u64, u32, i32) =
            gl_function(gl, c"glImportMemoryFdEXT");
        create(1, &mut memory);
        import(memory, BYTES, HANDLE_TYPE_OPAQUE_FD_EXT, fd.into_raw_fd());
    }
    Ok(memory)
}

fn each_texture_is_reached_at_its_offset() -> Fallible {
    let vulkan = support::vulkan::Vulkan::new()?;
    let gl = GlFixture::new()?;
    let memory = import_memory(&gl, &vulkan)?;
    let images = OFFSETS.map(|offset| {
        let name = gl_empty_image(gl::TEXTURE_2D);
        // SAFETY: this is the signature in `EXT_memory_object`, and the texture needs far less than
        // half of the memory.
        unsafe {
            let store: unsafe extern "system" fn(u32, i32, u32, i32, i32, u32, u64) =
                gl_function(&gl, c"glTexStorageMem2DEXT");
            store(gl::TEXTURE_2D, 1, gl::RGBA8, 64, 64, memory, offset);
        }
        GlImage {
            name,
            target: GlTarget::Texture2D,
            format: RGBA8,
            size: [64, 64, 1],
            levels: 1,
        }
    });
    check_error()?;
    images
        .iter()
        .try_for_each(|image| make_trips(&gl, image).map(drop))
}

fn each_buffer_is_reached_at_its_offset() -> Fallible {
    const LEN: usize = 1024;
    let vulkan = support::vulkan::Vulkan::new()?;
    let gl = GlFixture::new()?;
    let memory = import_memory(&gl, &vulkan)?;
    let size = (LEN * size_of::<u32>()) as isize;
    let scratch = support::gl_util::buffer_for::<u32>(LEN);
    for (offset, value) in OFFSETS.into_iter().zip([10u32, 20]) {
        let mut name = 0;
        // SAFETY: this is the signature in `EXT_memory_object`, the buffer fits into the memory,
        // and each pointer is to one value.
        unsafe {
            let store: unsafe extern "system" fn(u32, isize, u32, u64) =
                gl_function(&gl, c"glNamedBufferStorageMemEXT");
            gl::CreateBuffers(1, &mut name);
            store(name, size, memory, offset);
            let word = (&raw const value).cast();
            gl::ClearNamedBufferData(name, gl::R32UI, gl::RED_INTEGER, gl::UNSIGNED_INT, word);
        }
        check_error()?;
        let mut resource = gl.interop.register_buffer::<u32>(name, Access::ReadWrite)?;
        let mut mapped = resource.map(&gl.stream)?;
        same_bits("CUDA", &mapped.view().to_vec(&gl.stream)?, &[value; LEN])?;
        mapped.view_mut()?.fill(&gl.stream, value + 1)?;
        mapped.unmap()?;
        // SAFETY: the call takes no pointer.
        unsafe { gl::CopyNamedBufferSubData(name, scratch, 0, 0, size) };
        same_bits("GL", &read_buffer::<u32>(scratch), &[value + 1; LEN])?;
    }
    check_error()
}
