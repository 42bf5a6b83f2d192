//! Slow work on one side holds the other side back, and not the host. Without the waits, a GPU would
//! read a wrong value here, and the stand-in would report a race.

use crate::fixtures::renderer::Sharer;
use crate::harness::prelude::*;

tests_on_each_sharer! {
    [Gpu]
        a_slow_kernel_holds_the_draw_back;
    []
        a_slow_draw_holds_the_kernel_back,
        two_mappings_may_end_in_either_order,
        a_batch_is_one_hand_over;
}

const LEN: usize = 4;
/// The first round may be ordered by accident, while the drivers load their code.
const ROUNDS: u32 = 4;

fn waits_on_the_gpu(sharer: &impl Sharer) -> bool {
    sharer.sharing() == (Transport::Shared, false)
}

fn a_slow_kernel_holds_the_draw_back(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let kernels = Kernels::new(sharer.cuda())?;
    let ones = DeviceBuffer::from_slice(stream, &[1; LEN])?;
    let (mut resource, buffer) = sharer.shared_buffer::<u32>(LEN, Access::WriteDiscard)?;
    let mut overlapped = false;
    for round in 1..=ROUNDS {
        let mut mapped = resource.map(stream)?;
        kernels.delay(stream)?;
        kernels.scale(stream, mapped.view_mut()?, ones.view(), round)?;
        mapped.unmap()?;
        overlapped |= !stream.is_idle()?;
        same_bits(
            "the draw did not wait",
            &sharer.read_shared(&buffer, LEN)?,
            &[round; LEN],
        )?;
    }
    assert_eq!(overlapped, waits_on_the_gpu(sharer));
    Ok(())
}

/// The draw copies from one buffer to another. CUDA overwrites its source and reads its target as
/// early as it may.
fn a_slow_draw_holds_the_kernel_back(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let (mut source, from) = sharer.shared_buffer::<u32>(LEN, Access::WriteDiscard)?;
    let (mut target, to) = sharer.shared_buffer::<u32>(LEN, Access::ReadOnly)?;
    source.map(stream)?.view_mut()?.fill(stream, 1)?;
    let mut overlapped = false;
    for round in 1..=ROUNDS {
        stream.synchronize()?;
        let clean_up = sharer.slow_shared_copy(&from, &to)?;
        let mut batch = map_all(stream, (&mut source, &mut target))?;
        overlapped |= !stream.is_idle()?;
        let (mut source, target) = batch.members();
        source.view_mut()?.fill(stream, round + 1)?;
        assert_eq!(target.view().to_vec(stream)?[0], round);
        batch.unmap()?;
        clean_up();
    }
    assert!(
        overlapped || !waits_on_the_gpu(sharer),
        "the kernel never had to wait"
    );
    Ok(())
}

fn two_mappings_may_end_in_either_order(sharer: &impl Sharer, slow: &Stream) -> Fallible {
    let kernels = Kernels::new(sharer.cuda())?;
    let quick = sharer.cuda().new_stream()?;
    let (mut first, first_buffer) = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    let (mut second, second_buffer) = sharer.shared_buffer::<u32>(LEN, Access::ReadWrite)?;
    for round in 1..=ROUNDS {
        kernels.delay(slow)?;
        let mut late = first.map(slow)?;
        let mut early = second.map(&quick)?;
        late.view_mut()?.fill(slow, round)?;
        early.view_mut()?.fill(&quick, !round)?;
        if round % 2 == 0 {
            early.unmap().and_then(|()| late.unmap())?;
        } else {
            late.unmap().and_then(|()| early.unmap())?;
        }
        // This mapping gets semaphores whose last one has not run yet.
        second.map(&quick)?.unmap()?;
        assert_eq!(sharer.read_shared(&first_buffer, LEN)?, [round; LEN]);
        assert_eq!(sharer.read_shared(&second_buffer, LEN)?, [!round; LEN]);
    }
    Ok(())
}

fn a_batch_is_one_hand_over(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    let made = (0..3).map(|_| sharer.shared_buffer::<u32>(LEN, Access::ReadWrite));
    let (mut resources, buffers): (Vec<_>, Vec<_>) = made.collect::<Result<_>>()?;
    let spec = ImageSpec::<u32>::new([2, 1]);
    let (mut texels, image) = sharer.shared_image(spec, Access::ReadWrite)?;
    let words = DeviceBuffer::from_slice(stream, &[8, 9])?;
    let log = record(|| {
        let mut batch = map_all(stream, (&mut resources, &mut texels))?;
        let (buffers, mut image) = batch.members();
        for (mut buffer, value) in buffers.zip(1..) {
            buffer.view_mut()?.fill(stream, value)?;
        }
        image.array_mut::<2>()?.copy_from(stream, &words)?;
        batch.unmap()
    })?;
    if waits_on_the_gpu(sharer) {
        let counts = ["cuWaitExternal", "cuSignalExternal", "Synchronize"].map(|it| log.count(it));
        assert_eq!(counts, [1, 1, 0], "{log:?}");
    }
    for (buffer, value) in buffers.iter().zip(1..) {
        assert_eq!(sharer.read_shared(buffer, LEN)?, [value; LEN]);
    }
    let seen = sharer.read_levels(&image, texels.info())?;
    same_bits("the image", &seen, bytemuck::cast_slice(&[8u32, 9]))
}
