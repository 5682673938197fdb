//! Tells a command that cannot start from one that fails.

use crate::shell::simple_commands;
use diablo_base::evidence::CommandRun;

/// The program that a command starts with, if the shell would look for it on `PATH`.
pub fn first_program_on_path(command: &str) -> Option<String> {
    let found = pattern!(r"^\s*([\w.+-]+)(?:\s|$)").captures(command)?;
    Some(found[1].to_owned())
}

/// The command's own program that the shell did not find, as the command spells it. One that a
/// script calls is not meant: the work may be what installs it.
pub fn missing_program(run: &CommandRun) -> Option<String> {
    let complaint = pattern!(
        r"(?m)^(?:\S*sh|env|timeout): (?:line )?(?:[0-9]+: )?(?:exec: |failed to run command )?(.+?): (?:(?:command )?not found|No such file or directory)"
    );
    let file_name = |path: &str| {
        path.trim_matches(['\'', '‘', '’'])
            .rsplit('/')
            .next()
            .map(str::to_owned)
    };
    let missing: Vec<_> = complaint
        .captures_iter(&run.tail)
        .map(|found| file_name(&found[1]))
        .collect();
    if run.passed() || missing.is_empty() {
        return None;
    }

    let wrapper = pattern!(r"^(?:exec|env|timeout|time|nice|-.*|[0-9]+[smh]?|\w+=.*)$");
    let commands = simple_commands(&run.command).into_iter();
    let mut programs =
        commands.filter_map(|words| words.into_iter().find(|word| !wrapper.is_match(word)));
    programs.find(|program| missing.contains(&file_name(program)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_commands_own_program_counts() {
        for (command, tail, expected) in [
            (
                "cd web && pytset -q",
                "sh: 1: pytset: not found",
                Some("pytset"),
            ),
            (
                "CI=1 ./run",
                "sh: line 1: ./run: No such file or directory",
                Some("./run"),
            ),
            (
                "$DIABLO_ROOT/bin/t",
                "sh: 1: /a/bin/t: not found",
                Some("$DIABLO_ROOT/bin/t"),
            ),
            (
                "timeout 5 t",
                "timeout: failed to run command ‘t’: No such file or directory",
                Some("t"),
            ),
            ("npm test", "sh: 1: jest: not found", None),
            ("cat a", "cat: a: No such file or directory", None),
        ] {
            let (command, tail) = (command.into(), tail.into());
            let run = CommandRun {
                command,
                tail,
                failure: Some(String::new()),
                ..CommandRun::default()
            };
            assert_eq!(
                missing_program(&run).as_deref(),
                expected,
                "{}",
                run.command
            );
        }
    }
}
