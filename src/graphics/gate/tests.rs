//! Tests of the gate, in front of an API that the test opens and shuts.

use super::{Gate, GraphicsApi};
use crate::error::{Error, Result};
use crate::util::lock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct FakeApi {
    is_usable: AtomicBool,
    /// The names of the jobs that have run.
    done: Mutex<Vec<&'static str>>,
}

impl GraphicsApi for FakeApi {
    fn check_and_lock(&self) -> Result<()> {
        if self.is_usable.load(Relaxed) {
            Ok(())
        } else {
            Err(Error::invalid("wrong thread"))
        }
    }

    fn is_gone(&self) -> bool {
        false
    }
}

fn job(api: &Arc<FakeApi>, name: &'static str) -> impl FnMut() -> Result<()> + use<> {
    let api = api.clone();
    move || {
        lock(&api.done).push(name);
        Ok(())
    }
}

#[test]
fn refused_jobs_run_once_and_in_order_at_the_next_admission() {
    let api = Arc::new(FakeApi::default());
    let gate = Gate::new(api.clone());
    gate.defer(job(&api, "unmap"));
    assert!(gate.run_or_defer(job(&api, "unregister")).is_err());
    assert!(lock(&api.done).is_empty());

    api.is_usable.store(true, Relaxed);
    gate.run_or_defer(job(&api, "next")).unwrap();
    gate.admit().unwrap();
    assert_eq!(*lock(&api.done), ["unmap", "unregister", "next"]);
}

#[test]
fn a_job_is_repeated_for_as_long_as_a_capture_holds_it_up() {
    let api = Arc::new(FakeApi::default());
    api.is_usable.store(true, Relaxed);
    let gate = Gate::new(api.clone());
    let mut note = job(&api, "try");
    let mut tries = 0;
    let first = gate.run_until_done(move || {
        note()?;
        tries += 1;
        if tries < 3 {
            Err(Error::Capturing { action: "test" })
        } else {
            Ok(())
        }
    });
    assert!(matches!(first, Err(Error::Capturing { .. })));
    for _ in 0..5 {
        gate.admit().unwrap();
    }
    assert_eq!(lock(&api.done).len(), 3);
}

#[test]
fn the_jobs_of_a_dropped_gate_wait_for_a_new_connection() {
    let api = Arc::new(FakeApi::default());
    Gate::new(api.clone()).defer(job(&api, "unregister"));
    Gate::adopt_orphans();
    assert!(lock(&api.done).is_empty());

    api.is_usable.store(true, Relaxed);
    Gate::adopt_orphans();
    assert_eq!(*lock(&api.done), ["unregister"]);
}

#[test]
fn no_job_outlives_a_borrowed_device() {
    // The job captures nothing, so that leaking it leaks no memory.
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let gate = Gate::of_borrowed_device();
    let held_up = gate.run_until_done(|| {
        RUNS.fetch_add(1, Relaxed);
        Err(Error::Capturing {
            action: "unmapping",
        })
    });
    assert!(held_up.is_err());
    drop(gate);
    assert_eq!(RUNS.load(Relaxed), 2);
    Gate::adopt_orphans();
    assert_eq!(RUNS.load(Relaxed), 2);
}
