//! The two commits that `prove` compares, and the config that binds them.

use std::path::PathBuf;
use std::sync::Arc;

use diablo_base::CONFIG_FILE;
use diablo_base::id::CommitId;
use diablo_base::pattern;
use diablo_base::secrets::{Secrets, is_settings_file};
use diablo_base::text::bounded;
use diablo_core::config::Config;
use diablo_ecosystems::toolchains::is_manifest;
use diablo_host::git::Git;
use diablo_host::git::read::Reader;
use diablo_proof::checkouts::{detection, never_committed};
use diablo_proof::{Context, Lab, Memory};

use super::judging::JudgeOptions;
use super::noting::{self, Since};
use crate::store::secrets;
use crate::{Conductor, Error, IssueId, Problem, Result};

/// Where work starts from, in a repository with neither `main` nor `master`.
const TRUNKS: [&str; 9] = [
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "develop",
    "trunk",
    "development",
    "dev",
    "origin/develop",
    "origin/trunk",
];

#[derive(Debug, Clone, Default)]
pub struct ProveOptions {
    /// By default the target branch. The base is where the head left it.
    pub base: Option<String>,
    /// By default the working tree, uncommitted work included.
    pub head: Option<String>,
    /// Any folder of that working tree. By default the project's root.
    pub folder: Option<PathBuf>,
    pub checks: Vec<String>,
    /// Patterns for the old tests that the branch may break.
    pub allow_change: Vec<String>,
    /// An issue whose checks are taken too.
    pub issue: Option<IssueId>,
    /// Forget what earlier proofs found and built.
    pub is_fresh: bool,
    pub forbids_survivors: bool,
    /// None calls no model.
    pub judge: Option<JudgeOptions>,
    pub drop_cases: Vec<u32>,
    /// A noted working tree, in place of `base`.
    pub since: Option<Since>,
}

pub(super) struct Range {
    pub base: CommitId,
    pub head: CommitId,
    /// The paths in which the head differs from every commit of the user's.
    pub uncommitted: Vec<String>,
    /// The head as the person knows it.
    pub name: String,
    /// The last commit of the user's.
    tip: CommitId,
    /// What the base was found from.
    target: String,
    /// The working tree that the command was given in.
    here: Reader,
    /// The base's, so that a branch cannot loosen its own gate.
    pub config: Option<Config>,
}

/// The head is a commit of the user's until [`Range::take_working_tree`].
pub(super) fn resolve(conductor: &Conductor, options: &ProveOptions) -> Result<Range> {
    let here = options.folder.as_deref().and_then(Reader::discover);
    let reader = here.map_or_else(|| conductor.project.reader(), Ok)?;
    let commit = |flag: &str, name: &str| {
        reader.commit(name).ok_or_else(|| {
            let hint = format!("Give {flag} a branch, tag or commit that this clone has.");
            Error::refused(format!("`{name}` is no commit here"), hint)
        })
    };

    let tip = commit("--head", options.head.as_deref().unwrap_or("HEAD"))?;
    if let Some(since) = &options.since {
        return Ok(Range {
            config: config_at(
                conductor,
                &noting::reader(&conductor.project)?,
                &since.commit,
            )?,
            base: since.commit.clone(),
            head: tip.clone(),
            tip,
            name: since.name.clone(),
            uncommitted: Vec::new(),
            target: "the start of the conversation".into(),
            here: reader,
        });
    }

    let (name, target) = match &options.base {
        Some(name) => (name.clone(), commit("--base", name)?),
        None => usual_target(conductor, &reader)?,
    };
    let base = reader.merge_base(&target, &tip).ok_or_else(|| {
        let hint = "Name another --base. A shallow clone needs `git fetch --unshallow`.";
        Error::refused(format!("the head shares no history with {name}"), hint)
    })?;

    Ok(Range {
        config: config_at(conductor, &reader, &base)?,
        base,
        name: options
            .head
            .clone()
            .or(reader.current_branch())
            .unwrap_or_default(),
        head: tip.clone(),
        tip,
        uncommitted: Vec::new(),
        target: name,
        here: reader,
    })
}

impl Range {
    /// Makes the working tree the head, as a commit in the context's repository.
    pub async fn take_working_tree(&mut self, context: &Context) -> Result<()> {
        let (here, scratch) = (&self.here, context.repository.reader()?);
        let ignored = never_committed(&context.settings, &here.top);
        let git = Git::new(&context.launcher, &here.top);
        let head = git
            .commit_working_tree(here, &self.head, &ignored, &scratch)
            .await?;

        self.uncommitted = scratch.changed_paths(&self.head, &head)?;
        self.head = head;
        Ok(())
    }

    /// What the person gave, or else the commit messages.
    pub fn intent(&self, judge: &JudgeOptions) -> Result<String> {
        let range = format!("{}..{}", self.base, self.tip);
        let commits = self
            .here
            .messages(&["--reverse", "--no-merges", &range, "--"]);
        let credit = pattern!(r"(?m)\n*^[\w-]+-[Bb]y: .*<.*>$");
        let messages: Vec<_> = commits
            .iter()
            .map(|(_, message)| credit.replace_all(message, ""))
            .collect();
        match judge
            .intent
            .clone()
            .unwrap_or_else(|| bounded(&messages.join("\n\n"), 12_000))
        {
            text if text.trim().is_empty() => Err(Error::refused(
                "the judge has nothing to hold the change against",
                "Say what it is meant to do, with --intent, --issue or a commit's message.",
            )),
            text => crate::commands::checked_message(&text),
        }
    }

    pub fn require_a_change(&self, reader: &Reader) -> Result<()> {
        if reader.tree(&self.head) != reader.tree(&self.base) {
            return Ok(());
        } else if self.here.common_dir.join("shallow").exists() {
            return Err(Error::refused(
                "this clone is shallow, and lacks the branch that the work left",
                "Fetch that branch and the history, as `fetch-depth: 0` does in a workflow. Then name it with --base.",
            ));
        }
        Err(Error::refused(
            format!(
                "there is nothing to prove: the head is the same as {}",
                self.target
            ),
            "Switch to the branch with the work, or name it with --head, or an earlier --base.",
        ))
    }

    /// Those that the context knows, and those of the settings that are not committed.
    pub fn secrets(&self, context: &Context) -> Secrets {
        let settings = self
            .uncommitted
            .iter()
            .filter(|path| is_settings_file(path));
        let own = settings.flat_map(|path| secrets::in_file(&self.here.top.join(path)));
        context.secrets.iter().cloned().chain(own).collect()
    }
}

/// Only the usual target's own config may name another, unless it has none.
fn usual_target(conductor: &Conductor, reader: &Reader) -> Result<(String, CommitId)> {
    let local = conductor.project.target(&Config::default());
    let is_guess = local.as_ref().map_or(true, |(name, _)| {
        !matches!(name.as_str(), "main" | "master")
            && Some(name) == reader.current_branch().as_ref()
    });
    let remote = TRUNKS.into_iter().filter(|_| is_guess);
    let remote = remote
        .filter_map(|name| Some((name.to_owned(), reader.commit(name)?)))
        .next();
    let is_unknown = is_guess && remote.is_none();
    let usual = remote.map_or(local, Ok)?;

    let config =
        config_at(conductor, reader, &usual.1)?.or_else(|| conductor.project.config().ok());
    let named = config.and_then(|config| config.integration.target_branch);
    let tip = |name: &String| {
        reader
            .branch_tip(name)
            .or_else(|| reader.commit(&format!("origin/{name}")))
    };
    match named.and_then(|name| tip(&name).map(|tip| (name, tip))) {
        Some(named) => Ok(named),
        // As its own base, the branch would be proven with none of its commits.
        None if is_unknown
            && let Some(other) = reader
                .branches()
                .into_iter()
                .find(|name| is_an_earlier_branch(reader, name, &usual.1)) =>
        {
            Err(Error::refused(
                format!("it is not clear which branch {} left", usual.0),
                format!(
                    "Name it, as in `--base {other}`. `--base HEAD` proves only what is not committed."
                ),
            ))
        }
        None => Ok(usual),
    }
}

fn is_an_earlier_branch(reader: &Reader, name: &str, head: &CommitId) -> bool {
    reader
        .branch_tip(name)
        .is_some_and(|tip| !reader.is_ancestor(head, &tip))
}

fn config_at(conductor: &Conductor, reader: &Reader, commit: &CommitId) -> Result<Option<Config>> {
    let package = conductor.project.package();
    let Some(text) = reader.text(commit, &format!("{package}{CONFIG_FILE}")) else {
        return Ok(None);
    };
    let hint = format!(
        "That is the config of {}. Correct it there, or name another --base.",
        commit.short()
    );
    Config::parse(&text)
        .map(|config| Some(config.within(package)))
        .or_else(|problems| Problem::refuse(&problems, hint).map(|()| None))
}

/// What `init` would propose for the base, or for the head if the base shows no tests yet.
pub(super) async fn detect_settings(context: &mut Context, range: &Range) -> Result<()> {
    let memory = Memory::of(
        context,
        &format!("the settings of {} and {}", range.base, range.head),
        &range.head,
        &[],
    );
    if let Some((commands, setup)) = memory.recall() {
        let settings = Arc::make_mut(&mut context.settings);
        (settings.commands, settings.setup) = (commands, setup);
        return Ok(());
    }

    let changed = context
        .repository
        .reader()?
        .changed_paths(&range.base, &range.head)?;
    let keeps_manifests = !changed.iter().any(|path| is_manifest(path));
    for commit in [&range.base, &range.head] {
        let checkout = Lab::new(context).bare(commit).await?;
        let (found, settings) = (
            detection::suited(
                &context.repository.within(checkout.folder()),
                &context.launcher.environment.root,
                keeps_manifests,
            ),
            Arc::make_mut(&mut context.settings),
        );
        settings.commands = found.iter().flat_map(|one| one.test.clone()).collect();
        if *commit == range.base {
            settings.setup = found.into_iter().flat_map(|one| one.setup).collect();
        }
        if !settings.commands.is_empty() {
            break;
        }
    }

    // The setup is only a guess, and the person may have all that it would install.
    let lab = Lab::new(context);
    if let Err(failure) = lab.site(&range.base, &range.base).await? {
        context.watcher.warn(format!(
            "`{}` failed, so the commands use what you have installed. It said: {}",
            failure.command,
            diablo_ecosystems::output::gist(&failure.tail).replace('\n', " ")
        ));
        lab.remove().await?;
        Arc::make_mut(&mut context.settings).setup.clear();
    }
    memory.keep(&(&context.settings.commands, &context.settings.setup))
}
