//! What an entry says that a change changed.

use std::fmt::Display;

use super::human_format;
use crate::domain::access::{Grant, Grants};
use crate::domain::ledger::{EarlierSettings, ParsedLedgerLine};

pub fn of(entry: &ParsedLedgerLine) -> Vec<String> {
    if let Some(before) = &entry.before {
        return differences(before, entry);
    }
    let also = if entry.also_member { " and member" } else { "" };
    let said = [
        entry.trust.map(|trust| format!("trust {trust}")),
        entry.role.as_ref().map(|role| format!("role {role}{also}")),
        entry.suspended.then(|| "suspended".to_owned()),
        entry.credential.as_ref().map(|credential| format!("new {credential}")),
        entry.upstream.as_ref().map(|upstream| format!("at {upstream}")),
        entry.label.as_ref().map(|label| format!("now {label}")),
        entry.files.map(|files| human_format::counted(files, "file", "files")),
        entry.below.map(|below| format!("the entries below {}", human_format::number(below))),
        entry.rotation.as_ref().map(|it| match it.note {
            Some(_) => "signed by the old key".to_owned(),
            None => "the old key was lost".to_owned(),
        }),
    ];
    said.into_iter().flatten().chain(grant_changes(&Grants::default(), &entry.grants)).collect()
}

pub fn grant(grant: &Grant) -> String {
    let parts = [
        grant.allowed.map(|allowed| if allowed { "allowed" } else { "denied" }.to_owned()),
        grant.autonomy_floor_override.map(|floor| format!("asks below trust {floor}")),
        grant
            .max_calls_per_hour
            .map(|most| human_format::counted(most, "call an hour", "calls an hour")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

fn differences(before: &EarlierSettings, entry: &ParsedLedgerLine) -> Vec<String> {
    let said = [
        difference("zone", &before.zone, entry.zone.as_ref()),
        difference("trust", before.trust, entry.trust),
        difference("write floor", before.write_floor, entry.write_floor.as_ref()),
        before.other_read_folders.then(|| "other read folders".to_owned()),
        before.other_write_folders.then(|| "other write folders".to_owned()),
    ];
    said.into_iter().flatten().chain(grant_changes(&before.grants, &entry.grants)).collect()
}

fn difference(what: &str, before: impl Display, now: Option<impl Display>) -> Option<String> {
    let (before, now) = (before.to_string(), now?.to_string());
    (before != now).then(|| format!("{what} from {before} to {now}"))
}

fn grant_changes(before: &Grants, now: &Grants) -> Vec<String> {
    let set = now.iter().filter(|it| before.iter().all(|old| old != *it));
    let removed = before.iter().filter(|old| now.iter().all(|it| it.pattern != old.pattern));
    let set = set.map(|it| format!("{}: {}", it.pattern, grant(&it.grant)));
    set.chain(removed.map(|old| format!("{}: grant removed", old.pattern))).collect()
}
