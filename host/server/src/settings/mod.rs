//! Reloads the configuration, the policies, the grants and the plugin directory, and applies them
//! to the panes, the viewers and the plugin runtime.

mod state;

use std::io;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;
use witty_config::{Config, DEBOUNCE_DELAY, EMPTY_FILE_DEBOUNCE_DELAY};
use witty_mux::Mux;
use witty_runtime::{Preferences, PreferencesError, Runtime};
use witty_view::ViewerSettings;

pub use self::state::SettingsState;

/// The name of [`SettingsService::watch_files`] as a task, and of its problem.
pub const WATCH_TASK_NAME: &str = "watching the configuration";
/// The name of [`SettingsService::publish_problems`] as a task, and of its problem.
pub const TAB_BAR_TASK_NAME: &str = "updating the tab bar";
/// Bounds the wait for a file that changes continuously, which keeps its previous contents.
const MAX_REFRESH_ATTEMPTS: u128 =
    2 * EMPTY_FILE_DEBOUNCE_DELAY.as_millis() / DEBOUNCE_DELAY.as_millis();

pub struct SettingsService {
    mux: Arc<Mux>,
    runtime: Arc<Runtime>,
    /// Lock order: this mutex is acquired before any lock in `mux` or `runtime`.
    state: Mutex<SettingsState>,
    /// Publishes the current `ViewerSettings`. Each viewer holds a receiver.
    viewer_settings: watch::Sender<ViewerSettings>,
}

impl SettingsService {
    /// Creates the service and registers it with `runtime`. No plugin starts until
    /// [`SettingsService::reload_plugins`] is called.
    pub fn new(mux: Arc<Mux>, runtime: Arc<Runtime>, state: SettingsState) -> Arc<Self> {
        let viewer_settings = watch::Sender::new(Config::default().to_viewer_settings(None));
        let service = Arc::new(Self { mux, runtime, state: Mutex::new(state), viewer_settings });
        service.runtime.preferences.get_or_init(|| Arc::<Self>::downgrade(&service));
        service
    }

    pub fn lock(&self) -> MutexGuard<'_, SettingsState> {
        self.state.lock()
    }

    pub fn subscribe_viewer(&self) -> watch::Receiver<ViewerSettings> {
        self.viewer_settings.subscribe()
    }

    /// Waits until every receiver from [`SettingsService::subscribe_viewer`] has been dropped.
    pub async fn wait_for_viewers_to_exit(&self) {
        self.viewer_settings.closed().await;
    }

    /// Applies the files that have changed, and waits for any write that is in progress. Every
    /// connection starts with this call, so a command that follows an edit always observes it.
    pub async fn apply_file_changes(&self) {
        for _ in 0..MAX_REFRESH_ATTEMPTS {
            if self.apply_completed_changes() {
                break;
            }
            tokio::time::sleep(DEBOUNCE_DELAY).await;
        }
    }

    /// Reloads the grants without debouncing, and applies all settings. Call it after the server
    /// itself has changed a plugin or a grant.
    pub fn reload_plugins(&self) {
        let mut state = self.lock();
        state.catalog.grants.reload();
        state.reload_changed_files(&self.runtime);
        self.apply_settings(&mut state);
    }

    /// Applies the configuration to the panes only.
    pub fn apply_terminal_settings(&self) {
        self.configure_panes(&self.lock().config.last_valid_config().cloned().unwrap_or_default());
    }

    /// Applies each change when it is written, which viewers and background plugins depend on.
    pub async fn watch_files(self: Arc<Self>) -> io::Result<!> {
        loop {
            // Start watching before the refresh, so that no change is missed.
            let next_change = self.runtime.watcher.watch_paths(&self.lock().list_watched_paths());
            self.apply_file_changes().await;
            let next_change = next_change?;
            self.mux.problems.clear_problem(WATCH_TASK_NAME);
            next_change.await;
            // A plugin file that is being replaced is briefly missing.
            tokio::time::sleep(DEBOUNCE_DELAY).await;
        }
    }

    /// Updates every viewer's tab bar whenever a problem is reported or cleared.
    pub async fn publish_problems(self: Arc<Self>) -> io::Result<!> {
        self.mux.problems.clear_problem(TAB_BAR_TASK_NAME);
        loop {
            let next_change = self.mux.problems.wait_for_change();
            let warning = self.get_tab_bar_warning(&self.lock());
            self.viewer_settings.send_if_modified(|settings| {
                let is_modified = settings.warning != warning;
                settings.warning = warning;
                is_modified
            });
            next_change.await;
        }
    }

    /// Applies the changes whose debounce delay has passed. Returns true if none is left pending.
    fn apply_completed_changes(&self) -> bool {
        let mut state = self.lock();
        if state.reload_changed_files(&self.runtime) {
            self.apply_settings(&mut state);
        }
        !state.has_pending_change()
    }

    fn apply_settings(&self, state: &mut SettingsState) {
        state.apply_to_runtime(&self.runtime);
        let config = state.config.last_valid_config().cloned().unwrap_or_default();
        *self.runtime.appearance.lock() = config.get_appearance();
        self.configure_panes(&config);
        let warning = self.get_tab_bar_warning(state);
        self.viewer_settings.send_replace(config.to_viewer_settings(warning));
        self.runtime.report_key_conflict();
        // Trigger an autosave, because the persistence level may have changed.
        self.mux.activity.notify_one();
    }

    fn configure_panes(&self, config: &Config) {
        self.mux.update_settings(|settings| {
            config.update_terminal_settings(Arc::make_mut(&mut settings.terminal));
        });
    }

    fn get_tab_bar_warning(&self, state: &SettingsState) -> Option<String> {
        state
            .get_problem()
            .or_else(|| self.mux.problems.get_tab_bar_message())
            .or_else(|| state.find_config_misspelling())
    }
}

impl Preferences for SettingsService {
    fn reload(&self) -> Result<(), PreferencesError> {
        self.lock().config.reload();
        self.reload_plugins();
        self.lock().get_problem().map_or(Ok(()), |problem| Err(problem.into()))
    }

    fn list_themes(&self) -> Vec<String> {
        witty_config::list_theme_names()
    }

    fn set_theme(&self, name: &str) -> Result<(), PreferencesError> {
        witty_config::set_theme(name)?;
        self.reload()
    }

    fn list_key_bindings(&self) -> Vec<(String, String)> {
        self.viewer_settings.borrow().bindings.list_unprefixed_bindings()
    }

    fn find_default_key_conflict(&self, key: char, command: &str) -> Option<String> {
        self.viewer_settings.borrow().bindings.find_default_conflict(key, command)
    }
}
