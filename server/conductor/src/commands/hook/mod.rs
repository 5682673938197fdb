//! `hook`: proves what another agent has changed, each time that it would stop.

mod event;
pub(crate) mod install;
mod objections;

use std::path::PathBuf;

use diablo_base::id::CommitId;
use diablo_base::text::{bounded, fingerprint};
use diablo_host::files;
use serde::{Deserialize, Serialize};

use super::prove::{Prover, Since};
use crate::{Conductor, JudgeOptions, ProveOptions, Result};
use event::Moment;
pub use event::{HookAnswer, HookEvent};

/// How often in a row an agent is sent back.
const MOST_RETURNS: u32 = 3;
/// Starts all that the hook says, by which its words are told from the person's.
const NAME: &str = "Diablo:";

/// What is kept of one conversation.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    start: Option<Since>,
    prompts: Vec<String>,
    returns: u32,
    /// The tree with which the agent was last let go.
    settled: Option<CommitId>,
    /// The changed behaviour that it has been told of.
    told: Vec<String>,
    /// Cursor may run two hooks for one stop.
    last_stop: Option<String>,
}

part! {
    /// Answers another agent's hook events.
    pub Hook of Conductor
}

impl Hook<'_> {
    /// An error is no fault of the agent's, and must not hold it up.
    pub async fn answer(
        &self,
        event: &HookEvent,
        judge: Option<JudgeOptions>,
    ) -> Result<HookAnswer> {
        let file = self.record_of(event);
        let mut record: Record =
            serde_json::from_slice(&std::fs::read(&file).unwrap_or_default()).unwrap_or_default();
        let is_repeat = event.moment() == Moment::Stop
            && event.generation_id.is_some()
            && record.last_stop == event.generation_id;
        if event.moment() == Moment::Other || is_repeat {
            return Ok(HookAnswer::Silent);
        }

        let prompt = event.prompt.as_ref().filter(|text| {
            event.moment() == Moment::Prompt && judge.is_some() && !text.contains(NAME)
        });
        record.prompts.extend(prompt.map(|text| {
            crate::secrets_of(&self.project)
                .mask(&bounded(text, 8000))
                .into_owned()
        }));
        let answer = match record.start.clone() {
            Some(start) if event.moment() == Moment::Stop => {
                record.last_stop.clone_from(&event.generation_id);
                self.at_a_stop(event, start, &mut record, judge).await
            }
            Some(_) => Ok(HookAnswer::Silent),
            None => {
                record.start = Some(
                    Prover(self)
                        .note_tree(&event.folder(), &event.conversation(), true)
                        .await?,
                );
                Ok(match event.moment() {
                    Moment::Stop => HookAnswer::Tell(format!(
                        "{NAME} it did not see this conversation start, so it proves what changes from now on."
                    )),
                    _ => HookAnswer::Silent,
                })
            }
        };

        files::create_ignored_folder(&self.project.state_folder())?;
        files::replace(&file, serde_json::json!(record).to_string())?;
        answer
    }

    fn record_of(&self, event: &HookEvent) -> PathBuf {
        self.project.state_folder().join(format!(
            ".conversations/{}.json",
            fingerprint(&event.conversation())
        ))
    }

    async fn at_a_stop(
        &self,
        event: &HookEvent,
        start: Since,
        record: &mut Record,
        judge: Option<JudgeOptions>,
    ) -> Result<HookAnswer> {
        let now = Prover(self)
            .note_tree(&event.folder(), &event.conversation(), false)
            .await?;
        let start = record
            .start
            .insert(Prover(self).start_for(start, &now)?)
            .clone();
        if now.tree == start.tree || record.settled.as_ref() == Some(&now.commit) {
            record.returns = 0;
            return Ok(HookAnswer::Silent);
        }

        // Whatever goes wrong below is told once for this tree.
        record.settled = Some(now.commit);
        let intent = bounded(
            &record.prompts.join("\n\nThe person then said:\n\n"),
            20_000,
        );
        let options = ProveOptions {
            since: Some(start),
            folder: Some(event.folder()),
            judge: judge
                .filter(|_| !intent.is_empty())
                .map(|judge| JudgeOptions {
                    intent: Some(intent),
                    ..judge
                }),
            ..ProveOptions::default()
        };
        let proof = Prover(self).prove(&options).await?;

        let found = objections::of(&proof, &record.told);
        let reasons = found.for_the_agent.join("\n");
        if reasons.is_empty() || record.returns >= MOST_RETURNS {
            record.returns = 0;
            let lead = match reasons.is_empty() {
                true => format!("{NAME} {}.", proof.headline().to_lowercase()),
                false => format!(
                    "{NAME} not proven, after {MOST_RETURNS} returns to the agent.\n{reasons}"
                ),
            };
            return Ok(HookAnswer::Tell(
                [vec![lead], found.for_the_person].concat().join("\n"),
            ));
        }

        record
            .told
            .extend(proof.changed_behaviour.iter().map(|one| one.test.clone()));
        (record.returns, record.settled) = (record.returns + 1, None);
        Ok(HookAnswer::SendBack(format!(
            "{NAME} your change is not proven yet.\n{reasons}"
        )))
    }
}
