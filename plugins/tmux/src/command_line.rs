//! Parses a tmux command line into global flags and a command sequence.

use witty_sdk::{Caller, Error, Result, layout};

use crate::args::Args;
use crate::commands::{self, Command};

const MAX_SEQUENCE_LEN: usize = 1000;

pub struct CommandLine {
    pub flags: Args,
    pub sequence: Vec<(&'static Command, Args)>,
}

impl CommandLine {
    /// Parses and validates every command, so that none runs if any is invalid.
    pub fn parse(words: &[String]) -> Result<Self> {
        // -2 and -u request 256 colours and UTF-8, which are always enabled.
        let flags = Args::parse("2f:L:S:uV", words).map_err(Error::invalid)?;
        if let Some(file) = flags.get_values('f').find(|file| *file != "/dev/null") {
            return Err(Error::invalid(format!(
                "unsupported flag -f {file}: witty does not read tmux configuration files"
            )));
        }
        let mut sequence = split_commands(&flags.positionals);
        if sequence.len() > MAX_SEQUENCE_LEN {
            return Err(Error::invalid(format!(
                "command sequence too long: expected at most {MAX_SEQUENCE_LEN} commands, found {}",
                sequence.len()
            )));
        }
        if sequence.is_empty() {
            sequence.push(vec!["new-session".into()]);
        }
        let sequence = sequence.iter().map(|words| {
            let command = commands::find_command(&words[0])?;
            Ok((command, command.parse_arguments(&words[1..])?))
        });
        Ok(Self { sequence: sequence.collect::<Result<_>>()?, flags })
    }

    pub fn starts_server(&self) -> bool {
        self.sequence.iter().any(|(command, _)| command.starts_server())
    }

    /// Returns the socket that `-L` or `-S` selects, or `None` if that is this server's socket.
    pub fn resolve_other_socket(&self, caller: &Caller) -> Result<Option<String>> {
        let layout::Server { socket: current_socket, default_socket, .. } = layout::get_server()?;
        let socket = match (self.flags.get_value('S'), self.flags.get_value('L')) {
            _ if self.flags.has_flag('V') => return Ok(None),
            (None, None) => return Ok(None),
            (Some(""), _) | (None, Some("")) => {
                return Err(Error::invalid("empty value for -L or -S: expected a name or a path"));
            }
            (Some(path), _) => caller.resolve(path),
            (None, Some("default")) => default_socket,
            (None, Some(name)) if name.contains('/') => {
                return Err(Error::invalid(format!(
                    "invalid -L name {name:?}: expected no `/`; use -S for a path"
                )));
            }
            (None, Some(name)) => format!("{default_socket}-{name}"),
        };
        Ok(Some(socket).filter(|socket| *socket != current_socket))
    }
}

/// Splits `words` into commands at each word that ends in an unescaped `;`.
fn split_commands(words: &[String]) -> Vec<Vec<String>> {
    let mut sequence = Vec::new();
    let mut command = Vec::new();
    for word in words {
        match (word.strip_suffix("\\;"), word.strip_suffix(';')) {
            (Some(prefix), _) => command.push(format!("{prefix};")),
            (None, Some(last_word)) => {
                if !last_word.is_empty() {
                    command.push(last_word.to_owned());
                }
                sequence.push(std::mem::take(&mut command));
            }
            (None, None) => command.push(word.clone()),
        }
    }
    sequence.push(command);
    sequence.retain(|command| !command.is_empty());
    sequence
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn splits_commands_at_unescaped_semicolons() {
        let commands = split_commands(&split_words(r"send a\; b; ; ls ;"));
        assert_eq!(commands, [vec!["send", "a;", "b"], vec!["ls"]]);
    }

    #[test]
    fn parses_combined_flags_and_attached_values() {
        let words = split_words("-Lname new -dPs work -eA=1 -e B=2 -- -x cat");
        let command_line = CommandLine::parse(&words).unwrap();
        assert_eq!(command_line.flags.get_value('L'), Some("name"));
        let (_, args) = &command_line.sequence[0];
        assert!(args.has_flag('d') && args.has_flag('P') && !args.has_flag('x'));
        assert_eq!(args.get_value('s'), Some("work"));
        assert_eq!(Vec::from_iter(args.get_values('e')), ["A=1", "B=2"]);
        assert_eq!(args.positionals, ["-x", "cat"]);
    }

    #[test]
    fn rejects_invalid_commands_and_arguments() {
        let cases = [
            ("ls ; nonsense", "unknown command: nonsense"),
            ("kill-s", "ambiguous command: kill-s, could be: kill-server, kill-session"),
            ("copy-m", "witty does not support copy-mode"),
            ("ls -Z", "command list-sessions: unsupported flag -Z"),
            ("ls -F", "command list-sessions: -F expects an argument"),
            ("wait", "command wait-for: too few arguments (need at least 1)"),
        ];
        for (line, expected) in cases {
            let message = CommandLine::parse(&split_words(line)).err().unwrap().message;
            assert!(message.starts_with(expected), "{line}: {message}");
        }
    }
}
