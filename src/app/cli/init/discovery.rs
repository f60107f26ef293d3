//! Where Obsidian and the MCP clients keep their settings.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use directories::BaseDirs;
use serde::Deserialize;

use crate::adapters::http::api::client_setup::McpClient;
use crate::app::cli::read_file;

#[derive(Deserialize)]
struct ObsidianSettings {
    vaults: BTreeMap<String, KnownVault>,
}

#[derive(Deserialize)]
struct KnownVault {
    path: PathBuf,
    /// When it was last opened.
    #[serde(default)]
    ts: u64,
}

/// Those in or just below `folder`, and then those that Obsidian knows, the last opened first.
pub fn vaults(folder: &Path) -> Vec<PathBuf> {
    let below = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut found =
        Vec::from_iter(below.chain([folder.to_owned()]).filter(|it| it.join(".obsidian").is_dir()));
    found.sort();
    let settings = BaseDirs::new().into_iter().flat_map(|dirs| {
        let packaged = [".var/app/md.obsidian.Obsidian/config", "snap/obsidian/current/.config"];
        packaged
            .map(|it| dirs.home_dir().join(it))
            .into_iter()
            .chain([dirs.config_dir().to_owned()])
    });
    let settings =
        settings.filter_map(|it| read_file::text(&it.join("obsidian/obsidian.json")).ok());
    let settings = settings.filter_map(|text| serde_json::from_str::<ObsidianSettings>(&text).ok());
    let mut known = Vec::from_iter(settings.flat_map(|it| it.vaults.into_values()));
    known.sort_by_key(|vault| Reverse(vault.ts));
    for KnownVault { path, .. } in known {
        if path.is_dir() && !found.contains(&path) {
            found.push(path);
        }
    }
    found
}

pub struct ClientConfig {
    pub client: McpClient,
    pub file: PathBuf,
    pub is_of_a_project: bool,
}

/// Each config that an installed client has, for its user or for the project in `folder`.
pub fn client_configs(folder: &Path) -> Vec<ClientConfig> {
    let Some(dirs) = BaseDirs::new() else { return Vec::new() };
    let (home, settings) = (dirs.home_dir(), dirs.config_dir());
    let moved = |variable, usual| env::var_os(variable).map_or(usual, PathBuf::from);
    let own = [
        moved("CLAUDE_CONFIG_DIR", home.to_owned()).join(".claude.json"),
        settings.join("Claude/claude_desktop_config.json"),
        moved("CODEX_HOME", home.join(".codex")).join("config.toml"),
        home.join(".cursor/mcp.json"),
        settings.join("Code/User/mcp.json"),
    ];
    let project = [".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"].map(|it| folder.join(it));
    let files = own.iter().chain(project.iter().filter(|it| !own.contains(it)));
    let config = |file: &PathBuf| {
        Some(ClientConfig {
            client: client_of(file)?,
            file: file.clone(),
            is_of_a_project: !own.contains(file),
        })
    };
    files.filter(|file| file.is_file()).filter_map(config).collect()
}

/// The client that keeps its servers in a file of this name.
pub fn client_of(file: &Path) -> Option<McpClient> {
    let names = [
        (".claude.json", McpClient::ClaudeCode),
        (".mcp.json", McpClient::ClaudeCode),
        ("claude_desktop_config.json", McpClient::ClaudeDesktop),
        ("config.toml", McpClient::Codex),
        (".cursor/mcp.json", McpClient::Cursor),
        (".vscode/mcp.json", McpClient::VsCode),
        ("User/mcp.json", McpClient::VsCode),
    ];
    names.into_iter().find(|(name, _)| file.ends_with(name)).map(|(_, client)| client)
}
