//! Learns which of a command's tests run which changed lines, by one run with probes in them.

use std::collections::BTreeMap;
use std::path::Path;

use diablo_base::Result;
use diablo_base::evidence::CommandRun;
use diablo_ecosystems::wrong_versions::{Line, PROBE_HELPER, Probed, Visitors};
use diablo_host::files;

use super::bench::Bench;

/// A line's place among the lines, and a version's among that line's.
pub(super) type Place = (usize, usize);

/// A version that is not in the map may be run by any test.
pub(super) type Reaches = BTreeMap<Place, Reach>;

#[derive(Debug, Clone)]
pub(super) enum Reach {
    Unreached,
    By(Visitors),
}

/// One file with probes, and the version that each of its sites is for.
struct Watched<'a> {
    path: &'a str,
    probed: Probed<'a>,
    places: Vec<Place>,
}

/// Nothing is learnt unless the tests pass with the probes as they did without.
pub(super) async fn learn(bench: &Bench<'_>, lines: &[Line], command: &str) -> Result<Reaches> {
    let (watched, marks) = (watched(lines), bench.new_folder()?);
    let folder = marks.path().to_string_lossy();
    if watched.is_empty() || folder.contains(['"', '\'', '\\', '\n']) {
        return Ok(Reaches::new());
    }

    files::replace(&marks.path().join(PROBE_HELPER.0), PROBE_HELPER.1)?;
    let marking = watched.iter().enumerate().map(|(at, file)| {
        (
            file.path,
            file.probed.marking(&folder, |site| format!("{at}-{site}")),
        )
    });
    if !passes_with(bench, command, marking.collect(), marks.path()).await? {
        return Ok(Reaches::new());
    }

    let (mut reaches, mut silent) = (Reaches::new(), Vec::new());
    for (at, file) in watched.iter().enumerate() {
        let sites = file.places.iter().zip(&file.probed.sites);
        let found = sites.filter_map(|(place, site)| {
            let mark = marks.path().join(format!("{at}-{}", (*site)?));
            Some((
                *place,
                match mark.exists() {
                    true => Reach::By(
                        file.probed
                            .visitors(&std::fs::read_to_string(mark).unwrap_or_default()),
                    ),
                    false => Reach::Unreached,
                },
            ))
        });
        let found: Vec<_> = found.collect();
        if found.iter().any(|(_, reach)| matches!(reach, Reach::By(_))) {
            reaches.extend(found);
        } else {
            silent.push((file, found));
        }
    }

    // A file may run where it can leave no mark, as in a browser. Probes that fail still show that.
    let failing: Vec<_> = silent
        .iter()
        .map(|(file, _)| (file.path, file.probed.failing()))
        .collect();
    if !silent.is_empty() && passes_with(bench, command, failing, marks.path()).await? {
        reaches.extend(silent.into_iter().flat_map(|(_, found)| found));
    }
    Ok(reaches)
}

fn watched(lines: &[Line]) -> Vec<Watched<'_>> {
    let mut by_file: BTreeMap<&str, Vec<Place>> = BTreeMap::new();
    for (at, line) in lines.iter().enumerate() {
        let places = (0..line.versions.len()).map(|nth| (at, nth));
        by_file.entry(&line.file.path).or_default().extend(places);
    }

    let files = by_file.into_iter().filter_map(|(path, places)| {
        let versions = places.iter().map(|(at, nth)| &lines[*at].versions[*nth]);
        let probed = Probed::of(&lines[places[0].0].file, versions)?;
        probed.sites.iter().any(Option::is_some).then_some(Watched {
            path,
            probed,
            places,
        })
    });
    files.collect()
}

async fn passes_with(
    bench: &Bench<'_>,
    command: &str,
    texts: Vec<(&str, String)>,
    marks: &Path,
) -> Result<bool> {
    bench
        .site
        .runner
        .announce("With probes in the changed lines")?;
    let edits = texts.into_iter().map(|(path, text)| (path, Some(text)));
    let runner = bench.site.runner.giving("DIABLO_MARKS", marks);
    let running = async {
        match bench.build().await? {
            Some(true) => bench.run_with(&runner, command).await,
            _ => Ok(None),
        }
    };
    let run = bench.with_edits(edits.collect(), running).await?.flatten();

    // A linter that follows the tests may well dislike a probe.
    let clean = bench.clean_run(command);
    let has_same_tests =
        |run: &CommandRun| clean.tests > Some(0) && !run.has_failure && !run.timed_out;
    Ok(run.is_some_and(|run| run.tests == clean.tests && (run.passed() || has_same_tests(&run))))
}
