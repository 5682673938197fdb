//! A new issue for the criteria that a merged one has gained.

use std::path::PathBuf;

use diablo_conductor::{Authoring, IssueId, Issues, Result, markdown_with_code};

use crate::document::Key;
use crate::workspace::Workspace;

/// Returns its file, which is left as it is if it exists.
pub fn write(workspace: &Workspace, key: &Key) -> Result<PathBuf> {
    let title = format!("{} follow-up", key.id);
    if let Some(path) = Issues(&key.project)
        .issue_paths(&IssueId::from_title(&title)?)?
        .pop()
    {
        return Ok(path);
    }

    let view = workspace.view(key, &workspace.issue(key));
    let criteria = view.iter().flat_map(|view| &view.criteria);
    let mut text = format!("# {title}\n\n## Acceptance criteria\n\n");
    for shown in criteria.filter(|shown| !shown.state.is_proven()) {
        let criterion = &shown.criterion;
        text += &format!(
            "- [ ] {}: {}\n",
            criterion.id,
            markdown_with_code(&criterion.text)
        );
        if let Some(check) = &criterion.check {
            let (open, close) = if check.contains('`') {
                ("`` ", " ``")
            } else {
                ("`", "`")
            };
            text += &format!("  - check: {open}{check}{close}\n");
        }
    }
    Authoring(&key.project)
        .import_text(&text, None)
        .map(|(_, path)| path)
}
