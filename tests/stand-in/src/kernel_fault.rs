//! A kernel that faults. Launching one with the name `fault` dooms the driver.
//!
//! As on a GPU, the fault takes a while to show: here, until the host next waits for CUDA. From
//! then on nearly every call fails, except those that release something. A semaphore that is
//! signalled after the launch never gets its signal.

use crate::state::{Needs, State};

const LAUNCH_FAILED: u32 = 719;

/// How far the driver has come towards its end.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum KernelFault {
    #[default]
    None,
    /// The kernel has been launched, and no call fails yet.
    Coming,
    Visible,
}

impl KernelFault {
    pub fn note_launch(&mut self, kernel: &str) {
        if kernel == "fault" {
            *self = Self::Coming;
        }
    }
}

impl State {
    /// The code with which this call fails because of a kernel fault, if it does.
    pub fn failure_after_fault(&mut self, call: &str, needs: &Needs) -> Option<u32> {
        if self.kernel_fault == KernelFault::Coming && call.ends_with("Synchronize") {
            self.kernel_fault = KernelFault::Visible;
            // The fault has ended all work, so whatever that used may be released.
            for &context in self.contexts.0.keys() {
                self.timeline.finish_context(context);
            }
        }
        let needs_no_working_context = *needs == Needs::Release
            || ["cuDevice", "cuGet", "cuThread"]
                .iter()
                .any(|prefix| call.starts_with(prefix))
            || call.contains("Current");
        (self.kernel_fault == KernelFault::Visible && !needs_no_working_context)
            .then_some(LAUNCH_FAILED)
    }
}
