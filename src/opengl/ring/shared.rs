//! Slots that a Vulkan device exports, and that both GL and CUDA import.

use super::{GlObject, Names, Storage, check};
use crate::error::{Error, Result};
use crate::external::handle::{self, OsHandle};
use crate::graphics::Transport;
use crate::opengl::GlInterop;
use crate::opengl::buffer::mark_busy;
use crate::opengl::context::CurrentGl;
use crate::opengl::gl::{self, Gl};
use crate::opengl::state::ErrorScope;
use crate::ring::{Item, ItemKind, Parts, Renderer};
use crate::vulkan::{Exporter, SharedObject, SharedSlot};

const EXTENSIONS: [&str; 2] = if cfg!(unix) {
    ["GL_EXT_memory_object_fd", "GL_EXT_semaphore_fd"]
} else {
    ["GL_EXT_memory_object_win32", "GL_EXT_semaphore_win32"]
};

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
    Exporter::on(interop.cuda().device())
}

struct SharedRing {
    names: Names,
    slots: Vec<Slot>,
    _exported: Vec<SharedSlot>,
}

#[derive(Default)]
struct Slot {
    /// To GL, then from it.
    semaphores: Vec<u32>,
    buffers: Vec<u32>,
    textures: Vec<u32>,
    layouts: Vec<u32>,
}

pub(super) fn parts(
    interop: &GlInterop,
    exporter: &Exporter,
    items: &[Item],
    count: usize,
) -> Result<Parts<GlObject>> {
    let (gl, context) = (interop.context.current()?, interop.cuda());
    let exported = exporter.allocate(context, items, count)?;
    let (mut names, mut slots, mut objects) = (Names::new(interop), Vec::new(), Vec::new());
    for shared in &exported {
        let (mut slot, mut slot_objects) = (Slot::default(), Vec::new());
        for shared in &shared.objects {
            let object = import_object(&mut names, gl, shared)?;
            if let ItemKind::Buffer { .. } = shared.item {
                &mut slot.buffers
            } else {
                &mut slot.textures
            }
            .push(object.name());
            slot_objects.push(object);
        }
        slot.layouts = vec![gl::LAYOUT_GENERAL_EXT; slot.textures.len()];
        for semaphore in &shared.semaphores {
            slot.semaphores
                .push(import_semaphore(&mut names, gl, semaphore.export()?)?);
        }
        slots.push(slot);
        objects.push(slot_objects);
    }
    let cuda = exported
        .iter()
        .map(|slot| slot.import(context))
        .collect::<Result<_>>()?;
    let renderer = Box::new(SharedRing {
        names,
        slots,
        _exported: exported,
    });
    Ok(Parts {
        context: context.clone(),
        transport: Transport::Shared,
        waits_on_host: false,
        cuda,
        renderer,
        objects,
    })
}

fn import_object(names: &mut Names, gl: CurrentGl<'_>, shared: &SharedObject) -> Result<GlObject> {
    let memory = names.generate(gl, Gl::CreateMemoryObjectsEXT, Gl::DeleteMemoryObjectsEXT);
    handle::import(shared.export()?, |raw| {
        let errors = ErrorScope::new(gl, &names.context);
        // SAFETY: the context is current and has the extension; the handle is of a dedicated
        // allocation of this size.
        unsafe {
            // Without this, GL reads zeros from some allocations, and reports no error.
            gl.MemoryObjectParameterivEXT(memory, gl::DEDICATED_MEMORY_OBJECT_EXT, &1);
            #[cfg(unix)]
            gl.ImportMemoryFdEXT(
                memory,
                shared.memory_size,
                gl::HANDLE_TYPE_OPAQUE_FD_EXT,
                raw.fd,
            );
            #[cfg(windows)]
            gl.ImportMemoryWin32HandleEXT(
                memory,
                shared.memory_size,
                gl::HANDLE_TYPE_OPAQUE_WIN32_EXT,
                raw.win32[0],
            );
        }
        check(&errors, "importing memory into GL")
    })?;
    // SAFETY: the context is current, and the memory was allocated for an object of this size and
    // format.
    names.object(gl, shared.item, |storage| unsafe {
        match storage {
            Storage::Buffer { bytes } => {
                gl.BufferStorageMemEXT(gl::COPY_WRITE_BUFFER, bytes, memory, 0)
            }
            Storage::Texture {
                format,
                size: [width, height],
            } => {
                gl.TexStorageMem2DEXT(gl::TEXTURE_2D, 1, format.constant, width, height, memory, 0)
            }
        }
    })
}

fn import_semaphore(names: &mut Names, gl: CurrentGl<'_>, exported: OsHandle) -> Result<u32> {
    let semaphore = names.generate(gl, Gl::GenSemaphoresEXT, Gl::DeleteSemaphoresEXT);
    handle::import(exported, |raw| {
        let errors = ErrorScope::new(gl, &names.context);
        // SAFETY: the context is current and has the extension; the handle is of a binary
        // semaphore.
        unsafe {
            #[cfg(unix)]
            gl.ImportSemaphoreFdEXT(semaphore, gl::HANDLE_TYPE_OPAQUE_FD_EXT, raw.fd);
            #[cfg(windows)]
            gl.ImportSemaphoreWin32HandleEXT(
                semaphore,
                gl::HANDLE_TYPE_OPAQUE_WIN32_EXT,
                raw.win32[0],
            );
        }
        check(&errors, "importing a semaphore into GL").map(|()| semaphore)
    })
}

type SemaphoreCall = unsafe fn(&Gl, u32, u32, *const u32, u32, *const u32, *const u32);

impl Slot {
    /// # Safety
    /// `call` is a wait whose signal has been submitted, or a signal whose last one has been waited
    /// for.
    unsafe fn call(&self, gl: CurrentGl<'_>, call: SemaphoreCall, semaphore: usize) {
        let Self {
            semaphores,
            buffers,
            textures,
            layouts,
        } = self;
        // SAFETY: the context is current, and each count is that of its vectors. The caller vouches
        // for the semaphore.
        unsafe {
            call(
                &gl,
                semaphores[semaphore],
                buffers.len() as u32,
                buffers.as_ptr(),
                textures.len() as u32,
                textures.as_ptr(),
                layouts.as_ptr(),
            )
        };
    }
}

impl Renderer for SharedRing {
    fn check(&self) -> Result<()> {
        self.names.gate.admit().map(drop)
    }

    fn enter(&mut self, slot: usize, must_wait: bool, reads: bool) -> Result<()> {
        if !must_wait {
            return Ok(());
        }
        let (slot, context) = (&self.slots[slot], &self.names.context);
        // SAFETY: `check` has just passed, and `must_wait` says that CUDA's signal has been
        // submitted.
        unsafe {
            slot.call(context.assume_current(), Gl::WaitSemaphoreEXT, 0);
            // A slot that is not there to be read may be uploaded to.
            slot.buffers
                .iter()
                .filter(|_| !reads)
                .for_each(|&buffer| mark_busy(context, buffer));
        }
        Ok(())
    }

    fn leave(&mut self, slot: usize, _: bool) -> Result<()> {
        // SAFETY: `check` has just passed, and CUDA waited for the last signal before it gave the
        // slot to us.
        unsafe {
            let gl = self.names.context.assume_current();
            self.slots[slot].call(gl, Gl::SignalSemaphoreEXT, 1);
            // Only this submits the signal.
            gl.Flush();
        }
        Ok(())
    }
}
