//! Identification of the program that a process runs.

use witty_sdk::layout::Process;

/// Interpreters, without version suffix, whose first positional argument is the real program.
const INTERPRETERS: &[&str] = &[
    "bash", "bun", "dash", "deno", "node", "nodejs", "perl", "pypy", "python", "ruby", "sh", "zsh",
];
/// Interpreter options whose value is the next argument.
const OPTIONS_WITH_VALUES: &[&str] =
    &["--conditions", "--env-file", "--import", "--loader", "--require", "-W", "-X", "-r"];
const SCRIPT_EXTENSIONS: &[&str] = &[".cjs", ".js", ".mjs", ".py"];
/// Entry-point scripts, which are identified by the name of their package.
const ENTRY_SCRIPTS: &[&str] = &["__main__", "cli", "cli-entry", "cli-wrapper", "index", "main"];
const BUILD_DIRECTORIES: &[&str] = &["bin", "build", "bundle", "dist", "lib", "src"];
/// Suffixes by which a package name may differ from its program name.
const PACKAGE_SUFFIXES: &[&str] = &["", "-cli", "-code", "-coding-agent"];

/// Returns the arguments of `process` if it runs `program`, directly or through an interpreter.
pub fn arguments_of<'a>(process: &'a Process, program: &str) -> Option<&'a [String]> {
    let [executable, arguments @ ..] = &process.argv[..] else { return None };
    // A process title such as `npm exec @scope/bot` replaces the command line, and is not a path.
    let is_title = !executable.starts_with(['/', '.']) && executable.contains(' ');
    if !is_title && is_program_path(executable, program) {
        return Some(arguments);
    }
    match find_script_index(executable, arguments) {
        Some(index) if is_program_path(&arguments[index], program) => Some(&arguments[index + 1..]),
        _ => (process.name == program).then_some(arguments),
    }
}

fn find_script_index(executable: &str, arguments: &[String]) -> Option<usize> {
    let name =
        get_program_name(executable).trim_end_matches(|character: char| !character.is_alphabetic());
    if !INTERPRETERS.contains(&name) {
        return None;
    }
    let mut index = 0;
    loop {
        index += match arguments.get(index)?.as_str() {
            // The next argument is a command string, which may merely mention the program.
            "-c" => return None,
            option if OPTIONS_WITH_VALUES.contains(&option) => 2,
            option if option.starts_with('-') => 1,
            _ => return Some(index),
        };
    }
}

fn is_program_path(path: &str, program: &str) -> bool {
    let name = get_program_name(path);
    let mut directories = path.rsplit('/').skip(1);
    // A release binary, such as `bot-x86_64-unknown-linux-musl`.
    let has_target_suffix = (name.strip_prefix(program))
        .is_some_and(|suffix| suffix.starts_with("-x86_64-") || suffix.starts_with("-aarch64-"));
    // A self-updating program keeps each release as `bot/versions/1.2.3`.
    let is_release = directories.clone().take(2).eq(["versions", program]);
    let is_entry_script = ENTRY_SCRIPTS.contains(&name) || get_file_name(path) == "cli.js";
    let package = directories.find(|directory| !BUILD_DIRECTORIES.contains(directory));
    let package_suffix = package.and_then(|package| package.strip_prefix(program));
    [name, get_file_name(path)].contains(&program)
        || has_target_suffix
        || is_release
        || is_entry_script
            && package_suffix.is_some_and(|suffix| PACKAGE_SUFFIXES.contains(&suffix))
}

/// Returns the file name of `path`. Strips a script extension only under an installation
/// directory, since a user's own `pi.py` is not the agent.
fn get_program_name(path: &str) -> &str {
    let is_installed = path
        .split('/')
        .any(|component| ["bin", "node_modules", "site-packages"].contains(&component));
    let extensions = if is_installed { SCRIPT_EXTENSIONS } else { &[] };
    let name = get_file_name(path);
    let stem = [".exe"].iter().chain(extensions).find_map(|extension| name.strip_suffix(extension));
    // Nix moves a program that it wraps to `.bot-wrapped`.
    let strip_nix_wrapper = || name.strip_prefix('.')?.strip_suffix("-wrapped");
    stem.or_else(strip_nix_wrapper).unwrap_or(name)
}

fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the arguments of `bot` in `line`, where `+` denotes a space within an argument.
    fn parse_arguments(line: &str) -> Option<String> {
        let argv = line.split(' ').map(|argument| argument.replace('+', " ")).collect();
        let process = Process { pid: 1, name: "x".into(), argv, directory: None, is_shell: false };
        arguments_of(&process, "bot").map(|arguments| arguments.join(" "))
    }

    #[test]
    fn recognises_program_under_interpreters_and_package_managers() {
        for line in [
            "/opt/my+programs/bot.exe a",
            "node --flag /lib/node_modules/a/bot.js a",
            "/venv/python3.11 -X utf8 -m bot a",
            "nodejs --require ./pnp.cjs /opt/bot-code/cli.js a",
            "bun /lib/node_modules/@scope/bot-cli/dist/index.js a",
            "/nix/store/hash-bot/bin/.bot-wrapped a",
            "./bot-x86_64-unknown-linux-musl a",
            "/home/user/.local/share/bot/versions/2.1.0 a",
        ] {
            assert_eq!(parse_arguments(line).as_deref(), Some("a"), "{line}");
        }
    }

    #[test]
    fn ignores_program_name_in_other_commands() {
        for line in [
            "vim bot",
            "sh -c bot",
            "node server.js bot",
            "robot",
            "python3 bot.py",
            "npm+exec+@scope/bot",
            "node /home/user/bot/index.js",
            "node /lib/node_modules/bot-tools/cli.js",
            "node /lib/node_modules/bot-code/install.js",
        ] {
            assert_eq!(parse_arguments(line), None, "{line}");
        }
    }
}
