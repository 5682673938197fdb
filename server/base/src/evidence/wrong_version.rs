//! A wrong version of one line, as people and models are shown it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrongVersion {
    pub path: String,
    /// Counted from 1, in the branch's version of the file.
    pub line: u32,
    pub original: String,
    /// Empty where the code was dropped.
    pub replacement: String,
    /// False if no test runs the line.
    #[serde(default = "is_taken_for_reached")]
    pub reached: bool,
}

fn is_taken_for_reached() -> bool {
    true
}

impl WrongVersion {
    /// What was done, without the place.
    pub fn change(&self) -> String {
        match (self.original.as_str(), self.replacement.as_str()) {
            (original, _) if !self.reached => format!("no test runs `{original}`"),
            (original, "") => format!("`{original}` removed"),
            ("", replacement) => format!("`{replacement}` put back"),
            (original, replacement) => format!("`{original}` changed to `{replacement}`"),
        }
    }
}

impl std::fmt::Display for WrongVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.change())
    }
}
