//! Lines of an issue that look like criteria and are none.

use std::collections::HashSet;
use std::ops::Range;

use super::issue_file::{IssueFile, inside};
use super::markdown::{Outline, Verbatim};
use super::problem::Edit;
use crate::CriterionId;

impl IssueFile {
    /// Finds what looks like a criterion and was not read as one,
    /// so that none is dropped in silence.
    pub(super) fn find_strays(&mut self, outline: &Outline, sections: &[Range<usize>]) {
        let form = pattern!(
            r"(?i)^(?:[\s>|#*+•◦‣·–—\\-]|[0-9]+[.)])*(\[[^\]]{0,3}\]|[☐☑☒✅])?[\s|*_`\\]*(AC[^0-9a-z]?[0-9]+)?([*_`]*\s*[:：|])?"
        );
        let read: HashSet<_> = self
            .entries
            .iter()
            .map(|entry| self.source.line_at(entry.span.start))
            .collect();
        let declared: HashSet<_> = self
            .entries
            .iter()
            .filter_map(|e| CriterionId::parse_numbered(&self.source.text[e.id_span.clone()]))
            .collect();

        for (number, (offset, line)) in (1..).zip(self.source.lines()) {
            if read.contains(&number) {
                continue;
            }
            let Some(found) = form.captures(line) else {
                continue;
            };

            let in_section = inside(sections, offset);
            let id = found
                .get(2)
                .and_then(|id| CriterionId::parse_numbered(id.as_str()));
            let stray = match (found.get(1), id) {
                (Some(_), Some(_)) => true,
                (Some(mark), None) => {
                    in_section
                        && !mark
                            .as_str()
                            .contains(|c: char| c.is_ascii_digit() || c == '^')
                }
                (None, Some(id)) => found.get(3).is_some() && !declared.contains(&id),
                (None, None) => false,
            };
            if !stray {
                continue;
            }

            let error = |code, message| {
                self.source
                    .error(code, offset..offset + line.len(), message)
            };
            let problem = match outline.verbatim_on(offset, line) {
                Some(Verbatim::Fence) => continue,
                Some(Verbatim::Comment) => error(
                    "ac-in-comment",
                    "this criterion is inside a comment, so it does not count.",
                )
                .warning(),
                Some(Verbatim::OpenFence) => error(
                    "ac-in-fence",
                    "this criterion is inside a code fence that never closes. Close the fence.",
                ),
                _ if in_section => error(
                    "ac-malformed",
                    "this line is not read as a criterion. \
                     Write it, not indented, as `- [ ] AC-001: text`.",
                ),
                _ => {
                    let message = "this criterion is outside the section. \
                         Move it under `## Acceptance criteria`.";
                    let problem = error("ac-outside-section", message);
                    let first = self.section.is_none()
                        && !self.problems.iter().any(|other| other.fix.is_some());
                    let heading = format!("{0}## Acceptance criteria{0}{0}", self.source.newline());
                    if found.get(1).is_none() {
                        // Prose often restates the criteria of other files.
                        problem.warning()
                    } else if first {
                        problem.fixed_by("Add the section heading", Edit::insert(offset, heading))
                    } else {
                        problem
                    }
                }
            };
            self.problems.push(problem);
        }
    }
}
