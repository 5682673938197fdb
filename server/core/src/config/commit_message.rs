//! The messages of Diablo's commits.

use diablo_base::text::headline;

use crate::IssueId;

/// Marks the issue's commits, so that they are known after a squash or in another clone.
pub const ISSUE_TRAILER: &str = "Diablo-Issue";
const COLUMNS: usize = 72;

/// What one commit is about.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub issue: &'a IssueId,
    pub title: &'a str,
    pub stage: &'a str,
    pub summary: &'a str,
}

impl Subject<'_> {
    /// `kind(issue): words`. A long name is left to the trailer.
    pub fn conventional(&self, kind: &str, words: &str) -> String {
        match self.issue.as_str().chars().count() {
            ..=30 => format!("{kind}({}): {words}", self.issue),
            _ => format!("{kind}: {words}"),
        }
    }

    /// `fix` if the title speaks of a fault, and else `feat`.
    pub fn kind(&self) -> &'static str {
        let mends = pattern!(
            r"(?i)^\W*(?:fix|repair|mend|correct|stop|prevent|avoid|do not|don't)\b|\b(?:bug|bugfix|crash(?:es)?|regression|broken|wrong(?:ly)?|incorrect(?:ly)?|no longer)\b"
        );
        if mends.is_match(self.title) {
            "fix"
        } else {
            "feat"
        }
    }

    /// The filled template, or else `usual`, and then the body and the trailer.
    pub fn message(&self, template: Option<&str>, usual: &str, body: &str) -> String {
        let fill = |found: &regex::Captures| match &found[1] {
            "issue" => self.issue.to_string(),
            "title" => headline(self.title, 200),
            "stage" => headline(self.stage, 200),
            _ => headline(self.summary, 200),
        };
        let subject = match template {
            Some(template) => pattern!(r"\{(issue|title|stage|summary)\}")
                .replace_all(template, fill)
                .into_owned(),
            None => headline(usual, COLUMNS),
        };

        let parts = [
            subject.trim(),
            body.trim(),
            &format!("{ISSUE_TRAILER}: {}", self.issue),
        ]
        .map(str::to_owned);
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

/// The first line of a Worker's reply that says something, without its markup.
pub fn summary(reply: &str) -> Option<&str> {
    let lines = reply
        .lines()
        .map(|line| line.trim_matches([' ', '#', '*', '-', '.', ':']));
    let is_empty = pattern!(r"(?i)^(?:done|handoff|summary|changes)?$|^(?:CAVEAT|CHECKS)");
    lines.into_iter().find(|line| !is_empty.is_match(line))
}

pub(super) fn fault(template: &str) -> Option<String> {
    let mut names = pattern!(r"\{([A-Za-z_]+)\}").captures_iter(template);
    match names.find(|name| !["issue", "title", "stage", "summary"].contains(&&name[1])) {
        Some(name) => Some(format!(
            "there is no {}. Use {{issue}}, {{title}}, {{stage}} or {{summary}}.",
            &name[0]
        )),
        None => (template.trim().is_empty() || template.contains('\0'))
            .then(|| "it is empty or holds a NUL.".into()),
    }
}

/// The stages whose commits have these messages.
pub fn stages_in<'a>(messages: impl Iterator<Item = &'a str>) -> std::collections::BTreeSet<usize> {
    let trailers = messages
        .flat_map(|message| pattern!(r"(?m)^ *Diablo-Stage: ([0-9]+)$").captures_iter(message));
    trailers.flat_map(|found| found[1].parse()).collect()
}
