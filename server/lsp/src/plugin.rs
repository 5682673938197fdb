//! The `diablo/…` requests, for what plugins show and LSP cannot.

use std::path::Path;

use diablo_conductor::{
    DiffScope, Error, IssueId, Issues, Listing, Project, Result, Review, Snapshots,
};
use lsp_types::Url;
use serde_json::{Value, json};

use crate::document::Key;
use crate::features::Request;
use crate::workspace::{Workspace, project_at};
use crate::{actions, follow};

const MOST_FILES: usize = 300;

fn named(params: &Value) -> Result<Key> {
    match (params["root"].as_str(), params["issue"].as_str()) {
        (Some(root), Some(issue)) => Ok(Key {
            project: project_at(Path::new(root)),
            id: IssueId::new(issue)?,
        }),
        _ => Err(Error::refused(
            "no issue was named",
            "Give `root` and `issue`.",
        )),
    }
}

pub fn issues(projects: Vec<Project>) -> Value {
    let listed = projects.iter().flat_map(|project| {
        Listing(project).list().into_iter().map(|summary| {
            let mut item = json!(summary);
            (item["root"], item["cost"]) =
                (json!(project.root()), json!(summary.usage.to_string()));
            item
        })
    });
    json!({
        "roots": projects.iter().map(Project::root).collect::<Vec<_>>(),
        "issues": listed.collect::<Vec<_>>(),
    })
}

/// Null for a document that belongs to no issue.
pub fn issue(workspace: &mut Workspace, params: &Value) -> Result<Value> {
    let key = match params["uri"].as_str() {
        Some(uri) => Url::parse(uri)
            .ok()
            .and_then(|uri| workspace.document(&uri)?.key().cloned()),
        None => Some(named(params)?),
    };
    let Some(key) = key else {
        return Ok(Value::Null);
    };

    follow::update(workspace, &key, false);
    let (issue, paths) = (workspace.issue(&key), key.project.paths(&key.id));
    let snapshot = workspace.followed[&key]
        .snapshot
        .as_ref()
        .map_err(Clone::clone)?;
    let view = snapshot.view(&issue);

    let mut answer = json!(view);
    answer["root"] = json!(key.project.root());
    answer["cost"] = json!(view.usage.to_string());
    let document = params["uri"]
        .as_str()
        .and_then(|uri| workspace.document(&Url::parse(uri).ok()?));
    answer["actions"] = json!(match document {
        Some(document) => Request::new(workspace, document).actions(),
        None => actions::offered(
            &key,
            snapshot,
            &issue,
            &view,
            workspace.followed[&key].tier(),
            false
        ),
    });
    answer["paths"] = json!({
        "plan": paths.plan(),
        "conversation": paths.conversation(),
        "progress": paths.progress(),
        "transcript": paths.transcript(),
        "worktree": paths.worktree(),
    });
    Ok(answer)
}

/// Both sides of each changed file, for the first [`MOST_FILES`] of them.
pub fn diff(params: &Value) -> Result<Value> {
    let Key { project, id } = named(params)?;
    if Snapshots(&project)
        .snapshot(&id)?
        .view(&Issues(&project).issue(&id)?)
        .branch
        .is_none()
    {
        return Ok(json!({"base": "", "head": "", "total": 0, "files": []}));
    }

    let scope = params["stage"]
        .as_u64()
        .map_or(DiffScope::Whole, |stage| DiffScope::Stage(stage as usize));
    let (base, head) = Review(&project).range_of(&id, scope)?;
    let changed = Review(&project).changed_files(&base, &head)?;

    let files = changed.iter().take(MOST_FILES).map(|path| {
        json!({
            "path": path,
            "before": Review(&project).file_at(&base, path),
            "after": Review(&project).file_at(&head, path),
        })
    });
    Ok(json!({
        "base": base,
        "head": head,
        "total": changed.len(),
        "files": files.collect::<Vec<_>>(),
    }))
}
