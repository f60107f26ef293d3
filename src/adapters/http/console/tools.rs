use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::diff::Diff;
use super::form_fields::FormFields;
use super::human_format;
use super::page_layout::{MenuSection, Page, SuccessMessage};
use super::posted_form::PostedForm;
use super::security_headers::allow_form_redirects;
use super::viewer::Viewer;
use crate::domain::primitives::{Digest, Json, JsonLimits};
use crate::domain::tools::upstream::UnpinnedDefinition;
use crate::domain::tools::{Tool, ToolSourceId};
use crate::ports::inbound::{AdminError, ToolOverview};

#[derive(Template)]
#[template(path = "tools.html")]
struct ToolListPage<'a> {
    viewer: &'a Viewer,
    overview: &'a ToolOverview,
    /// By upstream, after those that are built in.
    groups: BTreeMap<Option<String>, Vec<&'a Tool>>,
}

#[derive(Template)]
#[template(path = "tool.html")]
struct ToolPage<'a> {
    viewer: &'a Viewer,
    name: &'a str,
    /// A name that two upstreams claim may have none.
    tool: Option<&'a Arc<Tool>>,
    definition: Json,
    /// Each with whether an earlier definition is pinned.
    offers: Vec<(Digest, bool, Diff)>,
}

pub async fn list(viewer: Viewer) -> Result<Response, AdminError> {
    let overview = viewer.state.api.tools(&viewer.human).await?;
    let mut groups = BTreeMap::<_, Vec<&Tool>>::new();
    for tool in &overview.tools {
        let upstream =
            matches!(tool.source, ToolSourceId::Upstream(_)).then(|| tool.source.to_string());
        groups.entry(upstream).or_default().push(tool);
    }
    let page = Page::of(&viewer, MenuSection::Tools, "Tools").showing(&ToolListPage {
        viewer: &viewer,
        overview: &overview,
        groups,
    });
    Ok(((!overview.logins.is_empty()).then(allow_form_redirects), page).into_response())
}

pub async fn show(viewer: Viewer) -> Result<Response, AdminError> {
    page(&viewer, None).await
}

pub async fn accept(PostedForm { viewer, form }: PostedForm) -> Result<Response, AdminError> {
    let (name, shown) = (viewer.query.text("name"), form.required("digest")?);
    match viewer.state.api.accept_tool(&viewer.human, name, shown).await {
        Ok(()) => Ok(Redirect::to(&format!("/console/tools?done={}", SuccessMessage::Accepted))
            .into_response()),
        Err(error) => page(&viewer, Some(error)).await,
    }
}

/// The name is in the query, since a prompt's holds a slash.
pub fn address(name: &str) -> String {
    format!("/console/tools/definition?{}", FormFields::default().with("name", name).to_query())
}

async fn page(viewer: &Viewer, error: Option<AdminError>) -> Result<Response, AdminError> {
    let (name, overview) =
        (viewer.query.text("name"), viewer.state.api.tools(&viewer.human).await?);
    let tool = overview.tools.iter().find(|tool| tool.name == name);
    let deadline = Diff::deadline();
    let offer = |UnpinnedDefinition { pinned, offered }: &UnpinnedDefinition| {
        let before = pinned.as_ref().map(|pinned| indented(&pinned.json())).unwrap_or_default();
        (
            offered.digest,
            pinned.is_some(),
            Diff::between(&before, &indented(&offered.json()), deadline),
        )
    };
    let offers: Vec<_> = overview.waiting.get(name).into_iter().flatten().map(offer).collect();
    if tool.is_none() && offers.is_empty() {
        return Err(AdminError::NotFound);
    }
    let listing =
        tool.and_then(|tool| Json::parse(tool.listing.get().as_bytes(), JsonLimits::WIDEST).ok());
    let sheet = ToolPage { viewer, name, tool, definition: listing.unwrap_or_default(), offers };
    Ok(Page::of(viewer, MenuSection::Tools, name).after(error).showing(&sheet))
}

fn indented(definition: &Json) -> String {
    serde_json::to_string_pretty(definition).unwrap_or_default() + "\n"
}

impl ToolPage<'_> {
    fn description(&self) -> Option<&str> {
        self.definition.get("description")?.as_str()
    }
}
