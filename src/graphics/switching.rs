//! Chooses, at each map, whether one object is registered with the driver or staged.

use super::kind::Requirements;
use super::{
    Access, Backing, Contents, ImageArrays, ObjectShape, Registered, Registrable, Stageable,
    Staged, Transport,
};
use crate::driver::{Context, Stream};
use crate::error::Result;
use crate::sys::{CUgraphicsResource_st, Handle};
use crate::util::report;
use std::sync::Arc;

/// The backing of an object that is registered whenever the driver can share it rightly, and staged
/// otherwise.
///
/// The driver accepts some objects and then shows CUDA the wrong memory. The application can turn
/// an ordinary object into one of those after it was registered, and back. So each map asks
/// [`Registrable::reason_to_stage`] anew. The backing that is not in use is detached, and holds
/// nothing.
pub(crate) struct Switching {
    object: Arc<dyn Registrable>,
    registered: Registered,
    staged: Staged,
    is_staged: bool,
    has_logged_reason: bool,
}

impl Switching {
    pub fn new(
        context: &Context,
        object: Arc<impl Registrable + Stageable + 'static>,
        requirements: Requirements,
    ) -> Self {
        Self {
            registered: Registered::new(context, object.clone(), requirements),
            staged: Staged::new(context, object.clone(), requirements),
            object,
            is_staged: false,
            has_logged_reason: false,
        }
    }

    fn in_use(&self) -> &dyn Backing {
        if self.is_staged {
            &self.staged
        } else {
            &self.registered
        }
    }

    fn in_use_mut(&mut self) -> &mut dyn Backing {
        if self.is_staged {
            &mut self.staged
        } else {
            &mut self.registered
        }
    }
}

impl Backing for Switching {
    fn transport(&self) -> Transport {
        self.in_use().transport()
    }

    fn prepare(&mut self, access: Access) -> Result<ObjectShape> {
        let shape = self.object.shape()?;
        let reason = self.object.reason_to_stage();
        if reason.is_some() != self.is_staged {
            self.detach()?;
            self.is_staged = reason.is_some();
        }
        match reason {
            None => match self.registered.prepare_for(shape, access) {
                // Some reasons show only in the driver's refusal.
                Err(_) if self.object.reason_to_stage().is_some() => {
                    return self.prepare(access);
                }
                result => result?,
            },
            Some(reason) => {
                if !std::mem::replace(&mut self.has_logged_reason, true) {
                    report!(
                        warn,
                        "{} is copied through host memory, which is slow, because {reason}",
                        self.object
                    );
                }
                self.staged.prepare_for(shape, access)?;
            }
        }
        Ok(shape)
    }

    fn hand_to_cuda(&mut self, stream: &Stream) -> Result<Contents> {
        self.in_use_mut().hand_to_cuda(stream)
    }

    fn arrays(&mut self) -> &mut dyn ImageArrays {
        self.in_use_mut().arrays()
    }

    fn cancel(&mut self) {
        self.in_use_mut().cancel();
    }

    fn begin_hand_back(&mut self, stream: &Stream) -> Result<()> {
        self.in_use_mut().begin_hand_back(stream)
    }

    fn hand_back(&mut self, stream: &Stream) -> Result<()> {
        self.in_use_mut().hand_back(stream)
    }

    fn detach(&mut self) -> Result<()> {
        self.in_use_mut().detach()
    }

    fn handle_to_map(&self) -> Option<Handle<CUgraphicsResource_st>> {
        self.in_use().handle_to_map()
    }

    fn set_mapped(&mut self, is_mapped: bool) {
        self.in_use_mut().set_mapped(is_mapped);
    }
}
