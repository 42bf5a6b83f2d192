//! Every kind of memory behind one trait, each beside a model of its bytes.

use crate::harness::prelude::*;
use crate::regions_model::*;
use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use fastrand::Rng;
use std::array::from_fn;

pub type Source<'a, T> = Box<dyn CopySource<T> + 'a>;

pub enum Write<'a, T> {
    Copy(&'a dyn CopySource<T>),
    Fill(T),
}

pub trait Memory<T, const D: usize> {
    fn source(&self, roi: Region<D>) -> Result<Source<'_, T>>;
    fn write(&mut self, stream: &Stream, roi: Region<D>, write: Write<'_, T>) -> Result<()>;
    /// All that can be read, also outside the layout.
    fn bytes(&self, stream: &Stream) -> Result<Vec<u8>>;
}

/// Memory of random content, with a region of interest.
pub struct Subject<T, const D: usize> {
    pub memory: Box<dyn Memory<T, D>>,
    pub roi: Region<D>,
    /// What `Memory::bytes` should give.
    pub model: Vec<u8>,
    start: usize,
    layout: PitchLayout<D>,
}

impl<T, const D: usize> Subject<T, D> {
    /// The model's bytes for a position within the region of interest.
    pub fn element(&mut self, position: [usize; D]) -> &mut [u8] {
        let position = from_fn(|axis| self.roi.offset()[axis] + position[axis]);
        &mut self.model[self.start + byte_offset(position, self.layout.strides())..]
            [..size_of::<T>()]
    }

    pub fn check(&self, stream: &Stream) -> Fallible {
        let bytes = self.memory.bytes(stream)?;
        assert_eq!(bytes.len(), self.model.len());
        let Some(at) = bytes
            .iter()
            .zip(&self.model)
            .position(|(byte, expected)| byte != expected)
        else {
            return Ok(());
        };
        Err(format!(
            "byte {at} is wrong, for {:?} of {:?} from byte {}",
            self.roi, self.layout, self.start
        )
        .into())
    }
}

type Make<T, const D: usize> =
    fn(&Stream, &mut Rng, [usize; D], Region<D>) -> Result<Subject<T, D>>;

pub struct Kind<T, const D: usize> {
    pub name: &'static str,
    /// It has one dimension and no region, and takes the shape of a copy's other side.
    pub is_line: bool,
    pub on_device: bool,
    make: Make<T, D>,
}

impl<T: Pod, const D: usize> Kind<T, D> {
    /// Those that hold any type in any number of dimensions.
    pub fn linear() -> Vec<Self> {
        let line = |name, on_device, make| Self {
            name,
            is_line: true,
            on_device,
            make,
        };
        let laid_out = |name, on_device, make| Self {
            name,
            is_line: false,
            on_device,
            make,
        };
        vec![
            line("a slice", false, |_, rng, size, roi| {
                packed(rng, size, roi, |data| Ok(data.to_vec()))
            }),
            line("a buffer", true, |stream, rng, size, roi| {
                packed(rng, size, roi, |data| {
                    DeviceBuffer::from_slice(stream, data)
                })
            }),
            laid_out("a host view", false, |_, rng, size, roi| {
                with_gaps(rng, size, roi, |words| Ok(words.to_vec()))
            }),
            laid_out("a pinned view", false, |stream, rng, size, roi| {
                with_gaps(rng, size, roi, |words| {
                    PinnedBuffer::from_slice(stream, words)
                })
            }),
            laid_out("a device view", true, |stream, rng, size, roi| {
                with_gaps(rng, size, roi, |words| {
                    DeviceBuffer::from_slice(stream, words)
                })
            }),
        ]
    }

    pub fn pitched() -> Self {
        let make: Make<T, D> = |stream, rng, size, roi| {
            packed(rng, size, roi, |data| {
                PitchedBuffer::from_slice(stream, size, data)
            })
        };
        Self {
            name: "a pitched buffer",
            is_line: false,
            on_device: true,
            make,
        }
    }

    pub fn array() -> Self
    where
        T: Texel,
    {
        let make: Make<T, D> = |stream, rng, size, roi| {
            packed(rng, size, roi, |data| {
                CudaArray::from_slice(stream, size, data)
            })
        };
        Self {
            name: "an array",
            is_line: false,
            on_device: true,
            make,
        }
    }

    /// Its region of interest has `size`, and up to `margin` elements on each side.
    pub fn subject(
        &self,
        stream: &Stream,
        rng: &mut Rng,
        size: [usize; D],
        margin: usize,
    ) -> Result<Subject<T, D>> {
        let margin = if self.is_line { 0 } else { margin };
        let roi = Region::new(from_fn(|_| rng.usize(..=margin)), size);
        let size = from_fn(|axis| roi.offset()[axis] + size[axis] + rng.usize(..=margin));
        (self.make)(stream, rng, size, roi)
    }
}

fn packed<T: Pod, M: Memory<T, D> + 'static, const D: usize>(
    rng: &mut Rng,
    size: [usize; D],
    roi: Region<D>,
    make: impl FnOnce(&[T]) -> Result<M>,
) -> Result<Subject<T, D>> {
    let layout = PitchLayout::packed::<T>(size)?;
    let model = random_bytes(rng, layout.span());
    let data: Vec<T> = model
        .chunks(size_of::<T>())
        .map(pod_read_unaligned)
        .collect();
    Ok(Subject {
        memory: Box::new(make(&data)?),
        roi,
        model,
        start: 0,
        layout,
    })
}

/// A layout in the middle of some words, so that a stray write shows.
struct WithGaps<W, const D: usize> {
    words: W,
    bytes: std::ops::Range<usize>,
    layout: PitchLayout<D>,
}

fn with_gaps<T: Pod, W: 'static, const D: usize>(
    rng: &mut Rng,
    size: [usize; D],
    roi: Region<D>,
    make: impl FnOnce(&[u32]) -> Result<W>,
) -> Result<Subject<T, D>>
where
    WithGaps<W, D>: Memory<T, D>,
{
    let (layout, start) = (
        random_layout::<T, D>(rng, size)?,
        rng.usize(..6) * align_of::<T>(),
    );
    let bytes = start..start + layout.span().next_multiple_of(size_of::<T>());
    let words: Vec<_> = (0..bytes.end / 4 + 5).map(|_| rng.u32(..)).collect();
    let memory = Box::new(WithGaps {
        words: make(&words)?,
        bytes,
        layout,
    });
    Ok(Subject {
        memory,
        roi,
        model: cast_slice(&words).to_vec(),
        start,
        layout,
    })
}

/// Implements `Memory` from expressions for the two views, and for all of the content.
macro_rules! memory {
    ($type:ty, T: $bound:ident, |$this:ident, $roi:tt| $view:expr, $view_mut:expr, $all:expr $(, $fill:ident)?) => {
        impl<T: $bound, const D: usize> Memory<T, D> for $type {
            fn source(&self, $roi: Region<D>) -> Result<Source<'_, T>> {
                let $this = self;
                Ok(Box::new($view))
            }

            fn write(&mut self, stream: &Stream, $roi: Region<D>, write: Write<'_, T>) -> Result<()> {
                let $this = self;
                match write {
                    Write::Copy(source) => $view_mut.copy_from(stream, source),
                    $(Write::Fill(value) => $view_mut.$fill(stream, value),)?
                    #[allow(unreachable_patterns)]
                    Write::Fill(_) => unreachable!("host memory has no fill"),
                }
            }

            fn bytes(&self, stream: &Stream) -> Result<Vec<u8>> {
                let $this = self;
                Ok(cast_slice(&$all.to_vec(stream)?).to_vec())
            }
        }
    };
}

macro_rules! shaped {
    ($view:expr, $it:ident, $roi:ident) => {
        $view
            .cast::<u8>()?
            .slice($it.bytes.clone())?
            .cast::<T>()?
            .with_layout($it.layout)?
            .with_roi($roi)?
    };
}

memory!(Vec<T>, T: Pod, |it, _| &it[..], HostViewMut::new(it), HostView::new(it));
memory!(DeviceBuffer<T>, T: Pod, |it, _| it, it, it, fill);
memory!(PitchedBuffer<T, D>, T: Pod, |it, roi| it.view().with_roi(roi)?, it.view_mut().with_roi(roi)?, it, fill);
memory!(CudaArray<T, D>, T: Texel, |it, roi| it.view().with_roi(roi)?, it.view_mut().with_roi(roi)?, it, fill);
memory!(WithGaps<Vec<u32>, D>, T: Pod, |it, roi| shaped!(HostView::new(&it.words), it, roi),
    shaped!(HostViewMut::new(&mut it.words), it, roi), HostView::new(&it.words));
memory!(WithGaps<PinnedBuffer<u32>, D>, T: Pod, |it, roi| shaped!(it.words.view(), it, roi),
    shaped!(it.words.view_mut(), it, roi), it.words);
memory!(WithGaps<DeviceBuffer<u32>, D>, T: Pod, |it, roi| shaped!(it.words.view(), it, roi),
    shaped!(it.words.view_mut(), it, roi), it.words, fill);
