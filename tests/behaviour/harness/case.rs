//! The list of tests, and how one of them is run.

use super::machine::Machine;
use super::{Need, driver, recorder, this_program};
use crate::fixtures::gl_context::staging_by_default;
use libtest_mimic::{Completion, Failed};
use std::process::Command;
use support::Fallible;

/// Names the one case that a child process runs.
const CHILD_VARIABLE: &str = "CUDA_INTEROP_TEST_CHILD";

/// The tests of one module, as `tests!` and its relatives register them.
pub struct Module {
    pub path: &'static str,
    /// What each of its tests needs, besides the test's own needs.
    pub needs: &'static [Need],
    /// Whether its tests run a second time through the staged transport.
    pub repeats_staged: bool,
    pub tests: &'static [Test],
}

inventory::collect!(Module);

/// One test function, and what it needs.
pub struct Test {
    pub name: &'static str,
    pub needs: &'static [Need],
    pub run: fn() -> Fallible,
}

/// One line of the report: a test, or its staged repeat.
#[derive(Clone, Copy)]
pub struct Case {
    module: &'static Module,
    test: &'static Test,
    is_staged: bool,
}

impl Case {
    /// Lists every case: by module, and then in the order in which the module lists its tests.
    pub fn all() -> Vec<Self> {
        let mut cases = Vec::new();
        for module in inventory::iter::<Module> {
            for test in module.tests {
                let case = Self {
                    module,
                    test,
                    is_staged: false,
                };
                cases.push(case);
                if module.repeats_staged && !case.has(Need::NotStaged) {
                    cases.push(Self {
                        is_staged: true,
                        ..case
                    });
                }
            }
        }
        // The modules register themselves before `main`, which a linker could undo in silence.
        assert!(!cases.is_empty(), "no module has registered its tests");
        cases.sort_by_key(|case| (case.is_staged, case.module.path));
        cases
    }

    /// The case that this process was started for, if it is such a child.
    pub fn of_this_child() -> Option<Self> {
        let name = std::env::var(CHILD_VARIABLE).ok()?;
        let case = Self::all().into_iter().find(|case| case.name() == name);
        Some(case.expect("no such test"))
    }

    pub fn name(self) -> String {
        let prefix = if self.is_staged { "staged::" } else { "" };
        let module = self.module.path.trim_start_matches("behaviour::");
        format!("{prefix}{module}::{}", self.test.name)
    }

    fn needs(self) -> impl Iterator<Item = Need> {
        self.module.needs.iter().chain(self.test.needs).copied()
    }

    fn has(self, need: Need) -> bool {
        self.needs().any(|other| other == need)
    }

    /// Runs the case in this process or in a child, or says why the machine cannot.
    pub fn run_on(self, machine: &Machine) -> Result<Completion, Failed> {
        for need in self.needs() {
            match machine.lacks(need) {
                Some(reason) if need.is_required() => {
                    return Err(format!("required, but it cannot run: {reason}").into());
                }
                Some(reason) => return Ok(Completion::ignored_with(reason)),
                None => {}
            }
        }
        match self.child(machine) {
            Some(mut child) => {
                let output = child.output()?;
                if !output.status.success() {
                    let errors = String::from_utf8_lossy(&output.stderr);
                    return Err(format!("{}\n{errors}", output.status).into());
                }
            }
            None => self.run_here()?,
        }
        Ok(Completion::Completed)
    }

    /// The command that runs the case, if it needs a process of its own.
    fn child(self, machine: &Machine) -> Option<Command> {
        let mut child = this_program();
        let mut is_needed = false;
        for need in self.needs() {
            match need {
                Need::StandIn if machine.gpu.is_ok() => driver::use_stand_in(&mut child),
                #[cfg(feature = "vulkan")]
                Need::Lavapipe if machine.gpu.is_ok() => driver::use_stand_in(&mut child),
                #[cfg(feature = "opencl")]
                Need::OpenClStandIn => child.env("OPENCL_DYLIB_PATH", driver::stand_in_path()),
                Need::Process(variables) => child.envs(variables.iter().copied()),
                _ => continue,
            };
            is_needed = true;
        }
        child.env(CHILD_VARIABLE, self.name());
        is_needed.then_some(child)
    }

    pub fn run_here(self) -> Fallible {
        run_watched(|| {
            #[cfg(feature = "cudarc-0_19")]
            if self.has(Need::Cudarc) {
                return crate::fixtures::cuda::on_another_thread(self.test.run);
            }
            if self.is_staged {
                staging_by_default(self.test.run)
            } else {
                (self.test.run)()
            }
        })
    }
}

/// Runs a test's body, and fails also for what the log, the stand-in and the validation layer have
/// reported meanwhile.
pub fn run_watched(body: impl FnOnce() -> Fallible) -> Fallible {
    // An earlier test that panicked has left its reports behind.
    take_reports();
    if let Some(stand_in) = driver::stand_in() {
        stand_in.reset();
    }

    let mut problems = Vec::new();
    if let Err(error) = body() {
        problems.push(error.to_string());
    }
    problems.extend(take_reports());
    if problems.is_empty() {
        Ok(())
    } else {
        Err(problems.join("\n").into())
    }
}

fn take_reports() -> Vec<String> {
    let mut reports = recorder::take_stray_errors();
    if let Some(stand_in) = driver::stand_in() {
        reports.extend(stand_in.problems());
    }
    #[cfg(target_os = "linux")]
    reports.extend(super::validation::take_errors());
    reports
}
