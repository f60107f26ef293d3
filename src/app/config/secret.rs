use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use secrecy::SecretString;
use serde::Deserialize;

use super::environment::ProcessEnvironment;
use crate::domain::primitives::Invalid;

const MAX_FILE_BYTES: u64 = 64 * 1024;
const MAX_WORD_LENGTH: usize = 15;

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"write one of: text in quotes, { env = "NAME" } or { file = "path" }"#
)]
pub enum SecretSetting {
    Text(SecretString),
    Variable { env: String },
    File { file: PathBuf },
}

impl SecretSetting {
    pub fn resolve(self, environment: &ProcessEnvironment) -> Result<SecretString, Invalid> {
        match self {
            Self::Text(secret) => Ok(secret),
            Self::Variable { env } => from_variable(&env, environment),
            Self::File { file } => {
                let path = environment.path(&file)?;
                environment.secret_files.borrow_mut().push(path.clone());
                from_file(&path)
            }
        }
    }
}

fn from_variable(name: &str, environment: &ProcessEnvironment) -> Result<SecretString, Invalid> {
    let fault = match environment.variables.get(OsStr::new(name)).map(|value| value.to_str()) {
        Some(Some("")) => "is empty",
        Some(Some(secret)) => return Ok(secret.into()),
        Some(None) => "is not UTF-8 text",
        None => "is not set",
    };
    Err(Invalid(if looks_like_a_name(name) {
        format!("the variable {name} {fault}; set it to the secret")
    } else {
        format!("the variable that `env` names {fault}; write its name there, and not the secret")
    }))
}

/// Anything but upper-case words may be the secret itself, as a template fills in `env = "$TOKEN"`.
fn looks_like_a_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.split('_').all(|word| {
            word.len() <= MAX_WORD_LENGTH
                && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit())
        })
}

fn from_file(path: &Path) -> Result<SecretString, Invalid> {
    let refuse = |why: &str| Invalid(format!("cannot use the file {}: {why}", path.display()));
    let text = File::open(path)
        .and_then(|file| io::read_to_string(file.take(MAX_FILE_BYTES + 1)))
        .map_err(|error| refuse(&error.to_string()))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(refuse("it is over 64 KiB; put only the secret in it"));
    }
    match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
        "" => Err(refuse("it is empty; put the secret in it")),
        secret => Ok(secret.into()),
    }
}
