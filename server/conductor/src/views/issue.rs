//! An issue as every front end shows it. This is also the shape of `status <issue> --json`.

use diablo_base::evidence::{Artifact, ChangedBehaviour, Citation, Counterexample};
use diablo_base::{Action, Error};
use diablo_core::documents::verdict::blocked;
use diablo_core::history::state::{Failure, Phase};
use serde::{Deserialize, Serialize};

use super::doubts::Doubt;
use super::marks::Mark;
use super::messages::Message;
use super::snapshot::IssueSnapshot;
use crate::{
    Caveat, Criterion, CriterionId, CriterionState, Gate, Halt, Issue, IssueId, LineComment,
    Placed, Status, Tier, Usage, WrongVersion,
};

/// The answer that an issue waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Waiting {
    Plan,
    Stage,
    Prd,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CriterionView {
    #[serde(flatten)]
    pub criterion: Criterion,
    pub state: CriterionState,
    /// Whether its check failed on the base. None without a check, or when no test ran there.
    pub failed_before: Option<bool>,
    /// Whether its check failed on a wrong version of the change. None when nothing could be tried,
    /// or time ran out.
    pub pinned: Option<bool>,
    /// What proves it, what is missing, or why it is stale.
    pub evidence: Option<String>,
    pub citations: Vec<Citation>,
    /// What its check left to look at.
    pub artifacts: Vec<Artifact>,
    pub commit: Option<String>,
    /// Cited files that have changed on the target since the merge.
    pub changed_since_merge: Vec<String>,
    pub file: String,
    pub line: u32,
}

#[derive(Debug, Clone, Serialize)]
pub struct StageView {
    pub title: String,
    pub passed: bool,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IssueView {
    pub issue: IssueId,
    pub title: Option<String>,
    pub status: Status,
    pub running: bool,
    pub waiting: Option<Waiting>,
    /// An intake has begun and not ended.
    pub intake: bool,
    /// What it is doing or waiting for, in a few words.
    pub headline: String,
    /// The command to type next.
    pub next: Option<String>,
    #[serde(skip)]
    pub next_action: Option<Action>,
    pub tier: Option<Tier>,
    pub branch: Option<String>,
    pub(crate) target: Option<String>,
    pub has_worktree: bool,
    pub merged: bool,
    #[serde(serialize_with = "in_words")]
    pub merge_failure: Option<Error>,
    pub gate: Option<Gate>,
    pub halt: Option<Halt>,
    #[serde(flatten)]
    pub usage: Usage,
    pub stages: Vec<StageView>,
    pub criteria: Vec<CriterionView>,
    /// Tests from the base that the branch changed.
    pub changed_tests: Vec<String>,
    pub changed_behaviour: Vec<ChangedBehaviour>,
    /// Wrong versions of the change that no test noticed.
    pub survivors: Vec<WrongVersion>,
    pub counterexamples: Vec<Counterexample>,
    /// The gravest first. A merged issue has none.
    pub doubts: Vec<Doubt>,
    /// What the actors doubted.
    pub caveats: Vec<Caveat>,
    /// Each check that a Worker replaced, with both commands.
    pub replaced_checks: Vec<String>,
    pub direct: bool,
    /// What a blocked Worker asks.
    pub question: Option<String>,
    /// Why the Architect's last turn failed.
    pub architect_failure: Option<String>,
    /// The run halted because the plan is at fault.
    pub plan_at_fault: bool,
    /// Whether every run had the sandbox on. None before the first.
    pub confined: Option<bool>,
    /// What the hidden tests that failed printed. No actor is shown this.
    pub hidden_failures: Option<String>,
    /// Line comments that are not dealt with.
    pub comments: Vec<LineComment>,
    pub resolved_comments: Vec<LineComment>,
    /// What the person said to runs, in order.
    pub messages: Vec<Message>,
    /// The branch has moved since the person last answered a gate or asked for changes.
    pub changed_since_review: bool,
    /// Its merge was reverted.
    pub reverted: bool,
    /// The paths in which the branch no longer merges into its target.
    pub conflicts: Vec<String>,
    /// The target has moved since the branch left it.
    pub behind: bool,
    /// The number of the stage that is under way or at its gate.
    pub stage: Option<usize>,
}

fn in_words<S: serde::Serializer>(error: &Option<Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}

impl CriterionView {
    /// A criterion that nothing is known of, at its place in the issue if it has one.
    pub(crate) fn open(criterion: &Criterion, issue: Option<&Issue>) -> Self {
        let place = issue.and_then(|issue| {
            let placed = issue
                .criteria
                .iter()
                .find(|placed| placed.criterion.id == criterion.id)?;
            Some((issue.files[placed.file].name().to_owned(), placed.line))
        });
        let (file, line) = place.unwrap_or_default();

        Self {
            criterion: criterion.clone(),
            state: CriterionState::Open,
            failed_before: None,
            pinned: None,
            evidence: None,
            citations: Vec::new(),
            artifacts: Vec::new(),
            commit: None,
            changed_since_merge: Vec::new(),
            file,
            line,
        }
    }

    /// The state, and a word on a check that noticed nothing.
    pub fn label(&self) -> String {
        match self.pinned {
            Some(false) => format!("{}, caught no wrong version", self.state),
            _ => self.state.to_string(),
        }
    }
}

impl IssueView {
    pub fn proven(&self) -> usize {
        self.criteria
            .iter()
            .filter(|criterion| criterion.state.is_proven())
            .count()
    }

    pub fn count(&self, state: CriterionState) -> usize {
        self.criteria
            .iter()
            .filter(|criterion| criterion.state == state)
            .count()
    }

    /// What the criteria rest on, as in `5 measured, 1 judged by a model`.
    pub fn tally(&self) -> String {
        let counts = [
            (self.count(CriterionState::Measured), "measured"),
            (self.count(CriterionState::Attested), "judged by a model"),
            (self.count(CriterionState::Accepted), "accepted"),
            (self.criteria.len() - self.proven(), "not proven"),
        ];
        let parts = counts.iter().filter(|(count, _)| *count > 0);
        parts
            .map(|(count, words)| format!("{count} {words}"))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The headline, and for work that is done its first doubt.
    pub fn in_brief(&self) -> String {
        super::doubts::after(&self.headline, self.status, &self.doubts)
    }

    /// What was found at single lines of the branch.
    pub fn marks(&self) -> Vec<Mark> {
        Mark::all(
            &self.counterexamples,
            &self.changed_behaviour,
            &self.survivors,
        )
    }

    pub fn unproven(&self) -> String {
        CriterionId::list(
            self.criteria
                .iter()
                .filter(|c| !c.state.is_proven())
                .map(|c| c.criterion.id),
        )
    }
}

impl IssueSnapshot {
    /// The issue may be a buffer that is not saved. Touches no disk.
    pub fn view(&self, issue: &Issue) -> IssueView {
        let state = &self.state;
        let stages = state.plan.frozen.iter().flat_map(|plan| &plan.stages);
        let mut view = IssueView {
            issue: self.id.clone(),
            title: issue.title().map(str::to_owned),
            status: self.status(),
            running: self.running,
            waiting: self.waiting(issue),
            intake: state.dialogue.intake.is_some(),
            headline: String::new(),
            next: None,
            next_action: None,
            tier: state.runs.tier(),
            branch: state.work.branch.as_ref().map(|branch| branch.name.clone()),
            target: state
                .work
                .branch
                .as_ref()
                .map(|branch| branch.target.clone()),
            has_worktree: self.has_worktree,
            merged: self.merged,
            merge_failure: state
                .lifecycle
                .merge_failure()
                .cloned()
                .filter(|_| !self.has_moved_on),
            gate: state.gate().cloned(),
            halt: state
                .lifecycle
                .halt()
                .cloned()
                .filter(|_| state.plan.draft().is_none()),
            usage: self
                .live
                .as_ref()
                .map_or(state.steps.usage, |live| live.usage),
            stages: stages
                .map(|stage| StageView {
                    title: stage.title.clone(),
                    passed: state.stages.passed.contains_key(&stage.key),
                })
                .collect(),
            criteria: issue
                .criteria
                .iter()
                .map(|placed| self.criterion(issue, placed))
                .collect(),
            counterexamples: state.evidence.counterexamples.clone(),
            doubts: Vec::new(),
            caveats: state.caveats.iter().cloned().collect(),
            replaced_checks: state
                .evidence
                .workers_checks
                .iter()
                .filter(|check| check.is_replacement())
                .map(ToString::to_string)
                .collect(),
            direct: state.runs.is_direct(),
            question: blocked(&state.attempt.handoff)
                .filter(|_| state.attempt.phase == Phase::Failed(Failure::Blocked)),
            architect_failure: state.dialogue.failure.clone(),
            plan_at_fault: state.attempt.phase == Phase::Failed(Failure::Plan),
            confined: state.runs.confined,
            hidden_failures: self.hidden_failures.clone(),
            comments: self.comments.clone(),
            resolved_comments: self.resolved_comments.clone(),
            messages: self.messages(),
            changed_since_review: state
                .work
                .reviewed
                .as_ref()
                .is_some_and(|seen| *seen != state.work.head),
            reverted: self.is_reverted,
            conflicts: self.conflicts.clone(),
            behind: self.is_behind,
            stage: state.stage().map(|(number, _)| number.0),
            survivors: state
                .pinning()
                .map(|found| found.survivors.clone())
                .unwrap_or_default(),
            changed_behaviour: state.evidence.changed_behaviour().cloned().collect(),
            changed_tests: state
                .evidence
                .measurement
                .as_ref()
                .map(|found| found.changed_tests.clone())
                .unwrap_or_default(),
        };
        if !self.merged {
            let attested = view
                .criteria
                .iter()
                .filter(|one| one.state == CriterionState::Attested);
            view.doubts = self.doubts(&CriterionId::list(attested.map(|one| one.criterion.id)));
        }
        let (headline, next) = self.headline(issue, &view);
        (view.next, view.next_action) = (next.map(|action| action.command(self.id.as_str())), next);
        view.headline = diablo_base::text::headline(&headline, 200);
        view
    }

    /// Whether the criteria are other than the plan was frozen for. Prose and ticks do not count.
    pub(crate) fn criteria_changed(&self, issue: &Issue) -> bool {
        self.state
            .plan
            .frozen
            .as_ref()
            .is_some_and(|frozen| frozen.criteria != issue.contract())
    }

    fn waiting(&self, issue: &Issue) -> Option<Waiting> {
        let state = &self.state;
        let outgrown = state.lifecycle.done().is_none()
            && !state.runs.verify_only()
            && !issue.criteria.is_empty()
            && self.criteria_changed(issue);
        if self.running {
            None
        } else if self.prd.is_some() {
            Some(Waiting::Prd)
        } else if self.has_draft() || self.plan_is_edited() || outgrown {
            Some(Waiting::Plan)
        } else {
            state.gate().map(|_| Waiting::Stage)
        }
    }

    fn criterion(&self, issue: &Issue, placed: &Placed) -> CriterionView {
        use CriterionState::{Accepted, Open, Stale};
        let (state, criterion) = (&self.state, &placed.criterion);
        let finding = state
            .evidence
            .proof
            .as_ref()
            .and_then(|proof| proof.of(criterion.id));
        let acceptance = state.evidence.accepted.get(&criterion.id);
        let fingerprint = finding
            .is_some()
            .then(|| criterion.fingerprint())
            .or(acceptance.map(|_| criterion.fingerprint()))
            .unwrap_or_default();
        let current = finding.filter(|finding| finding.fingerprint == fingerprint);
        let citations = current
            .map(|finding| finding.citations.clone())
            .unwrap_or_default();
        let mut changed: Vec<_> = citations
            .iter()
            .map(|cited| cited.path.clone())
            .filter(|path| self.changed.contains(path))
            .collect();
        changed.dedup();
        let (shown, evidence) = match (
            acceptance.filter(|acceptance| acceptance.fingerprint == fingerprint),
            current,
        ) {
            (Some(acceptance), _) if !current.is_some_and(|finding| finding.check_failed) => {
                (Accepted, Some(acceptance.evidence()))
            }
            (_, Some(finding))
                if finding.state.is_proven() && !changed.is_empty() && !self.merged =>
            {
                (
                    Stale,
                    Some(format!(
                        "{} changed after it was verified",
                        changed.join(", ")
                    )),
                )
            }
            (_, Some(finding))
                if finding.requirement.is_some()
                    && finding.requirement != issue.requirement_of(placed) =>
            {
                (
                    Stale,
                    Some("its requirement was reworded after it was verified".into()),
                )
            }
            (_, Some(finding)) => (finding.state, Some(finding.evidence.clone())),
            _ if finding.is_some() || acceptance.is_some() => (
                Stale,
                Some("its wording or check changed after it was verified".into()),
            ),
            _ => (Open, None),
        };
        CriterionView {
            criterion: criterion.clone(),
            state: shown,
            failed_before: current.and_then(|finding| finding.failed_before),
            pinned: current.and_then(|finding| finding.pinned),
            evidence,
            citations,
            artifacts: current
                .map(|finding| finding.artifacts.clone())
                .unwrap_or_default(),
            commit: finding
                .and(state.evidence.proof.as_ref())
                .map(|proof| proof.commit.to_string()),
            changed_since_merge: if self.merged { changed } else { Vec::new() },
            file: issue.files[placed.file].name().to_owned(),
            line: placed.line,
        }
    }
}
