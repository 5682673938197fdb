//! What a person should hear as a run starts, none of which stops it.

use std::path::{Path, PathBuf};

use diablo_core::config::Config;
use diablo_host::files;

use crate::commands::finished::Finished;
use crate::{Conductor, Issue, IssueSnapshot};

part! {
    /// What a run warns of as it opens.
    pub(crate) Warnings of Conductor
}

impl Warnings<'_> {
    /// As far as the last fetch knows.
    fn behind_upstream(&self, config: &Config) -> Option<String> {
        let (reader, (target, tip)) = (
            self.project.reader().ok()?,
            self.project.target(config).ok()?,
        );
        let upstream = reader.commit(&format!("{target}@{{upstream}}"))?;

        (!reader.is_ancestor(&upstream, &tip)).then(|| {
            format!("{target} is behind its upstream, so the work starts without the newer commits")
        })
    }

    /// The person may expect the work to start from the branch that they are on.
    fn commits_left_out(&self, config: &Config) -> Option<String> {
        let (reader, (target, tip)) = (
            self.project.reader().ok()?,
            self.project.target(config).ok()?,
        );
        let (branch, head) = (reader.current_branch()?, reader.commit("HEAD")?);
        (!reader.is_ancestor(&head, &tip)).then(|| {
            format!(
                "The work starts from {target}, without the commits of {branch}. --target chooses that"
            )
        })
    }

    /// The sandbox hides a path, and not the copy of it that a checkout gets.
    fn hidden_in_vain(&self, config: &Config) -> Vec<String> {
        if !config.sandbox.is_on() || config.sandbox.hide.is_empty() {
            return Vec::new();
        }

        let copied: Vec<_> = config
            .worktree
            .copy
            .iter()
            .flat_map(|glob| files::matching(self.project.top(), glob))
            .collect();
        let reader = self.project.reader().ok();
        let is_in_checkouts = |path: &&String| {
            let file = self.project.root().join(path);
            let inner = file
                .strip_prefix(self.project.top())
                .unwrap_or(&file)
                .components()
                .collect::<PathBuf>();
            copied
                .iter()
                .any(|copy| inner.starts_with(copy) || Path::new(copy).starts_with(&inner))
                || reader
                    .as_ref()
                    .is_some_and(|reader| reader.holds("HEAD", &inner.to_string_lossy()))
        };

        let hidden = config.sandbox.hide.iter();
        let why = "git or worktree.copy puts it in the agent's checkout";
        hidden
            .filter(is_in_checkouts)
            .map(|path| format!("sandbox.hide cannot hide {path}: {why}"))
            .collect()
    }

    fn sparse_checkout(&self) -> Option<String> {
        let is_sparse = self.project.reader().ok()?.setting("core.sparseCheckout")? == "true";
        let words = "Your checkout is sparse, so the commands run without the files outside it";
        is_sparse.then(|| words.into())
    }

    /// `named` is the config's target.
    pub(super) fn about_the_start(
        &self,
        snapshot: &IssueSnapshot,
        named: Option<String>,
        leaves_work_out: bool,
    ) -> Option<String> {
        if let Some(branch) = &snapshot.state.work.branch {
            let stays =
                snapshot.state.runs.target.is_some() || branch.base != snapshot.state.work.head;
            let named = named.filter(|named| stays && *named != branch.target)?;
            return Some(format!(
                "It merges into {}, although the config names {named}. --target changes that",
                branch.target
            ));
        }

        let mut paths = self
            .project
            .reader()
            .ok()
            .filter(|_| leaves_work_out)?
            .uncommitted("");
        paths.retain(|path| {
            !path.contains(".scratch/") && !path.ends_with(diablo_base::CONFIG_FILE)
        });
        let listed = diablo_base::text::headline(&paths.join(", "), 300);
        (!paths.is_empty()).then(|| {
            format!("Your uncommitted work is left out, and --here would take it in: {listed}")
        })
    }

    pub(super) async fn warnings(
        &self,
        snapshot: &IssueSnapshot,
        config: &Config,
        issue: &Issue,
    ) -> Vec<String> {
        let id = &snapshot.id;
        let mut warnings: Vec<_> = issue.problems.iter().map(ToString::to_string).collect();
        if !self.project.has_config() && !config.verify.all().is_empty() {
            let setup = match config.worktree.setup.join("`, `") {
                none if none.is_empty() => none,
                commands => format!(", after setting up with `{commands}`"),
            };
            let tests = config.verify.commands.join("`, `");
            warnings.push(format!("There is no config, so Diablo tests with `{tests}`{setup}. `diablo init` writes that down"));
        } else if config.verify.all().is_empty() {
            warnings.push(
                "verify.commands is empty, so models alone judge each stage. Add your test command to diablo.config.json".into(),);
        }
        if snapshot.state.runs.tier().is_none() {
            warnings.extend(self.commits_left_out(config));
            warnings.extend(self.behind_upstream(config));
            warnings.extend(self.sparse_checkout());
        }
        warnings.extend(self.hidden_in_vain(config));
        warnings.extend(issue.holding_label().map(|label| {
            format!("The issue is labelled `{label}`; running it because you named it")
        }));
        for (blocker, ..) in issue.blockers() {
            if !Finished(self).has_landed_by_name(config, &blocker).await {
                warnings.push(format!(
                    "{id} is blocked by {blocker}, which is not merged; running it because you named it"
                ));
            }
        }
        warnings
    }
}
