//! Commands that get a project and its issues ready.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use diablo_conductor::{
    Authoring, Doctor, Error, Import, Init, InitOptions, IssueId, Issues, Result, TelegramSetup,
};

use super::context::Context;
use crate::args::Named;
use crate::exit::Exit;
use crate::terminal::{self, BOLD, DIM, GREEN, Line, RED, YELLOW, input, say};

/// Past the limit on an issue, so that the refusal names that.
const MOST_PASTED: u64 = 2 * 1024 * 1024;

pub fn init(
    context: &Context,
    agents: bool,
    claude: bool,
    github_actions: Option<String>,
) -> Result<Exit> {
    let lacks_address = github_actions.as_ref().is_some_and(String::is_empty);
    let options = InitOptions {
        agents,
        claude,
        github_actions,
    };
    for (name, written) in Init(context.project()).init(&options)? {
        say(if written.is_some() {
            format!("Wrote {name}")
        } else {
            format!("Kept your {name}")
        });
        if let Some(config) = written.filter(|_| name.ends_with(".json")) {
            terminal::quote(&config);
        }
    }

    let for_forks = "The workflows read Diablo's address from the variable DIABLO_SOURCE, which a fork's \
                     pull request does not get. `--github-actions ADDRESS` writes it in.";
    for warning in Init(context.project())
        .init_warnings()
        .into_iter()
        .chain(lacks_address.then(|| for_forks.into()))
    {
        Line::new()
            .styled(YELLOW.bold(), "warning: ")
            .plain(warning)
            .print();
    }
    terminal::next("diablo doctor, then diablo new <name>");
    Ok(Exit::Done)
}

pub fn new(context: &Context, name: &str) -> Result<Exit> {
    let id = IssueId::new(name)?;
    say(format!(
        "Wrote {}",
        context
            .project()
            .display(&Authoring(context.project()).new_issue(&id)?)
    ));
    terminal::next(&format!("fill it in, then diablo run {id}"));
    Ok(Exit::Done)
}

pub async fn import(context: &Context, url: &str) -> Result<Exit> {
    let is_address = url.contains("://") || (url.contains("/issues/") && !Path::new(url).exists());
    let (id, path) = match url {
        _ if is_address => Import(&context.conductor).import(url).await?,
        "-" => {
            let text =
                std::io::read_to_string(std::io::stdin().take(MOST_PASTED)).map_err(|error| {
                    Error::refused(format!("standard input: {error}"), "Pipe in UTF-8 text.")
                })?;
            Authoring(context.project()).import_text(&text, None)?
        }
        file => Authoring(context.project()).import_file(Path::new(file))?,
    };
    let criteria = Issues(context.project()).issue(&id)?.criteria.len();
    say(format!(
        "Wrote {}, with {criteria} criteri{}.",
        context.project().display(&path),
        if criteria == 1 { "on" } else { "a" }
    ));
    if criteria == 0 {
        say("Put its criteria under a heading `## Acceptance criteria`, one bullet each.");
    }
    say(match is_address {
        true => {
            "Someone else wrote it and agents will act on it, so read it first. It is labelled \
 needs-triage until you change that."
        }
        false => "Agents will act on it and its checks will be run, so read it first.",
    });
    context.suggest_next(&id)
}

pub fn check(context: &Context, named: &Named, fix: bool) -> Result<Exit> {
    let only = named
        .issue
        .as_ref()
        .map(|_| context.issue(named))
        .transpose()?;
    let checked = Authoring(context.project()).check(only.as_ref(), fix)?;
    checked.listing.iter().for_each(say);
    checked.unreadable.iter().for_each(terminal::error);
    for problem in &checked.problems {
        let (style, word) = if problem.is_error() {
            (RED, "error: ")
        } else {
            (YELLOW, "warning: ")
        };
        Line::new()
            .styled(style.bold(), word)
            .plain(problem.to_string())
            .print();
    }
    let errors: Vec<_> = checked
        .problems
        .iter()
        .filter(|problem| problem.is_error())
        .collect();
    let count = errors.len() + checked.unreadable.len();
    say(format!(
        "Issues checked: {}. Errors: {count}.{}",
        checked.issues,
        if fix {
            format!(" Fixed: {}.", checked.fixed)
        } else {
            String::new()
        }
    ));
    if errors
        .iter()
        .any(|problem| problem.fix.as_ref().is_some_and(|fix| fix.mechanical))
    {
        terminal::next(&format!(
            "diablo check {}--fix",
            only.map(|id| format!("{id} ")).unwrap_or_default()
        ));
    }
    Ok(if count == 0 {
        Exit::Done
    } else {
        Exit::Refused
    })
}

pub async fn doctor(context: &Context) -> Result<Exit> {
    let mut exit = Exit::Done;
    let doctor = Doctor(&context.conductor);
    let examination = doctor.doctor(|diagnosis| {
        let line = |style, mark| {
            Line::new()
                .styled(style, mark)
                .styled(BOLD, format!(" {:<13} ", diagnosis.subject))
        };
        match &diagnosis.finding {
            Ok(words) => line(GREEN, "✓").plain(words).print(),
            Err(error) => {
                (if diagnosis.optional {
                    line(YELLOW, "!")
                } else {
                    line(RED, "✗")
                })
                .plain(&error.cause)
                .print();
                if let Some(hint) = &error.hint {
                    Line::new().styled(DIM, format!("{:16}{hint}", "")).print();
                }
                exit = if diagnosis.optional {
                    exit
                } else {
                    Exit::Failed
                };
            }
        }
    });
    examination.await;
    Ok(exit)
}

pub async fn telegram(context: &mut Context, chat_id: Option<String>) -> Result<Exit> {
    let (token, known_chat) = TelegramSetup::from_environment();
    let token = match token {
        Some(token) => token,
        None if input::is_interactive() => {
            say("In Telegram, send /newbot to @BotFather, and paste the token that it gives you.");
            input::secret("Bot token")?
        }
        None => context.input.line("").await?.ok_or_else(|| {
            Error::refused(
                "no bot token was given",
                "Pipe it in, or set DIABLO_TELEGRAM_BOT_TOKEN.",
            )
        })?,
    };
    let setup = context
        .input
        .unless_interrupted(TelegramSetup::begin(&token))
        .await??;
    let chat = match chat_id.or(known_chat) {
        Some(chat) => chat,
        None => find_chat(context, &setup).await?,
    };
    let path = setup.finish(context.conductor.project(), &chat).await?;
    say(format!(
        "Sent a test message, and saved {}, which only you can read.",
        context.project().display(&path)
    ));
    Ok(Exit::Done)
}

async fn find_chat(context: &mut Context, setup: &TelegramSetup) -> Result<String> {
    say(format!(
        "Send any message to @{}, from the chat that should get the reports.",
        setup.name
    ));
    for _ in 0..if input::is_interactive() { 30 } else { 3 } {
        if let Some((id, name)) = context
            .input
            .unless_interrupted(setup.find_chat())
            .await??
        {
            say(format!("Found the chat with {name} ({id})."));
            return Ok(id);
        }
        context
            .input
            .unless_interrupted(tokio::time::sleep(Duration::from_millis(500)))
            .await?;
    }
    Err(Error::refused(
        format!("no chat has written to @{}", setup.name),
        "Send it a message and try again, or give --chat-id.",
    ))
}
