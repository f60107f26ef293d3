//! JSON Lines, appended to a file. It is opened for each batch, so it can be rotated at any time.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::{environment::SinkEnvironment, settings::SinkSettings};
use crate::domain::primitives::Invalid;
use crate::domain::sinks::{SinkLine, json_lines};
use crate::ports::external::{DeliveryError, Sink};
use crate::ports::{Result, Unavailable};

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TORN_LINE: u64 = 1 << 20;
const LINE_STARTS: [&[u8]; 2] = [br#"{"v":"#, br#"{"event":"checkpoint""#];

/// The lock is held for as long as a thread works on the path, so a hung mount costs only one.
struct FileSink(Arc<Mutex<PathBuf>>);

pub fn open(settings: &SinkSettings, _: &SinkEnvironment) -> Result<Arc<dyn Sink>, Invalid> {
    Ok(Arc::new(FileSink(Arc::new(Mutex::new(settings.required("path")?.into())))))
}

impl FileSink {
    async fn run(&self, work: impl FnOnce(&Path) -> io::Result<()> + Send + 'static) -> Result<()> {
        let done = tokio::time::timeout(TIMEOUT, async {
            let path = self.0.clone().lock_owned().await;
            tokio::task::spawn_blocking(move || work(&path)).await?
        });
        let done = done.await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        done.map_err(|cause| Unavailable(format!("cannot write to `path`: {cause}")))
    }
}

#[async_trait]
impl Sink for FileSink {
    async fn deliver(&self, lines: &[SinkLine]) -> Result<(), DeliveryError> {
        let bytes = json_lines(lines);
        Ok(self.run(move |path| append(path, &bytes)).await?)
    }

    async fn probe(&self) -> Result<()> {
        self.run(|path| match open_file(path, false) {
            Err(fault) if fault.kind() == io::ErrorKind::NotFound => {
                tempfile::tempfile_in(folder(path)).map(drop)
            }
            opened => opened.map(drop),
        })
        .await
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn open_file(path: &Path, may_create: bool) -> io::Result<File> {
    let file =
        OpenOptions::new().read(true).append(true).create(may_create).mode(0o640).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = open_file(path, true)?;
    // Several tenants may share the file.
    file.lock()?;
    match file.metadata()?.len() {
        0 => File::open(folder(path))?.sync_all()?,
        length => rewrite_links(&mut file, length)?,
    }
    file.write_all(bytes)?;
    file.sync_data()?;
    file.unlock()
}

/// Cuts off a line that a crash tore, as it will be sent again. Any other text is kept.
fn rewrite_links(file: &mut File, length: u64) -> io::Result<()> {
    let last = |count: u64| {
        let mut bytes = vec![0; count.min(length) as usize];
        file.read_exact_at(&mut bytes, length.saturating_sub(count)).map(|()| bytes)
    };
    if last(1)? == b"\n" {
        return Ok(());
    }
    let tail = last(LONGEST_TORN_LINE)?;
    let torn = tail.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    // After a power cut, blocks that were never written read as zeros.
    let written = torn.split(|byte| *byte == 0).next().unwrap_or_default();
    if LINE_STARTS.iter().any(|start| written.starts_with(start) || start.starts_with(written)) {
        file.set_len(length - torn.len() as u64)
    } else {
        file.write_all(b"\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_is_cut_off_and_foreign_text_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.jsonl");
        for (before, kept) in [
            ("a\n", "a\n"),
            ("a\n{\"v\":1,\"ind", "a\n"),
            ("{\"e", ""),
            ("a\n\0\0\0", "a\n"),
            ("a\nmy own words", "a\nmy own words\n"),
        ] {
            std::fs::write(&path, before).unwrap();
            append(&path, b"next\n").unwrap();
            assert_eq!(std::fs::read_to_string(&path).unwrap(), format!("{kept}next\n"));
        }
    }
}
