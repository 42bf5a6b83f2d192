//! Counts heap allocations and the library's driver calls, since a steady frame must neither
//! allocate nor wait on the host.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use log::{LevelFilter, Log, Metadata, Record};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);
static WAITS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// The system's allocator, with a count of its allocations.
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

/// The number of allocations by Rust code so far. The drivers' own are not seen.
pub fn allocations() -> usize {
    ALLOCATIONS.load(Relaxed)
}

/// Counts the records in which the library traces its driver calls, and passes the others on.
struct CountingLogger {
    warnings: env_logger::Logger,
}

impl Log for CountingLogger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        if record.target() == "cuda_interop::driver_call" {
            CALLS.fetch_add(1, Relaxed);
            if record.args().to_string().contains("Synchronize") {
                WAITS.fetch_add(1, Relaxed);
            }
        } else {
            self.warnings.log(record);
        }
    }

    fn flush(&self) {}
}

/// Installs the logger that `trace` counts with. It prints warnings and errors.
pub fn install_logger() {
    let warnings = env_logger::Builder::new()
        .filter_level(LevelFilter::Warn)
        .build();
    log::set_boxed_logger(Box::new(CountingLogger { warnings }))
        .expect("the benchmark has no other logger");
    log::set_max_level(LevelFilter::Warn);
}

/// The numbers of driver calls that the library made.
#[derive(Clone, Copy)]
pub struct DriverCalls {
    pub all: usize,
    /// The calls that wait for the GPU on the host.
    pub waits: usize,
}

/// Counts the library's driver calls during `work`. Tracing is slow and allocates, so do not time
/// it.
pub fn trace<T>(work: impl FnOnce() -> T) -> (T, DriverCalls) {
    log::set_max_level(LevelFilter::Trace);
    let result = work();
    log::set_max_level(LevelFilter::Warn);
    let calls = DriverCalls {
        all: CALLS.swap(0, Relaxed),
        waits: WAITS.swap(0, Relaxed),
    };
    (result, calls)
}
