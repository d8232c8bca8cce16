//! Token counts and costs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use witty_sdk::data;

/// Token counts, normalized across agents. Unknown counts are omitted.
#[data]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[serde(default)]
pub struct Tokens {
    /// Input tokens that were neither read from nor written to the cache
    #[serde(rename = "input_tokens", skip_serializing_if = "Option::is_none")]
    pub input: Option<u64>,
    /// Output tokens, reasoning included
    #[serde(rename = "output_tokens", skip_serializing_if = "Option::is_none")]
    pub output: Option<u64>,
    /// Input tokens read from the cache
    #[serde(rename = "cache_read_tokens", skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<u64>,
    /// Input tokens written to the cache
    #[serde(rename = "cache_write_tokens", skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<u64>,
    /// The subset of cache writes with a one-hour lifetime, which costs more
    #[serde(rename = "cache_write_hour_tokens", skip_serializing_if = "Option::is_none")]
    pub cache_write_hour: Option<u64>,
    /// The subset of output tokens used for reasoning
    #[serde(rename = "reasoning_tokens", skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<u64>,
}

impl Tokens {
    /// Returns the sum. A count is `Some` if it is `Some` in either operand.
    pub fn saturating_add(self, other: Self) -> Self {
        self.combine_counts(other, |left, right| {
            left.into_iter().chain(right).reduce(u64::saturating_add)
        })
    }

    /// Returns the increase over `earlier_tokens`, saturating at zero.
    pub fn minus(self, earlier_tokens: Self) -> Self {
        self.combine_counts(earlier_tokens, |current, previous| {
            Some(current?.saturating_sub(previous.unwrap_or(0)))
        })
    }

    /// Returns the sum of the input, output and cache counts.
    pub fn total(self) -> u64 {
        let counts = [self.input, self.output, self.cache_read, self.cache_write];
        counts.into_iter().flatten().fold(0, u64::saturating_add)
    }

    fn combine_counts(
        self,
        other: Self,
        operation: fn(Option<u64>, Option<u64>) -> Option<u64>,
    ) -> Self {
        Self {
            input: operation(self.input, other.input),
            output: operation(self.output, other.output),
            cache_read: operation(self.cache_read, other.cache_read),
            cache_write: operation(self.cache_write, other.cache_write),
            cache_write_hour: operation(self.cache_write_hour, other.cache_write_hour),
            reasoning: operation(self.reasoning, other.reasoning),
        }
    }
}

/// Requests to one model that have the same price per token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestGroup {
    /// The model name.
    pub model: String,
    /// The price tiers, such as `priority`. Empty for standard requests.
    pub tiers: Vec<String>,
    /// The size of each prompt in tokens, rounded up to a multiple of [`Self::PROMPT_SIZE_STEP`].
    pub prompt_size: u64,
    /// The tokens of all the requests.
    pub tokens: Tokens,
}

impl RequestGroup {
    /// The granularity of `prompt_size`, which bounds the number of groups. Every long-context
    /// threshold is a multiple of this value.
    pub const PROMPT_SIZE_STEP: u64 = 4000;
}

/// The token counts and costs of a set of requests, grouped for pricing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TokenUsage {
    /// The tokens of the requests whose cost the agent reported, and that cost in US dollars.
    pub priced: Option<(Tokens, f64)>,
    /// The tokens of the requests with no cost, tier or prompt size, by model.
    pub unpriced: BTreeMap<String, Tokens>,
    /// The other requests, sorted by prompt size, model and tiers.
    #[serde(default)]
    pub groups: Vec<RequestGroup>,
}

impl TokenUsage {
    /// Adds one request that was billed in `tiers`, and whose `tokens` determine its prompt's size.
    pub fn add_request(
        &mut self,
        model: &str,
        tiers: &[String],
        tokens: Tokens,
        cost_usd: Option<f64>,
    ) {
        if cost_usd.is_some() {
            return self.add_tokens(model, tokens, cost_usd);
        }
        let step = RequestGroup::PROMPT_SIZE_STEP;
        let prompt_size =
            Tokens { output: None, ..tokens }.total().div_ceil(step).saturating_mul(step);
        let key = (prompt_size, model, tiers);
        match self
            .groups
            .binary_search_by(|group| (group.prompt_size, &*group.model, &*group.tiers).cmp(&key))
        {
            Ok(index) => {
                self.groups[index].tokens = self.groups[index].tokens.saturating_add(tokens)
            }
            Err(index) => {
                let model = model.into();
                let tiers = tiers.into();
                self.groups.insert(index, RequestGroup { model, tiers, prompt_size, tokens });
            }
        }
    }

    /// Adds the tokens of any number of requests. Without `cost_usd`, standard prices apply.
    pub fn add_tokens(&mut self, model: &str, tokens: Tokens, cost_usd: Option<f64>) {
        match (cost_usd, self.unpriced.get_mut(model)) {
            (Some(cost), _) => {
                let (sum, total) = self.priced.get_or_insert_default();
                (*sum, *total) = (sum.saturating_add(tokens), *total + cost);
            }
            (None, Some(sum)) => *sum = sum.saturating_add(tokens),
            (None, None) => _ = self.unpriced.insert(model.to_owned(), tokens),
        }
    }

    /// Returns the token counts of all requests.
    pub fn sum_tokens(&self) -> Tokens {
        let priced_tokens = self.priced.map_or_default(|(tokens, _)| tokens);
        let group_tokens = self.groups.iter().map(|group| group.tokens);
        self.unpriced
            .values()
            .copied()
            .chain(group_tokens)
            .fold(priced_tokens, Tokens::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_tokens(input: u64) -> Tokens {
        Tokens { input: Some(input), ..Tokens::default() }
    }

    #[test]
    fn groups_unpriced_requests_by_prompt_size_and_tier() {
        let mut usage = TokenUsage::default();
        for input in [4001, 1, 4000] {
            usage.add_request("m", &[], create_tokens(input), None);
        }
        usage.add_request("m", &["fast".into()], create_tokens(2), None);
        usage.add_request("m", &[], create_tokens(10), Some(0.5));

        let groups = usage.groups.iter().map(|group| (group.prompt_size, group.tokens.total()));
        assert_eq!(Vec::from_iter(groups), [(4000, 4001), (4000, 2), (8000, 4001)]);
        assert_eq!(usage.priced, Some((create_tokens(10), 0.5)));
        assert_eq!(usage.sum_tokens(), create_tokens(8014));
    }
}
