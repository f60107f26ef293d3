use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Context;
use directories::{BaseDirs, ProjectDirs};

use crate::domain::primitives::Invalid;

/// Everything that the config takes from the process, as data.
pub struct ProcessEnvironment {
    pub variables: BTreeMap<OsString, OsString>,
    /// Where relative paths start.
    pub folder: PathBuf,
    pub home: Option<PathBuf>,
    pub platform_data_dir: Option<PathBuf>,
    /// Those that have been read so far.
    pub secret_files: RefCell<Vec<PathBuf>>,
}

impl ProcessEnvironment {
    pub fn of_process() -> anyhow::Result<Self> {
        Ok(Self {
            variables: std::env::vars_os().collect(),
            folder: std::env::current_dir().context("cannot find the working folder")?,
            home: BaseDirs::new().map(|dirs| dirs.home_dir().to_owned()),
            platform_data_dir: ProjectDirs::from("", "", "doorward")
                .map(|dirs| dirs.data_local_dir().to_owned()),
            secret_files: RefCell::default(),
        })
    }

    /// Makes relative paths start at the folder of `file`.
    pub fn beside(self, file: Option<&Path>) -> Self {
        let folder = file.and_then(Path::parent).map_or(self.folder, Path::to_owned);
        Self { folder, ..self }
    }

    /// The absolute form of a path as someone wrote it.
    pub fn path(&self, written: &Path) -> Result<PathBuf, Invalid> {
        if written.as_os_str().is_empty() {
            return Err(Invalid::new("the path is empty; write one, or leave the setting out"));
        }
        let absolute = match (written.strip_prefix("~"), &self.home) {
            (Ok(below), Some(home)) => home.join(below),
            (Ok(_), None) => {
                return Err(Invalid::new("this user has no home for `~`; write the path in full"));
            }
            (Err(_), _) => self.folder.join(written),
        };
        Ok(absolute.components().collect())
    }
}
