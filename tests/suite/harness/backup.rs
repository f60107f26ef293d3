//! Backing up and restoring as docs/backup.md says, on either database.

use std::{env, fs, path::Path};

use tokio::process::Command;

use super::{Database, Install};

impl Install {
    pub async fn back_up(&self, folder: &str) {
        self.succeeds(&format!("backup {folder}")).await;
        if let Some(url) = self.database.url() {
            self.postgres_tool("pg_dump", &["-Fc", "-f", &format!("{folder}/db.dump"), url]).await;
        }
    }

    /// Returns what the restore said.
    pub async fn lose_data_and_restore(&mut self, folder: &str) -> String {
        fs::remove_dir_all(self.files.path("data")).unwrap();
        if let Some(lost) = self.database.url().map(str::to_owned) {
            self.database = Database::postgres().await;
            let url = self.database.url().unwrap();
            self.postgres_tool("pg_restore", &["-d", url, &format!("{folder}/db.dump")]).await;
            self.configure(&self.files.read("doorward.toml").replace(&lost, url));
        }
        let restored = self.run(&format!("restore {folder}")).await;
        assert_eq!(restored.code, Some(0), "{restored:?}");
        restored.stderr
    }

    async fn postgres_tool(&self, name: &str, arguments: &[&str]) {
        let program = Path::new(&env::var_os("TEST_POSTGRES_BIN").unwrap()).join(name);
        let status =
            Command::new(program).args(arguments).current_dir(self.files.path("")).status();
        assert!(status.await.unwrap().success(), "{name} failed");
    }
}
