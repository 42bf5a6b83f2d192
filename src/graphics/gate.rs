//! Admits calls only where the graphics API may be used, and holds the clean-ups that had to wait
//! for that.

use crate::error::{Error, Result, log_failure};
use crate::util::lock;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

/// One context or device of a graphics API.
pub(crate) trait GraphicsApi: Send + Sync {
    /// Fails unless this thread may use the API now.
    fn check_and_lock(&self) -> Result<()>;

    /// Follows each `check_and_lock` that succeeded, on its thread. For an API whose
    /// `check_and_lock` takes a lock.
    fn unlock(&self) {}

    /// Whether `check_and_lock` can never succeed again.
    fn is_gone(&self) -> bool;
}

/// A job that fails with `Error::Capturing` is run again later.
type Job = Box<dyn FnMut() -> Result<()> + Send>;
type Orphan = (Arc<dyn GraphicsApi>, Vec<Job>);

/// The jobs of gates that were dropped on the wrong thread, or during a graph capture.
static ORPHANS: Mutex<Vec<Orphan>> = Mutex::new(Vec::new());

/// The time between `check_and_lock` and `unlock`.
pub(crate) struct Admission<'a>(&'a dyn GraphicsApi, PhantomData<*const ()>);

impl<'a> Admission<'a> {
    fn new(api: &'a dyn GraphicsApi) -> Result<Self> {
        api.check_and_lock().map(|()| Self(api, PhantomData))
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        self.0.unlock();
    }
}

pub(crate) struct Gate {
    api: Arc<dyn GraphicsApi>,
    waiting: Mutex<Vec<Job>>,
}

impl Gate {
    pub fn new(api: Arc<dyn GraphicsApi>) -> Arc<Self> {
        Arc::new(Self {
            api,
            waiting: Mutex::default(),
        })
    }

    /// Checks that the API may be used, and first finishes what waited for that. Direct3D stays
    /// locked while the result lives; GL has no lock, so its own calls need not keep it.
    pub fn admit(&self) -> Result<Admission<'_>> {
        let inside = Admission::new(&*self.api)?;
        let jobs = std::mem::take(&mut *lock(&self.waiting));
        let unfinished = finish(jobs);
        if !unfinished.is_empty() {
            lock(&self.waiting).splice(..0, unfinished);
        }
        Ok(inside)
    }

    /// Runs `job` now; or, if the API may not be used here, returns that error and leaves the job
    /// to the next `check_and_lock`.
    pub fn run_or_defer(&self, job: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        self.run_until_done(once(job))
    }

    /// Like `run_or_defer`, but each later `check_and_lock` also repeats a job for as long as a
    /// graph capture holds it up.
    pub fn run_until_done(
        &self,
        mut job: impl FnMut() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let error = match self.admit().map(|_admitted| job()) {
            Err(error) | Ok(Err(error @ Error::Capturing { .. })) => error,
            Ok(done) => return done,
        };
        lock(&self.waiting).push(Box::new(job));
        Err(error)
    }

    pub fn defer(&self, job: impl FnOnce() -> Result<()> + Send + 'static) {
        lock(&self.waiting).push(Box::new(once(job)));
    }

    /// Finishes the jobs of dropped gates whose API may be used here, and discards those that never
    /// can run.
    pub fn adopt_orphans() {
        let orphans = std::mem::take(&mut *lock(&ORPHANS));
        for (api, jobs) in orphans {
            settle(api, jobs);
        }
    }
}

fn once(job: impl FnOnce() -> Result<()>) -> impl FnMut() -> Result<()> {
    let mut job = Some(job);
    move || job.take().map_or(Ok(()), |job| job())
}

/// Returns the jobs that have to run again.
fn finish(mut jobs: Vec<Job>) -> Vec<Job> {
    jobs.retain_mut(|job| match job() {
        Err(Error::Capturing { .. }) => true,
        done => {
            log_failure("finish a deferred unmap or unregister", done);
            false
        }
    });
    jobs
}

fn settle(api: Arc<dyn GraphicsApi>, jobs: Vec<Job>) {
    let unfinished = match Admission::new(&*api) {
        Ok(_admitted) => finish(jobs),
        Err(_) if api.is_gone() => return,
        Err(_) => jobs,
    };
    if !unfinished.is_empty() {
        lock(&ORPHANS).push((api, unfinished));
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        let jobs = std::mem::take(&mut *lock(&self.waiting));
        if !jobs.is_empty() {
            settle(self.api.clone(), jobs);
        }
    }
}
