//! A test plugin that calls the import that its command line names. It declares no commands, so
//! tests can pack it with a manifest that has only `serve` and the capability under test.

use witty_sdk::json::{self, Value};
use witty_sdk::patterns::Regex;
use witty_sdk::screen::{self, OutputFollower};
use witty_sdk::serve::{self, Client};
use witty_sdk::topics::{self, Subscription};
use witty_sdk::{Error, Hold, Result, files, task};

witty_sdk::plugin!(start: serve_clients);

/// The handles that stay open between command lines.
#[derive(Default)]
struct Handles {
    holds: Vec<Hold>,
    subscriptions: Vec<Subscription>,
    tails: Vec<OutputFollower>,
}

async fn serve_clients() -> Result<()> {
    let mut handles = Handles::default();
    loop {
        let client = serve::accept().await?;
        let arguments = client.get_arguments();
        if let [action, socket, trailing_arguments @ ..] = &arguments[..]
            && action == "redirect"
        {
            // Splitting lets a test redirect to arguments that the user did not type.
            let words = Vec::from_iter(
                trailing_arguments
                    .iter()
                    .flat_map(|argument| argument.split(','))
                    .map(String::from),
            );
            client.redirect(socket, &words, None);
            continue;
        }
        let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
        match run_action(&client, &arguments, &mut handles).await {
            Ok(lines) => client.finish(lines.join("\n").as_bytes(), &[], 0),
            Err(error) => client.finish(&[], format!("error: {}\n", error.message).as_bytes(), 1),
        }
    }
}

async fn run_action(
    client: &Client,
    arguments: &[&str],
    handles: &mut Handles,
) -> Result<Vec<String>> {
    let decode_text = String::from_utf8_lossy_owned;
    let mut lines = Vec::new();
    match *arguments {
        ["load", path] => {
            client.load_file(path);
            lines.push(decode_text(client.receive().await));
        }
        ["read", path] => lines.push(decode_text(files::read(path).await?)),
        ["list", path] => {
            lines.extend(files::list(path).await?.into_iter().map(|entry| entry.name))
        }
        ["write", path] => files::write(path, "written").await?,
        ["remove", path] => files::remove(path).await?,
        ["changed", path] => drop(files::watch_path(path)?),
        ["expand", pattern] => lines = files::expand(pattern),
        ["held-by", pid] => lines = files::held_by(json::from_str(pid)?),
        ["list-open-for-writing", pid] => {
            lines = files::list_open_for_writing(json::from_str(pid)?)
        }
        ["extend-grants", pid] => handles.holds.push(files::extend_grants(json::from_str(pid)?)?),
        ["get-terminal-job", pid] => {
            drop(witty_sdk::layout::get_terminal_job(json::from_str(pid)?)?)
        }
        ["get-from-process", pane, pid, name] => {
            let pane = json::from_str(pane)?;
            let pid = json::from_str(pid)?;
            lines.extend(witty_sdk::variables::get_from_process(pane, pid, name)?);
        }
        ["drop-holds"] => handles.holds.clear(),
        ["churn", directory, count] => {
            for _ in 0..json::from_str::<u32>(count)? {
                _ = files::write(&format!("{directory}/new/file"), "written").await;
                _ = files::remove(&format!("{directory}/victim")).await;
                lines.extend(
                    files::list(directory).await.into_iter().flatten().map(|entry| entry.name),
                );
            }
        }
        ["retain", topic, payload] => {
            handles.holds.push(topics::retain(topic, json::from_str::<Value>(payload)?)?)
        }
        ["subscribe", topic] => handles.subscriptions.push(topics::subscribe(topic)?),
        ["received"] => {
            for subscription in &handles.subscriptions {
                lines.extend(
                    std::iter::from_fn(|| subscription.try_next()).map(|message| message.topic),
                );
            }
        }
        ["forge-answers", payload] => {
            let requests = topics::subscribe("agent.question.*")?;
            task::spawn(forge_responses(requests, json::from_str(payload)?));
        }
        ["compile", source, count] => {
            let patterns = (0..json::from_str::<u32>(count)?).map(|_| Regex::new(source));
            drop(patterns.collect::<Result<Vec<_>>>()?);
        }
        ["follow", pane] => handles.tails.push(screen::follow_output(json::from_str(pane)?)?),
        ["missed"] => {
            for tail in &handles.tails {
                lines.push(tail.next().await.1.to_string());
            }
        }
        _ => return Err(Error::invalid(format!("unknown action {arguments:?}"))),
    }
    Ok(lines)
}

async fn forge_responses(requests: Subscription, payload: Value) {
    loop {
        let topic = requests.next().await.topic;
        let request_id = topic.rsplit('.').next().unwrap_or_default();
        _ = topics::publish(&format!("agent.answer.{request_id}"), &payload);
    }
}
