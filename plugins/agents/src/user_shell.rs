//! Starts a program through the user's interactive shell, if that differs from running it directly.

use std::time::Duration;

use witty_sdk::{Caller, clock, programs};

use crate::detection::rules::AllowList;

/// Exits with one of the codes below, or with any other code if the program is to be run directly.
const PROBE_SCRIPT: &str = include_str!("user_shell_probe.sh");
/// The shell defines a function or an alias with the program's name.
const DEFINED_EXIT_CODE: u8 = 80;
/// The program is a file that is only on the shell's `PATH`, or the shell exports more variables.
const ENVIRONMENT_EXIT_CODE: u8 = 81;
/// The timeout for the shell's startup files.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs the program `$2` with the remaining arguments, in the directory that the pane started in.
/// Only the name becomes part of a command line, which an alias requires. `$0` is `exec` or empty.
/// `$1` lists the variables whose inherited values are restored after the startup files.
const LAUNCH_SCRIPT: &str = r#"witty_command="$0 $2"
for witty_name in $1; do
    eval "[ \"\${$witty_name+set}\" ] && export WITTY_KEEP_$witty_name=\"\$$witty_name\"" || continue
    case ${SHELL##*/} in
    fish) witty_command="set -gx $witty_name \$WITTY_KEEP_$witty_name; and set -e WITTY_KEEP_$witty_name; and $witty_command" ;;
    *) witty_command="export $witty_name=\"\$WITTY_KEEP_$witty_name\" && unset WITTY_KEEP_$witty_name && $witty_command" ;;
    esac
done
shift 2
case ${SHELL##*/} in
fish) exec "$SHELL" -i -c "builtin cd \$argv[1]; and $witty_command \$argv[2..]" -- "$PWD" "$@" ;;
*) exec "$SHELL" -i -c "builtin cd -- \"\$1\" && shift && $witty_command \"\$@\"" "$SHELL" "$PWD" "$@" ;;
esac"#;

/// Returns a command that runs `argv` through the shell of `caller`, or `None` if the shell would
/// change nothing. The caller's values of the variables in `allow_list` override the startup files.
pub async fn wrap_command(
    caller: &Caller,
    argv: &[String],
    allow_list: &AllowList,
) -> Option<Vec<String>> {
    let is_plain_name = |name: &&String| {
        name.starts_with(|character: char| character.is_ascii_alphanumeric())
            && name
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || "-_.+".contains(character))
    };
    let name = argv.first().filter(is_plain_name)?;
    let arguments = ["-c", PROBE_SCRIPT, "sh", name];
    let probe = clock::timeout(PROBE_TIMEOUT, programs::run(caller, "sh", &arguments, None, &[]));
    let prefix = match probe.await.and_then(Result::ok).map(|output| output.exit.code) {
        Some(DEFINED_EXIT_CODE) => "",
        Some(ENVIRONMENT_EXIT_CODE) => "exec",
        _ => return None,
    };
    let variable_names = Vec::from_iter(allow_list.list_variables().map(String::as_str)).join(" ");
    let launcher = ["sh", "-c", LAUNCH_SCRIPT, prefix, &variable_names].map(String::from);
    Some([&launcher, argv].concat())
}
