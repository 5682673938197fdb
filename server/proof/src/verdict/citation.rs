//! Resolves what a judge cites in backticks against the verified tree.

use diablo_base::evidence::Citation;
use diablo_base::text::holds_word;

/// The tree at the verified commit.
pub trait Tree {
    /// The path that `cited` means: itself, or the one path that ends with it.
    fn path(&self, cited: &str) -> Option<String>;
    /// A file's text and git's name for its content.
    fn read(&self, path: &str) -> Option<(String, String)>;
    /// A file that holds the name as a whole word, test files first.
    fn file_with(&self, name: &str) -> Option<String>;
}

/// A cited span, taken apart.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reference {
    pub path: Option<String>,
    pub line: Option<u32>,
    pub name: Option<String>,
}

/// The part of a checklist line after `evidence:` or `missing:`,
/// or else what it adds to the criterion's own words.
pub fn evidence(claim: &str, criterion: &str) -> String {
    let rest = claim.strip_prefix(criterion).unwrap_or(claim);
    let marker = pattern!(r"(?i)\b(?:evidence|missing)[*_]*\s*:[*_]*").find(rest);
    marker
        .map_or(rest, |marker| &rest[marker.end()..])
        .trim_start_matches([' ', '—', '–', '-', '.'])
        .trim()
        .to_owned()
}

/// Whether a checklist line, ticked or not, gives what is lacking in place of evidence.
pub fn says_missing(claim: &str, criterion: &str) -> bool {
    let rest = claim.strip_prefix(criterion).unwrap_or(claim);
    pattern!(r"(?i)(?:^|[—–-])[\s*_]*missing[*_]*\s*:").is_match(rest)
        && !pattern!(r"(?i)\bevidence[*_]*\s*:").is_match(rest)
}

/// What stands in single or double backticks.
pub fn spans(evidence: &str) -> Vec<&str> {
    let found = pattern!(r"``(.+?)``|`([^`]+)`").captures_iter(evidence);
    found
        .filter_map(|found| found.get(1).or(found.get(2)))
        .map(|span| span.as_str().trim())
        .collect()
}

impl Reference {
    /// `roots` are prefixes that stand for the tree's root.
    /// None when it names a file that is not there.
    pub fn parse(span: &str, roots: &[String], tree: &dyn Tree) -> Option<Self> {
        let span = roots
            .iter()
            .find_map(|root| span.strip_prefix(root.as_str()))
            .unwrap_or(span);
        let span = span.trim_start_matches("./");
        if let Some(path) = tree.path(span) {
            return Some(Self {
                path: Some(path),
                ..Self::default()
            });
        }

        // A path may hold these marks too, as `app/(auth)/page.tsx` does.
        let splits: Vec<_> = pattern!(r"[:#(]| [>›]| lines? ")
            .find_iter(span)
            .take(4)
            .map(|at| span.split_at(at.start()))
            .collect();
        let Some((path, rest)) = splits
            .iter()
            .find_map(|(file, rest)| Some((tree.path(file.trim())?, *rest)))
        else {
            let file = splits.first().map_or(span, |(file, _)| file.trim());
            let is_file_name =
                !file.contains(' ') && pattern!(r"/.*\.[A-Za-z0-9]+$").is_match(file);
            return (!is_file_name).then(|| Self {
                name: Some(span.to_owned()),
                ..Self::default()
            });
        };

        let line =
            pattern!(r"^[:#( ]*(?:L|lines? )?([0-9]+)(?:[-–:, ]+L?[0-9]+)*\)?(?: [(—–-].*)?$")
                .captures(rest);
        Some(match line {
            Some(line) => Self {
                path: Some(path),
                line: line[1].parse().ok(),
                name: None,
            },
            None => {
                let name = rest.trim_start_matches([':', '#', ' ', '>', '›', '(']);
                Self {
                    path: Some(path),
                    line: None,
                    name: Some(name.to_owned()).filter(|name| !name.is_empty()),
                }
            }
        })
    }

    /// The class, module or suite that the name is said to be in.
    pub fn suite(&self) -> Option<&str> {
        let parts: Vec<_> = pattern!(r"::| [>›] ")
            .split(self.name.as_deref()?)
            .collect();
        parts
            .iter()
            .rev()
            .nth(1)
            .map(|suite| suite.trim().trim_matches(['"', '\'']))
    }

    /// The name without the modules or suites before it, or the arguments after it.
    pub fn leaf(&self) -> Option<&str> {
        let last = pattern!(r"::| [>›] ")
            .split(self.name.as_deref()?)
            .last()?
            .trim()
            .trim_matches(['"', '\'']);
        let call = pattern!(
            r"^(?:[A-Za-z0-9_$]+[.#])*([A-Za-z0-9_$]+)!?(?:\(.*\)|\[.*\])$|^(?:[A-Z][A-Za-z0-9_]*[.#])([A-Za-z0-9_]{5,})$"
        );
        Some(
            call.captures(last)
                .and_then(|found| found.get(1).or(found.get(2)))
                .map_or(last, |name| name.as_str()),
        )
    }

    /// None unless the tree has the file, and the file has the name or reaches the line.
    pub fn locate(&self, tree: &dyn Tree) -> Option<Citation> {
        let name = self.leaf();
        // Anything this short is in every tree.
        let telling = |name: &&str| name.chars().filter(|c| c.is_alphanumeric()).count() >= 3;

        let path = self
            .path
            .clone()
            .or_else(|| tree.file_with(name.filter(telling)?))?;
        let (text, blob) = tree.read(&path)?;

        let line = match (name, self.line) {
            (Some(name), _) => text.lines().position(|line| holds_word(line, name))? as u32 + 1,
            (None, Some(line)) if line as usize > text.lines().count() + 1 => return None,
            (None, line) => line.unwrap_or(1).max(1),
        };

        Some(Citation { path, line, blob })
    }
}
