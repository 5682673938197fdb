//! What the disk and git say about an issue at one moment.
//! Views are then made from it with no further I/O.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use diablo_core::history::event::Status;
use diablo_core::history::report::Tally;
use diablo_core::history::state::State;
use diablo_core::id::CommitId;
use diablo_core::text::fingerprint;

use crate::git::read::Reader;
use crate::store::files::read_text;
use crate::store::lock::Lock;
use crate::store::project::PRD;
use crate::{Follower, IssueId, Live, Project, Report, Result, SCRATCH, TierReport, Turn};

/// A plan or a PRD as it is on disk.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draft {
    pub path: PathBuf,
    pub text: String,
    /// An approval that carries this cannot land on other bytes.
    pub hash: String,
}

impl Draft {
    pub(crate) fn read(path: PathBuf) -> Result<Option<Self>> {
        Ok(read_text(&path)?.map(|text| Self {
            hash: fingerprint(&text),
            path,
            text,
        }))
    }
}

/// Everything that a view needs besides the issue's own files.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct IssueSnapshot {
    pub id: IssueId,
    pub running: bool,
    pub live: Option<Live>,
    pub plan: Option<Draft>,
    /// Only while an intake waits for its approval.
    pub prd: Option<Draft>,
    pub(crate) state: State,
    /// The TypeScript Diablo approved the plan, and there is no log of it.
    pub(crate) approved_before_logs: bool,
    pub(crate) has_worktree: bool,
    pub(crate) merged: bool,
    /// Cited files that differ now: on the branch, or on the target once merged.
    pub(crate) changed: BTreeSet<String>,
}

impl IssueSnapshot {
    pub fn turns(&self) -> Vec<Turn> {
        self.state
            .dialogue
            .turns
            .iter()
            .map(|(_, turn)| turn.clone())
            .collect()
    }

    /// Whether a commit could change how the issue stands.
    pub fn has_proof(&self) -> bool {
        self.state.evidence.proof.is_some()
    }

    /// Whether the Architect has a turn to take with nothing more said, as after one that failed.
    pub fn architect_is_next(&self) -> bool {
        let intake = self
            .state
            .dialogue
            .intake
            .as_ref()
            .is_some_and(|intake| intake.discussion.pending || intake.approved_prd.is_some());
        intake
            || self
                .state
                .plan
                .draft()
                .map_or(self.state.plan.frozen.is_some(), |draft| {
                    draft.pending || draft.text.is_none()
                })
    }

    /// A plan that nobody has approved: under negotiation,
    /// or found on disk with no record of who wrote it.
    pub(crate) fn has_draft(&self) -> bool {
        let state = &self.state;
        let unrecorded = self.plan.is_some()
            && state.plan.frozen.is_none()
            && state.runs.tier().is_none()
            && !self.approved_before_logs;
        state.plan.draft().is_some() || unrecorded
    }

    /// While a run is at work, the guards see to the plan.
    pub(crate) fn plan_is_edited(&self) -> bool {
        let differs = self
            .state
            .plan
            .frozen
            .as_ref()
            .zip(self.plan.as_ref())
            .is_some_and(|(frozen, plan)| frozen.text != plan.text);
        differs && !self.running && !self.merged
    }

    pub(crate) fn status(&self) -> Status {
        if self.approved_before_logs {
            Status::Planned
        } else {
            self.state.status()
        }
    }
}

/// Whether a done branch is in its target,
/// and which of the cited files have changed since they were cited.
pub(crate) fn ask_git(reader: &Reader, state: &State) -> (bool, BTreeSet<String>) {
    let Some((branch, proof)) = state
        .work
        .branch
        .as_ref()
        .zip(state.evidence.proof.as_ref())
    else {
        return Default::default();
    };

    let (tip, target) = (
        reader.branch_tip(&branch.name),
        reader.branch_tip(&branch.target),
    );
    let changed_at = |commit: Option<&CommitId>| -> BTreeSet<String> {
        let Some(commit) = commit.filter(|commit| **commit != proof.commit) else {
            return BTreeSet::new();
        };
        let cited: BTreeSet<_> = proof
            .criteria
            .iter()
            .flat_map(|finding| &finding.citations)
            .map(|cited| (&cited.path, &cited.blob))
            .collect();
        let changed = cited
            .into_iter()
            .filter(|(path, blob)| reader.blob(commit, path).as_ref() != Some(blob));
        changed.map(|(path, _)| path.clone()).collect()
    };

    let in_target = |commit: &CommitId| {
        target
            .as_ref()
            .is_some_and(|target| reader.is_ancestor(commit, target))
    };
    let merged = match (state.lifecycle.merged(), state.lifecycle.done(), &tip) {
        // A merge can be undone, and can be made again while the branch is there.
        (Some(commit), ..) if tip.is_none() || in_target(commit) => true,
        (_, None, _) => false,
        (_, Some(done), None) => in_target(done),
        // A branch that was rebased into its target has the cited files.
        // One that was reset to it does not.
        (_, Some(done), Some(tip)) => {
            in_target(tip)
                && (in_target(done) || (*tip != branch.base && changed_at(Some(tip)).is_empty()))
        }
    };

    (
        merged,
        changed_at(if merged {
            target.as_ref()
        } else {
            tip.as_ref()
        }),
    )
}

impl Project {
    pub(crate) fn prd(&self, id: &IssueId) -> PathBuf {
        self.root().join(SCRATCH).join(id.as_str()).join(PRD)
    }

    pub fn is_running(&self, id: &IssueId) -> bool {
        Lock::is_held(&self.paths(id).lock())
    }

    /// What the step in flight is doing.
    pub fn live(&self, id: &IssueId) -> Option<Live> {
        Live::read(&self.paths(id).live())
    }

    pub fn snapshot(&self, id: &IssueId) -> Result<IssueSnapshot> {
        self.snapshot_with(id, &OnceCell::new())
    }

    /// The earlier name of [`Self::snapshot`].
    pub fn standing(&self, id: &IssueId) -> Result<IssueSnapshot> {
        self.snapshot(id)
    }

    /// `reader` is opened when git is first needed, and can serve many issues.
    pub(crate) fn snapshot_with(
        &self,
        id: &IssueId,
        reader: &OnceCell<Option<Reader>>,
    ) -> Result<IssueSnapshot> {
        // The lock first: a run that ends in between then looks busy for a moment,
        // and never killed.
        let running = self.is_running(id);
        self.read_snapshot(id, running, reader)
    }

    /// Asks git only about an issue that has a proof.
    pub(crate) fn read_snapshot(
        &self,
        id: &IssueId,
        running: bool,
        reader: &OnceCell<Option<Reader>>,
    ) -> Result<IssueSnapshot> {
        let paths = self.paths(id);
        let state = Follower::state_of(&paths.log())?;

        let reader = || reader.get_or_init(|| self.reader().ok()).as_ref();
        let (merged, changed) = state
            .evidence
            .proof
            .as_ref()
            .and_then(|_| Some(ask_git(reader()?, &state)))
            .unwrap_or_default();

        // While an agent is at work, it may be in any state.
        let plan = Draft::read(paths.plan())
            .or_else(|error| if running { Ok(None) } else { Err(error) })?;
        let has_worktree = plan.is_some() || paths.worktree().exists();
        let awaits_prd =
            state.dialogue.intake.as_ref().is_some_and(|intake| {
                intake.discussion.text.is_some() && !intake.discussion.pending
            });
        let was_planned = || {
            let stored = std::fs::read(paths.status_file())
                .ok()
                .and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok());
            stored.is_some_and(|stored| stored["status"] == "planned")
        };

        Ok(IssueSnapshot {
            id: id.clone(),
            running,
            live: running.then(|| self.live(id)).flatten(),
            approved_before_logs: state.updated.is_none() && plan.is_some() && was_planned(),
            plan,
            prd: if awaits_prd {
                Draft::read(self.prd(id))?
            } else {
                None
            },
            has_worktree,
            merged,
            changed,
            state,
        })
    }

    pub fn report(&self, id: &IssueId) -> Result<Report> {
        let mut tally = Tally::default();
        Follower::new(&self.paths(id).log())
            .advance(|_, record| tally.add(record))
            .map(|()| tally.report)
    }

    /// The tiers side by side, over every log in the repository.
    pub fn compare_tiers(&self) -> Result<Vec<TierReport>> {
        let folders = std::fs::read_dir(self.state_folder())
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_dir());
        let ids = folders.filter_map(|entry| IssueId::new(entry.file_name().to_str()?).ok());
        Ok(TierReport::compare(
            &ids.map(|id| self.report(&id)).collect::<Result<Vec<_>>>()?,
        ))
    }
}
