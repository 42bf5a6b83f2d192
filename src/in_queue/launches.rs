//! The launches that a pass has collected, and their route through a hand-over.

use super::PassFunction;
use super::operand::Operand;
use crate::driver::{
    ArgumentStore, Intent, LaunchArgs, LaunchConfig, MemoryUse, StoredArguments, Stream,
};
use crate::error::{Error, Result};
use crate::graphics::{HandedOver, hand_over_for};
use smallvec::SmallVec;
use std::ops::Range;

/// A pass with more resources than this allocates.
pub(super) const USUAL_MEMBERS: usize = 32;

/// The resources of a pass. The two lists have the same order.
#[derive(Default)]
pub(super) struct Members<'p> {
    pub resources: SmallVec<[HandedOver<'p>; USUAL_MEMBERS]>,
    pub operands: SmallVec<[&'p Operand; USUAL_MEMBERS]>,
}

impl Members<'_> {
    /// Finds the member that has lent an argument of `kernel`.
    fn find(&self, memory: &MemoryUse<'_>, kernel: &str) -> Result<Use> {
        let has_lent = |it: &&Operand| std::ptr::eq(&it.lent.uses, memory.tracker);
        if let Some(member) = self.operands.iter().position(has_lent) {
            let intent = memory.intent;
            return Ok(Use { member, intent });
        }
        let problem = match memory.tracker.refuse_if_of_a_pass() {
            Ok(()) => {
                "is CUDA's own memory or a mapped resource, which the renderer's queue cannot \
                 reach. Keep the data in a shared buffer or image"
            }
            Err(_) => "was lent by another pass. Add its resource to this one",
        };
        Err(Error::invalid(format!(
            "an argument of kernel `{kernel}` {problem}, and pass what `Pass::add` lends of it"
        )))
    }
}

/// What one launch does with one member of its pass.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub member: usize,
    pub intent: Intent,
}

/// A launch that has been checked.
pub(super) struct Launch {
    pub function: PassFunction,
    pub config: LaunchConfig,
    pub arguments: StoredArguments,
    /// Its part of [`Launches::uses`].
    uses: Range<usize>,
}

/// The launches of one pass. Clearing it keeps its memory.
#[derive(Default)]
pub(super) struct Launches {
    pub list: Vec<Launch>,
    uses: Vec<Use>,
    pub arguments: ArgumentStore,
}

impl Launches {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.uses.clear();
        self.arguments.clear();
    }

    /// Checks a launch, and adds it unless it has no blocks.
    pub fn push<Forms>(
        &mut self,
        function: &PassFunction,
        config: LaunchConfig,
        arguments: impl LaunchArgs<Forms>,
        members: &Members<'_>,
    ) -> Result<()> {
        let name = function.name();
        let limit = function.0.shared_memory_limit;
        if config.shared_bytes > limit {
            let what = format!("the dynamic shared memory of kernel `{name}`, in a pass,");
            return Err(Error::TooLarge { what, limit });
        }
        // The entries of a refused launch stay in the list of uses, where no launch refers to them.
        let first_use = self.uses.len();
        let accept = |uses: &[MemoryUse<'_>]| {
            for memory in uses {
                self.uses.push(members.find(memory, name)?);
            }
            Ok(())
        };
        let kernel = &function.0.in_cuda;
        let arguments = self
            .arguments
            .check_and_keep(kernel, config, arguments, accept)?;
        if !config.grid().contains(&0) {
            self.list.push(Launch {
                function: function.clone(),
                config,
                arguments,
                uses: first_use..self.uses.len(),
            });
        }
        Ok(())
    }

    pub fn uses_of(&self, launch: &Launch) -> &[Use] {
        &self.uses[launch.uses.clone()]
    }

    /// Notes in each member what the launches in `range` do with it.
    pub fn note_intents(&self, range: Range<usize>, members: &mut Members<'_>) {
        members.resources.iter_mut().for_each(|it| it.intent = None);
        for each in self.list[range].iter().flat_map(|it| self.uses_of(it)) {
            strengthen(&mut members.resources[each.member].intent, each.intent);
        }
    }

    /// Runs the launches in `range` on `stream`, between a map and an unmap of what they use.
    pub fn hand_over(
        &self,
        range: Range<usize>,
        members: &mut Members<'_>,
        stream: &Stream,
    ) -> Result<()> {
        self.note_intents(range.clone(), members);
        let operands = &members.operands;
        hand_over_for(&mut members.resources, stream, |mapped| {
            self.list[range].iter().try_for_each(|launch| {
                let uses = self.uses_of(launch).iter().flat_map(|each| {
                    let memory = mapped[each.member].resource.tracked();
                    let descriptors = &operands[each.member].descriptors;
                    [memory, descriptors].map(|it| it.uses.use_for(each.intent))
                });
                let module = &launch.function.0.module;
                let variables = module
                    .has_writable_variables
                    .then(|| module.in_cuda.launches());
                let uses = uses.chain(variables.map(|it| it.use_for(Intent::Write)));
                let arguments = (&self.arguments, &launch.arguments);
                let kernel = &launch.function.0.in_cuda;
                // SAFETY: `push` has checked the launch, its memory is mapped, and the kernel is of
                // this connection. The caller of `Pass::launch` has vouched for the rest.
                unsafe { kernel.launch_stored(stream, launch.config, arguments, uses) }
            })
        })
    }
}

/// Makes `noted` cover `intent` too.
pub(super) fn strengthen(noted: &mut Option<Intent>, intent: Intent) {
    if *noted != Some(Intent::Write) {
        *noted = Some(intent);
    }
}
