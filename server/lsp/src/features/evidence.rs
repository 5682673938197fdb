//! Hover and go-to-definition: from a criterion to its proof, and from a plan to the criterion.

use diablo_conductor::{
    CriterionId, CriterionState, CriterionView, IssueView, Side, markdown_text,
};
use lsp_types::{
    GotoDefinitionResponse, Hover, HoverContents, Location, MarkupContent, MarkupKind, Position,
    Range, Url,
};

use super::Request;
use crate::document::{Key, Kind};

/// The criterion on this line of an issue, or whose id is under the cursor in another document.
fn criterion_at<'a>(request: &'a Request, position: Position) -> Option<&'a CriterionView> {
    if let Some((_, shown)) = request
        .criteria()
        .find(|(placed, _)| placed.line == position.line.saturating_add(1))
    {
        return Some(shown);
    }

    let text = &request.document.text;
    let line = text.line(position.line);
    let column = text.offset(position) - line.start;
    let known: Vec<_> = request
        .issue
        .criteria
        .iter()
        .map(|placed| placed.criterion.id)
        .collect();
    let (_, id) = CriterionId::mentions_among(&text.content[line], &known)
        .find(|(span, _)| (span.start..=span.end).contains(&column))?;
    request
        .view
        .as_ref()?
        .criteria
        .iter()
        .find(|shown| shown.criterion.id == id)
}

/// A criterion tells of its proof, and the title tells of the run.
pub fn hover(request: &Request, position: Position) -> Option<Hover> {
    let markdown = request.workspace.editor.abilities.markdown_hover;
    let criterion = criterion_at(request, position);
    let (title, facts) = match criterion {
        Some(shown) => about_criterion(shown),
        None if position.line == request.title().start.line => about_run(request.view.as_ref()?),
        None => return None,
    };

    let paragraphs = facts
        .iter()
        .map(|fact| if markdown { inert(fact) } else { fact.clone() });
    let title = if markdown {
        format!("**{}**", markdown_text(&title))
    } else {
        title
    };

    let value = [title]
        .into_iter()
        .chain(paragraphs)
        .chain(criterion.and_then(|shown| artifacts(request, shown)))
        .collect::<Vec<_>>()
        .join("\n\n");
    let kind = if markdown {
        MarkupKind::Markdown
    } else {
        MarkupKind::PlainText
    };
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind, value }),
        range: None,
    })
}

/// Markdown that shows these words as they are. Only simple code spans keep their meaning.
fn inert(words: &str) -> String {
    match words.contains('\n') {
        true => diablo_conductor::fenced(words),
        false => diablo_conductor::markdown_with_code(words),
    }
}

fn about_criterion(shown: &CriterionView) -> (String, Vec<String>) {
    let places = shown
        .citations
        .iter()
        .map(|cited| format!("`{}:{}`", cited.path, cited.line));
    let places: Vec<_> = places
        .filter(|place| {
            shown
                .evidence
                .as_ref()
                .is_none_or(|words| !words.contains(place))
        })
        .collect();

    let facts = [
        Some(shown.criterion.text.clone()),
        Some(meaning(shown)),
        shown
            .criterion
            .check
            .as_ref()
            .map(|check| format!("Its check: `{check}`")),
        Some(
            shown
                .evidence
                .as_ref()
                .map_or("Not verified yet.".into(), |evidence| {
                    format!("Evidence: {evidence}")
                }),
        ),
        (!places.is_empty()).then(|| format!("Cites {}", places.join(", "))),
        shown.commit.as_ref().map(|commit| {
            format!(
                "{} at `{}`",
                if shown.state.is_proven() {
                    "Verified"
                } else {
                    "Last judged"
                },
                commit.get(..8).unwrap_or(commit)
            )
        }),
        (!shown.changed_since_merge.is_empty()).then(|| {
            format!(
                "Changed since the merge: {}",
                shown.changed_since_merge.join(", ")
            )
        }),
    ];

    (
        format!("{}: {}", shown.criterion.id, shown.label()),
        facts.into_iter().flatten().collect(),
    )
}

fn meaning(shown: &CriterionView) -> String {
    let state = match shown.state {
        CriterionState::Open => "Open: nothing has been run for it.",
        CriterionState::Measured => "Measured: Diablo ran a test for it, which passed.",
        CriterionState::Attested => "Attested: a model says that it holds, and no test shows it.",
        CriterionState::Accepted => "Accepted: a person vouched for it.",
        CriterionState::Missing => "Missing: it does not hold, or nothing shows that it does.",
        CriterionState::Stale => {
            "Stale: it, or the code that it rests on, changed after the proof."
        }
    };
    let strength = match shown.pinned {
        Some(true) => " The test caught a wrong version of the change.",
        Some(false) => " The test also passes when the change is made wrong.",
        None => "",
    };
    format!("{state}{strength}")
}

/// What the check left on the base, beside what it left after the work.
fn artifacts(request: &Request, shown: &CriterionView) -> Option<String> {
    let root = request
        .document
        .key()
        .filter(|_| !shown.artifacts.is_empty())?
        .project
        .root();
    if !request.workspace.editor.abilities.markdown_hover {
        return Some(
            shown
                .artifacts
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join("\n"),
        );
    }

    let cell = |side| {
        let links = shown
            .artifacts
            .iter()
            .filter(|one| one.at == side)
            .filter_map(|one| {
                let (file, picture) = (
                    root.join(&one.path),
                    if one.is_picture() { "!" } else { "" },
                );
                let name = markdown_text(&file.file_name()?.to_string_lossy());
                let address = Url::from_file_path(&file)
                    .ok()?
                    .as_str()
                    .replace('|', "%7C");
                Some(format!("{picture}[{name}](<{address}>)"))
            });
        links.collect::<Vec<_>>().join(" ")
    };
    Some(format!(
        "| Before | After |\n|---|---|\n| {} | {} |",
        cell(Side::Base),
        cell(Side::Head)
    ))
}

fn about_run(view: &IssueView) -> (String, Vec<String>) {
    let facts = [
        view.halt.as_ref().map(|halt| halt.detail.clone()),
        view.merge_failure.as_ref().map(ToString::to_string),
        view.gate
            .as_ref()
            .map(|gate| format!("{}\n\n{}", gate.diffstat, gate.verdict)),
        view.branch
            .as_ref()
            .zip(view.tier)
            .map(|(branch, tier)| format!("Branch `{branch}`, tier {tier}")),
        view.doubts
            .iter()
            .map(|doubt| doubt.text.clone())
            .reduce(|all, next| format!("{all}\n{next}")),
        (!view.changed_tests.is_empty())
            .then(|| format!("Changed old tests: {}", view.changed_tests.join(", "))),
    ];
    (
        view.headline.clone(),
        facts
            .into_iter()
            .flatten()
            .filter(|fact| !fact.is_empty())
            .collect(),
    )
}

/// From a criterion's own line to what it cites, and from any mention to the criterion.
pub fn definition(request: &Request, position: Position) -> Option<GotoDefinitionResponse> {
    if let Kind::Transcript(key) = &request.document.kind {
        return file_at(request, key, position).map(GotoDefinitionResponse::Scalar);
    }

    let (shown, key) = (criterion_at(request, position)?, request.document.key()?);
    let location = |path: std::path::PathBuf, line: u32| {
        let start = Position::new(line.saturating_sub(1), 0);
        Some(Location::new(
            request.workspace.uri(&path)?,
            Range::new(start, start),
        ))
    };

    let is_on_it = matches!(request.document.kind, Kind::Issue(_))
        && shown.line == position.line.saturating_add(1);
    if !is_on_it {
        return location(key.project.root().join(&shown.file), shown.line)
            .map(GotoDefinitionResponse::Scalar);
    }

    let paths = key.project.paths(&key.id);
    let folder = if request.view.as_ref()?.has_worktree {
        paths.worktree()
    } else {
        key.project.root()
    };
    Some(GotoDefinitionResponse::Array(
        shown
            .citations
            .iter()
            .filter_map(|cited| location(folder.join(&cited.path), cited.line))
            .collect(),
    ))
}

/// The worktree's file whose path, with or without a line, is under the cursor.
fn file_at(request: &Request, key: &Key, position: Position) -> Option<Location> {
    let text = &request.document.text;
    let (line, cursor) = (text.line(position.line), text.offset(position));
    let is_edge = |c: char| c.is_whitespace() || "`'\"(),;<>".contains(c);
    let before = text.content[line.start..cursor].rsplit(is_edge).next()?;
    let word = format!(
        "{before}{}",
        text.content[cursor..line.end].split(is_edge).next()?
    )
    .replace('\\', "");

    let mut parts = word.trim_end_matches('.').split(':');
    let worktree = key.project.paths(&key.id).worktree().to_owned();
    let path = worktree.join(parts.next()?).canonicalize().ok();
    let path = path.filter(|path| path.is_file() && path.starts_with(&worktree))?;
    let line = parts
        .next()
        .and_then(|line| line.parse::<u32>().ok())
        .unwrap_or(1);

    let start = Position::new(line.saturating_sub(1), 0);
    Some(Location::new(
        request.workspace.uri(&path)?,
        Range::new(start, start),
    ))
}
