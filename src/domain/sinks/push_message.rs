//! Lines, put into words for a phone. They hold no arguments, so neither can the words.

use std::fmt::Display;

use super::{filter::AlertKind, line::SinkLine};
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::{ApprovalId, TenantName, escape_hidden};

/// Together these keep a message under ntfy's 4,095 bytes.
const MAX_SENTENCES: usize = 8;
const MAX_NAME_BYTES: usize = 128;

#[derive(Debug, PartialEq, Eq)]
pub struct PushMessage {
    pub title: String,
    pub body: String,
    /// The request, if the message is about just one.
    pub request: Option<ApprovalId>,
    /// An agent is waiting for a decision.
    pub is_urgent: bool,
}

impl PushMessage {
    /// One message for all the lines, with held calls first and like sentences counted.
    pub fn joining(tenant: &TenantName, lines: &[SinkLine]) -> Self {
        let (held, others): (Vec<_>, Vec<_>) = lines
            .iter()
            .map(|line| &line.summary)
            .partition(|summary| AlertKind::of(summary) == Some(AlertKind::Held));
        let title = match (held.len(), others.as_slice()) {
            (0, [only]) => heading(only).to_owned(),
            (0, several) => format!("{} events", several.len()),
            (1, _) => "Approval needed".to_owned(),
            (several, _) => format!("{several} approvals needed"),
        };
        Self {
            title: if *tenant == TenantName::default() {
                title
            } else {
                format!("{title} ({tenant})")
            },
            body: summary(held.iter().chain(&others).copied().map(sentence)),
            request: held.first().filter(|_| held.len() == 1).and_then(|held| held.approval),
            is_urgent: !held.is_empty(),
        }
    }
}

fn heading(summary: &ParsedLedgerLine) -> &str {
    match AlertKind::of(summary) {
        Some(AlertKind::ConfidentialRefusal) => "Confidential data refused",
        Some(AlertKind::ChangedTool) => "A tool changed",
        Some(AlertKind::UnknownOutcome) => "Outcome unknown",
        Some(AlertKind::FailingSink) => "A sink is failing",
        Some(AlertKind::Held) | None => &summary.event,
    }
}

fn sentence(summary: &ParsedLedgerLine) -> String {
    let (who, tool) = (name(summary.principal.as_ref()), name(summary.tool.as_ref()));
    match AlertKind::of(summary) {
        Some(AlertKind::Held) => format!("{who} wants to run {tool}"),
        Some(AlertKind::ConfidentialRefusal) => {
            format!("{who} was refused {tool}, as its zone lacks the clearance")
        }
        Some(AlertKind::ChangedTool) => format!("{tool} is new or changed, and waits for review"),
        Some(AlertKind::UnknownOutcome) => format!("{tool} may or may not have run for {who}"),
        Some(AlertKind::FailingSink) => {
            format!("The sink {} has been failing for five minutes", name(summary.sink.as_ref()))
        }
        None => {
            let ends = [name(summary.verdict.as_ref()), name(summary.outcome)];
            let words = [name(Some(&summary.event)), who, tool].into_iter().chain(ends);
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
        }
    }
}

/// An upstream chooses its tools' names.
fn name(name: Option<impl Display>) -> String {
    let mut shown =
        name.map(|name| escape_hidden(&name.to_string()).into_owned()).unwrap_or_default();
    shown.truncate(shown.floor_char_boundary(MAX_NAME_BYTES));
    shown
}

fn summary(sentences: impl Iterator<Item = String>) -> String {
    let (mut counted, mut left_out) = (Vec::<(String, usize)>::new(), 0);
    for sentence in sentences {
        if let Some((_, count)) = counted.iter_mut().find(|(known, _)| *known == sentence) {
            *count += 1;
        } else if counted.len() < MAX_SENTENCES {
            counted.push((sentence, 1));
        } else {
            left_out += 1;
        }
    }
    let shown = counted.into_iter().map(|(sentence, count)| match count {
        1 => sentence,
        _ => format!("{sentence} ({count} times)"),
    });
    let rest = (left_out > 0).then(|| format!("and {left_out} more"));
    shown.chain(rest).collect::<Vec<_>>().join("\n")
}
