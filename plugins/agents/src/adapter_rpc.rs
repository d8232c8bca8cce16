//! Requests to adapter plugins, and their replies, exchanged over topics.

use std::time::Duration;

use serde::de::DeserializeOwned;
use witty_agent::protocol::{
    AdapterRequest, Diagnostic, REQUEST_TOPIC_PREFIX, RESPONSE_TOPIC_PREFIX, Setup,
};
use witty_sdk::{Error, Result, clock, random, topics};

use crate::agent::Agent;
use crate::tracker::{Tracker, with_tracker};

/// The timeout of one request. It is long enough for an adapter to read a 1 GB transcript.
const ADAPTER_REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// Sends `request` to `plugin` and returns the reply. The request is retained until the reply
/// arrives, so an adapter that is reloaded in the meantime still receives it.
pub async fn call_adapter<T: DeserializeOwned>(plugin: &str, request: AdapterRequest) -> Result<T> {
    let request_id =
        random::bytes(8).into_iter().fold(0, |request_id, byte| request_id << 8 | u64::from(byte));
    let replies = topics::subscribe(&format!("{RESPONSE_TOPIC_PREFIX}{request_id}"))?;
    let _retained_request =
        topics::retain(&format!("{REQUEST_TOPIC_PREFIX}{plugin}.{request_id}"), request)?;
    let create_timeout_error = || {
        Error::failed(format!(
            "the plugin `{plugin}` did not respond within {} s; see `witty plugin logs {plugin}`",
            ADAPTER_REPLY_TIMEOUT.as_secs()
        ))
    };
    // Any adapter may publish to the reply topic, so other publishers' messages are ignored.
    let receive_reply = async {
        loop {
            let message = replies.next().await;
            if message.publisher == plugin {
                return message;
            }
        }
    };
    let reply = clock::timeout(ADAPTER_REPLY_TIMEOUT, receive_reply)
        .await
        .ok_or_else(create_timeout_error)?;
    reply.parse::<Result<T, String>>()?.map_err(Error::failed)
}

/// Returns the name of the adapter plugin that reads the transcripts of `kind`.
pub fn find_transcript_adapter(kind: &str) -> Option<String> {
    with_tracker(|tracker| tracker.kinds.find_transcript_reader(kind).map(String::from))
}

/// Sends `action` to the adapters of `kinds`, or to all adapters if `kinds` is empty, and returns
/// their diagnostics. The rule-file plugin always receives it.
pub async fn run_setup_action(action: Setup, kinds: &[String]) -> Result<Vec<Diagnostic>> {
    topics::wait_for_plugin_startup().await?;
    let is_requested =
        |kind: &str| kinds.is_empty() || kinds.iter().any(|requested_kind| requested_kind == kind);
    let plugins = with_tracker(|tracker| tracker.kinds.list_setup_plugins(is_requested));
    let mut diagnostics = Vec::new();
    for plugin in plugins {
        diagnostics
            .extend(call_adapter::<Vec<Diagnostic>>(&plugin, AdapterRequest::Setup(action)).await?);
    }
    if action == Setup::Check {
        with_tracker(|tracker| {
            for diagnostic in diagnostics.iter_mut().filter(|diagnostic| diagnostic.ok) {
                if !is_verifiable(tracker, &diagnostic.agent) {
                    diagnostic.ok = false;
                    diagnostic.unverified = true;
                }
            }
            diagnostics.extend(tracker.kinds.list_diagnostics());
        });
    }
    diagnostics.retain(|diagnostic| is_requested(&diagnostic.agent));
    Ok(diagnostics)
}

/// Returns whether an `ok` for `kind` is based on an observation. An adapter that reads transcripts
/// verifies its own results; plain rules are verified once they have detected an idle agent.
fn is_verifiable(tracker: &Tracker, kind: &str) -> bool {
    let is_observed = |agent: &Agent| {
        agent.is_recognized && agent.detector.has_started && agent.record.agent == kind
    };
    tracker.kinds.find_transcript_reader(kind).is_some() || tracker.agents.values().any(is_observed)
}
