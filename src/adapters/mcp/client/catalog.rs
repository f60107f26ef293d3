//! Reads all that an upstream lists.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::mcp_headers::HeaderParameter;
use super::message;
use super::message::{METHOD_NOT_FOUND, member};
use super::session::UpstreamSession;
use super::transport::TransportError;
use crate::domain::tools::upstream::{
    Definition, UpstreamCatalog, UpstreamDefinitions, needs_tasks,
};
use crate::domain::tools::{Tool, ToolKind};

const MAX_PAGES: usize = 5_000;
const MAX_LIST_BYTES: usize = 64 << 20;
const MAX_FAULTS: usize = 100;
const MAX_NAME_SHOWN: usize = 80;
/// The three together leave time for the tools.
const LESSER_LIST_WAIT: Duration = Duration::from_secs(8);

struct CatalogListMethod {
    capability: &'static str,
    method: &'static str,
    member: &'static str,
    key: &'static str,
}

const TOOLS: CatalogListMethod =
    CatalogListMethod { capability: "tools", method: "tools/list", member: "tools", key: "name" };
const PROMPTS: CatalogListMethod = CatalogListMethod {
    capability: "prompts",
    method: "prompts/list",
    member: "prompts",
    key: "name",
};
const RESOURCES: CatalogListMethod = CatalogListMethod {
    capability: "resources",
    method: "resources/list",
    member: "resources",
    key: "uri",
};
const TEMPLATES: CatalogListMethod = CatalogListMethod {
    capability: "resources",
    method: "resources/templates/list",
    member: "resourceTemplates",
    key: "uriTemplate",
};

/// A catalog, with what each call would otherwise have to dig out of its tool's schema.
pub struct IndexedCatalog {
    pub catalog: Arc<UpstreamCatalog>,
    parameters: HashMap<String, Vec<HeaderParameter>>,
}

impl IndexedCatalog {
    /// With `mirrors`, a tool whose `x-mcp-header` cannot be honoured is left out.
    pub async fn read(
        session: &UpstreamSession,
        mirrors: bool,
        lists_resources: bool,
    ) -> Result<Self, TransportError> {
        let mut reader = CatalogReader { session, faults: Vec::new() };
        let mut tools = reader.list(&TOOLS).await?;
        tools.retain(|name, tool| {
            let is_hidden = tool.raw.get().contains("taskSupport") && needs_tasks(&tool.json());
            if is_hidden {
                reader.fault(
                    &TOOLS,
                    format!("{}: it runs only as a task, and Doorward has none", shown(name)),
                );
            }
            !is_hidden
        });
        let instructions = session.instructions.as_ref().filter(|text| !text.trim().is_empty());
        let instructions = instructions.and_then(|text| {
            let definition =
                to_raw_value(&json!({"name": "instructions", "description": text})).ok()?;
            Definition::read(definition, "name").ok()
        });
        let mut parameters = HashMap::new();
        if mirrors {
            tools.retain(|name, tool| {
                HeaderParameter::all_of(tool)
                    .map(|found| parameters.insert(name.clone(), found))
                    .map_err(|fault| reader.fault(&TOOLS, format!("{}: {fault}", shown(name))))
                    .is_ok()
            });
        }
        let catalog = UpstreamCatalog {
            tools,
            prompts: reader.optional_list(&PROMPTS).await,
            resources: if lists_resources {
                reader.optional_list(&RESOURCES).await
            } else {
                UpstreamDefinitions::new()
            },
            templates: reader.optional_list(&TEMPLATES).await,
            instructions: instructions.into_iter().collect(),
            takes_subscriptions: session.takes_subscriptions(),
            serves_resources: session.declares(RESOURCES.capability),
            faults: reader.faults,
        };
        Ok(Self { catalog: Arc::new(catalog), parameters })
    }

    pub fn parameters(&self, tool: &Tool) -> &[HeaderParameter] {
        let found = self.parameters.get(&tool.own_name).filter(|_| tool.kind == ToolKind::Tool);
        found.map_or(&[], Vec::as_slice)
    }
}

struct CatalogReader<'a> {
    session: &'a UpstreamSession,
    faults: Vec<String>,
}

impl CatalogReader<'_> {
    /// However the upstream fails at this list, that does not cost it its tools.
    async fn optional_list(&mut self, list: &CatalogListMethod) -> UpstreamDefinitions {
        let late = |_| Err(TransportError::Unanswered("did not answer in time".to_owned()));
        timeout(LESSER_LIST_WAIT, self.list(list)).await.unwrap_or_else(late).unwrap_or_else(
            |failure| {
                let cause = match failure {
                    TransportError::Stale => "answered that it is not found".to_owned(),
                    other => other.to_string(),
                };
                self.fault(list, format!("the upstream {cause}"));
                UpstreamDefinitions::new()
            },
        )
    }

    async fn list(
        &mut self,
        list: &CatalogListMethod,
    ) -> Result<UpstreamDefinitions, TransportError> {
        let (mut definitions, mut ambiguous) = (UpstreamDefinitions::new(), BTreeSet::new());
        for (position, raw) in (1..).zip(self.entries(list).await?) {
            match Definition::read(raw, list.key) {
                Err(fault) => self.fault(list, format!("entry {position}: {fault}")),
                Ok((name, new)) if definitions.get(&name).is_some_and(|old| *old != new) => {
                    // A resource's address is content.
                    let entry =
                        if list.key == "name" { shown(&name) } else { format!("entry {position}") };
                    self.fault(list, format!("{entry}: it is listed twice, and differently"));
                    ambiguous.insert(name);
                }
                Ok((name, new)) => drop(definitions.insert(name, new)),
            }
        }
        definitions.retain(|name, _| !ambiguous.contains(name));
        Ok(definitions)
    }

    async fn entries(
        &mut self,
        list: &CatalogListMethod,
    ) -> Result<Vec<Box<RawValue>>, TransportError> {
        let (mut entries, method) = (Vec::new(), list.method);
        if !self.session.declares(list.capability) {
            return Ok(entries);
        }
        let (mut params, mut cursors, mut bytes) = (Value::Null, BTreeSet::new(), 0);
        while cursors.len() < MAX_PAGES && bytes <= MAX_LIST_BYTES {
            let page = match self.session.ask(method, params).await? {
                Ok(page) => page,
                Err(error) if message::code(&error) == Some(METHOD_NOT_FOUND) => {
                    return Ok(entries);
                }
                // An empty cursor is a valid one, but some servers mean by it that there is no more.
                Err(_) if cursors.contains("") => return Ok(entries),
                Err(error) => {
                    return Err(TransportError::Declined(message::rejection(method, &error)));
                }
            };
            bytes += page.values().map(|raw| raw.get().len()).sum::<usize>();
            let listed: Option<Vec<Box<RawValue>>> =
                member(&page, list.member).ok_or_else(|| {
                    TransportError::Declined(format!("answered `{method}` with no list"))
                })?;
            entries.extend(listed.unwrap_or_default());
            let Some(cursor) = member::<String>(&page, "nextCursor") else { return Ok(entries) };
            if cursors.contains(&cursor) {
                if !cursor.is_empty() {
                    self.fault(list, "its pages go round in a loop".to_owned());
                }
                return Ok(entries);
            }
            params = json!({ "cursor": cursor });
            cursors.insert(cursor);
        }
        let limit = format!("{MAX_PAGES} pages or {} MiB", MAX_LIST_BYTES >> 20);
        Err(TransportError::Declined(format!("answered `{method}` with more than {limit}")))
    }

    fn fault(&mut self, list: &CatalogListMethod, why: String) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(format!("{}: {why}", list.method));
        }
    }
}

fn shown(name: &str) -> String {
    format!("`{}`", name.escape_debug().take(MAX_NAME_SHOWN).collect::<String>())
}
