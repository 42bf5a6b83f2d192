//! Runs the kernel that converts between tensors and images, in either direction.

use super::ColorMap;
use super::place::{launch_config, launch_config_within};
use super::raster::Raster;
use super::workspace::{Operand, Reach, Workspace};
use crate::driver::{Borrowed, BuiltInModule, Encoder, Stream};
use crate::error::Result;
use crate::memory::{DeviceBuffer, DeviceView};

static KERNELS: BuiltInModule = BuiltInModule {
    ptx: include_str!("kernels/tensor.ptx"),
    kernels: &["convert_pixels", "rgba8_to_planes", "find_range"],
};

/// The largest grid of `find_range`. It fills a large GPU, and more blocks would only add atomic
/// updates of the result.
const RANGE_BLOCKS: [usize; 2] = [16, 96];

/// The values that become 0 and 1.
#[derive(Clone, Copy, Debug)]
pub(super) enum ValueRange {
    Given([f32; 2]),
    /// The least and the greatest finite value.
    Found,
}

/// Gives `(value - offset) * scale + bias`, for each of R, G, B and A.
#[derive(Default)]
pub(super) struct Affine {
    pub offset: [f32; 4],
    pub scale: [f32; 4],
    pub bias: [f32; 4],
}

/// What happens to a pixel between its load and its store, in this order. It starts as the numbers
/// that are stored, and ends with 1 as full intensity.
#[derive(Default)]
pub(super) struct Steps<'a> {
    /// Whether the first channel becomes the luma of the three colours.
    pub takes_luma: bool,
    /// The distances at the depths 0 and 1, between which a depth is made linear.
    pub distances: Option<[f32; 2]>,
    pub range: Option<ValueRange>,
    pub affine: Affine,
    pub encodes_srgb: bool,
    pub color_map: Option<&'a ColorMap>,
    /// The colour that replaces a pixel which had a NaN or an infinity at the start.
    pub non_finite_color: Option<[f32; 4]>,
}

impl Steps<'_> {
    fn is_only_affine(&self) -> bool {
        matches!(
            self,
            Self {
                takes_luma: false,
                distances: None,
                range: None,
                affine: _,
                encodes_srgb: false,
                color_map: None,
                non_finite_color: None
            }
        )
    }

    /// Queues the conversion between two rasters of one size.
    pub fn run(&self, stream: &Stream, target: Raster<'_>, source: Raster<'_>) -> Result<()> {
        Workspace::with(stream, [&target, &source], |workspace| {
            let size @ [width, height] = source.size();
            let [width, height] = [width as i32, height as i32];
            let to = Operand::new(stream, target, Reach::Pixels, &mut workspace.image)?;
            let from = Operand::new(stream, source, Reach::Pixels, &mut workspace.planes[0])?;
            let input = from.input(stream)?;
            let mut found_range = None;
            if let Some(ValueRange::Found) = self.range {
                let range = match &mut workspace.range {
                    Some(range) => range,
                    none => none.insert(DeviceBuffer::zeroed(stream, 2)?),
                };
                range.fill(stream, 0)?;
                let config = launch_config_within(size, RANGE_BLOCKS);
                let arguments = (range.view_mut(), input, width, height);
                // SAFETY: the arguments are the kernel's, and it stays inside them.
                unsafe { KERNELS.launch("find_range", stream, config, arguments)? };
                found_range = Some(range.view());
            }
            let steps = StepsArgument {
                steps: self,
                found_range,
                color_map: self.color_map.map(ColorMap::entries),
                white: source.element.white(),
            };
            let output = to.output()?;
            let is_usual = self.is_only_affine() && input.is_rgba8() && output.is_planes(3);
            let kernel = if is_usual {
                "rgba8_to_planes"
            } else {
                "convert_pixels"
            };
            let arguments = (output, input, steps, width, height);
            // SAFETY: the arguments are of the kind that the kernel takes. It stays inside the two
            // places, which have this size, and inside the colour map, which is not empty.
            unsafe { KERNELS.launch(kernel, stream, launch_config(size), arguments)? };
            to.deliver(stream)
        })
    }
}

/// The struct `Steps` of tensor.cu.
struct StepsArgument<'a> {
    steps: &'a Steps<'a>,
    found_range: Option<DeviceView<'a, u32>>,
    color_map: Option<DeviceView<'a, [f32; 4]>>,
    /// The number that the source stores for the depth 1, such as 65535 in a `u16`.
    white: f32,
}

impl Borrowed for StepsArgument<'_> {
    fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
        let steps = self.steps;
        let affine = &steps.affine;
        encoder.field(&self.found_range);
        encoder.field(&self.color_map);
        encoder.plain(&[affine.offset, affine.scale, affine.bias]);
        encoder.plain(&steps.non_finite_color.unwrap_or_default());
        encoder.plain(&match steps.range {
            Some(ValueRange::Given(range)) => range,
            _ => [0.0; 2],
        });
        encoder.plain(&steps.distances.unwrap_or([1.0; 2]).map(f32::recip));
        encoder.plain(&self.white);
        encoder.plain(&self.color_map.map_or(0, |entries| entries.len() as i32));
        let switches = [
            steps.non_finite_color.is_some(),
            steps.takes_luma,
            steps.distances.is_some(),
            steps.range.is_some(),
            steps.encodes_srgb,
            false,
        ];
        encoder.plain(&switches.map(i32::from));
    }
}
