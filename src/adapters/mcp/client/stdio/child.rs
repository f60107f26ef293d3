//! A child process, and all that it starts.

use std::{path::Path, process::Stdio};

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use secrecy::{ExposeSecret, SecretString};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout},
};

use crate::adapters::mcp::client::transport::TransportError;

/// What a child inherits. The rest of our environment may hold our own secrets.
const INHERITED: [&str; 11] = [
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "LC_CTYPE", "TZ",
    "TMPDIR",
];
/// These too, which say whose certificates this machine trusts.
pub const CERTIFICATES: [&str; 3] = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];
const TAIL_BYTES: usize = 4096;
const TAIL_LINES: usize = 12;
/// A shorter value is a setting like `1`, and hiding it would garble the message.
const SHORTEST_SECRET: usize = 6;

pub struct ChildProcess {
    pub group: ChildProcessGroup,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: StderrTail,
}

impl ChildProcess {
    pub fn spawn(
        command: &[String],
        env: &[(String, SecretString)],
        folder: &Path,
    ) -> Result<Self, TransportError> {
        let Some((program, arguments)) = command.split_first() else {
            return Err(TransportError::Unreachable("its command is empty".to_owned()));
        };
        let unstarted = |cause: &dyn std::fmt::Display| {
            TransportError::Unreachable(format!("`{program}` did not start: {cause}"))
        };
        let mut command = CommandWrap::with_new(program, |command| {
            command
                .args(arguments)
                .current_dir(folder)
                .env_clear()
                .envs(
                    INHERITED
                        .iter()
                        .chain(&CERTIFICATES)
                        .filter_map(|name| Some((name, std::env::var_os(name)?))),
                )
                .envs(env.iter().map(|(name, value)| (name, value.expose_secret())))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
        });
        let spawned = command.wrap(ProcessGroup::leader()).spawn();
        let leader = spawned.map_err(|fault| unstarted(&fault))?;
        let mut group = ChildProcessGroup { _watchdog: leader.id().and_then(watchdog), leader };
        let pipes = (
            group.leader.stdin().take(),
            group.leader.stdout().take(),
            group.leader.stderr().take(),
        );
        let (Some(stdin), Some(stdout), Some(pipe)) = pipes else {
            return Err(unstarted(&"it has no pipes"));
        };
        let secrets = env.iter().map(|(_, value)| value.clone()).collect();
        Ok(Self { group, stdin, stdout, stderr: StderrTail { pipe, secrets } })
    }
}

/// Dropping it kills every process in it.
pub struct ChildProcessGroup {
    leader: Box<dyn ChildWrapper>,
    _watchdog: Option<tokio::process::Child>,
}

/// A shell that kills the group once its pipe from us closes, as it does even if we are killed.
/// Where there is no shell, a child is left to notice by its own stdin.
fn watchdog(group: u32) -> Option<tokio::process::Child> {
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", "read _; kill -KILL 0"]).env_clear().process_group(group.try_into().ok()?);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

impl ChildProcessGroup {
    pub async fn succeeds(&mut self) -> bool {
        self.leader.inner_mut().wait().await.is_ok_and(|status| status.success())
    }

    /// Waits for the first process alone, as others may outlive it, and says how it ended.
    pub async fn leader_exit(&mut self) -> String {
        match self.leader.inner_mut().wait().await {
            Ok(status) => format!("exited ({status})"),
            Err(_) => "exited".to_owned(),
        }
    }
}

impl Drop for ChildProcessGroup {
    fn drop(&mut self) {
        // This fails only if none of them is left.
        self.leader.start_kill().ok();
    }
}

pub struct StderrTail {
    pipe: ChildStderr,
    secrets: Vec<SecretString>,
}

impl StderrTail {
    /// Reads to the end, so that the child never blocks on it, and keeps only the last lines.
    pub async fn stderr_tail(mut self) -> String {
        let (mut tail, mut chunk, mut is_cut) = (Vec::new(), Vec::with_capacity(TAIL_BYTES), false);
        while self.pipe.read_buf(&mut chunk).await.is_ok_and(|read| read > 0) {
            tail.append(&mut chunk);
            is_cut |= tail.drain(..tail.len().saturating_sub(TAIL_BYTES)).len() > 0;
        }
        let secrets = self.secrets.iter().flat_map(|secret| secret.expose_secret().lines());
        let text = secrets
            .filter(|secret| secret.len() >= SHORTEST_SECRET)
            .fold(String::from_utf8_lossy(&tail).into_owned(), |text, it| text.replace(it, "***"));
        // A line that was cut may start with the end of a secret.
        let lines = text.lines().skip(is_cut.into()).map(str::trim).filter(|line| !line.is_empty());
        let lines: Vec<_> = lines.map(|line| line.replace(char::is_control, " ")).collect();
        lines.rchunks(TAIL_LINES).next().unwrap_or_default().join(" | ")
    }
}
