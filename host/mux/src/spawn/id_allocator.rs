//! The allocator that never reuses a pane id or a session id, even across servers.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use witty_sys::files;

use crate::error::{Error, Result};
use crate::format_version::FormatVersion;
use crate::id::{MAX_ID, PaneId, SessionId};

/// The number of ids that one write to the file reserves. After a crash, unused ids are skipped.
const BLOCK_SIZE: u32 = 100;

/// The highest id of each kind.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct IdCounters {
    version: FormatVersion<1>,
    pane: u32,
    session: u32,
}

/// Allocates pane and session ids. Each id is durably reserved on disk before it is returned.
pub struct IdAllocator {
    path: PathBuf,
    counters: IdCounters,
    /// The counters that this server last wrote to the file, or `None` without a reservation.
    reserved_ids: Option<IdCounters>,
}

impl IdAllocator {
    pub fn new(path: PathBuf) -> Self {
        Self { path, counters: IdCounters::default(), reserved_ids: None }
    }

    pub fn allocate_pane_id(&mut self) -> Result<PaneId> {
        self.allocate_id(|counters| &mut counters.pane).map(PaneId)
    }

    pub fn allocate_session_id(&mut self) -> Result<SessionId> {
        self.allocate_id(|counters| &mut counters.session).map(SessionId)
    }

    /// Marks all ids up to `pane` and `session` as used, even if the file has been lost.
    pub fn reserve_through(&mut self, pane: Option<PaneId>, session: Option<SessionId>) {
        self.counters.pane = self.counters.pane.max(pane.map_or(0, |pane| pane.0));
        self.counters.session = self.counters.session.max(session.map_or(0, |session| session.0));
    }

    /// Writes `counters` to the file, so that the next server skips no ids. A failure leaves a gap.
    pub fn release_reserved_ids(&mut self) {
        if let Some(reserved_ids) = self.reserved_ids.take()
            && let Ok((file, stored_ids)) = open_id_file(&self.path)
            && stored_ids == reserved_ids
            && let Err(error) = write_ids(&file, self.counters)
        {
            tracing::debug!("cannot release the reserved ids in {}: {error}", self.path.display());
        }
    }

    fn allocate_id(&mut self, select_counter: fn(&mut IdCounters) -> &mut u32) -> Result<u32> {
        let last_id = *select_counter(&mut self.counters);
        let is_reserved =
            self.reserved_ids.is_some_and(|mut ids| last_id < *select_counter(&mut ids));
        if !is_reserved || !self.path.exists() {
            self.reserve_ids()
                .map_err(|source| Error::IdFile { path: self.path.clone(), source })?;
        }
        let counter = select_counter(&mut self.counters);
        *counter += 1;
        Ok(*counter)
    }

    /// Reserves the next [`BLOCK_SIZE`] ids of both kinds, and syncs the file.
    fn reserve_ids(&mut self) -> io::Result<()> {
        let (file, stored_ids) = open_id_file(&self.path)?;
        if self.reserved_ids != Some(stored_ids) {
            self.reserve_through(
                Some(PaneId(stored_ids.pane)),
                Some(SessionId(stored_ids.session)),
            );
        }
        let IdCounters { version, pane, session } = self.counters;
        let reserved_ids =
            IdCounters { version, pane: pane + BLOCK_SIZE, session: session + BLOCK_SIZE };
        write_ids(&file, reserved_ids)?;
        file.sync_data()?;
        if stored_ids == IdCounters::default()
            && let Some(directory) = self.path.parent()
        {
            files::sync_directory(directory)?;
        }
        self.reserved_ids = Some(reserved_ids);
        Ok(())
    }
}

/// Overwrites the file in place. One small write is atomic, and needs no free space.
fn write_ids(file: &File, ids: IdCounters) -> io::Result<()> {
    file.write_all_at(format!("{:<79}\n", serde_json::to_string(&ids)?).as_bytes(), 0)
}

fn open_id_file(path: &Path) -> io::Result<(File, IdCounters)> {
    let mut options = File::options();
    let file =
        options.read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
    let to_io_error = |cause| io::Error::other(format!("{cause}; fix or delete the file"));
    let counters = match &*io::read_to_string(&file)? {
        "" => IdCounters::default(),
        text => serde_json::from_str(text).map_err(|error| to_io_error(error.to_string()))?,
    };
    let highest_id = counters.pane.max(counters.session);
    if highest_id > MAX_ID {
        return Err(to_io_error(format!("id {highest_id} exceeds the maximum {MAX_ID}")));
    }
    Ok((file, counters))
}
