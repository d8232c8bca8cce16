//! Skipping a test whose prerequisites are missing.

use std::io::Write;

/// Reports the test as skipped and returns, unless every listed program is installed. Panics
/// instead if `CI` is set.
macro_rules! require_programs {
    ($($program:literal),+) => {
        for program in [$($program),+] {
            if witty_testing::find_program(program).is_none() {
                return $crate::support::report_skip(&format!("{program} is not installed"));
            }
        }
    };
}

/// Prints that the current test is skipped for `reason`. Panics instead if `CI` is set.
#[track_caller]
pub fn report_skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "cannot skip a test when `CI` is set: {reason}");
    let message =
        format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or_default());
    // `eprintln!` would be captured by the harness, which hides the output of a passing test.
    std::io::stderr().write_all(message.as_bytes()).unwrap();
}
