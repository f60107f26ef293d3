//! `npx` and `uvx` download their package, which a child with no network cannot do for itself.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use secrecy::SecretString;

use super::child::ChildProcess;
use super::sandbox_launcher::SandboxRules;
use crate::domain::primitives::{Digest, to_text};

const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// The variables that a download gets. The others may be the server's secrets.
const DOWNLOAD_SETTINGS: [&str; 6] =
    ["PATH", "NPM_CONFIG_", "UV_", "SSL_", "NODE_EXTRA_CA_CERTS", "_PROXY"];
const UVX_OPTIONS_WITH_VALUES: [&str; 10] = [
    "--from",
    "--with",
    "-w",
    "--python",
    "-p",
    "--index",
    "--default-index",
    "--index-url",
    "--constraints",
    "--prerelease",
];

/// Returns the folder that holds the package. Each package has its own, and no child has run there
/// before its download, so nothing that a child left can meet the network.
pub async fn download(
    readable: &[PathBuf],
    folder: &Path,
    command: &[String],
    env: &[(String, SecretString)],
    has_network: bool,
) -> Result<PathBuf, String> {
    let download = download_of(command).filter(|_| !has_network);
    let packages = folder.join(format!("packages-{}", Digest::of(to_text(&download)).short(6)));
    // Beside the folder, where the child cannot write.
    let (done, unwritable) = (packages.with_extension("done"), |cause: io::Error| {
        format!("its sandbox cannot be written: {cause}")
    });
    if done.exists() && packages.is_dir() {
        return Ok(packages);
    }
    make_folder(&packages).map_err(unwritable)?;
    if let Some(download) = download {
        let is_setting =
            |name: &str| DOWNLOAD_SETTINGS.iter().any(|it| name.to_uppercase().contains(it));
        let own = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?.into()))
        });
        let own = own.filter(|(name, _)| name.to_uppercase().ends_with("_PROXY"));
        let env =
            Vec::from_iter(own.chain(env.iter().filter(|(name, _)| is_setting(name)).cloned()));
        let rules = SandboxRules {
            read: readable.to_vec(),
            write: Vec::new(),
            network: true,
            home: packages.clone(),
            packages: packages.clone(),
        };
        let mut child = ChildProcess::spawn(&rules.launching(&download), &env, &packages)
            .map_err(|it| it.to_string())?;
        let ended = async { tokio::join!(child.group.succeeds(), child.stderr.stderr_tail()) };
        match tokio::time::timeout(DOWNLOAD_TIMEOUT, ended).await {
            Ok((true, _)) => {}
            Ok((false, words)) => {
                return Err(format!("its package could not be downloaded: {words}"));
            }
            Err(_) => return Err("its package was not downloaded within five minutes".to_owned()),
        }
    }
    fs::write(done, "").map(|()| packages).map_err(unwritable)
}

/// With the owner's settings for npm, less their credentials.
fn make_folder(packages: &Path) -> io::Result<()> {
    fs::create_dir_all(packages)?;
    let settings = std::env::home_dir().and_then(|own| fs::read_to_string(own.join(".npmrc")).ok());
    let is_public =
        |line: &&str| !["_auth", "_password", "prefix", "cache"].iter().any(|it| line.contains(it));
    fs::write(
        packages.join(".npmrc"),
        Vec::from_iter(settings.unwrap_or_default().lines().filter(is_public)).join("\n"),
    )
}

/// The command that fetches the same package, and does not start its server.
fn download_of(command: &[String]) -> Option<Vec<String>> {
    let runner = Path::new(command.first()?).file_name()?.to_str()?;
    let (with_values, naming, nothing): (&[&str], &[&str], [&str; 2]) = match runner {
        "npx" => (&["--package", "-p"], &["--package", "-p"], ["-c", "true"]),
        "uvx" => (&UVX_OPTIONS_WITH_VALUES, &["--from"], ["python", "--version"]),
        _ => return None,
    };
    let is_program = |[before, it]: &[String; 2]| {
        !it.starts_with('-') && !with_values.contains(&before.as_str())
    };
    let (options, rest) = command.split_at(command.array_windows().position(is_program)? + 1);
    let mut download = options.to_vec();
    if !options.iter().any(|it| naming.contains(&it.split('=').next().unwrap_or_default())) {
        download.push(format!("{}={}", naming.first()?, rest.first()?));
    }
    download.extend(nothing.map(str::to_owned));
    Some(download)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_names_the_package_and_none_of_the_servers_arguments() {
        for (command, download) in [
            ("npx -y @a/b@1 docs", Some("npx -y --package=@a/b@1 -c true")),
            ("/bin/npx -p a b --key k", Some("/bin/npx -p a -c true")),
            (
                "uvx --python 3.12 a@2 --repository r",
                Some("uvx --python 3.12 --from=a@2 python --version"),
            ),
            ("uvx --from=git+x a", Some("uvx --from=git+x python --version")),
            ("node a.js", None),
        ] {
            let command = Vec::from_iter(command.split(' ').map(str::to_owned));
            assert_eq!(download_of(&command).map(|it| it.join(" ")).as_deref(), download);
        }
    }
}
