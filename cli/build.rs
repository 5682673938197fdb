//! Every subprocess starts this binary again as its keeper. In a debug build, half of that start
//! would go to relocating the binary, and the tests start it tens of thousands of times.

fn main() {
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|found| found == value);

    println!("cargo::rerun-if-changed=cli/build.rs");
    if is("PROFILE", "debug")
        && is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
