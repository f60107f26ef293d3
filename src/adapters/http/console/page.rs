//! The frame around every page, and the page for when there is nothing else to show.

use askama::Template;
use axum::{
    http::{
        StatusCode,
        header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    },
    response::{Html, IntoResponse, Response},
};

use super::{assets, viewer::Viewer, wording};
use crate::{
    domain::name::TenantName,
    ports::{Unavailable, console::Setback},
};

const UNAVAILABLE: &str = "the server cannot answer this now, and its log says why; try again";

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Section {
    Overview,
    Approvals,
    Connections,
    Tools,
    Ledger,
    Account,
}

/// What a form has just done. A link can name only these, so it cannot put words on a page.
#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Done {
    Saved,
    Revoked,
    Accepted,
    PasswordChanged,
}

pub struct Page<'a> {
    pub title: &'a str,
    /// `None` before sign-in.
    pub menu: Option<(&'a Viewer, Section)>,
    /// Why the form on this page was refused.
    pub setback: Option<Setback>,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    title: &'a str,
    menu: Option<(&'a Viewer, Section)>,
    fault: Option<String>,
    done: Option<Done>,
    content: String,
}

#[derive(Template)]
#[template(path = "dead_end.html")]
struct DeadEnd<'a> {
    title: &'a str,
    why: &'a str,
}

impl<'a> Page<'a> {
    pub fn bare(title: &'a str) -> Self {
        Self { title, menu: None, setback: None }
    }

    pub fn of(viewer: &'a Viewer, section: Section, title: &'a str) -> Self {
        Self { menu: Some((viewer, section)), ..Self::bare(title) }
    }

    pub fn after(self, setback: Option<Setback>) -> Self {
        Self { setback, ..self }
    }

    pub fn showing(self, content: &impl Template) -> Response {
        let Self { title, menu, setback } = self;
        let (status, fault) = setback.map(explained).unzip();
        let done = menu.and_then(|(viewer, _)| viewer.query.text("done").parse().ok());
        let framed = |content| Frame { title, menu, fault, done, content }.render();
        match content.render().and_then(framed) {
            Ok(html) => (status.unwrap_or(StatusCode::OK), Html(html)).into_response(),
            Err(cause) => {
                tracing::error!(%cause, "a page of the console cannot be rendered");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }
}

impl Frame<'_> {
    fn sections(viewer: &Viewer) -> Vec<Section> {
        let all = [
            (Section::Overview, true),
            (Section::Approvals, viewer.decides()),
            (Section::Connections, viewer.manages()),
            (Section::Tools, viewer.manages()),
            (Section::Ledger, true),
        ];
        all.into_iter().filter_map(|(section, is_open)| is_open.then_some(section)).collect()
    }

    fn standing(viewer: &Viewer) -> String {
        let (role, tenant) = (viewer.human.role(), viewer.human.tenant());
        if *tenant == TenantName::default() {
            role.to_string()
        } else {
            format!("{role} of {tenant}")
        }
    }
}

impl Section {
    fn is(&self, other: &Self) -> bool {
        self == other
    }

    fn path(self) -> String {
        match self {
            Self::Overview => super::HOME.to_owned(),
            _ => format!("{}/{}", super::HOME, self.to_string().to_lowercase()),
        }
    }
}

pub fn dead_end(status: StatusCode, why: &str) -> Response {
    let title = match status {
        StatusCode::NOT_FOUND => "Nothing here",
        StatusCode::FORBIDDEN => "Not allowed",
        _ => "That did not work",
    };
    (status, Page::bare(title).showing(&DeadEnd { title, why })).into_response()
}

pub fn download(name: &str, media_type: &str, body: String) -> Response {
    let disposition = format!(r#"attachment; filename="{name}""#);
    ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], body).into_response()
}

fn explained(setback: Setback) -> (StatusCode, String) {
    let status = match &setback {
        Setback::LacksRole(_) | Setback::WrongPassword => StatusCode::FORBIDDEN,
        Setback::NotFound => StatusCode::NOT_FOUND,
        Setback::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
        Setback::Outdated(_) => StatusCode::CONFLICT,
        Setback::Throttled | Setback::Crowded => StatusCode::TOO_MANY_REQUESTS,
        Setback::Unavailable(Unavailable(cause)) => {
            tracing::warn!(%cause, "the console cannot answer");
            return (StatusCode::SERVICE_UNAVAILABLE, UNAVAILABLE.to_owned());
        }
    };
    (status, setback.to_string())
}

impl IntoResponse for Setback {
    fn into_response(self) -> Response {
        let (status, why) = explained(self);
        dead_end(status, &why)
    }
}
