use askama::Template;
use axum::response::Response;

use super::{
    chart::Chart,
    entries::Entries,
    page::{Page, Section},
    viewer::{Viewer, if_entitled},
    wording,
};
use crate::{
    domain::{activity::Period, ledger::gist::FeedFilter},
    ports::console::{Overview, Setback, Toolbox},
};

const LATEST_ENTRIES: usize = 6;
const PERIODS: [(Period, &str); 3] =
    [(Period::Day, "24 hours"), (Period::Week, "7 days"), (Period::Month, "30 days")];

#[derive(Template)]
#[template(path = "overview.html")]
struct Summary<'a> {
    viewer: &'a Viewer,
    /// Each with its label, and whether it is the one shown.
    periods: [(Period, &'a str, bool); 3],
    overview: &'a Overview,
    chart: Chart<'a>,
    latest: Entries<'a>,
    toolbox: Option<Toolbox>,
}

pub async fn show(viewer: Viewer) -> Result<Response, Setback> {
    let (gate, human) = (&viewer.door.gate, &viewer.human);
    let shown = viewer.query.text("period").parse().unwrap_or_default();
    let overview = gate.overview(human, shown).await?;
    let mut latest = gate.feed(human, &FeedFilter::default(), None).await?.entries;
    latest.truncate(LATEST_ENTRIES);
    let toolbox = if_entitled(gate.tools(human).await)?;
    Ok(Page::of(&viewer, Section::Overview, "Overview").showing(&Summary {
        viewer: &viewer,
        periods: PERIODS.map(|(period, label)| (period, label, period == shown)),
        overview: &overview,
        chart: Chart::of(&overview.steps),
        latest: Entries { viewer: &viewer, entries: &latest },
        toolbox,
    }))
}
