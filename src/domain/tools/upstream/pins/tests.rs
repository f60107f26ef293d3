use proptest::prelude::*;
use serde_json::{json, value::RawValue};

use super::PinMode::{Enforce, Record};
use super::{PinChange, PinMode, Pins};
use crate::domain::testing::fixtures::{definitions, seeded};
use crate::domain::tools::upstream::catalog::{Definition, UpstreamCatalog};

/// Tools by name and description.
fn catalog(tools: &[(&str, &str)]) -> UpstreamCatalog {
    let tools = tools.iter().map(|(name, text)| json!({"name": name, "description": text}));
    UpstreamCatalog { tools: definitions("name", tools), ..UpstreamCatalog::default() }
}

/// The pins after these listings, and the notifications of the last.
fn after(pinning: PinMode, sightings: &[&[(&str, &str)]]) -> (Pins, Vec<PinChange>) {
    let first = Pins::reconcile(None, &catalog(sightings[0]), pinning);
    let next = |(pins, _), tools| Pins::reconcile(Some(&pins), &catalog(tools), pinning);
    sightings[1..].iter().copied().fold(first, next)
}

fn waiting(pins: &Pins) -> Vec<&str> {
    pins.waiting().map(|offer| offer.name).collect()
}

fn told(changes: &[PinChange]) -> Vec<(&str, bool)> {
    changes.iter().map(|change| (change.name.as_str(), change.is_pinned)).collect()
}

#[test]
fn first_contact_pins_everything() {
    let (pins, changes) = after(Enforce, &[&[("a", "1"), ("b", "1")]]);
    assert_eq!((waiting(&pins), told(&changes)), (vec![], vec![("a", true), ("b", true)]));
}

#[test]
fn a_changed_or_new_tool_waits_and_is_told_of_once() {
    let (first, later) = ([("a", "1"), ("b", "1")], [("a", "1"), ("b", "2"), ("c", "1")]);
    let (pins, changes) = after(Enforce, &[&first, &later]);
    assert_eq!(
        (waiting(&pins), told(&changes)),
        (vec!["b", "c"], vec![("b", false), ("c", false)])
    );
    assert_eq!(after(Enforce, &[&first, &later, &later]), (pins, vec![]));
}

#[test]
fn an_empty_first_contact_is_still_the_first() {
    assert_eq!(waiting(&after(Enforce, &[&[], &[("a", "1")]]).0), ["a"]);
}

#[test]
fn withdrawing_a_tool_does_not_forget_its_pin() {
    assert_eq!(waiting(&after(Enforce, &[&[("a", "1")], &[], &[("a", "2")]]).0), ["a"]);
    assert!(waiting(&after(Enforce, &[&[("a", "1")], &[], &[("a", "1")]]).0).is_empty());
}

#[test]
fn accepting_pins_only_what_was_chosen_and_names_what_it_replaces() {
    let (mut pins, _) = after(Enforce, &[&[("a", "1")], &[("a", "2"), ("b", "1")]]);
    let changes = pins.accept(|offer| offer.name == "a");
    assert_eq!((waiting(&pins), told(&changes)), (vec!["b"], vec![("a", true)]));
    assert_eq!(changes[0].previous, Some(catalog(&[("a", "1")]).tools["a"].digest));
}

#[test]
fn recording_accepts_a_change_at_once_and_says_so() {
    let (pins, changes) = after(Record, &[&[("a", "1")], &[("a", "2")]]);
    assert_eq!((waiting(&pins), told(&changes)), (vec![], vec![("a", true)]));
}

#[test]
fn a_prompt_is_not_covered_by_the_pin_of_a_tool_of_its_name() {
    let tools = catalog(&[("a", "1")]);
    let both = UpstreamCatalog { prompts: tools.tools.clone(), ..tools };
    let (pins, _) = Pins::reconcile(Some(&after(Enforce, &[&[("a", "1")]]).0), &both, Enforce);
    assert_eq!(waiting(&pins), ["a"]);
}

#[test]
fn spacing_and_key_order_are_no_change_but_an_unknown_member_is() {
    let read = |text: &str| Definition::read(RawValue::from_string(text.into()).unwrap(), "name");
    let pinned = read(r#"{"name":"a","title":"A"}"#).unwrap();
    assert_eq!(read(r#"{ "title": "A", "name": "a" }"#).unwrap(), pinned);
    assert_ne!(read(r#"{"name":"a","title":"A","x":1}"#).unwrap(), pinned);
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn with_no_human_only_what_first_contact_showed_is_ever_pinned(
        sightings in prop::collection::vec(prop::collection::btree_map("[abc]", "[12]", 0..4), 1..6),
    ) {
        let sightings: Vec<Vec<_>> = (sightings.iter())
            .map(|tools| tools.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect())
            .collect();
        let (pins, _) = after(Enforce, &sightings.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let news = sightings.last().unwrap().iter().filter(|tool| !sightings[0].contains(tool));
        prop_assert_eq!(waiting(&pins), news.map(|(name, _)| *name).collect::<Vec<_>>());
    }
}
