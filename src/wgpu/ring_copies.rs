//! Copies between a ring and a texture of the application's, for a framework that submits its draws
//! when no frame is lent.

use super::ordinary::{copy_levels, name_of_texture};
use super::{WgpuInterop, WgpuObject, wgpu};
use crate::error::{Error, Result};
use crate::ring::{FrameConsumer, FrameSender};
use wgpu::TextureUsages;

impl WgpuInterop {
    /// Copies the [newest finished](FrameConsumer::newest_finished) frame of a ring into `target`,
    /// and returns its [index](crate::Frame::index). If there is none yet, `target` stays as it is.
    ///
    /// The copy is submitted at once, and waits for no kernel. Afterwards any thread may draw
    /// `target`, at any time. The frame is the slot's first texture, with the mip levels that both
    /// have.
    ///
    /// ```no_run
    #[doc = concat!("# use cuda_interop::", this_module!(), "::{WgpuInterop, WgpuObject, wgpu};")]
    /// # use cuda_interop::FrameConsumer;
    /// # fn redraw(interop: &WgpuInterop, consumer: &mut FrameConsumer<WgpuObject>, shown: &wgpu::Texture) -> cuda_interop::Result<()> {
    /// if let Some(index) = interop.copy_newest_finished(consumer, shown)? {
    ///     println!("showing frame {index}");
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `newest_finished`, and [`Error::InvalidArgument`] unless `target` has the usage
    /// `COPY_DST`, one sample, and the size and format of the slot's texture, sRGB aside. No frame is
    /// taken then.
    pub fn copy_newest_finished(
        &self,
        consumer: &mut FrameConsumer<WgpuObject>,
        target: &wgpu::Texture,
    ) -> Result<Option<u64>> {
        let position = matching_texture(consumer.slot_objects(0), target, TextureUsages::COPY_DST)?;
        let Some(frame) = consumer.newest_finished()? else {
            return Ok(None);
        };
        self.copy_texture(texture_at(frame.objects(), position), target)?;
        let index = frame.index();
        frame.finish().map(|()| Some(index))
    }

    /// Publishes a copy of `source`, as the work submitted so far leaves it, as the next frame of a
    /// ring, and returns its [index](crate::Frame::index). It goes to the slot's first texture.
    ///
    /// # Errors
    /// Those of [`FrameSender::write`], and [`Error::InvalidArgument`] as for
    /// [`copy_newest_finished`](Self::copy_newest_finished), with the usage `COPY_SRC`. Nothing is published then.
    pub fn send_copy(
        &self,
        sender: &mut FrameSender<WgpuObject>,
        source: &wgpu::Texture,
    ) -> Result<u64> {
        let position = matching_texture(sender.slot_objects(0), source, TextureUsages::COPY_SRC)?;
        sender.write(|frame| {
            self.copy_texture(source, texture_at(frame.objects(), position))?;
            Ok(frame.index())
        })
    }

    fn copy_texture(&self, source: &wgpu::Texture, target: &wgpu::Texture) -> Result<()> {
        let levels = source.mip_level_count().min(target.mip_level_count());
        let copy = self.gpu.encode(|encoder| {
            copy_levels(encoder, source, target, levels);
            Ok(())
        })?;
        self.gpu.submit_copies([copy])
    }
}

fn texture_at(objects: &[WgpuObject], position: usize) -> &wgpu::Texture {
    objects[position].texture().expect("all slots are alike")
}

/// The position of the first texture in `slot`, if wgpu can copy between that and `own`.
fn matching_texture(
    slot: Option<&[WgpuObject]>,
    own: &wgpu::Texture,
    usage: TextureUsages,
) -> Result<usize> {
    let slot = slot.expect("a ring has a slot");
    let Some(position) = slot.iter().position(|object| object.texture().is_some()) else {
        return Err(Error::invalid(
            "the ring's slots hold no texture to copy. Make it with an `ImageSpec`",
        ));
    };
    let ours = texture_at(slot, position);
    let kind = |it: &wgpu::Texture| (it.size(), it.dimension(), it.format().remove_srgb_suffix());
    let problem = if kind(own) != kind(ours) {
        format!(
            "of {:?} differs from the ring's, which is {} of {:?}. Make the two alike",
            own.format(),
            name_of_texture(ours),
            ours.format()
        )
    } else if own.sample_count() > 1 {
        "is multisampled. Use one with a `sample_count` of 1".into()
    } else if !own.usage().contains(usage) {
        format!("lacks the usage {usage:?}. Create it with that usage")
    } else {
        return Ok(position);
    };
    Err(Error::invalid(format!(
        "{} {problem}",
        name_of_texture(own)
    )))
}
