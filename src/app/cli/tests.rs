use clap::CommandFactory;

use super::commands::{Cli, hide_panic_messages};
use super::telemetry;

fn unexplained(command: &clap::Command) -> Vec<String> {
    let bare = command.get_arguments().filter(|argument| argument.get_help().is_none());
    let own = bare.map(|argument| format!("{} {}", command.get_name(), argument.get_id()));
    own.chain(command.get_subcommands().flat_map(unexplained)).collect()
}

#[test]
fn every_argument_has_help() {
    assert_eq!(unexplained(&Cli::command()), [""; 0]);
}

#[test]
fn naming_a_tenant_to_a_command_for_all_tenants_is_misuse() {
    let exit = |line: &str| Cli::read(line.split(' ')).err().map(|misuse| misuse.exit_code());
    assert_eq!(exit("doorward serve --tenant acme"), Some(2));
    assert_eq!(exit("doorward --tenant default serve"), Some(2));
    assert_eq!(exit("doorward db copy --to x --tenant acme"), Some(2));
    assert_eq!(exit("doorward serve"), None);
    assert_eq!(exit("doorward user list --tenant acme"), None);
}

/// The hook is the whole process's, so the test runs itself again in a child.
#[test]
fn a_panic_logs_its_place_and_not_its_message() {
    const MESSAGE: &str = "PANIC_WITH";
    if let Ok(message) = std::env::var(MESSAGE) {
        hide_panic_messages();
        telemetry::start_for_command().unwrap();
        panic!("{message}");
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["a_panic_logs_its_place", "--nocapture"]).env_clear().env(MESSAGE, "quokka");
    let said = String::from_utf8(child.output().unwrap().stderr).unwrap();
    assert!(said.contains(concat!("panicked at ", file!())) && !said.contains("quokka"), "{said}");
}
