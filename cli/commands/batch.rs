//! `run --all`: one table over many runs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use diablo_conductor::{Batch, DoubtKind, Finished, IssueId, Job, Listing, Result, Snapshots};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::json;

use super::context::Context;
use crate::args::Run;
use crate::exit::Exit;
use crate::terminal::progress::{animates, live_line};
use crate::terminal::{self, DIM, GREEN, Line, RED, YELLOW, cell};

const DEFAULT_JOBS: usize = 2;

/// Done if every run was, waiting if the rest only wait for a person, and failed otherwise.
pub async fn run_all(context: &Context, run: &Run) -> Result<Exit> {
    let queue = Batch(&context.conductor).queue().await?;
    if run.dry_run {
        match context.format.json {
            true => terminal::json(
                &json!({"ready": queue.ready, "held": BTreeMap::from_iter(queue.held)}),
            ),
            false => held(
                queue
                    .ready
                    .iter()
                    .map(|id| (id.to_string(), "ready".into()))
                    .chain(queue.held),
            ),
        }
        return Ok(Exit::Done);
    }

    let arguments = |id: &IssueId| {
        let tier = run.flags.tier.map(|tier| format!("--tier={tier}"));
        let models = run
            .flags
            .models()
            .map(|(role, model)| format!("--{}-model={model}", role.to_string().to_lowercase()));
        ["run".into(), id.to_string(), "--plain".into()]
            .into_iter()
            .chain(tier)
            .chain(run.flags.direct.then(|| "--direct".into()))
            .chain(
                run.flags
                    .allow_change
                    .iter()
                    .map(|pattern| format!("--allow-change={pattern}")),
            )
            .chain(
                run.flags
                    .target
                    .iter()
                    .map(|target| format!("--target={target}")),
            )
            .chain(models)
            .collect()
    };

    let target = if animates(context.format) {
        ProgressDrawTarget::stdout()
    } else {
        ProgressDrawTarget::hidden()
    };
    let table = ProgressBar::with_draw_target(None, target).with_style(
        ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner()),
    );

    let exits = RefCell::new(BTreeMap::new());
    let batch = Batch(&context.conductor);
    let work = batch.run_all(
        run.jobs.map_or(DEFAULT_JOBS, usize::from),
        run.flags.max_cost,
        arguments,
        |job| {
            crate::detach::announce_start();
            table.suspend(|| announce(context, &job));
            exits.borrow_mut().insert(job.issue, job.exit);
        },
    );

    let redraw = async {
        loop {
            table.set_message(live_table(context, &exits.borrow(), &queue.ready));
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };

    let result = tokio::select! { result = work => result, () = redraw, if !table.is_hidden() => Ok(Vec::new()) };
    table.finish_and_clear();
    let unpaid = result?;

    let exits = exits.into_inner();
    if !context.format.json {
        let still_held = Batch(&context.conductor)
            .queue()
            .await
            .map_or(queue.held, |queue| queue.held);
        held(
            still_held
                .into_iter()
                .filter(|(name, _)| !exits.keys().any(|id| id.as_str() == name)),
        );
        let mut ran = Listing(context.project()).list();
        ran.retain(|issue| exits.keys().any(|id| id.as_str() == issue.issue));
        if !ran.is_empty() {
            terminal::blank();
            terminal::issue::list(&ran);
        }
        if !unpaid.is_empty() {
            let names: Vec<_> = unpaid.iter().map(IssueId::as_str).collect();
            terminal::say(format!(
                "--max-cost is spent, so these were not started: {}.",
                names.join(", ")
            ));
        }
        terminal::say(match exits.len() {
            0 => "No issue is ready to run.".into(),
            started => format!(
                "{} of {started} done.",
                exits.values().filter(|exit| **exit == Some(0)).count()
            ),
        });
    }

    Ok(
        match exits
            .values()
            .flatten()
            .filter(|exit| **exit != 0)
            .collect::<Vec<_>>()
        {
            _ if !unpaid.is_empty() => Exit::Failed,
            others if others.is_empty() => Exit::Done,
            others if others.iter().all(|exit| **exit == Exit::Waiting as i32) => Exit::Waiting,
            _ => Exit::Failed,
        },
    )
}

pub async fn clean_merged(context: &Context, keep_branch: bool) -> Result<Exit> {
    let cleaned = Finished(&context.conductor)
        .clean_merged(keep_branch)
        .await?;
    for (id, refusal) in &cleaned {
        match refusal {
            Some(error) => terminal::error(error),
            None => terminal::say(format!("Cleaned {id}.")),
        }
    }
    if cleaned.is_empty() {
        terminal::say("There is nothing to clean.");
    }
    Ok(if cleaned.iter().all(|(_, refusal)| refusal.is_none()) {
        Exit::Done
    } else {
        Exit::Failed
    })
}

fn held(issues: impl Iterator<Item = (String, String)>) {
    let rows: Vec<_> = issues
        .map(|(name, reason)| {
            vec![
                Line::new().styled(DIM, "· ").plain(name),
                Line::new().styled(DIM, reason),
            ]
        })
        .collect();
    terminal::columns(&rows).iter().for_each(Line::print);
}

/// One line as a job starts or ends. The live table shows a start by itself.
fn announce(context: &Context, job: &Job) {
    let view = job.exit.and_then(|_| context.view(&job.issue).ok());
    if context.format.json {
        terminal::json(&json!({
            "issue": job.issue,
            "exit": job.exit,
            "status": view.map(|view| view.status),
            "errors": job.errors,
        }));
        return;
    }

    let (style, mark) = match job.exit {
        None if animates(context.format) => return,
        None => (DIM, "·"),
        Some(0) => (GREEN, "✓"),
        Some(3 | 130) => (YELLOW, "!"),
        Some(_) => (RED, "✗"),
    };

    let words = match view.filter(|_| job.errors.is_empty()) {
        Some(view) => {
            let unmerged = view
                .merge_failure
                .map(|error| format!(". {}", error.cause.lines().next().unwrap_or_default()));
            let doubt = view
                .doubts
                .iter()
                .find(|doubt| doubt.kind != DoubtKind::Attested && job.exit == Some(0));
            format!(
                "{}{}{}{}",
                view.headline,
                doubt
                    .map(|doubt| format!(". {}", doubt.text.trim_end_matches('.')))
                    .unwrap_or_default(),
                unmerged.unwrap_or_default(),
                view.next
                    .map(|next| format!(". Next: {next}"))
                    .unwrap_or_default()
            )
        }
        None if job.exit.is_none() => "started".into(),
        None => job.errors.clone(),
    };

    Line::new()
        .styled(style, mark)
        .plain(format!(" {}: {words}", job.issue))
        .print();
}

/// A row for each run at work, and a count of those still queued.
fn live_table(
    context: &Context,
    exits: &BTreeMap<IssueId, Option<i32>>,
    ready: &[IssueId],
) -> String {
    let running = exits.iter().filter(|(_, exit)| exit.is_none());
    let mut rows: Vec<_> = running
        .map(|(id, _)| {
            vec![
                cell(format!("  {id}")),
                Snapshots(context.project())
                    .live(id)
                    .map_or(cell("starting"), |live| live_line(&live)),
            ]
        })
        .collect();

    let queued = ready.iter().filter(|id| !exits.contains_key(id)).count();
    rows.extend((queued > 0).then(|| vec![Line::new().styled(DIM, format!("  {queued} queued"))]));

    terminal::columns(&rows)
        .iter()
        .map(Line::render)
        .collect::<Vec<_>>()
        .join("\n")
}
