//! Copies with the rows reversed. The driver's copies take no negative pitch, so a kernel does it.
//!
//! The same kernel does large plain copies to and from surfaces, at three times the driver's speed.

use super::sealed::Source;
use super::{CopyRegion, KernelStart, Space, Workspace, copy};
use crate::driver::{
    Borrowed, BuiltInModule, Encoder, Intent, LaunchConfig, Stream, TrackedPointer,
};
use crate::error::Result;
use crate::util::{Private, lock};

/// The kernels are listed by the bytes that a thread moves at a time, each twice the one before.
static FLIP: BuiltInModule = BuiltInModule {
    ptx: include_str!("flip.ptx"),
    kernels: &["flip1", "flip2", "flip4", "flip8", "flip16"],
};

const BLOCK: [usize; 3] = [64, 4, 1];
/// How many rows one thread moves. flip.cu has the same number.
const ROWS_PER_THREAD: usize = 4;
/// Below this size, a plain copy gains too little to be worth loading the kernel.
const MIN_PLAIN_BYTES: usize = 4 << 20;
/// The limit on a grid's y and z. The kernel loops over what lies beyond.
const MAX_BLOCKS: usize = 65_535;

/// A copy source with the rows of each slice in reverse order: `target.copy_from(&stream,
/// Flipped(source))`.
///
/// Row 0 of a GL image is its bottom row, and most other software starts at the top.
///
/// Device memory and 2D arrays with [`ImageUse::SURFACE`](crate::ImageUse::SURFACE) are flipped in
/// one pass. Other memory passes through a scratch buffer of the copy's size, which the stream
/// keeps.
///
/// ```no_run
/// # use cuda_interop::{CudaArray2D, Flipped, Stream};
/// # fn run(stream: &Stream, image: &mut CudaArray2D<[u8; 4]>, photo: &[[u8; 4]]) -> cuda_interop::Result<()> {
/// image.copy_from(stream, Flipped(photo))?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Flipped<S>(pub S);

impl<T, S: Source<T>> Source<T> for Flipped<S> {
    fn source(&self, private: Private) -> CopyRegion<'_> {
        let region = self.0.source(private);
        region.flipped_if(!region.flipped)
    }
}

/// Copies `source` to `target` with the rows reversed. The two have one size, which is not empty.
pub(super) fn copy_flipped(
    stream: &Stream,
    target: CopyRegion<'_>,
    source: CopyRegion<'_>,
) -> Result<()> {
    for tracked in [target.tracked, source.tracked].into_iter().flatten() {
        stream.check_context(tracked.context(), "memory")?;
    }
    let _current = stream.context().make_current()?;
    stream.refuse_capture("flip a copy")?;
    let workspace = Workspace::of(stream);
    let Workspace { input, output } = &mut *lock(&workspace);
    let size = target.size;
    let element_size = target.strides[0];
    let moves_texels = is_surface(&target) || is_surface(&source);
    let mut from = source;
    if !kernel_reaches(&source, moves_texels) {
        from = input.lend(stream, size, element_size)?;
        copy(stream, from, source)?;
    }
    let mut to = target;
    let reaches_target = kernel_reaches(&target, moves_texels);
    if !reaches_target {
        to = output.lend(stream, size, element_size)?;
    }
    let unit = if moves_texels {
        element_size
    } else {
        to.widest_unit().min(from.widest_unit())
    };
    launch_flip(
        stream,
        FlipOperand::new(to, Intent::Write)?,
        FlipOperand::new(from, Intent::Read)?,
        unit,
        true,
    )?;
    if !reaches_target {
        copy(stream, target, to)?;
    }
    Ok(())
}

/// Queues a plain copy with the kernel, if that is faster than the driver's. The regions have one size.
pub(super) fn copy_with_kernel(
    stream: &Stream,
    target: &CopyRegion<'_>,
    source: &CopyRegion<'_>,
) -> Option<Result<()>> {
    let texel_size = target.strides[0];
    let moves_texels = is_surface(target) || is_surface(source);
    let is_faster = moves_texels
        && kernel_reaches(target, moves_texels)
        && kernel_reaches(source, moves_texels)
        && target.len() * texel_size >= MIN_PLAIN_BYTES;
    // A plain copy has to work also where the kernel cannot, as when the driver's compiler is switched
    // off, or the array has no room for one more descriptor.
    if !is_faster || stream.refuse_capture("copy").is_err() || !FLIP.loads_in(stream.context()) {
        return None;
    }
    let to = FlipOperand::new(*target, Intent::Write).ok()?;
    let from = FlipOperand::new(*source, Intent::Read).ok()?;
    Some(launch_flip(stream, to, from, texel_size, false))
}

/// Whether the kernel can work on the region in place. Where a surface takes part, it moves whole
/// texels, and linear memory must then be aligned for them.
fn kernel_reaches(region: &CopyRegion<'_>, moves_texels: bool) -> bool {
    match region.space {
        Space::Device => !moves_texels || region.widest_unit() >= region.strides[0],
        _ => is_surface(region),
    }
}

fn is_surface(region: &CopyRegion<'_>) -> bool {
    region
        .array_place()
        .is_some_and(|place| place.allows_2d_surface)
}

/// Launches the kernel whose threads move `unit` bytes at a time.
fn launch_flip(
    stream: &Stream,
    to: FlipOperand<'_>,
    from: FlipOperand<'_>,
    unit: usize,
    reverses: bool,
) -> Result<()> {
    let name = FLIP.kernels[unit.ilog2() as usize];
    let [_, height, depth] = to.region.size;
    let row_bytes = to.region.row_bytes();
    let grid = [
        (row_bytes / unit).div_ceil(BLOCK[0]),
        height.div_ceil(BLOCK[1] * ROWS_PER_THREAD).min(MAX_BLOCKS),
        depth.min(MAX_BLOCKS),
    ];
    let arguments = (
        to,
        from,
        row_bytes as u64,
        height as u64,
        depth as u64,
        i32::from(reverses),
    );
    // SAFETY: the arguments are the kernel's. It stays inside the two regions, which are aligned to
    // `unit`.
    unsafe { FLIP.launch(name, stream, LaunchConfig::new(grid, BLOCK), arguments) }
}

/// The source or the target of a flip, as a kernel's argument: the struct `FlipPlace` of flip.cu.
struct FlipOperand<'a> {
    region: CopyRegion<'a>,
    start: KernelStart<'a>,
}

impl<'a> FlipOperand<'a> {
    fn new(region: CopyRegion<'a>, intent: Intent) -> Result<Self> {
        let start = region.kernel_start(intent)?;
        Ok(Self { region, start })
    }
}

impl Borrowed for FlipOperand<'_> {
    fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
        // An array's pitches are 0, which is how the kernel knows a surface.
        let [_, row_pitch, slice_pitch] = self.region.strides;
        let [x, y] = self.start.origin;
        encoder.pointer(TrackedPointer(self.start.base, self.start.memory_use));
        encoder.plain(&[row_pitch, slice_pitch, x, y].map(|it| it as u64));
    }
}
