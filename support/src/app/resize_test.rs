//! The option `--resize-test`, which shows that an example survives new sizes. The program resizes
//! its own window, which needs no window manager.

use std::time::{Duration, Instant};

use winit::dpi::PhysicalSize;
use winit::window::Window;

use crate::{Fallible, Size};

/// The longest wait for a new size, since a window manager may ignore a request.
const PATIENCE: Duration = Duration::from_secs(2);
const RESIZES: usize = 4;
/// The shortest run: one frame at the first size, and one after each resize.
pub const MIN_FRAMES: u32 = RESIZES as u32 + 1;

/// Requests a few sizes at even intervals of a run, and counts those that were drawn.
pub struct ResizeTest {
    sizes: [Size; RESIZES],
    frames: u32,
    requested: usize,
    /// The size to be drawn next, and when to stop waiting for it.
    pending: Option<(Size, Instant)>,
    last_drawn: Size,
    changes: u32,
}

impl ResizeTest {
    pub fn new(start: Size, frames: u32) -> Self {
        let Size { width, height } = start;
        Self {
            // The last size is the first, so that `--png` gives the size that `--size` asked for.
            sizes: [
                Size::new(width / 2 + 1, height / 3 + 1),
                Size::new(1, 1),
                Size::new(width + 67, height + 33),
                start,
            ],
            frames,
            requested: 0,
            pending: None,
            last_drawn: start,
            changes: 0,
        }
    }

    /// Makes the request that is due before `frame`, and tells whether drawing must wait for it.
    pub fn holds_back(&mut self, frame: u32, window: &Window, current: Size) -> bool {
        if let Some((size, deadline)) = self.pending {
            if current != size && Instant::now() < deadline {
                return true;
            }
            self.pending = None;
            return false;
        }
        let due = self.frames / MIN_FRAMES * (self.requested as u32 + 1);
        match self.sizes.get(self.requested) {
            Some(&size) if frame >= due => {
                // The outcome arrives as a `Resized` event.
                let _ = window.request_inner_size(PhysicalSize::new(size.width, size.height));
                self.requested += 1;
                self.pending = Some((size, Instant::now() + PATIENCE));
                true
            }
            _ => false,
        }
    }

    /// Notes that a frame of `size` was drawn.
    pub fn drew(&mut self, size: Size) {
        if size != self.last_drawn {
            self.changes += 1;
        }
        self.last_drawn = size;
    }

    /// Fails if no frame was drawn at a new size.
    pub fn finish(self) -> Fallible {
        if self.changes == 0 {
            return Err("--resize-test: no frame was drawn at a new size".into());
        }
        println!("drew through {} resizes", self.changes);
        Ok(())
    }
}
