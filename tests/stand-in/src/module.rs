//! Modules and launches. Of PTX it reads only the version, the variables and the kernels' signatures.

use crate::abi::*;
use crate::memory::{Access, BlockKind};
use crate::state::violation;
use crate::stream::check_context;
use crate::timeline::Work;
use std::ffi::{CString, c_char};

const JIT_ERROR_LOG_BUFFER: u32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const MAX_THREADS_PER_BLOCK: u32 = 0;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

/// A loaded module.
pub struct Module {
    context: usize,
    /// The last launch of one of its kernels on each stream.
    launches: Vec<Work>,
    variables: Vec<Variable>,
}

/// A `__constant__` or `__device__` variable. It starts as zeros, whatever the PTX says.
#[derive(Clone)]
struct Variable {
    name: String,
    address: usize,
    size: usize,
}

/// A kernel of a module.
pub struct Function {
    module: usize,
    name: CString,
    parameters: Vec<Parameter>,
    /// The dynamic shared memory that a launch may ask for.
    shared_bytes: i32,
}

/// Where a kernel's parameter lies among the bytes of all its parameters.
struct Parameter {
    offset: usize,
    size: usize,
}

/// The code and the log with which the compiler would refuse this.
fn complaint(ptx: &str) -> Option<(u32, &'static str)> {
    let version = ptx
        .split(".version")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse::<f32>().ok());
    let target = ptx
        .split(".target sm_")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse::<i32>().ok());
    match version {
        None => Some((INVALID_IMAGE, "")),
        // Not measured: it plays a driver that gives the cause only in the log.
        Some(version) if version >= 99.0 => {
            Some((INVALID_PTX, "ptxas fatal   : Unsupported .version"))
        }
        Some(version) if version > 9.0 => Some((
            UNSUPPORTED_PTX_VERSION,
            "ptxas fatal   : Unsupported .version",
        )),
        _ if target > Some(crate::device::architecture()) => Some((
            INVALID_PTX,
            "ptxas fatal   : SM version specified by .target is higher than default SM version",
        )),
        _ if !ptx.is_ascii() => Some((
            INVALID_PTX,
            "ptxas fatal   : Unexpected non-ASCII character",
        )),
        _ if ptx.matches('{').count() != ptx.matches('}').count() => {
            Some((INVALID_PTX, "ptxas fatal   : syntax error"))
        }
        _ => None,
    }
}

/// Reads the size and the alignment from a declaration such as `.align 4 .b8 b[12]`.
fn parse_declaration(text: &str) -> Option<(usize, usize)> {
    let words = || text.split_whitespace();
    let bits: usize = words().find_map(|word| word.strip_prefix('.')?.get(1..)?.parse().ok())?;
    let count = text
        .split(['[', ']'])
        .nth(1)
        .map_or(Some(1), |count| count.parse().ok())?;
    let alignment = words()
        .skip_while(|word| *word != ".align")
        .nth(1)
        .and_then(|word| word.parse().ok());
    Some((bits / 8 * count, alignment.unwrap_or(bits / 8)))
}

/// Reads the name and the size from a line such as `.visible .const .align 4 .b8 name[12];`.
fn parse_variable(line: &str) -> Option<(&str, usize)> {
    let line = line.trim_start_matches(".visible ");
    let line = line
        .strip_prefix(".const")
        .or(line.strip_prefix(".global"))?;
    let declaration = line.split(['=', ';']).next()?;
    let name = declaration.split('[').next()?.split_whitespace().last()?;
    Some((name, parse_declaration(declaration)?.0))
}

/// Reads a signature such as `name(.param .u64 a, .param .align 4 .b8 b[12])`.
fn parse_entry(module: usize, text: &str) -> Option<Function> {
    let (name, list) = text.split_once(')')?.0.split_once('(')?;
    let mut parameters = Vec::new();
    let mut end = 0usize;
    for parameter in list.split(".param").skip(1) {
        let (size, alignment) = parse_declaration(parameter)?;
        let offset = end.next_multiple_of(alignment);
        parameters.push(Parameter { offset, size });
        end = offset + size;
    }
    Some(Function {
        module,
        name: CString::new(name.trim()).ok()?,
        parameters,
        shared_bytes: 48 << 10,
    })
}

/// Reads the signatures of all kernels.
fn parse_entries(module: usize, ptx: &str) -> Vec<Function> {
    let lines = ptx.split('\n').filter_map(|line| line.split("//").next());
    let code = Vec::from_iter(lines).join("\n");
    let entries = code.split(".entry").skip(1);
    Vec::from_iter(entries.filter_map(|text| parse_entry(module, text)))
}

/// The size of each parameter of a kernel, if the PTX has that.
#[cfg(target_os = "linux")]
pub fn parameter_sizes(ptx: &str, name: &std::ffi::CStr) -> Option<Vec<usize>> {
    let kernels = parse_entries(0, ptx);
    let kernel = kernels.iter().find(|it| it.name.as_c_str() == name)?;
    Some(kernel.parameters.iter().map(|it| it.size).collect())
}

exports! { state;
    Context fn cuModuleLoadDataEx(
        module: Out<usize>, image: Text, count: u32, options: *const u32, values: *const *mut u8
    ) {
        let ptx = image.read();
        if let Some((code, log)) = complaint(&ptx) {
            // SAFETY: both arrays have `count` entries, and the two options describe one buffer.
            unsafe {
                let value_of = |option| {
                    let index = (0..count as usize).find(|index| *options.add(*index) == option)?;
                    Some(*values.add(index))
                };
                if let Some(buffer) = value_of(JIT_ERROR_LOG_BUFFER)
                    && let Some(size) = value_of(JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
                {
                    write_text(log, buffer, size.addr());
                }
            }
            return Err(code);
        }
        let context = state.current_context()?;
        let mut variables = Vec::new();
        for (name, size) in ptx.lines().filter_map(parse_variable) {
            let address = state.allocate(BlockKind::Variable, size)?;
            // SAFETY: the block is new, and has this size.
            unsafe { std::ptr::with_exposed_provenance_mut::<u8>(address).write_bytes(0, size) };
            variables.push(Variable { name: name.into(), address, size });
        }
        let handle = state.modules.add(Module { context, launches: Vec::new(), variables });
        for function in parse_entries(handle, &ptx) {
            state.functions.add(function);
        }
        module.set(handle)
    }
    Release fn cuModuleUnload(module: usize) {
        state.functions.0.retain(|_, function| function.module != module);
        let Module { launches, variables, .. } = state.modules.remove(module)?;
        if !launches.iter().all(|work| state.timeline.finished.includes(*work)) {
            violation("a kernel of the module is still queued");
        }
        variables.iter().try_for_each(|it| state.free(BlockKind::Variable, it.address))
    }
    Context fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: usize, name: Text) {
        let name = name.read();
        let mut variables = state.modules.get(module)?.variables.iter();
        let found = variables.find(|it| it.name == name).ok_or(NOT_FOUND)?;
        address.set(found.address as u64)?;
        bytes.set(found.size)
    }
    Context fn cuModuleGetFunction(function: Out<usize>, module: usize, name: Text) {
        state.modules.get(module)?;
        let name = name.read();
        let mut functions = state.functions.0.iter();
        let found = functions.find(|(_, it)| it.module == module && it.name.to_str() == Ok(&name));
        let (handle, _) = found.ok_or(NOT_FOUND)?;
        function.set(*handle)
    }
    Context fn cuModuleGetFunctionCount(count: Out<u32>, module: usize) {
        state.modules.get(module)?;
        count.set(state.functions.0.values().filter(|it| it.module == module).count() as u32)
    }
    Context fn cuModuleEnumerateFunctions(functions: *mut usize, count: u32, module: usize) {
        state.modules.get(module)?;
        let found = state.functions.0.iter().filter(|(_, it)| it.module == module);
        for (index, (handle, _)) in found.take(count as usize).enumerate() {
            // SAFETY: the caller vouches that the array has `count` entries.
            unsafe { functions.add(index).write(*handle) };
        }
        Ok(())
    }
    Context fn cuFuncGetName(name: Out<*const c_char>, function: usize) {
        name.set(state.functions.get(function)?.name.as_ptr())
    }
    Context fn cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: usize) {
        let function = state.functions.get(function)?;
        match attribute {
            MAX_THREADS_PER_BLOCK => value.set(1024),
            MAX_DYNAMIC_SHARED_SIZE_BYTES => value.set(function.shared_bytes),
            _ => Err(INVALID_VALUE),
        }
    }
    Context fn cuFuncSetAttribute(function: usize, attribute: u32, value: i32) {
        require(attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= 227 << 10, INVALID_VALUE)?;
        state.functions.get(function)?.shared_bytes = value;
        Ok(())
    }
    Context fn cuFuncGetParamInfo(
        function: usize, index: usize, offset: Out<usize>, size: Out<usize>
    ) {
        let parameter = state.functions.get(function)?.parameters.get(index).ok_or(INVALID_VALUE)?;
        offset.set(parameter.offset)?;
        size.set(parameter.size)
    }
    Context fn cuLaunchKernel(
        function: usize, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32,
        block_z: u32, shared_bytes: u32, stream: usize, arguments: *const *const u64, _extra: usize
    ) {
        let function = state.functions.get(function)?;
        let threads = block_x.saturating_mul(block_y).saturating_mul(block_z);
        require(![grid_x, grid_y, grid_z].contains(&0), INVALID_VALUE)?;
        require((1..=1024).contains(&threads), INVALID_VALUE)?;
        require(shared_bytes <= function.shared_bytes as u32, INVALID_VALUE)?;

        // Any argument of eight bytes may be an address, or a texture or surface object.
        let mut addresses = Vec::new();
        for (index, parameter) in function.parameters.iter().enumerate() {
            if parameter.size == 8 {
                // SAFETY: the caller passes a pointer to a value of this size for each parameter.
                addresses.push(unsafe { (*arguments.add(index)).read_unaligned() } as usize);
            }
        }

        state.kernel_fault.note_launch(&function.name.to_string_lossy());
        let module = function.module;
        let work = state.queue(stream)?;
        let module = state.modules.get(module)?;
        check_context(work.lane, module.context)?;
        module.launches.retain(|earlier| earlier.lane != work.lane);
        module.launches.push(work);
        for variable in module.variables.clone() {
            state.touch(work, variable.address, variable.size, Access::Read)?;
        }
        for address in addresses {
            state.touch_if_object(work, address)?;
            if state.block_at(address).is_some() {
                state.touch(work, address, 0, Access::Read)?;
            }
        }
        Ok(())
    }
}
