//! Writing and checking issues.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diablo_base::text::{fenced, headline, markdown_text, squeeze};
use diablo_base::{CONFIG_FILE, pattern};
use diablo_host::files;

use super::batch::blocker_problems;
use crate::store::issues::Issues;
use crate::store::sources::Sources;
use crate::views::snapshot::Snapshots;
use crate::{
    Error, Issue, IssueFile, IssueId, Plan, Problem, Project, Result, SCRATCH, config_problems,
};

/// What `check` found.
#[derive(Debug, Clone, Default)]
pub struct Checked {
    pub issues: usize,
    pub fixed: usize,
    pub problems: Vec<Problem>,
    /// Files and names that could not be read at all.
    pub unreadable: Vec<Error>,
    /// For one spec that was named: each criterion that counts, and what is only context.
    pub listing: Vec<String>,
}

part! {
    /// Writes and checks issue files.
    pub Authoring of Project
}

impl Authoring<'_> {
    /// Writes the first file of a new issue.
    pub(super) fn create_issue(&self, id: &IssueId, text: &str) -> Result<PathBuf> {
        let path = self.root().join(format!("{SCRATCH}/{id}/issue.md"));
        if !Issues(self).issue_paths(id)?.is_empty() || !files::create(&path, text)? {
            return Err(Error::refused(
                format!("the issue {id} exists already"),
                format!("Edit it under {SCRATCH}, or choose another name."),
            ));
        }
        Ok(path)
    }

    /// Starts an issue from a template. It cannot run until its criterion has words.
    pub fn new_issue(&self, id: &IssueId) -> Result<PathBuf> {
        let mut title: Vec<_> = id.as_str().replace(['-', '_'], " ").chars().collect();
        title[0] = title[0].to_ascii_uppercase();
        self.create_issue(
            id,
            &include_str!("../../templates/issue.md").replace("TITLE", &String::from_iter(title)),
        )
    }

    /// An issue whose one criterion is `wish`, and whether it is new. The same wish again finds
    /// the issue that is under way.
    pub fn issue_for(
        &self,
        wish: &str,
        check: Option<&str>,
        name: Option<&str>,
    ) -> Result<(IssueId, bool)> {
        let text = one_criterion_issue(&super::checked_message(wish)?, check)?;
        let stem = match name {
            Some(name) => IssueId::new(name)?,
            None => IssueId::from_title(&gist(wish)).or_else(|_| IssueId::new("change"))?,
        };

        for round in 1.. {
            let id = match round {
                1 => stem.clone(),
                _ => IssueId::new(&format!("{stem}-{round}"))?,
            };
            let files = Issues(self).issue(&id)?.files;
            let is_same = files.len() == 1 && files[0].text().replacen("- [x]", "- [ ]", 1) == text;
            if is_same && !Snapshots(self).snapshot(&id)?.merged {
                return Ok((id, false));
            } else if name.is_some() || (files.is_empty() && !self.paths(&id).log().exists()) {
                return self.create_issue(&id, &text).map(|_| (id, true));
            }
        }
        unreachable!("some name is free")
    }

    /// Writes text from elsewhere as an issue, with its bullets made into criteria. `name` serves
    /// text that has no heading.
    pub fn import_text(&self, text: &str, name: Option<&str>) -> Result<(IssueId, PathBuf)> {
        let read = Issue::assemble(vec![Arc::new(IssueFile::parse("issue.md", text))])
            .repaired()
            .0;
        let first_line = text.lines().map(str::trim).find(|line| !line.is_empty());
        let title = read.title().or(name).or(first_line).ok_or_else(|| {
            Error::refused(
                "there is no text to import",
                "Name a file, or pipe the text in.",
            )
        })?;
        if let Some(problem) = read
            .problems
            .iter()
            .find(|problem| problem.code == "too-large")
        {
            return Err(Error::refused(&problem.message, "Nothing was written."));
        }

        let id = IssueId::from_title(title)?;
        self.create_issue(&id, read.files[0].text())
            .map(|path| (id, path))
    }

    /// The same for a file.
    pub fn import_file(&self, file: &Path) -> Result<(IssueId, PathBuf)> {
        let missing = || {
            Error::refused(
                format!(
                    "{} is neither a file nor the address of a GitHub issue",
                    file.display()
                ),
                "An address looks like https://github.com/owner/repo/issues/12.",
            )
        };
        self.import_text(
            &files::read_text(file)?.ok_or_else(missing)?,
            file.file_stem().and_then(|stem| stem.to_str()),
        )
    }

    /// Takes back an issue that [`Self::issue_for`] wrote, unless anything has happened to it.
    pub fn withdraw_issue(&self, id: &IssueId) {
        let folder = self.root().join(SCRATCH).join(id.as_str());
        if !self.paths(id).log().exists() {
            let _ = std::fs::remove_file(folder.join("issue.md"));
            let _ = std::fs::remove_dir(folder);
        }
    }

    /// The issue for refactoring an area: the one that is under way, or a new one.
    pub fn refactor_issue(&self, area: &str) -> Result<IssueId> {
        let name = IssueId::from_title(area)?;
        for round in 1.. {
            let id = IssueId::new(&format!(
                "refactor-{name}{}",
                if round == 1 {
                    String::new()
                } else {
                    format!("-{round}")
                }
            ))?;
            if Snapshots(self).snapshot(&id)?.merged {
                continue;
            } else if Issues(self).issue_paths(&id)?.is_empty() {
                self.create_issue(
                    &id,
                    &include_str!("../../templates/refactor.md")
                        .replace("AREA", &markdown_text(&headline(area, 200))),
                )?;
            }
            return Ok(id);
        }
        unreachable!("some round is not merged")
    }

    /// Checks the config, and one issue or all of them with their plans.
    /// `fix` makes the mechanical repairs.
    pub fn check(&self, only: Option<&IssueId>, fix: bool) -> Result<Checked> {
        let mut checked = Checked::default();
        match files::read_text(&self.root().join(CONFIG_FILE)) {
            Ok(text) => checked
                .problems
                .extend(text.iter().flat_map(|text| config_problems(text))),
            Err(error) => checked.unreadable.push(error),
        }

        let mut issues = BTreeMap::new();
        let mut names = Issues(self).issue_names();
        names.extend(
            only.filter(|id| Issues(self).holds_markdown(id.as_str()))
                .map(ToString::to_string),
        );
        for name in names {
            let wanted = only.is_none_or(|id| id.as_str() == name);
            checked.issues += usize::from(wanted);
            let read = IssueId::new(&name).and_then(|id| {
                // Nobody will run a spec that its own tool has as done.
                if wanted && (only.is_some() || !Issues(self).is_finished_elsewhere(&id)) {
                    self.check_one(&id, fix, &mut checked)
                } else {
                    Issues(self).issue(&id)
                }
            });
            match read {
                Ok(issue) => drop(issues.insert(name, issue)),
                Err(error) => checked.unreadable.extend(wanted.then_some(error)),
            }
        }

        if let Some(spec) = only
            .and_then(|id| issues.get(id.as_str()))
            .filter(|issue| issue.is_spec())
        {
            let counted = spec.criteria.iter().map(|placed| {
                format!(
                    "Counts: {}: {}",
                    placed.criterion.id,
                    headline(&placed.criterion.text, 120)
                )
            });
            let context = spec
                .files
                .iter()
                .flat_map(|file| &file.context)
                .map(|what| format!("Only context: {what}"));
            checked.listing = counted.chain(context).collect();
        }

        let is_wanted = |problem: &Problem| {
            only.is_none_or(|id| {
                issues
                    .get(id.as_str())
                    .is_some_and(|issue| issue.files.iter().any(|file| file.name() == problem.file))
            })
        };
        checked.problems.extend(
            blocker_problems(&issues, |name| Issues(self).find_issue(name).is_ok())
                .into_iter()
                .filter(is_wanted),
        );
        Ok(checked)
    }

    /// Repairs first, so that only the problems that remain are reported.
    fn check_one(&self, id: &IssueId, fix: bool, checked: &mut Checked) -> Result<Issue> {
        let mut issue = Issues(self).issue(id)?;
        if fix && Sources(self).source(id)?.is_none() {
            let (repaired, count) = issue.clone().repaired();
            issue
                .files
                .iter()
                .zip(&repaired.files)
                .try_for_each(|(before, after)| Issues(self).rewrite(before, after.text()))?;
            (issue, checked.fixed) = (repaired, checked.fixed + count);
        }

        // Intake writes the criteria last.
        if !(issue.is_idea() && Issues(self).has_intake(id)) {
            checked.problems.extend(issue.problems.clone());
        }

        let path = self.paths(id).plan();
        checked.problems.extend(
            files::read_text(&path)?
                .into_iter()
                .flat_map(|text| Plan::of(&issue, &self.display(&path), &text).problems),
        );
        Ok(issue)
    }
}

/// Whatever the words hold, they stay the text of one criterion.
fn one_criterion_issue(wish: &str, check: Option<&str>) -> Result<String> {
    let title = markdown_text(&headline(wish.lines().next().unwrap_or_default(), 72));
    let parts = squeeze(wish);
    let balanced = parts.matches('`').count().is_multiple_of(2) && !parts.contains("``");
    let words: String = match balanced {
        true => parts
            .split('`')
            .enumerate()
            .map(|(at, part)| match at % 2 {
                1 => format!("`{part}`"),
                _ => pattern!(r"[\\*_\[\]<&]")
                    .replace_all(part, r"\$0")
                    .into_owned(),
            })
            .collect(),
        false => markdown_text(wish),
    };
    let whole = wish.contains('\n').then(|| format!("{}\n\n", fenced(wish)));
    let mut text = format!(
        "# {title}\n\n{}## Acceptance criteria\n\n- [ ] AC-001: {words}\n",
        whole.unwrap_or_default()
    );

    if let Some(command) = check.map(str::trim) {
        if command.is_empty() || command.contains(['\n', '\r']) {
            return Err(Error::refused(
                "a check is one line with a command",
                "Join its commands with `&&`.",
            ));
        }
        let longest = command.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let (ticks, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
        text += &format!("  - check: {ticks}{space}{command}{space}{ticks}\n");
    }
    Ok(text)
}

/// The first few words that tell one wish from another.
fn gist(wish: &str) -> String {
    const MOST_WORDS: usize = 4;
    let is_filler = pattern!(
        r"(?i)^(?:an?|the|of|to|in|on|for|from|by|at|as|or|and|that|is|are|be|should|must|with|when|it|its|so|please)$"
    );
    let words = wish
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !is_filler.is_match(word));
    words.take(MOST_WORDS).collect::<Vec<_>>().join(" ")
}
