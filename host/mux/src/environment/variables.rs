//! Rules and overrides for individual environment variables.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use witty_sys::{Environment, decode_os_string};

use crate::error::{Error, Result};
use crate::id::PaneId;

/// Changes to an environment: a value to set, or `None` to remove the variable. When removing, a
/// trailing `*` matches any suffix. Names and values are [encoded](witty_sys::encode_os_string).
pub type EnvironmentOverrides = BTreeMap<String, Option<String>>;

/// A rule that is applied to one environment variable in every new pane.
#[derive(Clone)]
pub enum VariableRule {
    /// Removes the variable. A trailing `*` in the name matches any suffix.
    Remove,
    /// Sets the variable to these parts, joined by the pane's id.
    Set(Vec<OsString>),
    /// Sets the variable to a random token that is unique to the pane.
    Random,
    /// Sets the variable to this value if it is unset.
    Default(OsString),
    /// Appends this path to the variable's path list, unless it is present.
    AppendPath(PathBuf),
    /// Moves or adds this path to the front of the variable's path list.
    PrependPath(PathBuf),
}

impl VariableRule {
    pub(crate) fn apply_to_environment(
        &self,
        name: &str,
        pane: PaneId,
        environment: &mut Environment,
    ) {
        match self {
            Self::Remove => remove_variables(name, environment),
            Self::Set(value_parts) => {
                environment.insert(name.into(), value_parts.join(OsStr::new(&pane.to_string())));
            }
            Self::Random => match generate_token() {
                Some(token) => _ = environment.insert(name.into(), token.into()),
                None => remove_variables(name, environment),
            },
            Self::PrependPath(path) => {
                let other_paths =
                    environment.get(OsStr::new(name)).into_iter().flat_map(env::split_paths);
                let other_paths = other_paths.filter(|other_path| other_path != path);
                if let Ok(path_list) =
                    env::join_paths(std::iter::once(path.clone()).chain(other_paths))
                {
                    environment.insert(name.into(), path_list);
                }
            }
            Self::Default(value) => _ = environment.entry(name.into()).or_insert(value.clone()),
            Self::AppendPath(path) => {
                let path_list = environment.entry(name.into()).or_default();
                if !env::split_paths(path_list).any(|entry| entry == *path) {
                    path_list.push(if path_list.is_empty() { "" } else { ":" });
                    path_list.push(path);
                }
            }
        }
    }
}

/// Returns 128 random bits in hexadecimal.
fn generate_token() -> Option<String> {
    let mut bytes = [0; 16];
    if let Err(error) = getrandom::fill(&mut bytes) {
        tracing::warn!("cannot generate a random token for a pane: {error}");
        return None;
    }
    Some(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// Applies `overrides` to `environment`. Fails at the first invalid variable name.
pub fn apply_overrides(
    overrides: &EnvironmentOverrides,
    environment: &mut Environment,
) -> Result<()> {
    for (name, value) in overrides {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(Error::InvalidVariableName(name.clone()));
        }
        match value {
            Some(value) => _ = environment.insert(decode_os_string(name), decode_os_string(value)),
            None => remove_variables(name, environment),
        }
    }
    Ok(())
}

/// Removes the variables that match `pattern`. See [`matches_name`].
pub fn remove_variables(pattern: &str, environment: &mut Environment) {
    environment.retain(|name, _| !matches_name(pattern, name));
}

/// Returns whether `pattern`, a name or a prefix followed by `*`, matches the variable `name`.
pub(crate) fn matches_name(pattern: &str, name: &OsStr) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => name == pattern,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn applies_rules_to_existing_value() {
        for (rule, expected) in [
            (VariableRule::Remove, None),
            (VariableRule::Set(vec!["pane-".into(), ".log".into()]), Some("pane-7.log")),
            (VariableRule::Default("/c".into()), Some("/a:/b")),
            (VariableRule::AppendPath("/a".into()), Some("/a:/b")),
            (VariableRule::AppendPath("/c".into()), Some("/a:/b:/c")),
            (VariableRule::PrependPath("/b".into()), Some("/b:/a")),
        ] {
            let mut environment = Environment::from([("LIST".into(), "/a:/b".into())]);
            rule.apply_to_environment("LIST", PaneId(7), &mut environment);
            assert_eq!(environment.remove(OsStr::new("LIST")), expected.map(OsString::from));
        }
    }
}
