use super::table::{Folder, Installed, NOTHING, Proposal, Toolchain};

pub(super) const CARGO: Toolchain = Toolchain {
    manifests: r"(?:^|/)Cargo\.(?:toml|lock)$",
    steering: r"(?:^|/)\.cargo/",
    detect,
    leftovers: &[(Some("Cargo.toml"), "/target/")],
    installed: &[
        Installed::InHome(".rustup/settings.toml"),
        Installed::InHome(".rustup/toolchains/*/bin"),
        Installed::InHome(".cargo/config*"),
    ],
    logins: &[".cargo/credentials", ".cargo/credentials.toml"],
    settings: &[(".cargo/config", None), (".cargo/config.toml", None)],
    moved: &[("CARGO_HOME", ".cargo")],
    login_variables: r"^CARGO_REGISTR",
    ..NOTHING
};

fn detect(folder: &dyn Folder) -> Option<Proposal> {
    let text = folder
        .has("Cargo.toml")
        .then(|| folder.read("Cargo.toml"))?;
    let manifest: toml_edit::DocumentMut = text.parse().unwrap_or_default();
    let scope = if manifest.contains_key("workspace") {
        " --workspace"
    } else {
        ""
    };
    Some(Proposal::new(
        format!("cargo test{scope}"),
        &["cargo fetch"],
    ))
}
