//! CommonMark reduced to what the readers need: headings, paragraphs, list items,
//! fences and comments.

use std::ops::Range;

use diablo_base::MAX_FILE_BYTES;
use diablo_base::text::{printable, squeeze};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::MAX_NESTING;
use super::problem::{Problem, Source};

/// The blocks that the readers tell apart. A heading has its level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Heading(usize),
    Paragraph,
    Item,
}

/// One line of a block, without emphasis or link markup. Code spans keep their backticks.
#[derive(Debug, Default)]
pub struct Line {
    pub offset: usize,
    pub text: String,
    pub code_spans: Vec<String>,
}

/// A block and its own text. An item's nested items are blocks of their own.
#[derive(Debug)]
pub struct Block {
    pub kind: Kind,
    pub span: Range<usize>,
    pub lines: Vec<Line>,
    /// The text of an item's code blocks.
    pub code: String,
    /// The list item that holds it.
    pub parent: Option<usize>,
    pub quoted: bool,
}

impl Block {
    pub fn text(&self) -> String {
        joined(&self.lines)
    }
}

/// The lines as one, printable and with single spaces.
pub fn joined(lines: &[Line]) -> String {
    squeeze(&printable(
        &lines
            .iter()
            .map(|line| line.text.as_str())
            .collect::<Vec<_>>()
            .join(" "),
    ))
}

/// Text that is not read as markdown. An `OpenFence` is one that never closes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verbatim {
    Fence,
    OpenFence,
    Indented,
    Comment,
}

/// A document's blocks as one flat list, and the stretches that are not markdown.
#[derive(Debug, Default)]
pub struct Outline {
    pub blocks: Vec<Block>,
    /// In order of position.
    pub verbatim: Vec<(Range<usize>, Verbatim)>,
}

impl Outline {
    /// Refuses a file that is too large or nests too deep.
    pub fn parse(source: &Source) -> Result<Self, Box<Problem>> {
        if source.text.len() > MAX_FILE_BYTES {
            let message = format!(
                "the file is over the limit of {MAX_FILE_BYTES} bytes. Shorten or split it."
            );
            return Err(source.error_at_top("too-large", message).into());
        }

        let mut builder = Builder::default();
        let start = source.start();
        for (event, span) in
            Parser::new_ext(&source.normal[start..], Options::empty()).into_offset_iter()
        {
            let span = source.text.ceil_char_boundary(span.start + start)
                ..source.text.ceil_char_boundary(span.end + start);
            builder.take(event, span.clone(), &source.normal);

            if builder.items.len() + builder.quotes > MAX_NESTING {
                let message =
                    format!("lists and quotes nest more than {MAX_NESTING} deep. Flatten them.");
                return Err(source
                    .error("too-deep", source.rest_of_line(span.start), message)
                    .into());
            }
        }

        Ok(builder.outline)
    }

    pub fn verbatim_at(&self, offset: usize) -> Option<Verbatim> {
        let after = self
            .verbatim
            .partition_point(|(span, _)| span.start <= offset);
        self.verbatim[..after]
            .last()
            .filter(|(span, _)| span.contains(&offset))
            .map(|(_, kind)| *kind)
    }

    /// What covers the last character of a line.
    pub fn verbatim_on(&self, offset: usize, line: &str) -> Option<Verbatim> {
        self.verbatim_at(offset + line.trim_end().len().saturating_sub(1))
    }
}

/// Folds the parser's events into an [`Outline`].
#[derive(Default)]
struct Builder {
    outline: Outline,
    items: Vec<usize>,
    quotes: usize,
    /// The block that inline text goes to.
    open: Option<usize>,
    mid_line: bool,
    in_code: bool,
}

impl Builder {
    /// A heading or paragraph inside a list item is that item's text, and no block of its own.
    fn take(&mut self, event: Event, span: Range<usize>, text: &str) {
        match event {
            Event::Start(Tag::Item) => {
                let item = self.begin(Kind::Item, span);
                self.items.push(item);
            }
            Event::End(TagEnd::Item) => {
                self.items.pop();
                self.open = self.items.last().copied();
                self.mid_line = false;
            }
            Event::Start(Tag::Heading { level, .. }) if self.items.is_empty() => {
                self.begin(Kind::Heading(level as usize), span);
            }
            Event::Start(Tag::Paragraph) if self.items.is_empty() => {
                self.begin(Kind::Paragraph, span);
            }
            Event::Start(Tag::BlockQuote(_)) => self.quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => self.quotes -= 1,
            Event::Start(Tag::CodeBlock(style)) => {
                let kind = match style {
                    CodeBlockKind::Indented => Verbatim::Indented,
                    CodeBlockKind::Fenced(_) if closes(&text[span.clone()]) => Verbatim::Fence,
                    CodeBlockKind::Fenced(_) => Verbatim::OpenFence,
                };
                self.outline.verbatim.push((span, kind));
                self.in_code = true;
            }
            Event::End(TagEnd::CodeBlock) => (self.in_code, self.mid_line) = (false, false),
            Event::Start(Tag::HtmlBlock) => {
                let html = &text[span.clone()];
                if let Some(end) = html
                    .find("-->")
                    .filter(|_| html.trim_start().starts_with("<!--"))
                {
                    self.outline
                        .verbatim
                        .push((span.start..span.start + end + 3, Verbatim::Comment));
                }
            }
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => {
                self.mid_line = false;
            }
            Event::Text(words) if !self.in_code => self.write(span.start, &words, None),
            Event::Text(code) => {
                if let Some(item) = self.items.last() {
                    self.outline.blocks[*item].code.push_str(&code);
                }
            }
            Event::InlineHtml(html) if !html.starts_with("<!--") => {
                self.write(span.start, &html, None)
            }
            Event::Code(code) => {
                self.write(span.start, &format!("`{code}`"), Some(code.to_string()))
            }
            _ => {}
        }
    }

    fn begin(&mut self, kind: Kind, span: Range<usize>) -> usize {
        let parent = self.items.last().copied();
        self.outline.blocks.push(Block {
            kind,
            span,
            lines: Vec::new(),
            code: String::new(),
            parent,
            quoted: self.quotes > 0,
        });
        self.mid_line = false;
        *self.open.insert(self.outline.blocks.len() - 1)
    }

    fn write(&mut self, offset: usize, words: &str, code: Option<String>) {
        let Some(open) = self.open else { return };
        let lines = &mut self.outline.blocks[open].lines;

        if !std::mem::replace(&mut self.mid_line, true) {
            lines.push(Line {
                offset,
                ..Line::default()
            });
        }

        if let Some(line) = lines.last_mut() {
            line.text.push_str(words);
            line.code_spans.extend(code);
        }
    }
}

/// Whether a fenced block's source ends with a fence at least as long as the one that opens it.
fn closes(block: &str) -> bool {
    let mut lines = block
        .trim_end()
        .lines()
        .map(|line| line.trim_start_matches([' ', '\t', '>']));
    let (Some(first), Some(last)) = (lines.next(), lines.next_back()) else {
        return false;
    };
    let mark = if first.starts_with('~') { '~' } else { '`' };
    last.chars().all(|c| c == mark)
        && last.len() >= first.chars().take_while(|c| *c == mark).count()
}

/// The command in `` `command` ``, which a remark may follow. Two spans would leave it in doubt.
pub fn only_command(lines: &[Line]) -> Option<String> {
    let mut spans = lines.iter().flat_map(|line| &line.code_spans);
    let command = spans.next()?.trim();
    (spans.next().is_none() && !command.is_empty()).then(|| command.to_owned())
}
