//! Quick fixes for the lines asked about, and the actions on every line.

use diablo_conductor::{CriterionState, Problem};
use lsp_types::{
    CodeAction, CodeActionContext, CodeActionKind, CodeActionOrCommand, CodeActionResponse, Range,
};

use super::Request;
use super::diagnostics::of_problem;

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
            .map(|command| match literals {
                true => CodeActionOrCommand::CodeAction(CodeAction {
                    title: command.title.clone(),
                    command: Some(command),
                    ..CodeAction::default()
                }),
                false => CodeActionOrCommand::Command(command),
            }),
    );
    actions
}
