//! CUDA's half of a round trip, which is the same for every renderer.

use cuda_interop::{Context, GraphicsResource, LaunchConfig, Module, Stream, kind};
use support::Fallible;

/// The texture's sides are odd and unequal, so that a wrong pitch or swapped sides show.
pub const SIZE: [usize; 2] = [61, 37];
pub const LEN: usize = SIZE[0] * SIZE[1];

/// The values that a renderer puts in an object, and the kernels that change them.
pub struct Trip {
    pub sent: Vec<u32>,
    module: Module,
    stream: Stream,
}

impl Trip {
    pub fn new(cuda: &Context) -> Fallible<Self> {
        let spread = |index: u32| index.wrapping_mul(0x9e37_79b9);
        Ok(Self {
            sent: (1..=LEN as u32).map(spread).collect(),
            module: cuda.load_ptx(include_str!("scramble.ptx"))?,
            stream: cuda.new_stream()?,
        })
    }

    pub fn scramble_buffer(&self, buffer: &mut GraphicsResource<kind::Buffer<u32>>) -> Fallible {
        let kernel = self.module.function("scramble_buffer")?;
        let mut mapped = buffer.map(&self.stream)?;
        let len = mapped.len();
        let arguments = (mapped.view_mut()?, len as u32);
        // SAFETY: the kernel takes (unsigned*, unsigned), and `len` is the view's length.
        unsafe { kernel.launch(&self.stream, LaunchConfig::for_len(len), arguments)? };
        mapped.unmap()?;
        Ok(self.stream.synchronize()?)
    }

    pub fn scramble_texture(&self, image: &mut GraphicsResource<kind::Image<[u8; 4]>>) -> Fallible {
        let kernel = self.module.function("scramble_surface")?;
        let mut mapped = image.map(&self.stream)?;
        let arguments = (mapped.surface()?, SIZE[0] as u32, SIZE[1] as u32);
        // SAFETY: the kernel takes (cudaSurfaceObject_t, unsigned, unsigned), and the size is the
        // texture's.
        unsafe { kernel.launch(&self.stream, LaunchConfig::for_size(SIZE), arguments)? };
        mapped.unmap()?;
        Ok(self.stream.synchronize()?)
    }

    /// Runs the trips of both objects, which give what the renderer reads afterwards. If that is what
    /// scramble.cu makes of `sent`, this gives the name of the CUDA device.
    pub fn check(
        &self,
        buffer_trip: impl Fn() -> Fallible<Vec<u32>>,
        texture_trip: impl Fn() -> Fallible<Vec<u32>>,
    ) -> Fallible<String> {
        self.check_values("buffer", buffer_trip())?;
        self.check_values("texture", texture_trip())?;
        Ok(self.stream.context().device().name()?)
    }

    fn check_values(&self, object: &str, received: Fallible<Vec<u32>>) -> Fallible {
        let received = received.map_err(|error| format!("with a {object}, {error}"))?;
        let scramble = |(value, index): (&u32, u32)| value.wrapping_mul(3).wrapping_add(index);
        let pairs = self.sent.iter().zip(0..).map(scramble).zip(received);
        match LEN - pairs.filter(|(expected, found)| expected == found).count() {
            0 => Ok(()),
            wrong => Err(format!("{wrong} of a {object}'s {LEN} values came back wrong").into()),
        }
    }
}
