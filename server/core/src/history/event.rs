//! The lines of `events.jsonl`. Users keep these for good: add fields with defaults, and never rename one.

use std::collections::BTreeMap;
use std::fmt;

use diablo_base::Hint;
use diablo_base::evidence::{
    Acceptance, Baseline, Checks, Counterexample, Measurement, Pinning, Proof, Snapshot,
};
use diablo_base::id::{CommitId, StageKey, StageNumber, StepId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::halt::Halt;
use super::usage::Usage;
use crate::checks::WorkersCheck;
use crate::documents::plan::Plan;
use crate::documents::verdict::Verdict;
use crate::{Criterion, Issue, Role, Tier};

pub const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub v: u32,
    pub ts: Timestamp,
    pub run_id: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub enum Event {
    RunOpen(RunOpen),
    RunClose {
        status: Status,
        wall_ms: u64,
        commits: u32,
        retries: u32,
    },
    BranchCut(Branch),
    BaseMeasured(Baseline),
    StepStart(Step),
    StepEnd(StepEnd),
    ProviderWait {
        until: Timestamp,
        error: String,
    },
    Warning {
        text: String,
    },
    Said {
        topic: Topic,
        text: String,
    },
    /// Negotiation begins. `ask` is whether the Architect speaks first.
    PlanOpened {
        ask: bool,
    },
    /// An auto-plan was left for a person to approve.
    PlanHeld {
        reason: String,
    },
    PlanFrozen(FrozenPlan),
    PlanDiscarded,
    /// The Architect could not answer. The same command asks again.
    TurnFailed {
        cause: String,
    },
    IntakeOpened,
    IntakeDiscarded,
    /// `prd` is the text that was approved, or none for a rejection.
    PrdAnswer {
        prd: Option<String>,
    },
    IntakeDone {
        files: Vec<String>,
    },
    /// The branch moved while no step was at work.
    OutsideChange {
        head: CommitId,
        /// Where the branch now leaves its target, if they have taken that in.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        base: Option<CommitId>,
    },
    Note {
        text: String,
    },
    /// The person spoke while a run was at work. `id` keeps a message from being logged twice.
    Steered {
        id: String,
        text: String,
    },
    /// The conversation that the step in flight can go on in, or none if it is of no more use.
    Conversation {
        thread: Option<Thread>,
    },
    /// Line comments go to the Worker, as one note.
    CommentsSent {
        ids: Vec<u32>,
        text: String,
    },
    /// The branch is about to take in its target.
    Updating(Update),
    /// It has, with no conflict.
    Updated,
    /// The target branch has another name now.
    Retargeted {
        target: String,
    },
    Retry,
    GateOpen(Gate),
    GateAnswer {
        gate: String,
        approved: bool,
        note: Option<String>,
    },
    StagePassed,
    Accepted(Acceptance),
    Halt(Halt),
    Done {
        commit: CommitId,
    },
    Merged {
        /// The work arrived as uncommitted edits, and `commit` is the branch's.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        here: bool,
        target: String,
        commit: CommitId,
    },
    MergeFailed {
        cause: String,
        hint: Option<Hint>,
        /// Changes when what the failure rested on does.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stamp: Option<String>,
    },
    Cleaned {
        kept_branch: bool,
    },
}

/// What a run was started with.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunOpen {
    pub command: RunCommand,
    pub tier: Tier,
    /// One Worker builds it all, with no Architect and no stage Verifier.
    #[serde(default)]
    pub direct: bool,
    /// The sandbox was on.
    #[serde(default)]
    pub confined: bool,
    /// Patterns for the old tests that the person lets the work break.
    #[serde(default, rename = "allowChange", skip_serializing_if = "Vec::is_empty")]
    pub allow_change: Vec<String>,
    /// The numbers of the counter-examples that the person has dropped.
    #[serde(default, rename = "dropCases", skip_serializing_if = "Vec::is_empty")]
    pub drop_cases: Vec<u32>,
    /// The branch that the person chose to start from and land on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The working tree that it starts from, and that its change goes back to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub here: Option<CommitId>,
    /// `do` wrote the issue.
    #[serde(default, rename = "wish", skip_serializing_if = "std::ops::Not::not")]
    pub is_wish: bool,
    /// Those named on the command line.
    pub models: BTreeMap<Role, String>,
    /// In the config file's shape, with every default filled in.
    pub config: serde_json::Value,
}

/// What a branch becomes when it takes in its target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Update {
    /// The target's commit.
    pub base: CommitId,
    /// The new commit, or after a conflict the commit to go on from and the files as git left them.
    pub state: Snapshot,
    pub conflicts: Vec<String>,
    /// The messages of the target's commits that touch those.
    pub theirs: String,
}

/// The command that opened a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunCommand {
    Run,
    Approve,
    Verify,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Open,
    Planned,
    InProgress,
    NeedsHuman,
    Done,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Planned => "planned",
            Self::InProgress => "in-progress",
            Self::NeedsHuman => "needs-human",
            Self::Done => "done",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Plan,
    Intake,
    Note,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    pub target: String,
    pub base: CommitId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Setup,
    Plan,
    Negotiate,
    Interview,
    Decompose,
    Design,
    Work,
    Commit,
    Measure,
    Check,
    /// Tries wrong versions of the change.
    Pin,
    Verify,
    Final,
}

impl StepKind {
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Plan | Self::Negotiate | Self::Interview | Self::Decompose => {
                Some(Role::Architect)
            }
            Self::Design | Self::Final => Some(Role::Planner),
            Self::Work => Some(Role::Worker),
            Self::Verify => Some(Role::Verifier),
            Self::Setup | Self::Commit | Self::Measure | Self::Check | Self::Pin => None,
        }
    }

    /// As the log and the reports spell it.
    pub fn name(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub step: StepId,
    pub kind: StepKind,
    pub role: Option<Role>,
    /// The stage's number, for a step of a stage.
    pub stage: Option<StageNumber>,
    /// The stage's title, or the name of another part of the run.
    pub title: String,
    /// What the worktree goes back to after a step that must not change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepEnd {
    pub step: StepId,
    pub wall_ms: u64,
    pub waited_ms: u64,
    pub usage: Usage,
    pub outcome: StepOutcome,
    /// What the step's actor doubted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
}

/// A doubt that an actor wants the person to see.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Caveat {
    pub role: Role,
    pub text: String,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.role, self.text)
    }
}

/// An agent's conversation that can be continued while `context` is unchanged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub id: String,
    pub context: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(
    tag = "result",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub enum StepOutcome {
    Ready,
    /// `complaint` is the parser's, when the plan cannot be used.
    Drafted {
        reply: String,
        plan: Option<String>,
        complaint: Option<String>,
        thread: Option<Thread>,
    },
    Interviewed {
        reply: String,
        prd: Option<String>,
        thread: Option<Thread>,
    },
    Decomposed {
        files: BTreeMap<String, String>,
    },
    Designed {
        note: String,
    },
    Worked {
        reply: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        checks: Vec<WorkersCheck>,
        /// The worktree is as the last commit has it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        untouched: bool,
    },
    Committed {
        commit: CommitId,
        commits: u32,
    },
    /// A guard or a hook turned the work down.
    Rejected {
        feedback: String,
    },
    Measured(Measurement),
    Checked(Checks),
    Pinned(Pinning),
    Judged(Judgement),
    Unreadable {
        complaint: String,
        reply: String,
    },
    /// The judge changed the tree.
    Void {
        patch: String,
    },
    /// It did not finish, and is the next step still.
    Stopped,
}

/// What a judge said, and at final verification what that proves.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub reply: String,
    pub proof: Option<Proof>,
    /// The new ones, as Diablo saw them do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counterexamples: Vec<Counterexample>,
}

/// A stage that gets a Worker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrozenStage {
    pub title: String,
    pub key: StageKey,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FrozenPlan {
    pub text: String,
    pub approved: bool,
    pub criteria: Vec<Criterion>,
    pub stages: Vec<FrozenStage>,
}

impl FrozenPlan {
    pub fn new(text: &str, issue: &Issue, approved: bool) -> Self {
        let stages = Plan::of(issue, "plan", text).stages.into_iter();
        Self {
            text: text.to_owned(),
            approved,
            criteria: issue.contract(),
            stages: stages
                .map(|stage| FrozenStage {
                    title: stage.title,
                    key: stage.key,
                })
                .collect(),
        }
    }
}

/// A question to a person about verified work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    /// Names the gate and its commit. An answer that carries it cannot land on a later gate.
    pub id: String,
    pub title: String,
    pub diffstat: String,
    /// The judge's words.
    pub verdict: String,
}

impl Gate {
    pub fn new(id: String, title: String, diffstat: String, verdict: String) -> Self {
        Self {
            id,
            title,
            diffstat,
            verdict,
        }
    }
}
