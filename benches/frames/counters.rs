//! Counts heap allocations, and the crate's driver calls.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use log::{Level, LevelFilter, Log, Metadata, Record};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);
static WAITS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

struct CountingAllocator;

// SAFETY: `System` does the work. The provided `realloc` and `alloc_zeroed` go through `alloc`.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`, through `alloc`.
        unsafe { System.dealloc(start, layout) }
    }
}

/// Allocations by Rust code so far. The drivers' own are not seen.
pub fn allocations() -> usize {
    ALLOCATIONS.load(Relaxed)
}

struct CountingLogger;

impl Log for CountingLogger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        if record.target() == "cuda_interop::driver_call" {
            CALLS.fetch_add(1, Relaxed);
            WAITS.fetch_add(
                record.args().to_string().contains("Synchronize").into(),
                Relaxed,
            );
        } else if record.level() <= Level::Warn {
            eprintln!("[{} {}] {}", record.level(), record.target(), record.args());
        }
    }

    fn flush(&self) {}
}

pub fn install_logger() {
    log::set_logger(&CountingLogger).expect("the benchmark has no other logger");
    log::set_max_level(LevelFilter::Warn);
}

#[derive(Clone, Copy)]
pub struct DriverCalls {
    pub all: usize,
    /// Those that wait for the GPU on the host.
    pub waits: usize,
}

/// Counts the crate's driver calls during `work`. Tracing is slow and allocates, so do not time it.
pub fn trace<T>(work: impl FnOnce() -> T) -> (T, DriverCalls) {
    log::set_max_level(LevelFilter::Trace);
    let result = work();
    log::set_max_level(LevelFilter::Warn);
    (
        result,
        DriverCalls {
            all: CALLS.swap(0, Relaxed),
            waits: WAITS.swap(0, Relaxed),
        },
    )
}
