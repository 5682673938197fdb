//! A criterion's id, and how it is found in what people and models write.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const LONGEST_WORD: usize = 32;

/// A criterion's id: `AC-001`, or another tool's word for it, such as `FR-001a` or `1.2`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CriterionId(Form);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Form {
    Number(u32),
    /// ASCII, padded with zeros.
    Word([u8; LONGEST_WORD]),
}

impl CriterionId {
    pub const FIRST: Self = Self::numbered(1);

    pub const fn numbered(number: u32) -> Self {
        Self(Form::Number(number))
    }

    pub fn number(self) -> Option<u32> {
        match self.0 {
            Form::Number(number) => Some(number),
            Form::Word(_) => None,
        }
    }

    pub fn next(self) -> Self {
        Self::numbered(self.number().unwrap_or(0).saturating_add(1))
    }

    /// Reads an id as people and models type it: `AC-001`, `ac-1`, `AC 1`, or one word.
    pub fn parse(text: &str) -> Result<Self> {
        let word = || {
            let mut bytes = [0; LONGEST_WORD];
            bytes
                .get_mut(..text.len())?
                .copy_from_slice(text.as_bytes());
            pattern!(r"^[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?$")
                .is_match(text)
                .then_some(Self(Form::Word(bytes)))
        };
        Self::parse_numbered(text).or_else(word).ok_or_else(|| {
            Error::refused(
                format!("{text:?} is not a criterion's id"),
                "An id looks like AC-001.",
            )
        })
    }

    /// Only the form that Diablo's own issues use.
    pub fn parse_numbered(text: &str) -> Option<Self> {
        text.get(..2)
            .filter(|prefix| prefix.eq_ignore_ascii_case("ac"))?;
        text[2..]
            .trim_start_matches(|c: char| !c.is_alphanumeric())
            .parse()
            .ok()
            .map(Self::numbered)
    }

    /// The word as an id, cut to fit, and with a number after it until `is_free` takes it.
    pub fn unique(word: &str, mut is_free: impl FnMut(Self) -> bool) -> Self {
        let candidates = (1..).filter_map(|round| {
            let suffix = if round == 1 {
                String::new()
            } else {
                format!("-{round}")
            };
            let stem = word[..word.floor_char_boundary(LONGEST_WORD - suffix.len())]
                .trim_end_matches(['-', '.', '_']);
            Self::parse(&format!("{stem}{suffix}"))
                .or_else(|_| Self::parse(&format!("criterion-{round}")))
                .ok()
        });
        candidates
            .into_iter()
            .find(|id| is_free(*id))
            .expect("numbers never end")
    }

    /// The id with which a line starts, and the words after it. Any word but an `AC` number must be
    /// among `known`, or where none are known, stand before a colon.
    pub fn leading<'a>(line: &'a str, known: &[Self]) -> Option<(Self, &'a str)> {
        let form = pattern!(
            r"(?i)^[\s*_`\[(]*(AC[^0-9a-z]?[0-9]+(?-u:\b)|[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?)([*_`\])]*[\s:*_]*)"
        );
        let (found, whole) = (
            form.captures(line)?,
            pattern!(r"^[\s*_`\[(]*([A-Za-z0-9._-]*[A-Za-z0-9])").captures(line)?,
        );
        let is_named = |word: &str| {
            known
                .iter()
                .find(|id| id.number().is_none() && id.to_string().eq_ignore_ascii_case(word))
                .copied()
        };
        let before_colon = || {
            Self::parse(&found[1])
                .ok()
                .filter(|_| known.is_empty() && found[2].contains(':'))
        };

        let id = is_named(&whole[1])
            .or_else(|| Self::parse_numbered(&found[1]))
            .or_else(before_colon)?;
        Some((id, &line[found.get_match().end()..]))
    }

    /// Every id of the form `AC-001` that a text mentions, with its place.
    pub fn mentions(text: &str) -> impl Iterator<Item = (Range<usize>, Self)> {
        let found = pattern!(r"(?i-u)\bAC-[0-9]{1,9}\b").find_iter(text);
        found.filter_map(|found| Some((found.range(), Self::parse_numbered(found.as_str())?)))
    }

    /// The same, and those of the `known` words.
    pub fn mentions_among<'a>(
        text: &'a str,
        known: &'a [Self],
    ) -> impl Iterator<Item = (Range<usize>, Self)> + 'a {
        let has_words = known.iter().any(|id| id.number().is_none());
        let words = pattern!(r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?")
            .find_iter(if has_words { text } else { "" });
        let words = words.filter_map(|word| Some((word.range(), Self::parse(word.as_str()).ok()?)));
        Self::mentions(text).chain(words.filter(|(_, id)| known.contains(id)))
    }

    pub fn list(ids: impl IntoIterator<Item = Self>) -> String {
        ids.into_iter()
            .map(String::from)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl fmt::Display for CriterionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Number(number) => write!(f, "AC-{number:03}"),
            Form::Word(bytes) => f.write_str(String::from_utf8_lossy(bytes).trim_end_matches('\0')),
        }
    }
}

impl From<CriterionId> for String {
    fn from(id: CriterionId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CriterionId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}
