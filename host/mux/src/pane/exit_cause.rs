//! Classifies a program's exit as caused by a signal, as at system shutdown, or as requested.

use witty_sys::{ExitStatus, Signal, Zombie, read_zombie};

use super::Pane;
use super::input::activity::InputActivity;
use super::spawn_options::Program;

const SIGHUP_EXIT_CODE: u8 = 128 + Signal::HUP.as_raw() as u8;

/// Returns whether a signal caused `exit_status`. The program of `pane` must not be reaped yet.
pub fn was_interrupted(pane: &Pane, exit_status: ExitStatus, mut activity: InputActivity) -> bool {
    activity.is_interactive |= matches!(pane.spawn_options.program, Program::Shell);
    is_interruption(exit_status, &read_zombie(pane.pid()).unwrap_or_default(), activity)
}

fn is_interruption(exit_status: ExitStatus, zombie: &Zombie, activity: InputActivity) -> bool {
    if let Some(signal) = exit_status.signal {
        // SIGINT and SIGQUIT come from the keyboard.
        return ![Signal::INT.as_raw(), Signal::QUIT.as_raw()].contains(&signal.into());
    }
    match &*zombie.name {
        // SIGHUP terminates these shells, unless a trap exits with the conventional code.
        "bash" | "dash" | "sh" => {
            exit_status.code == SIGHUP_EXIT_CODE && !activity.has_recent_exit_command()
        }
        // zsh exits with 1, as it also does after `false; exit`.
        "zsh" => zombie.blocks_sighup,
        // fish exits with its last status, which does not indicate the signal.
        "csh" | "elvish" | "fish" | "ksh" | "mksh" | "nu" | "tcsh" => {
            activity.is_interactive && !activity.has_recent_exit_command()
        }
        // An editor or an agent may exit on any key, and may also exit with 0 on a signal.
        _ => activity.is_interactive && !activity.has_recent_input(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pane::input::event::InputEvent;

    #[test]
    fn distinguishes_signals_from_requested_exits() {
        for (name, code, signal, is_interactive, input, expected) in [
            ("bash", 129, Some(1), true, "exit\r", true),
            ("bash", 129, None, true, "", true),
            ("bash", 129, None, true, "exit 129\r", false),
            ("bash", 0, None, true, "", false),
            ("fish", 0, None, true, "sudo reboot\r", true),
            ("fish", 0, None, true, "\x04", false),
            ("fish", 0, None, false, "", false),
            ("cat", 130, Some(2), false, "\x03", false),
            ("make", 0, None, false, "", false),
            ("node", 0, None, true, "", true),
            ("vim", 0, None, true, ":q\r", false),
        ] {
            let mut activity = InputActivity::default();
            activity.is_interactive = is_interactive;
            if !input.is_empty() {
                activity.record_input(&InputEvent::Bytes(input.into()));
            }
            let zombie = Zombie { name: name.into(), blocks_sighup: false };
            let actual = is_interruption(ExitStatus { code, signal }, &zombie, activity);
            assert_eq!(actual, expected, "{name} exited with {code} after {input:?}");
        }
    }
}
