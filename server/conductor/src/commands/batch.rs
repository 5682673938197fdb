//! Many issues: which are ready, and running each in a process of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use diablo_base::text::suggestion;
use diablo_host::process::output::Tail;
use diablo_host::process::{Launcher, Process, Purpose, Streams, own_program};
use futures::stream::{FuturesUnordered, StreamExt};

use crate::commands::finished::Finished;
use crate::store::issues::Issues;
use crate::views::snapshot::Snapshots;
use crate::{Conductor, Error, Issue, IssueId, Problem, Result};

/// The issues that can start now, and why the others cannot. Merged ones are in neither.
#[derive(Debug, Clone, Default)]
pub struct Queue {
    pub ready: Vec<IssueId>,
    pub held: Vec<(String, String)>,
}

/// One issue's process.
#[derive(Debug, Clone)]
pub struct Job {
    pub issue: IssueId,
    /// None while it runs.
    pub exit: Option<i32>,
    /// The end of its standard error.
    pub errors: String,
}

/// Blockers that name no issue, or that lead back to where they start.
pub(super) fn blocker_problems(
    issues: &BTreeMap<String, Issue>,
    is_known: impl Fn(&str) -> bool,
) -> Vec<Problem> {
    let edges: BTreeMap<_, _> = issues
        .iter()
        .map(|(name, issue)| (name.as_str(), issue.blockers()))
        .collect();
    // Peel off what waits for nothing, and what nothing waits for, until only cycles are left.
    let mut tangled: BTreeSet<&str> = edges
        .iter()
        .filter(|(_, blockers)| !blockers.is_empty())
        .map(|(name, _)| *name)
        .collect();
    loop {
        let awaited: BTreeSet<_> = tangled
            .iter()
            .flat_map(|name| &edges[name])
            .map(|(blocker, ..)| blocker.as_str())
            .collect();
        let waits = |name: &&str| {
            edges[name]
                .iter()
                .any(|(blocker, ..)| tangled.contains(blocker.as_str()))
        };
        let left: BTreeSet<_> = tangled
            .iter()
            .copied()
            .filter(|name| awaited.contains(name) && waits(name))
            .collect();
        if std::mem::replace(&mut tangled, left).len() == tangled.len() {
            break;
        }
    }

    let labels = edges
        .iter()
        .flat_map(|(name, blockers)| blockers.iter().map(move |blocker| (*name, blocker)));
    let problems = labels.filter_map(|(name, (blocker, file, label))| {
        let (code, message) = if !issues.contains_key(blocker) && !is_known(blocker) {
            let nearest = suggestion(blocker, issues.keys().map(String::as_str));
            (
                "unknown-blocker",
                format!("there is no issue `{blocker}`. {nearest}Correct or remove it."),
            )
        } else if tangled.contains(name) && tangled.contains(blocker.as_str()) {
            let circle = tangled.iter().copied().collect::<Vec<_>>().join(", ");
            (
                "blocker-cycle",
                format!("these block each other in a cycle: {circle}. Remove one `Blocked by:`."),
            )
        } else {
            return None;
        };
        Some(file.source.error(code, label.span.clone(), message))
    });
    problems.collect()
}

part! {
    /// Runs many issues.
    pub Batch of Conductor
}

impl Batch<'_> {
    /// A label, a run at work, a wait for a person or an unmerged blocker holds an issue back.
    pub async fn queue(&self) -> Result<Queue> {
        let (config, project) = (self.config()?, &self.project);
        let (mut queue, mut issues) = (Queue::default(), BTreeMap::new());
        for name in Issues(project).issue_names() {
            match IssueId::new(&name).and_then(|id| Issues(project).issue(&id)) {
                Ok(issue) => drop(issues.insert(name, issue)),
                Err(error) => queue.held.push((name, error.cause)),
            }
        }

        let is_known = |name: &str| Issues(project).find_issue(name).is_ok();
        Problem::refuse(
            &blocker_problems(&issues, is_known),
            "No issue was started.",
        )?;

        for (name, issue) in &issues {
            let id = IssueId::new(name)?;
            let snapshot = match Snapshots(project).snapshot(&id) {
                Ok(snapshot) => snapshot,
                Err(error) => {
                    queue.held.push((name.clone(), error.cause));
                    continue;
                }
            };
            if issue.holding_label().is_none()
                && Finished(self).has_landed(&config, &snapshot).await?
            {
                continue;
            }

            let view = snapshot.view(issue);
            let mut reason = match issue.holding_label() {
                Some(label) => Some(format!("labelled {label}")),
                None if snapshot.state.runs.tier().is_none()
                    && Issues(project).is_finished_elsewhere(&id) =>
                {
                    Some("its tasks are all done".into())
                }
                None if snapshot.state.runs.is_wish && snapshot.state.runs.tier().is_none() => {
                    Some("its work was thrown away".into())
                }
                None if !issue.is_idea()
                    && let Err(errors) = Problem::refuse(&issue.problems, "") =>
                {
                    Some(format!(
                        "it has errors: {}",
                        errors.cause.replace('\n', "; ")
                    ))
                }
                None => (view.running
                    || view.waiting.is_some()
                    || snapshot.state.lifecycle.done().is_some()
                    || issue.is_idea())
                .then_some(view.headline),
            };
            for (blocker, ..) in issue.blockers() {
                if reason.is_none() && !Finished(self).has_landed_by_name(&config, &blocker).await {
                    reason = Some(format!("blocked by {blocker}, which is not merged"));
                }
            }

            match reason {
                Some(reason) => queue.held.push((name.clone(), reason)),
                None => queue.ready.push(id),
            }
        }

        Ok(queue)
    }

    /// Runs this program with `arguments(issue)` for each ready issue, `jobs` at a time, and for
    /// each that becomes ready meanwhile. `report` hears when one starts and when it ends.
    /// Returns those that `max_cost`, in US dollars, left nothing for.
    pub async fn run_all(
        &self,
        jobs: usize,
        max_cost: Option<f64>,
        arguments: impl Fn(&IssueId) -> Vec<String>,
        mut report: impl FnMut(Job),
    ) -> Result<Vec<IssueId>> {
        let config = self.config()?;
        let mut waiting = self.queue().await?.ready;
        let (mut left, mut promised) = (max_cost, BTreeMap::new());
        let (mut started, mut running) = (BTreeSet::new(), FuturesUnordered::new());

        loop {
            waiting.retain(|id| !started.contains(id) && !self.cancel.is_cancelled());
            // Those that start together share what is neither spent nor promised.
            let starting = waiting.len().min(jobs.max(1) - running.len());
            let share = left.map(|left| left / starting.max(1) as f64);
            for issue in waiting
                .iter()
                .take(starting)
                .filter(|_| share.is_none_or(|share| share > 0.0))
                .cloned()
            {
                left = left.zip(share).map(|(left, share)| left - share);
                promised.insert(issue.clone(), self.cost_of(&issue) + share.unwrap_or(0.0));
                let words = arguments(&issue)
                    .into_iter()
                    .chain(share.map(|share| format!("--max-cost={share}")))
                    .collect();
                started.insert(issue.clone());
                report(Job {
                    issue: issue.clone(),
                    exit: None,
                    errors: String::new(),
                });
                running.push(self.job(self.launcher(&config), words, issue));
            }

            let Some(job) = running.next().await else {
                break;
            };
            let job = job?;
            left = left.map(|left| left + promised[&job.issue] - self.cost_of(&job.issue));
            report(job);

            if config.integration.auto_merge && !self.cancel.is_cancelled() {
                // A merge may have freed a blocked issue.
                // A broken edit meanwhile must not stop those at work.
                waiting = self.queue().await.map_or(waiting, |queue| queue.ready);
            }
        }

        if self.cancel.is_cancelled() {
            Err(Error::interrupted())
        } else {
            Ok(waiting)
        }
    }

    fn cost_of(&self, id: &IssueId) -> f64 {
        let snapshot = Snapshots(&self.project).snapshot(id).ok();
        snapshot
            .and_then(|found| found.state.steps.usage.cost_usd)
            .unwrap_or(0.0)
    }

    /// An interrupt becomes a request to cancel, so the child can stop in order.
    pub(super) async fn job(
        &self,
        launcher: Launcher,
        arguments: Vec<String>,
        issue: IssueId,
    ) -> Result<Job> {
        let process = Process::new(Purpose::Conductor, own_program()?, self.project.root())
            .args(self.is_unconfined.then_some("--no-sandbox"))
            .args(arguments)
            .within(Duration::MAX);
        let (mut child, pipes) = launcher
            .uninterruptible()
            .spawn(&process, Streams::Separate)?;
        let reading = async { tokio::join!(Tail::of(pipes.stdout), Tail::of(pipes.stderr)).1 };

        let asked_to_stop = async {
            self.cancel.cancelled().await;
            // Asked, so that it ends its step and its log in order.
            // One that holds no lock yet is just ended.
            let _ = self.cancel(&issue).await;
        };
        let ended = tokio::select! {
            ended = child.finish(reading) => ended?,
            () = asked_to_stop => None,
        };
        child.stop().await;

        let (exit, errors) = ended.map_or((130, String::new()), |(status, errors)| {
            (status.code().unwrap_or(1), errors)
        });
        Ok(Job {
            issue,
            exit: Some(exit),
            errors,
        })
    }
}
