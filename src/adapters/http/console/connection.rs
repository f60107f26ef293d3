//! One connection: its settings, its grants and its latest entries.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::{
    entries::Entries,
    fields::Fields,
    page::{Done, Page, Section},
    viewer::{Named, Posted, Viewer},
    wording,
};
use crate::{
    domain::{
        Invalid,
        authorization::consent::Admission,
        classification::Classification,
        connection::{Adjustment, Connection, Standing, Trust},
        id::ConnectionId,
        name::ZoneName,
        note::path::Folder,
        policy::{grant::Grant, pattern::Pattern},
        verdict::Verdict,
        zone::Zones,
    },
    ports::console::{ConnectionChange, ConnectionFile, Setback},
};

#[derive(Template)]
#[template(path = "connection.html")]
struct Sheet<'a> {
    viewer: &'a Viewer,
    form: Fields,
    /// The settings as they are, so that a form sets only those that its user changed.
    saved: Fields,
    zones: Zones,
    file: &'a ConnectionFile,
    connection: &'a Connection,
    is_live: bool,
    why_zone_is_fixed: Option<String>,
    recent: Entries<'a>,
}

pub async fn show(viewer: Viewer, Named(id): Named<ConnectionId>) -> Result<Response, Setback> {
    page(&viewer, id, &Fields::default(), None).await
}

pub async fn change(
    Named(id): Named<ConnectionId>,
    Posted { viewer, form }: Posted,
) -> Result<Response, Setback> {
    match apply(&viewer, id, &form).await {
        Ok(done) => {
            Ok(Redirect::to(&format!("/console/connections/{id}?done={done}")).into_response())
        }
        Err(setback) => page(&viewer, id, &form, Some(setback)).await,
    }
}

async fn apply(viewer: &Viewer, id: ConnectionId, form: &Fields) -> Result<Done, Setback> {
    let change = requested(form)?;
    let done = if matches!(change, ConnectionChange::Revoke) { Done::Revoked } else { Done::Saved };
    viewer.door.gate.change_connection(&viewer.human, id, change).await.map(|()| done)
}

fn requested(form: &Fields) -> Result<ConnectionChange, Invalid> {
    let for_one_tool = |allowed, floor: Option<u8>| {
        let exactly: Pattern = globset::escape(form.text("tool")).parse()?;
        let (allowed, autonomy_floor_override) = (Some(allowed), floor.map(Trust::at_most));
        let grant = Grant { allowed, autonomy_floor_override, max_calls_per_hour: None };
        Ok(ConnectionChange::Grant(exactly, Some(grant)))
    };
    match form.text("change") {
        "settings" => {
            Ok(ConnectionChange::Adjust(adjustment(&form.edited())?, form.secret("password")))
        }
        "grant" => Ok(ConnectionChange::Grant(form.required("tools")?, Some(grant(form)?))),
        "clear" => Ok(ConnectionChange::Grant(form.required("tools")?, None)),
        "allow" => for_one_tool(true, Some(0)),
        "ask" => for_one_tool(true, Some(100)),
        "deny" => for_one_tool(false, None),
        "revoke" => Ok(ConnectionChange::Revoke),
        _ => Err(Invalid::new("this form asks for no change")),
    }
}

pub fn adjustment(form: &Fields) -> Result<Adjustment, Invalid> {
    Ok(Adjustment {
        zone: form.optional("zone")?,
        trust: form.optional("trust")?,
        write_floor: form.optional("write_floor")?,
        read_folders: form.list("read_folders")?,
        write_folders: form.list("write_folders")?,
    })
}

fn grant(form: &Fields) -> Result<Grant, Invalid> {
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
    form: &Fields,
    setback: Option<Setback>,
) -> Result<Response, Setback> {
    let (gate, human) = (&viewer.door.gate, &viewer.human);
    let file = gate.connection(human, id).await?;
    let connection = &file.status.connection;
    let sheet = Sheet {
        viewer,
        form: form.edited().over(settings(connection)),
        saved: settings(connection),
        zones: gate.zones(human)?,
        file: &file,
        connection,
        is_live: file.status.standing == Standing::Live,
        why_zone_is_fixed: connection.why_zone_is_fixed().map(|why| why.0),
        recent: Entries { viewer, entries: &file.recent },
    };
    let page = Page::of(viewer, Section::Connections, connection.name.as_str());
    Ok(page.after(setback).showing(&sheet))
}

fn settings(connection: &Connection) -> Fields {
    let lines =
        |folders: &[Folder]| Vec::from_iter(folders.iter().map(Folder::to_string)).join("\n");
    Fields::default()
        .with("zone", &connection.zone)
        .with("trust", connection.trust)
        .with("write_floor", connection.write_floor)
        .with("read_folders", lines(&connection.folders.read))
        .with("write_folders", lines(&connection.folders.write))
}

impl Sheet<'_> {
    fn admission(&self, zone: &ZoneName) -> Admission {
        Admission::of_move(self.connection, self.file.holder.as_ref(), zone, &self.zones)
    }

    fn is_closed(&self, zone: &ZoneName) -> bool {
        self.admission(zone) == Admission::Closed
    }

    fn may_rise(&self) -> bool {
        self.zones.iter().any(|(zone, _)| self.admission(zone) == Admission::WithPassword)
    }

    fn terms(grant: &Grant) -> String {
        let terms = [
            grant.allowed.map(|allowed| if allowed { "allowed" } else { "denied" }.to_owned()),
            grant.autonomy_floor_override.map(|floor| format!("asks below trust {floor}")),
            grant
                .max_calls_per_hour
                .map(|most| wording::counted(most, "call an hour", "calls an hour")),
        ];
        Vec::from_iter(terms.into_iter().flatten()).join(", ")
    }
}
