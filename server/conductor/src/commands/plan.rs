//! Negotiating a plan with the Architect.

use diablo_base::{Action, hint};
use diablo_core::history::event::{Event, Topic};
use diablo_core::history::next::Goal;
use diablo_host::files;

use super::checked_message;
use crate::driver::brief::Material;
use crate::driver::{drive, freeze};
use crate::store::issues::Issues;
use crate::{Conductor, Edit, Error, IssueId, Outcome, Plan, Problem, Result, Role};

part! {
    /// Negotiates a plan.
    pub Planning of Conductor
}

impl Planning<'_> {
    /// Opens the draft, and has the Architect answer `message` and any `>> ` comments in the plan.
    /// With nothing to answer and a plan to show, no model is called.
    pub async fn plan(
        &self,
        id: &IssueId,
        message: Option<&str>,
        model: Option<&str>,
    ) -> Result<Outcome> {
        let (mut config, issue, snapshot) = (
            self.config()?,
            Issues(&self.project).sound_issue(id)?,
            self.idle(id).await?,
        );
        let state = &snapshot.state;
        if snapshot.merged {
            return Err(super::merged_already(id));
        }

        let comments = snapshot
            .plan
            .as_ref()
            .map(|plan| Plan::parse("plan", &plan.text, &[]).comments)
            .unwrap_or_default();
        let said = message
            .map(checked_message)
            .transpose()?
            .into_iter()
            .chain(comments.iter().map(|comment| comment.message.clone()));
        let said = Some(said.collect::<Vec<_>>().join("\n\n")).filter(|said| !said.is_empty());

        let ask = match state.plan.draft() {
            Some(draft) => draft.pending || (draft.text.is_none() && snapshot.plan.is_none()),
            None => {
                (snapshot.plan.is_none() && state.plan.frozen.is_none())
                    || state.lifecycle.halt().is_some()
                    || snapshot.criteria_changed(&issue)
            }
        };

        config.resolve_roles(
            &model
                .map(|model| (Role::Architect, model.to_owned()))
                .into_iter()
                .collect(),
        );
        let material = Material::gather(&self.project, &config, issue.clone())?;
        let agents = self
            .agents(
                &config,
                if ask || said.is_some() {
                    &[Role::Architect]
                } else {
                    &[]
                },
            )
            .await?;

        let mut session = self.session(&snapshot, config).await?;
        if state.plan.draft().is_none_or(|draft| ask && !draft.pending) {
            session.record(Event::PlanOpened { ask })?;
        }
        if let Some(text) = said {
            session.record(Event::Said {
                topic: Topic::Plan,
                text,
            })?;
        }

        // The comments are in the log now, so they can leave the plan.
        if let Some(plan) = snapshot.plan.as_ref().filter(|plan| {
            !comments.is_empty()
                && files::read_text(&plan.path).is_ok_and(|now| now.as_ref() == Some(&plan.text))
        }) {
            let cuts = comments.into_iter().map(|comment| Edit {
                span: comment.span,
                text: String::new(),
            });
            files::replace(&plan.path, Edit::apply(&plan.text, cuts.collect()))?;
        }

        drive(&mut session, Goal::Negotiate, material, agents).await
    }

    /// Freezes the plan on disk, for the criteria as they are.
    /// `hash` is that of the draft the person was shown.
    pub async fn approve_plan(&self, id: &IssueId, hash: Option<&str>) -> Result<()> {
        let (issue, snapshot) = (Issues(&self.project).sound_issue(id)?, self.idle(id).await?);
        let state = &snapshot.state;
        let Some(text) = snapshot
            .plan
            .as_ref()
            .map(|plan| &plan.text)
            .or(state.plan.latest_text())
        else {
            return Err(Error::refused(
                format!("{id} has no plan to approve"),
                hint!(id, "Use ", Action::Plan, "."),
            ));
        };

        let is_settled = !snapshot.has_draft()
            && !snapshot.plan_is_edited()
            && !snapshot.criteria_changed(&issue);
        if hash.is_some_and(|hash| hash != diablo_base::text::fingerprint(text)) {
            return Err(Error::refused(
                "the plan has changed since you saw it",
                "Read it again, then approve.",
            ));
        } else if is_settled
            && state.plan.frozen.as_ref().is_some_and(|plan| plan.approved)
            && state.lifecycle.halt().is_none()
        {
            return Err(Error::refused(
                format!("the plan of {id} is approved already"),
                hint!(id, "Use ", Action::Run, "."),
            ));
        }

        let name = self.project.display(&self.project.paths(id).plan());
        let plan = Plan::of(&issue, &name, text);
        Problem::refuse(
            &plan.problems,
            hint!(
                id,
                "Correct the plan, or ask the Architect to with ",
                Action::Plan,
                "."
            ),
        )?;
        if let Some(comment) = plan.comments.first() {
            let line = text[..comment.span.start].matches('\n').count() + 1;
            let hint = hint!(
                id,
                "Send it to the Architect with ",
                Action::Plan,
                ", or delete it."
            );
            return Err(Error::refused(
                format!("{name}:{line}: the plan still holds a `>> ` comment"),
                hint,
            ));
        }

        freeze(
            &mut self.session(&snapshot, self.config()?).await?,
            text,
            &issue,
            true,
        )
    }

    /// Drops the draft. A plan that was frozen before comes back;
    /// the draft's text is kept beside the log.
    pub async fn discard_plan(&self, id: &IssueId) -> Result<()> {
        let snapshot = self.idle(id).await?;
        if !snapshot.has_draft() && !snapshot.plan_is_edited() {
            return Err(Error::refused(
                format!("{id} has no draft plan"),
                hint!(id, "See ", Action::Status, "."),
            ));
        }

        let mut session = self.session(&snapshot, self.config()?).await?;
        if let Some(plan) = &snapshot.plan {
            files::replace(
                &session.context.paths.state().join("discarded-plan.md"),
                &plan.text,
            )?;
            match &snapshot.state.plan.frozen {
                Some(frozen) => files::replace(&plan.path, &frozen.text)?,
                None => files::remove(&plan.path)?,
            }
        }
        session.record(Event::PlanDiscarded)
    }
}
