//! End-to-end tests of the `diablo` binary. `tests/run` installs what they need.

mod agents;
mod architecture;
mod by_hand;
mod commands;
mod crashes;
mod editors;
mod github;
mod guards;
mod hostile_commands;
mod intake;
mod language_server;
mod manual;
mod many_issues;
mod planning;
mod providers;
mod repositories;
mod runners;
mod runs;
mod saved_files;
mod stored_formats;
mod telegram;
mod terminal;
mod worktrees;
