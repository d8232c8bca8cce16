//! The `files` interface: file access within the granted paths.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use wasmtime::Result;
use wasmtime::component::Resource;
use witty_package::Capability::{
    self, Layout, ListDirectories, ReadFiles, Spawn, Variables, WriteFiles,
};
use witty_sys::files::with_path_context;

use super::check_size;
use super::types::GuardHandle;
use super::wit::files::{Entry, Host, HostListing, HostReading, Kind};
use crate::error::{ApiError, ErrorKind};
use crate::instance::{
    HostError, HostResult, InstanceState, Pending, PendingUnit, spawn_blocking_operation,
};
use crate::services::path_sandbox::{self, PathSandbox, ProcessVariables};
use crate::services::sandboxed_files::{self, DirectoryEntry};

const MAX_READ_BYTES: usize = 16 << 20;
/// The estimated host memory of a directory listing or a watch.
const OPERATION_COST_BYTES: usize = 64 << 10;

pub type PendingRead = Pending<Result<Vec<u8>, ApiError>>;
pub type PendingListing = Pending<Result<Vec<Entry>, ApiError>>;

impl InstanceState {
    fn expand_path(&self, path: &str) -> Option<PathBuf> {
        path_sandbox::expand_path(path, self.plugin.get_grants()?)
    }

    /// Returns the expansions of `pattern` for the server, and for each process of `extend_grants`.
    fn list_expansions(&self, pattern: &str) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.expand_path(pattern));
        for variables in self.process_variables.iter().filter_map(Weak::upgrade) {
            if let Some(path) = variables.expand_path(pattern)
                && !paths.contains(&path)
            {
                paths.push(path);
            }
        }
        paths
    }

    /// Returns a sandbox whose roots are the granted paths of all `capabilities`.
    fn create_sandbox(&self, capabilities: &[Capability]) -> PathSandbox {
        let granted_capabilities = self.plugin.get_grants().into_iter();
        let roots = granted_capabilities.flat_map(|granted_capabilities| {
            capabilities.iter().flat_map(|&capability| granted_capabilities.get_names(capability))
        });
        PathSandbox {
            roots: roots.flat_map(|root| self.list_expansions(root)).collect(),
            protected_paths: self.get_protected_paths(),
        }
    }

    /// Resolves `path`, and checks that the `access` or `write-files` grant covers the result.
    fn authorize_path(&self, path: &str, access: Capability) -> HostResult<PathBuf> {
        let sandbox = self.create_sandbox(&[access, WriteFiles]);
        let resolved_path =
            self.expand_path(path).and_then(|path| sandbox.resolve_within_roots(&path));
        resolved_path.ok_or_else(|| self.create_path_denial(path, access, &sandbox))
    }

    fn create_path_denial(
        &self,
        path: &str,
        access: Capability,
        sandbox: &PathSandbox,
    ) -> HostError {
        let variable = path.strip_prefix('$').and_then(|path_suffix| path_suffix.split('/').next());
        if let Some(name) = variable
            && let Err(denial) = self.require_capability_for(Variables, name)
        {
            return denial;
        }
        let is_granted = |directory: &Path| sandbox.resolve_within_roots(directory).is_some();
        let reason = match self.expand_path(path) {
            Some(protected_path) if sandbox.protected_paths.is_protected(&protected_path) => {
                format!(
                    "{} is protected: no file capability applies to the path",
                    protected_path.display()
                )
            }
            Some(link) if link.is_symlink() && link.parent().is_some_and(is_granted) => format!(
                "{} is a symlink to a path outside the granted directory; replace it with a copy, \
                 or symlink the whole directory",
                link.display()
            ),
            _ => return self.create_denied_error(access, Some(path)),
        };
        self.record_denial(access, Some(path), &reason)
    }

    /// Runs `operation` on a worker, with `byte_count` reserved. Errors name `verb` and `path`.
    fn spawn_file_operation<T: Send + 'static>(
        &mut self,
        verb: &'static str,
        path: PathBuf,
        byte_count: usize,
        operation: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> HostResult<Resource<Pending<Result<T, ApiError>>>> {
        let result = spawn_blocking_operation(self.reserve_memory(byte_count)?, move || {
            Ok(operation(&path).map_err(with_path_context(verb, &path))?)
        });
        Ok(self.push_future(result)?)
    }
}

impl Host for InstanceState {
    fn read(
        &mut self,
        path: String,
        offset: u64,
        length: u32,
    ) -> HostResult<Resource<PendingRead>> {
        let path = self.authorize_path(&path, ReadFiles)?;
        check_size("requested range", length as usize, MAX_READ_BYTES)?;
        self.spawn_file_operation("read", path, length as usize, move |path| {
            sandboxed_files::read_range(path, offset, length)
        })
    }

    fn list(&mut self, path: String) -> HostResult<Resource<PendingListing>> {
        let list_sandbox = self.create_sandbox(&[ListDirectories]);
        let root = self.expand_path(&path).and_then(|path| list_sandbox.resolve_as_root(&path));
        let path = root.map_or_else(|| self.authorize_path(&path, ReadFiles), Ok)?;
        self.spawn_file_operation("list", path, OPERATION_COST_BYTES, |path| {
            Ok(sandboxed_files::list_entries(path)?.into_iter().map(Into::into).collect())
        })
    }

    fn expand(&mut self, pattern: String) -> Result<Vec<String>> {
        let read_sandbox = self.create_sandbox(&[ReadFiles, WriteFiles]);
        let list_sandbox = self.create_sandbox(&[ListDirectories]);
        let paths = self
            .list_expansions(&pattern)
            .into_iter()
            .flat_map(|path| path_sandbox::expand_glob(&path));
        Ok(encode_paths(paths.filter(|path| {
            read_sandbox.resolve_within_roots(path).is_some()
                || list_sandbox.resolve_as_root(path).is_some()
        })))
    }

    fn held_by(&mut self, pid: u32) -> Result<Vec<String>> {
        let read_sandbox = self.create_sandbox(&[ReadFiles, WriteFiles]);
        let paths = witty_sys::list_open_files(pid);
        Ok(encode_paths(paths.filter(|path| {
            path.is_absolute() && read_sandbox.resolve_within_roots(path).is_some()
        })))
    }

    fn list_open_for_writing(&mut self, pid: u32) -> Result<Vec<String>> {
        let read_sandbox = self.create_sandbox(&[ReadFiles, WriteFiles]);
        let paths = witty_sys::list_files_open_for_writing(pid);
        Ok(encode_paths(paths.filter(|path| read_sandbox.resolve_within_roots(path).is_some())))
    }

    fn extend_grants(&mut self, pid: u32) -> HostResult<Resource<GuardHandle>> {
        self.require_capability(Spawn)?;
        let context = self
            .require_mux(Layout)?
            .callers
            .read_process_context(pid)
            .zip(self.plugin.get_grants());
        let Some(((environment, directory), granted_capabilities)) = context else {
            let message =
                format!("process {pid} is not in a pane, or its environment is unreadable");
            return Err(HostError::new(ErrorKind::NotFound, message));
        };
        let variables = Arc::new(ProcessVariables::new(
            &environment,
            directory.as_deref(),
            granted_capabilities,
        ));
        let reservation = self.reserve_memory(variables.count_bytes())?;
        self.process_variables.retain(|variables| variables.strong_count() > 0);
        self.process_variables.push(Arc::downgrade(&variables));
        Ok(self.push_resource(GuardHandle::new((variables, reservation)))?)
    }

    fn changed(&mut self, path: String) -> HostResult<Resource<PendingUnit>> {
        let path = self.authorize_path(&path, ReadFiles)?;
        let change = self.require_file_watcher()?.watch_paths(&[&path])?;
        let reservation = self.reserve_memory(OPERATION_COST_BYTES)?;
        Ok(self.push_future(reservation.hold_during(change.map(Ok)))?)
    }

    fn write(&mut self, path: String, contents: Vec<u8>) -> HostResult<Resource<PendingUnit>> {
        let path = self.authorize_path(&path, WriteFiles)?;
        self.spawn_file_operation("write", path, contents.len(), move |path| {
            sandboxed_files::replace_file(path, &contents)
        })
    }

    fn remove(&mut self, path: String) -> HostResult<Resource<PendingUnit>> {
        // Remove a symlink itself, not its target.
        let write_sandbox = self.create_sandbox(&[WriteFiles]);
        let link =
            self.expand_path(&path).and_then(|path| write_sandbox.resolve_symlink_entry(&path));
        let path = link.map_or_else(|| self.authorize_path(&path, WriteFiles), Ok)?;
        self.spawn_file_operation("remove", path, 0, sandboxed_files::remove_entry)
    }
}

impl From<DirectoryEntry> for Entry {
    fn from(DirectoryEntry { name, file_type, size, modification_time }: DirectoryEntry) -> Self {
        let kind = if file_type.is_file() {
            Kind::File
        } else if file_type.is_dir() {
            Kind::Folder
        } else {
            Kind::Other
        };
        Self { name, kind, size, modified: modification_time.as_millis() as u64 }
    }
}

fn encode_paths(paths: impl Iterator<Item = PathBuf>) -> Vec<String> {
    paths.map(witty_sys::encode_os_string).collect()
}

impl_pending_resource!(HostReading, PendingRead, Vec<u8>);
impl_pending_resource!(HostListing, PendingListing, Vec<Entry>);
