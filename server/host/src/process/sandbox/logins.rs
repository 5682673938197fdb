//! Some agents renew a login by putting a new file in the old one's place, which they cannot do in
//! the user's folder. Each gets a copy, and its keeper holds the two in step. A refresh token works
//! once, so a renewal that did not reach the user's file would log them out.

use std::fs::{self, File};
use std::io::{Read, Result, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use diablo_base::pattern;
use diablo_base::text::fingerprint;
use serde::{Deserialize, Serialize};

use super::places::home;

/// Tells a keeper of its agent's logins.
pub(super) const VARIABLE: &str = "DIABLO_LOGINS";
/// An older lock is a dead process's.
const LONGEST_RENEWAL: Duration = Duration::from_secs(8);
const MOST_BYTES: u64 = 1024 * 1024;

/// Holds the copies that runs share, and a record of each copy.
pub(super) fn folder() -> PathBuf {
    home().join(".local/state/diablo/logins")
}

fn records() -> PathBuf {
    folder().join("records")
}

/// One agent's logins.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Logins {
    pub(super) copies: Vec<LoginCopy>,
    /// The agent makes these while it renews a login.
    pub(super) locks: Vec<PathBuf>,
    /// Shared locks, by which a copy stays while any agent uses it.
    #[serde(skip)]
    uses: Vec<File>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct LoginCopy {
    pub theirs: PathBuf,
    pub copy: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    login: LoginCopy,
    /// A hash of what both files held when they were last the same.
    agreed: String,
}

impl Logins {
    /// For a keeper, before it starts the agent. It first returns what a killed one left.
    pub fn open() -> Result<Self> {
        let Ok(named) = std::env::var(VARIABLE) else {
            return Ok(Self::default());
        };
        let mut logins: Self = serde_json::from_str(&named)?;

        let _turn = take_turn()?;
        put_away_unused();
        for login in &logins.copies {
            let mark = open_lock(&login.record().with_extension("use"))?;
            mark.lock_shared()?;
            logins.uses.push(mark);
            login.bring_in_step()?;
        }
        Ok(logins)
    }

    /// A failure is tried again at the next call.
    pub fn keep_in_step(&self) {
        let is_apart = |login: &&LoginCopy| read(&login.copy) != read(&real(&login.theirs));
        for login in self.copies.iter().filter(is_apart) {
            let _ = take_turn().and_then(|_turn| login.bring_in_step());
        }
    }

    /// An agent that was ended now might have spent its refresh token and not stored the next.
    pub fn is_being_renewed(&self) -> bool {
        let made = |lock: &PathBuf| lock.metadata().and_then(|found| found.created()).ok();
        let mut ages = self
            .locks
            .iter()
            .filter_map(|lock| made(lock)?.elapsed().ok());
        ages.any(|age| age < LONGEST_RENEWAL)
    }

    /// For a keeper, once the agent has ended.
    pub fn close(mut self) {
        self.keep_in_step();
        if !std::mem::take(&mut self.uses).is_empty()
            && let Ok(_turn) = take_turn()
        {
            put_away_unused();
        }
    }
}

impl LoginCopy {
    fn record(&self) -> PathBuf {
        records().join(fingerprint(&self.copy.to_string_lossy()) + ".json")
    }

    /// The caller has taken its turn.
    fn bring_in_step(&self) -> Result<()> {
        let (theirs, copy) = (read(&real(&self.theirs)), read(&self.copy));
        let agreed = read_record(&self.record()).map(|record| record.agreed);

        let renewed = copy
            .as_deref()
            .filter(|copy| is_renewal(copy, theirs.as_deref(), agreed.as_deref()));
        match (renewed, &theirs) {
            (Some(renewed), _) => write_privately(&real(&self.theirs), renewed.as_bytes())?,
            (None, _) if copy == theirs => {}
            (None, Some(theirs)) => write_privately(&self.copy, theirs.as_bytes())?,
            (None, None) => fs::remove_file(&self.copy)?,
        }

        let record = Record {
            login: self.clone(),
            agreed: fingerprint(renewed.or(theirs.as_deref()).unwrap_or_default()),
        };
        write_privately(&self.record(), &serde_json::to_vec(&record)?)
    }
}

/// Whether the copy must replace the user's file. Where both have changed, one renewal won and the
/// other was refused. A login that the user has removed stays removed.
fn is_renewal(copy: &str, theirs: Option<&str>, agreed: Option<&str>) -> bool {
    let Some((theirs, agreed)) = theirs.zip(agreed) else {
        return false;
    };
    let is_whole = serde_json::from_str::<serde_json::Value>(copy).is_ok();

    match (fingerprint(copy) == agreed, fingerprint(theirs) == agreed) {
        (true, _) => false,
        (false, true) => is_whole && expiry(copy) >= expiry(theirs),
        (false, false) => is_whole && expiry(copy) > expiry(theirs),
    }
}

fn expiry(login: &str) -> Option<u64> {
    let times = pattern!(r#""expir\w*"\s*:\s*([0-9]+)"#).captures_iter(login);
    times.filter_map(|found| found[1].parse().ok()).max()
}

/// Removes each copy that no agent uses, once the user's file has what it holds.
fn put_away_unused() {
    for entry in fs::read_dir(records()).into_iter().flatten().flatten() {
        let (file, mark) = (entry.path(), entry.path().with_extension("use"));
        if let Some(Record { login, .. }) = read_record(&file)
            && open_lock(&mark).is_ok_and(|mark| mark.try_lock().is_ok())
            && (!login.copy.exists() || login.bring_in_step().is_ok())
        {
            for path in [&login.copy, &file, &mark] {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn take_turn() -> Result<File> {
    make_private_folder(&records())?;
    let lock = open_lock(&records().join("lock"))?;
    lock.lock().map(|()| lock)
}

fn open_lock(path: &Path) -> Result<File> {
    File::options().create(true).append(true).open(path)
}

fn read_record(path: &Path) -> Option<Record> {
    serde_json::from_str(&read(path)?).ok()
}

fn real(path: &Path) -> PathBuf {
    super::places::real(path)
}

/// An agent can leave a link or a pipe in a copy's place, so neither is followed.
fn read(path: &Path) -> Option<String> {
    let flags = rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK;
    let mut options = File::options();
    let file = options.read(true).custom_flags(flags.bits() as i32);
    let mut text = String::new();
    let mut file = file.open(path).ok()?.take(MOST_BYTES);
    file.read_to_string(&mut text).ok().map(|_| text)
}

fn make_private_folder(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    builder.recursive(true).mode(0o700).create(folder)
}

/// Replaces a file whole, so that only its owner can read it. No link on the way is followed.
pub(super) fn write_privately(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    if folder.ancestors().take(2).any(Path::is_symlink) {
        return Err(std::io::Error::other(format!(
            "{} is a link",
            folder.display()
        )));
    }

    make_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_login_replaces_the_users() {
        let [cleared, old, new, newer] =
            [0, 1, 2, 3].map(|time| format!(r#"{{"expiresAt":{time}}}"#));
        let agreed = fingerprint(&old);

        for (case, copy, theirs, expected) in [
            ("the agent renewed it", &*new, Some(&*old), true),
            ("the user renewed it", &old, Some(&new), false),
            ("the user logged out", &new, None, false),
            (
                "the agent's renewal was refused",
                &cleared,
                Some(&old),
                false,
            ),
            ("the user's renewal was refused", &new, Some(&cleared), true),
            ("the user logged in again", &new, Some(&newer), false),
            ("it is half written", &new[..14], Some(&old), false),
        ] {
            assert_eq!(is_renewal(copy, theirs, Some(&agreed)), expected, "{case}");
        }
        assert!(!is_renewal(&new, Some(&old), None));
    }
}
