//! From a rough idea to issue files, by way of a PRD that a person approves.

use super::spoken;
use crate::driver::brief::Material;
use crate::history::event::{Event, Topic};
use crate::history::next::Goal;
use crate::{Conductor, Error, IssueId, Outcome, Result, Role, Standing};

impl Conductor {
    /// Starts the interview or goes on with it, with the person's answer if there is one.
    pub async fn intake(&self, id: &IssueId, answer: Option<&str>) -> Result<Outcome> {
        let standing = self.idle(id).await?;
        let mut events = Vec::new();
        if standing.state.intake.is_none() {
            if !self.project.issue(id)?.is_idea() {
                return Err(Error::refused(
                    format!("{id} has acceptance criteria already"),
                    format!("Run `diablo run {id}`, or choose another name."),
                ));
            }
            events.push(Event::IntakeOpened);
        }
        events.extend(answer.map(spoken).transpose()?.map(|text| Event::Said { topic: Topic::Intake, text }));
        self.go_on_with_intake(&standing, events).await
    }

    /// Approves the PRD as it is on disk, and has the issue files written. `hash` is that of the one shown.
    pub async fn approve_prd(&self, id: &IssueId, hash: Option<&str>) -> Result<Outcome> {
        let standing = self.idle(id).await?;
        let prd = Some(waiting_prd(&standing, hash)?);
        self.go_on_with_intake(&standing, vec![Event::PrdAnswer { prd }]).await
    }

    /// Rejects the PRD. With a reason, the Architect answers it at once.
    pub async fn reject_prd(&self, id: &IssueId, hash: Option<&str>, reason: Option<&str>) -> Result<Outcome> {
        let standing = self.idle(id).await?;
        waiting_prd(&standing, hash)?;
        let reason = reason.map(spoken).transpose()?.map(|text| Event::Said { topic: Topic::Intake, text });
        self.go_on_with_intake(&standing, [Event::PrdAnswer { prd: None }].into_iter().chain(reason).collect()).await
    }

    async fn go_on_with_intake(&self, standing: &Standing, events: Vec<Event>) -> Result<Outcome> {
        let config = self.project.config()?;
        let material = Material::gather(&self.project, &config, self.project.issue(&standing.id)?)?;
        let cast = self.cast(&config, &[Role::Architect]).await?;
        let mut session = self.session(standing, config).await?;
        events.into_iter().try_for_each(|event| session.record(event))?;
        session.drive(Goal::Intake, material, cast).await
    }
}

fn waiting_prd(standing: &Standing, hash: Option<&str>) -> Result<String> {
    match &standing.prd {
        Some(prd) if hash.is_none_or(|hash| hash == prd.hash) => Ok(prd.text.clone()),
        Some(_) => Err(Error::refused("the PRD has changed since you saw it", "Read it again, then answer.")),
        None => Err(Error::refused(
            "no PRD is waiting for an answer",
            format!("Ask the Architect for one in `diablo intake {}`.", standing.id),
        )),
    }
}
