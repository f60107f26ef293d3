//! Asking on a terminal, and what is assumed without one.

use std::io::{self, IsTerminal};

use anyhow::ensure;

use crate::domain::primitives::escape_hidden;

#[derive(Clone, Copy, PartialEq)]
pub enum Questions {
    Asked,
    /// `--yes`: each gets its suggested answer.
    Suggested,
    /// There is nobody to ask, so nothing is used or downloaded that was not named.
    Unanswered,
}

impl Questions {
    pub fn new(yes: bool) -> Self {
        match (yes, io::stdin().is_terminal()) {
            (true, _) => Self::Suggested,
            (false, true) => Self::Asked,
            (false, false) => Self::Unanswered,
        }
    }

    /// For what needs its owner's consent.
    pub fn may(self, question: &str) -> anyhow::Result<bool> {
        if self == Self::Unanswered {
            eprintln!("{} No, as there is no terminal and no --yes.", escape_hidden(question));
            return Ok(false);
        }
        self.whether(question, true)
    }

    /// `safe` is the answer that protects more, or the usual one.
    pub fn whether(self, question: &str, safe: bool) -> anyhow::Result<bool> {
        if self != Self::Asked {
            eprintln!("{} {}.", escape_hidden(question), if safe { "Yes" } else { "No" });
            return Ok(safe);
        }
        let question = format!("{question} {}", if safe { "[Y/n]" } else { "[y/N]" });
        let answer =
            self.until_valid(&question, |answer| match answer.to_lowercase().as_str() {
                "y" | "yes" => Ok(true),
                "n" | "no" => Ok(false),
                _ => anyhow::bail!("answer y or n"),
            })?;
        Ok(answer.unwrap_or(safe))
    }

    /// `None` for an empty answer, or if nothing is asked.
    pub fn until_valid<T>(
        self,
        question: &str,
        read: impl Fn(&str) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        if self != Self::Asked {
            return Ok(None);
        }
        loop {
            eprint!("{} ", escape_hidden(question));
            let mut answer = String::new();
            ensure!(
                io::stdin().read_line(&mut answer)? > 0,
                "there was no answer, so nothing was written"
            );
            match Some(answer.trim()).filter(|it| !it.is_empty()).map(&read).transpose() {
                Ok(read) => return Ok(read),
                Err(fault) => {
                    eprintln!("That did not work: {}.", escape_hidden(&format!("{fault:#}")))
                }
            }
        }
    }
}
