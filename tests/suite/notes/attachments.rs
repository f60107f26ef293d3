//! Pictures, PDFs and other files, which are as confidential as the notes that link to them.

use serde_json::json;

use super::{SECRET, Vault, assert_failed};
use crate::harness::{Agent, Door, Reply, assert_mentions};

async fn get(agent: &Agent, path: &str) -> Reply {
    agent.call("brain_attachment", json!({"path": path})).await
}

/// One page with this content. It has a form, `/Loop`, that draws itself.
fn pdf(content: &str) -> String {
    let resources = "/Resources << /Font << /F 5 0 R >> /XObject << /Loop 6 0 R >> >>";
    let stream = |keys: &str, data: &str| {
        format!("<< {keys} /Length {} >>\nstream\n{data}\nendstream", data.len())
    };
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R {resources} >>"
        ),
        stream("", content),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
        stream(&format!("/Type /XObject /Subtype /Form /BBox [0 0 1 1] {resources}"), "/Loop Do"),
    ];
    let (mut file, mut table) =
        ("%PDF-1.4\n".to_owned(), "xref\n0 7\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 7 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
}

fn saying(text: &str) -> String {
    pdf(&format!("BT /F 12 Tf 50 700 Td ({text}) Tj ET"))
}

#[tokio::test]
async fn each_kind_of_file_comes_in_its_own_form_and_a_bad_pdf_harms_nothing() {
    let files = [
        ("Art/Map.canvas", "{\"nodes\":[]}"),
        ("Bill.PDF", &saying("Total 42")),
        ("Key.pdf", &saying("ACME-0123")),
        ("Loop.pdf", &pdf("/Loop Do")),
        ("Cut.pdf", "%PDF-1.4\n1 0"),
    ];
    let config = "attachments = true\n[secrets]\ndetect = true\npatterns = ['ACME-[0-9]{4}']";
    let vault = Vault::with(config, &files).await;
    vault.files.write("Art/Café.jpg", b"\x89PNG");
    vault.files.write("Talk.ogg", b"\xffOgg");
    let hosted = &vault.hosted;
    let block = async |agent, path| get(agent, path).await.http.rpc_result()["content"][0].clone();
    let modern = hosted.through(Door::ModernMcp);
    for agent in [hosted, &modern] {
        assert_eq!(
            block(agent, "![[café.jpg|200]]").await,
            json!({"type": "image", "mimeType": "image/png", "data": "iVBORw=="})
        );
    }
    assert_eq!(block(hosted, "Art/Map.canvas").await["resource"]["text"], files[0].1);
    assert_eq!(block(hosted, "Talk.ogg").await["resource"]["blob"], "/09nZw==");
    assert_failed(&get(hosted, "Loop.pdf").await, "the PDF is damaged");
    assert_failed(&get(hosted, "Cut.pdf").await, "is no PDF");
    assert_eq!(get(hosted, "bill.pdf").await.result()["text"], "[Page 1]\nTotal 42\n\n");
    assert_eq!(get(hosted, "Key.pdf").await.text, get(hosted, "None.pdf").await.text);
    assert_eq!(get(&vault.sovereign, "Key.pdf").await.result()["classification"], "confidential");
    get(hosted, ".obsidian/app.json").await.assert_refused("invalid_arguments");
}

#[tokio::test]
async fn an_attachment_is_as_high_as_any_note_that_links_to_it_and_no_tool_lowers_it() {
    let files = ["Clients/a.png", "b.png", "c.png", "d.png", "Art/e.png", "f.png"]
        .map(|path| (path, "picture"));
    let vault = Vault::with("attachments = true\n[flow]\nconfidential = 'hold'", &files).await;
    let missing = get(&vault.hosted, "none.png").await.text;
    let is_hidden = async |path| get(&vault.hosted, path).await.text == missing;
    assert!(is_hidden("Clients/a.png").await && !is_hidden("b.png").await);

    // With no wait for the index.
    vault.files.write("Diary.md", format!("{SECRET}![[B.png]] ![](c.png)"));
    assert!(is_hidden("b.png").await);
    let read = get(&vault.sovereign, "b.png").await;
    assert_eq!(
        vault.install.entries(read.receipt()).await[1]["notes"][0]["classification"],
        "confidential"
    );
    assert_mentions(&vault.install.succeeds("connection list").await, "confidential");

    vault
        .sovereign
        .call("brain_edit", json!({"path": "Diary.md", "old": "![[B.png]]", "new": ""}))
        .await
        .result();
    vault.sovereign.call("brain_delete", json!({"path": "Diary.md"})).await.result();
    assert!(is_hidden("b.png").await && is_hidden("c.png").await && !is_hidden("d.png").await);

    // A note of that name takes the link over, and takes it along.
    vault.files.write("Second.md", format!("{SECRET}![[e.png]]"));
    vault.files.write("e.png.md", SECRET);
    vault.sovereign.await_found("second").await;
    vault.sovereign.await_found("png").await;
    vault
        .sovereign
        .call("brain_move", json!({"path": "e.png.md", "to": "Other.md"}))
        .await
        .result();
    assert!(is_hidden("e.png").await);

    vault.files.write("Clients/Board.canvas", r#"{"nodes": [{"type": "file", "file": "f.png"}]}"#);
    assert!(is_hidden("f.png").await);

    vault.files.write("Latin.md", b"caf\xe9");
    assert!(is_hidden("d.png").await);
}

#[tokio::test]
async fn the_tool_is_not_offered_until_it_is_configured() {
    assert!(!Vault::of(&[]).await.sovereign.tools().await.contains(&"brain_attachment".to_owned()));
}
