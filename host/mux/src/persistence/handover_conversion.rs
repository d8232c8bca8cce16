//! Conversion between the live types and the handover format.

use std::sync::Arc;

use witty_sys::paths::{decode_path, encode_path};
use witty_sys::{ExitStatus, Process};

use super::handover_state::{
    HandoverExitStatus, HandoverInputCounters, HandoverKeepOpen, HandoverLease, HandoverMetadata,
    HandoverOsc, HandoverPane, HandoverProcess, HandoverProgram, HandoverQueueLayout,
    HandoverSpawnOptions, HandoverWriteLayout,
};
use crate::events::Osc;
use crate::pane::input::counters::InputCounters;
use crate::pane::input::queue_snapshot::{QueueLayout, WriteLayout};
use crate::pane::metadata::{Lease, PaneMetadata};
use crate::pane::snapshot::PaneSnapshot;
use crate::pane::spawn_options::{KeepOpen, Program, SpawnOptions};

fn convert_items<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

impl From<PaneSnapshot> for HandoverPane {
    fn from(pane: PaneSnapshot) -> Self {
        let options = pane.spawn_options;
        let (directory, directory_base64) = options.directory.as_deref().map(encode_path).unzip();
        let spawn_options = HandoverSpawnOptions {
            program: options.program.into(),
            directory,
            variables: options.variables,
            size: options.size.map(Into::into),
            keep_open: options.keep_open.into(),
            should_focus: options.should_focus,
            name: options.name,
            should_reuse: options.should_reuse,
            metadata: options.metadata,
            is_owned: options.is_owned,
            is_restored: options.is_restored,
            is_transient: options.is_transient,
        };
        Self {
            id: pane.id,
            pid: pane.pid,
            spawn_options,
            directory_base64: directory_base64.flatten(),
            keep_open: pane.keep_open.into(),
            metadata: pane.metadata.into(),
            respawn_count: pane.respawn_count,
            terminal: pane.terminal,
            exit_status: pane.exit_status.map(Into::into),
            foreground_processes: convert_items(pane.foreground_processes),
            revision: pane.revision,
            input_counters: pane.input_counters.into(),
            oscs: pane.oscs.iter().map(|osc| Osc::clone(osc).into()).collect(),
            last_mark: pane.last_mark,
        }
    }
}

impl From<HandoverPane> for PaneSnapshot {
    fn from(pane: HandoverPane) -> Self {
        let options = pane.spawn_options;
        let directory = options
            .directory
            .map(|lossy_path| decode_path(&lossy_path, pane.directory_base64.as_deref()));
        let spawn_options = SpawnOptions {
            program: options.program.into(),
            directory,
            variables: options.variables,
            size: options.size.map(Into::into),
            keep_open: options.keep_open.into(),
            should_focus: options.should_focus,
            name: options.name,
            should_reuse: options.should_reuse,
            metadata: options.metadata,
            is_owned: options.is_owned,
            is_restored: options.is_restored,
            is_transient: options.is_transient,
            capture: None,
            start_hook: None,
        };
        Self {
            id: pane.id,
            pid: pane.pid,
            spawn_options,
            keep_open: pane.keep_open.into(),
            metadata: pane.metadata.into(),
            respawn_count: pane.respawn_count,
            terminal: pane.terminal,
            exit_status: pane.exit_status.map(Into::into),
            foreground_processes: convert_items(pane.foreground_processes),
            revision: pane.revision,
            input_counters: pane.input_counters.into(),
            oscs: pane.oscs.into_iter().map(|osc| Arc::new(osc.into())).collect(),
            last_mark: pane.last_mark,
        }
    }
}

impl From<Program> for HandoverProgram {
    fn from(program: Program) -> Self {
        match program {
            Program::Shell => Self::Shell,
            Program::Command(line) => Self::Command(line),
            Program::Argv(argv) => Self::Argv(argv),
            Program::Previous => Self::Previous,
        }
    }
}

impl From<HandoverProgram> for Program {
    fn from(program: HandoverProgram) -> Self {
        match program {
            HandoverProgram::Shell => Self::Shell,
            HandoverProgram::Command(line) => Self::Command(line),
            HandoverProgram::Argv(argv) => Self::Argv(argv),
            HandoverProgram::Previous => Self::Previous,
        }
    }
}

impl From<KeepOpen> for HandoverKeepOpen {
    fn from(keep_open: KeepOpen) -> Self {
        match keep_open {
            KeepOpen::Never => Self::Never,
            KeepOpen::OnFailure => Self::OnFailure,
            KeepOpen::Always => Self::Always,
        }
    }
}

impl From<HandoverKeepOpen> for KeepOpen {
    fn from(keep_open: HandoverKeepOpen) -> Self {
        match keep_open {
            HandoverKeepOpen::Never => Self::Never,
            HandoverKeepOpen::OnFailure => Self::OnFailure,
            HandoverKeepOpen::Always => Self::Always,
        }
    }
}

impl From<PaneMetadata> for HandoverMetadata {
    fn from(metadata: PaneMetadata) -> Self {
        Self {
            name: metadata.name.map(Into::into),
            owner: metadata.owner,
            entries: metadata.entries,
            lease: metadata.lease.map(Into::into),
            last_focused_pane: metadata.last_focused_pane,
        }
    }
}

impl From<HandoverMetadata> for PaneMetadata {
    fn from(metadata: HandoverMetadata) -> Self {
        Self {
            name: metadata.name.map(Into::into),
            owner: metadata.owner,
            entries: metadata.entries,
            lease: metadata.lease.map(Into::into),
            last_focused_pane: metadata.last_focused_pane,
        }
    }
}

impl From<QueueLayout> for HandoverQueueLayout {
    fn from(layout: QueueLayout) -> Self {
        Self {
            writes: convert_items(layout.writes),
            partial_line_length: layout.partial_line_length,
        }
    }
}

impl From<HandoverQueueLayout> for QueueLayout {
    fn from(layout: HandoverQueueLayout) -> Self {
        Self {
            writes: convert_items(layout.writes),
            partial_line_length: layout.partial_line_length,
        }
    }
}

/// Implements `From` in both directions between two structs that have the same fields.
macro_rules! impl_field_conversions {
    ($($live:ident, $stored:ident { $($field:ident),* })*) => {$(
        impl From<$live> for $stored {
            fn from($live { $($field),* }: $live) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$stored> for $live {
            fn from($stored { $($field),* }: $stored) -> Self {
                Self { $($field),* }
            }
        }
    )*};
}

impl_field_conversions! {
    Lease, HandoverLease { holder, expires_at, has_user_input }
    ExitStatus, HandoverExitStatus { code, signal }
    Process, HandoverProcess { pid, name, argv }
    InputCounters, HandoverInputCounters { pending_char_count, enter_count, interrupt_count }
    Osc, HandoverOsc { pane, number, payload, serial, foreground_group }
    WriteLayout, HandoverWriteLayout { length, pauses, long_lines, is_reply }
}

#[cfg(test)]
mod tests {
    use rmpv::Value;

    use super::*;
    use crate::persistence::handover_state::MuxSnapshot;

    const FIXTURE: &[u8] = include_bytes!("../../../../tests/fixtures/0.1.0/handover.msgpack");

    /// Asserts that `actual` equals `expected`, apart from added fields and terminal snapshots.
    fn assert_preserved(expected: &Value, actual: &Value, path: &str) {
        match (expected, actual) {
            (Value::Map(expected_fields), Value::Map(actual_fields)) => {
                for (key, expected_value) in expected_fields {
                    let path = format!("{path}.{key}");
                    let field = actual_fields.iter().find(|(actual_key, _)| actual_key == key);
                    let (_, actual_value) = field.unwrap_or_else(|| panic!("{path} is missing"));
                    if key.as_str() != Some("terminal") {
                        assert_preserved(expected_value, actual_value, &path);
                    }
                }
            }
            (Value::Array(expected_items), Value::Array(actual_items)) => {
                assert_eq!(actual_items.len(), expected_items.len(), "{path}");
                for (expected_item, actual_item) in expected_items.iter().zip(actual_items) {
                    assert_preserved(expected_item, actual_item, path);
                }
            }
            _ => assert_eq!(actual, expected, "{path}"),
        }
    }

    #[test]
    fn preserves_released_handover_through_live_types() {
        let state = rmpv::decode::read_value(&mut &*FIXTURE).unwrap();
        let expected = &state["legacy"]["panes"];
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, expected).unwrap();

        let mut snapshot: MuxSnapshot = rmp_serde::from_slice(&bytes).unwrap();
        let convert_twice = |pane| HandoverPane::from(PaneSnapshot::from(pane));
        snapshot.open_panes = snapshot
            .open_panes
            .into_iter()
            .map(|(pane, program)| (convert_twice(pane), program))
            .collect();
        snapshot.closed_panes = snapshot.closed_panes.into_iter().map(convert_twice).collect();

        let bytes = rmp_serde::to_vec_named(&snapshot).unwrap();
        assert_preserved(expected, &rmpv::decode::read_value(&mut &*bytes).unwrap(), "panes");
    }
}
