use super::table::{Folder, NOTHING, Proposal, Toolchain};

pub(super) const CMAKE: Toolchain = Toolchain {
    manifests: r"(?:^|/)(?: CMakeLists\.txt | CMakePresets\.json | vcpkg\.json | conanfile\.(?:txt|py) )$",
    steering: r"\.cmake$",
    detect,
    leftovers: &[(Some("CMakeLists.txt"), "/build/")],
    ..NOTHING
};

fn detect(folder: &dyn Folder) -> Option<Proposal> {
    let has_tests = pattern!(r"(?im)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest)");
    let test = "cmake --build build && ctest --test-dir build --output-on-failure";
    has_tests
        .is_match(&folder.read("CMakeLists.txt"))
        .then(|| Proposal::new(test, &["cmake -S . -B build", "cmake --build build"]))
}
