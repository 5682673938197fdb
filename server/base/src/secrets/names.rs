//! Which names, and which values under them, are secrets.

/// A shorter value turns up in ordinary text by chance.
const SHORTEST: usize = 8;

/// Any of these makes a name a secret's.
const SECRET_WORDS: [&str; 9] = [
    "apikey",
    "authtoken",
    "credential",
    "credentials",
    "key",
    "passphrase",
    "passwd",
    "secret",
    "token",
];
/// These do so only at the end of a longer name, as in `DB_PASS`.
const SECRET_ENDINGS: [&str; 7] = ["auth", "dsn", "keys", "pass", "pat", "pwd", "secrets"];
/// A name that ends like this says something about a secret, as `TOKEN_URL` does.
const ABOUT_ENDINGS: [&str; 12] = [
    "descriptor",
    "dir",
    "endpoint",
    "file",
    "helper",
    "length",
    "limit",
    "ms",
    "override",
    "path",
    "ttl",
    "url",
];
/// Keys that are made to be seen.
const OPEN_WORDS: [&str; 2] = ["public", "publishable"];
/// Before `key`, these mean a column or an entry, if the value reads like a name.
const KEYS_OF_DATA: [&str; 4] = ["cache", "foreign", "primary", "sort"];

/// Whether a variable or a setting of this name usually holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let last = words.last().map_or("", String::as_str);
    if name.starts_with("GIT_CONFIG_KEY_") || ABOUT_ENDINGS.contains(&last) {
        return false;
    }

    let is_secret = |word: &String| SECRET_WORDS.contains(&&**word) || word.contains("password");
    words.iter().any(is_secret)
        || (SECRET_ENDINGS.contains(&last) && !last.eq_ignore_ascii_case(name))
}

/// The parts of a value to mask. One of several lines is printed line by line, so each counts.
pub(super) fn secret_parts<'a>(name: &str, value: &'a str) -> impl Iterator<Item = &'a str> {
    let words = words_of(name);
    let is_of_data = words
        .windows(2)
        .any(|pair| KEYS_OF_DATA.contains(&&*pair[0]) && pair[1] == "key");
    let is_open = words.iter().any(|word| OPEN_WORDS.contains(&&**word))
        || (is_of_data
            && pattern!(r"^(?:[a-z]+[0-9]{0,4}[_:.-]?)+$|^[A-Za-z_]{1,20}$").is_match(value)
            && value.len() < 30);
    let is_whole = !is_open && (is_secret_name(name) || has_tokens_shape(value));
    let lines = value
        .lines()
        .map(str::trim)
        .filter(move |line| is_whole && !line.starts_with("-----"));

    lines
        .chain(passwords_in_urls(value))
        .chain(passwords_in_parameters(value))
        .filter(|part| !is_ordinary(part))
}

/// In `https://token@host`, the user's name is the password.
pub(super) fn passwords_in_urls(text: &str) -> impl Iterator<Item = &str> {
    let login = pattern!(r#"://(?:[^\s:/@"']*:([^\s/"']+)|([\w-]{20,}))@"#);
    let found = login.captures_iter(text);
    found.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
}

/// In an address's query, or in a connection string.
fn passwords_in_parameters(text: &str) -> impl Iterator<Item = &str> {
    let found = pattern!(r#"(?:^|[?&; ])([\w-]+)=([^\s&;"']+)"#).captures_iter(text);
    let is_secret =
        |name: &str| is_secret_name(name) || pattern!("(?i)^(?:pwd|pass|sig)$").is_match(name);
    found.filter_map(move |found| Some(found.get(2).filter(|_| is_secret(&found[1]))?.as_str()))
}

/// The prefixes that providers give their tokens, so that scanners find them.
fn has_tokens_shape(value: &str) -> bool {
    let token = pattern!(
        r"(?x-u) ^(?: (?:sk|rk|xox[a-z]|glpat|pypi|npm|hf|gh[pousr]|github_pat|whsec)[-_][\w-]{16,}
          | AKIA[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+
          | https://(?:hooks\.slack\.com|discord\.com/api/webhooks)/[!-~]+ )$"
    );
    token.is_match(value) && value.contains(|c: char| c.is_ascii_digit())
}

/// A short value, a word, a number, a path, a reference to a variable, or a placeholder.
fn is_ordinary(value: &str) -> bool {
    let plain = pattern!(
        r"(?x-u) ^(?: [A-Za-z][a-z]{0,11} | [A-Z]{1,12} | [0-9]{1,11} | \$\{?[A-Z_][A-Z0-9_]*\}?
          | [~.]{0,2}/[a-z0-9_/@-]* | [~.]{0,2}/[\w/@-]*\.[\w./@-]* | <[\w\ -]*> )$"
    );
    let filler = pattern!(
        r"(?x-u) ^(?: a|admin|api|change|changeme|db|default|dev|development|do|dummy|example|fake
          | for|here|in|insecure|it|key|local|me|my|none|not|only|pass|password|placeholder|please
          | postgres|prod|production|replace|root|sample|secret|sk|test|testing|the|this|to|todo
          | token|use|user|value|your|x+|0+|1|123|1234|12345|123456 )$"
    );

    value.len() < SHORTEST
        || (plain.is_match(value)
            && !pattern!("(?i)^[a-z]*[^aeiouy\\W0-9_]{6}[a-z]*$").is_match(value))
        || words_of(value).iter().all(|word| filler.is_match(word))
}

/// `STRIPE_KEY_2`, `stripeKey2` and `stripe-key-2` have the same words.
fn words_of(name: &str) -> Vec<String> {
    let word = pattern!(r"[A-Z]+[a-z]*|[a-z]+|[0-9]+|[^\x00-\x7f]+");
    let words = word.find_iter(name);
    words.map(|word| word.as_str().to_lowercase()).collect()
}
