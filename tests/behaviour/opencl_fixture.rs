//! A GL context that is connected to OpenCL, and the controls of the OpenCL stand-in.

use crate::harness::Need;
use crate::harness::prelude::*;
use cuda_interop::opencl::opencl3::command_queue::CommandQueue;
use cuda_interop::opencl::{ClInterop, ClResource};
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{LazyLock, OnceLock};
use support::app::Link;

pub type ClWords = ClResource<kind::Buffer<u32>>;

/// OpenCL sharing must work without CUDA.
pub const NO_CUDA: Need = Process(&[("CUDA_INTEROP_DRIVER", "missing-cuda-driver")]);

/// Only a machine without NVIDIA's driver is excused for failing to connect.
pub fn lacks_real_driver() -> Option<String> {
    static REASON: LazyLock<Option<String>> = LazyLock::new(|| {
        if cfg!(unix) && std::env::var_os("DISPLAY").is_none_or(|display| display.is_empty()) {
            return Some("OpenCL sharing needs GLX; DISPLAY is not set".into());
        }
        let platforms =
            cuda_interop::opencl::opencl3::platform::get_platforms().unwrap_or_default();
        if platforms.iter().any(|platform| {
            platform
                .vendor()
                .is_ok_and(|vendor| vendor.contains("NVIDIA"))
        }) {
            return None;
        }
        ClFixture::real()
            .err()
            .map(|error| format!("needs OpenCL that shares with GL: {error}"))
    });
    REASON.clone()
}

/// The GL context is declared last, so that it is still current while the rest drops.
pub struct ClFixture {
    pub queue: CommandQueue,
    pub cl: ClInterop,
    pub context: HiddenContext,
}

impl ClFixture {
    pub fn real() -> Fallible<Self> {
        let context = ClInterop::hidden_context()?;
        let cl = ClInterop::connect(|name| context.proc_address(name))?;
        Ok(Self {
            queue: cl.new_queue()?,
            cl,
            context,
        })
    }

    /// On the stand-in's platforms. `glFlush` and `glFinish` show up among its calls.
    pub fn on(context: HiddenContext) -> Result<Self> {
        let cl = connect(&context)?;
        Ok(Self {
            queue: cl.new_queue()?,
            cl,
            context,
        })
    }

    pub fn buffer(&self, data: &[u32], access: Access) -> Result<(u32, ClWords)> {
        let name = buffer_with(data);
        Ok((name, self.cl.register_buffer(name, access)?))
    }
}

type GlCommand = unsafe extern "system" fn();

pub fn connect(context: &HiddenContext) -> Result<ClInterop> {
    static REAL: OnceLock<[GlCommand; 2]> = OnceLock::new();
    extern "system" fn noted<const INDEX: usize>() {
        ClStandIn.note([c"glFlush", c"glFinish"][INDEX]);
        // SAFETY: the crate calls this as it would the real command.
        unsafe { REAL.get().unwrap()[INDEX]() };
    }
    // SAFETY: neither command has arguments.
    let command = |name| unsafe {
        std::mem::transmute::<*const c_void, GlCommand>(context.proc_address(name))
    };
    REAL.get_or_init(|| [c"glFlush", c"glFinish"].map(command));
    let loader = |name: &CStr| match name.to_bytes() {
        b"glFlush" => noted::<0> as *const c_void,
        b"glFinish" => noted::<1> as *const c_void,
        _ => context.proc_address(name),
    };
    // SAFETY: the loader is the context's, and the stand-in touches no GL object's memory.
    unsafe { ClInterop::new(loader) }
}

pub const SHARING: &str = "cl_khr_gl_sharing";
pub const WITH_EVENTS: &str = "cl_khr_gl_sharing cl_khr_gl_event";

/// Runs `body` on a stand-in platform, and asserts that all is released afterwards and nothing was
/// misused.
pub fn on_stand_in(
    version: &str,
    extensions: &str,
    body: impl FnOnce(&ClFixture) -> Fallible,
) -> Fallible {
    ClStandIn.set_platforms(&[("Stand-in", version, extensions, "shares")]);
    body(&ClFixture::on(HiddenContext::new(Api::Gl)?)?)?;
    assert_eq!(ClStandIn.problems(), [""; 0]);
    Ok(())
}

/// The types of the symbols are those in the stand-in's `opencl::control` module.
#[derive(Clone, Copy)]
pub struct ClStandIn;

impl ClStandIn {
    /// # Safety
    /// `F` is the function pointer type of the symbol.
    unsafe fn symbol<F: Copy>(name: &str) -> F {
        // SAFETY: it is the library that opencl3 loads.
        static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
            unsafe { Library::new(std::env::var_os("OPENCL_DYLIB_PATH").unwrap()) }.unwrap()
        });
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        *unsafe { LIBRARY.get(name) }.unwrap()
    }

    fn send(name: &str, text: &CStr) {
        // SAFETY: these controls take one C string.
        unsafe { Self::symbol::<unsafe extern "C" fn(*const c_char)>(name)(text.as_ptr()) };
    }

    fn report(name: &str) -> Vec<String> {
        let mut text = [0; 8192];
        // SAFETY: these controls take a buffer and its capacity.
        unsafe {
            Self::symbol::<unsafe extern "C" fn(*mut u8, usize)>(name)(
                text.as_mut_ptr(),
                text.len(),
            )
        };
        CStr::from_bytes_until_nul(&text)
            .unwrap()
            .to_string_lossy()
            .lines()
            .map(String::from)
            .collect()
    }

    /// Each has a name that is its vendor too, a version, its devices' extensions, and a behaviour:
    /// `shares`, `ignores`, or a refusal's code.
    pub fn set_platforms(self, platforms: &[(&str, &str, &str, &str)]) {
        let lines = platforms
            .iter()
            .map(|&platform| <[&str; 4]>::from(platform).join("|") + "\n");
        Self::send(
            "stand_in_cl_set_platforms",
            &CString::new(String::from_iter(lines)).unwrap(),
        );
    }

    fn note(self, call: &CStr) {
        Self::send("stand_in_cl_note", call);
    }

    /// Lets `calls` calls pass, and fails the next. Releasing a reference never fails.
    pub fn fail_after(self, calls: usize) {
        // SAFETY: this is the control's type.
        unsafe { Self::symbol::<extern "C" fn(usize)>("stand_in_cl_fail_after")(calls) }
    }

    /// Whether the planned failure had yet to happen.
    pub fn cancel_failure(self) -> bool {
        // SAFETY: this is the control's type.
        unsafe { Self::symbol::<extern "C" fn() -> bool>("stand_in_cl_cancel_failure")() }
    }

    /// The calls that `body` makes, without queries and reference counting. A command shows its
    /// numbers of objects and of events to wait for.
    pub fn calls(self, body: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
        Self::report("stand_in_cl_take_calls");
        body().map(|()| Self::report("stand_in_cl_take_calls"))
    }

    /// The violations, and whatever is still alive.
    pub fn problems(self) -> Vec<String> {
        Self::report("stand_in_cl_problems")
    }
}
