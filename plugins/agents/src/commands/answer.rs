//! The `agent answer` command.

use std::cmp::Ordering;
use std::num::NonZero;
use std::time::Duration;

use witty_agent::State;
use witty_sdk::output::PaneResult;
use witty_sdk::screen::{self, Format};
use witty_sdk::{Call, Error, ErrorKind, PaneId, Result, clock, command, input, keys, task};

use super::{Target, wait_for_adapters};
use crate::detection::rules::{DialogAction, Menu};
use crate::detection::screen_sample::read_screen_text;
use crate::input::guarded_keys::{RETRY_INTERVAL, read_input_state, wait_for_dialog};
use crate::tracker::{self, with_tracker};

/// The timeout for the agent to process the keys.
const REACTION_TIMEOUT: Duration = Duration::from_secs(10);
/// The maximum time by which the agent's state lags behind its screen.
const REPORT_DELAY: Duration = Duration::from_millis(1500);

/// The dialog that a pane shows.
struct Dialog {
    menu: Menu,
    approve_action: Option<DialogAction>,
    deny_action: Option<DialogAction>,
    /// The time at which the agent entered the `input` state, in Unix milliseconds.
    opened_at_ms: u64,
    screen: String,
    /// The pane's revision, read before the other fields.
    revision: u64,
}

impl Dialog {
    fn supports_action(&self, action: &DialogAction) -> bool {
        match action {
            DialogAction::Select(number) => number.get() <= self.menu.labels.len(),
            DialogAction::Keys(_) => true,
        }
    }

    /// Lists the valid answers, for an error message.
    fn list_answers(&self) -> Vec<String> {
        let mut answers = Vec::new();
        for (name, action) in [("approve", &self.approve_action), ("deny", &self.deny_action)] {
            if action.is_some() {
                answers.push(name.to_owned());
            }
        }
        answers.extend(
            (1..).zip(&self.menu.labels).map(|(number, label)| format!("{number} ({label})")),
        );
        answers
    }
}

/// Answer the dialog that an agent is showing, and return once the agent has processed the answer.
///
/// Nothing is typed if no dialog is open, or if the agent's rules do not match the dialog.
#[command("agent answer", effect = destroys, waits)]
pub async fn answer_dialog(
    call: &Call,
    /// `approve` (one time only), `deny`, or the number of an option, from 1
    #[param(positional)]
    answer: String,
    #[param(group)] target: Target,
) -> Result<PaneResult> {
    let number = match &*answer {
        "approve" | "deny" => None,
        number => Some(number.parse::<NonZero<usize>>().map_err(|_| {
            Error::invalid(format!(
                "invalid answer {answer:?}: expected approve, deny or a number from 1"
            ))
        })?),
    };
    wait_for_adapters().await?;
    let pane = target.find_pane(call)?;
    let record =
        with_tracker(|tracker| tracker.require_agent(pane).map(|agent| agent.record.clone()))?;
    if record.state != State::Input {
        return Err(create_conflict_error(pane, "is showing no dialog"));
    }
    wait_for_dialog(pane).await?;
    let Some(dialog) = read_dialog(pane)?.filter(|dialog| dialog.opened_at_ms == record.since)
    else {
        let cause = "is showing no dialog that its rules match; read the screen with `witty get-text`, \
                     and answer with `witty send-keys`";
        return Err(create_conflict_error(pane, cause));
    };
    let action = match number {
        Some(number) => Some(DialogAction::Select(number)),
        None if answer == "approve" => dialog.approve_action.clone(),
        None => dialog.deny_action.clone(),
    };
    let Some(action) = action.filter(|action| dialog.supports_action(action)) else {
        let expected = dialog.list_answers().join(", ");
        return Err(Error::invalid(format!(
            "invalid answer {answer:?} for the dialog in pane {pane}: expected one of: {expected}"
        )));
    };
    match clock::timeout(REACTION_TIMEOUT, perform_action(call, pane, &dialog, &action)).await {
        Some(result) => result.map(|()| PaneResult { pane }),
        None => Err(Error::failed(format!(
            "the agent in pane {pane} did not process the answer within {} s; read its screen with \
             `witty get-text -p {pane}`",
            REACTION_TIMEOUT.as_secs()
        ))),
    }
}

fn create_conflict_error(pane: PaneId, cause: &str) -> Error {
    Error::new(ErrorKind::Conflict, format!("the agent in pane {pane} {cause}"))
}

fn read_dialog(pane: PaneId) -> Result<Option<Dialog>> {
    let input_state = read_input_state(pane)?;
    let agent = with_tracker(|tracker| {
        let agent = tracker.agents.get(&pane).filter(|agent| agent.record.state == State::Input)?;
        Some((agent.runtime.rules.clone(), agent.record.since))
    });
    let Some((rules, opened_at_ms)) = agent.filter(|_| input_state.is_foreground) else {
        return Ok(None);
    };
    let screen = read_screen_text(pane, Format::empty())?;
    let styled_screen = read_screen_text(pane, Format::ANSI)?;
    let matched_rule = rules.dialogs.iter().find_map(|rule| {
        Some((rule, rule.find_menu(&screen, &styled_screen, &input_state.status.line)?))
    });
    Ok(matched_rule.map(|(rule, menu)| Dialog {
        menu,
        approve_action: rule.approve.clone(),
        deny_action: rule.deny.clone(),
        opened_at_ms,
        screen,
        revision: input_state.status.revision,
    }))
}

/// Sends the keys for `action`, each only while `original_dialog` is open, and waits until that
/// dialog closes.
async fn perform_action(
    call: &Call,
    pane: PaneId,
    original_dialog: &Dialog,
    action: &DialogAction,
) -> Result<()> {
    let is_original = |dialog: &Dialog| {
        dialog.opened_at_ms == original_dialog.opened_at_ms
            && dialog.menu.labels == original_dialog.menu.labels
    };
    let mut index_before_move = None;
    loop {
        let dialog = read_dialog(pane)?.filter(is_original).ok_or_else(|| {
            create_conflict_error(pane, "closed or changed its dialog before it was answered")
        })?;
        let selected_index = dialog.menu.selected_index;
        if index_before_move.is_some() && selected_index == index_before_move {
            screen::wait_for_change(pane, dialog.revision).await?;
            continue;
        }
        // Keys that arrive together may all apply to the old selection, so each move is awaited.
        let (keys, is_final) = match (action, selected_index) {
            (DialogAction::Keys(keys), _) => (keys.clone(), true),
            (DialogAction::Select(number), _) if dialog.menu.is_numbered && number.get() < 10 => {
                (number.to_string(), true)
            }
            (DialogAction::Select(number), Some(index)) => match number.get().cmp(&(index + 1)) {
                Ordering::Less => ("{Up}".into(), false),
                Ordering::Equal => ("{Enter}".into(), true),
                Ordering::Greater => ("{Down}".into(), false),
            },
            (DialogAction::Select(_), None) => {
                return Err(create_conflict_error(pane, "does not show which option is selected"));
            }
        };
        let mut changes = tracker::subscribe();
        if !input::send_if_unchanged(&call.caller, pane, &keys::parse(&keys), dialog.revision)
            .await?
        {
            clock::sleep(RETRY_INTERVAL).await;
        } else if is_final {
            let dialog_closed = async {
                changes.wait_for_state(pane, |state| state != State::Input).await.map(drop)
            };
            return task::race(dialog_closed, wait_for_next_dialog(pane, &dialog)).await;
        } else {
            index_before_move = selected_index;
        }
    }
}

/// Waits until the screen no longer shows `answered_dialog`, although the state is still `input`.
async fn wait_for_next_dialog(pane: PaneId, answered_dialog: &Dialog) -> Result<()> {
    // Only letters are compared, because a spinner or marker may move while the dialog is open.
    let get_letters = |screen: &str| String::from_iter(screen.matches(char::is_alphabetic));
    loop {
        clock::sleep(REPORT_DELAY).await;
        let dialog = read_dialog(pane)?;
        if dialog.is_none_or(|dialog| {
            get_letters(&dialog.screen) != get_letters(&answered_dialog.screen)
        }) {
            return Ok(());
        }
    }
}
