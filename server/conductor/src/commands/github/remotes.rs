//! Which GitHub repository a remote is, and which one its pull requests go to.

use diablo_base::pattern;
use diablo_host::git::Git;
use diablo_host::process::{Process, Purpose};
use reqwest::Method;

use crate::commands::github::Login;
use crate::remote::github::Repository;
use crate::{Conductor, Result};

part! {
    /// Finds a repository's place on GitHub.
    pub(crate) Remotes of Conductor
}

impl Remotes<'_> {
    /// `insteadOf` may lead to GitHub, or from it to a mirror, so both forms are tried.
    pub(super) async fn repository_of(&self, git: &Git, remote: &str) -> Result<Repository> {
        let rewritten = git
            .attempt(&["remote", "get-url", "--", remote])
            .await?
            .stdout;
        let written = git
            .attempt(&["config", "--get", &format!("remote.{remote}.url")])
            .await?
            .stdout;

        let mut found = Vec::new();
        for url in [rewritten.trim(), written.trim()] {
            if let Some(mut repository) = Repository::of_remote(url) {
                if !url.starts_with("http") && repository.host != "github.com" {
                    repository.host = self.behind_alias(git, &repository.host).await?;
                }
                found.push(repository);
            }
        }
        found
            .into_iter()
            .min_by_key(|found| found.host != "github.com")
            .map_or_else(|| Repository::of_workflow(remote), Ok)
    }

    /// `ssh -G` only reads the user's config, and connects to nothing.
    async fn behind_alias(&self, git: &Git, alias: &str) -> Result<String> {
        let asked =
            Process::new(Purpose::Query, "ssh", self.project.root()).args(["-G", "--", alias]);
        let printed = git
            .launcher
            .output(&asked)
            .await?
            .map(|output| output.stdout)
            .unwrap_or_default();

        let host = pattern!(r"(?m)^hostname (\S+)")
            .captures(&printed)
            .map_or(alias.to_owned(), |found| found[1].to_owned());
        Ok(if host == "ssh.github.com" {
            "github.com".into()
        } else {
            host
        })
    }

    /// For a fork: the remote `upstream`, or else what GitHub says that it was forked from.
    pub(super) async fn upstream_of(
        &self,
        git: &Git,
        own: &Repository,
    ) -> Result<Option<Repository>> {
        if git.succeeds(&["remote", "get-url", "upstream"]).await? {
            let upstream = self.repository_of(git, "upstream").await.ok();
            return Ok(upstream
                .filter(|upstream| upstream.host == own.host && upstream.owner != own.owner));
        }

        let client = Login(self).github(own.clone()).await?;
        client.require_token()?;
        let about = client
            .call(Method::GET, "", &[], None)
            .await
            .unwrap_or_default();
        let parent = about["parent"]["full_name"].as_str();
        Ok(parent.and_then(|name| Repository::of_remote(&format!("{}/{name}", own.host))))
    }
}
