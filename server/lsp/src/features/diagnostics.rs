//! Problems, the state of each criterion, and what the run is doing.

use diablo_conductor::{CriterionState, Problem};
use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Range};

use super::Request;
use crate::document::Kind;

fn diagnostic(
    range: Range,
    severity: DiagnosticSeverity,
    code: &str,
    message: String,
) -> Diagnostic {
    Diagnostic::new(
        range,
        Some(severity),
        Some(NumberOrString::String(code.into())),
        Some("diablo".into()),
        message,
        None,
        None,
    )
}

pub fn of_problem(request: &Request, problem: &Problem) -> Diagnostic {
    let severity = if problem.is_error() {
        DiagnosticSeverity::ERROR
    } else {
        DiagnosticSeverity::WARNING
    };
    diagnostic(
        request.document.text.range(&problem.span),
        severity,
        problem.code,
        problem.message.clone(),
    )
}

/// Every criterion gets one, so that its state shows in an editor with no inlay hints.
pub fn of(request: &Request) -> Vec<Diagnostic> {
    let text = &request.document.text;
    let mut found: Vec<_> = request
        .problems()
        .iter()
        .map(|problem| of_problem(request, problem))
        .collect();

    let mut on_title =
        |severity, code, message| found.push(diagnostic(request.title(), severity, code, message));
    match &request.document.kind {
        Kind::Misnamed(cause) => on_title(DiagnosticSeverity::ERROR, "bad-name", cause.clone()),
        Kind::Issue(key) => {
            let followed = request.workspace.followed.get(key);
            let unreadable = followed.and_then(|followed| {
                followed
                    .snapshot
                    .as_ref()
                    .err()
                    .or(followed.saved.as_ref().err())
            });
            if let Some(error) = unreadable {
                on_title(DiagnosticSeverity::ERROR, "unreadable", error.to_string());
            }

            let halted = request
                .view
                .as_ref()
                .is_some_and(|view| view.halt.is_some() && !view.running);
            let severity = if halted {
                DiagnosticSeverity::WARNING
            } else {
                DiagnosticSeverity::INFORMATION
            };
            if let Some(headline) = request.headline() {
                on_title(severity, "run-status", headline);
            }
            if request.lacks_config() {
                on_title(DiagnosticSeverity::INFORMATION, "no-config", "There is no diablo.config.json, so no tests are run. Set up Diablo writes one.".into());
            }
            for caveat in request.view.iter().flat_map(|view| &view.caveats) {
                on_title(
                    DiagnosticSeverity::INFORMATION,
                    "caveat",
                    format!("Caveat from the {caveat}"),
                );
            }
        }
        Kind::Plan(_) => found.extend(request.plan().comments.iter().map(|comment| {
            let line = text.line(text.position(comment.span.start).line);
            diagnostic(
                text.range(&line),
                DiagnosticSeverity::INFORMATION,
                "plan-comment",
                "Send to Architect sends this comment.".into(),
            )
        })),
        Kind::Work(_, path) => found.extend(on_work(request, path)),
        // With no status bar of ours, a person who works here sees the state nowhere else.
        Kind::Conversation(_) if !request.workspace.editor.abilities.plugin => {
            if let Some(headline) = request.headline() {
                on_title(DiagnosticSeverity::INFORMATION, "run-status", headline);
            }
        }
        Kind::Conversation(_) | Kind::Transcript(_) | Kind::Diff(_) | Kind::Config => {}
    }

    found.extend(request.criteria().map(|(placed, shown)| {
        let warns = matches!(shown.state, CriterionState::Missing | CriterionState::Stale);
        let message = format!(
            "{}: {}",
            shown.label(),
            shown.evidence.as_deref().unwrap_or("not verified yet")
        );
        let severity = if warns {
            DiagnosticSeverity::WARNING
        } else {
            DiagnosticSeverity::HINT
        };
        diagnostic(
            text.range(&placed.span),
            severity,
            &format!("ac-{}", shown.state),
            message,
        )
    }));
    found
}

/// The lines of a worktree's file that could be wrong with no check noticing, and the person's
/// comments.
fn on_work(request: &Request, path: &str) -> Vec<Diagnostic> {
    let text = &request.document.text;
    let survivors = request.view.iter().flat_map(|view| &view.survivors);

    let hints = survivors
        .filter(|survivor| survivor.path == path)
        .map(|survivor| {
            let message = format!("No check noticed this wrong version: {}", survivor.change());
            diagnostic(
                text.range(&text.line(survivor.line.saturating_sub(1))),
                DiagnosticSeverity::HINT,
                "survivor",
                message,
            )
        });
    let comments = request.view.iter().flat_map(|view| &view.comments);
    let comments = comments
        .filter(|comment| comment.path == path)
        .map(|comment| {
            let message = format!(
                "{}: {}",
                if comment.sent {
                    "Sent to the Worker"
                } else {
                    "Your comment"
                },
                comment.text
            );
            diagnostic(
                text.range(&text.line(comment.line.saturating_sub(1))),
                DiagnosticSeverity::INFORMATION,
                "comment",
                message,
            )
        });
    hints.chain(comments).collect()
}
