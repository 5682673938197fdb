//! The hidden tests, whose output only the person sees.

use super::site::{Measurer, Subject};
use crate::Result;
use crate::store::files;

/// Whether each passed.
pub(crate) async fn run(measurer: &Measurer, subject: &Subject) -> Result<Vec<bool>> {
    let (commands, folder) = (
        &measurer.context.config.verify.hidden,
        measurer.context.paths.hidden(),
    );
    files::remove(&folder)?;
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let Ok(site) = measurer.site(&subject.head, &subject.base).await? else {
        return Ok(vec![false]);
    };

    let (runner, mut runs) = (measurer.runner.for_hidden_tests(), Vec::new());
    let listed: Vec<_> = commands.iter().map(String::as_str).collect();
    site.build(&measurer.builders(&site, subject, &listed).await?)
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
    files::replace(&folder.join("failures.txt"), failures.join("\n\n"))?;
    Ok(runs.iter().map(|run| run.holds()).collect())
}
