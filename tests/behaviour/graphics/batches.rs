//! Several resources in one driver call.

use crate::harness::prelude::*;

tests! {
    [Gl]
        a_tuple_maps_in_one_call,
        a_slice_maps_in_one_call,
        an_empty_batch_calls_nothing,
        a_forgotten_batch_is_made_up_for,
        a_refused_batch_maps_nothing,
        a_forgotten_batch_is_taken_apart;
}

fn buffers(gl: &GlFixture, count: usize) -> Result<(Vec<u32>, Vec<Words>)> {
    (1..=count)
        .map(|len| gl.buffer(&ramp(len), Access::ReadWrite))
        .collect()
}

fn a_tuple_maps_in_one_call() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut source) = gl.buffer(&ramp(4), Access::ReadOnly)?;
    let name = buffer_with(&[0u32; 4]);
    let mut target = gl
        .interop
        .register_buffer::<[u32; 2]>(name, Access::WriteDiscard)?;
    let log = record(|| {
        let mut batch = map_all(&gl.stream, (&mut source, &mut target))?;
        let (mut source, mut target) = batch.members();
        assert_fails!(source.view_mut(), Error::ReadOnly);
        target
            .view_mut()?
            .copy_from(&gl.stream, source.view().cast()?)?;
        batch.unmap()
    })?;
    assert_eq!(
        (log.count("MapResources"), log.count("UnmapResources")),
        (1, 1)
    );
    assert_eq!(read_buffer::<u32>(name), ramp(4));
    Ok(())
}

fn a_slice_maps_in_one_call() -> Fallible {
    let gl = GlFixture::new()?;
    let (names, mut resources) = buffers(&gl, 100)?;
    // The second frame is a steady one.
    for frame in 0..2 {
        let log = record(|| {
            let mut batch = map_all(&gl.stream, &mut resources[..])?;
            batch
                .members()
                .zip(frame..)
                .try_for_each(|(mut mapped, value)| mapped.view_mut()?.fill(&gl.stream, value))
        })?;
        assert_eq!(
            ["MapResources", "UnmapResources", "Synchronize", "Event"].map(|call| log.count(call)),
            [1, 1, 0, 0]
        );
        for (index, name) in names.iter().enumerate() {
            assert_eq!(
                read_buffer::<u32>(*name),
                vec![frame + index as u32; index + 1]
            );
        }
    }
    Ok(())
}

fn an_empty_batch_calls_nothing() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut none) = buffers(&gl, 0)?;
    assert_eq!(
        record(|| map_all(&gl.stream, &mut none[..])?.unmap())?.count("cuGraphics"),
        0
    );
    Ok(())
}

fn a_forgotten_batch_is_made_up_for() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut resources) = buffers(&gl, 3)?;
    std::mem::forget(map_all(&gl.stream, &mut resources[..])?);
    assert_eq!(gl.read(&mut resources[1])?, ramp(2));
    resources.remove(0).unregister()?;
    Ok(map_all(&gl.stream, &mut resources[..])?.unmap()?)
}

fn a_refused_batch_maps_nothing() -> Fallible {
    let gl = GlFixture::new()?;
    let (names, mut resources) = buffers(&gl, 3)?;
    gl_reallocate(names[1], &ramp(9));
    gl_delete(names[2]);
    let log = record(|| {
        assert_fails!(
            map_all(&gl.stream, &mut resources[..]),
            Error::NoSuchObject { .. }
        );
        Ok(())
    })?;
    assert_eq!(log.count("MapResources"), 0);
    let mut batch = map_all(&gl.stream, &mut resources[..2])?;
    assert_eq!(
        batch
            .members()
            .map(|mapped| mapped.len())
            .collect::<Vec<_>>(),
        [1, 9]
    );
    Ok(())
}

/// The batch's stream stays with its first resource.
fn a_forgotten_batch_is_taken_apart() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut a) = gl.buffer(&[1], Access::ReadWrite)?;
    let (name, mut b) = gl.buffer(&[2], Access::ReadWrite)?;
    let mut batch = map_all(&stream()?, (&mut a, &mut b))?;
    batch.members().1.view_mut()?.fill(&gl.stream, 7)?;
    std::mem::forget(batch);
    let mapped = b.map(&gl.stream)?;
    drop(a);
    assert_eq!(mapped.view().to_vec(&gl.stream)?, [7]);
    mapped.unmap()?;
    assert_eq!(read_buffer::<u32>(name), [7]);
    Ok(())
}
