//! Whichever driver call fails, the crate reports that or recovers from it, nothing leaks and no
//! handle is misused.

use crate::fixtures::gl_object::{GlObject, connect};
use crate::harness::prelude::*;

tests! {
    [StandIn]
        any_cuda_call_may_fail,
        any_array_call_may_fail;
    [Gl, StandIn]
        any_graphics_call_may_fail,
        any_image_call_may_fail,
        any_staged_call_may_fail,
        a_failed_call_leaves_a_resource_usable;
}

const MIP_SAMPLER: Sampler = Sampler::new().with_normalized_coordinates();

/// The calls with which the crate asks whether work has ended, or orders one stream after another.
/// When one fails it may carry on in silence: it takes the work to be running, or waits on the
/// host.
const RECOVERABLE: [&str; 7] = [
    "cuCtxPushCurrent_v2",
    "cuStreamIsCapturing",
    "cuStreamQuery",
    "cuEventQuery",
    "cuEventCreate",
    "cuEventRecord",
    "cuStreamWaitEvent",
];

/// Runs `workflow` once for each driver call that it makes, failing that call. The crate must
/// report the failure or recover from it, and may neither leak nor misuse a handle.
fn fail_each_call(workflow: impl Fn() -> Result<()>) -> Fallible {
    let driver = stand_in().unwrap();
    let undisturbed = record(&workflow)?;
    assert!(!work_in(&undisturbed).is_empty(), "no work was recorded");

    let mut table = Table::default();
    for index in 0..undisturbed.calls.len() {
        driver.fail_after(index, ErrorCode::UNKNOWN);
        let mut outcome = Ok(());
        let log = record(|| {
            outcome = workflow();
            Ok(())
        })?;
        assert!(!driver.cancel_failure(), "call {index} was not reached");

        // The order of some releases varies, so the call's name is taken from this run.
        let call = log.calls[index].as_str();
        let name = format!("after failing call {index}, {call}");
        table.check(&name, || {
            if is_reported(call, &outcome, &log) {
                return Ok(());
            }
            outcome.map_err(|error| format!("the error does not name the call: {error}"))?;
            if !RECOVERABLE.contains(&call) {
                return Err("the failure was swallowed".into());
            }
            if work_in(&log) != work_in(&undisturbed) {
                return Err(format!("it went on in silence, with {:?}", work_in(&log)).into());
            }
            Ok(())
        });
        for problem in driver.problems() {
            table.case(&name, Err(problem.into()));
        }
        driver.reset();
    }
    table.finish()
}

/// Whether the program has learnt that `call` failed: from an error, or from a warning or an error
/// in the log.
fn is_reported(call: &str, outcome: &Result<()>, log: &Recording) -> bool {
    let is_returned = matches!(outcome, Err(error) if error.to_string().contains(call));
    let mut messages = log.messages.iter();
    is_returned || messages.any(|(level, text)| *level <= log::Level::Warn && text.contains(call))
}

/// The calls that move data, launch a kernel or hand a resource over, in order.
fn work_in(log: &Recording) -> Vec<&str> {
    let prefixes = [
        "cuMemcpy",
        "cuMemset",
        "cuLaunch",
        "cuGraphicsMap",
        "cuGraphicsUnmap",
    ];
    let calls = log.calls.iter().map(String::as_str);
    calls
        .filter(|call| prefixes.iter().any(|prefix| call.starts_with(prefix)))
        .collect()
}

fn any_cuda_call_may_fail() -> Fallible {
    fail_each_call(|| {
        let first = stream()?;
        let second = stream()?;
        let kernels = Kernels::new(first.context())?;
        let source = DeviceBuffer::from_slice(&first, &ramp(4))?;
        let mut target = DeviceBuffer::zeroed(&first, 4)?;
        let mut pinned = PinnedBuffer::zeroed(&second, 4)?;
        kernels.scale(&second, target.view_mut(), source.view(), 2)?;
        drop((source, second));
        target.copy_to(&first, &mut pinned)?;
        first.record_event()?.synchronize()?;
        pinned.as_slice().map(drop)
    })
}

fn any_array_call_may_fail() -> Fallible {
    fail_each_call(|| {
        let first = stream()?;
        let second = stream()?;
        let mut pitched = PitchedBuffer::from_slice(&first, [4, 3], &ramp(12))?;
        let mut array = CudaArray2D::<u32>::zeroed(&first, [4, 3])?;
        let mut chain =
            MipmappedArray::<u32, 2>::new(&second, [8, 6], ArrayKind::Plain, ImageUse::SURFACE, 2)?;
        array.copy_from(&second, Flipped(&pitched))?;
        chain.level_mut(1)?.copy_from(&first, Flipped(&array))?;
        launch_with(
            &second,
            (
                chain.level_mut(0)?.surface()?,
                array.texture(&Sampler::new())?,
            ),
        )?;
        launch_with(&first, (array.surface()?, chain.texture(&MIP_SAMPLER)?))?;
        ResourceDesc::pitched(pitched.view())?.texture(&Sampler::new())?;
        array.fill(&second, 7)?;
        pitched.copy_from(&first, chain.level(1)?)?;
        drop((chain, second));
        CudaArray3D::<u32>::new(&first, [2, 2, 6], ArrayKind::Cube, ImageUse::empty())?
            .to_vec(&first)?;
        pitched.to_vec(&first)?;
        array.destroy()
    })
}

/// Leaves a surface and a texture in use by `stream`. The stand-in runs no kernels.
fn launch_with(stream: &Stream, arguments: (Surface<'_>, Texture<'_>)) -> Result<()> {
    let advance = stream
        .context()
        .load_ptx(include_str!("../fixtures/kernels/sampling.ptx"))?
        .function("advance")?;
    // SAFETY: the types are the kernel's, and one thread touches only the first texel of the
    // surface.
    unsafe { advance.launch(stream, ONE_THREAD, arguments) }
}

fn any_graphics_call_may_fail() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    fail_each_call(|| use_buffers(&connect(&context, Staging::Never)?))
}

fn any_image_call_may_fail() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    fail_each_call(|| use_images(&connect(&context, Staging::Never)?))
}

fn any_staged_call_may_fail() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    fail_each_call(|| use_buffers(&connect(&context, Staging::Always)?))?;
    fail_each_call(|| use_images(&connect(&context, Staging::Always)?))
}

fn use_buffers(interop: &GlInterop) -> Result<()> {
    let names = [buffer_with(&ramp(4)), buffer_with(&ramp(4))];
    let stream = interop.cuda().new_stream()?;
    let other = interop.cuda().new_stream()?;
    let mut first = interop.register_buffer::<u32>(names[0], Access::ReadWrite)?;
    let mut second = interop.register_buffer::<u32>(names[1], Access::ReadOnly)?;
    first.map(&stream)?.view_mut()?.fill(&other, 7)?;
    second.set_access(Access::ReadWrite)?;
    gl_reallocate(names[0], &ramp(8));
    map_all(&stream, (&mut first, &mut second))?.unmap()?;
    std::mem::forget(second.map(&stream)?);
    first.unregister()
}

fn use_images(interop: &GlInterop) -> Result<()> {
    let stream = interop.cuda().new_stream()?;
    let other = interop.cuda().new_stream()?;
    let register = |target| {
        let image = GlImage::new(target, R32UI, [4, 4, 2], 2);
        interop.register_image::<u32>(target, image.name, Access::ReadWrite, ImageUse::SURFACE)
    };
    let mut cube = register(GlTarget::CubeMap)?;
    let mut layers = register(GlTarget::Texture2DArray)?;
    let mut buffer =
        interop.register_buffer::<u32>(buffer_with(&ramp(16)), Access::WriteDiscard)?;

    let mut batch = map_all(&stream, (&mut cube, &mut layers, &mut buffer))?;
    let (mut mapped_cube, mut mapped_layers, mut mapped_buffer) = batch.members();
    mapped_buffer
        .view_mut()?
        .reshape([4, 4])?
        .copy_from(&other, Flipped(mapped_cube.layer(2, 0)?))?;
    mapped_cube.level_mut::<3>(1)?.fill(&stream, 7)?;
    let texture = mapped_cube.mipmapped::<3>()?.texture(&MIP_SAMPLER)?;
    launch_with(&other, (mapped_layers.layer_mut(1, 0)?.surface()?, texture))?;
    batch.unmap()?;

    let mut flat = GlObject::new(true, [2, 2], &ramp(4));
    let mut resource = flat.register(interop, Access::ReadWrite)?;
    resource.map(&stream)?.read(&other)?;
    resource.detach()?;
    flat.reallocate([3, 2], &ramp(6));
    let mut guard = resource.map(&stream)?;
    guard.write(&other, &ramp(6))?;
    guard.forget();
    cube.unregister()
}

fn a_failed_call_leaves_a_resource_usable() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let driver = stand_in().unwrap();
    let mut table = Table::default();
    for (staging, is_texture) in [Staging::Never, Staging::Always]
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let interop = connect(&context, staging)?;
        let stream = interop.cuda().new_stream()?;
        let other = interop.cuda().new_stream()?;
        for index in 0.. {
            let object = GlObject::new(is_texture, [2, 2], &[0; 4]);
            let mut resource = object.register(&interop, Access::ReadWrite)?;
            let mut frame = |words: &[u32]| {
                let mut guard = resource.map(&stream)?;
                guard.write(&other, words)?;
                guard.unmap()
            };
            driver.fail_after(index, ErrorCode::UNKNOWN);
            // Whether this frame fails is checked above; what matters here is the next one.
            record(|| frame(&[7; 4]).or(Ok(())))?;
            if driver.cancel_failure() {
                break;
            }
            let outcome = frame(&ramp(4))
                .map_err(Into::into)
                .and_then(|()| same_bits("GL", &object.read(), &ramp(4)));
            table.case(
                format!("{staging:?}, texture: {is_texture}, call {index}"),
                outcome,
            );
        }
    }
    table.finish()
}
