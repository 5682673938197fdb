//! The next criterion, and the values of `Status:` and `Blocked by:`.

use diablo_conductor::Issues;
use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionResponse, CompletionTextEdit, Position, TextEdit,
};

use super::Request;
use crate::document::Kind;

const LABELS: [&str; 5] = [
    "ready-for-agent",
    "needs-triage",
    "needs-info",
    "ready-for-human",
    "wontfix",
];

/// Only in an issue file. What stands before the cursor on its line decides what is offered.
pub fn at(request: &Request, position: Position) -> Option<CompletionResponse> {
    let Kind::Issue(key) = &request.document.kind else {
        return None;
    };

    if request.issue.is_spec() {
        return None;
    }
    let text = &request.document.text;
    let cursor = text.offset(position);
    let typed = &text.content[text.line(position.line).start.min(cursor)..cursor];
    let item = |label: String, replaced: &str, inserted: String| CompletionItem {
        kind: Some(CompletionItemKind::VALUE),
        filter_text: Some(inserted.clone()),
        text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(
            text.range(&(cursor - replaced.len()..cursor)),
            inserted,
        ))),
        label,
        ..CompletionItem::default()
    };

    let word = typed.rsplit([' ', ',', ':']).next().unwrap_or_default();
    let space = if typed[..typed.len() - word.len()].ends_with(' ') {
        ""
    } else {
        " "
    };
    let value = |value: String| item(value.clone(), word, format!("{space}{value}"));

    let items = match typed
        .split_once(':')
        .map(|(label, _)| label.trim_matches(['*', '-', ' ']).to_lowercase())
        .as_deref()
    {
        Some("status") => LABELS.map(String::from).map(value).into(),
        Some("blocked by") => Issues(&key.project)
            .issue_ids()
            .iter()
            .filter(|id| **id != key.id)
            .map(|id| value(id.to_string()))
            .collect(),
        Some(_) => return None,
        None => {
            let start = typed.trim_start();
            let bullet = start
                .chars()
                .next()
                .filter(|c| "*+".contains(*c))
                .unwrap_or('-');
            let criterion = format!("{bullet} [ ] {}: ", request.issue.next_id());
            let lines = match start.len() == typed.len() {
                true => vec![
                    criterion,
                    "Status: ".into(),
                    "Blocked by: ".into(),
                    "## Acceptance criteria".into(),
                ],
                false => vec![criterion, "- check: ".into()],
            };
            let fitting = lines
                .into_iter()
                .filter(|line| line.to_lowercase().starts_with(&start.to_lowercase()));
            fitting
                .map(|line| item(line.trim_end().to_owned(), start, line))
                .collect()
        }
    };

    Some(CompletionResponse::Array(items))
}
