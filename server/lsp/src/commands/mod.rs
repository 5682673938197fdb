//! Carries out an action by starting `diablo`, as a person at a terminal would.
//! The reply never waits for it.

mod buffers;
mod follow_up;
pub mod launch;
mod questions;
pub mod refusal;
mod words;

use diablo_conductor::{Authoring, Error, IssueId, Issues, Project, Result, Snapshots};
use lsp_types::{ExecuteCommandParams, MessageType, NumberOrString, ProgressToken};

use crate::actions::{Arguments, Verb};
use crate::conversation;
use crate::document::Key;
use crate::workspace::{Workspace, project_at};
use launch::{Output, start};
use words::Words;

/// An error means that the request is wrong. A refusal is explained in a message instead.
pub fn execute(workspace: &mut Workspace, params: &ExecuteCommandParams) -> Result<()> {
    let wrong = |cause: String| {
        Error::refused(
            cause,
            "The commands are listed in Diablo's docs/protocol.md.",
        )
    };
    let verb = *Verb::ALL
        .iter()
        .find(|verb| verb.command() == params.command)
        .ok_or_else(|| wrong(format!("there is no command {}", params.command)))?;
    let arguments: Arguments = serde_json::from_value(
        params.arguments.first().cloned().unwrap_or_default(),
    )
    .map_err(|error| {
        wrong(format!(
            "the argument of {} is wrong: {error}",
            params.command
        ))
    })?;
    let project = project_at(&arguments.root);

    let for_project = match verb {
        Verb::RunAll => Some((vec!["run", "--all", "--detach"], Output::Told)),
        Verb::Init => Some((vec!["init"], Output::Told)),
        Verb::Doctor => Some((
            vec!["doctor"],
            Output::Shown(project.root().join(".diablo/.doctor.txt")),
        )),
        Verb::Do => {
            if let Err(refusal) = grant(workspace, &project, &arguments) {
                let kept = arguments
                    .note
                    .and_then(|wish| crate::wish::keep(&project, &wish));
                refusal::refuse(&workspace.editor, None, &refusal);
                kept.inspect(|file| workspace.editor.show(file, None));
            }
            return Ok(());
        }
        Verb::Prove | Verb::ProveAndJudge => {
            crate::proofs::start(workspace, &project, verb == Verb::ProveAndJudge);
            return Ok(());
        }
        _ => None,
    };
    if let Some((words, output)) = for_project {
        start(
            workspace,
            &project,
            None,
            words.into_iter().map(String::from).collect(),
            output,
            None,
        );
        return Ok(());
    }

    let name = arguments
        .issue
        .as_deref()
        .ok_or_else(|| wrong(format!("{} needs an issue", params.command)))?;
    let key = IssueId::new(name).map(|id| Key { project, id });
    if let Err(refusal) = key
        .clone()
        .and_then(|key| perform(workspace, verb, &key, arguments.clone()))
    {
        refusal::refuse_words(
            &workspace.editor,
            key.as_ref().ok(),
            refusal,
            arguments.note,
        );
    }
    Ok(())
}

/// The wish's issue is opened and stays, so a run that is refused can be tried again from there.
fn grant(workspace: &mut Workspace, project: &Project, arguments: &Arguments) -> Result<()> {
    Project::discover(project.root())?;
    let Some(wish) = &arguments.note else {
        return crate::wish::ask(&workspace.editor, project);
    };

    let (id, _) = Authoring(project).issue_for(wish, None, None)?;
    crate::wish::forget(project, wish)?;
    for path in Issues(project).issue_paths(&id)? {
        workspace.editor.show(&path, None);
    }

    let key = Key {
        project: project.clone(),
        id,
    };
    take_up(workspace, &key);
    buffers::require_saved(workspace, &key, false)?;
    let here = arguments.here.then_some("--here");
    let words = ["do", "--detach"]
        .into_iter()
        .chain(here)
        .chain(["--", wish]);
    start(
        workspace,
        project,
        Some(key),
        words.map(String::from).collect(),
        Output::Ignored,
        None,
    );
    Ok(())
}

fn take_up(workspace: &mut Workspace, key: &Key) {
    crate::follow::update(workspace, key, true);
    if let Some(followed) = workspace.followed.get_mut(key) {
        followed.was_asked_here = true;
    }
}

/// Cancelling a progress report cancels the run behind it.
pub fn cancel_progress(workspace: &Workspace, token: &ProgressToken) {
    let is_meant = |(known, _): &(String, _)| *token == NumberOrString::String(known.clone());
    let mut followed = workspace.followed.iter();
    if let Some((key, _)) =
        followed.find(|(_, followed)| followed.progress.as_ref().is_some_and(is_meant))
    {
        start(
            workspace,
            &key.project,
            None,
            vec!["cancel".into(), key.id.to_string()],
            Output::Ignored,
            None,
        );
    }
}

fn perform(workspace: &mut Workspace, verb: Verb, key: &Key, arguments: Arguments) -> Result<()> {
    use Verb::*;

    Project::discover(key.project.root())?;
    take_up(workspace, key);

    let paths = key.project.paths(&key.id);
    let shown = match verb {
        ShowTranscript => return crate::transcript::show(workspace, key),
        ShowConversation => return conversation::show(workspace, key),
        DropComments => {
            buffers::drop_comments(workspace, key);
            return Ok(());
        }
        NewIssue => Authoring(&key.project).new_issue(&key.id)?,
        FollowUp => follow_up::write(workspace, key)?,
        ShowConfig => key.config_file(),
        ShowPlan => paths.plan(),
        ShowProgress => paths.progress(),
        ShowLog => paths.log(),
        ShowPrd => {
            let snapshot = Snapshots(&key.project).snapshot(&key.id)?;
            snapshot
                .prd
                .or(snapshot.rejected_prd)
                .map(|prd| prd.path)
                .unwrap_or_default()
        }
        Try => {
            let text = format!(
                "Type this in a terminal, for a shell on the work: diablo try {}",
                key.id
            );
            workspace.editor.say(MessageType::INFO, &text);
            return Ok(());
        }
        _ => return act(workspace, verb, key, arguments),
    };
    match shown.exists() {
        true => workspace.editor.show(&shown, None),
        false => workspace
            .editor
            .say(MessageType::INFO, "There is nothing to show yet."),
    }
    Ok(())
}

/// Turns the verb into a command line, unless it still needs words or a saved file.
fn act(workspace: &mut Workspace, verb: Verb, key: &Key, arguments: Arguments) -> Result<()> {
    use Verb::*;

    let (unsaved_comments, has_comments) = buffers::new_comments(workspace, key);
    if verb == ApprovePlan && has_comments {
        let text =
            "The plan has a `>> ` comment that is not sent. Choose Send to Architect, or drop it.";
        workspace.editor.offer(
            MessageType::WARNING,
            text,
            Some(DropComments.with(key, Arguments::default())),
        );
        return Ok(());
    }
    let reads_the_issue = !matches!(
        verb,
        Cancel
            | Say
            | Comment
            | Clean
            | DiscardWork
            | DropComment
            | ShowChangesSinceReview
            | ShowDiff
            | ShowReport
            | DiscardDraft
            | DiscardIntake
            | DeclineStage
            | SendAnswer
            | RejectPrd
    );
    if reads_the_issue {
        buffers::require_saved(workspace, key, verb != Send)?;
    }

    let typed = match words::of(workspace, verb, key, &arguments)? {
        Words::ToConfirm => return Ok(()),
        Words::Given(typed) => Some(typed),
        Words::None => None,
    };
    let question =
        questions::before(workspace, verb, key).filter(|_| verb != Say || typed.is_some());
    if question
        .is_some_and(|question| !question.has_been_confirmed(workspace, verb, key, &arguments))
    {
        typed.inspect(|words| conversation::keep(workspace, key, words));
        return Ok(());
    }
    let followed = workspace.followed.get_mut(key);
    let snapshot = followed
        .as_ref()
        .and_then(|followed| followed.snapshot.as_ref().ok());
    let is_architects_turn = snapshot.is_some_and(|snapshot| snapshot.architect_is_next());
    let is_running = snapshot.is_some_and(|snapshot| snapshot.running);
    if let Some(followed) = followed {
        followed.questions.clear();
        if verb == Comment {
            followed.commenting = typed.is_none().then(|| arguments.clone());
            followed
                .used_words
                .extend(typed.clone().filter(|_| arguments.note.is_none()));
        }
    }
    let (verb, at_stake) = (
        if verb == Say && !is_running {
            Answer
        } else {
            verb
        },
        typed.clone(),
    );
    let number = arguments.number.map(|number| number.to_string());

    let flag = |name: &str, value: Option<String>| value.map(|value| format!("--{name}={value}"));
    let word = |word: &str| Some(word.to_owned());
    let (detach, hash, gate) = (
        word("--detach"),
        flag("hash", arguments.answers.clone()),
        flag("gate", arguments.answers),
    );
    let state = key.project.paths(&key.id).state().to_owned();

    let (subcommand, flags) = match verb {
        Comment if typed.is_none() => return words::ask(workspace, key, "Send as comment"),
        Say | Answer | RequestChanges if typed.is_none() => {
            return words::ask(workspace, key, verb.title());
        }
        Send if typed.is_none() && !has_comments && !is_architects_turn => {
            return words::ask(workspace, key, verb.title());
        }
        SendAnswer if typed.is_none() && !is_architects_turn => {
            return words::ask(workspace, key, verb.title());
        }

        Run => (
            "run",
            vec![
                flag("tier", arguments.tier.map(|tier| tier.to_string())),
                flag("note", typed),
                detach,
            ],
        ),
        RunDirectly => ("run", vec![word("--direct"), flag("note", typed), detach]),
        AllowChange => ("run", vec![flag("allow-change", arguments.test), detach]),
        DropCase => ("run", vec![flag("drop-case", number), detach]),
        Resume | Answer | RequestChanges => (
            "run",
            vec![flag("note", typed), word("--new-wording"), detach],
        ),
        Plan | StartIntake => {
            conversation::show(workspace, key)?;
            (
                if verb == Plan { "plan" } else { "intake" },
                vec![flag("say", typed), detach],
            )
        }
        Send => {
            let message = typed
                .into_iter()
                .chain(unsaved_comments)
                .reduce(|all, part| format!("{all}\n\n{part}"));
            ("plan", vec![flag("say", message), detach])
        }
        SendAnswer => ("intake", vec![flag("say", typed), detach]),
        ApprovePlan => ("plan", vec![word("--approve"), hash]),
        DiscardDraft => ("plan", vec![word("--discard")]),
        DiscardIntake => ("intake", vec![word("--discard")]),
        ApprovePrd => ("intake", vec![word("--approve"), hash, detach]),
        RejectPrd => {
            if typed.is_none() {
                words::ask(workspace, key, SendAnswer.title())?;
            }
            (
                "intake",
                vec![word("--reject"), hash, flag("say", typed), detach],
            )
        }
        ApproveStage => ("approve", vec![gate, detach]),
        DeclineStage => {
            if typed.is_none() {
                words::ask(workspace, key, Resume.title())?;
            }
            ("decline", vec![gate, flag("note", typed)])
        }
        Accept => (
            "accept",
            vec![
                arguments.criterion.map(String::from),
                flag("note", arguments.note),
            ],
        ),
        Say => ("say", vec![word("--"), typed]),
        Comment if number.is_some() => ("comment", vec![word("--edit"), number, typed]),
        Comment => (
            "comment",
            vec![
                flag("as-read", arguments.line_text),
                word("--"),
                arguments.place,
                typed,
            ],
        ),
        DropComment => ("comment", vec![flag("drop", number)]),
        DiscardWork => ("clean", vec![word("--force")]),
        ShowChangesSinceReview => ("diff", vec![word("--since-review")]),
        Cancel => ("cancel", Vec::new()),
        Merge => ("merge", vec![detach]),
        Update => ("update", vec![detach]),
        Resolve => ("update", vec![word("--resolve"), detach]),
        Verify => ("verify", vec![detach]),
        Clean => ("clean", Vec::new()),
        ShowDiff => (
            "diff",
            vec![flag(
                "stage",
                arguments.stage.map(|stage| stage.to_string()),
            )],
        ),
        _ => ("report", vec![word("--plain")]),
    };
    let output = match verb {
        ShowDiff | ShowChangesSinceReview => Output::Shown(state.join("changes.diff")),
        ShowReport => Output::Shown(state.join("report.txt")),
        DiscardDraft | DiscardIntake | DeclineStage | Accept | Say | Comment | Clean
        | DropComment | DiscardWork => Output::Told,
        _ => Output::Ignored,
    };

    let words = [subcommand.to_owned(), key.id.to_string()]
        .into_iter()
        .chain(flags.into_iter().flatten());
    start(
        workspace,
        &key.project,
        Some(key.clone()),
        words.collect(),
        output,
        at_stake,
    );
    Ok(())
}
