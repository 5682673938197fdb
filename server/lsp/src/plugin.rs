//! The `diablo/…` requests, for what plugins show and LSP cannot.

use std::path::Path;

use diablo_conductor::{
    Comparison, Conductor, DiffScope, Diffs, Error, IssueId, Listing, Project, Result, Topic,
};
use lsp_types::Url;
use serde_json::{Value, json};

use crate::document::Key;
use crate::features::Request;
use crate::workspace::{Workspace, project_at};
use crate::{follow, offers};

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
            item["brief"] = json!(summary.in_brief());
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
    answer["marks"] = json!(view.marks());
    answer["brief"] = json!(view.in_brief());
    answer["root"] = json!(key.project.root());
    answer["cost"] = json!(view.usage.to_string());
    let document = params["uri"]
        .as_str()
        .and_then(|uri| workspace.document(&Url::parse(uri).ok()?));
    answer["actions"] = json!(match document {
        Some(document) => Request::new(workspace, document).actions(),
        None => offers::offered(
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

/// Both sides of each changed file.
pub async fn diff(params: &Value) -> Result<Value> {
    let Key { project, id } = named(params)?;
    let scope = match params["stage"].as_u64() {
        Some(stage) => DiffScope::Stage(stage as usize),
        None if params["sinceReview"] == true => DiffScope::SinceReview,
        None => DiffScope::Whole,
    };
    match Diffs(&Conductor::new(project, |_| {}))
        .compare(&id, scope)
        .await
    {
        Err(error) if error.topic == Some(Topic::NoBranchYet) => Ok(json!(Comparison::default())),
        compared => compared.map(|compared| json!(compared)),
    }
}
