//! The lines of an agent's stored transcript, as a person would read them.

use diablo_base::text::{bounded, headline, printable};
use serde::Serialize;
use serde_json::Value;

const FIRST_LINES: usize = 3;
const LAST_LINES: usize = 5;
const MOST_DIFF_LINES: usize = 24;
const LONGEST_LINE: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PassageKind {
    /// A step begins.
    Step,
    /// An agent's words.
    Said,
    Tool,
    /// The start and the end of what a tool or a command printed.
    Result,
    Diff,
    /// A command that Diablo ran.
    Command,
    Person,
    /// A sentence from the log.
    Event,
}

pub type Part = (PassageKind, String);

/// Reads Pi's messages and the records that are kept of an ACP agent. Anything else gives nothing.
pub fn of_record(record: &Value) -> Vec<Part> {
    let mut parts = Vec::new();
    let said = |text: &Value| {
        (
            PassageKind::Said,
            bounded(text.as_str().unwrap_or_default(), 20_000),
        )
    };

    match record["role"].as_str() {
        Some("assistant") => {
            for part in items(&record["content"]) {
                match part["type"].as_str() {
                    Some("text") => parts.push(said(&part["text"])),
                    Some("toolCall") => parts.extend(of_call(
                        part["name"].as_str().unwrap_or("tool"),
                        &part["arguments"],
                    )),
                    _ => {}
                }
            }
            parts.extend(
                record["errorMessage"]
                    .as_str()
                    .map(|error| (PassageKind::Event, headline(error, 400))),
            );
        }
        Some("toolResult") => parts.push((PassageKind::Result, ends(&texts(&record["content"])))),
        _ => {
            parts.extend([said(&record["said"]), said(&record["reply"])]);
            parts.extend(
                record["person"]
                    .as_str()
                    .map(|text| (PassageKind::Person, text.to_owned())),
            );
            parts.extend(of_acp_tool(&record["tool"]));
        }
    }

    parts.retain(|(_, text)| !text.trim().is_empty());
    parts
        .into_iter()
        .map(|(kind, text)| (kind, printable(text.trim_end())))
        .collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts(content: &Value) -> String {
    let texts = items(content)
        .filter_map(|part| part["text"].as_str().or(part["content"]["text"].as_str()));
    texts.collect::<Vec<_>>().join("\n")
}

fn of_call(name: &str, arguments: &Value) -> Vec<Part> {
    let subject = ["command", "path", "pattern"]
        .iter()
        .find_map(|key| arguments[key].as_str());
    let subject = subject.map_or_else(
        || headline(&arguments.to_string(), LONGEST_LINE),
        |subject| cut(subject, MOST_DIFF_LINES),
    );

    let edits = items(&arguments["edits"])
        .chain([arguments])
        .filter_map(diff);
    [(PassageKind::Tool, format!("{name} {subject}"))]
        .into_iter()
        .chain(edits)
        .collect()
}

fn of_acp_tool(tool: &Value) -> Vec<Part> {
    let mut parts = Vec::new();
    parts.extend(
        tool["title"]
            .as_str()
            .map(|title| (PassageKind::Tool, cut(title, MOST_DIFF_LINES))),
    );
    parts.extend(items(&tool["content"]).filter_map(diff));

    if let Some(printed) = tool["_meta"]["terminal_output"]["data"]
        .as_str()
        .filter(|_| tool["rawOutput"].is_null())
    {
        parts.push((PassageKind::Result, ends(printed)));
    } else if tool["status"] == "completed" || tool["status"] == "failed" {
        let raw = &tool["rawOutput"];
        let raw = [raw, &raw["formatted_output"], &raw["output"]]
            .into_iter()
            .find_map(Value::as_str);
        parts.push((
            PassageKind::Result,
            ends(&raw.map_or_else(|| texts(&tool["content"]), str::to_owned)),
        ));
    }
    parts
}

fn diff(edit: &Value) -> Option<Part> {
    let after = edit["newText"].as_str().or(edit["content"].as_str())?;
    let before = edit["oldText"].as_str().unwrap_or_default();
    let [before, after] =
        [before, after].map(|text| format!("{}\n", bounded(text, 100_000).trim_end()));
    let before = before.trim_start_matches('\n');

    let lines = similar::TextDiff::from_lines(before, &after)
        .unified_diff()
        .context_radius(1)
        .to_string();
    let lines: Vec<_> = lines
        .lines()
        .filter(|line| !line.starts_with("@@"))
        .collect();
    Some((PassageKind::Diff, cut(&lines.join("\n"), MOST_DIFF_LINES)))
}

fn short(line: &str) -> &str {
    &line[..line.floor_char_boundary(LONGEST_LINE)]
}

fn cut(text: &str, most: usize) -> String {
    let more = text.lines().count().saturating_sub(most);
    let kept = text
        .lines()
        .take(most)
        .map(short)
        .collect::<Vec<_>>()
        .join("\n");
    if more == 0 {
        kept
    } else {
        format!("{kept}\n… {more} more lines")
    }
}

fn ends(text: &str) -> String {
    let mut ends = Ends::default();
    text.lines().for_each(|line| ends.push(line));
    ends.take()
}

/// The first and the last lines of an output of any length.
#[derive(Debug, Default)]
pub struct Ends {
    kept: Vec<String>,
    left_out: usize,
}

impl Ends {
    pub fn push(&mut self, line: &str) {
        if self.kept.len() == FIRST_LINES + LAST_LINES {
            self.kept.remove(FIRST_LINES);
            self.left_out += 1;
        }
        self.kept.push(short(line).to_owned());
    }

    pub fn take(&mut self) -> String {
        let Self { mut kept, left_out } = std::mem::take(self);
        if left_out > 0 {
            kept.insert(FIRST_LINES, format!("… {left_out} more lines"));
        }
        printable(kept.join("\n").trim_end())
    }
}
