//! "Prove my changes": `prove` on the working tree, with its findings in the person's own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use diablo_conductor::{Error, Mark, Project};
use lsp_types::{
    CodeActionOrCommand, CodeActionParams, CodeActionResponse, Command, Diagnostic,
    DiagnosticSeverity, MessageType, Range, Url, WorkDoneProgress, WorkDoneProgressEnd,
};
use serde_json::Value;

use crate::actions::{Arguments, Verb};
use crate::commands::launch::diablo;
use crate::commands::refusal::{read_error, refuse};
use crate::document::Text;
use crate::editor::Outgoing;
use crate::features::diagnostics::{diagnostic, severity_of};
use crate::followed::begin_progress;
use crate::workspace::Workspace;

/// Of the reasons in the closing message.
const MOST_TOLD: usize = 4;

pub fn offers(root: &Path) -> [Command; 2] {
    [Verb::Prove, Verb::ProveAndJudge].map(|verb| {
        verb.on(Arguments {
            root: root.to_owned(),
            ..Arguments::default()
        })
    })
}

/// For a source file, in an editor that has no command for them.
pub fn actions_in(workspace: &Workspace, params: &CodeActionParams) -> Option<CodeActionResponse> {
    let path = params.text_document.uri.to_file_path().ok()?;
    let is_prose = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    if is_prose || workspace.editor.abilities.plugin || params.context.only.is_some() {
        return None;
    }
    let project = Project::discover(path.parent()?).ok()?;
    Some(
        offers(project.root())
            .map(CodeActionOrCommand::Command)
            .into(),
    )
}

pub fn start(workspace: &Workspace, project: &Project, judges: bool) {
    let arguments = ["prove", "--json"]
        .into_iter()
        .chain(judges.then_some("--judge"));
    let mut command = diablo(
        workspace,
        project,
        &arguments.map(String::from).collect::<Vec<_>>(),
    );
    let (editor, project, started) = (workspace.editor.clone(), project.clone(), SystemTime::now());
    let progress = editor
        .abilities
        .progress
        .then(|| begin_progress("proving your changes", false, &editor));
    if progress.is_none() || editor.abilities.plugin {
        editor.say(
            MessageType::INFO,
            "Proving your changes, as they are saved.",
        );
    }

    tokio::spawn(async move {
        let proof = match command.output().await {
            Ok(ended) => serde_json::from_slice::<Value>(&ended.stdout)
                .ok()
                .filter(|proof| proof["marks"].is_array())
                .ok_or_else(|| {
                    let stderr = String::from_utf8_lossy(&ended.stderr);
                    read_error(&stderr).unwrap_or_else(|| Error::failed(stderr))
                }),
            Err(error) => Err(Error::failed(format!("diablo cannot be started: {error}"))),
        };
        if let Some((_, reports)) = progress {
            let headline = proof.iter().find_map(|proof| proof["headline"].as_str());
            let message = Some(headline.unwrap_or("Ended").into());
            let _ = reports.send(WorkDoneProgress::End(WorkDoneProgressEnd { message }));
        }

        match proof {
            Err(error) => refuse(&editor, None, &error),
            Ok(mut proof) => {
                let marks = serde_json::from_value(proof["marks"].take()).unwrap_or_default();
                editor.send(Outgoing::Marks(project, marks, started));
                let kind = if proof["proven"] == true {
                    MessageType::INFO
                } else {
                    MessageType::WARNING
                };
                editor.say(kind, &account(&proof));
            }
        }
    });
}

/// The verdict, and the first reasons for it.
fn account(proof: &Value) -> String {
    let each = |list: &str| proof[list].as_array().into_iter().flatten();
    let failed = each("commands")
        .filter(|one| one["passed"] == false)
        .map(|one| &one["summary"]);
    let faults = each("findings")
        .chain(each("doubts"))
        .map(|one| &one["text"]);
    let reasons = failed
        .chain(faults)
        .filter_map(|text| Some(text.as_str()?.lines().next()?.to_owned()));
    let survivors = Some(each("survivors").count()).filter(|count| *count > 0);
    let survivors = survivors.map(|count| {
        format!("Wrong versions that no test noticed: {count}, shown at their lines.")
    });

    let verdict = format!("{}.", proof["headline"].as_str().unwrap_or_default());
    let lines = [verdict]
        .into_iter()
        .chain(reasons.take(MOST_TOLD))
        .chain(survivors);
    lines.collect::<Vec<_>>().join("\n")
}

/// Replaces what an earlier proof of the project showed.
pub fn show(workspace: &mut Workspace, project: &Project, marks: Vec<Mark>, started: SystemTime) {
    let mut by_file: BTreeMap<PathBuf, Vec<Mark>> = BTreeMap::new();
    for mark in marks {
        by_file
            .entry(project.top().join(&mark.path))
            .or_default()
            .push(mark);
    }
    let earlier = workspace
        .marked
        .extract_if(.., |path, _| path.starts_with(project.top()));
    for (path, _) in earlier.collect::<Vec<_>>() {
        publish(workspace, &path, Vec::new());
    }

    for (path, marks) in by_file {
        let text = Text::new(
            String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned(),
        );
        let found = marks.iter().map(|mark| {
            let range = text.range(&text.line(mark.line.saturating_sub(1)));
            // These were asked for, and a hint is all but invisible.
            let severity = severity_of(mark).min(DiagnosticSeverity::INFORMATION);
            diagnostic(range, severity, mark.kind.name(), mark.text.clone())
        });
        publish(workspace, &path, found.collect());
        workspace.marked.insert(path, Some(started));
    }
    notice_saves(workspace);
}

pub fn notice_saves(workspace: &mut Workspace) {
    let saved = workspace.marked.iter().filter(|(path, proven)| {
        let modified = path.metadata().and_then(|found| found.modified());
        proven.is_some_and(|proven| !modified.is_ok_and(|modified| modified <= proven))
    });
    for path in saved.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
        make_stale(workspace, &path);
    }
}

pub fn take_edit(workspace: &mut Workspace, uri: &Url) {
    if !workspace.marked.is_empty()
        && let Some(path) = uri
            .to_file_path()
            .ok()
            .and_then(|path| path.canonicalize().ok())
    {
        make_stale(workspace, &path);
    }
}

fn make_stale(workspace: &mut Workspace, path: &Path) {
    if workspace
        .marked
        .get_mut(path)
        .and_then(Option::take)
        .is_some()
    {
        let words = "Edited since the proof, so its findings here are stale. Prove again.";
        let note = diagnostic(
            Range::default(),
            DiagnosticSeverity::HINT,
            "stale",
            words.into(),
        );
        publish(workspace, path, vec![note]);
    }
}

fn publish(workspace: &Workspace, path: &Path, found: Vec<Diagnostic>) {
    if let Some(uri) = workspace.uri(path) {
        workspace
            .editor
            .send(Outgoing::Diagnostics(uri, found, None));
    }
}
