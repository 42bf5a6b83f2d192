//! Lets one run of a table show all of its failing rows.

use crate::common::Fallible;

#[derive(Default)]
pub struct Failures {
    cases: usize,
    lines: Vec<String>,
}

impl Failures {
    pub fn check(&mut self, case: impl std::fmt::Display, body: impl FnOnce() -> Fallible) {
        self.cases += 1;
        self.lines.extend(body().err().map(|error| format!("{case}: {error}")));
    }

    pub fn finish(self) -> Fallible {
        assert!(self.cases > 0, "the table is empty");
        match self.lines.len() {
            0 => Ok(()),
            failed => Err(format!("{}\n{failed} of {} cases failed", self.lines.join("\n"), self.cases).into()),
        }
    }
}
