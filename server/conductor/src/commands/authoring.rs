//! Writing and checking issues.

use std::collections::BTreeMap;
use std::path::PathBuf;

use diablo_core::config::FILE_NAME;
use diablo_core::text::{headline, markdown_text};

use super::batch::blocker_problems;
use crate::store::files;
use crate::{Error, IssueId, Plan, Problem, Project, Result, SCRATCH, config_problems};

/// What `check` found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Checked {
    pub issues: usize,
    pub fixed: usize,
    pub problems: Vec<Problem>,
    /// Files and names that could not be read at all.
    pub unreadable: Vec<Error>,
}

impl Project {
    /// Writes the first file of a new issue.
    pub(super) fn create_issue(&self, id: &IssueId, text: &str) -> Result<PathBuf> {
        let path = self.root().join(format!("{SCRATCH}/{id}/issue.md"));
        if !self.issue_paths(id)?.is_empty() || !files::create(&path, text)? {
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
            if self.snapshot(&id)?.merged {
                continue;
            } else if self.issue_paths(&id)?.is_empty() {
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
        match files::read_text(&self.root().join(FILE_NAME)) {
            Ok(text) => checked
                .problems
                .extend(text.iter().flat_map(|text| config_problems(text))),
            Err(error) => checked.unreadable.push(error),
        }

        let mut issues = BTreeMap::new();
        for name in self.issue_names() {
            let wanted = only.is_none_or(|id| id.as_str() == name);
            checked.issues += usize::from(wanted);
            let read = IssueId::new(&name).and_then(|id| {
                if wanted {
                    self.check_one(&id, fix, &mut checked)
                } else {
                    self.issue(&id)
                }
            });
            match read {
                Ok(issue) => drop(issues.insert(name, issue)),
                Err(error) => checked.unreadable.extend(wanted.then_some(error)),
            }
        }

        let is_wanted = |problem: &Problem| {
            only.is_none_or(|id| {
                issues
                    .get(id.as_str())
                    .is_some_and(|issue| issue.files.iter().any(|file| file.name() == problem.file))
            })
        };
        checked.problems.extend(
            blocker_problems(&issues, |name| self.find_issue(name).is_ok())
                .into_iter()
                .filter(is_wanted),
        );
        Ok(checked)
    }

    /// Repairs first, so that only the problems that remain are reported.
    fn check_one(&self, id: &IssueId, fix: bool, checked: &mut Checked) -> Result<crate::Issue> {
        let mut issue = self.issue(id)?;
        if fix {
            let (repaired, count) = issue.clone().repaired();
            issue
                .files
                .iter()
                .zip(&repaired.files)
                .try_for_each(|(before, after)| self.rewrite(before, after.text()))?;
            (issue, checked.fixed) = (repaired, checked.fixed + count);
        }

        // Intake writes the criteria last.
        if !(issue.is_idea() && self.has_intake(id)) {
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
