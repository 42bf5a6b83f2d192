//! Parses a command line with clap, so that every example and benchmark ends in the same way on a
//! mistake.

use clap::{ArgMatches, Command, FromArgMatches};

/// Parses the arguments of the process as `command` describes them. An option that is given twice
/// takes its last value.
///
/// It ends the process after `--help`, with the status 0, and after a mistake, with the status 1
/// that every other failure has. clap alone would give 2.
pub fn matches(command: Command) -> ArgMatches {
    let parsed = command.args_override_self(true).try_get_matches();
    parsed.unwrap_or_else(|error| exit(&error))
}

/// Like [`matches`], for a struct that derives its options.
pub fn parse<T: clap::Parser>() -> T {
    from_matches(&matches(T::command()))
}

/// Fills a struct that derives its options.
pub(crate) fn from_matches<T: FromArgMatches>(matches: &ArgMatches) -> T {
    T::from_arg_matches(matches).unwrap_or_else(|error| exit(&error))
}

fn exit(error: &clap::Error) -> ! {
    // If even this cannot be printed, the status is all that is left to give.
    let _ = error.print();
    std::process::exit(if error.use_stderr() { 1 } else { 0 })
}
