//! What a verified receipt says, in plain words.

use std::{fmt, time::Duration};

use super::checkpoint::Checkpoint;
use super::parsed_line::ParsedLedgerLine;
use super::receipt_approvals::{DECIDED, ENROLLED, STANDING_ENDED, require_approval};
use super::receipt_error::ReceiptError;
use crate::domain::access::Classification;
use crate::domain::approvals::StandingApprovalLimits;
use crate::domain::identity::PasskeyPublicKey;
use crate::domain::primitives::{Digest, Json, Principal, escape_hidden};
use crate::domain::tools::Outcome;

const ALLOWED: &str = "call.allowed";
const REFUSED: &str = "call.refused";
const HELD: &str = "call.held";
const FINISHED: &str = "call.finished";

const EXPIRED: &str = "approval.expired";

const CLOSED: &str = "approval.closed";

impl ParsedLedgerLine {
    fn starts_a_call(&self) -> bool {
        [ALLOWED, REFUSED, HELD].contains(&self.event.as_str()) && self.subject().is_some()
    }

    fn belongs_with(&self, start: &Self) -> bool {
        match self.call {
            Some(_) => self.call == start.call && self.event == FINISHED,
            None if self.event == ENROLLED => true,
            None => self.approval.is_some() && self.approval == start.approval,
        }
    }

    fn sentence(&self, others: &[Self]) -> String {
        let by = escape_hidden(self.by.as_ref().map_or("a human", Principal::as_str));
        let rule = self.rule.as_ref().map(|rule| format!(" under the rule {rule}"));
        let rule = rule.unwrap_or_default();
        match (self.event.as_str(), self.outcome) {
            (HELD, _) => format!("It was held for a human's approval{rule}."),
            (REFUSED, _) => format!("It was refused{rule}: {}.", shown(&self.verdict)),
            (ALLOWED, _) if self.on_standing => {
                "It was allowed on that standing approval.".to_owned()
            }
            (ALLOWED, _) => "It was allowed.".to_owned(),
            (ENROLLED, _) => format!(
                "{} enrolled the passkey {}.",
                shown(&self.principal),
                shown(&self.key.as_ref().map(PasskeyPublicKey::fingerprint))
            ),
            (DECIDED, _) if self.approves() => {
                format!("It was approved by {by}{}.", self.terms(others))
            }
            (STANDING_ENDED, _) => format!("The standing approval was ended by {by}."),
            (DECIDED, _) => format!("It was denied by {by}."),
            (EXPIRED, _) => "The request for approval expired.".to_owned(),
            (CLOSED, _) => format!("The request was closed unused: {}.", shown(&self.why)),
            _ if self.not_run => {
                "It did not run, as its tool could not be reached or used.".to_owned()
            }
            (_, Some(Outcome::Ok)) => format!("It ran and succeeded.{}", self.notes_touched()),
            (_, Some(Outcome::Error)) => format!("It ran and failed.{}", self.notes_touched()),
            (_, Some(Outcome::Unknown)) => "Its outcome is unknown: it may have run.".to_owned(),
            (event, None) => format!("The ledger recorded {}.", escape_hidden(event)),
        }
    }

    fn terms(&self, others: &[Self]) -> String {
        let standing =
            self.standing.map(|StandingApprovalLimits { seconds, calls, same_count, .. }| {
                let time = humantime::format_duration(Duration::from_secs(seconds));
                let calls = calls.map_or("any number".to_owned(), |calls| format!("up to {calls}"));
                format!(
                    ", and so were later calls: {calls} within {time}, \
                 with {same_count} of the arguments unchanged"
                )
            });
        let key = self.signer(others).ok().flatten();
        let terms = [
            self.quorum.map(|needed| format!(", one of {needed} humans needed")),
            key.map(|key| format!(", who signed with the passkey {}", key.fingerprint())),
            standing,
            self.always.then(|| ", for good, by a grant".to_owned()),
        ];
        terms.into_iter().flatten().collect()
    }

    fn notes_touched(&self) -> String {
        let counted = |class| {
            let count = self.notes.iter().filter(|note| note.classification == class).count();
            (count > 0).then(|| format!("{count} {class}"))
        };
        let counts: Vec<_> = Classification::ALL.into_iter().filter_map(counted).collect();
        if counts.is_empty() {
            return String::new();
        }
        let more = self.more_notes.map(|more| format!(", and {more} more")).unwrap_or_default();
        format!(" Notes returned or changed: {}{more}.", counts.join(", "))
    }
}

/// Proven entries that are all about one call.
#[derive(Debug)]
pub struct ReceiptSummary {
    checkpoint: Checkpoint,
    salt: Digest,
    request_salt: Option<Digest>,
    /// The call's first entry.
    start: ParsedLedgerLine,
    others: Vec<ParsedLedgerLine>,
}

impl ReceiptSummary {
    /// `entries` are in the ledger's order.
    pub(super) fn new(
        checkpoint: Checkpoint,
        (salt, request_salt): (Digest, Option<Digest>),
        mut entries: Vec<ParsedLedgerLine>,
    ) -> Result<Self, ReceiptError> {
        let start =
            entries.iter().position(ParsedLedgerLine::starts_a_call).ok_or(ReceiptError::NoCall)?;
        let start = entries.remove(start);
        if let Some(stray) = entries.iter().find(|entry| !entry.belongs_with(&start)) {
            return Err(ReceiptError::Unrelated(stray.index));
        }
        for entry in &entries {
            entry.signer(&entries).map_err(|why| ReceiptError::BadSignature(entry.index, why))?;
        }
        if start.event == ALLOWED && start.approval.is_some() {
            require_approval(&start, &entries)?;
        }
        Ok(Self { checkpoint, salt, request_salt, start, others: entries })
    }

    /// Where a passkey approved this very call, they must be the arguments that it signed too.
    pub fn had_arguments(&self, arguments: &Json) -> bool {
        let canonical = arguments.canonical();
        let salted = |salt: Digest| Digest::salted(&salt.0, canonical.as_bytes());
        let mut signed = self.others.iter().filter_map(|entry| entry.signature.as_ref());
        let is_its_own = self.start.event == ALLOWED && !self.start.on_standing;
        self.start.arguments_hash == Some(salted(self.salt))
            && (!is_its_own
                || signed.all(|it| Some(it.arguments_hash) == self.request_salt.map(salted)))
    }

    fn ending(&self) -> Option<&'static str> {
        match self.start.event.as_str() {
            ALLOWED if self.others.iter().any(|entry| entry.event == FINISHED) => None,
            ALLOWED => Some("This receipt holds no outcome: the call may have run."),
            HELD => {
                Some("This call ran nothing. One that spends the approval has its own receipt.")
            }
            _ => Some("This call ran nothing."),
        }
    }
}

impl fmt::Display for ReceiptSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { checkpoint: Checkpoint { origin, head }, start, .. } = self;
        let (who, tool) = (shown(&start.principal), shown(&start.tool));
        writeln!(f, "{who}, from the zone {}, called {tool}.", shown(&start.zone))?;
        let mut entries: Vec<_> = self.others.iter().chain([start]).collect();
        entries.sort_by_key(|entry| entry.index);
        for entry in entries {
            writeln!(
                f,
                "  {}  {} (entry {})",
                entry.time,
                entry.sentence(&self.others),
                entry.index
            )?;
        }
        if let Some(ending) = self.ending() {
            writeln!(f, "{ending}")?;
        }
        let call = start.call.map(|call| call.to_string()).unwrap_or_default();
        write!(f, "Call {call} of the tenant {}; {origin} at {} entries.", origin.tenant, head.size)
    }
}

fn shown(field: &Option<impl ToString>) -> String {
    field.iter().map(|it| escape_hidden(&it.to_string()).into_owned()).collect()
}
