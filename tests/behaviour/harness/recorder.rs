//! Collects the crate's log, which has a record for each driver call.

use log::{Level, LevelFilter, Metadata};
use std::cell::Cell;
use std::sync::Mutex;

/// The recording that is open, if any.
static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);
/// Errors logged outside [`record`]. They fail the test, as a drop has no other way to.
static STRAY_ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());

thread_local! {
    /// Whether the logger panics after each record on this thread.
    static PANICS: Cell<bool> = const { Cell::new(false) };
}

/// What the crate logged during one call of [`record`].
#[derive(Debug, Default)]
pub struct Recording {
    /// The names of the driver calls, in order.
    pub calls: Vec<String>,
    /// The other records.
    pub messages: Vec<(Level, String)>,
}

impl Recording {
    /// The number of driver calls with `part` in their name.
    pub fn count(&self, part: &str) -> usize {
        self.calls.iter().filter(|call| call.contains(part)).count()
    }

    /// The messages that were logged as errors.
    pub fn errors(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter(|(level, _)| *level == Level::Error)
            .map(|(_, text)| &**text)
            .collect()
    }
}

/// Runs `body`, and returns what the crate logged meanwhile on any thread.
pub fn record(body: impl FnOnce() -> cuda_interop::Result<()>) -> cuda_interop::Result<Recording> {
    *RECORDING.lock().unwrap() = Some(Recording::default());
    let result = body();
    let recording = RECORDING
        .lock()
        .unwrap()
        .take()
        .expect("recordings do not nest");
    result.map(|()| recording)
}

/// Runs `body` with a logger that panics after each record on this thread.
pub fn with_a_panicking_logger<R>(body: impl FnOnce() -> R) -> R {
    PANICS.set(true);
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
    PANICS.set(false);
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Returns the errors that were logged outside a recording, and ends one that a panic left open.
pub fn take_stray_errors() -> Vec<String> {
    RECORDING.lock().unwrap().take();
    std::mem::take(&mut STRAY_ERRORS.lock().unwrap())
}

/// Makes the recorder the logger of this process.
pub fn install() {
    log::set_logger(&Recorder).expect("there is no other logger");
    log::set_max_level(LevelFilter::Trace);
}

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("cuda_interop")
    }

    fn log(&self, record: &log::Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let text = record.args().to_string();
        match &mut *RECORDING.lock().unwrap() {
            Some(recording) if record.target() == "cuda_interop::driver_call" => {
                recording
                    .calls
                    .extend(text.split(" -> ").next().map(String::from));
            }
            Some(recording) => recording.messages.push((record.level(), text)),
            None if record.level() == Level::Error => {
                STRAY_ERRORS.lock().unwrap().push(format!("logged: {text}"))
            }
            None => {}
        }
        if PANICS.get() {
            std::panic::resume_unwind(Box::new("the logger panicked"));
        }
    }

    fn flush(&self) {}
}
