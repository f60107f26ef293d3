use anyhow::Context;

use super::{diff::print_change, output};
use crate::app::compose::Backends;
use crate::app::notes::Brain;
use crate::domain::identity::Human;
use crate::domain::ledger::TimeBound;
use crate::domain::notes::{ChangeSelection, ChangeSet, ChangedFile};
use crate::domain::primitives::{ConnectionName, TenantName, UndoId, escape_hidden};
use crate::ports::notes::NoteChangeReview;
use crate::ports::tools::NotePreview;

#[derive(clap::Args)]
pub struct UndoCommand {
    /// Whose changes: a name from `connection list`
    #[arg(long, value_name = "NAME", requires = "since", required_unless_present = "id")]
    connection: Option<ConnectionName>,
    /// From this time on: 2026-01-31T09:00:00Z, a date in UTC, or a span ago such as 1h
    #[arg(long, value_name = "T", requires = "connection")]
    since: Option<TimeBound>,
    /// Take back an earlier undo, by the id that it printed
    #[arg(long, conflicts_with_all = ["connection", "since"])]
    id: Option<UndoId>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

impl UndoCommand {
    pub async fn run(
        self,
        backends: &Backends,
        tenant: &TenantName,
        brain: &Brain,
    ) -> anyhow::Result<()> {
        let human = Human::at_command_line(tenant.clone());
        let selection = match self.connection.zip(self.since) {
            Some((name, since)) => {
                let (_, list) =
                    backends.connections(tenant, human.principal().clone()).named(&name).await?;
                ChangeSelection::Since(
                    list.find_even_if_revoked(&name)?.id,
                    since.start(backends.stores.clock.now()),
                )
            }
            None => ChangeSelection::OfUndo(self.id.context("give --connection and --since")?),
        };
        let shown = brain.changed_files(selection).await.context("cannot read the notes")?;
        anyhow::ensure!(
            self.id.is_none() || shown.connection.is_some(),
            "no undo of the last 30 days has that id"
        );
        let (undoable, left) = split(&shown);
        for file in &undoable {
            let Some([before, after]) = brain.texts(&shown, file).await? else { continue };
            let (path, moved_to) = (
                shown.origin_of(file).path.to_string(),
                file.moved_from.as_ref().map(|_| file.path.to_string()),
            );
            if moved_to.is_none() {
                output::line(escape_hidden(&format!("{} {path}", file.verb())))?;
            }
            print_change(&NotePreview { path, moved_to, before, after })?;
        }
        print_left(&left)?;
        if undoable.is_empty() {
            eprintln!("There is nothing to undo.");
            return Ok(());
        }
        output::confirm(
            self.yes,
            &format!("Undo the changes to {}?", output::counted(undoable.len(), "file")),
        )?;

        let undone = brain.undo(selection, shown.through, &human, &*backends.stores.journal).await;
        let (id, set) = undone.context("the undo did not finish; run it again for the rest")?;
        let (undone, mut since_shown) = split(&set);
        since_shown.retain(|file| left.iter().all(|known| known.path != file.path));
        print_left(&since_shown)?;
        let tenant = if *tenant == TenantName::default() {
            String::new()
        } else {
            format!(" --tenant {tenant}")
        };
        eprintln!(
            "Undid the changes to {}. To take that back: doorward brain undo --id {id}{tenant}",
            output::counted(undone.len(), "file")
        );
        Ok(())
    }
}

/// Those that can be undone, and those that are left.
fn split(set: &ChangeSet) -> (Vec<&ChangedFile>, Vec<&ChangedFile>) {
    set.entries().into_iter().partition(|file| file.reversal.is_ok())
}

fn print_left(files: &[&ChangedFile]) -> anyhow::Result<()> {
    let mut left =
        files.iter().filter_map(|file| Some((&file.path, file.reversal.as_ref().err()?)));
    left.try_for_each(|(path, why)| output::line(escape_hidden(&format!("left {path}, as {why}"))))
}
