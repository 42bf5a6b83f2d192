//! The launches of a pass, and the two ways to run those that follow each other.

use super::PassFunction;
use super::operand::Operand;
use super::renderer::{TargetImage, functions};
use crate::driver::{
    ArgumentStore, Intent, LaunchArgs, LaunchConfig, MemoryUse, StoredArguments, Stream,
};
use crate::error::{Error, Result};
use crate::graphics::{HandedOver, hand_over_for};
use crate::vulkan::VulkanDevice;
use ash::vk::{self, AccessFlags, PipelineStageFlags};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// A pass with more resources than this allocates.
const USUAL_MEMBERS: usize = 32;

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
            Err(_) => "was lent by another pass. Use the resource again",
        };
        Err(Error::invalid(format!(
            "an argument of kernel `{kernel}` {problem}, and pass what `Pass::add` lends of it"
        )))
    }
}

/// What one launch does with one member of its pass.
#[derive(Clone, Copy)]
struct Use {
    member: usize,
    intent: Intent,
}

/// A launch that has been checked.
struct Launch {
    function: PassFunction,
    config: LaunchConfig,
    arguments: StoredArguments,
    /// Its part of [`Launches::uses`].
    uses: Range<usize>,
}

/// The launches of one pass. Clearing it keeps its memory.
#[derive(Default)]
pub(super) struct Launches {
    list: Vec<Launch>,
    uses: Vec<Use>,
    arguments: ArgumentStore,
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
        let arguments = (self.arguments).check_and_keep(kernel, config, arguments, accept)?;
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

    fn uses_of(&self, launch: &Launch) -> &[Use] {
        &self.uses[launch.uses.clone()]
    }

    /// Notes in each member what the launches in `range` do with it.
    fn note_intents(&self, range: Range<usize>, members: &mut Members<'_>) {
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
fn strengthen(noted: &mut Option<Intent>, intent: Intent) {
    if *noted != Some(Intent::Write) {
        *noted = Some(intent);
    }
}

/// Launches that follow each other with none of the renderer's commands between them, on their way
/// into the queue.
pub(crate) struct Run<'a> {
    launches: &'a Launches,
    range: Range<usize>,
    /// Each image that they use, and whether any of them writes it.
    images: SmallVec<[(&'a dyn TargetImage, Intent); USUAL_MEMBERS]>,
    members: usize,
}

impl<'a> Run<'a> {
    pub(super) fn new<'p: 'a>(
        launches: &'a Launches,
        range: Range<usize>,
        members: &mut Members<'p>,
    ) -> Self {
        launches.note_intents(range.clone(), members);
        let images = std::iter::zip(&members.operands, &members.resources)
            .filter_map(|(&operand, resource)| operand.image().zip(resource.intent));
        Self {
            launches,
            range,
            images: images.collect(),
            members: members.operands.len(),
        }
    }

    /// The images that it uses, each with whether it is written.
    ///
    /// # Panics
    /// Unless they are of the type `I`, which is the one that their renderer makes.
    pub fn images<I: TargetImage>(&self) -> impl Iterator<Item = (&'a I, Intent)> + Clone {
        self.images.iter().map(|&(image, intent)| {
            let image = (image as &dyn std::any::Any).downcast_ref();
            (image.expect("a pass's images are of one renderer"), intent)
        })
    }

    /// Records the launches. Barriers order them against all other commands, and against each other
    /// where they depend.
    ///
    /// # Safety
    /// `commands` is being recorded for the queue of the pass's connection, and is submitted, if at
    /// all, before the pass ends. By then each image is in the `GENERAL` layout, or in one for
    /// sampling if it is only read.
    pub unsafe fn record(&self, vulkan: &VulkanDevice, commands: vk::CommandBuffer) {
        const KERNELS: Scope = Scope {
            stages: PipelineStageFlags::COMPUTE_SHADER,
            writes: AccessFlags::SHADER_WRITE,
            reads: AccessFlags::SHADER_READ,
        };
        const EVERYTHING: Scope = Scope {
            stages: PipelineStageFlags::ALL_COMMANDS,
            writes: AccessFlags::MEMORY_WRITE,
            reads: AccessFlags::MEMORY_READ,
        };
        let launches = self.launches;
        let mut overlapping = Overlapping::new(self.members);
        // SAFETY: the caller vouches for the command buffer. The pass keeps each kernel and each
        // resource until it ends, and their drops wait for what has been submitted by then.
        unsafe {
            record_barrier(vulkan, commands, EVERYTHING, KERNELS);
            for launch in &launches.list[self.range.clone()] {
                if overlapping.must_end_for(launch, launches.uses_of(launch)) {
                    record_barrier(vulkan, commands, KERNELS, KERNELS);
                }
                record_launch(vulkan, commands, launch, &launches.arguments);
            }
            record_barrier(vulkan, commands, KERNELS, EVERYTHING);
        }
    }
}

/// What the launches since the last barrier use. The GPU runs those at the same time.
struct Overlapping {
    /// What they do with each member of the pass.
    intents: SmallVec<[Option<Intent>; USUAL_MEMBERS]>,
    /// The addresses of their modules that have variables.
    modules: SmallVec<[usize; USUAL_MEMBERS]>,
}

impl Overlapping {
    fn new(members: usize) -> Self {
        Self {
            intents: SmallVec::from_elem(None, members),
            modules: SmallVec::new(),
        }
    }

    /// Adds a launch, and tells whether it needs a barrier before it.
    fn must_end_for(&mut self, launch: &Launch, uses: &[Use]) -> bool {
        let module = &launch.function.0.module;
        let variables = (module.has_writable_variables).then(|| Arc::as_ptr(module).addr());
        let conflicts = |each: &Use| match self.intents[each.member] {
            Some(earlier) => earlier == Intent::Write || each.intent == Intent::Write,
            None => false,
        };
        let depends =
            uses.iter().any(conflicts) || variables.is_some_and(|it| self.modules.contains(&it));
        if depends {
            self.intents.fill(None);
            self.modules.clear();
        }
        for each in uses {
            strengthen(&mut self.intents[each.member], each.intent);
        }
        self.modules.extend(variables);
        depends
    }
}

/// The commands on one side of a barrier.
#[derive(Clone, Copy)]
struct Scope {
    stages: PipelineStageFlags,
    writes: AccessFlags,
    reads: AccessFlags,
}

/// Has the commands of `later` wait for those of `earlier`, and see what those wrote.
///
/// # Safety
/// `commands` is being recorded.
unsafe fn record_barrier(
    vulkan: &VulkanDevice,
    commands: vk::CommandBuffer,
    earlier: Scope,
    later: Scope,
) {
    let memory = [vk::MemoryBarrier::default()
        .src_access_mask(earlier.writes)
        .dst_access_mask(later.reads | later.writes)];
    let (device, flags) = (&vulkan.device, vk::DependencyFlags::empty());
    // SAFETY: the caller vouches for the command buffer.
    unsafe {
        device.cmd_pipeline_barrier(
            commands,
            earlier.stages,
            later.stages,
            flags,
            &memory,
            &[],
            &[],
        )
    };
}

/// Records one launch, whose arguments are in `store`.
///
/// # Safety
/// `commands` is being recorded, on the kernel's device. The kernel and its memory live until it has
/// run.
unsafe fn record_launch(
    vulkan: &VulkanDevice,
    commands: vk::CommandBuffer,
    launch: &Launch,
    store: &ArgumentStore,
) {
    let pointers = store.pointers(&launch.arguments);
    let [grid_dim_x, grid_dim_y, grid_dim_z] = launch.config.grid().map(|it| it as u32);
    let [block_dim_x, block_dim_y, block_dim_z] = launch.config.block().map(|it| it as u32);
    let info = vk::CuLaunchInfoNVX {
        function: launch.function.0.in_queue,
        grid_dim_x,
        grid_dim_y,
        grid_dim_z,
        block_dim_x,
        block_dim_y,
        block_dim_z,
        shared_mem_bytes: launch.config.shared_bytes as u32,
        param_count: pointers.len(),
        p_params: pointers.as_ptr().cast(),
        ..Default::default()
    };
    // SAFETY: the launch has been checked against its kernel, and the driver only copies from the
    // pointers. The caller vouches for the rest.
    unsafe { (functions(vulkan).launches.cmd_cu_launch_kernel_nvx)(commands, &info) };
}
