use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
    time::timeout,
};

use super::wait::DEADLINE;

/// A running `doorward stdio`, as its client sees it.
pub struct Bridge {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    home: TempDir,
}

impl Bridge {
    pub fn to(url: &str, key: &str) -> Self {
        Self::start(&["--url", url], &[("DOORWARD_API_KEY", key)])
    }

    /// It runs in an empty home, with only these variables.
    pub fn start(arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        let home = TempDir::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_doorward"));
        command.arg("stdio").args(arguments).current_dir(&home).env_clear();
        command.env("HOME", home.path()).envs(variables.iter().copied());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()).lines(), child, home }
    }

    pub async fn send(&mut self, line: impl std::fmt::Display) {
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub async fn receive(&mut self) -> Value {
        self.next().await.expect("the bridge has ended")
    }

    pub async fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line).await;
        self.receive().await
    }

    pub fn end_input(&mut self) {
        self.child.stdin.take();
    }

    /// Ends the input and returns the remaining messages. It must exit with 0 and leave no file.
    pub async fn finish(mut self) -> Vec<Value> {
        self.end_input();
        let mut messages = Vec::new();
        while let Some(message) = self.next().await {
            messages.push(message);
        }
        assert!(timeout(DEADLINE, self.child.wait()).await.unwrap().unwrap().success());
        assert_eq!(self.home.path().read_dir().unwrap().count(), 0);
        messages
    }

    async fn next(&mut self) -> Option<Value> {
        let line = timeout(DEADLINE, self.output.next_line()).await.unwrap().unwrap()?;
        Some(serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}")))
    }
}
