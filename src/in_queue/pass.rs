//! A pass: it borrows resources, checks and collects launches, and submits them among the renderer's
//! own commands.

use super::launches::Members;
use super::operand::Operand;
use super::renderer::{Renderer, TargetImage};
use super::run::Run;
use super::{Launcher, PassFunction, PassMember};
use crate::driver::{LaunchArgs, LaunchConfig};
use crate::error::{Error, Result};
use crate::graphics::{GraphicsResource, HandedOver};
use crate::sys::refuse_forked_child;
use std::ops::Range;

/// Launches, and command buffers of the renderer's, that are submitted together. It comes from
/// [`Launcher::begin`].
///
/// None of them runs before [`submit`](Self::submit), so a pass that is dropped has changed no
/// contents. Each launch then sees what was written before it, in this pass or an earlier submission,
/// and all that comes after it sees what it wrote. Launches that do not depend on each other may
/// overlap. Your command buffers need the same barriers among themselves as in any submission.
///
/// A run of launches between two command buffers treats a resource's [`Access`](crate::Access) as a
/// map does: one that writes to a `WriteDiscard` resource must write all of it.
#[must_use = "a pass does nothing until it is submitted"]
pub struct Pass<'p, C> {
    launcher: &'p mut Launcher<C>,
    members: Members<'p>,
}

impl<'p, C> Pass<'p, C> {
    pub(super) fn new(launcher: &'p mut Launcher<C>) -> Self {
        Self {
            launcher,
            members: Members::default(),
        }
    }

    /// Puts a command buffer after all that the pass holds so far.
    pub(crate) fn push_commands(&mut self, commands: C) {
        let launches_before = self.launcher.launches.len();
        self.launcher.appended.push((launches_before, commands));
    }
}

impl<'p, C: 'static> Pass<'p, C> {
    /// Borrows a resource until the pass ends, and lends it for launches.
    ///
    /// It is a long-lived buffer or image of this connection, or a registered image. Nothing is
    /// mapped or copied here, and the renderer's command buffers in this pass may use it too. The
    /// first use of a registered wgpu texture submits its zeroing, if wgpu still owes that.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if it is of another connection, or its image is a member already.
    /// - [`Error::Unsupported`] if it is a registered buffer, to which wgpu gives no address.
    /// - Those of [`GraphicsResource::map`], if it still owes the unmap of a forgotten guard.
    pub fn add<K>(&mut self, resource: &'p mut GraphicsResource<K>) -> Result<PassMember<'p, K>> {
        let Launcher {
            connection,
            renderer,
            ..
        } = &*self.launcher;
        if !resource.is_behind(&connection.gate) {
            return Err(Error::invalid(
                "the resource is of another connection than the pass. Make the launcher from the \
                 connection that made the resource, or from a clone of it",
            ));
        }
        let access = resource.access();
        let (resource, operand) = resource.lend_to_pass(|label, shape, in_cuda| {
            let target = renderer.target(label)?;
            Ok(Operand::new(connection, target, shape, in_cuda))
        })?;
        let mut others = self.members.operands.iter().filter_map(|it| it.image());
        let is_known = |image: &dyn TargetImage| others.any(|other| image.is_same_as(other));
        if operand.image().is_some_and(is_known) {
            return Err(Error::invalid(
                "the pass has this texture already, through another resource, and could not order \
                 the uses of the two. Register it once",
            ));
        }
        operand.trim();
        self.members.resources.push(HandedOver::new(resource));
        self.members.operands.push(operand);
        Ok(PassMember::new(operand, access, self.launcher.route()))
    }

    /// Adds a launch. It takes what [`Function::launch`](crate::Function::launch) does, but all memory
    /// must be lent by a member of this pass.
    ///
    /// It waits for the earlier launches that write what it uses, or use what it writes. For that, a
    /// resource counts as a whole, and so do a module's `__device__` variables.
    ///
    /// # Errors
    /// After an error, the pass is as it was.
    /// - [`Error::ArgumentCount`] or [`Error::ArgumentSize`] if the arguments do not fit the kernel.
    /// - [`Error::TooLarge`] or [`Error::InvalidArgument`] if `config` exceeds a limit of the GPU or
    ///   of the kernel. A pass allows 48 KiB of shared memory in all, and 4 KiB of arguments.
    /// - [`Error::InvalidArgument`] if an argument is CUDA's own memory, or is not from this pass, or
    ///   if the kernel is of another connection or route.
    ///
    /// # Safety
    /// As for `Function::launch`. A bare address or handle comes from a view, texture or surface that
    /// is also passed to this launch, perhaps as [`Indirect`](crate::kernel::Indirect). The kernel
    /// needs no cluster and no cooperative launch. A fault in it may lose the graphics device.
    pub unsafe fn launch<Forms>(
        &mut self,
        function: &PassFunction,
        config: LaunchConfig,
        arguments: impl LaunchArgs<Forms>,
    ) -> Result<()> {
        self.launcher.check_function(function)?;
        let launches = &mut self.launcher.launches;
        launches.push(function, config, arguments, &self.members)
    }

    /// Submits it all to the connection's queue. The host waits for nothing, unless a map would.
    ///
    /// # Errors
    /// [`Error::Graphics`] if the graphics API fails, or refuses a command buffer. On
    /// [`Route::HandOver`](super::Route::HandOver) there are those of a map and a launch too. What
    /// came before the failure may have been submitted.
    pub fn submit(self) -> Result<()> {
        self.submit_ending_with(|renderer, commands| match commands.is_empty() {
            true => Ok(()),
            false => renderer.submit(commands),
        })
    }

    /// Submits it all, but leaves the last command buffers to `end`. In Vulkan's queue, those are all
    /// of them.
    pub(super) fn submit_ending_with(
        mut self,
        end: impl FnOnce(&mut dyn Renderer<C>, &mut Vec<C>) -> Result<()>,
    ) -> Result<()> {
        refuse_forked_child()?;
        let Launcher {
            launches,
            appended,
            pending,
            renderer,
            stream,
            ..
        } = &mut *self.launcher;
        renderer.begin_submission()?;
        let mut send = |range: Range<usize>, pending: &mut Vec<C>| {
            if range.is_empty() {
                return Ok(());
            }
            let Some(stream) = stream else {
                return renderer.record(&Run::new(launches, range, &mut self.members), pending);
            };
            if !pending.is_empty() {
                renderer.submit(pending)?;
            }
            launches.hand_over(range, &mut self.members, stream)
        };
        let mut sent = 0;
        for (launches_before, commands) in appended.drain(..) {
            send(sent..launches_before, pending)?;
            sent = launches_before;
            pending.push(commands);
        }
        send(sent..launches.len(), pending)?;
        end(&mut **renderer, pending)
    }

    /// The renderer's part in its launcher, and the route.
    pub(super) fn renderer(&self) -> (&dyn Renderer<C>, super::Route) {
        (&*self.launcher.renderer, self.launcher.route())
    }
}

impl<C> Drop for Pass<'_, C> {
    fn drop(&mut self) {
        self.launcher.clear();
    }
}

impl<C> std::fmt::Debug for Pass<'_, C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pass")
            .field("route", &self.launcher.route())
            .field("launches", &self.launcher.launches.len())
            .finish_non_exhaustive()
    }
}
