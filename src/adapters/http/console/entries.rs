//! Ledger entries in plain words.

use std::time::Duration;

use askama::Template;

use super::{viewer::Viewer, wording};
use crate::domain::access::Classification;
use crate::domain::approvals::ApprovalChoice;
use crate::domain::ledger::{EntryCategory, EntrySummary};
use crate::domain::tools::Outcome;

#[derive(Template)]
#[template(path = "entries.html")]
pub struct EntryList<'a> {
    pub viewer: &'a Viewer,
    pub entries: &'a [EntrySummary],
}

/// A word for an entry, and the class that colours it.
pub struct Badge {
    pub tone: &'static str,
    pub word: &'static str,
}

impl EntryList<'_> {
    fn link(&self, entry: &EntrySummary) -> Option<String> {
        let approval = entry.approval.filter(|_| self.viewer.decides());
        let connection = entry.connection.filter(|_| self.viewer.manages());
        (entry.call.map(|id| format!("/console/calls/{id}")))
            .or(approval.map(|id| format!("/console/approvals/{id}")))
            .or(connection.map(|id| format!("/console/connections/{id}")))
    }
}

pub fn badge(entry: &EntrySummary) -> Badge {
    let topic = entry.verdicts().map(|(verdict, _)| EntryCategory::of(verdict));
    let (tone, word) = match (topic, entry.outcome, entry.decision) {
        (Some(EntryCategory::Allowed), ..) => ("allowed", "Allowed"),
        (Some(EntryCategory::Held), ..) => ("held", "Held"),
        (Some(_), ..) => ("refused", "Refused"),
        (_, Some(Outcome::Ok), _) => ("plain", "Finished"),
        (_, Some(Outcome::Error), _) => ("refused", "Failed"),
        (_, Some(Outcome::Unknown), _) => ("held", "Unknown"),
        (.., Some(ApprovalChoice::Approve)) => ("allowed", "Approved"),
        (.., Some(ApprovalChoice::Deny)) => ("refused", "Denied"),
        _ if entry.why.is_some() => ("plain", "Closed"),
        _ if entry.is_about(EntryCategory::Decision) => ("plain", "Expired"),
        _ => ("plain", "Change"),
    };
    Badge { tone, word }
}

/// What happened, where the badge and the tool's name do not say it.
fn headline(entry: &EntrySummary) -> Option<String> {
    if let Some(count) = entry.count {
        return Some(wording::counted(count, "call past the limit", "calls past the limit"));
    }
    entry
        .is_about(EntryCategory::Change)
        .then(|| wording::constant(&entry.event).replace("Oauth", "OAuth"))
}

/// The rest that is worth a glance.
pub fn details(entry: &EntrySummary) -> Vec<String> {
    let refusal =
        entry.verdict().filter(|verdict| EntryCategory::of(*verdict) == EntryCategory::Refused);
    let notes = Classification::ALL.into_iter().rev().filter_map(|class| {
        let count =
            entry.touched_notes().iter().filter(|note| note.classification == class).count();
        (count > 0)
            .then(|| wording::counted(count, &format!("{class} note"), &format!("{class} notes")))
    });
    let said = [
        refusal.map(|verdict| verdict.to_string()),
        entry.rule.as_ref().map(|rule| format!("rule {rule}")),
        entry.cause.clone(),
        entry.why.as_ref().map(|why| wording::constant(why).to_lowercase()),
        entry.by.as_ref().map(|by| format!("by {by}")),
        entry.signature.as_ref().map(|_| "signed with a passkey".to_owned()),
        entry
            .standing
            .map(|it| format!("standing for {}", wording::span(Duration::from_secs(it.seconds)))),
        entry.on_standing.then(|| "on a standing approval".to_owned()),
    ];
    let more = entry.more_notes.map(|more| format!("and {} more", wording::number(more)));
    said.into_iter().flatten().chain(notes).chain(more).collect()
}
