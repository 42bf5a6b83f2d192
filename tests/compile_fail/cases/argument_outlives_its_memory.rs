//! A struct, an option and a declaration of indirect memory each borrow what they hold.

use cuda_interop::kernel::{Indirect, Slice};
use cuda_interop::{
    DeviceBuffer, DeviceView, DeviceViewMut, Function, LaunchConfig, MappedResource, Result, Stream,
    kind,
};

type Mapped<'a> = MappedResource<'a, kind::Buffer<f32>>;
const ONE: LaunchConfig = LaunchConfig::new([1; 3], [1; 3]);

cuda_interop::kernel_struct! {
    #[repr(C)]
    struct Mesh<'a> {
        points: DeviceViewMut<'a, f32>,
    }

    #[repr(C)]
    struct Scene<'a> {
        meshes: [Mesh<'a>; 1],
        weights: Option<DeviceView<'a, f32>>,
    }
}

unsafe fn after_unmap(kernel: &Function, stream: &Stream, mut mapped: Mapped) -> Result<()> {
    let points = mapped.view_mut()?;
    let (meshes, weights) = ([Mesh { points }], None);
    mapped.unmap()?; //~ E0505
    unsafe { kernel.launch(stream, ONE, (Scene { meshes, weights },)) }
}

fn read_and_written(buffer: &mut DeviceBuffer<f32>) -> Scene<'_> {
    let points = buffer.view_mut();
    let weights = Some(buffer.view()); //~ E0502
    let meshes = [Mesh { points }];
    Scene { meshes, weights }
}

unsafe fn written_through_a_shared_borrow(kernel: &Function, stream: &Stream, scene: &Scene) {
    let _ = unsafe { kernel.launch(stream, ONE, (scene,)) }; //~ E0277 cannot be passed
}

unsafe fn indirect_after_drop(kernel: &Function, stream: &Stream, buffer: DeviceBuffer<f32>) {
    let arguments = (Indirect([buffer.view()]),);
    drop(buffer); //~ E0505
    let _ = unsafe { kernel.launch(stream, ONE, arguments) };
}

unsafe fn slice_after_unmap(kernel: &Function, stream: &Stream, mapped: Mapped) {
    let arguments = (Slice(mapped.view()),);
    drop(mapped); //~ E0505
    let _ = unsafe { kernel.launch(stream, ONE, arguments) };
}

fn main() {}
