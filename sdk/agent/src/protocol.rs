//! The topics and message types between `agents` and the adapters.

use serde::{Deserialize, Serialize};
use witty_sdk::{PaneId, data, json};

use crate::{Ending, State, TokenUsage};

/// `{prefix}{kind}` carries the [`RuleFile`] of one kind of agent, retained by its adapter.
pub const RULES_TOPIC_PREFIX: &str = "agent.adapter.rules.";
/// Carries each [`HookEvent`] that an adapter publishes.
pub const HOOK_EVENT_TOPIC: &str = "agent.adapter.evidence";
/// `{prefix}{pane}` carries the pane's [`ConversationInfo`], retained by an adapter.
pub const CONVERSATION_TOPIC_PREFIX: &str = "agent.adapter.facts.";
/// `{prefix}{kind}.{pane}` carries a [`PresenceUpdate`], retained by `agents`.
pub const PRESENCE_TOPIC_PREFIX: &str = "agent.presence.";
/// `{prefix}{plugin}.{request_id}` carries an [`AdapterRequest`], retained by `agents`.
pub const REQUEST_TOPIC_PREFIX: &str = "agent.question.";
/// `{prefix}{request_id}` carries the response, as a `Result` whose error is a message.
pub const RESPONSE_TOPIC_PREFIX: &str = "agent.answer.";

/// The rules to recognize one kind of agent, classify its screen and submit a prompt to it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RuleFile {
    /// The rules, as TOML source.
    pub toml: String,
    /// The file's path, if the user wrote it. A user's file overrides an adapter's rules.
    pub path: Option<String>,
    /// True if the publisher responds to requests about this kind's conversations.
    pub has_transcripts: bool,
}

/// The agent state that a hook reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Told {
    /// The agent's state.
    pub state: State,
    /// The outcome of the last turn if the state is idle. `None` if the agent has just started.
    #[serde(rename = "ending")]
    pub outcome: Option<Ending>,
    /// A one-line status message for the user.
    pub message: String,
}

impl Told {
    /// Creates a report of `state`, with no message.
    pub fn is(state: State) -> Self {
        Self { state, outcome: None, message: String::new() }
    }

    /// Creates a report that a turn ended with `outcome`.
    pub fn ended(outcome: Ending) -> Self {
        Self { outcome: Some(outcome), ..Self::is(State::Idle) }
    }

    /// Creates a report that the agent awaits approval to use `tool_name`. The message includes the
    /// command, path or URL in `tool_input`.
    pub fn request_approval(tool_name: &str, tool_input: &json::Value) -> Self {
        let subject =
            ["command", "file_path", "url"].iter().find_map(|key| tool_input[key].as_str());
        // A command may hold a whole file, and a topic's payload is limited.
        let subject = subject.map_or_default(|text| format!(": {text:.1024}"));
        Self::is(State::Input).saying(format!("approve {tool_name}{subject}"))
    }

    /// Sets the message.
    pub fn saying(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }
}

/// A hook's state report, and the agent that it came from.
#[derive(Serialize, Deserialize)]
pub struct HookEvent {
    /// The agent's pane.
    pub pane: PaneId,
    /// The agent's pid.
    pub pid: u32,
    /// The reported state.
    #[serde(rename = "told")]
    pub report: Told,
    /// The agent's original arguments, if it has overwritten its command line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<String>>,
}

/// A conversation's identity and usage, from the agent's hooks and transcripts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ConversationInfo {
    /// The agent's pid.
    pub pid: u32,
    /// The agent's own id for the conversation.
    pub conversation: Option<String>,
    /// True if the agent is known to have no resumable conversation, as after `/clear`, so that an
    /// earlier id is obsolete. If false, a `conversation` of `None` only means unknown.
    #[serde(default)]
    pub is_cleared: bool,
    /// The path of the main transcript.
    pub transcript: Option<String>,
    /// The model of the last request.
    pub model: Option<String>,
    /// The total tokens of the last request and its response.
    pub context_used: Option<u64>,
    /// The size of the model's context window, in tokens.
    pub context_max: Option<u64>,
    /// The usage of all requests, subagents included.
    #[serde(rename = "spending")]
    pub usage: TokenUsage,
}

/// A notice that an agent is running in a pane.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    /// The agent's pane.
    pub pane: PaneId,
    /// The agent's pid.
    pub pid: u32,
    /// True during a turn.
    #[serde(rename = "busy")]
    pub is_busy: bool,
    /// True once startup is complete, so that a resumed conversation can be searched for.
    #[serde(default)]
    pub has_started: bool,
    /// The number of Enter key presses in the pane. A command such as `/clear` changes the
    /// conversation without a turn.
    #[serde(default)]
    pub enter_count: u32,
}

/// A [`Presence`], and the conversation id that the agent has announced.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PresenceUpdate {
    /// The agent's pane, pid and activity.
    #[serde(flatten)]
    pub presence: Presence,
    /// The validated conversation id from the last OSC 7577 report, unless that was withdrawn.
    #[serde(default)]
    pub announced_id: Option<String>,
}

/// A request from `agents` to an adapter.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdapterRequest {
    /// Requests a [`TurnSummary`] of the activity since a Unix timestamp in milliseconds.
    Turn(Presence, u64),
    /// Requests a [`MessagePage`] of assistant messages.
    Messages {
        /// The agent whose messages are requested.
        #[serde(rename = "of")]
        presence: Presence,
        /// The number of newest messages to skip.
        offset: usize,
        /// The maximum number of messages to return.
        count: usize,
    },
    /// Requests a setup action. The response is a list of [`Diagnostic`]s.
    Setup(Setup),
}

/// The reply and the usage of one turn.
#[derive(Default, Serialize, Deserialize)]
pub struct TurnSummary {
    /// True if the transcript was found.
    pub is_recorded: bool,
    /// The last assistant message.
    pub reply: Option<String>,
    /// True if `reply` was truncated to fit a topic message.
    #[serde(rename = "truncated")]
    pub is_truncated: bool,
    /// The usage of the turn's requests.
    #[serde(rename = "spending")]
    pub usage: TokenUsage,
}

/// A range of an agent's assistant messages.
#[derive(Serialize, Deserialize)]
pub struct MessagePage {
    /// The number of messages in the conversation.
    pub total: usize,
    /// The requested messages, oldest first.
    pub messages: Vec<String>,
}

/// An action on an agent's settings.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setup {
    /// Performs any automatic installation, before an agent starts.
    Prepare,
    /// Adds witty's hooks.
    Install,
    /// Removes witty's hooks.
    Uninstall,
    /// Inspects the settings without changing them.
    Check,
}

/// The result of one setup step or check.
#[data]
#[derive(Clone, PartialEq)]
pub struct Diagnostic {
    /// The kind of agent
    pub agent: String,
    /// True if the check was observed to pass
    pub ok: bool,
    /// True if `ok` is false only because nothing has been observed yet. No action is needed
    #[serde(default)]
    pub unverified: bool,
    /// The description and any remedy
    pub text: String,
}

impl Diagnostic {
    /// Creates a passing diagnostic from `Ok`, or a failing one from `Err`.
    pub fn new(agent: &str, result: Result<String, String>) -> Self {
        let ok = result.is_ok();
        let text = result.unwrap_or_else(|text| text);
        Self { agent: agent.into(), ok, unverified: false, text }
    }

    /// Creates a diagnostic for a check that has been observed neither to pass nor to fail.
    pub fn new_unverified(agent: &str, text: String) -> Self {
        Self { agent: agent.into(), ok: false, unverified: true, text }
    }

    /// Returns whether the user should act on the diagnostic.
    pub fn is_problem(&self) -> bool {
        !self.ok && !self.unverified
    }
}

#[cfg(test)]
mod tests {
    use witty_sdk::json::{Value, json};

    use super::*;

    fn assert_round_trip<T: Serialize + serde::de::DeserializeOwned>(payload: Value) {
        let message: T = json::from_value(payload.clone()).unwrap();
        assert_eq!(json::to_value(message).unwrap(), payload);
    }

    /// Installed adapters have their own copy of this crate, so these JSON keys are frozen.
    #[test]
    fn preserves_json_keys_of_renamed_fields() {
        let report = json!({ "state": "idle", "ending": "done", "message": "" });
        assert_round_trip::<HookEvent>(json!({ "pane": 1, "pid": 2, "told": report }));

        let presence =
            json!({ "pane": 1, "pid": 2, "busy": true, "has_started": true, "enter_count": 0 });
        let request = json!({ "messages": { "of": presence, "offset": 0, "count": 1 } });
        assert_round_trip::<AdapterRequest>(request);

        let usage = json!({ "priced": null, "unpriced": {}, "groups": [] });
        assert_round_trip::<TurnSummary>(
            json!({ "is_recorded": true, "reply": "a", "truncated": true, "spending": usage }),
        );
        assert_eq!(json::to_value(ConversationInfo::default()).unwrap()["spending"], usage);
    }
}
