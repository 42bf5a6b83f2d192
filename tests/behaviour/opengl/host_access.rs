//! Every way in which GL reads or writes an object must come after the CUDA work that was queued
//! before the hand-over.
//!
//! NVIDIA's GL serves some of these calls on the host, at once or from a copy that it keeps there.
//! So CUDA's work is slow here, and each case runs for several frames.

use crate::fixtures::renderer::{gl_copy_words, registered_gl, staged_gl};
use crate::harness::prelude::*;
use support::gl_util::check_error;

tests_also_staged! {
    [Gl]
        gl_comes_after_a_mapping_of_a_buffer,
        gl_comes_after_a_mapping_of_a_texture;
    [Gl, NotStaged]
        gl_comes_after_cuda_in_a_registered_ring,
        gl_comes_after_cuda_in_a_staged_ring;
    [NvidiaGl, NotStaged]
        #[cfg(feature = "vulkan")] gl_comes_after_cuda_in_a_shared_ring,
        #[cfg(feature = "vulkan")] a_resident_buffer_is_ordered_and_stays_resident;
}

/// The number of words that a partial write covers.
const PART: usize = 4;
/// What CUDA writes in each frame. GL writes one more.
const FRAMES: [u32; 3] = [10, 20, 30];

/// The edge of each texture. NVIDIA's GL queues a small upload like any command, and writes only a
/// large one from the host. The stand-in would take minutes over that size.
fn edge() -> usize {
    if stand_in().is_some() { 16 } else { 512 }
}

/// The number of words in each object.
fn len() -> usize {
    edge() * edge()
}

/// One way for GL to use a buffer of [`len`] words, or an `R32UI` texture of as many.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    /// `glGetBufferSubData` or `glGetTexImage`.
    Get,
    /// `glMapBufferRange` for reading.
    MapToRead,
    ReadPixels,
    CopyOut,
    /// `glBufferSubData` or `glTexSubImage2D`.
    Upload,
    UploadPart,
    /// A read, after which GL may have a copy on the host, and then a write to a part.
    GetAndUploadPart,
    /// `glBufferData` at the same size.
    Reallocate,
    MapToWritePart,
    MapToReplace,
    Clear,
}
use Call::*;

const TEXTURE_CALLS: &[Call] = &[
    Get,
    ReadPixels,
    CopyOut,
    Upload,
    UploadPart,
    GetAndUploadPart,
    Clear,
];
const BUFFER_CALLS: &[Call] = &[Get, CopyOut, Upload, UploadPart, GetAndUploadPart, Clear];
/// GL cannot map a shared buffer.
const MAPPING_CALLS: &[Call] = &[MapToRead, MapToWritePart, MapToReplace];

impl Call {
    /// How many words it writes, from the first on.
    fn written(self) -> usize {
        match self {
            Get | MapToRead | ReadPixels | CopyOut => 0,
            UploadPart | GetAndUploadPart | MapToWritePart => PART,
            Upload | Reallocate | MapToReplace | Clear => len(),
        }
    }

    /// What an object that held `value` holds after the call.
    fn result(self, value: u32) -> Vec<u32> {
        let mut words = vec![value; len()];
        words[..self.written()].fill(value + 1);
        words
    }
}

#[derive(Clone, Copy, Debug)]
enum Object {
    Buffer(u32),
    Texture(u32),
}

impl Object {
    /// Makes the call on an object that should hold `value`, and checks what it reads.
    fn call(self, call: Call, value: u32) -> Fallible {
        if call == GetAndUploadPart {
            self.call(Get, value)?;
            return self.call(UploadPart, value);
        }
        if call.written() == 0 {
            return same_bits("GL", &self.read(call), &vec![value; len()]);
        }
        self.write(call, value + 1);
        check_error()
    }

    fn read(self, call: Call) -> Vec<u32> {
        let mut words = vec![0u32; len()];
        let bytes = size_of_val(&*words) as isize;
        let target = words.as_mut_ptr().cast();
        let side = edge() as i32;
        // SAFETY: the vector has the object's size.
        unsafe {
            match (self, call) {
                (Self::Buffer(name), Get) => gl::GetNamedBufferSubData(name, 0, bytes, target),
                (Self::Buffer(name), MapToRead) => return read_buffer(name),
                (Self::Buffer(name), _) => {
                    let copy = buffer_with(&words);
                    gl_copy_words(name, copy, 0, len());
                    return read_buffer(copy);
                }
                (Self::Texture(name), Get) => {
                    gl::GetTextureImage(
                        name,
                        0,
                        gl::RED_INTEGER,
                        gl::UNSIGNED_INT,
                        bytes as i32,
                        target,
                    );
                }
                (Self::Texture(name), ReadPixels) => {
                    let framebuffer = gl_framebuffer(&[]);
                    gl::FramebufferTexture(gl::FRAMEBUFFER, gl::COLOR_ATTACHMENT0, name, 0);
                    gl::ReadPixels(0, 0, side, side, gl::RED_INTEGER, gl::UNSIGNED_INT, target);
                    gl::DeleteFramebuffers(1, &framebuffer);
                }
                (Self::Texture(name), _) => {
                    let copy = GlImage::flat(R32UI, [edge(); 2]);
                    let flat = gl::TEXTURE_2D;
                    gl::CopyImageSubData(
                        name, flat, 0, 0, 0, 0, copy.name, flat, 0, 0, 0, 0, side, side, 1,
                    );
                    return copy.read(0);
                }
            }
        }
        words
    }

    fn write(self, call: Call, value: u32) {
        let words = vec![value; call.written()];
        let bytes = size_of_val(&*words) as isize;
        let data = words.as_ptr().cast();
        let layout = gl::RED_INTEGER;
        let scalar = gl::UNSIGNED_INT;
        // SAFETY: each call reads no more than the vector has, and a mapping has its size.
        unsafe {
            match (self, call) {
                (Self::Buffer(name), Reallocate) => gl_reallocate(name, &words),
                (Self::Buffer(name), Clear) => {
                    gl::ClearNamedBufferData(name, gl::R32UI, layout, scalar, data)
                }
                (Self::Buffer(name), MapToWritePart | MapToReplace) => {
                    let mut access = gl::MAP_WRITE_BIT;
                    if call == MapToReplace {
                        access |= gl::MAP_INVALIDATE_BUFFER_BIT;
                    }
                    let mapping = gl::MapNamedBufferRange(name, 0, bytes, access);
                    assert!(!mapping.is_null(), "GL cannot map the buffer");
                    mapping.copy_from(data, bytes as usize);
                    gl::UnmapNamedBuffer(name);
                }
                (Self::Buffer(name), _) => gl_overwrite(name, &words),
                (Self::Texture(name), Clear) => gl::ClearTexImage(name, 0, layout, scalar, data),
                (Self::Texture(name), _) => {
                    let width = words.len().min(edge()) as i32;
                    let height = words.len().div_ceil(edge()) as i32;
                    gl::TextureSubImage2D(name, 0, 0, 0, width, height, layout, scalar, data);
                }
            }
        }
    }
}

/// CUDA's side of the tests, whose work on an object starts some milliseconds after it was queued.
struct SlowCuda<'a> {
    stream: &'a Stream,
    delay: Function,
    /// What it writes, or has read. An array's own fill may wait on the host.
    words: DeviceBuffer<u32>,
}

impl<'a> SlowCuda<'a> {
    fn new(gl: &'a GlFixture) -> Result<Self> {
        Ok(Self {
            stream: &gl.stream,
            delay: gl.stream.context().load_ptx(PTX)?.function("delay")?,
            words: DeviceBuffer::zeroed(&gl.stream, len())?,
        })
    }

    fn delay(&self) -> Result<()> {
        // SAFETY: the kernel takes one 64-bit integer, and touches no memory.
        unsafe { self.delay.launch(self.stream, ONE_THREAD, (5_000_000u64,)) }
    }

    fn write_buffer(&mut self, mut target: DeviceViewMut<'_, u32>, value: u32) -> Result<()> {
        self.delay()?;
        target.fill(self.stream, value)
    }

    fn write_image(&mut self, mut target: ArrayViewMut<'_, u32, 2>, value: u32) -> Result<()> {
        self.words.fill(self.stream, value)?;
        self.delay()?;
        target.copy_from(self.stream, self.words.view().reshape([edge(); 2])?)
    }

    fn read_buffer(&mut self, source: DeviceView<'_, u32>) -> Result<()> {
        self.delay()?;
        self.words.copy_from(self.stream, source)
    }

    fn read_image(&mut self, source: ArrayView<'_, u32, 2>) -> Result<()> {
        self.delay()?;
        let mut target = self.words.view_mut().reshape([edge(); 2])?;
        target.copy_from(self.stream, source)
    }

    /// Waits for the last read, and checks what it gave.
    fn check_read(&self, expected: &[u32]) -> Fallible {
        same_bits("CUDA", &self.words.to_vec(self.stream)?, expected)
    }
}

/// Makes `call` straight after an unmap, and checks that neither side has overtaken the other.
fn call_after_unmap(
    cuda: &SlowCuda<'_>,
    object: Object,
    access: Access,
    call: Call,
    value: u32,
) -> Fallible {
    object.call(call, value)?;
    cuda.stream.synchronize()?;
    if access == Access::ReadOnly {
        cuda.check_read(&vec![value; len()])?;
    }
    same_bits("in the end", &object.read(CopyOut), &call.result(value))
}

/// Makes `call` after each of several mappings of a buffer.
fn call_after_mappings(gl: &GlFixture, name: u32, access: Access, call: Call) -> Fallible {
    let mut cuda = SlowCuda::new(gl)?;
    let mut resource = gl.interop.register_buffer(name, access)?;
    for value in FRAMES {
        if access == Access::ReadOnly {
            gl_overwrite(name, &vec![value; len()]);
        }
        let mut mapped = resource.map(&gl.stream)?;
        match access {
            Access::ReadOnly => cuda.read_buffer(mapped.view())?,
            _ => cuda.write_buffer(mapped.view_mut()?, value)?,
        }
        mapped.unmap()?;
        call_after_unmap(&cuda, Object::Buffer(name), access, call, value)?;
    }
    Ok(())
}

fn gl_comes_after_a_mapping_of_a_buffer() -> Fallible {
    const FLAGS: u32 = gl::DYNAMIC_STORAGE_BIT | gl::MAP_READ_BIT | gl::MAP_WRITE_BIT;
    let gl = GlFixture::new()?;
    let zeros = vec![0; len()];
    let mut table = Table::default();
    for access in [Access::ReadWrite, Access::ReadOnly, Access::WriteDiscard] {
        for call in [BUFFER_CALLS, MAPPING_CALLS, &[Reallocate]].concat() {
            let outcome = call_after_mappings(&gl, buffer_with(&zeros), access, call);
            table.case(format!("{access:?} {call:?}"), outcome);
            if call != Reallocate {
                let immutable = gl_immutable_buffer(&zeros, FLAGS);
                let outcome = call_after_mappings(&gl, immutable, access, call);
                table.case(format!("immutable, {access:?} {call:?}"), outcome);
            }
        }
    }
    table.finish()
}

fn gl_comes_after_a_mapping_of_a_texture() -> Fallible {
    let gl = GlFixture::new()?;
    let mut cuda = SlowCuda::new(&gl)?;
    let mut table = Table::default();
    for access in [Access::ReadWrite, Access::ReadOnly, Access::WriteDiscard] {
        for &call in TEXTURE_CALLS {
            table.check(format!("{access:?} {call:?}"), || {
                let image = GlImage::flat(R32UI, [edge(); 2]);
                let mut resource = image.register::<u32>(&gl, access, ImageUse::empty())?;
                for value in FRAMES {
                    if access == Access::ReadOnly {
                        image.write(0, &vec![value; len()]);
                    }
                    let mut mapped = resource.map(&gl.stream)?;
                    match access {
                        Access::ReadOnly => cuda.read_image(mapped.array()?)?,
                        _ => cuda.write_image(mapped.array_mut()?, value)?,
                    }
                    mapped.unmap()?;
                    call_after_unmap(&cuda, Object::Texture(image.name), access, call, value)?;
                }
                Ok(())
            });
        }
    }
    table.finish()
}

/// Which object of a ring's slot a case uses.
#[derive(Clone, Copy, Debug)]
enum Member {
    Buffer,
    Texture,
}

impl Member {
    fn of(self, frame: &Frame<'_, GlObject>) -> Object {
        match self {
            Self::Buffer => Object::Buffer(frame.objects()[0].name()),
            Self::Texture => Object::Texture(frame.objects()[1].name()),
        }
    }
}

fn slot_spec() -> (BufferSpec<u32>, ImageSpec<u32>) {
    (BufferSpec::new(len()), ImageSpec::new([edge(); 2]))
}

/// GL makes `call` on each frame that CUDA publishes.
fn call_on_frames_from_cuda(gl: &GlFixture, member: Member, call: Call) -> Fallible {
    let mut cuda = SlowCuda::new(gl)?;
    let (mut producer, mut consumer) = gl.interop.ring(slot_spec(), 1)?;
    for value in FRAMES {
        let mut slot = producer.map(&gl.stream)?;
        let (mut buffer, mut image) = slot.members();
        match member {
            Member::Buffer => cuda.write_buffer(buffer.view_mut()?, value)?,
            Member::Texture => cuda.write_image(image.array_mut()?, value)?,
        }
        slot.unmap()?;
        let frame = consumer.take()?.ok_or("no frame")?;
        call_after_unmap(&cuda, member.of(&frame), Access::ReadWrite, call, value)?;
    }
    Ok(())
}

/// GL fills each frame and then makes `call` on it, while CUDA may still be reading the last one.
fn call_on_frames_to_cuda(gl: &GlFixture, member: Member, call: Call) -> Fallible {
    let mut cuda = SlowCuda::new(gl)?;
    let (mut sender, mut receiver) = gl.interop.reverse_ring(slot_spec(), 1)?;
    let mut last_frame = vec![0; len()];
    for value in FRAMES {
        let frame = sender.begin()?;
        let object = member.of(&frame);
        if call.written() < len() {
            object.write(Upload, value);
        }
        object.call(call, value)?;
        frame.finish()?;
        cuda.check_read(&last_frame)?;

        let mut slot = receiver.map(&gl.stream)?.ok_or("no frame")?;
        let (buffer, image) = slot.members();
        match member {
            Member::Buffer => cuda.read_buffer(buffer.view())?,
            Member::Texture => cuda.read_image(image.array()?)?,
        }
        last_frame = call.result(value);
    }
    cuda.check_read(&last_frame)
}

fn sweep_rings(gl: &GlFixture, buffer_calls: &[Call]) -> Fallible {
    let mut table = Table::default();
    for (member, calls) in [
        (Member::Buffer, buffer_calls),
        (Member::Texture, TEXTURE_CALLS),
    ] {
        for &call in calls {
            let from_cuda = call_on_frames_from_cuda(gl, member, call);
            table.case(format!("{member:?} from CUDA, {call:?}"), from_cuda);
            let to_cuda = call_on_frames_to_cuda(gl, member, call);
            table.case(format!("{member:?} to CUDA, {call:?}"), to_cuda);
        }
    }
    table.finish()
}

fn gl_comes_after_cuda_in_a_registered_ring() -> Fallible {
    sweep_rings(&registered_gl()?, &[BUFFER_CALLS, MAPPING_CALLS].concat())
}

fn gl_comes_after_cuda_in_a_staged_ring() -> Fallible {
    sweep_rings(&staged_gl()?, &[BUFFER_CALLS, MAPPING_CALLS].concat())
}

#[cfg(feature = "vulkan")]
fn gl_comes_after_cuda_in_a_shared_ring() -> Fallible {
    sweep_rings(&crate::fixtures::renderer::shared_gl()?, BUFFER_CALLS)
}

#[cfg(feature = "vulkan")]
fn a_resident_buffer_is_ordered_and_stays_resident() -> Fallible {
    use crate::fixtures::renderer::{Renderer, publish, shared_gl};
    use std::mem::transmute;

    let gl = shared_gl()?;
    let address = |name| gl.context.proc_address(name);
    // SAFETY: NVIDIA's GL has the function, with this signature.
    let make_resident: extern "system" fn(u32, u32) =
        unsafe { transmute(address(c"glMakeNamedBufferResidentNV")) };
    // SAFETY: NVIDIA's GL has the function, with this signature.
    let is_resident: extern "system" fn(u32) -> u8 =
        unsafe { transmute(address(c"glIsNamedBufferResidentNV")) };
    let (mut producer, mut consumer) = gl.buffer_ring(len(), 1)?;
    let name = consumer.slot_objects(0).ok_or("no slot")?[0].name();
    make_resident(name, gl::READ_ONLY);
    for value in FRAMES {
        publish(&mut producer, &gl.stream, value)?;
        let _frame = consumer.take()?.ok_or("no frame")?;
        Object::Buffer(name).call(Get, value)?;
        assert_eq!(is_resident(name), gl::TRUE);
    }
    for access in [gl::READ_ONLY, gl::READ_WRITE] {
        let name = buffer_with(&vec![0u32; len()]);
        make_resident(name, access);
        call_after_mappings(&gl, name, Access::WriteDiscard, Upload)?;
        assert_eq!(is_resident(name), gl::TRUE);
    }
    check_error()
}
