//! Reloads plugins, and identifies the errors that a reload causes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use crate::run::SoakRun;

const PLUGINS: [&str; 7] =
    ["workspace", "agents", "mcp", "agent-rules", "cli", "dashboard", "prompts"];
/// The fraction of the run that has reloads. The remainder has none, since a reload masks leaks.
const RELOAD_PHASE_FRACTION: f64 = 0.6;

/// The end time of each plugin's last reload, or `None` while a reload is in progress.
#[derive(Default)]
pub struct Reloads(Mutex<HashMap<&'static str, Option<Instant>>>);

impl Reloads {
    pub fn is_cause_of(&self, error: &str, start_time: Instant) -> bool {
        self.0.lock().unwrap().iter().any(|(plugin, end_time)| {
            error.contains(&format!("`{plugin}` was stopped: replaced by a reloaded instance"))
                && end_time.is_none_or(|end_time| end_time >= start_time)
        })
    }
}

pub fn run_reload_loop(run: &SoakRun) {
    for plugin in PLUGINS.into_iter().cycle() {
        run.sleep_with_jitter(4000);
        if run.get_progress() > RELOAD_PHASE_FRACTION {
            return;
        }
        run.reloads.0.lock().unwrap().insert(plugin, None);
        run.try_command(&["plugin", "reload", plugin]);
        run.reloads.0.lock().unwrap().insert(plugin, Some(Instant::now()));
        run.add_count("reloads", 1);
    }
}
