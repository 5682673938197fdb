//! The shape that docs/architecture.md promises.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use diablo_rig::*;
use regex::Regex;

/// A module's path inside its crate, and its text without its tests.
type Modules = BTreeMap<Vec<String>, String>;

fn read_modules(path: &Path, above: &[String], modules: &mut Modules) {
    for entry in std::fs::read_dir(path).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let mut module = above.to_vec();
        module.extend((!["mod", "lib", "main"].contains(&&*name)).then(|| name.clone()));

        if path.is_dir() && name != "tests" {
            read_modules(&path, &module, modules);
        } else if path.extension().is_some_and(|ending| ending == "rs") && name != "tests" {
            let text = std::fs::read_to_string(path).unwrap();
            modules.insert(
                module,
                text.split("#[cfg(test)]\nmod tests {")
                    .next()
                    .unwrap()
                    .into(),
            );
        }
    }
}

/// Each path into the crate that a module's text holds, from the crate's root, with whether it is
/// only exported again.
fn paths_in(module: &[String], modules: &Modules) -> Vec<(bool, Vec<String>)> {
    let form = Regex::new(r"(?m)(^pub\S* use )?\b((?:\w+::)+)(?:\{([^}]*)\}|(\w+))").unwrap();
    let code = Regex::new(r"//.*")
        .unwrap()
        .replace_all(&modules[module], "");
    let mut paths = Vec::new();

    for found in form.captures_iter(&code) {
        for name in found.get(3).or(found.get(4)).unwrap().as_str().split(',') {
            let mut path = module.to_vec();
            for (at, part) in format!("{}{}", &found[2], name.trim())
                .split("::")
                .enumerate()
            {
                match part {
                    "crate" => path.clear(),
                    "super" => drop(path.pop()),
                    "self" | "" => {}
                    _ => path.push(part.into()),
                }
                if at == 0 && !modules.contains_key(&path) {
                    break;
                }
            }
            paths.push((found.get(1).is_some(), path));
        }
    }
    paths
}

fn no_file_imports_itself_through_others(folder: &str) {
    let mut modules = Modules::new();
    read_modules(&source(folder), &[], &mut modules);
    let paths: BTreeMap<_, _> = modules
        .keys()
        .map(|module| (&module[..], paths_in(module, &modules)))
        .collect();

    // A name that a module only passes on belongs to the file that defines it.
    let home = |path: &[String]| {
        let mut path = path.to_vec();
        loop {
            let length = (0..=path.len())
                .rfind(|length| modules.contains_key(&path[..*length]))
                .unwrap();
            let (module, name) = (&path[..length], path.get(length));
            let mut imports = paths[module].iter().map(|(_, path)| path);
            let is_defined = |name| {
                Regex::new(&format!(
                    r"(?:struct|enum|fn|const|type|trait) {name}\b|{name} of "
                ))
            };
            if name.is_none_or(|name| is_defined(name).unwrap().is_match(&modules[module])) {
                return Some(module.to_vec());
            }
            path = imports
                .find(|from| from.last() == name && **from != path[..=length])?
                .clone();
        }
    };
    let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (module, paths) in &paths {
        let is_own_item =
            |path: &[String]| path.starts_with(module) && path.len() <= module.len() + 1;
        let used = paths
            .iter()
            .filter(|(is_exported, path)| !is_exported && !is_own_item(path));
        imports.insert(
            module.to_vec(),
            used.filter_map(|(_, path)| home(path))
                .filter(|home| home != module)
                .collect(),
        );
    }
    assert!(imports.values().any(|used| !used.is_empty()));

    // What imports nothing that is left, or is imported by nothing, is in no circle.
    loop {
        let left = imports.clone();
        imports
            .values_mut()
            .for_each(|used| used.retain(|one| left.contains_key(one)));
        imports
            .retain(|module, used| !used.is_empty() && left.values().any(|by| by.contains(module)));
        if imports == left {
            return assert!(imports.is_empty(), "{imports:?}");
        }
    }
}

cases! { no_file_imports_itself_through_others:
    in_base("server/base/src");
    in_ecosystems("server/ecosystems/src");
    in_host("server/host/src");
    in_proof("server/proof/src");
    in_core("server/core/src");
    in_the_conductor("server/conductor/src");
    in_the_language_server("server/lsp/src");
    in_the_cli("cli");
}

fn has_no_means_of_effect(folder: &str) {
    let mut modules = Modules::new();
    read_modules(&source(folder).join("src"), &[], &mut modules);
    let manifest = std::fs::read_to_string(source(folder).join("Cargo.toml")).unwrap();

    manifest.lacks("tokio").lacks("git2").lacks("diablo-host");
    modules
        .into_values()
        .collect::<String>()
        .lacks("std::fs")
        .lacks("std::process")
        .lacks("::now()");
}

cases! { has_no_means_of_effect:
    base_is_pure("server/base");
    ecosystems_are_pure("server/ecosystems");
    core_is_pure("server/core");
}
