//! The lifetime of input modes, with a scripted foreground job.

use witty_term::{ForegroundJob, Key, KeyEvent, Modifiers, Terminal};

use crate::create_terminal;

const SHELL: u32 = 1;
const JOB: u32 = 2;
const CHILD_OF_JOB: u32 = 3;
const OTHER_JOB: u32 = 4;

const PROMPT: &str = "\x1b]133;D\x07\x1b]133;A\x07";
const ALL_MODES: &str = "\x1b[?1;67;1003;1004;1006;2004;2031h\x1b=\x1b[>4;2m\x1b[>1u";

struct MockForegroundJob(u32);

impl ForegroundJob for MockForegroundJob {
    fn id(&self) -> u32 {
        self.0
    }

    fn is_root(&self) -> bool {
        self.0 == SHELL
    }

    fn is_shell(&self) -> bool {
        self.0 == SHELL
    }

    fn is_descendant_of(&self, job: u32) -> bool {
        self.0 == CHILD_OF_JOB && job == JOB
    }

    fn is_job_alive(&self, job: u32) -> bool {
        job != OTHER_JOB
    }
}

/// Feeds each output while its job is in the foreground.
fn run_steps(steps: &[(u32, &str)]) -> Terminal {
    let mut terminal = create_terminal(80, 24, "");
    for &(job, output) in steps {
        terminal.feed(output.as_bytes());
        if terminal.has_mode_changes() || terminal.has_job_modes() {
            terminal.sync_job_modes(&MockForegroundJob(job));
        }
    }
    terminal
}

fn query_modes(mut terminal: Terminal) -> String {
    for number in [1, 66, 67, 1003, 1004, 1006, 2004, 2031] {
        terminal.feed(format!("\x1b[?{number}$p").as_bytes());
    }
    terminal.feed(b"\x1b[?4m\x1b[?u\x1b[<u\x1b[?u\x1b[?47h\x1b[?u");
    String::from_utf8(terminal.take_replies()).unwrap()
}

/// Asserts that `steps` leave the modes that `expected` sets on a new terminal.
#[track_caller]
fn assert_modes(steps: &[(u32, &str)], expected: &str) {
    assert_eq!(query_modes(run_steps(steps)), query_modes(create_terminal(80, 24, expected)));
}

#[test]
fn disables_modes_when_job_leaves_foreground() {
    assert_modes(&[(JOB, ALL_MODES), (JOB, "text")], ALL_MODES);
    assert_modes(&[(JOB, ALL_MODES), (SHELL, "")], "");
    assert_modes(&[(JOB, ALL_MODES), (OTHER_JOB, "")], "");
    assert_modes(&[(JOB, "\x1b[?1049h\x1b[>1u\x1b[?1049l"), (SHELL, "")], "");
}

#[test]
fn keeps_modes_for_child_job() {
    assert_modes(&[(JOB, ALL_MODES), (CHILD_OF_JOB, "")], ALL_MODES);
    assert_modes(&[(SHELL, ALL_MODES), (JOB, ""), (SHELL, PROMPT), (SHELL, PROMPT)], ALL_MODES);
}

#[test]
fn restores_modes_of_resumed_job() {
    let prompt = format!("{PROMPT}\x1b[?2004h");
    let suspend_steps = [(SHELL, PROMPT), (JOB, ALL_MODES), (SHELL, &*prompt)];
    assert_modes(&suspend_steps, "\x1b[?2004h");
    assert_modes(&[&suspend_steps[..], &[(JOB, "\x1b[?2004l")]].concat(), ALL_MODES);
    assert_modes(&[&suspend_steps[..], &[(JOB, "\x1b[?2004l"), (SHELL, "")]].concat(), "");
    assert_modes(&[(JOB, "\x1b[>1u"), (SHELL, ""), (JOB, "\x1b[>5u")], "\x1b[>5u");
    assert_modes(&[(JOB, "\x1b[>1u"), (SHELL, "\x1b[<u"), (JOB, "")], "");
    assert_modes(&[(OTHER_JOB, ALL_MODES), (SHELL, ""), (OTHER_JOB, "")], "");
}

#[test]
fn disables_modes_of_exited_job_at_command_end_mark() {
    assert_modes(&[(SHELL, PROMPT), (SHELL, ALL_MODES), (SHELL, PROMPT)], "");
    let output = format!("{ALL_MODES}{PROMPT}\x1b[?1h\x1b[>5u");
    assert_modes(&[(SHELL, PROMPT), (SHELL, &output)], "\x1b[?1h\x1b[>5u");
    // With type-ahead, the next job is already in the foreground.
    let output = format!("{ALL_MODES}{PROMPT}");
    assert_modes(&[(SHELL, PROMPT), (OTHER_JOB, &output), (SHELL, "")], "");
}

#[test]
fn keeps_shell_modes_on_prompt_redraw() {
    assert_modes(&[(SHELL, PROMPT), (SHELL, ALL_MODES), (SHELL, "\n\x1b]133;A\x07")], ALL_MODES);
}

#[test]
fn ignores_marks_from_non_shell_job() {
    assert_modes(&[(JOB, PROMPT), (JOB, ALL_MODES), (JOB, PROMPT)], ALL_MODES);
}

#[test]
fn preserves_mode_owners_in_snapshot() {
    let snapshot = run_steps(&[(JOB, "\x1b[>1u"), (SHELL, "")]).create_snapshot();
    let mut terminal = Terminal::from_snapshot(snapshot, Default::default());
    terminal.sync_job_modes(&MockForegroundJob(JOB));
    let mut bytes = Vec::new();
    terminal.encode_key(KeyEvent::new_press(Key::Char('c'), Modifiers::CTRL), &mut bytes);
    assert_eq!(bytes, b"\x1b[99;5u");
}
