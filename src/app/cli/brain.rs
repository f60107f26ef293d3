use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use serde_json::json;

use super::brain_undo::UndoCommand;
use super::{act_as_agent, brain_transfer, output};
use crate::app::compose::Backends;
use crate::domain::access::Classification;
use crate::domain::identity::Human;
use crate::domain::primitives::{ConnectionName, Folder, NotePath, TenantName, escape_hidden};
use crate::ports::notes::NoteChangeReview;

#[derive(clap::Subcommand)]
pub enum BrainCommand {
    /// Show the notes that a connection can see
    List {
        /// A name from `connection list`
        #[arg(long = "as", value_name = "CONNECTION")]
        connection: ConnectionName,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what a connection changed, and put the notes back as they were
    Undo(UndoCommand),
    /// Erase the revisions that are kept of a deleted note
    Purge {
        /// Where the note last was, such as Projects/Plan.md
        path: NotePath,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Give a note a label; only this, or editing its file, lowers one
    Label {
        /// Such as Projects/Plan.md
        path: NotePath,
        /// public, internal or confidential
        classification: Classification,
    },
    /// Copy a folder's notes and attachments into the store, byte for byte
    Import {
        /// Such as an Obsidian vault, or what `brain export` wrote
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Replace the files that the store has with other content
        #[arg(long)]
        replace: bool,
    },
    /// Copy the store's notes and attachments into a folder, byte for byte
    Export {
        /// It is made if it is missing, and none of its files is replaced
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Build the search index anew from the notes, and embed the passages that have no vector
    Reindex,
    /// Stop keeping the notes of a vanished confidential folder confidential
    Release {
        /// As it is written in `confidential_folders`
        folder: Folder,
    },
}

impl BrainCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let brain = backends.brain(tenant)?;
        match self {
            Self::List { connection, json } => {
                let caller = act_as_agent::admit(backends, tenant, &connection).await?;
                let caller = caller.map_err(|why| anyhow!("{why}, so it sees no note"))?;
                list(&brain.visible_to(&caller).await.context("cannot read the notes")?, json)
            }
            Self::Undo(undo) => undo.run(backends, tenant, &brain).await,
            Self::Purge { path, yes } => {
                let (revisions, changes) = brain.kept_of(&path).await?;
                let kept = format!(
                    "{} and {}",
                    output::counted(revisions, "revision"),
                    output::counted(changes, "logged change")
                );
                output::confirm(yes, &format!("Erase {kept} for good?"))?;
                brain
                    .purge(
                        &path,
                        &Human::at_command_line(tenant.clone()),
                        &*backends.stores.journal,
                    )
                    .await?;
                eprintln!("Erased {kept}. Backups and a git history keep their own copies.");
                Ok(())
            }
            Self::Release { folder } => {
                let count = brain.release(&folder).await.context("cannot read the notes")?;
                ensure!(
                    count > 0,
                    "`{folder}` is not a confidential folder that has vanished; see `doorward check`"
                );
                eprintln!(
                    "Released {}. Within a minute, a running server classifies them by their labels and their folders alone.",
                    output::counted(count, "note")
                );
                Ok(())
            }
            Self::Label { path, classification } => {
                let human = Human::at_command_line(tenant.clone());
                let before =
                    brain.label(&path, classification, &human, &*backends.stores.journal).await??;
                eprintln!("The note was {before}, and is now {classification}.");
                Ok(())
            }
            Self::Import { folder, replace } => {
                brain_transfer::import(backends, tenant, &brain, &folder, replace).await
            }
            Self::Export { folder } => {
                brain_transfer::export(backends, tenant, &brain, &folder).await
            }
            Self::Reindex => {
                let count = brain.reindex().await.context("cannot index the notes")?;
                eprintln!("Indexed {}.", output::counted(count, "note"));
                let bar = output::progress("Embedding the notes", count as u64);
                if let Err(cause) = brain
                    .embed_all(|waiting| bar.set_position(count.saturating_sub(waiting) as u64))
                    .await
                {
                    bar.finish_and_clear();
                    output::warning(format!(
                        "search goes by words until the notes are embedded, as {cause}"
                    ));
                }
                Ok(())
            }
        }
    }
}

fn list(notes: &[(NotePath, Classification)], as_json: bool) -> anyhow::Result<()> {
    if as_json {
        let described = notes
            .iter()
            .map(|(path, classification)| json!({"path": path, "classification": classification}));
        return output::json(&described.collect::<Vec<_>>());
    }
    let rows = notes.iter().map(|(path, classification)| {
        [classification.to_string(), escape_hidden(path.as_str()).to_string()]
    });
    output::table(["CLASSIFICATION", "PATH"], rows)
}
