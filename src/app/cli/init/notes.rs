//! Choosing the folder of notes, and those within it that are confidential.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use walkdir::{DirEntry, WalkDir};

use super::{discovery, questions::Questions};
use crate::app::cli::output;
use crate::domain::notes::vault::sounds_sensitive;
use crate::domain::primitives::{Folder, normalize};

/// Deeper down, a name says too little.
const SUGGESTION_DEPTH: usize = 3;

pub fn choose_vault(
    named: Option<&Path>,
    folder: &Path,
    questions: Questions,
) -> anyhow::Result<Option<PathBuf>> {
    if let Some(named) = named {
        return existing_folder(named).map(Some);
    }
    for vault in discovery::vaults(folder) {
        if questions.may(&format!("Use the Obsidian vault {}?", vault.display()))? {
            return existing_folder(&vault).map(Some);
        }
    }
    let question = "Which folder holds your notes? Press Enter to start a new one:";
    // A terminal quotes a path that is dropped on it.
    questions
        .until_valid(question, |typed| existing_folder(typed.trim_matches(['"', '\'']).as_ref()))
}

pub fn choose_confidential(vault: &Path, questions: Questions) -> anyhow::Result<Vec<String>> {
    let mut chosen = Vec::new();
    let walk = WalkDir::new(vault).min_depth(1).max_depth(SUGGESTION_DEPTH).sort_by_file_name();
    let mut folders = walk.into_iter().filter_entry(|it| {
        it.file_type().is_dir() && !it.file_name().as_encoded_bytes().starts_with(b".")
    });
    while let Some(entry) = folders.next() {
        if let Ok(entry) = entry
            && entry.file_name().to_str().is_some_and(sounds_sensitive)
            && let Ok(name) =
                folder_in(vault, &entry.path().to_string_lossy()).inspect_err(|fault| {
                    output::warning(format!(
                        "{} cannot be kept from hosted assistants until you rename it: {fault}",
                        entry.path().display()
                    ))
                })
            && questions
                .whether(&format!("Keep the folder {name} from hosted assistants?"), true)?
        {
            chosen.push(name);
            folders.skip_current_dir();
        }
    }
    let question = "Another folder to keep from hosted assistants? Press Enter for no more:";
    while let Some(name) = questions.until_valid(question, |typed| folder_in(vault, typed))? {
        chosen.push(name);
    }
    Ok(chosen)
}

fn existing_folder(written: &Path) -> anyhow::Result<PathBuf> {
    let in_home = written.strip_prefix("~").ok().zip(std::env::home_dir());
    let path =
        std::path::absolute(in_home.map_or(written.to_owned(), |(rest, home)| home.join(rest)))?;
    ensure!(path.is_dir(), "there is no folder {}", path.display());
    ensure!(path.to_str().is_some(), "the name of {} is not UTF-8", path.display());
    Ok(path)
}

/// Its path from the vault's top, as the config wants it.
fn folder_in(vault: &Path, written: &str) -> anyhow::Result<String> {
    let path = vault.join(written);
    let in_any_case = || {
        let folded = |path: &Path| PathBuf::from(normalize(&path.to_string_lossy()));
        let depth = Path::new(written).components().count();
        let all =
            WalkDir::new(vault).max_depth(depth).into_iter().flatten().map(DirEntry::into_path);
        all.into_iter().find(|it| it.is_dir() && folded(it) == folded(&path))
    };
    let path = existing_folder(&path).or_else(|fault| in_any_case().ok_or(fault))?;
    let name = path.strip_prefix(vault).ok().context("that folder is not in the vault")?;
    let name = name.to_string_lossy().into_owned();
    ensure!(!name.is_empty() && !name.contains('*'), "name a folder within the vault, with no `*`");
    name.parse::<Folder>()?;
    Ok(name)
}
