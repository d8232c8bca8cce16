//! Commands that trigger each kind of plugin fault.

use std::hint::black_box;

use witty_sdk::json::json;
use witty_sdk::{Call, Caller, Result, command, data, files, invoke, topics};

#[data]
pub enum Fault {
    Loop,
    Panic,
    Recurse,
    Allocate,
    Handles,
    Watches,
    Flood,
    Hang,
    Nest,
}

/// Trigger a fault.
#[command("probe fault")]
pub async fn trigger_fault(call: &Call, #[param(positional)] fault: Fault) -> Result<()> {
    let mut allocations = Vec::<Box<dyn std::any::Any>>::new();
    let subscription = topics::subscribe("probe.echo")?;
    loop {
        match black_box(&fault) {
            Fault::Loop => {}
            Fault::Panic => panic!("deliberate probe panic"),
            Fault::Recurse => _ = black_box(overflow_stack(0)),
            Fault::Allocate => allocations.push(Box::new(black_box(vec![1u8; 1 << 20]))),
            Fault::Handles => allocations.push(Box::new(Caller::server())),
            Fault::Watches => allocations.push(Box::new(files::watch_path("~/readable")?)),
            Fault::Flood => {
                // The subscription is polled first, so that the message wakes this plugin.
                witty_sdk::task::join(subscription.next(), async {
                    topics::publish("probe.echo", 0)
                })
                .await
                .1?;
            }
            Fault::Hang => std::future::pending().await,
            Fault::Nest => {
                return invoke::call(&call.caller, "probe fault", json!({ "fault": "nest" })).await;
            }
        }
    }
}

fn overflow_stack(depth: u64) -> u64 {
    if black_box(true) { black_box(overflow_stack(depth + 1)) + depth } else { 0 }
}

/// Print `ready`, and never finish.
#[command("probe hang", waits)]
pub async fn hang(call: &Call) -> Result<()> {
    call.emit_item("ready".to_owned()).await?;
    std::future::pending().await
}
