//! The on-disk cache of compiled plugins.
//!
//! The server executes cache entries, so the cache directory must be private, an entry is replaced
//! only by rename, and each entry ends with a checksum that is verified before it is mapped.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use wasmtime::component::Component;
use wasmtime::{Engine, Result, bail};
use xxhash_rust::xxh3::Xxh3Default;

use crate::expiry::remove_expired_files;

/// The age at which an entry expires. Expired entries are removed when another is written.
const CACHE_ENTRY_TTL: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const CHECKSUM_BYTES: u64 = 8;

pub struct CodeCache {
    pub directory: PathBuf,
}

impl CodeCache {
    /// Verifies the entry `name`, and maps it into memory.
    pub fn map_entry(&self, engine: &Engine, name: &str) -> Result<Component> {
        self.check_permissions()?;
        let path = self.directory.join(name);
        let mut file = File::open(&path)?;
        let length = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES);
        let mut checksum = create_checksum(name);
        io::copy(&mut BufReader::with_capacity(64 << 10, (&mut file).take(length)), &mut checksum)?;
        let mut stored_checksum = Vec::new();
        file.read_to_end(&mut stored_checksum)?;
        if checksum.digest().to_le_bytes()[..] != stored_checksum {
            bail!("checksum mismatch in {}", path.display());
        }
        // SAFETY: the directory is private and the checksum matches, so `write_entry` wrote this
        // file for this component and engine.
        unsafe { Component::deserialize_file(engine, path) }
    }

    pub fn write_entry(&self, name: &str, code: &[u8]) -> Result<()> {
        witty_sys::files::create_private_directory(&self.directory)?;
        self.check_permissions()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(code)?;
        let mut checksum = create_checksum(name);
        checksum.update(code);
        file.write_all(&checksum.digest().to_le_bytes())?;
        file.persist(self.directory.join(name))?;
        remove_expired_files(&self.directory, CACHE_ENTRY_TTL);
        Ok(())
    }

    fn check_permissions(&self) -> Result<()> {
        let metadata = fs::metadata(&self.directory)?;
        let expected_uid = witty_sys::get_effective_uid();
        if metadata.uid() != expected_uid || metadata.mode() & 0o077 != 0 {
            bail!(
                "the directory has owner {} and mode {:o}: expected owner {expected_uid} and no \
                 access for other users",
                metadata.uid(),
                metadata.mode() & 0o777
            );
        }
        Ok(())
    }
}

/// Returns a hasher seeded with the entry's `name`, so that a renamed entry fails verification.
fn create_checksum(name: &str) -> Xxh3Default {
    let mut checksum = Xxh3Default::new();
    checksum.update(name.as_bytes());
    checksum
}
