//! The server's log, and its `WITTY_LOG` filter.
//!
//! The log is rotated only at startup, so `info` and above are for rare events. Anything that
//! happens per connection, pane or call is `debug`. No level records input or pane text.

use std::path::Path;
use std::{env, io};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use witty_sys::files;

/// The size above which the log is rotated when the server starts.
const MAX_LOG_BYTES: u64 = 1 << 20;
/// The prefix of the log targets of all of witty's crates.
const WITTY_TARGET_PREFIX: &str = "witty";

#[derive(Debug, thiserror::Error)]
#[error(
    "invalid level {0:?} in WITTY_LOG: expected off, error, warn, info, debug or trace; using info"
)]
pub struct InvalidLogLevel(String);

/// Starts logging to standard error. If `$WITTY_LOG` is invalid, uses the default filter and
/// returns the error.
pub fn init_logging() -> Result<(), InvalidLogLevel> {
    let filter = parse_filter(&env::var_os("WITTY_LOG").unwrap_or_default().to_string_lossy());
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        // Otherwise a failed write is reported with `eprintln!`, which panics on the same failure.
        .log_internal_errors(false);
    let active_filter = filter.as_ref().map_or_else(|_| create_default_filter(), Targets::clone);
    tracing_subscriber::registry().with(active_filter).with(layer).init();
    filter.map(drop)
}

/// Redirects standard error to `server.log` in `state_directory`, after rotating a large log.
pub fn redirect_stderr_to_log(state_directory: &Path) -> io::Result<()> {
    let path = state_directory.join("server.log");
    files::rotate_log(&path, MAX_LOG_BYTES)?;
    witty_sys::fd::redirect_stderr(files::open_private_append(&path)?)
}

fn create_default_filter() -> Targets {
    Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target(WITTY_TARGET_PREFIX, LevelFilter::INFO)
}

/// Parses a comma-separated list of `LEVEL` and `TARGET=LEVEL`.
///
/// `Targets::from_str` would accept a misspelt level as a target name, and disable all logging.
fn parse_filter(text: &str) -> Result<Targets, InvalidLogLevel> {
    let mut filter = create_default_filter();
    for directive in text.split(',').map(str::trim).filter(|directive| !directive.is_empty()) {
        let (target, level) = directive.split_once('=').unwrap_or((WITTY_TARGET_PREFIX, directive));
        let level: LevelFilter = level.parse().map_err(|_| InvalidLogLevel(level.to_owned()))?;
        filter = filter.with_target(target, level);
        if target == WITTY_TARGET_PREFIX {
            // Dependencies log at `warn`, unless witty's own level is lower.
            filter = filter.with_default(level.min(LevelFilter::WARN));
        }
    }
    Ok(filter)
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn applies_level_to_matching_targets() {
        for (text, target, level, expected) in [
            ("", "witty_server", Level::INFO, true),
            ("", "witty_server", Level::DEBUG, false),
            ("DEBUG", "witty_mux::pane", Level::DEBUG, true),
            ("debug", "zbus", Level::INFO, false),
            ("off", "zbus", Level::ERROR, false),
            ("warn, witty_mux=trace", "witty_mux::pane", Level::TRACE, true),
            ("warn, witty_mux=trace", "witty_server", Level::INFO, false),
        ] {
            let is_enabled = parse_filter(text).unwrap().would_enable(target, &level);
            assert_eq!(is_enabled, expected, "{text:?} {target} {level}");
        }
    }

    #[test]
    fn rejects_unknown_level() {
        assert_eq!(parse_filter("verbose").unwrap_err().0, "verbose");
        assert_eq!(parse_filter("witty_mux=all").unwrap_err().0, "all");
    }
}
