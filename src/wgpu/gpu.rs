//! Calls into wgpu that return their errors.
//!
//! wgpu reports most failures to a handler that panics, and runs the application's callbacks.
//! Neither may unwind through a hand-over or a drop, so each call here contains them.

use super::{is_lost, wgpu};
use crate::error::{Error, ErrorKind, Result, log_failure};
use crate::sys::refuse_forked_child;
use crate::util::contain_panic;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};

const SUBMITTING: &str = "submitting to wgpu";

/// A wgpu device and its queue.
#[derive(Clone)]
pub(super) struct Gpu {
    pub queue: wgpu::Queue,
    pub device: wgpu::Device,
}

impl Gpu {
    /// Runs `body`, and returns the first error that wgpu reports on this thread meanwhile.
    pub fn checked<R>(&self, call: &'static str, body: impl FnOnce() -> Result<R>) -> Result<R> {
        refuse_forked_child()?;
        match self.in_error_scopes(body) {
            (_, Some(error)) => Err(self.reported(call, error)),
            (Some(returned), None) => returned,
            (None, None) => {
                let reason = "wgpu panicked. Check that each object is of this device";
                Err(self.failure(call, ErrorKind::Other, reason))
            }
        }
    }

    /// Runs `body`. Returns its result unless it panics, and the first error that wgpu reports.
    fn in_error_scopes<R>(&self, body: impl FnOnce() -> R) -> (Option<R>, Option<wgpu::Error>) {
        let scopes = [Internal, OutOfMemory, Validation].map(|it| self.device.push_error_scope(it));
        let returned = contain_panic(body);
        let mut reported = None;
        for scope in scopes.into_iter().rev() {
            // Outside a browser, the answer is there at once.
            if let Poll::Ready(error) =
                pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop()))
            {
                reported = reported.or(error);
            }
        }
        (returned, reported)
    }

    /// Turns an error of wgpu's into one of the crate's, on one line.
    fn reported(&self, call: &'static str, error: wgpu::Error) -> Error {
        if let wgpu::Error::OutOfMemory { .. } = error {
            return self.failure(call, ErrorKind::OutOfMemory, error);
        }
        let text = error.to_string();
        let reason = format!(
            "{}. Check that each object is of this device, and is neither destroyed nor mapped with \
             `map_async`",
            Vec::from_iter(text.split_whitespace()).join(" ")
        );
        self.failure(call, ErrorKind::Misuse, reason)
    }

    /// The error for a failure, unless that is only a consequence of a lost device.
    fn failure(&self, call: &'static str, kind: ErrorKind, reason: impl ToString) -> Error {
        match self.check_alive(call) {
            Ok(()) => Error::graphics(call, kind, reason.to_string()),
            Err(lost) => lost,
        }
    }

    /// Fails if the device is lost, which wgpu reports to no error handler.
    pub fn check_alive(&self, call: &'static str) -> Result<()> {
        refuse_forked_child()?;
        if is_lost(&self.device) {
            return Err(device_lost(call));
        }
        Ok(())
    }

    /// Has `record` fill a command buffer.
    pub fn encode(
        &self,
        record: impl FnOnce(&mut wgpu::CommandEncoder) -> Result<()>,
    ) -> Result<wgpu::CommandBuffer> {
        self.checked("recording commands for wgpu", || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut encoder)?;
            Ok(encoder.finish())
        })
    }

    /// Submits barriers, or nothing. wgpu does not panic over those, so a panic is a callback's, after
    /// the submission, and is only logged.
    pub fn submit(&self, commands: impl IntoIterator<Item = wgpu::CommandBuffer>) -> Result<()> {
        if !self.submit_and_return(commands)? {
            log_panicked_callback(SUBMITTING);
        }
        Ok(())
    }

    /// Submits copies. wgpu may panic before it has submitted those, so here any panic is an error.
    pub fn submit_copies(
        &self,
        commands: impl IntoIterator<Item = wgpu::CommandBuffer>,
    ) -> Result<()> {
        if self.submit_and_return(commands)? {
            return Ok(());
        }
        let reason = "wgpu or one of its callbacks panicked, so a copy may be lost. Check that no shared \
                      texture is read after `StoreOp::Discard`";
        Err(Error::graphics(SUBMITTING, ErrorKind::Other, reason))
    }

    /// Submits `commands`, and tells whether wgpu returned without a panic.
    fn submit_and_return(
        &self,
        commands: impl IntoIterator<Item = wgpu::CommandBuffer>,
    ) -> Result<bool> {
        refuse_forked_child()?;
        let (returned, reported) = self.in_error_scopes(|| _ = self.queue.submit(commands));
        self.check_alive(SUBMITTING)?;
        // The application's callbacks run after the submission, which stands whatever they do.
        match reported {
            Some(error) if is_about_a_submission(&error) => {
                return Err(self.reported(SUBMITTING, error));
            }
            Some(error) => log_failure(
                "run wgpu's callbacks",
                Err(self.reported(SUBMITTING, error)),
            ),
            None => {}
        }
        Ok(returned.is_some())
    }

    /// Blocks until the device has finished all that was submitted.
    pub fn wait_idle(&self) -> Result<()> {
        const CALL: &str = "waiting for wgpu";
        refuse_forked_child()?;
        match contain_panic(|| self.device.poll(wgpu::PollType::wait_indefinitely())) {
            Some(Ok(_)) => Ok(()),
            Some(Err(error)) => Err(Error::graphics(CALL, ErrorKind::Other, error.to_string())),
            // The callbacks run after the wait.
            None => self.check_alive(CALL).map(|()| log_panicked_callback(CALL)),
        }
    }
}

fn is_about_a_submission(error: &wgpu::Error) -> bool {
    let source = std::error::Error::source(error);
    let context = source.and_then(|it| it.downcast_ref::<wgpu::wgc::error::ContextError>());
    context.is_none_or(|context| context.fn_ident == "Queue::submit")
}

pub(super) fn device_lost(call: &'static str) -> Error {
    let reason = "the wgpu device is lost or destroyed";
    Error::graphics(call, ErrorKind::DeviceLost, reason)
}

fn log_panicked_callback(call: &'static str) {
    let error = Error::graphics(call, ErrorKind::Other, "a callback that wgpu ran panicked");
    log_failure("run wgpu's callbacks", Err(error));
}
