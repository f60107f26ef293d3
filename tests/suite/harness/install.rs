use std::{
    env,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Database, Folder, PASSWORD, Server, process::Process, wait::block_on};

const KEY_FILE: &str = "data/signing.key";

/// Everything that one deployment keeps: its config, database and notes.
pub struct Install {
    pub database: Database,
    /// Holds `doorward.toml`, the data folder `data`, and the output of every process in `logs`.
    pub files: Folder,
    binary: PathBuf,
    variables: Vec<(String, String)>,
    processes: AtomicUsize,
    verifies: AtomicBool,
    _root: TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Exit {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Install {
    pub async fn new() -> Self {
        Self::with("").await
    }

    /// An install with this config, on the database that the suite is running on.
    pub async fn with(config: &str) -> Self {
        match env::var_os("TEST_POSTGRES_URL") {
            Some(_) => Self::on(Database::postgres().await, config),
            None => Self::on_sqlite(config),
        }
    }

    pub fn on_sqlite(config: &str) -> Self {
        let root = TempDir::new().unwrap();
        Self::assemble(Database::Sqlite(root.path().join("data/doorward.db")), root, config)
    }

    pub fn on(database: Database, config: &str) -> Self {
        Self::assemble(database, TempDir::new().unwrap(), config)
    }

    fn assemble(database: Database, root: TempDir, config: &str) -> Self {
        std::fs::create_dir(root.path().join("logs")).unwrap();
        let install = Self {
            database,
            files: Folder::new(root.path()),
            binary: env!("CARGO_BIN_EXE_doorward").into(),
            variables: Vec::new(),
            processes: AtomicUsize::new(0),
            verifies: AtomicBool::new(true),
            _root: root,
        };
        install.configure(config);
        install
    }

    /// The same config, Postgres database and signing key, in a folder of its own.
    pub fn replica_on_another_disk(&self) -> Self {
        let replica = Self::on_sqlite(&self.files.read("doorward.toml"));
        replica.files.write(KEY_FILE, self.files.read(KEY_FILE));
        replica.skip_final_verification();
        replica
    }

    /// Replaces the config. The port, data folder and database are added unless it sets them.
    pub fn configure(&self, config: &str) {
        let own = [
            ("listen", Some("127.0.0.1:0")),
            ("data_dir", Some("data")),
            ("database_url", self.database.url()),
        ];
        let is_set = |key| config.lines().any(|line| line.trim_start().starts_with(key));
        let own = own.into_iter().filter(|(key, _)| !is_set(*key));
        let own = own.filter_map(|(key, value)| Some(format!("{key} = {:?}\n", value?)));
        self.files.write("doorward.toml", own.collect::<String>() + config);
    }

    /// Sets a variable for every later process. They inherit none but `PATH`.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    /// Every later process is this program. Returns the one that it replaces.
    pub fn use_binary(&mut self, binary: PathBuf) -> PathBuf {
        std::mem::replace(&mut self.binary, binary)
    }

    /// Starts a server and waits until it listens. A second one is a replica.
    pub async fn serve(&self) -> Server {
        Server::listening(self.spawn("serve")).await
    }

    /// Starts a server, and writes its port into the config for commands and later servers.
    pub async fn serve_at_a_known_port(&self) -> Server {
        let server = self.serve().await;
        let config = self.files.read("doorward.toml");
        let address = server.url().trim_start_matches("http://");
        self.files.write("doorward.toml", config.replacen("127.0.0.1:0", address, 1));
        server
    }

    /// Runs `doorward` to its end. The arguments are split at spaces.
    pub async fn run(&self, arguments: &str) -> Exit {
        let mut process = self.spawn(arguments);
        let code = process.exit().await.code();
        Exit { code, stdout: process.stdout(), stderr: process.stderr() }
    }

    /// Runs it with a terminal as its input, on which `typed` waits to be read.
    pub fn run_at_a_terminal(&self, arguments: &str, typed: &str) -> Exit {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut keyboard = std::fs::File::from(terminal.master);
        // A question too many reads the end of the input, and does not wait for ever.
        write!(keyboard, "{typed}\x04").unwrap();
        let output = self.command(arguments).stdin(terminal.slave).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Exit { code: output.status.code(), stdout, stderr }
    }

    /// Runs a command that must succeed, and returns its standard output.
    pub async fn succeeds(&self, arguments: &str) -> String {
        let exit = self.run(arguments).await;
        assert_eq!(exit.code, Some(0), "doorward {arguments}: {}", exit.stderr);
        exit.stdout
    }

    /// Runs a command that must exit with 1, and returns all that it said.
    pub async fn fails(&self, arguments: &str) -> String {
        let exit = self.run(arguments).await;
        assert_eq!(exit.code, Some(1), "doorward {arguments}: {exit:?}");
        exit.stdout + &exit.stderr
    }

    /// Runs a command that lists something, with `--json`.
    pub async fn list(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeeds(&format!("{arguments} --json")).await).unwrap()
    }

    /// Makes an API key from a name and any options, such as `laptop --zone sovereign`.
    pub async fn key(&self, arguments: &str) -> String {
        self.succeeds(&format!("key create {arguments}")).await.trim_end().to_owned()
    }

    /// Makes a user with [`PASSWORD`], from a name and any options of `user create`.
    pub fn user(&self, arguments: &str) {
        let mut command = self.command(&format!("user create {arguments} --password-stdin"));
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(PASSWORD.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// The default tenant's notes, if the config leaves them in their default place.
    pub fn brain(&self) -> Folder {
        self.brain_of("default")
    }

    pub fn brain_of(&self, tenant: &str) -> Folder {
        Folder::new(self.files.path("data/brains").join(tenant))
    }

    pub async fn ledger(&self) -> Vec<Value> {
        self.ledger_of("default").await
    }

    pub async fn ledger_of(&self, tenant: &str) -> Vec<Value> {
        let export = self.succeeds(&format!("ledger export --tenant {tenant}")).await;
        export.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The default tenant's entries for the call with this receipt.
    pub async fn entries(&self, receipt: &str) -> Vec<Value> {
        self.ledger().await.into_iter().filter(|entry| entry["call"] == receipt).collect()
    }

    /// Looks in every file, logs included, and in every table.
    pub async fn assert_stored_nowhere(&self, text: &str) {
        let files = self.files.files_holding(text);
        assert!(files.is_empty(), "{text:?} is in {files:?}");
        let tables = self.database.tables_holding(text).await;
        assert!(tables.is_empty(), "{text:?} is in {tables:?}");
    }

    /// For a test that leaves the ledger or the config broken on purpose.
    pub fn skip_final_verification(&self) {
        self.verifies.store(false, Relaxed);
    }

    /// Starts a command, and does not wait for it.
    pub fn spawn(&self, arguments: &str) -> Process {
        let log = format!("logs/{}.log", self.processes.fetch_add(1, Relaxed));
        Process::spawn(self.command(arguments), self.files.path(&log))
    }

    fn command(&self, arguments: &str) -> Command {
        let root = self.files.path("");
        let mut command = Command::new(&self.binary);
        command.args(arguments.split_whitespace()).current_dir(&root).env_clear();
        command.env("HOME", &root).env("PATH", env::var_os("PATH").unwrap());
        command.envs(self.variables.iter().cloned());
        command
    }
}

impl Drop for Install {
    fn drop(&mut self) {
        if thread::panicking() || !self.verifies.load(Relaxed) {
            return;
        }
        block_on(async || {
            for tenant in self.database.tenants_with_entries().await {
                self.succeeds(&format!("ledger verify --tenant {tenant}")).await;
            }
        });
    }
}
