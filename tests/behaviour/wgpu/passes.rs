//! A render pass, for the tests that need one.

use super::version::{Wgpu, wgpu};

/// Submits a render pass that clears `target`, in which `record` may do more.
pub(super) fn render(
    wgpu: &Wgpu,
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
    wgpu.submit(|encoder| {
        record(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        }))
    });
}
