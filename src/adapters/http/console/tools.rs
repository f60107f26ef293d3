use std::{collections::BTreeMap, sync::Arc};

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::{
    diff::Diff,
    fields::Fields,
    page::{Done, Page, Section},
    viewer::{Posted, Viewer},
    wording,
};
use crate::{
    domain::{
        digest::Digest,
        json::{Json, JsonLimits},
        tool::{Source, Tool},
        upstream::pins::Waiting,
    },
    ports::console::{Setback, Toolbox},
};

#[derive(Template)]
#[template(path = "tools.html")]
struct Listing<'a> {
    toolbox: &'a Toolbox,
    /// By upstream, after those that are built in.
    groups: BTreeMap<Option<String>, Vec<&'a Tool>>,
}

#[derive(Template)]
#[template(path = "tool.html")]
struct Sheet<'a> {
    viewer: &'a Viewer,
    name: &'a str,
    /// A name that two upstreams claim may have none.
    tool: Option<&'a Arc<Tool>>,
    definition: Json,
    /// Each with whether an earlier definition is pinned.
    offers: Vec<(Digest, bool, Diff)>,
}

pub async fn list(viewer: Viewer) -> Result<Response, Setback> {
    let toolbox = viewer.door.gate.tools(&viewer.human).await?;
    let mut groups = BTreeMap::<_, Vec<&Tool>>::new();
    for tool in &toolbox.tools {
        let upstream = matches!(tool.source, Source::Upstream(_)).then(|| tool.source.to_string());
        groups.entry(upstream).or_default().push(tool);
    }
    Ok(Page::of(&viewer, Section::Tools, "Tools").showing(&Listing { toolbox: &toolbox, groups }))
}

pub async fn show(viewer: Viewer) -> Result<Response, Setback> {
    page(&viewer, None).await
}

pub async fn accept(Posted { viewer, form }: Posted) -> Result<Response, Setback> {
    let (name, shown) = (viewer.query.text("name"), form.required("digest")?);
    match viewer.door.gate.accept_tool(&viewer.human, name, shown).await {
        Ok(()) => {
            Ok(Redirect::to(&format!("/console/tools?done={}", Done::Accepted)).into_response())
        }
        Err(setback) => page(&viewer, Some(setback)).await,
    }
}

/// The name is in the query, since a prompt's holds a slash.
pub fn address(name: &str) -> String {
    format!("/console/tools/definition?{}", Fields::default().with("name", name).to_query())
}

async fn page(viewer: &Viewer, setback: Option<Setback>) -> Result<Response, Setback> {
    let (name, toolbox) = (viewer.query.text("name"), viewer.door.gate.tools(&viewer.human).await?);
    let tool = toolbox.tools.iter().find(|tool| tool.name == name);
    let deadline = Diff::deadline();
    let offer = |Waiting { pinned, offered }: &Waiting| {
        let before = pinned.as_ref().map(|pinned| indented(&pinned.json())).unwrap_or_default();
        (
            offered.digest,
            pinned.is_some(),
            Diff::between(&before, &indented(&offered.json()), deadline),
        )
    };
    let offers: Vec<_> = toolbox.waiting.get(name).into_iter().flatten().map(offer).collect();
    if tool.is_none() && offers.is_empty() {
        return Err(Setback::NotFound);
    }
    let listing =
        tool.and_then(|tool| Json::parse(tool.listing.get().as_bytes(), JsonLimits::WIDEST).ok());
    let sheet = Sheet { viewer, name, tool, definition: listing.unwrap_or_default(), offers };
    Ok(Page::of(viewer, Section::Tools, name).after(setback).showing(&sheet))
}

fn indented(definition: &Json) -> String {
    serde_json::to_string_pretty(definition).unwrap_or_default() + "\n"
}

impl Sheet<'_> {
    fn description(&self) -> Option<&str> {
        self.definition.get("description")?.as_str()
    }
}
