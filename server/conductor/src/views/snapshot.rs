//! What the disk and git say about an issue at one moment.
//! Views are then made from it with no further I/O.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use diablo_base::text::{fingerprint, headline};
use diablo_base::{Action, hint};
use diablo_core::history::event::{FrozenPlan, Status};
use diablo_core::history::narrate::count;
use diablo_core::history::report::Tally;
use diablo_core::history::state::State;
use diablo_core::stored;
use diablo_host::files::read_text;
use diablo_host::git::read::Reader;
use diablo_host::lock::Lock;

use crate::store::comments::{Comments, LineComment};
use crate::store::forks::Forks;
use crate::store::inbox::Inbox;
use crate::store::issues::Issues;
use crate::store::project::PRD;
use crate::{
    Error, Follower, IssueId, Live, Plan, Problem, Project, Report, Result, SCRATCH, TierReport,
    Turn,
};

/// A plan or a PRD as it is on disk.
#[derive(Debug, Clone, PartialEq, Eq)]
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
pub struct IssueSnapshot {
    pub id: IssueId,
    pub running: bool,
    pub live: Option<Live>,
    pub plan: Option<Draft>,
    /// Only while an intake waits for its approval.
    pub prd: Option<Draft>,
    /// One that the person has rejected, and may still approve.
    pub rejected_prd: Option<Draft>,
    pub(crate) state: State,
    pub(crate) has_worktree: bool,
    pub(crate) merged: bool,
    /// Cited files that differ now: on the branch, or on the target once merged.
    pub(crate) changed: BTreeSet<String>,
    /// The paths in which the branch no longer merges.
    pub(crate) conflicts: Vec<String>,
    /// The target has commits that the branch lacks.
    pub(crate) is_behind: bool,
    /// The target has the branch's commits and none of their changes.
    pub(crate) is_reverted: bool,
    pub(crate) hidden_failures: Option<String>,
    pub(crate) comments: Vec<LineComment>,
    pub(crate) resolved_comments: Vec<LineComment>,
    /// What a halt or a failed merge rested on has changed.
    pub(crate) has_moved_on: bool,
    /// The commits that the branch has gained since it was done.
    pub(crate) unjudged: Vec<String>,
    /// The paths of a done issue's worktree that are not committed.
    pub(crate) uncommitted: Vec<String>,
    /// What the person has said, and no run has taken in.
    pub(crate) queued: Vec<String>,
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

    /// Whether it has been through final verification.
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
                .map_or(self.state.plan.frozen.is_some(), |draft| draft.pending)
    }

    /// Whether a negotiation has begun, with or without a draft to show for it.
    pub fn is_negotiating(&self) -> bool {
        self.state.plan.draft().is_some()
    }

    pub fn has_work_to_discard(&self) -> bool {
        let has_begun = self.state.work.branch.is_some() && self.state.runs.tier().is_some();
        has_begun && !self.running && !self.merged && !self.is_reverted
    }

    /// What throwing the work away deletes.
    pub fn what_is_discarded(&self, project: &Project) -> String {
        let reader = project.reader().ok();
        let branch = self
            .state
            .work
            .branch
            .as_ref()
            .zip(reader)
            .and_then(|(branch, reader)| {
                let tip = reader.branch_tip(&branch.name)?;
                let commits = reader.subjects(&reader.base_of(branch, &tip), &tip).len();
                Some(format!(
                    "the branch {} with {}",
                    branch.name,
                    count(commits, "commit")
                ))
            });
        let edits = uncommitted(project.paths(&self.id).worktree());
        let edits = (!edits.is_empty())
            .then(|| format!("uncommitted edits to {}", headline(&edits.join(", "), 300)));
        let plan = self.plan.as_ref().map(|_| "the plan".to_owned());

        let parts = [branch, edits, plan, Some("the worktree".into())];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    /// Whether a command that failed fails on the base too, where no Worker can mend it.
    pub fn is_red_on_base(&self) -> bool {
        let mut runs = self
            .state
            .evidence
            .measurement
            .iter()
            .flat_map(|found| &found.commands);
        runs.any(|run| run.fails_on_base == Some(true))
    }

    /// A plan that nobody has approved: under negotiation,
    /// or found on disk with no record of who wrote it.
    pub(crate) fn has_draft(&self) -> bool {
        let state = &self.state;
        let unrecorded =
            self.plan.is_some() && state.plan.frozen.is_none() && state.runs.tier().is_none();
        let is_written = state
            .plan
            .draft()
            .is_some_and(|draft| draft.text.is_some() || self.plan.is_some());
        is_written || unrecorded
    }

    /// Whether there is a draft, or an edit to the frozen plan, to drop.
    pub fn can_discard_plan(&self) -> bool {
        self.has_draft() || self.plan_is_edited()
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

    /// Work from `do --here` stands on files that the person never committed.
    pub(crate) fn require_a_branch_of_commits(&self) -> Result<()> {
        match self.state.runs.here {
            None => Ok(()),
            Some(_) => Err(Error::refused(
                format!(
                    "{} started from your uncommitted work, which its branch holds too",
                    self.id
                ),
                hint!(
                    self.id,
                    Action::Merge,
                    " puts its change into your working tree."
                ),
            )),
        }
    }

    pub(crate) fn status(&self) -> Status {
        self.state.status()
    }
}

fn uncommitted(worktree: &Path) -> Vec<String> {
    let reader = worktree
        .join(".git")
        .is_file()
        .then(|| Reader::discover(worktree))
        .flatten();
    reader.map_or(Vec::new(), |reader| {
        reader.uncommitted(
            &std::fs::read_to_string(reader.git_dir.join("diablo-exclude")).unwrap_or_default(),
        )
    })
}

part! {
    /// Reads how issues stand.
    pub Snapshots of Project
}

impl Snapshots<'_> {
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
        let reader = OnceCell::new();
        self.completed(self.snapshot_with(id, &reader)?, &reader)
    }

    /// Adds what takes more reading than a list of many issues can afford for each.
    pub(crate) fn completed(
        &self,
        mut snapshot: IssueSnapshot,
        reader: &OnceCell<Option<Reader>>,
    ) -> Result<IssueSnapshot> {
        let id = &snapshot.id.clone();
        snapshot.queued = Inbox::of(&self.paths(id))
            .waiting()
            .into_iter()
            .map(|(_, text)| text)
            .collect();
        (snapshot.comments, snapshot.resolved_comments) =
            Comments::of(&self.paths(id)).all(&snapshot.state)?;

        if snapshot
            .state
            .evidence
            .checks
            .as_ref()
            .is_some_and(|checks| checks.hidden.contains(&false))
        {
            snapshot.hidden_failures = diablo_proof::hidden::failures(&self.paths(id).hidden());
        }

        let branch = snapshot
            .state
            .work
            .branch
            .as_ref()
            .filter(|_| !snapshot.merged && !snapshot.running);
        if let Some(branch) = branch
            && let Some(reader) = reader.get_or_init(|| self.reader().ok())
            && let Some((tip, target)) = reader
                .branch_tip(&branch.name)
                .zip(reader.branch_tip(&branch.target))
            && tip != branch.base
        {
            if let Some(done) = snapshot.state.lifecycle.done() {
                snapshot.unjudged = if *done == tip {
                    Vec::new()
                } else {
                    reader.subjects(done, &tip)
                };
                snapshot.uncommitted = uncommitted(self.paths(id).worktree());
            }
            let (work, failure) = (
                &snapshot.state.work,
                snapshot.state.lifecycle.merge_failure(),
            );
            snapshot.has_moved_on = match failure.zip(work.failed_merge_stamp.as_ref()) {
                Some((error, stamp)) => {
                    *stamp != super::landed::merge_stamp(reader, branch, &error.cause)
                }
                None => failure.is_none() && tip != work.head,
            };
            let is_in_target = reader.is_ancestor(&tip, &target);
            snapshot.is_reverted =
                is_in_target && super::landed::is_undone(reader, &snapshot.state, &target);
            if target != reader.base_of(branch, &tip) && snapshot.state.runs.here.is_none() {
                snapshot.is_behind = !is_in_target;
                snapshot.conflicts = reader.conflicts(&tip, &target).unwrap_or_default();
            }
        }
        Ok(snapshot)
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
        let mut state = Follower::state_of(&paths.log())?;
        if !running {
            state.keep_done();
        }

        let reader = || reader.get_or_init(|| self.reader().ok()).as_ref();
        let (merged, changed) = state
            .evidence
            .proof
            .as_ref()
            .and_then(|_| {
                Some(super::landed::ask_git(
                    reader()?,
                    &self.qualified(id),
                    &state,
                ))
            })
            .unwrap_or_default();

        // While an agent is at work, it may be in any state.
        let plan = Draft::read(paths.plan())
            .or_else(|error| if running { Ok(None) } else { Err(error) })?;
        let has_worktree = plan.is_some() || paths.worktree().exists();
        let intake = state.dialogue.intake.as_ref().filter(|intake| {
            intake.last_prd.is_some() && intake.approved_prd.is_none() && !intake.discussion.pending
        });
        let shown = intake
            .map(|_| Draft::read(self.prd(id)))
            .transpose()?
            .flatten();
        let (prd, rejected_prd) =
            match intake.is_some_and(|intake| intake.discussion.text.is_some()) {
                true => (shown, None),
                false => (None, shown),
            };
        if let Some(plan) = plan.as_ref().filter(|_| state.updated.is_none()) {
            self.import_plan(id, plan, &mut state);
        }

        Ok(IssueSnapshot {
            id: id.clone(),
            running,
            live: running.then(|| self.live(id)).flatten(),
            plan,
            prd,
            rejected_prd,
            has_worktree,
            merged,
            changed,
            conflicts: Vec::new(),
            is_behind: false,
            is_reverted: false,
            hidden_failures: None,
            comments: Vec::new(),
            resolved_comments: Vec::new(),
            has_moved_on: false,
            unjudged: Vec::new(),
            uncommitted: Vec::new(),
            queued: Vec::new(),
            state,
        })
    }

    /// Takes a sound plan that was approved before there was a log as frozen. The first command to
    /// write a log records that.
    fn import_plan(&self, id: &IssueId, draft: &Draft, state: &mut State) {
        let stored = std::fs::read(self.paths(id).status_file()).unwrap_or_default();
        if stored::typescript_approved_the_plan(&stored)
            && let Ok(issue) = Issues(self).issue(id)
            && !Plan::of(&issue, "plan", &draft.text)
                .problems
                .iter()
                .any(Problem::is_error)
        {
            state.freeze(&FrozenPlan::new(&draft.text, &issue, true));
        }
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
