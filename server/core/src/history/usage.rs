//! Tokens and cost. What an agent did not report is unknown, never zero.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// A sum stays None until some part of it is reported.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// Some work had no known cost, so `cost_usd` is only a part.
    pub cost_unknown: bool,
}

impl Usage {
    pub fn of_tokens(tokens: Option<u64>, cost_unknown: bool) -> Self {
        Self {
            tokens,
            cost_usd: None,
            cost_unknown,
        }
    }

    /// With no cost given, the cost is marked unknown.
    pub fn reported(tokens: Option<u64>, cost_usd: Option<f64>) -> Self {
        Self {
            tokens,
            cost_usd,
            cost_unknown: cost_usd.is_none(),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.tokens = [self.tokens, other.tokens]
            .into_iter()
            .flatten()
            .reduce(u64::saturating_add);
        self.cost_usd = [self.cost_usd, other.cost_usd]
            .into_iter()
            .flatten()
            .reduce(|a, b| a + b);
        self.cost_unknown = self.cost_unknown || other.cost_unknown;
    }
}

/// The cost. Empty when no model was called.
impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = self.cost_usd.map(|cost| {
            if cost < 0.005 {
                "<$0.01".into()
            } else {
                format!("${cost:.2}")
            }
        });
        let parts: Vec<String> = dollars
            .into_iter()
            .chain(self.cost_unknown.then(|| "unknown".into()))
            .collect();
        f.pad(&parts.join(" + "))
    }
}
