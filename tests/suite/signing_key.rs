//! One install has one signing key.

use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;

use crate::harness::{Install, assert_mentions};

#[tokio::test]
async fn processes_that_race_make_one_private_key() {
    let install = Install::new().await;
    let notes = join_all((0..6).map(|_| install.succeeds("ledger checkpoint"))).await;
    assert!(notes.iter().all(|note| *note == notes[0]), "{notes:?}");
    let mode = install.files.path("data/signing.key").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let secret = install.files.read("data/signing.key");
    assert_eq!(install.files.files_holding(secret.trim()).len(), 1);
}

#[tokio::test]
async fn a_wrong_or_missing_key_stops_only_what_signs() {
    let install = Install::new().await;
    let (key, file) = (install.succeeds("ledger key").await, "data/signing.key");
    let secret = install.files.read(file);
    std::fs::remove_file(install.files.path(file)).unwrap();

    for (config, cause) in [
        (String::new(), "every replica must share"),
        (format!("signing_key = '{}'", "ab".repeat(32)), "every replica must share"),
        ("signing_key = 'short'".into(), "64 hex digits"),
        ("signing_key = { file = 'absent' }".into(), "`signing_key`: cannot use the file"),
    ] {
        install.configure(&config);
        for command in ["serve", "check", "ledger checkpoint"] {
            assert_mentions(&install.fails(command).await, cause);
        }
        install.succeeds("ledger verify").await;
        assert_eq!(install.succeeds("ledger key").await, key);
    }
    assert!(!install.files.path(file).exists());

    install.files.write("shared", format!("\u{feff}{} \r\n", secret.trim().to_uppercase()));
    install.configure("signing_key = { file = 'shared' }");
    install.succeeds("ledger checkpoint").await;
}
