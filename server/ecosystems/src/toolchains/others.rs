use super::table::{NOTHING, Toolchain};

/// What is known of the toolchains that have no file of their own.
pub(super) const OTHERS: Toolchain = Toolchain {
    manifests: r"(?:^|/)(?: Gemfile(?:\.lock)? | composer\.(?:json|lock) | packages\.lock\.json
        | mix\.(?:exs|lock) | pubspec\.(?:yaml|lock) | Package\.(?:swift|resolved)
        | deno\.(?:jsonc?|lock) | environment\.ya?ml | pixi\.(?:toml|lock) | \.tool-versions
        | mise\.toml )$ | \.(?:[cf]sproj|gemspec)$",
    leftovers: &[(None, ".DS_Store")],
    caches: &[
        ("BUNDLE_USER_CACHE", "bundler"),
        ("DENO_DIR", "deno"),
        ("DOTNET_CLI_HOME", "dotnet"),
        ("NUGET_PACKAGES", "nuget"),
        ("PRE_COMMIT_HOME", "pre-commit"),
    ],
    logins: &[".config/composer/auth.json", ".gem/credentials"],
    settings: &[
        (".bundle/config", None),
        (".nuget/NuGet/NuGet.Config", None),
    ],
    login_variables: r"^(?:BUNDLE_|COMPOSER_AUTH)",
    ..NOTHING
};
