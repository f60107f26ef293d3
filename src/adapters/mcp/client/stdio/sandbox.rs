//! What a confined child may reach: the folders that its owner named, and what it needs to run.

use std::{
    fs,
    path::{Path, PathBuf},
};

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use super::child::CERTIFICATES;
use super::package_download;
use super::sandbox_launcher::SandboxRules;
use crate::adapters::mcp::client::transport::TransportError;
use crate::domain::primitives::ConnectionId;

/// Not all of `/etc`, where configs keep their secrets. Landlock itself keeps a child from the
/// memory and the environment of other processes in `/proc`.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /proc /sys/fs/cgroup /sys/devices/system/cpu \
    /dev/urandom /dev/random /dev/zero /etc/ssl/certs /etc/ssl/openssl.cnf /etc/pki /etc/ca-certificates /etc/resolv.conf \
    /etc/hosts /etc/host.conf /etc/gai.conf /etc/nsswitch.conf /etc/passwd /etc/group /etc/localtime /etc/ld.so.cache \
    /etc/alternatives /etc/mime.types /etc/os-release /etc/gitconfig /etc/npmrc /etc/pip.conf /etc/uv /etc/fonts /etc/python3";
/// A package runner finds these by itself.
const INTERPRETERS: [&str; 3] = ["node", "uv", "python3"];
const SCRIPTS: [&str; 6] = ["js", "mjs", "cjs", "ts", "py", "sh"];

#[derive(Debug, Clone, Serialize)]
pub struct Sandbox {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
    /// Holds the packages, and a home for each child.
    pub folder: PathBuf,
    /// The connection that has this child to itself, if one does.
    pub connection: Option<ConnectionId>,
    /// Places that it may reach only if they are named, each with what it is.
    pub guarded: Vec<(String, PathBuf)>,
}

impl Sandbox {
    /// The command that runs `command` in the sandbox.
    pub async fn confine(
        &self,
        command: &[String],
        env: &[(String, SecretString)],
        folder: &Path,
    ) -> Result<Vec<String>, TransportError> {
        let path =
            env.iter().find(|(name, _)| name == "PATH").map(|(_, it)| it.expose_secret().into());
        let needed =
            needed_by(command, &path.or(std::env::var_os("PATH")).unwrap_or_default(), folder);
        let confined = async {
            let (read, write) = (real(&self.read)?, real(&self.write)?);
            self.require_guarded_named(&[read.clone(), write.clone()].concat(), &needed)?;
            let packages =
                package_download::download(&needed, &self.folder, command, env, self.network)
                    .await?;
            let home = self
                .folder
                .join(self.connection.map_or("home".to_owned(), |it| format!("home-{it}")));
            Ok(SandboxRules {
                read: [needed, read].concat(),
                write,
                network: self.network,
                home,
                packages,
            }
            .launching(command))
        };
        confined
            .await
            .map_err(|why: String| TransportError::Declined(format!("was not started: {why}")))
    }

    /// Landlock cannot take a subfolder away, so a folder that holds a guarded place gives that too.
    fn require_guarded_named(&self, named: &[PathBuf], needed: &[PathBuf]) -> Result<(), String> {
        let guarded = Vec::from_iter(
            self.guarded
                .iter()
                .filter_map(|(what, place)| Some((what, place.canonicalize().ok()?))),
        );
        let is_asked_for = |place: &Path| {
            guarded.iter().any(|(_, it)| named.contains(it) && place.starts_with(it))
        };
        for (what, place) in guarded.iter().filter(|(_, place)| !is_asked_for(place)) {
            if let Some(folder) =
                named.iter().chain(needed).find(|folder| place.starts_with(folder))
            {
                let (folder, place) = (folder.display(), place.display());
                return Err(format!(
                    "its sandbox would include {what}, as that is within {folder}; give it a separate folder, or name {place} in `sandbox` if you mean it"
                ));
            }
        }
        Ok(())
    }
}

fn real(named: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let real = |path: &PathBuf| {
        path.canonicalize()
            .map_err(|cause| format!("its sandbox names {}: {cause}", path.display()))
    };
    named.iter().map(real).collect()
}

/// The system's folders, the installations of its program and its interpreters, and its script.
fn needed_by(command: &[String], path: &std::ffi::OsStr, folder: &Path) -> Vec<PathBuf> {
    let find =
        |name: &str| std::env::split_paths(path).map(|it| it.join(name)).find(|it| it.is_file());
    let mut programs = Vec::from_iter(
        command.iter().take(1).map(String::as_str).chain(INTERPRETERS).filter_map(find),
    );
    // A virtual environment's interpreter is a link to another installation.
    programs.extend(
        programs.first().map(|program| program.with_file_name("python")).filter(|it| it.is_file()),
    );
    let linked = Vec::from_iter(programs.iter().filter_map(|program| program.canonicalize().ok()));
    let is_script = |it: &PathBuf| {
        it.is_file() && it.extension().is_some_and(|end| SCRIPTS.iter().any(|it| end == *it))
    };
    let script = command.iter().skip(1).map(|argument| folder.join(argument)).find(is_script);
    let places =
        programs.into_iter().chain(linked).chain(script).map(|file| installation_of(&file));
    places
        .chain(SYSTEM.split_whitespace().map(PathBuf::from))
        .chain(CERTIFICATES.iter().filter_map(std::env::var_os).map(PathBuf::from))
        .filter_map(|it| fs::canonicalize(it).ok())
        .collect()
}

fn installation_of(file: &Path) -> PathBuf {
    let packages = file.ancestors().filter(|it| it.ends_with("node_modules")).last();
    let prefix = file.parent().filter(|it| it.ends_with("bin")).and_then(Path::parent);
    // `/`, a home and `~/.local` have a `bin` too, and much else.
    let is_general = |it: &Path| {
        it.parent().is_none()
            || it.ends_with(".local")
            || std::env::home_dir().is_some_and(|home| home == it)
    };
    packages
        .or(prefix.filter(|it| it.join("lib").is_dir() && !is_general(it)))
        .unwrap_or(file)
        .to_owned()
}
