//! Named, current failures of the server, for `server status` and the tab bar.

use std::collections::BTreeMap;

use tokio::sync::watch;

/// The current problems, by name. Any thread may call any method, under any other lock.
#[derive(Default)]
pub struct Problems(watch::Sender<BTreeMap<String, Problem>>);

#[derive(Clone, PartialEq)]
struct Problem {
    message: String,
    is_in_tab_bar: bool,
}

impl Problems {
    /// Shows `message` in `server status` and the tab bar until `name` is cleared or reported
    /// again. A new or changed `message` is also logged.
    pub fn report_problem(&self, name: &str, message: impl Into<String>) {
        self.insert(name, Problem { message: message.into(), is_in_tab_bar: true });
    }

    /// Shows `message` like [`Problems::report_problem`], but not in the tab bar. Intended for a
    /// problem that may persist until the server stops.
    pub fn report_in_status(&self, name: &str, message: impl Into<String>) {
        self.insert(name, Problem { message: message.into(), is_in_tab_bar: false });
    }

    /// Removes the problem `name`, if it exists.
    pub fn clear_problem(&self, name: &str) {
        self.0.send_if_modified(|problems| problems.remove(name).is_some());
    }

    /// Returns whether the problem `name` is current.
    pub fn contains(&self, name: &str) -> bool {
        self.0.borrow().contains_key(name)
    }

    /// Returns every problem's message, ordered by name.
    pub fn list_messages(&self) -> Vec<String> {
        self.0.borrow().values().map(|problem| problem.message.clone()).collect()
    }

    /// Returns the first message that belongs in the tab bar.
    pub fn get_tab_bar_message(&self) -> Option<String> {
        let problems = self.0.borrow();
        let problem = problems.values().find(|problem| problem.is_in_tab_bar)?;
        Some(problem.message.clone())
    }

    /// Returns a future that completes at the first change after this call.
    pub fn wait_for_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.0.subscribe();
        async move { _ = changes.changed().await }
    }

    fn insert(&self, name: &str, problem: Problem) {
        let has_changed = self.0.send_if_modified(|problems| {
            problems.insert(name.to_owned(), problem.clone()).as_ref() != Some(&problem)
        });
        if has_changed {
            tracing::warn!("{}", problem.message);
        }
    }
}
