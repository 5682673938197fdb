//! Findings at the lines that they are about, for an editor or a pull request's annotations.

use diablo_base::evidence::{ChangedBehaviour, Counterexample, WrongVersion};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mark {
    /// From the top of the repository.
    pub path: String,
    /// Counted from 1.
    pub line: u32,
    pub kind: MarkKind,
    pub text: String,
    /// It is a reason why the work fails.
    pub fails: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MarkKind {
    Counterexample,
    ChangedBehaviour,
    Survivor,
    Unreached,
}

impl MarkKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Counterexample => "counterexample",
            Self::ChangedBehaviour => "changed-behaviour",
            Self::Survivor => "survivor",
            Self::Unreached => "unreached",
        }
    }
}

impl Mark {
    /// The gravest first.
    pub fn all(
        cases: &[Counterexample],
        changed: &[ChangedBehaviour],
        survivors: &[WrongVersion],
    ) -> Vec<Self> {
        let cases = cases.iter().filter(|case| case.fails()).filter_map(|case| {
            let (path, line) = case.place.clone()?;
            Some(Self {
                path,
                line,
                kind: MarkKind::Counterexample,
                text: format!("Counter-example {case}: {}", case.last_words()),
                fails: true,
            })
        });
        let changed = changed.iter().filter(|one| !one.allowed).map(|one| Self {
            path: one.file.clone(),
            line: one.line.unwrap_or(1),
            kind: MarkKind::ChangedBehaviour,
            text: format!("Changed behaviour: {one} no longer holds as the base has it"),
            fails: one.silenced,
        });
        let survivors = survivors.iter().map(|version| {
            let (kind, text) = match version.reached {
                true => (
                    MarkKind::Survivor,
                    format!("No test noticed this wrong version: {}", version.change()),
                ),
                false => (MarkKind::Unreached, "No test runs this line".into()),
            };
            Self {
                path: version.path.clone(),
                line: version.line,
                kind,
                text,
                fails: false,
            }
        });
        cases.chain(changed).chain(survivors).collect()
    }
}
