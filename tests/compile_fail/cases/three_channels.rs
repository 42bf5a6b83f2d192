//! CUDA has no texels of three channels, and the message says so.

use cuda_interop::{CudaArray2D, DeviceView, ResourceDesc, Stream};

fn array(stream: &Stream) {
    let _ = CudaArray2D::zeroed(stream, [4, 4]).map(|_: CudaArray2D<[u8; 3]>| ());
    //~ E0277 never three
}

fn descriptor(view: DeviceView<'_, [f32; 3]>) {
    let _ = ResourceDesc::linear(view); //~ E0277 never three
}

fn main() {}
