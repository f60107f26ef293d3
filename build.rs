fn main() {
    // Migrations are embedded by a macro, which Cargo cannot see into.
    println!("cargo:rerun-if-changed=migrations");
}
