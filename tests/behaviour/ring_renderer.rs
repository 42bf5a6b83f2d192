//! What the ring tests ask of each graphics API.

use crate::harness::prelude::*;

pub type Ring<K, G> = Result<(FrameProducer<K>, FrameConsumer<G>)>;
pub type ReverseRing<K, G> = Result<(FrameSender<G>, FrameReceiver<K>)>;

/// Rounds of a dependent loop that keep one GPU thread busy for some 30 ms.
pub const SPINS: u32 = 3_000_000;

/// An image's size and format, or a buffer of as many values.
#[derive(Clone, Copy)]
pub struct Shape {
    pub size: [usize; 2],
    pub format: GlFormat,
    pub bytes: usize,
}

/// Reads and writes go through the API's GPU commands.
pub trait Renderer {
    type Object;

    fn cuda(&self) -> &Context;
    fn buffer_ring(&self, len: usize, slots: usize) -> Ring<kind::Buffer<u32>, Self::Object>;
    fn reverse_buffer_ring(
        &self,
        len: usize,
        slots: usize,
    ) -> ReverseRing<kind::Buffer<u32>, Self::Object>;
    fn image_ring<T: Texel>(&self, spec: ImageSpec<T>) -> Ring<kind::Image<T>, Self::Object>;
    fn reverse_image_ring<T: Texel>(
        &self,
        spec: ImageSpec<T>,
    ) -> ReverseRing<kind::Image<T>, Self::Object>;

    fn read_words(&self, buffer: &Self::Object, len: usize) -> Fallible<Vec<u32>>;
    fn write_words(&self, buffer: &Self::Object, words: &[u32]) -> Fallible;
    fn read_image(&self, image: &Self::Object, shape: Shape) -> Fallible<Vec<u8>>;
    fn write_image(&self, image: &Self::Object, shape: Shape, bytes: &[u8]) -> Fallible;

    /// Submits work that takes some 30 ms, and only then copies one of the first four words of
    /// `from` to the start of `to`. It does not wait. The result cleans up.
    fn slow_copy<'a>(
        &'a self,
        from: &Self::Object,
        to: &Self::Object,
    ) -> Fallible<Box<dyn FnOnce() + 'a>>;
}

/// The methods of [`Renderer`] that only call `self.interop`.
macro_rules! interop_methods {
    () => {
        fn cuda(&self) -> &Context {
            self.interop.cuda()
        }

        fn buffer_ring(&self, len: usize, slots: usize) -> Ring<kind::Buffer<u32>, Self::Object> {
            self.interop.ring(BufferSpec::<u32>::new(len), slots)
        }

        fn reverse_buffer_ring(
            &self,
            len: usize,
            slots: usize,
        ) -> ReverseRing<kind::Buffer<u32>, Self::Object> {
            self.interop
                .reverse_ring(BufferSpec::<u32>::new(len), slots)
        }

        fn image_ring<T: Texel>(&self, spec: ImageSpec<T>) -> Ring<kind::Image<T>, Self::Object> {
            self.interop.ring(spec, 2)
        }

        fn reverse_image_ring<T: Texel>(
            &self,
            spec: ImageSpec<T>,
        ) -> ReverseRing<kind::Image<T>, Self::Object> {
            self.interop.reverse_ring(spec, 2)
        }
    };
}
pub(crate) use interop_methods;
