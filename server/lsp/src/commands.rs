//! Carries out an action by starting `diablo`, as a person at a terminal would.
//! The reply never waits for it.

use std::path::PathBuf;
use std::process::Stdio;

use diablo_conductor::{Error, IssueId, Plan, Project, Result};
use lsp_types::{ExecuteCommandParams, MessageType, NumberOrString, ProgressToken};

use crate::actions::{Arguments, Verb};
use crate::document::{Key, Kind};
use crate::workspace::{Workspace, project_at};
use crate::{conversation, follow};

/// What becomes of a command's standard output.
enum Output {
    Ignored,
    /// Its first line is a message.
    Told,
    Shown(PathBuf),
}

/// An error means that the request is wrong. A refusal is explained in a message instead.
pub fn execute(workspace: &mut Workspace, params: &ExecuteCommandParams) -> Result<()> {
    let wrong = |cause: String| {
        Error::refused(
            cause,
            "The commands are listed in Diablo's docs/protocol.md.",
        )
    };

    let verb = Verb::ALL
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
    if *verb == Verb::RunAll {
        start(
            workspace,
            &project,
            vec!["run".into(), "--all".into(), "--detach".into()],
            Output::Told,
        );
        return Ok(());
    }

    if *verb == Verb::Do {
        let wish = arguments
            .note
            .ok_or_else(|| wrong("diablo.do needs a note".into()))?;
        let words = ["do", "--detach", "--", &wish].map(String::from);
        start(workspace, &project, words.into(), Output::Ignored);
        return Ok(());
    }

    let name = arguments
        .issue
        .as_deref()
        .ok_or_else(|| wrong(format!("{} needs an issue", params.command)))?;
    let performed = IssueId::new(name)
        .and_then(|id| perform(workspace, *verb, &Key { project, id }, arguments.clone()));
    performed.unwrap_or_else(|refusal| {
        workspace
            .editor
            .say(MessageType::WARNING, &refusal.to_string())
    });
    Ok(())
}

/// Cancelling a progress report cancels the run behind it.
pub fn cancel_progress(workspace: &Workspace, token: &ProgressToken) {
    let is_meant = |(known, _): &(String, _)| *token == NumberOrString::String(known.clone());
    if let Some((key, _)) = workspace
        .followed
        .iter()
        .find(|(_, followed)| followed.progress.as_ref().is_some_and(is_meant))
    {
        start(
            workspace,
            &key.project,
            vec!["cancel".into(), key.id.to_string()],
            Output::Ignored,
        );
    }
}

/// Turns the verb into a command line, unless it only shows a file or still needs words.
fn perform(workspace: &mut Workspace, verb: Verb, key: &Key, arguments: Arguments) -> Result<()> {
    use Verb::*;
    let (Key { project, id }, editor) = (key, workspace.editor.clone());
    Project::discover(project.root())?;
    follow::update(workspace, key, true);

    if matches!(
        verb,
        Run | RunDirectly
            | Resume
            | Plan
            | Send
            | ApprovePlan
            | StartIntake
            | ApprovePrd
            | ApproveStage
            | Accept
            | Merge
            | RequestChanges
            | Verify
    ) {
        require_saved(workspace, key, verb != Send)?;
    }

    let paths = project.paths(id);
    let flag = |name: &str, value: Option<String>| value.map(|value| format!("--{name}={value}"));
    let typed = arguments
        .note
        .clone()
        .or_else(|| conversation::unsent(workspace, key));
    let ask_for_words = |then: &str| {
        editor.say(
            MessageType::INFO,
            &format!("Type under the last You heading in the conversation, then choose {then}."),
        );
        conversation::show(workspace, key)
    };

    let (detach, approve) = (Some("--detach".to_owned()), Some("--approve".to_owned()));
    let (subcommand, flags, output) = match verb {
        Run => (
            "run",
            vec![
                flag("tier", arguments.tier.map(|tier| tier.to_string())),
                detach,
            ],
            Output::Ignored,
        ),
        RunDirectly => (
            "run",
            vec![Some("--direct".into()), detach],
            Output::Ignored,
        ),
        RequestChanges if typed.is_none() => return ask_for_words("Request changes"),
        Resume | RequestChanges => ("run", vec![flag("note", typed), detach], Output::Ignored),
        Plan | StartIntake => {
            conversation::show(workspace, key)?;
            (
                if verb == Plan { "plan" } else { "intake" },
                vec![flag("say", arguments.note), detach],
                Output::Ignored,
            )
        }
        Send => {
            let (unsaved, any) = new_comments(workspace, key);
            if typed.is_none() && !any && !architect_owes_an_answer(workspace, key) {
                return ask_for_words("Send to Architect");
            }
            let message = typed
                .into_iter()
                .chain(unsaved)
                .reduce(|all, part| format!("{all}\n\n{part}"));
            ("plan", vec![flag("say", message), detach], Output::Ignored)
        }
        SendAnswer if typed.is_none() && !architect_owes_an_answer(workspace, key) => {
            return ask_for_words("Send answer");
        }
        SendAnswer => ("intake", vec![flag("say", typed), detach], Output::Ignored),
        ApprovePlan => (
            "plan",
            vec![approve, flag("hash", arguments.answers)],
            Output::Ignored,
        ),
        DiscardDraft => ("plan", vec![Some("--discard".into())], Output::Told),
        ApprovePrd => (
            "intake",
            vec![approve, flag("hash", arguments.answers), detach],
            Output::Ignored,
        ),
        RejectPrd => {
            if typed.is_none() {
                ask_for_words("Send answer")?;
            }
            (
                "intake",
                vec![
                    Some("--reject".into()),
                    flag("hash", arguments.answers),
                    flag("say", typed),
                    detach,
                ],
                Output::Ignored,
            )
        }
        ApproveStage => (
            "approve",
            vec![flag("gate", arguments.answers), detach],
            Output::Ignored,
        ),
        DeclineStage => {
            if typed.is_none() {
                ask_for_words("Resume run")?;
            }
            (
                "decline",
                vec![flag("gate", arguments.answers), flag("note", typed)],
                Output::Told,
            )
        }
        Accept => (
            "accept",
            vec![
                arguments.criterion.map(String::from),
                flag("note", arguments.note),
            ],
            Output::Told,
        ),
        Cancel => ("cancel", Vec::new(), Output::Ignored),
        Merge => ("merge", vec![detach], Output::Ignored),
        Verify => ("verify", vec![detach], Output::Ignored),
        Clean => ("clean", Vec::new(), Output::Told),
        ShowDiff => (
            "diff",
            Vec::new(),
            Output::Shown(paths.state().join("changes.diff")),
        ),
        ShowReport => (
            "report",
            vec![Some("--plain".into())],
            Output::Shown(paths.state().join("report.txt")),
        ),
        Say if typed.is_none() => return ask_for_words("Send to agent"),
        Say => ("say", vec![Some("--".into()), typed], Output::Told),
        ShowTranscript => return crate::transcript::show(workspace, key),
        ShowConversation => return conversation::show(workspace, key),
        ShowProgress | ShowPlan | NewIssue | RunAll | Do => {
            let path = match verb {
                NewIssue => project.new_issue(id)?,
                ShowPlan => paths.plan(),
                _ => paths.progress(),
            };
            return path
                .exists()
                .then(|| editor.show(&path, None))
                .ok_or_else(|| {
                    Error::failed(format!("{} is not there yet.", project.display(&path)))
                });
        }
    };

    start(
        workspace,
        project,
        [subcommand.to_owned(), id.to_string()]
            .into_iter()
            .chain(flags.into_iter().flatten())
            .collect(),
        output,
    );
    Ok(())
}

fn architect_owes_an_answer(workspace: &Workspace, key: &Key) -> bool {
    workspace
        .followed
        .get(key)
        .and_then(|followed| followed.snapshot.as_ref().ok())
        .is_some_and(|snapshot| snapshot.architect_is_next())
}

/// A run reads the disk, so it would work from other words than the person sees.
fn require_saved(workspace: &Workspace, key: &Key, with_plan: bool) -> Result<()> {
    // A buffer that has not been reloaded since its boxes were ticked means the same.
    let meaning = |text: &str| {
        text.trim_start_matches('\u{feff}')
            .trim_end()
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .replace("[x]", "[ ]")
    };

    let relevant = workspace
        .documents
        .values()
        .filter(|document| match &document.kind {
            Kind::Issue(of) => of == key,
            Kind::Plan(of) => of == key && with_plan && document.path.exists(),
            Kind::Config => document.path.parent() == Some(key.project.root()),
            Kind::Conversation(_) | Kind::Transcript(_) | Kind::Work(..) | Kind::Misnamed(_) => {
                false
            }
        });

    for document in relevant {
        let saved = std::fs::read(&document.path).map(String::from_utf8);
        // A file that is not UTF-8 gets its own message from the command.
        if !saved.is_ok_and(|saved| {
            saved.map_or(true, |saved| {
                meaning(&saved) == meaning(&document.text.content)
            })
        }) {
            let cause = format!(
                "{} is unsaved, or has changed on disk.",
                key.project.display(&document.path)
            );
            return Err(Error::refused(cause, "Save or reload it first."));
        }
    }

    Ok(())
}

/// The `>> ` comments that only the plan's buffer holds, and whether there are any at all. The
/// command itself takes the saved ones out of the file.
fn new_comments(workspace: &Workspace, key: &Key) -> (Vec<String>, bool) {
    let comments = |text: &str| Plan::parse("plan", text, &[]).comments;
    let snapshot = workspace
        .followed
        .get(key)
        .and_then(|followed| followed.snapshot.as_ref().ok());
    let saved = snapshot
        .and_then(|snapshot| snapshot.plan.as_ref())
        .map(|plan| comments(&plan.text))
        .unwrap_or_default();

    let open = workspace.documents.get(&key.project.paths(&key.id).plan());
    let mut unsaved = open
        .map(|document| comments(&document.text.content))
        .unwrap_or_default();

    let turns = snapshot
        .map(|snapshot| snapshot.turns())
        .unwrap_or_default();
    unsaved.retain(|comment| {
        saved.iter().all(|other| other.message != comment.message)
            && !turns
                .iter()
                .any(|turn| turn.is_person() && turn.text.contains(&comment.message))
    });

    let any = !saved.is_empty() || !unsaved.is_empty();
    (
        unsaved.into_iter().map(|comment| comment.message).collect(),
        any,
    )
}

/// Runs `diablo` in the background. A failure reaches the person as a message.
fn start(workspace: &Workspace, project: &Project, arguments: Vec<String>, output: Output) {
    let mut command = tokio::process::Command::new(&workspace.program);
    // Its own group, so that whatever ends the editor's processes spares it.
    command
        .args(arguments)
        .current_dir(project.root())
        .env("NO_COLOR", "1")
        .stdin(Stdio::null())
        .process_group(0);

    let (editor, project) = (workspace.editor.clone(), project.clone());
    tokio::spawn(async move {
        let ended = match command.output().await {
            Ok(ended) => ended,
            Err(error) => {
                return editor.say(
                    MessageType::ERROR,
                    &format!("diablo cannot be started: {error}"),
                );
            }
        };

        let (stdout, stderr) = (
            String::from_utf8_lossy(&ended.stdout),
            String::from_utf8_lossy(&ended.stderr),
        );
        match (ended.status.code(), output) {
            (Some(0 | 3), Output::Ignored) => {}
            (Some(0 | 3), Output::Told) => editor.say(
                MessageType::INFO,
                stdout
                    .lines()
                    .find(|line| !line.is_empty())
                    .unwrap_or_default()
                    .trim_start_matches(['·', '✓']),
            ),
            (Some(0 | 3), Output::Shown(path)) => match project.write_view(&path, &ended.stdout) {
                Ok(()) => editor.show(&path, None),
                Err(error) => editor.say(MessageType::ERROR, &error.to_string()),
            },
            _ => editor.say(
                MessageType::WARNING,
                &stderr
                    .trim_start_matches("error: ")
                    .replace("\nhint: ", "\n"),
            ),
        }
    });
}
