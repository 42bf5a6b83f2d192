//! `__constant__` and `__device__` variables.

use super::module;
use crate::harness::prelude::*;
use cuda_interop::kernel::{Float4, Variable};

tests! {
    []
        a_variable_keeps_its_value_and_its_module,
        wrong_names_and_sizes_are_refused,
        a_variable_has_one_owner,
        launches_wait_for_a_variable_and_not_for_each_other,
        a_launch_with_bare_addresses_can_be_captured;
    [Gpu]
        a_launch_follows_a_write_on_another_stream,
        a_write_follows_launches_on_other_streams,
        a_read_follows_a_launch_from_before_the_lookup;
}

/// `Camera` of the kernels, with its padding: the frame, and the eye.
type Camera = [[u32; 4]; 2];

fn camera(frame: u32) -> Camera {
    [[frame, 0, 0, 0], [0, 0, 0, 100f32.to_bits()]]
}

/// Modules and kernels may be used inside `catch_unwind`, whatever they keep for their variables.
const _: () = {
    const fn is_unwind_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    is_unwind_safe::<(Module, Function)>();
};

struct Scene {
    module: Module,
    read_camera: Function,
    kernels: Kernels,
    streams: [Stream; 2],
    /// A word for each stream.
    seen: [DeviceBuffer<u32>; 2],
}

impl Scene {
    fn new() -> Result<Self> {
        let streams = [stream()?, stream()?];
        let module = module(&streams[0])?;
        let word = |index: usize| DeviceBuffer::zeroed(&streams[index], 1);
        Ok(Self {
            read_camera: module.function("read_camera")?,
            kernels: Kernels::new(module.context())?,
            seen: [word(0)?, word(1)?],
            module,
            streams,
        })
    }

    fn camera(&self) -> Result<Variable<Camera>> {
        self.module.variable("camera")
    }

    fn launch(&mut self, stream: usize) -> Result<()> {
        let arguments = (&mut self.seen[stream],);
        // SAFETY: the kernel writes one word.
        unsafe {
            self.read_camera
                .launch(&self.streams[stream], ONE_THREAD, arguments)
        }
    }

    fn seen(&self, stream: usize) -> Result<u32> {
        Ok(self.seen[stream].to_vec(&self.streams[stream])?[0])
    }
}

fn a_variable_keeps_its_value_and_its_module() -> Fallible {
    let (first, second) = (stream()?, stream()?);
    let mut counts = module(&first)?.array_variable::<u32>("counts", 3)?;
    first.context().synchronize()?;
    assert_eq!(counts.view().to_vec(&first)?, [0; 3]);
    counts.view_mut().slice(1..)?.upload(&first, [5, 6])?;
    assert_eq!(counts.view().to_vec(&second)?, [0, 5, 6]);
    assert_fails!(counts.set(&first, &1), Error::SizeMismatch { .. });
    assert_fails!(counts.get(&first), Error::SizeMismatch { .. });

    let mut vectors = module(&first)?.variable::<[Float4; 2]>("camera")?;
    vectors.set(&first, &[Float4([1.0; 4]); 2])?;
    assert_eq!(vectors.get(&second)?, [Float4([1.0; 4]); 2]);
    Ok(())
}

fn wrong_names_and_sizes_are_refused() -> Fallible {
    let module = module(&stream()?)?;
    let message = assert_fails!(
        module.variable::<u32>("camra"),
        Error::InvalidArgument { .. }
    );
    assert_mentions(&message, &["no variable `camra`", "__constant__"]);
    let unpadded = module.variable::<[f32; 5]>("camera");
    let message = assert_fails!(unpadded, Error::InvalidArgument { .. });
    assert_mentions(&message, &["32 bytes", "[f32; 5]", "20"]);
    assert_fails!(
        module.variable::<u32>("counts"),
        Error::InvalidArgument { .. }
    );
    assert_fails!(
        module.array_variable::<u32>("counts", 4),
        Error::InvalidArgument { .. }
    );
    // A refusal leaves the variable free.
    module.variable::<[u32; 3]>("counts")?;
    Ok(())
}

fn a_variable_has_one_owner() -> Fallible {
    let scene = Scene::new()?;
    let first = scene.camera()?;
    let second = scene.module.clone().variable::<Camera>("camera");
    assert_mentions(
        &assert_fails!(second, Error::InvalidArgument { .. }),
        &["already"],
    );
    drop(first);
    scene.camera()?;
    Ok(())
}

fn a_launch_follows_a_write_on_another_stream() -> Fallible {
    let mut scene = Scene::new()?;
    let mut variable = scene.camera()?;
    for frame in [1, 2] {
        scene.kernels.delay(&scene.streams[0])?;
        variable.set(&scene.streams[0], &camera(frame))?;
        scene.launch(1)?;
        assert_eq!(scene.seen(1)?, 100 + frame);
    }
    Ok(())
}

fn a_write_follows_launches_on_other_streams() -> Fallible {
    let mut scene = Scene::new()?;
    let mut variable = scene.camera()?;
    variable.set(&scene.streams[0], &camera(1))?;
    scene.kernels.delay(&scene.streams[1])?;
    scene.launch(1)?;
    variable.set(&scene.streams[0], &camera(2))?;
    scene.launch(0)?;
    assert_eq!([scene.seen(0)?, scene.seen(1)?], [102, 101]);
    Ok(())
}

fn a_read_follows_a_launch_from_before_the_lookup() -> Fallible {
    let mut scene = Scene::new()?;
    scene.kernels.delay(&scene.streams[0])?;
    scene.launch(0)?;
    let counts = scene.module.variable::<[u32; 3]>("counts")?;
    assert_eq!(counts.get(&scene.streams[1])?, [0, 1, 0]);
    Ok(())
}

fn launches_wait_for_a_variable_and_not_for_each_other() -> Fallible {
    let mut scene = Scene::new()?;
    let mut variable = scene.camera()?;
    let waits = |log: Recording| log.count("cuStreamWaitEvent");
    assert_eq!(waits(record(|| scene.launch(0).and(scene.launch(1)))?), 0);
    assert_eq!(
        waits(record(|| variable.set(&scene.streams[0], &camera(1)))?),
        1
    );
    assert_eq!(waits(record(|| scene.launch(1).and(scene.launch(1)))?), 1);

    // Memory would have made the seventeenth stream wait for the others.
    drop(variable);
    let scene = Scene::new()?;
    let streams = Result::<Vec<_>>::from_iter((0..40).map(|_| stream()))?;
    let arguments = (scene.seen[0].as_ptr(),);
    // SAFETY: the kernel writes one word, which nothing reads, of memory whose release waits for it.
    let launch = |stream| unsafe { scene.read_camera.launch(stream, ONE_THREAD, arguments) };
    assert_eq!(waits(record(|| streams.iter().try_for_each(launch))?), 0);
    Ok(())
}

fn a_launch_with_bare_addresses_can_be_captured() -> Fallible {
    let scene = Scene::new()?;
    let mut variable = scene.camera()?;
    let [captured, other] = &scene.streams;
    variable.set(other, &camera(1))?;
    other.synchronize()?;
    let arguments = (scene.seen[0].as_ptr(),);
    while_capturing(captured, || {
        // SAFETY: the graph is never run.
        unsafe { scene.read_camera.launch(captured, ONE_THREAD, arguments)? };
        assert_fails!(variable.set(captured, &camera(2)), Error::Capturing { .. });
        Ok(())
    })
}
