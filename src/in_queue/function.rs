//! Modules and kernels for passes.
//!
//! Vulkan's loader of PTX gives no log, and tells nothing of a kernel. So CUDA loads each module
//! first, on either route, and supplies the errors and the facts that launches are checked against.

use super::renderer::{Connection, KernelDevice, functions};
use super::{Launcher, Route, ptx};
use crate::driver::{Function, Module, ascii_ptx};
use crate::error::{Error, Result};
use crate::graphics::Gate;
use crate::sys::refuse_forked_child;
use crate::util::lock;
use crate::vulkan::{VulkanDevice, failed};
use ash::vk;
use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null;
use std::sync::{Arc, Mutex};

/// Kernels for passes, from [`Launcher::load_ptx`]. Clones, and each [`PassFunction`], keep it
/// loaded.
#[derive(Clone)]
pub struct PassModule(pub(super) Arc<LoadedModule>);

/// A kernel that a [`Pass`](super::Pass) can launch, from [`PassModule::function`]. It serves every
/// launcher of the same connection and route.
#[derive(Clone)]
pub struct PassFunction(pub(super) Arc<LoadedFunction>);

pub(super) struct LoadedModule {
    /// Vulkan's copy of the module, with its device. It is `None` on [`Route::HandOver`].
    in_queue: Option<(KernelDevice, Arc<VulkanModule>)>,
    pub in_cuda: Module,
    gate: Arc<Gate>,
    /// Whether its launches may depend on each other through a variable.
    pub has_writable_variables: bool,
}

pub(super) struct LoadedFunction {
    /// Vulkan's handle of the kernel. It is null on [`Route::HandOver`].
    pub in_queue: vk::CuFunctionNVX,
    pub in_cuda: Function,
    /// The most dynamic shared memory of a launch. Vulkan has no call that would raise it.
    pub shared_memory_limit: usize,
    pub module: Arc<LoadedModule>,
}

impl<C> Launcher<C> {
    /// Compiles and loads PTX, as [`Context::load_ptx`](crate::Context::load_ptx) does.
    ///
    /// Its variables start with their initial values, and only its kernels can reach them.
    ///
    /// # Errors
    /// - Those of `Context::load_ptx`, with the compiler's log.
    /// - [`Error::Unsupported`] on [`Route::InQueue`] if it calls `printf`, `assert` or `malloc`.
    /// - [`Error::Graphics`] if Vulkan does not load it.
    pub fn load_ptx(&self, ptx: &str) -> Result<PassModule> {
        let Connection { cuda, gate, device } = &self.connection;
        let in_cuda = cuda.load_ptx(ptx)?;
        let ptx = ascii_ptx(ptx);
        let mut in_queue = None;
        if let (Route::InQueue, Some(device)) = (self.route(), device) {
            if ptx::calls_the_runtime(&ptx) {
                return Err(Error::unsupported(
                    "the module calls CUDA's run-time library, as `printf`, `assert` and `malloc` \
                     do, and a renderer's queue has none. Remove those calls, or use \
                     `Route::HandOver` while you need them",
                ));
            }
            let module = VulkanModule::load(&device.vulkan, &ptx)?;
            in_queue = Some((device.clone(), Arc::new(module)));
        }
        Ok(PassModule(Arc::new(LoadedModule {
            in_queue,
            in_cuda,
            gate: gate.clone(),
            has_writable_variables: ptx::has_writable_variables(&ptx),
        })))
    }

    /// Refuses a kernel that its passes cannot launch.
    pub(super) fn check_function(&self, function: &PassFunction) -> Result<()> {
        let module = &function.0.module;
        let is_same_route = module.in_queue.is_some() == (self.route() == Route::InQueue);
        if is_same_route && Arc::ptr_eq(&module.gate, &self.connection.gate) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "kernel `{}` was loaded for another connection or route. Load it with this pass's \
             launcher",
            function.name()
        )))
    }
}

impl PassModule {
    /// Looks up a kernel, as [`Module::function`] does.
    ///
    /// # Errors
    /// [`Error::NoSuchKernel`] if the module has none of this name. It lists those that it has.
    pub fn function(&self, name: &str) -> Result<PassFunction> {
        let in_cuda = self.0.in_cuda.function(name)?;
        let in_queue = match &self.0.in_queue {
            Some((_, module)) => module.function(name)?,
            None => vk::CuFunctionNVX::null(),
        };
        Ok(PassFunction(Arc::new(LoadedFunction {
            in_queue,
            shared_memory_limit: in_cuda.shared_memory_limit()?,
            in_cuda,
            module: self.0.clone(),
        })))
    }
}

impl PassFunction {
    /// The kernel's name.
    pub fn name(&self) -> &str {
        self.0.in_cuda.name()
    }
}

impl Drop for LoadedModule {
    fn drop(&mut self) {
        if let Some((device, module)) = self.in_queue.take() {
            device.retire(module);
        }
    }
}

/// Vulkan's side of a module. Its holder drops it only when the device has finished with it.
struct VulkanModule {
    vulkan: Arc<VulkanDevice>,
    raw: vk::CuModuleNVX,
    /// The kernels that have been looked up, by name.
    kernels: Mutex<HashMap<String, vk::CuFunctionNVX>>,
}

impl VulkanModule {
    /// Loads PTX that CUDA has accepted.
    fn load(vulkan: &Arc<VulkanDevice>, ptx: &str) -> Result<Self> {
        let text = CString::new(ptx).expect("CUDA's loader refuses a NUL");
        let info = vk::CuModuleCreateInfoNVX::default().data(text.as_bytes_with_nul());
        let mut raw = vk::CuModuleNVX::null();
        let create = functions(vulkan).launches.create_cu_module_nvx;
        // SAFETY: the device is alive, and the data is text with its NUL.
        let created = unsafe { create(vulkan.device.handle(), &info, null(), &mut raw) };
        created.result().map_err(failed("vkCreateCuModuleNVX"))?;
        Ok(Self {
            vulkan: vulkan.clone(),
            raw,
            kernels: Mutex::default(),
        })
    }

    /// Finds a kernel that CUDA has found. It lives as long as the module.
    fn function(&self, name: &str) -> Result<vk::CuFunctionNVX> {
        let mut kernels = lock(&self.kernels);
        if let Some(&known) = kernels.get(name) {
            return Ok(known);
        }
        let c_name = CString::new(name).expect("CUDA's lookup refuses a NUL");
        let info = vk::CuFunctionCreateInfoNVX::default()
            .module(self.raw)
            .name(&c_name);
        let mut raw = vk::CuFunctionNVX::null();
        let create = functions(&self.vulkan).launches.create_cu_function_nvx;
        // SAFETY: the device and the module are alive.
        let created = unsafe { create(self.vulkan.device.handle(), &info, null(), &mut raw) };
        created.result().map_err(failed("vkCreateCuFunctionNVX"))?;
        kernels.insert(name.into(), raw);
        Ok(raw)
    }
}

impl Drop for VulkanModule {
    fn drop(&mut self) {
        if refuse_forked_child().is_err() {
            return;
        }
        let launches = &functions(&self.vulkan).launches;
        let device = self.vulkan.device.handle();
        // SAFETY: `self` owns them all, and the device has finished with them.
        unsafe {
            for &kernel in lock(&self.kernels).values() {
                (launches.destroy_cu_function_nvx)(device, kernel, null());
            }
            (launches.destroy_cu_module_nvx)(device, self.raw, null());
        }
    }
}

impl std::fmt::Debug for PassModule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PassModule").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for PassFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PassFunction").field(&self.name()).finish()
    }
}
