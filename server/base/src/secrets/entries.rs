//! Finds the secrets in a file of settings, whatever its format: dotenv, INI, JSON, YAML, TOML,
//! XML or source code.

use super::Secret;
use super::names::{is_secret_name, passwords_in_urls};

/// Whether a file of this name usually holds someone's own settings.
pub fn is_settings_file(path: &str) -> bool {
    let settings = pattern!(
        r"(?xi-u) (?:^|/) (?: \.env[\w.-]* | [\w.-]+\.env | \.dev\.vars | \.[\w-]+rc(?:\.\w+)?
            | (?:[\w.-]*[._-])? (?:secrets?|credentials?|settings|config|local) (?:[._-][\w.-]*)? )$
          | \.(?:ini|cfg|conf|properties|tfvars|pem|key)$"
    );
    settings.is_match(path)
}

/// The entries of a file that look secret. A file that holds only a key is one.
pub fn secrets_in_file(path: &str, text: &str) -> Vec<Secret> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_code = pattern!(r"\.(?:py|[cm]?[jt]sx?|rb|go|rs|java|kts?|php|exs?)$").is_match(name);

    let entries = entries(text).filter(|entry| entry.is_quoted || !is_code);
    let mut found: Vec<_> = entries
        .flat_map(|entry| Secret::all_in(entry.name, entry.value))
        .collect();

    let private_key = pattern!(r"(?s)PRIVATE KEY[A-Z ]*-----(.*?)-----END");
    for key in private_key.captures_iter(text) {
        found.extend(Secret::all_in("PRIVATE_KEY", &key[1].replace("\\n", "\n")));
    }
    if pattern!(r"^[\w+/.-]+=*$").is_match(text) {
        found.extend(Secret::all_in(name, text));
    }
    found
}

/// Whether a tool's settings hold a password or a token, however short.
pub fn holds_login(text: &str) -> bool {
    passwords_in_urls(text).next().is_some()
        || entries(text).any(|entry| is_secret_name(entry.name) && !entry.value.starts_with('$'))
}

/// An INI file without its logins, and without the comments in which old ones linger.
pub fn without_logins(text: &str) -> String {
    let is_login = |line: &str| entries(line).any(|entry| is_secret_name(entry.name));
    let kept = text
        .lines()
        .filter(|line| !line.trim_start().starts_with(['#', ';']) && !is_login(line));
    kept.map(|line| pattern!(r"://[^\s/]*@").replace_all(line, "://") + "\n")
        .collect()
}

struct Entry<'a> {
    name: &'a str,
    value: &'a str,
    is_quoted: bool,
}

fn entries(text: &str) -> impl Iterator<Item = Entry<'_>> {
    let entry = pattern!(
        r#"(?xm) (?<name>[A-Za-z_][A-Za-z0-9_.-]*) (?: ["']?[\ \t]*(?:=>|=|:[\ \t])[\ \t]* | ": )
          (?: "(?<double>[^"]*)" | '(?<single>[^']*)'
            | (?<bare>[^\s"'\{\[][^\r\n"]*?) (?:[\ \t]+\#.*)? [\ \t\r]*$ )
          | <(?<tag>[A-Za-z]+)>(?<inner>[^<\s]+)</"#
    );
    entry.captures_iter(text).filter_map(|found| {
        let part = |name| found.name(name).map(|part| part.as_str());
        let quoted = part("double").or(part("single")).or(part("inner"));
        Some(Entry {
            name: part("name").or(part("tag"))?,
            value: quoted.or(part("bare"))?,
            is_quoted: quoted.is_some(),
        })
    })
}
