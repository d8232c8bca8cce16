//! The server's memory, threads, descriptors and zombie children, sampled from /proc.

use std::collections::HashMap;
use std::{fmt, fs};

/// The consecutive samples in which a child may be a zombie. Closing a pane can take two seconds.
const MAX_ZOMBIE_SAMPLES: usize = 5;

struct Gauge {
    unit: &'static str,
    read_value: fn(u32) -> usize,
    /// Maps the baseline to the largest final value that is attributed to noise.
    limit: fn(usize) -> usize,
}

const GAUGES: [Gauge; 3] = [
    Gauge {
        unit: "kB",
        read_value: read_anonymous_kilobytes,
        limit: |baseline| baseline + baseline / 10,
    },
    Gauge {
        unit: "threads",
        read_value: |pid| count_proc_entries(pid, "task"),
        limit: |baseline| baseline + 3,
    },
    Gauge {
        unit: "descriptors",
        read_value: |pid| count_proc_entries(pid, "fd"),
        limit: |baseline| baseline + 10,
    },
];

#[derive(Clone, Copy)]
pub struct Usage([usize; GAUGES.len()]);

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let parts =
            GAUGES.iter().zip(self.0).map(|(gauge, amount)| format!("{amount} {}", gauge.unit));
        formatter.write_str(&Vec::from_iter(parts).join(", "))
    }
}

pub struct HealthMonitor {
    server_pid: u32,
    samples: Vec<Usage>,
    /// The number of consecutive samples in which each pid has been a zombie.
    zombies: HashMap<u32, usize>,
}

impl HealthMonitor {
    pub fn new(server_pid: u32) -> Self {
        Self { server_pid, samples: Vec::new(), zombies: HashMap::new() }
    }

    pub fn take_sample(&mut self) -> Usage {
        let increment_age = |pid| (pid, self.zombies.get(&pid).map_or(1, |age| age + 1));
        self.zombies = list_zombie_children(self.server_pid).map(increment_age).collect();
        assert!(
            self.zombies.values().all(|&age| age <= MAX_ZOMBIE_SAMPLES),
            "zombies: {:?}",
            self.zombies
        );
        let usage = Usage(GAUGES.map(|gauge| (gauge.read_value)(self.server_pid)));
        self.samples.push(usage);
        usage
    }

    /// Compares the last fifth of the samples with the second fifth. The first is the warm-up.
    pub fn assert_steady(&self) {
        let window_length = self.samples.len() / 5;
        assert!(window_length > 0, "too few samples to measure growth: expected at least 5");
        let baseline = compute_median(&self.samples[window_length..2 * window_length]);
        let final_usage = compute_median(&self.samples[4 * window_length..]);
        println!("Baseline: {baseline}\nFinal:    {final_usage}");
        for (gauge, (baseline, final_value)) in
            GAUGES.iter().zip(baseline.0.into_iter().zip(final_usage.0))
        {
            assert!(
                final_value <= (gauge.limit)(baseline),
                "resource use grew from {baseline} to {final_value} {}",
                gauge.unit
            );
        }
    }
}

fn compute_median(samples: &[Usage]) -> Usage {
    Usage(std::array::from_fn(|gauge| {
        let mut values = Vec::from_iter(samples.iter().map(|usage| usage.0[gauge]));
        *values.select_nth_unstable(samples.len() / 2).1
    }))
}

/// Returns resident and swapped anonymous memory. File pages are excluded, because the kernel
/// evicts them at any time.
fn read_anonymous_kilobytes(pid: u32) -> usize {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let find_field = |name| status.lines().find_map(|line| line.strip_circumfix(name, "kB"));
    let parse_kilobytes = |name| {
        find_field(name)
            .expect("the server has exited: its /proc status has no memory fields")
            .trim()
            .parse::<usize>()
    };
    parse_kilobytes("RssAnon:").unwrap() + parse_kilobytes("VmSwap:").unwrap()
}

fn count_proc_entries(pid: u32, directory: &str) -> usize {
    fs::read_dir(format!("/proc/{pid}/{directory}")).unwrap().count()
}

fn list_zombie_children(parent: u32) -> impl Iterator<Item = u32> {
    let zombie_pattern = format!(") Z {parent} ");
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(move |pid| {
        fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| stat.contains(&zombie_pattern))
    })
}
