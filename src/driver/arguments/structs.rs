//! The macro that makes a struct of borrows an argument.

/// Declares a struct that holds views, textures and surfaces, and that a kernel takes as one
/// parameter. A struct of plain data needs only `#[derive(Pod)]`.
///
/// A field is anything that a [launch takes](crate::kernel::LaunchArgs) but `Indirect`, such as another
/// of these structs, or an array of them. The kernel receives the fields in their order and with C's
/// padding, each view as a pointer. The launch orders the uses of all the memory, and checks the
/// struct's size.
///
/// The struct may have lifetimes, but no type parameters. Pass it by value, or as `&mut`.
///
/// ```no_run
/// # use cuda_interop::{DeviceView, Function, LaunchConfig, Stream, Surface, Texture};
/// use cuda_interop::kernel::Float4;
///
/// cuda_interop::kernel_struct! {
///     #[repr(C)]
///     #[derive(Clone, Copy)]
///     struct Mesh<'a> {
///         vertices: DeviceView<'a, Float4>, // const float4 *vertices;
///         albedo: Option<Texture<'a>>,      // cudaTextureObject_t albedo;
///         triangles: u32,                   // unsigned triangles;
///     }
///
///     #[repr(C)]
///     struct Scene<'a> {
///         picture: Surface<'a>,  // cudaSurfaceObject_t picture;
///         sun: Float4,           // float4 sun;
///         meshes: [Mesh<'a>; 2], // Mesh meshes[2];
///     }
/// }
///
/// fn draw(stream: &Stream, trace: &Function, config: LaunchConfig, scene: Scene) -> cuda_interop::Result<()> {
///     // SAFETY: `trace` takes the same struct, and stays within its memory.
///     unsafe { trace.launch(stream, config, (scene,)) }
/// }
/// ```
#[macro_export]
macro_rules! kernel_struct {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(<$($lifetime:lifetime),* $(,)?>)? {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        $visibility struct $name $(<$($lifetime),*>)? {
            $($(#[$field_attribute])* $field_visibility $field: $type,)*
        }

        const _: () = {
            use $crate::kernel::__private as private;

            impl $(<$($lifetime),*>)? private::Borrowed for $name $(<$($lifetime),*>)? {
                // A borrow is aligned as a pointer is, so C gives the struct the same alignment.
                const ALIGNMENT: usize = ::core::mem::align_of::<Self>();

                fn encode_borrowed<'__launch>(
                    &'__launch self,
                    encoder: &mut private::Encoder<'__launch>,
                ) {
                    encoder.pad_to(::core::mem::align_of::<Self>());
                    $(encoder.field(&self.$field);)*
                    encoder.pad_to(::core::mem::align_of::<Self>());
                }
            }

            impl $(<$($lifetime),*>)? private::Borrowed for &mut $name $(<$($lifetime),*>)? {
                const ALIGNMENT: usize = ::core::mem::align_of::<$name $(<$($lifetime),*>)?>();

                fn encode_borrowed<'__launch>(
                    &'__launch self,
                    encoder: &mut private::Encoder<'__launch>,
                ) {
                    private::Borrowed::encode_borrowed(&**self, encoder);
                }
            }

            impl $(<$($lifetime),*>)? private::Arg for $name $(<$($lifetime),*>)? {
                type Form = private::Borrowing;
            }

            impl $(<$($lifetime),*>)? private::Arg for &mut $name $(<$($lifetime),*>)? {
                type Form = private::Borrowing;
            }
        };
    )*};
}
