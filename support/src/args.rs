//! The command line of the examples.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{Fallible, Size};

/// How long a run lasts that nobody can end by closing a window.
pub const DEFAULT_FRAMES: u32 = 300;
const DEFAULT_SIZE: Size = Size::new(1280, 720);
/// The largest texture of most GPUs, and well within the 16 bits that X11 has for a window's side.
const MAX_SIDE: u32 = 16384;

/// An example's own option, which takes a positive number.
#[derive(Clone, Copy)]
pub struct CountFlag {
    /// With its dashes.
    pub name: &'static str,
    pub help: &'static str,
    pub default: u32,
}

pub struct Args {
    pub headless: bool,
    pub frames: Option<u32>,
    pub png: Option<PathBuf>,
    pub compare: Option<PathBuf>,
    pub size: Size,
    pub resize_test: bool,
    counts: Vec<(&'static str, u32)>,
}

impl Args {
    /// Parses the arguments of the process. Gives `None` once it has answered `--help`.
    pub fn from_env(title: &str, flags: &[CountFlag]) -> Fallible<Option<Self>> {
        let mut args = Self {
            headless: false,
            frames: None,
            png: None,
            compare: None,
            size: DEFAULT_SIZE,
            resize_test: false,
            counts: Vec::new(),
        };
        let mut words = std::env::args_os().skip(1);
        while let Some(word) = words.next() {
            let name = &*word.to_string_lossy();
            let mut value = || {
                words
                    .next()
                    .filter(|value| !value.as_encoded_bytes().starts_with(b"--"))
                    .ok_or_else(|| format!("{name} needs a value; see --help"))
            };
            match name {
                "--headless" => args.headless = true,
                "--frames" => args.frames = Some(parse_count(name, value()?)?),
                "--png" => args.png = Some(value()?.into()),
                "--compare" => args.compare = Some(value()?.into()),
                "--size" => args.size = parse_size(value()?)?,
                "--resize-test" => args.resize_test = true,
                "--help" | "-h" => {
                    print_help(title, flags);
                    return Ok(None);
                }
                _ => match flags.iter().find(|flag| flag.name == name) {
                    Some(flag) => args.counts.push((flag.name, parse_count(name, value()?)?)),
                    None => return Err(format!("unknown option `{name}`; see --help").into()),
                },
            }
        }
        if args.compare.is_some() && args.compare == args.png {
            return Err("--png would overwrite the file of --compare; name another".into());
        }
        Ok(Some(args))
    }

    /// The last value given for `flag`, or its default.
    pub fn count(&self, flag: CountFlag) -> u32 {
        let given = self.counts.iter().rfind(|(name, _)| *name == flag.name);
        given.map_or(flag.default, |&(_, count)| count)
    }
}

fn parse_count(name: &str, value: OsString) -> Fallible<u32> {
    let value = value.to_string_lossy();
    // GL takes its counts as `i32`.
    match value.parse::<i32>() {
        Ok(count @ 1..) => Ok(count as u32),
        _ => Err(format!(
            "{name} takes a number from 1 to {}, not `{value}`",
            i32::MAX
        )
        .into()),
    }
}

fn parse_size(value: OsString) -> Fallible<Size> {
    let value = value.to_string_lossy();
    let side = |text: &str| {
        text.parse()
            .ok()
            .filter(|side| (1..=MAX_SIDE).contains(side))
    };
    value
        .split_once('x')
        .and_then(|(width, height)| Some(Size::new(side(width)?, side(height)?)))
        .ok_or_else(|| format!("--size takes WxH, each from 1 to {MAX_SIDE}, not `{value}`").into())
}

fn print_help(title: &str, flags: &[CountFlag]) {
    println!(
        "{title}

Options:
  --headless       open no window, and stop after {DEFAULT_FRAMES} frames unless --frames is given
  --frames N       stop after N frames, each a fixed step in time
  --png FILE       save the last frame
  --compare FILE   fail unless the last frame looks like this one, saved earlier with --png
  --size WxH       size of the picture in pixels (default {DEFAULT_SIZE})
  --resize-test    resize the window during the run, and fail if that has no effect"
    );
    for CountFlag {
        name,
        help,
        default,
    } in flags
    {
        println!("  {:<16} {help} (default {default})", format!("{name} N"));
    }
    println!("  --help           show this text");
}
