//! Finds a module's variables, and lets each have one owner.

use super::Module;
use super::module::c_string;
use crate::error::{Error, ErrorCode, Result};
use crate::sys::{self, CUdeviceptr, output};
use crate::util::lock;

/// The memory of one variable. While this lives, the module stays loaded, and gives out no second
/// `Symbol` for the same memory.
pub(crate) struct Symbol {
    pub address: CUdeviceptr,
    pub bytes: usize,
    module: Module,
}

impl Symbol {
    pub fn claim(module: &Module, name: &str) -> Result<Self> {
        let c_name = c_string(name, "the variable's name")?;
        let _current = module.context().make_current()?;
        let mut bytes = 0;
        // SAFETY: the module is loaded, the name ends in NUL, and the pointers are to live integers.
        let found = output(|address| unsafe {
            sys::cuModuleGetGlobal_v2(address, &mut bytes, module.as_raw(), c_name.as_ptr())
        });
        let address = found.map_err(|error| match error.code() {
            Some(ErrorCode::NOT_FOUND) => Error::invalid(format!(
                "the module has no variable `{name}`. Declare it `__constant__` or `__device__`, \
                 and neither `static`, `const` nor in a namespace; or pass the name that it has in \
                 the PTX"
            )),
            _ => error,
        })?;
        let mut claimed = lock(&module.variables.claimed);
        if claimed.contains(&address) {
            return Err(Error::invalid(format!(
                "the variable `{name}` has been looked up already. Keep using that `Variable`, or \
                 drop it first"
            )));
        }
        claimed.push(address);
        Ok(Self {
            address,
            bytes,
            module: module.clone(),
        })
    }
}

impl Drop for Symbol {
    fn drop(&mut self) {
        lock(&self.module.variables.claimed).retain(|&address| address != self.address);
    }
}
