//! The settings that apply to panes, and their shared container.

use std::sync::Arc;

use crate::environment::restore::RestoreRule;
use crate::environment::shell::ShellRule;
use crate::environment::variables::VariableRule;

/// The settings from the user's configuration and from plugins.
#[derive(Clone, Default)]
pub struct Settings {
    /// The settings of every pane's terminal.
    pub terminal: Arc<witty_term::Settings>,
    /// The rules for each new pane's environment, by variable name.
    pub variable_rules: Vec<(String, VariableRule)>,
    /// The rules for the environment of every program that is started for a caller.
    pub restore_rules: Vec<RestoreRule>,
    /// The shell integration rules for new panes.
    pub shell_rules: Vec<ShellRule>,
    /// Arguments that identify a daemon whose children may act for any pane.
    pub shared_processes: Vec<String>,
}

/// The current [`Settings`]. No other lock may be acquired while a guard exists.
#[derive(Default)]
pub struct SharedSettings(parking_lot::RwLock<Settings>);

impl SharedSettings {
    pub fn read(&self) -> impl std::ops::Deref<Target = Settings> {
        self.0.read()
    }

    pub fn update(&self, update: impl FnOnce(&mut Settings)) {
        update(&mut self.0.write());
    }

    /// Returns the terminal settings, with `history_rows` as the history limit if it is given.
    pub fn get_terminal_settings(&self, history_rows: Option<usize>) -> Arc<witty_term::Settings> {
        let mut settings = self.read().terminal.clone();
        if let Some(row_count) = history_rows {
            Arc::make_mut(&mut settings).history_rows = row_count;
        }
        settings
    }
}
