//! The host state of one plugin instance. A restart after a fault creates a new instance.

mod authorization;
mod error;
mod limits;
mod resources;
pub mod wasi;

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};
use std::time::Duration;

use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store};
use wasmtime_wasi::WasiCtx;

pub use self::error::{HostError, HostResult};
use self::resources::MAX_HANDLES;
pub use self::resources::{Pending, PendingUnit, SubscriptionHandle, spawn_blocking_operation};
use crate::dispatch::Dispatcher;
use crate::plugin::Plugin;
use crate::services::path_sandbox::ProcessVariables;
use crate::services::{Services, store};

/// The data of an instance's wasmtime store, on which every WIT interface is implemented.
pub struct InstanceState {
    pub plugin: Arc<Plugin>,
    pub table: ResourceTable,
    /// The thread's CPU time at the first epoch tick since the last external wake-up.
    pub cpu_time_start: Option<Duration>,
    /// True if the instance caused the current wake-up itself.
    pub is_self_woken: bool,
    /// The message that the plugin logged at the `panic` level, before it traps.
    pub panic_message: Option<String>,
    /// The host memory that is reserved for the instance.
    pub reserved_bytes: Arc<AtomicUsize>,
    /// The key-value store, kept open after its first use so that the file is read once.
    pub open_store: Option<Arc<store::Store>>,
    /// One entry per call of `files.extend-grants`. It expires when the plugin drops the handle.
    pub process_variables: Vec<Weak<ProcessVariables>>,
    denial_count: Cell<u32>,
    /// Private, so that an interface cannot reach a service without a capability check.
    services: Arc<Services>,
    /// Private, so that an interface cannot dispatch a request without a capability check.
    dispatcher: Arc<Dispatcher>,
    wasi: WasiCtx,
    linear_memory_bytes: usize,
    table_element_count: usize,
}

impl InstanceState {
    /// Creates the store for a new instance of `plugin`, with its limits installed.
    pub fn create_store(
        engine: &Engine,
        plugin: &Arc<Plugin>,
        services: &Arc<Services>,
        dispatcher: &Arc<Dispatcher>,
    ) -> Store<Self> {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let state = Self {
            plugin: plugin.clone(),
            table,
            cpu_time_start: None,
            is_self_woken: false,
            panic_message: None,
            reserved_bytes: Arc::default(),
            open_store: None,
            process_variables: Vec::new(),
            denial_count: Cell::new(0),
            services: services.clone(),
            dispatcher: dispatcher.clone(),
            wasi: wasi::create_context(&plugin.log),
            linear_memory_bytes: 0,
            table_element_count: 0,
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| state);
        store.epoch_deadline_callback(|mut store| store.data_mut().check_cpu_time());
        store
    }
}
