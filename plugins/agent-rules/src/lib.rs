//! Publishes the rule files of agents and REPLs that have no adapter: aider, Qwen Code, and each
//! file in the user's rules directory.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Mutex;
use witty_agent::adapter::serve_requests;
use witty_agent::protocol::{AdapterRequest, Diagnostic, RULES_TOPIC_PREFIX, RuleFile, Setup};
use witty_sdk::{Hold, Result, clock, files, json, task, topics};

const BUILT_IN_RULES: [(&str, &str); 2] =
    [("aider", include_str!("../aider.toml")), ("qwen", include_str!("../qwen.toml"))];
const RULES_DIRECTORY: &str = "$XDG_CONFIG_HOME/witty/agents";
/// An editor saves a file in several steps, so changes are debounced.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(50);
/// The time for which an empty or missing file's rules stay published. An editor may truncate or
/// rename a file while saving it.
const EMPTY_FILE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u32 = 256 << 10;

/// The published rule files, by agent kind.
type PublishedRules = Mutex<BTreeMap<String, (RuleFile, Hold)>>;

witty_sdk::plugin!(start: serve_rule_files);

async fn serve_rule_files() -> Result<()> {
    let mut built_in_holds = Vec::new();
    for (kind, toml) in BUILT_IN_RULES {
        let file = RuleFile { toml: toml.into(), path: None, has_transcripts: false };
        built_in_holds.push(topics::retain(&format!("{RULES_TOPIC_PREFIX}{kind}"), file)?);
    }
    let published_rules = Rc::new(PublishedRules::default());
    task::spawn_required(watch_rules_directory(published_rules.clone()));
    serve_requests("agent-rules", |request| {
        let published_rules = published_rules.clone();
        async move {
            let mut diagnostics = publish_rule_files(&published_rules).await;
            if !matches!(request, AdapterRequest::Setup(Setup::Check)) {
                diagnostics.clear();
            }
            Ok(json::to_value(diagnostics)?)
        }
    })
    .await
}

async fn watch_rules_directory(published_rules: Rc<PublishedRules>) -> Result<()> {
    loop {
        let change = files::watch_path(RULES_DIRECTORY)?;
        publish_rule_files(&published_rules).await;
        change.await?;
        clock::sleep(DEBOUNCE_DELAY).await;
    }
}

/// Publishes the current rule files, and returns a diagnostic for each.
async fn publish_rule_files(published_rules: &PublishedRules) -> Vec<Diagnostic> {
    let mut published_rules = published_rules.lock().await;
    let mut rule_files = read_rules_directory().await;
    for _ in 0..EMPTY_FILE_TIMEOUT.as_millis() / DEBOUNCE_DELAY.as_millis() {
        let is_blank = |kind| {
            rule_files
                .get(kind)
                .is_none_or(|file| file.as_ref().is_ok_and(|rule_file| rule_file.toml.is_empty()))
        };
        let may_be_saving = published_rules
            .iter()
            .any(|(kind, (previous_file, _))| !previous_file.toml.is_empty() && is_blank(kind));
        if !may_be_saving {
            break;
        }
        clock::sleep(DEBOUNCE_DELAY).await;
        rule_files = read_rules_directory().await;
    }
    published_rules.retain(|kind, _| rule_files.contains_key(kind));

    let mut diagnostics = Vec::from(
        BUILT_IN_RULES.map(|(kind, _)| Diagnostic::new(kind, Ok("state from its screen".into()))),
    );
    for (kind, file) in rule_files {
        let result = file.and_then(|file| {
            let message = format!("has rules in {}", file.path.as_deref().unwrap_or_default());
            if published_rules.get(&kind).is_none_or(|(previous_file, _)| *previous_file != file) {
                let retention_guard = topics::retain(&format!("{RULES_TOPIC_PREFIX}{kind}"), &file)
                    .map_err(|error| error.message)?;
                published_rules.insert(kind.clone(), (file, retention_guard));
            }
            Ok(message)
        });
        diagnostics.push(Diagnostic::new(&kind, result));
    }
    diagnostics
}

/// Reads each rule file in [`RULES_DIRECTORY`], keyed by agent kind.
async fn read_rules_directory() -> BTreeMap<String, Result<RuleFile, String>> {
    let mut rule_files = BTreeMap::new();
    let directory = files::expand(RULES_DIRECTORY).concat();
    for files::Entry { name, .. } in files::list(RULES_DIRECTORY).await.unwrap_or_default() {
        if let Some((kind, extension)) = name.rsplit_once('.')
            && extension.eq_ignore_ascii_case("toml")
            && !kind.starts_with('.')
        {
            rule_files
                .insert(kind.to_owned(), read_rule_file(&format!("{directory}/{name}")).await);
        }
    }
    rule_files
}

async fn read_rule_file(path: &str) -> Result<RuleFile, String> {
    let bytes = files::read_at(path, 0, MAX_FILE_BYTES + 1).await.map_err(|error| error.message)?;
    if bytes.len() > MAX_FILE_BYTES as usize {
        return Err(format!("{path} exceeds the limit of {} KB", MAX_FILE_BYTES >> 10));
    }
    let toml = String::from_utf8(bytes).map_err(|_| format!("{path} is not UTF-8"))?;
    Ok(RuleFile { toml, path: Some(path.into()), has_transcripts: false })
}
