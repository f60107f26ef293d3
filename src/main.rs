mod adapters;
mod app;
mod domain;
mod ports;

fn main() {}
