//! Every reason for which a run stops for a person, and the words for each.

use diablo_base::Action;
use diablo_base::id::StageNumber;
use diablo_base::text::duration;
use serde::{Deserialize, Serialize};

use crate::{Error, IssueId, Role};

/// Why a run stopped for a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Halt {
    pub reason: Kind,
    /// One line.
    pub cause: String,
    /// The same without a stage's title, where there is little room.
    pub brief: String,
    /// The actor's or the command's own words.
    pub detail: String,
    pub action: Action,
    /// That action, as it is typed.
    pub next: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Failed,
    Plan,
    Blocked,
    Environment,
    Limit,
    Agent,
    Stale,
    Other,
}

/// The facts of a halt.
#[derive(Debug, Clone, PartialEq)]
pub enum Reason {
    /// The retries are used up.
    Failed {
        part: Part,
        tries: u32,
        feedback: String,
    },
    PlanAtFault {
        part: Part,
        feedback: String,
    },
    Blocked {
        part: Part,
        question: String,
    },
    EnvironmentAtFault {
        part: Part,
        feedback: String,
    },
    UnreadableTwice {
        role: Role,
        complaint: String,
        reply: String,
    },
    VoidTwice {
        role: Role,
        patch: String,
    },
    Limit(Limit),
    ProviderDown {
        waited_ms: u64,
        error: String,
    },
    AgentError {
        role: Role,
        error: String,
    },
    AgentDied {
        role: Role,
        last_words: String,
    },
    CutOff {
        role: Role,
        reply: String,
    },
    CriteriaChanged,
    ProofOutOfDate,
    /// Git, the disk or a setup command failed. The first line is the cause.
    Error(String),
}

/// The part of a run that a failure belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    Stage(StageNumber, String),
    FinalVerification,
    DirectRun,
}

/// A limit from the config, with its value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    StepTimeoutMs(u64),
    RunBudgetMs(u64),
    MaxSteps(u64),
    MaxCostUsd(f64),
}

impl From<Error> for Reason {
    fn from(error: Error) -> Self {
        Self::Error(error.to_string())
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stage(number, title) if title.is_empty() => write!(f, "Stage {number}"),
            Self::Stage(number, title) => write!(f, "Stage {number} ({title})"),
            Self::DirectRun => f.write_str("The direct run"),
            Self::FinalVerification => f.write_str("Final verification"),
        }
    }
}

impl Reason {
    /// `again` takes the interrupted work up again.
    pub fn into_halt(mut self, issue: &IssueId, again: Action) -> Halt {
        let (reason, action) = match self {
            Self::Failed { .. } => (Kind::Failed, Action::Run),
            Self::Blocked { .. } => (Kind::Blocked, Action::Answer),
            Self::PlanAtFault { .. } | Self::CriteriaChanged => (Kind::Plan, Action::Plan),
            Self::ProofOutOfDate => (Kind::Stale, Action::Verify),
            Self::EnvironmentAtFault { .. } => (Kind::Environment, again),
            Self::Limit(_) => (Kind::Limit, again),
            Self::Error(_) => (Kind::Other, again),
            _ => (Kind::Agent, again),
        };
        let (cause, detail) = self.clone().words();

        if let Self::Failed { part, .. }
        | Self::PlanAtFault { part, .. }
        | Self::Blocked { part, .. }
        | Self::EnvironmentAtFault { part, .. } = &mut self
            && let Part::Stage(_, title) = part
        {
            title.clear();
        }
        Halt {
            reason,
            cause,
            brief: self.words().0,
            detail,
            action,
            next: action.command(issue.as_str()),
        }
    }

    /// The cause in one line, and the actor's or the command's own words.
    fn words(self) -> (String, String) {
        match self {
            Self::EnvironmentAtFault { part, feedback } => {
                (format!("{part} found the environment at fault"), feedback)
            }
            Self::Failed {
                part,
                tries: 1,
                feedback,
            } => (format!("{part} failed"), feedback),
            Self::Failed {
                part,
                tries,
                feedback,
            } => (format!("{part} failed {tries} times"), feedback),
            Self::PlanAtFault { part, feedback } => {
                (format!("{part} found the plan at fault"), feedback)
            }
            Self::Blocked { part, question } => {
                (format!("{part}: the Worker is blocked"), question)
            }
            Self::UnreadableTwice {
                role,
                complaint,
                reply,
            } => (
                format!("The {role}'s answer could not be read, twice"),
                format!("{complaint}\n\nIt said:\n{reply}"),
            ),
            Self::VoidTwice { role, patch } => (
                format!(
                    "The {role} changed the work it was judging, twice, so its verdicts are void"
                ),
                format!("Its changes were undone and saved as {patch}"),
            ),
            Self::Limit(limit) => (
                format!("Reached limits.{}", limit.words()),
                "The work so far is kept. The next run starts the count again; the limit is set \
                 in diablo.config.json."
                    .into(),
            ),
            Self::ProviderDown { waited_ms, error } => {
                let limit = duration(waited_ms);
                (
                    format!("The provider stayed unavailable past limits.providerWaitMs ({limit})"),
                    error,
                )
            }
            Self::AgentError { role, error } => {
                (format!("The {role}'s agent reported an error"), error)
            }
            Self::AgentDied { role, last_words } => {
                (format!("The {role}'s agent died"), last_words)
            }
            Self::CutOff { role, reply } => (format!("The {role}'s reply was cut off"), reply),
            Self::CriteriaChanged => (
                "The criteria changed during the run".into(),
                "The branch was judged against the criteria as they were. Have the plan cover \
                 them as they are."
                    .into(),
            ),
            Self::ProofOutOfDate => ("The proof is out of date".into(), String::new()),
            Self::Error(whole) => {
                let (cause, detail) = whole.split_once('\n').unwrap_or((&whole, ""));
                (cause.to_owned(), detail.to_owned())
            }
        }
    }
}

impl Limit {
    fn words(self) -> String {
        match self {
            Self::StepTimeoutMs(ms) => format!("stepTimeoutMs ({})", duration(ms)),
            Self::RunBudgetMs(ms) => format!("runBudgetMs ({})", duration(ms)),
            Self::MaxSteps(steps) => format!("maxSteps ({steps})"),
            Self::MaxCostUsd(dollars) => format!("maxCostUsd (${dollars})"),
        }
    }
}
