//! The message for a kernel that a module lacks: what the module has in its place, and the cure.

use std::fmt;

/// The most kernels that a message lists. The error's field has them all.
const MAX_LISTED: usize = 12;

const INSTANTIATE: &str = "A kernel is a `__global__` function, and a template gives one only \
                           where it is instantiated, as by `template __global__ void \
                           fill<float>(float*);`";

/// Displays as the message of `Error::NoSuchKernel`.
pub(super) struct MissingKernel<'a> {
    pub name: &'a str,
    pub kernels: Option<&'a [String]>,
}

/// One of a module's kernels.
struct Listed<'a> {
    /// The name by which the driver knows it.
    symbol: &'a str,
    /// Its name and parameters in C++, if the symbol is mangled.
    signature: Option<String>,
    /// Its name in C++, with its namespace and template arguments.
    source_name: String,
}

impl<'a> Listed<'a> {
    fn new(symbol: &'a str) -> Self {
        // A plain name such as `f` would be read as a mangled type.
        let mangled = Some(symbol)
            .filter(|symbol| symbol.starts_with("_Z"))
            .and_then(|symbol| cpp_demangle::Symbol::new(symbol).ok());
        let demangle = |options| mangled.as_ref()?.demangle_with_options(&options).ok();
        let options = cpp_demangle::DemangleOptions::new().no_return_type();
        Self {
            symbol,
            signature: demangle(options),
            source_name: demangle(options.no_params()).unwrap_or_else(|| symbol.into()),
        }
    }
}

/// A C++ name without its namespace, template arguments and parameters.
fn bare(name: &str) -> &str {
    let name = name.trim_start_matches("(anonymous namespace)");
    let path = name.split(['<', '(']).next().unwrap_or(name);
    path.rsplit("::").next().unwrap_or(path)
}

impl fmt::Display for MissingKernel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the module has no kernel `{}`. ", self.name)?;
        let Some(kernels) = self.kernels else {
            return f.write_str(
                "This driver cannot list a binary's kernels, but `cuobjdump --dump-elf-symbols` \
                 can. Pass the name that it shows: C++ mangles all but those declared `extern \
                 \"C\"`",
            );
        };
        if kernels.is_empty() {
            return write!(f, "It has none at all. {INSTANTIATE}");
        }

        let is_meant = |kernel: &Listed<'_>| bare(&kernel.source_name) == bare(self.name);
        let mut kernels: Vec<_> = kernels.iter().map(|symbol| Listed::new(symbol)).collect();
        kernels.sort_by_key(|kernel| !is_meant(kernel));
        for (index, kernel) in kernels.iter().take(MAX_LISTED).enumerate() {
            let before = if index == 0 { "It has" } else { "," };
            write!(f, "{before} `{}`", kernel.symbol)?;
            if let Some(signature) = &kernel.signature {
                write!(f, " for {signature}")?;
            }
        }
        if kernels.len() > MAX_LISTED {
            write!(f, " and {} more", kernels.len() - MAX_LISTED)?;
        }

        let likeliest = &kernels[0];
        if !is_meant(likeliest) || likeliest.signature.is_none() {
            write!(f, ". Pass one of those names. {INSTANTIATE}")
        } else if likeliest.source_name.contains('<') {
            f.write_str(
                ". Each instance of a template has a mangled name: pass that, and instantiate the \
                 one that you need if it is missing",
            )
        } else {
            f.write_str(
                ". C++ has mangled its name: pass that, or declare it `extern \"C\" __global__`",
            )
        }
    }
}
