//! Structs, options, slices and vectors as arguments, and memory that is reached indirectly.

use super::{module, write_late};
use crate::harness::prelude::*;
use cuda_interop::kernel::*;

tests! {
    []
        a_struct_of_another_size_is_refused,
        each_borrow_in_a_struct_is_waited_for,
        a_misaligned_vector_is_refused,
        a_generic_caller_passes_its_arguments_on,
        slices_that_fit_neither_way_are_refused;
    [Gpu]
        every_field_of_a_struct_arrives,
        each_borrow_in_a_struct_is_ordered,
        none_is_a_null_pointer,
        indirect_memory_is_ordered,
        thirty_two_arguments_arrive,
        a_slice_reaches_both_kinds_of_rust_kernel;
}

#[cfg(feature = "nvrtc")]
tests! {
    [Nvrtc]
        vectors_have_cudas_sizes_and_alignments;
}

kernel_struct! {
    #[repr(C)]
    #[derive(Clone, Copy)]
    struct Part<'a> {
        tag: u8,
        words: DeviceView<'a, u32>,
        texture: Option<Texture<'a>>,
        weight: u16,
    }

    #[repr(C, align(32))]
    struct Scene<'a, 'b> {
        report: &'b mut DeviceBuffer<u32>,
        count: u32,
        tint: Float4,
        parts: [Part<'a>; 2],
        picture: Surface<'b>,
        extras: [Option<&'a DeviceBuffer<u32>>; 2],
    }
}

/// The memory behind a [`Scene`].
struct SceneMemory {
    report: DeviceBuffer<u32>,
    /// Those of the two parts, and the one extra.
    words: [DeviceBuffer<u32>; 3],
    texture: CudaArray2D<u32>,
    picture: CudaArray2D<u32>,
    kernel: Function,
}

/// What the kernel reports of a new [`SceneMemory`].
const REPORT: [u32; 14] = [1, 2, 3, 4, 100, 0, 5, 6, 101, 103, 7, 0, 102, 8];

impl SceneMemory {
    fn new(stream: &Stream) -> Result<Self> {
        let word = |value| DeviceBuffer::from_slice(stream, &[value]);
        let memory = Self {
            report: DeviceBuffer::zeroed(stream, REPORT.len())?,
            words: [word(100)?, word(101)?, word(102)?],
            texture: CudaArray2D::from_slice(stream, [1, 1], &[103])?,
            picture: CudaArray2D::zeroed(stream, [1, 1])?,
            kernel: module(stream)?.function("report_scene")?,
        };
        stream.synchronize().map(|()| memory)
    }

    fn launch(&mut self, stream: &Stream) -> Result<()> {
        let part = |tag, words, texture, weight| Part {
            tag,
            words,
            texture,
            weight,
        };
        let texture = self.texture.texture(&Sampler::new())?;
        let mut scene = Scene {
            report: &mut self.report,
            count: 2,
            tint: Float4([0.0, 0.0, 0.0, 3.0]),
            parts: [
                part(4, self.words[0].view(), None, 5),
                part(6, self.words[1].view(), Some(texture), 7),
            ],
            picture: self.picture.surface()?,
            extras: [None, Some(&self.words[2])],
        };
        // SAFETY: these are the kernel's parameters, and the report has room for all that it writes.
        unsafe {
            // A reference is aligned less strictly than the struct, and must give the same layout.
            self.kernel
                .launch(stream, ONE_THREAD, (1u8, &mut scene, 8u32))?;
            self.kernel.launch(stream, ONE_THREAD, (1u8, scene, 8u32))
        }
    }

    /// Writes 42 to one of the four things that the kernel reads, and returns its place in the report.
    fn write_input(&mut self, which: usize, stream: &Stream) -> Result<usize> {
        match self.words.get_mut(which) {
            Some(words) => words.fill(stream, 42)?,
            None => self.texture.upload(stream, [42])?,
        }
        Ok([4, 8, 12, 9][which])
    }
}

fn every_field_of_a_struct_arrives() -> Fallible {
    let stream = stream()?;
    let mut memory = SceneMemory::new(&stream)?;
    memory.launch(&stream)?;
    assert_eq!(memory.report.to_vec(&stream)?, REPORT);
    assert_eq!(memory.picture.to_vec(&stream)?, [8]);
    Ok(())
}

fn each_borrow_in_a_struct_is_ordered() -> Fallible {
    let (stream, other) = (stream()?, stream()?);
    let kernels = Kernels::new(stream.context())?;
    for which in 0..4 {
        let mut memory = SceneMemory::new(&stream)?;
        kernels.delay(&other)?;
        let place = memory.write_input(which, &other)?;
        memory.launch(&stream)?;
        assert_eq!(memory.report.to_vec(&stream)?[place], 42, "input {which}");
    }
    for is_picture in [false, true] {
        let mut memory = SceneMemory::new(&stream)?;
        kernels.delay(&stream)?;
        memory.launch(&stream)?;
        match is_picture {
            true => assert_eq!(memory.picture.to_vec(&other)?, [8]),
            false => assert_eq!(memory.report.to_vec(&other)?, REPORT),
        }
    }
    Ok(())
}

fn each_borrow_in_a_struct_is_waited_for() -> Fallible {
    let (stream, other) = (stream()?, stream()?);
    let mut memory = SceneMemory::new(&stream)?;
    let mut waits = |written: Option<usize>| {
        written
            .map(|it| memory.write_input(it, &other))
            .transpose()?;
        record(|| memory.launch(&stream)).map(|log| log.count("cuStreamWaitEvent"))
    };
    for which in 0..4 {
        assert_eq!(waits(None)?, 0);
        assert_eq!(waits(Some(which))?, 1, "input {which}");
    }
    Ok(())
}

fn a_struct_of_another_size_is_refused() -> Fallible {
    let stream = stream()?;
    let memory = SceneMemory::new(&stream)?;
    let part = Part {
        tag: 0,
        words: memory.words[0].view(),
        texture: None,
        weight: 0,
    };
    // SAFETY: the crate refuses the launch.
    let launched = unsafe { memory.kernel.launch(&stream, ONE_THREAD, (0u8, part, 0u32)) };
    let message = assert_fails!(
        launched,
        Error::ArgumentSize {
            index: 1,
            expected: 128,
            given: 32,
            ..
        }
    );
    assert_mentions(&message, &["Part", "Float4"]);
    Ok(())
}

fn none_is_a_null_pointer() -> Fallible {
    let stream = stream()?;
    let read_or = module(&stream)?.function("read_or")?;
    let mut source = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
    let mut target = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
    write_late(stream.context(), |late| source.fill(late, 42))?;
    for (source, expected) in [(Some(source.view()), 42), (None, 7)] {
        // SAFETY: the kernel takes two pointers to a word, of which the second may be null, and a word.
        unsafe { read_or.launch(&stream, ONE_THREAD, (Some(&mut target), source, 7u32))? };
        assert_eq!(target.to_vec(&stream)?, [expected]);
    }
    Ok(())
}

fn indirect_memory_is_ordered() -> Fallible {
    let stream = stream()?;
    let add = module(&stream)?.function("add_through_table")?;
    let mut source = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
    let mut sum = DeviceBuffer::from_slice(&stream, &[1u32])?;
    let table = DeviceBuffer::from_slice(&stream, &[source.as_ptr(), sum.as_ptr()])?;
    write_late(stream.context(), |late| source.fill(late, 41))?;
    let read = [source.view()];
    let arguments = (Indirect(&read[..]), &table, Indirect(vec![&mut sum]));
    // SAFETY: the kernel takes a table of two pointers, reads the first and writes the second.
    unsafe { add.launch(&stream, ONE_THREAD, arguments)? };
    assert_eq!(sum.to_vec(&stream.context().new_stream()?)?, [42]);
    Ok(())
}

fn thirty_two_arguments_arrive() -> Fallible {
    let stream = stream()?;
    let store = module(&stream)?.function("store_31")?;
    let mut target = DeviceBuffer::<u32>::zeroed(&stream, 31)?;
    #[rustfmt::skip]
    let arguments = (
        &mut target, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
        24, 25, 26, 27, 28, 29, 30, 31,
    );
    // SAFETY: the kernel takes a pointer to 31 words, and 31 words.
    unsafe { store.launch(&stream, ONE_THREAD, arguments)? };
    assert_eq!(target.to_vec(&stream)?, ramp(31));
    Ok(())
}

/// A kernel as rustc compiles it, and one with the parameters that Rust CUDA would give it.
fn slice_kernels(stream: &Stream) -> Result<[Function; 2]> {
    let by_rustc = include_str!("../fixtures/kernels/rust/scale.ptx");
    Ok([
        stream.context().load_ptx(by_rustc)?.function("scale")?,
        module(stream)?.function("scale_split")?,
    ])
}

fn a_slice_reaches_both_kinds_of_rust_kernel() -> Fallible {
    let stream = stream()?;
    let config = LaunchConfig::new([1; 3], [32, 1, 1]);
    let from = DeviceBuffer::from_slice(&stream, &ramp(5))?;
    for scale in slice_kernels(&stream)? {
        for (part, expected) in [
            (1..4, [20, 30, 40, 0]),
            (0..5, [10, 20, 30, 40]),
            (2..2, [0; 4]),
        ] {
            let mut to = DeviceBuffer::<u32>::zeroed(&stream, 4)?;
            let arguments = (Slice(from.slice(part)?), 10u32, Slice(&mut to));
            // SAFETY: these are the kernel's parameters, and it stays within both slices.
            unsafe { scale.launch(&stream, config, arguments)? };
            assert_eq!(to.to_vec(&stream)?, expected, "{}", scale.name());
        }
    }
    Ok(())
}

fn slices_that_fit_neither_way_are_refused() -> Fallible {
    let stream = stream()?;
    let empty = DeviceBuffer::<u32>::zeroed(&stream, 0)?;
    for scale in slice_kernels(&stream)? {
        // SAFETY: the kernel touches no element of empty slices, and the crate refuses the others.
        unsafe {
            scale.launch(&stream, ONE_THREAD, (Slice(&empty), 1u32, Slice(&empty)))?;
            let too_few = scale.launch(&stream, ONE_THREAD, (Slice(&empty), 1u32));
            assert_fails!(too_few, Error::ArgumentCount { .. });
            let too_wide = scale.launch(&stream, ONE_THREAD, (Slice(&empty), 1u64, Slice(&empty)));
            assert_fails!(too_wide, Error::ArgumentSize { given: 8, .. });
        }
    }
    Ok(())
}

/// Programs have such wrappers, with bounds that say nothing of an argument's form.
fn a_generic_caller_passes_its_arguments_on() -> Fallible {
    fn wrapper<A: KernelArg, P: bytemuck::Pod>(stream: &Stream, first: P, last: A) -> Result<()> {
        launch_idle(stream, ONE_THREAD, (first, last))
    }
    let stream = stream()?;
    let buffer = DeviceBuffer::<u32>::zeroed(&stream, 1)?;
    wrapper(&stream, 0.5f32, &buffer)?;
    wrapper(&stream, [0u8; 4], std::num::NonZeroU64::new(1))?;
    let refused = wrapper(&stream, 0.5, buffer.view());
    assert_fails!(refused, Error::ArgumentSize { index: 0, .. });
    Ok(())
}

fn a_misaligned_vector_is_refused() -> Fallible {
    let stream = stream()?;
    let floats = DeviceBuffer::<f32>::zeroed(&stream, 20)?;
    let at_byte_40 = floats.slice(10..18)?.cast::<Float4>();
    assert_fails!(at_byte_40, Error::Misaligned { alignment: 16, .. });
    assert_eq!(floats.slice(12..)?.cast::<Float4>()?.len(), 2);
    Ok(())
}

#[cfg(feature = "nvrtc")]
fn vectors_have_cudas_sizes_and_alignments() -> Fallible {
    macro_rules! assertions {
        ($($type:ident)*) => {
            [$(format!(
                "static_assert(sizeof({0}) == {1} && alignof({0}) == {2}, \"{0}\");\n",
                stringify!($type).to_lowercase(),
                size_of::<$type>(),
                align_of::<$type>(),
            )),*]
        };
    }
    let assertions = assertions!(
        Char2 Char4 UChar2 UChar4 Short2 Short4 UShort2 UShort4 Int2 Int4 UInt2 UInt4 LongLong2
        ULongLong2 Float2 Float4 Double2 Double4
    );
    let ptx = nvrtc::compile_source("vectors.cu", &assertions.concat(), &[])?;
    assert!(ptx.contains(".version"));
    Ok(())
}
