//! Learns which of a command's tests run which changed lines, by one run with probes in them.

use std::collections::BTreeMap;
use std::path::Path;

use diablo_base::Result;
use diablo_base::evidence::CommandRun;
use diablo_ecosystems::runners::asking::Selection;
use diablo_ecosystems::wrong_versions::{Line, PROBE_HELPER, Probed, Visitors};
use diablo_host::files;

use super::aloof;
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
    let mark = |at: usize, site: usize| marks.path().join(format!("{at}-{site}"));
    let marking = watched.iter().enumerate().map(|(at, file)| {
        (
            file.path,
            file.probed.marking(&folder, |site| format!("{at}-{site}")),
        )
    });
    let probing = Probing {
        bench,
        command,
        marks: marks.path(),
    };
    let is_all_marked = || {
        let mut files = watched.iter().enumerate();
        files.all(|(at, file)| {
            file.probed
                .sites
                .iter()
                .flatten()
                .all(|site| mark(at, *site).exists())
        })
    };
    if !probing
        .passes_by_parts(marking.collect(), is_all_marked)
        .await?
    {
        return Ok(Reaches::new());
    }

    let (mut reaches, mut silent) = (Reaches::new(), Vec::new());
    for (at, file) in watched.iter().enumerate() {
        let sites = file.places.iter().zip(&file.probed.sites);
        let found = sites.filter_map(|(place, site)| {
            let (site, mark) = ((*site)?, mark(at, (*site)?));
            Some((
                *place,
                match mark.exists() {
                    true => Reach::By(
                        file.probed
                            .visitors(site, &std::fs::read_to_string(mark).unwrap_or_default()),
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
    if !silent.is_empty() && probing.passes(failing).await? {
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

struct Probing<'a> {
    bench: &'a Bench<'a>,
    command: &'a str,
    marks: &'a Path,
}

impl Probing<'_> {
    /// The tests that stayed aloof are run only before a line is called unreached, since they may
    /// have run it in a way that was not seen.
    async fn passes_by_parts(
        &self,
        texts: Vec<(&str, String)>,
        is_all_marked: impl Fn() -> bool,
    ) -> Result<bool> {
        let aloof = aloof::tests(&self.bench.lab.context, self.bench.subject, self.command);
        let (all, spared) = (self.bench.clean_run(self.command).tests, aloof.len() as u64);
        if spared * 2 <= all.unwrap_or(0) || !self.bench.builders.is_empty() {
            return self.passes(texts).await;
        }

        let passed =
            |run: Option<CommandRun>| run.filter(|run| self.bench.has_only_passed(run))?.tests;
        let near = Selection {
            spared: aloof.clone(),
            ..Selection::default()
        };
        let rest = Selection {
            only: aloof,
            ..Selection::default()
        };
        let is_enough = passed(self.run(texts.clone(), near).await?).map(|near| near + spared)
            == all
            && (is_all_marked() || passed(self.run(texts.clone(), rest).await?) >= Some(spared));
        Ok(is_enough || self.passes(texts).await?)
    }

    async fn passes(&self, texts: Vec<(&str, String)>) -> Result<bool> {
        let run = self.run(texts, Selection::default()).await?;
        Ok(run.is_some_and(|run| self.bench.is_as_clean(&run)))
    }

    async fn run(
        &self,
        texts: Vec<(&str, String)>,
        selection: Selection,
    ) -> Result<Option<CommandRun>> {
        let (bench, runner) = (self.bench, &self.bench.site.runner);
        runner.announce("With probes in the changed lines")?;
        let edits = texts.into_iter().map(|(path, text)| (path, Some(text)));
        let runner = runner
            .selecting(selection)
            .giving("DIABLO_MARKS", self.marks);
        let running = async {
            match bench.build().await? {
                Some(true) => bench.run_with(&runner, self.command).await,
                _ => Ok(None),
            }
        };
        Ok(bench.with_edits(edits.collect(), running).await?.flatten())
    }
}
