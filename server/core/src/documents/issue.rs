//! An issue: the criteria of all its files, with ids that are unique across them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use diablo_base::text::fingerprint;
use serde::{Deserialize, Serialize};

use super::MAX_CRITERIA;
use super::issue_file::{Entry, IssueFile, Label};
use super::problem::{Edit, Fix, Problem, Source};
use super::specs::{Format, Layout};
use crate::CriterionId;

/// The triage label of an issue that an agent may take.
pub const READY: &str = "ready-for-agent";

/// What a criterion says, wherever it stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    pub id: CriterionId,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
}

impl Criterion {
    pub fn new(id: CriterionId, text: &str, check: Option<&str>) -> Self {
        Self {
            id,
            text: text.to_owned(),
            check: check.map(str::to_owned),
        }
    }

    /// Changes with the wording or the check. A proof holds for one fingerprint.
    pub fn fingerprint(&self) -> String {
        fingerprint(&format!(
            "{}\n{}",
            self.text,
            self.check.as_deref().unwrap_or_default()
        ))
    }
}

/// A criterion and where it stands.
#[derive(Debug, Clone)]
pub struct Placed {
    pub criterion: Criterion,
    /// An index into the issue's files.
    pub file: usize,
    /// Its first line.
    pub span: Range<usize>,
    pub line: u32,
    /// Some tools' criteria have none.
    checkbox: Option<Range<usize>>,
}

impl Placed {
    fn of(entry: &Entry, id: CriterionId, file: usize, source: &Source) -> Self {
        Self {
            criterion: Criterion::new(id, &entry.text, entry.check.as_deref()),
            file,
            span: entry.span.clone(),
            line: source.line_at(entry.span.start),
            checkbox: entry.checkbox.clone(),
        }
    }
}

/// What its files say together, with every problem found in them.
#[derive(Debug, Clone)]
pub struct Issue {
    pub files: Vec<Arc<IssueFile>>,
    pub criteria: Vec<Placed>,
    pub problems: Vec<Problem>,
    highest_id: u32,
}

impl Issue {
    /// All that the person wrote, but for the checks.
    pub fn prose(&self) -> String {
        let text: Vec<_> = self.files.iter().map(|file| file.text()).collect();
        let checks = self
            .criteria
            .iter()
            .flat_map(|placed| &placed.criterion.check);
        checks.fold(text.join("\n"), |text, check| text.replace(check, ""))
    }

    /// Only an entry with a checkbox, words and a well-formed id of its own becomes a criterion.
    pub fn assemble(files: Vec<Arc<IssueFile>>) -> Self {
        let entries = || {
            files
                .iter()
                .enumerate()
                .flat_map(|(at, file)| file.entries.iter().map(move |e| (at, e)))
        };
        let typed = |at: usize, entry: &Entry| &files[at].text()[entry.id_span.clone()];
        let ids = || {
            entries().filter_map(|(at, e)| {
                Some((CriterionId::parse_numbered(typed(at, e))?, typed(at, e)))
            })
        };

        let mut taken: HashSet<_> = ids()
            .filter(|(id, typed)| id.to_string() == *typed)
            .map(|(id, _)| id)
            .collect();
        let highest_id = ids()
            .filter_map(|(id, _)| id.number())
            .filter(|n| *n < 1_000_000)
            .max()
            .unwrap_or(0);
        let mut fresh = (highest_id + 1..).map(CriterionId::numbered);
        let has_checkboxes = entries().any(|(_, entry)| entry.checkbox.is_some());

        let mut problems: Vec<_> = files
            .iter()
            .flat_map(|file| file.problems.clone())
            .collect();
        let mut criteria: Vec<Placed> = Vec::new();
        let mut first_use = HashMap::new();
        for (count, (at, entry)) in entries().enumerate() {
            let source = &files[at].source;
            let error = |code, message: &str| source.error(code, entry.span.clone(), message);
            if count == MAX_CRITERIA {
                let message = format!(
                    "an issue holds at most {MAX_CRITERIA} criteria. Split it into several."
                );
                problems.push(error("too-many-criteria", &message));
                break;
            }

            if let Some(word) = &entry.given_id {
                let id = CriterionId::unique(word, |id| taken.insert(id));
                criteria.push(Placed::of(entry, id, at, source));
                continue;
            }

            let typed = typed(at, entry);
            let parsed = CriterionId::parse_numbered(typed);
            let mut new_id = || {
                parsed
                    .filter(|id| taken.insert(*id))
                    .or_else(|| fresh.next())
                    .expect("ids never end")
            };

            let Some(checkbox) = entry.checkbox.clone() else {
                let marker =
                    pattern!(r"^(?:[-*+]|[0-9]+[.)])?\s*").find(&source.text[entry.span.clone()]);
                let start = entry.span.start + marker.map_or(0, |marker| marker.len());
                let id = if typed.is_empty() {
                    format!("{}: ", new_id())
                } else {
                    String::new()
                };
                let message = "this item has no checkbox, so it is not a criterion. \
                     Write it as `- [ ] AC-001: text`.";
                let problem = error("ac-no-checkbox", message).fixed_by(
                    "Make it a criterion",
                    Edit::insert(start, format!("[ ] {id}")),
                );
                problems.push(if typed.is_empty() && has_checkboxes {
                    problem.warning()
                } else {
                    problem
                });
                continue;
            };

            let id = match parsed.filter(|id| id.to_string() == typed) {
                Some(id) if !first_use.contains_key(&id) => id,
                well_formed => {
                    let (code, cause) = match well_formed {
                        Some(id) => (
                            "ac-duplicate-id",
                            format!("{id} is already used at {}", first_use[&id]),
                        ),
                        None if typed.is_empty() => {
                            ("ac-no-id", "this criterion has no id".to_owned())
                        }
                        None => (
                            "ac-bad-id",
                            format!("`{typed}` is not an id of the form AC-001"),
                        ),
                    };

                    let id = new_id();
                    let (verb, text) = match typed {
                        "" if entry.id_span.start == checkbox.end + 1 => {
                            ("Add", format!(" {id}: "))
                        }
                        "" => ("Add", format!("{id}: ")),
                        _ => ("Change to", id.to_string()),
                    };
                    let edit = Edit {
                        span: entry.id_span.clone(),
                        text,
                    };
                    problems.push(
                        error(code, &format!("{cause}. Use {id}."))
                            .fixed_by(format!("{verb} id {id}"), edit),
                    );
                    continue;
                }
            };

            let line = source.line_at(entry.span.start);
            first_use.insert(id, format!("{}:{line}", source.name));

            if entry.text.is_empty() {
                problems.push(error(
                    "ac-empty",
                    &format!("{id} has no text. Say what can be observed when it holds."),
                ));
                continue;
            }

            criteria.push(Placed::of(entry, id, at, source));
        }

        if criteria.is_empty() && !problems.iter().any(Problem::is_error) {
            problems.extend(
                files
                    .iter()
                    .find(|file| !file.is_prd())
                    .or(files.first())
                    .map(|file| no_criteria(file)),
            );
        }
        problems.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));

        Self {
            files,
            criteria,
            problems,
            highest_id,
        }
    }

    /// The id for a criterion added now.
    pub fn next_id(&self) -> CriterionId {
        CriterionId::numbered(self.highest_id + 1)
    }

    /// Whether it is only a rough idea so far.
    pub fn is_idea(&self) -> bool {
        self.criteria.is_empty()
            && self
                .problems
                .iter()
                .all(|problem| problem.code == "no-criteria")
    }

    pub fn title(&self) -> Option<&str> {
        let by_prd = |prd| self.files.iter().filter(move |file| file.is_prd() == prd);
        by_prd(true)
            .chain(by_prd(false))
            .find_map(|file| file.title())
            .map(|(title, _)| title)
    }

    /// The criteria in order of id, so that moving one changes nothing.
    pub fn contract(&self) -> Vec<Criterion> {
        let mut criteria: Vec<_> = self
            .criteria
            .iter()
            .map(|placed| placed.criterion.clone())
            .collect();
        criteria.sort_by_key(|criterion| criterion.id);
        criteria
    }

    /// Stands for the words of the OpenSpec requirement that a scenario is under.
    pub fn requirement_of(&self, placed: &Placed) -> Option<String> {
        let file = &self.files[placed.file];
        Layout::of(file.name()).filter(|layout| layout.format == Format::OpenSpec)?;
        let (_, requirement) = file
            .text()
            .get(..placed.span.start)?
            .rsplit_once("\n### ")?;
        Some(fingerprint(&diablo_base::text::squeeze(
            requirement.split("\n#### ").next()?,
        )))
    }

    /// Whether it is another tool's, so that its ids are not all in its text.
    pub fn is_spec(&self) -> bool {
        self.files
            .iter()
            .any(|file| file.entries.iter().any(|entry| entry.given_id.is_some()))
    }

    /// The first triage label that keeps agents away.
    pub fn holding_label(&self) -> Option<&str> {
        let mut labels = self
            .files
            .iter()
            .filter_map(|file| file.status.as_ref())
            .map(|label| label.value.as_str());
        labels.find(|label| {
            !label
                .to_lowercase()
                .replace([' ', '_'], "-")
                .starts_with(READY)
        })
    }

    /// The other issues that it waits for. A name of one of its own files only tells the order.
    pub fn blockers(&self) -> Vec<(String, &IssueFile, &Label)> {
        let stem = |path: &str| {
            path.trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or(path)
                .trim_end_matches(".md")
                .to_owned()
        };
        let in_folder = self
            .files
            .iter()
            .filter(|file| file.name().matches('/').count() > 1);
        let own: Vec<_> = in_folder.map(|file| stem(file.name())).collect();

        let labels = self
            .files
            .iter()
            .flat_map(|file| file.blocked_by.iter().map(move |label| (&**file, label)));
        labels
            .filter_map(|(file, label)| {
                let word = label
                    .value
                    .split([' ', ']', '`'])
                    .next()?
                    .trim_start_matches('#')
                    .trim_end_matches('.');
                let is_own = own
                    .iter()
                    .any(|name| *name == stem(word) || name.starts_with(&format!("{word}-")));

                let name = word
                    .trim_start_matches("./")
                    .trim_start_matches("../")
                    .trim_start_matches(".scratch/");
                (!is_own).then(|| (stem(name.split('/').next().unwrap_or(name)), file, label))
            })
            .collect()
    }

    /// A file's text with the given criteria ticked, and no other byte changed.
    pub fn ticked(&self, file: usize, proven: impl Fn(&Criterion) -> bool) -> String {
        Edit::apply(self.files[file].text(), self.ticks(file, proven))
    }

    /// A file's text with every criterion's box empty.
    pub fn unticked(&self, file: usize) -> String {
        let boxes = self.criteria.iter().filter(|c| c.file == file);
        let edits = boxes.filter_map(|c| c.checkbox.clone()).map(|span| Edit {
            span,
            text: " ".into(),
        });
        Edit::apply(self.files[file].text(), edits.collect())
    }

    pub fn ticks(&self, file: usize, proven: impl Fn(&Criterion) -> bool) -> Vec<Edit> {
        let text = self.files[file].text();
        let boxes = self
            .criteria
            .iter()
            .filter(|c| c.file == file && proven(&c.criterion));
        let open = boxes
            .filter_map(|c| c.checkbox.clone())
            .filter(|span| text[span.clone()].trim().is_empty());
        let edits = open.map(|span| Edit {
            span,
            text: "x".into(),
        });
        edits.collect()
    }

    /// The issue after every mechanical fix, and how many there were.
    pub fn repaired(mut self) -> (Self, usize) {
        let mut count = 0;
        // One fix can uncover another: a new heading shows a missing id.
        for _ in 0..3 {
            let files = self.files.iter().map(|file| {
                let errors = self
                    .problems
                    .iter()
                    .filter(|problem| problem.is_error() && problem.file == file.name());
                let fixes = errors
                    .filter_map(|problem| problem.fix.as_ref())
                    .filter(|fix| fix.mechanical);
                let edits: Vec<_> = fixes.map(|fix| fix.edit.clone()).collect();
                count += edits.len();
                Arc::new(IssueFile::parse(
                    file.name(),
                    &Edit::apply(file.text(), edits),
                ))
            });
            self = Self::assemble(files.collect());
        }

        (self, count)
    }
}

/// Offers to add the section, but not as a mechanical fix: a person must write the words.
fn no_criteria(file: &IssueFile) -> Problem {
    let message = "the issue has no acceptance criteria. \
         Add `- [ ] AC-001: text` under `## Acceptance criteria`.";
    let mut problem = file.source.error_at_top("no-criteria", message);
    if file.section.is_none() && !file.is_prd() && super::specs::Layout::of(file.name()).is_none() {
        let section =
            "\n\n## Acceptance criteria\n\n- [ ] AC-001: \n".replace('\n', file.source.newline());
        let edit = Edit {
            span: file.text().trim_end().len()..file.text().len(),
            text: section,
        };
        problem.fix = Some(Fix {
            title: "Add the acceptance criteria section".into(),
            edit,
            mechanical: false,
        });
    }
    problem
}
