//! Another library's memory, lent for the length of a closure.
//!
//! That library knows nothing of this crate's streams, and may free the memory as soon as the loan
//! ends. So the loan is tied to the one stream on which the library uses the memory: it is ordered
//! before our work when the closure starts, and after our work when the closure ends.

use super::{DeviceView, DeviceViewMut, PitchLayout, RawView, Tracked};
use crate::driver::{Stream, UseTracker};
use crate::error::{Error, Result, log_failure};
use crate::sys::CUdeviceptr;
use bytemuck::Pod;

/// The constructors over foreign memory. `$access` is what others must not do to it meanwhile.
macro_rules! foreign_view_methods {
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

            /// Lends memory of another library to `body`, as a view.
            ///
            /// Pass as `stream` the stream on which that library uses the memory. The two
            /// libraries' work is then ordered in both directions:
            ///
            /// - What `body` queues on the view, on any stream, starts after the work that is
            ///   already on `stream`.
            /// - What is queued on `stream` after this call starts after the work of `body`. That
            ///   holds also if `body` fails.
            ///
            /// # Errors
            /// - [`Error::InvalidArgument`] if the layout's elements do not have the size of `T`,
            ///   or the memory cannot be at `address`, as when that is null.
            /// - [`Error::Misaligned`] if the address or a pitch is not aligned for `T`.
            /// - The error of `body`, or else a failure to order the streams.
            ///
            /// # Safety
            /// - `address` and `layout` describe device memory of the stream's context.
            /// - All other uses of the memory are on `stream`, or ordered with it.
            /// - The memory stays allocated until `stream` has finished the work that it holds when
            ///   this call returns.
            #[doc = concat!("- Nothing else ", $access, " it during the call.")]
            pub unsafe fn with_raw_layout<R>(
                stream: &Stream,
                address: CUdeviceptr,
                layout: PitchLayout<D>,
                body: impl FnOnce($view<'_, T, D>) -> Result<R>,
            ) -> Result<R> {
                layout.check_holds::<T>(address)?;
                lend(stream, address, layout, |raw_view| {
                    // SAFETY: the caller vouches for the memory, and the view cannot leave `body`.
                    body(unsafe { $view::wrap(raw_view) })
                })
            }
        }
    };
}
foreign_view_methods!(DeviceView, "writes");
foreign_view_methods!(DeviceViewMut, "reads or writes");

/// Checks that the memory can be at `address`, and runs `body` with a view of it.
fn lend<const D: usize, R>(
    stream: &Stream,
    address: CUdeviceptr,
    layout: PitchLayout<D>,
    body: impl FnOnce(RawView<'_, D>) -> Result<R>,
) -> Result<R> {
    let is_null = address == 0 && !layout.is_empty();
    let wraps_around = address.checked_add(layout.span() as u64).is_none();
    if is_null || wraps_around {
        return Err(Error::invalid(format!(
            "{} bytes cannot start at {address:#x}. Pass the address of live device memory",
            layout.span()
        )));
    }
    borrow_foreign(stream, |tracked| {
        body(RawView::new(address, layout, Some(tracked)))
    })
}

/// Runs `body` with a record for memory that another library uses on `stream`, between two orderings
/// of that stream.
pub(crate) fn borrow_foreign<R>(
    stream: &Stream,
    body: impl FnOnce(&Tracked) -> Result<R>,
) -> Result<R> {
    let mut loan = IncomingLoan {
        tracked: Tracked::with_uses(UseTracker::lent_on(stream)),
        stream,
        returned: false,
    };
    loan.order_after_all_uses()?;
    let result = body(&loan.tracked);
    loan.returned = true;
    let ordered = loan.order_after_all_uses();
    result.and_then(|value| ordered.map(|()| value))
}

/// Memory that another library has lent to this one. If the closure panics, the drop still orders
/// that library's stream after the work that the closure queued.
struct IncomingLoan<'a> {
    tracked: Tracked,
    stream: &'a Stream,
    /// Whether the closure has returned, after which `borrow_foreign` does the ordering and reports its
    /// error.
    returned: bool,
}

impl IncomingLoan<'_> {
    fn order_after_all_uses(&self) -> Result<()> {
        let _current = self.stream.context().make_current()?;
        self.tracked.uses.order_after_all_uses(self.stream)
    }
}

impl Drop for IncomingLoan<'_> {
    fn drop(&mut self) {
        if !self.returned {
            log_failure(
                "order another library's stream",
                self.order_after_all_uses(),
            );
        }
    }
}
