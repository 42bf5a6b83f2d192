//! Runs every case of a table, so that one run shows all that fail.

use bytemuck::{Pod, bytes_of, cast_slice};
use std::fmt::Display;
use support::Fallible;

/// The outcomes of a test's cases so far. The test ends with [`finish`](Self::finish).
#[derive(Default)]
#[must_use]
pub struct Table {
    cases: usize,
    failures: Vec<String>,
}

impl Table {
    /// Notes the outcome of one case.
    pub fn case(&mut self, name: impl Display, outcome: Fallible) {
        self.cases += 1;
        self.failures
            .extend(outcome.err().map(|error| format!("{name}: {error}")));
    }

    /// Runs one case, and notes its outcome.
    pub fn check(&mut self, name: impl Display, body: impl FnOnce() -> Fallible) {
        self.case(name, body());
    }

    /// Fails if any case has failed, or if there was none.
    pub fn finish(self) -> Fallible {
        let Self { cases, failures } = self;
        assert!(cases > 0, "the table is empty");
        if failures.is_empty() {
            return Ok(());
        }
        Err(format!(
            "{} of {cases} cases failed\n{}",
            failures.len(),
            failures.join("\n")
        )
        .into())
    }
}

/// Fails unless the slices have the same bits, and shows the first difference.
pub fn same_bits<T: Pod>(what: impl Display, got: &[T], expected: &[T]) -> Fallible {
    if got.len() != expected.len() {
        return Err(format!("{what}: {} texels, not {}", got.len(), expected.len()).into());
    }
    // In a debug build, one comparison of all the bytes is far faster than one for each texel.
    if cast_slice::<T, u8>(got) == cast_slice::<T, u8>(expected) {
        return Ok(());
    }
    let pairs = got.iter().map(bytes_of).zip(expected.iter().map(bytes_of));
    let mut wrong = pairs
        .enumerate()
        .filter(|(_, (got, expected))| got != expected);
    let (index, (first, wanted)) = wrong.next().expect("the bytes differ");
    let count = wrong.count() + 1;
    Err(format!(
        "{what}: {count} of {} differ; texel {index} is {first:02x?}, not {wanted:02x?}",
        got.len()
    )
    .into())
}
