//! Whatever ends a hand-over, or could be swapped with something that does, needs the graphics
//! context of its thread.

use cuda_interop::{
    BatchMember, Frame, GlObject, GraphicsResource, MappedResource, MappedSlice, kind,
};

type Words = kind::Buffer<u32>;

fn send<T: Send>() {}

fn main() {
    send::<&mut MappedResource<'_, Words>>(); //~ E0277 cannot be sent between threads
    send::<BatchMember<'_, Words>>(); //~ E0277 cannot be sent between threads
    send::<MappedSlice<'_, GraphicsResource<Words>>>(); //~ E0277 cannot be sent between threads
    send::<Frame<'_, GlObject>>(); //~ E0277 cannot be sent between threads
}
