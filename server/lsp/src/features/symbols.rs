//! Titles, criteria and stages, in a document and across the workspace.

#![allow(
    deprecated,
    reason = "lsp-types requires its deprecated `deprecated` field"
)]

use diablo_conductor::Issues;
use diablo_conductor::{Placed, Project};
use lsp_types::{
    DocumentSymbol, DocumentSymbolResponse, Location, Position, Range, SymbolInformation,
    SymbolKind, Url,
};

use super::Request;
use crate::document::Kind;

const MOST_FOUND: usize = 500;

fn flat(
    name: String,
    kind: SymbolKind,
    location: Location,
    container_name: Option<String>,
) -> SymbolInformation {
    SymbolInformation {
        name,
        kind,
        location,
        container_name,
        tags: None,
        deprecated: None,
    }
}

fn label(placed: &Placed) -> String {
    format!("{}: {}", placed.criterion.id, placed.criterion.text)
}

/// Nested under the title if the editor can show that, and otherwise flat.
pub fn in_document(request: &Request) -> Option<DocumentSymbolResponse> {
    let (document, text) = (request.document, &request.document.text);
    let symbol = |name: String, kind, range, detail| DocumentSymbol {
        name,
        kind,
        range,
        selection_range: range,
        detail,
        children: None,
        tags: None,
        deprecated: None,
    };

    let parts: Vec<_> = match document.kind {
        Kind::Plan(_) => {
            let stages = request.plan().stages.into_iter().zip(1..);
            stages
                .map(|(stage, n): (_, u32)| {
                    symbol(
                        format!("Stage {n} - {}", stage.title),
                        SymbolKind::MODULE,
                        text.range(&stage.span),
                        None,
                    )
                })
                .collect()
        }
        _ => request
            .criteria()
            .map(|(placed, shown)| {
                symbol(
                    label(placed),
                    SymbolKind::PROPERTY,
                    text.range(&placed.span),
                    Some(shown.state.to_string()),
                )
            })
            .collect(),
    };

    let heading = document
        .parsed
        .as_ref()
        .and_then(|file| file.title())
        .filter(|(title, _)| !title.is_empty());
    let title =
        heading.map(|(title, _)| symbol(title.to_owned(), SymbolKind::FILE, request.title(), None));

    Some(
        match (request.workspace.editor.abilities.nested_symbols, title) {
            (true, Some(title)) => DocumentSymbolResponse::Nested(vec![DocumentSymbol {
                range: text.range(&(0..text.content.len())),
                children: Some(parts),
                ..title
            }]),
            (true, None) => DocumentSymbolResponse::Nested(parts),
            (false, title) => {
                let all = title.into_iter().chain(parts).map(|part| {
                    flat(
                        part.name,
                        part.kind,
                        Location::new(document.uri.clone(), part.range),
                        None,
                    )
                });
                DocumentSymbolResponse::Flat(all.collect())
            }
        },
    )
}

/// A symbol matches when its name holds every word of the query, in any case.
pub fn in_projects(projects: &[Project], query: &str) -> Vec<SymbolInformation> {
    let query = query.to_lowercase();
    let issues = projects.iter().flat_map(|project| {
        Issues(project)
            .issue_ids()
            .into_iter()
            .filter_map(move |id| Some((project, Issues(project).issue(&id).ok()?, id)))
    });

    let symbols = issues.flat_map(|(project, issue, id)| {
        let at = |file: usize, line: u32| {
            let start = Position::new(line - 1, 0);
            Some(Location::new(
                Url::from_file_path(project.root().join(issue.files[file].name())).ok()?,
                Range::new(start, start),
            ))
        };

        let titles = issue.files.iter().enumerate().filter_map(|(index, file)| {
            let name = file
                .title()
                .map_or_else(|| id.to_string(), |(title, _)| format!("{id}: {title}"));
            Some(flat(name, SymbolKind::FILE, at(index, 1)?, None))
        });

        let criteria = issue.criteria.iter().filter_map(|placed| {
            Some(flat(
                label(placed),
                SymbolKind::PROPERTY,
                at(placed.file, placed.line)?,
                Some(id.to_string()),
            ))
        });

        titles.chain(criteria).collect::<Vec<_>>()
    });

    symbols
        .filter(|symbol| {
            query
                .split_whitespace()
                .all(|word| symbol.name.to_lowercase().contains(word))
        })
        .take(MOST_FOUND)
        .collect()
}
