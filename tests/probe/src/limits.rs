//! A command that uses an exact amount of each limited resource.

use std::time::Duration;

use witty_sdk::bindings::witty::plugin::input;
use witty_sdk::input::InputEvent;
use witty_sdk::invoke::{self, Progress};
use witty_sdk::json::json;
use witty_sdk::output::{Output, ResultFormats};
use witty_sdk::patterns::Regex;
use witty_sdk::ui::{self, SurfacePlacement};
use witty_sdk::{
    Call, Caller, Error, Result, clock, command, data, files, log, programs, store, topics,
};

const TOPIC: &str = "probe.limit";

#[data]
pub enum Limit {
    Time,
    Reply,
    Patterns,
    Handles,
    Requests,
    Depth,
    Items,
    Message,
    Backlog,
    Megabytes,
    Store,
    Notes,
    Alerts,
    Read,
    Listing,
    Output,
    Save,
    Surface,
    Badge,
    Regex,
    Text,
    Lines,
    Line,
    Input,
}

/// Use `size` units of one resource, with pane 1 and `~/readable`.
#[command("probe limit")]
pub async fn use_resource(
    call: &Call,
    #[param(positional)] limit: Limit,
    #[param(positional)] size: u32,
    items: Vec<u32>,
    #[param(file = "write")] output: Option<String>,
) -> Result<()> {
    // Only the host and the command line act on these parameters.
    drop((items, output));
    let caller = &call.caller;
    let length = size as usize;
    let create_filler = || "x".repeat(length);
    match limit {
        Limit::Time => {
            let deadline = clock::get_monotonic_time() + Duration::from_millis(size.into());
            while clock::get_monotonic_time() < deadline {}
        }
        Limit::Reply => clock::sleep(Duration::from_millis(size.into())).await,
        Limit::Patterns => drop((0..size).map(|_| Regex::new("x")).collect::<Result<Vec<_>>>()?),
        Limit::Handles => drop(Vec::from_iter((0..size).map(|_| Caller::server()))),
        Limit::Requests => queue_requests(caller, size).await?,
        Limit::Depth if size == 0 => {}
        Limit::Depth => {
            let arguments = json!({ "limit": "depth", "size": size - 1 });
            invoke::call(caller, "probe limit", arguments).await?
        }
        Limit::Items => {
            let arguments = json!({ "limit": "depth", "size": 0, "items": vec![0; length] });
            invoke::call(caller, "probe limit", arguments).await?
        }
        Limit::Message => publish_bytes(length)?,
        Limit::Backlog => fill_subscription(size, 32)?,
        Limit::Megabytes => fill_subscription(size, 1 << 20)?,
        Limit::Store => store::set("k", create_filler()).await?,
        Limit::Notes => store::set_note("k", Some(&create_filler()))?,
        Limit::Alerts => (1..=size).try_for_each(|number| {
            ui::alert("", "").map_err(|error| Error::failed(format!("{number}: {}", error.message)))
        })?,
        Limit::Read => assert_eq!(files::read_at("~/readable/0", 0, size).await?.len(), length),
        Limit::Listing => assert_eq!(files::list("~/readable").await?.len(), length),
        Limit::Output => {
            let process_output =
                programs::run(caller, "tr", &["x", "y"], None, &vec![0; length]).await?;
            assert_eq!(process_output.stdout.len(), length);
        }
        Limit::Save => {
            call.emit(&Output::Attachment(("text/plain".into(), create_filler().into()))).await?
        }
        Limit::Surface => {
            ui::open(caller, SurfacePlacement::Terminal, "")?.write(&vec![0; length])?
        }
        Limit::Badge => drop(ui::badge(1, &create_filler(), 0)?),
        Limit::Regex => drop(Regex::new(&format!(r"\w{{{size}}}"))?),
        Limit::Text => drop(Regex::new("x")?.find(&create_filler())?),
        Limit::Lines => (1..=size).for_each(|number| log::info(number.to_string())),
        Limit::Line => log::info(create_filler()),
        // The SDK's wrapper would wait until the pane had read the input.
        Limit::Input => drop(input::send(caller, 1, &[InputEvent::Bytes(create_filler().into())])?),
    }
    Ok(())
}

/// Queues `count` invocations of this plugin, which cannot accept any until all are queued.
async fn queue_requests(caller: &Caller, count: u32) -> Result<()> {
    let arguments = json!({ "limit": "depth", "size": 0 }).to_string();
    let start_request = |_| invoke::run(caller, "probe limit", &arguments, ResultFormats::empty());
    for invocation in (0..count).map(start_request).collect::<Result<Vec<_>>>()? {
        if let Progress::Finished(reply) = invocation.next().await {
            reply?;
        }
    }
    Ok(())
}

/// Publishes a message of `length` bytes, including the topic and the payload's quotes.
fn publish_bytes(length: usize) -> Result<()> {
    topics::publish(TOPIC, "x".repeat(length - TOPIC.len() - 2))
}

/// Publishes `count` messages before receiving the first, and fails if any were dropped.
fn fill_subscription(count: u32, length: usize) -> Result<()> {
    let subscription = topics::subscribe(TOPIC)?;
    (0..count).try_for_each(|_| publish_bytes(length))?;
    match subscription.try_next().expect("the newest message is never dropped").missed {
        0 => Ok(()),
        missed => Err(Error::failed(format!("dropped messages: {missed}"))),
    }
}
