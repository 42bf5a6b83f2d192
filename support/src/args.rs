//! The command line that the examples of the gallery share.

use std::collections::HashMap;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, Parser};

use crate::{Fallible, Size, cli};

/// The length of a run that nobody can end by closing a window.
pub const DEFAULT_FRAMES: u32 = 300;
/// The largest texture of most GPUs, and well within the 16 bits that X11 has for a window's side.
const MAX_SIDE: u32 = 16384;

/// An option of one example, which takes a positive number.
#[derive(Clone, Copy)]
pub struct CountFlag {
    /// The option's name, without its dashes.
    pub name: &'static str,
    pub help: &'static str,
    pub default: u32,
}

/// An option of one example, which is on or off.
#[derive(Clone, Copy)]
pub struct Switch {
    /// The option's name, without its dashes.
    pub name: &'static str,
    pub help: &'static str,
}

/// The options of an example. The comments on the fields are the text of `--help`.
#[derive(Parser)]
pub struct Args {
    #[arg(long, help = format!(
        "Open no window, and stop after {DEFAULT_FRAMES} frames unless --frames is given"
    ))]
    pub headless: bool,
    /// Stop after N frames, each a fixed step in time
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    pub frames: Option<u32>,
    /// Save the last frame
    #[arg(long, value_name = "FILE")]
    pub png: Option<PathBuf>,
    /// Fail unless the last frame looks like this one, saved earlier with --png
    #[arg(long, value_name = "FILE")]
    pub compare: Option<PathBuf>,
    /// Size of the picture in pixels
    #[arg(long, value_name = "WxH", value_parser = parse_size, default_value = "1280x720")]
    pub size: Size,
    /// Resize the window during the run, and fail if that has no effect
    #[arg(long)]
    pub resize_test: bool,
    /// The values that were given for the example's own options, by name.
    #[arg(skip)]
    counts: HashMap<&'static str, u32>,
}

impl Args {
    /// Parses the arguments of the process, which may use the example's own `flags` too. After
    /// `--help` or a mistake, the process ends.
    pub fn from_env(title: &str, flags: &[CountFlag]) -> Fallible<Self> {
        Self::parse_for(Self::command().about(title.to_owned()), flags).map(|(args, _)| args)
    }

    /// Like `from_env`, for an example whose own option is a switch. It also tells whether that is on.
    pub fn with_switch(title: &str, switch: Switch) -> Fallible<(Self, bool)> {
        let option = Arg::new(switch.name).long(switch.name).help(switch.help);
        let command = Self::command().about(title.to_owned());
        let (args, matches) = Self::parse_for(command.arg(option.action(ArgAction::SetTrue)), &[])?;
        Ok((args, matches.get_flag(switch.name)))
    }

    fn parse_for(command: Command, flags: &[CountFlag]) -> Fallible<(Self, ArgMatches)> {
        let matches = cli::matches(command.args(flags.iter().copied().map(CountFlag::to_arg)));
        let mut args: Self = cli::from_matches(&matches);
        for flag in flags {
            if let Some(&count) = matches.get_one(flag.name) {
                args.counts.insert(flag.name, count);
            }
        }
        if args.compare.is_some() && args.compare == args.png {
            return Err("--png would overwrite the file of --compare; name another".into());
        }
        Ok((args, matches))
    }

    /// The value that was given for `flag`, or its default.
    pub fn count(&self, flag: CountFlag) -> u32 {
        self.counts.get(flag.name).copied().unwrap_or(flag.default)
    }
}

impl CountFlag {
    fn to_arg(self) -> Arg {
        Arg::new(self.name)
            .long(self.name)
            .value_name("N")
            .value_parser(parse_count)
            .allow_negative_numbers(true)
            .help(format!("{} [default: {}]", self.help, self.default))
    }
}

fn parse_count(text: &str) -> Result<u32, String> {
    // GL takes its counts as `i32`.
    match text.parse::<i32>() {
        Ok(count @ 1..) => Ok(count as u32),
        _ => Err(format!("it takes a number from 1 to {}", i32::MAX)),
    }
}

fn parse_size(text: &str) -> Result<Size, String> {
    let mistake = || format!("it takes WxH, each from 1 to {MAX_SIDE}");
    let parse_side = |text: &str| match text.parse() {
        Ok(side @ 1..=MAX_SIDE) => Ok(side),
        _ => Err(mistake()),
    };
    let (width, height) = text.split_once('x').ok_or_else(mistake)?;
    Ok(Size::new(parse_side(width)?, parse_side(height)?))
}
