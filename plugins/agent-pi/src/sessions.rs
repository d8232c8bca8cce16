//! Finding a session's transcript, `sessions/--PROJECT--/TIME_ID.jsonl`, from its id.

use witty_agent::arguments_of;
use witty_sdk::{PaneId, files, layout};

/// Directories that have one subdirectory per project.
const SESSION_ROOTS: [&str; 2] = ["~/.pi/agent/sessions", "$PI_CODING_AGENT_DIR/sessions"];
/// A directory that holds transcripts directly.
const SESSION_DIRECTORY: &str = "$PI_CODING_AGENT_SESSION_DIR";

/// Returns the transcript of the session `id` in `pane`, or `None` if several files have that id.
/// The user can choose an id, so the project that pi runs in is searched first.
pub async fn find_transcript(pane: PaneId, id: &str) -> Option<String> {
    let roots = Vec::from_iter(SESSION_ROOTS.into_iter().flat_map(files::expand));
    let mut directories = files::expand(SESSION_DIRECTORY);
    if let Some(project) = get_project_name(pane) {
        directories.extend(roots.iter().map(|root| format!("{root}/{project}")));
    }
    let mut paths = list_transcripts(&directories, id).await;
    if paths.is_empty() {
        directories.clear();
        for root in roots {
            let projects = files::list(&root).await.unwrap_or_default();
            directories.extend(projects.iter().map(|project| format!("{root}/{}", project.name)));
        }
        paths = list_transcripts(&directories, id).await;
    }
    if paths.len() == 1 { paths.pop() } else { None }
}

/// Returns the project directory name that pi derives from its working directory in `pane`.
fn get_project_name(pane: PaneId) -> Option<String> {
    let job = layout::job(pane).ok()?;
    let directory =
        job.into_iter().find(|process| arguments_of(process, "pi").is_some())?.directory?;
    Some(format!("--{}--", directory.strip_prefix('/')?.replace(['/', '\\', ':'], "-")))
}

/// Returns the distinct transcripts in `directories` that have this `id`.
async fn list_transcripts(directories: &[String], id: &str) -> Vec<String> {
    let expected_suffix = format!("{id}.jsonl");
    let mut paths = Vec::new();
    for directory in directories {
        for entry in files::list(directory).await.unwrap_or_default() {
            let path = format!("{directory}/{}", entry.name);
            let has_id =
                entry.name.split_once('_').is_some_and(|(_, suffix)| suffix == expected_suffix);
            if has_id && !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
}
