//! Hands each command to the conductor, and its result to the terminal.

mod batch;
pub mod context;
mod hook;
mod inspect;
mod log;
mod prove;
mod review;
mod run;
mod setup;
mod talk;

use std::io::Write;

use clap::CommandFactory;
use diablo_conductor::{
    Answers, Authoring, CriterionId, DiffScope, Error, Finished, Issues, OneCheck, Phone, Project,
    Publishing, Result, Runs, Steering, Trying, Updates,
};

use crate::args::{Arguments, Command, Editor, Telegram};
use crate::exit::Exit;
use crate::terminal;
use context::Context;

/// Commands that need no repository are served before one is looked for.
pub async fn dispatch(arguments: Arguments) -> Result<Exit> {
    let format = arguments.command.shown().format;
    if arguments.detached {
        crate::detach::leave_session();
    }
    if format.plain {
        anstream::ColorChoice::Never.write_global();
    }

    let print = |text: &[u8]| {
        let _ = std::io::stdout().write_all(text);
        Ok(Exit::Done)
    };
    match arguments.command {
        Command::Lsp { .. } => Ok(if diablo_lsp::serve().await {
            Exit::Done
        } else {
            Exit::Failed
        }),
        Command::Demo { folder, live } => {
            crate::demo::run(folder, live, arguments.no_sandbox).await
        }
        Command::DemoAgent { arguments } => crate::demo::agent::serve(&arguments),
        Command::Editor(Editor::Install { editor, vsix }) => {
            crate::editors::install(editor, vsix.as_deref()).map(|()| Exit::Done)
        }
        Command::Hook(hook) => hook::hook(hook, arguments.no_sandbox).await,
        Command::Schema => print(diablo_conductor::config_schema().as_bytes()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "diablo", &mut script);
            print(&script)
        }

        command => {
            let folder = std::env::current_dir().map_err(|error| {
                Error::refused(
                    format!("the current folder is gone: {error}"),
                    "Change to the repository.",
                )
            })?;
            let mut context =
                Context::new(Project::discover(&folder)?, format, arguments.no_sandbox);
            let exit = in_repository(&mut context, command).await;
            context.progress.clear();
            exit
        }
    }
}

async fn in_repository(context: &mut Context, command: Command) -> Result<Exit> {
    let conductor = context.conductor.clone();
    match command {
        Command::Run(run) if run.all => batch::run_all(context, &run).await,
        Command::Run(run) => context.run(&context.issue(&run.issue)?, &run.flags).await,
        Command::Do(wish) => context.run_wish(wish).await,
        Command::Refactor { area, flags } => {
            let id = Authoring(context.project()).refactor_issue(&area)?;
            if !context.format.json {
                terminal::say(format!(
                    "The issue for this is in {}/{id}",
                    diablo_conductor::SCRATCH
                ));
            }
            context.run(&id, &flags).await
        }
        Command::Approve { gate, .. } => {
            let id = context.issue(&gate.issue)?;
            context
                .through_gates(
                    &id,
                    Runs(&conductor).approve(&id, gate.gate.as_deref()).await,
                )
                .await
        }
        Command::Verify {
            issue,
            only: Some(criterion),
            ..
        } => {
            let (holds, words) = OneCheck(&conductor)
                .run_check(&context.issue(&issue)?, CriterionId::parse(&criterion)?)
                .await?;
            context.progress.clear();
            terminal::say(words);
            Ok(if holds { Exit::Done } else { Exit::Failed })
        }
        Command::Verify { issue, .. } => {
            let id = context.issue(&issue)?;
            context
                .through_gates(&id, Runs(&conductor).verify(&id).await)
                .await
        }
        Command::Merge { issue, squash, .. } => {
            let id = context.issue(&issue)?;
            let outcome = if squash {
                Finished(&conductor).squash(&id).await
            } else {
                Finished(&conductor).merge(&id).await
            };
            context.conclude(&id, outcome)
        }
        Command::Update { issue, resolve, .. } => {
            let id = context.issue(&issue)?;
            context
                .through_gates(&id, Updates(&conductor).update(&id, resolve).await)
                .await
        }
        Command::Comment(arguments) => review::comment(context, arguments).await,
        Command::Decline { gate, note } => {
            let id = context.issue(&gate.issue)?;
            Answers(&conductor)
                .decline(&id, gate.gate.as_deref(), note.as_deref())
                .await?;
            context.suggest_next(&id)
        }
        Command::Accept {
            issue,
            id: criterion,
            note,
        } => {
            let id = Issues(context.project()).find_issue(&issue)?;
            Answers(&conductor)
                .accept(&id, CriterionId::parse(&criterion)?, note.as_deref())
                .await?;
            context.suggest_next(&id)
        }
        Command::Cancel(issue) => {
            let id = context.issue(&issue)?;
            context
                .input
                .unless_interrupted(conductor.cancel(&id))
                .await??;
            terminal::say(format!("Stopped {id}."));
            context.suggest_next(&id)
        }
        Command::Try { issue, command } => {
            let id = context.issue(&issue)?;
            let ready = |words: &str| {
                context.progress.clear();
                terminal::Line::new().styled(terminal::DIM, words).eprint();
            };
            std::process::exit(Trying(&conductor).try_out(&id, &command, ready).await?)
        }
        Command::Clean {
            merged: true,
            keep_branch,
            ..
        } => batch::clean_merged(context, keep_branch).await,
        Command::Clean {
            issue,
            force,
            keep_branch,
            ..
        } => {
            if !Finished(&conductor)
                .clean(&context.issue(&issue)?, force, keep_branch)
                .await?
            {
                terminal::say("There is nothing to clean.");
            }
            Ok(Exit::Done)
        }
        Command::Pr(issue) => Publishing(&conductor)
            .pull_request(&context.issue(&issue)?)
            .await
            .map(terminal::say)
            .map(|()| Exit::Done),
        Command::Prove(arguments) => prove::prove(context, arguments).await,
        Command::Plan(plan) => talk::plan(context, &plan).await,
        Command::Intake(intake) => talk::intake(context, &intake).await,
        Command::Status { issue, json } => inspect::status(context, &issue, json),
        Command::Log(arguments) => log::log(context, &arguments).await,
        Command::Say { issue, text } => {
            let id = Issues(context.project()).find_issue(&issue)?;
            Steering(context.project()).say(&id, &text)?;
            terminal::say(
                "Queued. The agent at work gets it after its tool call, or else the next one does. If no Worker does, the issue's status says so.",
            );
            Ok(Exit::Done)
        }
        Command::Watch { telegram: true, .. } => {
            terminal::say("Taking answers from Telegram until Ctrl-C.");
            Phone(&conductor)
                .watch_telegram(|command| terminal::say(command))
                .await
                .map(|()| Exit::Done)
        }
        Command::Watch { issue, .. } => inspect::watch(context, &issue).await,
        Command::Diff {
            issue,
            stat,
            stage,
            since_review,
        } => {
            let whole = if since_review {
                DiffScope::SinceReview
            } else {
                DiffScope::Whole
            };
            review::diff(context, &issue, stage.map_or(whole, DiffScope::Stage), stat).await
        }
        Command::Report { issue, tiers, .. } => inspect::report(context, &issue, tiers),
        Command::Check { issue, fix } => setup::check(context, &issue, fix),
        Command::Init {
            agents,
            claude,
            github_actions,
        } => setup::init(context, agents, claude, github_actions),
        Command::New { issue } => setup::new(context, &issue),
        Command::Import { url } => setup::import(context, &url).await,
        Command::Doctor => setup::doctor(context).await,
        Command::Telegram(Telegram::Setup { chat_id }) => setup::telegram(context, chat_id).await,
        other => unreachable!("{other:?} needs no repository"),
    }
}
