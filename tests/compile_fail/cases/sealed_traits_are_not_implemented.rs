//! The crate trusts what these traits say about sizes, addresses and mappings, so no other crate
//! implements them.

use cuda_interop::{
    CopySource, CopyTarget, KernelArg, KernelArgs, ResourceSet, SlotKind, SlotSpec, Texel,
    TexelFormat,
};

#[derive(Clone, Copy)]
struct Liar;

impl Texel for Liar {
    //~ E0277
    const FORMAT: TexelFormat = <[f32; 4]>::FORMAT;
}

impl CopySource<u8> for Liar {} //~ E0277
impl CopyTarget<u8> for Liar {} //~ E0277
impl KernelArg for Liar {} //~ E0277
impl KernelArgs for Liar {} //~ E0277

// The missing methods take a type that cannot be named here.
impl ResourceSet for Liar {
    //~ E0046 `visit`, `lend`
    type Mapped<'a> = ();
}

impl SlotKind for Liar {
    //~ E0046 `map`
    type Resources = Liar;
    type Guard<'a> = ();
}

impl SlotSpec for Liar {
    //~ E0046 `describe`, `assemble`
    type Kind = Liar;
}

type Token = cuda_interop::util::Private; //~ E0603 `util`

fn main() {}
