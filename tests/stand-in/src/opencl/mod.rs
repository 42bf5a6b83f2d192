//! A stand-in for the OpenCL library, with the calls that sharing with GL needs. It holds no data
//! and runs no kernel.
//!
//! Tests say which platforms there are. A command counts as running until it is waited for.

/// Exports OpenCL functions. A body gets the locked state, under the name given first. A function
/// that is marked `-> handle` returns one, and gives its error code through an extra last argument.
macro_rules! cl_exports {
    (
        $state:ident;
        $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $code:ident)? $body:block)*
    ) => {$(
        cl_exports!(@one $state $name($($argument: $type),*) $($code)? $body);
    )*};
    (@one $state:ident $name:ident($($argument:ident: $type:ty),*) $body:block) => {
        #[unsafe(no_mangle)]
        extern "system" fn $name($($argument: $type),*) -> i32 {
            crate::opencl::state::call(stringify!($name), |#[allow(unused)] $state| $body)
                .err()
                .unwrap_or(0)
        }
    };
    (@one $state:ident $name:ident($($argument:ident: $type:ty),*) handle $body:block) => {
        #[unsafe(no_mangle)]
        extern "system" fn $name(
            $($argument: $type,)*
            code: crate::opencl::abi::Output<i32>,
        ) -> usize {
            let outcome =
                crate::opencl::state::call(stringify!($name), |#[allow(unused)] $state| $body);
            code.write(&[outcome.err().unwrap_or(0)]);
            outcome.unwrap_or(0)
        }
    };
}

mod abi;
mod commands;
mod constants;
mod control;
mod memory;
mod platform;
mod state;
