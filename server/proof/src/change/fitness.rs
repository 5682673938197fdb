//! Files that no branch should hold.

use std::path::{Component, Path};

/// A file as one commit has it.
pub struct Version {
    pub bytes: u64,
    /// Empty for a very large file.
    pub text: String,
}

/// Why the file may not be committed. What the base already had is not held against it.
pub fn unfit(
    path: &str,
    before: Option<&Version>,
    after: &Version,
    max_bytes: u64,
) -> Option<String> {
    let gains = |count: &dyn Fn(&str) -> usize| {
        count(&after.text) > before.map_or(0, |old| count(&old.text))
    };

    if before.is_none() && is_dotenv(path) {
        Some("is a new file of local settings or secrets; commit a .env.example instead".into())
    } else if after.bytes > max_bytes && before.is_none_or(|old| old.bytes <= max_bytes) {
        Some(format!(
            "has {} bytes, which is over limits.maxFileBytes, and is not in Git LFS",
            after.bytes
        ))
    } else if gains(&private_keys) {
        Some("holds a private key".into())
    } else if !is_test_data(path) && gains(&conflicts) {
        Some("holds conflict markers".into())
    } else {
        None
    }
}

/// Why a link may not be committed: in a clone it would lead nowhere. `home` is where this
/// repository's checkouts are.
pub fn stray_link(path: &str, target: &str, home: &Path) -> Option<String> {
    let folder = Path::new(path).parent()?;
    let depth = folder
        .join(target)
        .components()
        .try_fold(0_usize, |depth, part| match part {
            Component::ParentDir => depth.checked_sub(1),
            Component::Normal(_) => Some(depth + 1),
            _ => Some(depth),
        });

    let strays = match Path::new(target).is_absolute() {
        true => Path::new(target).starts_with(home),
        false => depth.is_none() && !is_test_data(path),
    };
    strays.then(|| {
        "is a link that leads out of the checkout, so a clone would lack its target".into()
    })
}

fn is_dotenv(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_model = pattern!(
        r"(?i)example|sample|template|te?mpl|tpl|dist|default|schema|\.(?:[jt]s|md|enc|gpg|vault)$"
    );
    name == ".env" || (name.starts_with(".env.") && !is_model.is_match(name))
}

/// A header alone is only talk of a key. A key has a long body.
fn private_keys(text: &str) -> usize {
    let key = pattern!(
        r#"(?x) -----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----
          (?: \s | \\[rn] | ["'+,] | [A-Za-z-]+:\ [^\n]*\n )* [A-Za-z0-9+/]{60}"#
    );
    key.find_iter(text).count()
}

fn is_test_data(path: &str) -> bool {
    pattern!(r"(?:^|/)(?:_*fixtures?_*|testdata|__snapshots__)/|\.snap$").is_match(path)
}

/// Whole sets of markers, outside the code blocks and long strings in which people show them.
fn conflicts(text: &str) -> usize {
    let fence = pattern!(
        r#"(?x) ^\s*(?:```|~~~) | ^(?:----|\.\.\.\.)$ | ^[^"]*"""[^"]*$
          | ^\s*(?:<pre[^>]*>(?:<code[^>]*>)?|(?:</code>)?</pre>)\s*$"#
    );
    let (mut shown, mut in_template, mut expected, mut count) = (false, false, '<', 0);

    for line in text.lines() {
        let marks =
            pattern!(r"^(?:<{7} |={7}$|>{7} )").is_match(line) && line.starts_with(expected);
        match expected {
            '<' if fence.is_match(line) => shown = !shown,
            '<' if !shown && line.matches('`').count() % 2 == 1 => {
                in_template = !in_template && pattern!(r"(?:[=(,]|return)\s*\w*`$").is_match(line);
            }
            '<' if marks && !shown && !in_template => expected = '=',
            '=' if marks => expected = '>',
            '>' if marks => (expected, count) = ('<', count + 1),
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        Version {
            bytes: text.len() as u64,
            text: text.into(),
        }
    }

    #[test]
    fn each_unfit_file_is_told_from_its_honest_twin() {
        let conflict = format!(
            "{} HEAD\na\n{}\nb\n{} main\n",
            "<".repeat(7),
            "=".repeat(7),
            ">".repeat(7)
        );
        let header = concat!("-----BEGIN RSA PRIVATE", " KEY-----");
        let body = "A".repeat(64);

        for (path, text, is_unfit) in [
            ("a.py", conflict.clone(), true),
            ("a.md", conflict.replace('\n', "\r\n"), true),
            ("a.md", format!("```\nx\n```\n{conflict}"), true),
            ("a.md", format!("```text\n{conflict}```\n"), false),
            (
                "a.py",
                format!("SAMPLE = \"\"\"\n{conflict}\"\"\"\n"),
                false,
            ),
            ("tests/fixtures/a.txt", conflict.clone(), false),
            ("a.md", "Title\n=======\n".into(), false),
            ("api/.env", String::new(), true),
            (".env.production", String::new(), true),
            (".env.local.example", String::new(), false),
            (".envrc", String::new(), false),
            ("id", format!("{header}\n{body}\n"), true),
            ("a.json", format!("\"{header}\\n{body}\""), true),
            ("a.py", format!("if line == '{header}':\n"), false),
            ("a.bin", "x".repeat(1001), true),
            ("a.bin", "x".repeat(1000), false),
        ] {
            assert_eq!(
                unfit(path, None, &version(&text), 1000).is_some(),
                is_unfit,
                "{path}: {text}"
            );
            assert_eq!(
                unfit(path, Some(&version(&text)), &version(&text), 1000),
                None,
                "{path}"
            );
        }
    }
}
