//! A test adapter, which reports its own setting to `agent doctor`.

use serde::Deserialize;
use witty_agent::adapter::{self, Adapter, Clues};
use witty_agent::protocol::{Setup, Told};
use witty_sdk::{PaneId, Result, config};

witty_sdk::plugin!(start: adapter::run::<Probe>);

struct Probe;

#[derive(Deserialize)]
struct Settings {
    profile: String,
}

impl Adapter for Probe {
    const KIND: &str = "probe";
    const RULES: &str = "";

    type Reader = ();

    fn hook(_: &[u8], _: &mut Clues) -> Result<Option<Told>> {
        Ok(None)
    }

    async fn transcripts(_: PaneId, _: &Clues) -> Vec<String> {
        Vec::new()
    }

    async fn setup(_: Setup) -> Vec<Result<String, String>> {
        let settings = config::settings::<Settings>().map_err(|error| error.message);
        vec![settings.map(|settings| format!("uses the profile {}", settings.profile))]
    }
}
