//! The secret values that Diablo knows, and the one way in which they are masked.

mod entries;
mod names;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use entries::{holds_login, is_settings_file, secrets_in_file, without_logins};
pub use names::is_secret_name;

use crate::text::markdown_text;

/// JSON fields that name something. One that was masked would no longer lead there.
const IDENTIFIERS: [&str; 12] = [
    "base", "commit", "gate", "head", "id", "key", "kind", "name", "result", "target", "tree",
    "type",
];

/// A value, and the variable or setting that it came from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    pub name: String,
    pub value: String,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Secret {
    /// What is secret of one variable or setting: nothing, its value, or a password inside it.
    pub fn all_in(name: &str, value: &str) -> Vec<Self> {
        let label = pattern!(r"[^\w.-]+").replace_all(name, "_");
        let named = |value: &str| Self {
            name: label.to_string(),
            value: value.to_owned(),
        };
        names::secret_parts(name, value).map(named).collect()
    }

    /// The ways in which programs spell it.
    fn spellings(&self) -> [String; 4] {
        let quoted = Value::from(self.value.as_str()).to_string();
        let in_url = pattern!(r"[^\w.~-]").replace_all(&self.value, |found: &regex::Captures| {
            let bytes = found[0].bytes();
            bytes.map(|byte| format!("%{byte:02X}")).collect::<String>()
        });
        [
            self.value.clone(),
            quoted[1..quoted.len() - 1].to_owned(),
            markdown_text(&self.value),
            in_url.into_owned(),
        ]
    }
}

/// A set of secrets to look for in text.
#[derive(Clone, Default)]
pub struct Secrets {
    all: Vec<Secret>,
    /// Has each secret's spellings in turn. None for an empty set.
    matcher: Option<AhoCorasick>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.all.fmt(f)
    }
}

impl FromIterator<Secret> for Secrets {
    fn from_iter<T: IntoIterator<Item = Secret>>(secrets: T) -> Self {
        let all = Vec::from_iter(secrets);
        let matcher = (!all.is_empty()).then(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(all.iter().flat_map(Secret::spellings))
                .expect("the files that secrets are read from are small")
        });
        Self { all, matcher }
    }
}

impl Secrets {
    pub fn iter(&self) -> impl Iterator<Item = &Secret> {
        self.all.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Each secret that the text holds, once.
    pub fn found_in(&self, text: &str) -> Vec<&Secret> {
        let mut found: Vec<_> = self.places(text.as_bytes()).map(|(_, one)| one).collect();
        found.sort();
        found.dedup();
        found
    }

    /// The text with `[masked NAME]` in place of each secret.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mask_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
        }
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let (mut masked, mut copied) = (Vec::new(), 0);
        for (place, secret) in self.places(bytes) {
            masked.extend(&bytes[copied..place.start]);
            masked.extend(format!("[masked {}]", secret.name).bytes());
            copied = place.end;
        }
        if masked.is_empty() {
            return Cow::Borrowed(bytes);
        }

        masked.extend(&bytes[copied..]);
        Cow::Owned(masked)
    }

    /// The same for every text inside a value.
    pub fn mask_inside<T: Serialize + DeserializeOwned>(&self, value: T) -> crate::Result<T> {
        if self.is_empty() {
            return Ok(value);
        }

        let mut json = serde_json::json!(value);
        self.mask_json(&mut json);
        serde_json::from_value(json)
            .map_err(|_| crate::Error::failed("a secret could not be masked"))
    }

    fn mask_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.mask(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(name, value)| !(value.is_string() && IDENTIFIERS.contains(&&***name)))
                .for_each(|(_, value)| self.mask_json(value)),
            _ => {}
        }
    }

    fn places(&self, bytes: &[u8]) -> impl Iterator<Item = (std::ops::Range<usize>, &Secret)> {
        self.matcher.iter().flat_map(move |matcher| {
            let spellings = matcher.patterns_len() / self.all.len();
            let found = matcher.find_iter(bytes);
            found.map(move |one| (one.range(), &self.all[one.pattern().as_usize() / spellings]))
        })
    }
}
