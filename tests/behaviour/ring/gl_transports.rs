//! Which transport an OpenGL ring gets, and what it says about that.

use crate::fixtures::renderer::{Renderer, gl_with};
use crate::harness::prelude::*;

tests! {
    [Gl]
        the_fallback_says_so,
        only_plain_images_are_taken;
    [NvidiaGl]
        #[cfg(feature = "vulkan")] slots_are_shared_by_default;
}

fn only_plain_images_are_taken() -> Fallible {
    let plain = ImageSpec::<[u8; 4]>::new([4, 4]);
    for options in [GlOptions::new(), GlOptions::new().without_vulkan()] {
        let gl = gl_with(options)?;
        for spec in [
            ImageSpec::volume([4, 4, 2]),
            ImageSpec::layered([4, 4], 2),
            ImageSpec::cube(4),
            plain.with_levels(2),
            plain.with_bgra(),
            plain.with_srgb_view(),
        ] {
            let message = assert_fails!(gl.interop.ring(spec, 2), Error::Unsupported { .. });
            assert_mentions(&message, &["2D images of one level", "`ImageSpec::new`"]);
        }
    }
    Ok(())
}

fn the_fallback_says_so() -> Fallible {
    for (staging, transport) in [
        (Staging::Never, Transport::Registered),
        (Staging::Always, Transport::Staged),
    ] {
        let gl = gl_with(GlOptions::new().without_vulkan().with_staging(staging))?;
        let log = record(|| {
            let (producer, consumer) = gl.buffer_ring(4, 2)?;
            assert_eq!([producer.transport(), consumer.transport()], [transport; 2]);
            Ok(())
        })?;
        assert!(
            log.messages
                .iter()
                .any(|(level, text)| *level == log::Level::Warn && text.contains("ring")),
            "{log:?}"
        );
    }
    Ok(())
}

#[cfg(feature = "vulkan")]
fn slots_are_shared_by_default() -> Fallible {
    let gl = gl_with(GlOptions::new())?;
    let (producer, consumer) = gl.buffer_ring(4, 2)?;
    let (sender, receiver) = gl.reverse_buffer_ring(4, 2)?;
    let transports = [
        producer.transport(),
        consumer.transport(),
        sender.transport(),
        receiver.transport(),
    ];
    assert_eq!(transports, [Transport::Shared; 4]);
    assert!(!producer.waits_on_host() && !consumer.waits_on_host());
    Ok(())
}
