//! Reports as tables, with a timeline.

use anstyle::{AnsiColor, Style};
use diablo_conductor::{IssueView, Report, StageReport, TierReport, Totals, Verdict, duration};

use super::{BOLD, DIM, Line, blank, cell, columns, say, table};

/// Each kind of step has its own letter, so that the timeline reads without colour too.
const MARKS: [(&[&str], &str, &str, AnsiColor); 5] = [
    (
        &["plan", "negotiate", "interview", "decompose"],
        "A",
        "Architect",
        AnsiColor::Magenta,
    ),
    (&["design"], "D", "design", AnsiColor::Blue),
    (&["work"], "W", "Worker", AnsiColor::Green),
    (
        &["setup", "commit", "measure", "check", "pin"],
        "c",
        "commands",
        AnsiColor::Yellow,
    ),
    (&["verify", "final"], "V", "verification", AnsiColor::Cyan),
];

/// Tokens are `unknown` when the cost is too, and a dash when no model was called.
fn figures(totals: &Totals) -> [Line; 5] {
    let or_dash = |text: String| {
        if text.is_empty() {
            "-".to_owned()
        } else {
            text
        }
    };
    let unknown = if totals.usage.cost_unknown {
        "unknown"
    } else {
        "-"
    };
    let tokens = totals
        .usage
        .tokens
        .map_or(unknown.into(), |tokens| tokens.to_string());

    [
        duration(totals.wall_ms),
        totals.commits.to_string(),
        totals.retries.to_string(),
        tokens,
        or_dash(totals.usage.to_string()),
    ]
    .map(cell)
}

/// Cut to a third of the terminal's width, to leave room for the figures.
fn name(stage: &StageReport) -> Line {
    let name = stage.number.map_or_else(
        || stage.title.clone(),
        |number| format!("{number}. {}", stage.title),
    );
    cell(console::truncate_str(
        &name,
        super::width().map_or(60, |width| (width / 3).max(10)),
        "…",
    ))
}

pub fn issue(view: &IssueView, report: &Report) {
    let mut tiers: Vec<_> = report
        .runs
        .iter()
        .map(|run| (run.tier, run.skipped))
        .collect();
    tiers.dedup();

    let runs = format!(
        "  {} run{}",
        report.runs.len(),
        if report.runs.len() == 1 { "" } else { "s" }
    );
    Line::new()
        .styled(BOLD, view.issue.as_str())
        .plain("  ")
        .then(&super::issue::status_cell(view.status, view.running))
        .styled(DIM, runs)
        .print();

    for (tier, skipped) in tiers {
        say(format!(
            "Tier {tier}{}",
            if skipped.is_empty() {
                String::new()
            } else {
                format!(", which skips {}", skipped.join(", "))
            }
        ));
    }

    if report.stages.is_empty() {
        return say(format!(
            "Nothing has run yet. Try `diablo run {}`.",
            view.issue
        ));
    }

    blank();
    let stages = report.stages.iter().map(|stage| {
        let verdicts: Vec<_> = stage
            .verdicts
            .iter()
            .map(|verdict| {
                if *verdict == Verdict::Pass {
                    "PASS"
                } else {
                    "FAIL"
                }
            })
            .collect();
        [name(stage)]
            .into_iter()
            .chain(figures(&stage.totals))
            .chain([cell(verdicts.join(" "))])
            .collect()
    });

    let total = [Line::new().styled(BOLD, "Total")]
        .into_iter()
        .chain(figures(&report.totals))
        .collect();
    table(
        &[
            "STAGE", "TIME", "COMMITS", "RETRIES", "TOKENS", "COST", "VERDICTS",
        ],
        stages.chain([total]),
    );

    blank();
    timeline(report);
    blank();
    super::issue::proof(view);
}

/// A row per stage on one clock. Each cell shows the step that ran at its middle.
fn timeline(report: &Report) {
    let label_width = report
        .stages
        .iter()
        .map(|stage| name(stage).width())
        .max()
        .unwrap_or(0);
    let cells = super::width()
        .unwrap_or(100)
        .saturating_sub(label_width + 2)
        .clamp(5, 72) as u64;

    let end = report
        .stages
        .iter()
        .flat_map(|stage| &stage.steps)
        .map(|step| step.start_ms + step.wall_ms)
        .max()
        .unwrap_or(0);

    let rows = report.stages.iter().map(|stage| {
        let bar = (0..cells).fold(Line::new(), |bar, cell| {
            let moment = end * (2 * cell + 1) / (2 * cells);
            let step = stage
                .steps
                .iter()
                .find(|step| (step.start_ms..step.start_ms + step.wall_ms).contains(&moment));
            match step.and_then(|step| {
                MARKS
                    .iter()
                    .find(|(kinds, ..)| kinds.contains(&step.kind.as_str()))
            }) {
                Some((_, mark, _, colour)) => {
                    bar.styled(Style::new().fg_color(Some((*colour).into())), mark)
                }
                None => bar.styled(DIM, "·"),
            }
        });
        vec![name(stage), bar]
    });

    columns(&rows.collect::<Vec<_>>())
        .iter()
        .for_each(Line::print);

    Line::new()
        .styled(
            DIM,
            MARKS
                .map(|(_, mark, meaning, _)| format!("{mark} {meaning}"))
                .join(", "),
        )
        .print();
}

pub fn tiers(tiers: &[TierReport]) {
    let rows = tiers.iter().map(|row| {
        let mut cells = vec![cell(row.name), cell(row.issues)];
        if row.issues > 0 {
            let (mut each, issues) = (row.totals.usage, f64::from(row.issues));
            each.cost_usd = each.cost_usd.map(|cost| cost / issues);
            cells.extend([
                cell(format!("{}%", row.done * 100 / row.issues)),
                cell(duration(row.totals.wall_ms / u64::from(row.issues))),
                cell(format!("{:.1}", row.totals.retries as f64 / issues)),
                cell(each),
            ]);
        }
        cells
    });

    table(&["TIER", "ISSUES", "DONE", "TIME", "RETRIES", "COST"], rows);
    Line::new()
        .styled(DIM, "Time, retries and cost are means per issue.")
        .print();
}
