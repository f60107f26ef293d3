//! Ledger entries in plain words.

use std::time::Duration;

use askama::Template;

use super::{human_format, viewer::Viewer};
use crate::domain::access::Classification;
use crate::domain::approvals::ApprovalChoice;
use crate::domain::ledger::{EntryCategory, ParsedLedgerLine};
use crate::domain::tools::Outcome;
use crate::ports::inbound::AdminError;

#[derive(Template)]
#[template(path = "entries.html")]
pub struct LedgerEntryList<'a> {
    viewer: &'a Viewer,
    entries: &'a [ParsedLedgerLine],
}

/// A word for an entry, and the class that colours it.
pub struct LedgerEntryBadge {
    pub tone: &'static str,
    pub word: &'static str,
}

impl<'a> LedgerEntryList<'a> {
    pub async fn new(
        viewer: &'a Viewer,
        entries: &'a [ParsedLedgerLine],
    ) -> Result<Self, AdminError> {
        viewer.meet(entries.iter().flat_map(ParsedLedgerLine::principals).collect()).await?;
        Ok(Self { viewer, entries })
    }

    fn link(&self, entry: &ParsedLedgerLine) -> Option<String> {
        let approval = entry.approval.filter(|_| self.viewer.decides());
        let connection = entry.connection.filter(|_| self.viewer.manages());
        (entry.call.or(entry.by_call).map(|id| format!("/console/calls/{id}")))
            .or(approval.map(|id| format!("/console/approvals/{id}")))
            .or(connection.map(|id| format!("/console/connections/{id}")))
    }
}

pub fn badge(entry: &ParsedLedgerLine) -> LedgerEntryBadge {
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
    LedgerEntryBadge { tone, word }
}

/// What happened, where the badge and the tool's name do not say it.
fn headline(entry: &ParsedLedgerLine) -> Option<String> {
    if let Some(count) = entry.count {
        return Some(human_format::counted(count, "call past the limit", "calls past the limit"));
    }
    entry
        .is_about(EntryCategory::Change)
        .then(|| human_format::constant(&entry.event).replace("Oauth", "OAuth"))
}

/// The rest that is worth a glance.
pub fn details(viewer: &Viewer, entry: &ParsedLedgerLine) -> Vec<String> {
    let refusal =
        entry.verdict().filter(|verdict| EntryCategory::of(*verdict) == EntryCategory::Refused);
    let notes = Classification::ALL.into_iter().rev().filter_map(|class| {
        let count =
            entry.touched_notes().iter().filter(|note| note.classification == class).count();
        (count > 0).then(|| {
            human_format::counted(count, &format!("{class} note"), &format!("{class} notes"))
        })
    });
    let said = [
        refusal.map(|verdict| verdict.to_string()),
        entry.rule.as_ref().map(|rule| format!("rule {rule}")),
        entry.cause.clone(),
        (!entry.flow.is_empty()).then(|| format!("flow: {}", entry.flow.join(", "))),
        entry.mark.clone(),
        (!entry.marks.is_empty()).then(|| entry.marks.join(", ")),
        entry.why.as_ref().map(|why| human_format::constant(why).to_lowercase()),
        entry.by.as_ref().map(|by| format!("by {}", viewer.name_of(by))),
        entry.signature.as_ref().map(|_| "signed with a passkey".to_owned()),
        entry.standing.map(|it| {
            format!("standing for {}", human_format::span(Duration::from_secs(it.seconds)))
        }),
        entry.on_standing.then(|| "on a standing approval".to_owned()),
    ];
    let more = entry.more_notes.map(|more| format!("and {} more", human_format::number(more)));
    said.into_iter().flatten().chain(notes).chain(more).collect()
}
