//! Many long-lived objects one after another, as in a window that is being resized.

use crate::fixtures::footprint::stays_flat;
use crate::fixtures::renderer::Sharer;
use crate::harness::prelude::*;

tests_on_each_sharer! {
    []
        resizes_leak_nothing;
}

fn resizes_leak_nothing(sharer: &impl Sharer, stream: &Stream) -> Fallible {
    stays_flat(sharer.cuda(), 30, |round| {
        let spec = ImageSpec::<[u8; 4]>::new([1024 + round % 2, 512]);
        let (mut texels, image) = sharer.shared_image(spec, Access::WriteDiscard)?;
        let (mut words, buffer) = sharer.shared_buffer::<u32>(1 << 19, Access::WriteDiscard)?;
        map_all(stream, (&mut texels, &mut words))?.unmap()?;
        // Either side may go first.
        drop((texels, image, buffer, words));
        sharer.finish()
    })
}
