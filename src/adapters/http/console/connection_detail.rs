//! One connection: its settings, its grants and its latest entries.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use strum::VariantArray;

use super::form_fields::FormFields;
use super::ledger_entry_text::LedgerEntryList;
use super::page_layout::{MenuSection, Page, SuccessMessage};
use super::path_id::PathId;
use super::posted_form::PostedForm;
use super::viewer::Viewer;
use super::{human_format, ledger_change_text};
use crate::domain::access::{Classification, Grant, NamePattern, ToolAccess, Zones};
use crate::domain::identity::{Connection, ConnectionEdit, ConnectionStatus, PersonLimits};
use crate::domain::oauth::ZoneReauthRequirement;
use crate::domain::primitives::{ConnectionId, Folder, Invalid, ZoneName};
use crate::domain::tools::Verdict;
use crate::ports::inbound::{AdminError, ConnectionDetail, ConnectionUpdate, PersonUpdate};

#[derive(Template)]
#[template(path = "connection.html")]
struct ConnectionPage<'a> {
    viewer: &'a Viewer,
    form: FormFields,
    /// The settings as they are, so that a form sets only those that its user changed.
    saved: FormFields,
    zones: &'a Zones,
    file: &'a ConnectionDetail,
    connection: &'a Connection,
    is_live: bool,
    why_zone_is_fixed: Option<String>,
    recent: LedgerEntryList<'a>,
}

pub async fn show(
    viewer: Viewer,
    PathId(id): PathId<ConnectionId>,
) -> Result<Response, AdminError> {
    page(&viewer, id, &FormFields::default(), None).await
}

pub async fn change(
    PathId(id): PathId<ConnectionId>,
    PostedForm { viewer, form }: PostedForm,
) -> Result<Response, AdminError> {
    match apply(&viewer, id, &form).await {
        Ok(done) => {
            Ok(Redirect::to(&format!("/console/connections/{id}?done={done}")).into_response())
        }
        Err(error) => page(&viewer, id, &form, Some(error)).await,
    }
}

async fn apply(
    viewer: &Viewer,
    id: ConnectionId,
    form: &FormFields,
) -> Result<SuccessMessage, AdminError> {
    if let Ok(access) = form.text("change").parse() {
        return set_access(viewer, id, form, access).await;
    }
    let change = requested(form)?;
    let done = match change {
        ConnectionUpdate::Revoke => SuccessMessage::Revoked,
        ConnectionUpdate::LiftMarks(_) => SuccessMessage::MarksLifted,
        ConnectionUpdate::Person(PersonUpdate::Disable) => SuccessMessage::Disabled,
        ConnectionUpdate::Person(PersonUpdate::Enable) => SuccessMessage::Enabled,
        _ => SuccessMessage::Saved,
    };
    viewer.state.api.change_connection(&viewer.human, id, change).await.map(|()| done)
}

/// A tool's buttons send the settings' form, so that nothing typed there is lost. The answer says
/// what a call now meets, which the config or a profile may have a say in.
async fn set_access(
    viewer: &Viewer,
    id: ConnectionId,
    form: &FormFields,
    access: ToolAccess,
) -> Result<SuccessMessage, AdminError> {
    let (api, human, named) = (&viewer.state.api, &viewer.human, form.over(viewer.query.clone()));
    let (tool, settings) = (named.text("tool"), connection_edit(&form.edited())?);
    let change = ConnectionUpdate::Access(NamePattern::exactly(tool)?, access);
    api.change_connection(human, id, ConnectionUpdate::Edit(settings, form.secret("password")))
        .await?;
    api.change_connection(human, id, change).await?;
    let verdicts = api.connection(human, id).await?.best_verdicts;
    Ok(match verdicts.iter().find(|(it, _)| it.name == tool).map(|(_, verdict)| verdict) {
        Some(Verdict::Allowed) => SuccessMessage::ToolRunsAlone,
        Some(Verdict::ApprovalRequired) => SuccessMessage::ToolAsks,
        _ => SuccessMessage::ToolRefused,
    })
}

fn requested(form: &FormFields) -> Result<ConnectionUpdate, Invalid> {
    match form.text("change") {
        "settings" => {
            Ok(ConnectionUpdate::Edit(connection_edit(&form.edited())?, form.secret("password")))
        }
        "grant" if !form.text("for_person").is_empty() => Ok(ConnectionUpdate::Person(
            PersonUpdate::Grant(form.required("tools")?, Some(grant(form)?)),
        )),
        "reset_person" => Ok(ConnectionUpdate::Person(PersonUpdate::Reset)),
        "disable_person" => Ok(ConnectionUpdate::Person(PersonUpdate::Disable)),
        "enable_person" => Ok(ConnectionUpdate::Person(PersonUpdate::Enable)),
        "grant" => Ok(ConnectionUpdate::Grant(form.required("tools")?, Some(grant(form)?))),
        "clear" => Ok(ConnectionUpdate::Grant(form.required("tools")?, None)),
        "lift" => Ok(ConnectionUpdate::LiftMarks(Some(form.required("newest_mark")?))),
        "revoke" => Ok(ConnectionUpdate::Revoke),
        _ => Err(Invalid::new("this form asks for no change")),
    }
}

pub fn connection_edit(form: &FormFields) -> Result<ConnectionEdit, Invalid> {
    Ok(ConnectionEdit {
        zone: form.optional("zone")?,
        trust: form.optional("trust")?,
        write_floor: form.optional("write_floor")?,
        read_folders: form.list("read_folders")?,
        write_folders: form.list("write_folders")?,
    })
}

fn grant(form: &FormFields) -> Result<Grant, Invalid> {
    let grant = Grant {
        allowed: form.optional("access")?,
        autonomy_floor_override: form.optional("autonomy_floor")?,
        max_calls_per_hour: form.optional("calls_per_hour")?,
    };
    if grant == Grant::default() {
        return Err(Invalid::new("a grant sets access, an autonomy floor or calls per hour"));
    }
    Ok(grant)
}

async fn page(
    viewer: &Viewer,
    id: ConnectionId,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let (api, human) = (&viewer.state.api, &viewer.human);
    let file = api.connection(human, id).await?;
    let connection = &file.summary.connection;
    viewer.meet(Vec::from_iter(connection.person())).await?;
    let sheet = ConnectionPage {
        viewer,
        form: form.edited().over(settings(connection)),
        saved: settings(connection),
        zones: &file.zones,
        file: &file,
        connection,
        is_live: file.summary.status == ConnectionStatus::Live,
        why_zone_is_fixed: connection.why_zone_is_fixed().map(|why| why.0),
        recent: LedgerEntryList::new(viewer, &file.recent).await?,
    };
    let page = Page::of(viewer, MenuSection::Connections, connection.name.as_str());
    Ok(page.after(error).showing(&sheet))
}

fn settings(connection: &Connection) -> FormFields {
    let lines =
        |folders: &[Folder]| Vec::from_iter(folders.iter().map(Folder::to_string)).join("\n");
    FormFields::default()
        .with("zone", &connection.zone)
        .with("trust", connection.trust)
        .with("write_floor", connection.write_floor)
        .with("read_folders", lines(&connection.folders.read))
        .with("write_folders", lines(&connection.folders.write))
}

impl ConnectionPage<'_> {
    fn step_up(&self, zone: &ZoneName) -> ZoneReauthRequirement {
        ZoneReauthRequirement::of_move(self.connection, self.file.holder.as_ref(), zone, self.zones)
    }

    fn is_closed(&self, zone: &ZoneName) -> bool {
        self.step_up(zone) == ZoneReauthRequirement::Forbidden
    }

    fn why_closed(&self) -> &str {
        "Not for this client, since its access went to a site or an app that could pass it on."
    }

    fn person_limits(&self) -> Vec<String> {
        let PersonLimits { trust, write_floor, folders, grants, .. } = &self.file.summary.limits;
        let listed = |verb: &str, folders: &[Folder]| {
            let names = Vec::from_iter(folders.iter().map(Folder::to_string)).join(", ");
            (!folders.is_empty()).then(|| format!("{verb} only {names}"))
        };
        let settings = [
            trust.map(|most| format!("trust at most {most}")),
            write_floor.map(|floor| format!("writes are at least {floor}")),
            listed("reads", &folders.read),
            listed("writes", &folders.write),
        ];
        let grants = grants
            .iter()
            .map(|it| format!("{}: {}", it.pattern, ledger_change_text::grant(&it.grant)));
        settings.into_iter().flatten().chain(grants).collect()
    }

    fn may_rise(&self) -> bool {
        self.zones.iter().any(|(zone, _)| self.step_up(zone) == ZoneReauthRequirement::WithPassword)
    }

    fn is_chosen(&self, tool: &str, access: &ToolAccess) -> bool {
        NamePattern::exactly(tool)
            .is_ok_and(|it| self.connection.grants.access(&it) == Some(*access))
    }
}
