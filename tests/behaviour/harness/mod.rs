//! Lists the tests, decides where each can run, and runs it.

/// Lists a module's tests, in groups that start with what they [`Need`].
macro_rules! tests {
    ($($needs:tt $($(#[$attribute:meta])* $test:ident),+;)*) => {
        pub const TESTS: &[crate::harness::Test] = &[$($(
            $(#[$attribute])*
            crate::harness::Test { path: concat!(module_path!(), "::", stringify!($test)), needs: &$needs, run: $test }
        ),+),*];
        inventory::submit!(crate::harness::Module(TESTS));
    };
}

/// Asserts that a result is an error of this pattern, and gives its message.
macro_rules! assert_fails {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result {
            Ok(_) => panic!("`{}` succeeded", stringify!($result)),
            Err(error) => {
                assert!(matches!(&error, $pattern $(if $guard)?), "not {}: {error}", stringify!($pattern));
                error.to_string()
            }
        }
    };
}

mod checks;
pub mod driver;
mod machine;
mod recorder;
mod table;

/// What nearly every test module uses.
pub mod prelude {
    pub use super::ENDS_A_BUSY_THREAD;
    pub use super::Need::*;
    pub use super::driver::stand_in;
    pub use super::recorder::{record, with_a_panicking_logger};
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

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use machine::Machine;
use std::env;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use support::Fallible;

const DRIVER_VARIABLE: &str = "CUDA_INTEROP_DRIVER";
/// Names the one test that a child process runs.
const CHILD_VARIABLE: &str = "CUDA_INTEROP_TEST_CHILD";

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// A GL context that the driver in use can share with.
    Gl,
    /// The same, of OpenGL ES 3. WGL need not offer it, so on Windows GL can be required without
    /// it.
    Gles,
    /// The real driver, as only it runs kernels.
    Gpu,
    /// The stand-in. Beside a real driver, the test runs in a process of its own.
    StandIn,
    /// A Direct3D device that the driver in use can share with.
    #[cfg(d3d)]
    D3d,
    /// A driver that cudarc finds too. The test gets a thread of its own, since cudarc leaves a
    /// context current.
    #[cfg(feature = "cudarc-0_19")]
    Cudarc,
    /// An X server.
    #[cfg_attr(windows, allow(dead_code))]
    Display,
    #[cfg(feature = "nvrtc")]
    Nvrtc,
    /// A real OpenCL driver that shares with GL.
    #[cfg(feature = "opencl")]
    OpenCl,
    /// The stand-in as the OpenCL library, in a process of its own.
    #[cfg(feature = "opencl")]
    OpenClStandIn,
    /// A process of its own, with these variables set.
    Process(&'static [(&'static str, &'static str)]),
}

/// For a test whose thread ends with work on its per-thread stream. After cudarc's allocations in
/// other tests, NVIDIA's driver would hang there.
pub const ENDS_A_BUSY_THREAD: Need = Need::Process(&[]);

pub struct Test {
    pub path: &'static str,
    pub needs: &'static [Need],
    pub run: fn() -> Fallible,
}

pub struct Module(pub &'static [Test]);

inventory::collect!(Module);

pub fn main() -> ExitCode {
    recorder::install();
    let mut tests = Vec::from_iter(inventory::iter::<Module>().flat_map(|module| module.0));
    tests.sort_by_key(|test| test.path.rsplit_once("::").map(|(module, _)| module));
    let mut tests = tests.into_iter();
    if let Ok(path) = env::var(CHILD_VARIABLE) {
        return support::exit_code(
            tests
                .find(|test| test.path == path)
                .expect("no such test")
                .run_here(),
        );
    }
    let mut arguments = Arguments::from_args();
    // The driver's state, the log and the current contexts are shared.
    arguments.test_threads = Some(1);

    let machine = Machine::probe();
    if machine.gpu.is_err() && driver::stand_in().is_none() {
        let path = driver::stand_in_path();
        // Starting again would never end.
        assert!(
            env::var_os(DRIVER_VARIABLE).is_none_or(|name| name != path),
            "cannot load {}",
            path.display()
        );
        // GL has started threads by now, so the environment can no longer be changed in place.
        let status = this_program()
            .args(env::args_os().skip(1))
            .env(DRIVER_VARIABLE, path)
            .status();
        let status = status.expect("cannot start the tests again");
        if status.code().is_none() {
            eprintln!("the tests ended with {status}");
        }
        return if status.success() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        };
    }
    if !arguments.list {
        println!("{machine}");
    }
    let machine = Arc::new(machine);
    let trials = tests.map(|test| {
        let machine = machine.clone();
        Trial::ignorable_test(test.path.trim_start_matches("behaviour::"), move || {
            test.run_on(&machine)
        })
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

fn this_program() -> Command {
    Command::new(env::current_exe().expect("cannot find the test program"))
}

fn is_required(what: &str) -> bool {
    env::var(format!("CUDA_INTEROP_REQUIRE_{what}"))
        .is_ok_and(|value| !["", "0"].contains(&&*value))
}

impl Test {
    fn run_on(&self, machine: &Machine) -> Result<Completion, Failed> {
        if let Some((need, reason)) = self
            .needs
            .iter()
            .find_map(|need| Some((need, machine.lacks(*need)?)))
        {
            let is_gl =
                matches!(need, Need::Gl | Need::Display) || (*need == Need::Gles && cfg!(unix));
            #[cfg(d3d)]
            if *need == Need::D3d && is_required("D3D") {
                return Err(format!("required, but it cannot run: {reason}").into());
            }
            if is_required("GPU") || (is_required("GL") && is_gl) {
                return Err(format!("required, but it cannot run: {reason}").into());
            }
            return Ok(Completion::ignored_with(reason));
        }
        match self.child(machine) {
            Some(mut child) => {
                let output = child.output()?;
                if !output.status.success() {
                    return Err(format!(
                        "{}\n{}",
                        output.status,
                        String::from_utf8_lossy(&output.stderr)
                    )
                    .into());
                }
            }
            None => self.run_here()?,
        }
        Ok(Completion::Completed)
    }

    /// The process that it runs in, unless that is this one.
    fn child(&self, machine: &Machine) -> Option<Command> {
        let mut child = this_program();
        let mut needed = false;
        for need in self.needs {
            match need {
                Need::StandIn if machine.gpu.is_ok() => {
                    child.env(DRIVER_VARIABLE, driver::stand_in_path())
                }
                #[cfg(feature = "opencl")]
                Need::OpenClStandIn => child.env("OPENCL_DYLIB_PATH", driver::stand_in_path()),
                Need::Process(variables) => child.envs(variables.iter().copied()),
                _ => continue,
            };
            needed = true;
        }
        child.env(CHILD_VARIABLE, self.path);
        needed.then_some(child)
    }

    fn run_here(&self) -> Fallible {
        let stand_in = driver::stand_in();
        stand_in.inspect(|stand_in| stand_in.reset());
        recorder::take_stray_errors();
        let run = || match self.needs {
            #[cfg(feature = "cudarc-0_19")]
            [Need::Cudarc, ..] => crate::fixtures::cuda::on_another_thread(self.run),
            _ => (self.run)(),
        };
        let mut problems = Vec::from_iter(run().err().map(|error| error.to_string()));
        problems.extend(recorder::take_stray_errors());
        problems.extend(
            stand_in
                .map(|stand_in| stand_in.problems())
                .unwrap_or_default(),
        );
        if problems.is_empty() {
            Ok(())
        } else {
            Err(problems.join("\n").into())
        }
    }
}
