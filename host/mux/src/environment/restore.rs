//! A caller's environment without the overrides that an ancestor process set for its children.

use std::ffi::{OsStr, OsString};

use witty_sys::Environment;

use super::variables::matches_name;

/// The variables that a program overrides for its children. They are restored for its descendants.
#[derive(Clone)]
pub struct RestoreRule {
    /// The variable that the program sets to identify itself, which is restored too.
    pub marker: String,
    /// `NAME`, `PREFIX*`, or `NAME=VALUE` for a variable that is restored only if it has that
    /// value.
    pub patterns: Vec<String>,
}

impl RestoreRule {
    fn is_active_in(&self, environment: &Environment) -> bool {
        environment.contains_key(OsStr::new(&self.marker))
    }
}

/// Applies `rules` to `environment`, with the values of the first of `sources` that has no marker.
/// A variable that this source lacks is removed. `sources` is read only if a rule is active.
pub fn restore_variables(
    rules: &[RestoreRule],
    environment: &mut Environment,
    mut sources: impl Iterator<Item = Environment>,
) {
    let active_rules = rules.iter().filter(|rule| rule.is_active_in(environment));
    let patterns: Vec<&str> = active_rules
        .flat_map(|rule| rule.patterns.iter().chain([&rule.marker]))
        .filter_map(|pattern| match pattern.split_once('=') {
            Some((name, value)) => (environment.get(OsStr::new(name))? == value).then_some(name),
            None => Some(pattern.as_str()),
        })
        .collect();
    if patterns.is_empty() {
        return;
    }
    let is_restored = |name: &OsString| patterns.iter().any(|pattern| matches_name(pattern, name));
    let source = sources.find(|source| !rules.iter().any(|rule| rule.is_active_in(source)));
    environment.retain(|name, _| !is_restored(name));
    environment.extend(source.into_iter().flatten().filter(|(name, _)| is_restored(name)));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_environment(text: &str) -> Environment {
        let entries = text.split_whitespace().filter_map(|entry| entry.split_once('='));
        entries.map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[track_caller]
    fn assert_restores(caller: &str, sources: &[&str], expected: &str) {
        let rules = [("OUTER", "GIT_*"), ("INNER", "PAGER=cat")].map(|(marker, pattern)| {
            RestoreRule { marker: marker.into(), patterns: vec![pattern.into()] }
        });
        let mut environment = parse_environment(caller);
        restore_variables(&rules, &mut environment, sources.iter().copied().map(parse_environment));
        assert_eq!(environment, parse_environment(expected));
    }

    #[test]
    fn keeps_variables_without_marker() {
        assert_restores("PAGER=cat GIT_A=1", &["PAGER=less"], "PAGER=cat GIT_A=1");
    }

    #[test]
    fn keeps_value_set_by_caller() {
        assert_restores("INNER=1 PAGER=most", &["PAGER=less"], "PAGER=most");
    }

    #[test]
    fn restores_from_first_source_without_markers() {
        let sources = ["OUTER=1 GIT_A=1", "PAGER=less GIT_B=2 SECRET=3", "PAGER=more"];
        assert_restores(
            "OUTER=1 INNER=1 PAGER=cat GIT_A=1 X=1",
            &sources,
            "PAGER=less GIT_B=2 X=1",
        );
    }

    #[test]
    fn removes_variables_without_source() {
        assert_restores("INNER=1 PAGER=cat X=1", &["INNER=1 PAGER=cat"], "X=1");
    }
}
