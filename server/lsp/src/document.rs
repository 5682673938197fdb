//! An open document, and the way between its bytes and the editor's UTF-16 positions.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use diablo_conductor::{Edit, IssueFile, IssueId, Project, Sources};
use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};
use lsp_types::{
    OneOf, OptionalVersionedTextDocumentIdentifier, Position, TextDocumentEdit, TextEdit, Url,
    WorkspaceEdit,
};

/// An issue in a project.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub project: Project,
    pub id: IssueId,
}

impl Key {
    pub fn config_file(&self) -> PathBuf {
        self.project.root().join("diablo.config.json")
    }
}

/// What a file is to Diablo, which its path alone decides.
#[derive(Debug, Clone)]
pub enum Kind {
    Issue(Key),
    Plan(Key),
    Conversation(Key),
    Transcript(Key),
    /// The patch that Show diff opens.
    Diff(Key),
    /// A file of the issue's worktree, with its path from there.
    Work(Key, String),
    /// The file in which a wish for `diablo do` is typed.
    Wish(Project),
    Config,
    /// Under `.scratch`, with a name that no issue can have.
    Misnamed(String),
}

/// A document's content, with the index that turns offsets into positions.
pub struct Text {
    pub content: String,
    index: LineIndex,
}

impl Text {
    pub fn new(content: String) -> Self {
        // LSP ends a line at a lone carriage return too.
        let index = match content.contains('\r') {
            true => LineIndex::new(&content.replace("\r\n", " \n").replace('\r', "\n")),
            false => LineIndex::new(&content),
        };
        Self { content, index }
    }

    pub fn position(&self, offset: usize) -> Position {
        let place = self
            .index
            .try_line_col(TextSize::new(offset.min(self.content.len()) as u32));
        place
            .and_then(|place| self.index.to_wide(WideEncoding::Utf16, place))
            .map_or_else(Position::default, |wide| Position::new(wide.line, wide.col))
    }

    pub fn range(&self, span: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(span.start), self.position(span.end))
    }

    /// A line without its ending. Past the last line, the end of the text.
    pub fn line(&self, number: u32) -> Range<usize> {
        let whole = self
            .index
            .line(number)
            .map_or(self.content.len()..self.content.len(), Range::<usize>::from);
        whole.start..whole.start + self.content[whole].trim_end_matches(['\r', '\n']).len()
    }

    /// A position past the end of its line, or inside a character, moves back to one that exists.
    pub fn offset(&self, position: Position) -> usize {
        let line = self.line(position.line);
        let wide = WideLineCol {
            line: position.line,
            col: position.character.min(line.len() as u32),
        };

        let column = self
            .index
            .to_utf8(WideEncoding::Utf16, wide)
            .map_or(0, |place| place.col as usize);
        self.content
            .floor_char_boundary((line.start + column).min(line.end))
    }
}

/// A buffer as the editor has it, saved or not.
pub struct Document {
    /// As the editor spells it. Editors escape the same path differently,
    /// so documents are kept by `path`.
    pub uri: Url,
    pub path: PathBuf,
    pub version: i32,
    pub text: Text,
    pub kind: Kind,
    /// For an issue file.
    pub parsed: Option<Arc<IssueFile>>,
}

impl Document {
    /// An issue file is parsed here, once for each change.
    pub fn set_text(&mut self, version: i32, content: String) {
        if let Kind::Issue(key) = &self.kind {
            self.parsed = Some(Arc::new(IssueFile::parse(
                &Sources(&key.project).file_name(&self.path),
                &content,
            )));
        }
        (self.version, self.text) = (version, Text::new(content));
    }

    pub fn key(&self) -> Option<&Key> {
        match &self.kind {
            Kind::Issue(key)
            | Kind::Plan(key)
            | Kind::Conversation(key)
            | Kind::Transcript(key)
            | Kind::Diff(key)
            | Kind::Work(key, _) => Some(key),
            Kind::Wish(_) | Kind::Config | Kind::Misnamed(_) => None,
        }
    }

    /// A `versioned` edit is dropped by the editor if the person has typed since.
    pub fn edit(&self, edits: &[Edit], versioned: bool) -> WorkspaceEdit {
        let edits = edits
            .iter()
            .map(|edit| TextEdit::new(self.text.range(&edit.span), edit.text.clone()));
        if !versioned {
            return WorkspaceEdit::new([(self.uri.clone(), edits.collect())].into());
        }

        let text_document =
            OptionalVersionedTextDocumentIdentifier::new(self.uri.clone(), self.version);
        let changes = vec![TextDocumentEdit {
            text_document,
            edits: edits.map(OneOf::Left).collect(),
        }];
        WorkspaceEdit {
            document_changes: Some(lsp_types::DocumentChanges::Edits(changes)),
            ..WorkspaceEdit::default()
        }
    }
}
