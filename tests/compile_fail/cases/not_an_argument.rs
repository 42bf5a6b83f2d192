//! What is no argument of a kernel gets the crate's own hint, and not bytemuck's.

use cuda_interop::kernel::{Indirect, Slice};
use cuda_interop::{
    DeviceView, DeviceViewMut, Function, KernelArgs, LaunchConfig, MappedResource, Stream, Texture,
    kind,
};

type Mapped<'a> = MappedResource<'a, kind::Buffer<f32>>;
const ONE: LaunchConfig = LaunchConfig::new([1; 3], [1; 3]);

unsafe fn slips(kernel: &Function, on: &Stream, mut mapped: Mapped, texture: Texture) {
    unsafe {
        let _ = kernel.launch(on, ONE, (&mut mapped, 1u32));
        //~ E0277 Buffer<f32>>` cannot be passed to a kernel
        let _ = kernel.launch(on, ONE, (1u32, &texture));
        //~ E0277 Texture<'_>` cannot be passed to a kernel: pass a `Pod` value
        let _ = kernel.launch(on, ONE, (true,));
        //~ E0277 `bool` cannot be passed to a kernel
        let _ = kernel.launch(on, ONE, (mapped.view_mut(), 0.5));
        //~ E0277 Error>` cannot be passed to a kernel
        let _ = kernel.launch(on, ONE, mapped.view());
        //~ E0277 is not a tuple of kernel arguments
    }
}

fn through_a_wrapper(launch: fn(&dyn Fn())) {
    fn wrapper(_: impl KernelArgs) {}
    launch(&|| wrapper((1u32, true)));
    //~ E0277 `bool` cannot be passed to a kernel
}

unsafe fn wrappers(kernel: &Function, on: &Stream, rows: DeviceView<f32, 2>, all: &[DeviceViewMut<f32>]) {
    unsafe {
        let _ = kernel.launch(on, ONE, (Slice(rows),)); //~ E0277 cannot be passed
        let _ = kernel.launch(on, ONE, (Indirect(all),)); //~ E0277 cannot be passed
    }
}

cuda_interop::kernel_struct! { struct Flags { is_on: bool } } //~ E0277 `bool` cannot be passed

fn main() {}
