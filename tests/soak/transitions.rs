//! A watcher that must see each report of each agent, in order.
//!
//! `watch agents` runs in the plugins `cli` and `agents`, and exits when either is reloaded.
//! Reports made before it restarts are not observed, so each agent may then skip ahead once. No
//! other reload may cause a gap.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::time::Instant;

use serde_json::Value;
use witty_testing::{ChildGuard, wait_for_output};

use crate::agents::{self, Agent};
use crate::run::SoakRun;

struct ReportTracker<'a> {
    agent: &'a Agent,
    last_number: usize,
    may_skip: bool,
}

impl ReportTracker<'_> {
    fn check_record(&mut self, run: &SoakRun, record: &Value) {
        let number = record["message"].as_str().and_then(|digits| digits.parse::<usize>().ok());
        let number =
            number.unwrap_or_else(|| panic!("expected a report number in `message`: {record}"));
        assert_eq!(record["state"], ["idle", "working"][number % 2], "{record}");
        // A record repeats when any other field changes, such as its seen flag.
        match number.checked_sub(self.last_number) {
            Some(step @ (0 | 1)) => run.add_count("transitions", step),
            Some(step) if self.may_skip => run.add_count("transitions with no watcher", step),
            _ => panic!("report out of sequence after number {}: {record}", self.last_number),
        }
        self.last_number = number;
        self.may_skip = false;
    }
}

/// Starts the output of `agents`, and checks every report up to each agent's final report.
pub fn verify_reports(run: &SoakRun, agents: &[Agent]) {
    // The watcher may start after an agent's first reports.
    let create_tracker = |agent| ReportTracker { agent, last_number: 0, may_skip: true };
    let mut active_trackers: HashMap<_, _> =
        agents.iter().map(|agent| (agent.pane.clone(), create_tracker(agent))).collect();
    agents::start_output(&run.witty);
    loop {
        let start_time = Instant::now();
        let mut watch = run.witty.spawn(&["--json", "watch", "agents", "--all"]);
        for line in BufReader::new(watch.stdout.take().unwrap()).lines() {
            let record: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let pane = record["pane_id"].to_string();
            let Some(tracker) = active_trackers.get_mut(&pane) else { continue };
            if record["state"] != "input" {
                tracker.check_record(run, &record);
                continue;
            }
            assert_eq!(
                tracker.last_number,
                tracker.agent.read_report_count(&run.witty),
                "missed the last report before {record}"
            );
            active_trackers.remove(&pane);
            if active_trackers.is_empty() {
                return drop(ChildGuard(watch));
            }
        }
        let output = wait_for_output(watch);
        run.assert_exit_caused_by_reload("`watch agents`", start_time, &output);
        assert!(
            output.stderr.contains("`cli`") || output.stderr.contains("`agents`"),
            "{output:?}"
        );
        for tracker in active_trackers.values_mut() {
            tracker.may_skip = true;
        }
    }
}
