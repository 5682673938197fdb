//! Issues in the user's checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diablo_base::text::suggestion;
use diablo_base::{Action, CONFIG_FILE, hint, pattern};
use diablo_core::documents::MAX_FILES;
use diablo_host::files;

use super::project::SCRATCH;
use super::scratch::{Scratch, name_of};
use crate::store::sources::Sources;
use crate::{Criterion, Error, Issue, IssueFile, IssueId, Problem, Project, Result};

part! {
    /// The issues' files.
    pub Issues of Project
}

impl Issues<'_> {
    /// The issue that a file belongs to, or why its name cannot be one. Touches no disk.
    pub fn issue_at(&self, path: &Path) -> Option<Result<IssueId>> {
        name_of(path.strip_prefix(Scratch(self).folder()).ok()?).map(IssueId::new)
    }

    /// The markdown files and the folders in `.scratch`, and the listed specs.
    /// A folder may turn out to hold no issue.
    pub(crate) fn possible_names(&self) -> BTreeSet<String> {
        let entries = std::fs::read_dir(Scratch(self).folder())
            .into_iter()
            .flatten()
            .flatten();
        let names = entries.filter_map(|entry| {
            let name = entry
                .file_name()
                .into_string()
                .ok()
                .filter(|name| !name.starts_with('.'))?;
            let is_folder =
                entry.file_type().is_ok_and(|kind| kind.is_dir()) || entry.path().is_dir();
            if is_folder {
                Some(name)
            } else {
                name_of(Path::new(&name)).map(str::to_owned)
            }
        });

        names.chain(Sources(self).listed_specs()).collect()
    }

    pub(crate) fn holds_markdown(&self, name: &str) -> bool {
        Scratch(self).holds_own_files(name)
            || IssueId::new(name)
                .is_ok_and(|id| !matches!(Sources(self).source_beside(&id, false), Ok(None)))
    }

    /// Every name under `.scratch`, usable as an id or not.
    pub(crate) fn issue_names(&self) -> BTreeSet<String> {
        self.possible_names()
            .into_iter()
            .filter(|name| self.holds_markdown(name))
            .collect()
    }

    pub fn issue_ids(&self) -> Vec<IssueId> {
        self.issue_names()
            .iter()
            .filter_map(|name| IssueId::new(name).ok())
            .collect()
    }

    /// The paths of an issue's files.
    pub fn issue_paths(&self, id: &IssueId) -> Result<Vec<PathBuf>> {
        let mut paths: Vec<_> = Scratch(self)
            .files_of(id.as_str())
            .take(MAX_FILES + 1)
            .collect::<Result<_>>()?;
        if let Some(source) = Sources(self).source_beside(id, !paths.is_empty())? {
            paths = Sources(self).spec_files(&source).0;
        }

        if paths.len() > MAX_FILES {
            return Err(Error::refused(
                format!("{SCRATCH}/{id} has more than {MAX_FILES} files"),
                "Split it into several issues.",
            ));
        }
        Ok(paths)
    }

    /// The issue that a person means by a name or a path.
    /// One whose files are gone is still known by its log.
    pub fn find_issue(&self, typed: &str) -> Result<IssueId> {
        let is_name = IssueId::new(typed)
            .is_ok_and(|id| Scratch(self).holds_own_files(typed) || self.paths(&id).log().exists());
        let here = std::env::current_dir()
            .ok()
            .filter(|here| here.starts_with(self.root()));
        let places = here.iter().map(PathBuf::as_path).chain([self.root()]);
        let path = places
            .filter(|_| !is_name)
            .find_map(|place| place.join(typed).canonicalize().ok());
        let is_path =
            typed.trim_end_matches('/').contains('/') || typed.to_lowercase().ends_with(".md");

        if let Some(package) = path.as_deref().and_then(|path| self.package_around(path)) {
            return Err(Error::refused(
                format!("{typed} is in the package {package}, which has its own {CONFIG_FILE}"),
                format!("Run the command in {package}."),
            ));
        }

        match &path {
            Some(path) if let Ok(inner) = path.strip_prefix(Scratch(self).folder()) => {
                self.find_by_name(&format!("{SCRATCH}/{}", inner.display()))
            }
            Some(path) if is_path && !typed.contains(SCRATCH) => Sources(self).spec_by_path(path),
            Some(path) => Sources(self)
                .spec_by_path(path)
                .or_else(|_| self.find_by_name(typed)),
            None if is_path && !is_name && !typed.contains(SCRATCH) => Err(Error::refused(
                format!(
                    "there is no issue, file or folder {:?}",
                    diablo_base::text::headline(typed, 200)
                ),
                "Give an issue's name, or the path of a spec.",
            )),
            None => self.find_by_name(typed),
        }
    }

    /// The folder below the root whose own config applies to a path.
    fn package_around(&self, path: &Path) -> Option<String> {
        let inner = path.strip_prefix(self.root()).ok()?;
        let mut folders = inner
            .ancestors()
            .filter(|folder| !folder.as_os_str().is_empty());
        let package = folders.find(|folder| self.root().join(folder).join(CONFIG_FILE).exists());
        package
            .filter(|_| !inner.starts_with(".worktrees"))
            .map(|package| package.display().to_string())
    }

    fn find_by_name(&self, typed: &str) -> Result<IssueId> {
        let name = match typed.trim_start_matches("./").strip_prefix(".scratch/") {
            Some(path) => name_of(Path::new(path)).unwrap_or(path.trim_end_matches('/')),
            None => typed.trim_end_matches('/'),
        };

        let id = IssueId::new(name)?;
        if self.issue_paths(&id)?.is_empty() && !self.paths(&id).log().exists() {
            let names = self.issue_ids().into_iter();
            return match &names
                .filter(|known| known.as_str().starts_with(name))
                .collect::<Vec<_>>()[..]
            {
                [] => Err(self.unknown(&id)),
                [only] => Ok(only.clone()),
                [one, other, ..] => Err(Error::refused(
                    format!("`{name}` could be {one} or {other}"),
                    "Type more of the name.",
                )),
            };
        }
        Ok(id)
    }

    pub(crate) fn has_intake(&self, id: &IssueId) -> bool {
        super::log::Follower::state_of(&self.paths(id).log())
            .is_ok_and(|state| state.dialogue.intake.is_some())
    }

    /// The refusal for a name with no files, which may be an intake that has not written them yet.
    fn unknown(&self, id: &IssueId) -> Error {
        if self.has_intake(id) {
            return Error::refused(
                format!("the intake of {id} is not finished"),
                hint!(id, "Go on with ", Action::Intake, "."),
            );
        }

        if self.paths(id).log().exists() {
            return Error::refused(
                format!("{id} has a run, and its files are no longer in {SCRATCH}"),
                hint!(
                    id,
                    format!("If you renamed it, give it the name `{id}` again. "),
                    Action::ForceClean,
                    " drops the run."
                ),
            );
        }

        let nearest = suggestion(id.as_str(), self.issue_names().iter().map(String::as_str));
        Error::refused(
            format!("there is no issue `{id}` in {SCRATCH}"),
            hint!(id, format!("{nearest}"), Action::New, " starts one."),
        )
    }

    /// The issue as it is on disk, problems and all. It has no files if there is no such issue.
    pub fn issue(&self, id: &IssueId) -> Result<Issue> {
        let mut parsed = Vec::new();
        for path in self.issue_paths(id)? {
            parsed
                .extend(files::read_text(&path)?.map(|text| {
                    Arc::new(IssueFile::parse(&Sources(self).file_name(&path), &text))
                }));
        }
        Ok(Issue::assemble(parsed))
    }

    /// Whether a spec's own tool has it as done: by its status, its folder or its task list.
    pub(crate) fn is_finished_elsewhere(&self, id: &IssueId) -> bool {
        let Ok(Some(source)) = Sources(self).source(id) else {
            return false;
        };
        let tasks = files::read_text(&self.root().join(source).join("tasks.md"))
            .ok()
            .flatten()
            .unwrap_or_default();
        let has_box = |mark: &str| {
            tasks.lines().any(|line| {
                line.trim_start()
                    .to_lowercase()
                    .starts_with(&format!("- [{mark}] "))
            })
        };

        let issue = self.issue(id).ok();
        let label = issue
            .as_ref()
            .and_then(Issue::holding_label)
            .unwrap_or_default();
        pattern!(r"(?i)done|complete|archived|implemented|shipped").is_match(label)
            || (has_box("x") && !has_box(" ") && !has_box("-"))
    }

    /// An issue that can be worked on.
    pub(crate) fn sound_issue(&self, id: &IssueId) -> Result<Issue> {
        let issue = self.issue(id)?;
        if issue.files.is_empty() {
            return Err(self.unknown(id));
        }

        let fixable = issue.problems.iter().any(|problem| {
            problem.is_error() && problem.fix.as_ref().is_some_and(|fix| fix.mechanical)
        });
        let hint = if fixable {
            hint!(id, Action::Fix, " repairs ids and checkboxes.")
        } else if issue.is_idea() && Sources(self).source(id)?.is_none() {
            hint!(
                id,
                "Write them yourself, or work them out with ",
                Action::Intake,
                "."
            )
        } else {
            hint!(id, "Correct the issue, then try ", Action::Check, ".")
        };
        Problem::refuse(&issue.problems, hint).map(|()| issue)
    }

    pub(crate) fn tick(&self, issue: &Issue, proven: impl Fn(&Criterion) -> bool) -> Result<()> {
        for (at, file) in issue.files.iter().enumerate() {
            self.rewrite(file, &issue.ticked(at, &proven))?;
        }
        Ok(())
    }

    pub(crate) fn untick(&self, issue: &Issue) -> Result<()> {
        let mut files = issue.files.iter().enumerate();
        files.try_for_each(|(at, file)| self.rewrite(file, &issue.unticked(at)))
    }

    /// Writes a file's new text, unless someone has saved it since it was read.
    pub(crate) fn rewrite(&self, file: &IssueFile, text: &str) -> Result<()> {
        let path = self.root().join(file.name());
        if text == file.text() {
            return Ok(());
        } else if files::read_text(&path)?.as_deref() != Some(file.text()) {
            return Err(Error::failed(format!(
                "{} was saved just as Diablo was about to write it",
                file.name()
            )));
        }
        files::replace(&path, text)
    }
}
