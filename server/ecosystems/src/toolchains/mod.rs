//! How the usual kinds of project are installed and tested, and where their tools keep things.

mod cargo;
mod cmake;
mod go;
mod jvm;
mod node;
mod others;
mod python;
mod ruby;
pub(crate) mod table;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::patterns::{compiled, joined};
pub use python::with_users_python;
pub use table::{Folder, Installed, Proposal, Toolchain};

/// In the order in which their commands are proposed.
pub const ALL: &[&Toolchain] = &[
    &cargo::CARGO,
    &node::NODE,
    &python::PYTHON,
    &go::GO,
    &ruby::RUBY,
    &cmake::CMAKE,
    &jvm::JVM,
    &others::OTHERS,
];

/// One field of every table.
pub(crate) fn each(field: fn(&Toolchain) -> &'static str) -> impl Iterator<Item = &'static str> {
    ALL.iter().map(move |toolchain| field(toolchain))
}

/// Whether the file decides a project's dependencies.
pub fn is_manifest(path: &str) -> bool {
    joined!(each(|toolchain| toolchain.manifests)).is_match(path)
}

pub fn is_node_manifest(path: &str) -> bool {
    compiled(node::NODE.manifests).is_match(path)
}

/// Whether a package manager reads the variable as its login to a registry.
pub fn is_login_variable(name: &str) -> bool {
    joined!(each(|toolchain| toolchain.login_variables)).is_match(&name.to_uppercase())
}

/// A Makefile's `test` target serves only where nothing else is known.
pub fn detect(folder: &dyn Folder) -> Vec<Proposal> {
    let found: Vec<_> = ALL.iter().filter_map(|one| (one.detect)(folder)).collect();
    if found.is_empty() && pattern!(r"(?m)^test:").is_match(&folder.read("Makefile")) {
        return vec![Proposal::new("make test", &[])];
    }
    found
}

/// The commands that install what the changed manifests name. `is_usable` says whether a
/// proposal's programs are there.
pub fn reinstalls(
    top: &dyn Folder,
    changed: &[&str],
    is_usable: impl Fn(&Proposal) -> bool,
) -> Vec<String> {
    let mut commands = Vec::new();
    for (toolchain, how) in ALL.iter().filter_map(|one| Some((one, one.reinstall?))) {
        let manifests = changed
            .iter()
            .filter(|path| compiled(toolchain.manifests).is_match(path));
        let folders: BTreeSet<_> = manifests.map(|path| (how.folder)(top, path)).collect();

        for folder in folders {
            let proposal = (toolchain.detect)(&Inner(top, &folder)).filter(&is_usable);
            let setup = proposal
                .into_iter()
                .flat_map(|one| one.setup)
                .map(how.beside_the_users);
            let quoted = shlex::try_quote(&folder).unwrap_or_default();
            commands.extend(setup.map(|command| match folder.as_str() {
                "" => command,
                _ => format!("cd ./{quoted} && {command}"),
            }));
        }
    }
    commands
}

/// A folder inside another, by its path with a slash.
struct Inner<'a>(&'a dyn Folder, &'a str);

impl Folder for Inner<'_> {
    fn matching(&self, glob: &str) -> Vec<String> {
        let found = self.0.matching(&format!("{}{glob}", self.1)).into_iter();
        found.map(|path| path[self.1.len()..].to_owned()).collect()
    }

    fn read(&self, path: &str) -> String {
        self.0.read(&format!("{}{path}", self.1))
    }
}
