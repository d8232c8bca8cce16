//! Limits the lifetime of each input mode to the job (process group) that set it.
//!
//! A mode belongs to the job that is in the foreground when its sequence is read. It is disabled
//! when that job leaves the foreground, and enabled again if the job returns. A job can exit before
//! its output is read, so the shell's OSC 133 marks, which are ordered with that output, also end
//! the modes that were enabled during a command.

use std::mem;

use serde::{Deserialize, Serialize};

use super::Emulator;
use crate::input::KittyStack;
use crate::modes::Modes;

/// The process group in the foreground of a terminal, as the operating system reports it now.
pub trait ForegroundJob {
    /// Returns the process group id.
    fn id(&self) -> u32;
    /// Returns whether this is the group of the terminal's first process, which outlives the other
    /// groups.
    fn is_root(&self) -> bool;
    /// Returns whether the group leader is an interactive shell.
    fn is_shell(&self) -> bool;
    /// Returns whether the leader of the group `job` is an ancestor of this group's leader.
    fn is_descendant_of(&self, job: u32) -> bool;
    /// Returns whether the group `job` still has a process.
    fn is_job_alive(&self, job: u32) -> bool;
}

bitflags::bitflags! {
    /// The modes that affect input encoding. Each flag identifies one [`ModeValue`].
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(super) struct InputModes: u16 {
        const CURSOR_KEYS = 1;
        const KEYPAD = 1 << 1;
        const BACKSPACE = 1 << 2;
        const MOUSE_TRACKING = 1 << 3;
        const MOUSE_ENCODING = 1 << 4;
        const FOCUS_EVENTS = 1 << 5;
        const BRACKETED_PASTE = 1 << 6;
        const THEME_EVENTS = 1 << 7;
        const MODIFY_OTHER_KEYS = 1 << 8;
        const MAIN_KITTY_STACK = 1 << 9;
        const ALTERNATE_KITTY_STACK = 1 << 10;
    }
}

/// The input modes that are stored in [`Emulator::modes`], each with its mask there.
const MODE_MASKS: [(InputModes, Modes); 8] = [
    (InputModes::CURSOR_KEYS, Modes::APPLICATION_CURSOR),
    (InputModes::KEYPAD, Modes::APPLICATION_KEYPAD),
    (InputModes::BACKSPACE, Modes::BACKSPACE_SENDS_BS),
    (InputModes::MOUSE_TRACKING, Modes::MOUSE_TRACKING),
    (InputModes::MOUSE_ENCODING, Modes::MOUSE_ENCODING),
    (InputModes::FOCUS_EVENTS, Modes::FOCUS_EVENTS),
    (InputModes::BRACKETED_PASTE, Modes::BRACKETED_PASTE),
    (InputModes::THEME_EVENTS, Modes::THEME_EVENTS),
];

/// The value of one input mode that is enabled.
#[derive(Clone, Serialize, Deserialize)]
enum ModeValue {
    Flags(Modes),
    Level(u16),
    Stack(KittyStack),
}

/// One mode that a job other than the root has enabled.
#[derive(Clone, Serialize, Deserialize)]
struct OwnedMode {
    job: u32,
    mode: InputModes,
    value: ModeValue,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct JobModes {
    /// The modes that output has set or reset since the last synchronization.
    changed: InputModes,
    /// The modes that were enabled during a command that has ended, and not set again since.
    expired: InputModes,
    /// The modes that were enabled at the last OSC 133 A or C, if the shell sends those.
    baseline: Option<InputModes>,
    /// The foreground job at the last synchronization.
    last_job: u32,
    active: Vec<OwnedMode>,
    /// The modes of jobs that are alive but not in the foreground.
    suspended: Vec<OwnedMode>,
}

impl JobModes {
    /// Returns the state for a snapshot without owners. The next synchronization assigns every
    /// enabled mode.
    pub fn without_owners() -> Self {
        Self { changed: InputModes::all(), ..Self::default() }
    }

    pub fn has_owner(&self, mode: InputModes) -> bool {
        self.active.iter().any(|owned_mode| owned_mode.mode == mode)
    }
}

impl Emulator {
    /// Records that output is about to change the input mode `mode`. Must precede every such
    /// change.
    pub(super) fn begin_mode_change(&mut self, mode: InputModes) {
        // Otherwise a shell would push its kitty flags on top of the finished command's.
        if self.job_modes.expired.contains(mode) {
            self.job_modes.expired.remove(mode);
            self.set_mode_value(mode, None);
        }
        self.job_modes.changed.insert(mode);
    }

    /// Calls [`Self::begin_mode_change`] if `flag` is part of an input mode.
    #[inline]
    pub(super) fn begin_flag_change(&mut self, flag: Modes) {
        // Programs toggle other flags, such as the cursor's visibility, in every frame.
        let is_input_flag = MODE_MASKS
            .iter()
            .fold(Modes::empty(), |combined_mask, (_, mask)| combined_mask | *mask)
            .contains(flag);
        if is_input_flag
            && let Some(&(mode, _)) = MODE_MASKS.iter().find(|(_, mask)| mask.contains(flag))
        {
            self.begin_mode_change(mode);
        }
    }

    /// Returns the active screen's kitty flag stack, and marks it as changed.
    pub(super) fn edit_kitty_stack(&mut self) -> &mut KittyStack {
        self.begin_mode_change(self.get_visible_kitty_mode());
        &mut self.screen.kitty_stack
    }

    pub(super) fn set_modify_other_keys(&mut self, level: u16) {
        self.begin_mode_change(InputModes::MODIFY_OTHER_KEYS);
        self.modify_other_keys = level;
    }

    /// Records the enabled modes at OSC 133 A and C.
    pub(super) fn record_mode_baseline(&mut self) {
        self.job_modes.baseline = Some(self.get_enabled_modes() - self.job_modes.expired);
    }

    /// Marks the modes that were enabled since the baseline as expired, at OSC 133 D.
    pub(super) fn expire_command_modes(&mut self) {
        if let Some(baseline) = self.job_modes.baseline.take() {
            let enabled_modes = self.get_enabled_modes();
            self.job_modes.expired |= enabled_modes - baseline;
        }
    }

    pub fn has_mode_changes(&self) -> bool {
        !(self.job_modes.changed | self.job_modes.expired).is_empty()
    }

    pub fn has_job_modes(&self) -> bool {
        !self.job_modes.active.is_empty() || !self.job_modes.suspended.is_empty()
    }

    pub fn sync_job_modes(&mut self, foreground_job: &impl ForegroundJob) {
        let job = foreground_job.id();
        if mem::replace(&mut self.job_modes.last_job, job) != job {
            self.suspend_background_modes(foreground_job);
            self.resume_modes(job);
        }

        // Only a shell's marks delimit jobs. Any other program may mark its own transcript.
        let expired_modes = mem::take(&mut self.job_modes.expired);
        if !expired_modes.is_empty() && foreground_job.is_shell() {
            expired_modes.iter().for_each(|mode| self.set_mode_value(mode, None));
        }

        let changed_modes = mem::take(&mut self.job_modes.changed) | expired_modes;
        self.job_modes.active.retain(|owned_mode| !changed_modes.contains(owned_mode.mode));
        if !foreground_job.is_root() {
            for mode in changed_modes {
                let owned_mode =
                    self.get_mode_value(mode).map(|value| OwnedMode { job, mode, value });
                self.job_modes.active.extend(owned_mode);
            }
        }
    }

    fn suspend_background_modes(&mut self, foreground_job: &impl ForegroundJob) {
        for owned_mode in mem::take(&mut self.job_modes.active) {
            if owned_mode.job == foreground_job.id()
                || foreground_job.is_descendant_of(owned_mode.job)
            {
                self.job_modes.active.push(owned_mode);
            } else if self.get_mode_value(owned_mode.mode).is_some() {
                // A mode that was just changed may be the next job's, such as a line editor's.
                if !self.job_modes.changed.contains(owned_mode.mode) {
                    self.set_mode_value(owned_mode.mode, None);
                }
                self.job_modes.suspended.push(owned_mode);
            }
        }
        self.job_modes.suspended.retain(|owned_mode| foreground_job.is_job_alive(owned_mode.job));
    }

    fn resume_modes(&mut self, job: u32) {
        let resumed_modes =
            self.job_modes.suspended.extract_if(.., |owned_mode| owned_mode.job == job);
        for OwnedMode { mode, value, .. } in Vec::from_iter(resumed_modes) {
            // The job may have set the mode again on SIGCONT.
            if !self.job_modes.changed.contains(mode) || self.get_mode_value(mode).is_none() {
                self.begin_mode_change(mode);
                self.set_mode_value(mode, Some(value));
            }
        }
    }

    fn get_enabled_modes(&self) -> InputModes {
        InputModes::all().iter().filter(|&mode| self.get_mode_value(mode).is_some()).collect()
    }

    fn get_visible_kitty_mode(&self) -> InputModes {
        if self.is_alternate {
            InputModes::ALTERNATE_KITTY_STACK
        } else {
            InputModes::MAIN_KITTY_STACK
        }
    }

    /// Returns the value of the single mode `mode`, or `None` if it is disabled.
    fn get_mode_value(&self, mode: InputModes) -> Option<ModeValue> {
        if let Some(mask) = get_mode_mask(mode) {
            return self.modes.intersects(mask).then_some(ModeValue::Flags(self.modes & mask));
        }
        if mode == InputModes::MODIFY_OTHER_KEYS {
            let level = self.modify_other_keys;
            return (level > 0).then_some(ModeValue::Level(level));
        }
        let is_visible = mode == self.get_visible_kitty_mode();
        let stack =
            &if is_visible { &self.screen } else { self.inactive_screen.as_ref()? }.kitty_stack;
        (!stack.is_empty()).then(|| ModeValue::Stack(stack.clone()))
    }

    /// Sets the single mode `mode` to `value`, or disables it if `value` is `None`.
    fn set_mode_value(&mut self, mode: InputModes, value: Option<ModeValue>) {
        if let Some(mask) = get_mode_mask(mode) {
            self.modes.remove(mask);
            if let Some(ModeValue::Flags(flags)) = value {
                self.modes.insert(flags);
            }
        } else if mode == InputModes::MODIFY_OTHER_KEYS {
            self.modify_other_keys = match value {
                Some(ModeValue::Level(level)) => level,
                _ => 0,
            };
        } else {
            let is_visible = mode == self.get_visible_kitty_mode();
            let screen =
                if is_visible { Some(&mut self.screen) } else { self.inactive_screen.as_mut() };
            let Some(screen) = screen else { return };
            screen.kitty_stack = match value {
                Some(ModeValue::Stack(stack)) => stack,
                _ => KittyStack::default(),
            };
        }
    }
}

fn get_mode_mask(mode: InputModes) -> Option<Modes> {
    MODE_MASKS.into_iter().find(|(candidate, _)| *candidate == mode).map(|(_, mask)| mask)
}
