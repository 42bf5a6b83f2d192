//! A Vulkan semaphore that other APIs can import, and the signal that stands in for CUDA's.

use super::device::VulkanDevice;
use super::os_handles::{self, HandleSource, SEMAPHORE_HANDLE_TYPE};
use super::{Exporter, failed};
use crate::driver::{Context, Device};
use crate::error::Result;
use crate::external::ExternalSemaphore;
use crate::external::handle::OsHandle;
use crate::shared::{BackupSignal, CudaSync, SemaphorePair};
use crate::sys::refuse_forked_child;
use crate::util::lock;
use ash::khr::timeline_semaphore;
use ash::vk;
use std::sync::{Arc, Mutex};

/// Vulkan's side of the two semaphores that order a hand-over there and back.
pub(crate) type ExportedPair = SemaphorePair<ExportedSemaphore>;

/// How a semaphore holds its signals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SemaphoreKind {
    Binary,
    /// A counter, with which a GL ring's frames are measurably faster. Only an [`Exporter`] makes these.
    Timeline,
}

impl ExportedPair {
    /// Makes a pair, unless the device cannot export semaphores.
    pub fn new(vulkan: &Arc<VulkanDevice>, kind: SemaphoreKind) -> Result<Option<Self>> {
        if !vulkan.has_semaphores {
            return Ok(None);
        }
        Ok(Some(Self {
            to_renderer: ExportedSemaphore::new(vulkan, kind)?,
            to_cuda: ExportedSemaphore::new(vulkan, kind)?,
        }))
    }

    /// Makes a binary pair, and does [`import_into`](Self::import_into).
    pub fn shared_with(
        vulkan: &Arc<VulkanDevice>,
        cuda: &Context,
    ) -> Result<Option<(Self, CudaSync)>> {
        let Some(pair) = Self::new(vulkan, SemaphoreKind::Binary)? else {
            return Ok(None);
        };
        let sync = pair.import_into(cuda)?;
        Ok(Some((pair, sync)))
    }

    /// Makes CUDA's side of the pair. `cuda` is on the same GPU.
    pub(super) fn import_into(&self, cuda: &Context) -> Result<CudaSync> {
        Ok(CudaSync::Semaphores {
            pair: self.import(|semaphore| semaphore.import(cuda))?,
            turns: SemaphorePair::default(),
            backup: self.to_renderer.backup_signal(cuda.device()),
        })
    }
}

/// An exportable semaphore. Its holder drops it only when the device has finished with it.
pub(crate) struct ExportedSemaphore {
    pub raw: vk::Semaphore,
    pub kind: SemaphoreKind,
    /// The drop empties this, because a [backup signal](Self::backup_signal) may outlive the
    /// device.
    source: Arc<Mutex<Option<SemaphoreSource>>>,
}

/// What it takes to export a semaphore that is still alive.
struct SemaphoreSource {
    vulkan: Arc<VulkanDevice>,
    raw: vk::Semaphore,
    handles: HandleSource,
}

impl SemaphoreSource {
    fn os_handle(&self) -> Result<OsHandle> {
        // SAFETY: the semaphore is alive and exportable, and `handles` exports it no more often
        // than the system allows.
        let export = || unsafe { os_handles::export_semaphore(&self.vulkan, self.raw) };
        self.handles.next(export)
    }

    /// Adds 1 to a timeline that nothing else will signal any more.
    fn advance(&self) -> Result<()> {
        let timelines = timeline_semaphore::Device::new(&self.vulkan.instance, &self.vulkan.device);
        // SAFETY: the semaphore is alive, its device has the extension, and the value grows.
        unsafe {
            let value = timelines.get_semaphore_counter_value(self.raw);
            let info = vk::SemaphoreSignalInfo::default()
                .semaphore(self.raw)
                .value(value.map_err(failed("vkGetSemaphoreCounterValue"))? + 1);
            timelines
                .signal_semaphore(&info)
                .map_err(failed("vkSignalSemaphore"))
        }
    }
}

impl ExportedSemaphore {
    /// Makes a semaphore on a device that can export those of this kind.
    fn new(vulkan: &Arc<VulkanDevice>, kind: SemaphoreKind) -> Result<Self> {
        let mut export =
            vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE_HANDLE_TYPE);
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let mut info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        if kind == SemaphoreKind::Timeline {
            info = info.push_next(&mut timeline);
        }
        // SAFETY: the device is alive, and has the extension.
        let created = unsafe { vulkan.device.create_semaphore(&info, None) };
        let raw = created.map_err(failed("vkCreateSemaphore"))?;
        let source = SemaphoreSource {
            vulkan: vulkan.clone(),
            raw,
            handles: HandleSource::default(),
        };
        Ok(Self {
            raw,
            kind,
            source: Arc::new(Mutex::new(Some(source))),
        })
    }

    /// A handle to it, for one importer.
    pub fn os_handle(&self) -> Result<OsHandle> {
        let source = lock(&self.source);
        source.as_ref().expect("only the drop takes it").os_handle()
    }

    /// Makes CUDA's side of the semaphore. `cuda` is on the same GPU.
    fn import(&self, cuda: &Context) -> Result<ExternalSemaphore> {
        let handle = match self.kind {
            SemaphoreKind::Binary => os_handles::SEMAPHORE_FOR_CUDA(self.os_handle()?),
            SemaphoreKind::Timeline => os_handles::TIMELINE_FOR_CUDA(self.os_handle()?),
        };
        // SAFETY: the handle is of a semaphore of that kind on the same GPU.
        unsafe { ExternalSemaphore::import(cuda, handle) }
    }

    /// The function that signals it without CUDA. `gpu` is the same GPU in CUDA.
    ///
    /// The renderer's own queue would run the signal after the wait that it is to end. So it is
    /// submitted on the crate's own device. A timeline needs no submission, as the host can signal it.
    fn backup_signal(&self, gpu: Device) -> BackupSignal {
        let source = self.source.clone();
        if self.kind == SemaphoreKind::Timeline {
            return Arc::new(move || {
                lock(&source)
                    .as_ref()
                    .map_or(Ok(()), SemaphoreSource::advance)
            });
        }
        Arc::new(move || {
            let Some(handle) = lock(&source).as_ref().map(SemaphoreSource::os_handle) else {
                return Ok(());
            };
            // SAFETY: the handle is of a binary semaphore on that GPU.
            unsafe { Exporter::on(gpu)?.signal(handle?) }
        })
    }
}

impl Drop for ExportedSemaphore {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        if let Some(source) = lock(&self.source).take() {
            // SAFETY: `self` owns the semaphore, and the device has finished with it.
            unsafe { source.vulkan.device.destroy_semaphore(self.raw, None) };
        }
    }
}
