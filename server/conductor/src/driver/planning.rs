//! The Architect's steps: the plan, the intake interview, and the issue files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::session::Session;
use super::turn::Request;
use super::{Driver, Performed};
use crate::history::event::{Event, FrozenPlan, FrozenStage, Step, StepKind, StepOutcome, Topic};
use crate::prompts::Document;
use crate::store::files;
use crate::store::project::PLANS;
use crate::{CriterionId, Issue, IssueFile, Plan, Problem, Result, SCRATCH};

pub(crate) const PRD: &str = "PRD.md";

/// Freezes these exact bytes as the contract for these criteria.
pub(crate) fn freeze(session: &mut Session, text: &str, issue: &Issue, approved: bool) -> Result<()> {
    let plan = Plan::of(issue, &session.project.display(&session.paths.plan()), text);
    let stages =
        plan.stages.iter().map(|stage| FrozenStage { title: stage.title.clone(), key: stage.key.clone() }).collect();
    files::replace(&session.paths.state().join("frozen-plan.md"), text)?;
    session.record(Event::PlanFrozen(FrozenPlan {
        text: text.to_owned(),
        approved,
        criteria: issue.contract(),
        stages,
    }))?;
    plan.problems.iter().try_for_each(|problem| session.warn(format!("In the plan, {}", problem.message)))
}

/// A person may save `>> ` comments into the draft while the Architect rewrites it. Those that it drops are put back.
async fn keeping_comments<T>(path: &Path, turn: impl Future<Output = T>) -> Result<T> {
    let read = || files::read_text(path).ok().flatten().unwrap_or_default();
    let comments = |text: &str| -> Vec<String> {
        Plan::parse("plan", text, &[])
            .comments
            .into_iter()
            .map(|comment| text[comment.span].trim().to_owned())
            .collect()
    };
    let (mut turn, mut seen) = (std::pin::pin!(turn), Vec::new());
    let ended = loop {
        // Only the latest save that held any counts, so that a corrected comment does not come back twice.
        seen = Some(comments(&read())).filter(|now| !now.is_empty()).unwrap_or(seen);
        if let Ok(ended) = tokio::time::timeout(Duration::from_millis(50), &mut turn).await {
            break ended;
        }
    };
    let text = read();
    if !seen.is_empty() && comments(&text).is_empty() {
        files::replace(path, format!("{}\n\n{}\n", text.trim_end(), seen.join("\n")))?;
    }
    Ok(ended)
}

impl Driver<'_> {
    /// The turns that the Architect has answered, and the person's messages since.
    fn conversation(&self, topic: Topic) -> Value {
        let turns: Vec<_> =
            self.state().turns.iter().filter(|(about, _)| *about == topic).map(|(_, turn)| turn).collect();
        let (earlier, new) =
            turns.split_at(turns.iter().rposition(|turn| !turn.is_person()).map_or(0, |last| last + 1));
        json!({"earlier": earlier, "messages": new.iter().map(|turn| &turn.text).collect::<Vec<_>>()})
    }

    pub(super) async fn draft_plan(&mut self, step: &Step) -> Performed {
        let (state, path) = (self.state(), self.session.paths.plan());
        let negotiating = step.kind == StepKind::Negotiate;
        let output = self.session.paths.artifact("plan");
        let mut fields = if negotiating { self.conversation(Topic::Plan) } else { json!({}) };
        fields["planning_skill"] = json!(self.material.planning_skill());
        fields["output"] = json!(output);
        fields["negotiating"] = json!(negotiating);
        fields["existing"] = json!(path.exists());
        fields["complaint"] = json!(state.misses.complaint);
        fields["halt"] = json!(state.halt.as_ref().map(|halt| format!("{}\n{}", halt.cause, halt.detail)));
        let thread = state.draft.as_ref().and_then(|talk| talk.thread.clone());
        let request = Request { template: "architect", fields, thread: negotiating.then_some(thread.as_ref()) };
        let answer = keeping_comments(&path, self.ask(step, request)).await??;

        let written = files::read_text(&path);
        let complaint = match &written {
            _ if !answer.whole => Some("The reply was cut off, so the plan may be incomplete.".to_owned()),
            Ok(Some(text)) => Problem::refuse(&Plan::of(&self.material.issue, &output, text).problems, "")
                .err()
                .map(|error| error.cause),
            Ok(None) => Some(format!("No plan was written to {output}.")),
            Err(error) => Some(error.to_string()),
        };
        Ok(StepOutcome::Drafted { reply: answer.text, plan: written.ok().flatten(), complaint, thread: answer.thread })
    }

    /// An auto-plan may not give its own Worker leave to change what judges it.
    pub(super) fn freeze_proposal(&mut self) -> Result<()> {
        let text = self.state().proposal.clone().unwrap_or_default();
        let (plan, protected) = (Plan::parse("plan", &text, &[]), self.protected());
        let listed: Vec<_> = plan.target_files().filter(|path| protected.is_reached_by(path)).collect();
        if listed.is_empty() {
            return freeze(self.session, &text, &self.material.issue, false);
        }
        let reason =
            format!("The plan lists {}, which judges the work, so a person must approve it", listed.join(", "));
        self.session.record(Event::PlanHeld { reason })
    }

    pub(super) async fn interview(&mut self, step: &Step) -> Performed {
        let output = self.session.paths.artifact("prd");
        let (draft, shown) = (self.worktree.folder().join(&output), self.session.project.prd(&self.session.id));
        // The person reads and may edit the PRD in their checkout; the Architect works on a copy.
        let before = files::read_text(&shown)?;
        before.as_ref().map_or_else(|| files::remove(&draft), |text| files::replace(&draft, text))?;
        self.material.brief.issue.retain(|file| !file.name.ends_with(PRD));
        let mut fields = self.conversation(Topic::Intake);
        fields["name"] = json!(self.session.id);
        fields["output"] = json!(output);
        let thread = self.state().intake.as_ref().and_then(|intake| intake.talk.thread.clone());
        let answer = self.ask(step, Request { template: "interview", fields, thread: Some(thread.as_ref()) }).await?;

        let prd = files::read_text(&draft)?
            .filter(|text| answer.whole && !text.trim().is_empty() && Some(text) != before.as_ref());
        if let Some(text) = &prd {
            let known = self.state().intake.as_ref().and_then(|intake| intake.last_prd.clone());
            if let Some(theirs) = files::read_text(&shown)?.filter(|now| Some(now) != known.as_ref()) {
                let kept = self.session.step_file(PRD)?;
                files::replace(&kept, theirs)?;
                self.session
                    .warn(format!("Your version of the PRD is kept as {}", self.session.project.display(&kept)))?;
            }
            files::replace(&shown, text)?;
        }
        Ok(StepOutcome::Interviewed { reply: answer.text, prd, thread: answer.thread })
    }

    pub(super) async fn decompose(&mut self, step: &Step) -> Performed {
        let output = format!("{PLANS}/issues");
        let (state, folder) = (self.state(), self.worktree.folder().join(&output));
        let mut documents: Vec<_> =
            self.material.brief.issue.iter().filter(|file| !file.name.ends_with(PRD)).cloned().collect();
        documents
            .extend(state.intake.iter().flat_map(|intake| &intake.approved_prd).map(|prd| Document::new(PRD, prd)));
        let fields =
            json!({"issue": documents, "output": output, "ids": CriterionId(1), "complaint": state.misses.complaint});
        let answer = self.ask(step, Request { template: "decompose", fields, thread: None }).await?;

        let unreadable = |complaint: String| Ok(StepOutcome::Unreadable { complaint, reply: answer.text.clone() });
        let mut written = Vec::new();
        for name in files::matching(&folder, "*.md").iter().filter(|name| !name.eq_ignore_ascii_case(PRD)) {
            let Some(stem) = crate::IssueId::from_title(name.trim_end_matches(".md")).ok() else { continue };
            match files::read_text(&folder.join(name)) {
                Ok(text) => written.extend(text.map(|text| Arc::new(IssueFile::parse(&format!("{stem}.md"), &text)))),
                Err(error) => return unreadable(error.to_string()),
            }
        }
        let (issue, _) = Issue::assemble(written).repaired();
        if issue.files.is_empty() || !answer.whole {
            return unreadable(format!("The issue files in {output} are missing or incomplete."));
        } else if let Err(error) = Problem::refuse(&issue.problems, "") {
            return unreadable(error.cause);
        }
        let files: BTreeMap<_, _> =
            issue.files.iter().map(|file| (file.name().to_owned(), file.text().to_owned())).collect();
        Ok(StepOutcome::Decomposed { files })
    }

    pub(super) fn write_issues(&mut self) -> Result<()> {
        let mut written = Vec::new();
        for (name, text) in self.state().intake.iter().flat_map(|intake| &intake.files).flatten() {
            let path =
                |name: &str| self.session.project.root().join(format!("{SCRATCH}/{}/issues/{name}", self.session.id));
            // A file of the person's own with that name stays as it is.
            let mut names = std::iter::successors(Some(name.clone()), |name| Some(name.replace(".md", "-new.md")));
            let is_free = |name: &String| std::fs::read(path(name)).map_or(true, |found| found == text.as_bytes());
            let target = path(&names.find(is_free).unwrap_or_default());
            files::create(&target, text)?;
            written.push(self.session.project.display(&target));
        }
        self.session.record(Event::IntakeDone { files: written })
    }
}
