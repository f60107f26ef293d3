//! Ledger entries in plain words.

use std::time::Duration;

use askama::Template;

use super::{human_format, ledger_change_text, viewer::Viewer};
use crate::domain::access::Classification;
use crate::domain::approvals::ApprovalChoice;
use crate::domain::identity::Role;
use crate::domain::ledger::{EntryCategory, ParsedLedgerLine};
use crate::domain::tools::Outcome;
use crate::ports::inbound::AdminError;

const NAMED_NOTES: usize = 3;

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
        viewer.look_up(entries).await?;
        Ok(Self { viewer, entries })
    }

    fn link(&self, entry: &ParsedLedgerLine) -> Option<String> {
        let call = entry.call.or(entry.by_call).map(|id| format!("/console/calls/{id}"));
        let approval = entry
            .approval
            .filter(|_| self.viewer.decides())
            .map(|id| format!("/console/approvals/{id}"));
        let own = self.viewer.audits().then(|| format!("/console/ledger/entries/{}", entry.index));
        // An auditor who is also a member can open only their own requests.
        let approval =
            approval.filter(|_| own.is_none() || self.viewer.human.require(Role::Approver).is_ok());
        call.or(approval)
            .or(own)
            .or(entry.connection.map(|id| format!("/console/connections/{id}")))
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
        entry.confidential.then(|| "confidential tool".to_owned()),
        entry.on_standing.then(|| "on a standing approval".to_owned()),
    ];
    let more = entry.more_notes.map(|more| format!("and {} more", human_format::number(more)));
    ledger_change_text::of(entry)
        .into_iter()
        .chain(said.into_iter().flatten())
        .chain(notes(viewer, entry))
        .chain(more)
        .collect()
}

/// The first few by name, and the rest by number.
fn notes(viewer: &Viewer, entry: &ParsedLedgerLine) -> Vec<String> {
    let (mut named, mut rest) = (Vec::new(), Vec::new());
    for note in entry.notes.iter().chain(&entry.held_notes) {
        match (viewer.path_of(note).filter(|_| named.len() < NAMED_NOTES), note.classification) {
            (Some(path), Classification::Confidential) => {
                named.push(format!("{path} (confidential)"))
            }
            (Some(path), _) => named.push(path.to_string()),
            // An intent only forecasts its notes.
            (None, class) => {
                rest.extend((entry.deadline.is_none() || !named.is_empty()).then_some(class))
            }
        }
    }
    let more = if named.is_empty() { "" } else { "more " };
    let counts = Classification::ALL.into_iter().rev().filter_map(|class| {
        let count = rest.iter().filter(|it| **it == class).count();
        (count > 0).then(|| {
            human_format::counted(
                count,
                &format!("{more}{class} note"),
                &format!("{more}{class} notes"),
            )
        })
    });
    named.into_iter().chain(counts).collect()
}
