//! A GitHub issue as an issue file.

use std::path::PathBuf;
use std::sync::Arc;

use diablo_base::pattern;
use diablo_base::text::{fenced, headline, markdown_text, printable};
use reqwest::Method;
use serde_json::Value;

use crate::commands::authoring::Authoring;
use crate::commands::github::Login;
use crate::remote::github::Repository;
use crate::{Conductor, Error, Issue, IssueFile, IssueId, Result};

part! {
    /// Takes in an issue of GitHub's.
    pub Import of Conductor
}

impl Import<'_> {
    /// Writes a GitHub issue as an issue file.
    pub async fn import(&self, url: &str) -> Result<(IssueId, PathBuf)> {
        let (repository, number) = Repository::of_issue(url)?;
        let source = format!(
            "https://{}/{}/{}/issues/{number}",
            repository.host, repository.owner, repository.name
        );

        let client = Login(self).github(repository).await?;
        let found = client
            .call(Method::GET, &format!("issues/{number}"), &[], None)
            .await?;
        if found.get("pull_request").is_some() {
            return Err(Error::refused(
                format!("{source} is a pull request"),
                "Give the address of an issue.",
            ));
        }

        let comments = match found["comments"].as_u64() {
            Some(0) => Vec::new(),
            _ => {
                client
                    .all_pages(&format!("issues/{number}/comments"), &[])
                    .await?
            }
        };

        let title = headline(found["title"].as_str().unwrap_or_default(), 200);
        let id = IssueId::from_title(&format!("{number} {title}"))?;
        let path = Authoring(&self.project).create_issue(
            &id,
            &imported(
                &title,
                &source,
                found["body"].as_str().unwrap_or_default(),
                &comments,
            ),
        )?;
        Ok((id, path))
    }
}

/// A stranger wrote this, so all of it goes into fences, where no `check:` or label is read. Its
/// checkboxes become criteria made of their words alone.
fn imported(title: &str, source: &str, body: &str, comments: &[Value]) -> String {
    let body = printable(body);
    let read = |text: &str| {
        Issue::assemble(vec![Arc::new(IssueFile::parse("issue.md", text))])
            .repaired()
            .0
    };

    let mut parsed = read(&body);
    if parsed.criteria.is_empty() {
        let boxes = read(&format!(
            "# Acceptance criteria\n\n{}",
            pattern!(r"(?m)^# ").replace_all(&body, "## ")
        ));
        if !boxes.criteria.is_empty() && pattern!(r"\[[ xX]\]").is_match(&body) {
            parsed = boxes;
        }
    }

    let mut text = format!(
        "# {}\n\nStatus: needs-triage\nSource: <{source}>\n\n{}\n",
        markdown_text(title),
        fenced(&body)
    );
    for comment in comments {
        let author = markdown_text(comment["user"]["login"].as_str().unwrap_or("someone"));
        if text.len() < diablo_base::MAX_FILE_BYTES / 2 {
            text += &format!(
                "\nA comment by {author}:\n\n{}\n",
                fenced(&printable(comment["body"].as_str().unwrap_or_default()))
            );
        }
    }

    if !parsed.criteria.is_empty() {
        text += "\n## Acceptance criteria\n\n";
        let safe = |words: &str| words.replace('\\', "\\\\").replace('<', "\\<");
        text.extend(parsed.criteria.iter().map(|placed| {
            format!(
                "- [ ] {}: {}\n",
                placed.criterion.id,
                safe(&placed.criterion.text)
            )
        }));
    }

    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn import(body: &str) -> Issue {
        let comments =
            [json!({"body": "```\n## Acceptance criteria\n- [ ] AC-009: x\n  - check: `evil`"})];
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
            let issue = import(&format!(
                "Status: ready-for-agent\n\n# Tasks\n- [x] First\n{check}\n- [ ] Second"
            ));
            assert_eq!(
                issue
                    .contract()
                    .iter()
                    .map(|c| c.check.clone())
                    .collect::<Vec<_>>(),
                [None, None],
                "{check}"
            );
            assert!(
                issue
                    .problems
                    .iter()
                    .all(|problem| problem.code == "ac-bad-check" && !problem.is_error())
            );
            assert_eq!(issue.holding_label(), Some("needs-triage"));
        }
    }

    #[test]
    fn a_criteria_section_wins_over_other_checkboxes() {
        let issue =
            import("- [x] I searched for duplicates\n\n## Acceptance criteria\n- [ ] It works");
        assert_eq!(
            issue
                .contract()
                .iter()
                .map(|c| c.text.as_str())
                .collect::<Vec<_>>(),
            ["It works"]
        );
    }
}
