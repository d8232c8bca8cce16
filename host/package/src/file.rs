//! Reads a plugin package without compiling or running it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;

use sha2::{Digest, Sha256};
use wasmparser::{Chunk, Encoding, Parser, Payload};

use crate::{Manifest, ManifestError};

/// The version of the WIT package `witty:plugin`.
pub const API_VERSION: semver::Version = semver::Version::new(0, 1, 1);

/// The custom section that holds the manifest, as JSON.
pub(crate) const MANIFEST_SECTION: &str = "witty-manifest";
/// The maximum size of a plugin file. A plugin that embeds a Python interpreter is about 20 MB.
const MAX_PACKAGE_BYTES: u64 = 60 << 20;
const MAX_MANIFEST_BYTES: usize = 1 << 20;

/// The reason that a file cannot be loaded as a plugin.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the error messages document the variants")]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the file exceeds the limit of {} MB", MAX_PACKAGE_BYTES >> 20)]
    TooLarge,
    #[error("the file is not WebAssembly: expected a Wasm component")]
    NotWasm,
    #[error("the file is a core module, not a component; convert it with `witty plugin build`")]
    CoreModule,
    #[error("truncated or malformed component: {0}")]
    Malformed(String),
    #[error("the component has no manifest; `witty plugin build` adds one")]
    MissingManifest,
    #[error("the manifest exceeds the limit of {} MB", MAX_MANIFEST_BYTES >> 20)]
    ManifestTooLarge,
    #[error("invalid manifest: {0}")]
    MalformedManifest(serde_json::Error),
    #[error("invalid manifest: {0}")]
    InvalidManifest(ManifestError),
    #[error(
        "unsupported plugin API {0}: expected {API_VERSION}; use a matching \
         version of witty"
    )]
    IncompatibleApi(semver::Version),
}

/// A component with its manifest.
#[derive(Debug)]
pub struct Package {
    /// The manifest from the component's custom section.
    pub manifest: Manifest,
    wasm: Cow<'static, [u8]>,
    sha256: OnceLock<String>,
}

impl PartialEq for Package {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.wasm == other.wasm
    }
}

impl Package {
    /// Reads and validates the plugin file at `path`.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(ReadError::NotWasm);
        }
        if metadata.len() > MAX_PACKAGE_BYTES {
            return Err(ReadError::TooLarge);
        }
        Self::from_bytes(std::fs::read(path)?)
    }

    /// Parses and validates the manifest in the component `wasm`.
    pub fn from_bytes(wasm: impl Into<Cow<'static, [u8]>>) -> Result<Self, ReadError> {
        let wasm = wasm.into();
        let json = find_manifest_section(&wasm)?;
        if json.len() > MAX_MANIFEST_BYTES {
            return Err(ReadError::ManifestTooLarge);
        }
        let manifest: Manifest =
            serde_json::from_slice(json).map_err(ReadError::MalformedManifest)?;
        manifest.validate().map_err(ReadError::InvalidManifest)?;
        Ok(Self { manifest, wasm, sha256: OnceLock::new() })
    }

    /// Parses a bundled plugin like [`Package::from_bytes`], with a digest computed at build time.
    pub fn from_bundled((wasm, sha256): (&'static [u8], &str)) -> Result<Self, ReadError> {
        Ok(Self { sha256: sha256.to_owned().into(), ..Self::from_bytes(wasm)? })
    }

    /// Returns the bytes of the component.
    pub fn wasm(&self) -> &[u8] {
        &self.wasm
    }

    /// Returns the SHA-256 digest of the component, in hexadecimal.
    pub fn sha256(&self) -> &str {
        self.sha256.get_or_init(|| hex::encode(Sha256::digest(&self.wasm)))
    }
}

/// Returns the manifest JSON from the top-level sections, and checks the imported API version.
fn find_manifest_section(mut wasm: &[u8]) -> Result<&[u8], ReadError> {
    if !wasm.starts_with(b"\0asm") {
        return Err(ReadError::NotWasm);
    }
    let to_read_error =
        |error: wasmparser::BinaryReaderError| ReadError::Malformed(error.message().to_owned());
    let mut parser = Parser::new(0);
    let mut manifest = None;
    loop {
        let Chunk::Parsed { consumed: consumed_bytes, payload } =
            parser.parse(wasm, true).map_err(to_read_error)?
        else {
            unreachable!("`parse` with `eof` set never returns `NeedMoreData`");
        };
        let mut skipped_bytes = 0;
        match payload {
            Payload::Version { encoding: Encoding::Module, .. } => {
                return Err(ReadError::CoreModule);
            }
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => {
                skipped_bytes = (unchecked_range.end - unchecked_range.start) as usize;
            }
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    check_api_version(import.map_err(to_read_error)?.name.name)?;
                }
            }
            Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => {
                manifest = Some(section.data())
            }
            Payload::End(_) => return manifest.ok_or(ReadError::MissingManifest),
            _ => {}
        }
        wasm = wasm
            .get(consumed_bytes + skipped_bytes..)
            .ok_or_else(|| ReadError::Malformed("unexpected end-of-file".into()))?;
    }
}

fn check_api_version(import: &str) -> Result<(), ReadError> {
    let version = import
        .strip_prefix("witty:plugin/")
        .and_then(|import_suffix| import_suffix.split_once('@')?.1.parse().ok());
    match version {
        Some(version @ semver::Version { major, minor, .. })
            if version > API_VERSION
                || (major, minor) != (API_VERSION.major, API_VERSION.minor) =>
        {
            Err(ReadError::IncompatibleApi(version))
        }
        _ => Ok(()),
    }
}
