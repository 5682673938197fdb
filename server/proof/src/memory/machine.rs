//! What a result depends on beside its commits and its config.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use diablo_base::id::CommitId;
use diablo_base::text::fingerprint;
use diablo_ecosystems::shell::simple_commands;
use diablo_ecosystems::toolchains::{self, Installed};
use diablo_host::files;
use diablo_host::process::environment::Variables;
use walkdir::WalkDir;

use crate::checkouts::path_dependencies;
use crate::context::Context;

/// How far into a folder of installed packages a changed file is noticed.
const PACKAGE_DEPTH: usize = 3;

/// Changes when a variable, a program, an installed package or a copied file does.
pub(super) fn stamp(context: &Context, commit: &CommitId, commands: &[&str]) -> String {
    let is_passing = pattern!(
        r"^(?:_|PWD|OLDPWD|SHLVL|DIABLO_(?:PROCESS|LOG)|SSH_\w+|TERM_SESSION_ID|WINDOWID|TMUX_PANE)$"
    );
    let inherited =
        std::env::vars_os().filter(|(name, _)| !is_passing.is_match(&name.to_string_lossy()));
    let mut stamp = format!("{:?}", BTreeMap::from_iter(inherited));

    let (top, environment) = (&context.repository.top, &context.launcher.environment);
    let variables = environment.variables(&environment.root);
    let programs = named_programs(context, &variables, commands);
    let copied = context
        .settings
        .copy
        .iter()
        .flat_map(|glob| files::matching(top, glob));
    let reader = context.repository.reader().ok();
    let beside = reader
        .iter()
        .flat_map(|reader| path_dependencies(reader, commit, top));
    for path in programs
        .iter()
        .cloned()
        .chain(copied.map(|path| top.join(path)))
        .chain(beside)
    {
        add_files(&mut stamp, &path, usize::MAX);
    }
    for folder in each_once(&listed_in(&variables, "PATH")) {
        add_files(&mut stamp, &folder, 1);
    }
    for folder in each_once(&package_folders(context, &variables, &programs)) {
        add_files(&mut stamp, &folder, PACKAGE_DEPTH);
    }
    fingerprint(&stamp)
}

/// `/bin` is often `/usr/bin`, and holds thousands of files.
fn each_once(folders: &[PathBuf]) -> BTreeSet<PathBuf> {
    let real = folders.iter().flat_map(|folder| folder.canonicalize());
    real.collect()
}

fn listed_in(variables: &Variables, name: &str) -> Vec<PathBuf> {
    std::env::split_paths(&variables.get(name).unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// Diablo, and the programs and scripts that commands name by a full path.
fn named_programs(context: &Context, variables: &Variables, more: &[&str]) -> BTreeSet<PathBuf> {
    let settings = &context.settings;
    let commands = settings.all_commands();
    let commands = commands
        .iter()
        .chain(&settings.setup)
        .map(String::as_str)
        .chain(more.iter().copied());

    let named = commands.flat_map(simple_commands).flat_map(|words| {
        let takes_a_script = pattern!(r"(?:^|/)(?:\.|source|\w*sh|python[0-9.]*|node|ruby|perl)$");
        let count = 1 + usize::from(
            words
                .first()
                .is_some_and(|first| takes_a_script.is_match(first)),
        );
        words.into_iter().take(count)
    });
    let named = named.map(|word| PathBuf::from(variables.expand(&word)));
    let all = named.chain(std::env::current_exe());
    all.filter(|path| path.is_absolute() && path.is_file())
        .collect()
}

fn package_folders(
    context: &Context,
    variables: &Variables,
    programs: &BTreeSet<PathBuf>,
) -> Vec<PathBuf> {
    let environment = &context.launcher.environment;
    let on_path = listed_in(variables, "PATH");
    let within = |folder: &Path, glob: &str| -> Vec<_> {
        files::matching(folder, glob)
            .iter()
            .map(|path| folder.join(path))
            .collect()
    };

    let places = toolchains::ALL
        .iter()
        .flat_map(|toolchain| toolchain.installed);
    let folders = places.flat_map(|place| match place {
        Installed::InProject(glob) => [
            within(&environment.root, glob),
            within(&environment.top, glob),
        ]
        .concat(),
        Installed::InHome(glob) => within(&std::env::home_dir().unwrap_or_default(), glob),
        Installed::Beside(program, glob) => {
            let listed = on_path.iter().map(|folder| folder.join(program));
            listed
                .chain(programs.iter().cloned())
                .filter(|path| path.ends_with(program) && path.is_file())
                .flat_map(|path| within(path.ancestors().nth(2).unwrap_or(&path), glob))
                .collect()
        }
        Installed::Listed(variable) => {
            let mut listed = listed_in(variables, variable);
            listed.retain(|path| !path.starts_with(&environment.top));
            listed
        }
    });
    folders.collect()
}

/// A folder's own time is left out, since running a test can add a cache to it.
fn add_files(stamp: &mut String, path: &Path, depth: usize) {
    let is_cache = pattern!(r"^(?:\..*|__pycache__|target|node_modules)$");
    // Asked to sort, the walk would also read each folder that it then leaves out.
    let walk = WalkDir::new(path).max_depth(depth).into_iter();
    let entries = walk.filter_entry(|entry| {
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || !is_cache.is_match(&entry.file_name().to_string_lossy())
    });
    let files = entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    let described = files.filter_map(|entry| {
        let file = entry.path().metadata().ok().filter(Metadata::is_file)?;
        let facts = (file.len(), file.mtime(), file.mtime_nsec(), file.ino());
        Some(format!("{}{facts:?}", entry.path().display()))
    });
    stamp.extend(BTreeSet::from_iter(described));
}
