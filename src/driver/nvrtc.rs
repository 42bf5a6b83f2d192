//! Compiles CUDA C at run time.

use super::module::c_string;
use super::{Context, Module, driver_version, source_text};
use crate::error::{Error, Result};
use crate::sys::nvrtc::{self, Nvrtc, nvrtcProgram};
use crate::sys::query::text_before_nul;
use crate::util::report;
use std::ffi::c_char;
use std::ptr::{null, null_mut};

impl Context {
    /// Compiles CUDA C for this context's GPU, and loads it. `options` are NVRTC's, such as
    /// `-DSIZE=4`. The source may have a byte-order mark, and any kind of line ends.
    ///
    /// NVRTC is part of the CUDA toolkit, not of the driver. `CUDA_INTEROP_NVRTC` may name its
    /// file. Otherwise Linux finds it on the library search path. Windows looks beside the program,
    /// in System32, on `PATH` and under `CUDA_PATH`, but never in the working directory.
    ///
    /// # Errors
    /// - [`Error::NvrtcNotFound`] if NVRTC does not load.
    /// - [`Error::Compile`], with the compiler's log, if the source is wrong.
    #[doc(alias = "nvrtcCompileProgram")]
    pub fn compile(&self, source: &str, options: &[&str]) -> Result<Module> {
        let program = Program::new(nvrtc::load(driver_version()?.0)?, source)?;
        let (major, minor) = self.device().compute_capability()?;
        let mut options = options.to_vec();
        let architecture;
        if !options
            .iter()
            .any(|option| option.starts_with("-arch") || option.starts_with("--gpu-architecture"))
        {
            architecture = program.architecture_option((major * 10 + minor) as i32)?;
            options.push(&architecture);
        }
        program.compile(&options)?;
        let nvrtc = program.nvrtc;
        let cubin = program.fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)?;
        if cubin.is_empty() {
            return self.load_ptx(&text_before_nul(
                &program.fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)?,
            ));
        }
        // SAFETY: NVRTC has just produced this cubin, whole.
        unsafe { self.load_binary(&cubin) }
    }
}

/// One piece of CUDA C inside NVRTC, destroyed on drop.
struct Program {
    nvrtc: &'static Nvrtc,
    raw: nvrtcProgram,
}

/// Turns an `nvrtcResult` into a `Result`.
fn check_nvrtc(result: u32) -> Result<()> {
    if result == 0 {
        Ok(())
    } else {
        Err(Error::Compile {
            log: format!("NVRTC failed with nvrtcResult {result}"),
        })
    }
}

impl Program {
    fn new(nvrtc: &'static Nvrtc, source: &str) -> Result<Self> {
        let source = c_string(&source_text::plain_lines(source), "the source")?;
        let mut raw = null_mut();
        // SAFETY: both strings end in NUL, and there are no headers to read.
        check_nvrtc(unsafe {
            (nvrtc.nvrtcCreateProgram)(
                &mut raw,
                source.as_ptr(),
                c"source.cu".as_ptr(),
                0,
                null(),
                null(),
            )
        })?;
        Ok(Self { nvrtc, raw })
    }

    /// The `-arch` option for a GPU whose compute capability is `device`, such as 86.
    ///
    /// It asks for machine code where NVRTC knows the GPU, since a driver refuses PTX from a newer
    /// minor version. Otherwise it asks for PTX.
    fn architecture_option(&self, device: i32) -> Result<String> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        check_nvrtc(unsafe { (self.nvrtc.nvrtcGetNumSupportedArchs)(&mut count) })?;
        let mut supported = vec![0; count.max(0) as usize];
        // SAFETY: the vector has the length that NVRTC asked for.
        check_nvrtc(unsafe { (self.nvrtc.nvrtcGetSupportedArchs)(supported.as_mut_ptr()) })?;
        match supported.into_iter().filter(|known| *known <= device).max() {
            Some(known) if known == device => Ok(format!("-arch=sm_{known}")),
            Some(known) => Ok(format!("-arch=compute_{known}")),
            None => Err(Error::unsupported(format!(
                "this NVRTC no longer supports sm_{device}. Name an older one in \
                 CUDA_INTEROP_NVRTC"
            ))),
        }
    }

    fn compile(&self, options: &[&str]) -> Result<()> {
        let options = options
            .iter()
            .map(|option| c_string(option, "an option"))
            .collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is alive, and the count is that of the C strings.
        let result = unsafe {
            (self.nvrtc.nvrtcCompileProgram)(self.raw, pointers.len() as i32, pointers.as_ptr())
        };
        let log = text_before_nul(&self.fetch(
            self.nvrtc.nvrtcGetProgramLogSize,
            self.nvrtc.nvrtcGetProgramLog,
        )?);
        if log.is_empty() {
            return check_nvrtc(result);
        }
        if result != 0 {
            let log = source_text::explain_marked_header(log);
            return Err(Error::Compile { log });
        }
        report!(warn, "NVRTC: {log}");
        Ok(())
    }

    /// Reads one of the program's outputs, such as its log, for which NVRTC has a pair of
    /// functions.
    fn fetch(
        &self,
        size_of: unsafe extern "C" fn(nvrtcProgram, *mut usize) -> u32,
        read: unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> u32,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is alive, and the pointer is to a live integer.
        check_nvrtc(unsafe { size_of(self.raw, &mut size) })?;
        let mut bytes = vec![0u8; size];
        if size > 0 {
            // SAFETY: the vector has the size that NVRTC asked for.
            check_nvrtc(unsafe { read(self.raw, bytes.as_mut_ptr().cast()) })?;
        }
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: `self` owns the program.
        crate::error::log_failure(
            "destroy an NVRTC program",
            check_nvrtc(unsafe { (self.nvrtc.nvrtcDestroyProgram)(&mut self.raw) }),
        );
    }
}
