//! Terminal output. All text goes through [`Line`], which removes control sequences, so nothing
//! that a person, a model or a command wrote can act on the terminal. A closed pipe is no error:
//! the work goes on.

pub mod github;
pub mod input;
pub mod issue;
pub mod progress;
pub mod report;

use std::borrow::Cow;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use diablo_conductor::{Error, Secrets, printable};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

static READER_LEFT: AtomicBool = AtomicBool::new(false);

static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// From now on, nothing that is printed holds one of these.
pub fn conceal(secrets: Secrets) {
    let _ = SECRETS.set(secrets);
}

pub fn masked(text: &str) -> Cow<'_, str> {
    SECRETS
        .get()
        .map_or(text.into(), |secrets| secrets.mask(text))
}

/// Prints bytes as they are, but for any secret in them.
pub fn raw(bytes: &[u8]) {
    let bytes = SECRETS
        .get()
        .map_or(bytes.into(), |secrets| secrets.mask_bytes(bytes));
    READER_LEFT.fetch_or(
        std::io::stdout().write_all(&bytes).is_err(),
        Ordering::Relaxed,
    );
}

/// Styled text whose only control sequences are Diablo's own.
#[derive(Debug, Clone, Default)]
pub struct Line(String);

impl Line {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn styled(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.0 += &format!(
            "{style}{}{style:#}",
            github::defused(printable(&masked(text.as_ref())).into())
        );
        self
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.styled(Style::new(), text)
    }

    pub fn then(self, rest: &Self) -> Self {
        Self(self.0 + &rest.0)
    }

    /// Cut to the terminal's width.
    pub fn fitted(self) -> Self {
        width().map_or(self.clone(), |width| {
            Self(console::truncate_str(&self.0, width, "…").into_owned())
        })
    }

    /// What has to be broken loses its colour.
    fn wrapped(&self, width: usize) -> Vec<Self> {
        match self.width() <= width {
            true => vec![self.clone()],
            false => textwrap::wrap(&printable(&self.0), width)
                .into_iter()
                .map(cell)
                .collect(),
        }
    }

    pub fn width(&self) -> usize {
        console::measure_text_width(&self.0)
    }

    /// For a progress bar, which does its own writing.
    pub fn render(&self) -> String {
        match anstream::AutoStream::choice(&std::io::stdout()) {
            anstream::ColorChoice::Never => anstream::adapter::strip_str(&self.0).to_string(),
            _ => self.0.clone(),
        }
    }

    /// A failed write is remembered for [`reader_left`], and is no error.
    pub fn print(&self) {
        READER_LEFT.fetch_or(
            writeln!(anstream::stdout(), "{}", self.0.trim_end()).is_err(),
            Ordering::Relaxed,
        );
    }

    pub fn eprint(&self) {
        let _ = writeln!(anstream::stderr(), "{}", self.0);
    }
}

/// None when the output is no terminal.
pub fn width() -> Option<usize> {
    console::Term::stdout()
        .size_checked()
        .map(|(_, columns)| usize::from(columns).max(20))
}

pub fn blank() {
    Line::new().print();
}

pub fn say(text: impl AsRef<str>) {
    Line::new().plain(text).print();
}

pub fn next(command: &str) {
    Line::new()
        .styled(DIM, "Next: ")
        .styled(BOLD, command)
        .print();
}

/// Someone else's words, set off from Diablo's.
pub fn quote(text: &str) {
    for line in printable(text).trim_end().lines() {
        Line::new().styled(DIM, "  │ ").plain(line).print();
    }
}

pub fn json(value: &impl serde::Serialize) {
    // GitHub Actions takes `##[` anywhere in a line for a command.
    let text = serde_json::to_string(value)
        .unwrap_or_default()
        .replace("##[", r"##\u005b");
    raw((text + "\n").as_bytes());
}

/// Whether the other end of standard output has closed.
pub fn reader_left() -> bool {
    READER_LEFT.load(Ordering::Relaxed)
}

pub fn error(error: &Error) {
    Line::new()
        .styled(RED.bold(), "error: ")
        .plain(error.cause.trim_end())
        .eprint();
    if let Some(hint) = &error.hint {
        Line::new()
            .styled(CYAN, "hint: ")
            .plain(hint.to_string())
            .eprint();
    }
}

/// One line of a patch.
pub fn diff_line(line: &str) {
    let style = match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => BOLD,
        [b'+', ..] => GREEN,
        [b'-', ..] => RED,
        [b'@', ..] => CYAN,
        _ => Style::new(),
    };
    Line::new().styled(style, line).print()
}

/// Rows of cells in aligned columns.
pub fn columns(rows: &[Vec<Line>]) -> Vec<Line> {
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(Line::width)
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(widest)
        .collect();

    let limit = width();
    let join = |row: &Vec<Line>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{}{}", cell.0, " ".repeat(width - cell.width())));
        let line = cells.collect::<Vec<_>>().join("  ");
        Line(limit.map_or_else(
            || line.trim_end().to_owned(),
            |limit| console::truncate_str(line.trim_end(), limit, "…").into_owned(),
        ))
    };

    rows.iter().map(join).collect()
}

/// On a narrow terminal, the widest columns are wrapped.
pub fn table(heads: &[&str], rows: impl IntoIterator<Item = Vec<Line>>) {
    const NARROWEST: usize = 4;

    let heads = heads
        .iter()
        .map(|head| Line::new().styled(DIM, head))
        .collect();
    let rows: Vec<Vec<Line>> = [heads].into_iter().chain(rows).collect();
    let widest = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(Line::width)
            .max()
    };
    let mut widths: Vec<_> = (0..).map_while(widest).collect();

    let room = width()
        .unwrap_or(usize::MAX)
        .saturating_sub(2 * (widths.len() - 1));
    while widths.iter().sum::<usize>() > room
        && let Some(most) = widths.iter_mut().max().filter(|most| **most > NARROWEST)
    {
        *most -= 1;
    }

    let wrapped = rows.iter().flat_map(|row| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.wrapped(*width))
            .collect();
        let height = cells.iter().map(Vec::len).max().unwrap_or(0);
        (0..height).map(move |at| {
            cells
                .iter()
                .map(|lines| lines.get(at).cloned().unwrap_or_default())
                .collect()
        })
    });
    let lines = columns(&wrapped.collect::<Vec<_>>())
        .into_iter()
        .map(|line| line.0);
    Line(lines.collect::<Vec<_>>().join("\n")).print();
}

pub fn cell(text: impl ToString) -> Line {
    Line::new().plain(text.to_string())
}
