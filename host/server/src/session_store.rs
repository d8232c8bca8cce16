//! The saved sessions on disk, which the next server restores.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use parking_lot::Mutex;
use witty_mux::{Mux, Pane, PaneId, SavedSessions};
use witty_sys::files;

/// The name of the store's directory within the state directory.
pub const DIRECTORY_NAME: &str = "saved";
const SESSIONS_FILE_NAME: &str = "sessions.json";
/// The maximum number of scrollback rows saved for each pane.
const MAX_SAVED_ROWS: usize = 10_000;

/// The parts of the sessions that are written to disk. The other parts are deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum PersistenceLevel {
    Disabled,
    LayoutOnly,
    LayoutAndText,
}

pub struct SessionStore {
    directory: PathBuf,
    /// The state of the written files, locked for the duration of a save. `None` once the store is
    /// closed.
    disk_state: Mutex<Option<DiskState>>,
}

/// The data that this server has written, which lets it skip unchanged files.
#[derive(Default)]
struct DiskState {
    sessions: Option<SavedSessions>,
    /// The pane revision at which each text file was written.
    text_revisions: BTreeMap<PaneId, u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot restore all saved sessions; the saved state is kept in {}: \
 {cause}", directory.display())]
pub struct RestoreError {
    directory: PathBuf,
    cause: io::Error,
}

impl SessionStore {
    pub fn new(state_directory: &Path) -> Self {
        let disk_state = Mutex::new(Some(DiskState::default()));
        Self { directory: state_directory.join(DIRECTORY_NAME), disk_state }
    }

    /// Restores the saved sessions into `mux`. On any failure, renames the directory so that the
    /// next save does not overwrite it, or closes the store if that fails too.
    pub fn restore_sessions(&self, mux: &Arc<Mux>) -> Result<(), RestoreError> {
        let Err(cause) = self.read_sessions_into(mux) else { return Ok(()) };
        let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let backup_directory = self.directory.with_added_extension(timestamp.to_string());
        if let Err(error) = fs::rename(&self.directory, &backup_directory) {
            tracing::warn!(
                "cannot rename {}; saving is disabled: {error}",
                self.directory.display()
            );
            self.close();
            return Err(RestoreError { directory: self.directory.clone(), cause });
        }
        Err(RestoreError { directory: backup_directory, cause })
    }

    /// Writes the parts of `mux` that `level` selects, and deletes everything else. Blocks.
    pub fn save_sessions(&self, mux: &Mux, level: PersistenceLevel) -> io::Result<()> {
        let Some(disk_state) = &mut *self.disk_state.lock() else { return Ok(()) };
        let sessions = Some(mux.save_sessions()).filter(|sessions| {
            level != PersistenceLevel::Disabled && sessions.iter_pane_ids().next().is_some()
        });
        // A save that exceeded the shutdown timeout would record the panes as closed.
        if mux.is_stopping() {
            return Ok(());
        }
        let text_pane_ids = match (&sessions, level) {
            (Some(sessions), PersistenceLevel::LayoutAndText) => sessions.iter_pane_ids().collect(),
            _ => BTreeSet::new(),
        };

        // Delete files before writing any, because deletion succeeds on a full disk.
        let sessions_path = self.directory.join(SESSIONS_FILE_NAME);
        let mut expected_paths =
            BTreeSet::from_iter(text_pane_ids.iter().map(|&id| self.get_text_path(id)));
        if sessions.is_some() {
            expected_paths.insert(sessions_path.clone());
        }
        let existing_paths = BTreeSet::from_iter(list_directory(&self.directory));
        existing_paths.difference(&expected_paths).try_for_each(fs::remove_file)?;
        let mut needs_sync = !existing_paths.is_subset(&expected_paths);
        if level != PersistenceLevel::LayoutAndText {
            self.delete_backup_texts()?;
        }
        disk_state.text_revisions.retain(|id, _| text_pane_ids.contains(id));

        let is_stale = sessions != disk_state.sessions || !existing_paths.contains(&sessions_path);
        if is_stale && let Some(sessions) = &sessions {
            let json = serde_json::to_vec(sessions)?;
            files::write_atomically_without_directory_sync(&sessions_path, &json)?;
            needs_sync = true;
        }
        disk_state.sessions = sessions;

        // Continue after an error: a large text that does not fit must not block smaller ones.
        let mut first_error = None;
        for pane in text_pane_ids.into_iter().filter_map(|id| mux.get_saved_pane(id)) {
            let revision = pane.get_status().revision;
            let path = self.get_text_path(pane.id());
            let is_current = disk_state.text_revisions.get(&pane.id()) == Some(&revision);
            if is_current && existing_paths.contains(&path) {
                continue;
            }
            if let Err(error) = write_pane_text(&pane, &path) {
                first_error.get_or_insert(error);
            } else {
                disk_state.text_revisions.insert(pane.id(), revision);
            }
            needs_sync = true;
        }
        if needs_sync {
            files::sync_directory(&self.directory)?;
        }
        first_error.map_or(Ok(()), Err)
    }

    /// Returns the pane revision at which each text file was written.
    pub fn get_text_revisions(&self) -> BTreeMap<PaneId, u64> {
        self.disk_state.lock().as_ref().map_or_default(|state| state.text_revisions.clone())
    }

    /// Records the text files that the previous executable wrote, to avoid rewriting them.
    pub fn set_text_revisions(&self, text_revisions: BTreeMap<PaneId, u64>) {
        *self.disk_state.lock() = Some(DiskState { sessions: None, text_revisions });
    }

    /// Waits for any save in progress, and makes all later saves do nothing.
    pub fn close(&self) {
        *self.disk_state.lock() = None;
    }

    fn read_sessions_into(&self, mux: &Arc<Mux>) -> io::Result<()> {
        let json = match fs::read(self.directory.join(SESSIONS_FILE_NAME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            result => result?,
        };
        let sessions: SavedSessions = serde_json::from_slice(&json)?;
        let read_text =
            |id| fs::read(self.get_text_path(id)).map_or_default(String::from_utf8_lossy_owned);
        mux.restore_sessions(&sessions, read_text).map_err(io::Error::other)?;
        let pane_count = sessions.iter_pane_ids().count();
        tracing::info!(pane_count, "restored the sessions in {}", self.directory.display());
        Ok(())
    }

    /// Deletes the text files in the directories that a failed restore renamed.
    fn delete_backup_texts(&self) -> io::Result<()> {
        let siblings = self.directory.parent().into_iter().flat_map(list_directory);
        siblings
            .filter(|sibling| sibling.file_stem() == self.directory.file_stem())
            .flat_map(|backup_directory| list_directory(&backup_directory))
            .filter(|path| path.extension().is_some_and(|extension| extension == "txt"))
            .try_for_each(fs::remove_file)
    }

    fn get_text_path(&self, pane_id: PaneId) -> PathBuf {
        self.directory.join(format!("pane-{pane_id}.txt"))
    }
}

/// Returns whether `state_directory` contains any saved session.
pub fn has_sessions(state_directory: &Path) -> bool {
    state_directory.join(DIRECTORY_NAME).join(SESSIONS_FILE_NAME).exists()
}

fn write_pane_text(pane: &Pane, path: &Path) -> io::Result<()> {
    let text =
        pane.read_terminal(|terminal| terminal.read_transcript(MAX_SAVED_ROWS)).read_to_end();
    files::write_atomically_without_directory_sync(path, text.trim_end_matches('\n').as_bytes())
}

/// Returns the paths of the entries in `directory`, or none if it cannot be read.
fn list_directory(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}
