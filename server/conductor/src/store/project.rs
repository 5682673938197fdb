//! A repository, and where Diablo's files are in it.

use std::path::{Path, PathBuf};

use diablo_base::id::{CommitId, StepId};
use diablo_base::{CONFIG_FILE, PLANS};
use diablo_core::config::Config;
use diablo_host::files;
use diablo_host::git::read::Reader;
use diablo_host::ports::Ports;
use diablo_host::process::sandbox::{Layout, THREADS, cache_folder, real};
use diablo_host::repository::Repository;

use super::known::Known;
use crate::{Error, IssueId, Problem, Result, Role, Topic};

/// The folder of the issues.
pub const SCRATCH: &str = ".scratch";
const STATE: &str = ".diablo";
pub(crate) const HIDDEN: &str = ".hidden";
const WORKTREES: &str = ".worktrees";
pub(crate) const PRD: &str = "PRD.md";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Project {
    /// The checkout that holds the issues and the config.
    root: PathBuf,
    /// The main checkout. It holds the state, so that all of a repository's worktrees see the same runs.
    home: PathBuf,
    /// For a package with a config of its own, its path from the top, with a slash. Both of the
    /// folders above are then the package's.
    package: String,
    pub(super) sources: Known,
}

impl Project {
    /// The repository that a folder is in, or is a worktree of.
    pub fn discover(folder: &Path) -> Result<Self> {
        let reader = Reader::discover(folder).ok_or_else(|| {
            let cause = format!(
                "{} is not in a git repository that git can open",
                folder.display()
            );
            Error::refused(
                cause,
                "Run `git init` and make a first commit, or see what `git status` says there.",
            )
        })?;
        let is_ours = reader
            .top
            .parent()
            .is_some_and(|parent| parent.ends_with(WORKTREES));
        let above = reader.top.ancestors().nth(2).filter(|_| is_ours);
        if let Some(package) =
            above.filter(|above| !above.join(".git").exists() && above.join(CONFIG_FILE).exists())
        {
            return Self::discover(package);
        }

        let top = above
            .filter(|above| above.join(".git").exists())
            .unwrap_or(&reader.top);
        let home = reader
            .common_dir
            .parent()
            .filter(|_| reader.common_dir.ends_with(".git"))
            .unwrap_or(top);

        let real = folder.canonicalize().unwrap_or_default();
        let inside = real
            .ancestors()
            .take_while(|inner| top == reader.top && inner.starts_with(top) && *inner != top);
        let package = inside
            .into_iter()
            .find(|inner| inner.join(CONFIG_FILE).is_file());
        if let Some((root, inner)) =
            package.and_then(|root| Some((root, root.strip_prefix(top).ok()?)))
        {
            return Ok(Self {
                home: home.join(inner),
                package: format!("{}/", inner.display()),
                ..Self::without_git(root)
            });
        }

        let root = if top.join(SCRATCH).is_dir() || !home.join(SCRATCH).is_dir() {
            top
        } else {
            home
        };
        Ok(Self {
            home: home.to_owned(),
            ..Self::without_git(root)
        })
    }

    /// A folder that is no repository. Its issues can be read, and not run.
    pub fn without_git(folder: &Path) -> Self {
        Self {
            root: folder.to_owned(),
            home: folder.to_owned(),
            package: String::new(),
            sources: Known::default(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The top of the checkout that the root is in.
    pub fn top(&self) -> &Path {
        self.above_package(&self.root)
    }

    pub(crate) fn repository(&self) -> Repository {
        Repository {
            top: self.top().to_owned(),
            package: self.package.clone(),
            place: self.top().to_owned(),
            shared: self.shared_folder(),
        }
    }

    pub(crate) fn ports(&self) -> Ports {
        Ports(self.state_folder().join(".ports"))
    }

    fn above_package<'a>(&self, folder: &'a Path) -> &'a Path {
        folder
            .ancestors()
            .nth(self.package.matches('/').count())
            .unwrap_or(folder)
    }

    pub(crate) fn package(&self) -> &str {
        &self.package
    }

    /// An issue's name in branches and commits, which all of a repository's packages share.
    pub(crate) fn qualified(&self, id: &IssueId) -> IssueId {
        let folder = self.package.trim_end_matches('/');
        if folder.is_empty() {
            return id.clone();
        }

        // A folder that cannot be spelled in a name goes by its hash.
        let spelled = IssueId::new(&format!("{}+{id}", folder.replace('/', "+")));
        let hashed = || {
            IssueId::new(&format!(
                "{:.8}+{id}",
                diablo_base::text::fingerprint(folder)
            ))
        };
        spelled.or_else(|_| hashed()).unwrap_or_else(|_| id.clone())
    }

    /// Holds what all of a repository's packages share.
    pub(crate) fn shared_folder(&self) -> PathBuf {
        self.above_package(&self.home).join(STATE)
    }

    pub fn paths(&self, issue: &IssueId) -> Paths {
        let (state, worktree) = (
            self.state_folder().join(issue.as_str()),
            self.worktrees().join(issue.as_str()),
        );
        Paths {
            issue: issue.clone(),
            state,
            worktree,
        }
    }

    pub(crate) fn state_folder(&self) -> PathBuf {
        self.home.join(STATE)
    }

    pub(crate) fn sandbox_layout(&self) -> Layout {
        let git = Reader::discover(&self.root).map(|reader| reader.common_dir);
        Layout {
            root: self.root.clone(),
            repository: self.top().to_owned(),
            checkouts: self.worktrees(),
            labs: self.labs(),
            state: self.state_folder(),
            hooks: self.state_folder().join(".hooks"),
            protected: [self.top(), self.above_package(&self.home)]
                .map(Path::to_owned)
                .into_iter()
                .chain(git)
                .collect(),
            secrets: vec![
                self.state_folder().join(HIDDEN),
                self.shared_folder().join("telegram.json"),
            ],
        }
    }

    /// Is there while a merge is changing the user's checkout.
    pub(crate) fn landing_mark(&self) -> PathBuf {
        self.shared_folder().join(".landing.json")
    }

    pub(crate) fn worktrees(&self) -> PathBuf {
        self.home.join(WORKTREES)
    }

    /// Lies outside the repository, so that no tool finds the user's files by looking upward.
    pub(crate) fn labs(&self) -> PathBuf {
        let name = diablo_base::text::fingerprint(&self.home.to_string_lossy());
        real(&cache_folder()).join("checkouts").join(name)
    }

    /// Where an issue's commands, or an errand's, are measured. It is named as the user's checkout is.
    pub(crate) fn measuring_checkout(&self, owner: &str) -> PathBuf {
        let name = self.above_package(&self.home).file_name();
        self.labs()
            .join(owner)
            .join(name.unwrap_or("checkout".as_ref()))
    }

    /// Holds a file per issue whose lock is taken. Its time changes whenever a command starts or ends.
    pub fn activity_folder(&self) -> PathBuf {
        self.state_folder().join(".active")
    }

    /// Writes a file that is only a view, such as `conversation.md`, under `.diablo`.
    pub fn write_view(&self, path: &Path, content: &[u8]) -> Result<()> {
        files::create_ignored_folder(&self.state_folder())?;
        files::replace(path, content)
    }

    /// A path as a person at the repository's root would type it.
    pub fn display(&self, path: &Path) -> String {
        path.strip_prefix(&self.root)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    pub(crate) fn reader(&self) -> Result<Reader> {
        self.repository().reader()
    }

    /// The tier of a run that names none, or what is wrong with the config.
    pub fn usual_tier(&self) -> Result<crate::Tier> {
        Ok(self.config()?.workflow.tier)
    }

    pub fn has_config(&self) -> bool {
        self.root.join(CONFIG_FILE).exists()
    }

    /// What to tell the person while a merge that was killed has left their checkout half changed.
    pub fn broken_landing(&self) -> Option<&'static str> {
        let is_merging =
            diablo_host::lock::Lock::is_held(&self.shared_folder().join(".merge.lock"));
        (self.landing_mark().exists() && !is_merging).then_some(
            "A merge was killed while it changed your checkout, which may hold a part of it. \
             `diablo merge <issue>` puts that right, and merges again.",
        )
    }

    pub(crate) fn config(&self) -> Result<Config> {
        let about_it = |error: Error| error.about(Topic::Config);
        let Some(text) = files::read_text(&self.root.join(CONFIG_FILE)).map_err(about_it)? else {
            return Ok(Config::default());
        };
        Config::parse(&text)
            .map(|config| config.within(&self.package))
            .or_else(|problems| {
                Problem::refuse(&problems, format!("Correct {CONFIG_FILE}."))
                    .map(|()| Config::default())
                    .map_err(about_it)
            })
    }

    /// The branch to cut from and merge into, and its tip.
    pub(crate) fn target(&self, config: &Config) -> Result<(String, CommitId)> {
        let reader = self.reader()?;
        let with_tip = |name: String| reader.branch_tip(&name).map(|tip| (name, tip));
        // With no commit, the last refusal below is the true one.
        if let Some(name) = config
            .integration
            .target_branch
            .as_ref()
            .filter(|name| reader.commit("HEAD").or(reader.branch_tip(name)).is_some())
        {
            return with_tip(name.clone()).ok_or_else(|| {
                let hint = format!("Create it with `git branch {name}`, or correct {CONFIG_FILE}.");
                Error::refused(
                    format!("integration.targetBranch is `{name}`, and there is no such branch with a commit"),
                    hint,
                )
                .about(Topic::Config)
            });
        }
        let remote = reader
            .symbolic("refs/remotes/origin/HEAD")
            .map(|name| name.replace("refs/remotes/origin/", ""));
        let usual = [
            Some("main".into()),
            remote,
            Some("master".into()),
            reader.current_branch(),
        ];
        usual
            .into_iter()
            .flatten()
            .find_map(with_tip)
            .ok_or_else(|| match reader.commit("HEAD") {
                None => Error::refused(
                    "the repository has no commits",
                    "Make one: `git add -A && git commit -m \"Start\"`.",
                ),
                Some(_) => Error::refused(
                    "there is no branch to start from",
                    "Switch to one, or set integration.targetBranch.",
                ),
            })
    }
}

/// One issue's files.
#[derive(Debug, Clone)]
pub struct Paths {
    issue: IssueId,
    state: PathBuf,
    worktree: PathBuf,
}

impl Paths {
    /// `.diablo/<issue>`
    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn worktree(&self) -> &Path {
        &self.worktree
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("events.jsonl")
    }

    pub fn conversation(&self) -> PathBuf {
        self.state.join("conversation.md")
    }

    pub fn plan(&self) -> PathBuf {
        self.worktree.join(self.artifact("plan"))
    }

    pub fn progress(&self) -> PathBuf {
        self.worktree.join(self.artifact("progress"))
    }

    /// A file under `.plans`, from the worktree's root.
    pub(crate) fn artifact(&self, kind: &str) -> String {
        format!("{PLANS}/{}-{kind}.md", self.issue)
    }

    /// The transcript as a document for an editor.
    pub fn transcript(&self) -> PathBuf {
        self.state.join("transcript.md")
    }

    /// Holds a role's own conversations.
    pub(crate) fn threads(&self, role: Role) -> PathBuf {
        self.state
            .join(THREADS[usize::from(role != Role::Architect)])
    }

    /// Holds what the checks left to look at.
    pub(crate) fn artifacts(&self) -> PathBuf {
        self.state.join("artifacts")
    }

    /// Holds what the hidden tests printed.
    pub(crate) fn hidden(&self) -> PathBuf {
        self.state.with_file_name(HIDDEN).join(self.issue.as_str())
    }

    /// Is there while `clean` removes the worktree.
    pub(crate) fn cleaning_mark(&self) -> PathBuf {
        self.state.join("cleaning")
    }

    pub(crate) fn lock(&self) -> PathBuf {
        self.state.join("run.lock")
    }

    pub(crate) fn live(&self) -> PathBuf {
        self.state.join("live.json")
    }

    pub(crate) fn cancel_request(&self) -> PathBuf {
        self.state.join("cancel")
    }

    pub(crate) fn status_file(&self) -> PathBuf {
        self.state.join("state.json")
    }

    /// Holds a step's prompt, transcript and output.
    pub(crate) fn step(&self, step: StepId) -> PathBuf {
        step_folder(&self.state, step)
    }
}

pub(crate) fn step_folder(state: &Path, step: StepId) -> PathBuf {
    state.join(format!("steps/{:03}", step.0))
}
