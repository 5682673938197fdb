//! A run at the terminal, with a prompt at each gate.

use diablo_conductor::{
    Answers, Authoring, IssueId, Outcome, Result, Role, RunOptions, Runs, Start, Tier, Waiting,
};

use super::context::Context;
use crate::args::{Do, RunFlags};
use crate::exit::Exit;
use crate::terminal::{self, input};

impl RunFlags {
    /// Only the roles for which a flag names a model.
    pub fn models(&self) -> impl Iterator<Item = (Role, String)> {
        let models = [
            (Role::Architect, &self.architect_model),
            (Role::Planner, &self.planner_model),
            (Role::Worker, &self.worker_model),
            (Role::Verifier, &self.verifier_model),
        ];
        models
            .into_iter()
            .filter_map(|(role, model)| Some((role, model.clone()?)))
    }
}

impl Context {
    pub async fn run(&mut self, id: &IssueId, flags: &RunFlags) -> Result<Exit> {
        self.run_from(id, flags, Start::Usual).await
    }

    async fn run_from(&mut self, id: &IssueId, flags: &RunFlags, start: Start) -> Result<Exit> {
        let options = RunOptions {
            start,
            target: flags.target.clone(),
            max_cost: flags.max_cost,
            tier: flags.tier,
            direct: flags.direct,
            models: flags.models().collect(),
            new_wording: flags.new_wording,
            allow_change: flags.allow_change.clone(),
            drop_cases: flags.drop_case.clone(),
            note: flags.note.clone(),
        };

        self.through_gates(id, Runs(&self.conductor).run(id, &options).await)
            .await
    }

    /// A refusal changes nothing, so it takes the new issue back.
    pub(super) async fn run_wish(&mut self, mut wish: Do) -> Result<Exit> {
        let (id, is_new) = Authoring(self.project()).issue_for(
            &wish.text,
            wish.check.as_deref(),
            wish.name.as_deref(),
        )?;
        if !self.format.json {
            terminal::say(format!("The issue for this is {id}."));
        }

        wish.flags.direct |= wish.flags.tier.is_none();
        let exit = self
            .run_from(
                &id,
                &wish.flags,
                if wish.here {
                    Start::WorkingTree
                } else {
                    Start::CurrentBranch
                },
            )
            .await;
        if is_new && wish.flags.tier != Some(Tier::Strict) && exit.is_err() {
            Authoring(self.project()).withdraw_issue(&id);
        }
        exit
    }

    /// The run has exited and holds no lock while this asks. Each answer starts it again.
    pub(super) async fn through_gates(
        &mut self,
        id: &IssueId,
        mut outcome: Result<Outcome>,
    ) -> Result<Exit> {
        loop {
            if matches!(outcome, Ok(Outcome::Waiting)) {
                input::discard_typed_ahead();
            }
            let exit = self.conclude(id, outcome)?;

            let view = (exit == Exit::Waiting).then(|| self.view(id)).transpose()?;
            let Some(gate) = view
                .filter(|view| view.waiting == Some(Waiting::Stage))
                .and_then(|view| view.gate)
            else {
                return Ok(exit);
            };

            match self.yes_or_no().await? {
                None => return Ok(exit),
                Some(true) => outcome = Runs(&self.conductor).approve(id, Some(&gate.id)).await,
                Some(false) => {
                    let note = if input::is_interactive() {
                        self.input.line("What should change? ").await?
                    } else {
                        None
                    };
                    Answers(&self.conductor)
                        .decline(
                            id,
                            Some(&gate.id),
                            note.as_deref().filter(|note| !note.is_empty()),
                        )
                        .await?;
                    return if self.format.json {
                        Ok(Exit::Failed)
                    } else {
                        self.suggest_next(id).map(|_| Exit::Failed)
                    };
                }
            }
        }
    }

    /// None leaves the gate waiting: neither an empty line nor the end of input approves.
    async fn yes_or_no(&mut self) -> Result<Option<bool>> {
        loop {
            match self
                .input
                .line("Approve? [y/n, or Enter for later] ")
                .await?
                .unwrap_or_default()
                .to_lowercase()
                .as_str()
            {
                "" => return Ok(None),
                "y" | "yes" => return Ok(Some(true)),
                "n" | "no" => return Ok(Some(false)),
                other => {
                    terminal::error(&diablo_conductor::Error::refused(
                        format!("{other:?} is no answer, so the gate still waits"),
                        "Type y or n.",
                    ));
                    if !input::is_interactive() {
                        return Ok(None);
                    }
                }
            }
        }
    }
}
