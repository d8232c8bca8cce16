//! Saves the sessions after each change, at the level that the settings allow.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::backoff::Backoff;
use crate::pane_files::recreate_missing_files;
use crate::services::Services;
use crate::session_store::SessionStore;

/// The name of [`SessionSaver::run_autosave`] as a task, and of its problem.
pub const AUTOSAVE_TASK_NAME: &str = "saving sessions";
/// The time for which changes are batched before a save.
const MIN_SAVE_DELAY: Duration = Duration::from_secs(1);
const MAX_SAVE_DELAY: Duration = Duration::from_secs(3);
/// The delay before a save, as a multiple of the previous save's duration. This limits the CPU
/// time spent on many busy panes.
const SAVE_BACKOFF_FACTOR: u32 = 10;

#[derive(Clone)]
pub struct SessionSaver {
    pub store: Arc<SessionStore>,
    services: Services,
}

impl SessionSaver {
    pub fn new(store: SessionStore, services: Services) -> Self {
        Self { store: Arc::new(store), services }
    }

    /// Saves the sessions on a worker thread. Does nothing without a valid configuration.
    pub async fn save_sessions(&self) -> io::Result<()> {
        let Some(level) = self.services.settings.lock().get_persistence_level() else {
            return Ok(());
        };
        let store = self.store.clone();
        let mux = self.services.mux.clone();
        tokio::task::spawn_blocking(move || store.save_sessions(&mux, level)).await?
    }

    /// Saves shortly after each change. Retries a failure with a [`Backoff`], and at each of
    /// `new_connections`. No timer runs otherwise.
    pub async fn run_autosave(self, mut new_connections: watch::Receiver<()>) -> io::Result<!> {
        let Services { mux, runtime, .. } = &self.services;
        let mut changes = mux.watch_changes();
        let mut backoff = Backoff::default();
        let mut delay = MIN_SAVE_DELAY;
        loop {
            tokio::time::sleep(delay).await;
            changes.mark_unchanged();
            new_connections.mark_unchanged();
            recreate_missing_files(mux, runtime);
            let start_time = Instant::now();
            let result = self.save_sessions().await;
            let duration = start_time.elapsed();
            delay = (duration * SAVE_BACKOFF_FACTOR).clamp(MIN_SAVE_DELAY, MAX_SAVE_DELAY);
            match &result {
                Ok(()) => {
                    tracing::debug!("saved the sessions in {duration:?}");
                    mux.problems.clear_problem(AUTOSAVE_TASK_NAME);
                }
                Err(error) => {
                    mux.problems.report_problem(AUTOSAVE_TASK_NAME, describe_failure(error))
                }
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = mux.activity.notified() => {}
                _ = new_connections.changed(), if result.is_err() => {}
                () = backoff.wait_for_retry(), if result.is_err() => continue,
            }
            backoff = Backoff::default();
        }
    }
}

/// Describes `error` without the random name of a temporary file, because each distinct message is
/// logged.
fn describe_failure(error: &io::Error) -> String {
    let message = format!("the sessions are not being saved: {error}");
    message.rsplit_once(" at path \"").map_or(&*message, |(cause, _)| cause).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn omits_temporary_file_name_from_failure() {
        let error = io::Error::other("disk full at path \"/state/.tmpX1y2\"");
        assert_eq!(describe_failure(&error), "the sessions are not being saved: disk full");
    }
}
