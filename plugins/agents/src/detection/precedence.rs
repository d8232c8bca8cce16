//! The precedence of plugins that publish rules for the same agent kind.

/// The plugin that publishes the user's rule files and the bundled rules.
const RULES_PLUGIN: &str = "agent-rules";

/// A publisher's precedence for one kind. The first variant is the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    UserFile,
    /// The plugin `agent-KIND`.
    Adapter,
    /// Rules bundled with witty. They stay selected during a conflict.
    Bundled,
    Other,
}

impl Rank {
    /// Returns the rank of `plugin` for `kind`. Any publisher can set `has_path`, so it is trusted
    /// only from [`RULES_PLUGIN`], which reads the files.
    pub fn new(kind: &str, plugin: &str, has_path: bool) -> Self {
        match plugin {
            RULES_PLUGIN if has_path => Self::UserFile,
            RULES_PLUGIN => Self::Bundled,
            _ if plugin.strip_prefix("agent-") == Some(kind) => Self::Adapter,
            _ => Self::Other,
        }
    }
}

/// Returns the candidate with the highest precedence, or `None` if several share that rank.
pub fn select_publisher<T>(candidates: impl Iterator<Item = (Rank, T)>) -> Option<(Rank, T)> {
    let mut candidates = Vec::from_iter(candidates);
    let best_rank = candidates.iter().map(|(rank, _)| *rank).min()?;
    candidates.retain(|(rank, _)| *rank == best_rank);
    if candidates.len() == 1 { candidates.pop() } else { None }
}

/// Returns whether `ranks` has several publishers, and no user file or adapter that overrides them.
pub fn is_conflict(ranks: &[Rank]) -> bool {
    ranks.len() > 1 && ranks.iter().all(|&rank| rank >= Rank::Bundled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trusts_path_only_from_rules_plugin() {
        assert_eq!(Rank::new("bot", RULES_PLUGIN, true), Rank::UserFile);
        assert_eq!(Rank::new("bot", "agent-bot", true), Rank::Adapter);
        assert_eq!(Rank::new("bot", "agent-other", true), Rank::Other);
    }

    #[test]
    fn selects_unique_best_rank_and_detects_conflict() {
        for (ranks, expected_index, has_conflict) in [
            (&[Rank::Other][..], Some(0), false),
            (&[Rank::Adapter, Rank::UserFile], Some(1), false),
            (&[Rank::Other, Rank::Other, Rank::Adapter], Some(2), false),
            (&[Rank::Other, Rank::Bundled], Some(1), true),
            (&[Rank::Other, Rank::Other], None, true),
        ] {
            let selected_publisher = select_publisher(ranks.iter().copied().zip(0..));
            assert_eq!(selected_publisher.map(|(_, index)| index), expected_index, "{ranks:?}");
            assert_eq!(is_conflict(ranks), has_conflict, "{ranks:?}");
        }
    }
}
