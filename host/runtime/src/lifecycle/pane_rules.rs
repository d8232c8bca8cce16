//! Applies the `[panes]` rules of plugin manifests, within each plugin's grants.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use witty_mux::{Mux, RestoreRule, ServerPaths, ShellRule, VariableRule};
use witty_package::{Capability, FILES_PLACEHOLDER, Manifest};
use witty_sys::files;
use witty_term::FixedReply;

use crate::plugin::{Plugin, PluginSpec};
use crate::registry::Registry;

const PANE_FILES_PROBLEM: &str = "writing pane files";

/// Writes plugins' pane files, and converts their pane rules into mux settings.
pub struct PaneRuleApplier {
    mux: Arc<Mux>,
    /// The parent of each plugin's directories of files and symlinks.
    directory: PathBuf,
}

impl PaneRuleApplier {
    pub fn new(mux: Arc<Mux>, directory: PathBuf) -> Self {
        Self { mux, directory }
    }

    /// Rewrites the files and symlinks of every plugin in `registry`.
    pub fn write_all_files(&self, registry: &Registry) {
        let mut is_complete = true;
        for plugin in registry.plugins.values() {
            is_complete &= self.write_plugin_files(plugin);
        }
        if is_complete {
            self.mux.problems.clear_problem(PANE_FILES_PROBLEM);
        }
    }

    /// Returns whether the last attempt to write pane files failed, for example on a full disk.
    pub fn has_unwritten_files(&self) -> bool {
        self.mux.problems.contains(PANE_FILES_PROBLEM)
    }

    /// Writes the pane files and symlinks of `plugin`. Returns whether that succeeded.
    pub fn write_plugin_files(&self, plugin: &Plugin) -> bool {
        if !plugin.has_capability(Capability::Spawn) {
            return true;
        }
        let result = write_files(plugin.manifest(), &self.directory)
            .and_then(|()| write_links(&plugin.spec, &self.directory, &self.mux.paths.helper));
        let Err(error) = result else { return true };
        if !self.has_unwritten_files() {
            plugin.log.append_message("warning", &error.to_string());
            let message = format!("cannot write plugin files for new panes: {error}");
            self.mux.problems.report_in_status(PANE_FILES_PROBLEM, message);
        }
        false
    }

    /// Replaces the mux's pane settings with the rules of the running plugins in `registry`.
    pub fn apply_rules(&self, registry: &Registry) {
        let list_manifests_with = |capability| {
            let allowed_plugins = registry.plugins.values().filter(move |plugin| {
                plugin.is_alive()
                    && are_rules_enabled(&plugin.spec)
                    && plugin.has_capability(capability)
            });
            allowed_plugins.map(|plugin| plugin.manifest())
        };
        let variables = list_manifests_with(Capability::Spawn)
            .flat_map(|manifest| build_variable_rules(manifest, &self.directory, &self.mux.paths));
        let shells = list_manifests_with(Capability::Spawn)
            .flat_map(|manifest| build_shell_rules(manifest, &self.directory));
        let restore_rules = list_manifests_with(Capability::Spawn)
            .flat_map(|manifest| manifest.panes.restore_variables.clone())
            .map(|(marker, patterns)| RestoreRule { marker, patterns });
        let shared_processes = list_manifests_with(Capability::Layout)
            .flat_map(|manifest| manifest.panes.shared_processes.clone());
        let replies = list_manifests_with(Capability::Input)
            .flat_map(|manifest| manifest.panes.replies.clone());
        let replies = replies.map(|(osc, reply)| FixedReply { osc, reply }).collect();
        self.mux.update_settings(|settings| {
            settings.variable_rules = variables.collect();
            settings.restore_rules = restore_rules.collect();
            settings.shell_rules = shells.collect();
            settings.shared_processes = shared_processes.collect();
            Arc::make_mut(&mut settings.terminal).fixed_replies = replies;
        });
    }
}

fn are_rules_enabled(spec: &PluginSpec) -> bool {
    spec.package.manifest.panes.only_if.as_ref().is_none_or(|setting| {
        serde_json::from_str::<Value>(&spec.settings).is_ok_and(|table| table[setting] == true)
    })
}

fn get_files_directory(manifest: &Manifest, root: &Path) -> PathBuf {
    root.join(&manifest.name)
}

/// Returns the symlink directory. Plugin names have no dot, so no files directory has this path.
fn get_links_directory(manifest: &Manifest, root: &Path) -> PathBuf {
    root.join(format!("{}.links", manifest.name))
}

/// Creates a plugin's symlinks to `executable`. If its rules are disabled, removes the symlinks
/// instead, because a new pane can inherit `PATH` from an older pane.
fn write_links(spec: &PluginSpec, root: &Path, executable: &Path) -> io::Result<()> {
    let manifest = &spec.package.manifest;
    let directory = get_links_directory(manifest, root);
    for link in manifest.panes.links.iter().map(|name| directory.join(name)) {
        if !are_rules_enabled(spec) {
            remove_link(&link);
        } else if !link.read_link().is_ok_and(|target| target == executable) {
            remove_link(&link);
            files::create_private_directory(&directory)?;
            std::os::unix::fs::symlink(executable, &link)
                .map_err(files::with_path_context("create", &link))?;
        }
    }
    Ok(())
}

fn remove_link(link: &Path) {
    if let Err(error) = std::fs::remove_file(link)
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::debug!("cannot remove {}: {error}", link.display());
    }
}

/// Writes a plugin's files to the directory that `{files}` expands to.
fn write_files(manifest: &Manifest, root: &Path) -> io::Result<()> {
    for (name, contents) in &manifest.panes.files {
        let path = get_files_directory(manifest, root).join(name);
        let is_current = std::fs::read(&path)
            .is_ok_and(|existing_contents| existing_contents == contents.as_bytes());
        if !is_current {
            files::write_atomically(&path, contents.as_bytes())?;
        }
    }
    Ok(())
}

fn build_shell_rules(manifest: &Manifest, root: &Path) -> impl Iterator<Item = ShellRule> {
    let directory = get_files_directory(manifest, root);
    manifest.panes.shells.iter().map(move |(name, shell)| {
        let placeholders = [(FILES_PLACEHOLDER, directory.as_os_str())];
        let expand_template = |template: &String| expand_placeholders(template, &placeholders);
        ShellRule {
            name: name.clone(),
            arguments: shell.arguments.iter().map(expand_template).collect(),
            variables: shell
                .variables
                .iter()
                .map(|(name, value)| (name.clone(), expand_template(value)))
                .collect(),
            required_files: manifest.panes.files.keys().map(|file| directory.join(file)).collect(),
        }
    })
}

fn build_variable_rules(
    manifest: &Manifest,
    root: &Path,
    server_paths: &ServerPaths,
) -> Vec<(String, VariableRule)> {
    let rules = &manifest.panes;
    let directory = get_files_directory(manifest, root);
    let pid = std::process::id().to_string();
    let placeholders = [
        ("{pid}", OsStr::new(&pid)),
        ("{socket}", server_paths.socket.as_os_str()),
        (FILES_PLACEHOLDER, directory.as_os_str()),
    ];
    let expand_template = |template: &str| expand_placeholders(template, &placeholders);

    let mut variables: Vec<_> =
        rules.remove_variables.iter().map(|name| (name.clone(), VariableRule::Remove)).collect();
    if !rules.links.is_empty() {
        let links = server_paths.to_list_entry(&get_links_directory(manifest, root));
        variables.push(("PATH".into(), VariableRule::PrependPath(links)));
    }
    for (name, template) in &rules.set_variables {
        let rule = match template.as_str() {
            "{random}" => VariableRule::Random,
            _ => VariableRule::Set(template.split("{pane}").map(expand_template).collect()),
        };
        variables.push((name.clone(), rule));
    }
    for (name, template) in &rules.default_variables {
        variables.push((name.clone(), VariableRule::Default(expand_template(template))));
    }
    for (name, template) in &rules.add_paths {
        let path = server_paths.to_list_entry(Path::new(&expand_template(template)));
        variables.push((name.clone(), VariableRule::AppendPath(path)));
    }
    variables
}

/// Replaces each of `placeholders` in `template` with its value, which need not be UTF-8.
fn expand_placeholders(template: &str, placeholders: &[(&str, &OsStr)]) -> OsString {
    let [(placeholder, value), remaining_placeholders @ ..] = placeholders else {
        return template.into();
    };
    let parts =
        template.split(*placeholder).map(|part| expand_placeholders(part, remaining_placeholders));
    parts.collect::<Vec<_>>().join(*value)
}
