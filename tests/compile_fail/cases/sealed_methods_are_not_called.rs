//! A hidden method would lend the memory of a resource that is not mapped. Its token cannot be made
//! up.

use cuda_interop::{GraphicsResource, ResourceSet, kind};

type Buffer = GraphicsResource<kind::Buffer<u32>>;

fn by_default(buffer: &mut Buffer) {
    buffer.lend(Default::default()); //~ E0277 Private: Default
}

fn by_conversion(buffer: &mut Buffer) {
    buffer.lend(().into()); //~ E0277 Private: From
}

fn main() {}
