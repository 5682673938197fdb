//! The three tiers, and the policy that each makes of a config.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Quick,
    #[default]
    Standard,
    Strict,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Quick, Self::Standard, Self::Strict];

    pub fn name(self) -> &'static str {
        match self {
            Self::Quick => "quick",
            Self::Standard => "standard",
            Self::Strict => "strict",
        }
    }

    /// The ceremony that this tier leaves out.
    pub(crate) fn skips(self, direct: bool) -> &'static [&'static str] {
        match self {
            Self::Quick if direct => &[
                "the Architect",
                "design steps",
                "stage Verifiers",
                "approval gates",
                "retries after the first",
            ],
            Self::Quick => &["design steps", "approval gates", "retries after the first"],
            Self::Standard | Self::Strict => &[],
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Tier {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|tier| tier.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            Error::refused(
                format!("there is no tier `{name}`"),
                "Use quick, standard or strict.",
            )
        })
    }
}
