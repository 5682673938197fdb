//! Gathers what every actor reads, from the user's checkout, where no actor can have changed it.

use std::collections::HashSet;

use diablo_base::text::{bounded, headline};
use diablo_base::{CONFIG_FILE, pattern};
use diablo_core::config::Config;
use diablo_core::documents::specs::Layout;
use diablo_core::prompts::{Brief, Document, SKILLS};
use diablo_host::files::read_text;

use crate::store::secrets;
use crate::store::sources::Sources;
use crate::{Error, Issue, Project, Result, Topic};

pub(crate) struct Material {
    pub issue: Issue,
    pub brief: Brief,
}

impl Material {
    pub fn gather(project: &Project, config: &Config, issue: Issue) -> Result<Self> {
        secrets::require_none_in(project, config, &issue)?;
        let mut brief = Brief {
            constitution: constitution(project, config)?,
            issue: issue
                .files
                .iter()
                .map(|file| Document::new(file.name(), file.text()))
                .collect(),
            commands: config.verify.final_commands().to_vec(),
            protect: config.verify.protect.clone(),
            package: project.package().to_owned(),
            ..Brief::default()
        };
        if issue.is_spec() {
            let lines = issue.criteria.iter().map(|placed| {
                format!(
                    "- {} (line {}): {}\n",
                    placed.criterion.id,
                    placed.line,
                    headline(&placed.criterion.text, 160)
                )
            });
            brief.issue.push(Document::new(
                "the ids of its criteria",
                &lines.collect::<String>(),
            ));
            brief.background = background(project, &issue);
        }

        let folder = config
            .skills_dir
            .as_ref()
            .map(|folder| project.root().join(folder));
        if let Some(folder) = folder.as_ref().filter(|folder| !folder.is_dir()) {
            let cause = format!(
                "skillsDir is {}, and there is no such folder",
                project.display(folder)
            );
            return Err(
                Error::refused(cause, format!("Create it, or correct {CONFIG_FILE}."))
                    .about(Topic::Config),
            );
        }
        for (name, built_in) in SKILLS {
            let own = folder
                .as_ref()
                .map(|folder| read_text(&folder.join(name).join("SKILL.md")))
                .transpose()?
                .flatten();
            let text = Document::new(*name, own.as_deref().unwrap_or(built_in)).text;
            brief.skills.insert(
                name,
                pattern!(r"\A---\n(?s:.*?)\n---\n+")
                    .replace(&text, "")
                    .into_owned(),
            );
        }
        Ok(Self { issue, brief })
    }

    /// An issue marked `Kind: refactor` is planned with the refactoring skill.
    pub fn planning_skill(&self) -> &'static str {
        let is_refactor = self
            .brief
            .issue
            .iter()
            .any(|file| pattern!(r"(?mi)^kind: *refactor *$").is_match(&file.text));
        if is_refactor {
            "improve-codebase-architecture"
        } else {
            "master-plan"
        }
    }
}

/// A spec's plan, design and tasks, the nearest first and while there is room.
fn background(project: &Project, issue: &Issue) -> Vec<Document> {
    const ROOM: usize = 60_000;

    let layout = issue.files.first().and_then(|file| Layout::of(file.name()));
    let mut others = layout
        .map(|layout| Sources(project).spec_files(layout.source).1)
        .unwrap_or_default();
    others.sort_by_key(|path| {
        !["proposal.md", "plan.md", "design.md", "tasks.md"]
            .iter()
            .any(|name| path.ends_with(name))
    });

    let mut room = ROOM;
    let documents = others.iter().filter_map(|path| {
        let text = bounded(&read_text(path).ok()??, ROOM / 3);
        let shown = if text.len() <= room {
            text
        } else {
            format!("[not shown; it is at {}]", path.display())
        };
        room = room.saturating_sub(shown.len());
        Some(Document::new(project.display(path), &shown))
    });
    documents.collect()
}

fn constitution(project: &Project, config: &Config) -> Result<Vec<Document>> {
    let reader = project.reader()?;
    let read = |name: &str| -> Result<Option<Document>> {
        // A sparse checkout may leave the file off the disk.
        let sparse = || {
            reader
                .git_dir
                .join("info/sparse-checkout")
                .exists()
                .then(|| reader.text("HEAD", name))?
        };
        Ok(read_text(&project.root().join(name))?
            .or_else(sparse)
            .map(|text| Document::new(name, &text)))
    };
    let rules = match read("AGENTS.md")? {
        None => read("CLAUDE.md")?,
        found => found,
    };
    let at_top = ["AGENTS.md", "CLAUDE.md"]
        .into_iter()
        .filter(|_| !project.package().is_empty());
    let at_top = at_top.into_iter().find_map(|name| {
        Some(Document::new(
            name,
            &read_text(&project.top().join(name)).ok()??,
        ))
    });
    let mut documents: Vec<_> = at_top
        .into_iter()
        .chain(rules)
        .chain(read("CONTEXT.md")?)
        .collect();
    for name in &config.constitution.files {
        let cause = format!("constitution.files lists {name}, and there is no such file");
        documents.push(read(name)?.ok_or_else(|| {
            Error::refused(cause, format!("Create it, or correct {CONFIG_FILE}."))
                .about(Topic::Config)
        })?);
    }
    let mut seen = HashSet::new();
    documents.retain(|document| !document.text.is_empty() && seen.insert(document.text.clone()));
    Ok(documents)
}
