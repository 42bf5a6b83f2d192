//! A render pass, for the tests that need one.

use super::version::{Wgpu, wgpu};

/// Submits a render pass that clears `target`, in which `record` may do more.
pub(super) fn render(
    wgpu: &Wgpu,
    target: &wgpu::Texture,
    store: wgpu::StoreOp,
    record: impl FnOnce(&mut wgpu::RenderPass<'_>),
) {
    wgpu.submit(|encoder| record_render(encoder, target, store, record));
}

/// Like [`render`], without the submission.
pub(super) fn record_render(
    encoder: &mut wgpu::CommandEncoder,
    target: &wgpu::Texture,
    store: wgpu::StoreOp,
    record: impl FnOnce(&mut wgpu::RenderPass<'_>),
) {
    let load = wgpu::LoadOp::Clear(wgpu::Color::WHITE);
    let attachment = wgpu::RenderPassColorAttachment {
        view: &target.create_view(&Default::default()),
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations { load, store },
    };
    record(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    }));
}
