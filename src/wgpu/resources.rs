//! The calls that give a resource: for a new shared object, or for one of the application's.

use super::long_lived::{LongLivedObject, Original};
use super::object::RESTING_LAYOUT;
use super::ordinary::Ordinary;
use super::passes::WgpuLabel;
use super::sharing::SharingQueue;
use super::staging::StagedObject;
use super::{WgpuInterop, WgpuObject, wgpu};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::format::Texel;
use crate::graphics::kind::{self, Requirements};
use crate::graphics::{Access, GraphicsResource, Staged, Transport};
use crate::memory::check_alignment;
use crate::shared::{BufferSpec, CudaObject, ImageSpec, Link, ObjectDesc, RendererQueue};
use crate::vulkan::{ExportedObject, OwnerChange};
use bytemuck::Pod;
use std::sync::Arc;

impl WgpuInterop {
    /// Makes a zeroed texture that both wgpu and CUDA use, with no copy. It allows copies and
    /// sampling, and use as a storage texture and as a 2D render attachment where its format does.
    ///
    /// It is wgpu's whenever the resource is not mapped: a map follows all that was submitted before
    /// it, and all that is submitted after an unmap follows CUDA's work. The host waits for neither,
    /// unless the connection [`waits_on_host`](Self::waits_on_host). The texture and the resource
    /// may be dropped in either order. To resize, make a new one.
    ///
    /// Making and dropping them waits for no queued work, with one exception. CUDA can release an
    /// import only after a wait for its whole context, so dropped objects collect. Once they reach
    /// 256 MiB or 64 imports, that drop or the next pays the wait.
    ///
    /// wgpu cannot clear it except in a render pass. So after `StoreOp::Discard` it must not be read
    /// until a pass has cleared and stored it or, from wgpu 31 on, until its next unmap or launch
    /// that writes it. A [registered](Self::register_texture) texture has no such limit.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if it is empty, or the parts of `spec` do not fit together.
    /// - [`Error::TooLarge`] if it exceeds a limit of the device, and [`Error::Unsupported`] if its
    ///   format needs a feature that was not requested.
    /// - [`Error::Graphics`] if Vulkan cannot export it, or wgpu fails. For a lack of memory or of
    ///   file descriptors, or a lost device, see its [`kind`](Error::kind).
    pub fn shared_texture<T: Texel>(
        &self,
        spec: ImageSpec<T>,
        access: Access,
    ) -> Result<(GraphicsResource<kind::Image<T>>, wgpu::Texture)> {
        let desc = ObjectDesc::Image(spec.desc()?);
        let (resource, object) = self.create(desc, kind::Image::<T>::REQUIREMENTS, access)?;
        Ok((resource, object.texture().expect("it is an image").clone()))
    }

    /// Like [`shared_texture`](Self::shared_texture), for a buffer. It allows copies, and use as
    /// vertex, index, uniform, storage and indirect buffer.
    ///
    /// ```no_run
    #[doc = concat!("# use cuda_interop::", this_module!(), "::{WgpuInterop, wgpu};")]
    /// # use cuda_interop::{Access, BufferSpec, Stream, map_all};
    /// # fn run(interop: &WgpuInterop, stream: &Stream) -> cuda_interop::Result<()> {
    /// let spec = BufferSpec::<[f32; 4]>::new(1000);
    /// let (mut positions, vertex_buffer) = interop.shared_buffer(spec, Access::ReadWrite)?;
    /// let (mut colours, colour_buffer) = interop.shared_buffer(spec, Access::WriteDiscard)?;
    ///
    /// // Both change hands in one hand-over.
    /// let mut batch = map_all(stream, (&mut positions, &mut colours))?;
    /// batch.members().1.view_mut()?.fill(stream, [1.0; 4])?;
    /// batch.unmap()?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `shared_texture`.
    pub fn shared_buffer<T: Pod>(
        &self,
        spec: BufferSpec<T>,
        access: Access,
    ) -> Result<(GraphicsResource<kind::Buffer<T>>, wgpu::Buffer)> {
        let requirements = kind::Buffer::<T>::REQUIREMENTS;
        let (resource, object) = self.create(spec.desc()?, requirements, access)?;
        Ok((resource, object.buffer().expect("it is a buffer").clone()))
    }

    /// Lets CUDA use a texture of your own, through [copies](Transport::Copied) on the GPU. It needs
    /// `COPY_SRC` unless `access` discards, and `COPY_DST` unless that is read-only.
    ///
    /// A map copies it as the work submitted until then leaves it, and an unmap replaces it. wgpu may
    /// go on using it in between. A [kernel in the queue](crate::in_queue) uses the texture itself,
    /// but the twin is allocated all the same.
    ///
    /// `T` has the format's channels, in the format's order:
    ///
    /// | Format | `T` |
    /// |---|---|
    /// | `Rgba8Unorm`, `Bgra8UnormSrgb`, `Rg32Float`, `R16Snorm` and the like | `[u8; 4]`, `[u8; 4]`, `[f32; 2]`, `i16` |
    /// | Packed into 32 bits, as `Rgb10a2Unorm` | `u32` |
    /// | `Depth32Float`, whose writes are clamped to the range from 0 to 1 | `f32` |
    /// | `Depth32FloatStencil8`, of which the depth can be read | `f32` |
    /// | `Depth16Unorm`, `Stencil8` | `u16`, `u8` |
    ///
    /// A kernel sees a cube map as an array of six layers.
    ///
    /// ```no_run
    #[doc = concat!("# use cuda_interop::", this_module!(), "::{WgpuInterop, wgpu};")]
    /// # use cuda_interop::{Access, Stream};
    /// # fn run(interop: &WgpuInterop, stream: &Stream, depth_buffer: &wgpu::Texture) -> cuda_interop::Result<()> {
    /// let mut depth = interop.register_texture::<f32>(depth_buffer, Access::ReadOnly)?;
    /// let distances = depth.map(stream)?.array::<2>()?.to_vec(stream)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if it lacks a usage that `access` needs.
    /// - [`Error::Unsupported`] if it is multisampled.
    /// - [`Error::UnsupportedFormat`] if its format is compressed, planar or `Depth24Plus`, and
    ///   [`Error::TexelMismatch`] if that does not hold `T`.
    /// - [`Error::Graphics`] if it is destroyed or of another device, and those of
    ///   [`shared_texture`](Self::shared_texture).
    pub fn register_texture<T: Texel>(
        &self,
        texture: &wgpu::Texture,
        access: Access,
    ) -> Result<GraphicsResource<kind::Image<T>>> {
        let ordinary = Ordinary::of_texture(texture, T::FORMAT)?;
        self.register(ordinary, kind::Image::<T>::REQUIREMENTS, access)
    }

    /// Like [`register_texture`](Self::register_texture), for a buffer of your own.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if it lacks a usage that `access` needs, or its size is not a
    ///   multiple of 4.
    /// - [`Error::NoStorage`] if it is empty, and [`Error::ElementSize`] unless it holds a whole
    ///   number of `T`.
    /// - [`Error::Graphics`] as for `register_texture`.
    pub fn register_buffer<T: Pod>(
        &self,
        buffer: &wgpu::Buffer,
        access: Access,
    ) -> Result<GraphicsResource<kind::Buffer<T>>> {
        self.register(
            Ordinary::of_buffer(buffer)?,
            kind::Buffer::<T>::REQUIREMENTS,
            access,
        )
    }

    /// Makes a zeroed object on this connection's transport.
    pub(super) fn create<K>(
        &self,
        desc: ObjectDesc,
        requirements: Requirements,
        access: Access,
    ) -> Result<(GraphicsResource<K>, WgpuObject)> {
        self.gpu.check_alive("making a shared object")?;
        WgpuObject::check_desc(&self.gpu.device, desc)?;
        if let Some(link) = &self.link {
            return self.share(link, desc, None, requirements, access);
        }
        let ordinary = Ordinary::create(&self.gpu, desc)?;
        let object = ordinary.object.clone();
        let resource = self.stage(ordinary, requirements, access)?;
        Ok((
            resource.labelled(WgpuLabel::Shared(object.clone(), 0)),
            object,
        ))
    }

    fn register<K>(
        &self,
        ordinary: Ordinary,
        requirements: Requirements,
        access: Access,
    ) -> Result<GraphicsResource<K>> {
        self.gpu.check_alive("registering an object")?;
        ordinary.check_access(access)?;
        ordinary.check_usable(&self.gpu, access)?;
        let label = WgpuLabel::Own(ordinary.object.clone());
        let Some(link) = &self.link else {
            return Ok(self.stage(ordinary, requirements, access)?.labelled(label));
        };
        let desc = ordinary.desc;
        let original = Original::new(&self.gpu, ordinary)?;
        let (resource, _twin) = self.share(link, desc, Some(original), requirements, access)?;
        Ok(resource.labelled(label))
    }

    fn stage<K>(
        &self,
        ordinary: Ordinary,
        requirements: Requirements,
        access: Access,
    ) -> Result<GraphicsResource<K>> {
        let object = Arc::new(StagedObject::new(&self.gpu, ordinary));
        let backing = Staged::new(self.cuda(), object, requirements);
        GraphicsResource::new(self.cuda(), &self.gate, backing, access)
    }

    /// Makes a long-lived object, and submits its zeroing.
    fn share<K>(
        &self,
        link: &Arc<Link<SharingQueue>>,
        desc: ObjectDesc,
        original: Option<Original>,
        requirements: Requirements,
        access: Access,
    ) -> Result<(GraphicsResource<K>, WgpuObject)> {
        (requirements.check_shape)(&desc.shape())?;
        let queue = &link.queue;
        let transport = match original {
            Some(_) => Transport::Copied,
            None => Transport::Shared,
        };
        let (exported, in_cuda) = ExportedObject::shared_with(&queue.vulkan, self.cuda(), desc)?;
        if let CudaObject::Buffer(buffer) = &in_cuda {
            check_alignment("mapped address", buffer.as_ptr(), requirements.alignment)?;
        }
        let exported = Arc::new(exported);
        let zeroing = OwnerChange::InitialiseForQueue(RESTING_LAYOUT);
        // SAFETY: the object is of this device, and nobody gets it before its zeroing is submitted.
        // From then on it is retired and not dropped. It meets the requirements of `K`.
        unsafe {
            let shared = WgpuObject::adopt(&self.gpu, &exported)?;
            let zeroing = queue.encode_owner_change([exported.object], zeroing)?;
            if let Err(error) = self.gpu.submit([zeroing]) {
                queue.retire(exported);
                return Err(error);
            }
            let label = WgpuLabel::Shared(shared.clone(), exported.address);
            let object = LongLivedObject {
                shared: shared.clone(),
                exported,
                original,
            };
            let resource = link.resource(&self.gate, (object, in_cuda), transport, access)?;
            Ok((resource.labelled(label), shared))
        }
    }
}
