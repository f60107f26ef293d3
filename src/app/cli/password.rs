//! Taking a password from a pipe or a terminal. It is never an argument, which `ps` would show.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, ensure};

use crate::domain::identity::Password;

/// Far more than the longest password takes.
const MAX_BYTES: u64 = 16 << 10;

#[derive(clap::Args)]
pub struct PasswordSource {
    /// Read the password from standard input [default: ask, on a terminal]
    #[arg(long)]
    password_stdin: bool,
}

impl PasswordSource {
    /// With no flag and no terminal there is none, so that a script never waits for one.
    pub fn optional(&self) -> anyhow::Result<Option<Password>> {
        (self.password_stdin || io::stdin().is_terminal()).then(|| self.required()).transpose()
    }

    pub fn required(&self) -> anyhow::Result<Password> {
        if self.password_stdin || !io::stdin().is_terminal() {
            return piped(io::stdin());
        }
        let password = Password::new(rpassword::prompt_password("Password: ")?.into())?;
        ensure!(
            rpassword::prompt_password("Again: ")? == password.expose(),
            "the passwords differ"
        );
        Ok(password)
    }
}

fn piped(input: impl Read) -> anyhow::Result<Password> {
    let text = io::read_to_string(input.take(MAX_BYTES)).context("cannot read the password")?;
    let line = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    ensure!(!line.contains(['\r', '\n']), "a password is one line");
    Ok(Password::new(line.into())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piped_password_is_one_line_without_its_bom_and_ending() {
        assert_eq!(piped("\u{feff} two words \r\n".as_bytes()).unwrap().expose(), " two words ");
        assert!(piped("first line\nsecond line".as_bytes()).is_err());
        assert!(piped(io::repeat(b'a')).is_err());
    }
}
