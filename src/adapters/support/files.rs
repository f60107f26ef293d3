//! Making, copying and syncing the files that hold an install's data.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink},
    path::Path,
};

use anyhow::Context;
use walkdir::WalkDir;

pub fn create_private_folder(path: &Path) -> anyhow::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create the folder {}", path.display()))
}

/// Never replaces a file.
pub fn write_private(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || {
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn is_vacant(folder: &Path) -> io::Result<bool> {
    Ok(!folder.try_exists()? || folder.read_dir()?.next().is_none())
}

/// `from` may be a link to the folder; links below it stay links. A file that goes away meanwhile,
/// as a note that is moved does, is left out.
pub fn copy_tree(from: &Path, to: &Path) -> anyhow::Result<()> {
    create_private_folder(to)?;
    for entry in WalkDir::new(from).min_depth(1) {
        let copied = entry.map_err(io::Error::from).and_then(|entry| {
            let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
            match entry.file_type() {
                kind if kind.is_dir() => fs::create_dir_all(copy),
                kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, copy),
                kind if kind.is_file() => fs::copy(entry.path(), copy).map(drop),
                _ => Ok(()),
            }
        });
        if !copied.as_ref().is_err_and(|fault| fault.kind() == io::ErrorKind::NotFound) {
            copied
                .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
        }
    }
    Ok(())
}

pub fn sync_tree(folder: &Path) -> io::Result<()> {
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.path_is_symlink() {
            File::open(entry.path())?.sync_all()?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_folder_behind_a_link_is_copied_whole_and_privately() {
        let home = tempfile::tempdir().unwrap();
        let [vault, link, copy] = ["vault", "link", "notes/copy"].map(|at| home.path().join(at));
        fs::create_dir(&vault).unwrap();
        fs::write(vault.join("plan.md"), "Heron").unwrap();
        symlink(&vault, &link).unwrap();

        copy_tree(&link, &copy).unwrap();
        assert_eq!(fs::read_to_string(copy.join("plan.md")).unwrap(), "Heron");
        assert_eq!(fs::metadata(&copy).unwrap().permissions().mode() & 0o077, 0);
    }
}
