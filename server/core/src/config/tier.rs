//! The three tiers, and the policy that each makes of a config.

use std::fmt;
use std::str::FromStr;

use diablo_base::Action;
use diablo_base::error::Topic;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, GateMode};
use crate::{Error, IssueId, Result};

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

    /// `strict` refuses an unsafe run rather than running it under a safer name.
    pub fn admit(self, config: &Config, issue: &IssueId, plan_approved: bool) -> Result<()> {
        match self {
            Self::Strict if config.verify.final_commands().is_empty() => Err(Error::refused(
                "tier strict needs measured verification, and verify.commands is empty",
                "Add your test command to verify.commands in diablo.config.json.",
            )
            .about(Topic::Config)),
            Self::Strict if !plan_approved => Err(Error::refused(
                "tier strict needs a plan that a person approved",
                hint!(
                    issue,
                    "Use ",
                    Action::Plan,
                    " and approve the plan, then ",
                    Action::RunStrict,
                    "."
                ),
            )),
            _ => Ok(()),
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
        let found = Self::ALL.into_iter().find(|tier| tier.name() == name);
        found.ok_or_else(|| {
            Error::refused(
                format!("there is no tier `{name}`"),
                "Use quick, standard or strict.",
            )
        })
    }
}

/// What a tier and a config together decide about each stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Policy {
    pub design: bool,
    pub gate: bool,
    pub retries: u32,
    pub wrong_versions: bool,
}

impl Policy {
    pub fn of(tier: Tier, config: &Config) -> Self {
        let usual = Self {
            design: true,
            gate: config.gate == GateMode::Approval,
            retries: config.retry.limit,
            wrong_versions: config.verify.mutation.is_on(),
        };

        match tier {
            Tier::Quick => Self {
                design: false,
                gate: false,
                retries: usual.retries.min(1),
                ..usual
            },
            Tier::Standard => usual,
            Tier::Strict => Self {
                gate: true,
                ..usual
            },
        }
    }
}
