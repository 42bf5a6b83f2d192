//! Finds out whether the caller holds a device's lock, which is what keeps it from racing with the
//! application.
//!
//! The lock does not tell who holds it, so another thread tries to take it. A slow machine can make
//! that miss a violation, but never report a false one.

use crate::state::violation;
use std::sync::{Condvar, Mutex, mpsc};
use std::thread;
use std::time::Duration;
use windows::Win32::Graphics::Direct3D10::ID3D10Multithread;

/// How long a running thread gets to take a free lock.
const PATIENCE: Duration = Duration::from_millis(3);

static PROBES: Mutex<usize> = Mutex::new(0);
static PROBE_ENDED: Condvar = Condvar::new();

pub fn check(lock: &ID3D10Multithread) {
    // SAFETY: the call has no preconditions.
    if !unsafe { lock.GetMultithreadProtected() }.as_bool() {
        violation("the Direct3D device is not multithread-protected");
    } else if is_free(lock.clone()) {
        violation("the caller does not hold the Direct3D device's lock");
    }
}

fn is_free(lock: ID3D10Multithread) -> bool {
    let (report, progress) = mpsc::channel();
    *PROBES.lock().unwrap() += 1;
    thread::spawn(move || {
        _ = report.send(());
        // SAFETY: the lock may be taken on any thread, and this one gives it back.
        unsafe {
            lock.Enter();
            lock.Leave();
        }
        drop(lock);
        _ = report.send(());
        *PROBES.lock().unwrap() -= 1;
        PROBE_ENDED.notify_all();
    });
    progress.recv().expect("the probe starts");
    progress.recv_timeout(PATIENCE).is_ok()
}

/// A probe keeps a reference to the device until just after the caller has left the lock. This
/// waits for that, but not for ever, as the caller may still be inside.
pub fn wait_for_probes() {
    drop(PROBE_ENDED.wait_timeout_while(
        PROBES.lock().unwrap(),
        Duration::from_secs(1),
        |probes| *probes > 0,
    ));
}
