//! OpenCL resources and guards, on the stand-in: the order of calls, the checks, and failures.

use crate::fixtures::opencl::*;
use crate::harness::prelude::*;
use cuda_interop::opencl::opencl3::command_queue::{
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue,
};
use cuda_interop::opencl::opencl3::memory::{
    CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, ClMem,
};
use cuda_interop::opencl::{ClInterop, ClResource, CubeFace, GlObjectInfo, acquire_all};

/// A forgotten guard keeps its queue, and nothing of a destroyed GL context may be released.
const MAY_LEAK: crate::harness::Need = Process(&[("ASAN_OPTIONS", "detect_leaks=0")]);

tests! {
    [Gl, OpenClStandIn, NO_CUDA]
        without_gl_event_the_host_waits,
        with_gl_event_nothing_waits,
        out_of_order_queues_get_barriers,
        a_batch_is_one_hand_over,
        an_empty_batch_still_has_events,
        fences_become_events,
        each_version_has_its_image_calls,
        unfit_buffers_are_refused,
        unfit_images_are_refused,
        levels_and_faces_are_claimed_one_by_one,
        new_storage_is_noticed,
        new_levels_are_noticed,
        nvidia_gets_no_mipmapped_array,
        access_sets_the_flags,
        other_contexts_are_refused,
        work_waits_for_the_gl_context,
        any_failure_leaves_nothing_behind,
        gl_state_is_left_alone;
    [Gl, OpenClStandIn]
        cuda_and_opencl_exclude_each_other;
    [Gl, OpenClStandIn, NO_CUDA, MAY_LEAK]
        a_forgotten_guard_is_made_up_for,
        a_destroyed_gl_context_gets_no_calls;
}

type Colours = ClResource<kind::Image<[u8; 4]>>;

const ACQUIRE: &str = "clEnqueueAcquireGLObjects 1 0";
const RELEASE: &str = "clEnqueueReleaseGLObjects 1 0";
const WAIT: &str = "clWaitForEvents";

fn frame(queue: &CommandQueue, words: &mut ClWords) -> Result<Vec<String>> {
    ClStandIn.calls(|| words.acquire(queue, &[])?.release(&[]).map(drop))
}

fn colours(f: &ClFixture, image: &GlImage, level: usize) -> Result<Colours> {
    f.cl.register_image(image.target, image.name, level, Access::ReadWrite)
}

fn without_gl_event_the_host_waits() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let (_, mut words) = f.buffer(&[0; 4], Access::ReadWrite)?;
        assert_eq!(
            frame(&f.queue, &mut words)?,
            ["glFinish", ACQUIRE, RELEASE, WAIT]
        );
        assert_eq!(
            ClStandIn.calls(|| words.acquire(&f.queue, &[]).map(drop))?,
            ["glFinish", ACQUIRE, RELEASE, WAIT]
        );
        Ok(())
    })
}

fn with_gl_event_nothing_waits() -> Fallible {
    on_stand_in("3.0", WITH_EVENTS, |f| {
        let (_, mut words) = f.buffer(&[0; 4], Access::ReadWrite)?;
        assert_eq!(
            frame(&f.queue, &mut words)?,
            ["glFlush", ACQUIRE, RELEASE, "clFlush"]
        );
        // Another queue follows the release that is still running, and so does unregistering.
        assert_eq!(
            frame(&f.cl.new_queue()?, &mut words)?[1],
            "clEnqueueAcquireGLObjects 1 1"
        );
        words.acquire(&f.queue, &[])?.release(&[])?.wait()?;
        assert_eq!(frame(&f.queue, &mut words)?[1], ACQUIRE);
        assert_eq!(ClStandIn.calls(|| words.unregister())?, [WAIT]);
        Ok(())
    })
}

fn out_of_order_queues_get_barriers() -> Fallible {
    for (version, barrier) in [
        ("1.1", "clEnqueueBarrier"),
        ("1.2", "clEnqueueBarrierWithWaitList"),
    ] {
        on_stand_in(version, SHARING, |f| {
            let queue = CommandQueue::create_default(
                f.cl.context(),
                CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
            )?;
            let (_, mut words) = f.buffer(&[0; 4], Access::ReadWrite)?;
            assert_eq!(
                frame(&queue, &mut words)?,
                ["glFinish", ACQUIRE, barrier, barrier, RELEASE, WAIT]
            );
            Ok(())
        })?;
    }
    Ok(())
}

fn a_batch_is_one_hand_over() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let mut buffers = (1..4)
            .map(|len| Ok(f.buffer(&vec![0; len], Access::ReadOnly)?.1))
            .collect::<Result<Vec<_>>>()?;
        let mut image = colours(f, &GlImage::flat(RGBA8, [5, 3]), 0)?;
        let fence = f.cl.fence()?;
        let calls = ClStandIn.calls(|| {
            let mut batch =
                acquire_all(&f.queue, (&mut image, &mut buffers[..]), &[&fence, &fence])?;
            let (image, buffers) = batch.members();
            assert_eq!(
                (
                    image.size(),
                    Vec::from_iter(buffers.map(|words| words.len()))
                ),
                ([5, 3, 1], vec![1, 2, 3])
            );
            batch.release(&[&fence]).map(drop)
        })?;
        assert_eq!(
            calls,
            [
                "glFinish",
                "clEnqueueAcquireGLObjects 4 2",
                "clEnqueueReleaseGLObjects 4 1",
                WAIT
            ]
        );
        Ok(())
    })
}

fn an_empty_batch_still_has_events() -> Fallible {
    let old = [
        "clEnqueueWaitForEvents",
        "clEnqueueMarker",
        "clEnqueueMarker",
    ];
    for (version, expected) in [
        ("1.1", &old[..]),
        ("1.2", &["clEnqueueMarkerWithWaitList"; 2]),
    ] {
        on_stand_in(version, SHARING, |f| {
            let fence = f.cl.fence()?;
            let calls = ClStandIn.calls(|| {
                acquire_all(&f.queue, Vec::<ClWords>::new(), &[&fence])?
                    .release(&[])
                    .map(drop)
            });
            assert_eq!(calls?, expected);
            Ok(())
        })?;
    }
    Ok(())
}

fn fences_become_events() -> Fallible {
    let linked = ["glFlush", "clCreateEventFromGLsyncKHR"];
    let waited = ["glFlush", "clCreateUserEvent", "clSetUserEventStatus"];
    for (version, extensions, expected) in [
        ("1.1", WITH_EVENTS, &linked[..]),
        ("3.0", WITH_EVENTS, &linked),
        ("3.0", SHARING, &waited),
    ] {
        on_stand_in(version, extensions, |f| {
            assert_eq!(ClStandIn.calls(|| f.cl.fence().map(drop))?, expected);
            let _other = f.context.sharing()?;
            // SAFETY: the sync object is flushed, and lives until it is deleted here.
            unsafe {
                let sync = gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
                gl::Flush();
                f.context.make_current();
                f.cl.event_from_gl_sync(sync.cast())?.wait()?;
                gl::DeleteSync(sync);
                assert_fails!(
                    f.cl.event_from_gl_sync(std::ptr::null()),
                    Error::InvalidArgument { .. }
                );
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn each_version_has_its_image_calls() -> Fallible {
    for (version, target) in ["1.1", "1.2"]
        .into_iter()
        .flat_map(|version| TARGETS.map(|target| (version, target)))
    {
        on_stand_in(version, SHARING, |f| {
            let image = GlImage::new(target, RGBA8, [12, 6, 4], 2);
            let level = image.levels - 1;
            let face = (target == GlTarget::CubeMap).then_some(CubeFace::PositiveZ);
            let expected = match (version, target) {
                (_, GlTarget::Renderbuffer) => "clCreateFromGLRenderbuffer",
                ("1.2", _) => "clCreateFromGLTexture",
                (_, GlTarget::Texture3D) => "clCreateFromGLTexture3D",
                (_, GlTarget::Texture2DArray) => {
                    assert_fails!(colours(f, &image, 0), Error::Unsupported { .. });
                    return Ok(());
                }
                _ => "clCreateFromGLTexture2D",
            };
            let calls = ClStandIn.calls(|| {
                let mut part = match face {
                    Some(face) => {
                        f.cl.register_cube_face(face, image.name, level, Access::ReadWrite)?
                    }
                    None => colours(f, &image, level)?,
                };
                let [width, height, depth] = image.level_size(level);
                assert_eq!(
                    part.size(),
                    [width, height, if face.is_some() { 1 } else { depth }]
                );
                let seen = match part.gl_object()? {
                    GlObjectInfo::Renderbuffer { name, .. } => {
                        (name, GlTarget::Renderbuffer, None, 0)
                    }
                    GlObjectInfo::Texture {
                        name,
                        target,
                        face,
                        level,
                        ..
                    } => (name, target, face, level),
                    other => panic!("{other:?}"),
                };
                assert_eq!(seen, (image.name, target, face, level));
                Ok(())
            })?;
            assert_eq!(calls, ["glFinish", expected]);
            Ok(())
        })?;
    }
    Ok(())
}

fn unfit_buffers_are_refused() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let register = |name: u32| f.cl.register_buffer::<u32>(name, Access::ReadWrite);
        assert_fails!(register(0), Error::NoSuchObject { .. });
        assert_fails!(register(999), Error::NoSuchObject { .. });
        assert_fails!(register(buffer_with::<u32>(&[])), Error::NoStorage { .. });
        assert_fails!(register(buffer_with(&[0u8; 7])), Error::ElementSize { .. });
        let (name, mut words) = f.buffer(&[0; 2], Access::ReadWrite)?;
        assert!(
            matches!(words.gl_object()?, GlObjectInfo::Buffer { name: seen, .. } if seen == name)
        );
        assert_fails!(register(name), Error::AlreadyRegistered { .. });
        drop(words);
        assert_eq!(register(name)?.len(), 2);
        Ok(())
    })
}

fn unfit_images_are_refused() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let register = |target, name: u32, level| {
            f.cl.register_image::<[u8; 4]>(target, name, level, Access::ReadWrite)
        };
        let flat = GlTarget::Texture2D;
        assert_fails!(register(flat, 999, 0), Error::NoSuchObject { .. });
        assert_fails!(
            register(flat, gl_empty_image(gl::TEXTURE_2D), 0),
            Error::NoStorage { .. }
        );
        let image = GlImage::new(flat, RGBA8, [8, 8, 1], 3);
        assert_fails!(
            register(GlTarget::Texture3D, image.name, 0),
            Error::WrongTarget { .. }
        );
        assert!(
            assert_fails!(
                register(GlTarget::CubeMap, 1, 0),
                Error::InvalidArgument { .. }
            )
            .contains("cube_face")
        );
        // SAFETY: the call takes no pointer.
        unsafe { gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_BASE_LEVEL, 1) };
        assert_eq!(register(flat, image.name, 2)?.size(), [2, 2, 1]);
        for level in [0, 3, usize::MAX] {
            assert!(
                assert_fails!(
                    register(flat, image.name, level),
                    Error::InvalidArgument { .. }
                )
                .contains("1..=2")
            );
        }

        let multisampled = gl_empty_image(gl::RENDERBUFFER);
        // SAFETY: the call takes no pointer.
        unsafe { gl::RenderbufferStorageMultisample(gl::RENDERBUFFER, 4, gl::RGBA8, 4, 4) };
        let message = assert_fails!(
            register(GlTarget::Renderbuffer, multisampled, 0),
            Error::Unsupported { .. }
        );
        assert!(message.contains("multisampled"), "{message}");

        let of = |internal| {
            register(
                flat,
                GlImage::flat(GlFormat { internal, ..RGBA8 }, [4, 4]).name,
                0,
            )
        };
        for (internal, texel) in [
            (gl::R32F, f32::FORMAT),
            (gl::RG16I, <[i16; 2]>::FORMAT),
            (gl::RGBA8_SNORM, <[i8; 4]>::FORMAT),
        ] {
            assert_fails!(of(internal), Error::TexelMismatch { actual, .. } if *actual == texel);
        }
        assert_fails!(
            of(gl::RGB8),
            Error::OpenCl {
                call: "clCreateFromGLTexture",
                code: -39,
                advice: Some(_),
                ..
            }
        );
        Ok(())
    })
}

fn levels_and_faces_are_claimed_one_by_one() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let cube = GlImage::new(GlTarget::CubeMap, RGBA8, [8; 3], 2);
        let other = connect(&f.context)?;
        let face = |cl: &ClInterop, face, level| {
            cl.register_cube_face::<[u8; 4]>(face, cube.name, level, Access::ReadWrite)
        };
        let [x, y] = [CubeFace::PositiveX, CubeFace::PositiveY];
        let mut parts = vec![face(&f.cl, x, 0)?, face(&f.cl, x, 1)?, face(&f.cl, y, 1)?];
        assert_fails!(face(&f.cl, x, 1), Error::AlreadyRegistered { .. });
        while !parts.is_empty() {
            assert_fails!(face(&other, y, 0), Error::AlreadyRegistered { .. });
            parts.remove(0);
        }
        assert_eq!(face(&other, y, 0)?.size(), [8, 8, 1]);
        Ok(())
    })
}

fn cuda_and_opencl_exclude_each_other() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let cuda = f.context.interop()?;
        let image = GlImage::flat(RGBA8, [4, 4]);
        let in_cuda = || {
            cuda.register_image::<[u8; 4]>(
                image.target,
                image.name,
                Access::ReadWrite,
                ImageUse::empty(),
            )
        };
        let first = in_cuda()?;
        assert_fails!(colours(f, &image, 0), Error::AlreadyRegistered { .. });
        drop(first);
        let _second = colours(f, &image, 0)?;
        let (name, _words) = f.buffer(&[0], Access::ReadWrite)?;
        assert_fails!(in_cuda(), Error::AlreadyRegistered { .. });
        assert_fails!(
            cuda.register_buffer::<u32>(name, Access::ReadWrite),
            Error::AlreadyRegistered { .. }
        );
        Ok(())
    })
}

fn new_storage_is_noticed() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let registers = |words: &mut ClWords| {
            frame(&f.queue, words).map(|calls| calls[1] == "clCreateFromGLBuffer")
        };
        let (name, mut words) = f.buffer(&[0; 64], Access::ReadWrite)?;
        assert!(!registers(&mut words)?);
        gl_reallocate(name, &[0; 2]);
        assert!(registers(&mut words)? && words.len() == 2);
        gl_reallocate(name, &[]);
        assert_fails!(registers(&mut words), Error::NoStorage { .. });
        gl_reallocate(name, &[0; 2]);
        assert!(registers(&mut words)?);
        words.detach()?;
        assert!(registers(&mut words)?);
        gl_delete(name);
        assert_fails!(registers(&mut words), Error::NoSuchObject { .. });

        let mut image = colours(
            f,
            &GlImage::new(GlTarget::Renderbuffer, RGBA8, [4, 4, 1], 1),
            0,
        )?;
        // SAFETY: the call takes no pointer.
        let reallocate =
            |format| unsafe { gl::RenderbufferStorage(gl::RENDERBUFFER, format, 9, 2) };
        reallocate(gl::RGBA8);
        assert_eq!(image.acquire(&f.queue, &[])?.size(), [9, 2, 1]);
        reallocate(gl::R32F);
        assert_fails!(image.acquire(&f.queue, &[]), Error::FormatChanged { .. });
        Ok(())
    })
}

fn new_levels_are_noticed() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let target = gl::TEXTURE_2D;
        let name = gl_empty_image(gl::TEXTURE_2D);
        // SAFETY: null data is not read.
        unsafe {
            gl::TexImage2D(
                target,
                0,
                gl::RGBA8 as i32,
                8,
                8,
                0,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                std::ptr::null(),
            )
        };
        let mut base: Colours =
            f.cl.register_image(GlTarget::Texture2D, name, 0, Access::ReadWrite)?;
        for registers in [true, false] {
            // SAFETY: the call takes no pointer.
            unsafe { gl::GenerateMipmap(target) };
            let calls = ClStandIn.calls(|| base.acquire(&f.queue, &[]).map(drop))?;
            assert_eq!(calls[1] == "clCreateFromGLTexture", registers);
        }
        Ok(())
    })
}

fn nvidia_gets_no_mipmapped_array() -> Fallible {
    ClStandIn.set_platforms(&[("NVIDIA Corporation", "3.0", SHARING, "shares")]);
    let f = ClFixture::on(HiddenContext::new(Api::Gl)?)?;
    let array = |levels| GlImage::new(GlTarget::Texture2DArray, RGBA8, [8, 8, 3], levels);
    assert_eq!(colours(&f, &array(1), 0)?.size(), [8, 8, 3]);
    for (setting, level) in [
        (gl::TEXTURE_BASE_LEVEL, 0),
        (gl::TEXTURE_BASE_LEVEL, 1),
        (gl::TEXTURE_MAX_LEVEL, 0),
    ] {
        let image = array(2);
        // SAFETY: the call takes no pointer.
        unsafe { gl::TexParameteri(gl::TEXTURE_2D_ARRAY, setting, level as i32) };
        assert_fails!(colours(&f, &image, level), Error::Unsupported { .. });
    }
    Ok(())
}

fn access_sets_the_flags() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let (_, mut words) = f.buffer(&[0; 4], Access::ReadOnly)?;
        let accesses = [Access::ReadOnly, Access::WriteDiscard, Access::ReadWrite];
        for (access, flags) in
            accesses
                .into_iter()
                .zip([CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE])
        {
            words.set_access(access)?;
            let mut acquired = words.acquire(&f.queue, &[])?;
            assert_eq!(acquired.memory().flags()?, flags);
            // SAFETY: the reference is not used.
            let is_refused = matches!(unsafe { acquired.memory_mut() }, Err(Error::ReadOnly));
            assert_eq!(is_refused, access == Access::ReadOnly);
        }
        Ok(())
    })
}

fn other_contexts_are_refused() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let other = connect(&f.context)?;
        let (_, mut words) = f.buffer(&[0; 4], Access::ReadWrite)?;
        let mut foreign: ClWords =
            other.register_buffer(buffer_with(&[0u32]), Access::ReadWrite)?;
        assert_fails!(
            words.acquire(&other.new_queue()?, &[]),
            Error::InvalidArgument { .. }
        );
        assert_fails!(
            acquire_all(&f.queue, (&mut words, &mut foreign), &[]),
            Error::InvalidArgument { .. }
        );
        let event = other.fence()?;
        assert_fails!(
            words.acquire(&f.queue, &[&event]),
            Error::OpenCl {
                name: "CL_INVALID_CONTEXT",
                ..
            }
        );
        let calls = ClStandIn.calls(|| {
            assert_fails!(
                words.acquire(&f.queue, &[])?.release(&[&event]),
                Error::OpenCl { .. }
            );
            Ok(())
        })?;
        assert_eq!(calls[2..], ["clEnqueueReleaseGLObjects 1 1", RELEASE, WAIT]);
        Ok(())
    })
}

fn a_forgotten_guard_is_made_up_for() -> Fallible {
    ClStandIn.set_platforms(&[("Stand-in", "3.0", SHARING, "shares")]);
    let f = ClFixture::on(HiddenContext::new(Api::Gl)?)?;
    let (_, mut words) = f.buffer(&[0; 4], Access::ReadWrite)?;
    std::mem::forget(words.acquire(&f.cl.new_queue()?, &[])?);
    assert_eq!(
        frame(&f.queue, &mut words)?,
        [RELEASE, WAIT, "glFinish", ACQUIRE, RELEASE, WAIT]
    );
    std::mem::forget(acquire_all(&f.queue, [&mut words], &[])?);
    assert_eq!(ClStandIn.calls(|| words.unregister())?, [RELEASE, WAIT]);
    let problems = ClStandIn.problems();
    assert!(
        problems
            .iter()
            .all(|line| line.starts_with("alive") && !line.contains("Memory")),
        "{problems:?}"
    );
    Ok(())
}

fn work_waits_for_the_gl_context() -> Fallible {
    on_stand_in("3.0", SHARING, |f| {
        let (name, mut words) = f.buffer(&[0; 4], Access::ReadWrite)?;
        let acquired = words.acquire(&f.queue, &[])?;
        let fence = f.cl.fence()?;
        let unrelated = HiddenContext::new(Api::Gl)?;
        assert_fails!(acquired.release(&[&fence]), Error::WrongGlContext);
        drop(fence);
        assert_fails!(words.acquire(&f.queue, &[]), Error::WrongGlContext);
        assert_fails!(
            f.cl.register_buffer::<u32>(name, Access::ReadWrite),
            Error::WrongGlContext
        );
        drop(unrelated);
        assert_fails!(f.cl.fence(), Error::NoGlContext);

        f.context.make_current();
        assert_eq!(
            ClStandIn.calls(|| words.gl_object().map(drop))?,
            ["clEnqueueReleaseGLObjects 1 1", WAIT]
        );
        let second = connect(&f.context)?;
        let alive = ClStandIn.problems();
        std::thread::spawn(move || drop((words, second)))
            .join()
            .unwrap();
        assert_eq!(ClStandIn.problems(), alive);
        assert_eq!(
            f.cl.register_buffer::<u32>(name, Access::ReadWrite)?.len(),
            4
        );
        Ok(())
    })
}

fn a_destroyed_gl_context_gets_no_calls() -> Fallible {
    ClStandIn.set_platforms(&[("Stand-in", "3.0", WITH_EVENTS, "shares")]);
    let f = ClFixture::on(HiddenContext::new(Api::Gl)?)?;
    let (_, mut words) = f.buffer(&[0; 4], Access::ReadWrite)?;
    frame(&f.queue, &mut words)?;
    let ClFixture { queue, cl, context } = f;
    drop((queue, context));
    let alive = ClStandIn.problems();
    drop((words, cl));
    let successor = HiddenContext::new(Api::Gl)?;
    drop(connect(&successor)?);
    assert_eq!(ClStandIn.problems(), alive);
    Ok(())
}

fn any_failure_leaves_nothing_behind() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let name = buffer_with(&[0u32; 4]);
    let image = GlImage::flat(RGBA8, [4, 4]);
    let life = || -> Fallible {
        let cl = connect(&context)?;
        let mut words: ClWords = cl.register_buffer(name, Access::ReadWrite)?;
        let mut colours: Colours =
            cl.register_image(image.target, image.name, 0, Access::ReadWrite)?;
        colours.gl_object()?;
        let queue = cl.new_queue()?;
        acquire_all(&queue, (&mut words, &mut colours), &[&cl.fence()?])?.release(&[])?;
        drop(words.acquire(&queue, &[])?);
        Ok(words.unregister()?)
    };
    for extensions in [SHARING, "cl_khr_gl_event"] {
        ClStandIn.set_platforms(&[("Stand-in", "3.0", extensions, "shares")]);
        for calls in 0.. {
            ClStandIn.fail_after(calls);
            let mut outcome = Ok(());
            record(|| {
                outcome = life();
                Ok(())
            })?;
            assert_eq!(
                ClStandIn.problems(),
                [""; 0],
                "after {calls} calls: {outcome:?}"
            );
            if ClStandIn.cancel_failure() {
                assert!(calls > 30, "only {calls} calls");
                outcome?;
                break;
            }
        }
    }
    Ok(())
}

fn gl_state_is_left_alone() -> Fallible {
    on_stand_in("3.0", WITH_EVENTS, |f| {
        let image = GlImage::flat(RGBA8, [4, 4]);
        let name = buffer_with(&[0u32; 4]);
        gl_empty_image(gl::TEXTURE_2D);
        Ok(assert_leaves_gl_alone(
            &[
                gl::TEXTURE_BINDING_2D,
                gl::COPY_READ_BUFFER,
                gl::COPY_WRITE_BUFFER,
            ],
            || {
                drop(connect(&f.context)?);
                let words: ClWords = f.cl.register_buffer(name, Access::ReadWrite)?;
                acquire_all(&f.queue, (colours(f, &image, 0)?, words), &[&f.cl.fence()?])?
                    .release(&[])
                    .map(drop)
            },
        )?)
    })
}
