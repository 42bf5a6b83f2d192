//! Imports on the stand-in, which takes any file for memory or a semaphore, and closes it with the
//! object.

use crate::harness::prelude::*;
use std::fs;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

tests! {
    [StandIn]
        memory_closes_its_fd_once,
        a_semaphore_closes_its_fd_once,
        a_failed_import_closes_its_fd,
        an_import_that_is_tried_again_has_an_open_fd,
        offsets_add_up,
        bad_ranges_are_refused,
        a_buffer_outlives_its_memory,
        a_semaphore_orders_two_streams;
}

const WORDS: usize = 1024;
const BYTES: usize = 4 * WORDS;

/// A file that holds `ramp(WORDS)`.
struct Exported(PathBuf);

impl Exported {
    fn new() -> Fallible<Self> {
        let path = std::env::temp_dir()
            .canonicalize()?
            .join(format!("cuda-interop-import-{}", std::process::id()));
        fs::write(&path, bytemuck::cast_slice(&ramp(WORDS)))?;
        Ok(Self(path))
    }

    fn fd(&self) -> OwnedFd {
        fs::File::open(&self.0).unwrap().into()
    }

    fn open_fds(&self) -> usize {
        let targets = fs::read_dir("/proc/self/fd")
            .unwrap()
            .filter_map(|fd| fs::read_link(fd.ok()?.path()).ok());
        targets.filter(|target| *target == self.0).count()
    }

    fn memory(&self, offset: usize) -> Result<ExternalMemory> {
        let desc =
            ExternalMemoryDesc::new(MemoryHandle::OpaqueFd(self.fd()), BYTES).with_offset(offset);
        // SAFETY: the stand-in takes a file for memory, and this one has that size.
        unsafe { ExternalMemory::import(&context()?, desc) }
    }

    fn semaphore(&self, handle: fn(OwnedFd) -> SemaphoreHandle) -> Result<ExternalSemaphore> {
        // SAFETY: the stand-in takes any file for a semaphore.
        unsafe { ExternalSemaphore::import(&context()?, handle(self.fd())) }
    }
}

impl Drop for Exported {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

fn words(memory: &ExternalMemory, offset: usize, len: usize) -> Result<DeviceBuffer<u32>> {
    // SAFETY: the stand-in gives each buffer memory of its own.
    unsafe { memory.buffer::<u32>(offset, len) }
}

fn memory_closes_its_fd_once() -> Fallible {
    let file = Exported::new()?;
    let memory = file.memory(0)?;
    assert_eq!(file.open_fds(), 1, "the crate closed what the driver owns");
    drop(memory);
    assert_eq!(file.open_fds(), 0);
    Ok(())
}

fn a_semaphore_closes_its_fd_once() -> Fallible {
    let file = Exported::new()?;
    let semaphores = [
        file.semaphore(SemaphoreHandle::OpaqueFd)?,
        file.semaphore(SemaphoreHandle::TimelineFd)?,
    ];
    assert_eq!(file.open_fds(), 2, "the crate closed what the driver owns");
    drop(semaphores);
    assert_eq!(file.open_fds(), 0);
    Ok(())
}

/// A second close would abort a debug build.
fn a_failed_import_closes_its_fd() -> Fallible {
    let file = Exported::new()?;
    let driver = stand_in().unwrap();
    driver.fail("cuImportExternalMemory", ErrorCode::OUT_OF_MEMORY);
    assert!(file.memory(0).is_err());
    driver.fail("cuImportExternalSemaphore", ErrorCode::OUT_OF_MEMORY);
    assert!(file.semaphore(SemaphoreHandle::TimelineFd).is_err());
    // These fail before the driver has seen the descriptor.
    let _context = context()?;
    driver.fail("cuCtxPushCurrent_v2", ErrorCode::UNKNOWN);
    assert!(file.memory(0).is_err());
    driver.fail("cuCtxPushCurrent_v2", ErrorCode::UNKNOWN);
    assert!(file.semaphore(SemaphoreHandle::OpaqueFd).is_err());
    assert!(
        file.memory(BYTES + 256)
            .and_then(|memory| words(&memory, 0, 1))
            .is_err()
    );
    assert_eq!(file.open_fds(), 0);
    Ok(())
}

/// A lack of memory releases what was dropped, and then the import runs a second time.
fn an_import_that_is_tried_again_has_an_open_fd() -> Fallible {
    let file = Exported::new()?;
    let stream = stream()?;
    let driver = stand_in().unwrap();
    // The stream is still busy with the buffer, so the drop cannot release it.
    let drop_a_busy_buffer = || DeviceBuffer::<u32>::zeroed(&stream, 4).map(drop);

    drop_a_busy_buffer()?;
    driver.fail("cuImportExternalMemory", ErrorCode::OUT_OF_MEMORY);
    let memory = file.memory(0)?;
    assert_eq!(file.open_fds(), 1);
    assert_eq!(words(&memory, 0, 4)?.to_vec(&stream)?, ramp(4));
    drop(memory);
    stream.context().synchronize()?;

    drop_a_busy_buffer()?;
    driver.fail("cuImportExternalSemaphore", ErrorCode::OUT_OF_MEMORY);
    file.semaphore(SemaphoreHandle::OpaqueFd)?.destroy()?;

    drop_a_busy_buffer()?;
    driver.keep_failing("cuImportExternalMemory", ErrorCode::OUT_OF_MEMORY);
    assert_fails!(file.memory(0), error if error.kind() == ErrorKind::OutOfMemory);
    driver.cancel_failure();
    assert_eq!(file.open_fds(), 0);
    Ok(())
}

fn offsets_add_up() -> Fallible {
    let memory = Exported::new()?.memory(512)?;
    assert_eq!(
        words(&memory, 256, 100)?.view().to_vec(&stream()?)?,
        ramp(WORDS)[192..292]
    );
    Ok(())
}

fn bad_ranges_are_refused() -> Fallible {
    let memory = Exported::new()?.memory(512)?;
    let room = WORDS - 128;
    assert_eq!(words(&memory, 0, room)?.len(), room);
    let log = record(|| {
        for (offset, len) in [
            (0, room + 1),
            (256, room),
            (BYTES, 1),
            (usize::MAX - 255, 1),
            (0, usize::MAX),
            (2, 1),
        ] {
            assert!(
                words(&memory, offset, len).is_err(),
                "{len} words at {offset}"
            );
        }
        Ok(())
    })?;
    assert_eq!(log.count("GetMappedBuffer"), 0);
    Ok(())
}

fn a_buffer_outlives_its_memory() -> Fallible {
    let file = Exported::new()?;
    let stream = stream()?;
    let mut buffer = words(&file.memory(0)?, 0, 4)?;
    assert_eq!(
        (file.open_fds(), buffer.view().to_vec(&stream)?),
        (1, ramp(4))
    );
    buffer.fill(&stream, 7)?;
    buffer.destroy()?;
    stream.context().synchronize()?;
    assert_eq!(file.open_fds(), 0);
    Ok(())
}

fn a_semaphore_orders_two_streams() -> Fallible {
    let first = stream()?;
    let second = stream()?;
    let semaphore = Exported::new()?.semaphore(SemaphoreHandle::TimelineFd)?;
    let kernels = Kernels::new(first.context())?;
    kernels.delay(&first)?;
    // SAFETY: the value rises, and is signalled before it is waited for.
    unsafe {
        semaphore.signal(&first, 5)?;
        assert!(!first.is_idle()?);
        semaphore.wait(&second, 5)?;
    }
    second.synchronize()?;
    assert!(first.is_idle()?);
    Ok(())
}
