use super::{is_let_in, user_token};
use crate::harness::{Install, assert_mentions};

#[tokio::test]
async fn erasing_a_tenant_says_what_will_go_and_leaves_nothing_of_it_and_all_of_the_others() {
    for store in ["database", "folder"] {
        let config = format!("[tenants.acme.brain]\nstore = '{store}'");
        let install = Install::with(&config).await;
        let mut server = install.serve().await;
        user_token(&install, "acme", "wombat --role owner").await;
        let theirs = server.agent(&install.key("numbat --tenant acme").await);
        let ours = server.agent(&install.key("chat").await);
        theirs.capture("A quokka").await.path();
        theirs.await_found("quokka").await;
        ours.capture("A bilby").await.path();
        let ledger = install.ledger().await;

        let refused = install.fails("tenant erase acme --yes").await;
        assert_mentions(&refused, "remove `[tenants.acme]`");
        assert!(server.reload(&install, "").await);
        assert_mentions(&install.fails("tenant erase acme").await, "connections");
        assert!(
            !install
                .database
                .texts("SELECT id FROM connections WHERE tenant = 'acme'")
                .await
                .is_empty()
        );
        install.succeeds("tenant erase acme --yes").await;
        for word in ["wombat", "numbat", "quokka"] {
            assert_eq!(install.database.tables_holding(word).await, [""; 0], "{word}");
            let files = install.files.files_holding(word);
            assert!(files.iter().all(|it| format!("{it:?}").contains("logs")), "{word}: {files:?}");
        }
        assert_eq!(install.ledger().await[..ledger.len()], ledger);
        assert_eq!(ours.await_found("bilby").await.len(), 1);

        // The name can be used again, and nothing of the old tenant comes back with it.
        assert!(server.reload(&install, &config).await);
        assert!(!is_let_in(&theirs).await);
        let next = server.agent(&install.key("numbat --tenant acme").await);
        next.capture("An emu").await.path();
        assert_eq!(next.find("quokka").await, [""; 0]);
        assert_mentions(&install.fails("tenant erase default --yes").await, "cannot be erased");
    }
}
