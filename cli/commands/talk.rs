//! Conversations with the Architect at the terminal: `plan` and `intake`.

use diablo_conductor::{
    Draft, Error, ErrorKind, Interview, IssueId, IssueSnapshot, Issues, Outcome,
    Plan as ParsedPlan, Planning, Result, Snapshots,
};

use super::context::Context;
use crate::args::{Intake, Plan};
use crate::exit::Exit;
use crate::terminal::{self, BOLD, DIM, Line, YELLOW, blank, input, say};

/// What the person has been shown so far, so that each turn shows only what is new.
struct Seen {
    turns: usize,
    draft: Option<Draft>,
}

impl Seen {
    /// Before the first turn of this command:
    /// the Architect's last words are shown again if it has nothing to add.
    fn nothing(snapshot: &IssueSnapshot, draft: Option<Draft>) -> Self {
        Self {
            turns: snapshot.turns().len(),
            draft,
        }
    }

    /// Shows a draft whole the first time and as a diff after that, then the Architect's new turns.
    fn show(
        &mut self,
        context: &Context,
        snapshot: &IssueSnapshot,
        draft: Option<&Draft>,
        repeat_last: bool,
    ) {
        context.progress.clear();
        if let Some(draft) = draft.filter(|draft| self.draft.as_ref() != Some(draft)) {
            blank();
            Line::new()
                .styled(BOLD, context.project().display(&draft.path))
                .print();
            match &self.draft {
                None => terminal::quote(&draft.text),
                Some(before) => {
                    let changes = similar::TextDiff::from_lines(&before.text, &draft.text)
                        .unified_diff()
                        .context_radius(2)
                        .to_string();
                    changes.lines().for_each(terminal::diff_line);
                }
            }
        } else if draft.is_some() {
            Line::new().styled(DIM, "The draft is unchanged.").print();
        }

        let turns = snapshot.turns();
        let first = if repeat_last {
            self.turns.min(turns.len().saturating_sub(1))
        } else {
            self.turns
        };
        for turn in turns.iter().skip(first).filter(|turn| !turn.is_person()) {
            blank();
            Line::new().styled(BOLD, turn.speaker).print();
            say(&turn.text);
        }

        blank();
        (self.turns, self.draft) = (turns.len(), draft.cloned());
    }

    /// An approval carries this, so that it lands only on the draft that was shown.
    fn hash(&self) -> Option<&str> {
        self.draft.as_ref().map(|draft| draft.hash.as_str())
    }
}

/// The next thing that the person says. None when they leave.
async fn listen(context: &mut Context, help: &str) -> Result<Option<String>> {
    if input::is_interactive() {
        Line::new().styled(DIM, help).print();
    }
    loop {
        let line = context.input.line("> ").await.map_err(|error| {
            error.hint("The conversation is kept, and the same command goes on with it.")
        })?;
        match line.as_deref().map(str::to_lowercase).as_deref() {
            None | Some("abort" | "quit" | "exit") => return Ok(None),
            Some("") => {}
            Some("help" | "?") => say(help),
            Some(_) => return Ok(line),
        }
    }
}

/// At a terminal, a refusal is shown and the conversation goes on.
fn forgive(result: Result<Outcome>) -> Result<Outcome> {
    match result {
        Ok(Outcome::Interrupted) => Err(Error::interrupted()),
        Err(error) if error.kind == ErrorKind::Refused && input::is_interactive() => {
            terminal::error(&error);
            Ok(Outcome::Waiting)
        }
        other => other,
    }
}

/// With `--say` it takes one turn; otherwise it talks until the person approves or leaves.
pub async fn plan(context: &mut Context, arguments: &Plan) -> Result<Exit> {
    let (id, conductor, reply) = (
        context.issue(&arguments.issue)?,
        context.conductor.clone(),
        &arguments.reply,
    );
    if arguments.discard {
        Planning(&conductor).discard_plan(&id).await?;
        return context.suggest_next(&id);
    } else if reply.approve {
        Planning(&conductor)
            .approve_plan(&id, reply.hash.as_deref())
            .await?;
        return context.suggest_next(&id);
    }

    let model = arguments.architect_model.as_deref();
    let before = Snapshots(context.project()).snapshot(&id)?;
    let mut seen = Seen::nothing(&before, before.plan.clone().filter(|_| reply.say.is_some()));
    let mut outcome = Planning(&conductor)
        .plan(&id, reply.say.as_deref(), model)
        .await?;
    let mut first = true;

    while outcome == Outcome::Waiting {
        let snapshot = Snapshots(context.project()).snapshot(&id)?;
        seen.show(
            context,
            &snapshot,
            snapshot.plan.as_ref(),
            std::mem::take(&mut first),
        );

        let ids: Vec<_> = Issues(context.project())
            .issue(&id)?
            .criteria
            .iter()
            .map(|placed| placed.criterion.id)
            .collect();
        for problem in snapshot.plan.iter().flat_map(|plan| {
            ParsedPlan::parse(&context.project().display(&plan.path), &plan.text, &ids).problems
        }) {
            Line::new()
                .styled(YELLOW, "! ")
                .plain(problem.to_string())
                .print();
        }

        let help = "Challenge the plan in plain words, or type `approve` or `abort`. \
             You can also edit the file.";
        let Some(line) = (if reply.say.is_some() {
            None
        } else {
            listen(context, help).await?
        }) else {
            terminal::next(&format!(
                "diablo plan {id} --approve, or diablo plan {id} to go on. The draft is kept."
            ));
            break;
        };

        outcome = forgive(match line.eq_ignore_ascii_case("approve") {
            true => Planning(&conductor)
                .approve_plan(&id, seen.hash())
                .await
                .map(|()| Outcome::Done),
            false => Planning(&conductor).plan(&id, Some(&line), model).await,
        })?;
    }

    if outcome == Outcome::Done {
        context.suggest_next(&id)
    } else {
        Ok(outcome.into())
    }
}

/// The feature may be an issue's name, or an idea in words from which a name is made.
pub async fn intake(context: &mut Context, arguments: &Intake) -> Result<Exit> {
    let (conductor, reply, feature) = (
        context.conductor.clone(),
        &arguments.reply,
        &arguments.feature,
    );
    let id = Issues(context.project()).find_issue(feature).or_else(|_| {
        if feature.contains(' ') {
            IssueId::from_title(feature)
        } else {
            IssueId::new(feature)
        }
    })?;

    if arguments.discard {
        if !Interview(&conductor).discard_intake(&id).await? {
            say(format!("{id} is in no intake."));
        }
        return Ok(Exit::Done);
    }

    let mut seen = Seen::nothing(&Snapshots(context.project()).snapshot(&id)?, None);
    let (hash, said) = (reply.hash.as_deref(), reply.say.as_deref());
    let mut outcome = if reply.approve {
        Interview(&conductor).approve_prd(&id, hash).await?
    } else if arguments.reject {
        Interview(&conductor).reject_prd(&id, hash, said).await?
    } else {
        // A feature given in words is the idea itself.
        Interview(&conductor)
            .intake(
                &id,
                said.or((seen.turns == 0 && feature.contains(' ')).then_some(feature)),
            )
            .await?
    };

    let mut first = !arguments.reject;
    while outcome == Outcome::Waiting {
        let snapshot = Snapshots(context.project()).snapshot(&id)?;
        seen.show(
            context,
            &snapshot,
            snapshot.prd.as_ref(),
            std::mem::take(&mut first),
        );

        let help = match snapshot.prd {
            Some(_) => {
                "Type `approve` to have the issue files written, `reject`, or what should change. \
                 `abort` leaves for now."
            }
            None => "Answer in plain words, or ask for the PRD. `abort` leaves for now.",
        };
        let Some(line) = (if said.is_some() || arguments.reject {
            None
        } else {
            listen(context, help).await?
        }) else {
            terminal::next(&format!("diablo intake {id} goes on from here."));
            break;
        };

        outcome = forgive(match line.to_lowercase().as_str() {
            "approve" => Interview(&conductor).approve_prd(&id, seen.hash()).await,
            "reject" => {
                Interview(&conductor)
                    .reject_prd(&id, seen.hash(), None)
                    .await
            }
            _ => Interview(&conductor).intake(&id, Some(&line)).await,
        })?;
    }

    if outcome == Outcome::Done {
        context.suggest_next(&id)
    } else {
        Ok(outcome.into())
    }
}
