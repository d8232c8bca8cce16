//! Decides whether a plugin may load, and with which capabilities.

use std::path::Path;

use witty_package::Manifest;
use witty_protocol::PluginState;
use witty_runtime::LoadDecision;

use super::catalog::PendingChange;
use super::grants::Grants;
use crate::policy::PolicySet;

/// The inputs of a load decision, all of which have been read without error.
pub struct LoadRules<'a> {
    pub policies: &'a PolicySet,
    pub grants: &'a Grants,
    pub pending_change: &'a PendingChange,
    /// The path of `witty.toml`, used only in denial messages.
    pub config_path: &'a Path,
}

impl LoadRules<'_> {
    /// Checks the policies, then the grant, then `is_enabled`, which is from the configuration.
    pub fn decide_load(
        &self,
        manifest: &Manifest,
        identity: &str,
        is_enabled: bool,
    ) -> LoadDecision {
        let name = &manifest.name;
        if let Some(path) = self.policies.find_forbidding_policy(name, identity) {
            let reason = format!("the policy in {} forbids the plugin", path.display());
            return LoadDecision::Denied(PluginState::Blocked, reason);
        }

        let grant = match &self.pending_change.grant {
            Some((pending_identity, grant)) if pending_identity == identity => grant.clone(),
            _ => self.grants.get_grant(name, identity),
        };
        if !grant.is_granted {
            let reason = format!("a grant is required; run `witty plugin grant {name}`");
            return LoadDecision::Denied(PluginState::NeedsGrant, reason);
        }

        if !is_enabled && self.pending_change.enabled_name.as_ref() != Some(name) {
            let reason = format!(
                "disabled by `enabled = false` under [plugins.{name}] in {}",
                self.config_path.display()
            );
            return LoadDecision::Denied(PluginState::Disabled, reason);
        }

        LoadDecision::Allowed(manifest.capabilities.exclude_capabilities(|&capability| {
            grant.denied_capabilities.contains(&capability)
                || self.policies.denies_capability(capability)
        }))
    }
}

#[cfg(test)]
mod tests {
    use witty_package::Capability::{self, Input, Layout, Screen};

    use super::*;
    use crate::plugins::Grant;
    use crate::policy::tests::create_policies;

    const BUNDLED_IDENTITY: &str = "builtin:probe";
    const INSTALLED_IDENTITY: &str = "sha256:1";

    /// Returns the allowed capabilities, or the state of a denied plugin. No grant is stored.
    fn decide_load(
        policy_text: &str,
        pending_change: &PendingChange,
        identity: &str,
        is_enabled: bool,
    ) -> Result<Vec<Capability>, PluginState> {
        let manifest = serde_json::from_value(serde_json::json!({
            "name": "probe",
            "version": "1",
            "capabilities": { "layout": true, "screen": true, "input": true },
        }));
        let rules = LoadRules {
            policies: &create_policies(policy_text, ""),
            grants: &Grants::default(),
            pending_change,
            config_path: Path::new("witty.toml"),
        };
        match rules.decide_load(&manifest.unwrap(), identity, is_enabled) {
            LoadDecision::Allowed(capabilities) => Ok(capabilities.iter().collect()),
            LoadDecision::Denied(state, _) => Err(state),
        }
    }

    #[test]
    fn checks_policy_then_grant_then_configuration() {
        let no_change = PendingChange::default();
        for (policy_text, identity, expected) in [
            ("plugins.deny = ['probe']", INSTALLED_IDENTITY, PluginState::Blocked),
            ("", INSTALLED_IDENTITY, PluginState::NeedsGrant),
            ("", BUNDLED_IDENTITY, PluginState::Disabled),
        ] {
            assert_eq!(decide_load(policy_text, &no_change, identity, false), Err(expected));
        }
        assert!(decide_load("", &no_change, BUNDLED_IDENTITY, true).is_ok());
    }

    #[test]
    fn excludes_capabilities_denied_by_grant_or_policy() {
        let grant = (INSTALLED_IDENTITY.to_owned(), Grant::new("probe", [Screen].into()));
        let change = PendingChange { grant: Some(grant), ..PendingChange::default() };
        let policy_text = "plugins.deny-capabilities = ['input']";
        assert_eq!(decide_load(policy_text, &change, INSTALLED_IDENTITY, true), Ok(vec![Layout]));
        assert!(decide_load("", &change, INSTALLED_IDENTITY, true).unwrap().contains(&Input));
        assert_eq!(decide_load("", &change, "sha256:2", true), Err(PluginState::NeedsGrant));
    }

    #[test]
    fn lets_pending_enable_override_configuration_but_not_policy() {
        let change = PendingChange { enabled_name: Some("probe".into()), ..Default::default() };
        assert!(decide_load("", &change, BUNDLED_IDENTITY, false).is_ok());
        let decision = decide_load("plugins.allow = []", &change, BUNDLED_IDENTITY, false);
        assert_eq!(decision, Err(PluginState::Blocked));
    }
}
