use super::table::{Installed, NOTHING, Proposal, Toolchain};

pub(super) const GO: Toolchain = Toolchain {
    manifests: r"(?:^|/)go\.(?:mod|sum|work)$",
    detect: |folder| {
        folder
            .has("go.mod")
            .then(|| Proposal::new("go test ./...", &["go mod download"]))
    },
    caches: &[
        ("GOCACHE", "go-build"),
        ("GOMODCACHE", "go/pkg/mod"),
        ("GOPATH", "go"),
    ],
    installed: &[Installed::InHome(".config/go/env")],
    logins: &[".netrc"],
    moved: &[("NETRC", ".netrc")],
    ..NOTHING
};
