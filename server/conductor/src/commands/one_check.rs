//! One criterion's check by itself, as an editor's list of tests runs it. No model is called, and
//! nothing is proven by it.

use crate::store::forks::Forks;
use crate::store::issues::Issues;
use crate::{Conductor, CriterionId, Error, IssueId, Result};

part! {
    /// Runs one criterion's check.
    pub OneCheck of Conductor
}

impl OneCheck<'_> {
    /// Whether it holds on the branch, or on the target before there is one, and what it printed.
    pub async fn run_check(&self, id: &IssueId, criterion: CriterionId) -> Result<(bool, String)> {
        let (config, issue, snapshot) = (
            self.config()?,
            Issues(&self.project).sound_issue(id)?,
            self.idle(id).await?,
        );
        let checks = snapshot.state.checks_for(&issue.contract());
        let check = checks
            .iter()
            .find(|check| check.id == criterion)
            .ok_or_else(|| {
                Error::refused(
                    format!("{id} has no check for {criterion}"),
                    "Give the criterion a line: check: `command`",
                )
            })?;

        self.require_sandbox(&config).await?;
        let (reader, branch) = (self.project.reader()?, snapshot.state.work.branch.as_ref());
        let target = self.project.target(&config)?.1;
        let head = branch
            .and_then(|branch| reader.branch_tip(&branch.name))
            .unwrap_or(target.clone());
        let base = branch
            .filter(|_| head != target)
            .map_or(target, |branch| reader.base_of(branch, &head));

        let session = self.session(&snapshot, config).await?;

        let site = session.context.lab().sound_site(&head, &base).await?;
        let run = site.run(&check.command).await?;
        site.reset().await.map(|()| (run.holds(), run.describe()))
    }
}
