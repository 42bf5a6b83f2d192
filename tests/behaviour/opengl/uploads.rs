//! An upload from the host to GL must not overtake the CUDA work that was queued before the unmap.

use crate::fixtures::rgba_texture::{Rgba, register};
use crate::harness::prelude::*;

tests! {
    [Gl, Gpu]
        an_upload_waits_for_the_mapping_before_it,
        an_upload_to_a_texture_waits_too,
        an_upload_to_a_ring_waits_too;
}

fn an_upload_waits_for_the_mapping_before_it() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.stream.context())?;
    let mut seen = DeviceBuffer::zeroed(&gl.stream, 5)?;
    for access in [Access::ReadWrite, Access::ReadOnly] {
        let (name, mut resource) = gl.buffer(&[1; 5], access)?;
        let mut mapped = resource.map(&gl.stream)?;
        kernels.delay(&gl.stream)?;
        seen.copy_from(&gl.stream, mapped.view())?;
        if access == Access::ReadWrite {
            mapped.view_mut()?.fill(&gl.stream, 2)?;
        }
        mapped.unmap()?;
        gl_overwrite(name, &[3; 5]);
        assert_eq!(
            (seen.to_vec(&gl.stream)?, gl.read(&mut resource)?),
            (vec![1; 5], vec![3; 5]),
            "{access:?}"
        );
    }
    Ok(())
}

fn an_upload_to_a_texture_waits_too() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::flat(RGBA8, [3, 2]);
    let kernels = Kernels::new(gl.stream.context())?;
    let mut resource = register(&gl, &image)?;
    let mut mapped = resource.map(&gl.stream)?;
    // The first fill allocates, which may wait.
    for late in [false, true] {
        if late {
            kernels.delay(&gl.stream)?;
        }
        mapped.array_mut::<2>()?.fill(&gl.stream, [2; 4])?;
    }
    mapped.unmap()?;
    let uploaded = image.fill::<Rgba>(1);
    same_bits(
        "the upload",
        &resource.map(&gl.stream)?.array::<2>()?.to_vec(&gl.stream)?,
        &uploaded[0],
    )
}

fn an_upload_to_a_ring_waits_too() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.stream.context())?;
    let mut seen = DeviceBuffer::<u32>::zeroed(&gl.stream, 15)?;
    let (mut sender, mut receiver) = gl.interop.reverse_ring(BufferSpec::<u32>::new(5), 1)?;
    for round in 0..3 {
        let frame = sender.begin()?;
        gl_overwrite(frame.object().name(), &[round as u32 + 1; 5]);
        frame.finish()?;
        let slot = receiver.map(&gl.stream)?.ok_or("no frame")?;
        kernels.delay(&gl.stream)?;
        seen.slice_mut(5 * round..5 * round + 5)?
            .copy_from(&gl.stream, slot.view())?;
    }
    assert_eq!(
        seen.to_vec(&gl.stream)?,
        [[1; 5], [2; 5], [3; 5]].as_flattened()
    );
    Ok(())
}
