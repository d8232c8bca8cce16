//! A command line, and the messages exchanged while it runs.

use std::io;

use serde::{Deserialize, Serialize};
use witty_sys::encode_os_string;
use witty_term::Size;

/// The `argv[0]` of a `witty` process that a key binding started.
pub const KEY_PROGRAM: &str = "witty-key";

/// A command line that a client sends to the server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandLine {
    /// The file name in `argv[0]`.
    pub program: String,
    /// The remaining arguments, encoded with [`encode_os_string`].
    pub arguments: Vec<String>,
    /// The size of standard output, if that is a terminal.
    pub terminal_size: Option<Size>,
    /// The name and digest of the plugin that redirected the command, if that plugin lacks the
    /// `spawn` capability. No other plugin may serve the command.
    pub required_plugin: Option<(String, String)>,
}

/// A message from the server to a command's client.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToClient {
    /// Report this error, and exit with 1.
    Failed(String),
    /// Write this to standard output.
    Stdout(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Write this to standard error.
    Stderr(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Send one [`FromClient::Stdin`]. The client reads standard input only on request, because
    /// the calling script may need that input itself.
    ReadStdin,
    /// Exit with this code.
    Exit(u8),
    /// Read this file instead of standard input for subsequent requests.
    LoadFile(String),
    /// Write these bytes to this file.
    SaveFile(String, #[serde(with = "serde_bytes")] Vec<u8>),
    /// Display the surface with this id until it closes.
    ShowSurface(u32),
    /// Run the command on another server.
    Redirect {
        /// The other server's socket path.
        socket: String,
        /// The new arguments.
        arguments: Vec<String>,
        /// The error to print if no server is listening. If `None`, a server is started.
        no_server_message: Option<String>,
        /// The new [`CommandLine::required_plugin`].
        required_plugin: Option<(String, String)>,
    },
    /// Become a viewer of this session.
    Attach(u32),
    /// Append these bytes to the client's spool of this index.
    Spool(u8, #[serde(with = "serde_bytes")] Vec<u8>),
    /// Write the spool of this index to standard output, and empty it.
    FlushSpool(u8),
}

/// A message from a command's client to the server.
#[derive(Debug, Serialize, Deserialize)]
pub enum FromClient {
    /// A chunk of standard input. An empty chunk means EOF.
    Stdin(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl CommandLine {
    /// Returns the command line of this process.
    pub fn from_process() -> Self {
        let mut words = std::env::args_os();
        let program = words.next().unwrap_or_default();
        let window_size = witty_sys::fd::get_terminal_size(io::stdout());
        Self {
            program: std::path::Path::new(&program)
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
            arguments: words.map(encode_os_string).collect(),
            terminal_size: window_size.map(|(cols, rows)| Size { cols, rows }),
            required_plugin: None,
        }
    }

    /// Removes `--remote TARGET` if it precedes the command, and returns `TARGET`.
    pub fn take_remote(&mut self) -> Option<String> {
        let word = self.find_command_word()?;
        let target = word.strip_prefix("--remote=").map(String::from);
        let index = self.arguments.iter().position(|argument| argument == word)?;
        let length = match target {
            Some(_) => 1,
            None if word == "--remote" && index + 1 < self.arguments.len() => 2,
            None => return None,
        };
        target.or(self.arguments.drain(index..index + length).next_back())
    }

    /// Returns the first argument that is not a global option.
    pub fn find_command_word(&self) -> Option<&str> {
        let mut words = self.arguments.iter().map(String::as_str);
        loop {
            match words.next()? {
                "-s" | "--session" => _ = words.next(),
                "--json" | "--color" | "--no-color" => {}
                word if word.starts_with("--session=") || word.starts_with("-s") => {}
                word => return Some(word),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_command_line(arguments: &str) -> CommandLine {
        CommandLine {
            program: "witty".into(),
            arguments: arguments.split_whitespace().map(String::from).collect(),
            terminal_size: None,
            required_plugin: None,
        }
    }

    #[test]
    fn finds_command_after_global_options() {
        for (arguments, expected) in [
            ("list --json", Some("list")),
            ("--json -s work --no-color list", Some("list")),
            ("--session=list -swork split", Some("split")),
            ("--session list", None),
        ] {
            assert_eq!(create_command_line(arguments).find_command_word(), expected, "{arguments}");
        }
    }

    #[test]
    fn takes_remote_only_before_command() {
        for (arguments, expected_target, expected_arguments) in [
            ("--remote host list", Some("host"), "list"),
            ("--json --remote=host list", Some("host"), "--json list"),
            ("run --remote host", None, "run --remote host"),
            ("--remote", None, "--remote"),
        ] {
            let mut line = create_command_line(arguments);
            assert_eq!(line.take_remote().as_deref(), expected_target, "{arguments}");
            assert_eq!(line.arguments.join(" "), expected_arguments);
        }
    }
}
