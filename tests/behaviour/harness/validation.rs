//! Puts every Vulkan instance of the process under the validation layer, and collects its errors.
//!
//! The layer is switched on through the environment, so that it also covers the instances that wgpu
//! and the crate create by themselves. It writes to a pipe and not to a file, because each new
//! instance would empty a file.

use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, OnceLock};
use std::{env, thread};

/// Names the folder of the layer's manifest, as `scripts/fetch-validation-layer` makes it.
const LAYER_VARIABLE: &str = "CUDA_INTEROP_VALIDATION_LAYER";

/// The line that is sent down the pipe to learn that all before it has been read.
const END_MARK: &str = "(end of the validation layer's report)";

/// One mistake can be reported in every frame, so a failure shows only this many lines.
const MAX_LINES: usize = 40;

/// The two ends of the layer's log.
struct Log {
    pipe: PipeWriter,
    lines: Receiver<String>,
}

static LOG: OnceLock<Mutex<Log>> = OnceLock::new();

/// # Safety
/// The process has no other thread, since this changes the environment.
pub unsafe fn enable_if_asked() {
    let Some(folder) = env::var(LAYER_VARIABLE).ok().filter(|it| !it.is_empty()) else {
        return;
    };
    let (reader, pipe) = std::io::pipe().expect("cannot make a pipe");
    let pipe_path = format!("/proc/self/fd/{}", pipe.as_raw_fd());
    let settings = [
        ("VK_LAYER_PATH", folder.as_str()),
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        // By default the layer keeps its log silent once a program has a callback, as wgpu does.
        (
            "VK_KHRONOS_VALIDATION_DEBUG_ACTION",
            "VK_DBG_LAYER_ACTION_LOG_MSG",
        ),
        ("VK_KHRONOS_VALIDATION_LOG_FILENAME", &pipe_path),
        ("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error"),
        ("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true"),
        // The crate's own instance outlives a test, and must report a mistake in the next one too.
        ("VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT", "false"),
        // Where wgpu has put a buffer and an image of its own in one allocation, the layer takes the
        // padding of the buffer's rows for an overlap. A shared object has an allocation to itself.
        (
            "VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER",
            "VUID-vkCmdCopyImageToBuffer-pRegions-00184,VUID-vkCmdCopyBufferToImage-pRegions-00173",
        ),
    ];
    for (name, value) in settings {
        // SAFETY: the caller vouches that no other thread can be reading the environment.
        unsafe { env::set_var(name, value) };
    }

    // A thread keeps the pipe empty, as the layer would block on a full one.
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
            _ = sender.send(String::from_utf8_lossy(&line).into_owned());
        }
    });
    LOG.get_or_init(|| Mutex::new(Log { pipe, lines }));
}

/// Why tests do not run under the layer, if they do not.
#[cfg(feature = "vulkan")]
pub fn why_absent() -> Option<String> {
    let reason = format!("needs Vulkan's validation layer; {LAYER_VARIABLE} is not set");
    LOG.get().is_none().then_some(reason)
}

/// Returns the lines that the layer has written since the last call.
pub fn take_errors() -> Vec<String> {
    let Some(log) = LOG.get() else {
        return Vec::new();
    };
    let log = &mut *log.lock().unwrap();
    writeln!(log.pipe, "\n{END_MARK}").expect("cannot write to the pipe");
    let report = log.lines.iter().take_while(|line| line != END_MARK);
    let mut lines = Vec::from_iter(report.filter(|line| !line.is_empty()));
    lines.truncate(MAX_LINES);
    lines
}
