//! What a person should hear as a run starts, none of which stops it.

use diablo_core::config::Config;

use crate::{Conductor, Issue, IssueSnapshot};

impl Conductor {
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
                "The work starts from {target}, without the commits of {branch}. integration.targetBranch chooses that"
            )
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
        if config.verify.commands.is_empty() {
            warnings.push(
                "verify.commands is empty, so models alone judge each stage. Add your test command to diablo.config.json".into(),);
        }
        if snapshot.state.runs.tier().is_none() {
            warnings.extend(self.commits_left_out(config));
            warnings.extend(self.behind_upstream(config));
        }
        warnings.extend(issue.holding_label().map(|label| {
            format!("The issue is labelled `{label}`; running it because you named it")
        }));
        for (blocker, ..) in issue.blockers() {
            if !self.has_landed_by_name(config, &blocker).await {
                warnings.push(format!(
                    "{id} is blocked by {blocker}, which is not merged; running it because you named it"
                ));
            }
        }
        warnings
    }
}
