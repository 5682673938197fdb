//! `conversation.md`: a view of the turns in the log that a person also types into.
//!
//! Each turn ends with a numbered marker, and the view only ever inserts text,
//! so nothing typed can be overwritten.

use serde::Serialize;

use super::problem::Edit;
use crate::IssueId;

const YOU: &str = "You";

/// One thing said, by the person (`You`) or by a role.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Turn {
    pub speaker: &'static str,
    pub text: String,
}

impl Turn {
    pub(crate) fn person(text: &str) -> Self {
        Self {
            speaker: YOU,
            text: text.to_owned(),
        }
    }

    pub(crate) fn architect(text: &str) -> Self {
        Self {
            speaker: "Architect",
            text: text.to_owned(),
        }
    }

    pub(crate) fn worker(text: &str) -> Self {
        Self {
            speaker: "Worker",
            text: text.to_owned(),
        }
    }

    pub fn is_person(&self) -> bool {
        self.speaker == YOU
    }
}

/// The turns of one issue, and how they appear in `conversation.md`.
#[derive(Debug, Clone, Copy)]
pub struct Conversation<'a> {
    pub issue: &'a IssueId,
    pub turns: &'a [Turn],
}

impl Conversation<'_> {
    /// The next insertion that `text` needs, if it is behind.
    pub fn catch_up(&self, text: &str) -> Option<Edit> {
        if text.trim().is_empty() {
            let intro = "Type under the last You heading, then choose the Send action.";
            let turns = render(self.turns, 0);
            return Some(Edit::insert(
                0,
                format!(
                    "# Conversation: {}\n\n{intro}\n{turns}\n## {YOU}\n\n",
                    self.issue
                ),
            ));
        }

        let (shown, tail_start) = last_marker(text);
        let next = self.turns.get(shown)?;
        let typed_start = last_prompt(text, tail_start);

        // What was sent from this file is already in it.
        // Whatever was typed since moves under the new heading.
        if let Some((end, rest)) = next
            .is_person()
            .then(|| after_sent(text, typed_start, &next.text))
            .flatten()
        {
            return Some(Edit::insert(
                end,
                format!("{}\n{}\n\n## {YOU}\n\n", inert(rest), marker(shown + 1)),
            ));
        }

        let first_prompt = prompts(text, tail_start).next().map(|(start, _)| start);
        let count = 1 + self.turns[shown + 1..]
            .iter()
            .take_while(|turn| !turn.is_person())
            .count();
        let turns = render(&self.turns[shown..shown + count], shown);

        Some(match first_prompt {
            Some(start) => Edit::insert(start, format!("{}\n", turns.trim_start())),
            None if shown == 0 => Edit::insert(0, format!("{turns}\n## {YOU}\n\n")),
            None => Edit::insert(tail_start, format!("\n{turns}\n## {YOU}\n")),
        })
    }

    /// The text after every insertion that it needs.
    pub fn caught_up(&self, text: &str) -> String {
        let next = |text: &String| {
            self.catch_up(text)
                .map(|edit| Edit::apply(text, vec![edit]))
        };
        std::iter::successors(Some(text.to_owned()), next)
            .take(self.turns.len() + 2)
            .last()
            .unwrap_or_default()
    }

    /// What stands under the last `## You` heading and has not been sent.
    pub fn unsent(&self, text: &str) -> String {
        let text = self.caught_up(text);
        text[last_prompt(&text, last_marker(&text).1)..]
            .trim()
            .replace("\r\n", "\n")
    }
}

/// If the text at `from` begins with the first paragraphs of `said`: where they end,
/// and the rest of `said`.
fn after_sent<'a>(text: &str, from: usize, said: &'a str) -> Option<(usize, &'a str)> {
    let typed = text[from..].trim_start();
    let ends = said
        .match_indices("\n\n")
        .map(|(end, _)| end)
        .chain([said.len()])
        .collect::<Vec<_>>();
    ends.into_iter().rev().find_map(|end| {
        let spellings = [said[..end].to_owned(), said[..end].replace('\n', "\r\n")];
        let found = spellings
            .iter()
            .find(|spelling| typed.starts_with(*spelling))?;
        Some((text.len() - typed.len() + found.len(), &said[end..]))
    })
}

fn marker(number: usize) -> String {
    format!("<!-- turn {number} -->")
}

/// The number of the last marker and the offset after it.
fn last_marker(text: &str) -> (usize, usize) {
    let markers = pattern!(r"(?m)^<!-- turn ([0-9]{1,9}) -->").captures_iter(text);
    markers
        .map(|found| (found[1].parse().unwrap_or(0), found.get_match().end()))
        .max()
        .unwrap_or((0, 0))
}

/// Where each `## You` heading after `from` starts and ends.
fn prompts(text: &str, from: usize) -> impl Iterator<Item = (usize, usize)> {
    pattern!(r"(?mi)^## You[ \t]*\r?$")
        .find_iter(&text[from..])
        .map(move |found| (from + found.start(), from + found.end()))
}

fn last_prompt(text: &str, from: usize) -> usize {
    prompts(text, from).last().map_or(from, |(_, end)| end)
}

/// Text that cannot pass for a marker or for the person's heading.
fn inert(text: &str) -> String {
    pattern!(r"(?mi)^(<!-- turn|## You)")
        .replace_all(text, "\\$1")
        .into_owned()
}

fn render(turns: &[Turn], before: usize) -> String {
    let numbered = turns.iter().zip(before + 1..);
    numbered
        .map(|(turn, n)| {
            format!(
                "\n## {}\n\n{}\n{}\n",
                turn.speaker,
                inert(turn.text.trim()),
                marker(n)
            )
        })
        .collect()
}
