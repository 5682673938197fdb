//! The steps of the Planner, the Worker and the Verifier.

use serde_json::{Value, json};

use super::turn::Request;
use super::{Driver, Performed};
use crate::documents::verdict::{checklist, verdict};
use crate::git::read::Reader;
use crate::history::event::{Step, StepKind, StepOutcome};
use crate::proof::Proof;
use crate::proof::citation::Tree;
use crate::proof::judge::{Facts, judge};
use crate::proof::measurement::CommandRun;
use crate::store::files;
use crate::text::bounded;
use crate::{CriterionId, Result, SCRATCH};

const MAX_DESIGN: usize = 24_000;
const MAX_DIFF: usize = 32_000;

impl Driver<'_> {
    pub(super) async fn design(&mut self, step: &Step) -> Performed {
        let output = self.session.paths.artifact(&format!("stage-{}-design", step.stage.unwrap_or_default()));
        let path = self.worktree.folder().join(&output);
        files::remove(&path)?;
        let fields = json!({"part": step.part(), "output": output});
        let answer = self.ask(step, Request { template: "design", fields, thread: None }).await?;
        let written = files::read_text(&path).ok().flatten().filter(|note| !note.trim().is_empty());
        if written.is_none() && !answer.whole {
            return Err(self.halt("The Planner's reply was cut off".into(), bounded(&answer.text, 2000)));
        }
        let note = bounded(&written.unwrap_or(answer.text), MAX_DESIGN);
        files::create(&path, &note)?;
        Ok(StepOutcome::Designed { note })
    }

    pub(super) async fn work(&mut self, step: &Step) -> Performed {
        let attempt = &self.state().attempt;
        let fields = json!({
            "part": step.part(),
            "in_stage": step.stage.is_some(),
            "design": attempt.design,
            "feedback": attempt.feedback,
            "resumed": self.state().resumed_work,
        });
        let answer = self.ask(step, Request { template: "worker", fields, thread: None }).await?;
        match answer.whole {
            true => Ok(StepOutcome::Worked { reply: bounded(&answer.text, MAX_DESIGN) }),
            false => Err(self.halt("The Worker's reply was cut off".into(), bounded(&answer.text, 2000))),
        }
    }

    pub(super) async fn judge(&mut self, step: &Step) -> Performed {
        let is_final = step.kind == StepKind::Final;
        let criteria = if is_final { self.criteria() } else { Vec::new() };
        let ids: Vec<_> = criteria.iter().map(|criterion| criterion.id).collect();
        let accepted = criteria
            .iter()
            .filter(|c| self.state().accepted.get(&c.id).is_some_and(|a| a.fingerprint == c.fingerprint()));
        let mut fields = self.evidence(is_final).await?;
        fields["part"] = json!(step.part());
        fields["accepted"] = json!(CriterionId::list(accepted.map(|criterion| criterion.id)));
        fields["ids"] = json!(CriterionId::list(ids.iter().copied()));
        let answer = self
            .ask(step, Request { template: if is_final { "final" } else { "verifier" }, fields, thread: None })
            .await?;

        let reply = bounded(&answer.text, MAX_DESIGN);
        let read = match answer.whole {
            true => verdict(&answer.text)
                .and_then(|verdict| Ok((verdict, is_final.then(|| checklist(&answer.text, &ids)).transpose()?))),
            false => Err("The reply was cut off before it ended.".into()),
        };
        let (verdict, claims) = match read {
            Ok(read) => read,
            Err(complaint) => return Ok(StepOutcome::Unreadable { complaint, reply: bounded(&reply, 6000) }),
        };
        let Some(claims) = claims else { return Ok(StepOutcome::Judged { verdict, reply, proof: None }) };

        let state = self.state();
        let checks = state.checks.as_ref().map_or(&[][..], |checks| &checks.runs);
        let folder = self.worktree.folder();
        let facts = Facts {
            tree: &Commit { reader: &self.worktree.reader, commit: &state.head },
            roots: &[
                folder.display().to_string(),
                self.session.project.display(folder),
                self.session.project.root().display().to_string(),
            ]
            .map(|root| root + "/"),
            commands: state.measurement.as_ref().map_or(&[], |found| &found.commands),
            tests: &self.reported_tests()?,
        };
        let findings = criteria.iter().zip(claims.values()).map(|(criterion, claim)| {
            let check = checks.binary_search_by_key(&criterion.id, |check| check.id).ok().map(|at| &checks[at]);
            judge(criterion, claim, check, state.accepted.get(&criterion.id), &facts)
        });
        Ok(StepOutcome::Judged {
            verdict,
            reply,
            proof: Some(Proof { commit: state.head.clone(), criteria: findings.collect() }),
        })
    }

    /// What a judge is shown, so that it need not spend calls on finding it.
    async fn evidence(&self, is_final: bool) -> Result<Value> {
        let state = self.state();
        let since = if is_final || state.attempt.since.is_empty() { &self.base } else { &state.attempt.since };
        let patch = self.session.step_file("changes.diff")?;
        self.worktree
            .git
            .write_diff(&["--stat=100", "--stat-count=200", "--patch", since, &state.head], &patch)
            .await?;
        let (mut diff, whole) = files::read_start(&patch, MAX_DIFF)?;
        files::remove(&patch)?;
        if !whole {
            diff.push_str("\n[… cut here. Use git diff for the rest …]");
        }
        let briefly = |run: &CommandRun| match run.passed() {
            true => CommandRun {
                tail: run.tail[run.tail.ceil_char_boundary(run.tail.len().saturating_sub(1200))..].into(),
                ..run.clone()
            }
            .describe(),
            false => run.describe(),
        };
        let measurement = state.measurement.clone().unwrap_or_default();
        let mut results: Vec<_> =
            measurement.commands.iter().filter(|run| run.passed()).map(briefly).chain(measurement.faults()).collect();
        if let Some(checks) = state.checks.as_ref().filter(|_| is_final) {
            let held = checks.runs.iter().filter(|check| check.run.holds());
            results.extend(held.map(|check| format!("The check of {}: {}.", check.id, check.headline())));
            results.extend(
                Some(bounded(&checks.faults().collect::<Vec<_>>().join("\n"), MAX_DIFF))
                    .filter(|faults| !faults.is_empty()),
            );
        }
        Ok(json!({
            "handoff": state.attempt.handoff,
            "results": results,
            "changed_tests": measurement.changed_tests,
            "range": format!("{since}..{}", state.head),
            "diff": diff.trim_end(),
            "complaint": state.misses.complaint,
            "earlier_reply": state.misses.complaint.as_ref().filter(|_| state.misses.void == 0).map(|_| &state.misses.reply),
            "voided": state.misses.void > 0,
        }))
    }
}

struct Commit<'a> {
    reader: &'a Reader,
    commit: &'a str,
}

impl Tree for Commit<'_> {
    fn path(&self, cited: &str) -> Option<String> {
        let is_plain = !cited.contains('\0') && cited.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let exact = || self.reader.blob(self.commit, cited).map(|_| cited.to_owned());
        let by_ending = || cited.contains('.').then(|| self.reader.path_ending(self.commit, cited))?;
        // The issue's own words are no evidence that they hold.
        is_plain.then(|| exact().or_else(by_ending))?.filter(|path| !path.starts_with(SCRATCH))
    }

    fn read(&self, path: &str) -> Option<(String, String)> {
        self.reader.text(self.commit, path).zip(self.reader.blob(self.commit, path))
    }

    fn file_with(&self, name: &str) -> Option<String> {
        self.reader.file_with(self.commit, name)
    }
}
