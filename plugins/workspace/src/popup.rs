//! The `popup` command.

use witty_sdk::output::PaneResult;
use witty_sdk::spawn::{self, KeepOpen, Launch, Placement, Popup, Program};
use witty_sdk::{Call, Error, Result, command, data};

#[data]
pub enum Border {
    Single,
    Double,
    Rounded,
    Heavy,
    None,
}

/// Run a command in a floating pane, replacing any existing popup.
///
/// The popup takes the focus, and closes when the command succeeds.
#[command("popup", effect = destroys)]
pub async fn open_popup(
    call: &Call,
    /// A shell command to run
    #[param(positional, os_string)]
    command: String,
    /// The width, as a percentage of the window
    #[param(short = 'w', default = 80, value_name = "PERCENT")]
    width: u32,
    /// The height, as a percentage of the window
    #[param(default = 80, value_name = "PERCENT")]
    height: u32,
    /// The border style
    #[param(short = 'b', default = "rounded")]
    border: Border,
    /// The working directory; by default, yours
    #[param(value_name = "DIR", os_string)]
    cwd: Option<String>,
) -> Result<PaneResult> {
    let check_percentage = |percentage: u32| match percentage {
        1..=100 => Ok(percentage as u8),
        _ => Err(Error::invalid(format!(
            "invalid popup width or height {percentage}: expected a percentage from 1 to 100"
        ))),
    };
    let border = match border {
        Border::Single => spawn::Border::Single,
        Border::Double => spawn::Border::Double,
        Border::Rounded => spawn::Border::Rounded,
        Border::Heavy => spawn::Border::Heavy,
        Border::None => spawn::Border::None,
    };
    let popup =
        Popup { width: check_percentage(width)?, height: check_percentage(height)?, border };
    let launch = Launch::new(&call.caller, &Program::Command(command))?;
    launch.set_keep_open(KeepOpen::OnFailure);
    launch.set_focus(true)?;
    if let Some(directory) = &cwd {
        launch.set_directory(directory);
    }
    Ok(PaneResult { pane: launch.spawn_at(&Placement::Popup(popup)).await?.pane })
}
