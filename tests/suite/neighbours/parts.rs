//! The listener, the database and the background work.

use std::{env, time::Duration};

use futures_util::future::join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use sqlx::{Connection, PgConnection, SqliteConnection};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::sleep};

use crate::{
    approvals::fixture::{ApprovalFixture, HeldCall},
    harness::{Answer, Cluster, Database, FakeUpstream, Install, Load, Mounted, eventually},
    telemetry::METRICS,
};

#[tokio::test]
async fn thousands_of_idle_sockets_keep_out_no_probe_and_cut_off_no_call() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let upstream = FakeUpstream::new();
    let mounted = Mounted::offering("up_read", &upstream.config("up")).await;
    upstream.answer("read", Answer::Hold);
    let crowd = async {
        upstream.await_holding(1).await;
        let mut sockets = Vec::new();
        for number in 0..4200 {
            let mut socket = TcpStream::connect(mounted.server.url().trim_start_matches("http://"))
                .await
                .unwrap();
            socket.write_all(&b"GET /hea"[..number % 9]).await.unwrap();
            sockets.push(socket);
        }
        assert_eq!(mounted.server.get("/healthz").await.status, 200);
        upstream.answer("read", Answer::Echo);
    };
    tokio::join!(mounted.call("up_read"), crowd).0.assert_allowed();
}

#[tokio::test]
async fn an_unreadable_request_is_reported_and_keeps_no_other_from_expiring() {
    let fixture = ApprovalFixture::new().await;
    let (broken, other) = (fixture.held("a").await, fixture.held("b").await);
    let spoil =
        format!("UPDATE approvals SET record = '{{}}', lapses_at = 0 WHERE id = '{}'", broken.id);
    fixture.install.database.execute(&spoil).await;
    fixture.await_log("cannot be expired").await;
    fixture.run_out_the_clock().await;
    assert_eq!(fixture.await_event("approval.expired").await["approval"], other.id);
    assert_eq!(fixture.server.stderr().matches("cannot be expired").count(), 1);
}

#[tokio::test]
async fn what_is_erased_during_a_backup_leaves_sqlites_log_once_that_ends() {
    let upstream = FakeUpstream::new();
    let mounted = Mounted::on(Install::on_sqlite(&upstream.config("up")), "up_delete").await;
    let Database::Sqlite(file) = &mounted.install.database else { unreachable!() };
    let HeldCall { id, digest } =
        HeldCall::of(&mounted.agent.call("up_delete", json!({"path": "quokka"})).await);
    let mut backup = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT count(*) FROM ledger").execute(&mut backup).await.unwrap();

    mounted.install.succeeds(&format!("approval approve {id} --digest {digest}")).await;
    mounted.agent.call("up_delete", json!({"path": "quokka"})).await.assert_allowed();
    backup.close().await.unwrap();
    let is_gone = async || mounted.install.files.files_holding("quokka").is_empty();
    eventually("no file holds the arguments", is_gone).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_database_that_is_read_only_is_not_ready_until_it_can_be_written_again() {
    let cluster = Cluster::start().await;
    let install = Install::on(cluster.database().await, "");
    let (key, server) = (install.key("chat").await, install.serve().await);
    for (setting, status) in [("on", 503), ("off", 200)] {
        let change = format!("ALTER SYSTEM SET default_transaction_read_only = {setting}");
        install.database.execute(&change).await;
        install.database.execute("SELECT pg_reload_conf()").await;
        eventually(setting, async || server.get("/readyz").await.status == status).await;
    }
    server.agent(&key).capture("Text").await.assert_allowed();
}

/// An install on Postgres with the tenants `t0`, `t1` and so on.
async fn with_tenants(count: usize, config: &str) -> Install {
    let tenants: String = (0..count).map(|number| format!("[tenants.t{number}.brain]\n")).collect();
    Install::on(Database::postgres().await, &format!("{config}{tenants}"))
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn tenants_whose_index_a_frozen_replica_has_locked_hold_up_no_other() {
    let install = with_tenants(13, "").await;
    let mut keys = Vec::new();
    for number in 0..13 {
        keys.push(install.key(&format!("chat --tenant t{number}")).await);
    }
    let server = install.serve().await;
    let quiet = server.agent(&keys.pop().unwrap());
    let mut frozen = PgConnection::connect(install.database.url().unwrap()).await.unwrap();
    let lock = "SELECT pg_advisory_lock(1, hashtext('t' || n)) FROM generate_series(0, 11) AS n";
    sqlx::raw_sql(lock).execute(&mut frozen).await.unwrap();

    // Each of these keeps its lease on its notes while it waits for the index.
    let agents: Vec<_> = keys.iter().map(|key| server.agent(key)).collect();
    let busy = join_all(agents.iter().map(|agent| agent.capture("Busy")));
    let unhindered = async {
        let are_waiting =
            async || (0..12).all(|n| !install.brain_of(&format!("t{n}")).notes().is_empty());
        eventually("they all wait", are_waiting).await;
        let path = quiet.capture("Heron").await.path();
        assert_eq!(quiet.find("heron").await, [path]);
        frozen.close().await.unwrap();
    };
    assert!(tokio::join!(busy, unhindered).0.iter().all(|reply| !reply.is_error));
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn idle_tenants_cost_the_database_no_more_than_one_does() {
    let transactions = async |tenants| {
        let sink = "[all_tenants.sinks.copy]\nkind = 'file'\npath = 'copy.jsonl'\n";
        let install = with_tenants(tenants, &format!("{METRICS}{sink}")).await;
        let (_key, _server) = (install.key("chat").await, install.serve().await);
        let count = async |after| {
            sleep(Duration::from_secs(after)).await;
            let query = "SELECT (xact_commit + xact_rollback)::text FROM pg_stat_database
                         WHERE datname = current_database()";
            install.database.texts(query).await[0].parse::<u64>().unwrap()
        };
        // Postgres publishes its counts up to 10 s late.
        let before = count(30).await;
        count(10).await - before
    };
    let (one, many) = tokio::join!(transactions(1), transactions(50));
    assert!(many <= one * 2, "{many} against {one}");
}

#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn two_replicas_work_through_pgbouncer_in_session_mode() {
    let mut install = Install::on(Database::postgres().await, "");
    let name = install.database.url().unwrap().rsplit('/').next().unwrap();
    let pooled = format!("{}/{name}", env::var("TEST_PGBOUNCER_URL").unwrap());
    install.set_env("DOORWARD_DATABASE_URL", &pooled);
    let (key, replicas) =
        (install.key("chat").await, [install.serve().await, install.serve().await]);
    let agents = replicas.each_ref().map(|replica| replica.agent(&key));
    let loads = join_all(agents.iter().map(Load::start)).await;
    join_all(loads.iter().map(|load| load.await_more("allowed", 10))).await;
    for answered in join_all(loads.into_iter().map(Load::finish)).await {
        answered.assert_all_allowed();
    }
}
