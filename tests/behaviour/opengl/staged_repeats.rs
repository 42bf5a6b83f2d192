//! The tests of GL buffers and images again, through the staged transport.

use super::{
    buffers, capture, contexts, framebuffers, image_errors, image_kernels, image_trips, images,
    new_storage,
};
use crate::harness::prelude::*;
use crate::harness::{Need, Test};

tests! {
    [Gl] buffers, contexts, framebuffers, images, every_format_and_shape, driver_traps;
    [Gl, Gpu] kernels_on_buffers, kernels_on_images;
    [Gles] all_on_gles;
    [Gles, Gpu] kernels_on_gles;
}

/// Runs the tests that have exactly these needs, but for those that look at the driver's
/// registration.
fn repeat(tests: &[Test], needs: &[Need], except: &[&str]) -> Fallible {
    let name = |test: &Test| test.path.rsplit("::").next().unwrap();
    assert!(
        except
            .iter()
            .all(|exception| tests.iter().any(|test| name(test) == *exception)),
        "{except:?}"
    );
    assert_eq!(
        staging_by_default(GlFixture::new)?.interop.transport(),
        Transport::Staged
    );
    let mut table = Table::default();
    for test in tests
        .iter()
        .filter(|test| test.needs == needs && !except.contains(&name(test)))
    {
        let outcome = std::panic::catch_unwind(|| staging_by_default(test.run));
        table.case(
            name(test),
            outcome.unwrap_or_else(|_| Err("panicked".into())),
        );
    }
    table.finish()
}

fn buffers() -> Fallible {
    repeat(
        buffers::TESTS,
        &[Gl],
        &[
            "a_mapping_has_the_exact_size",
            "a_dropped_guard_unmaps",
            "a_panic_unmaps",
        ],
    )
}

fn contexts() -> Fallible {
    let except = [
        "a_guard_dropped_without_the_context_unmaps_later",
        "a_resource_dropped_without_the_context_goes_later",
        "a_resource_dropped_on_another_thread_goes_later",
    ];
    repeat(contexts::TESTS, &[Gl], &except)
}

fn framebuffers() -> Fallible {
    repeat(framebuffers::TESTS, &[Gl], &[])
}

fn images() -> Fallible {
    let except = [
        "an_image_tells_what_it_is",
        "levels_count_from_the_base_level",
        "a_batch_mixes_buffers_and_images",
    ];
    repeat(images::TESTS, &[Gl], &except)
}

fn every_format_and_shape() -> Fallible {
    repeat(image_trips::TESTS, &[Gl], &[])
}

fn driver_traps() -> Fallible {
    [capture::TESTS, image_errors::TESTS, new_storage::TESTS]
        .iter()
        .try_for_each(|tests| repeat(tests, &[Gl], &[]))
}

fn all_on_gles() -> Fallible {
    [buffers::TESTS, framebuffers::TESTS, images::TESTS]
        .iter()
        .try_for_each(|tests| repeat(tests, &[Gles], &[]))
}

fn kernels_on_gles() -> Fallible {
    repeat(buffers::TESTS, &[Gles, Gpu], &[])
}

fn kernels_on_buffers() -> Fallible {
    repeat(buffers::TESTS, &[Gl, Gpu], &[])
}

fn kernels_on_images() -> Fallible {
    repeat(image_kernels::TESTS, &[Gl, Gpu], &[])
}
