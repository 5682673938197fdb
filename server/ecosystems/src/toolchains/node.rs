use super::table::{Folder, Installed, NOTHING, Proposal, Reinstall, Toolchain};

/// npm, pnpm, Yarn and Bun.
pub(super) const NODE: Toolchain = Toolchain {
    manifests: r"(?:^|/)(?: package(?:-lock)?\.json | npm-shrinkwrap\.json
        | pnpm-(?:lock|workspace)\.yaml | yarn\.lock | bun\.lockb? )$",
    steering: r"(?:^|/)(?: \.npmrc | \.yarnrc(?:\.yml)? | \.?pnpmfile\.[cm]?js | bunfig\.toml
        | binding\.gyp )$ | (?:^|/)\.yarn/",
    runs_on_install: &[
        "npm run preinstall",
        "npm run install",
        "npm run postinstall",
        "npm run prepare",
    ],
    detect,
    reinstall: Some(Reinstall {
        folder: root_of,
        beside_the_users: |command| command,
    }),
    leftovers: &[(None, "node_modules/")],
    caches: &[
        ("BUN_INSTALL_CACHE_DIR", "bun"),
        ("COREPACK_HOME", "corepack"),
        ("PNPM_HOME", "pnpm"),
        ("YARN_GLOBAL_FOLDER", "yarn"),
        ("npm_config_cache", "npm"),
    ],
    installed: &[
        Installed::InProject("node_modules"),
        Installed::Listed("NODE_PATH"),
    ],
    settings: &[
        (".npmrc", Some("npm_config_userconfig")),
        (".bunfig.toml", None),
        (".config/pnpm/rc", None),
        (".yarnrc", None),
        (".yarnrc.yml", None),
    ],
    moved: &[
        ("NPM_CONFIG_USERCONFIG", ".npmrc"),
        ("npm_config_userconfig", ".npmrc"),
    ],
    login_variables: r"^(?:NPM_|NODE_AUTH_TOKEN|YARN_|PNPM_|BUN_|COREPACK_)",
    ..NOTHING
};

/// A lock file, the tool that runs the project's scripts, and its install command.
const TOOLS: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("bun.lock", "bun run", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun run", "bun install --frozen-lockfile"),
    ("package-lock.json", "npm", "npm ci"),
];

fn detect(folder: &dyn Folder) -> Option<Proposal> {
    let text = folder
        .has("package.json")
        .then(|| folder.read("package.json"))?;
    let manifest: serde_json::Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let script = manifest["scripts"]["test"].as_str();
    let script = script.filter(|script| !script.contains("no test specified"));

    let locked = TOOLS
        .into_iter()
        .find(|(lock_file, ..)| folder.has(lock_file));
    let (_, tool, install) = locked.unwrap_or(("", "npm", "npm install --no-package-lock"));
    let is_unbuilt = manifest["scripts"]["build"].is_string()
        && script.is_some_and(|script| !pattern!(r"\b(?:turbo|nx|build)\b").is_match(script))
        && has_packages_that_load_a_build(folder);
    let build = is_unbuilt.then(|| format!("{} run build", tool.trim_end_matches(" run")));
    Some(Proposal {
        test: script.map(|_| format!("{tool} test")),
        setup: [install.into()].into_iter().chain(build).collect(),
        needs: None,
    })
}

/// Whether one package of a workspace depends on another, whose entry point is built.
fn has_packages_that_load_a_build(folder: &dyn Folder) -> bool {
    let read = |path: &String| serde_json::from_str::<serde_json::Value>(&folder.read(path)).ok();
    let packages: Vec<_> = folder
        .matching("packages/*/package.json")
        .iter()
        .filter_map(read)
        .collect();
    let is_needed = |name: &str| {
        packages
            .iter()
            .any(|other| other["dependencies"].get(name).is_some())
    };

    packages.iter().any(|package| {
        let entries = format!("{} {}", package["main"], package["exports"]);
        entries.contains("dist/") && package["name"].as_str().is_some_and(is_needed)
    })
}

/// A package is installed from the nearest folder with a lock file, else from the outermost with a
/// manifest.
fn root_of(top: &dyn Folder, manifest: &str) -> String {
    let inner = manifest.match_indices('/').map(|(at, _)| &manifest[..=at]);
    let folders: Vec<_> = [""].into_iter().chain(inner).collect();
    let has = |folder: &str, name: &str| top.has(&format!("{folder}{name}"));

    let locked = folders
        .iter()
        .rfind(|folder| TOOLS.iter().any(|(lock, ..)| has(folder, lock)));
    let outermost = || folders.iter().find(|folder| has(folder, "package.json"));
    locked.or_else(outermost).unwrap_or(&"").to_string()
}
