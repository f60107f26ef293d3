use std::{
    fs::{self, File},
    io::Read,
    os::unix::fs::OpenOptionsExt,
    process::Command,
};

use tempfile::TempDir;

/// An upstream over stdio that needs only `sh`. Its tools are `env`, `fork` (which leaves a process
/// behind), `chatter` (which logs, and prints a line that is not JSON), `hang` and `crash`.
/// Given the path `freeze`, any of them stops it from ever reading again.
pub struct ChildUpstream {
    lifeline: File,
    folder: TempDir,
}

impl ChildUpstream {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let pipe = folder.path().join("lifeline");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let lifeline = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(pipe);
        Self { lifeline: lifeline.unwrap(), folder }
    }

    /// Its table in the config. Further settings may follow it.
    pub fn config(&self, name: &str) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/harness/child_upstream.sh");
        let command = ["sh", script, self.folder.path().to_str().unwrap()];
        format!("[upstreams.{name}]\ncommand = {command:?}\ndefault_risk = 'read'\n")
    }

    /// From its next start on, it takes this long to read its first message.
    pub fn delay_start(&self, seconds: u32) {
        fs::write(self.folder.path().join("delay"), seconds.to_string()).unwrap();
    }

    pub fn starts(&self) -> usize {
        self.lines("starts").len()
    }

    /// How many of the messages that it got hold `text`.
    pub fn received(&self, text: &str) -> usize {
        self.lines("requests").iter().filter(|line| line.contains(text)).count()
    }

    /// Whether it, or any process that it started, is running.
    pub fn lives(&self) -> bool {
        (&self.lifeline).read(&mut [0]).is_err()
    }

    fn lines(&self, file: &str) -> Vec<String> {
        let text = fs::read_to_string(self.folder.path().join(file)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }
}
