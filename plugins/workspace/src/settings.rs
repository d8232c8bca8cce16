//! Commands that reload the configuration and set the theme.

use witty_sdk::{Call, Report, Result, arrange, command, data};

/// Reload the configuration file, and report any errors in it.
#[command("reload")]
pub async fn reload_config(_: &Call) -> Result<()> {
    arrange::reload()
}

#[data]
pub struct Theme {
    name: String,
}

impl Report for Theme {
    fn text(self) -> String {
        witty_sdk::text::escape_line(&self.name) + "\n"
    }
}

/// Set the colour theme in the configuration file. Without a name, list the themes.
#[command("theme")]
pub async fn set_theme(
    _: &Call,
    /// A built-in theme, or the name of a file in the `themes` directory
    #[param(positional)]
    name: Option<String>,
) -> Result<Vec<Theme>> {
    match name {
        Some(name) => arrange::set_theme(&name).map(|()| Vec::new()),
        None => Ok(arrange::list_themes()?.into_iter().map(|name| Theme { name }).collect()),
    }
}
