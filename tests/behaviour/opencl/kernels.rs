//! OpenCL kernels and GL exchange data, on a real driver.

use crate::fixtures::opencl::*;
use crate::harness::prelude::*;
use cuda_interop::opencl::opencl3::command_queue::{
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue,
};
use cuda_interop::opencl::opencl3::event::{
    CL_COMPLETE, Event, create_user_event, set_user_event_status,
};
use cuda_interop::opencl::opencl3::kernel::{ExecuteKernel, Kernel};
use cuda_interop::opencl::opencl3::types::CL_BLOCKING;
use cuda_interop::opencl::{ClInterop, ClResource, CubeFace, GlObjectInfo, acquire_all};
use support::app::Link;
use support::opencl::kernel;

tests! {
    [OpenCl, NO_CUDA]
        a_kernel_writes_a_buffer_without_cuda;
    [OpenCl]
        kernels_write_every_target_and_level,
        a_kernel_writes_an_array_texture,
        kernels_write_six_cube_faces_at_once,
        a_kernel_reads_one_level_and_writes_the_next,
        opencl_reads_what_gl_wrote,
        views_and_base_levels_are_right_or_refused,
        formats_have_their_texels,
        a_batch_stays_in_step_on_any_queue,
        wait_lists_hold_commands_back,
        new_storage_is_followed,
        a_mutable_texture_takes_new_storage,
        each_listed_device_connects,
        gl_state_is_left_alone;
    [OpenCl, Gpu]
        #[cfg(unix)] egl_shares_or_names_the_cure;
    // CUDA refuses GLX in a process where it has shared under EGL.
    [OpenCl, Gpu, Process(&[])]
        cuda_and_opencl_take_turns;
}

const SOURCE: &str = "
    #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
    #define AT (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)
    #define INDEX ((AT.z * get_global_size(1) + AT.y) * get_global_size(0) + AT.x)
    #define COLOUR(word) (convert_float4(as_uchar4((uint)(word))) / 255.0f)
    kernel void add(global uint *words, uint step) { words[INDEX] += step; }
    kernel void flat(write_only image2d_t image, uint first) {
        write_imagef(image, AT.xy, COLOUR(first + INDEX));
    }
    kernel void volume(write_only image3d_t image, uint first) {
        write_imagef(image, AT, COLOUR(first + INDEX));
    }
    kernel void layers(write_only image2d_array_t image, uint first) {
        write_imagef(image, AT, COLOUR(first + INDEX));
    }
    kernel void shrink(read_only image2d_t from, write_only image2d_t to) {
        write_imagef(to, AT.xy, read_imagef(from, 2 * AT.xy));
    }";

type Colours = ClResource<kind::Image<[u8; 4]>>;

/// Runs one of the kernels above, with a work item for each element of the first argument.
fn launch<A, B>(
    queue: &CommandQueue,
    kernel: &Kernel,
    size: &[usize],
    first: &A,
    second: &B,
) -> Fallible<Event> {
    // SAFETY: every kernel has two parameters, which the callers match, and writes only within
    // `size`.
    Ok(unsafe {
        ExecuteKernel::new(kernel)
            .set_arg(first)
            .set_arg(second)
            .set_global_work_sizes(size)
            .enqueue_nd_range(queue)?
    })
}

fn counting(first: u32, len: usize) -> Vec<u32> {
    (first..).take(len).collect()
}

fn a_kernel_writes_a_buffer_without_cuda() -> Fallible {
    let f = ClFixture::real()?;
    let add = kernel(&f.cl, SOURCE, "add")?;
    let (name, mut words) = f.buffer(&counting(0, 1001), Access::ReadWrite)?;
    assert!(matches!(words.gl_object()?, GlObjectInfo::Buffer { name: seen, .. } if seen == name));
    for frame in 1..=20 {
        let acquired = words.acquire(&f.queue, &[])?;
        launch(&f.queue, &add, &[acquired.len()], acquired.memory(), &7u32)?;
        drop(acquired);
        assert_eq!(gl_draw(name, 1001)?, counting(7 * frame, 1001));
    }
    assert_fails!(Device::get(0), Error::DriverNotFound { .. });
    Ok(())
}

fn kernels_write_every_target_and_level() -> Fallible {
    write_each_level(
        &[
            GlTarget::Texture2D,
            GlTarget::Rectangle,
            GlTarget::Texture3D,
            GlTarget::Renderbuffer,
        ],
        3,
    )
}

fn a_kernel_writes_an_array_texture() -> Fallible {
    write_each_level(&[GlTarget::Texture2DArray], 1)
}

fn write_each_level(targets: &[GlTarget], levels: usize) -> Fallible {
    let f = ClFixture::real()?;
    for &target in targets {
        let name = match target {
            GlTarget::Texture3D => "volume",
            GlTarget::Texture2DArray => "layers",
            _ => "flat",
        };
        let fill = kernel(&f.cl, SOURCE, name)?;
        let image = GlImage::new(target, RGBA8, [37, 20, 5], levels);
        let mut expected = image.fill::<u32>(1);
        for level in 0..image.levels {
            let mut colours: Colours =
                f.cl.register_image(target, image.name, level, Access::WriteDiscard)?;
            match colours.gl_object()? {
                GlObjectInfo::Renderbuffer { name, .. } => {
                    assert_eq!((name, target), (image.name, GlTarget::Renderbuffer))
                }
                GlObjectInfo::Texture {
                    name,
                    target: seen,
                    face,
                    level: at,
                    ..
                } => {
                    assert_eq!((name, seen, face, at), (image.name, target, None, level));
                }
                other => panic!("{other:?}"),
            }
            let acquired = colours.acquire(&f.queue, &[])?;
            let first = 0x1234_5678 + level as u32;
            assert_eq!(acquired.size(), image.level_size(level));
            launch(&f.queue, &fill, &acquired.size(), acquired.memory(), &first)?;
            acquired.release(&[])?;
            expected[level] = counting(first, image.level_len(level));
            let seen = Vec::from_iter((0..image.levels).map(|level| image.read::<u32>(level)));
            assert!(seen == expected, "{target:?}, after level {level}");
        }
    }
    Ok(())
}

fn kernels_write_six_cube_faces_at_once() -> Fallible {
    let f = ClFixture::real()?;
    let fill = kernel(&f.cl, SOURCE, "flat")?;
    let cube = GlImage::new(GlTarget::CubeMap, RGBA8, [16; 3], 2);
    for level in 0..2 {
        let register = |face| {
            f.cl.register_cube_face(face, cube.name, level, Access::WriteDiscard)
        };
        let mut faces = CubeFace::ALL
            .into_iter()
            .map(register)
            .collect::<Result<Vec<Colours>>>()?;
        let info = faces[3].gl_object()?;
        assert!(
            matches!(
                info,
                GlObjectInfo::Texture {
                    face: Some(CubeFace::NegativeY),
                    ..
                }
            ),
            "{info:?}"
        );
        let mut batch = acquire_all(&f.queue, &mut faces, &[])?;
        for (first, face) in (5u32..)
            .step_by(cube.level_len(level) / 6)
            .zip(batch.members())
        {
            launch(&f.queue, &fill, &face.size(), face.memory(), &first)?;
        }
        batch.release(&[])?;
        assert!(
            cube.read::<u32>(level) == counting(5, cube.level_len(level)),
            "level {level}"
        );
    }
    Ok(())
}

fn a_kernel_reads_one_level_and_writes_the_next() -> Fallible {
    let f = ClFixture::real()?;
    let image = GlImage::new(GlTarget::Texture2D, RGBA8, [8, 8, 1], 2);
    let mut full: Colours =
        f.cl.register_image(image.target, image.name, 0, Access::ReadOnly)?;
    let mut half: Colours =
        f.cl.register_image(image.target, image.name, 1, Access::WriteDiscard)?;
    let shrink = kernel(&f.cl, SOURCE, "shrink")?;
    let texels = image.fill::<u32>(2).remove(0);
    let mut batch = acquire_all(&f.queue, (&mut full, &mut half), &[])?;
    let (full, half) = batch.members();
    launch(
        &f.queue,
        &shrink,
        &half.size(),
        full.memory(),
        half.memory(),
    )?;
    batch.release(&[])?;
    assert_eq!(
        image.read::<u32>(1),
        Vec::from_iter((0..16).map(|at| texels[at / 4 * 16 + at % 4 * 2]))
    );
    Ok(())
}

fn read_words(f: &ClFixture, words: &mut ClWords) -> Fallible<Vec<u32>> {
    let acquired = words.acquire(&f.queue, &[&f.cl.fence()?])?;
    let mut seen = vec![0; acquired.len()];
    // SAFETY: the read blocks, and the slice has the buffer's length.
    unsafe {
        f.queue
            .enqueue_read_buffer(acquired.memory(), CL_BLOCKING, 0, &mut seen, &[])?
    };
    Ok(seen)
}

fn read_texels<T: Texel>(
    f: &ClFixture,
    image: &mut ClResource<kind::Image<T>>,
) -> Fallible<Vec<T>> {
    let acquired = image.acquire(&f.queue, &[])?;
    let origin = [0; 3];
    let size = acquired.size();
    let mut seen = vec![T::zeroed(); size.iter().product()];
    let texels = seen.as_mut_ptr().cast();
    // SAFETY: the read blocks, and the slice has room for the image's texels, which are `T`.
    unsafe {
        f.queue.enqueue_read_image(
            acquired.memory(),
            CL_BLOCKING,
            origin.as_ptr(),
            size.as_ptr(),
            0,
            0,
            texels,
            &[],
        )?
    };
    Ok(seen)
}

fn views_and_base_levels_are_right_or_refused() -> Fallible {
    use GlTarget::{Texture2D, Texture2DArray};
    let f = ClFixture::real()?;
    let mut table = Table::default();
    for (from, parent_levels, to, levels, layers, base_level) in [
        (Texture2DArray, 1, Texture2D, 0..1, 0..1, 0),
        (Texture2DArray, 1, Texture2D, 0..1, 2..3, 0),
        (Texture2DArray, 1, Texture2DArray, 0..1, 0..2, 0),
        (Texture2DArray, 1, Texture2DArray, 0..1, 1..3, 0),
        (Texture2DArray, 3, Texture2D, 0..3, 0..1, 0),
        (Texture2DArray, 3, Texture2DArray, 0..1, 0..3, 0),
        (Texture2D, 3, Texture2D, 1..3, 0..1, 0),
        (Texture2D, 3, Texture2D, 0..3, 0..1, 1),
    ] {
        for level in base_level..levels.len() {
            let name = format!("{from:?} as {to:?}, {levels:?}, {layers:?}, {base_level}, {level}");
            table.check(name, || {
                let parent = GlImage::new(from, RGBA8, [37, 20, 3], parent_levels);
                parent.fill::<u32>(1);
                let view = gl_view(&parent, to, RGBA8, levels.clone(), layers.clone());
                // SAFETY: neither call takes a pointer.
                unsafe {
                    gl::BindTexture(to.as_raw(), view.name);
                    gl::TexParameteri(to.as_raw(), gl::TEXTURE_BASE_LEVEL, base_level as i32);
                }
                let is_plain = levels.start + layers.start + base_level == 0
                    && (to == Texture2D || parent_levels == 1);
                let mut colours: Colours =
                    match f.cl.register_image(to, view.name, level, Access::ReadOnly) {
                        Err(error) if !is_plain && error.to_string().contains("wrong places") => {
                            return Ok(());
                        }
                        result => result?,
                    };
                same_bits("OpenCL", &read_texels(&f, &mut colours)?, &view.read(level))
            });
        }
    }
    table.finish()
}

fn opencl_reads_what_gl_wrote() -> Fallible {
    let f = ClFixture::real()?;
    let (name, mut words) = f.buffer(&[0; 64], Access::ReadOnly)?;
    for frame in 1..4 {
        gl_overwrite(name, &counting(frame, 64));
        assert_eq!(read_words(&f, &mut words)?, counting(frame, 64));
    }
    for target in TARGETS
        .into_iter()
        .filter(|&target| target != GlTarget::CubeMap)
    {
        let image = GlImage::new(target, RGBA8, [19, 7, 3], 1);
        let mut colours: Colours =
            f.cl.register_image(target, image.name, 0, Access::ReadOnly)?;
        for seed in 0..3 {
            let written = image.fill::<[u8; 4]>(seed).remove(0);
            assert!(read_texels(&f, &mut colours)? == written, "{target:?}");
        }
    }
    Ok(())
}

fn formats_have_their_texels() -> Fallible {
    fn check<T: Texel + PartialEq>(f: &ClFixture, format: GlFormat) -> Fallible {
        let image = GlImage::flat(format, [12, 5]);
        for filter in [gl::TEXTURE_MIN_FILTER, gl::TEXTURE_MAG_FILTER] {
            // SAFETY: the call takes no pointer.
            unsafe { gl::TexParameteri(gl::TEXTURE_2D, filter, gl::NEAREST as i32) };
        }
        let written = image.fill::<T>(3).remove(0);
        let wrong =
            f.cl.register_image::<[i16; 2]>(image.target, image.name, 0, Access::ReadOnly);
        assert_fails!(wrong, Error::TexelMismatch { actual, .. } if *actual == T::FORMAT);
        let mut texels =
            f.cl.register_image::<T>(image.target, image.name, 0, Access::ReadOnly)?;
        assert!(read_texels(f, &mut texels)? == written, "{}", format.name);
        Ok(())
    }
    let f = ClFixture::real()?;
    check::<[f32; 4]>(&f, gl_format!(RGBA32F, RGBA, FLOAT))?;
    check::<[u16; 4]>(&f, gl_format!(RGBA16, RGBA, UNSIGNED_SHORT))?;
    check::<[i32; 4]>(&f, gl_format!(RGBA32I, RGBA_INTEGER, INT))?;
    check::<[u8; 2]>(&f, gl_format!(RG8, RG, UNSIGNED_BYTE))?;
    check::<f32>(&f, gl_format!(R32F, RED, FLOAT))?;
    check::<u32>(&f, R32UI)?;
    let compressed = GlImage::flat(
        gl_format!(COMPRESSED_RGBA_BPTC_UNORM, RGBA, UNSIGNED_BYTE),
        [8, 8],
    );
    let refused =
        f.cl.register_image::<[u8; 4]>(compressed.target, compressed.name, 0, Access::ReadOnly);
    let message = assert_fails!(refused, Error::OpenCl { .. });
    assert!(message.contains("GL_RGBA8"), "{message}");
    Ok(())
}

fn a_batch_stays_in_step_on_any_queue() -> Fallible {
    const LEN: usize = 1 << 18;
    let f = ClFixture::real()?;
    let add = kernel(&f.cl, SOURCE, "add")?;
    let any_order =
        f.cl.device().queue_on_host_properties()? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let queues = [
        &f.queue,
        &CommandQueue::create_default(f.cl.context(), any_order)?,
    ];
    let buffers = (0..3).map(|_| f.buffer(&vec![0; LEN], Access::ReadWrite));
    let (names, mut buffers): (Vec<_>, Vec<_>) = buffers.collect::<Result<_>>()?;
    for (frame, queue) in (0..10).zip(queues.into_iter().cycle()) {
        names
            .iter()
            .for_each(|&name| gl_overwrite(name, &vec![100 * frame; LEN]));
        let mut batch = acquire_all(queue, &mut buffers, &[])?;
        for (step, words) in (1u32..).zip(batch.members()) {
            launch(queue, &add, &[LEN], words.memory(), &step)?;
        }
        batch.release(&[])?;
        for (step, &name) in (1..).zip(&names) {
            assert!(
                read_buffer::<u32>(name) == vec![100 * frame + step; LEN],
                "frame {frame}"
            );
        }
    }
    acquire_all(&f.queue, &mut buffers[..0], &[])?
        .release(&[])?
        .wait()?;
    Ok(())
}

fn wait_lists_hold_commands_back() -> Fallible {
    let f = ClFixture::real()?;
    let add = kernel(&f.cl, SOURCE, "add")?;
    let other = f.cl.new_queue()?;
    let (name, mut words) = f.buffer(&[1; 256], Access::ReadWrite)?;
    let go = Event::new(create_user_event(f.cl.context().get()).unwrap());
    let was_set = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            was_set.store(true, std::sync::atomic::Ordering::SeqCst);
            set_user_event_status(go.get(), CL_COMPLETE).unwrap();
        });
        let acquired = words.acquire(&f.queue, &[&go])?;
        acquired.event().wait()?;
        assert!(was_set.load(std::sync::atomic::Ordering::SeqCst));
        let added = launch(&other, &add, &[256], acquired.memory(), &4u32)?;
        other.flush()?;
        acquired.release(&[&added])?.wait()?;
        assert_eq!(added.command_execution_status()?.0, CL_COMPLETE);
        assert_eq!(read_buffer::<u32>(name), [5; 256]);
        Ok(())
    })
}

fn new_storage_is_followed() -> Fallible {
    let f = ClFixture::real()?;
    let (name, mut words) = f.buffer(&[1; 4096], Access::ReadWrite)?;
    for len in [4, 100_000] {
        gl_reallocate(name, &counting(3, len));
        assert!(read_words(&f, &mut words)? == counting(3, len));
    }
    std::mem::forget(words.acquire(&f.queue, &[])?);
    words.detach()?;
    gl_reallocate(name, &counting(9, 100_000));
    assert!(read_words(&f, &mut words)? == counting(9, 100_000));

    let mut image = GlImage::new(GlTarget::Renderbuffer, RGBA8, [8, 8, 1], 1);
    let mut colours: Colours =
        f.cl.register_image(image.target, image.name, 0, Access::ReadOnly)?;
    // SAFETY: the call takes no pointer.
    unsafe { gl::RenderbufferStorage(gl::RENDERBUFFER, gl::RGBA8, 30, 4) };
    image.size = [30, 4, 1];
    let written = image.fill::<[u8; 4]>(4).remove(0);
    assert!(read_texels(&f, &mut colours)? == written);
    Ok(())
}

fn a_mutable_texture_takes_new_storage() -> Fallible {
    let f = ClFixture::real()?;
    let name = gl_empty_image(gl::TEXTURE_2D);
    let upload = |side: i32, seed| {
        let texels = RGBA8.noise::<[u8; 4]>((side * side) as usize, seed);
        let format = gl::RGBA8 as i32;
        let pixels = texels.as_ptr().cast();
        // SAFETY: there are `side` rows of `side` texels.
        unsafe {
            gl::TexImage2D(
                gl::TEXTURE_2D,
                0,
                format,
                side,
                side,
                0,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                pixels,
            )
        };
        support::gl_util::check_error().map(|()| texels)
    };
    let register = || {
        f.cl.register_image::<[u8; 4]>(GlTarget::Texture2D, name, 0, Access::ReadOnly)
    };
    upload(8, 0)?;
    // It lacks the levels that the default filter uses, which a driver may hold against it.
    if let Err(error) = register() {
        assert!(
            error.to_string().contains("GL_TEXTURE_MIN_FILTER"),
            "{error}"
        );
    }
    // SAFETY: the call takes no pointer.
    unsafe { gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::LINEAR as i32) };
    let mut colours = register()?;
    for (seed, side) in (1..).zip([8, 8, 20]) {
        colours.detach()?;
        let written = upload(side, seed)?;
        assert!(read_texels(&f, &mut colours)? == written, "upload {seed}");
    }
    Ok(())
}

fn each_listed_device_connects() -> Fallible {
    let context = ClInterop::hidden_context()?;
    let loader = |name: &std::ffi::CStr| context.proc_address(name);
    // SAFETY: the loader is the current context's.
    let devices = unsafe { ClInterop::find_devices(loader)? };
    assert_eq!(devices[0].id(), ClInterop::connect(loader)?.device().id());
    for device in devices {
        // SAFETY: as above, and no object is acquired.
        let cl = unsafe { ClInterop::with_device(loader, device)? };
        assert_eq!(
            cl.register_buffer::<u32>(buffer_with(&[0; 3]), Access::ReadOnly)?
                .len(),
            3
        );
    }
    Ok(())
}

fn gl_state_is_left_alone() -> Fallible {
    let f = ClFixture::real()?;
    let image = GlImage::flat(RGBA8, [4, 4]);
    let name = buffer_with(&[0u32; 4]);
    gl_empty_image(gl::TEXTURE_2D);
    let settings = [
        gl::TEXTURE_BINDING_2D,
        gl::ARRAY_BUFFER_BINDING,
        gl::COPY_READ_BUFFER,
        gl::COPY_WRITE_BUFFER,
    ];
    Ok(assert_leaves_gl_alone(&settings, || {
        let mut colours: Colours =
            f.cl.register_image(image.target, image.name, 0, Access::ReadWrite)?;
        let mut words: ClWords = f.cl.register_buffer(name, Access::ReadWrite)?;
        acquire_all(&f.queue, (&mut colours, &mut words), &[&f.cl.fence()?])?
            .release(&[])
            .map(drop)
    })?)
}

#[cfg(unix)]
fn egl_shares_or_names_the_cure() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    match ClInterop::connect(|name| context.proc_address(name)) {
        Ok(cl) => assert_eq!(
            cl.register_buffer::<u32>(buffer_with(&[0; 3]), Access::ReadOnly)?
                .len(),
            3
        ),
        Err(error) => {
            let message = error.to_string();
            assert!(
                message
                    .lines()
                    .any(|line| line.contains("- NVIDIA") && line.contains("GLX")),
                "{message}"
            );
        }
    }
    Ok(())
}

fn cuda_and_opencl_take_turns() -> Fallible {
    let f = ClFixture::real()?;
    let cuda = f.context.interop()?;
    let stream = cuda.cuda().new_stream()?;
    let name = buffer_with(&[0u32; 32]);
    let mut mapped = cuda.register_buffer::<u32>(name, Access::WriteDiscard)?;
    mapped.map(&stream)?.view_mut()?.fill(&stream, 6)?;
    assert_fails!(
        f.cl.register_buffer::<u32>(name, Access::ReadOnly),
        Error::AlreadyRegistered { .. }
    );
    mapped.unregister()?;
    assert_eq!(
        read_words(&f, &mut f.cl.register_buffer(name, Access::ReadOnly)?)?,
        [6; 32]
    );
    Ok(())
}
