//! The benchmark behind docs/performance.md. `tests/benchmark` runs it.

mod editor;
mod proof;
mod run;
mod scale;

fn main() {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let parts: [(_, fn()); 9] = [
        ("checks", proof::checks),
        ("changes", proof::changes),
        ("commits", proof::commits),
        ("sandbox", scale::sandbox),
        ("files", scale::files),
        ("run", run::measure),
        ("editor", editor::measure),
        ("list", scale::list),
        ("growth", scale::growth),
    ];
    for (name, measure) in parts {
        if wanted.is_empty() || wanted.iter().any(|part| part == name) {
            measure();
        }
    }
}

fn compare(what: &str, ours: f64, baseline: f64) {
    println!(
        "| {what} | {ours:.1} | {baseline:.1} | {:.3} |",
        ours / baseline
    );
}

fn milliseconds(duration: std::time::Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}

/// From the text of `/proc/<pid>/status`.
fn peak_megabytes(status: &str) -> f64 {
    status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

fn issue_with(criteria: usize) -> String {
    let lines = (1..=criteria).map(|n| format!("- [ ] AC-{n:03}: Behaviour {n} can be observed\n"));
    format!(
        "# Greet\n\n## Acceptance criteria\n\n{}",
        lines.collect::<String>()
    )
}
