//! A proven branch as a pull request.

use reqwest::Method;
use serde_json::json;

use crate::commands::finished::require_proven;
use crate::driver::ISSUE_TRAILER;
use crate::remote::github::Repository;
use crate::views::markdown;
use crate::{Conductor, Error, IssueId, IssueView, Result};

const PROOF_START: &str = "<!-- diablo:proof -->";
const PROOF_END: &str = "<!-- /diablo:proof -->";

impl Conductor {
    /// Pushes the branch, opens or updates its pull request, and returns its address.
    pub async fn pull_request(&self, id: &IssueId) -> Result<String> {
        let (config, issue, snapshot) = (
            self.project.config()?,
            self.project.sound_issue(id)?,
            self.idle(id).await?,
        );
        let view = snapshot.view(&issue);
        require_proven(&snapshot, &view)?;

        let (Some(branch), Some(verified)) =
            (&snapshot.state.work.branch, snapshot.state.lifecycle.done())
        else {
            return Err(Error::failed("there is no branch"));
        };
        if self
            .project
            .reader()?
            .branch_tip(&branch.name)
            .is_some_and(|tip| tip != *verified)
        {
            return Err(Error::refused(
                format!("{} has moved since it was verified", branch.name),
                format!("Run `diablo verify {id}`."),
            ));
        }

        let git = self.git(&config);
        let repository = Repository::of_remote(
            git.attempt(&["config", "--get", "remote.origin.url"])
                .await?
                .stdout
                .trim(),
        )?;
        let head = format!("{}:{}", repository.owner, branch.name);
        let client = self.github(repository).await?;
        client.require_token()?;

        let open = client
            .all_pages("pulls", &[("state", "open"), ("head", &head)])
            .await?;

        git.run(&[
            "push",
            "origin",
            &format!("{verified}:refs/heads/{}", branch.name),
        ])
        .await?;

        let proof = proof_section(&view, verified);
        let answer = match open.iter().find(|pull| {
            pull["head"]["ref"]
                .as_str()
                .is_none_or(|name| name == branch.name)
        }) {
            Some(pull) => {
                // What a person wrote around the table stays.
                let body = pull["body"].as_str().unwrap_or_default();
                let (before, rest) = body.split_once(PROOF_START).unwrap_or((body, ""));
                let after = rest.split_once(PROOF_END).map_or("", |(_, after)| after);
                let body = format!("{}\n\n{proof}{after}", before.trim_end());
                client
                    .call(
                        Method::PATCH,
                        &format!("pulls/{}", pull["number"].as_u64().unwrap_or_default()),
                        &[],
                        Some(json!({"body": body.trim()})),
                    )
                    .await?
            }
            None => {
                let title = view.title.as_deref().unwrap_or(id.as_str());
                client
                    .call(
                        Method::POST,
                        "pulls",
                        &[],
                        Some(json!({
                            "title": title,
                            "head": branch.name,
                            "base": branch.target,
                            "body": proof,
                        })),
                    )
                    .await?
            }
        };

        Ok(answer["html_url"].as_str().unwrap_or_default().to_owned())
    }
}

/// It stands between two marks, so that it can be replaced in a body that a person has edited.
fn proof_section(view: &IssueView, commit: &diablo_core::id::CommitId) -> String {
    let mut parts = vec![
        format!(
            "{PROOF_START}\n## Proof\n\nVerified by Diablo at {}.\n",
            commit.short()
        ),
        markdown::criteria(&view.criteria),
        markdown::list("Caveats", &view.caveats),
        markdown::list("Replaced checks", &view.replaced_checks),
        markdown::survivors(&view.survivors),
        markdown::list("Changed old tests", &view.changed_tests),
        format!("{ISSUE_TRAILER}: {}\n{PROOF_END}", view.issue),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
