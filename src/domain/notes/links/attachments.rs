//! Which attachments a note may mean. This decides their classification, so it errs towards more.

use std::collections::BTreeSet;

use super::canvas::canvas_cards;
use super::parse::{NoteLink, links_in};
use super::unrewritable::html_targets;
use crate::domain::notes::parse::FrontMatter;
use crate::domain::primitives::{NotePath, key_of};

/// The folded end of each path that the note gives for an attachment: in its `links`, in HTML, or as a
/// property's plain value.
pub fn attachment_links(text: &str, links: &[NoteLink]) -> BTreeSet<String> {
    let properties = FrontMatter::of(text).searchable_text();
    let written =
        links.iter().flat_map(|link| link.target.split('?').take(1).chain([&*link.target]));
    let written = written.map(str::to_owned).chain(html_targets(text));
    written.chain(properties.lines().map(str::to_owned)).filter_map(|it| ending(&it)).collect()
}

/// The same for a canvas.
pub fn attachments_on_canvas(canvas: &str) -> BTreeSet<String> {
    let linked = canvas_cards(canvas).flat_map(|card| match card.is_file {
        true => ending(&card.value).into_iter().collect(),
        false => attachment_links(&card.value, &links_in(&card.value)),
    });
    linked.collect()
}

/// Each ending by which a note may mean this attachment.
pub fn endings_of(attachment: &NotePath) -> Vec<String> {
    let key = attachment.key();
    let starts = [0].into_iter().chain(key.match_indices('/').map(|(at, _)| at + 1));
    starts.filter_map(|at| key.get(at..)).map(str::to_owned).collect()
}

/// What follows the last `..`, which is the same from whichever folder it is read.
fn ending(target: &str) -> Option<String> {
    let parts = target.rsplit(['/', '\\']).take_while(|part| *part != "..");
    let mut parts = Vec::from_iter(parts.filter(|part| !["", "."].contains(part)));
    parts.reverse();
    let path = NotePath::of_attachment(&parts.join("/")).filter(|_| !target.contains("://"))?;
    Some(key_of(path.as_str()))
}
