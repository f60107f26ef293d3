//! Each function here must not compile, with the error that its comment names. `scripts/compile-fail`
//! checks that. The compiler reports on privacy only once the types are right, hence two rounds.

#[cfg(compile_fail = "types")]
mod types {
    use crate::app::tenants::Tenant;
    use crate::domain::decision::Permit;
    use crate::ports::store::{Change, Commit, CommittedPermit};
    use crate::ports::tools::{CallContext, ToolSource};

    fn run_without_the_ledger(source: &dyn ToolSource, permit: Permit, context: &CallContext) {
        source.run(permit, context); // fails with E0308
    }

    fn copy_a_permit(permit: Permit) -> Permit {
        permit.clone() // fails with E0599
    }

    fn run_twice(source: &dyn ToolSource, committed: CommittedPermit, context: &CallContext) {
        source.run(committed, context);
        source.run(committed, context); // fails with E0382
    }

    fn change_authority_from_a_tool(tenant: &Tenant, commit: Commit<Change>) {
        tenant.stores.journal.commit(commit); // fails with E0308
    }

    fn sign_from_a_tool(tenant: &Tenant) {
        tenant.stores.receipts.signer.public_keys(); // fails with E0616
    }
}

#[cfg(compile_fail = "privacy")]
mod privacy {
    use crate::domain::{decision::Permit, tools::Action};
    use crate::ports::store::CommittedPermit;

    fn skip_the_policy(action: Action, other: Permit) -> Permit {
        Permit { action, ..other } // fails with E0451
    }

    fn skip_the_commit(permit: Permit) -> CommittedPermit {
        CommittedPermit { permit } // fails with E0451
    }
}
