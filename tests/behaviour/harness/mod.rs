//! Collects the tests, decides where each can run, and runs it.
//!
//! A test fails if it returns an error or panics. It also fails if, while it ran, the crate logged
//! an error, the stand-in saw a leak or a misuse, or Vulkan's validation layer found a mistake.
//!
//! | Variable | Effect |
//! |---|---|
//! | `CUDA_INTEROP_VALIDATION_LAYER=DIR` | Runs all Vulkan under the validation layer in `DIR`. |
//! | `CUDA_INTEROP_REQUIRE_GL=1` | Fails a test that lacks GL or a display. |
//! | `CUDA_INTEROP_REQUIRE_D3D=1` | Fails a test that lacks Direct3D. |
//! | `CUDA_INTEROP_REQUIRE_VULKAN=1` | Fails a test that lacks Vulkan, lavapipe or the layer. |
//! | `CUDA_INTEROP_REQUIRE_GPU=1` | Fails a test that lacks anything but lavapipe or the layer. |

#[macro_use]
mod macros;

mod case;
mod checks;
pub mod driver;
mod machine;
mod need;
mod recorder;
mod table;
#[cfg(target_os = "linux")]
mod validation;

pub use case::{Module, Test};
pub use need::Need;

/// What nearly every file of tests uses.
pub mod prelude {
    pub use super::driver::stand_in;
    pub use super::need::ENDS_A_BUSY_THREAD;
    pub use super::need::Need::*;
    #[cfg(feature = "vulkan")]
    pub use super::need::WITHOUT_VALIDATION;
    pub use super::recorder::{Recording, record, with_a_panicking_logger};
    pub use super::table::*;
    pub use crate::fixtures::cuda::*;
    pub use crate::fixtures::foreign::*;
    pub use crate::fixtures::gl_context::*;
    pub use crate::fixtures::gl_image::*;
    pub use cuda_interop::*;
    pub use support::Fallible;
    pub use support::context::{Api, HiddenContext};
    pub use support::gl_util::{buffer_with, read_buffer};
}

use case::Case;
use libtest_mimic::{Arguments, Trial};
use machine::Machine;
use std::env;
use std::process::{Command, ExitCode};
use std::sync::Arc;

/// Runs the tests that the command line picks or, in a child process, the one that it was made for.
pub fn main() -> ExitCode {
    // SAFETY: this is the start of the program, which has no other thread yet.
    #[cfg(target_os = "linux")]
    unsafe {
        validation::enable_if_asked()
    };
    recorder::install();
    if let Some(case) = Case::of_this_child() {
        return support::exit_code(case.run_here());
    }

    let mut arguments = Arguments::from_args();
    // All tests share the driver's state, the log and the current contexts.
    arguments.test_threads = Some(1);

    let machine = Arc::new(Machine::probe());
    if machine.gpu.is_err() && driver::stand_in().is_none() {
        return start_again_on_the_stand_in();
    }
    if !arguments.list {
        println!("{machine}");
    }
    let trials = Case::all().into_iter().map(|case| {
        let machine = machine.clone();
        Trial::ignorable_test(case.name(), move || case.run_on(&machine))
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

/// Runs this program again, with the stand-in as the driver. The choice is made by environment
/// variables, which cannot be changed in place once GL has started its threads.
fn start_again_on_the_stand_in() -> ExitCode {
    let path = driver::stand_in_path();
    // If the stand-in was already chosen and did not load, starting again would never end.
    assert!(
        env::var_os(driver::DRIVER_VARIABLE).is_none_or(|name| name != path),
        "cannot load {}",
        path.display()
    );
    let mut program = this_program();
    program.args(env::args_os().skip(1));
    driver::use_stand_in(&mut program);
    let status = program.status().expect("cannot start the tests again");
    if status.code().is_none() {
        eprintln!("the tests ended with {status}");
    }
    if status.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn this_program() -> Command {
    Command::new(env::current_exe().expect("cannot find the test program"))
}
