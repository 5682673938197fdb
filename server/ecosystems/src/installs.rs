//! Whether an install runs only what the base has, and so may be given the user's registry logins.

use crate::languages::are_akin;
use crate::patterns::joined;
use crate::scripts::executed_by;
use crate::toolchains;

/// Whether `commands` would run, or be steered by, one of the `changed` paths. Manifests are the
/// caller's to look for. `read` gives a file's text.
pub fn runs_changed_code(
    commands: &[String],
    changed: &[String],
    read: &dyn Fn(&str) -> Option<String>,
) -> bool {
    let implied = toolchains::ALL.iter().flat_map(|one| one.runs_on_install);
    let all = commands
        .iter()
        .cloned()
        .chain(implied.map(|command| command.to_string()));
    let scripts = executed_by(&all.collect::<Vec<_>>(), read);
    let steers = joined!(toolchains::each(|toolchain| toolchain.steering));

    // A script can load any file of its own language.
    changed.iter().any(|path| {
        steers.is_match(path)
            || scripts
                .iter()
                .any(|script| script == path || are_akin(script, path))
    })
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
