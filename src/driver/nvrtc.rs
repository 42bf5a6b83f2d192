//! Compiles CUDA C: for a context at run time, or to PTX anywhere.

use super::module::c_string;
use super::{Context, Module, driver_version, source_text};
use crate::error::{Error, INSTALL_NVRTC, Result};
use crate::sys::nvrtc::{self, Nvrtc, nvrtcProgram};
use crate::sys::query::text_before_nul;
use crate::util::report;
use std::ffi::c_char;
use std::path::Path;
use std::ptr::{null, null_mut};

/// Compiles a file of CUDA C to PTX, for [`Context::load_ptx`]. It needs no GPU and no driver.
///
/// `options` are NVRTC's, such as `-DSIZE=4`. Unless they have an `-arch`, the target is the oldest
/// that this NVRTC knows, and every later GPU runs the result. A kernel that needs a newer one says
/// so, as with `-arch=compute_60`. `#include "…"` looks beside the file, and errors name it.
///
/// # Errors
/// - [`Error::InvalidArgument`] if the file cannot be read.
/// - [`Error::NvrtcNotFound`] if NVRTC is [not installed](crate::nvrtc#where-nvrtc-is-found).
/// - [`Error::Compile`], with the compiler's log, if the source is wrong.
pub fn compile_file(path: impl AsRef<Path>, options: &[&str]) -> Result<String> {
    let path = path.as_ref();
    let source = std::fs::read(path).map_err(|error| {
        let whole_path = std::path::absolute(path).unwrap_or(path.into());
        Error::invalid(format!(
            "cannot read {}: {error}. Pass the path of a `.cu` file",
            whole_path.display()
        ))
    })?;
    // A comment may be in any encoding.
    let source = String::from_utf8_lossy(&source);
    compile_source(&path.to_string_lossy(), &source, options)
}

/// Like [`compile_file`], for source text. Errors call it `name`.
///
/// # Errors
/// As for `compile_file`.
pub fn compile_source(name: &str, source: &str, options: &[&str]) -> Result<String> {
    let program = Program::new(nvrtc::oldest()?, name, source)?;
    program.compile(options, |known| {
        let oldest = known.iter().min().expect("NVRTC knows some GPU");
        Ok(format!("-arch=compute_{oldest}"))
    })?;
    program.ptx()
}

impl Context {
    /// Compiles CUDA C for this context's GPU, and loads it. `options` are NVRTC's, such as
    /// `-DSIZE=4`. The source may have a byte-order mark, and any kind of line ends.
    ///
    /// # Errors
    /// - [`Error::NvrtcNotFound`] if NVRTC is [not installed](crate::nvrtc#where-nvrtc-is-found).
    /// - [`Error::Compile`], with the compiler's log, if the source is wrong.
    #[doc(alias = "nvrtcCompileProgram")]
    pub fn compile(&self, source: &str, options: &[&str]) -> Result<Module> {
        let nvrtc = nvrtc::for_driver(driver_version()?.0)?;
        let program = Program::new(nvrtc, "source.cu", source)?;
        let (major, minor) = self.device().compute_capability()?;
        let device = (major * 10 + minor) as i32;
        program.compile(options, |known| architecture_for(device, known))?;
        let cubin = program.fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)?;
        if cubin.is_empty() {
            return self.load_ptx(&program.ptx()?);
        }
        // SAFETY: NVRTC has just produced this cubin, whole.
        unsafe { self.load_binary(&cubin) }
    }
}

/// The `-arch` option for a GPU whose compute capability is `device`, such as 86.
///
/// It asks for machine code where the GPU is among those `known` to NVRTC, since a driver refuses PTX
/// from a newer minor version. Otherwise it asks for PTX.
fn architecture_for(device: i32, known: &[i32]) -> Result<String> {
    match known.iter().filter(|&&known| known <= device).max() {
        Some(&known) if known == device => Ok(format!("-arch=sm_{known}")),
        Some(known) => Ok(format!("-arch=compute_{known}")),
        None => Err(Error::unsupported(format!(
            "this NVRTC no longer supports sm_{device}. Name an older one in CUDA_INTEROP_NVRTC"
        ))),
    }
}

/// Adds the cure to a `log` that says that one of CUDA's own headers is missing.
fn explain_missing_header(log: String) -> String {
    let is_missing = |start| log.contains(&format!("open source file \"{start}"));
    if ["cuda", "nv/", "crt/", "cooperative_groups", "mma.h"]
        .into_iter()
        .any(is_missing)
    {
        return format!(
            "a header of CUDA's was not found beside NVRTC. Install them with `{INSTALL_NVRTC}`, or \
             name their folder with the option `-I`\n{log}"
        );
    }
    log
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
    fn new(nvrtc: &'static Nvrtc, name: &str, source: &str) -> Result<Self> {
        let source = c_string(&source_text::plain_lines(source), name)?;
        let name = c_string(name, "the source's name")?;
        let mut raw = null_mut();
        // SAFETY: both strings end in NUL, and there are no headers to read.
        check_nvrtc(unsafe {
            (nvrtc.nvrtcCreateProgram)(&mut raw, source.as_ptr(), name.as_ptr(), 0, null(), null())
        })?;
        Ok(Self { nvrtc, raw })
    }

    /// The compute capabilities that NVRTC makes code for, such as 86.
    fn known_architectures(&self) -> Result<Vec<i32>> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        check_nvrtc(unsafe { (self.nvrtc.nvrtcGetNumSupportedArchs)(&mut count) })?;
        let mut supported = vec![0; count.max(0) as usize];
        // SAFETY: the vector has the length that NVRTC asked for.
        check_nvrtc(unsafe { (self.nvrtc.nvrtcGetSupportedArchs)(supported.as_mut_ptr()) })?;
        Ok(supported)
    }

    /// Compiles with the user's options, and CUDA's headers. Unless those options have an `-arch`,
    /// `choose_architecture` makes one from the known architectures.
    fn compile(
        &self,
        options: &[&str],
        choose_architecture: impl FnOnce(&[i32]) -> Result<String>,
    ) -> Result<()> {
        let mut options = Vec::from_iter(options.iter().map(|option| option.to_string()));
        let is_architecture = |it: &String| it.starts_with("-arch") || it.starts_with("--gpu-arch");
        if !options.iter().any(is_architecture) {
            options.push(choose_architecture(&self.known_architectures()?)?);
        }
        for folder in &self.nvrtc.include_folders {
            options.push(format!("--include-path={}", folder.display()));
        }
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
            let log = explain_missing_header(source_text::explain_marked_header(log));
            return Err(Error::Compile { log });
        }
        report!(warn, "NVRTC: {log}");
        Ok(())
    }

    fn ptx(&self) -> Result<String> {
        let ptx = self.fetch(self.nvrtc.nvrtcGetPTXSize, self.nvrtc.nvrtcGetPTX)?;
        Ok(text_before_nul(&ptx))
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
