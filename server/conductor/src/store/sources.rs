//! Issues that are not in `.scratch`: other tools' specs, and markdown anywhere. Each has one name,
//! and once it has been acted on, that name stays with its path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diablo_base::pattern;
use diablo_core::documents::specs::{Format, Layout};
use diablo_host::files;

use super::project::SCRATCH;
use super::scratch::Scratch;
use crate::{Error, Issue, IssueFile, IssueId, Project, Result};

/// Where the four tools keep their specs.
const USUAL: [&str; 5] = [
    "specs",
    ".kiro/specs",
    "openspec/changes",
    "backlog",
    ".backlog",
];
const DEEPEST: usize = 6;

/// The name and the source of a markdown file, given its path from the root.
fn named(path: &str) -> Option<(IssueId, &str)> {
    let stem = || Path::new(path).file_stem()?.to_str();
    let (name, source) = match Layout::of(path) {
        Some(layout) if layout.format == Format::Backlog => {
            (layout.name.to_lowercase(), layout.source)
        }
        Some(layout) => (layout.name.to_owned(), layout.source),
        None => (stem()?.to_owned(), path),
    };
    Some((
        IssueId::new(&name)
            .or_else(|_| IssueId::from_title(&name))
            .ok()?,
        source,
    ))
}

fn clash(id: &IssueId, one: &str, other: &str) -> Error {
    Error::refused(
        format!("{one} and {other} would both be the issue `{id}`"),
        "Rename one of them.",
    )
}

part! {
    /// Other tools' specs that serve as issues.
    pub Sources of Project
}

impl Sources<'_> {
    /// The markdown at or under a path, as paths from the root.
    fn markdown_at(&self, path: &str) -> Vec<String> {
        let walk = walkdir::WalkDir::new(self.root().join(path))
            .max_depth(DEEPEST)
            .sort_by_file_name();
        let is_ours = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !pattern!(r"^(?:\.git|\.worktrees|\.diablo|\.scratch|node_modules)$")
                    .is_match(&entry.file_name().to_string_lossy())
        };
        let found = walk
            .into_iter()
            .filter_entry(is_ours)
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        let paths =
            found.map(|entry| self.display(&entry.path().components().collect::<PathBuf>()));
        paths
            .filter(|path| path.to_lowercase().ends_with(".md"))
            .collect()
    }

    /// How [`IssueFile::parse`] is told a file's place.
    pub fn file_name(&self, path: &Path) -> String {
        let name = self.display(path);
        if name.contains('/') {
            name
        } else {
            format!("./{name}")
        }
    }

    fn has_criteria(&self, path: &str) -> bool {
        let (path, name) = (self.root().join(path), self.file_name(Path::new(path)));
        let text = files::read_text(&path).ok().flatten().unwrap_or_default();
        !Issue::assemble(vec![Arc::new(IssueFile::parse(&name, &text))]).is_idea()
    }

    /// The sources in these folders, by name. With `plain`, other markdown with criteria is one too.
    fn catalogue<'a>(
        &self,
        folders: impl Iterator<Item = &'a str>,
        plain: bool,
        archived: bool,
    ) -> BTreeMap<String, Vec<String>> {
        let paths: Vec<_> = folders
            .flat_map(|folder| self.markdown_at(folder))
            .collect();
        let specs: std::collections::BTreeSet<_> = paths
            .iter()
            .filter_map(|path| Some(Path::new(Layout::of(path)?.source)))
            .collect();

        let mut found = BTreeMap::<_, Vec<_>>::new();
        for path in &paths {
            let counts = match Layout::of(path) {
                Some(layout) => archived || !layout.is_archived,
                None if !plain || pattern!(r"(?:^|/)(?:openspec|\.?backlog)/").is_match(path) => {
                    false
                }
                None => {
                    !Path::new(path)
                        .ancestors()
                        .any(|above| specs.contains(above))
                        && self.has_criteria(path)
                }
            };
            if let Some((id, source)) = named(path).filter(|_| counts) {
                let sources = found.entry(id.to_string()).or_default();
                if !sources.iter().any(|known| known == source) {
                    sources.push(source.to_owned());
                }
            }
        }
        found
    }

    fn configured_sources(&self) -> Vec<String> {
        self.config()
            .map(|config| config.issues.sources)
            .unwrap_or_default()
    }

    /// The names of the specs under `issues.sources`.
    pub(super) fn listed_specs(&self) -> Vec<String> {
        let found = self.catalogue(
            self.configured_sources().iter().map(String::as_str),
            true,
            false,
        );
        let names = found.keys().cloned().collect();
        self.sources.with(|known| known.extend(found));
        names
    }

    /// The usual folders that hold specs here.
    pub(crate) fn spec_folders(&self) -> Vec<&'static str> {
        USUAL
            .into_iter()
            .filter(|folder| {
                !self
                    .catalogue([*folder].into_iter(), false, true)
                    .is_empty()
            })
            .collect()
    }

    fn source_file(&self, id: &IssueId) -> PathBuf {
        self.paths(id).state().join("source")
    }

    fn recorded_source(&self, id: &IssueId) -> Option<String> {
        std::fs::read_to_string(self.source_file(id)).ok()
    }

    /// Ties the name to its source for later commands. The issue's lock must be held.
    pub(crate) fn record_source(&self, id: &IssueId) -> Result<()> {
        match self.source(id)? {
            Some(source) if self.recorded_source(id).as_ref() != Some(&source) => {
                files::replace(&self.source_file(id), source)
            }
            _ => Ok(()),
        }
    }

    /// The path of an issue that is not in `.scratch`.
    pub(crate) fn source(&self, id: &IssueId) -> Result<Option<String>> {
        self.source_beside(id, Scratch(self).holds_own_files(id.as_str()))
    }

    pub(super) fn source_beside(
        &self,
        id: &IssueId,
        is_in_scratch: bool,
    ) -> Result<Option<String>> {
        let is_there = |source: &String| self.root().join(source).exists();
        let recorded = self.recorded_source(id);
        let known = self.sources.with(|known| known.get(id.as_str()).cloned());
        let mut found: Vec<_> = recorded
            .iter()
            .chain(known.iter().flatten())
            .filter(|source| is_there(source))
            .cloned()
            .collect();
        found.dedup();

        if is_in_scratch {
            return found.first().map_or(Ok(None), |source| {
                Err(clash(id, &format!("{SCRATCH}/{id}"), source))
            });
        } else if recorded.is_none()
            && std::fs::metadata(self.paths(id).log()).is_ok_and(|log| log.len() > 0)
        {
            let gone = format!("the run that was begun from {SCRATCH}/{id}");
            return found
                .first()
                .map_or(Ok(None), |source| Err(clash(id, &gone, source)));
        } else if found.is_empty() {
            let mut all = self.catalogue(USUAL.into_iter(), false, true);
            all.extend(self.catalogue(
                self.configured_sources().iter().map(String::as_str),
                true,
                false,
            ));
            found = all.remove(id.as_str()).unwrap_or_default();
            // A task's file is renamed with its title, but any other source of that name is another.
            let is_task = |source: &str| {
                Layout::of(source).is_some_and(|layout| layout.format == Format::Backlog)
            };
            found.retain(|source| {
                recorded
                    .as_ref()
                    .is_none_or(|old| is_task(old) && is_task(source))
            });
            self.sources
                .with(|known| known.insert(id.to_string(), found.clone()));
        }

        match &found[..] {
            [one, other, ..] => Err(clash(id, one, other)),
            _ => Ok(found.pop()),
        }
    }

    /// The issue that a path outside `.scratch` means: a spec's folder, any file in it, or markdown.
    pub(super) fn spec_by_path(&self, path: &Path) -> Result<IssueId> {
        let inner = self.display(path);
        let refuse = |cause: &str| {
            Error::refused(
                format!("{inner} {cause}"),
                "Name one spec's folder, one task, or a markdown file with criteria.",
            )
        };
        if !path.starts_with(self.root()) || inner.is_empty() {
            return Err(refuse("is not inside this project"));
        }

        let around = Path::new(&inner)
            .ancestors()
            .filter_map(Path::to_str)
            .take_while(|above| !above.is_empty())
            .take(4);
        let own_spec = around.into_iter().find_map(|above| {
            let paths = ["spec.md", "requirements.md", "bugfix.md", "specs"]
                .into_iter()
                .flat_map(|name| self.markdown_at(&format!("{above}/{name}")));
            paths
                .into_iter()
                .find(|path| Layout::of(path).is_some_and(|layout| layout.source == above))
        });
        let file = match own_spec {
            Some(file) => file,
            None if path.is_file() && inner.to_lowercase().ends_with(".md") => inner.clone(),
            None => return Err(refuse("is no spec")),
        };

        let (id, source) =
            named(&file).ok_or_else(|| refuse("has no name that an issue can have"))?;
        let was_another = self.recorded_source(&id).filter(|old| {
            old != source && Layout::of(old).is_none_or(|layout| layout.format != Format::Backlog)
        });
        if let Some(old) = was_another {
            return Err(Error::refused(
                format!("the name `{id}` of {source} is taken by the run of {old}"),
                format!("Rename it, or remove .diablo/{id} if that run is over."),
            ));
        }
        self.sources
            .with(|known| known.insert(id.to_string(), vec![source.to_owned()]));
        self.source(&id).map(|_| id)
    }

    /// The issue whose criteria are in this file outside `.scratch`. Markdown in none of the four
    /// layouts is one only under `issues.sources`, or once it has been run.
    pub fn spec_at(&self, path: &Path) -> Option<Result<IssueId>> {
        let inner = path
            .strip_prefix(self.root())
            .ok()?
            .to_str()
            .filter(|inner| inner.to_lowercase().ends_with(".md"))?;
        let (id, source) = named(inner)?;
        let is_listed = || {
            self.configured_sources()
                .iter()
                .any(|folder| path.starts_with(self.root().join(folder)))
                && self.has_criteria(inner)
        };

        let is_served = Layout::of(inner).is_some()
            || self.recorded_source(&id).as_deref() == Some(source)
            || is_listed();
        let found = is_served.then(|| self.spec_by_path(path))?;
        Some(found).filter(|found| found.as_ref().map_or(true, |found| *found == id))
    }

    /// The files of a source that hold its criteria, and its other files.
    pub(crate) fn spec_files(&self, source: &str) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let (own, others): (Vec<_>, Vec<_>) =
            self.markdown_at(source).into_iter().partition(|path| {
                path == source || Layout::of(path).is_some_and(|layout| layout.source == source)
            });
        let full = |paths: Vec<String>| paths.iter().map(|path| self.root().join(path)).collect();
        (full(own), full(others))
    }

    /// What no Worker may change, from the root. A folder ends in a slash.
    pub(crate) fn own_paths(&self, id: &IssueId) -> Vec<String> {
        match self.source(id).ok().flatten() {
            Some(source) if self.root().join(&source).is_dir() => vec![format!("{source}/")],
            Some(source) => vec![source],
            None => vec![format!("{SCRATCH}/{id}/"), format!("{SCRATCH}/{id}.md")],
        }
    }
}
