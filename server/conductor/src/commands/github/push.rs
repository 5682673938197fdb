//! Pushes a branch. Git has the user's login, and the `pre-push` hook is confined.

use diablo_base::id::CommitId;
use diablo_core::config::Config;
use diablo_core::history::event::Branch;

use crate::store::forks::Forks;
use crate::{Conductor, IssueSnapshot, Result};

part! {
    /// Pushes a branch.
    pub(crate) Push of Conductor
}

impl Push<'_> {
    /// A confined hook runs in the measuring checkout, where it can build and test what is pushed.
    pub(super) async fn push(
        &self,
        snapshot: &IssueSnapshot,
        config: &Config,
        remote: &str,
        branch: &Branch,
        tip: &CommitId,
    ) -> Result<()> {
        let (git, reader) = (self.git(config), self.project.reader()?);
        let refspec = format!("{tip}:refs/heads/{}", branch.name);
        let hook = reader.hooks(&["pre-push"]).pop();
        let Some((_, script)) = hook.filter(|_| config.sandbox.is_on()) else {
            return git.run(&["push", "--", remote, &refspec]).await.map(drop);
        };

        if script.contains("git lfs") {
            git.run(&["lfs", "push", "--", remote, tip]).await?;
        }
        let session = self.session(snapshot, config.clone()).await?;
        let base = reader.base_of(branch, tip);
        let site = session.context.lab().sound_site(tip, &base).await?;
        site.checkout
            .git
            .run(&["push", "--", remote, &refspec])
            .await
            .map(drop)
    }
}
