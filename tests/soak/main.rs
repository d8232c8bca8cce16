//! Keeps a server under load for a long time, and fails on lost output or resource growth.
//!
//! The first numeric argument is the duration in minutes.

mod agents;
mod churn;
mod health;
mod lines;
mod mcp;
mod reloads;
mod run;
mod transitions;

use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use crate::agents::Agent;
use crate::health::HealthMonitor;
use crate::lines::Client;
use crate::run::SoakRun;

const AGENT_COUNT: usize = 200;
const CLIENT_COUNT: usize = 20;
const VIEWER_COUNT: usize = 2;
/// The time that the workers have to finish after the agents are stopped.
const WORKER_EXIT_TIMEOUT: Duration = Duration::from_secs(60);

type Worker<'a> = ScopedJoinHandle<'a, ()>;

fn main() {
    let minutes = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(30.0);
    let run = SoakRun::new(Duration::from_secs_f64(minutes * 60.0));
    let agents: Vec<_> = (0..AGENT_COUNT).map(|_| Agent::start(&run.witty)).collect();
    let mut health = HealthMonitor::new(run.witty.get_server_pid());
    println!(
        "{AGENT_COUNT} agents, {CLIENT_COUNT} clients and {VIEWER_COUNT} viewers, for {minutes} minutes"
    );

    thread::scope(|scope| {
        let _abort = run.abort_on_panic();
        supervise_workers(&run, &mut health, &spawn_workers(scope, &run, &agents));
    });
    println!("Totals: {}", run.format_counts());
    health.assert_steady();
    println!("Passed: no lost output and no resource growth.");
}

fn spawn_workers<'a>(
    scope: &'a Scope<'a, '_>,
    run: &'a SoakRun,
    agents: &'a [Agent],
) -> Vec<Worker<'a>> {
    let mut workers = Vec::new();
    let mut spawn_worker = |name: &str, task: Box<dyn FnOnce() + Send + 'a>| {
        let builder = thread::Builder::new().name(name.into());
        workers.push(builder.spawn_scoped(scope, task).unwrap());
    };
    spawn_worker("transitions", Box::new(|| transitions::verify_reports(run, agents)));
    for (number, assigned_agents) in agents.chunks(AGENT_COUNT / CLIENT_COUNT).enumerate() {
        let client = if number % 2 == 0 { Client::Cli } else { Client::Mcp(None) };
        spawn_worker("lines", Box::new(|| lines::verify_lines(run, client, assigned_agents)));
    }
    for _ in 0..VIEWER_COUNT {
        spawn_worker(
            "viewers",
            Box::new(|| run.repeat_until_finished(1000, || churn::run_viewer(run))),
        );
    }
    spawn_worker(
        "resizes",
        Box::new(|| run.repeat_until_finished(500, || churn::resize_random_pane(run, agents))),
    );
    spawn_worker(
        "short-lived panes",
        Box::new(|| run.repeat_until_finished(500, || churn::open_short_lived_panes(run))),
    );
    spawn_worker("reloads", Box::new(|| reloads::run_reload_loop(run)));
    workers
}

fn supervise_workers(run: &SoakRun, health: &mut HealthMonitor, workers: &[Worker]) {
    let start_time = Instant::now();
    for second in 1.. {
        thread::sleep(Duration::from_secs(1));
        assert!(!run.has_failed(), "a worker failed; counts so far: {}", run.format_counts());
        if run.is_finished() {
            break;
        }
        let usage = health.take_sample();
        if second % 60 == 0 {
            println!(
                "{:>3} min: {usage}; {}",
                start_time.elapsed().as_secs() / 60,
                run.format_counts()
            );
        }
    }

    agents::stop_output(&run.witty);
    let deadline = Instant::now() + WORKER_EXIT_TIMEOUT;
    while let Some(worker) = workers.iter().find(|worker| !worker.is_finished()) {
        let name = worker.thread().name().unwrap();
        assert!(
            Instant::now() < deadline,
            "worker {name:?} did not finish within {WORKER_EXIT_TIMEOUT:?}"
        );
        thread::sleep(Duration::from_millis(100));
    }
}
