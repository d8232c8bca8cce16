//! The client side of `witty plugin …`.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use witty_client::Address;
use witty_package::Package;
use witty_protocol::{
    AdminReply, AdminRequest, CapabilityRequest, PluginChange, PluginInfo, PluginState,
};
use witty_server::UnknownPlugin;

use super::admin_client::{create_reply_error, send_admin_request};
use super::arguments::{GrantOptions, PluginCommand};
use super::output::OutputFormat;
use super::scaffold;

/// The size above which `plugin install` warns that compiling is slow.
const SLOW_COMPILE_BYTES: usize = 2 << 20;

pub fn run_plugin_command(
    address: &Address,
    command: PluginCommand,
    format: OutputFormat,
) -> Result<()> {
    let (name, change) = match command {
        PluginCommand::List => return print_plugins(&list_plugins(address)?, format),
        PluginCommand::Info { name } => {
            let plugin = &find_versions(address, &name)?[0];
            return format.print_result(plugin, &format_details(plugin));
        }
        PluginCommand::Logs { name } => return print_log(address, name, format),
        PluginCommand::New { name } => return scaffold::create_plugin(&name, format),
        PluginCommand::Build { directory, output, wasm } => {
            return scaffold::build_plugin(&directory, output, wasm, format);
        }
        PluginCommand::Install { file, options } => confirm_install(address, &file, options)?,
        PluginCommand::Grant { name, options } => {
            (name.clone(), confirm_grant(address, &name, options)?)
        }
        PluginCommand::Revoke { name, capabilities } => {
            (name.clone(), PluginChange::Revoke { name, capabilities })
        }
        PluginCommand::Remove { name } => (name.clone(), PluginChange::Remove(name)),
        PluginCommand::Enable { name } => (name.clone(), PluginChange::SetEnabled(name, true)),
        PluginCommand::Disable { name } => (name.clone(), PluginChange::SetEnabled(name, false)),
        PluginCommand::Reload { name } => (name.clone(), PluginChange::Reload(name)),
    };

    let is_reload = matches!(change, PluginChange::Reload(_));
    let mut versions = request_plugins(address, AdminRequest::ChangePlugins(change))
        .with_context(|| format!("the plugin `{name}`"))?;
    versions.retain(|plugin| plugin.name == name);
    if is_reload && versions.iter().all(|plugin| plugin.state != PluginState::Running) {
        let reason = versions.iter().find_map(|plugin| plugin.reason.as_deref());
        bail!("the plugin `{name}` is not running: {}", reason.unwrap_or_default());
    }
    print_plugins(&versions, format)
}

/// Shows the capabilities that the plugin at `path` requests. If the user agrees, returns the
/// plugin's name and the change that installs it.
fn confirm_install(
    address: &Address,
    path: &Path,
    GrantOptions { yes, without }: GrantOptions,
) -> Result<(String, PluginChange)> {
    let package =
        Package::open(path).with_context(|| format!("cannot install {}", path.display()))?;
    let manifest = &package.manifest;
    let replacement = describe_replacement(&list_plugins(address)?, &manifest.name);
    let request = AdminRequest::ListCapabilityRequests(serde_json::to_string(manifest)?);
    let requests = match send_admin_request(&address.open_connection()?, request)? {
        AdminReply::CapabilityRequests(requests) => requests,
        reply => return Err(create_reply_error("CapabilityRequests", &reply)),
    };
    eprint!(
        "{}{replacement}",
        format_requests(&manifest.name, &manifest.version, &requests, &without)
    );
    ensure!(
        yes || read_confirmation()?,
        "confirmation declined: nothing was installed; pass --yes to skip the prompt"
    );
    if package.wasm().len() > SLOW_COMPILE_BYTES {
        eprintln!("Compiling the plugin, which is slow at this size.");
    }
    Ok((manifest.name.clone(), PluginChange::Install { wasm: package.wasm().to_vec(), without }))
}

/// Shows the capabilities that the plugin `name` requests. If the user agrees, returns the change
/// that grants them.
fn confirm_grant(
    address: &Address,
    name: &str,
    GrantOptions { yes, without }: GrantOptions,
) -> Result<PluginChange> {
    let mut versions = find_versions(address, name)?;
    let index = versions.iter().position(|plugin| plugin.state == PluginState::NeedsGrant);
    let plugin = versions.swap_remove(index.unwrap_or(0));
    // A file that is not a valid plugin has no digest.
    ensure!(!plugin.sha256.is_empty(), "{}", plugin.reason.unwrap_or_default());
    let replacement = describe_replacement(&versions, name);
    eprint!("{}{replacement}", format_requests(name, &plugin.version, &plugin.requests, &without));
    // In a script, naming the plugin counts as confirmation.
    let is_confirmed = yes || !io::stdin().is_terminal() || read_confirmation()?;
    ensure!(is_confirmed, "confirmation declined: no capabilities were granted to `{name}`");
    Ok(PluginChange::Grant { sha256: plugin.sha256, without })
}

/// Returns a warning line if `plugins` includes a bundled plugin called `name`, or else an empty
/// string.
fn describe_replacement(plugins: &[PluginInfo], name: &str) -> String {
    let bundled_plugin = plugins.iter().find(|plugin| plugin.builtin && plugin.name == name);
    bundled_plugin.map_or_default(|_| format!("It replaces witty's own `{name}`.\n"))
}

/// Formats `requests` for a confirmation prompt, except those for `denied_capabilities`.
fn format_requests(
    name: &str,
    version: &str,
    requests: &[CapabilityRequest],
    denied_capabilities: &[String],
) -> String {
    let requests: Vec<_> = requests
        .iter()
        .filter(|request| !denied_capabilities.contains(&request.capability))
        .collect();
    if requests.is_empty() {
        return format!("{name} {version} asks for nothing.\n");
    }
    let mut text = format!("{name} {version} asks to:\n");
    for request in &requests {
        let marker = if request.runs_programs { '!' } else { '-' };
        text += &format!("  {marker} {} ({})\n", request.meaning, request.capability);
    }
    if requests.iter().any(|request| request.runs_programs) {
        text += "Each line marked ! amounts to running programs as you.\n";
    }
    text
}

/// Prompts on standard error, and returns whether the next line of standard input is a yes.
fn read_confirmation() -> Result<bool> {
    eprint!("Allow? [y/N] ");
    let line = io::stdin().lines().next().transpose()?.unwrap_or_default();
    if !io::stdin().is_terminal() {
        eprintln!();
    }
    Ok(matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn list_plugins(address: &Address) -> Result<Vec<PluginInfo>> {
    request_plugins(address, AdminRequest::ListPlugins)
}

/// Returns the versions of the plugin `name`, and fails if there are none.
fn find_versions(address: &Address, name: &str) -> Result<Vec<PluginInfo>> {
    let mut plugins = list_plugins(address)?;
    plugins.retain(|plugin| plugin.name == name);
    ensure!(!plugins.is_empty(), UnknownPlugin(name.to_owned()));
    Ok(plugins)
}

/// Sends a `request` whose reply is [`AdminReply::Plugins`].
fn request_plugins(address: &Address, request: AdminRequest) -> Result<Vec<PluginInfo>> {
    match send_admin_request(&address.open_connection()?, request)? {
        AdminReply::Plugins(plugins) => Ok(plugins),
        reply => Err(create_reply_error("Plugins", &reply)),
    }
}

fn print_log(address: &Address, name: String, format: OutputFormat) -> Result<()> {
    let lines = match send_admin_request(&address.open_connection()?, AdminRequest::GetLogs(name))?
    {
        AdminReply::Logs(lines) => lines,
        reply => return Err(create_reply_error("Logs", &reply)),
    };
    format.print_result(&lines, &String::from_iter(lines.iter().flat_map(|line| [line, "\n"])))
}

fn print_plugins(plugins: &[PluginInfo], format: OutputFormat) -> Result<()> {
    format.print_result(&plugins, &String::from_iter(plugins.iter().map(format_summary)))
}

/// Formats `plugin` as one line of tab-separated fields.
fn format_summary(plugin: &PluginInfo) -> String {
    let PluginInfo { name, version, state, reason, description, .. } = plugin;
    let details = match reason {
        Some(reason) if *state == PluginState::Running => format!("{description} ({reason})"),
        Some(reason) => reason.clone(),
        None => description.clone(),
    };
    let details = details.replace(char::is_control, " ");
    format!("{}\t{version}\t{state}\t{details}\n", name.escape_debug())
}

fn format_details(plugin: &PluginInfo) -> String {
    let PluginInfo { name, version, state, reason, sha256, description, path, requests, .. } =
        plugin;
    let file = path.as_deref().unwrap_or("bundled with witty");
    let reason = reason.as_ref().map_or_default(|reason| format!(" ({reason})"));
    let mut text = format!(
        "{name} {version}: {description}\nstate: {state}{reason}\nfile: {file}\nsha256: {sha256}\n"
    );
    for request in requests {
        let permission = if request.granted { "may" } else { "may not" };
        text += &format!("{permission} {} ({})\n", request.meaning, request.capability);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn omits_denied_capabilities_from_prompt() {
        let requests = [("screen", false), ("spawn", true)].map(|(name, runs_programs)| {
            let capability = name.to_owned();
            CapabilityRequest { capability, meaning: "act".into(), runs_programs, granted: false }
        });
        let prompt = format_requests("p", "1", &requests, &[]);
        assert!(prompt.contains("  ! act (spawn)\nEach line marked !"), "{prompt}");
        let prompt = format_requests("p", "1", &requests, &["spawn".into()]);
        assert_eq!(prompt, "p 1 asks to:\n  - act (screen)\n");
    }

    #[test]
    fn formats_summary_as_one_line() {
        let plugin =
            PluginInfo { name: "a\tb".into(), reason: Some("c\nd".into()), ..Default::default() };
        assert_eq!(format_summary(&plugin), "a\\tb\t\tfailed\tc d\n");
    }
}
