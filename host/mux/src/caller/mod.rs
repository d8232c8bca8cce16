//! The client on whose behalf a command runs, and the resolution of its pane references.

mod lease;
pub mod location;
mod names;
pub mod resolver;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use witty_protocol::ClientEnvironment;
use witty_sys::ProcessAttributes;

use self::location::CallerLocation;
use crate::directory::find_logical_path;
use crate::error::Result;
use crate::id::SessionId;
use crate::name::validate_name;

/// A client, or the server itself. Clones share one reference-counted context.
#[derive(Clone)]
pub struct Caller {
    context: Arc<CallerContext>,
    session: Option<SessionId>,
    scope: Option<Arc<str>>,
    client_name: Option<Arc<str>>,
}

struct CallerContext {
    pid: Option<u32>,
    directory: PathBuf,
    environment: Vec<(OsString, OsString)>,
    attributes: ProcessAttributes,
    is_remote: bool,
    needs_login: bool,
    forwarded_agent: Option<OsString>,
    /// Set by [`load_login`](crate::Spawner::load_login), to `None` if the profile failed.
    login: OnceLock<Option<ClientEnvironment>>,
    /// Computed on first use, because most commands name their pane explicitly.
    location: OnceLock<CallerLocation>,
}

impl Caller {
    /// Creates a caller with the server's default process attributes.
    pub fn new(
        pid: Option<u32>,
        directory: PathBuf,
        environment: Vec<(OsString, OsString)>,
    ) -> Self {
        let attributes = witty_sys::DEFAULT_ATTRIBUTES.clone();
        let directory = directory.into();
        Self::from_client(
            pid,
            ClientEnvironment {
                directory,
                environment,
                attributes,
                is_remote: false,
                needs_login: false,
                forwarded_agent: None,
            },
        )
    }

    /// Creates the caller for `client`, whose connection comes from the process `peer_pid`.
    pub fn from_client(peer_pid: Option<u32>, client: ClientEnvironment) -> Self {
        let ClientEnvironment {
            directory,
            environment,
            attributes,
            is_remote,
            needs_login,
            forwarded_agent,
        } = client;
        let context = CallerContext {
            // The peer of a remote caller is only the SSH relay process.
            pid: peer_pid.filter(|_| !is_remote),
            directory: directory.into(),
            environment,
            attributes,
            is_remote,
            needs_login,
            forwarded_agent,
            login: OnceLock::new(),
            location: OnceLock::new(),
        };
        Self { context: Arc::new(context), session: None, scope: None, client_name: None }
    }

    /// Returns the caller that represents the server, with the user's home as its directory.
    pub fn server() -> Self {
        static SERVER: LazyLock<Caller> = LazyLock::new(|| {
            let environment =
                std::env::vars_os().filter(|(name, _)| name != "WITTY_PANE").collect();
            Caller::new(None, std::env::home_dir().unwrap_or_else(|| "/".into()), environment)
        });
        SERVER.clone()
    }

    /// Returns a copy of the caller that targets `session`.
    pub fn with_session(&self, session: SessionId) -> Self {
        Self { session: Some(session), ..self.clone() }
    }

    /// Returns a copy of the caller that resolves pane names in the shared scope `scope`.
    pub fn with_scope(&self, scope: &str) -> Result<Self> {
        validate_name(scope)?;
        Ok(Self { scope: Some(scope.into()), ..self.clone() })
    }

    /// Returns a copy of the caller whose identity outside a pane is `name`, not its directory.
    pub fn with_client_name(&self, name: &str) -> Self {
        Self { client_name: Some(name.into()), ..self.clone() }
    }

    /// Returns the session that the caller targets explicitly.
    pub fn session(&self) -> Option<SessionId> {
        self.session
    }

    /// Returns the caller's process id, if the process is on this machine.
    pub fn pid(&self) -> Option<u32> {
        self.context.pid
    }

    /// Returns whether the caller is on another machine.
    pub fn is_remote(&self) -> bool {
        self.context.is_remote
    }

    /// Returns the `SSH_AUTH_SOCK` that sshd set for a remote caller.
    pub(crate) fn get_forwarded_agent(&self) -> Option<&OsStr> {
        self.context.forwarded_agent.as_deref()
    }

    /// Returns the caller's umask, resource limits and priority.
    pub fn attributes(&self) -> &ProcessAttributes {
        self.get_login().map_or(&self.context.attributes, |login| &login.attributes)
    }

    /// Returns the caller's working directory.
    pub fn directory(&self) -> &Path {
        &self.context.directory
    }

    /// Resolves `path` against the caller's directory, or against its `HOME` if it starts with `~`.
    pub fn resolve_path(&self, path: &Path) -> PathBuf {
        let resolved_path = match (path.strip_prefix("~"), self.get_variable("HOME")) {
            (Ok(relative_path), Some(home)) => Path::new(home).join(relative_path),
            _ => self.directory().join(path),
        };
        resolved_path.components().collect()
    }

    /// Returns the caller's `PWD` if it resolves to its working directory, else that directory.
    pub(crate) fn get_logical_directory(&self) -> PathBuf {
        find_logical_path(self.directory().into(), self.get_variable("PWD").map(PathBuf::from))
    }

    /// Returns the value of the caller's environment variable `name`.
    pub fn get_variable(&self, name: &str) -> Option<&OsStr> {
        self.environment().iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// Returns the caller's environment. For a remote caller, includes the variables of the login
    /// profile only after [`load_login`](crate::Spawner::load_login).
    pub fn environment(&self) -> &[(OsString, OsString)] {
        self.get_login().map_or(&self.context.environment, |login| &login.environment)
    }

    /// Returns whether the caller needs a login environment that has not been loaded yet.
    pub(crate) fn is_login_pending(&self) -> bool {
        self.context.needs_login && self.context.login.get().is_none()
    }

    /// Sets the login environment to the result of `load_environment`, unless already initialized.
    /// Concurrent calls block until the first call returns.
    pub(crate) fn initialize_login(
        &self,
        load_environment: impl FnOnce() -> Option<ClientEnvironment>,
    ) {
        self.context.login.get_or_init(load_environment);
    }

    fn get_login(&self) -> Option<&ClientEnvironment> {
        self.context.login.get()?.as_ref()
    }
}
