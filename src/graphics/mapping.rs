//! The life of a resource with its type erased: mapping, unmapping and closing, alone or in a
//! batch.

use super::backing::{Backing, Contents};
use super::{Access, Gate, Label, ObjectShape};
use crate::driver::{Context, Stream};
use crate::error::{Error, Result, log_drop, log_failure};
use crate::memory::Tracked;
use crate::sys::{self, CUgraphicsResource, CUgraphicsResource_st, Handle};
use crate::util::{lock, report};
use std::sync::{Arc, Mutex};

pub struct ErasedResource {
    pub(super) tracked: Tracked,
    pub(super) access: Access,
    pub(super) shape: ObjectShape,
    /// Set by each map; only a guard may use it.
    pub(super) contents: Option<Contents>,
    /// Whether an unmap may still be owed, because a guard lives, was forgotten, or failed to
    /// unmap.
    held: bool,
    /// The stream of the guard or batch that starts with this resource. Kept here, so that
    /// forgetting one leaks nothing.
    stream: Option<Stream>,
    closed: bool,
    pub(super) label: Label,
    gate: Arc<Gate>,
    /// Shared with the jobs that wait at the gate.
    pub(super) backing: Arc<Mutex<dyn Backing>>,
    /// Room for the handles of a batch that starts with this resource, so that a frame allocates
    /// nothing.
    handles: Vec<Handle<CUgraphicsResource_st>>,
}

impl ErasedResource {
    /// The caller has entered `gate`.
    pub(crate) fn new(
        context: &Context,
        gate: &Arc<Gate>,
        mut backing: impl Backing + 'static,
        access: Access,
    ) -> Result<Self> {
        let _current = context.make_current()?;
        let shape = backing
            .prepare(access)
            .inspect_err(|_| log_failure("unregister a resource", backing.close()))?;
        Ok(Self {
            tracked: Tracked::new(context),
            access,
            shape,
            contents: None,
            held: false,
            stream: None,
            closed: false,
            label: None,
            gate: gate.clone(),
            backing: Arc::new(Mutex::new(backing)),
            handles: Vec::new(),
        })
    }

    pub(super) fn is_behind(&self, gate: &Arc<Gate>) -> bool {
        Arc::ptr_eq(&self.gate, gate)
    }

    pub(super) fn raw(&self) -> Option<CUgraphicsResource> {
        lock(&self.backing).raw()
    }

    pub(super) fn detach(&mut self) -> Result<()> {
        let gate = self.gate.clone();
        let _admitted = gate.admit()?;
        let _current = self.tracked.context().make_current()?;
        self.finish_overdue()?;
        lock(&self.backing).close()
    }

    pub(super) fn refresh(&mut self, access: Access) -> Result<()> {
        let gate = self.gate.clone();
        let _admitted = gate.admit()?;
        let _current = self.tracked.context().make_current()?;
        self.prepare(access)
    }

    fn finish_overdue(&mut self) -> Result<()> {
        if self.held {
            self.overdue_release()()?;
            self.held = false;
        }
        Ok(())
    }

    fn prepare(&mut self, access: Access) -> Result<()> {
        self.finish_overdue()?;
        self.shape = lock(&self.backing).prepare(access)?;
        self.access = access;
        Ok(())
    }

    /// A job that unmaps without the guard's stream, which may be gone by then.
    pub(crate) fn overdue_release(&mut self) -> impl FnOnce() -> Result<()> + Send + use<> {
        self.stream = None;
        late_release(&mut self.tracked, self.backing.clone())
    }

    pub(super) fn close(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.closed, true) {
            return Ok(());
        }
        let (context, backing) = (self.tracked.context().clone(), self.backing.clone());
        let mut held = self
            .held
            .then(|| std::mem::replace(&mut self.tracked, Tracked::new(&context)));
        self.gate.run_until_done(move || {
            let _current = context.make_current();
            let released = held
                .as_mut()
                .map_or(Ok(()), |tracked| late_release(tracked, backing.clone())());
            let mut backing = lock(&backing);
            match released {
                // Work from before the capture may still use the mapping, or have writes to hand
                // back.
                Err(Error::Capturing { .. }) if backing.has_graphics_object() => released,
                Err(Error::Capturing { .. }) => backing.close(),
                _ => released.and(backing.close()),
            }
        })
    }
}

/// Orders the default stream after the uses of `tracked` now, and gives a job that unmaps on it.
fn late_release(
    tracked: &mut Tracked,
    backing: Arc<Mutex<dyn Backing>>,
) -> impl FnOnce() -> Result<()> + Send + use<> {
    let stream = tracked.context().default_stream();
    let gathered = stream
        .context()
        .make_current()
        .and_then(|_current| tracked.uses.order_after_all_uses(&stream));
    tracked.retire_descriptors();
    move || {
        let _current = stream.context().make_current();
        match gathered {
            Err(Error::Capturing { .. }) => gathered,
            _ => gathered.and(lock(&backing).hand_back(&stream)),
        }
    }
}

impl Drop for ErasedResource {
    fn drop(&mut self) {
        match self.close() {
            Err(Error::Capturing { .. }) => report!(
                debug,
                "will unregister a resource once a graph capture has ended"
            ),
            closed => log_drop("unregister a resource", closed),
        }
    }
}

/// Resources that are mapped together.
pub(super) trait Members {
    fn for_each(&mut self, visit: &mut dyn FnMut(&mut ErasedResource));

    /// Stops at the first error.
    fn try_each(&mut self, visit: &mut dyn FnMut(&mut ErasedResource) -> Result<()>) -> Result<()> {
        let mut result = Ok(());
        self.for_each(&mut |erased| {
            if result.is_ok() {
                result = visit(erased);
            }
        });
        result
    }

    /// Visits all, and returns the first error.
    fn try_all(&mut self, visit: &mut dyn FnMut(&mut ErasedResource) -> Result<()>) -> Result<()> {
        let mut result = Ok(());
        self.for_each(&mut |erased| {
            result = std::mem::replace(&mut result, Ok(())).and(visit(erased))
        });
        result
    }

    fn with_first(&mut self, visit: &mut dyn FnMut(&mut ErasedResource)) {
        let mut is_first = true;
        self.for_each(&mut |erased| {
            if std::mem::take(&mut is_first) {
                visit(erased);
            }
        });
    }

    fn gate(&mut self) -> Option<Arc<Gate>> {
        let mut gate = None;
        self.with_first(&mut |erased| gate = Some(erased.gate.clone()));
        gate
    }
}

impl Members for ErasedResource {
    fn for_each(&mut self, visit: &mut dyn FnMut(&mut ErasedResource)) {
        visit(self);
    }
}

pub(super) fn map(members: &mut dyn Members, stream: &Stream) -> Result<()> {
    let Some(gate) = members.gate() else {
        return Ok(());
    };
    members.try_each(&mut |erased| {
        if !erased.is_behind(&gate) {
            return Err(Error::invalid(
                "the batch holds resources of different graphics contexts. Map one batch for each",
            ));
        }
        stream.check_context(erased.tracked.context(), "resource")
    })?;
    let _current = stream.context().make_current()?;
    stream.refuse_capture("map a resource")?;
    let _admitted = gate.admit()?;
    members.try_each(&mut |erased| erased.prepare(erased.access))?;
    switch_registrations(members, stream, true)?;
    members.for_each(&mut |erased| erased.held = true);
    let acquired = members.try_each(&mut |erased| {
        erased.tracked.uses.order_after_all_uses(stream)?;
        erased.contents = Some(lock(&erased.backing).hand_to_cuda(stream, &erased.tracked)?);
        Ok(())
    });
    acquired.inspect_err(|_| {
        members.for_each(&mut |erased| lock(&erased.backing).abandon());
        log_failure("undo a failed map", unmap_on(members, stream));
    })?;
    members.with_first(&mut |erased| erased.stream = Some(stream.clone()));
    Ok(())
}

/// Undoes [`map`]. A second call does nothing.
pub(super) fn unmap(members: &mut dyn Members) -> Result<()> {
    let mut stream = None;
    members.with_first(&mut |erased| stream = erased.stream.take());
    stream.map_or(Ok(()), |stream| unmap_on(members, &stream))
}

fn unmap_on(members: &mut dyn Members, stream: &Stream) -> Result<()> {
    let Some(gate) = members.gate() else {
        return Ok(());
    };
    let _current = stream.context().make_current()?;
    // Ordering against a stream that is being captured would spoil the capture; the next map
    // finishes the unmap.
    stream.refuse_capture("unmap a resource")?;
    // Outside the gate, the driver would leave the resources stuck, neither mapped nor unmapped.
    let _admitted = gate
        .admit()
        .inspect_err(|_| members.for_each(&mut |erased| gate.defer(erased.overdue_release())))?;
    let gathered = members.try_all(&mut |erased| erased.tracked.uses.order_after_all_uses(stream));
    if let Err(Error::Capturing { .. }) = gathered {
        return gathered;
    }
    let begun = members.try_all(&mut |erased| lock(&erased.backing).begin_hand_back(stream));
    let switched = switch_registrations(members, stream, false);
    let released = members.try_all(&mut |erased| {
        lock(&erased.backing)
            .hand_back(stream)
            .map(|()| erased.held = false)
    });
    members.for_each(&mut |erased| {
        if lock(&erased.backing).keeps_its_arrays() {
            erased.tracked.trim_descriptors()
        } else {
            erased.tracked.retire_descriptors()
        }
    });
    gathered.and(begun).and(switched).and(released)
}

/// Maps or unmaps every registered resource in one driver call, which costs about as much as a call
/// for one.
fn switch_registrations(members: &mut dyn Members, stream: &Stream, mapped: bool) -> Result<()> {
    let mut handles = Vec::new();
    members.with_first(&mut |erased| handles = std::mem::take(&mut erased.handles));
    handles.clear();
    members.for_each(&mut |erased| {
        handles.extend(
            lock(&erased.backing)
                .registration()
                .map(|registration| registration.raw),
        )
    });
    let switch = if mapped {
        sys::cuGraphicsMapResources
    } else {
        sys::cuGraphicsUnmapResources
    };
    let result = match u32::try_from(handles.len()) {
        Ok(0) => Ok(()),
        // SAFETY: the handles are registered and distinct, a `Handle` is laid out as its pointer,
        // and the stream is alive.
        Ok(count) => unsafe { switch(count, handles.as_mut_ptr().cast(), stream.as_raw()) },
        Err(_) => Err(Error::TooLarge {
            what: "the number of resources in a batch".into(),
            limit: u32::MAX as usize,
        }),
    };
    members.with_first(&mut |erased| erased.handles = std::mem::take(&mut handles));
    result?;
    members.for_each(&mut |erased| {
        lock(&erased.backing)
            .registration()
            .into_iter()
            .for_each(|it| it.mapped = mapped)
    });
    Ok(())
}
