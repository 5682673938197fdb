//! A file that a check left for a person to look at.

use serde::{Deserialize, Serialize};

/// Names the folder in which a command may leave such files.
pub const EVIDENCE: &str = "DIABLO_EVIDENCE";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Artifact {
    pub path: String,
    pub at: Side,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Base,
    Head,
}

impl Artifact {
    pub fn is_picture(&self) -> bool {
        pattern!(r"(?i)\.(?:png|jpe?g|gif|webp)$").is_match(&self.path)
    }
}

impl std::fmt::Display for Artifact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let when = if self.at == Side::Base {
            "before"
        } else {
            "after"
        };
        write!(f, "{when}: {}", self.path)
    }
}
