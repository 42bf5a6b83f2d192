//! The transport for objects that the renderer owns: the driver maps and unmaps them.

use super::kind::Requirements;
use super::parts::AssembledCube;
use super::registration::Registration;
use super::{Access, Backing, Contents, ImageArrays, ObjectShape, Registrable, Transport};
use crate::driver::{Context, Intent, Stream};
use crate::error::{Error, Result};
use crate::memory::copy::ArrayHandle;
use crate::memory::{Tracked, check_alignment};
use crate::sys::{CUarray, CUgraphicsResource_st, CUmipmappedArray, Handle};
use crate::texture::ImagePart;
use crate::util::report;
use std::sync::Arc;

/// The backing of an object that is registered with the driver, so that CUDA works in its own
/// memory.
///
/// The driver remembers the size that it saw at the registration, and would map a resized object
/// with the old one. So each map asks the graphics API for the shape, and registers again if it has
/// changed.
pub(crate) struct Registered {
    object: Arc<dyn Registrable>,
    requirements: Requirements,
    /// `None` while the resource is detached.
    registration: Option<Registration>,
    /// The whole of a cube map, once it has been asked for.
    cube: Option<AssembledCube>,
    /// Whether CUDA has had the object since the last `Registrable::after_unmap`.
    was_handed_to_cuda: bool,
    /// The stream of the last unmap, which unregistering has to wait for.
    last_unmap: Tracked,
}

impl Registered {
    pub fn new(
        context: &Context,
        object: Arc<dyn Registrable>,
        requirements: Requirements,
    ) -> Self {
        Self {
            object,
            requirements,
            registration: None,
            cube: None,
            was_handed_to_cuda: false,
            last_unmap: Tracked::new(context),
        }
    }

    /// Does [`Backing::prepare`] for an object that has just told its shape.
    pub(super) fn prepare_for(&mut self, shape: ObjectShape, access: Access) -> Result<()> {
        let registration = match &mut self.registration {
            Some(registration) if registration.suits(shape, access) => registration,
            _ => {
                (self.requirements.check_shape)(&shape)?;
                self.detach()?;
                report!(
                    debug,
                    "registering {} as {shape:?}, {access:?}",
                    self.object
                );
                self.registration
                    .insert(Registration::new(&*self.object, shape, access)?)
            }
        };
        registration.set_map_access(access)
    }

    fn registration(&self) -> &Registration {
        self.registration
            .as_ref()
            .expect("`prepare` has registered it")
    }

    /// The cube map as a whole, and a function that finds its faces by layer and level.
    fn cube(&mut self) -> Result<(&mut AssembledCube, impl Fn(usize, usize) -> Result<CUarray>)> {
        let registration = self
            .registration
            .as_ref()
            .expect("`prepare` has registered it");
        let cube = match self.cube.take() {
            Some(cube) => cube,
            None => AssembledCube::new(self.last_unmap.context(), registration.shape.image())?,
        };
        Ok((
            self.cube.insert(cube),
            faces_of(registration, &*self.object),
        ))
    }
}

fn faces_of(
    registration: &Registration,
    object: &dyn Registrable,
) -> impl Fn(usize, usize) -> Result<CUarray> {
    move |layer, level| registration.array(ImagePart::Layer { layer, level }, object)
}

impl Backing for Registered {
    fn transport(&self) -> Transport {
        Transport::Registered
    }

    fn prepare(&mut self, access: Access) -> Result<ObjectShape> {
        let shape = self.object.shape()?;
        self.prepare_for(shape, access)?;
        Ok(shape)
    }

    fn handle_to_map(&self) -> Option<Handle<CUgraphicsResource_st>> {
        Some(self.registration.as_ref()?.raw)
    }

    fn set_mapped(&mut self, is_mapped: bool) {
        if let Some(registration) = &mut self.registration {
            registration.is_mapped = is_mapped;
        }
    }

    fn hand_to_cuda(&mut self, _: &Stream) -> Result<Contents> {
        self.was_handed_to_cuda = true;
        if let Some(cube) = &mut self.cube {
            cube.mark_outdated();
        }
        let registration = self.registration();
        if let ObjectShape::Image(_) = registration.shape {
            return Ok(Contents::Arrays);
        }
        let address = registration.address(&*self.object)?;
        check_alignment("mapped address", address, self.requirements.alignment)?;
        Ok(Contents::Linear(address))
    }

    fn arrays(&mut self) -> &mut dyn ImageArrays {
        self
    }

    fn begin_hand_back(&mut self, stream: &Stream) -> Result<()> {
        let Some(registration) = self.registration.as_ref().filter(|it| it.is_mapped) else {
            return Ok(());
        };
        self.last_unmap.uses.order_after_all_uses(stream)?;
        if let Some(cube) = &mut self.cube {
            cube.write_back(
                &faces_of(registration, &*self.object),
                stream,
                &self.last_unmap,
            )?;
        }
        Ok(())
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        let begun = self.begin_hand_back(stream);
        let Some(registration) = &mut self.registration else {
            return begun;
        };
        // SAFETY: a resource is handed back only after its guard's loan has ended.
        unsafe { registration.unmap_alone(stream)? };
        if std::mem::take(&mut self.was_handed_to_cuda) {
            self.object.after_unmap();
        }
        begun
    }

    fn detach(&mut self) -> Result<()> {
        let Some(registration) = self.registration.take() else {
            return Ok(());
        };
        // Unregistering takes CUDA's addresses away, and promises no wait for the work on them.
        let waited = match self.last_unmap.uses.wait_on_host(Intent::Write) {
            Ok(()) => Ok(()),
            Err(error @ Error::Capturing { .. }) => {
                self.registration = Some(registration);
                return Err(error);
            }
            Err(error) => self.last_unmap.context().synchronize().and(Err(error)),
        };
        self.cube = None;
        // SAFETY: the host has waited for the last unmap, or for the whole context. If even that
        // failed, the context runs nothing any more.
        waited.and(unsafe { registration.unregister() })
    }
}

impl ImageArrays for Registered {
    fn array(&mut self, part: ImagePart, intent: Intent, tracked: &Tracked) -> Result<ArrayHandle> {
        match part {
            ImagePart::Level(level) if self.registration().is_cube() => {
                let (cube, faces) = self.cube()?;
                return cube.level(level, intent, &faces, tracked);
            }
            ImagePart::Layer { level, .. } if self.cube.is_some() => {
                let (cube, faces) = self.cube()?;
                cube.before_use_of_face(level, intent, &faces, tracked)?;
            }
            _ => {}
        }
        self.registration().array(part, &*self.object).map(Handle)
    }

    fn mipmapped(&mut self, tracked: &Tracked) -> Result<CUmipmappedArray> {
        if !self.registration().is_cube() {
            return self.registration().mipmapped();
        }
        let (cube, faces) = self.cube()?;
        cube.mipmapped(&faces, tracked)
    }
}
