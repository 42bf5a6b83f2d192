//! What can be passed to a kernel.

use super::MemoryUse;
use crate::util::{Private, for_tuples};
use bytemuck::Pod;

/// The longest argument tuple.
pub(super) const MAX_ARGUMENTS: usize = 16;

/// One argument of a kernel.
///
/// | Passed | The kernel receives |
/// |---|---|
/// | Any [`Pod`] value | Its bytes |
/// | `&buffer`, a view | `const T*`, the address of the first element |
/// | `&mut buffer`, a mutable view, `&mut` of one | `T*` |
/// | [`Texture`](crate::Texture) | `cudaTextureObject_t` |
/// | [`Surface`](crate::Surface), `&mut` of one | `cudaSurfaceObject_t` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "pass a `bytemuck::Pod` value, `&buffer`, `&mut buffer` or a view; for a mapped \
            resource, `mapped.view_mut()?`"
)]
pub trait KernelArg: sealed::Arg {}

impl<T: sealed::Arg> KernelArg for T {}

/// The arguments of a launch: a tuple of up to 16 [`KernelArg`]s. Put more in a [`Pod`] struct.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of kernel arguments",
    note = "a single argument needs a trailing comma: `(view,)`"
)]
pub trait KernelArgs: sealed::Args {}

/// An argument as the launch sees it, with its type erased.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    /// What the kernel receives.
    pub(super) bytes: &'a [u8],
    /// The Rust type, for the error about a wrong size.
    pub(super) type_name: &'static str,
    /// The memory that the bytes refer to, whose uses the launch is ordered against.
    pub(super) memory_use: Option<MemoryUse<'a>>,
}

impl<'a> Argument<'a> {
    /// An argument that is the address or the handle of tracked memory.
    pub(crate) fn memory(handle: &'a impl Pod, memory_use: MemoryUse<'a>) -> Self {
        Self {
            bytes: bytemuck::bytes_of(handle),
            type_name: "a device pointer or handle",
            memory_use: Some(memory_use),
        }
    }
}

/// The methods behind the two public traits, out of reach of other crates.
pub(crate) mod sealed {
    use super::{Argument, Private};

    pub trait Arg {
        fn argument(&self, _: Private) -> Argument<'_>;
    }

    pub trait Args {
        /// Lends the arguments as a slice on the stack, so that a launch allocates nothing.
        fn with_arguments<R>(&self, _: Private, then: impl FnOnce(&[Argument<'_>]) -> R) -> R;
    }
}

impl<T: Pod> sealed::Arg for T {
    fn argument(&self, _: Private) -> Argument<'_> {
        Argument {
            bytes: bytemuck::bytes_of(self),
            type_name: std::any::type_name::<T>(),
            memory_use: None,
        }
    }
}

macro_rules! tuple_arguments {
    ($($type:ident $index:tt)*) => {
        impl<$($type: KernelArg),*> KernelArgs for ($($type,)*) {}

        impl<$($type: KernelArg),*> sealed::Args for ($($type,)*) {
            fn with_arguments<R>(
                &self,
                _private: Private,
                then: impl FnOnce(&[Argument<'_>]) -> R,
            ) -> R {
                then(&[$(self.$index.argument(_private)),*])
            }
        }
    };
}
tuple_arguments!();
for_tuples!(tuple_arguments);
