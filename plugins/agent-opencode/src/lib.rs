//! The adapter for opencode.
//!
//! opencode has no transcript file. A plugin in `files`, which opencode loads only in witty's
//! panes, reports the state to the terminal and uploads the conversation to this adapter.
//!
//! opencode 1 finds its plugin through `OPENCODE_TUI_CONFIG`. opencode 2's counterpart,
//! `OPENCODE_CLI_CONFIG_CONTENT`, would replace the user's own list of plugins, so `loader.js` is
//! installed in its `plugins` directory instead.

mod conversation;

use witty_agent::adapter::{self, Adapter, Clues, Ledger, setup};
use witty_agent::protocol::{Setup, Told};
use witty_sdk::{PaneId, Result, files, json};

use crate::conversation::Conversation;

const LOADER_DIRECTORIES: &[&str] =
    &["$XDG_CONFIG_HOME/opencode/plugins/witty", "$OPENCODE_CONFIG_DIR/plugins/witty"];
const LOADER_FILES: &[(&str, &str)] = &[("witty/tui.js", include_str!("../loader.js"))];

witty_sdk::plugin!(start: adapter::run::<Opencode>);

struct Opencode;

impl Adapter for Opencode {
    const KIND: &str = "opencode";
    const RULES: &str = include_str!("../rules.toml");
    const SETTING_KEYS: Option<&[&str]> = Some(&[]);
    /// Some of opencode's npm packages start it from a wrapper script.
    const PROCESSES: usize = 2;
    const INSTALLS_ITSELF: bool = true;

    type Reader = ();

    fn hook(_: &[u8], _: &mut Clues) -> Result<Option<Told>> {
        Ok(None)
    }

    fn ledger(payload: &[u8]) -> Result<Option<Ledger>> {
        Ok(Some(json::from_slice::<Conversation>(payload)?.into()))
    }

    async fn transcripts(_: PaneId, _: &Clues) -> Vec<String> {
        Vec::new()
    }

    async fn setup(action: Setup) -> Vec<Result<String, String>> {
        let description = "opencode 1 loads witty's plugin through OPENCODE_TUI_CONFIG; if you set \
            that yourself, state comes from its screen only";
        let mut results = Vec::new();
        if action == Setup::Check {
            results.push(Ok(description.into()));
        }
        for loader_directory in LOADER_DIRECTORIES.iter().flat_map(|path| files::expand(path)) {
            let directory = loader_directory.strip_suffix("/witty").unwrap_or_default();
            let is_installed = setup::sync_files(action, directory, LOADER_FILES).await;
            results.push(is_installed.map(|has_hooks| setup::presence(directory, has_hooks)));
        }
        results
    }
}
