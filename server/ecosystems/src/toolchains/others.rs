use super::table::{NOTHING, Toolchain};

/// What is known of the toolchains that have no file of their own.
pub(super) const OTHERS: Toolchain = Toolchain {
    manifests: r"(?:^|/)(?: composer\.(?:json|lock) | packages\.lock\.json
        | mix\.(?:exs|lock) | pubspec\.(?:yaml|lock) | Package\.(?:swift|resolved)
        | deno\.(?:jsonc?|lock) | environment\.ya?ml | pixi\.(?:toml|lock) | \.tool-versions
        | mise\.toml )$ | \.[cf]sproj$",
    leftovers: &[(None, ".DS_Store")],
    caches: &[
        ("DENO_DIR", "deno"),
        ("DOTNET_CLI_HOME", "dotnet"),
        ("NUGET_PACKAGES", "nuget"),
        ("PRE_COMMIT_HOME", "pre-commit"),
    ],
    logins: &[".config/composer/auth.json"],
    settings: &[(".nuget/NuGet/NuGet.Config", None)],
    login_variables: r"^COMPOSER_AUTH",
    ..NOTHING
};
