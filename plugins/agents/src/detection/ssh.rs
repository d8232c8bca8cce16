//! Finds the remote program in an `ssh` command line.

use witty_agent::arguments_of;
use witty_sdk::layout::Process;

/// The options of ssh(1) that take a value.
const OPTIONS_WITH_VALUES: &str = "BDEFIJLOPQRSWbceilmopw";
const SHELLS: &[&str] = &["bash", "fish", "sh", "zsh"];
/// Words that may precede the program in a simple command.
const COMMAND_PREFIXES: &[&str] = &["bunx", "env", "exec", "npx", "run", "uv", "uvx"];

/// If `process` is ssh with a remote command, returns that command's last program, with ssh's pid.
pub fn parse_remote_process(process: &Process) -> Option<Process> {
    let [_destination, remote_arguments @ ..] = skip_options(arguments_of(process, "ssh")?)? else {
        return None;
    };
    let argv = parse_last_command(&skip_options(remote_arguments)?.join(" "))?;
    Some(Process { pid: process.pid, name: String::new(), argv, directory: None, is_shell: false })
}

fn skip_options(mut arguments: &[String]) -> Option<&[String]> {
    while let Some(letters) = arguments.first()?.strip_prefix('-') {
        let index = letters.find(|letter| OPTIONS_WITH_VALUES.contains(letter));
        let has_separate_value = index.is_some_and(|index| index + 1 == letters.len());
        arguments = arguments.get(1 + usize::from(has_separate_value)..)?;
    }
    Some(arguments)
}

fn parse_last_command(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line)?;
    let command = words.rsplit(|word| word == "&&" || word.ends_with(';')).next()?;
    let start_index = command
        .iter()
        .position(|word| !word.contains('=') && !COMMAND_PREFIXES.contains(&&**word))?;
    match &command[start_index..] {
        [shell, .., option, inner_line]
            if SHELLS.contains(&shell.rsplit('/').next()?)
                && option.starts_with('-')
                && option.ends_with('c') =>
        {
            parse_last_command(inner_line)
        }
        argv => Some(argv.to_vec()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_last_program_of_remote_command() {
        for (command_line, expected) in [
            ("ssh -tt -p 22 -oBatchMode=yes host bot", Some("bot")),
            ("ssh host -t 'cd a && A=1 exec ~/bot --flag'", Some("~/bot --flag")),
            (r#"ssh host "bash -lc 'cd a; npx bot'""#, Some("bot")),
            ("ssh -l bot host", None),
            ("ssh -i key bot", None),
            ("scp host bot", None),
        ] {
            let argv = shlex::split(command_line).unwrap();
            let process =
                Process { pid: 1, name: argv[0].clone(), argv, directory: None, is_shell: false };
            let remote_command =
                parse_remote_process(&process).map(|remote_process| remote_process.argv.join(" "));
            assert_eq!(remote_command.as_deref(), expected, "{command_line}");
        }
    }
}
