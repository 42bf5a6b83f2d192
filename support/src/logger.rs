//! Prints `log` records to stderr. The library reports a failed `Drop` and a fall back to staging
//! that way, and scripts/run-bundle looks for the latter.

/// Installs `env_logger`, with the filter that `RUST_LOG` gives, or else at the level `warn`. It
/// does nothing if a logger is installed already.
pub fn init() {
    let settings = env_logger::Env::default().default_filter_or("warn");
    let _ = env_logger::try_init_from_env(settings);
}
