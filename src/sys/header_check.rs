//! Has a C compiler compare every declaration in `sys` with NVIDIA's headers.
//!
//! The macros of `declare.rs` list what they declare. This test writes a static assertion in C for
//! each entry, and compiles them after the headers. Nothing is linked or run.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

/// The layout that Rust gives a struct or union.
pub(super) struct Struct {
    pub c_type: &'static str,
    pub size: usize,
    pub align: usize,
    pub fields: &'static [Field],
}

/// Where Rust puts a field, in bytes.
pub(super) struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

/// Functions that the crate calls in another version than the header's default. The first is the
/// version that CUDA 11.4 has, and the second the one that knows MIG instances.
const OTHER_VERSION: [&str; 2] = ["cuEventElapsedTime", "cuDeviceGetUuid_v2"];

/// The headers, the Rust names of C's types, and the macros that the assertions use.
const PRELUDE: &str = r#"
#include <stddef.h>
#include <stdint.h>
#include <cuda.h>
#include <cudaGL.h>
#ifdef _WIN32
#include <d3d10_1.h>
#include <d3d11.h>
#include <cudaD3D10.h>
#include <cudaD3D11.h>
#else
#include <cudaEGL.h>
#endif
#include <nvrtc.h>
typedef unsigned char u8; typedef unsigned u32; typedef unsigned long long u64;
typedef size_t usize;
typedef float f32; typedef int c_int; typedef char c_char; typedef void c_void;
#define SPELLING(name) #name
#define EXPANSION(name) SPELLING(name)
#define MEMBER(type, path) __typeof__(((type *)0)->path)
#define CHECK(...) _Static_assert(__VA_ARGS__, #__VA_ARGS__);
"#;

/// The C spelling of a Rust type.
fn c_type(rust: &str) -> String {
    let rust = rust.trim();
    if let Some(pointee) = rust.strip_prefix("*mut") {
        format!("{} *", c_type(pointee))
    } else if let Some(pointee) = rust.strip_prefix("*const") {
        format!("{} const *", c_type(pointee))
    } else {
        rust.into()
    }
}

/// Assertions that a function has these parameters, and that its name is the version to which the
/// header maps the plain name.
fn function_check(name: &str, parameters: &[&str]) -> String {
    let mut list = parameters
        .iter()
        .map(|rust| c_type(rust))
        .collect::<Vec<_>>()
        .join(", ");
    if list.is_empty() {
        list = "void".into();
    }
    let signature =
        format!("CHECK(__builtin_types_compatible_p(__typeof__({name}), unsigned({list})))\n");
    if OTHER_VERSION.contains(&name) {
        return signature;
    }
    let unversioned = name.split("_v").next().unwrap();
    format!("{signature}CHECK(__builtin_strcmp(EXPANSION({unversioned}), \"{name}\") == 0)\n")
}

/// The assertions for one file's declarations.
fn checks(constants: &[(&str, i64)], structs: &[Struct], functions: &[(&str, &[&str])]) -> String {
    let mut c = String::new();
    for (name, value) in constants {
        writeln!(c, "CHECK((intptr_t)({name}) == {value})").unwrap();
    }
    for Struct {
        c_type,
        size,
        align,
        fields,
    } in structs
    {
        writeln!(
            c,
            "CHECK(sizeof({c_type}) == {size} && _Alignof({c_type}) == {align})"
        )
        .unwrap();
        for Field { name, offset, size } in *fields {
            let field = name.trim_start_matches("r#");
            writeln!(
                c,
                "CHECK(offsetof({c_type}, {field}) == {offset} && sizeof(MEMBER({c_type}, \
                 {field})) == {size})"
            )
            .unwrap();
        }
    }
    c.extend(
        functions
            .iter()
            .map(|(name, parameters)| function_check(name, parameters)),
    );
    c
}

/// The assertions for all declarations. They hold for both 64-bit Linux and 64-bit Windows, as no
/// struct has a field whose size differs between the two.
fn all_checks() -> String {
    use super::{constants, d3d, functions, structs};
    let codes = Vec::from_iter(
        crate::error::ErrorCode::NAMED
            .iter()
            .map(|(code, name)| (*name, i64::from(code.as_raw()))),
    );
    [
        checks(
            constants::DECLARED_CONSTANTS,
            structs::DECLARED_STRUCTS,
            functions::DECLARED_FUNCTIONS,
        ),
        checks(&codes, &[], &[]),
        #[cfg(feature = "nvrtc")]
        checks(&[], &[], super::nvrtc::DECLARED_FUNCTIONS),
        "#ifdef _WIN32\n".into(),
        checks(d3d::DECLARED_CONSTANTS, &[], d3d::DECLARED_FUNCTIONS),
        "#else\n".into(),
        #[cfg(unix)]
        checks(
            super::egl::DECLARED_CONSTANTS,
            super::egl::DECLARED_STRUCTS,
            super::egl::DECLARED_FUNCTIONS,
        ),
        "#endif\n".into(),
    ]
    .concat()
}

/// Compiles the assertions, and returns the compiler's complaints if it has any.
fn compile(checks: &str) -> Result<(), String> {
    let command =
        std::env::var("CUDA_INTEROP_HEADER_CC").expect("scripts/check-headers names the compiler");
    let mut compiler = Command::new("sh")
        .args([
            "-c",
            &format!("{command} -fsyntax-only -Wno-deprecated-declarations -fmax-errors=30 -x c -"),
        ])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    write!(compiler.stdin.take().unwrap(), "{PRELUDE}{checks}").unwrap();
    let output = compiler.wait_with_output().unwrap();
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

#[test]
#[ignore = "needs NVIDIA's headers: run scripts/check-headers"]
fn declarations_match_the_headers() {
    compile(&all_checks()).unwrap_or_else(|complaints| panic!("{complaints}"));
    // The check must be able to fail: on the wrong version of a name, and on a wrong parameter.
    for (name, parameter) in [("cuMemFree", "CUdeviceptr"), ("cuMemFree_v2", "u32")] {
        assert!(
            compile(&function_check(name, &[parameter])).is_err(),
            "{name}({parameter}) went unnoticed"
        );
    }
}
