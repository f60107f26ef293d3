use crate::app::cli::output;
use crate::domain::primitives::{TenantName, escape_hidden};

pub fn of_tenant(name: &TenantName) -> String {
    if *name == TenantName::default() { String::new() } else { format!(" of {name}") }
}

#[derive(Default)]
pub struct CheckReport {
    pub(super) failures: usize,
}

impl CheckReport {
    pub(super) fn add(
        &mut self,
        subject: &str,
        finding: anyhow::Result<String>,
    ) -> anyhow::Result<()> {
        match finding {
            Ok(state) => output::line(format!("ok    {subject}: {state}")),
            Err(fault) => {
                self.failures += 1;
                eprintln!("FAIL  {subject}: {}", escape_hidden(&format!("{fault:#}")));
                Ok(())
            }
        }
    }
}
