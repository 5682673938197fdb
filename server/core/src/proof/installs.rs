//! Whether an install runs only what the base has, and so may be given the user's registry logins.

use super::scripts::executed_by;

/// The scripts that a package manager runs by itself.
const LIFECYCLE: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

/// Whether `commands` would run, or be steered by, one of the `changed` paths. Manifests are the
/// caller's to look for. `read` gives a file's text.
pub fn runs_changed_code(
    commands: &[String],
    changed: &[String],
    read: &dyn Fn(&str) -> Option<String>,
) -> bool {
    let implied = LIFECYCLE.map(|name| format!("npm run {name}"));
    let mut scripts = executed_by(&[commands, &implied].concat(), read);
    scripts.extend(read("setup.py").map(|_| "setup.py".to_owned()));

    let steers = pattern!(
        r"(?x) (?:^|/) (?: \.npmrc | \.yarnrc(?:\.yml)? | \.?pnpmfile\.[cm]?js | bunfig\.toml | uv\.toml
            | pip\.conf | hatch_build\.py | binding\.gyp | gradlew | mvnw | gradle\.properties )$
          | (?:^|/) (?: \.cargo | \.mvn | \.yarn | gradle | buildSrc )/"
    );
    // A script can load any file of its own language.
    let languages: Vec<_> = scripts.iter().filter_map(|path| language(path)).collect();
    changed.iter().any(|path| {
        scripts.contains(path)
            || steers.is_match(path)
            || language(path).is_some_and(|one| languages.contains(&one))
    })
}

fn language(path: &str) -> Option<&str> {
    match path.rsplit_once('.')?.1 {
        "js" | "cjs" | "mjs" | "ts" | "cts" | "mts" => Some("js"),
        ending @ ("py" | "rb") => Some(ending),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_that_the_install_can_reach_counts() {
        let with_script = r#"{"scripts": {"postinstall": "node tools/after.js"}}"#;
        for (command, manifest, changed, expected) in [
            ("npm ci", "{}", "src/a.js", false),
            ("npm ci", "{}", ".npmrc", true),
            ("npm ci", with_script, "tools/after.js", true),
            ("npm ci", with_script, "src/a.js", true),
            ("npm ci", with_script, "README.md", false),
            ("sh setup.sh", "{}", "setup.sh", true),
            ("sh setup.sh", "{}", "src/a.py", false),
        ] {
            let read = |path: &str| match path {
                "package.json" => Some(manifest.to_owned()),
                "setup.sh" | "tools/after.js" => Some(String::new()),
                _ => None,
            };
            let found = runs_changed_code(&[command.into()], &[changed.into()], &read);
            assert_eq!(found, expected, "{command}, {manifest}, {changed}");
        }
    }
}
