//! The part of the perimeter that no config can move.

/// An agent must never be shown a tool that looks as if it could approve.
const DECIDING: [&str; 3] = ["approve", "authorize", "human_decision"];

/// Reserved whether or not the tenant has these tools, so that adding a brain displaces nothing.
const BUILT_IN: [&str; 26] = [
    "capture",
    "brain_query",
    "brain_read",
    "brain_read_many",
    "brain_outline",
    "brain_tasks",
    "brain_daily",
    "brain_attachment",
    "brain_list",
    "brain_links",
    "brain_history",
    "brain_write",
    "brain_append",
    "brain_edit",
    "brain_set_properties",
    "brain_move",
    "brain_delete",
    "brain_restore",
    "held_list",
    "held_run",
    "guardian_start_workflow",
    "guardian_add_evidence",
    "guardian_propose_action",
    "guardian_execute_action",
    "guardian_inspect_workflow",
    "guardian_get_receipt",
];

/// Whether no upstream may mount a tool under this name.
pub fn is_reserved(name: &str) -> bool {
    let name = name.replace('-', "_");
    DECIDING.iter().chain(&BUILT_IN).any(|reserved| reserved.eq_ignore_ascii_case(&name))
}
