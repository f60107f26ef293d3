use std::{env, process::Command};

use tempfile::TempDir;

use super::Folder;

/// Runs `tests/interop/verify.go` on two texts, and returns what it said.
pub fn go_verifier(mode: &str, key: &str, first: &str, second: &str) -> Result<String, String> {
    let program = env::var("TEST_GO_VERIFIER").expect("TEST_GO_VERIFIER; see scripts/services");
    let root = TempDir::new().unwrap();
    let files = Folder::new(root.path());
    files.write("first", first);
    files.write("second", second);
    let arguments = [mode, key.trim(), "first", "second"];
    let output = Command::new(program).args(arguments).current_dir(&root).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(said) } else { Err(said) }
}
