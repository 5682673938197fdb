//! What a spec's path says of it.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    SpecKit,
    Kiro,
    OpenSpec,
    Backlog,
}

/// The spec that a file of criteria belongs to, as its path tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout<'a> {
    pub format: Format,
    /// Its folder, or a task's own file.
    pub source: &'a str,
    /// The folder's name, or a task's id.
    pub name: &'a str,
    pub is_archived: bool,
}

impl<'a> Layout<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let forms = [
            (
                Format::OpenSpec,
                pattern!(r"^((?:.*/)?openspec/changes/(?:archive/)?([^/]+))/specs/.+\.md$"),
            ),
            (
                Format::Kiro,
                pattern!(r"^((?:.*/)?\.kiro/specs/(?:.*/)?([^/]+))/(?:requirements|bugfix)\.md$"),
            ),
            (
                Format::Backlog,
                pattern!(
                    r"^((?:.*/)?\.?backlog/(?:archive/)?(?:tasks|completed|drafts)/([^/ ]+-[0-9.]*[0-9])(?: [^/]*)?\.md)$"
                ),
            ),
            (
                Format::SpecKit,
                pattern!(r"^((?:.*/)?specs/(?:.*/)?([^/]+))/spec\.md$"),
            ),
        ];
        if path.starts_with(".scratch/") || path.contains("openspec/specs/") {
            return None;
        }

        forms.into_iter().find_map(|(format, form)| {
            let found = form.captures(path)?;
            let source = found.get(1)?.as_str();
            let is_archived =
                pattern!(r"(?i)/_?(?:archived?|completed|drafts|done)/").is_match(source);
            Some(Self {
                format,
                source,
                name: found.get(2)?.as_str(),
                is_archived,
            })
        })
    }
}
