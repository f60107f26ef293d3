//! A signing key that this process holds: 32 random bytes, written as 64 hex digits.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use async_trait::async_trait;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

use crate::ports::external::Signer;
use crate::ports::{Result, Unavailable};

#[derive(Clone)]
pub enum KeySource {
    /// From the config. A fault in reading it matters only once the key is needed.
    Configured(Result<SecretString>),
    /// Made when it is first needed.
    File(PathBuf),
}

pub struct LocalSigner {
    source: Arc<KeySource>,
    key: OnceLock<SigningKey>,
}

impl LocalSigner {
    pub fn new(source: KeySource) -> Self {
        Self { source: Arc::new(source), key: OnceLock::new() }
    }

    pub(super) async fn key(&self) -> Result<Option<&SigningKey>> {
        if let Some(key) = self.key.get() {
            return Ok(Some(key));
        }
        let read = self.unblocked(KeySource::read).await?;
        Ok(read.map(|key| self.key.get_or_init(|| key)))
    }

    async fn unblocked<T: Send + 'static>(&self, work: fn(&KeySource) -> Result<T>) -> Result<T> {
        let source = self.source.clone();
        tokio::task::spawn_blocking(move || work(&source)).await.map_err(Unavailable::new)?
    }
}

#[async_trait]
impl Signer for LocalSigner {
    async fn create(&self) -> Result<()> {
        self.unblocked(KeySource::create).await
    }

    async fn public_key(&self) -> Result<Option<VerifyingKey>> {
        Ok(self.key().await?.map(SigningKey::verifying_key))
    }

    async fn sign(&self, text: &[u8]) -> Result<Signature> {
        let key = self.key().await?.ok_or_else(|| Unavailable::new("there is no signing key"))?;
        Ok(key.sign(text))
    }
}

impl KeySource {
    /// In the form of a key file.
    pub fn export(&self) -> Result<Option<SecretString>> {
        Ok(self.read()?.map(|key| (hex::encode(key.as_bytes()) + "\n").into()))
    }
    fn read(&self) -> Result<Option<SigningKey>> {
        match self {
            Self::Configured(secret) => parse(secret.clone()?.expose_secret(), "`signing_key`"),
            Self::File(file) => {
                let name = format!("the signing key in {}", file.display());
                match fs::read_to_string(file) {
                    Ok(text) => parse(&text, &name),
                    Err(fault) if fault.kind() == ErrorKind::NotFound => return Ok(None),
                    Err(fault) => Err(Unavailable(format!("cannot read {name}: {fault}"))),
                }
            }
        }
        .map(Some)
    }

    fn create(&self) -> Result<()> {
        match self {
            Self::File(file) if self.read()?.is_none() => write_new(file).map_err(|fault| {
                let file = file.display();
                Unavailable(format!("cannot make a key in {file}: {fault}; set `signing_key`"))
            }),
            _ => Ok(()),
        }
    }
}

fn parse(text: &str, name: &str) -> Result<SigningKey> {
    let seed =
        hex::FromHex::from_hex(text.trim_start_matches('\u{feff}').trim()).map_err(|_| {
            Unavailable(format!("{name} must be 64 hex digits, as from `openssl rand -hex 32`"))
        })?;
    Ok(SigningKey::from_bytes(&seed))
}

/// The file appears whole, with mode 0600, and never replaces another process's.
fn write_new(file: &Path) -> io::Result<()> {
    let folder = file.parent().ok_or(ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(fault) if fault.error.kind() != ErrorKind::AlreadyExists => Err(fault.error),
        _ => File::open(folder)?.sync_all(),
    }
}
