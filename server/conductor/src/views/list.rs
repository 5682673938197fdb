//! Every issue in one line each.

use std::path::PathBuf;

use serde::Serialize;

use crate::{Error, IssueId, Project, Status, Usage, Waiting};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The name under `.scratch`, even if it cannot be an issue's.
    pub issue: String,
    pub title: Option<String>,
    pub status: Status,
    pub running: bool,
    pub waiting: Option<Waiting>,
    pub merged: bool,
    pub headline: String,
    pub proven: usize,
    pub total: usize,
    #[serde(flatten)]
    pub usage: Usage,
    /// The file to open.
    pub path: Option<PathBuf>,
}

impl Project {
    /// An issue that cannot be read is listed with the reason.
    pub fn list(&self) -> Vec<Summary> {
        self.issue_names().into_iter().map(|name| self.summary(name)).collect()
    }

    fn summary(&self, name: String) -> Summary {
        let read = || {
            let id = IssueId::new(&name)?;
            let issue = self.issue(&id)?;
            let file = issue.criteria.first().map_or(0, |first| first.file);
            Ok::<_, Error>((
                self.standing(&id)?.view(&issue),
                issue.files.get(file).map(|file| self.root().join(file.name())),
            ))
        };
        match read() {
            Ok((view, path)) => {
                let (proven, total) = (view.proven(), view.criteria.len());
                let crate::IssueView { title, status, running, waiting, merged, headline, usage, .. } = view;
                Summary { issue: name, title, status, running, waiting, merged, headline, proven, total, usage, path }
            }
            Err(error) => {
                let (title, status, running, waiting, merged, proven, total, usage, path) = Default::default();
                Summary {
                    issue: name,
                    title,
                    status,
                    running,
                    waiting,
                    merged,
                    headline: error.cause,
                    proven,
                    total,
                    usage,
                    path,
                }
            }
        }
    }
}
