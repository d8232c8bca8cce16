//! The state that the workers share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{panic, thread};

use witty_testing::{CommandOutput, Sandbox};

use crate::agents::SCROLLBACK_LINES;
use crate::reloads::Reloads;

pub struct SoakRun {
    /// The server whose panes hold the viewers.
    pub outer_sandbox: Sandbox,
    pub witty: Sandbox,
    pub reloads: Reloads,
    duration: Duration,
    /// The time of first use, so that agent startup is excluded from the run's duration.
    start_time: OnceLock<Instant>,
    failure_flag: Arc<AtomicBool>,
    counts: Mutex<BTreeMap<&'static str, usize>>,
}

/// A guard that stops the servers when dropped during a panic, which unblocks the workers.
pub struct AbortGuard<'a>(&'a SoakRun);

impl SoakRun {
    pub fn new(duration: Duration) -> Self {
        let witty = Sandbox::new();
        witty.write_config(&format!("[scrollback]\nlines = {SCROLLBACK_LINES}\n"));
        let failure_flag = Arc::new(AtomicBool::new(false));
        let default_hook = panic::take_hook();
        let flag = failure_flag.clone();
        panic::set_hook(Box::new(move |panic| {
            // Later panics are consequences of the first, so only the first is printed.
            if !flag.swap(true, Ordering::Relaxed) {
                default_hook(panic);
            }
        }));
        let (reloads, start_time, counts) = Default::default();
        Self {
            outer_sandbox: Sandbox::new(),
            witty,
            reloads,
            duration,
            start_time,
            failure_flag,
            counts,
        }
    }

    pub fn abort_on_panic(&self) -> AbortGuard<'_> {
        AbortGuard(self)
    }

    pub fn has_failed(&self) -> bool {
        self.failure_flag.load(Ordering::Relaxed)
    }

    /// Returns the elapsed fraction of the run's duration.
    pub fn get_progress(&self) -> f64 {
        self.start_time.get_or_init(Instant::now).elapsed().div_duration_f64(self.duration)
    }

    pub fn is_finished(&self) -> bool {
        self.get_progress() >= 1.0
    }

    /// Sleeps for `milliseconds` on average. Panics if another worker has failed.
    pub fn sleep_with_jitter(&self, milliseconds: u64) {
        thread::sleep(Duration::from_millis(milliseconds / 2 + fastrand::u64(..=milliseconds)));
        assert!(!self.has_failed());
    }

    pub fn repeat_until_finished(&self, delay_ms: u64, mut step: impl FnMut()) {
        while !self.is_finished() {
            step();
            self.sleep_with_jitter(delay_ms);
        }
    }

    /// Returns a command's stdout, or `None` if a reload interrupted it. Panics on any other
    /// failure.
    #[track_caller]
    pub fn try_command(&self, arguments: &[&str]) -> Option<String> {
        let start_time = Instant::now();
        let output = self.witty.run(arguments);
        if output.exit_code == 0 {
            return Some(output.stdout);
        }
        self.assert_exit_caused_by_reload(&format!("{arguments:?}"), start_time, &output);
        None
    }

    /// Applies [`SoakRun::assert_caused_by_reload`] to the `output` of a failed process.
    #[track_caller]
    pub fn assert_exit_caused_by_reload(
        &self,
        label: &str,
        start_time: Instant,
        output: &CommandOutput,
    ) {
        assert!(
            output.exit_code == 1 && output.stderr.starts_with("error: "),
            "{label}: {output:?}"
        );
        self.assert_caused_by_reload(label, start_time, &output.stderr);
    }

    /// Asserts that `error` names the reload of a plugin that was reloaded after `start_time`.
    #[track_caller]
    pub fn assert_caused_by_reload(&self, label: &str, start_time: Instant, error: &str) {
        assert!(self.reloads.is_cause_of(error, start_time), "{label} failed: {error}");
        self.add_count("clients interrupted by a reload", 1);
    }

    pub fn add_count(&self, label: &'static str, increment: usize) {
        *self.counts.lock().unwrap().entry(label).or_default() += increment;
    }

    pub fn format_counts(&self) -> String {
        let counts = self.counts.lock().unwrap();
        Vec::from_iter(counts.iter().map(|(label, count)| format!("{count} {label}"))).join(", ")
    }
}

impl Drop for AbortGuard<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            for sandbox in [&self.0.outer_sandbox, &self.0.witty] {
                sandbox.run(&["server", "stop", "--force"]);
            }
        }
    }
}
