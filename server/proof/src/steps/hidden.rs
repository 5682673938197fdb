//! The hidden tests, whose output only the person sees.

use std::path::Path;

use diablo_base::Result;
use diablo_base::evidence::Baseline;
use diablo_host::files;

use crate::lab::Lab;
use crate::subject::Subject;

const FAILURES: &str = "failures.txt";

/// What those that failed printed, from the folder of their output.
pub fn failures(folder: &Path) -> Option<String> {
    files::read_text(&folder.join(FAILURES))
        .ok()?
        .filter(|text| !text.is_empty())
}

/// Whether each passed.
pub(super) async fn run(lab: &Lab, subject: &Subject, baseline: &Baseline) -> Result<Vec<bool>> {
    let (commands, folder) = (
        &lab.context.settings.hidden_commands,
        &lab.context.places.hidden,
    );
    files::remove(folder)?;
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let Ok(site) = lab.site(&subject.head, &subject.base).await? else {
        return Ok(vec![false]);
    };

    let (runner, mut runs) = (lab.runner.for_hidden_tests(), Vec::new());
    let listed: Vec<_> = commands.iter().map(String::as_str).collect();
    site.build(&lab.builders(&site, baseline, &listed).await?)
        .await?;
    for command in commands {
        runs.push(runner.run(command, site.checkout.folder()).await?);
    }
    site.reset().await?;

    let failures: Vec<_> = runs
        .iter()
        .filter(|run| !run.holds())
        .map(|run| run.describe())
        .collect();
    files::replace(&folder.join(FAILURES), failures.join("\n\n"))?;
    Ok(runs.iter().map(|run| run.holds()).collect())
}
