//! `include_dir!` cannot tell Cargo that a file was added to an embedded folder.

fn main() {
    println!("cargo::rerun-if-changed=rules");
}
