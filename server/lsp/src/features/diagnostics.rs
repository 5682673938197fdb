//! Problems, the state of each criterion, and what the run is doing.

use std::collections::HashMap;

use diablo_conductor::{
    CriterionState, Delivery, IssueView, LineComment, Mark, MarkKind, Problem, Status,
};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString,
    Position, Range,
};

use super::Request;
use crate::document::{Key, Kind};

pub fn diagnostic(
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

            let warns = request.view.as_ref().is_some_and(needs_a_look);
            let severity = if warns {
                DiagnosticSeverity::WARNING
            } else {
                DiagnosticSeverity::INFORMATION
            };
            if let Some(headline) = request.headline() {
                on_title(severity, "run-status", headline);
            }
            if let Some(fault) = request.config_fault() {
                let cause = fault.to_string();
                on_title(
                    DiagnosticSeverity::WARNING,
                    "config",
                    format!(
                        "Nothing can run: {}",
                        cause.lines().next().unwrap_or_default()
                    ),
                );
            } else if request.lacks_config() {
                on_title(DiagnosticSeverity::INFORMATION, "no-config", "There is no diablo.config.json, so no tests are run. Set up Diablo writes one.".into());
            }
            if let Some(error) = request.missing_agent() {
                on_title(
                    DiagnosticSeverity::WARNING,
                    "no-agent",
                    format!("Nothing can run: {error}"),
                );
            }
            for caveat in request.view.iter().flat_map(|view| &view.caveats) {
                on_title(
                    DiagnosticSeverity::INFORMATION,
                    "caveat",
                    format!("Caveat from the {caveat}"),
                );
            }
            found.extend(all_survivors(request, key));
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
        Kind::Work(_, path) => found.extend(on_branch(request, |file, line| {
            (file == path).then(|| line.saturating_sub(1))
        })),
        Kind::Diff(_) => {
            let rows: HashMap<_, _> = crate::patch::lines(&text.content)
                .map(|shown| ((shown.path, shown.line), shown.row))
                .collect();
            found.extend(on_branch(request, |file, line| {
                rows.get(&(file, line)).copied()
            }));
        }
        // With no status bar of ours, a person who works here sees the state nowhere else.
        Kind::Conversation(_) if !request.workspace.editor.abilities.plugin => {
            if let Some(headline) = request.headline() {
                on_title(DiagnosticSeverity::INFORMATION, "run-status", headline);
            }
        }
        Kind::Conversation(_) | Kind::Transcript(_) | Kind::Wish(_) | Kind::Config => {}
    }
    found.extend(undelivered(request));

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

fn needs_a_look(view: &IssueView) -> bool {
    let has_doubts = view.status == Status::Done
        && view
            .doubts
            .iter()
            .any(|doubt| doubt.kind.holds_up_a_merge());
    let cannot_land = view.reverted || view.merge_failure.is_some() || !view.conflicts.is_empty();
    !view.running && (view.halt.is_some() || has_doubts || cannot_land)
}

/// In the conversation, a message looks the same whether or not a Worker has had it.
fn undelivered(request: &Request) -> Vec<Diagnostic> {
    let text = &request.document.text;
    let view = request
        .view
        .iter()
        .filter(|_| matches!(request.document.kind, Kind::Conversation(_)));
    let marks = view.flat_map(|view| &view.messages).filter_map(|message| {
        let (severity, words) = match message.state {
            Delivery::Delivered => return None,
            Delivery::Queued => (
                DiagnosticSeverity::INFORMATION,
                "Queued: no Worker has had this yet.",
            ),
            Delivery::Unseen => (
                DiagnosticSeverity::WARNING,
                "Never seen: the work ended before a Worker had this.",
            ),
        };
        let start = text.content.rfind(message.text.lines().next()?)?;
        let line = text.line(text.position(start).line);
        Some(diagnostic(
            text.range(&line),
            severity,
            "message",
            words.into(),
        ))
    });
    marks.collect()
}

/// One on the title, with a link to each, since nobody would find them in files that are not open.
fn all_survivors(request: &Request, key: &Key) -> Option<Diagnostic> {
    let view = request.view.as_ref().filter(|view| !view.merged)?;
    let worktree = key.project.paths(&key.id).worktree().to_owned();
    let links = view.survivors.iter().filter_map(|survivor| {
        let start = Position::new(survivor.line.saturating_sub(1), 0);
        let uri = request.workspace.uri(&worktree.join(&survivor.path))?;
        Some(DiagnosticRelatedInformation {
            location: Location::new(uri, Range::new(start, start)),
            message: survivor.change(),
        })
    });

    let first = view.survivors.first()?;
    let others = match view.survivors.len() - 1 {
        0 => String::new(),
        more => format!(", nor {more} more"),
    };
    let message = format!(
        "No test noticed a wrong version of {}:{}{others}",
        first.path, first.line
    );
    Some(Diagnostic {
        related_information: Some(links.collect()),
        ..diagnostic(
            request.title(),
            DiagnosticSeverity::INFORMATION,
            "survivors",
            message,
        )
    })
}

/// What was found at the branch's lines, and the person's comments.
/// `row_of` finds a file's line in this document.
fn on_branch(request: &Request, row_of: impl Fn(&str, u32) -> Option<u32>) -> Vec<Diagnostic> {
    let (Some(view), text) = (&request.view, &request.document.text) else {
        return Vec::new();
    };
    let mark = |path: &str, line, severity, code, message| {
        let span = text.line(row_of(path, line)?);
        let range =
            text.range(&(span.end - text.content[span.clone()].trim_start().len()..span.end));
        Some(diagnostic(range, severity, code, message))
    };

    let marks = view.marks().into_iter();
    let marks = marks.filter_map(|one| {
        mark(
            &one.path,
            one.line,
            severity_of(&one),
            one.kind.name(),
            one.text.clone(),
        )
    });
    let comment = |comment: &LineComment, state: &str| {
        let outdated = if comment.outdated { " (outdated)" } else { "" };
        let answer = comment
            .answer
            .as_ref()
            .map(|answer| format!("\nThe Worker: {answer}"));
        let message = format!(
            "{state}{outdated}: {}{}",
            comment.text,
            answer.unwrap_or_default()
        );
        mark(
            &comment.path,
            comment.line,
            DiagnosticSeverity::INFORMATION,
            "comment",
            message,
        )
    };

    let standing = view.comments.iter().filter_map(|one| {
        comment(
            one,
            if one.sent {
                "Sent to the Worker"
            } else {
                "Your comment"
            },
        )
    });
    let resolved = view
        .resolved_comments
        .iter()
        .filter_map(|one| comment(one, "Resolved"));
    marks.chain(standing).chain(resolved).collect()
}

pub fn severity_of(mark: &Mark) -> DiagnosticSeverity {
    match mark.kind {
        _ if mark.fails => DiagnosticSeverity::ERROR,
        MarkKind::Survivor | MarkKind::Unreached => DiagnosticSeverity::HINT,
        _ => DiagnosticSeverity::WARNING,
    }
}
