//! A proven branch as a pull request.

use diablo_base::{Action, hint};
use diablo_core::config::commit_message::ISSUE_TRAILER;
use reqwest::Method;
use serde_json::json;

use crate::commands::finished::require_proven;
use crate::commands::github::Login;
use crate::commands::github::push::Push;
use crate::commands::github::remotes::Remotes;
use crate::store::issues::Issues;
use crate::store::secrets;
use crate::views::markdown;
use crate::{Conductor, Entry, Error, IssueId, IssueView, Result, Update};

const PROOF_START: &str = "<!-- diablo:proof -->";
const PROOF_END: &str = "<!-- /diablo:proof -->";

part! {
    /// Opens pull requests.
    pub Publishing of Conductor
}

impl Publishing<'_> {
    /// Pushes the branch, opens or updates its pull request, and returns its address.
    pub async fn pull_request(&self, id: &IssueId) -> Result<String> {
        let (config, issue, snapshot) = (
            self.config()?,
            Issues(&self.project).sound_issue(id)?,
            self.idle(id).await?,
        );
        let view = snapshot.view(&issue);
        snapshot.require_a_branch_of_commits()?;
        require_proven(&snapshot, &view)?;

        let (Some(branch), Some(verified)) =
            (&snapshot.state.work.branch, snapshot.state.lifecycle.done())
        else {
            return Err(Error::failed("there is no branch"));
        };
        let reader = self.project.reader()?;
        let tip = reader.branch_tip(&branch.name).unwrap_or(verified.clone());
        if !reader.is_ancestor(verified, &tip) {
            return Err(Error::refused(
                format!("{} has moved since it was verified", branch.name),
                hint!(id, "Use ", Action::Verify, "."),
            ));
        }
        crate::driver::merge::require_nothing_dropped(&reader, branch, &tip, id)?;
        let unjudged = reader.subjects(verified, &tip);
        for commit in &unjudged {
            (self.observer)(Update::Logged(Entry::warning(format!(
                "Unjudged, because it was committed after the proof: {commit}"
            ))));
        }

        self.require_sandbox(&config).await?;
        let git = self.git(&config);
        let remote = reader
            .setting("remote.pushDefault")
            .unwrap_or("origin".into());
        let own = Remotes(self).repository_of(&git, &remote).await?;
        let head = format!("{}:{}", own.owner, branch.name);
        let upstream = Remotes(self).upstream_of(&git, &own).await?;
        let from = if upstream.is_some() {
            &head
        } else {
            &branch.name
        };
        let client = Login(self).github(upstream.unwrap_or(own)).await?;
        client.require_token()?;

        let open = client
            .all_pages("pulls", &[("state", "open"), ("head", &head)])
            .await?;

        Push(self)
            .push(&snapshot, &config, &remote, branch, &tip)
            .await?;

        let secrets = secrets::gather(&self.project, &config);
        let proof = proof_section(&view, &self.project.qualified(id), verified, &unjudged);
        let proof = secrets.mask(&proof);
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
                            "title": secrets.mask(title),
                            "head": from,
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
fn proof_section(
    view: &IssueView,
    name: &IssueId,
    commit: &diablo_base::id::CommitId,
    unjudged: &[String],
) -> String {
    let mut parts = vec![
        format!(
            "{PROOF_START}\n## Proof\n\nVerified by Diablo at {}, {}.\n",
            commit.short(),
            if view.confined == Some(true) {
                "in its sandbox"
            } else {
                "with no sandbox"
            }
        ),
        markdown::criteria(&view.criteria),
        markdown::list(
            "Unjudged, because they were committed after the proof",
            unjudged,
        ),
        markdown::counterexamples(&view.counterexamples),
        markdown::list("Caveats", &view.caveats),
        markdown::list("Replaced checks", &view.replaced_checks),
        markdown::survivors(&view.survivors),
        markdown::list(
            "Changed behaviour",
            view.changed_behaviour.iter().map(ToString::to_string),
        ),
        markdown::list("Changed old tests", &view.changed_tests),
        format!("{ISSUE_TRAILER}: {name}\n{PROOF_END}"),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
