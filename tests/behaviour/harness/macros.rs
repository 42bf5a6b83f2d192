//! The macros with which a file lists its tests, and checks an error.

/// Lists a module's tests, in groups that start with what they [`Need`](super::Need).
///
/// ```ignore
/// tests! {
///     []
///         runs_anywhere;
///     [Gl, Gpu]
///         draws_what_a_kernel_wrote,
///         #[cfg(unix)] does_so_under_glx;
/// }
/// ```
macro_rules! tests {
    ($($groups:tt)*) => {
        register_tests!(needs: [], repeats_staged: false; $($groups)*);
    };
}

/// Like `tests!`, and runs each test a second time through the staged transport, under its name
/// with `staged::` in front. A group opts out by listing [`NotStaged`](super::Need::NotStaged).
macro_rules! tests_also_staged {
    ($($groups:tt)*) => {
        register_tests!(needs: [], repeats_staged: true; $($groups)*);
    };
}

/// Adds the current module to those that the harness runs. The arguments fill in a
/// [`Module`](super::Module).
macro_rules! register_tests {
    (
        needs: $module_needs:tt, repeats_staged: $repeats_staged:literal;
        $($needs:tt $($(#[$attribute:meta])* $test:ident),+;)*
    ) => {
        inventory::submit!(crate::harness::Module {
            path: module_path!(),
            needs: &$module_needs,
            repeats_staged: $repeats_staged,
            tests: &[$($(
                $(#[$attribute])*
                crate::harness::Test { name: stringify!($test), needs: &$needs, run: $test }
            ),+),*],
        });
    };
}

/// Asserts that a result is an error of this pattern, and gives the error's message.
macro_rules! assert_fails {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result {
            Ok(_) => panic!("`{}` succeeded", stringify!($result)),
            Err(error) => {
                let is_expected = matches!(&error, $pattern $(if $guard)?);
                assert!(is_expected, "not {}: {error}", stringify!($pattern));
                error.to_string()
            }
        }
    };
}
