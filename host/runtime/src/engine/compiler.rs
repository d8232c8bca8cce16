//! Compiles Wasm to native code in a child process with resource limits.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use wasmtime::component::Component;
use wasmtime::{Config, Engine, Result, bail};
use witty_package::Package;

use super::cache::CodeCache;
use super::{CompileQueue, Ticket};

/// The first argument that makes the executable call [`compile_stdin`].
pub const COMPILE_MODE: &str = "__compile";
/// Follows [`COMPILE_MODE`] if the server's engine does not reserve address space.
const NO_RESERVATION_ARGUMENT: &str = "--no-reservation";
/// Without an address space reservation, the growth that a linear memory allows before it moves.
const GROWTH_RESERVATION_BYTES: u64 = 16 << 20;
const SMALL_GUARD_BYTES: u64 = 64 << 10;

const MAX_CPU_SECONDS: u64 = 300;
const MAX_MEMORY_BYTES: u64 = 4 << 30;

pub fn create_engine() -> Result<Engine> {
    build_engine(!witty_sys::is_address_space_limited())
}

/// Creates the engine. With `reserves_address_space`, each plugin reserves 4 GB of address space,
/// which eliminates bounds checks but fails under `ulimit -v`.
fn build_engine(reserves_address_space: bool) -> Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).native_unwind_info(false).generate_address_map(false);
    if !reserves_address_space {
        config
            .memory_reservation(0)
            .memory_reservation_for_growth(GROWTH_RESERVATION_BYTES)
            .memory_guard_size(SMALL_GUARD_BYTES);
    }
    Engine::new(&config)
}

/// Compiles the component on standard input to standard output.
pub fn compile_stdin() -> Result<()> {
    witty_sys::restrict_worker_process(MAX_CPU_SECONDS, MAX_MEMORY_BYTES)?;
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let engine =
        build_engine(std::env::args_os().all(|argument| argument != NO_RESERVATION_ARGUMENT))?;
    Ok(io::stdout().write_all(&engine.precompile_component(&wasm)?)?)
}

/// Loads plugins as native code, from the cache if possible.
pub struct Compiler {
    pub engine: Engine,
    pub queue: Arc<CompileQueue>,
    cache: CodeCache,
    /// The executable that calls [`compile_stdin`].
    executable: PathBuf,
}

impl Compiler {
    pub fn new(engine: Engine, cache_directory: PathBuf, executable: PathBuf) -> Self {
        let cache = CodeCache { directory: cache_directory };
        Self { engine, queue: Arc::default(), cache, executable }
    }

    /// Returns the native code of `package`. On a cache miss, blocks until `ticket` is first in the
    /// queue, and then compiles the package.
    pub fn load_component(&self, package: &Package, ticket: Ticket) -> Result<Component> {
        let plugin = &package.manifest.name;
        let mut engine_hasher = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine_hasher);
        let entry_name = format!("{}-{:016x}", package.sha256(), engine_hasher.finish());
        match self.cache.map_entry(&self.engine, &entry_name) {
            Ok(component) => return Ok(component),
            Err(error) => tracing::debug!("no usable cached code for plugin `{plugin}`: {error}"),
        }
        ticket.wait_until_first();
        let start_time = Instant::now();
        let code = self.compile_in_child(package.wasm())?;
        tracing::debug!("compiled plugin `{plugin}` in {:?}", start_time.elapsed());
        let write_result = self.cache.write_entry(&entry_name, &code);
        match write_result.and_then(|()| self.cache.map_entry(&self.engine, &entry_name)) {
            Ok(component) => Ok(component),
            Err(error) => {
                let directory = self.cache.directory.display();
                tracing::warn!("cannot cache compiled code in {directory}: {error}");
                // SAFETY: the child has just produced `code` with this engine's configuration.
                unsafe { Component::deserialize(&self.engine, &code) }
            }
        }
    }

    fn compile_in_child(&self, wasm: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.executable);
        command
            .arg(COMPILE_MODE)
            .args((self.engine.get_memory_reservation() == 0).then_some(NO_RESERVATION_ARGUMENT))
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;
        // If the child has exited, its status is a better error than the broken pipe.
        _ = child.stdin.take().expect("stdin is piped").write_all(wasm);
        let output = child.wait_with_output()?;
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            Some(_) => {
                bail!(
                    "{}",
                    witty_sys::parse_error_message(&String::from_utf8_lossy(&output.stderr))
                )
            }
            None => bail!(
                "the compiler was terminated ({}); the limits are {MAX_CPU_SECONDS} s and {} GB",
                output.status,
                MAX_MEMORY_BYTES >> 30
            ),
        }
    }
}
