use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::chart::VerdictChart;
use super::human_format;
use super::ledger_entry_text::LedgerEntryList;
use super::page_layout::{MenuSection, Page};
use super::viewer::Viewer;
use crate::domain::ledger::ChartPeriod;
use crate::ports::inbound::{ActivityOverview, AdminError, FeedQuery, ToolOverview};

const LATEST_ENTRIES: usize = 6;
const PERIODS: [(ChartPeriod, &str); 3] = [
    (ChartPeriod::Day, "24 hours"),
    (ChartPeriod::Week, "7 days"),
    (ChartPeriod::Month, "30 days"),
];

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage<'a> {
    viewer: &'a Viewer,
    /// Each with its label, and whether it is the one shown.
    periods: [(ChartPeriod, &'a str, bool); 3],
    overview: &'a ActivityOverview,
    chart: VerdictChart<'a>,
    latest: LedgerEntryList<'a>,
    tools: Option<ToolOverview>,
}

pub async fn show(viewer: Viewer) -> Result<Response, AdminError> {
    let (api, human) = (&viewer.state.api, &viewer.human);
    if !viewer.audits() {
        return Ok(Redirect::to("/console/connections").into_response());
    }
    let shown = viewer.query.text("period").parse().unwrap_or_default();
    let overview = api.overview(human, shown).await?;
    let mut latest = api.feed(human, &FeedQuery::default(), None).await?.entries;
    latest.truncate(LATEST_ENTRIES);
    let tools = if viewer.manages() { Some(api.tools(human).await?) } else { None };
    Ok(Page::of(&viewer, MenuSection::Overview, "Overview").showing(&OverviewPage {
        viewer: &viewer,
        periods: PERIODS.map(|(period, label)| (period, label, period == shown)),
        overview: &overview,
        chart: VerdictChart::of(&overview.steps),
        latest: LedgerEntryList::new(&viewer, &latest).await?,
        tools,
    }))
}
