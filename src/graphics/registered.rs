//! The transport for objects that the renderer owns: the driver maps and unmaps them.

use super::backing::{Backing, Contents, ImagePart};
use super::cube::AssembledCube;
use super::kind::Requirements;
use super::{Access, GraphicsObject, ObjectShape};
use crate::driver::{Context, Intent, Stream};
use crate::error::{Error, ErrorCode, Result};
use crate::memory::copy::ArrayHandle;
use crate::memory::{Tracked, check_alignment};
use crate::sys::{self, CUarray, CUgraphicsResource_st, CUmipmappedArray, Handle, output};
use crate::texture::ArrayKind;
use crate::util::report;

pub(crate) struct Registered {
    source: Box<dyn GraphicsObject>,
    requirements: Requirements,
    registration: Option<Registration>,
    cube: Option<AssembledCube>,
    was_acquired: bool,
    /// Knows the stream of the last mapping.
    tracked: Tracked,
}

pub(crate) struct Registration {
    pub raw: Handle<CUgraphicsResource_st>,
    pub mapped: bool,
    shape: ObjectShape,
    register_access: Access,
    map_access: Access,
}

impl Registered {
    pub fn new(
        context: &Context,
        source: impl GraphicsObject + 'static,
        requirements: Requirements,
    ) -> Self {
        Self {
            source: Box::new(source),
            requirements,
            registration: None,
            cube: None,
            was_acquired: false,
            tracked: Tracked::new(context),
        }
    }

    fn current(&self) -> &Registration {
        self.registration
            .as_ref()
            .expect("`prepare` has registered it")
    }

    /// The cube map as a whole, and the means to find its faces.
    fn cube(&mut self) -> Result<(&mut AssembledCube, impl Fn(usize, usize) -> Result<CUarray>)> {
        let registration = self
            .registration
            .as_ref()
            .expect("`prepare` has registered it");
        let cube = match self.cube.take() {
            Some(cube) => cube,
            None => AssembledCube::new(self.tracked.context(), registration.shape.image())?,
        };
        let source = &*self.source;
        Ok((self.cube.insert(cube), move |layer, level| {
            registration.array(ImagePart::Layer { layer, level }, source)
        }))
    }
}

impl Backing for Registered {
    fn prepare(&mut self, access: Access) -> Result<ObjectShape> {
        let shape = self.source.shape()?;
        // The driver keeps the size that it saw at registration, and may rely on the access that it
        // was promised.
        let still_fits = |old: &Registration| {
            old.shape == shape && [Access::ReadWrite, access].contains(&old.register_access)
        };
        let registration = match &mut self.registration {
            Some(registration) if still_fits(registration) => registration,
            _ => {
                (self.requirements.check_shape)(&shape)?;
                self.close()?;
                report!(
                    debug,
                    "registering {} as {shape:?}, {access:?}",
                    self.source
                );
                let raw = Handle(self.source.register(access)?);
                let fresh = Registration {
                    raw,
                    mapped: false,
                    shape,
                    register_access: access,
                    map_access: Access::ReadWrite,
                };
                return self
                    .registration
                    .insert(fresh)
                    .set_map_access(access)
                    .map(|()| shape);
            }
        };
        registration.set_map_access(access).map(|()| shape)
    }

    fn registration(&mut self) -> Option<&mut Registration> {
        self.registration.as_mut()
    }

    fn hand_to_cuda(&mut self, _: &Stream, _: &Tracked) -> Result<Contents> {
        self.was_acquired = true;
        self.cube.iter_mut().for_each(AssembledCube::forget);
        let Registration { raw, shape, .. } = self.current();
        if let ObjectShape::Image(_) = shape {
            return Ok(Contents::Arrays);
        }
        let mut bytes = 0;
        // SAFETY: the resource is registered, and both pointers are to live integers.
        let address = output(|address| unsafe {
            sys::cuGraphicsResourceGetMappedPointer_v2(address, &mut bytes, raw.0)
        })?;
        if bytes < shape.bytes() {
            let (object, expected) = (&self.source, shape.bytes());
            return Err(Error::unsupported(format!(
                "the driver mapped {bytes} bytes of {object}, which has {expected}. Drop the \
                 resource and register it again"
            )));
        }
        check_alignment("mapped address", address, self.requirements.alignment)?;
        Ok(Contents::Linear(address))
    }

    fn array(&mut self, part: ImagePart, writes: bool, tracked: &Tracked) -> Result<ArrayHandle> {
        match part {
            ImagePart::Level(level) if self.current().is_cube() => {
                let (cube, faces) = self.cube()?;
                return cube.level(level, writes, &faces, tracked);
            }
            ImagePart::Layer { level, .. } if self.cube.is_some() => {
                let (cube, faces) = self.cube()?;
                cube.before_use_of_face(level, writes, &faces, tracked)?;
            }
            _ => {}
        }
        self.current().array(part, &*self.source).map(Handle)
    }

    fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray> {
        if !self.current().is_cube() {
            return self.current().mipmapped();
        }
        let (cube, faces) = self.cube()?;
        cube.mipmapped(&faces, tracked)
    }

    fn begin_hand_back(&mut self, stream: &Stream) -> Result<()> {
        let Some(registration) = self
            .registration
            .as_ref()
            .filter(|registration| registration.mapped)
        else {
            return Ok(());
        };
        self.tracked.uses.order_after_all_uses(stream)?;
        let faces =
            |layer, level| registration.array(ImagePart::Layer { layer, level }, &*self.source);
        self.cube.as_mut().map_or(Ok(()), |cube| {
            cube.take_apart(&faces, stream, &self.tracked)
        })
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        let begun = self.begin_hand_back(stream);
        if let Some(registration) = self
            .registration
            .as_mut()
            .filter(|registration| registration.mapped)
        {
            // SAFETY: the resource is registered, the stream is alive, and no guard lends its
            // memory any more.
            match unsafe {
                sys::cuGraphicsUnmapResources(1, &mut registration.raw.0, stream.as_raw())
            } {
                Err(error) if error.code() != Some(ErrorCode::NOT_MAPPED) => return Err(error),
                _ => registration.mapped = false,
            }
        }
        // It costs a microsecond or two for each resource, and a discarding kernel leaves nothing
        // to upload.
        let keeps_contents = self
            .registration
            .as_ref()
            .is_some_and(|it| it.map_access != Access::WriteDiscard);
        if std::mem::take(&mut self.was_acquired) && keeps_contents {
            self.source.after_unmap();
        }
        begun
    }

    fn close(&mut self) -> Result<()> {
        let Some(raw) = self
            .registration
            .as_ref()
            .map(|registration| registration.raw)
        else {
            return Ok(());
        };
        // Unregistering takes CUDA's addresses away, and promises no wait for the work on them.
        let waited = match self.tracked.uses.wait_on_host(Intent::Write) {
            Err(error @ Error::Capturing { .. }) => return Err(error),
            waited => waited.or_else(|error| self.tracked.context().synchronize().and(Err(error))),
        };
        (self.registration, self.cube) = (None, None);
        // SAFETY: the resource is registered, and its handle is forgotten here.
        waited.and(unsafe { sys::cuGraphicsUnregisterResource(raw.0) })
    }
}

impl Registration {
    fn is_cube(&self) -> bool {
        matches!(
            self.shape.image().kind(),
            ArrayKind::Cube | ArrayKind::CubeLayered
        )
    }

    fn mipmapped(&self) -> Result<CUmipmappedArray> {
        // SAFETY: the resource is registered, and the pointer is to a live handle.
        output(|chain| unsafe { sys::cuGraphicsResourceGetMappedMipmappedArray(chain, self.raw.0) })
    }

    fn array(&self, part: ImagePart, object: &dyn GraphicsObject) -> Result<CUarray> {
        let info = self.shape.image();
        object.check_part(info, part)?;
        let subresource = |layer: usize, level: usize| {
            // SAFETY: the resource is registered, and the pointer is to a live handle.
            output(|array| unsafe {
                sys::cuGraphicsSubResourceGetMappedArray(
                    array,
                    self.raw.0,
                    layer as u32,
                    level as u32,
                )
            })
        };
        let array = match part {
            ImagePart::Layer { layer, level } => subresource(layer, level),
            ImagePart::Level(level) if info.kind() == ArrayKind::Plain && info.base_level == 0 => {
                subresource(0, level)
            }
            ImagePart::Level(level) => {
                let chain = self.mipmapped()?;
                // SAFETY: the chain is mapped, and the pointer is to a live handle.
                output(|array| unsafe { sys::cuMipmappedArrayGetLevel(array, chain, level as u32) })
            }
        }?;
        // SAFETY: the array has just been mapped.
        unsafe { info.shape_of(part).check_against_driver(array, object) }.map(|()| array)
    }

    fn set_map_access(&mut self, access: Access) -> Result<()> {
        if self.map_access != access {
            // SAFETY: the resource is registered.
            unsafe { sys::cuGraphicsResourceSetMapFlags_v2(self.raw.0, access.map_flags())? };
            self.map_access = access;
        }
        Ok(())
    }
}
