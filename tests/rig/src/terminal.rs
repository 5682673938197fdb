//! A real terminal: tmux on a private socket.

use crate::{Sandbox, wait_for};

pub struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    /// The script's exit code is printed after it, and the screen stays.
    pub fn open(sandbox: &'a Sandbox, columns: u32, rows: u32, script: &str) -> Self {
        sandbox.write(
            "../tmux.conf",
            "set -g status off\nset -s escape-time 0\nset -g default-shell /bin/sh\n",
        );
        let script = format!("trap : INT; {script}; echo \"[exit $?]\"; sleep 1000");
        let (terminal, size) = (
            Self(sandbox),
            [columns, rows].map(|number| number.to_string()),
        );
        terminal.tmux(&[
            "-f",
            "../tmux.conf",
            "new-session",
            "-d",
            "-x",
            &size[0],
            "-y",
            &size[1],
            "bash",
            "-c",
            &script,
        ]);
        terminal
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        let output = self
            .0
            .command("tmux")
            .args(["-u", "-S", "../tmux.socket"])
            .args(arguments)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Keys by tmux's names; any other word is typed.
    pub fn press(&self, keys: &[&str]) -> &Self {
        for key in keys {
            self.tmux(&["send-keys", "--", key]);
            // Sent together, Escape and a letter read as Alt.
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        self
    }

    pub fn enter(&self, line: &str) -> &Self {
        self.press(&[line, "Enter"])
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"])
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        wait_for(text, || self.screen().contains(text).then_some(self))
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self
                .0
                .command("tmux")
                .args(["-u", "-S", "../tmux.socket", "capture-pane", "-p"])
                .output()
                .map(|shown| {
                    eprintln!("{}", String::from_utf8_lossy(&shown.stdout));
                });
        }
    }
}
