//! Modules and launches. Of PTX it reads only the version and the kernels' signatures.

use crate::abi::*;
use crate::state::violation;
use crate::stream::check_context;
use crate::timeline::Work;

const JIT_ERROR_LOG_BUFFER: u32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const MAX_THREADS_PER_BLOCK: u32 = 0;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

pub struct Module {
    context: usize,
    launches: Vec<Work>,
}

pub struct Function {
    module: usize,
    name: String,
    /// The offset and the size of each.
    parameters: Vec<(usize, usize)>,
    shared_bytes: i32,
}

/// The code and the log with which the compiler would refuse this.
fn complaint(ptx: &str) -> Option<(u32, &'static str)> {
    let version = ptx
        .split(".version")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse::<f32>().ok());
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
        _ if ptx.matches('{').count() != ptx.matches('}').count() => {
            Some((INVALID_PTX, "ptxas fatal   : syntax error"))
        }
        _ => None,
    }
}

/// Reads `name(.param .u64 a, .param .align 4 .b8 b[12])`.
fn parse_entry(module: usize, text: &str) -> Option<Function> {
    let (name, list) = text.split_once(')')?.0.split_once('(')?;
    let (mut parameters, mut end) = (Vec::new(), 0usize);
    for parameter in list.split(".param").skip(1) {
        let words = || parameter.split_whitespace();
        let bits: usize =
            words().find_map(|word| word.strip_prefix('.')?.get(1..)?.parse().ok())?;
        let count = parameter
            .split(['[', ']'])
            .nth(1)
            .map_or(Some(1), |count| count.parse().ok())?;
        let alignment = words()
            .skip_while(|word| *word != ".align")
            .nth(1)
            .and_then(|word| word.parse().ok());
        let offset = end.next_multiple_of(alignment.unwrap_or(bits / 8));
        parameters.push((offset, bits / 8 * count));
        end = offset + bits / 8 * count;
    }
    Some(Function {
        module,
        name: name.trim().into(),
        parameters,
        shared_bytes: 48 << 10,
    })
}

exports! { state;
    Context fn cuModuleLoadDataEx(module: Out<usize>, image: Text, count: u32, options: *const u32, values: *const *mut u8) {
        let ptx = image.read();
        if let Some((code, log)) = complaint(&ptx) {
            // SAFETY: both arrays have `count` entries, and the two options describe one buffer.
            unsafe {
                let value = |option| (0..count as usize).find(|i| *options.add(*i) == option).map(|i| *values.add(i));
                if let (Some(buffer), Some(size)) = (value(JIT_ERROR_LOG_BUFFER), value(JIT_ERROR_LOG_BUFFER_SIZE_BYTES)) {
                    write_text(log, buffer, size.addr());
                }
            }
            return Err(code);
        }
        let context = state.current_context()?;
        let handle = state.modules.add(Module { context, launches: Vec::new() });
        for function in ptx.split(".entry").skip(1).filter_map(|text| parse_entry(handle, text)) {
            state.functions.add(function);
        }
        module.set(handle)
    }
    Release fn cuModuleUnload(module: usize) {
        state.functions.0.retain(|_, function| function.module != module);
        if !state.modules.remove(module)?.launches.iter().all(|work| state.timeline.finished.includes(*work)) {
            violation("a kernel of the module is still queued");
        }
        Ok(())
    }
    Context fn cuModuleGetFunction(function: Out<usize>, module: usize, name: Text) {
        state.modules.get(module)?;
        let name = name.read();
        function.set(*state.functions.0.iter().find(|(_, f)| f.module == module && f.name == name).ok_or(NOT_FOUND)?.0)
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
        state.functions.get(function).map(|function| function.shared_bytes = value)
    }
    Context fn cuFuncGetParamInfo(function: usize, index: usize, offset: Out<usize>, size: Out<usize>) {
        let parameter = state.functions.get(function)?.parameters.get(index).ok_or(INVALID_VALUE)?;
        offset.set(parameter.0).and(size.set(parameter.1))
    }
    Context fn cuLaunchKernel(
        function: usize, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: usize, arguments: *const *const u64, _extra: usize
    ) {
        let function = state.functions.get(function)?;
        let threads = block_x.saturating_mul(block_y).saturating_mul(block_z);
        require(![grid_x, grid_y, grid_z].contains(&0) && (1..=1024).contains(&threads), INVALID_VALUE)?;
        require(shared_bytes <= function.shared_bytes as u32, INVALID_VALUE)?;
        let wide = function.parameters.iter().enumerate().filter(|(_, (_, size))| *size == 8);
        // SAFETY: the caller passes a pointer to a value of the right size for each parameter.
        let addresses: Vec<_> = wide.map(|(i, _)| unsafe { (*arguments.add(i)).read_unaligned() } as usize).collect();
        let (module, work) = (function.module, state.queue(stream)?);
        let module = state.modules.get(module)?;
        check_context(work.lane, module.context)?;
        module.launches.retain(|earlier| earlier.lane != work.lane);
        module.launches.push(work);
        for address in addresses {
            state.touch_if_object(work, address)?;
            if state.block_at(address).is_some() {
                state.touch(work, address, 0, false)?;
            }
        }
        Ok(())
    }
}
