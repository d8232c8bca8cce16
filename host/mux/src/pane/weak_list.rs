//! A list of weak references, whose items are removed when their owners drop them.

use std::sync::{Arc, Weak};

pub struct WeakList<T>(Vec<Weak<T>>);

impl<T> Default for WeakList<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> WeakList<T> {
    /// Appends `item`, which stays in the list until the returned `Arc` is dropped.
    pub fn push(&mut self, item: T) -> Arc<T> {
        let item = Arc::new(item);
        self.0.retain(|item| item.strong_count() > 0);
        self.0.push(Arc::downgrade(&item));
        item
    }

    /// Returns the live items, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Arc<T>> {
        self.0.iter().filter_map(Weak::upgrade)
    }
}
