//! Builds many wrong versions at once, where the build is most of a version's cost.

use std::collections::BTreeMap;
use std::path::PathBuf;

use diablo_base::Result;
use diablo_ecosystems::wrong_versions::{Line, Switched};
use diablo_host::files;
use tempfile::TempDir;

use super::bench::Bench;
use super::reach::Place;

/// Fewer versions are built sooner one by one, and more make a slow build.
const VERSIONS: std::ops::RangeInclusive<usize> = 4..=200;
/// A compiler reports one kind of error at a time.
const MOST_BUILDS: usize = 4;

pub(super) struct Switchboard<'a> {
    folder: TempDir,
    /// A version's number is one more than its index.
    places: Vec<Place>,
    files: Vec<(&'a str, Switched)>,
}

impl<'a> Switchboard<'a> {
    /// Leaves out the versions that the compiler refuses. None unless every command then passes with
    /// the switch at the right code.
    pub async fn build(
        bench: &Bench<'_>,
        lines: &'a [Line],
        places: Vec<Place>,
        commands: &[&str],
    ) -> Result<Option<Self>> {
        let mut board = Self {
            folder: bench.new_folder()?,
            places,
            files: Vec::new(),
        };
        board.places.truncate(*VERSIONS.end());

        for _ in 0..MOST_BUILDS {
            board.write_out(lines);
            if board
                .places
                .iter()
                .filter(|place| board.holds(**place))
                .count()
                < *VERSIONS.start()
            {
                break;
            }

            bench
                .site
                .runner
                .announce("With the wrong versions behind a switch")?;
            bench.forget_build();
            let trying = async {
                for command in commands {
                    match bench.run_with(&bench.site.runner, command).await? {
                        Some(run) if bench.is_as_clean(&run) => {}
                        other => return Ok(Some(other.unwrap_or_default().refused_at)),
                    }
                }
                Ok(None)
            };
            let refused = match board.with_number(bench, 0, trying).await? {
                Some(None) => return Ok(Some(board)),
                Some(Some(refused)) => refused,
                None => break,
            };

            let kept: Vec<_> = (1..)
                .zip(&board.places)
                .filter(|(number, _)| !refused.iter().any(|at| board.has_at(*number, at)))
                .map(|(_, place)| *place)
                .collect();
            if kept.len() == board.places.len() {
                break;
            }
            board.places = kept;
        }
        Ok(None)
    }

    fn setting(&self) -> PathBuf {
        self.folder.path().join("number")
    }

    fn write_out(&mut self, lines: &'a [Line]) {
        let mut by_file: BTreeMap<&str, (_, Vec<_>)> = BTreeMap::new();
        for (number, (at, nth)) in (1..).zip(&self.places) {
            let Line { file, versions, .. } = &lines[*at];
            let of_file = by_file.entry(&file.path).or_insert((file, Vec::new()));
            of_file.1.push((number, &versions[*nth]));
        }

        let setting = self.setting().to_string_lossy().into_owned();
        let files = by_file.into_iter().filter_map(|(path, (file, versions))| {
            Some((path, Switched::of(file, &versions, &setting)?))
        });
        self.files = files.collect();
    }

    fn has_at(&self, number: usize, (path, line): &(String, usize)) -> bool {
        self.files.iter().any(|(own, file)| {
            own.ends_with(path)
                && file
                    .lines
                    .get(&number)
                    .is_some_and(|own| own.contains(line))
        })
    }

    fn number_of(&self, place: Place) -> Option<usize> {
        let number = self.places.iter().position(|one| *one == place)? + 1;
        let mut files = self.files.iter();
        files
            .any(|(_, file)| file.lines.contains_key(&number))
            .then_some(number)
    }

    pub fn holds(&self, place: Place) -> bool {
        self.number_of(place).is_some()
    }

    /// Does `work` while the code is that version, which it must hold.
    pub async fn with_version<T>(
        &self,
        bench: &Bench<'_>,
        place: Place,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let number = self.number_of(place).expect("the board holds it");
        self.with_number(bench, number, work).await
    }

    async fn with_number<T>(
        &self,
        bench: &Bench<'_>,
        number: usize,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        files::replace(&self.setting(), number.to_string())?;
        let edits = self
            .files
            .iter()
            .map(|(path, file)| (*path, Some(file.text.clone())));
        bench.with_same_edits(edits.collect(), work).await
    }
}
