//! Where the signing keys are kept. Each is 32 random bytes, written as 64 hex digits.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, fchown},
    path::{Path, PathBuf},
};

use ed25519_dalek::SigningKey;
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

use crate::ports::{Result, Unavailable};

const ADD_BY_HAND: &str = "add a key from `openssl rand -hex 32` to `signing_key`, after the present one and a comma; \
    give every server that setting, and run this again";

#[derive(Clone)]
pub enum KeySource {
    /// From the config. A fault in reading it matters only once the key is needed.
    Configured(Result<SecretString>),
    /// A file that the config names.
    NamedFile(PathBuf),
    /// Made when it is first needed.
    File(PathBuf),
}

impl KeySource {
    /// In the form of a key file.
    pub fn export(&self) -> Result<Option<SecretString>> {
        let keys = self.read()?;
        Ok((!keys.is_empty()).then(|| written(&keys).into()))
    }

    pub(super) fn read(&self) -> Result<Vec<SigningKey>> {
        let unreadable = |name: &str, fault| Unavailable(format!("cannot read {name}: {fault}"));
        match self {
            Self::Configured(secret) => parse(secret.clone()?.expose_secret(), "`signing_key`"),
            Self::NamedFile(file) => {
                let name = "`signing_key`";
                parse(&fs::read_to_string(file).map_err(|fault| unreadable(name, fault))?, name)
            }
            Self::File(file) => {
                let name = format!("the signing key in {}", file.display());
                match fs::read_to_string(file) {
                    Ok(text) => parse(&text, &name),
                    Err(fault) if fault.kind() == ErrorKind::NotFound => Ok(Vec::new()),
                    Err(fault) => Err(unreadable(&name, fault)),
                }
            }
        }
    }

    pub(super) fn create(&self) -> Result<()> {
        match self {
            Self::File(file) if self.read()?.is_empty() => write_new(file).map_err(|fault| {
                let file = file.display();
                Unavailable(format!("cannot make a key in {file}: {fault}; set `signing_key`"))
            }),
            _ => Ok(()),
        }
    }

    pub(super) fn replace(&self, keys: &[SigningKey]) -> Result<()> {
        let (Self::File(file) | Self::NamedFile(file)) = self else {
            return Err(Unavailable(format!("the signing key is in no file, so {ADD_BY_HAND}")));
        };
        write_over(file, keys).map_err(|fault| {
            Unavailable(format!("cannot write {}: {fault}; {ADD_BY_HAND}", file.display()))
        })
    }
}

fn parse(text: &str, name: &str) -> Result<Vec<SigningKey>> {
    let parts = text.split(|it: char| it.is_whitespace() || matches!(it, ',' | '\u{feff}'));
    let seeds = parts.filter(|part| !part.is_empty()).map(|part| hex::FromHex::from_hex(part).ok());
    let keys: Option<Vec<_>> = seeds.map(|seed| Some(SigningKey::from_bytes(&seed?))).collect();
    keys.filter(|keys| !keys.is_empty()).ok_or_else(|| {
        Unavailable(format!("{name} must be 64 hex digits, as from `openssl rand -hex 32`"))
    })
}

fn written(keys: &[SigningKey]) -> String {
    keys.iter().map(|key| hex::encode(key.as_bytes()) + "\n").collect()
}

/// A synced file with mode 0600 beside `file`, and their folder.
fn draft(file: &Path, keys: &[SigningKey]) -> io::Result<(NamedTempFile, File)> {
    let folder = file.parent().ok_or(ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(written(keys).as_bytes())?;
    draft.as_file().sync_all()?;
    Ok((draft, File::open(folder)?))
}

/// The file appears whole, and never replaces another process's.
fn write_new(file: &Path) -> io::Result<()> {
    let (draft, folder) = draft(file, &[SigningKey::from_bytes(&rand::random())])?;
    match draft.persist_noclobber(file) {
        Err(fault) if fault.error.kind() != ErrorKind::AlreadyExists => Err(fault.error),
        _ => folder.sync_all(),
    }
}

/// It keeps its owner and mode, or a server under another user could no longer read it.
fn write_over(file: &Path, keys: &[SigningKey]) -> io::Result<()> {
    let file = &file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let (draft, folder) = draft(file, keys)?;
    if let Ok(old) = file.metadata() {
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.persist(file)?;
    folder.sync_all()
}
