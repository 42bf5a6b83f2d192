//! Copies with the rows reversed. The driver's copies take no negative pitch, so a kernel does it.

use super::sealed::Source;
use super::{CopyRegion, Space, Workspace, copy};
use crate::driver::{Arg, Argument, Function, Intent, LaunchConfig, MemoryUse, Stream};
use crate::error::Result;
use crate::util::Private;

const BLOCK: [usize; 3] = [64, 4, 1];
/// As in flip.cu.
const ROWS_PER_THREAD: usize = 4;
const UNITS: [usize; 5] = [1, 2, 4, 8, 16];

/// A copy source with the rows of each slice in reverse order: `target.copy_from(&stream,
/// Flipped(source))`.
///
/// Row 0 of a GL image is its bottom row, and most other software starts at the top.
///
/// Device memory and 2D arrays with [`ImageUse::SURFACE`](crate::ImageUse::SURFACE) are flipped in
/// one pass. Other memory passes through a scratch buffer of the copy's size, which the stream
/// keeps.
#[derive(Clone, Copy, Debug)]
pub struct Flipped<S>(pub S);

impl<T, S: Source<T>> Source<T> for Flipped<S> {
    fn source(&self, private: Private) -> CopyRegion<'_> {
        let side = self.0.source(private);
        CopyRegion {
            flipped: !side.flipped,
            ..side
        }
    }
}

/// The sides have one non-empty size.
pub(super) fn copy_flipped(
    stream: &Stream,
    target: CopyRegion<'_>,
    source: CopyRegion<'_>,
) -> Result<()> {
    for memory_use in [target.use_for(Intent::Write), source.use_for(Intent::Read)]
        .into_iter()
        .flatten()
    {
        stream.check_context(memory_use.tracker.context(), "memory")?;
    }
    let _current = stream.context().make_current()?;
    stream.refuse_capture("flip a copy")?;
    let mut workspace = Workspace::of(stream);
    let Workspace {
        scratch: [before, after],
        flip_kernels,
    } = &mut *workspace;
    if flip_kernels.is_empty() {
        let module = stream.context().load_ptx(include_str!("flip.ptx"))?;
        *flip_kernels = UNITS
            .iter()
            .map(|unit| module.function(&format!("flip{unit}")))
            .collect::<Result<_>>()?;
    }
    let (size, element_size) = (target.size, target.strides[0]);
    let is_surface = |side: &CopyRegion<'_>| {
        side.array_place()
            .is_some_and(|place| place.allows_2d_surface)
    };
    // A surface moves whole texels, and linear memory must then be aligned for them.
    let texel = (is_surface(&target) || is_surface(&source)).then_some(element_size);
    let is_reachable = |side: &CopyRegion<'_>| match side.space {
        Space::Device => texel.is_none_or(|texel| widest_unit(side) >= texel),
        _ => is_surface(side),
    };
    let mut from = source;
    if !is_reachable(&source) {
        from = before.lend(stream, size, element_size)?;
        copy(stream, from, source)?;
    }
    let to = if is_reachable(&target) {
        target
    } else {
        after.lend(stream, size, element_size)?
    };
    let unit = texel.unwrap_or_else(|| widest_unit(&to).min(widest_unit(&from)));
    launch(
        &flip_kernels[unit.ilog2() as usize],
        stream,
        &to,
        &from,
        unit,
    )?;
    if is_reachable(&target) {
        Ok(())
    } else {
        copy(stream, target, to)
    }
}

/// The largest unit that every row of linear memory is aligned to and made of.
fn widest_unit(side: &CopyRegion<'_>) -> usize {
    1 << (side.address as usize | side.row_bytes() | side.strides[1] | side.strides[2] | 16)
        .trailing_zeros()
}

fn launch(
    kernel: &Function,
    stream: &Stream,
    to: &CopyRegion<'_>,
    from: &CopyRegion<'_>,
    unit: usize,
) -> Result<()> {
    let [_, height, depth] = to.size;
    let grid = [
        (to.row_bytes() / unit).div_ceil(BLOCK[0]),
        height.div_ceil(BLOCK[1] * ROWS_PER_THREAD).min(65_535),
        depth.min(65_535),
    ];
    let arguments = (
        End::new(to, Intent::Write)?,
        End::new(from, Intent::Read)?,
        to.row_bytes() as u64,
        height as u64,
        depth as u64,
    );
    // SAFETY: the arguments are the kernel's; it stays inside the two boxes, which are aligned to
    // `unit`.
    unsafe { kernel.launch(stream, LaunchConfig::new(grid, BLOCK), arguments) }
}

struct End<'a> {
    words: [u64; 5],
    memory_use: MemoryUse<'a>,
}

impl<'a> End<'a> {
    fn new(side: &CopyRegion<'a>, intent: Intent) -> Result<Self> {
        let tracked = side.tracked.expect("device memory always has an owner");
        let words = match side.array_place() {
            Some(place) => {
                // SAFETY: the array is the owner's, and only those that allow a surface get here.
                let surface = unsafe { tracked.surface(place.handle.0)? };
                [
                    surface,
                    0,
                    0,
                    (place.origin[0] * side.strides[0]) as u64,
                    place.origin[1] as u64,
                ]
            }
            None => [
                side.address,
                side.strides[1] as u64,
                side.strides[2] as u64,
                0,
                0,
            ],
        };
        Ok(Self {
            words,
            memory_use: tracked.uses.use_for(intent),
        })
    }
}

impl Arg for End<'_> {
    fn argument(&self, _: Private) -> Argument<'_> {
        Argument::memory(&self.words, self.memory_use)
    }
}
