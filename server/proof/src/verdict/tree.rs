//! A commit's files, as citations are looked up in them.

use diablo_base::id::CommitId;
use diablo_ecosystems::languages::is_test;

use super::citation::Tree;
use diablo_host::git::read::Reader;

pub struct CommitTree<'a> {
    pub reader: &'a Reader,
    pub commit: &'a CommitId,
    /// The files and folders that state the criteria.
    pub statements: &'a [String],
}

impl Tree for CommitTree<'_> {
    fn path(&self, cited: &str) -> Option<String> {
        let is_odd = |part| matches!(part, "" | "." | "..");
        if cited.contains('\0') || cited.split('/').any(is_odd) {
            return None;
        }

        let exact = self
            .reader
            .blob(self.commit, cited)
            .map(|_| cited.to_owned());
        let by_ending = || {
            cited
                .contains('.')
                .then(|| self.reader.path_ending(self.commit, cited))?
        };
        // The criteria's own words are no evidence that they hold.
        exact.or_else(by_ending).filter(|path| {
            !path.contains(".scratch/") && !self.statements.iter().any(|own| path.contains(own))
        })
    }

    fn read(&self, path: &str) -> Option<(String, String)> {
        self.reader
            .text(self.commit, path)
            .zip(self.reader.blob(self.commit, path))
    }

    fn file_with(&self, name: &str) -> Option<String> {
        let paths = self.reader.files_with(self.commit, name).into_iter();
        paths.min_by_key(|path| (!is_test(path), path.ends_with(".md")))
    }
}
