//! Commands that would test another checkout's code in a way that no variable can redirect.

use std::path::Path;

use diablo_base::{Error, Result, pattern};
use diablo_ecosystems::shell::simple_commands;
use diablo_host::process::environment::{Variables, is_shared};
use diablo_host::process::{Process, Purpose};

use crate::context::Context;

/// Refuses a command that would, with the setting that mends it.
pub(super) async fn require_own_code(
    context: &Context,
    command: &str,
    checkout: &Path,
) -> Result<()> {
    let variables = context.launcher.environment.variables(checkout);
    let configured = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].map(|name| variables.get(name));
    let in_command =
        pattern!(r#"(?:CARGO_(?:BUILD_)?TARGET_DIR=|--target-dir[= ])["']?([^\s"';]+)"#);
    let in_command = in_command
        .captures_iter(command)
        .map(|found| variables.expand(&found[1].replace("$PWD", ".")));

    let mut places = in_command.chain(configured.into_iter().flatten().next());
    if let Some(place) =
        places.find(|place| place.starts_with('~') || is_shared(&checkout.join(place), checkout))
    {
        return Err(Error::failed(format!(
            "`{command}` would build into {place}, where it could run another checkout's code"
        ))
        .hint(
            "Name no such folder, or set `\"env\": {\"CARGO_TARGET_DIR\": \
             \"$DIABLO_CHECKOUT/target\"}` in diablo.config.json.",
        ));
    }

    require_own_python(context, command, checkout, &variables).await
}

/// Editable installs are redirected through `PYTHONPATH`, which a command can drop.
async fn require_own_python(
    context: &Context,
    command: &str,
    checkout: &Path,
    variables: &Variables,
) -> Result<()> {
    let is_python = |word: &String| pattern!(r"(?:^|/)python[0-9.]*$").is_match(word);
    let commands = simple_commands(command);
    let python = commands
        .iter()
        .find(|words| words.first().is_some_and(is_python));
    let flags = python
        .into_iter()
        .flat_map(|words| words[1..].iter().take_while(|word| word.starts_with('-')));
    let isolated = flags
        .into_iter()
        .any(|flag| pattern!(r"^-[A-Za-z]*[IE]").is_match(flag));

    let replaced = pattern!(r#"\bPYTHONPATH=["']?([^\s"';]*)"#).captures(command);
    let replaced = replaced
        .map(|found| found[1].replace("$PWD", "."))
        .filter(|list| !list.contains("PYTHONPATH"));
    if !isolated && replaced.is_none() {
        return Ok(());
    }

    let program = python.map_or("python3".into(), |words| variables.expand(&words[0]));
    let script = "import sitecustomize as s; print('\\n'.join(s.diablo_redirected))";
    let asking = Process::new(Purpose::Command, program, checkout).args(["-c", script]);
    let redirected = context
        .launcher
        .output(&asking)
        .await?
        .map(|output| output.stdout)
        .unwrap_or_default();

    // Python's `-m` puts the folder that it runs in first, unless it is isolated.
    let listed = replaced
        .filter(|_| !isolated)
        .map(|list| variables.expand(&list))
        .unwrap_or_default();
    let found_first: Vec<_> = listed
        .split(':')
        .filter(|entry| !entry.is_empty())
        .map(|entry| checkout.join(entry))
        .collect();
    let is_covered = |place: &Path| {
        let above = place
            .parent()
            .filter(|_| !place.is_dir() || place.join("__init__.py").exists());
        let from_cwd = !isolated && command.contains(" -m ") && above.unwrap_or(place) == checkout;
        from_cwd
            || found_first
                .iter()
                .any(|first| first == above.unwrap_or(place))
    };

    if redirected
        .lines()
        .filter(|line| !line.is_empty())
        .all(|line| is_covered(Path::new(line)))
    {
        return Ok(());
    }
    Err(Error::failed(format!(
        "`{command}` would import the code of your own checkout, which is installed as editable"
    ))
    .hint(
        "Diablo redirects that through PYTHONPATH. Drop Python's -I and -E, and move the \
         command's PYTHONPATH to diablo.config.json, as in \
         `\"env\": {\"PYTHONPATH\": \"$DIABLO_CHECKOUT/src\"}`.",
    ))
}
