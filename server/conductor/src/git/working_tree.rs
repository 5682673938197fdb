//! A working tree as a commit, made without touching its index, its branch or any other ref.

use diablo_core::error::At;
use diablo_core::id::CommitId;

use super::Git;
use super::read::Reader;
use crate::Result;

impl Git {
    /// `head` itself if nothing differs from it. `ignored` are patterns to leave out.
    pub async fn commit_working_tree(
        &self,
        reader: &Reader,
        head: &CommitId,
        ignored: &[String],
    ) -> Result<CommitId> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let (index, excludes) = (folder.path().join("index"), folder.path().join("excludes"));
        self.write_excludes(&excludes, ignored).await?;

        // A copy of the real index spares hashing every file. Git trusts it only as far as its time.
        let real = reader.git_dir.join("index");
        if let Ok(time) = real.metadata().and_then(|found| found.modified()) {
            std::fs::copy(&real, &index).at(&real)?;
            std::fs::File::open(&index)
                .and_then(|copy| copy.set_modified(time))
                .at(&index)?;
        }

        let git = Git {
            index: Some(index),
            excludes: Some(excludes),
            ..self.clone()
        };
        git.run(&["add", "--all", "--sparse"]).await?;
        let tree = git.run(&["write-tree"]).await?;
        if reader.tree(head).is_some_and(|known| *known == tree) {
            return Ok(head.clone());
        }

        let identity = [
            "-c",
            "user.name=Diablo",
            "-c",
            "user.email=diablo@example.invalid",
        ];
        let commit = [
            "commit-tree",
            "--no-gpg-sign",
            "-p",
            head,
            "-m",
            "The working tree",
            &tree,
        ];
        git.run(&[&identity[..], &commit].concat())
            .await
            .map(CommitId::new)
    }
}
