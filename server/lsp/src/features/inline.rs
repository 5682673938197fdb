//! Lenses on the title, and each criterion's state at the end of its line.

use diablo_conductor::CriterionState;
use lsp_types::{CodeLens, InlayHint, InlayHintLabel, InlayHintTooltip, Position, Range};

use super::Request;
use crate::actions::Verb;
use crate::document::Kind;

const MOST_LENSES: usize = 4;

/// Where the person looks: the title, or in a conversation their own heading at the end.
fn focus(request: &Request) -> Range {
    let text = &request.document.text;
    let prompt = text
        .content
        .rfind("\n## You")
        .filter(|_| matches!(request.document.kind, Kind::Conversation(_)));
    prompt.map_or_else(
        || request.title(),
        |offset| text.range(&text.line(text.position(offset + 1).line)),
    )
}

/// The first actions, without Run all and the one that would show this same document.
pub fn lenses(request: &Request) -> Option<Vec<CodeLens>> {
    let range = focus(request);
    let elsewhere = match request.document.kind {
        Kind::Conversation(_) => Verb::ShowConversation,
        Kind::Plan(_) => Verb::ShowPlan,
        Kind::Diff(_) => Verb::ShowDiff,
        Kind::Transcript(_) => Verb::ShowTranscript,
        _ => Verb::RunAll,
    };
    let commands = request
        .actions()
        .into_iter()
        .filter(|action| ![elsewhere.command(), Verb::RunAll.command()].contains(&action.command));

    let on_title = commands.take(MOST_LENSES).map(|command| (range, command));
    let accepting = request.criteria().filter_map(|(placed, shown)| {
        Some((
            request.document.text.range(&placed.span),
            request.accept(shown)?,
        ))
    });
    let lenses = on_title.chain(accepting);
    Some(
        lenses
            .map(|(range, command)| CodeLens {
                range,
                command: Some(command),
                data: None,
            })
            .collect(),
    )
}

pub fn hints(request: &Request, range: Range) -> Option<Vec<InlayHint>> {
    let hint = |position: Position, label: String, tooltip: Option<String>| InlayHint {
        position,
        label: InlayHintLabel::String(label),
        tooltip: tooltip.map(InlayHintTooltip::String),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        data: None,
    };

    let title = request
        .view
        .as_ref()
        .zip(request.headline())
        .map(|(view, whole)| hint(focus(request).end, view.in_brief(), Some(whole)));

    let states = request.criteria().map(|(placed, shown)| {
        let label = match (shown.state, shown.failed_before) {
            (CriterionState::Measured, Some(true)) => format!("{}: red, then green", shown.label()),
            (CriterionState::Measured, Some(false)) => {
                format!("{}: passed before too", shown.label())
            }
            (CriterionState::Accepted, _) => "accepted by a person".to_owned(),
            _ => shown.label(),
        };
        hint(
            request.document.text.position(placed.span.end),
            label,
            shown.evidence.clone(),
        )
    });

    Some(
        title
            .into_iter()
            .chain(states)
            .filter(|hint| (range.start.line..=range.end.line).contains(&hint.position.line))
            .collect(),
    )
}
