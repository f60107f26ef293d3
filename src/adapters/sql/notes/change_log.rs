//! The statements of the log of changes to the notes.

use crate::adapters::sql::engine::{Query, over_rows};
use crate::domain::notes::{CHANGES_KEPT_FOR, ChangeSelection};
use crate::domain::primitives::{ConnectionId, Digest, NotePath, TenantName, Time, to_text};
use crate::ports::notes::ArchiveUpdate;

/// Folding can make a path too long for an index.
pub fn path_key(path: &NotePath) -> Digest {
    Digest::of(path.key())
}

pub fn selected(tenant: &TenantName, selection: ChangeSelection) -> Query {
    match selection {
        ChangeSelection::Since(connection, since) => Query::new(
            "SELECT number, record FROM note_changes
             WHERE tenant = $1 AND time >= $2 AND connection = $3 AND undo IS NULL ORDER BY number",
        )
        .bind(tenant)
        .bind(since)
        .bind(connection.to_string()),
        ChangeSelection::OfUndo(undo) => Query::new(
            "SELECT number, record FROM note_changes WHERE tenant = $1 AND undo = $2 ORDER BY number",
        )
        .bind(tenant)
        .bind(undo.to_string()),
    }
}

pub fn at(tenant: &TenantName, path: &NotePath) -> Query {
    Query::new("SELECT number, record FROM note_changes WHERE tenant = $1 AND path_key = $2")
        .bind(tenant)
        .bind(path_key(path).to_string())
}

pub fn undos(tenant: &TenantName, connection: ConnectionId) -> Query {
    Query::new(
        "SELECT undo, max(time) FROM note_changes
         WHERE tenant = $1 AND connection = $2 AND undo IS NOT NULL
         GROUP BY undo ORDER BY 2 DESC LIMIT 20",
    )
    .bind(tenant)
    .bind(connection.to_string())
}

/// The lease on the notes keeps two writers from taking the same number.
pub fn updates(tenant: &TenantName, update: &mut ArchiveUpdate, now: Time) -> Vec<Query> {
    let expiry = Query::new("DELETE FROM note_changes WHERE tenant = $1 AND time < $2");
    let expiry = expiry.bind(tenant).bind(now.minus(CHANGES_KEPT_FOR));
    let mut statements = Vec::from_iter((!update.changes.is_empty()).then_some(expiry));
    statements.extend(update.changes.iter().filter_map(|(change, _)| {
    let from = change.part_of_move.as_ref()?.from.as_ref()?;
    let add = Query::new("INSERT INTO note_moves (tenant, batch, time, source, target) VALUES ($1, $2, $3, $4, $5)");
    let add = add.bind(tenant).bind(update.batch.to_string()).bind(change.time);
    Some(add.bind(from.as_str()).bind(change.path.as_str()))
}));
    statements.extend(update.retracted.map(|batch| {
        Query::new("DELETE FROM note_moves WHERE tenant = $1 AND batch = $2")
            .bind(tenant)
            .bind(batch.to_string())
    }));
    statements.extend(update.purged.iter().flat_map(|_| &update.histories).map(|(path, _)| {
        Query::new("DELETE FROM note_moves WHERE tenant = $1 AND $2 IN (source, target)")
            .bind(tenant)
            .bind(path.as_str())
    }));
    statements.extend(update.changes.drain(..).map(|(change, removed)| {
        Query::new(
            "INSERT INTO note_changes
                 (tenant, number, time, connection, undo, batch, path_key, record, removed)
             VALUES ($1, (SELECT coalesce(max(number), 0) + 1 FROM note_changes WHERE tenant = $1),
                     $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(tenant)
        .bind(change.time)
        .bind(change.connection.to_string())
        .bind(change.undo.map(|undo| undo.to_string()))
        .bind(update.batch.to_string())
        .bind(path_key(&change.path).to_string())
        .bind(to_text(&change))
        .bind(removed.into_bytes())
    }));
    statements.extend(update.retracted.map(|batch| {
        Query::new("DELETE FROM note_changes WHERE tenant = $1 AND batch = $2")
            .bind(tenant)
            .bind(batch.to_string())
    }));
    statements.extend(update.purged.as_ref().map(|numbers| {
        let purge = over_rows!(
            "DELETE FROM note_changes
             WHERE tenant = $1 AND number IN (SELECT CAST(value->>0 AS BIGINT) FROM",
            "$2",
            ")"
        );
        purge.bind(tenant).bind_json(&Vec::from_iter(numbers.iter().map(|number| [number])))
    }));
    statements
}
