//! How commands read the files that they are given.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, ensure};

const MAX_BYTES: u64 = 64 << 20;

/// The whole file, without a byte order mark.
pub fn text(path: &Path) -> anyhow::Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is over 64 MiB; is it the right file?");
    let text = str::from_utf8(&bytes).ok().with_context(|| format!("save {name} as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
