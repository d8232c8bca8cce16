//! The queue in which plugins wait for compilation.
//!
//! The compiler uses every core, so a second concurrent compilation would only delay the first.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct CompileQueue {
    /// Plugin names, each identified by its ticket's allocation. The first entry may compile.
    entries: Mutex<Vec<Arc<str>>>,
    condvar: Condvar,
}

/// An entry in the queue. Dropping it removes the entry.
pub struct Ticket {
    queue: Arc<CompileQueue>,
    name: Arc<str>,
}

impl CompileQueue {
    pub fn enqueue_plugin(self: &Arc<Self>, name: &str) -> Ticket {
        let name = Arc::<str>::from(name);
        self.entries.lock().push(name.clone());
        Ticket { queue: self.clone(), name }
    }

    /// Moves the plugin `name`, which has a pending request, directly behind the first entry.
    pub fn prioritize_plugin(&self, name: &str) {
        if let [_, waiting_names @ ..] = &mut self.entries.lock()[..] {
            waiting_names.sort_by_key(|other_name| **other_name != *name);
        }
    }
}

impl Ticket {
    pub fn wait_until_first(&self) {
        let is_waiting = |entries: &mut Vec<_>| !Arc::ptr_eq(&entries[0], &self.name);
        self.queue.condvar.wait_while(&mut self.queue.entries.lock(), is_waiting);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.queue.entries.lock().retain(|other_name| !Arc::ptr_eq(other_name, &self.name));
        self.queue.condvar.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prioritizes_entry_without_preempting_first() {
        let queue = Arc::new(CompileQueue::default());
        let [first_ticket, _second_ticket, _last_ticket] =
            ["first", "second", "last"].map(|name| queue.enqueue_plugin(name));
        queue.prioritize_plugin("last");
        assert_eq!(queue.entries.lock().join(" "), "first last second");
        drop(first_ticket);
        assert_eq!(queue.entries.lock().join(" "), "last second");
    }
}
