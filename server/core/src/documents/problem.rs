//! What is wrong with a document, where, and how to mend it.

use std::fmt;
use std::ops::Range;

use line_index::{LineIndex, TextSize};

use crate::{Error, Result};

const MOST_SHOWN: usize = 20;

/// Only an error makes a command refuse.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// Replaces the bytes in `span` with `text`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub span: Range<usize>,
    pub text: String,
}

impl Edit {
    pub(crate) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self {
            span: at..at,
            text: text.into(),
        }
    }

    /// Applies edits that do not overlap.
    pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|edit| edit.span.start);

        let mut result = String::new();
        let mut copied = 0;
        for edit in edits {
            result.push_str(&text[copied..edit.span.start]);
            result.push_str(&edit.text);
            copied = edit.span.end;
        }

        result + &text[copied..]
    }
}

/// An edit that mends a problem, which an editor offers under its title.
#[derive(Debug, Clone)]
pub struct Fix {
    pub title: String,
    pub edit: Edit,
    /// Whether it can be applied with nobody looking.
    pub mechanical: bool,
}

/// One fault at one place, in the same form for the terminal and the editor.
#[derive(Debug, Clone)]
pub struct Problem {
    pub code: &'static str,
    pub(crate) severity: Severity,
    pub file: String,
    pub span: Range<usize>,
    /// Counted from 1, as is `column`.
    pub line: u32,
    pub(crate) column: u32,
    /// The cause, then the next step.
    pub message: String,
    pub fix: Option<Fix>,
}

impl Problem {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn warning(self) -> Self {
        Self {
            severity: Severity::Warning,
            ..self
        }
    }

    /// Adds a mechanical fix.
    pub(crate) fn fixed_by(self, title: impl Into<String>, edit: Edit) -> Self {
        Self {
            fix: Some(Fix {
                title: title.into(),
                edit,
                mechanical: true,
            }),
            ..self
        }
    }

    /// Refuses when any of the problems is an error.
    pub fn refuse(problems: &[Problem], hint: impl Into<diablo_base::Hint>) -> Result<()> {
        let errors: Vec<_> = problems
            .iter()
            .filter(|problem| problem.is_error())
            .collect();
        if errors.is_empty() {
            return Ok(());
        }

        let mut lines: Vec<_> = errors
            .iter()
            .take(MOST_SHOWN)
            .map(ToString::to_string)
            .collect();
        if errors.len() > MOST_SHOWN {
            lines.push(format!("… and {} more", errors.len() - MOST_SHOWN));
        }
        Err(Error::refused(lines.join("\n"), hint))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}:{}: {} [{}]",
            self.file, self.line, self.column, self.message, self.code
        )
    }
}

/// A named text that can turn a place in itself into a problem.
#[derive(Debug, Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// The text with each lone carriage return as a newline. Offsets are the same in both.
    pub normal: String,
    index: LineIndex,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let normal = text
            .split("\r\n")
            .map(|part| part.replace('\r', "\n"))
            .collect::<Vec<_>>()
            .join("\r\n");
        Self {
            name: name.to_owned(),
            text: text.to_owned(),
            index: LineIndex::new(&normal),
            normal,
        }
    }

    /// Markdown takes a no-break space for a letter, and whoever typed or pasted one meant a space.
    /// It is two bytes long.
    pub fn markdown(name: &str, text: &str) -> Self {
        let source = Self::new(name, text);
        Self {
            normal: source.normal.replace('\u{a0}', "  "),
            ..source
        }
    }

    /// Where the content starts, after any byte-order mark.
    pub fn start(&self) -> usize {
        self.text.len() - self.text.trim_start_matches('\u{feff}').len()
    }

    /// Each line without its ending, and its offset.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        self.normal[self.start()..]
            .split_inclusive('\n')
            .scan(self.start(), |offset, line| {
                let start = *offset;
                *offset += line.len();
                Some((start, line.trim_end_matches(['\r', '\n'])))
            })
    }

    /// From `offset` to the end of its line.
    pub fn rest_of_line(&self, offset: usize) -> Range<usize> {
        offset
            ..self.normal[offset..]
                .find(['\r', '\n'])
                .map_or(self.normal.len(), |length| offset + length)
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        self.index.line_col(TextSize::new(offset as u32)).line + 1
    }

    /// The ending for inserted lines: CRLF if the text has any.
    pub fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    pub fn error(
        &self,
        code: &'static str,
        span: Range<usize>,
        message: impl Into<String>,
    ) -> Problem {
        let place = self.index.line_col(TextSize::new(span.start as u32));
        Problem {
            code,
            severity: Severity::Error,
            file: self.name.clone(),
            span,
            line: place.line + 1,
            column: place.col + 1,
            message: diablo_base::text::printable(&message.into()),
            fix: None,
        }
    }

    /// An error about the document as a whole, shown on its first line.
    pub fn error_at_top(&self, code: &'static str, message: impl Into<String>) -> Problem {
        self.error(code, self.rest_of_line(self.start()), message)
    }
}
