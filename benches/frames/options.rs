//! The command line, which picks the cases and the ways to measure.

use clap::builder::PossibleValuesParser;
use support::bench::BenchArgs;

use crate::case::{CASES, Case};
use crate::ways::{WAYS, Way};

/// Measures a frame in which a kernel fills buffers or textures, and a renderer draws from them.
#[derive(clap::Parser)]
pub struct Options {
    /// Measure this case, and not all. It may be given several times
    #[arg(long = "case", value_name = "NAME", value_parser = case_names())]
    cases: Vec<String>,
    /// Measure this way, and not all. It may be given several times
    #[arg(long = "way", value_name = "NAME", value_parser = way_names())]
    ways: Vec<String>,
    #[command(flatten)]
    pub output: BenchArgs,
}

impl Options {
    /// The cases to measure, in the order of `CASES`.
    pub fn cases(&self) -> Vec<Case> {
        let cases = CASES.iter().copied();
        cases
            .filter(|case| is_picked(case.name, &self.cases))
            .collect()
    }

    /// The ways to measure, in the order of `WAYS`.
    pub fn ways(&self) -> Vec<&'static Way> {
        WAYS.iter()
            .filter(|way| is_picked(way.name, &self.ways))
            .collect()
    }
}

fn case_names() -> PossibleValuesParser {
    PossibleValuesParser::new(CASES.iter().map(|case| case.name))
}

fn way_names() -> PossibleValuesParser {
    PossibleValuesParser::new(WAYS.iter().map(|way| way.name))
}

/// Whether `name` is among those that were given. If none was given, all are picked.
fn is_picked(name: &str, given: &[String]) -> bool {
    given.is_empty() || given.iter().any(|word| word == name)
}
