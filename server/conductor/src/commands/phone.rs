//! Steering from a Telegram chat.

use std::time::Duration;

use diablo_host::files;
use diablo_host::lock::Lock;
use futures::stream::{FuturesUnordered, StreamExt};
use jiff::Timestamp;

use crate::commands::batch::Batch;
use crate::commands::steering::Steering;
use crate::remote::telegram::switchboard::{Address, Incoming, Switchboard, Wish};
use crate::store::issues::Issues;
use crate::views::snapshot::Snapshots;
use crate::{Conductor, DoubtKind, Error, IssueView, Project, Result, Status};

const PAUSE: Duration = Duration::from_millis(300);
/// Clocks differ, and Telegram's counts whole seconds.
const LEEWAY_SECONDS: i64 = 5;

/// Serves the chat for every issue of the bot's, whenever this process has the turn. It never ends.
pub(super) async fn serve_chat(board: &Switchboard, warn: impl Fn(String)) {
    let mut has_warned = false;
    let since = Timestamp::now().as_second() - LEEWAY_SECONDS;
    loop {
        tokio::time::sleep(PAUSE).await;
        let Some(_lock) = board.lock_polling() else {
            continue;
        };

        let received = board.receive().await.unwrap_or_else(|cause| {
            if !std::mem::replace(&mut has_warned, true) {
                warn(format!("Telegram's answers do not reach Diablo: {cause}. A webhook or another program may be reading this bot"));
            }
            Vec::new()
        });
        for incoming in received {
            // Words that were sent while nothing listened were not meant for this run.
            let is_an_answer = incoming.to.is_some() && command(&incoming.wish).is_none();
            let is_stale = !is_an_answer && incoming.sent.is_some_and(|sent| sent < since);
            let answers = if is_stale {
                Vec::new()
            } else {
                route(board, &incoming)
            };
            board.settle(incoming.update);
            for (about, text) in answers {
                board.tell(about.as_ref(), &text).await;
            }
        }
    }
}

/// A message that is no reply is for the one issue that it can be for.
fn route(board: &Switchboard, incoming: &Incoming) -> Vec<(Option<Address>, String)> {
    let mut meant = Vec::from_iter(incoming.to.clone());
    if meant.is_empty() {
        let known = board
            .addresses()
            .into_iter()
            .filter_map(|address| Some((view(&address).ok()?, address)));
        let (running, idle): (Vec<_>, Vec<_>) = known.partition(|(view, _)| view.running);
        let waiting = idle
            .into_iter()
            .filter(|(view, _)| view.halt.is_some() || view.gate.is_some());
        let found = if running.is_empty() {
            waiting.collect()
        } else {
            running
        };
        let mut found: Vec<_> = found;
        found.sort_by_key(|(view, _)| (view.halt.is_none(), view.doubts.is_empty()));
        meant.extend(found.into_iter().map(|(_, address)| address));
    }

    match meant.len() {
        0 => return vec![(None, "Nothing is running or waiting.".into())],
        2.. if command(&incoming.wish) != Some("/status") => {
            return vec![(
                None,
                "Several issues are under way. Reply to a message of the one you mean.".into(),
            )];
        }
        _ => {}
    }
    let answers = meant.into_iter().filter_map(|address| {
        let answer =
            act(board, incoming, &address).unwrap_or_else(|error| Some(error.to_string()))?;
        Some((Some(address), answer))
    });
    answers.collect()
}

/// In a group, a command carries the bot's name.
fn command(wish: &Wish) -> Option<&str> {
    match wish {
        Wish::Words(text) if text.starts_with('/') => text.split([' ', '@']).next(),
        _ => None,
    }
}

fn view(Address { root, issue }: &Address) -> Result<IssueView> {
    let project = Project::discover(root)?;
    Ok(Snapshots(&project)
        .snapshot(issue)?
        .view(&Issues(&project).issue(issue)?))
}

fn act(board: &Switchboard, incoming: &Incoming, address: &Address) -> Result<Option<String>> {
    let (project, id) = (Project::discover(&address.root)?, &address.issue);
    let is_running = Snapshots(&project).is_running(id);

    Ok(Some(match (&incoming.wish, command(&incoming.wish)) {
        (_, Some("/status")) => alert(&view(address)?),
        (_, Some("/cancel")) if is_running => {
            files::create(&project.paths(id).cancel_request(), "")?;
            format!("Stopping {id}.")
        }
        (_, Some("/cancel")) => format!("{id} is not running."),
        (_, Some(_)) => "The commands are /status and /cancel. Other words go to the agent.".into(),
        (Wish::Words(text), None) if is_running => {
            Steering(&project).say(id, text)?;
            format!("{id}: the agent gets that next.")
        }
        (Wish::Words(_), None) if view(address)?.status == Status::Done => {
            format!(
                "{id} is done, and waits for no answer. `diablo run {id} --note` asks for changes."
            )
        }
        _ if Lock::is_held(&board.watcher_lock(&address.root)) => {
            return board
                .hand_over(incoming.update, address, &incoming.wish)
                .map(|()| None);
        }
        _ => format!(
            "That would start {id}, which needs `diablo watch --telegram` running in its project."
        ),
    }))
}

pub(super) fn alert(view: &IssueView) -> String {
    let unmerged = view.merge_failure.as_ref().map(Error::to_string);
    let detail = view
        .halt
        .as_ref()
        .map(|halt| &halt.detail)
        .or(view.gate.as_ref().map(|gate| &gate.diffstat))
        .or(unmerged.as_ref());
    let doubts = view
        .doubts
        .iter()
        .filter(|doubt| doubt.kind != DoubtKind::Attested)
        .map(|doubt| doubt.text.clone());
    let next = view.next.as_ref().map(|command| format!("Next: {command}"));

    let parts = [
        Some(format!("{}: {}", view.issue, view.headline)),
        next,
        detail.cloned(),
    ];
    parts
        .into_iter()
        .flatten()
        .chain(doubts)
        .collect::<Vec<_>>()
        .join("\n\n")
}

part! {
    /// Takes answers from Telegram.
    pub Phone of Conductor
}

impl Phone<'_> {
    /// Takes answers to this project's gates and halts from the chat, until it is interrupted.
    /// `report` hears each command that an answer starts.
    pub async fn watch_telegram(&self, report: impl Fn(&str)) -> Result<()> {
        let root = self.project.root();
        let board = Switchboard::open(&self.project)?.ok_or_else(|| {
            Error::refused("Telegram is not set up", "Run `diablo telegram setup`.")
        })?;
        let _lock = Lock::take(&board.watcher_lock(root))
            .await?
            .ok_or_else(|| {
                Error::refused(
                    "another `diablo watch --telegram` serves this project",
                    "Use that one.",
                )
            })?;

        let answering = async {
            let mut running = FuturesUnordered::new();
            while !self.cancel.is_cancelled() || !running.is_empty() {
                for (address, wish) in board.take_over(root) {
                    running.push(self.answer(&board, address, wish, &report));
                }
                tokio::select! {
                    Some(()) = running.next() => {}
                    () = tokio::time::sleep(PAUSE) => {}
                }
            }
        };
        tokio::select! {
            () = answering => {}
            () = serve_chat(&board, |text| report(&text)) => {}
        }
        Err(Error::interrupted())
    }

    async fn answer(
        &self,
        board: &Switchboard,
        address: Address,
        wish: Wish,
        report: &impl Fn(&str),
    ) {
        let (verb, flag) = match &wish {
            Wish::Gate { id, approved: true } => ("approve", format!("--gate={id}")),
            Wish::Gate { id, .. } => ("decline", format!("--gate={id}")),
            Wish::Words(text) => ("run", format!("--note={text}")),
        };
        let id = address.issue.clone();
        report(&format!("diablo {verb} {id} {flag}"));

        let arguments = vec![verb.to_owned(), id.to_string(), flag];
        let words = match Batch(self)
            .job(self.launcher(&Default::default()), arguments, id)
            .await
        {
            Ok(job) if job.errors.is_empty() && verb == "decline" => {
                "Declined. Reply with what should change.".into()
            }
            Ok(job) => job.errors,
            Err(error) => error.to_string(),
        };
        if !words.is_empty() {
            board
                .tell(Some(&address), &format!("{}: {words}", address.issue))
                .await;
        }
    }
}
