//! The registry of agent kinds, built from the rule files that adapters publish.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use witty_agent::protocol::{Diagnostic, RuleFile};
use witty_sdk::layout::Process;
use witty_sdk::task::Task;
use witty_sdk::{Error, ErrorKind, Result, ui};

use super::precedence::{Rank, is_conflict, select_publisher};
use super::rules::Rules;
use super::ssh;
use crate::notes::{Note, RulesNote};

/// An agent kind, and the name of the plugin that published rules for it.
type RulesKey = (String, String);

#[derive(Default)]
pub struct KindRegistry {
    published_rules: BTreeMap<RulesKey, PublishedRules>,
    /// The selected rules of each kind, in order of precedence.
    selected_rules: Vec<(RulesKey, Rc<Rules>)>,
}

/// A process that matches the rules of a kind.
pub struct ProcessMatch {
    /// The index of the process in the foreground job.
    pub index: usize,
    pub kind: String,
    /// True if the process is an ssh client whose remote command is the agent.
    pub is_remote: bool,
}

struct PublishedRules {
    file: RuleFile,
    /// The last valid rules, which stay in use while `file` has an error.
    rules: Option<Rc<Rules>>,
    error: Option<String>,
    /// Removes this entry once it has been withdrawn for longer than a plugin reload takes.
    expiry_task: Option<Task>,
}

impl PublishedRules {
    fn is_withdrawn(&self) -> bool {
        self.expiry_task.is_some()
    }

    /// Returns the error in `file`, compiling any patterns that have not been used yet.
    fn find_error(&self) -> Option<String> {
        self.error.clone().or_else(|| self.rules.as_ref()?.compile_patterns().err())
    }
}

impl KindRegistry {
    pub fn insert_rules(&mut self, kind: &str, plugin: &str, file: RuleFile) {
        let key = (kind.to_owned(), plugin.to_owned());
        let previous_rules =
            self.published_rules.remove(&key).and_then(|previous_entry| previous_entry.rules);
        let (rules, error) = match parse_rule_file(kind, &file) {
            Ok(rules) => {
                _ = RulesNote(key.clone(), file.clone()).save(key.clone());
                (Some(Rc::new(rules)), None)
            }
            Err(cause) => {
                let error = format!("{}: {cause}", file.path.as_deref().unwrap_or(plugin));
                _ = ui::notify(&error);
                (previous_rules, Some(error))
            }
        };
        self.published_rules.insert(key, PublishedRules { file, rules, error, expiry_task: None });
        self.select_rules();
        if let Some(conflict) = self.describe_conflict(kind) {
            _ = ui::notify(&conflict);
        }
    }

    pub fn mark_withdrawn(&mut self, kind: &str, plugin: &str, expiry_task: Task) {
        if let Some(published_entry) =
            self.published_rules.get_mut(&(kind.to_owned(), plugin.to_owned()))
        {
            published_entry.error = None;
            published_entry.expiry_task = Some(expiry_task);
        }
    }

    pub fn remove_rules(&mut self, key: RulesKey) {
        _ = RulesNote::remove(key.clone());
        self.published_rules.remove(&key);
        self.select_rules();
    }

    /// Restores the rules that the previous instance of this plugin saved and that have not been
    /// published again. Returns their keys.
    pub fn restore_from_notes(&mut self) -> Vec<RulesKey> {
        let mut restored_keys = Vec::new();
        for RulesNote(key, file) in RulesNote::load_all().unwrap_or_default() {
            if !self.published_rules.contains_key(&key) {
                self.insert_rules(&key.0, &key.1, file);
                restored_keys.push(key);
            }
        }
        restored_keys
    }

    fn list_published_kinds(&self) -> BTreeSet<&str> {
        self.published_rules.keys().map(|(kind, _)| &**kind).collect()
    }

    /// Returns each plugin that has published rules for `kind`, with its rank and its entry.
    fn list_publishers(&self, kind: &str) -> Vec<(Rank, &str, &PublishedRules)> {
        let mut publishers = Vec::new();
        for ((entry_kind, plugin), published_entry) in &self.published_rules {
            if entry_kind == kind {
                publishers.push((
                    Rank::new(kind, plugin, published_entry.file.path.is_some()),
                    &**plugin,
                    published_entry,
                ));
            }
        }
        publishers
    }

    fn select_rules(&mut self) {
        let mut selected_rules = Vec::new();
        for kind in self.list_published_kinds() {
            let publishers = self.list_publishers(kind).into_iter();
            let candidates = publishers.filter_map(|(rank, plugin, published_entry)| {
                let key = (kind.to_owned(), plugin.to_owned());
                Some((rank, (key, published_entry.rules.clone()?)))
            });
            selected_rules.extend(select_publisher(candidates));
        }
        selected_rules.sort_by_key(|(rank, _)| *rank);
        self.selected_rules = selected_rules.into_iter().map(|(_, selection)| selection).collect();
    }

    fn describe_conflict(&self, kind: &str) -> Option<String> {
        let mut ranks = Vec::new();
        let mut plugins = Vec::new();
        for (rank, plugin, published_entry) in self.list_publishers(kind) {
            if published_entry.rules.is_some() && !published_entry.is_withdrawn() {
                ranks.push(rank);
                plugins.push(format!("`{plugin}`"));
            }
        }
        is_conflict(&ranks).then(|| {
            format!(
                "conflict: the plugins {} all publish rules for {kind:?}; disable all but one, or \
                 write your own {kind}.toml",
                plugins.join(", ")
            )
        })
    }

    /// Iterates over the selected rules of each kind, with the user's rule files first.
    fn iter_selected(&self) -> impl Iterator<Item = (&str, &Rc<Rules>)> {
        self.selected_rules.iter().map(|((kind, _), rules)| (&**kind, rules))
    }

    /// Returns the argv that `agent start` runs for `kind`. An unknown kind is a program name.
    pub fn get_command(&self, kind: &str) -> Result<Vec<String>> {
        match (self.get_rules(kind), self.describe_conflict(kind)) {
            (Some(rules), _) => Ok(rules.command.clone()),
            (None, Some(conflict)) => Err(Error::new(ErrorKind::Conflict, conflict)),
            (None, None) => Ok(vec![kind.to_owned()]),
        }
    }

    pub fn list_kinds(&self) -> BTreeSet<&str> {
        self.iter_selected().map(|(kind, _)| kind).collect()
    }

    pub fn get_rules(&self, kind: &str) -> Option<Rc<Rules>> {
        self.iter_selected().find(|(name, _)| *name == kind).map(|(_, rules)| rules.clone())
    }

    /// Returns the first process of `job` that is an agent, or an ssh client that runs one.
    pub fn find_agent_process(&self, job: &[Process]) -> Option<ProcessMatch> {
        job.iter().enumerate().find_map(|(index, process)| {
            let find_kind_rules =
                |process| self.iter_selected().find(|(_, rules)| rules.matches_process(process));
            let remote_process = ssh::parse_remote_process(process);
            let local_match = find_kind_rules(process);
            let (kind, _) = local_match.or_else(|| find_kind_rules(remote_process.as_ref()?))?;
            Some(ProcessMatch { index, kind: kind.to_owned(), is_remote: local_match.is_none() })
        })
    }

    /// Returns the kind whose name or `app-names` match the application `name` in a report.
    pub fn find_by_app_name(&self, name: &String) -> Option<(&str, &Rc<Rules>)> {
        self.iter_selected().find(|(kind, rules)| kind == name || rules.app_names.contains(name))
    }

    /// Returns the plugin that reads the transcripts of `kind`.
    pub fn find_transcript_reader(&self, kind: &str) -> Option<&str> {
        let readers = self
            .list_publishers(kind)
            .into_iter()
            .filter(|(.., published_entry)| {
                published_entry.file.has_transcripts && !published_entry.is_withdrawn()
            })
            .map(|(rank, plugin, _)| (rank, plugin));
        select_publisher(readers).map(|(_, plugin)| plugin)
    }

    /// Returns the plugins that receive a setup request for the kinds that satisfy `is_requested`.
    /// Excludes a publisher that another overrides, and always includes the rule-file plugin.
    pub fn list_setup_plugins(&self, is_requested: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let mut plugins = BTreeSet::new();
        for (key @ (kind, plugin), published_entry) in &self.published_rules {
            let is_included = match Rank::new(kind, plugin, published_entry.file.path.is_some()) {
                Rank::UserFile | Rank::Bundled => true,
                Rank::Adapter => is_requested(kind),
                Rank::Other => {
                    let is_selected =
                        self.selected_rules.iter().any(|(selected_key, _)| selected_key == key);
                    is_requested(kind)
                        && (is_selected || self.find_transcript_reader(kind) == Some(plugin))
                }
            };
            if is_included && !published_entry.is_withdrawn() {
                plugins.insert(plugin.clone());
            }
        }
        plugins
    }

    pub fn list_diagnostics(&self) -> Vec<Diagnostic> {
        let errors = self.published_rules.iter().filter_map(|((kind, _), published_entry)| {
            Some(Diagnostic::new(kind, Err(published_entry.find_error()?)))
        });
        let conflicts = self
            .list_published_kinds()
            .into_iter()
            .filter_map(|kind| Some(Diagnostic::new(kind, Err(self.describe_conflict(kind)?))));
        errors.chain(conflicts).collect()
    }
}

/// Parses `file`. Only a user's file has its patterns compiled now, so that errors appear on
/// saving.
fn parse_rule_file(kind: &str, file: &RuleFile) -> Result<Rules, String> {
    let rules = Rules::parse(kind, &file.toml)?;
    if file.path.is_some() {
        rules.compile_patterns()?;
    }
    Ok(rules)
}
