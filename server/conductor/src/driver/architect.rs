//! The Architect's steps: the plan, the intake interview, and the issue files.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use diablo_base::{PLANS, pattern};
use diablo_core::documents::remarks;
use diablo_core::history::event::{StepKind, StepOutcome, Topic};
use diablo_core::history::state::State;
use diablo_core::prompts::Document;
use diablo_host::files;
use serde_json::{Value, json};

use super::reading;
use super::stop::Performed;
use super::turn::{Continuity, Request, Turn};
use crate::context::Context;
use crate::store::project::PRD;
use crate::views::snapshot::Snapshots;
use crate::{CriterionId, Issue, IssueFile, IssueId, Plan, Problem, Result};

const COMMENT_POLL: Duration = Duration::from_millis(50);

pub(super) async fn draft_plan(mut turn: Turn<'_>) -> Performed {
    let (state, paths) = (turn.state(), &turn.context().paths);
    let (path, output) = (paths.plan(), paths.artifact("plan"));
    let negotiating = turn.step.kind == StepKind::Negotiate;

    let mut fields = if negotiating {
        conversation(state, Topic::Plan)
    } else {
        json!({})
    };
    fields["planning_skill"] = json!(turn.material.planning_skill());
    fields["output"] = json!(output);
    fields["negotiating"] = json!(negotiating);
    fields["reading"] = reading::from_issue(&turn);
    fields["commands"] = json!(turn.context().config.verify.after(true));
    fields["changed_criteria"] = json!(changed_criteria(state, &turn.material.issue));
    fields["held"] = json!(state.plan.draft().and_then(|draft| draft.reason.as_ref()));
    let before = files::read_text(&path).ok().flatten();
    fields["existing"] = json!(path.exists());
    fields["edited"] = edited(state.plan.latest_text(), before.as_ref());
    fields["complaint"] = json!(state.steps.unusable.complaint());
    fields["halt"] = json!(
        state
            .lifecycle
            .halt()
            .map(|halt| format!("{}\n{}", halt.cause, halt.detail))
    );

    let continuity = match state.plan.draft() {
        Some(draft) => Continuity::Kept(draft.thread.clone()),
        None => Continuity::Resumable,
    };
    let request = Request {
        template: "architect",
        fields,
        continuity,
    };
    let mut answer = keeping_comments(&path, turn.ask(request)).await??;

    // A plan in the reply spares the request that follows a tool call.
    let in_reply = pattern!(r"(?m)^(?:```\w*\n)?# Plan\b")
        .find(&answer.text)
        .map(|found| found.start());
    if let Some(start) =
        in_reply.filter(|_| !negotiating && files::read_text(&path).ok().flatten() == before)
    {
        let plan = answer.text.split_off(start);
        let unfenced = pattern!(r"(?s)\A```\w*\n(.*)\n```").replace(&plan, "$1");
        files::replace_in_checkout(&path, format!("{}\n", unfenced.trim_end()))?;
    }

    turn.context().mask_file(&path)?;
    let written = files::read_text(&path);
    if let Ok(Some(text)) = &written {
        turn.context()
            .step
            .add_caveats(remarks::caveats(text, true));
    }

    let complaint = match &written {
        _ if !answer.whole => Some("The reply was cut off, so the plan may be incomplete.".into()),
        Ok(Some(text)) => {
            let problems = Plan::of(&turn.material.issue, &output, text).problems;
            Problem::refuse(&problems, "")
                .err()
                .map(|error| error.cause)
        }
        Ok(None) => Some(format!("No plan was written to {output}.")),
        Err(error) => Some(error.to_string()),
    };
    Ok(StepOutcome::Drafted {
        reply: answer.text,
        plan: written.ok().flatten(),
        complaint,
        thread: answer.thread,
    })
}

/// What the person has changed in a draft since the Architect wrote it, as a patch.
fn edited(written: Option<&String>, now: Option<&String>) -> Value {
    let differing = written
        .zip(now)
        .filter(|(written, now)| written.trim() != now.trim());
    json!(differing.and_then(|(written, now)| diablo_host::git::patch_between(written, now)))
}

/// How the criteria differ from those that the plan was frozen for.
fn changed_criteria(state: &State, issue: &Issue) -> Vec<String> {
    let Some(before) = state.plan.frozen.as_ref().map(|plan| &plan.criteria) else {
        return Vec::new();
    };
    let now = issue.contract();

    let changed = before.iter().filter(|old| !now.contains(old)).map(|old| {
        let how = if now.iter().any(|new| new.id == old.id) {
            "has changed"
        } else {
            "is gone"
        };
        format!("{} {how}. It read: {}", old.id, old.text)
    });
    let added = now
        .iter()
        .filter(|new| before.iter().all(|old| old.id != new.id));
    changed
        .chain(added.map(|new| format!("{} is new.", new.id)))
        .collect()
}

/// A person may save `>> ` comments into the draft while the Architect rewrites it. Those that it
/// drops are put back.
async fn keeping_comments<T>(path: &Path, turn: impl Future<Output = T>) -> Result<T> {
    let read = || files::read_text(path).ok().flatten().unwrap_or_default();
    let comments = |text: &str| -> Vec<String> {
        let found = if text.contains(">>") {
            Plan::parse("plan", text, &[]).comments
        } else {
            Vec::new()
        };
        found
            .into_iter()
            .map(|comment| text[comment.span].trim().to_owned())
            .collect()
    };

    let (mut turn, mut seen) = (std::pin::pin!(turn), Vec::new());
    let ended = loop {
        // Only the latest save that held any counts, so a corrected one does not come back twice.
        seen = Some(comments(&read()))
            .filter(|now| !now.is_empty())
            .unwrap_or(seen);
        if let Ok(ended) = tokio::time::timeout(COMMENT_POLL, &mut turn).await {
            break ended;
        }
    };

    let text = read();
    if !seen.is_empty() && comments(&text).is_empty() {
        files::replace(
            path,
            format!("{}\n\n{}\n", text.trim_end(), seen.join("\n")),
        )?;
    }
    Ok(ended)
}

/// The turns that the Architect has answered, and the person's messages since.
fn conversation(state: &State, topic: Topic) -> Value {
    let turns = state
        .dialogue
        .turns
        .iter()
        .filter(|(about, _)| *about == topic);
    let turns: Vec<_> = turns.map(|(_, turn)| turn).collect();
    let answered = turns
        .iter()
        .rposition(|turn| !turn.is_person())
        .map_or(0, |last| last + 1);

    let (earlier, new) = turns.split_at(answered);
    let messages: Vec<_> = new.iter().map(|turn| &turn.text).collect();
    json!({"earlier": earlier, "messages": messages})
}

pub(super) async fn interview(mut turn: Turn<'_>) -> Performed {
    let Context {
        project,
        id,
        paths,
        step,
        ..
    } = turn.context().clone();
    let intake = turn.state().dialogue.intake.clone().unwrap_or_default();
    let output = paths.artifact("prd");

    // The person reads and may edit the PRD in their checkout; the Architect works on a copy.
    let (draft, shown) = (
        turn.worktree.folder().join(&output),
        Snapshots(&project).prd(&id),
    );
    let before = files::read_text(&shown)?;
    match &before {
        Some(text) => files::replace(&draft, text)?,
        None => files::remove(&draft)?,
    }

    let mut fields = conversation(turn.state(), Topic::Intake);
    fields["name"] = json!(id);
    fields["edited"] = edited(intake.last_prd.as_ref(), before.as_ref());
    fields["output"] = json!(output);
    let continuity = Continuity::Kept(intake.discussion.thread);
    let answer = turn
        .ask(Request {
            template: "interview",
            fields,
            continuity,
        })
        .await?;

    turn.context().mask_file(&draft)?;
    let is_new = |text: &String| !text.trim().is_empty() && Some(text) != before.as_ref();
    let prd = files::read_text(&draft)?.filter(|text| answer.whole && is_new(text));
    if let Some(text) = &prd {
        if let Some(theirs) =
            files::read_text(&shown)?.filter(|now| Some(now) != intake.last_prd.as_ref())
        {
            let kept = step.file(PRD)?;
            files::replace(&kept, theirs)?;
            step.warn(format!(
                "Your version of the PRD is kept as {}",
                project.display(&kept)
            ));
        }
        files::replace(&shown, text)?;
    }
    Ok(StepOutcome::Interviewed {
        reply: answer.text,
        prd,
        thread: answer.thread,
    })
}

pub(super) async fn decompose(mut turn: Turn<'_>) -> Performed {
    let (state, output) = (turn.state(), format!("{PLANS}/issues"));
    let approved = state
        .dialogue
        .intake
        .iter()
        .flat_map(|intake| &intake.approved_prd);
    let mut documents = turn.material.brief.issue.clone();
    documents.extend(approved.map(|prd| Document::new(PRD, prd)));

    let fields = json!({
        "issue": documents,
        "output": output,
        "ids": CriterionId::FIRST,
        "complaint": state.steps.unusable.complaint(),
    });
    let answer = turn
        .ask(Request {
            template: "decompose",
            fields,
            continuity: Continuity::Resumable,
        })
        .await?;

    let complaint = match read_issue_files(&turn.worktree.folder().join(&output)) {
        Ok(issue) if issue.files.is_empty() || !answer.whole => {
            format!("The issue files in {output} are missing or incomplete.")
        }
        Ok(issue) => match Problem::refuse(&issue.problems, "") {
            Ok(()) => {
                let files = issue
                    .files
                    .iter()
                    .map(|file| (file.name().into(), file.text().into()));
                return Ok(StepOutcome::Decomposed {
                    files: files.collect(),
                });
            }
            Err(error) => error.cause,
        },
        Err(error) => error.to_string(),
    };
    Ok(StepOutcome::Unreadable {
        complaint,
        reply: answer.text,
    })
}

/// The files that the Architect wrote, under safe names and with their ids put right.
fn read_issue_files(folder: &Path) -> Result<Issue> {
    let mut written = Vec::new();
    for name in files::matching(folder, "*.md")
        .iter()
        .filter(|name| !name.eq_ignore_ascii_case(PRD))
    {
        if let Ok(stem) = IssueId::from_title(name.trim_end_matches(".md"))
            && let Some(text) = files::read_text(&folder.join(name))?
        {
            written.push(Arc::new(IssueFile::parse(&format!("{stem}.md"), &text)));
        }
    }
    Ok(Issue::assemble(written).repaired().0)
}
