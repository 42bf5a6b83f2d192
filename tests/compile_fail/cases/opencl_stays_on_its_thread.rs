//! A release needs the GL context of the thread that acquired, and no other crate can make up a
//! resource.

use cuda_interop::kind::Buffer;
use cuda_interop::opencl::{
    AcquiredBatch, AcquiredMember, AcquiredResource, ClResource, ClResourceSet,
};

struct Liar;

impl ClResourceSet for Liar {
    //~ E0046 `visit`, `lend`
    type Acquired<'a> = ();
}

fn send<T: Send>() {}

fn main() {
    send::<AcquiredResource<'_, Buffer<u32>>>(); //~ E0277 cannot be sent between threads
    send::<AcquiredMember<'_, Buffer<u32>>>(); //~ E0277 cannot be sent between threads
    send::<AcquiredBatch<ClResource<Buffer<u32>>>>(); //~ E0277 cannot be sent between threads
}
