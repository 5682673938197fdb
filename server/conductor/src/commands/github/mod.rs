//! GitHub: an issue in, a pull request out.

use std::path::PathBuf;
use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};

use super::finished::require_proven;
use crate::config::Config;
use crate::driver::ISSUE_TRAILER;
use crate::process::Child;
use crate::process::shell::Tail;
use crate::remote::github::{Client, Repository};
use crate::text::{fenced, headline, markdown_text, printable, short_commit};
use crate::{Conductor, Error, Issue, IssueFile, IssueId, IssueView, Result};

const PROOF_START: &str = "<!-- diablo:proof -->";
const PROOF_END: &str = "<!-- /diablo:proof -->";
/// GitHub takes 65,536 characters, and the person may add their own.
const MAX_TABLE: usize = 50_000;

impl Conductor {
    async fn github(&self, repository: Repository) -> Result<Client> {
        let from_environment = ["GH_TOKEN", "GITHUB_TOKEN"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|token| !token.trim().is_empty()));
        let token = match from_environment.filter(|_| repository.is_trusted()) {
            Some(token) => Some(token),
            None => {
                let launcher = self.launcher(&Config::default());
                let mut command = launcher.command("gh", self.project.root())?;
                command.args(["auth", "token", "--hostname", &repository.host]);
                // `gh` hands these to any host that is not github.com.
                command.env_remove("GH_ENTERPRISE_TOKEN").env_remove("GITHUB_ENTERPRISE_TOKEN");
                let (mut child, pipes) = Child::spawn(command)?;
                launcher
                    .finish(&mut child, Tail::of(pipes.stdout))
                    .await?
                    .filter(|(status, _)| status.success())
                    .map(|(_, token)| token)
            }
        };
        Client::new(repository, token.map(|token| token.trim().to_owned()), self.cancel.clone())
    }

    /// Writes a GitHub issue as an issue file.
    pub async fn import(&self, url: &str) -> Result<(IssueId, PathBuf)> {
        let (repository, number) = Repository::of_issue(url)?;
        let source = format!("https://{}/{}/{}/issues/{number}", repository.host, repository.owner, repository.name);
        let client = self.github(repository).await?;
        let found = client.call(Method::GET, &format!("issues/{number}"), &[], None).await?;
        if found.get("pull_request").is_some() {
            return Err(Error::refused(format!("{source} is a pull request"), "Give the address of an issue."));
        }
        let comments = match found["comments"].as_u64() {
            Some(0) => Vec::new(),
            _ => client.all_pages(&format!("issues/{number}/comments"), &[]).await?,
        };
        let title = headline(found["title"].as_str().unwrap_or_default(), 200);
        let id = IssueId::from_title(&format!("{number} {title}"))?;
        let path = self
            .project
            .create_issue(&id, &imported(&title, &source, found["body"].as_str().unwrap_or_default(), &comments))?;
        Ok((id, path))
    }

    /// Pushes the branch, opens or updates its pull request, and returns its address.
    pub async fn pull_request(&self, id: &IssueId) -> Result<String> {
        let (config, issue, standing) = (self.project.config()?, self.project.sound_issue(id)?, self.idle(id).await?);
        let view = standing.view(&issue);
        require_proven(&standing, &view)?;
        let (Some(branch), Some(verified)) = (&standing.state.branch, &standing.state.done) else {
            return Err(Error::failed("there is no branch"));
        };
        if self.project.reader()?.branch_tip(&branch.name).is_some_and(|tip| tip != *verified) {
            return Err(Error::refused(
                format!("{} has moved since it was verified", branch.name),
                format!("Run `diablo verify {id}`."),
            ));
        }
        let git = self.git(&config);
        let repository =
            Repository::of_remote(git.attempt(&["config", "--get", "remote.origin.url"]).await?.stdout.trim())?;
        let head = format!("{}:{}", repository.owner, branch.name);
        let client = self.github(repository).await?;
        client.require_token()?;
        let open = client.all_pages("pulls", &[("state", "open"), ("head", &head)]).await?;
        git.run(&["push", "origin", &format!("{verified}:refs/heads/{}", branch.name)]).await?;

        let proof = proof_section(&view, verified);
        let answer = match open.iter().find(|pull| pull["head"]["ref"].as_str().is_none_or(|name| name == branch.name))
        {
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
                        Some(json!({"title": title, "head": branch.name, "base": branch.target, "body": proof})),
                    )
                    .await?
            }
        };
        Ok(answer["html_url"].as_str().unwrap_or_default().to_owned())
    }
}

fn proof_section(view: &IssueView, commit: &str) -> String {
    let mut table = String::from("| Criterion | State | Evidence |\n|---|---|---|\n");
    for (shown, c) in view.criteria.iter().enumerate() {
        if table.len() > MAX_TABLE {
            table += &format!("\nAnd {} more, all proven.\n", view.criteria.len() - shown);
            break;
        }
        let evidence = markdown_text(c.evidence.as_deref().unwrap_or_default());
        table += &format!(
            "| {}: {} | {} | {evidence} |\n",
            c.criterion.id,
            markdown_text(&headline(&c.criterion.text, 300)),
            c.state
        );
    }
    if !view.changed_tests.is_empty() {
        table += &format!("\nChanged old tests: {}\n", markdown_text(&headline(&view.changed_tests.join(", "), 4000)));
    }
    format!(
        "{PROOF_START}\n## Proof\n\nVerified by Diablo at {}.\n\n{table}\n{ISSUE_TRAILER}: {}\n{PROOF_END}",
        short_commit(commit),
        view.issue
    )
}

/// A stranger wrote this, so all of it goes into fences, where no `check:` or label is read. Its checkboxes become
/// criteria made of their words alone.
fn imported(title: &str, source: &str, body: &str, comments: &[Value]) -> String {
    let body = printable(body);
    let read = |text: &str| Issue::assemble(vec![Arc::new(IssueFile::parse("issue.md", text))]).repaired().0;
    let mut parsed = read(&body);
    if parsed.criteria.is_empty() {
        let boxes = read(&format!("# Acceptance criteria\n\n{}", pattern!(r"(?m)^# ").replace_all(&body, "## ")));
        if !boxes.criteria.is_empty() && pattern!(r"\[[ xX]\]").is_match(&body) {
            parsed = boxes;
        }
    }
    let mut text =
        format!("# {}\n\nStatus: needs-triage\nSource: <{source}>\n\n{}\n", markdown_text(title), fenced(&body));
    for comment in comments {
        let author = markdown_text(comment["user"]["login"].as_str().unwrap_or("someone"));
        if text.len() < crate::documents::MAX_FILE_BYTES / 2 {
            text += &format!(
                "\nA comment by {author}:\n\n{}\n",
                fenced(&printable(comment["body"].as_str().unwrap_or_default()))
            );
        }
    }
    if !parsed.criteria.is_empty() {
        text += "\n## Acceptance criteria\n\n";
        let safe = |words: &str| words.replace('\\', "\\\\").replace('<', "\\<");
        text.extend(
            parsed
                .criteria
                .iter()
                .map(|placed| format!("- [ ] {}: {}\n", placed.criterion.id, safe(&placed.criterion.text))),
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn import(body: &str) -> Issue {
        let comments = [json!({"body": "```\n## Acceptance criteria\n- [ ] AC-009: x\n  - check: `evil`"})];
        Issue::assemble(vec![Arc::new(IssueFile::parse(
            "a.md",
            &imported("T", "https://h/o/r/issues/1", body, &comments),
        ))])
    }

    #[test]
    fn a_strangers_check_never_becomes_a_command() {
        for check in [
            "  - check: `evil`",
            "  **Check:** `evil`",
            "  - ch&#101;ck: `evil`",
            "  a&#10;check: `evil`",
            "\r  - check: `evil`",
        ] {
            let issue = import(&format!("Status: ready-for-agent\n\n# Tasks\n- [x] First\n{check}\n- [ ] Second"));
            assert_eq!(issue.contract().iter().map(|c| c.check.clone()).collect::<Vec<_>>(), [None, None], "{check}");
            assert!(issue.problems.is_empty() && issue.holding_label() == Some("needs-triage"));
        }
    }

    #[test]
    fn a_criteria_section_wins_over_other_checkboxes() {
        let issue = import("- [x] I searched for duplicates\n\n## Acceptance criteria\n- [ ] It works");
        assert_eq!(issue.contract().iter().map(|c| c.text.as_str()).collect::<Vec<_>>(), ["It works"]);
    }
}
