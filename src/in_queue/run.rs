//! Records launches in a Vulkan command buffer, with the barriers that they need.

use super::launches::{Launch, Launches, Members, USUAL_MEMBERS, Use, strengthen};
use super::renderer::{TargetImage, functions};
use crate::driver::{ArgumentStore, Intent};
use crate::vulkan::VulkanDevice;
use ash::vk::{self, AccessFlags, PipelineStageFlags};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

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
        let variables = module
            .has_writable_variables
            .then(|| Arc::as_ptr(module).addr());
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
