//! A working tree as a commit, made without touching its index, its branch or any other ref.

use diablo_base::Result;
use diablo_base::error::At;
use diablo_base::id::CommitId;

use super::Git;
use super::read::Reader;

const DATE: &str = "2000-01-01T00:00:00Z";
/// A file can go while git reads it, as when an editor saves by renaming.
const TRIES: u32 = 5;

impl Git {
    /// `head` itself if nothing differs from it. `ignored` are patterns to leave out. The new
    /// objects go to the repository `into`, which must be able to read this one's.
    pub async fn commit_working_tree(
        &self,
        reader: &Reader,
        head: &CommitId,
        ignored: &[String],
        into: &Reader,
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
            stand_ins: vec![
                ("GIT_INDEX_FILE", index.into()),
                // The same tree then makes the same commit.
                ("GIT_AUTHOR_DATE", DATE.into()),
                ("GIT_COMMITTER_DATE", DATE.into()),
                (
                    "GIT_OBJECT_DIRECTORY",
                    into.common_dir.join("objects").into(),
                ),
            ],
            excludes: Some(excludes),
            ..self.clone()
        };
        let large_files = format!("lfs.storage={}", into.common_dir.join("lfs").display());
        let apart = ["-c", "core.splitIndex=false", "-c", &large_files];
        let adding = [&apart[..], &["add", "--all", "--sparse"]].concat();
        let mut added = git.run(&adding).await;
        for _ in 1..TRIES {
            if added.is_err() {
                added = git.run(&adding).await;
            }
        }
        added?;
        let tree = git.run(&[&apart[..], &["write-tree"]].concat()).await?;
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
