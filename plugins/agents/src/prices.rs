//! Cost estimates from list prices, for agents that report only token counts.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};
use witty_agent::{RequestGroup, TokenUsage, Tokens, Usage};

/// Prices by model name.
pub type PriceTable = BTreeMap<String, Price>;

/// A model's prices in US dollars per million tokens. `cache_read` and `cache_write` default to
/// `input`, and `cache_write_hour` to `cache_write`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cache_write_hour: Option<f64>,
    /// Maps a token threshold to the prices of a whole request whose prompt exceeds it.
    #[serde(default, deserialize_with = "deserialize_thresholds")]
    above: BTreeMap<u64, Price>,
    /// The factor by which each tier multiplies the cost. A tier that is absent has the factor 1.
    #[serde(default)]
    tiers: BTreeMap<String, f64>,
}

fn deserialize_thresholds<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<u64, Price>, D::Error> {
    let step = RequestGroup::PROMPT_SIZE_STEP;
    let parse_entry = |(key, price): (String, Price)| match key.parse::<u64>() {
        _ if !price.above.is_empty() || !price.tiers.is_empty() => Err(de::Error::custom(format!(
            "`above.{key}` contains `above` or `tiers`: expected only prices"
        ))),
        Ok(threshold) if threshold.is_multiple_of(step) => Ok((threshold, price)),
        _ => Err(de::Error::custom(format!(
            "invalid prompt size {key:?} in `above`: expected a multiple of {step}"
        ))),
    };
    BTreeMap::<String, Price>::deserialize(deserializer)?.into_iter().map(parse_entry).collect()
}

impl Price {
    fn compute_standard_cost(&self, tokens: Tokens) -> f64 {
        let write_price = self.cache_write.unwrap_or(self.input);
        let hour_token_count = tokens.cache_write_hour.unwrap_or(0);
        let priced_counts = [
            (tokens.input, self.input),
            (tokens.output, self.output),
            (tokens.cache_read, self.cache_read.unwrap_or(self.input)),
            (tokens.cache_write.map(|total| total.saturating_sub(hour_token_count)), write_price),
            (tokens.cache_write_hour, self.cache_write_hour.unwrap_or(write_price)),
        ];
        priced_counts.iter().map(|(count, price)| count.unwrap_or(0) as f64 * price).sum::<f64>()
            / 1e6
    }

    fn compute_group_cost(&self, group: &RequestGroup) -> f64 {
        let exceeded_threshold = self.above.range(..group.prompt_size).next_back();
        let factor: f64 = group.tiers.iter().filter_map(|tier| self.tiers.get(tier)).product();
        exceeded_threshold.map_or(self, |(_, price)| price).compute_standard_cost(group.tokens)
            * factor
    }
}

/// Returns the token counts and cost of `token_usage`, using the first of `tables` that lists each
/// model. The cost is `None` if any model is in no table.
pub fn estimate_usage(token_usage: &TokenUsage, tables: &[&PriceTable]) -> Usage {
    let find_price = |model: &str| {
        tables.iter().find_map(|table| table.get(model).or(table.get(strip_date_suffix(model))))
    };
    let unpriced_tokens = token_usage.unpriced.iter();
    let standard_costs = unpriced_tokens
        .map(|(model, tokens)| Some(find_price(model)?.compute_standard_cost(*tokens)));
    let group_costs = token_usage
        .groups
        .iter()
        .map(|group| Some(find_price(&group.model)?.compute_group_cost(group)));
    let reported_cost = token_usage.priced.map(|(_, cost)| Some(cost));
    let costs: Option<Vec<f64>> = standard_costs.chain(group_costs).chain(reported_cost).collect();
    let cost_usd =
        costs.filter(|costs| !costs.is_empty()).map(|costs| round_cost(costs.iter().sum()));
    let cost_is_estimate =
        cost_usd.map(|_| !token_usage.unpriced.is_empty() || !token_usage.groups.is_empty());
    Usage { tokens: token_usage.sum_tokens(), cost_usd, cost_is_estimate, ..Usage::default() }
}

/// Rounds `dollars` to nine decimal places, which removes floating-point summation error.
pub fn round_cost(dollars: f64) -> f64 {
    (dollars * 1e9).round() / 1e9
}

/// Removes a suffix of the form `-YYYYMMDD` from `model`.
fn strip_date_suffix(model: &str) -> &str {
    match model.rsplit_once('-') {
        Some((name, suffix))
            if suffix.len() == 8 && suffix.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            name
        }
        _ => model,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate_cost(model: &str, tables: [&str; 2]) -> Option<f64> {
        let tokens =
            Tokens { input: Some(1_000_000), cache_read: Some(2_000_000), ..Tokens::default() };
        let token_usage =
            TokenUsage { unpriced: [(model.into(), tokens)].into(), ..TokenUsage::default() };
        let [first_table, second_table]: [PriceTable; 2] =
            tables.map(|text| toml::from_str(text).unwrap());
        estimate_usage(&token_usage, &[&first_table, &second_table]).cost_usd
    }

    #[test]
    fn uses_first_table_that_lists_model() {
        let basic_prices = "a = { input = 1, output = 9 }";
        let cache_prices = "a = { input = 3, output = 9, cache-read = 0.5 }";
        assert_eq!(estimate_cost("a", [basic_prices, cache_prices]), Some(3.0));
        assert_eq!(estimate_cost("a-20270102", ["", cache_prices]), Some(4.0));
        assert_eq!(estimate_cost("a-mini", [basic_prices, cache_prices]), None);
    }
}
