//! Every issue in one line each.

use std::cell::OnceCell;
use std::path::PathBuf;

use diablo_host::git::read::Reader;
use serde::Serialize;

use crate::store::issues::Issues;
use crate::views::snapshot::Snapshots;
use crate::{Doubt, IssueId, IssueView, Project, Result, Status, Usage, Waiting};

const FEWEST_PER_THREAD: usize = 50;

/// One row of the list of issues.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The name under `.scratch`, even if it cannot be an issue's.
    pub issue: String,
    pub title: Option<String>,
    pub status: Status,
    pub running: bool,
    pub waiting: Option<Waiting>,
    pub merged: bool,
    pub reverted: bool,
    pub headline: String,
    pub doubts: Vec<Doubt>,
    pub proven: usize,
    /// Those among them that rest on no model's word.
    pub measured: usize,
    pub total: usize,
    #[serde(flatten)]
    pub usage: Usage,
    /// The file to open.
    pub path: Option<PathBuf>,
}

impl Summary {
    fn urgency(&self) -> u8 {
        match self.status {
            Status::NeedsHuman | Status::InProgress if !self.running => 0,
            Status::Done if !self.merged && !self.doubts.is_empty() => 1,
            _ => 2,
        }
    }

    /// The headline, and for work that is done its first doubt.
    pub fn in_brief(&self) -> String {
        super::doubts::after(&self.headline, self.status, &self.doubts)
    }
}

part! {
    /// All the issues at a glance.
    pub Listing of Project
}

impl Listing<'_> {
    /// What needs a person comes first. An issue that cannot be read is listed with the reason.
    pub fn list(&self) -> Vec<Summary> {
        // An intake has no file at first, and a renamed issue leaves its run behind.
        let logged = std::fs::read_dir(self.state_folder())
            .into_iter()
            .flatten()
            .flatten();
        let logged = logged
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| IssueId::new(name).is_ok());
        let mut names = Issues(self).possible_names();
        names.extend(logged);
        let names: Vec<_> = names.into_iter().collect();
        let share = names
            .len()
            .div_ceil(std::thread::available_parallelism().map_or(1, usize::from))
            .max(FEWEST_PER_THREAD);
        let read = |names: &[String]| {
            let reader = OnceCell::new();
            names
                .iter()
                .filter_map(|name| self.summary(name.clone(), &reader))
                .collect::<Vec<_>>()
        };

        let mut all: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = names
                .chunks(share)
                .map(|names| scope.spawn(|| read(names)))
                .collect();
            threads
                .into_iter()
                .flat_map(|thread| {
                    thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        });
        all.sort_by_key(Summary::urgency);
        all
    }

    fn summary(&self, name: String, reader: &OnceCell<Option<Reader>>) -> Option<Summary> {
        self.read_summary(&name, reader).unwrap_or_else(|error| {
            Issues(self).holds_markdown(&name).then(|| Summary {
                issue: name,
                headline: error.cause,
                ..Summary::default()
            })
        })
    }

    /// None for a name with no markdown and nothing under way.
    fn read_summary(
        &self,
        name: &str,
        reader: &OnceCell<Option<Reader>>,
    ) -> Result<Option<Summary>> {
        let id = IssueId::new(name)?;
        let issue = Issues(self).issue(&id)?;
        let file = issue
            .files
            .get(issue.criteria.first().map_or(0, |first| first.file));
        let mut snapshot = Snapshots(self).snapshot_with(&id, reader)?;
        if snapshot.status() == Status::Done && !snapshot.merged {
            snapshot = Snapshots(self).completed(snapshot, reader)?;
        }
        let view = snapshot.view(&issue);
        let is_under_way =
            view.intake || view.running || (view.status != Status::Open && !view.merged);
        if file.is_none() && !is_under_way {
            return Ok(None);
        }

        let measured = view.count(crate::CriterionState::Measured);
        let (proven, total) = (view.proven(), view.criteria.len());
        let path = file.map(|file| self.root().join(file.name()));
        let IssueView {
            title,
            status,
            running,
            waiting,
            merged,
            reverted,
            headline,
            usage,
            doubts,
            ..
        } = view;

        Ok(Some(Summary {
            issue: name.into(),
            title,
            status,
            running,
            waiting,
            merged,
            reverted,
            headline,
            doubts,
            proven,
            measured,
            total,
            usage,
            path,
        }))
    }
}
