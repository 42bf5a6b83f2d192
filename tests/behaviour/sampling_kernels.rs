//! Safe calls of the kernels in `sampling.cu`.

use crate::harness::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Line,
    Plane,
    Volume,
    LineLayers,
    PlaneLayers,
    Cube,
    CubeLayers,
    LinearMemory,
}

impl Shape {
    pub fn of(dimensions: usize, kind: ArrayKind) -> Self {
        match kind {
            ArrayKind::Plain => [Self::Line, Self::Plane, Self::Volume][dimensions - 1],
            ArrayKind::Layered => [Self::LineLayers, Self::PlaneLayers][dimensions - 2],
            ArrayKind::Cube => Self::Cube,
            _ => Self::CubeLayers,
        }
    }
}

/// How the mip level is chosen.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Base,
    Given,
    /// For planes only.
    FromGradients,
}

/// The type that a kernel asks of a texture.
#[derive(Clone, Copy)]
pub enum Reads {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub at: [f32; 3],
    pub layer: usize,
    pub level: f32,
    pub gradients: [f32; 2],
}

pub struct ImageKernels {
    pub stream: Stream,
    sample: [Function; 3],
    swap: Function,
    advance: Function,
}

impl ImageKernels {
    pub fn new(stream: Stream) -> Result<Self> {
        let module = stream.context().load_ptx(include_str!("sampling.ptx"))?;
        let sample = [
            module.function("sample_float")?,
            module.function("sample_signed")?,
            module.function("sample_unsigned")?,
        ];
        Ok(Self {
            stream,
            sample,
            swap: module.function("swap_with_surface")?,
            advance: module.function("advance")?,
        })
    }

    /// The four channels that the texture gives at each point.
    pub fn sample(
        &self,
        texture: Texture<'_>,
        (shape, level, reads): (Shape, Level, Reads),
        points: &[Point],
    ) -> Result<Vec<[f64; 4]>> {
        let flat = |&Point {
                        at: [x, y, z],
                        layer,
                        level,
                        gradients: [dx, dy],
                    }| [x, y, z, layer as f32, level, dx, dy];
        let (stream, count) = (&self.stream, points.len());
        let points = DeviceBuffer::from_slice(stream, &Vec::from_iter(points.iter().map(flat)))?;
        let mut values = DeviceBuffer::zeroed(stream, count)?;
        let arguments = (
            &mut values,
            texture,
            shape as u32,
            level as u32,
            &points,
            count as u32,
        );
        // SAFETY: the types are the kernel's, and both buffers hold `count` elements.
        unsafe {
            self.sample[reads as usize].launch(stream, LaunchConfig::for_len(count), arguments)?
        };
        values.to_vec(stream)
    }

    /// Writes `texels` through a surface of this size, and returns what it read there before.
    pub fn swap<T: Texel>(
        &self,
        surface: Surface<'_>,
        shape: Shape,
        size: [usize; 3],
        texels: &[T],
    ) -> Result<Vec<T>> {
        assert_eq!(texels.len(), size.iter().product::<usize>());
        let mut texels = DeviceBuffer::from_slice(&self.stream, texels)?;
        let arguments = (&mut texels, surface, shape as u32, size_of::<T>() as u32);
        // SAFETY: the types are the kernel's, and the buffer has an element for each block.
        unsafe {
            self.swap
                .launch(&self.stream, LaunchConfig::new(size, [1; 3]), arguments)?
        };
        texels.to_vec(&self.stream)
    }

    /// Queues `target[x, y] = source[(x + 1) % width, y] + 1`.
    pub fn advance(
        &self,
        stream: &Stream,
        target: &mut CudaArray2D<u32>,
        source: &CudaArray2D<u32>,
    ) -> Result<()> {
        let [width, height] = target.size();
        let arguments = (target.surface()?, source.texture(&Sampler::new())?);
        // SAFETY: the types are the kernel's, and the grid is the target's size.
        unsafe {
            self.advance.launch(
                stream,
                LaunchConfig::new([width, height, 1], [1; 3]),
                arguments,
            )
        }
    }
}
