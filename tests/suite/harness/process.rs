use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::wait::eventually;

/// A running program that does not outlive its test. If the test fails, its log is shown.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Standard error goes to the file `log`, and standard output to one beside it.
    pub fn spawn(mut command: Command, log: PathBuf) -> Self {
        command.stdin(Stdio::null());
        command.stdout(File::create(log.with_extension("out")).unwrap());
        command.stderr(File::create(&log).unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { child, log }
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(self.log.with_extension("out")).unwrap()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Waits for a whole line of standard error that holds `marker`, and returns what follows it.
    pub async fn announcement(&mut self, marker: &str) -> String {
        let mut found = None;
        eventually(&format!("the log says {marker:?}"), async || {
            let has_exited = self.has_exited();
            let log = self.stderr();
            let line = log.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            found = line.map(|(rest, _)| rest.trim().to_owned());
            assert!(found.is_some() || !has_exited, "the process exited before {marker:?}");
            found.is_some()
        })
        .await;
        found.unwrap()
    }

    /// Once a process has been waited for, its id may be another's.
    pub fn signal(&mut self, signal: Signal) {
        if !self.has_exited() {
            kill(Pid::from_raw(self.child.id().try_into().unwrap()), signal).unwrap();
        }
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process exits", async || self.has_exited()).await;
        self.child.wait().unwrap()
    }

    /// Sends a signal that is sure to end the process, and blocks until it has.
    pub fn end(&mut self, signal: Signal) {
        self.signal(signal);
        self.child.wait().unwrap();
    }

    fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end(Signal::SIGKILL);
        if thread::panicking() {
            eprintln!("--- {} ---\n{}", self.log.display(), self.stderr());
        }
    }
}
