//! `run`, `approve` and `verify`: the commands that open a run.

pub(crate) mod opening;
pub(crate) mod request;

use opening::Opening;
use request::{Request, Requests, RunOptions};

use diablo_base::{Action, Hint, hint};
use diablo_core::config::policy::Policy;
use diablo_core::history::event::{Event, RunCommand};
use diablo_core::history::state::{Failure, Landing, Phase};

use super::checked_message;
use super::finished::merge_unasked;
use crate::store::comments::Comments;
use crate::store::inbox::Inbox;
use crate::{Conductor, Error, IssueId, Outcome, Result, Tier};

part! {
    /// Opens runs.
    pub Runs of Conductor
}

impl Runs<'_> {
    /// Starts the issue, or goes on from its log.
    pub async fn run(&self, id: &IssueId, options: &RunOptions) -> Result<Outcome> {
        let mut request = Requests(self).request(RunCommand::Run, id, options).await?;
        let Request {
            snapshot,
            issue,
            config,
            ..
        } = &request;
        let state = &snapshot.state;
        let note = options.note.as_deref().map(checked_message).transpose()?;
        let paths = self.project.paths(id);
        let comments = super::review::sending(&Comments::of(&paths).standing(state)?)
            .filter(|_| !snapshot.merged);
        let answers: Vec<_> = note
            .map(|text| Event::Note { text })
            .into_iter()
            .chain(comments)
            .collect();
        let has_words =
            !answers.is_empty() || (!snapshot.merged && !Inbox::of(&paths).waiting().is_empty());

        let view = snapshot.view(issue);
        if snapshot.merged && (has_words || !view.unproven().is_empty()) {
            return Err(super::merged_already(id));
        } else if state.lifecycle.done().is_some()
            && !has_words
            && !snapshot.has_draft()
            && view.unproven().is_empty()
        {
            // A crash may have come between the done gate and the end of the run.
            let is_owed = !snapshot.merged
                && state.lifecycle.landing() == Some(&Landing::Untried)
                && (config.integration.auto_merge || state.runs.here.is_some());
            let is_retargeted = state
                .work
                .branch
                .iter()
                .zip(&options.target)
                .any(|(branch, target)| branch.target != *target);
            if (is_retargeted || !options.drop_cases.is_empty()) && !snapshot.merged {
                request.command = RunCommand::Verify;
                return Opening(self).open_run(request).await;
            }
            let is_untidy = snapshot.merged && state.lifecycle.merged().is_none();
            if state.runs.open.is_some()
                || is_owed
                || is_untidy
                || self.project.landing_mark().exists()
            {
                let mut session = self.session(snapshot, config.clone()).await?;
                if is_owed {
                    return merge_unasked(&mut session, issue).await;
                } else if snapshot.merged {
                    session.context.lab().remove().await?;
                }
            }
            return Ok(Outcome::Done);
        }
        request.admit().map_err(|error| match error.hint.clone() {
            Some(hint)
                if options.tier == Some(Tier::Strict)
                    && hint.actions().all(|one| one != Action::RunStrict) =>
            {
                let then = hint!(id, " Then ", Action::RunStrict, ".");
                error.hint(Hint::about(id, [hint.parts, then.parts].concat()))
            }
            _ => error,
        })?;
        if state.lifecycle.done().is_some() && !has_words {
            return Err(Error::refused(
                format!(
                    "{id} was done, and its proof of {} is stale",
                    view.unproven()
                ),
                hint!(id, "Use ", Action::Verify, "."),
            ));
        } else if state.attempt.phase == Phase::Failed(Failure::Plan) && !has_words {
            let hint = hint!(
                id,
                "Amend it with ",
                Action::Plan,
                ", or tell the Worker how to go on with ",
                Action::Answer,
                "."
            );
            return Err(Error::refused(
                "the last run halted because the plan is at fault",
                hint,
            ));
        } else if state.gate().is_some()
            && !has_words
            && Policy::of(request.tier, config).gate
            && state.runs.open.is_none()
        {
            return Ok(Outcome::Waiting);
        }
        request.answers = answers;
        Opening(self).open_run(request).await
    }

    /// Approves the waiting gate and goes on. `gate` is its id, when the person was shown one.
    pub async fn approve(&self, id: &IssueId, gate: Option<&str>) -> Result<Outcome> {
        let mut request = Requests(self)
            .request(RunCommand::Approve, id, &RunOptions::default())
            .await?;
        let gate = super::answers::waiting_gate(&request.snapshot, gate)?;
        request.admit()?;
        request.answers.push(Event::GateAnswer {
            gate,
            approved: true,
            note: None,
        });
        Opening(self).open_run(request).await
    }

    /// Repeats final verification alone, against the criteria as they are now.
    pub async fn verify(&self, id: &IssueId) -> Result<Outcome> {
        let request = Requests(self)
            .request(RunCommand::Verify, id, &RunOptions::default())
            .await?;
        let state = &request.snapshot.state;
        if request.snapshot.merged {
            return Err(Error::refused(
                format!("{id} is merged already"),
                hint!(id, Action::Status, " shows its proof."),
            ));
        } else if !state.is_built() {
            return Err(Error::refused(
                format!("{id} has stages that have not passed"),
                hint!(id, "Use ", Action::Run, "."),
            ));
        }
        request.admit()?;
        Opening(self).open_run(request).await
    }
}
