//! Reads from a repository. git2 cannot open every format, so each read can also go through the `git` program.

mod history;
mod search;

use std::path::{Path, PathBuf};

use diablo_base::id::{CommitId, TreeId};
use diablo_base::{Error, Result};
use git2::{DiffOptions, ObjectType, Oid, Repository, RepositoryOpenFlags};

use crate::process::{Process, Purpose};

/// Larger files are data, not code to cite or compare.
const MAX_BLOB_BYTES: usize = 2 * 1024 * 1024;

pub struct Reader {
    library: Option<Repository>,
    /// The top of the working tree.
    pub top: PathBuf,
    /// This working tree's git folder, and the one that all of them share.
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    Process::new(Purpose::Git, "git", folder)
        .args(arguments)
        .read()
}

fn object_id(repository: &Repository, hex: &str) -> Option<Oid> {
    Oid::from_str_ext(hex, repository.object_format()).ok()
}

fn is_treeless(repository: &Repository) -> bool {
    let mut found = false;
    if let Ok(config) = repository.config()
        && let Ok(filters) = config.entries(Some(r"^remote\..*\.partialclonefilter$"))
    {
        let _ = filters
            .for_each(|entry| found |= entry.value().is_ok_and(|filter| filter.contains("tree:")));
    }
    found
}

impl Reader {
    pub fn discover(folder: &Path) -> Option<Self> {
        // `Repository::discover` loses the working tree of a repository whose git folder is elsewhere.
        let opened = Repository::open_ext(
            folder,
            RepositoryOpenFlags::CROSS_FS,
            std::iter::empty::<&Path>(),
        );
        let (library, paths): (_, Vec<PathBuf>) = match opened {
            Ok(repository) => {
                let paths = [
                    repository.workdir()?,
                    repository.path(),
                    repository.commondir(),
                ]
                .map(Path::to_owned);
                // Only git itself fetches the trees that a treeless clone lacks.
                let is_whole = !is_treeless(&repository);
                (is_whole.then_some(repository), paths.into())
            }
            Err(_) => {
                let asked = [
                    "rev-parse",
                    "--path-format=absolute",
                    "--show-toplevel",
                    "--git-dir",
                    "--git-common-dir",
                ];
                (
                    None,
                    git(folder, &asked)?.lines().map(PathBuf::from).collect(),
                )
            }
        };
        let mut paths = paths.iter().map(|path| path.canonicalize().ok());
        Some(Self {
            library,
            top: paths.next()??,
            git_dir: paths.next()??,
            common_dir: paths.next()??,
        })
    }

    /// The folder is named, because the working tree's `.git` may have been changed since.
    fn git(&self, arguments: &[&str]) -> Option<String> {
        let process = Process::new(Purpose::Git, "git", &self.top).args(arguments);
        process
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.top)
            .read()
    }

    fn line(&self, arguments: &[&str]) -> Option<String> {
        self.git(arguments).map(|output| output.trim().to_owned())
    }

    fn resolve(&self, revision: &str) -> Option<String> {
        match &self.library {
            Some(repository) => repository
                .revparse_single(revision)
                .ok()
                .map(|object| object.id().to_string()),
            None => self.line(&[
                "rev-parse",
                "--quiet",
                "--verify",
                "--end-of-options",
                revision,
            ]),
        }
    }

    pub fn commit(&self, revision: &str) -> Option<CommitId> {
        self.resolve(&format!("{revision}^{{commit}}"))
            .map(CommitId::new)
    }

    pub fn branch_tip(&self, branch: &str) -> Option<CommitId> {
        let name = format!("refs/heads/{branch}");
        match &self.library {
            Some(repository) => repository
                .refname_to_id(&name)
                .ok()
                .map(|id| CommitId::new(id.to_string())),
            None => self.commit(&name),
        }
    }

    pub fn tree(&self, commit: &CommitId) -> Option<TreeId> {
        self.resolve(&format!("{commit}^{{tree}}")).map(TreeId::new)
    }

    /// The ref that a symbolic ref such as HEAD names.
    pub fn symbolic(&self, name: &str) -> Option<String> {
        match &self.library {
            Some(repository) => repository
                .find_reference(name)
                .ok()?
                .symbolic_target()
                .ok()?
                .map(str::to_owned),
            None => self.line(&["symbolic-ref", "--quiet", name]),
        }
    }

    pub fn setting(&self, key: &str) -> Option<String> {
        match &self.library {
            Some(repository) => repository.config().ok()?.get_string(key).ok(),
            None => self.line(&["config", "--get", key]),
        }
    }

    /// The text of each hook that git would run, by these names.
    pub fn hooks<'a>(&self, names: &[&'a str]) -> Vec<(&'a str, String)> {
        let folder = self.line(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"]);
        let folder = PathBuf::from(folder.unwrap_or_default());
        let read = |name: &&'a str| {
            let bytes = std::fs::read(which::which(folder.join(name)).ok()?).ok()?;
            Some((*name, String::from_utf8_lossy(&bytes).into_owned()))
        };
        names.iter().filter_map(read).collect()
    }

    /// Whether it is known to have no filter but LFS, and no hook in its config.
    pub fn has_no_filter(&self) -> bool {
        let look = || {
            let config = self.library.as_ref()?.config().ok()?;
            let keys = r"^(filter\..*\.(clean|smudge|process)$|hook\.)";
            let mut entries = config.entries(Some(keys)).ok()?;
            while let Some(entry) = entries.next() {
                entry.ok()?.value().ok()?.strip_prefix("git-lfs ")?;
            }
            Some(())
        };
        look().is_some()
    }

    /// Whether it is known to have no hook of the index or of refs.
    pub fn has_no_plumbing_hook(&self) -> bool {
        let hooks = self.common_dir.join("hooks");
        let names = ["post-index-change", "reference-transaction"];
        self.setting("core.hooksPath")
            .is_none_or(|path| path == "/dev/null")
            && !names.iter().any(|name| hooks.join(name).exists())
    }

    pub fn current_branch(&self) -> Option<String> {
        self.symbolic("HEAD")?
            .strip_prefix("refs/heads/")
            .map(str::to_owned)
    }

    /// Whether a commit or tree has a file or a folder at this path.
    pub fn holds(&self, revision: &str, path: &str) -> bool {
        self.resolve(&format!("{revision}:{path}")).is_some()
    }

    /// Git's name for a file's content in a commit or tree.
    pub fn blob(&self, revision: &str, path: &str) -> Option<String> {
        self.file(revision, path).map(|(blob, _)| blob)
    }

    pub fn is_link(&self, revision: &str, path: &str) -> bool {
        self.file(revision, path)
            .is_some_and(|(_, is_link)| is_link)
    }

    /// A file's blob, and whether it is a symbolic link.
    fn file(&self, revision: &str, path: &str) -> Option<(String, bool)> {
        match &self.library {
            Some(repository) => {
                let entry = repository
                    .revparse_single(revision)
                    .ok()?
                    .peel_to_tree()
                    .ok()?
                    .get_path(Path::new(path))
                    .ok()?;
                (entry.kind() == Some(ObjectType::Blob)).then(|| {
                    (
                        entry.id().to_string(),
                        entry.filemode() == i32::from(git2::FileMode::Link),
                    )
                })
            }
            None => {
                let entry = self.line(&[
                    "ls-tree",
                    "--full-tree",
                    revision,
                    "--",
                    &format!(":(literal){path}"),
                ])?;
                let (mode, rest) = entry.split_once(" blob ")?;
                Some((rest.split('\t').next()?.to_owned(), mode == "120000"))
            }
        }
    }

    /// A file's text in a commit or tree. Empty for a very large file.
    pub fn text(&self, revision: &str, path: &str) -> Option<String> {
        let blob = self.blob(revision, path)?;
        let from_library = self.library.as_ref().and_then(|repository| {
            let id = object_id(repository, &blob)?;
            let (size, _) = repository.odb().ok()?.read_header(id).ok()?;
            let content = if size > MAX_BLOB_BYTES {
                Vec::new()
            } else {
                repository.find_blob(id).ok()?.content().to_vec()
            };
            Some(String::from_utf8_lossy(&content).into_owned())
        });
        // A partial clone fetches a blob only when git itself asks.
        from_library.or_else(|| {
            match self
                .line(&["cat-file", "-s", &blob])?
                .parse::<usize>()
                .ok()?
            {
                0..=MAX_BLOB_BYTES => self.git(&["cat-file", "blob", &blob]),
                _ => Some(String::new()),
            }
        })
    }

    /// The same, however large it is.
    pub fn whole_text(&self, revision: &str, path: &str) -> Option<String> {
        let text = self.text(revision, path).filter(|text| !text.is_empty());
        text.or_else(|| self.git(&["cat-file", "blob", &self.blob(revision, path)?]))
    }

    /// A file's length in a commit or tree. For one in LFS, that is its pointer's.
    pub fn size(&self, revision: &str, path: &str) -> Option<u64> {
        let blob = self.blob(revision, path)?;
        let from_library = self.library.as_ref().and_then(|repository| {
            let (size, _) = repository
                .odb()
                .ok()?
                .read_header(object_id(repository, &blob)?)
                .ok()?;
            Some(size as u64)
        });
        from_library.or_else(|| self.line(&["cat-file", "-s", &blob])?.parse().ok())
    }

    /// The paths that differ between two commits or trees.
    pub fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let from_library = self.library.as_ref().and_then(|repository| {
            let tree = |revision| {
                repository
                    .revparse_single(revision)
                    .ok()?
                    .peel_to_tree()
                    .ok()
            };
            let mut options = DiffOptions::new();
            let diff = repository
                .diff_tree_to_tree(
                    Some(&tree(from)?),
                    Some(&tree(to)?),
                    Some(options.include_typechange(true)),
                )
                .ok()?;
            diff.deltas()
                .map(|delta| Some(delta.new_file().path()?.to_string_lossy().into_owned()))
                .collect()
        });
        let from_program = || {
            let listed = self.git(&[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--no-renames",
                from,
                to,
            ])?;
            Some(listed.split_terminator('\0').map(str::to_owned).collect())
        };
        from_library
            .or_else(from_program)
            .ok_or_else(|| Error::failed(format!("git cannot compare {from} with {to}")))
    }
}
