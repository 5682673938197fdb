//! `hook`: the answer to an agent's event, and the settings that make an agent ask.

use std::io::{IsTerminal, Read};
use std::time::Duration;

use diablo_conductor::{
    Conductor, Error, ErrorKind, HOOKED_AGENTS, Hook, HookAnswer, HookEvent, JudgeOptions, Project,
    Result,
};

use crate::args::{HookArguments, HookChange, HookFlags};
use crate::exit::Exit;
use crate::terminal::input::Input;
use crate::terminal::{self, say};

const MOST_EVENT_BYTES: u64 = 16 * 1024 * 1024;

/// An agent takes exit 2 for an order to go on, so an event is always answered with exit 0.
pub async fn hook(arguments: HookArguments, no_sandbox: bool) -> Result<Exit> {
    if let Some(change) = arguments.change {
        return change_settings(change, no_sandbox).map(|()| Exit::Done);
    } else if std::io::stdin().is_terminal() {
        return Err(Error::refused(
            "this reads an agent's hook event on standard input",
            "`diablo hook install <agent>` sets that up.",
        ));
    }

    let text = std::io::read_to_string(std::io::stdin().take(MOST_EVENT_BYTES)).unwrap_or_default();
    let (event, answer) = match HookEvent::parse(&text) {
        Ok(event) => {
            let answer = answer(&event, arguments.flags, no_sandbox).await;
            (event, answer)
        }
        Err(error) => (HookEvent::default(), Err(error)),
    };
    let answer = answer.unwrap_or_else(|error| {
        HookAnswer::Tell(format!("Diablo: nothing was proven, because {error}"))
    });
    terminal::json(&event.reply(&answer));
    Ok(Exit::Done)
}

async fn answer(event: &HookEvent, flags: HookFlags, no_sandbox: bool) -> Result<HookAnswer> {
    let Some(project) = Project::discover(&event.folder())
        .ok()
        .filter(|_| !diablo_conductor::is_kept())
    else {
        return Ok(HookAnswer::Silent);
    };
    terminal::conceal(diablo_conductor::secrets_of(&project));
    let mut conductor = Conductor::new(project, |_| {});
    if no_sandbox {
        conductor = conductor.without_sandbox();
    }

    let (interrupted, late, seconds) = (conductor.clone(), conductor.clone(), flags.time_limit);
    let _input = Input::listen(move || interrupted.interrupt());
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        late.interrupt();
    });

    let judge = flags.judge.then_some(JudgeOptions {
        intent: None,
        agent: flags.agent,
        model: flags.planner_model,
    });
    Hook(&conductor)
        .answer(event, judge)
        .await
        .map_err(|error| match error.kind {
            ErrorKind::Interrupted => Error::failed(format!(
                "the proof was stopped, and it has {seconds} seconds at most."
            ))
            .hint("`diablo prove` has no such limit."),
            _ => error,
        })
}

fn change_settings(change: HookChange, no_sandbox: bool) -> Result<()> {
    let project = Project::discover(&std::env::current_dir().unwrap_or_default())?;
    match change {
        HookChange::Install { name, flags } => {
            let words = [
                no_sandbox.then(|| "--no-sandbox".into()),
                flags.judge.then(|| "--judge".into()),
                flags.agent.map(|agent| format!("--agent={agent}")),
                flags
                    .planner_model
                    .map(|model| format!("--planner-model={model}")),
                (flags.time_limit != HookFlags::USUAL_SECONDS)
                    .then(|| format!("--time-limit={}", flags.time_limit)),
            ];
            for agent in HOOKED_AGENTS.iter().filter(|agent| agent.name == name) {
                let file =
                    agent.install(&project, &Vec::from_iter(words.iter().flatten().cloned()))?;
                say(format!(
                    "The hook is in {}. {}",
                    project.display(&file),
                    agent.advice
                ));
            }
        }
        HookChange::Remove { name } => {
            let meant = HOOKED_AGENTS
                .iter()
                .filter(|agent| name.as_ref().is_none_or(|name| name == agent.name));
            let files = meant
                .map(|agent| agent.remove(&project))
                .collect::<Result<Vec<_>>>()?;
            files
                .iter()
                .flatten()
                .for_each(|file| say(format!("Took the hook out of {}.", project.display(file))));
            if files.iter().all(Option::is_none) {
                say("The hook is not installed here.");
            }
        }
    }
    Ok(())
}
