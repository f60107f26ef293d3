use super::*;

#[tokio::test]
async fn links_and_backlinks_are_read_as_obsidian_does_and_show_no_hidden_note() {
    let plan = "---\naliases: [Roadmap]\n---\n[[Budget#2026|costs]] ![[Chart]] ![[photo.png]] \
        [log](../Daily%20log.md) [[Acme]] [[Unwritten]] `[[Code]]`";
    let Vault { hosted, sovereign, .. } = &Vault::of(&[
        ("Work/Plan.md", plan),
        ("Work/Budget.md", "[plan](Plan.md)"),
        ("Chart.md", "[[roadmap]]"),
        ("Daily log.md", "```\n[[Plan]]\n```"),
        ("Code.md", ""),
        ("Clients/Acme.md", "[[Plan]]"),
    ])
    .await;
    let links = async |agent: &Agent| {
        agent.call("brain_links", json!({"path": "Work/Plan.md"})).await.result().clone()
    };

    let shown = links(hosted).await;
    assert_eq!(
        shown["links"],
        json!([
            {"target": "Budget", "path": "Work/Budget.md"},
            {"target": "Chart", "path": "Chart.md"},
            {"target": "../Daily log.md", "path": "Daily log.md"},
            {"target": "Acme"},
            {"target": "Unwritten"},
        ])
    );
    assert_eq!(each(&shown["backlinks"], "path"), ["Chart.md", "Work/Budget.md"]);
    let shown = links(sovereign).await;
    assert_eq!(shown["links"][3]["path"], "Clients/Acme.md");
    assert_eq!(each(&shown["backlinks"], "path").len(), 3);
}

#[tokio::test]
async fn a_move_rewrites_links_in_their_own_style_and_in_no_note_classified_lower() {
    let public = "---\nclassification: public\n---\n[[Plan]]";
    let Vault { sovereign, files, .. } = &Vault::of(&[
        ("Work/Plan.md", "[up](../Home.md)\r\n"),
        ("Home.md", "\u{feff}[[Plan#Goals|it]] ![[Work/Plan]]\r\n[p](Work/Plan.md) `[[Plan]]`"),
        ("Clients/Acme.md", "---\nup: \"[[Plan]]\" # parent\n---\n"),
        ("Public.md", public),
    ])
    .await;

    let arguments = json!({"path": "Work/Plan.md", "to": "Old/2025/Big plan.md"});
    assert_eq!(sovereign.call("brain_move", arguments).await.path(), "Old/2025/Big plan.md");
    assert_eq!(files.notes(), ["Clients/Acme.md", "Home.md", "Old/2025/Big plan.md", "Public.md"]);
    assert_eq!(files.read("Old/2025/Big plan.md"), "[up](../../Home.md)\r\n");
    assert_eq!(
        files.read("Home.md"),
        "\u{feff}[[Big plan#Goals|it]] ![[Old/2025/Big plan]]\r\n\
         [p](Old/2025/Big%20plan.md) `[[Plan]]`"
    );
    assert_eq!(files.read("Clients/Acme.md"), "---\nup: \"[[Big plan]]\" # parent\n---\n");
    assert_eq!(files.read("Public.md"), public);
}
