//! Access rules that a plugin declares for the topics that it owns. The host defines no topics.

use serde::{Deserialize, Serialize};

use crate::manifest::validate_text;
use crate::{Capabilities, Capability, ManifestError, matches_pattern};

/// One `[[topics]]` table of a manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Topic {
    /// The topic name. A trailing `*` matches any suffix.
    pub name: String,
    /// The access rule for publishers.
    #[serde(default)]
    pub publish: TopicAccess,
    /// The access rule for subscribers.
    #[serde(default)]
    pub subscribe: TopicAccess,
}

/// The access rule for publishing on a topic, or for subscribing to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TopicAccess {
    /// The text that the install prompt shows for this access.
    #[serde(rename = "meaning")]
    pub description: String,
    /// True if the install prompt must warn that this access can run programs.
    pub runs_programs: bool,
    /// The capabilities that a plugin must also hold.
    #[serde(rename = "needs")]
    pub required_capabilities: Vec<Capability>,
    /// True if only the owner has this access.
    pub owner_only: bool,
}

/// An active topic declaration and its owner.
#[derive(Clone, PartialEq)]
pub struct TopicRule {
    /// The name of the plugin that declares the topic.
    pub owner: String,
    /// The topic's name and access rules, from the owner's manifest.
    pub topic: Topic,
}

/// The reason that a [`TopicRule`] denies access to a plugin.
#[derive(Debug, PartialEq)]
pub enum TopicDenial {
    /// The plugin lacks this capability.
    MissingCapability(Capability),
    /// Only the named plugin has the access.
    OwnerOnly(String),
}

impl Topic {
    /// Returns the access rule for `capability`, if that is `publish` or `subscribe`.
    pub fn get_access(&self, capability: Capability) -> Option<&TopicAccess> {
        match capability {
            Capability::Publish => Some(&self.publish),
            Capability::Subscribe => Some(&self.subscribe),
            _ => None,
        }
    }

    /// Returns whether any topic name matches both `self.name` and `pattern`.
    pub fn overlaps(&self, pattern: &str) -> bool {
        let includes_pattern = |outer_pattern: &str, inner_pattern: &str| {
            outer_pattern == inner_pattern
                || outer_pattern.ends_with('*')
                    && inner_pattern.starts_with(outer_pattern.trim_end_matches('*'))
        };
        includes_pattern(&self.name, pattern) || includes_pattern(pattern, &self.name)
    }

    pub(crate) fn validate(&self, capabilities: &Capabilities) -> Result<(), ManifestError> {
        for text in [&self.name, &self.publish.description, &self.subscribe.description] {
            validate_text(text)?;
        }
        if !capabilities.covers(Capability::Publish, &self.name)
            && !capabilities.covers(Capability::Subscribe, &self.name)
        {
            return Err(ManifestError::MissingTopicCapability(self.name.clone()));
        }
        Ok(())
    }
}

impl TopicRule {
    /// Returns the reason that `plugin`, which holds `granted_capabilities`, may not use
    /// `capability` on `topic`.
    pub fn find_denial(
        &self,
        plugin: &str,
        granted_capabilities: &Capabilities,
        capability: Capability,
        topic: &str,
    ) -> Option<TopicDenial> {
        let access = self.topic.get_access(capability)?;
        if !matches_pattern(&self.topic.name, topic) {
            return None;
        }
        if access.owner_only && plugin != self.owner {
            return Some(TopicDenial::OwnerOnly(self.owner.clone()));
        }
        access
            .required_capabilities
            .iter()
            .copied()
            .find(|&required_capability| !granted_capabilities.contains(required_capability))
            .map(TopicDenial::MissingCapability)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_overlap_in_both_directions() {
        let has_overlap = |name: &str, pattern| {
            let access = TopicAccess::default();
            Topic { name: name.into(), publish: access.clone(), subscribe: access }
                .overlaps(pattern)
        };
        for pattern in ["*", "**", "a*", "a.**", "a.b.*", "a.b.c", "a.b.c*"] {
            assert!(has_overlap("a.b.*", pattern), "{pattern}");
        }
        for pattern in ["a", "a.b", "a.c*", "b*"] {
            assert!(!has_overlap("a.b.*", pattern), "{pattern}");
        }
        assert!(
            has_overlap("a.b", "a.b") && has_overlap("a.b", "a.b*") && !has_overlap("a.b", "a.b.*")
        );
    }
}
