//! Each config under `deploy/`, with the variables that its manifests give it.

use std::{fs, path::Path};

use regex::Regex;

use crate::harness::{Database, Install, assert_mentions};

fn read(file: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy").join(file)).unwrap()
}

/// `variables` are those that the manifest sets, beside the secrets that the config names.
async fn serves_a_capture(folder: &str, database: Option<Database>, variables: &[(&str, &str)]) {
    let config = read(&format!("{folder}/doorward.toml"));
    let mut install = match database {
        Some(database) => Install::on(database, &config),
        None => Install::on_sqlite(&config),
    };
    install.set_env("DOORWARD_DATA_DIR", install.files.path("data").to_str().unwrap());
    for secret in Regex::new(r#"env = "(\w+)""#).unwrap().captures_iter(&config) {
        let value = match &secret[1] {
            "DATABASE_URL" => install.database.url().unwrap().to_owned(),
            _ => hex::encode(rand::random::<[u8; 32]>()),
        };
        install.set_env(&secret[1], &value);
        if folder.starts_with("compose") {
            assert_mentions(
                &read(&format!("{folder}/compose.yaml")),
                &format!(" {}: ", &secret[1]),
            );
        }
    }
    for (name, value) in variables {
        assert_mentions(&read(&format!("{folder}/compose.yaml")), name);
        install.set_env(name, value);
    }

    let key = install.key("chat").await;
    let server = install.serve().await;
    let agent = server.agent(&key).with_header("host", "brain.example.org");
    agent.capture("Heron").await.assert_allowed();
    install.succeeds("check").await;
    install.succeeds(&format!("health --url {}", server.url())).await;
}

const PUBLIC_URL: (&str, &str) = ("DOORWARD_PUBLIC_URL", "https://brain.example.org");

#[tokio::test]
async fn the_configs_for_sqlite_serve() {
    serves_a_capture("compose/homelab", None, &[PUBLIC_URL]).await;
    serves_a_capture("kubernetes/k3s", None, &[]).await;
    serves_a_capture("systemd", None, &[]).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_configs_for_postgres_serve() {
    serves_a_capture("compose/postgres", Some(Database::postgres().await), &[PUBLIC_URL]).await;
    serves_a_capture("kubernetes/replicas", Some(Database::postgres().await), &[]).await;
}

#[test]
fn compose_mounts_the_configs_folder_so_that_a_reload_sees_an_edit() {
    for manifest in ["compose/homelab/compose.yaml", "compose/postgres/compose.yaml"] {
        assert_mentions(&read(manifest), ":/etc/doorward:ro");
    }
}

/// A mount of the file itself holds on to it as this descriptor does.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_reload_says_so_when_it_can_see_only_a_file_that_was_replaced() {
    use std::os::fd::AsRawFd;

    let mut install = Install::new().await;
    let mounted = fs::File::open(install.files.path("doorward.toml")).unwrap();
    let path = format!("/proc/{}/fd/{}", std::process::id(), mounted.as_raw_fd());
    install.set_env("DOORWARD_CONFIG", &path);
    install.skip_final_verification();
    install.set_env("DOORWARD_DATA_DIR", install.files.path("data").to_str().unwrap());
    let mut server = install.serve().await;
    assert!(server.reload(&install, "").await);

    fs::remove_file(install.files.path("doorward.toml")).unwrap();
    assert!(!server.reload(&install, "").await);
    assert_mentions(&server.stderr(), "mount its folder");
}
