//! Names that are validated once and safe from then on.

mod criterion;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};
pub use criterion::CriterionId;

const MAX_NAME_BYTES: usize = 120;

/// An issue's name. It is safe as a path segment, a branch name and a word in a shell command.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct IssueId(String);

impl IssueId {
    /// Refuses what git would as a branch, and the name of Telegram's file in the state folder.
    pub fn new(name: &str) -> Result<Self> {
        let combining = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
        let valid = name.len() <= MAX_NAME_BYTES
            && name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || combining(c) || "-_.+".contains(c))
            && !name.contains("..")
            && !name.ends_with('.')
            && !name.ends_with(".lock")
            && name != "telegram.json";

        if !valid {
            return Err(Error::refused(
                format!(
                    "{:?} cannot be an issue's name",
                    crate::text::headline(name, 80)
                ),
                format!(
                    "Use up to {MAX_NAME_BYTES} letters, digits, `-`, `_`, `+` and `.`, \
                     starting with a letter or digit."
                ),
            ));
        }

        Ok(Self(name.to_owned()))
    }

    /// A name made from free text, such as a title.
    pub fn from_title(title: &str) -> Result<Self> {
        let lower = title.to_lowercase();
        let words: Vec<_> = lower
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let slug: String = words.join("-").chars().take(50).collect();
        let slug = slug[..slug.floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches('-');
        Self::new(if slug.is_empty() { title } else { slug })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for IssueId {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::new(&name)
    }
}

impl fmt::Display for IssueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A name that is text to git and in the log, and a type of its own everywhere else.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(
    /// A commit's full hash.
    CommitId
);
text_id!(
    /// A tree's full hash.
    TreeId
);
text_id!(
    /// Stays the same while a stage's words do, wherever it moves in the plan.
    StageKey
);

impl CommitId {
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

/// A step's place in its issue's log, counted from 1. The default stands before the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepId(pub u32);

impl StepId {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// A stage's place in the plan, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StageNumber(pub usize);

impl fmt::Display for StageNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_escape_or_become_an_option() {
        for name in [
            "",
            "..",
            "../x",
            "a/b",
            "-rf",
            ".git",
            "a b",
            "a;b",
            "$(x)",
            "a\u{1b}[2J",
            "a..b",
            "x.lock",
        ] {
            assert!(IssueId::new(name).is_err(), "{name:?}");
        }
        for name in ["parts", "12-fix_v1.2", "größe", "通貨"] {
            assert!(IssueId::new(name).is_ok(), "{name:?}");
        }
    }

    #[test]
    fn a_title_becomes_a_name() {
        assert_eq!(
            IssueId::from_title("../Fix: `rm -rf` crash!")
                .unwrap()
                .as_str(),
            "fix-rm-rf-crash"
        );
    }
}
