//! Every subprocess starts this binary again as its keeper, so what a start costs is paid often. Much of
//! that cost, in time and in memory, is the table by which the binary is relocated.

use std::process::Command;

fn main() {
    let value = |name: &str| std::env::var(name).unwrap_or_default();

    println!("cargo::rerun-if-changed=cli/build.rs");
    if !value("TARGET").ends_with("linux-gnu") {
        return;
    }

    if value("PROFILE") == "debug" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    } else if value("HOST") == value("TARGET") && glibc_version() >= Some((2, 36)) {
        // An older glibc cannot load the packed table.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let answer = String::from_utf8(answer.ok()?.stdout).ok()?;
    let mut numbers = answer.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
