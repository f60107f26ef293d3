mod domain;
mod ports;
fn main() {}
