//! What a toolchain's file must say.

/// The files of a project's folder, which the caller reads.
pub trait Folder {
    /// The paths that a glob matches.
    fn matching(&self, glob: &str) -> Vec<String>;
    /// Empty if there is no such file.
    fn read(&self, path: &str) -> String;

    fn has(&self, glob: &str) -> bool {
        !self.matching(glob).is_empty()
    }
}

/// How a project is installed and tested.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Proposal {
    pub test: Option<String>,
    pub setup: Vec<String>,
    /// Something that no setup installs, with a command that succeeds if it is there.
    pub needs: Option<(&'static str, &'static [&'static str])>,
}

/// Paths are from the home folder.
#[derive(Clone, Copy)]
pub struct Toolchain {
    /// A pattern for the files that decide a project's dependencies.
    pub(crate) manifests: &'static str,
    /// A pattern for other files that steer an install.
    pub(crate) steering: &'static str,
    /// Commands that an install runs unasked.
    pub(crate) runs_on_install: &'static [&'static str],
    pub(crate) detect: fn(&dyn Folder) -> Option<Proposal>,
    /// For a toolchain that does not fetch by itself when a manifest changes.
    pub(crate) reinstall: Option<Reinstall>,
    /// What its tools leave in a checkout: a file that shows the toolchain if that is needed, and an
    /// ignore pattern.
    pub leftovers: &'static [(Option<&'static str>, &'static str)],
    /// A variable that moves a cache, and a name for its folder.
    pub caches: &'static [(&'static str, &'static str)],
    /// Where the user's own packages are, on which a result depends.
    pub installed: &'static [Installed],
    /// Files that hold a login to a registry.
    pub logins: &'static [&'static str],
    /// Settings that may hold one, each with the variable that can lead to a copy without it.
    pub settings: &'static [(&'static str, Option<&'static str>)],
    /// A variable, and the path that it moves.
    pub moved: &'static [(&'static str, &'static str)],
    /// A pattern for the variables that it reads a login from.
    pub(crate) login_variables: &'static str,
}

/// A glob for a folder of installed packages, or the variable that lists some.
pub enum Installed {
    InProject(&'static str),
    InHome(&'static str),
    /// From the prefix of each program of this name.
    Beside(&'static str, &'static str),
    Listed(&'static str),
}

/// How a changed manifest is installed where the config has no setup.
#[derive(Clone, Copy)]
pub(crate) struct Reinstall {
    /// The folder to install in, given the top of the checkout and the manifest's path.
    pub folder: fn(&dyn Folder, &str) -> String,
    /// A setup command, so changed that what the user has installed is still found.
    pub beside_the_users: fn(String) -> String,
}

impl Proposal {
    pub(super) fn new(test: impl Into<String>, setup: &[&str]) -> Self {
        Self {
            test: Some(test.into()),
            setup: setup.iter().map(|command| command.to_string()).collect(),
            needs: None,
        }
    }

    /// The programs that its commands look for on `PATH`.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        let commands = self.setup.iter().chain(&self.test);
        let programs = commands.filter_map(|line| line.split(' ').next());
        programs.filter(|program| !program.contains('/'))
    }
}

pub(super) const NOTHING: Toolchain = Toolchain {
    manifests: "",
    steering: "",
    runs_on_install: &[],
    detect: |_| None,
    reinstall: None,
    leftovers: &[],
    caches: &[],
    installed: &[],
    logins: &[],
    settings: &[],
    moved: &[],
    login_variables: "",
};
