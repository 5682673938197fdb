//! A judge's command that shows a fault.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::CriterionId;
use crate::text::{fenced, printable};

/// Names the folder that holds a counter-example's files, for the judge and for its command.
pub const CASES: &str = "DIABLO_CASES";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counterexample {
    pub number: u32,
    pub criterion: CriterionId,
    pub command: String,
    /// By their paths in that folder.
    pub files: BTreeMap<String, String>,
    /// The end of what it printed when it last failed.
    pub output: String,
    /// It passes on the base.
    pub regression: bool,
    pub state: CaseState,
    /// A path and a line: the deepest of the project's code in that output, or else the first that changed.
    pub place: Option<(String, u32)>,
    /// A Worker's objection, which the next judge has yet to answer.
    pub dispute: Option<String>,
    /// Why it was dropped.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseState {
    /// Diablo saw it fail, on an assertion or inside the project's code.
    Confirmed,
    /// It passes, or cannot run.
    Unconfirmed,
    Fixed,
    Dropped,
}

impl Counterexample {
    pub fn new(
        number: u32,
        criterion: CriterionId,
        command: String,
        files: BTreeMap<String, String>,
    ) -> Self {
        Self {
            number,
            criterion,
            command,
            files,
            output: String::new(),
            regression: false,
            state: CaseState::Unconfirmed,
            place: None,
            dispute: None,
            reason: None,
        }
    }

    /// The last line that it printed.
    pub fn last_words(&self) -> String {
        let last = self.output.lines().rfind(|line| !line.trim().is_empty());
        crate::text::headline(last.unwrap_or_default(), 200)
    }

    pub fn fails(&self) -> bool {
        self.state == CaseState::Confirmed
    }

    /// Whether later commits must pass it.
    pub fn is_binding(&self) -> bool {
        matches!(self.state, CaseState::Confirmed | CaseState::Fixed)
    }

    pub fn drop_because(&mut self, reason: &str) {
        (self.state, self.dispute, self.reason) = (CaseState::Dropped, None, Some(reason.into()));
    }

    /// With its files and its output.
    pub fn describe(&self) -> String {
        let files = self
            .files
            .iter()
            .map(|(name, text)| format!("\n{name}:\n{}", fenced(text)));
        let output = (!self.output.trim().is_empty())
            .then(|| format!("\nIt printed:\n{}", fenced(&self.output)));
        format!(
            "Counter-example {self}{}",
            files.chain(output).collect::<String>()
        )
    }

    /// A shell script that writes its files and runs it.
    pub fn script(&self) -> String {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let mut script = format!("export {CASES}=\"$(mktemp -d)\"\n");
        for (name, text) in &self.files {
            if let Some((folder, _)) = name.rsplit_once('/') {
                script += &format!("mkdir -p \"${CASES}\"/{}\n", quoted(folder));
            }
            let path = format!("\"${CASES}\"/{}", quoted(name));
            script += &writing(&path, text);
            if text.starts_with("#!") {
                script += &format!("chmod +x {path}\n");
            }
        }
        script + &self.command
    }
}

/// Commands that write exactly this text, since the fault may lie in a CRLF or a missing last newline.
fn writing(path: &str, text: &str) -> String {
    let mut end = String::from("END_OF_CASE");
    while text.contains(&end) {
        end.push('_');
    }
    let write = |lines: &str| format!("cat > {path} <<'{end}'\n{lines}\n{end}\n");
    let rewrite = |format| format!("printf {format} \"$(cat {path})\" > {path}\n");

    if printable(text) != text {
        let escaped = text.bytes().map(|byte| match byte {
            b'\\' => r"\\".to_owned(),
            b'\n' | b' '..=b'~' => char::from(byte).to_string(),
            _ => format!(r"\0{byte:03o}"),
        });
        // `\c` prints nothing, and keeps the shell from dropping the last newlines.
        write(&(escaped.collect::<String>() + r"\c")) + &rewrite("%b")
    } else if let Some(lines) = text.strip_suffix('\n') {
        write(lines)
    } else {
        write(text) + &rewrite("%s")
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            number,
            criterion,
            command,
            ..
        } = self;
        let standing = match self.state {
            CaseState::Confirmed if self.regression => "fails, and passes on the base".into(),
            CaseState::Confirmed => "fails".into(),
            CaseState::Unconfirmed => "is unconfirmed: it passes, or cannot run".into(),
            CaseState::Fixed => "is fixed".into(),
            CaseState::Dropped => format!(
                "was dropped: {}",
                self.reason.as_deref().unwrap_or_default()
            ),
        };
        write!(f, "{number} for {criterion}, `{command}`, {standing}")
    }
}
