//! Making, refusing and dropping long-lived objects, and guards that do not end as they should.

use crate::fixtures::renderer::Sharer;
use crate::harness::prelude::*;

tests_on_each_sharer! {
    []
        a_forgotten_guard_is_unmapped,
        a_resize_waits_for_no_work,
        an_object_outlasts_the_work_on_it,
        a_read_only_mapping_lends_nothing_writable,
        a_spec_that_does_not_fit_is_refused;
}

const LEN: usize = 4;

fn a_forgotten_guard_is_unmapped(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let kernels = Kernels::new(sharer.cuda())?;
    let (mut first, first_buffer) = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    let (mut second, second_buffer) = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    for round in 1..4 {
        let mut batch = map_all(stream, (&mut first, &mut second))?;
        kernels.delay(stream)?;
        batch.members().0.view_mut()?.fill(stream, round)?;
        batch.members().1.view_mut()?.fill(stream, !round)?;
        std::mem::forget(batch);
        second.detach()?;
        assert_eq!(sharer.read_shared(&second_buffer, LEN)?, [!round; LEN]);
        assert_eq!(first.map(stream)?.view().to_vec(stream)?, [round; LEN]);
        assert_eq!(sharer.read_shared(&first_buffer, LEN)?, [round; LEN]);
    }
    std::mem::forget(first.map(stream)?);
    Ok(first.unregister()?)
}

/// Both the renderer and CUDA are busy, and still are afterwards.
fn a_resize_waits_for_no_work(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let kernels = Kernels::new(sharer.cuda())?;
    let image = |width| {
        sharer.shared_image(
            ImageSpec::<[u8; 4]>::new([width, 1080]),
            Access::WriteDiscard,
        )
    };
    let (mut held_up, from) = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    let mut current = image(1900)?;
    current.0.map(stream)?.unmap()?;
    let mapped = held_up.map(stream)?;
    (0..4).try_for_each(|_| kernels.delay(stream))?;
    // From here on, the renderer's queue waits for the kernels.
    mapped.unmap()?;
    let log = record(|| (1901..1904).try_for_each(|width| image(width).map(|new| current = new)))?;
    if sharer.sharing() == (Transport::Shared, false) {
        assert_eq!(log.count("Synchronize"), 0, "{log:?}");
        assert!(!stream.is_idle()?, "the resize outlasted the kernels");
    }
    assert_eq!(current.0.info().width(), 1903);
    assert_eq!(sharer.read_shared(&from, LEN)?, [0; LEN]);
    Ok(())
}

fn an_object_outlasts_the_work_on_it(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let (mut source, from) = sharer.shared_buffer::<u32>(LEN, Access::WriteDiscard)?;
    let (_target, to) = sharer.shared_buffer::<u32>(LEN, Access::ReadOnly)?;
    source.map(stream)?.view_mut()?.fill(stream, 7)?;
    let clean_up = sharer.slow_shared_copy(&from, &to)?;
    drop((source, from));
    // This would take the memory, if that were free.
    let _next = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    clean_up();
    assert_eq!(sharer.read_shared(&to, 1)?, [7]);
    Ok(())
}

fn a_read_only_mapping_lends_nothing_writable(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let (mut resource, buffer) = sharer.shared_buffer::<u32>(LEN, Access::ReadOnly)?;
    assert_fails!(resource.map(stream)?.view_mut(), Error::ReadOnly);
    resource.set_access(Access::ReadWrite)?;
    resource.map(stream)?.view_mut()?.fill(stream, 3)?;
    assert_eq!(sharer.read_shared(&buffer, LEN)?, [3; LEN]);
    Ok(())
}

fn a_spec_that_does_not_fit_is_refused(sharer: &impl Sharer, _: &Stream) -> Fallible {
    let plain = ImageSpec::<f32>::new([8, 8]);
    for (spec, words) in [
        (ImageSpec::new([0, 8]), "at least 1"),
        (ImageSpec::layered([8, 8], 0), "at least 1"),
        (ImageSpec::cube(0), "at least 1"),
        (plain.with_levels(0), "Ask for 1 to 4"),
        (plain.with_levels(5), "Ask for 1 to 4"),
        (plain.with_bgra(), "`with_bgra`"),
        (plain.with_srgb_view(), "`with_srgb_view`"),
        (plain.with_encoding(Encoding::Srgb), "Srgb"),
    ] {
        let made = sharer.shared_image(spec, Access::ReadWrite);
        assert_mentions(
            &assert_fails!(made, Error::InvalidArgument { .. }),
            &[words],
        );
    }
    for spec in [
        ImageSpec::<u8>::new([1 << 20, 1]),
        ImageSpec::new([(1 << 32) + 1, 1]),
        ImageSpec::layered([1, 1], 1 << 20),
        ImageSpec::volume([1, 1, 1 << 20]),
    ] {
        assert_fails!(
            sharer.shared_image(spec, Access::ReadWrite),
            Error::TooLarge { .. }
        );
    }
    assert_fails!(
        sharer.shared_buffer::<u32>(0, Access::ReadWrite),
        Error::InvalidArgument { .. }
    );
    assert_fails!(
        sharer.shared_buffer::<u32>(1 << 60, Access::ReadWrite),
        Error::TooLarge { .. }
    );
    Ok(())
}
