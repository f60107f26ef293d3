//! Where settings come from, and what a mistake in them says.

use std::fs;

use crate::harness::{Install, assert_mentions};

const TOKEN: &str = "6f1c0b7e9a2d4c58b3e7f0a1d9c24e86";

#[tokio::test]
async fn a_mistake_stops_the_start_and_is_named() {
    let install = Install::on_sqlite("");
    for (config, named) in [
        ("lisen = '127.0.0.1:0'", &["lisen"][..]),
        ("[brain]\nconfidential_folder = ['Clients']", &["confidential_folder"]),
        ("[brain]\ndefault_classification = 'secret'", &["default_classification", "internal"]),
        ("[brain]\nstore = 'floppy'", &["store", "folder"]),
        ("[brain]\nconfidential_folders = ['../Clients']", &["confidential_folders"]),
        ("[tenants.acme.brain]\npth = 'acme'", &["acme", "pth"]),
        ("[zones]\neu-cloud = 'secret'", &["eu-cloud"]),
        ("listen = 'everywhere'", &["listen"]),
        ("database_url = 'mysql://127.0.0.1/doorward'", &["database_url"]),
        ("token = 'hunter2'", &["token", "32"]),
        ("token = { env = 'NOT_SET' }", &["token", "NOT_SET"]),
        ("token = { file = 'missing.txt' }", &["token", "missing.txt"]),
        (&format!("token = '{TOKEN}'\ntoken_zone = 'moon'"), &["token_zone", "moon"]),
        ("[brain", &["doorward.toml"]),
    ] {
        install.configure(config);
        for command in ["check", "serve"] {
            let said = install.fails(command).await;
            named.iter().for_each(|name| assert_mentions(&said, name));
            assert!(!said.contains("hunter2") && !said.contains(TOKEN), "{said}");
        }
    }
    assert!(!install.files.path("data").exists());
}

#[tokio::test]
async fn listening_beyond_loopback_needs_a_public_url() {
    let install = Install::on_sqlite("listen = '0.0.0.0:8788'");
    assert_mentions(&install.fails("check").await, "public_url");
}

#[tokio::test]
async fn a_misspelt_brain_folder_is_not_quietly_made() {
    let install = Install::on_sqlite("[brain]\npath = 'valut'");
    for command in ["check", "serve"] {
        assert_mentions(&install.fails(command).await, "valut");
    }
    assert!(!install.files.path("valut").exists());
}

#[tokio::test]
async fn a_variable_overrides_the_file() {
    let mut install = Install::with("[brain]\npath = 'from-file'").await;
    fs::create_dir(install.files.path("from-variable")).unwrap();
    install.set_env("DOORWARD_BRAIN__PATH", "from-variable");
    install.set_env("DOORWARD_TOKEN", TOKEN);
    let server = install.serve().await;

    let path = server.agent(TOKEN).capture("Text").await.path();
    assert_eq!(install.files.notes(), [format!("from-variable/{path}")]);
}

#[tokio::test]
async fn an_unknown_variable_is_a_warning_unless_it_is_nested() {
    let mut install = Install::on_sqlite("");
    install.set_env("DOORWARD_SERVICE_PORT", "8788");
    let exit = install.run("check").await;
    assert_eq!(exit.code, Some(0), "{exit:?}");
    assert_mentions(&exit.stderr, "DOORWARD_SERVICE_PORT");

    install.skip_final_verification();
    install.set_env("DOORWARD_BRAIN__PTH", "vault");
    assert_mentions(&install.fails("check").await.to_lowercase(), "pth");
}

#[tokio::test]
async fn paths_start_at_the_folder_of_a_config_however_it_was_saved() {
    let mut install = Install::on_sqlite("");
    let config = "\u{feff}listen = '127.0.0.1:0'\r\ndata_dir = '../data'\r\n\
                  token = { file = 'token.txt' }\r\n[brain]\r\npath = 'vault'\r\n";
    install.files.write("etc/door.toml", config);
    install.files.write("etc/token.txt", format!("{TOKEN}\r\n"));
    fs::create_dir(install.files.path("etc/vault")).unwrap();
    install.set_env("DOORWARD_CONFIG", "etc/door.toml");
    let server = install.serve().await;

    let path = server.agent(TOKEN).capture("Text").await.path();
    assert_eq!(install.files.notes(), [format!("etc/vault/{path}")]);
    assert_mentions(&install.fails("check --config absent.toml").await, "absent.toml");
}
