use std::{
    env,
    fs::{self, Permissions},
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use super::{Database, Signal, process::Process};

const NOBODY: u32 = 65534;

/// A Postgres server of one test's own, which the test may stop. It accepts only TLS.
pub struct Cluster {
    process: Option<Process>,
    port: u16,
    folder: TempDir,
}

impl Cluster {
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        // Postgres refuses to run as root, so its programs run as the owner of this folder.
        if folder.path().metadata().unwrap().uid() == 0 {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut cluster = Self { process: None, port, folder };
        cluster
            .run(program("initdb"), "-D data -U postgres -A trust -E UTF8 --no-locale --no-sync");
        cluster.require_tls();
        cluster.resume().await;
        cluster
    }

    pub async fn database(&self) -> Database {
        let admin = format!("postgres://postgres@127.0.0.1:{}/postgres?sslmode=require", self.port);
        Database::postgres_at(&admin).await
    }

    /// Makes a certificate authority, unless it exists. The one named `trusted` signed the
    /// server's certificate.
    pub fn authority(&self, name: &str) -> PathBuf {
        let certificate = self.folder.path().join(format!("{name}.crt"));
        if !certificate.exists() {
            self.certify(name, "");
        }
        certificate
    }

    /// Stops at once, cutting off every client, as a crash would.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.end(Signal::SIGQUIT);
        }
    }

    pub async fn resume(&mut self) {
        let options = format!("-D data -h 127.0.0.1 -p {} -F -l", self.port);
        let mut command = self.command(program("postgres"), &options);
        command.args(["-k", ""]);
        let process = Process::spawn(command, self.folder.path().join("postgres.log"));
        self.process.insert(process).announcement("ready to accept connections").await;
    }

    fn require_tls(&self) {
        self.authority("trusted");
        self.certify(
            "server",
            "-CA trusted.crt -CAkey trusted.key -addext subjectAltName=IP:127.0.0.1 \
             -addext basicConstraints=critical,CA:FALSE",
        );
        let path = |name: &str| self.folder.path().join(name);
        fs::set_permissions(path("server.key"), Permissions::from_mode(0o600)).unwrap();
        for name in ["server.key", "server.crt"] {
            fs::rename(path(name), path("data").join(name)).unwrap();
        }
        fs::write(path("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n").unwrap();
    }

    fn certify(&self, name: &str, options: &str) {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc";
        let files = format!("-keyout {name}.key -out {name}.crt");
        self.run("openssl", &format!("req -x509 {key} {files} -subj /CN={name} {options}"));
    }

    fn run(&self, program: impl AsRef<Path>, arguments: &str) {
        let output = self.command(program, arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let owner = self.folder.path().metadata().unwrap();
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(&self.folder);
        command.uid(owner.uid()).gid(owner.gid());
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop();
    }
}

fn program(name: &str) -> PathBuf {
    Path::new(&env::var("TEST_POSTGRES_BIN").expect("TEST_POSTGRES_BIN names a folder")).join(name)
}
