//! Takes the pictures in `docs/images`. `tests/screenshots` runs it.

use diablo_rig::*;

const INIT: &str = r#"
vim.o.number = true
vim.o.termguicolors = true
vim.o.statusline = " %f %m%=%{%v:lua.require'diablo'.statusline()%} "
"#;

fn main() {
    let mut s = Sandbox::with_editor_story();
    s.install_vscode();
    s.set("SHOTS", source("docs/images").display());
    s.sh(&format!(
        "mkdir -p \"$SHOTS\"; node '{}'",
        source("tests/editors/vscode.cjs").display()
    ));

    let mut review = shop::with_review_story();
    review.set("SHOTS", &s.env["SHOTS"]);
    review.sh(&format!(
        "node '{}'",
        source("tests/editors/vscode-review.cjs").display()
    ));

    let mut neovim = Sandbox::with_editor_story();
    for name in ["SHOTS", "CHROMIUM", "NODE_PATH"] {
        neovim.set(name, &s.env[name]);
    }
    shoot_neovim(&neovim);
}

fn shoot_neovim(s: &Sandbox) {
    s.sh("diablo editor install nvim; diablo check convert --fix; touch ../go");
    s.write("../home/.config/nvim/init.lua", INIT);
    let terminal = Terminal::open(s, 124, 31, "nvim .scratch/convert.md");
    terminal
        .shows("Not started")
        .enter(":Diablo progress")
        .enter(":Diablo run standard")
        .shows("[x] AC-003")
        .shows("▶ Done");
    for theme in ["dark", "light"] {
        terminal
            .enter(&format!(":set background={theme} | echo"))
            .press(&["C-l"]);
        std::thread::sleep(std::time::Duration::from_secs(1));
        s.write(
            "../screen",
            terminal.tmux(&["capture-pane", "-p", "-e", "-N"]),
        );
        s.sh(&format!(
            "node '{}' ../screen \"$SHOTS/neovim-{theme}.png\"",
            source("tests/editors/terminal-picture.cjs").display()
        ));
    }
}
