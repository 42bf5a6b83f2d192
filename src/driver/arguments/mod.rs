//! What can be passed to a kernel.
//!
//! An argument is either plain data, or a borrow of memory whose uses the launch has to order. Each
//! writes itself to an [`Encoder`] as the kernel is to receive it, and declares those uses.
//!
//! Any `Pod` is an argument. Rust forbids a second implementation of the same trait for an `Option`
//! or an array of views, since bytemuck might one day make those `Pod`. So the trait [`Encode`] has
//! a parameter that tells the two forms apart, and the compiler infers it at each launch.

mod encoder;
mod structs;
mod wrappers;

pub use encoder::Encoder;
pub use sealed::Arg;
pub use wrappers::{Indirect, Slice};

pub(super) use encoder::MAX_ARGUMENTS;
#[cfg(feature = "vulkan")]
pub(super) use encoder::USUAL_BYTES;
pub(crate) use wrappers::Elements;

use super::MemoryUse;
use crate::util::{PRIVATE, Private, for_tuples};
use bytemuck::Pod;

/// Adds to a trait the error that the compiler gives for a type that is no argument.
macro_rules! with_hint {
    ($item:item) => {
        #[diagnostic::on_unimplemented(
            message = "`{Self}` cannot be passed to a kernel",
            label = "pass a `Pod` value, `&buffer`, `&mut buffer`, a view, a texture or a surface",
            note = "for a mapped resource, pass `mapped.view()`, `mapped.view_mut()?` or \
                    `mapped.surface()?`",
            note = "pass a texture or a view itself, with no `&`",
            note = "a `Result` needs its `?`, and a `bool` is `u8::from(flag)`",
            note = "a struct needs `#[derive(Pod)]`, or `kernel_struct!` if it holds views"
        )]
        $item
    };
}

with_hint! {
    /// One argument of a kernel.
    ///
    /// | Passed | The kernel receives |
    /// |---|---|
    /// | Any [`Pod`] value | Its bytes |
    /// | `&buffer`, a view | `const T*`, the address of the first element |
    /// | `&mut buffer`, a mutable view, `&mut` of one | `T*` |
    /// | [`Texture`](crate::Texture) | `cudaTextureObject_t` |
    /// | [`Surface`](crate::Surface), `&mut` of one | `cudaSurfaceObject_t` |
    /// | A [`kernel_struct!`](crate::kernel_struct), `&mut` of one | A C struct of its fields |
    /// | [`Slice`] of a view | `&[T]` or `&mut [T]`, if it is written in Rust |
    /// | [`Indirect`] of some views | Nothing |
    ///
    /// A launch also takes an `Option` or an array of what borrows memory, as [`LaunchArgs`] says.
    pub trait KernelArg: sealed::Arg {}
}

#[diagnostic::do_not_recommend]
impl<T: sealed::Arg> KernelArg for T {}

/// A tuple of up to 32 [`KernelArg`]s. It is the bound for a function that passes its caller's
/// arguments on to a launch.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of kernel arguments",
    note = "a single argument needs a trailing comma: `(view,)`"
)]
pub trait KernelArgs: sealed::Args {}

/// The arguments of a launch: a tuple of up to 32, each of which is one of these.
///
/// | Passed | The kernel receives |
/// |---|---|
/// | A [`KernelArg`] | What that trait lists |
/// | An `Option` of a view, a reference to a buffer, a texture or a surface | The address or handle, or 0 for `None` |
/// | An array of any of these | A C array |
///
/// The compiler infers `Forms`. To pass such a tuple on, write `fn run<F>(arguments: impl
/// LaunchArgs<F>)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of kernel arguments",
    note = "a single argument needs a trailing comma: `(view,)`"
)]
pub trait LaunchArgs<Forms> {
    #[doc(hidden)]
    fn encode_all<'a>(&'a self, encoder: &mut Encoder<'a>, _: Private);
}

/// The form of an argument that is `Pod`.
pub struct Plain;
/// The form of an argument that is [`Borrowed`].
pub struct Borrowing;

/// How an argument at the top level of a launch is matched with the kernel's parameters.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is one parameter.
    Value,
    /// It is one parameter, and an address or a handle.
    Pointer,
    /// It is an address and a length, which a kernel takes as one parameter or as two.
    Slice,
    /// It is no parameter, and only declares uses of memory.
    Declaration,
}

with_hint! {
    /// An argument, or a field of one, in either form.
    pub trait Encode<Form> {
        const ROLE: Role;
        const ALIGNMENT: usize;

        fn encode<'a>(&'a self, encoder: &mut Encoder<'a>);
    }
}

#[diagnostic::do_not_recommend]
impl<T: Pod> Encode<Plain> for T {
    const ROLE: Role = Role::Value;
    const ALIGNMENT: usize = align_of::<T>();

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.plain(self);
    }
}

#[diagnostic::do_not_recommend]
impl<T: Borrowed> Encode<Borrowing> for T {
    const ROLE: Role = T::ROLE;
    const ALIGNMENT: usize = T::ALIGNMENT;

    fn encode<'a>(&'a self, encoder: &mut Encoder<'a>) {
        self.encode_borrowed(encoder);
    }
}

/// An argument that borrows memory, or holds some that do.
pub trait Borrowed {
    /// How it is matched with the kernel's parameters.
    const ROLE: Role = Role::Value;
    /// The alignment of what the kernel receives, which is usually that of a pointer.
    const ALIGNMENT: usize = align_of::<u64>();

    /// Appends its bytes, and declares its uses of memory.
    fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>);
}

/// An argument that is the address or the handle of one piece of memory.
pub trait Pointer {
    fn pointer(&self, _: Private) -> TrackedPointer<'_>;
}

/// An address or a handle, and what the kernel may do to the memory behind it.
pub struct TrackedPointer<'a>(pub(crate) u64, pub(crate) MemoryUse<'a>);

impl<P: Pointer> Borrowed for Option<P> {
    const ROLE: Role = Role::Pointer;

    fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
        match self {
            Some(pointer) => encoder.pointer(pointer.pointer(PRIVATE)),
            None => encoder.plain(&0u64),
        }
    }
}

impl<T: Borrowed, const N: usize> Borrowed for [T; N] {
    const ALIGNMENT: usize = T::ALIGNMENT;

    fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
        self.iter().for_each(|it| it.encode_borrowed(encoder));
    }
}

/// The traits behind [`KernelArg`] and [`KernelArgs`].
mod sealed {
    use super::{Encode, LaunchArgs};

    with_hint! {
        /// An argument that knows its own form, so that a bound on it needs no parameter.
        pub trait Arg: Encode<<Self as Arg>::Form> {
            /// `Plain` or `Borrowing`.
            type Form;
        }
    }

    /// A tuple of arguments that know their own forms.
    pub trait Args: LaunchArgs<<Self as Args>::Forms> {
        type Forms;
    }
}

#[diagnostic::do_not_recommend]
impl<T: Pod> Arg for T {
    type Form = Plain;
}

/// Makes a type an argument that is an address or a handle. The closure gives that number, and the
/// use of the memory behind it.
macro_rules! pointer_argument {
    ([$($generics:tt)*] $type:ty, |$this:ident| ($handle:expr, $memory_use:expr $(,)?)) => {
        const _: () = {
            use $crate::driver::{Arg, Borrowed, Borrowing, Encoder, Pointer, Role, TrackedPointer};

            impl<$($generics)*> Pointer for $type {
                fn pointer(&self, _: $crate::util::Private) -> TrackedPointer<'_> {
                    let $this = self;
                    TrackedPointer($handle, $memory_use)
                }
            }

            impl<$($generics)*> Borrowed for $type {
                const ROLE: Role = Role::Pointer;

                fn encode_borrowed<'a>(&'a self, encoder: &mut Encoder<'a>) {
                    encoder.pointer(self.pointer($crate::util::PRIVATE));
                }
            }

            impl<$($generics)*> Arg for $type {
                type Form = Borrowing;
            }
        };
    };
}
pub(crate) use pointer_argument;

macro_rules! tuple_arguments {
    ($(($type:ident $form:ident) $index:tt)*) => {
        impl<$($type: KernelArg),*> KernelArgs for ($($type,)*) {}

        impl<$($type: KernelArg),*> sealed::Args for ($($type,)*) {
            type Forms = ($($type::Form,)*);
        }

        impl<$($type: Encode<$form>, $form),*> LaunchArgs<($($form,)*)> for ($($type,)*) {
            fn encode_all<'a>(&'a self, _encoder: &mut Encoder<'a>, _: Private) {
                $(_encoder.argument(&self.$index);)*
            }
        }
    };
}
tuple_arguments!();
for_tuples!(
    tuple_arguments []
    (A FormA) 0 (B FormB) 1 (C FormC) 2 (D FormD) 3
    (E FormE) 4 (F FormF) 5 (G FormG) 6 (H FormH) 7
    (I FormI) 8 (J FormJ) 9 (K FormK) 10 (L FormL) 11
    (M FormM) 12 (N FormN) 13 (O FormO) 14 (P FormP) 15
    (A2 FormA2) 16 (B2 FormB2) 17 (C2 FormC2) 18 (D2 FormD2) 19
    (E2 FormE2) 20 (F2 FormF2) 21 (G2 FormG2) 22 (H2 FormH2) 23
    (I2 FormI2) 24 (J2 FormJ2) 25 (K2 FormK2) 26 (L2 FormL2) 27
    (M2 FormM2) 28 (N2 FormN2) 29 (O2 FormO2) 30 (P2 FormP2) 31
);
