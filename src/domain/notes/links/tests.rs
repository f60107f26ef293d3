use super::attachments::attachment_links;
use super::parse::links_in;
use super::resolve::{LinkTarget, LinkTargets};
use super::rewrite::LinkRewriter;
use crate::domain::access::Classification;
use crate::domain::notes::content::{Note, NoteContent};
use crate::domain::primitives::NotePath;

fn note(path: &str, text: &str) -> Note {
    let classification = if path.starts_with("Clients") {
        Classification::Confidential
    } else {
        Classification::Internal
    };
    Note { path: path.parse().unwrap(), content: NoteContent::Text(text.into()), classification }
}

fn targets(paths: &[&str]) -> Vec<LinkTarget> {
    paths.iter().map(|path| LinkTarget::of(&note(path, ""))).collect()
}

fn rewriter(moving: &Note, to: &str, others: &[&str]) -> LinkRewriter {
    let moves = [(moving.path.clone(), (to.parse().unwrap(), note(to, "").classification))];
    LinkRewriter::new(moves.into(), None, &[targets(others), vec![LinkTarget::of(moving)]].concat())
}

#[test]
fn every_kind_of_link_is_read_and_none_out_of_code() {
    let text = "---\nup: \"[[Home]]\"\n---\n[[A#Part|shown]] ![[b/B#^block]] [[#Here]] \\[[Escaped]]\n\n\
        | a |\n|---|\n| [[C\\|shown]] |\n\n\
        [d](../D%20d.md#x \"title\") [![e](e.png)](<E (1).md>) [f][ref] [web](https://x.org/a.md) [g](G(1).md)\n\n\
        `[[Span]]` `[x](Span.md)`\n\n```\n[[Fenced]] [x](Fenced.md)\n```\n\n    [[Indented]]\n\n[ref]: F.md\n";
    let expected = ["Home", "A", "b/B", "C", "../D d.md", "e.png", "E (1).md", "G(1).md", "F.md"];
    for ending in ["\n", "\r\n", "\r"] {
        let found = links_in(&text.replace('\n', ending)).into_iter().map(|link| link.target);
        assert_eq!(found.collect::<Vec<_>>(), expected, "{ending:?}");
    }
}

#[test]
fn a_link_leads_where_obsidian_takes_it() {
    let mut known =
        targets(&["Top.md", "a/Top.md", "a/Plan.md", "b/Plan.md", "b/deep/Caf\u{e9}.md"]);
    known.push(LinkTarget::of(&note("c/Doctor.md", "---\naliases: [GP, Plan]\n---\n")));
    let known: LinkTargets = known.into_iter().collect();
    for (source, link, expected) in [
        ("b/x.md", "[[plan]]", Some("b/Plan.md")),
        ("c/x.md", "[[Plan.md]]", Some("a/Plan.md")),
        ("a/x.md", "[[Top]]", Some("Top.md")),
        ("a/x.md", "[t](Top.md)", Some("a/Top.md")),
        ("a/x.md", "[t](/Top.md)", Some("Top.md")),
        ("a/x.md", "[[../b/Plan]]", Some("b/Plan.md")),
        ("a/x.md", "[[deep/CAFE\u{301}]]", Some("b/deep/Caf\u{e9}.md")),
        ("a/x.md", "[[gp]]", Some("c/Doctor.md")),
        ("a/x.md", "[t](../../Top.md)", None),
        ("a/x.md", "[[c/Plan]]", None),
    ] {
        let found = known.resolve(&links_in(link)[0], &source.parse().unwrap());
        assert_eq!(found.map(|path| path.as_str()), expected, "{link} in {source}");
    }
}

#[test]
fn a_rewritten_link_keeps_its_style() {
    let moving = note("a/Old.md", "---\naliases: [Nick]\n---\n");
    let rewriter = rewriter(&moving, "b/New \u{e9}.md", &["c/Old.md"]);
    for (before, after) in [
        ("[[Old#H|x]] ![[ old.md ]]\r\n", "[[New \u{e9}#H|x]] ![[ New \u{e9}.md ]]\r\n"),
        ("[[a/Old]] [[./Old]]", "[[b/New \u{e9}]] [[../b/New \u{e9}]]"),
        ("[x](Old.md#h) [x](<./Old.md>)", "[x](../b/New%20\u{e9}.md#h) [x](<../b/New \u{e9}.md>)"),
        ("---\nsee: \"[x](Old.md)\"\n---\n", "---\nsee: \"[x](../b/New%20\u{e9}.md)\"\n---\n"),
        ("[x](/a/Old.md)", "[x](/b/New%20\u{e9}.md)"),
        ("[[Nick]] [[c/Old]] `[[Old]]`", "[[Nick]] [[c/Old]] `[[Old]]`"),
    ] {
        assert_eq!(rewriter.rewrite_links(&note("a/x.md", before)).unwrap().text, after);
    }
}

#[test]
fn a_moved_notes_own_links_still_lead_where_they_did_and_name_nothing_higher() {
    let moving =
        note("a/x.md", "[p](Plan.md) [[Plan]] [[Acme]] ![](./p.png) ![[p.png]] [g](Gone.md)");
    let others = ["a/Plan.md", "b/Plan.md", "Clients/Acme.md", "b/deeper/down/Acme.md"];
    let rewritten = rewriter(&moving, "b/x.md", &others).rewrite_links(&moving).unwrap();
    assert!(!rewritten.is_whole);
    assert_eq!(
        rewritten.text,
        "[p](../a/Plan.md) [[a/Plan]] [[Acme]] ![](../a/p.png) ![[p.png]] [g](../a/Gone.md)"
    );
}

#[test]
fn a_link_that_the_moved_note_would_take_over_keeps_its_own_target() {
    let (rewriter, other) =
        (rewriter(&note("x.md", ""), "Plan.md", &["a/Plan.md"]), note("y.md", "[[Plan]]"));
    assert!(rewriter.affects(&other));
    assert_eq!(rewriter.rewrite_links(&other).unwrap().text, "[[a/Plan]]");
}

#[test]
fn a_canvas_keeps_every_byte_but_its_links() {
    let canvas = |name: &str| {
        format!(
            r#"{{"nodes":[{{"file": "{name}.md"}},	{{"text":"\"file\":\"Old.md\"\n[[{name}]]"}},{{"text":"\u00e9"}}]}}"#
        )
    };
    let path = NotePath::of_attachment("Map.canvas").unwrap();
    let board = Note { path, ..note("a.md", &canvas("Old")) };
    let rewritten = |to| rewriter(&note("Old.md", ""), to, &[]).rewrite_links(&board).unwrap();
    assert_eq!(rewritten("New.md").text, canvas("New"));
    let withheld = rewritten("Clients/New.md");
    assert_eq!((withheld.text, withheld.is_whole), (canvas("Old"), false));
}

#[test]
fn an_attachment_is_meant_by_a_link_by_html_and_by_a_property() {
    let text = "---\ncover: art/A.jpg\n---\n![[B.png|200]] [c](../x/C%20c.pdf#page=2) [[Note]] ![](f.png?raw=1) \
        <IMG SRC='./d.gif'> <a href=\"https://example.org/e.png\">";
    let found = Vec::from_iter(attachment_links(text, &links_in(text)));
    assert_eq!(found, ["art/a.jpg", "b.png", "d.gif", "f.png", "f.png?raw=1", "x/c c.pdf"]);
}

#[test]
fn a_link_in_html_or_in_a_base_is_left_and_said_to_be() {
    let moving = note("A/Old.md", "<img src='p.png'>");
    let rewriter = rewriter(&moving, "B/New.md", &[]);
    let others = ["<a href=\"../A/Old.md\">", "```base\nfilters: file.hasLink(\"old\")\n```"];
    for file in others.map(|text| note("C/x.md", text)).iter().chain([&moving]) {
        let rewritten = rewriter.rewrite_links(file).unwrap();
        assert_eq!((rewritten.text.as_str(), rewritten.is_whole), (file.text().unwrap(), false));
    }
    assert!(!rewriter.affects(&note("C/x.md", "<a href='https://example.org/A/Old.md'> \"Old\"")));
}
