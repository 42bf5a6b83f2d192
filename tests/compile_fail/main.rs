//! Checks that misuse does not compile, and for the right reason.
//!
//! Each file in `cases` is a program. `//~ E0505 text` at the end of a line expects an error there,
//! with that code and with the text in its message. Either part may be left out. Any other error
//! fails the test. On a line of its own, such a mark is about the line above it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// How the names of a feature's cases start, the feature, and whether it is on.
const FEATURES: [(&str, &str, bool); 4] = [
    ("pass_", "vulkan", cfg!(feature = "vulkan")),
    ("convert_", "convert", cfg!(feature = "convert")),
    ("opencl_", "opencl", cfg!(feature = "opencl")),
    ("cudarc_", "cudarc-0_19", cfg!(feature = "cudarc-0_19")),
];

fn cases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join("tests/compile_fail/cases")).unwrap();
    let mut cases: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    cases.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    cases.retain(|path| {
        FEATURES
            .iter()
            .all(|(prefix, _, is_on)| *is_on || !name(path).starts_with(prefix))
    });
    cases.sort();
    cases
}

fn name(case: &Path) -> &str {
    case.file_stem().unwrap().to_str().unwrap()
}

/// Runs `cargo check` on a project that has a program for each case, with these further arguments.
fn check(cases: &[PathBuf], arguments: &[&str]) -> Output {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile-fail");
    let mut manifest = format!(
        "[package]\nname = 'cases'\nedition = \
         '2024'\n[workspace]\n[dependencies]\ncuda-interop.path = {ROOT:?}\n"
    );
    let features = Vec::from_iter(
        FEATURES
            .iter()
            .filter_map(|(_, feature, is_on)| is_on.then_some(feature)),
    );
    manifest += &format!("cuda-interop.features = {features:?}\n");
    if cfg!(feature = "cudarc-0_19") {
        manifest += "cudarc = { version = '0.19', default-features = false }\n";
    }
    for case in cases {
        manifest += &format!("[[bin]]\nname = {:?}\npath = {case:?}\n", name(case));
    }
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    // The same versions as the build of this test, which has therefore downloaded them.
    fs::copy(
        Path::new(ROOT).join("Cargo.lock"),
        project.join("Cargo.lock"),
    )
    .unwrap();
    Command::new(env!("CARGO"))
        .args(["check", "--keep-going", "--offline", "--color=never"])
        .args(arguments)
        .arg("--target-dir=target")
        .current_dir(project)
        .output()
        .unwrap()
}

/// The line number and the message of each error in a case.
fn errors<'a>(case: &Path, report: &'a str) -> Vec<(usize, &'a str)> {
    let file = format!("{}{}.rs:", std::path::MAIN_SEPARATOR, name(case));
    let parse = |line: &'a str| {
        let (number, rest) = line.split_once(&file)?.1.split_once(':')?;
        let message = rest.split_once(": ")?.1;
        message
            .starts_with("error")
            .then_some((number.parse().ok()?, message))
    };
    report.lines().filter_map(parse).collect()
}

fn matches(mark: &str, message: &str) -> bool {
    let (first, rest) = mark.split_once(' ').unwrap_or((mark, ""));
    match first.strip_prefix('E').map(str::parse::<u16>) {
        Some(Ok(_)) => message.starts_with(&format!("error[{first}]")) && message.contains(rest),
        _ => message.contains(mark),
    }
}

/// How a case's errors differ from its marks.
fn differences(case: &Path, report: &str) -> Vec<String> {
    let name = name(case);
    let mut errors = errors(case, report);
    let mut differences = Vec::new();
    for (mut number, line) in (1..).zip(fs::read_to_string(case).unwrap().lines()) {
        if line.trim_start().starts_with("//~") {
            number -= 1;
        }
        for mark in line.split("//~").skip(1).map(str::trim) {
            // One mistake can be reported several times, as for each field that is not `Send`.
            if errors
                .extract_if(.., |(at, message)| *at == number && matches(mark, message))
                .count()
                == 0
            {
                differences.push(format!("{name}.rs:{number}: missing error {mark}"));
            }
        }
    }
    differences.extend(
        errors
            .iter()
            .map(|(number, message)| format!("{name}.rs:{number}: unexpected {message}")),
    );
    differences
}

#[test]
fn misuse_is_refused_for_the_right_reason() {
    let cases = cases();
    assert!(!cases.is_empty());
    let output = check(&cases, &["--bins", "--message-format=short"]);
    let report = String::from_utf8_lossy(&output.stderr);
    let differences: Vec<_> = cases
        .iter()
        .flat_map(|case| differences(case, &report))
        .collect();
    assert!(
        differences.is_empty(),
        "{}\n\ncargo said:\n{report}",
        differences.join("\n")
    );

    // Only the whole report has the notes, among which the compiler would list bytemuck's types.
    let output = check(&cases, &["--bin", "not_an_argument"]);
    let report = String::from_utf8_lossy(&output.stderr);
    for hint in [
        "`mapped.view_mut()?`",
        "with no `&`",
        "needs its `?`",
        "`u8::from(flag)`",
    ] {
        assert!(report.contains(hint), "{hint} is not in:\n{report}");
    }
    for noise in ["Pod` is not", "__m128"] {
        assert!(!report.contains(noise), "{noise} is in:\n{report}");
    }
}
