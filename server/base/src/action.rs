//! What a person can do next. A terminal words it as a command, and an editor as a button.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! actions {
    ($($action:ident = $command:literal $flags:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Action { $($action),* }

        impl Action {
            pub const ALL: &[Self] = &[$(Self::$action),*];

            /// What to type.
            pub fn command(self, issue: &str) -> String {
                match self { $(Self::$action => format!("diablo {} {issue}{}", $command, $flags)),* }
            }
        }
    };
}

actions! {
    Answer = "run" " --note \"…\"",
    Approve = "approve" "",
    ApprovePlan = "plan" " --approve",
    Cancel = "cancel" "",
    Check = "check" "",
    Clean = "clean" "",
    Diffstat = "diff" " --stat",
    DiscardDraft = "plan" " --discard",
    Fix = "check" " --fix",
    ForceClean = "clean" " --force",
    Intake = "intake" "",
    ListComments = "comment" " --list",
    Merge = "merge" "",
    New = "new" "",
    Plan = "plan" "",
    Resolve = "update" " --resolve",
    Run = "run" "",
    RunStrict = "run" " --tier strict",
    Status = "status" "",
    Update = "update" "",
    Verify = "verify" "",
    Watch = "watch" "",
}

/// The next step, in sentences that may name actions on one issue.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint {
    pub issue: String,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Words(String),
    Action(Action),
    /// What only a terminal takes, such as a flag.
    Typed(String),
}

/// A [`Hint`] about an issue, from words and actions: `hint!(id, "See ", Action::Status, ".")`.
#[macro_export]
macro_rules! hint {
    ($issue:expr, $($part:expr),+ $(,)?) => {
        $crate::action::Hint::about(&$issue, vec![$($part.into()),+])
    };
}

impl Hint {
    pub fn about(issue: &impl fmt::Display, parts: Vec<Part>) -> Self {
        Self {
            issue: issue.to_string(),
            parts,
        }
    }

    pub fn actions(&self) -> impl Iterator<Item = Action> {
        self.parts.iter().filter_map(|part| match part {
            Part::Action(action) => Some(*action),
            _ => None,
        })
    }

    /// For a front end that is no terminal. A sentence that it cannot follow is left out.
    pub fn with_titles(&self, title: impl Fn(Action) -> Option<String>) -> String {
        let mut sentences = vec![Some(String::new())];
        for part in &self.parts {
            let pieces = match part {
                Part::Words(words) => words
                    .split_inclusive(". ")
                    .map(|piece| Some(piece.to_owned()))
                    .collect(),
                Part::Action(action) => vec![title(*action)],
                Part::Typed(_) => vec![None],
            };
            for piece in pieces {
                let ends_it = piece.as_ref().is_some_and(|piece| piece.ends_with(". "));
                let so_far = sentences.pop().flatten();
                sentences.push(so_far.zip(piece).map(|(start, piece)| start + &piece));
                sentences.extend(ends_it.then(|| Some(String::new())));
            }
        }
        sentences
            .into_iter()
            .flatten()
            .collect::<String>()
            .trim()
            .to_owned()
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Words(words) => f.write_str(words),
            Part::Action(action) => write!(f, "`{}`", action.command(&self.issue)),
            Part::Typed(text) => write!(f, "`{text}`"),
        })
    }
}

impl From<String> for Hint {
    fn from(words: String) -> Self {
        Self {
            issue: String::new(),
            parts: vec![words.into()],
        }
    }
}

impl From<&str> for Hint {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl From<Action> for Part {
    fn from(action: Action) -> Self {
        Self::Action(action)
    }
}

impl From<String> for Part {
    fn from(words: String) -> Self {
        Self::Words(words)
    }
}

impl From<&str> for Part {
    fn from(words: &str) -> Self {
        Self::Words(words.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_front_end_gets_only_what_it_can_follow() {
        let hint = hint!(
            "greet",
            "Use ",
            Action::Merge,
            " first. ",
            Part::Typed("--force".into()),
            " drops it. Or ",
            Action::Fix,
            ". Read `diablo x`."
        );

        assert_eq!(
            hint.to_string(),
            "Use `diablo merge greet` first. `--force` drops it. Or `diablo check greet --fix`. Read `diablo x`."
        );
        assert_eq!(
            hint.with_titles(|action| (action == Action::Merge).then(|| "“Merge”".into())),
            "Use “Merge” first. Read `diablo x`."
        );
    }
}
