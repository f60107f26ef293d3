//! The frame around every page, and the page for when there is nothing else to show.

use askama::Template;
use axum::{
    Extension,
    http::{
        StatusCode,
        header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    },
    response::{Html, IntoResponse, Response},
};

use super::{assets, human_format, sign_in_redirect::NOTHING_DONE, viewer::Viewer};
use crate::adapters::http::shared::explained;
use crate::domain::identity::LacksRole;
use crate::domain::primitives::TenantName;
use crate::ports::inbound::AdminError;

const SIGN_IN_HAD_ENDED: &str =
    "your sign-in had ended, so what you sent was not done; do it again";

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum MenuSection {
    Overview,
    Approvals,
    Connections,
    Tools,
    Users,
    Ledger,
    Account,
}

/// What a form has just done. A link can name only these, so it cannot put words on a page.
#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum SuccessMessage {
    Saved,
    Revoked,
    MarksLifted,
    Accepted,
    PasswordChanged,
    Approved,
    Denied,
    PasskeyAdded,
    PasskeyRemoved,
    Undone,
    UndoTakenBack,
    NothingToUndo,
    Disabled,
    Enabled,
    UserAdded,
    ToolRunsAlone,
    ToolAsks,
    ToolRefused,
}

pub struct Page<'a> {
    pub title: &'a str,
    /// `None` before sign-in.
    pub menu: Option<(&'a Viewer, MenuSection)>,
    /// Why the form on this page was refused.
    pub error: Option<AdminError>,
}

#[derive(Template)]
#[template(path = "layout.html")]
struct PageLayout<'a> {
    title: &'a str,
    menu: Option<(&'a Viewer, MenuSection)>,
    fault: Option<String>,
    done: Option<SuccessMessage>,
    content: String,
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    viewer: Option<&'a Viewer>,
    title: &'a str,
    why: &'a str,
}

impl<'a> Page<'a> {
    pub fn bare(title: &'a str) -> Self {
        Self { title, menu: None, error: None }
    }

    pub fn of(viewer: &'a Viewer, section: MenuSection, title: &'a str) -> Self {
        Self { menu: Some((viewer, section)), ..Self::bare(title) }
    }

    pub fn after(self, error: Option<AdminError>) -> Self {
        Self { error, ..self }
    }

    pub fn showing(self, content: &impl Template) -> Response {
        let Self { title, menu, error } = self;
        let (status, fault) = error.map(explained).unzip();
        let is_undone = menu.is_some_and(|(viewer, _)| viewer.query.text("done") == NOTHING_DONE);
        let fault = fault.or(is_undone.then(|| SIGN_IN_HAD_ENDED.to_owned()));
        let done = menu.and_then(|(viewer, _)| viewer.query.text("done").parse().ok());
        let framed = |content| PageLayout { title, menu, fault, done, content }.render();
        match content.render().and_then(framed) {
            Ok(html) => (status.unwrap_or(StatusCode::OK), Html(html)).into_response(),
            Err(cause) => {
                tracing::error!(%cause, "a page of the console cannot be rendered");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }
}

impl PageLayout<'_> {
    fn sections(viewer: &Viewer) -> Vec<MenuSection> {
        let all = [
            (MenuSection::Overview, viewer.audits()),
            (MenuSection::Approvals, viewer.decides()),
            (MenuSection::Connections, viewer.connects()),
            (MenuSection::Tools, viewer.connects()),
            (MenuSection::Users, viewer.manages()),
            (MenuSection::Ledger, viewer.audits()),
        ];
        all.into_iter().filter_map(|(section, is_open)| is_open.then_some(section)).collect()
    }

    fn role_label(viewer: &Viewer) -> String {
        let (role, tenant) = (viewer.human.roles(), viewer.human.tenant());
        if *tenant == TenantName::default() {
            role.to_string()
        } else {
            format!("{role} of {tenant}")
        }
    }
}

impl MenuSection {
    fn is(&self, other: &Self) -> bool {
        self == other
    }

    fn path(self) -> String {
        match self {
            Self::Overview => super::state::HOME.to_owned(),
            _ => format!("{}/{}", super::state::HOME, self.to_string().to_lowercase()),
        }
    }
}

pub fn error_page(status: StatusCode, why: &str) -> Response {
    let title = match status {
        StatusCode::NOT_FOUND => "Nothing here",
        StatusCode::FORBIDDEN => "Not allowed",
        _ => "That did not work",
    };
    (status, Page::bare(title).showing(&ErrorPage { title, why, viewer: None })).into_response()
}

/// Says who is signed in, since that may be the wrong account.
pub fn not_allowed(viewer: &Viewer, lack: LacksRole) -> Response {
    let page = ErrorPage { title: "Not allowed", why: &lack.to_string(), viewer: Some(viewer) };
    (StatusCode::FORBIDDEN, Page::bare(page.title).showing(&page)).into_response()
}

pub fn download(name: &str, media_type: &str, body: impl IntoResponse) -> Response {
    let disposition = format!(r#"attachment; filename="{name}""#);
    ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], body).into_response()
}

impl IntoResponse for AdminError {
    fn into_response(self) -> Response {
        let lack = if let Self::LacksRole(lack) = &self { Some(lack.clone()) } else { None };
        let (status, why) = explained(self);
        (lack.map(Extension), error_page(status, &why)).into_response()
    }
}
