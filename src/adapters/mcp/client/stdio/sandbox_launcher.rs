//! A child is confined by starting this program again, which restricts itself and then becomes the child.

use std::{convert::Infallible, os::unix::process::CommandExt, path::PathBuf, process::Command};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::adapters::support::own_program;
use crate::domain::primitives::to_text;

pub const SUBCOMMAND: &str = "run-sandboxed";

const PACKAGE_PLACES: [(&str, &str); 4] = [
    ("npm_config_userconfig", ".npmrc"),
    ("npm_config_cache", "npm"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_PYTHON_INSTALL_DIR", "python"),
];

#[derive(Serialize, Deserialize)]
pub struct SandboxRules {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
    pub home: PathBuf,
    /// Where `npx` and `uvx` keep theirs.
    pub packages: PathBuf,
}

impl SandboxRules {
    pub fn launching(&self, command: &[String]) -> Vec<String> {
        [&[own_program(), SUBCOMMAND.to_owned(), to_text(self), "--".to_owned()], command].concat()
    }
}

pub fn run(rules: &str, command: &[String]) -> anyhow::Result<Infallible> {
    let rules: SandboxRules = serde_json::from_str(rules)?;
    let (program, arguments) = command.split_first().context("the command is empty")?;
    std::fs::create_dir_all(rules.home.join("tmp")).context("its home cannot be made")?;
    restrict(&rules).context("the sandbox cannot be enforced")?;
    let mut child = Command::new(program);
    child.args(arguments).env("HOME", &rules.home).env("TMPDIR", rules.home.join("tmp"));
    child
        .envs(PACKAGE_PLACES.map(|(name, place)| (name, rules.packages.join(place))))
        .env("npm_config_yes", "true");
    if !rules.network {
        child.env("npm_config_offline", "true").env("UV_OFFLINE", "1");
    }
    Err(child.exec()).with_context(|| format!("`{program}` did not start in its sandbox"))
}

#[cfg(target_os = "linux")]
fn restrict(rules: &SandboxRules) -> anyhow::Result<()> {
    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        Scope, path_beneath_rules,
    };
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    // Before the third version, Landlock could not stop a file from being truncated.
    let required = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V3));
    let ruleset = required
        .context("it needs Landlock, on Linux 6.2 or later")?
        .set_compatibility(CompatLevel::BestEffort);
    let writable = rules.write.iter().cloned().chain([
        rules.home.clone(),
        rules.packages.clone(),
        "/dev/null".into(),
    ]);
    ruleset
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(&rules.read, AccessFs::from_read(ABI::V3)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(ABI::V3)))?
        .restrict_self()?;

    // Landlock would leave UDP open, and Unix sockets such as Docker's, which lead out of any sandbox.
    let is_unix =
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
    let sockets = if rules.network { vec![SeccompRule::new(vec![is_unix])?] } else { Vec::new() };
    let denied = [(libc::SYS_socket, sockets), (libc::SYS_io_uring_setup, Vec::new())];
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(
        denied.into(),
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

#[cfg(not(target_os = "linux"))]
fn restrict(_: &SandboxRules) -> anyhow::Result<()> {
    anyhow::bail!("it needs Landlock, which only Linux has")
}
