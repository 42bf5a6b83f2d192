//! Another library's memory, lent for the length of a closure.

use super::{DeviceView, DeviceViewMut, PitchLayout, RawView, Tracked};
use crate::driver::{Stream, UseTracker};
use crate::error::{Error, Result, log_failure};
use crate::sys::CUdeviceptr;
use bytemuck::Pod;

macro_rules! foreign_view {
    ($view:ident, $access:literal) => {
        impl<T: Pod, const D: usize> $view<'_, T, D> {
            /// Lends packed memory of another library to `body`. See
            /// [`with_raw_layout`](Self::with_raw_layout).
            ///
            /// # Safety
            /// As for `with_raw_layout`.
            pub unsafe fn with_raw_parts<R>(
                stream: &Stream,
                address: CUdeviceptr,
                size: [usize; D],
                body: impl FnOnce($view<'_, T, D>) -> Result<R>,
            ) -> Result<R> {
                // SAFETY: the caller's promises are the same.
                unsafe {
                    Self::with_raw_layout(stream, address, PitchLayout::packed::<T>(size)?, body)
                }
            }

            /// Lends memory of another library to `body`.
            ///
            /// `stream` is the one on which that library uses the memory. Work that `body` queues,
            /// on any stream, runs after what `stream` holds now; and what `stream` gets later runs
            /// after that work, also if `body` fails.
            ///
            /// # Safety
            /// - `address` and `layout` describe device memory of the stream's context, whose other
            ///   uses are all on `stream`, or ordered with it. It stays allocated until the work
            ///   queued on `stream` at the return ends.
            #[doc = concat!("- Nothing else ", $access, " it during the call.")]
            pub unsafe fn with_raw_layout<R>(
                stream: &Stream,
                address: CUdeviceptr,
                layout: PitchLayout<D>,
                body: impl FnOnce($view<'_, T, D>) -> Result<R>,
            ) -> Result<R> {
                layout.check_holds::<T>(address)?;
                // SAFETY: the caller vouches for the memory, and the view cannot leave `body`.
                lend(stream, address, layout, |raw_view| {
                    body(unsafe { $view::wrap(raw_view) })
                })
            }
        }
    };
}
foreign_view!(DeviceView, "writes");
foreign_view!(DeviceViewMut, "reads or writes");

fn lend<const D: usize, R>(
    stream: &Stream,
    address: CUdeviceptr,
    layout: PitchLayout<D>,
    body: impl FnOnce(RawView<'_, D>) -> Result<R>,
) -> Result<R> {
    if (address == 0 && !layout.is_empty()) || address.checked_add(layout.span() as u64).is_none() {
        return Err(Error::invalid(format!(
            "{} bytes cannot start at {address:#x}. Pass the address of live device memory",
            layout.span()
        )));
    }
    let mut loan = Loan {
        tracked: Tracked::with_uses(UseTracker::lent_on(stream)),
        stream,
        returned: false,
    };
    loan.order_after_all_uses()?;
    let result = body(RawView::new(address, layout, Some(&loan.tracked)));
    loan.returned = true;
    let gathered = loan.order_after_all_uses();
    result.and_then(|value| gathered.map(|()| value))
}

struct Loan<'a> {
    tracked: Tracked,
    stream: &'a Stream,
    returned: bool,
}

impl Loan<'_> {
    fn order_after_all_uses(&self) -> Result<()> {
        let _current = self.stream.context().make_current()?;
        self.tracked.uses.order_after_all_uses(self.stream)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if !self.returned {
            log_failure(
                "order another library's stream",
                self.order_after_all_uses(),
            );
        }
    }
}
