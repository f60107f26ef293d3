use super::*;

#[tokio::test]
async fn a_label_is_honoured_however_it_was_saved_and_a_rule_or_template_is_none() {
    let hidden = [
        ("bom.md", "\u{feff}---\nclassification: confidential\n---\nHeron"),
        ("crlf.md", "---\r\nclassification: confidential\r\n---\r\nHeron"),
        ("quotes.md", "---\n'classification': \"confidential\"\n---\nHeron"),
        ("comment.md", "---\nclassification: confidential # checked\n---\nHeron"),
        ("case.md", "---\nClassification: CONFIDENTIAL\n---\nHeron"),
        ("list.md", "---\nclassification:\n  - confidential\n---\nHeron"),
        ("fence.md", "---  \nclassification: confidential\n--- \t\nHeron"),
    ];
    let readable = [
        ("rule.md", "---\n\nHeron: the classification of birds.\n\nMore\n\n---\n"),
        ("template.md", "---\ndate: {{date}} {{time}}\nby: <% tp.user() %>\n---\nHeron"),
    ];
    let Vault { hosted, files, .. } = &Vault::of(&[&hidden[..], &readable].concat()).await;

    assert_eq!(listed(hosted, json!({})).await, readable.map(|(path, _)| path));
    assert_eq!(hosted.find("heron").await.len(), readable.len());
    // A label that could not be read would hide the note too, so each must also be able to show it.
    for (path, text) in hidden {
        assert_failed(&hosted.read(path).await, "no note");
        files.write(path, text.replace("confidential", "public").replace("CONFIDENTIAL", "PUBLIC"));
        assert_eq!(hosted.read(path).await.result()["classification"], "public", "{path}");
    }
}

#[tokio::test]
async fn lowering_a_label_is_refused_if_said_outright_and_otherwise_the_label_stays() {
    let Vault { sovereign, files, .. } = &Vault::of(&[("a.md", SECRET)]).await;
    let current = revision(sovereign, "a.md").await;

    for path in ["a.md", "Clients/a.md"] {
        for (tool, mut arguments, is_outright) in [
            ("brain_set_properties", json!({"set": {"Classification": "public"}}), true),
            ("brain_set_properties", json!({"unset": ["classification"]}), true),
            ("brain_write", json!({"content": "", "classification": "Public"}), true),
            ("brain_write", json!({"content": "The merger\n"}), false),
            ("brain_write", json!({"content": SECRET.replace("confidential", "public")}), false),
            ("brain_edit", json!({"old": "confidential", "new": "public"}), false),
            ("brain_edit", json!({"old": "classification: confidential\n", "new": ""}), false),
        ] {
            files.write(path, SECRET);
            arguments["path"] = path.into();
            if tool == "brain_write" {
                arguments["revision"] = current.clone();
            }
            let reply = sovereign.call(tool, arguments.clone()).await;
            match is_outright {
                true => reply.assert_refused("invalid_arguments"),
                false => assert_eq!(reply.result()["classification"], "confidential"),
            }
            assert_eq!(files.read(path), SECRET, "{arguments}");
        }
    }
}

#[tokio::test]
async fn a_note_that_leaves_a_confidential_folder_takes_the_label_along() {
    let Vault { hosted, sovereign, files, .. } =
        &Vault::of(&[("Clients/a.md", "The merger\n")]).await;
    sovereign.call("brain_move", json!({"path": "Clients/a.md", "to": "a.md"})).await.result();
    assert_eq!(files.read("a.md"), SECRET);
    assert!(hosted.find("merger").await.is_empty());
}

#[tokio::test]
async fn no_write_makes_a_note_above_its_callers_clearance() {
    let Vault { hosted, install, files, .. } = &Vault::of(&[("a.md", "---\nb: 1\n---\n")]).await;
    let label = json!({"classification": "confidential"});
    for (tool, arguments) in [
        ("brain_write", json!({"path": "b.md", "content": SECRET})),
        ("brain_write", json!({"path": "clients/b.md", "content": "The merger"})),
        ("brain_append", json!({"path": "a.md", "content": SECRET})),
        ("brain_edit", json!({"path": "a.md", "old": "b: 1", "new": "classification: merger"})),
        ("brain_set_properties", json!({"path": "a.md", "set": label})),
        ("brain_move", json!({"path": "a.md", "to": "Clients/a.md"})),
    ] {
        hosted.call(tool, arguments).await.assert_refused("confidential_refused");
    }
    assert_eq!(files.notes(), ["a.md"]);
    install.assert_stored_nowhere("merger").await;
}
