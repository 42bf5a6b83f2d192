//! The wrappers that change how a borrow of memory reaches a kernel.

use super::{Arg, Borrowed, Borrowing, Encoder, Pointer, Role, TrackedPointer};
use crate::util::{PRIVATE, Private};

/// A view of one dimension, or a reference to a buffer, as the `&[T]` or `&mut [T]` of a kernel that
/// is written in Rust.
///
/// rustc makes one parameter of a slice and Rust CUDA two, and the launch asks the driver which it
/// is. That needs CUDA 12.4, except for a slice in a [struct](crate::kernel_struct).
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, Function, LaunchConfig, Stream};
/// use cuda_interop::kernel::Slice;
///
/// # fn run(stream: &Stream, double: &Function, from: &DeviceBuffer<f32>, to: &mut DeviceBuffer<f32>) -> cuda_interop::Result<()> {
/// let config = LaunchConfig::for_len(to.len());
/// // SAFETY: the kernel is `fn double(from: &[f32], to: *mut [f32])`, and stays within both.
/// unsafe { double.launch(stream, config, (Slice(from), Slice(to)))? };
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Slice<V>(pub V);

/// A pointer to elements that follow each other with no gap.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a buffer or a view of one dimension")]
pub trait Elements: Pointer {
    type Element;

    fn count(&self, _: Private) -> usize;
}

impl<V: Elements> Borrowed for Slice<V> {
    const ROLE: Role = Role::Slice;

    fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
        let TrackedPointer(address, memory_use) = self.0.pointer(PRIVATE);
        // An empty buffer has the address 0, which no reference may have.
        let address = address.max(align_of::<V::Element>() as u64);
        encoder.pointer(TrackedPointer(address, memory_use));
        encoder.plain(&(self.0.count(PRIVATE) as u64));
    }
}

impl<V: Elements> Arg for Slice<V> {
    type Form = Borrowing;
}

/// Memory that a kernel reaches without a parameter for it, such as through a table of addresses.
///
/// It holds an array, a `Vec` or a slice of views, textures or other arguments. The launch borrows
/// and orders them like any other, and passes nothing for them.
///
/// ```no_run
/// # use cuda_interop::{DeviceBuffer, Function, LaunchConfig, Stream};
/// use cuda_interop::kernel::Indirect;
///
/// # fn run(stream: &Stream, trace: &Function, config: LaunchConfig, meshes: &[DeviceBuffer<f32>]) -> cuda_interop::Result<()> {
/// let addresses: Vec<u64> = meshes.iter().map(|mesh| mesh.as_ptr()).collect();
/// let table = DeviceBuffer::from_slice(stream, &addresses)?;
/// let views: Vec<_> = meshes.iter().map(|mesh| mesh.view()).collect();
/// // SAFETY: `trace` takes (const float* const*), and only reads the meshes.
/// unsafe { trace.launch(stream, config, (&table, Indirect(&views[..])))? };
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Indirect<List>(pub List);

macro_rules! indirect_lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<$($generics)*> Borrowed for Indirect<$list> {
            const ROLE: Role = Role::Declaration;

            fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
                for element in self.0.iter() {
                    encoder.only_uses(|encoder| element.encode_borrowed(encoder));
                }
            }
        }

        impl<$($generics)*> Arg for Indirect<$list> {
            type Form = Borrowing;
        }
    )*};
}
// What may write is not `Copy`, so a shared slice cannot lend it.
indirect_lists!(
    [A: Borrowed, const N: usize] [A; N],
    [A: Borrowed] Vec<A>,
    [A: Borrowed] &mut [A],
    [A: Borrowed + Copy] &[A]
);
