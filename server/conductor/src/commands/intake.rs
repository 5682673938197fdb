//! From a rough idea to issue files, by way of a PRD that a person approves.

use diablo_base::{Action, hint};
use diablo_core::history::event::{Event, Topic};
use diablo_core::history::next::Goal;

use super::checked_message;
use crate::driver::brief::Material;
use crate::driver::drive;
use crate::store::issues::Issues;
use crate::{Conductor, Error, IssueId, IssueSnapshot, Outcome, Result, Role};

part! {
    /// Works an idea out with the Architect.
    pub Interview of Conductor
}

impl Interview<'_> {
    /// Starts the interview or goes on with it, with the person's answer if there is one.
    pub async fn intake(&self, id: &IssueId, answer: Option<&str>) -> Result<Outcome> {
        let snapshot = self.idle(id).await?;
        let mut events = Vec::new();
        if snapshot.state.dialogue.intake.is_none() {
            if !Issues(&self.project).issue(id)?.is_idea() {
                return Err(Error::refused(
                    format!("{id} has acceptance criteria already"),
                    hint!(id, "Use ", Action::Run, ", or choose another name."),
                ));
            }
            events.push(Event::IntakeOpened);
        }

        events.extend(
            answer
                .map(checked_message)
                .transpose()?
                .map(|text| Event::Said {
                    topic: Topic::Intake,
                    text,
                }),
        );
        self.go_on_with_intake(&snapshot, events).await
    }

    /// Leaves an intake, and tells whether there was one. What it has written stays.
    pub async fn discard_intake(&self, id: &IssueId) -> Result<bool> {
        let snapshot = self.idle(id).await?;
        if snapshot.state.dialogue.intake.is_none() {
            return Ok(false);
        }

        let mut session = self.session(&snapshot, self.config()?).await?;
        session.record(Event::IntakeDiscarded).map(|()| true)
    }

    /// Approves the PRD as it is on disk, and has the issue files written.
    /// `hash` is that of the one shown.
    pub async fn approve_prd(&self, id: &IssueId, hash: Option<&str>) -> Result<Outcome> {
        let snapshot = self.idle(id).await?;
        let prd = Some(waiting_prd(&snapshot, hash)?);
        self.go_on_with_intake(&snapshot, vec![Event::PrdAnswer { prd }])
            .await
    }

    /// Rejects the PRD. With a reason, the Architect answers it at once.
    pub async fn reject_prd(
        &self,
        id: &IssueId,
        hash: Option<&str>,
        reason: Option<&str>,
    ) -> Result<Outcome> {
        let snapshot = self.idle(id).await?;
        waiting_prd(&snapshot, hash)?;
        let reason = reason
            .map(checked_message)
            .transpose()?
            .map(|text| Event::Said {
                topic: Topic::Intake,
                text,
            });

        self.go_on_with_intake(
            &snapshot,
            [Event::PrdAnswer { prd: None }]
                .into_iter()
                .chain(reason)
                .collect(),
        )
        .await
    }

    /// Records the events only after every check that could refuse has passed.
    async fn go_on_with_intake(
        &self,
        snapshot: &IssueSnapshot,
        events: Vec<Event>,
    ) -> Result<Outcome> {
        let config = self.config()?;
        let mut material = Material::gather(
            &self.project,
            &config,
            Issues(&self.project).issue(&snapshot.id)?,
        )?;
        // The PRD changes from turn to turn, so each step hands over the version that it needs.
        material
            .brief
            .issue
            .retain(|file| !file.name.ends_with(crate::store::project::PRD));

        let agents = self.agents(&config, &[Role::Architect]).await?;
        let mut session = self.session(snapshot, config).await?;
        events
            .into_iter()
            .try_for_each(|event| session.record(event))?;
        drive(&mut session, Goal::Intake, material, agents).await
    }
}

/// The PRD's text, unless it differs from the one that the person was shown.
fn waiting_prd(snapshot: &IssueSnapshot, hash: Option<&str>) -> Result<String> {
    match snapshot.prd.as_ref().or(snapshot.rejected_prd.as_ref()) {
        Some(prd) if hash.is_none_or(|hash| hash == prd.hash) => Ok(prd.text.clone()),
        Some(_) => Err(Error::refused(
            "the PRD has changed since you saw it",
            "Read it again, then answer.",
        )),
        None => Err(Error::refused(
            "no PRD is waiting for an answer",
            hint!(
                snapshot.id,
                "Ask the Architect for one in ",
                Action::Intake,
                "."
            ),
        )),
    }
}
