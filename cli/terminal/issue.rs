//! An issue's state and its proof table.

use anstyle::Style;
use diablo_conductor::{
    CriterionState, CriterionView, DoubtKind, IssueView, LineComment, Status, Summary, WrongVersion,
};

use super::{BOLD, CYAN, DIM, GREEN, Line, RED, YELLOW, blank, cell, next, quote, say, table};

const MOST_DETAIL_LINES: usize = 60;
const MOST_SURVIVORS: usize = 8;

pub fn status_cell(status: Status, running: bool) -> Line {
    let style = match status {
        _ if running => CYAN,
        Status::Done => GREEN,
        Status::NeedsHuman => YELLOW,
        _ => Style::new(),
    };
    Line::new().styled(style, status.to_string())
}

pub fn list(issues: &[Summary]) {
    let rows = issues.iter().map(|issue| {
        // What was measured of unfinished work would read as a result.
        let (status, tally) = match issue.status {
            Status::InProgress if !issue.running => {
                (Line::new().styled(YELLOW, "stopped"), "-".into())
            }
            Status::NeedsHuman | Status::InProgress => {
                (status_cell(issue.status, issue.running), "-".into())
            }
            status => (
                status_cell(status, issue.running),
                format!("{}/{}", issue.measured, issue.total),
            ),
        };
        vec![
            cell(&issue.issue),
            status,
            cell(tally),
            cell(issue.usage),
            cell(issue.in_brief()),
        ]
    });
    table(&["ISSUE", "STATUS", "MEASURED", "COST", "NOW"], rows);
}

pub fn proof(view: &IssueView) {
    criteria(&view.criteria);
    if let Some(confined) = view.confined {
        Line::new()
            .styled(
                DIM,
                if confined {
                    "The sandbox was on."
                } else {
                    "The sandbox was off."
                },
            )
            .print();
    }
    if let Some(failures) = &view.hidden_failures {
        Line::new()
            .styled(RED, "Hidden tests, which no agent is shown:")
            .print();
        excerpt(failures);
    }
    titled("Counter-examples:", &view.counterexamples);
    titled("Changed behaviour:", &view.changed_behaviour);
    titled("Changed old tests:", &view.changed_tests);
    titled("Replaced checks:", &view.replaced_checks);
    survivors(&view.survivors);
    titled("Caveats:", &view.caveats);
    comments(&view.comments);
    let unlisted = view.doubts.iter().filter(|doubt| {
        matches!(
            doubt.kind,
            DoubtKind::UnjudgedCommit | DoubtKind::Uncommitted | DoubtKind::UnseenMessage
        )
    });
    titled(
        "Before you merge:",
        &unlisted.map(|doubt| &doubt.text).collect::<Vec<_>>(),
    );
    titled("It no longer merges, because of:", &view.conflicts);
}

pub fn comments(comments: &[LineComment]) {
    let lines = comments.iter().map(|comment| {
        let LineComment {
            id,
            path,
            line,
            text,
            ..
        } = comment;
        let outdated = if comment.outdated { " (outdated)" } else { "" };
        let sent = if comment.sent { " (sent)" } else { "" };
        format!("{id}. {path}:{line}{outdated}: {text}{sent}")
    });
    titled("Line comments:", &lines.collect::<Vec<_>>());
}

/// Each state has its own mark, so that colour is not needed.
pub fn criteria(criteria: &[CriterionView]) {
    for criterion in criteria {
        let (style, mark) = match criterion.state {
            CriterionState::Open => (DIM, "○"),
            CriterionState::Measured => (GREEN, "●"),
            CriterionState::Attested => (GREEN, "◐"),
            CriterionState::Accepted => (CYAN, "◆"),
            CriterionState::Missing => (RED, "✗"),
            CriterionState::Stale => (YELLOW, "△"),
        };
        let line = Line::new()
            .styled(style, format!("{mark} {:<8}", criterion.state))
            .styled(BOLD, format!(" {} ", criterion.criterion.id))
            .plain(&criterion.criterion.text);
        match criterion.pinned {
            Some(true) => line.styled(GREEN, " (caught a wrong version)").print(),
            Some(false) => line.styled(YELLOW, " (caught no wrong version)").print(),
            None => line.print(),
        }

        let evidence = criterion
            .evidence
            .iter()
            .flat_map(|evidence| evidence.lines())
            .map(str::to_owned);
        for words in evidence.chain(criterion.artifacts.iter().map(ToString::to_string)) {
            Line::new()
                .styled(DIM, format!("           {words}"))
                .print();
        }
    }
}

/// Each line as it is, and under it the versions of it that no test noticed.
pub fn survivors(survivors: &[WrongVersion]) {
    let lines: Vec<_> = survivors
        .chunk_by(|one, next| (&one.path, one.line) == (&next.path, next.line))
        .collect();
    let (shown, more) = lines.split_at(lines.len().min(MOST_SURVIVORS));
    if !shown.is_empty() {
        Line::new()
            .styled(YELLOW, "Wrong versions that no test noticed:")
            .print();
    }
    for versions in shown {
        let WrongVersion {
            path,
            line,
            original,
            ..
        } = &versions[0];
        Line::new()
            .styled(BOLD, format!("  {path}:{line}"))
            .plain(format!("  {original}"))
            .print();
        for version in *versions {
            let (words, code) = match version.replacement.as_str() {
                _ if !version.reached => ("no test runs this line", ""),
                "" => ("removed", ""),
                code if version.original == *original => ("changed to ", code),
                code => ("in part changed to ", code),
            };
            Line::new()
                .styled(DIM, format!("    {words}"))
                .plain(code)
                .print();
        }
    }
    if !more.is_empty() {
        Line::new()
            .styled(
                DIM,
                format!("  and {} more lines, which --json lists", more.len()),
            )
            .print();
    }
}

/// Nothing at all for an empty list.
pub fn titled(title: &str, items: &[impl std::fmt::Display]) {
    if !items.is_empty() {
        Line::new().styled(YELLOW, title).print();
        items.iter().for_each(|item| say(format!("  {item}")));
    }
}

/// The start and the end, where the cause and the conclusion are.
pub fn excerpt(text: &str) {
    // The quote's own margin stands in for a fence.
    let lines: Vec<_> = text
        .trim()
        .lines()
        .filter(|line| !(line.len() >= 3 && line.bytes().all(|byte| byte == b'`')))
        .map(|line| &line[..line.floor_char_boundary(2000)])
        .collect();
    match lines.len().checked_sub(MOST_DETAIL_LINES) {
        Some(cut @ 1..) => {
            let (head, tail) = (
                &lines[..MOST_DETAIL_LINES / 2],
                &lines[MOST_DETAIL_LINES / 2 + cut..],
            );
            quote(&format!(
                "{}\n[… {cut} more lines in `status --json` …]\n{}",
                head.join("\n"),
                tail.join("\n")
            ));
        }
        _ => quote(&lines.join("\n")),
    }
}

/// Where the issue stands, why, and what to type. It ends every run.
pub fn summary(view: &IssueView) {
    if view
        .criteria
        .iter()
        .any(|criterion| criterion.state != CriterionState::Open)
        || !view.changed_tests.is_empty()
        || view.hidden_failures.is_some()
    {
        blank();
        proof(view);
    } else {
        titled("Caveats:", &view.caveats);
    }
    conclusion(view);
}

/// The headline, then whatever stands in the way, and last the command to type.
fn conclusion(view: &IssueView) {
    blank();
    let style = match view.status {
        _ if view.halt.is_some() && view.waiting.is_none() => RED,
        Status::Done
            if view.conflicts.is_empty()
                && !view
                    .doubts
                    .iter()
                    .any(|doubt| doubt.kind.holds_up_a_merge()) =>
        {
            GREEN
        }
        _ => YELLOW,
    };

    let branch = view
        .branch
        .as_ref()
        .filter(|_| view.status == Status::Done && !view.merged)
        .map(|branch| format!(", on {branch}"));
    let cost = Some(view.usage.to_string())
        .filter(|cost| !cost.is_empty())
        .map(|cost| format!(" (cost {cost})"));
    Line::new()
        .styled(style.bold(), &view.headline)
        .plain(branch.unwrap_or_default())
        .styled(DIM, cost.unwrap_or_default())
        .print();

    if let Some(halt) = &view.halt {
        excerpt(&halt.detail);
        if view.proven() < view.criteria.len() {
            say(format!("Not proven: {}", view.unproven()));
        }
        if let Some(case) = view.counterexamples.iter().find(|case| case.fails()) {
            say(format!(
                "If that counter-example is wrong: diablo run {} --drop-case {}",
                view.issue, case.number
            ));
        }
        let unchecked =
            |c: &&CriterionView| c.state == CriterionState::Missing && c.criterion.check.is_none();
        if let Some(id) = view.criteria.iter().find(unchecked).map(|c| c.criterion.id) {
            say(format!(
                "If only a person can judge it: diablo accept {} {id}",
                view.issue
            ));
        }
    }

    if let Some(error) = &view.merge_failure {
        Line::new()
            .styled(RED.bold(), "Not merged; nothing was changed")
            .print();
        excerpt(&error.to_string());
    }

    match view
        .gate
        .as_ref()
        .filter(|_| view.waiting == Some(diablo_conductor::Waiting::Stage))
    {
        Some(gate) => {
            say(&gate.diffstat);
            Line::new()
                .styled(
                    DIM,
                    match view.stage {
                        Some(number) => format!(
                            "`diablo diff {} --stage {number}` shows the changes.",
                            view.issue
                        ),
                        None => format!("`diablo diff {}` shows the changes.", view.issue),
                    },
                )
                .print();
            excerpt(&gate.verdict);
            next(&format!(
                "diablo approve {0}, or diablo decline {0} --note \"…\"",
                view.issue
            ));
        }
        None => {
            if let Some(command) = &view.next {
                next(command);
            }
        }
    }
}

/// For `status <issue>`: the stages too, and the proof table even if all of it is open.
pub fn full(view: &IssueView) {
    let title = view
        .title
        .as_ref()
        .map(|title| format!(": {title}"))
        .unwrap_or_default();
    let tier = view
        .tier
        .map(|tier| {
            if view.direct {
                ", direct".into()
            } else {
                format!(", tier {tier}")
            }
        })
        .unwrap_or_default();
    let head = Line::new()
        .styled(BOLD, format!("{}{title}", view.issue))
        .plain("  ");
    head.then(&status_cell(view.status, view.running))
        .styled(DIM, tier)
        .print();

    for (stage, number) in view.stages.iter().zip(1..) {
        let (style, mark) = if stage.passed {
            (GREEN, "✓")
        } else {
            (DIM, "·")
        };
        Line::new()
            .styled(style, mark)
            .plain(format!(" Stage {number} - {}", stage.title))
            .print();
    }

    blank();
    proof(view);
    conclusion(view);
}
