//! The command line.

use std::path::PathBuf;

use crate::case::{CASES, Case};
use crate::ways::{WAYS, Way};
use support::Fallible;

const USAGE: &str = "usage: frames [--case NAME]... [--way NAME]... [--csv FILE]";

pub struct Options {
    pub cases: Vec<&'static Case>,
    pub ways: Vec<&'static Way>,
    pub csv: Option<PathBuf>,
}

impl Options {
    /// Gives `None` once it has answered `--help`.
    pub fn from_env() -> Fallible<Option<Self>> {
        let (mut cases, mut ways, mut csv) = (Vec::new(), Vec::new(), None);
        let mut words = std::env::args_os().skip(1).filter(|word| word != "--bench");
        while let Some(word) = words.next() {
            let option = &*word.to_string_lossy();
            let mut value = || {
                words
                    .next()
                    .ok_or_else(|| format!("{option} needs a value"))
            };
            match option {
                "--case" => cases.push(value()?.display().to_string()),
                "--way" => ways.push(value()?.display().to_string()),
                "--csv" => csv = Some(value()?.into()),
                "--help" | "-h" => {
                    println!("{USAGE}");
                    return Ok(None);
                }
                _ => return Err(format!("unknown option `{option}`; {USAGE}").into()),
            }
        }
        let cases = pick("case", CASES, |case| case.name, &cases)?;
        let ways = pick("way", WAYS, |way| way.name, &ways)?;
        Ok(Some(Self { cases, ways, csv }))
    }
}

/// The items that are wanted, or all if none is.
fn pick<'a, T>(
    kind: &str,
    all: &'a [T],
    name: fn(&T) -> &str,
    wanted: &[String],
) -> Fallible<Vec<&'a T>> {
    let known: Vec<&str> = all.iter().map(name).collect();
    if let Some(unknown) = wanted.iter().find(|word| !known.contains(&word.as_str())) {
        return Err(format!("unknown {kind} `{unknown}`; there are {}", known.join(", ")).into());
    }
    Ok(all
        .iter()
        .filter(|item| wanted.is_empty() || wanted.iter().any(|word| word == name(item)))
        .collect())
}
