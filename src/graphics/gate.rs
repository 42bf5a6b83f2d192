//! Admits calls only where the graphics API may be used, and holds the clean-ups that had to wait
//! for that.

use crate::error::{Error, Result, log_failure};
use crate::util::lock;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

/// One context or device of a graphics API, as its [`Gate`] sees it.
pub(crate) trait GraphicsApi: Send + Sync {
    /// Fails unless this thread may use the API now, and takes the API's lock if it has one.
    fn check_and_lock(&self) -> Result<()>;

    /// Releases that lock. It follows each `check_and_lock` that succeeded, on the same thread.
    fn unlock(&self) {}

    /// Whether `check_and_lock` can never succeed again.
    fn is_gone(&self) -> bool;

    /// Whether a job may still run after its gate has been dropped.
    fn allows_orphans(&self) -> bool {
        true
    }
}

/// The check in front of every call that needs one graphics context.
///
/// The driver does not make that check: it maps under the wrong context without complaint, and an
/// unmap with none leaves the resource stuck. A method can return the gate's refusal, but a drop
/// cannot, and may happen on any thread. So a drop leaves its work at the gate, as a job, and the
/// next caller that is admitted runs it.
pub(crate) struct Gate {
    api: Arc<dyn GraphicsApi>,
    /// The jobs that wait, the oldest first.
    waiting: Mutex<Vec<Job>>,
}

/// A clean-up that waits at a gate. It stays there for as long as it returns `Error::Capturing`,
/// which only one from [`Gate::run_until_done`] can do more than once.
type Job = Box<dyn FnMut() -> Result<()> + Send>;

/// Proof that this thread may use the graphics API. It holds the API's lock, if there is one.
pub(crate) struct Admission<'a> {
    api: &'a dyn GraphicsApi,
    on_this_thread: PhantomData<*const ()>,
}

impl<'a> Admission<'a> {
    fn new(api: &'a dyn GraphicsApi) -> Result<Self> {
        api.check_and_lock()?;
        Ok(Self {
            api,
            on_this_thread: PhantomData,
        })
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        self.api.unlock();
    }
}

impl Gate {
    pub fn new(api: Arc<dyn GraphicsApi>) -> Arc<Self> {
        Arc::new(Self {
            api,
            waiting: Mutex::default(),
        })
    }

    /// A gate that admits every thread, for resources whose hand-over needs no current context.
    pub fn always_open() -> Arc<Self> {
        Self::new(Arc::new(NoApi {
            allows_orphans: true,
        }))
    }

    /// Like `always_open`, for a device that the application may destroy once the gate is gone. The
    /// jobs that are left by then are leaked.
    #[cfg(any(test, feature = "vulkan"))]
    pub fn of_borrowed_device() -> Arc<Self> {
        Self::new(Arc::new(NoApi {
            allows_orphans: false,
        }))
    }

    /// Checks that this thread may use the API, and runs the jobs that have waited for that.
    ///
    /// Keep the result for as long as the API is used, unless that API is known to have no lock.
    pub fn admit(&self) -> Result<Admission<'_>> {
        let admission = Admission::new(&*self.api)?;
        let jobs = std::mem::take(&mut *lock(&self.waiting));
        let unfinished = run_jobs(jobs);
        if !unfinished.is_empty() {
            lock(&self.waiting).splice(..0, unfinished);
        }
        Ok(admission)
    }

    /// Leaves `job` to the next caller that is admitted.
    pub fn defer(&self, job: impl FnOnce() -> Result<()> + Send + 'static) {
        lock(&self.waiting).push(Box::new(only_once(job)));
    }

    /// Runs `job` now. If this thread may not use the API, it defers the job and returns the
    /// refusal.
    pub fn run_or_defer(&self, job: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        self.run_until_done(only_once(job))
    }

    /// Like `run_or_defer`, but also defers the job each time that a graph capture holds it up.
    pub fn run_until_done(
        &self,
        mut job: impl FnMut() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let obstacle = match self.admit() {
            Ok(_admitted) => match job() {
                Err(error @ Error::Capturing { .. }) => error,
                done => return done,
            },
            Err(refusal) => refusal,
        };
        lock(&self.waiting).push(Box::new(job));
        Err(obstacle)
    }

    /// Runs the jobs of dropped gates whose API this thread may use, and discards those that never
    /// can run.
    pub fn adopt_orphans() {
        let orphans = std::mem::take(&mut *lock(&ORPHANS));
        orphans.into_iter().for_each(Orphan::run_or_keep);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        let jobs = std::mem::take(&mut *lock(&self.waiting));
        if !jobs.is_empty() {
            let api = self.api.clone();
            Orphan { api, jobs }.run_or_keep();
        }
    }
}

fn only_once(job: impl FnOnce() -> Result<()>) -> impl FnMut() -> Result<()> {
    let mut job = Some(job);
    move || job.take().map_or(Ok(()), |job| job())
}

/// Runs each job, logs its failure, and returns those that have to run again.
fn run_jobs(mut jobs: Vec<Job>) -> Vec<Job> {
    jobs.retain_mut(|job| match job() {
        Err(Error::Capturing { .. }) => true,
        done => {
            log_failure("finish a deferred unmap or unregister", done);
            false
        }
    });
    jobs
}

/// The jobs of a gate that was dropped on the wrong thread, or during a graph capture.
struct Orphan {
    api: Arc<dyn GraphicsApi>,
    jobs: Vec<Job>,
}

/// The orphans that wait for a new connection to their graphics context.
static ORPHANS: Mutex<Vec<Orphan>> = Mutex::new(Vec::new());

impl Orphan {
    fn run_or_keep(self) {
        let Self { api, jobs } = self;
        let jobs = match Admission::new(&*api) {
            Ok(_admitted) => run_jobs(jobs),
            Err(_) if api.is_gone() => return,
            Err(_) => jobs,
        };
        if !api.allows_orphans() {
            jobs.into_iter().for_each(std::mem::forget);
        } else if !jobs.is_empty() {
            lock(&ORPHANS).push(Self { api, jobs });
        }
    }
}

/// What stands behind [`Gate::always_open`].
struct NoApi {
    allows_orphans: bool,
}

impl GraphicsApi for NoApi {
    fn check_and_lock(&self) -> Result<()> {
        Ok(())
    }

    fn is_gone(&self) -> bool {
        false
    }

    fn allows_orphans(&self) -> bool {
        self.allows_orphans
    }
}

#[cfg(test)]
mod tests;
