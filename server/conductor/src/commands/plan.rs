//! Negotiating a plan with the Architect.

use super::spoken;
use crate::driver::brief::Material;
use crate::driver::freeze;
use crate::history::event::{Event, Topic};
use crate::history::next::Goal;
use crate::store::files;
use crate::{Conductor, Edit, Error, IssueId, Outcome, Plan, Problem, Result, Role};

impl Conductor {
    /// Opens the draft, and has the Architect answer `message` and any `>> ` comments in the plan. With nothing to
    /// answer and a plan to show, no model is called.
    pub async fn plan(&self, id: &IssueId, message: Option<&str>, model: Option<&str>) -> Result<Outcome> {
        let (mut config, issue, standing) =
            (self.project.config()?, self.project.sound_issue(id)?, self.idle(id).await?);
        let state = &standing.state;
        if standing.merged {
            return Err(Error::refused(
                format!("{id} is merged already"),
                "Write a new issue for further changes: `diablo new <name>`.",
            ));
        }
        let comments =
            standing.plan.as_ref().map(|plan| Plan::parse("plan", &plan.text, &[]).comments).unwrap_or_default();
        let said =
            message.map(spoken).transpose()?.into_iter().chain(comments.iter().map(|comment| comment.message.clone()));
        let said = Some(said.collect::<Vec<_>>().join("\n\n")).filter(|said| !said.is_empty());
        let ask = match &state.draft {
            Some(talk) => talk.pending || (talk.text.is_none() && standing.plan.is_none()),
            None => {
                (standing.plan.is_none() && state.frozen.is_none())
                    || state.halt.is_some()
                    || standing.criteria_changed(&issue)
            }
        };
        config.resolve_roles(&model.map(|model| (Role::Architect, model.to_owned())).into_iter().collect());
        let material = Material::gather(&self.project, &config, issue.clone())?;
        let cast = self.cast(&config, if ask || said.is_some() { &[Role::Architect] } else { &[] }).await?;

        let mut session = self.session(&standing, config).await?;
        if let Some(plan) = standing.plan.as_ref().filter(|_| standing.approved_before_logs) {
            freeze(&mut session, &plan.text, &issue, true)?;
        }
        if state.draft.as_ref().is_none_or(|talk| ask && !talk.pending) {
            session.record(Event::PlanOpened { ask })?;
        }
        if let Some(text) = said {
            session.record(Event::Said { topic: Topic::Plan, text })?;
        }
        // The comments are in the log now, so they can leave the plan.
        if let Some(plan) = standing.plan.as_ref().filter(|plan| {
            !comments.is_empty() && files::read_text(&plan.path).is_ok_and(|now| now.as_ref() == Some(&plan.text))
        }) {
            let cuts = comments.into_iter().map(|comment| Edit { span: comment.span, text: String::new() });
            files::replace(&plan.path, Edit::apply(&plan.text, cuts.collect()))?;
        }
        session.drive(Goal::Negotiate, material, cast).await
    }

    /// Freezes the plan on disk, for the criteria as they are. `hash` is that of the draft the person was shown.
    pub async fn approve_plan(&self, id: &IssueId, hash: Option<&str>) -> Result<()> {
        let (issue, standing) = (self.project.sound_issue(id)?, self.idle(id).await?);
        let state = &standing.state;
        let logged =
            state.draft.as_ref().and_then(|talk| talk.text.as_ref()).or(state.frozen.as_ref().map(|plan| &plan.text));
        let Some(text) = standing.plan.as_ref().map(|plan| &plan.text).or(logged) else {
            return Err(Error::refused(format!("{id} has no plan to approve"), format!("Run `diablo plan {id}`.")));
        };
        let is_settled = !standing.has_draft() && !standing.plan_is_edited() && !standing.criteria_changed(&issue);
        if hash.is_some_and(|hash| hash != crate::text::fingerprint(text)) {
            return Err(Error::refused("the plan has changed since you saw it", "Read it again, then approve."));
        } else if is_settled && state.frozen.as_ref().is_some_and(|plan| plan.approved) && state.halt.is_none() {
            return Err(Error::refused(
                format!("the plan of {id} is approved already"),
                format!("Run `diablo run {id}`."),
            ));
        }
        let name = self.project.display(&self.project.paths(id).plan());
        let plan = Plan::of(&issue, &name, text);
        Problem::refuse(&plan.problems, format!("Correct the plan, or ask the Architect to with `diablo plan {id}`."))?;
        if let Some(comment) = plan.comments.first() {
            let line = text[..comment.span.start].matches('\n').count() + 1;
            let hint = format!("Send it to the Architect with `diablo plan {id}`, or delete it.");
            return Err(Error::refused(format!("{name}:{line}: the plan still holds a `>> ` comment"), hint));
        }
        freeze(&mut self.session(&standing, self.project.config()?).await?, text, &issue, true)
    }

    /// Drops the draft. A plan that was frozen before comes back; the draft's text is kept beside the log.
    pub async fn discard_plan(&self, id: &IssueId) -> Result<()> {
        let standing = self.idle(id).await?;
        if !standing.has_draft() && !standing.plan_is_edited() {
            return Err(Error::refused(format!("{id} has no draft plan"), format!("See `diablo status {id}`.")));
        }
        let mut session = self.session(&standing, self.project.config()?).await?;
        if let Some(plan) = &standing.plan {
            files::replace(&session.paths.state().join("discarded-plan.md"), &plan.text)?;
            match &standing.state.frozen {
                Some(frozen) => files::replace(&plan.path, &frozen.text)?,
                None => files::remove(&plan.path)?,
            }
        }
        session.record(Event::PlanDiscarded)
    }
}
