//! Where a benchmark's table goes.

use std::path::PathBuf;

use super::Fallible;

/// A file, or else the standard output.
pub struct CsvTarget(pub Option<PathBuf>);

impl CsvTarget {
    /// Parses the arguments of a benchmark that has no other option. Gives `None` once it has
    /// answered `--help`.
    pub fn from_env(program: &str) -> Fallible<Option<Self>> {
        let usage = format!("usage: {program} [--csv FILE]");
        let words: Vec<_> = std::env::args_os()
            .skip(1)
            .filter(|word| word != "--bench")
            .collect();
        match &words[..] {
            [] => Ok(Some(Self(None))),
            [option, path] if option == "--csv" => Ok(Some(Self(Some(path.into())))),
            [option] if option == "--help" || option == "-h" => {
                println!("{usage}");
                Ok(None)
            }
            _ => Err(usage.into()),
        }
    }

    pub fn write(&self, table: &str) -> Fallible {
        match &self.0 {
            Some(path) => {
                std::fs::write(path, table)
                    .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            }
            None => print!("{table}"),
        }
        Ok(())
    }
}
