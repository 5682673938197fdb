//! Quick fixes for the lines asked about, and the issue's actions on every line.

use diablo_conductor::{CriterionState, Problem};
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
        let comment = comment_at(request, range.start.line)
            .filter(|_| !request.workspace.editor.abilities.plugin);
        return comment
            .into_iter()
            .map(CodeActionOrCommand::Command)
            .collect();
    }

    let idle = request.view.as_ref().is_some_and(|view| !view.running);
    let missing = request.criteria().find(|(placed, shown)| {
        idle && shown.state == CriterionState::Missing && is_asked(placed.line)
    });
    let accept = missing
        .zip(request.document.key())
        .map(|((placed, _), key)| crate::actions::accept(key, placed.criterion.id));
    // They have no kind: VS Code hides `source` actions from the light bulb.
    actions.extend(
        accept
            .into_iter()
            .chain(request.actions())
            .chain(comment_at(request, range.start.line))
            .chain(small_change(request))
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
fn comment_at(request: &Request, line: u32) -> Option<Command> {
    let place = match &request.document.kind {
        Kind::Work(_, path) => format!("{path}:{}", line.saturating_add(1)),
        Kind::Diff(_) => crate::patch::lines(&request.document.text.content)
            .find(|shown| shown.row == line)
            .map(|shown| format!("{}:{}", shown.path, shown.line))?,
        _ => return None,
    };
    request.view.as_ref().filter(|view| !view.merged)?;
    Some(Verb::Comment.with(
        request.document.key()?,
        Arguments {
            place: Some(place),
            ..Arguments::default()
        },
    ))
}

/// A plugin has a command for it, which needs no document.
fn small_change(request: &Request) -> Option<Command> {
    let is_at_rest = !request.has_begun() || request.view.as_ref().is_some_and(|view| view.merged);
    let root = match &request.document.kind {
        _ if request.workspace.editor.abilities.plugin => return None,
        Kind::Issue(key) if is_at_rest => key.project.root(),
        Kind::Config => request.document.path.parent()?,
        _ => return None,
    };
    Some(crate::wish::offer(root))
}
