use std::time::Duration;

use serde_json::{Value, json};

use super::filter::SinkAudience::{Human, Machine};
use super::filter::SinkFilter;
use super::health::SinkHealth;
use super::line::SinkLine;
use super::push_message::PushMessage;
use super::rate_limit::{PushBurstLimit, PushDailyLimit};
use crate::domain::ledger::note_in_line;
use crate::domain::primitives::{TenantName, Time};

const REQUEST: &str = "0198c0de-0000-7000-8000-000000000001";

fn line(entry: Value) -> SinkLine {
    SinkLine::new(entry.to_string().into())
}

fn held(tool: &str) -> SinkLine {
    line(json!({"event": "call.held", "principal": "key:chat", "tool": tool, "approval": REQUEST}))
}

#[test]
fn only_what_a_human_can_act_on_needs_one() {
    for (entry, is_needed) in [
        (json!({"event": "call.held"}), true),
        (json!({"event": "call.refused", "verdict": "confidential_refused"}), true),
        (json!({"event": "call.refused", "verdict": "tool_changed"}), false),
        (json!({"event": "tool.changed"}), true),
        (json!({"event": "tool.pinned"}), false),
        (json!({"event": "call.finished", "outcome": "unknown"}), true),
        (json!({"event": "call.finished", "outcome": "error"}), false),
    ] {
        assert_eq!(
            SinkFilter::NeedsHuman.takes(&line(entry.clone()).summary),
            is_needed,
            "{entry}"
        );
    }
}

#[test]
fn globs_choose_events_and_a_misspelt_one_is_refused() {
    let of = |glob: &str| SinkFilter::of_events(vec![glob.parse().unwrap()], Machine);
    assert!(of("Call.*").unwrap().takes(&held("a").summary));
    assert!(!of("approval.*").unwrap().takes(&held("a").summary));
    assert!(of("calls.*").unwrap_err().0.contains("call.allowed"));
    assert!(SinkFilter::of_events(Vec::new(), Machine).is_err());
}

#[test]
fn an_event_that_a_kind_of_sink_never_gets_is_refused() {
    for (event, gets, never) in [("checkpoint", Machine, Human), ("sink.failing", Human, Machine)] {
        let of = |audience| SinkFilter::of_events(vec![event.parse().unwrap()], audience);
        assert!(of(gets).is_ok() && of(never).is_err(), "{event}");
    }
}

#[test]
fn ten_lines_in_a_row_may_be_rejected_and_ten_more_after_one_is_accepted() {
    let mut health = SinkHealth::default();
    for total in [10, 20] {
        while health.may_reject() {
            health.reject(&held("a"), "it answered 400");
        }
        assert_eq!(health.rejected, total);
        health.accept();
    }
}

#[test]
fn a_checkpoint_line_is_what_the_verifier_reads() {
    let line = SinkLine::checkpoint(&TenantName::default(), "a\n");
    assert_eq!(line.bytes, br#"{"event":"checkpoint","tenant":"default","note":"a\n"}"#);
    assert_eq!(note_in_line(&line.bytes).unwrap(), "a\n");
}

#[test]
fn one_held_call_opens_its_page_whatever_comes_with_it() {
    let changed = || line(json!({"event": "tool.changed", "tool": "git_push"}));
    let message =
        PushMessage::joining(&"acme".parse().unwrap(), &[changed(), held("rm"), changed()]);
    assert_eq!(message.title, "Approval needed (acme)");
    assert_eq!(
        message.body,
        "key:chat wants to run rm\ngit_push is new or changed, and waits for review (2 times)"
    );
    assert_eq!(message.request, REQUEST.parse().ok());
}

#[test]
fn a_burst_of_long_and_odd_names_fits_one_message() {
    let burst: Vec<_> = (0..200).map(|n| held(&format!("{n}\n{}", "語".repeat(500)))).collect();
    let message = PushMessage::joining(&TenantName::default(), &burst);
    assert_eq!((&*message.title, message.request), ("200 approvals needed", None));
    assert_eq!(message.body.lines().nth(8), Some("and 192 more"));
    assert!(message.body.len() <= 4095);
}

#[test]
fn a_sender_that_never_rests_stays_under_the_default_limit_of_ntfy() {
    let (mut burst_limit, mut now) = (PushBurstLimit::default(), Time::from_millis(0));
    for sent in 1..=1000 {
        now = now.plus(burst_limit.wait(now));
        burst_limit.spend(now);
        assert!(sent <= 60 + now.millis() / 5000);
        assert_eq!(now.millis() == 0, sent <= 40);
    }
}

#[test]
fn an_outage_counts_from_the_first_failure_and_keeps_the_last_cause() {
    let (mut health, sink) = (SinkHealth::default(), "audit".parse().unwrap());
    let at = |seconds| Time::from_millis(0).plus(Duration::from_secs(seconds));
    health.fail("first".to_owned(), at(0));
    health.fail("second".to_owned(), at(200));
    assert_eq!(health.outage(&sink, at(299)), None);
    assert_eq!(health.outage(&sink, at(300)).unwrap().since, at(0));
    assert_eq!(health.last_error().unwrap(), "second");
}

#[test]
fn a_day_of_noise_stays_within_the_allowance_and_leaves_room_for_approvals() {
    let seconds = || (0..24 * 3600).map(|second| Time::from_millis(second * 1000));
    let (mut noisy, mut urgent, mut sent) = (PushDailyLimit::of(250), PushDailyLimit::of(250), 0);
    for now in seconds() {
        if noisy.has_spare(now) {
            noisy.spend(now);
        }
        if urgent.wait(now).is_zero() {
            urgent.spend(now);
            sent += 1;
        }
    }
    assert!((240..=250).contains(&sent), "{sent}");
    let evening = seconds().next_back().unwrap();
    let at_once =
        std::iter::from_fn(|| noisy.wait(evening).is_zero().then(|| noisy.spend(evening)));
    assert!(at_once.count() >= 49);
}
