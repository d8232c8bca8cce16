//! A panel: a named pane that runs bash with OSC 133 markers around prompts and commands.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::lock::Mutex;
use witty_sdk::layout::{self, Scope};
use witty_sdk::screen::{self, OutputEvent};
use witty_sdk::spawn::{Launch, Placement, Program};
use witty_sdk::{Call, Error, ErrorKind, PaneId, Result, clock, params, random, store};

/// The metadata key that identifies a panel. Its value is the random token in the shell's markers,
/// which prevents other output, including another shell's, from spoofing them.
const PANEL_KEY: &str = "panel";
const SECRET_BYTES: u16 = 12;
const STARTUP_TIMEOUT: Duration = Duration::from_secs(20);

/// Held from the name lookup until the new panel's note is written, so that no other caller sees
/// the panel without its note.
static CREATION_LOCK: LazyLock<Mutex<()>> = LazyLock::new(Mutex::default);

/// bash's `PROMPT_COMMAND`. Reports the exit code, starts a new row only if the cursor is mid-row,
/// and resets the prompts in case the command changed them. In bash 5.1 and later, it then moves to
/// array index 1, so that hooks which commands add do not overwrite it.
const PROMPT_COMMAND: &str = r#"{
    __code=$?; __exit=; [ "$__code" = 0 ] || __exit=" [exit $__code]"
    printf '\e[?1047l\e]133;D;%s;SECRET\a%*s\r\e[2K' "$__code" "${COLUMNS:-80}" '' >/dev/tty
    PS0='\e]133;C;SECRET\a'
    PS1='$WITTY_PANEL$__exit \w $ \[\e]133;B;SECRET\a\]'
    PS2='> \[\e]133;P;SECRET\a\]'
    HISTFILE=; export -n HISTFILE PS0 PS1 PS2 PROMPT_COMMAND; unset TMOUT; set +H
    bind 'set enable-bracketed-paste on'
    if [ -z "${__moved-}" ] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] > 500)); then
        __moved=1; PROMPT_COMMAND=('' "$PROMPT_COMMAND")
    fi
} 2>/dev/null"#;

#[params]
pub struct PanelSelector {
    /// The panel's name, which must not be a number
    #[param(positional)]
    pub name: String,
    #[param(group)]
    scope: Scope,
}

pub struct Panel {
    pub pane: PaneId,
    secret: String,
}

/// An OSC 133 marker from a panel's shell.
#[derive(PartialEq)]
pub enum ShellMarker {
    /// The shell is waiting for a command.
    Prompt,
    /// The shell is waiting for the rest of an incomplete command.
    ContinuationPrompt,
    /// The command is running.
    Started,
    /// The command has finished with this exit code.
    Finished(u8),
}

impl PanelSelector {
    pub fn find_panel(&self, call: &Call) -> Result<Panel> {
        let pane = self.scope.find_pane(call, Some(&self.name));
        let details =
            pane.and_then(layout::describe_pane).ok().filter(|details| details.place.is_some());
        let panel = details
            .filter(|details| details.name.as_ref().is_some_and(|(_, name)| *name == self.name));
        let create_error = || {
            Error::new(
                ErrorKind::NotFound,
                format!("panel not found: {:?}; `witty panel list` lists your panels", self.name),
            )
        };
        panel.as_ref().and_then(Panel::from_details).ok_or_else(create_error)
    }

    /// Returns the panel. If it does not exist, creates it and waits for its first prompt.
    pub async fn find_or_create_panel(&self, call: &Call) -> Result<Panel> {
        if let Ok(panel) = self.find_panel(call)
            && layout::describe_pane(panel.pane)?.pane.exit.is_none()
        {
            return Ok(panel);
        }
        let creation_guard = CREATION_LOCK.lock().await;
        let secret = hex::encode(random::bytes(SECRET_BYTES));
        let bash = ["bash", "--norc", "--noprofile", "-i"].map(String::from);
        let caller = self.scope.get_caller(call)?;
        let launch = Launch::new(&caller, &Program::Argv(bash.into()))?;
        launch.set_name(&self.name, true);
        launch.set_meta(PANEL_KEY, &secret);
        launch.set_transient();
        // Disable pagers, which would wait for interactive input.
        for pager in ["PAGER", "GIT_PAGER", "MANPAGER"] {
            launch.set_variable(pager, Some("cat"));
        }
        // bash truncates HISTFILE before its first prompt. It stays empty rather than unset,
        // because an unset one defaults to ~/.bash_history at startup and to ~/.history afterwards.
        launch.set_variable("HISTFILE", Some(""));
        launch.set_variable("WITTY_PANEL", Some(&self.name));
        launch.set_variable("PROMPT_COMMAND", Some(&PROMPT_COMMAND.replace("SECRET", &secret)));
        if let Ok(pane) =
            layout::find_pane(&caller, Some(&self.name)).and_then(layout::describe_pane)
            && pane.place.is_some()
            && Panel::from_details(&pane).is_none()
        {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{:?} refers to pane {}, which is not a panel", self.name, pane.pane.id),
            ));
        }
        let started_pane = launch.spawn_at(&Placement::Tab).await?;
        if started_pane.reused {
            return self.find_panel(call);
        }
        let panel = Panel { pane: started_pane.pane, secret };
        // If a policy denies `store`, `Panel::from_details` falls back to the shell's markers.
        _ = panel.write_note();
        drop(creation_guard);
        let follower = screen::follow_output(panel.pane)?;
        clock::timeout(STARTUP_TIMEOUT, panel.wait_for_marker(&follower, &ShellMarker::Prompt))
            .await
            .transpose()?;
        Ok(panel)
    }
}

impl Panel {
    /// Returns the panel that `details` describes. Any plugin with `arrange` can set [`PANEL_KEY`],
    /// so the pane must also have a note, or the token in its last marker. Version 0.1.0 wrote no
    /// notes.
    pub fn from_details(details: &layout::PaneDetails) -> Option<Self> {
        let pane = details.pane.id;
        let label = details.get_metadata(PANEL_KEY)?;
        if let Ok(Some((_, secret))) = store::get_note::<(PaneId, String)>(&pane.to_string()) {
            return Some(Self { pane, secret });
        }
        let is_valid_secret =
            hex::decode(label).is_ok_and(|bytes| bytes.len() == usize::from(SECRET_BYTES));
        if !is_valid_secret {
            return None;
        }
        let panel = Self { pane, secret: label.into() };
        panel.read_last_marker().ok()??;
        _ = panel.write_note();
        Some(panel)
    }

    /// Writes this panel's note, and deletes the notes of panes that no longer exist.
    fn write_note(&self) -> Result<()> {
        for (key, (pane, _)) in store::list_notes::<(PaneId, String)>()? {
            if layout::describe_pane(pane).is_err() {
                store::set_note(&key, None::<&()>)?;
            }
        }
        store::set_note(&self.pane.to_string(), Some(&(self.pane, &self.secret)))
    }

    /// Returns the pane's last marker, if this panel's shell emitted it.
    fn read_last_marker(&self) -> Result<Option<ShellMarker>> {
        Ok(match screen::follow_output(self.pane)?.next().now_or_never() {
            Some((OutputEvent::Mark(payload), _)) => self.parse_marker(&payload),
            _ => None,
        })
    }

    /// Parses an OSC 133 `payload`. Returns `None` unless it ends with this panel's token.
    pub fn parse_marker(&self, payload: &str) -> Option<ShellMarker> {
        match payload.strip_suffix(&self.secret)?.strip_suffix(';')? {
            "B" => Some(ShellMarker::Prompt),
            "P" => Some(ShellMarker::ContinuationPrompt),
            "C" => Some(ShellMarker::Started),
            finished => finished.strip_prefix("D;")?.parse().ok().map(ShellMarker::Finished),
        }
    }

    /// Returns whether a command is running. Uses markers, because builtins start no child process.
    pub fn is_busy(&self) -> Result<bool> {
        Ok(!matches!(
            self.read_last_marker()?,
            Some(ShellMarker::Prompt | ShellMarker::Finished(_))
        ))
    }

    /// Consumes events from `follower` up to and including the next `expected` marker.
    pub async fn wait_for_marker(
        &self,
        follower: &screen::OutputFollower,
        expected: &ShellMarker,
    ) -> Result<()> {
        loop {
            match follower.next().await.0 {
                OutputEvent::Mark(payload)
                    if self.parse_marker(&payload).as_ref() == Some(expected) =>
                {
                    return Ok(());
                }
                OutputEvent::Ended(exit) => {
                    return Err(Error::new(
                        ErrorKind::Ended,
                        format!("the panel's shell exited with code {}", exit.code),
                    ));
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_only_markers_with_own_token() {
        let panel = Panel { pane: 1, secret: "abc".into() };
        assert!(panel.parse_marker("B;abc") == Some(ShellMarker::Prompt));
        assert!(panel.parse_marker("D;7;abc") == Some(ShellMarker::Finished(7)));
        for payload in ["B", "B;other", "Babc", "D;256;abc"] {
            assert!(panel.parse_marker(payload).is_none(), "{payload}");
        }
    }
}
