//! The `store` interface: the plugin's key-value store and its in-memory notes.

use std::sync::Arc;

use serde_json::value::RawValue;
use wasmtime::component::Resource;

use super::wit::store::Host;
use crate::instance::{HostResult, InstanceState, PendingUnit, spawn_blocking_operation};
use crate::services::store::{Store, StoreContents};

impl InstanceState {
    fn open_own_store(&mut self) -> HostResult<Arc<Store>> {
        let store = self.require_stores()?.open_store(self.plugin.name())?;
        Ok(self.open_store.insert(store).clone())
    }
}

impl Host for InstanceState {
    fn get(&mut self, key: String) -> HostResult<Option<String>> {
        let store = self.open_own_store()?;
        Ok(store.contents.lock().entries.get(&key).map(|value| value.get().to_owned()))
    }

    fn keys(&mut self) -> HostResult<Vec<String>> {
        Ok(self.open_own_store()?.contents.lock().entries.keys().cloned().collect())
    }

    fn set(&mut self, key: String, value: Option<String>) -> HostResult<Resource<PendingUnit>> {
        let store = self.open_own_store()?;
        set_entry(&mut store.contents.lock(), key, value)?;
        let save_result =
            spawn_blocking_operation(self.reserve_memory(0)?, move || Ok(store.save_to_disk()?));
        Ok(self.push_future(save_result)?)
    }

    fn set_note(&mut self, key: String, value: Option<String>) -> HostResult<()> {
        let mut notes = self.require_stores()?.notes.lock();
        set_entry(notes.entry(self.plugin.name().to_owned()).or_default(), key, value)
    }

    fn notes(&mut self) -> HostResult<Vec<(String, String)>> {
        let notes = self.require_stores()?.notes.lock();
        Ok(notes.get(self.plugin.name()).map_or_default(StoreContents::list_entries))
    }
}

fn set_entry(contents: &mut StoreContents, key: String, value: Option<String>) -> HostResult<()> {
    let value = value.map(RawValue::from_string).transpose()?;
    Ok(contents.set_entry(key, value)?)
}
