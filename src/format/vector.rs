//! CUDA C's vector types, which are aligned more strictly than arrays.

use bytemuck::{Pod, Zeroable};

macro_rules! vectors {
    ($($name:ident([$scalar:ty; $len:literal]) is $c_name:literal, aligned to $alignment:literal;)*) => {$(
        #[doc = concat!("CUDA's `", $c_name, "`, which is aligned to ", $alignment, " bytes.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($alignment))]
        #[doc(alias = $c_name)]
        pub struct $name(pub [$scalar; $len]);

        const _: () = assert!(size_of::<$name>() == size_of::<[$scalar; $len]>());
        // SAFETY: it is an array of numbers, and the assertion shows that it has no padding.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}

        impl From<[$scalar; $len]> for $name {
            fn from(array: [$scalar; $len]) -> Self {
                Self(array)
            }
        }

        impl From<$name> for [$scalar; $len] {
            fn from(vector: $name) -> Self {
                vector.0
            }
        }
    )*};
}

vectors! {
    Char2([i8; 2]) is "char2", aligned to 2;
    Char4([i8; 4]) is "char4", aligned to 4;
    UChar2([u8; 2]) is "uchar2", aligned to 2;
    UChar4([u8; 4]) is "uchar4", aligned to 4;
    Short2([i16; 2]) is "short2", aligned to 4;
    Short4([i16; 4]) is "short4", aligned to 8;
    UShort2([u16; 2]) is "ushort2", aligned to 4;
    UShort4([u16; 4]) is "ushort4", aligned to 8;
    Int2([i32; 2]) is "int2", aligned to 8;
    Int4([i32; 4]) is "int4", aligned to 16;
    UInt2([u32; 2]) is "uint2", aligned to 8;
    UInt4([u32; 4]) is "uint4", aligned to 16;
    LongLong2([i64; 2]) is "longlong2", aligned to 16;
    ULongLong2([u64; 2]) is "ulonglong2", aligned to 16;
    Float2([f32; 2]) is "float2", aligned to 8;
    Float4([f32; 4]) is "float4", aligned to 16;
    Double2([f64; 2]) is "double2", aligned to 16;
    Double4([f64; 4]) is "double4", aligned to 16;
}
