//! What the server knows: the open documents, and the issues that it follows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use diablo_conductor::{Edit, Issue, IssueId, IssueView, Issues, Project, SCRATCH, Sources};
use lsp_types::{
    InitializeParams, TextDocumentContentChangeEvent, Url, VersionedTextDocumentIdentifier,
    WorkspaceFoldersChangeEvent,
};
use tokio::sync::Notify;

use crate::capabilities::Abilities;
use crate::document::{Document, Key, Kind, Text};
use crate::editor::{Editor, Outgoing};
use crate::followed::{Followed, Stamp};

/// The workspace behind a lock that stays usable after a panic.
#[derive(Clone)]
pub struct Shared(Arc<Mutex<Workspace>>);

impl Shared {
    pub fn new(workspace: Workspace) -> Self {
        Self(Arc::new(Mutex::new(workspace)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Workspace> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The server's one piece of state, shared by the handlers and the poll.
pub struct Workspace {
    pub editor: Editor,
    pub editor_process: Option<u32>,
    /// Taken at the start, because an upgrade replaces the file later.
    pub program: PathBuf,
    /// Each folder, and its repository once that has been looked for.
    folders: BTreeMap<PathBuf, Option<Project>>,
    pub documents: HashMap<PathBuf, Document>,
    paths: HashMap<PathBuf, PathBuf>,
    pub followed: BTreeMap<Key, Followed>,
    pub project_stamps: HashMap<Project, Stamp>,
    /// Documents whose diagnostics are out of date.
    pub outdated: BTreeSet<PathBuf>,
    pub typed: Arc<Notify>,
    /// The person's files that show a proof's findings, with its start. None once they are stale.
    pub marked: BTreeMap<PathBuf, Option<std::time::SystemTime>>,
}

/// The repository whose root is this folder. A folder in none still has issues to read.
pub fn project_at(root: &Path) -> Project {
    Project::discover(root).unwrap_or_else(|_| Project::without_git(root))
}

impl Workspace {
    pub fn new(editor: Editor) -> Self {
        Self {
            editor,
            editor_process: None,
            program: std::env::current_exe().unwrap_or_else(|_| "diablo".into()),
            folders: BTreeMap::new(),
            documents: HashMap::new(),
            paths: HashMap::new(),
            followed: BTreeMap::new(),
            project_stamps: HashMap::new(),
            outdated: BTreeSet::new(),
            typed: Arc::default(),
            marked: BTreeMap::new(),
        }
    }

    pub fn initialize(&mut self, params: &InitializeParams) {
        self.editor.abilities = Abilities::of(params);
        // An editor in another container names a process that is not there.
        self.editor_process = params.process_id.filter(|id| is_alive(*id));

        let uris = params
            .workspace_folders
            .iter()
            .flatten()
            .map(|folder| &folder.uri)
            .chain(&params.root_uri);
        self.folders
            .extend(uris.filter_map(|uri| Some((uri.to_file_path().ok()?, None))));
    }

    pub fn change_folders(&mut self, change: &WorkspaceFoldersChangeEvent) {
        self.folders.retain(|path, _| {
            change
                .removed
                .iter()
                .all(|folder| folder.uri.to_file_path().as_ref() != Ok(path))
        });
        self.folders.extend(
            change
                .added
                .iter()
                .filter_map(|folder| Some((folder.uri.to_file_path().ok()?, None))),
        );
    }

    /// Those of the folders and of the open documents.
    pub fn projects(&mut self) -> Vec<Project> {
        let of_folders = self
            .folders
            .iter_mut()
            .map(|(path, project)| project.get_or_insert_with(|| project_at(path)).clone());
        let of_documents = self
            .documents
            .values()
            .filter_map(|document| Some(document.key()?.project.clone()));
        of_folders
            .chain(of_documents)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub fn document(&self, uri: &Url) -> Option<&Document> {
        self.documents
            .get(self.paths.get(&uri.to_file_path().ok()?)?)
    }

    /// The editor's own spelling for an open file.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        self.documents
            .get(path)
            .map(|document| document.uri.clone())
            .or_else(|| Url::from_file_path(path).ok())
    }

    /// A file that is not Diablo's is not kept.
    pub fn open(&mut self, uri: Url, version: i32, content: String) {
        let Ok(spelled) = uri.to_file_path() else {
            return;
        };
        let Some((path, kind)) = classify(&spelled).filter(|_| uri.scheme() == "file") else {
            return;
        };

        let mut document = Document {
            uri,
            path: path.clone(),
            version,
            text: Text::new(String::new()),
            kind,
            parsed: None,
        };
        document.set_text(version, content);

        if let Some(key) = document.key() {
            self.follow(key);
        }

        self.paths.insert(spelled, path.clone());
        self.documents.insert(path.clone(), document);
        self.mark_typed(&path);
    }

    /// Touches neither the disk nor git.
    pub fn change(
        &mut self,
        id: &VersionedTextDocumentIdentifier,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        let Some(path) = self.document(&id.uri).map(|document| document.path.clone()) else {
            return;
        };
        let Some(document) = self.documents.get_mut(&path) else {
            return;
        };

        for TextDocumentContentChangeEvent { range, text, .. } in changes {
            let span = range.map(|range| {
                (
                    document.text.offset(range.start),
                    document.text.offset(range.end),
                )
            });
            let content = match span {
                Some((start, end)) => Edit::apply(
                    &document.text.content,
                    vec![Edit {
                        span: start..end.max(start),
                        text,
                    }],
                ),
                None => text,
            };
            document.set_text(id.version, content);
        }

        self.mark_typed(&path);
    }

    pub fn close(&mut self, uri: &Url) {
        let Some(path) = uri
            .to_file_path()
            .ok()
            .and_then(|spelled| self.paths.remove(&spelled))
        else {
            return;
        };

        self.mark_typed(&path);
        self.documents.remove(&path);
        self.editor
            .send(Outgoing::Diagnostics(uri.clone(), Vec::new(), None));
    }

    fn mark_typed(&mut self, path: &Path) {
        self.outdated.insert(path.to_owned());
        // Ids are unique across an issue's files, so its other documents may change too.
        if let Some(key) = self.documents.get(path).and_then(Document::key).cloned() {
            self.mark_outdated(&key);
        }
        self.typed.notify_one();
    }

    pub fn mark_outdated(&mut self, key: &Key) {
        self.outdated.extend(
            self.documents
                .values()
                .filter(|document| document.key() == Some(key))
                .map(|document| document.path.clone()),
        );
    }

    pub fn follow(&mut self, key: &Key) {
        self.followed
            .entry(key.clone())
            .or_insert_with(|| Followed::new(key));
    }

    pub fn documents_of<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = &'a Document> {
        self.documents
            .values()
            .filter(move |document| document.key() == Some(key))
    }

    /// The issue as the editor has it: open buffers in place of their files.
    pub fn issue(&self, key: &Key) -> Issue {
        let on_disk = self
            .followed
            .get(key)
            .and_then(|followed| followed.saved.as_ref().ok())
            .into_iter()
            .flat_map(|issue| &issue.files);
        let open = self
            .documents_of(key)
            .filter_map(|document| document.parsed.as_ref());

        let by_path: BTreeMap<_, _> = on_disk
            .chain(open)
            .map(|file| (Path::new(file.name()), file.clone()))
            .collect();
        Issue::assemble(by_path.into_values().collect())
    }

    pub fn view(&self, key: &Key, issue: &Issue) -> Option<IssueView> {
        Some(self.followed.get(key)?.snapshot.as_ref().ok()?.view(issue))
    }
}

/// What a file is to Diablo, and its path as the project spells it. None for any other file.
fn classify(path: &Path) -> Option<(PathBuf, Kind)> {
    let name = path.file_name()?.to_str()?;
    let above = |levels: usize| path.ancestors().nth(levels);
    let named = |levels: usize| above(levels)?.file_name()?.to_str();
    let key = |id: &str, root: &Path| {
        Some(Key {
            project: project_at(root),
            id: IssueId::new(id).ok()?,
        })
    };

    if name == "diablo.config.json" {
        Some((path.to_owned(), Kind::Config))
    } else if name == crate::wish::CONFIG_FILE && named(1) == Some(".diablo") {
        Some((path.to_owned(), Kind::Wish(project_at(above(2)?))))
    } else if name == "conversation.md" && named(2) == Some(".diablo") {
        key(named(1)?, above(3)?).map(|key| {
            (
                key.project.paths(&key.id).conversation(),
                Kind::Conversation(key),
            )
        })
    } else if name == "transcript.md" && named(2) == Some(".diablo") {
        key(named(1)?, above(3)?).map(|key| {
            (
                key.project.paths(&key.id).transcript(),
                Kind::Transcript(key),
            )
        })
    } else if name == "changes.diff" && named(2) == Some(".diablo") {
        key(named(1)?, above(3)?).map(|key| {
            (
                key.project.paths(&key.id).state().join(name),
                Kind::Diff(key),
            )
        })
    } else if named(1) == Some(".plans")
        && named(3) == Some(".worktrees")
        && name.strip_suffix("-plan.md") == named(2)
    {
        key(named(2)?, above(4)?).map(|key| (key.project.paths(&key.id).plan(), Kind::Plan(key)))
    } else if let Some((key, inner)) = in_worktree(path) {
        Some((
            key.project.paths(&key.id).worktree().join(&inner),
            Kind::Work(key, inner),
        ))
    } else {
        let folder = path
            .ancestors()
            .filter(|folder| folder.ends_with(SCRATCH))
            .find_map(|scratch| {
                let root = scratch.parent()?.canonicalize().ok()?;
                // A run's worktree holds a copy of the issue, which is not the issue.
                Some((project_at(&root), scratch)).filter(|(project, _)| project.root() == root)
            });
        let Some((project, scratch)) = folder else {
            return as_spec(path);
        };

        let path = project
            .root()
            .join(SCRATCH)
            .join(path.strip_prefix(scratch).ok()?);
        let kind = Issues(&project).issue_at(&path)?.map_or_else(
            |error| Kind::Misnamed(error.to_string()),
            |id| Kind::Issue(Key { project, id }),
        );
        Some((path, kind))
    }
}

/// Another tool's spec, or markdown that the project takes as an issue.
fn as_spec(path: &Path) -> Option<(PathBuf, Kind)> {
    path.extension()
        .filter(|extension| extension.eq_ignore_ascii_case("md"))?;
    let folder = path.parent()?.canonicalize().ok()?;
    let (project, path) = (
        Project::discover(&folder).ok()?,
        folder.join(path.file_name()?),
    );

    let kind = match Sources(&project).spec_at(&path)? {
        Ok(id) => Kind::Issue(Key { project, id }),
        Err(error) => Kind::Misnamed(error.to_string()),
    };
    Some((path, kind))
}

/// The issue whose worktree holds the file, and the file's path from there.
fn in_worktree(path: &Path) -> Option<(Key, String)> {
    let worktree = path.ancestors().skip(1).find(|above| {
        above
            .parent()
            .is_some_and(|all| all.ends_with(".worktrees"))
    })?;
    let id = IssueId::new(worktree.file_name()?.to_str()?).ok()?;
    let inner = path.strip_prefix(worktree).ok()?.to_str()?;

    // A person's own worktree may be in such a folder too, with issues in it.
    let key = Key {
        project: project_at(worktree.ancestors().nth(2)?),
        id,
    };
    let is_ours = key.project.paths(&key.id).log().exists() && !inner.starts_with('.');
    is_ours.then(|| (key, inner.to_owned()))
}

/// A process that may not be signalled is still alive.
pub fn is_alive(process: u32) -> bool {
    let process = i32::try_from(process)
        .ok()
        .and_then(rustix::process::Pid::from_raw);
    process.is_some_and(|process| {
        rustix::process::test_kill_process(process) != Err(rustix::io::Errno::SRCH)
    })
}
