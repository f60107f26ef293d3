//! How commands write. Unlike `println!`, these return an error when the reader has gone.

use std::io::IsTerminal;
use std::io::{self, Write};

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressStyle};

use crate::app::retry::AuthorityChangeError;
use crate::domain::access::Zones;
use crate::domain::primitives::{UnknownName, ZoneName, escape_hidden};

pub fn line(text: impl std::fmt::Display) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// On standard error. The text may quote an upstream.
pub fn warning(text: impl AsRef<str>) {
    eprintln!("warning: {}", escape_hidden(text.as_ref()));
}

/// For whoever has just given a credential this zone.
pub fn warn_of_zone(zone: &ZoneName, zones: &Zones) {
    if zones.is_above_hosted(zone) {
        warning(format!(
            "the zone {zone} sees {} data; give it only to a client whose model runs where that may go",
            zones.clearance(zone)
        ));
    }
}

pub fn counted(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

pub fn failure(cause: &anyhow::Error) {
    let unknown = cause.downcast_ref().or(match cause.downcast_ref() {
        Some(AuthorityChangeError::Unknown(unknown)) => Some(unknown),
        _ => None,
    });
    let advice = unknown.map(|UnknownName { kind, .. }| format!("; see `doorward {kind} list`"));
    eprintln!("error: {cause:#}{}", advice.unwrap_or_default());
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> anyhow::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    line(table.trim_fmt())
}

/// A bar on standard error, drawn only on a terminal.
pub fn progress(doing: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% ({eta} left)");
    let bar = ProgressBar::new(total).with_message(doing);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(indicatif::ProgressFinish::AndClear)
}

/// As in `doorward ledger export | head`, which is no failure.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Goes on only with `--yes`, or if a person at the terminal says so.
pub fn confirm(is_confirmed: bool, question: &str) -> anyhow::Result<()> {
    if is_confirmed {
        return Ok(());
    }
    anyhow::ensure!(std::io::stdin().is_terminal(), "nothing was changed; add --yes to go ahead");
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    anyhow::ensure!(
        ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()),
        "nothing was changed"
    );
    Ok(())
}
