//! Commands that exercise each capability with valid input.

use ratatui_core::style::Stylize;
use witty_sdk::input::{self, Chord, InputEvent, Key};
use witty_sdk::json::{Value, json};
use witty_sdk::spawn::{Launch, Placement, Program};
use witty_sdk::ui::{self, Event, SurfacePlacement};
use witty_sdk::{
    Call, Error, ErrorKind, PaneId, Result, arrange, command, data, http, invoke, layout, programs,
    screen, serve, store, task, topics, variables,
};

/// Exercise one capability, on pane 1 or the named target.
#[command("probe try")]
pub async fn try_capability(
    call: &Call,
    #[param(positional)] capability: String,
    #[param(positional)] name: Option<String>,
) -> Result<Value> {
    let caller = &call.caller;
    let name = name.as_deref();
    let operation = async {
        Ok(match &*capability {
            "layout" => json!(layout::sessions()?.len()),
            "arrange" => json!(arrange::focus(caller, 1)?),
            "spawn" => json!(
                Launch::new(caller, &Program::Argv(vec!["cat".into()]))?
                    .spawn_at(&Placement::Tab)
                    .await?
                    .pane
            ),
            "screen" => json!(screen::read(1, None, screen::Format::empty())?.text.trim_end()),
            "input" => json!(input::send(caller, 1, &[InputEvent::Bytes(b"secret".into())]).await?),
            "invoke" => invoke::call::<Value>(caller, name.unwrap_or("session list"), json!({}))
                .await?[0]["id"]
                .clone(),
            "serve" => json!(
                task::race(async { serve::accept().await.map(drop) }, async { Ok(()) }).await?
            ),
            "http" => json!(http::listen(crate::services::HTTP_TOKEN)?.is_some()),
            "publish" => json!(topics::publish(name.unwrap_or("probe.news"), 1)?),
            "subscribe" => json!(topics::subscribe(name.unwrap_or("probe.*")).map(drop)?),
            "ui" => json!(ui::notify("hello from afar")?),
            "store" => {
                let previous_value = store::get::<String>("key")?;
                store::set("key", name.unwrap_or_default()).await?;
                json!(previous_value)
            }
            "starts" => json!(store::get::<u32>("starts")?),
            "read-files" => json!(witty_sdk::files::read("~/readable/file").await?.len()),
            "write-files" => json!(witty_sdk::files::write("~/writable/file", "").await?),
            "programs" => json!(
                String::from_utf8(
                    programs::run(caller, name.unwrap_or("tr"), &["a-z", "A-Z"], None, b"up")
                        .await?
                        .stdout
                )
                .ok()
            ),
            "variables" => json!(variables::get(caller, name.unwrap_or("PROBE_WORD"))?),
            _ => return Err(Error::invalid(format!("unknown capability `{capability}`"))),
        })
    };
    operation.await.or_else(|error: Error| {
        if error.kind == ErrorKind::Denied {
            Ok(json!({ "denied": error.message }))
        } else {
            Err(error)
        }
    })
}

#[data]
pub enum Access {
    Read,
    Write,
    List,
    Remove,
    Tail,
}

/// Perform one file operation.
#[command("probe file", waits)]
pub async fn access_file(
    _: &Call,
    #[param(positional)] access: Access,
    #[param(positional)] path: String,
) -> Result<String> {
    use witty_sdk::files;
    let decode_text = String::from_utf8_lossy_owned;
    match access {
        Access::Read => files::read(&path).await.map(decode_text),
        Access::Tail => files::wait_and_read_at(&path, 0).await.map(decode_text),
        Access::List => {
            Ok(files::list(&path).await?.into_iter().map(|entry| entry.name + "\n").collect())
        }
        Access::Write => files::write(&path, "written").await.map(|()| String::new()),
        Access::Remove => files::remove(&path).await.map(|()| String::new()),
    }
}

/// Print `ready`, and then every layout change, OSC 7501 sequence and topic message.
#[command("probe events", waits)]
pub async fn stream_events(call: &Call) -> Result<()> {
    let changes = layout::watch()?;
    let oscs = screen::subscribe(&[7501])?;
    let messages = topics::subscribe("probe.*")?;
    call.emit_item("ready".to_owned()).await?;
    loop {
        let change = async {
            let event = changes.next().await;
            format!("{} {:?}", event.pane, event.change)
        };
        let osc = async {
            let osc = oscs.next().await;
            format!("{} OSC {}", osc.pane, osc.payload)
        };
        let topic_message = async {
            let message = messages.next().await;
            format!("{} from {}: {}", message.topic, message.publisher, message.payload)
        };
        call.emit_item(task::race(osc, task::race(change, topic_message)).await).await?;
    }
}

/// Put a badge on a pane, until cancelled.
#[command("probe mark", waits)]
pub async fn show_badge(call: &Call, #[param(positional)] pane: PaneId) -> Result<()> {
    let _badge = ui::badge(pane, "●busy", 3)?;
    call.emit_item("ready".to_owned()).await?;
    std::future::pending().await
}

/// Echo typed text on a surface, until Enter is pressed or the surface is closed.
#[command("probe show", waits)]
pub async fn show_surface(call: &Call, overlay: bool) -> Result<String> {
    let surface = ui::open(
        &call.caller,
        if overlay { SurfacePlacement::Overlay } else { SurfacePlacement::Terminal },
        "Typing",
    )?;
    let mut terminal = surface.create_terminal()?;
    let mut typed_text = String::new();
    loop {
        terminal.draw(|frame| {
            frame.render_widget(
                format!("{} cols: 日本 {typed_text}.", frame.area().width).green().bold(),
                frame.area(),
            )
        })?;
        match surface.next().await {
            Event::Key(Chord { key: Key::Character(character), .. }) => typed_text.push(character),
            Event::Key(Chord { key: Key::Enter, .. }) => return Ok(format!("typed {typed_text}")),
            Event::Closed => return Ok("dismissed".into()),
            _ => {}
        }
    }
}
