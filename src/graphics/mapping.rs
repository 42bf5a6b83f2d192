//! The life of a resource with its type erased: mapping, unmapping and closing, alone or in a
//! batch.

use super::backing::{Backing, Contents};
use super::{Access, Gate, Label, Shape};
use crate::driver::{Context, Stream};
use crate::error::{Error, Result, log_failure};
use crate::memory::Owner;
use crate::sys::{self, CUgraphicsResource, CUgraphicsResource_st, Handle};
use crate::util::{lock, report};
use std::sync::{Arc, Mutex};

pub struct Core {
    pub(super) owner: Owner,
    pub(super) access: Access,
    pub(super) shape: Shape,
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

impl Core {
    /// The caller has entered `gate`.
    pub(crate) fn new(
        context: &Context,
        gate: &Arc<Gate>,
        mut backing: impl Backing + 'static,
        access: Access,
    ) -> Result<Self> {
        let _current = context.enter()?;
        let shape = backing
            .prepare(access)
            .inspect_err(|_| log_failure("unregister a resource", backing.close()))?;
        Ok(Self {
            owner: Owner::new(context),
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
        let _inside = gate.enter()?;
        let _current = self.owner.context().enter()?;
        self.finish_overdue()?;
        lock(&self.backing).close()
    }

    pub(super) fn refresh(&mut self, access: Access) -> Result<()> {
        let gate = self.gate.clone();
        let _inside = gate.enter()?;
        let _current = self.owner.context().enter()?;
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
        late_release(&mut self.owner, self.backing.clone())
    }

    pub(super) fn close(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.closed, true) {
            return Ok(());
        }
        let (context, backing) = (self.owner.context().clone(), self.backing.clone());
        let mut held = self
            .held
            .then(|| std::mem::replace(&mut self.owner, Owner::new(&context)));
        self.gate.run_until_done(move || {
            let _current = context.enter();
            let released = held
                .as_mut()
                .map_or(Ok(()), |owner| late_release(owner, backing.clone())());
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

/// Orders the default stream after the uses of `owner` now, and gives a job that unmaps on it.
fn late_release(
    owner: &mut Owner,
    backing: Arc<Mutex<dyn Backing>>,
) -> impl FnOnce() -> Result<()> + Send + use<> {
    let stream = owner.context().default_stream();
    let gathered = stream
        .context()
        .enter()
        .and_then(|_current| owner.usage.gather(&stream));
    owner.retire_descriptors();
    move || {
        let _current = stream.context().enter();
        match gathered {
            Err(Error::Capturing { .. }) => gathered,
            _ => gathered.and(lock(&backing).release(&stream)),
        }
    }
}

impl Drop for Core {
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

/// A drop without the graphics context has been queued, which is no failure.
pub(crate) fn log_drop(action: &str, result: Result<()>) {
    match result {
        Err(Error::NoGlContext | Error::WrongGlContext) => {
            report!(debug, "will {action} once its GL context is current")
        }
        other => log_failure(action, other),
    }
}

/// Resources that are mapped together.
pub(super) trait Cores {
    fn for_each(&mut self, visit: &mut dyn FnMut(&mut Core));

    /// Stops at the first error.
    fn try_each(&mut self, visit: &mut dyn FnMut(&mut Core) -> Result<()>) -> Result<()> {
        let mut result = Ok(());
        self.for_each(&mut |core| {
            if result.is_ok() {
                result = visit(core);
            }
        });
        result
    }

    /// Visits all, and returns the first error.
    fn try_all(&mut self, visit: &mut dyn FnMut(&mut Core) -> Result<()>) -> Result<()> {
        let mut result = Ok(());
        self.for_each(&mut |core| result = std::mem::replace(&mut result, Ok(())).and(visit(core)));
        result
    }

    fn with_first(&mut self, visit: &mut dyn FnMut(&mut Core)) {
        let mut is_first = true;
        self.for_each(&mut |core| {
            if std::mem::take(&mut is_first) {
                visit(core);
            }
        });
    }

    fn gate(&mut self) -> Option<Arc<Gate>> {
        let mut gate = None;
        self.with_first(&mut |core| gate = Some(core.gate.clone()));
        gate
    }
}

impl Cores for Core {
    fn for_each(&mut self, visit: &mut dyn FnMut(&mut Core)) {
        visit(self);
    }
}

pub(super) fn map(cores: &mut dyn Cores, stream: &Stream) -> Result<()> {
    let Some(gate) = cores.gate() else {
        return Ok(());
    };
    cores.try_each(&mut |core| {
        if !core.is_behind(&gate) {
            return Err(Error::invalid(
                "the batch holds resources of different graphics contexts. Map one batch for each",
            ));
        }
        stream.check_context(core.owner.context(), "resource")
    })?;
    let _current = stream.context().enter()?;
    stream.refuse_capture("map a resource")?;
    let _inside = gate.enter()?;
    cores.try_each(&mut |core| core.prepare(core.access))?;
    switch_registrations(cores, stream, true)?;
    cores.for_each(&mut |core| core.held = true);
    let acquired = cores.try_each(&mut |core| {
        core.owner.usage.gather(stream)?;
        core.contents = Some(lock(&core.backing).acquire(stream, &core.owner)?);
        Ok(())
    });
    acquired.inspect_err(|_| {
        cores.for_each(&mut |core| lock(&core.backing).abandon());
        log_failure("undo a failed map", unmap_on(cores, stream));
    })?;
    cores.with_first(&mut |core| core.stream = Some(stream.clone()));
    Ok(())
}

/// Undoes [`map`]. A second call does nothing.
pub(super) fn unmap(cores: &mut dyn Cores) -> Result<()> {
    let mut stream = None;
    cores.with_first(&mut |core| stream = core.stream.take());
    stream.map_or(Ok(()), |stream| unmap_on(cores, &stream))
}

fn unmap_on(cores: &mut dyn Cores, stream: &Stream) -> Result<()> {
    let Some(gate) = cores.gate() else {
        return Ok(());
    };
    let _current = stream.context().enter()?;
    // Ordering against a stream that is being captured would spoil the capture; the next map
    // finishes the unmap.
    stream.refuse_capture("unmap a resource")?;
    // Outside the gate, the driver would leave the resources stuck, neither mapped nor unmapped.
    let _inside = gate
        .enter()
        .inspect_err(|_| cores.for_each(&mut |core| gate.defer(core.overdue_release())))?;
    let gathered = cores.try_all(&mut |core| core.owner.usage.gather(stream));
    if let Err(Error::Capturing { .. }) = gathered {
        return gathered;
    }
    let begun = cores.try_all(&mut |core| lock(&core.backing).begin_release(stream));
    let switched = switch_registrations(cores, stream, false);
    let released = cores.try_all(&mut |core| {
        lock(&core.backing)
            .release(stream)
            .map(|()| core.held = false)
    });
    cores.for_each(&mut |core| {
        if lock(&core.backing).keeps_its_arrays() {
            core.owner.trim_descriptors()
        } else {
            core.owner.retire_descriptors()
        }
    });
    gathered.and(begun).and(switched).and(released)
}

/// Maps or unmaps every registered resource in one driver call, which costs about as much as a call
/// for one.
fn switch_registrations(cores: &mut dyn Cores, stream: &Stream, mapped: bool) -> Result<()> {
    let mut handles = Vec::new();
    cores.with_first(&mut |core| handles = std::mem::take(&mut core.handles));
    handles.clear();
    cores.for_each(&mut |core| {
        handles.extend(
            lock(&core.backing)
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
    cores.with_first(&mut |core| core.handles = std::mem::take(&mut handles));
    result?;
    cores.for_each(&mut |core| {
        lock(&core.backing)
            .registration()
            .into_iter()
            .for_each(|it| it.mapped = mapped)
    });
    Ok(())
}
