//! A GL ring whose slots a Vulkan device exports, and both GL and CUDA import.

use super::GlObject;
use super::names::{OwnedNames, StorageRequest, fail_on_gl_error};
use crate::driver::Context;
use crate::error::{Error, Result};
use crate::external::handle::{self, OsHandle};
use crate::graphics::Transport;
use crate::opengl::GlInterop;
use crate::opengl::buffer_marks::{mark_busy, mark_written};
use crate::opengl::context::CurrentGl;
use crate::opengl::gl::{self, Gl};
use crate::opengl::state::ErrorScope;
use crate::ring::{Renderer, RingParts, Role, TurnStart};
use crate::shared::{ObjectDesc, SemaphorePair, SharedGroup, Turns};
use crate::vulkan::{ExportedGroup, ExportedObject, Exporter, SemaphoreKind};

const EXTENSIONS: [&str; 2] = if cfg!(unix) {
    ["GL_EXT_memory_object_fd", "GL_EXT_semaphore_fd"]
} else {
    ["GL_EXT_memory_object_win32", "GL_EXT_semaphore_win32"]
};

/// The constants of `GL_NV_timeline_semaphore`.
const TIMELINE_SEMAPHORE_VALUE_NV: u32 = 0x9595;
const SEMAPHORE_TYPE_NV: u32 = 0x95B3;
const SEMAPHORE_TYPE_TIMELINE_NV: i32 = 0x95B5;

/// The exporter for this context's GPU, or why its slots cannot be shared.
pub(super) fn exporter(interop: &GlInterop) -> Result<Exporter> {
    if !interop.may_use_vulkan {
        return Err(Error::unsupported("`GlOptions::without_vulkan` was set"));
    }
    if interop.transport() != Transport::Registered {
        return Err(Error::unsupported(
            "CUDA does not share with this GL context",
        ));
    }
    let gl = interop.context.current()?;
    if let Some(missing) = EXTENSIONS.iter().find(|name| !gl.has_extension(name)) {
        return Err(Error::unsupported(format!(
            "the GL context lacks {missing}"
        )));
    }
    let gpu = interop.cuda().device();
    let exporter = Exporter::on(gpu)?;
    // Only the driver and the GPU that exported an opaque handle can make sense of it. What another
    // does with it is undefined, and need not be an error.
    if !device_uuids(gl).contains(&gpu.uuid()?) {
        return Err(Error::unsupported(
            "GL and Vulkan report different device UUIDs. Run GL on the GPU that CUDA uses",
        ));
    }
    if driver_uuid(gl) != exporter.driver_uuid() {
        return Err(Error::unsupported(
            "GL and Vulkan report different driver UUIDs. Install both from the same release of \
             NVIDIA's driver",
        ));
    }
    Ok(exporter)
}

type Uuid = [u8; gl::UUID_SIZE_EXT as usize];

/// The GPUs that run a context which has [`EXTENSIONS`].
fn device_uuids(gl: CurrentGl<'_>) -> Vec<Uuid> {
    let uuid_of = |index| {
        let mut uuid = Uuid::default();
        // SAFETY: the context is current and has the extension, and there is room for one UUID.
        unsafe { gl.GetUnsignedBytei_vEXT(gl::DEVICE_UUID_EXT, index, uuid.as_mut_ptr()) };
        uuid
    };
    let count = gl.integer(gl::NUM_DEVICE_UUIDS_EXT) as u32;
    (0..count).map(uuid_of).collect()
}

/// The driver of a context which has [`EXTENSIONS`].
fn driver_uuid(gl: CurrentGl<'_>) -> Uuid {
    let mut uuid = Uuid::default();
    // SAFETY: the context is current and has the extension, and there is room for one UUID.
    unsafe { gl.GetUnsignedBytevEXT(gl::DRIVER_UUID_EXT, uuid.as_mut_ptr()) };
    uuid
}

/// The GL side of a ring with shared slots.
struct ImportedRing {
    names: OwnedNames,
    slots: Vec<ImportedSlot>,
    _exported: Vec<ExportedGroup>,
}

/// GL's names for one slot, in the lists that its semaphore calls take.
struct ImportedSlot {
    semaphores: SemaphorePair<ImportedSemaphore>,
    buffers: Vec<u32>,
    textures: Vec<u32>,
    /// The layout of each texture while CUDA has it.
    layouts: Vec<u32>,
}

/// One semaphore of a slot, as GL knows it.
struct ImportedSemaphore {
    name: u32,
    /// The count of GL's waits or signals, which gives a timeline its next value. A binary semaphore
    /// has none.
    turns: Option<Turns>,
}

/// Makes the slots of a ring in which GL has `role`.
pub(super) fn ring_parts(
    interop: &GlInterop,
    exporter: &Exporter,
    descs: &[ObjectDesc],
    count: usize,
    role: Role,
) -> Result<RingParts<GlObject>> {
    let gl = interop.context.current()?;
    let context = interop.cuda();
    let exported = exporter.allocate(context, descs, count, semaphore_kind(gl))?;
    let mut names = OwnedNames::new(interop);
    let mut slots = Vec::new();
    let mut objects = Vec::new();
    for group in &exported {
        let (slot, slot_objects) = import_slot(&mut names, gl, group)?;
        slots.push(slot);
        objects.push(slot_objects);
    }
    let cuda_slots = ExportedGroup::import_all(&exported, context)?;
    if role == Role::Producer {
        // SAFETY: the semaphores are new, and a producer's first turn ends with its own signal.
        unsafe { announce_layouts(gl, context, &slots, &cuda_slots)? };
    }
    Ok(RingParts {
        context: context.clone(),
        transport: Transport::Shared,
        waits_on_host: false,
        cuda_slots,
        objects,
        renderer: Box::new(ImportedRing {
            names,
            slots,
            _exported: exported,
        }),
    })
}

/// The cheapest kind of semaphore that the context can import.
fn semaphore_kind(gl: CurrentGl<'_>) -> SemaphoreKind {
    let functions = [
        &gl.CreateSemaphoresNV,
        &gl.SemaphoreParameterivNV,
        &gl.SemaphoreParameterui64vEXT,
    ];
    if gl.has_extension("GL_NV_timeline_semaphore") && functions.iter().all(|it| it.is_loaded()) {
        SemaphoreKind::Timeline
    } else {
        SemaphoreKind::Binary
    }
}

/// Tells GL the layout that Vulkan has left the new textures in, for a ring whose first turn is
/// GL's.
///
/// GL learns a layout only from a wait for a semaphore, and no wait precedes that turn. So CUDA
/// signals once for it.
///
/// # Safety
/// CUDA has not signalled yet, and next does so after it has waited for a signal of GL's.
unsafe fn announce_layouts(
    gl: CurrentGl<'_>,
    cuda: &Context,
    slots: &[ImportedSlot],
    cuda_slots: &[SharedGroup],
) -> Result<()> {
    if slots.iter().all(|slot| slot.textures.is_empty()) {
        return Ok(());
    }
    let stream = cuda.new_stream()?;
    for cuda_slot in cuda_slots {
        // SAFETY: this is the semaphore's first signal.
        unsafe { cuda_slot.sync.signal_renderer(&stream)? };
    }
    for slot in slots {
        // SAFETY: the signal has been submitted.
        unsafe { slot.call(gl, Gl::WaitSemaphoreEXT, &slot.semaphores.to_renderer) };
    }
    Ok(())
}

/// Imports a group into GL, and also returns its objects in their own order.
fn import_slot(
    names: &mut OwnedNames,
    gl: CurrentGl<'_>,
    group: &ExportedGroup,
) -> Result<(ImportedSlot, Vec<GlObject>)> {
    let mut objects = Vec::new();
    let mut buffers = Vec::new();
    let mut textures = Vec::new();
    for exported in &group.objects {
        let object = import_object(names, gl, exported)?;
        match exported.desc {
            ObjectDesc::Buffer { .. } => buffers.push(object.name()),
            ObjectDesc::Image(_) => textures.push(object.name()),
        }
        objects.push(object);
    }
    let semaphores = group
        .semaphores
        .as_ref()
        .expect("an exporter has semaphores");
    let slot = ImportedSlot {
        semaphores: semaphores
            .import(|it| import_semaphore(names, gl, it.os_handle()?, it.kind))?,
        layouts: vec![gl::LAYOUT_GENERAL_EXT; textures.len()],
        buffers,
        textures,
    };
    Ok((slot, objects))
}

fn import_object(
    names: &mut OwnedNames,
    gl: CurrentGl<'_>,
    exported: &ExportedObject,
) -> Result<GlObject> {
    let memory = names.generate(gl, Gl::CreateMemoryObjectsEXT, Gl::DeleteMemoryObjectsEXT);
    handle::import(exported.os_handle()?, |raw| {
        let errors = ErrorScope::new(gl, &names.context);
        // SAFETY: the context is current and has the extension; the handle is of a dedicated
        // allocation of this size.
        unsafe {
            // Without this, GL reads zeros from some allocations, and reports no error.
            gl.MemoryObjectParameterivEXT(memory, gl::DEDICATED_MEMORY_OBJECT_EXT, &1);
            #[cfg(unix)]
            gl.ImportMemoryFdEXT(
                memory,
                exported.memory_size,
                gl::HANDLE_TYPE_OPAQUE_FD_EXT,
                raw.fd,
            );
            #[cfg(windows)]
            gl.ImportMemoryWin32HandleEXT(
                memory,
                exported.memory_size,
                gl::HANDLE_TYPE_OPAQUE_WIN32_EXT,
                raw.win32[0],
            );
        }
        fail_on_gl_error(&errors, "importing memory into GL")
    })?;
    // SAFETY: the context is current, and the memory was allocated for an object of this size and
    // format.
    names.make_object(gl, exported.desc, |request| unsafe {
        match request {
            StorageRequest::Buffer { bytes } => {
                gl.BufferStorageMemEXT(gl::COPY_WRITE_BUFFER, bytes, memory, 0)
            }
            StorageRequest::Texture {
                format,
                width,
                height,
            } => {
                gl.TexStorageMem2DEXT(gl::TEXTURE_2D, 1, format.constant, width, height, memory, 0)
            }
        }
    })
}

fn import_semaphore(
    names: &mut OwnedNames,
    gl: CurrentGl<'_>,
    exported: OsHandle,
    kind: SemaphoreKind,
) -> Result<ImportedSemaphore> {
    let turns = (kind == SemaphoreKind::Timeline).then(Turns::default);
    let generate = match turns {
        Some(_) => Gl::CreateSemaphoresNV,
        None => Gl::GenSemaphoresEXT,
    };
    let semaphore = names.generate(gl, generate, Gl::DeleteSemaphoresEXT);
    handle::import(exported, |raw| {
        let errors = ErrorScope::new(gl, &names.context);
        // SAFETY: the context is current and has the extensions; the handle is of a semaphore of
        // this kind.
        unsafe {
            if turns.is_some() {
                gl.SemaphoreParameterivNV(
                    semaphore,
                    SEMAPHORE_TYPE_NV,
                    &SEMAPHORE_TYPE_TIMELINE_NV,
                );
            }
            #[cfg(unix)]
            gl.ImportSemaphoreFdEXT(semaphore, gl::HANDLE_TYPE_OPAQUE_FD_EXT, raw.fd);
            #[cfg(windows)]
            gl.ImportSemaphoreWin32HandleEXT(
                semaphore,
                gl::HANDLE_TYPE_OPAQUE_WIN32_EXT,
                raw.win32[0],
            );
        }
        fail_on_gl_error(&errors, "importing a semaphore into GL")
    })?;
    Ok(ImportedSemaphore {
        name: semaphore,
        turns,
    })
}

/// `glWaitSemaphoreEXT` or `glSignalSemaphoreEXT`, which take the same arguments.
type SemaphoreCall = unsafe fn(&Gl, u32, u32, *const u32, u32, *const u32, *const u32);

impl ImportedSlot {
    /// Makes a semaphore call that covers all of the slot's objects.
    ///
    /// # Safety
    /// `call` is a wait whose signal has been submitted, or a signal whose last one has been waited
    /// for.
    unsafe fn call(&self, gl: CurrentGl<'_>, call: SemaphoreCall, semaphore: &ImportedSemaphore) {
        // SAFETY: the context is current, and each count is that of its vectors. The caller vouches
        // for the semaphore.
        unsafe {
            if let Some(turns) = &semaphore.turns {
                let value = turns.next();
                gl.SemaphoreParameterui64vEXT(semaphore.name, TIMELINE_SEMAPHORE_VALUE_NV, &value);
            }
            call(
                &gl,
                semaphore.name,
                self.buffers.len() as u32,
                self.buffers.as_ptr(),
                self.textures.len() as u32,
                self.textures.as_ptr(),
                self.layouts.as_ptr(),
            );
        }
    }
}

impl Renderer for ImportedRing {
    fn check_thread(&self) -> Result<()> {
        self.names.gate.admit().map(drop)
    }

    fn begin_turn(&mut self, start: TurnStart) -> Result<()> {
        if !start.is_signalled {
            return Ok(());
        }
        let slot = &self.slots[start.slot];
        let context = &self.names.context;
        // SAFETY: `check_thread` has just passed.
        let gl = unsafe { context.assume_current() };
        // SAFETY: CUDA's signal has been submitted.
        unsafe { slot.call(gl, Gl::WaitSemaphoreEXT, &slot.semaphores.to_renderer) };
        for &buffer in &slot.buffers {
            if !start.will_be_read {
                // It may be uploaded to, which the semaphore does not hold back.
                mark_busy(gl, context, buffer);
            } else if !context.version.is_es {
                // Only desktop GL has a call that reads it on the host.
                mark_written(gl, context, buffer);
            }
        }
        Ok(())
    }

    fn end_turn(&mut self, slot: usize, _: Role) -> Result<()> {
        let slot = &self.slots[slot];
        // SAFETY: `check_thread` has just passed, and CUDA waited for the last signal before it
        // passed the slot on.
        unsafe {
            let gl = self.names.context.assume_current();
            slot.call(gl, Gl::SignalSemaphoreEXT, &slot.semaphores.to_cuda);
            // GL only queues the signal, and CUDA must not wait for it before it is submitted.
            gl.Flush();
        }
        Ok(())
    }
}
