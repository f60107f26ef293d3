use super::parse::links_in;
use super::resolve::{LinkTarget, LinkTargets};
use super::rewrite::LinkRewriter;
use crate::domain::access::Classification;
use crate::domain::notes::content::{Note, NoteContent};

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
    let (moving, to) =
        (note("a/Old.md", "---\naliases: [Nick]\n---\n"), "b/New \u{e9}.md".parse().unwrap());
    let rewriter = LinkRewriter::new(&moving, &to, &targets(&["c/Old.md"]));
    for (before, after) in [
        ("[[Old#H|x]] ![[ old.md ]]\r\n", "[[New \u{e9}#H|x]] ![[ New \u{e9}.md ]]\r\n"),
        ("[[a/Old]] [[./Old]]", "[[b/New \u{e9}]] [[../b/New \u{e9}]]"),
        ("[x](Old.md#h) [x](<./Old.md>)", "[x](../b/New%20\u{e9}.md#h) [x](<../b/New \u{e9}.md>)"),
        ("[x](/a/Old.md)", "[x](/b/New%20\u{e9}.md)"),
        ("[[Nick]] [[c/Old]] `[[Old]]`", "[[Nick]] [[c/Old]] `[[Old]]`"),
    ] {
        assert_eq!(rewriter.rewrite_links(&note("a/x.md", before)).unwrap(), after);
    }
}

#[test]
fn a_moved_notes_own_links_still_lead_where_they_did_and_name_nothing_higher() {
    let moving =
        note("a/x.md", "[p](Plan.md) [[Plan]] [[Acme]] ![](./p.png) ![[p.png]] [g](Gone.md)");
    let to = "b/x.md".parse().unwrap();
    let others = targets(&["a/Plan.md", "b/Plan.md", "Clients/Acme.md", "b/deeper/down/Acme.md"]);
    assert_eq!(
        LinkRewriter::new(&moving, &to, &others).rewrite_links(&moving).unwrap(),
        "[p](../a/Plan.md) [[a/Plan]] [[Acme]] ![](../a/p.png) ![[p.png]] [g](../a/Gone.md)"
    );
}
