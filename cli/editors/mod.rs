//! `editor install`: sets an editor up from the sources that this binary carries.

mod files;
mod helix;
mod vscode;

use std::path::Path;

use diablo_conductor::{Error, Result};

use crate::args::EditorName;
use crate::terminal::{self, say};
use files::{carried, unpack, xdg};

const NVIM: &[(&str, &str)] = carried!("nvim":
    "doc/diablo.txt", "doc/tags", "lsp/diablo.lua", "plugin/diablo.lua", "lua/diablo/commands.lua",
    "lua/diablo/diff.lua", "lua/diablo/handlers.lua", "lua/diablo/health.lua",
    "lua/diablo/init.lua", "lua/diablo/marks.lua", "lua/diablo/messages.lua",
    "lua/diablo/offer.lua", "lua/diablo/progress.lua", "lua/diablo/server.lua", "lua/diablo/types.lua",
);

pub fn install(editor: EditorName, vsix: Option<&Path>) -> Result<()> {
    if vsix.is_some() && editor != EditorName::Vscode {
        return Err(Error::refused(
            "--vsix is for VS Code only",
            "Leave it out.",
        ));
    }

    match editor {
        EditorName::Vscode => vscode::install(vsix)?,
        EditorName::Helix => {
            helix::install(&xdg("XDG_CONFIG_HOME", ".config")?.join("helix/languages.toml"))?
        }
        EditorName::Nvim => {
            let name = std::env::var("NVIM_APPNAME").unwrap_or_else(|_| "nvim".into());
            let folder = xdg("XDG_DATA_HOME", ".local/share")?
                .join(name)
                .join("site/pack/diablo/start/diablo");
            unpack(NVIM, &folder)?;
            say(format!("Wrote the plugin to {}", folder.display()));
        }
    }

    if which::which("diablo").is_err() {
        say("The editor looks for `diablo` on PATH, and it is not there yet.");
    }
    terminal::next("restart the editor, and open a file under .scratch");
    Ok(())
}
