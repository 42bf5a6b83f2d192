//! Lets shared objects be mapped like any other resource.

use super::CudaObject;
use crate::driver::{Context, Stream};
use crate::error::Result;
use crate::graphics::{
    Access, Backing, ChainImage, Contents, ErasedResource, Gate, ImageArrays, Joint, ObjectShape,
    Transport,
};
use std::sync::Arc;

/// What a map and an unmap of a group of shared objects do. The memory itself never moves.
pub(crate) trait HandOver: Send {
    /// Takes the objects for CUDA: later work on `stream` runs after the renderer's.
    fn take(&self, stream: &Stream) -> Result<()>;

    /// Notes that the map has failed before any guard was made. CUDA keeps what it has taken.
    fn cancel(&self);

    /// Gives the objects to the renderer after the work on `stream`. If they are not CUDA's to
    /// give, it does nothing.
    fn give(&self, stream: &Stream) -> Result<()>;

    /// Notes that an object of the batch is not ready to be given.
    fn withhold(&self) {
        self.cancel();
    }

    /// Accepts or refuses the access of the next map.
    fn set_access(&self, _access: Access) -> Result<()> {
        Ok(())
    }

    /// Its part in a hand-over that is submitted once for a whole batch. Only a long-lived object
    /// has one. The renderer may use such an object after its resource is dropped, so the drop must
    /// hand it back.
    fn joint(&self) -> Option<Arc<dyn Joint>> {
        None
    }
}

/// Makes a resource of each object. They must always be mapped together, in this order.
///
/// The first does the hand-over for all. In a late unmap, where they go one by one, it must go
/// last.
pub(crate) fn erased_resources(
    context: &Context,
    gate: &Arc<Gate>,
    objects: Vec<Arc<CudaObject>>,
    transport: Transport,
    hand_over: Box<dyn HandOver>,
    access: Access,
) -> Result<Vec<ErasedResource>> {
    let mut hand_over = Some(hand_over);
    let resource = |object: Arc<CudaObject>| {
        let image = match &*object {
            CudaObject::Buffer(_) => None,
            // SAFETY: the backing holds the object, which keeps the chain alive.
            CudaObject::Image { chain, .. } => Some(unsafe { ChainImage::new(context, *chain)? }),
        };
        let backing = SharedBacking {
            image,
            object,
            transport,
            hand_over: hand_over.take(),
        };
        ErasedResource::new(context, gate, backing, access)
    };
    objects.into_iter().map(resource).collect()
}

/// The backing of one shared object.
struct SharedBacking {
    /// The levels and layers of `object`, if that is an image.
    image: Option<ChainImage>,
    object: Arc<CudaObject>,
    /// How the contents reach the renderer, which may copy them.
    transport: Transport,
    /// Only the first object of a group has this.
    hand_over: Option<Box<dyn HandOver>>,
}

impl Backing for SharedBacking {
    fn transport(&self) -> Transport {
        self.transport
    }

    fn prepare(&mut self, access: Access) -> Result<ObjectShape> {
        if let Some(hand_over) = &self.hand_over {
            hand_over.set_access(access)?;
        }
        Ok(self.object.shape())
    }

    fn hand_to_cuda(&mut self, stream: &Stream) -> Result<Contents> {
        if let Some(hand_over) = &self.hand_over {
            hand_over.take(stream)?;
        }
        if let Some(image) = &mut self.image {
            image.begin_mapping(stream)?;
        }
        Ok(match &*self.object {
            CudaObject::Buffer(buffer) => Contents::Linear(buffer.as_ptr()),
            CudaObject::Image { .. } => Contents::Arrays,
        })
    }

    fn arrays(&mut self) -> &mut dyn ImageArrays {
        self.image
            .as_mut()
            .expect("only an image is asked for arrays")
    }

    fn cancel(&mut self) {
        if let Some(hand_over) = &self.hand_over {
            hand_over.cancel();
        }
    }

    fn begin_hand_back(&mut self, stream: &Stream) -> Result<()> {
        match &mut self.image {
            Some(image) => image.write_back(stream),
            None => Ok(()),
        }
    }

    fn withhold(&mut self) {
        if let Some(hand_over) = &self.hand_over {
            hand_over.withhold();
        }
    }

    fn joint(&self) -> Option<Arc<dyn Joint>> {
        self.hand_over.as_ref()?.joint()
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        self.begin_hand_back(stream)?;
        match &self.hand_over {
            Some(hand_over) => hand_over.give(stream),
            None => Ok(()),
        }
    }

    fn detach(&mut self) -> Result<()> {
        Ok(())
    }

    fn keeps_its_arrays(&self) -> bool {
        true
    }

    #[cfg(feature = "vulkan")]
    fn lasting_memory(&self) -> Option<crate::graphics::LastingMemory> {
        use crate::graphics::LastingMemory;
        Some(match &*self.object {
            CudaObject::Buffer(buffer) => LastingMemory::Linear(buffer.as_ptr()),
            CudaObject::Image { chain, .. } => LastingMemory::Image(*chain),
        })
    }

    fn must_hand_back(&self) -> bool {
        self.joint().is_some()
    }
}
