//! Quick fixes for the lines asked about, and the issue's actions on every line.

use diablo_conductor::Problem;
use lsp_types::{
    CodeAction, CodeActionContext, CodeActionKind, CodeActionOrCommand, CodeActionResponse,
    Command, Range,
};

use super::Request;
use super::diagnostics::of_problem;
use crate::actions::{Arguments, Verb};
use crate::document::Kind;

/// An editor that takes no action literals gets commands only, and no quick fixes.
pub fn at(request: &Request, range: Range, context: &CodeActionContext) -> CodeActionResponse {
    let is_asked = |line: u32| (range.start.line..=range.end.line).contains(&(line - 1));
    let literals = request.workspace.editor.abilities.action_literals;
    let problems = if literals {
        request.problems()
    } else {
        Vec::new()
    };

    let fix = |title: &str, problems: &[&Problem]| {
        let edits: Vec<_> = problems
            .iter()
            .filter_map(|problem| Some(problem.fix.as_ref()?.edit.clone()))
            .collect();
        CodeActionOrCommand::CodeAction(CodeAction {
            title: title.to_owned(),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(
                problems
                    .iter()
                    .map(|problem| of_problem(request, problem))
                    .collect(),
            ),
            edit: Some(request.document.edit(&edits, false)),
            is_preferred: Some(problems.len() == 1),
            ..CodeAction::default()
        })
    };

    let here = problems.iter().filter(|problem| is_asked(problem.line));
    let mut actions: Vec<_> = here
        .filter_map(|problem| Some(fix(&problem.fix.as_ref()?.title, &[problem])))
        .collect();

    let mechanical: Vec<_> = problems
        .iter()
        .filter(|problem| {
            problem.is_error() && problem.fix.as_ref().is_some_and(|fix| fix.mechanical)
        })
        .collect();
    if mechanical.len() > 1 && !actions.is_empty() {
        actions.push(fix("Fix all ids in this file", &mechanical));
    }

    if context
        .only
        .as_ref()
        .is_some_and(|kinds| !kinds.is_empty() && !kinds.contains(&CodeActionKind::EMPTY))
    {
        return actions;
    }

    if let Kind::Work(..) = request.document.kind {
        // The plugins have a way of their own, and a bulb on every line would be in the way.
        let commands = comments_at(request, range.start.line).into_iter();
        let commands = commands.filter(|_| !request.workspace.editor.abilities.plugin);
        return commands.map(CodeActionOrCommand::Command).collect();
    }

    let asked = request
        .criteria()
        .filter(|(placed, _)| is_asked(placed.line));
    let accept = asked.filter_map(|(_, shown)| request.accept(shown)).next();
    // They have no kind: VS Code hides `source` actions from the light bulb.
    actions.extend(
        accept
            .into_iter()
            .chain(request.actions())
            .chain(comments_at(request, range.start.line))
            .chain(on_the_project(request))
            .map(|command| match literals {
                true => CodeActionOrCommand::CodeAction(CodeAction {
                    title: command.title.clone(),
                    command: Some(command),
                    ..CodeAction::default()
                }),
                false => CodeActionOrCommand::Command(command),
            }),
    );

    let ticks = request.ticks();
    if literals && !ticks.is_empty() {
        actions.push(CodeActionOrCommand::CodeAction(CodeAction {
            title: "Tick the proven criteria".into(),
            edit: Some(request.document.edit(&ticks, false)),
            ..CodeAction::default()
        }));
    }
    actions
}

/// On a line of a worktree's file, or on a line of the patch that the branch has.
fn comments_at(request: &Request, row: u32) -> Vec<Command> {
    let text = &request.document.text;
    let shown = &text.content[text.line(row)];
    let found = match &request.document.kind {
        Kind::Work(_, path) => Some((path.as_str(), row.saturating_add(1), shown)),
        Kind::Diff(_) => crate::patch::lines(&text.content)
            .find(|one| one.row == row)
            .map(|one| (one.path, one.line, shown.get(1..).unwrap_or_default())),
        _ => None,
    };
    let view = request.view.as_ref().filter(|view| !view.merged);
    let (Some((path, line, line_text)), Some(view), Some(key)) =
        (found, view, request.document.key())
    else {
        return Vec::new();
    };

    let place = Arguments {
        place: Some(format!("{path}:{line}")),
        ..Arguments::default()
    };
    let mut commands = vec![Verb::Comment.with(
        key,
        Arguments {
            line_text: Some(line_text.into()),
            ..place.clone()
        },
    )];
    let open = view
        .comments
        .iter()
        .filter(|one| !one.sent && (one.path.as_str(), one.line) == (path, line));
    for id in open.map(|one| one.id) {
        let meant = Arguments {
            number: Some(id),
            ..place.clone()
        };
        commands.push(Verb::Comment.titled(format!("Reword comment {id}"), key, meant.clone()));
        commands.push(Verb::DropComment.titled(format!("Drop comment {id}"), key, meant));
    }
    if commands.len() > 1 && !view.running {
        commands.push(Verb::Resume.titled(
            "Send the comments to a Worker",
            key,
            Arguments::default(),
        ));
    }
    commands
}

/// A plugin has commands for these, which need no document.
fn on_the_project(request: &Request) -> Vec<Command> {
    let is_at_rest = !request.has_begun() || request.view.as_ref().is_some_and(|view| view.merged);
    let root = match &request.document.kind {
        _ if request.workspace.editor.abilities.plugin => None,
        Kind::Issue(key) if is_at_rest => Some(key.project.root()),
        Kind::Config => request.document.path.parent(),
        _ => None,
    };
    let offers = |root| {
        [crate::wish::offer(root)]
            .into_iter()
            .chain(crate::proofs::offers(root))
    };
    root.into_iter().flat_map(offers).collect()
}
