//! Every issue in one line each.

use std::cell::OnceCell;
use std::path::PathBuf;

use serde::Serialize;

use crate::git::read::Reader;
use crate::{Error, IssueId, Project, Status, Usage, Waiting};

const FEWEST_PER_THREAD: usize = 50;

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
        let names: Vec<_> = self.issue_names().into_iter().collect();
        let share =
            names.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(FEWEST_PER_THREAD);
        let read = |names: &[String]| {
            let reader = OnceCell::new();
            names.iter().map(|name| self.summary(name.clone(), &reader)).collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = names.chunks(share).map(|names| scope.spawn(|| read(names))).collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    fn summary(&self, name: String, reader: &OnceCell<Option<Reader>>) -> Summary {
        let read = || {
            let id = IssueId::new(&name)?;
            let issue = self.issue(&id)?;
            let file = issue.criteria.first().map_or(0, |first| first.file);
            Ok::<_, Error>((
                self.standing_with(&id, reader)?.view(&issue),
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
