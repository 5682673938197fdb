//! What a tier and a config decide together.

use diablo_base::Action;
use diablo_base::error::Topic;

use super::tier::Tier;
use super::{Config, GateMode};
use crate::{Error, IssueId, Result};

/// How each stage is run.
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

/// `strict` refuses an unsafe run rather than running it under a safer name.
pub fn admit(tier: Tier, config: &Config, issue: &IssueId, plan_approved: bool) -> Result<()> {
    match tier {
        Tier::Strict if config.verify.final_commands().is_empty() => Err(Error::refused(
            "tier strict needs measured verification, and verify.commands is empty",
            "Add your test command to verify.commands in diablo.config.json.",
        )
        .about(Topic::Config)),
        Tier::Strict if !plan_approved => Err(Error::refused(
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
