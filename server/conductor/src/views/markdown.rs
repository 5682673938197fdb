//! The parts of a proof as markdown for a pull request. People's and models' words stay text.

use diablo_base::evidence::CaseState;
use diablo_base::evidence::Counterexample;
use diablo_base::text::{fenced, headline, markdown_with_code, printable};

use super::issue::CriterionView;

/// GitHub takes 65,536 characters, and the person may add their own.
const MAX_TABLE: usize = 40_000;
const MOST_ITEMS: usize = 20;

pub(crate) fn criteria(criteria: &[CriterionView]) -> String {
    if criteria.is_empty() {
        return String::new();
    }

    let mut table = String::from("| Criterion | State | Evidence |\n|---|---|---|\n");
    for (shown, view) in criteria.iter().enumerate() {
        if table.len() > MAX_TABLE {
            table += &format!("\nAnd {} more.\n", criteria.len() - shown);
            break;
        }

        let text = markdown_with_code(&headline(&view.criterion.text, 300));
        let evidence =
            markdown_with_code(&headline(view.evidence.as_deref().unwrap_or_default(), 700));
        table += &format!(
            "| {}: {text} | {} | {evidence} |\n",
            view.criterion.id,
            view.label()
        );
    }
    table
}

pub(crate) fn survivors(survivors: impl IntoIterator<Item = impl ToString>) -> String {
    list("Wrong versions that no test noticed", survivors)
}

/// Each that stands comes with a script that a reader can paste.
pub(crate) fn counterexamples(cases: &[Counterexample]) -> String {
    let failing = cases
        .iter()
        .filter(|case| matches!(case.state, CaseState::Confirmed | CaseState::Unconfirmed))
        .map(|case| {
            let script = fenced(&printable(&case.script()));
            format!(
                "\nTo run {} yourself, paste this in the project's folder:\n\n{script}\n\n{}\n",
                case.number,
                fenced(&case.output)
            )
        });
    list("Counter-examples", cases) + &failing.collect::<String>()
}

/// Nothing at all for an empty list.
pub(crate) fn list(title: &str, items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut lines: Vec<_> = items
        .into_iter()
        .map(|item| markdown_with_code(&headline(&item.to_string(), 250)))
        .collect();
    if lines.len() > MOST_ITEMS {
        let more = lines.drain(MOST_ITEMS..).count();
        lines.push(format!("and {more} more"));
    }

    let lines: String = lines.iter().map(|line| format!("- {line}\n")).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("{title}:\n\n{lines}")
    }
}
