//! Issues in the user's checkout.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use diablo_base::text::suggestion;
use diablo_base::{Action, CONFIG_FILE, hint};
use diablo_core::documents::MAX_FILES;
use diablo_host::files;

use super::project::SCRATCH;
use crate::{Criterion, Error, Issue, IssueFile, IssueId, Problem, Project, Result};

const EXTENSIONS: [&str; 3] = ["md", "MD", "markdown"];

fn markdown_stem(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    (extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown"))
        .then_some(stem)
}

/// The issue that a file belongs to, given its path from `.scratch`.
fn name_of(relative: &Path) -> Option<&str> {
    let mut parts = relative.components().map(|part| match part {
        Component::Normal(name) => name.to_str().filter(|name| !name.starts_with('.')),
        _ => None,
    });

    let stem = markdown_stem(parts.next_back()??)?;
    let folders: Option<Vec<_>> = parts.collect();
    folders?
        .first()
        .copied()
        .or(Some(stem).filter(|stem| !stem.eq_ignore_ascii_case("readme")))
}

impl Project {
    fn scratch(&self) -> PathBuf {
        self.root().join(SCRATCH)
    }

    /// The issue that a file belongs to, or why its name cannot be one. Touches no disk.
    pub fn issue_at(&self, path: &Path) -> Option<Result<IssueId>> {
        name_of(path.strip_prefix(self.scratch()).ok()?).map(IssueId::new)
    }

    /// In order of name, without hidden entries.
    /// What cannot be read is an error, never passed over.
    fn markdown_under(&self, folder: &Path) -> impl Iterator<Item = Result<PathBuf>> + use<> {
        let walk = walkdir::WalkDir::new(folder)
            .follow_links(true)
            .min_depth(1)
            .sort_by_file_name();
        let visible = walk
            .into_iter()
            .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let is_markdown = |path: &Path| {
            path.file_name()
                .is_some_and(|name| markdown_stem(&name.to_string_lossy()).is_some())
        };

        let folder = folder.to_owned();
        visible.filter_map(move |entry| match entry {
            Ok(entry) => (!entry.file_type().is_dir() && is_markdown(entry.path()))
                .then(|| Ok(entry.into_path())),
            Err(error) if error.path() == Some(&folder) && !folder.is_dir() => None,
            Err(error) => Some(Err(Error::refused(
                error.to_string(),
                "Mend or remove it, so that no criterion is missed.",
            ))),
        })
    }

    /// The markdown files and the folders in `.scratch`, and the listed specs.
    /// A folder may turn out to hold no issue.
    pub(crate) fn possible_names(&self) -> BTreeSet<String> {
        let entries = std::fs::read_dir(self.scratch())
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

        names.chain(self.listed_specs()).collect()
    }

    pub(crate) fn holds_markdown(&self, name: &str) -> bool {
        self.holds_own_files(name)
            || IssueId::new(name)
                .is_ok_and(|id| !matches!(self.source_beside(&id, false), Ok(None)))
    }

    pub(super) fn holds_own_files(&self, name: &str) -> bool {
        self.files_of(name).flatten().next().is_some()
    }

    /// Every name under `.scratch`, usable as an id or not.
    pub(crate) fn issue_names(&self) -> BTreeSet<String> {
        self.possible_names()
            .into_iter()
            .filter(|name| self.holds_markdown(name))
            .collect()
    }

    /// The file `<name>.md`, then whatever is under the folder `<name>`.
    fn files_of(&self, name: &str) -> impl Iterator<Item = Result<PathBuf>> + use<> {
        let alone = EXTENSIONS
            .iter()
            .map(|extension| self.scratch().join(format!("{name}.{extension}")));
        let alone = alone
            .filter(|_| !name.eq_ignore_ascii_case("readme"))
            .find(|path| path.is_file());
        alone
            .into_iter()
            .map(Ok)
            .chain(self.markdown_under(&self.scratch().join(name)))
    }

    pub fn issue_ids(&self) -> Vec<IssueId> {
        self.issue_names()
            .iter()
            .filter_map(|name| IssueId::new(name).ok())
            .collect()
    }

    /// The paths of an issue's files.
    pub fn issue_paths(&self, id: &IssueId) -> Result<Vec<PathBuf>> {
        let mut paths: Vec<_> = self
            .files_of(id.as_str())
            .take(MAX_FILES + 1)
            .collect::<Result<_>>()?;
        if let Some(source) = self.source_beside(id, !paths.is_empty())? {
            paths = self.spec_files(&source).0;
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
            .is_ok_and(|id| self.holds_own_files(typed) || self.paths(&id).log().exists());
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
            Some(path) if let Ok(inner) = path.strip_prefix(self.scratch()) => {
                self.find_by_name(&format!("{SCRATCH}/{}", inner.display()))
            }
            Some(path) if is_path && !typed.contains(SCRATCH) => self.spec_by_path(path),
            Some(path) => self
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
            return Err(self.unknown(&id));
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
            parsed.extend(
                files::read_text(&path)?
                    .map(|text| Arc::new(IssueFile::parse(&self.file_name(&path), &text))),
            );
        }
        Ok(Issue::assemble(parsed))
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
        } else if issue.is_idea() && self.source(id)?.is_none() {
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
