//! The MCP configs of Claude Desktop, Claude Code, Codex, Cursor and VS Code.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::new_upstream::{NewUpstream, NewValue};
use crate::adapters::http::api::client_setup::McpClient;
use crate::app::cli::read_file;
use crate::domain::primitives::{UpstreamName, is_same_server};

/// With its `_`, it must fit in a prefix.
const LONGEST_NAME: usize = 36;

/// A server by the name that the file gives it: what to add, or why it is skipped.
pub type ClientServer = (String, Result<(UpstreamName, NewUpstream), String>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ServerEntry {
    command: Option<String>,
    args: Option<Vec<Value>>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    env: Option<BTreeMap<String, Value>>,
    env_file: Option<String>,
    #[serde(alias = "http_headers")]
    headers: Option<BTreeMap<String, Value>>,
    /// These three are Codex's, and name variables.
    #[serde(default, rename = "env_http_headers")]
    header_variables: BTreeMap<String, String>,
    #[serde(rename = "bearer_token_env_var")]
    bearer_variable: Option<String>,
    #[serde(default, rename = "env_vars")]
    passed_variables: Vec<String>,
    #[serde(default, rename = "disabled_tools", alias = "disabledTools", alias = "excludeTools")]
    excluded_tools: Vec<Value>,
    #[serde(rename = "enabled_tools", alias = "includeTools")]
    only_tools: Option<Value>,
    disabled: Option<bool>,
    enabled: Option<bool>,
}

pub fn read_file(file: &Path, public_url: &Url) -> anyhow::Result<Vec<ClientServer>> {
    read(&read_file::text(file)?, &std::path::absolute(file)?, public_url)
        .with_context(|| format!("cannot import {}", file.display()))
}

pub fn require_some(file: &Path, servers: &[ClientServer]) -> anyhow::Result<()> {
    ensure!(
        !servers.is_empty(),
        "cannot import {}: it has no server under `mcpServers` or `servers`",
        file.display()
    );
    Ok(())
}

fn read(text: &str, file: &Path, public_url: &Url) -> anyhow::Result<Vec<ClientServer>> {
    let (root, pattern) = (parse(text, file)?, Regex::new(r"\$\{([^}]*)\}")?);
    let mut lists = Vec::from_iter(
        ["/mcpServers", "/servers", "/mcp/servers", "/mcp_servers"]
            .map(|at| (root.pointer(at), project_of(file))),
    );
    // Claude Code keeps each project's servers in the user's own file.
    for (folder, project) in root.get("projects").and_then(Value::as_object).into_iter().flatten() {
        lists.push((project.get("mcpServers"), Some(folder.into())));
    }
    let mut servers: Vec<ClientServer> = Vec::new();
    for (list, project) in lists {
        for (written, entry) in list.and_then(Value::as_object).into_iter().flatten() {
            let expander = VariableExpander {
                pattern: &pattern,
                project: project.as_deref(),
                own: BTreeMap::new(),
                missing: Vec::new(),
            };
            let added = || servers.iter().filter_map(|(_, server)| server.as_ref().ok());
            let server = convert(entry, expander).and_then(|new| match new {
                _ if is_doorward(written, &new, public_url) => {
                    Err("it is Doorward itself".to_owned())
                }
                _ if servers.iter().any(|(name, it)| {
                    name == written && it.as_ref().is_ok_and(|it| it.1 == new)
                }) =>
                {
                    Err("it is listed twice".to_owned())
                }
                new => {
                    Ok((free_name(written, |name| added().any(|(taken, _)| taken == name))?, new))
                }
            });
            servers.push((written.clone(), server));
        }
    }
    Ok(servers)
}

/// The entry by which that client reaches Doorward.
pub fn replacement(text: &str, file: &Path, public_url: &Url) -> anyhow::Result<String> {
    let (root, program) = (parse(text, file)?, std::env::current_exe()?);
    let client = match root.get("servers").or(root.get("mcp")) {
        _ if root.get("mcp_servers").is_some() => McpClient::Codex,
        _ if file.ends_with("claude_desktop_config.json") => McpClient::ClaudeDesktop,
        Some(_) => McpClient::VsCode,
        // Claude Code's files take the same entry.
        None => McpClient::Cursor,
    };
    Ok(client.instructions(public_url, "YOUR_KEY", &program.to_string_lossy()).text)
}

fn parse(text: &str, file: &Path) -> anyhow::Result<Value> {
    if file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) {
        // The whole error would quote the file, which may hold secrets.
        return toml_edit::de::from_str(text).map_err(|fault| {
            let line = text
                .bytes()
                .take(fault.span().map_or(0, |it| it.start))
                .filter(|it| *it == b'\n')
                .count()
                + 1;
            anyhow!("it is not TOML, at line {line}: {}", fault.message())
        });
    }
    jsonc_parser::parse_to_serde_value(text, &Default::default())
        .map_err(|fault| anyhow!("it is not JSON: {fault}"))
}

/// The folder in which the client would start a server of this file, if that is a project's.
fn project_of(file: &Path) -> Option<PathBuf> {
    let folder = file.parent()?;
    let is_nested = folder.ends_with(".vscode") || folder.ends_with(".cursor");
    let project =
        if is_nested { folder.parent() } else { file.ends_with(".mcp.json").then_some(folder) };
    project.map(Path::to_owned)
}

fn convert(entry: &Value, mut expander: VariableExpander) -> Result<NewUpstream, String> {
    let entry: ServerEntry = serde_path_to_error::deserialize(entry)
        .map_err(|it| format!("its `{}` cannot be read", it.path()))?;
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let texts = |all: Option<BTreeMap<String, Value>>| {
        BTreeMap::from_iter(
            all.into_iter()
                .flatten()
                .filter(|(_, it)| !it.is_null())
                .map(|(name, it)| (name, text(&it))),
        )
    };
    let (mut env, mut headers, mut url) =
        (texts(entry.env), texts(entry.headers), entry.url.filter(|it| !it.is_empty()));
    let placeholder = |variable: &str| format!("${{{variable}}}");
    headers.extend(entry.header_variables.iter().map(|(name, it)| (name.clone(), placeholder(it))));
    headers.extend(
        entry
            .bearer_variable
            .map(|it| ("Authorization".to_owned(), format!("Bearer {}", placeholder(&it)))),
    );
    let passed = entry.passed_variables.iter().filter(|name| std::env::var_os(name).is_some());
    env.extend(passed.map(|name| (name.clone(), placeholder(name))));
    let mut command =
        Vec::from_iter(entry.command.into_iter().chain(entry.args.iter().flatten().map(text)));
    // Cursor takes a whole command line here.
    if let [line] = command.as_slice()
        && !Path::new(line).exists()
        && !line.contains(['"', '\''])
    {
        command = line.split_whitespace().map(str::to_owned).collect();
    }
    let project = expander.project.map(Path::to_owned);
    if let Some(file) = entry.env_file {
        let file = project.clone().unwrap_or_default().join(expander.expand(&file));
        let unreadable = |_| format!("its `envFile`, {}, cannot be read", file.display());
        for variable in dotenvy::from_path_iter(&file).map_err(unreadable)? {
            let (name, value) = variable.map_err(unreadable)?;
            env.entry(name).or_insert(value);
        }
    }
    let wrapper = command.iter().position(|it| {
        it.rsplit('/').next().and_then(|it| it.split('@').next()) == Some("mcp-remote")
    });
    if let Some(at) = wrapper {
        let arguments = command.split_off(at);
        url =
            arguments.iter().skip(1).find(|it| it.contains("://") || it.starts_with("${")).cloned();
        let given = arguments
            .array_windows()
            .filter(|[flag, _]| flag == "--header")
            .filter_map(|[_, it]| it.split_once(':'));
        headers
            .extend(given.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())));
        // It fills in its headers from its own variables.
        let own = std::mem::take(&mut env)
            .into_iter()
            .map(|(name, value)| (name, expander.expand(&value)));
        expander.own = own.collect();
    }
    let mut new = NewUpstream {
        had_limited_tools: !entry.excluded_tools.is_empty() || entry.only_tools.is_some(),
        was_disabled: entry.disabled == Some(true) || entry.enabled == Some(false),
        ..NewUpstream::default()
    };
    match url {
        Some(url) => {
            let url = expander.expand(&url);
            if expander.missing.is_empty()
                && !Url::parse(&url).is_ok_and(|it| matches!(it.scheme(), "http" | "https"))
            {
                return Err("its `url` is no http or https address".to_owned());
            }
            new.url = Some(url);
            new.headers =
                headers.into_iter().map(|(name, it)| (name, expander.value(&it))).collect();
            new.uses_oauth = wrapper.is_some() && !new.has_credential();
        }
        None if command.is_empty() || wrapper.is_some() => {
            return Err("it has neither a `command` nor a `url`".to_owned());
        }
        None => {
            new.command = command.iter().map(|it| expander.expand(it)).collect();
            new.env = env.into_iter().map(|(name, it)| (name, expander.value(&it))).collect();
            new.cwd = entry
                .cwd
                .map(|it| project.clone().unwrap_or_default().join(expander.expand(&it)))
                .or(project);
            new.resolve_program().map_err(|cause| cause.to_string())?;
        }
    }
    Ok(NewUpstream { missing: expander.missing, ..new })
}

struct VariableExpander<'a> {
    pattern: &'a Regex,
    project: Option<&'a Path>,
    own: BTreeMap<String, String>,
    missing: Vec<String>,
}

impl VariableExpander<'_> {
    fn value(&mut self, written: &str) -> NewValue {
        let (text, whole) =
            (self.expand(written), written.strip_prefix("${").and_then(|it| it.strip_suffix('}')));
        let name = whole
            .map(|name| name.strip_prefix("env:").unwrap_or(name))
            .filter(|name| !self.own.contains_key(*name));
        match name.filter(|name| {
            !name.is_empty()
                && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        }) {
            Some(name) => NewValue::Variable(name.to_owned()),
            None if text == written || text.starts_with('/') => NewValue::Text(text),
            None => NewValue::Expanded(text),
        }
    }

    /// A variable with no value stays as it is written.
    fn expand(&mut self, written: &str) -> String {
        let pattern = self.pattern;
        let expanded = pattern.replace_all(written, |found: &Captures| {
            let (whole, [inner]) = found.extract();
            let (name, default) = inner
                .split_once(":-")
                .map_or((inner, None), |(name, it)| (name, Some(it.to_owned())));
            self.look_up(name).or(default).unwrap_or_else(|| {
                self.missing.push(whole.to_owned());
                whole.to_owned()
            })
        });
        expanded.into_owned()
    }

    fn look_up(&self, name: &str) -> Option<String> {
        let shown = |path: &Path| path.display().to_string();
        match name {
            "workspaceFolder" | "workspaceRoot" => self.project.map(shown),
            "workspaceFolderBasename" => Some(shown(self.project?.file_name()?.as_ref())),
            "userHome" => std::env::home_dir().as_deref().map(shown),
            "/" | "pathSeparator" => Some("/".to_owned()),
            _ => self
                .own
                .get(name)
                .cloned()
                .or_else(|| std::env::var(name.strip_prefix("env:").unwrap_or(name)).ok())
                .filter(|it| !it.is_empty()),
        }
    }
}

fn is_doorward(name: &str, new: &NewUpstream, public_url: &Url) -> bool {
    let url = new.url.as_ref().and_then(|url| Url::parse(url).ok());
    name.trim().eq_ignore_ascii_case("doorward")
        || new.command.first().is_some_and(|program| Path::new(program).ends_with("doorward"))
        || url.is_some_and(|url| is_same_server(public_url, &url))
}

pub fn free_name(
    written: &str,
    is_taken: impl Fn(&UpstreamName) -> bool,
) -> Result<UpstreamName, String> {
    let lower = written.to_lowercase();
    let words = lower
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let name: String =
        Vec::from_iter(words).join("-").trim_matches('_').chars().take(LONGEST_NAME).collect();
    let name = if name.is_empty() { "server" } else { &name };
    let names =
        [name.to_owned()].into_iter().chain((2..100).map(|number| format!("{name}-{number}")));
    names
        .filter_map(|name| name.parse().ok())
        .find(|name| !is_taken(name))
        .ok_or_else(|| "no name is free for it".to_owned())
}
