//! Commands that only look.

use std::time::Duration;

use diablo_conductor::{Entry, Follower, Listing, Outcome, Result, Snapshots, Status, Update};
use serde_json::json;

use super::context::Context;
use crate::args::Named;
use crate::exit::Exit;
use crate::terminal;

pub fn status(context: &Context, named: &Named, json: bool) -> Result<Exit> {
    if let Some(words) = context.project().broken_landing() {
        terminal::Line::new()
            .styled(terminal::YELLOW, "! ")
            .plain(words)
            .eprint();
    }
    if named.issue.is_some() {
        let view = context.view(&context.issue(named)?)?;
        if json {
            terminal::json(&view)
        } else {
            terminal::issue::full(&view)
        }
        return Ok(Exit::Done);
    }

    match Listing(context.project()).list() {
        issues if json => terminal::json(&json!({"issues": issues})),
        issues if issues.is_empty() => {
            terminal::say("There are no issues in .scratch. `diablo new <name>` starts one.")
        }
        issues => terminal::issue::list(&issues),
    }
    Ok(Exit::Done)
}

pub fn report(context: &Context, named: &Named, tiers: bool) -> Result<Exit> {
    if tiers {
        let tiers = Snapshots(context.project()).compare_tiers()?;
        if context.format.json {
            terminal::json(&json!({"tiers": tiers}))
        } else {
            terminal::report::tiers(&tiers)
        }
        return Ok(Exit::Done);
    }

    let id = context.issue(named)?;
    let (view, report) = (
        context.view(&id)?,
        Snapshots(context.project()).report(&id)?,
    );
    if context.format.json {
        let mut whole = json!(report);
        let extra = [
            ("issue", json!(id)),
            ("status", json!(view.status)),
            ("criteria", json!(view.criteria)),
            ("changedTests", json!(view.changed_tests)),
        ];
        extra
            .into_iter()
            .for_each(|(key, value)| whole[key] = value);
        terminal::json(&whole);
    } else {
        terminal::report::issue(&view, &report);
    }
    Ok(Exit::Done)
}

/// Exits as the run that it followed did.
pub async fn watch(context: &mut Context, named: &Named) -> Result<Exit> {
    let id = context.issue(named)?;
    let project = context.project().clone();
    let mut follower = Follower::new(&project.paths(&id).log());
    let mut running = Snapshots(&project).is_running(&id);
    let mut entries = follower.entries()?;
    Entry::keep_latest_run(&mut entries);

    loop {
        entries
            .drain(..)
            .for_each(|entry| context.progress.show(Update::Logged(entry)));
        if !running || terminal::reader_left() {
            break;
        }

        if let Some(live) = Snapshots(&project).live(&id) {
            context.progress.show(Update::Live(live));
        }
        let pause = context
            .input
            .unless_interrupted(tokio::time::sleep(Duration::from_millis(150)))
            .await;
        pause.map_err(|error| {
            error.hint(format!("The run goes on. `diablo cancel {id}` stops it."))
        })?;
        running = Snapshots(&project).is_running(&id);
        entries = follower.entries()?;
    }

    let view = context.view(&id)?;
    let outcome = match view.status {
        _ if running => Outcome::Done,
        _ if view.waiting.is_some() => Outcome::Waiting,
        Status::InProgress => Outcome::Interrupted,
        _ if view.halt.is_some() || view.merge_failure.is_some() => Outcome::Halted,
        _ => Outcome::Done,
    };
    context.conclude(&id, Ok(outcome))
}
