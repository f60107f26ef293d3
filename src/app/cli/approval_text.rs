//! A held call, laid out for a person. Only the server's own lines start at the margin.

use std::{fmt::Write, time::Duration};

use crate::domain::approvals::{AgentJustification, Approval, ApprovalState, ApprovalView};
use crate::domain::identity::PersonLabels;
use crate::domain::primitives::{TenantName, Time, escape_hidden};

/// With its gutter, a quoted line fits 80 columns. If the terminal broke it, the agent could choose
/// what starts at the margin.
const QUOTE_COLUMNS: usize = 76;
const ARGUMENT: char = '|';
const CLAIM: char = '>';

pub fn text(
    view: &ApprovalView,
    labels: &PersonLabels,
    tenant: &TenantName,
    now: Time,
) -> anyhow::Result<String> {
    let ApprovalView { approval, held, claims, approvals, may_stand } = view;
    let Approval { id, action_digest: digest, state, .. } = approval;
    let left = Duration::from_secs(now.until(approval.expires_at).as_secs());
    let only = if held.target.is_completion() { " (only suggestions for an argument)" } else { "" };
    let mut page = String::new();
    for (label, fact) in [
        ("Request", id.to_string()),
        ("State", format!("{state}, with {} left", humantime::format_duration(left))),
        ("Who", labels.of(&approval.principal)),
        ("Zone", approval.zone.to_string()),
        ("Tool", format!("{}{only}", approval.tool)),
        ("Why", approval.reason.clone()),
        ("Digest", digest.to_string()),
    ] {
        writeln!(page, "{label:9}{}", escape_hidden(&fact))?;
    }

    if let needed @ 2.. = approval.requirements.quorum.needed {
        writeln!(page, "Quorum   {approvals} of {needed} humans have approved")?;
    }
    page += "Arguments, exactly as they will run:\n";
    let arguments = held.read_arguments()?;
    for line in serde_json::to_string_pretty(arguments.json())?.lines() {
        quote(&mut page, ARGUMENT, line);
    }
    if let Some(answers) = held.read_answers()? {
        page += "Answers that it would send too:\n";
        for line in serde_json::to_string_pretty(answers.json())?.lines() {
            quote(&mut page, ARGUMENT, line);
        }
    }
    if let Some(claims) = claims {
        page += "The agent's own claims, which nobody has checked:\n";
        claimed(claims).iter().for_each(|line| quote(&mut page, CLAIM, line));
    }

    let option = if *tenant == TenantName::default() {
        String::new()
    } else {
        format!(" --tenant {tenant}")
    };
    if *state == ApprovalState::Pending {
        writeln!(page, "Approve  doorward approval approve {id} --digest {digest}{option}")?;
        if *may_stand {
            page += "         For later calls too, add --for 1h [--calls N] [--same ARG,…]\n";
            if approval.requirements.is_about_flow() {
                page += "         Name in --same the argument that says where the data goes\n";
            }
        }
    }
    writeln!(page, "Deny     doorward approval deny {id}{option}")?;
    Ok(page)
}

fn claimed(claims: &AgentJustification) -> Vec<String> {
    let mut lines = vec![format!("intent: {}", claims.intent)];
    lines.extend(claims.scenario.iter().map(|scenario| format!("scenario: {scenario}")));
    lines.push(format!("summary: {}", claims.summary));
    lines.push(format!("consequence: {}", claims.consequence));
    let later = claims.later_evidence.iter().map(|it| (it, " (added after the decision)"));
    for (evidence, when) in claims.evidence.iter().map(|it| (it, "")).chain(later) {
        lines.push(format!("{}{when}: {}", evidence.kind, evidence.claim));
        lines.push(format!("  source: {}", evidence.source_identity));
        lines.extend(evidence.provenance.iter().map(|text| format!("  provenance: {text}")));
        lines.extend(evidence.confidence.iter().map(|level| format!("  confidence: {level}")));
    }
    lines
}

/// Writes `text` behind a gutter, in which `+` marks a line that goes on from the one above.
fn quote(page: &mut String, mark: char, text: &str) {
    page.extend([' ', ' ', mark, ' ']);
    let mut column = 0;
    for c in escape_hidden(text).chars() {
        let widest = if c.is_ascii() { 1 } else { 2 };
        if column + widest > QUOTE_COLUMNS {
            page.extend(['\n', ' ', ' ', mark, '+']);
            column = 0;
        }
        page.push(c);
        column += widest;
    }
    page.push('\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_reach_the_margin_by_a_line_break_or_by_its_length() {
        let mut page = String::new();
        quote(
            &mut page,
            CLAIM,
            &format!("a\nTool\r\u{202e}{}Tool     brain_read", " ".repeat(200)),
        );
        assert!(page.starts_with(r"  > a\u{a}Tool\u{d}\u{202e} "), "{page}");
        assert!(page.lines().skip(1).all(|line| line.starts_with("  >+")), "{page}");
        assert!(page.lines().all(|line| line.len() <= 80), "{page}");
    }
}
