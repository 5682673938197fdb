//! Local sockets. What listens on one acts with its own rights, outside the sandbox.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use diablo_base::pattern;

use super::places::{home, moved_by};

/// Name services, logging, and the databases that tests use.
pub(super) const HARMLESS: [&str; 14] = [
    "/dev/log",
    "/nix/var/nix/daemon-socket",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/tmp/.s.PGSQL.5432",
    "/tmp/mongodb-27017.sock",
    "/tmp/mysql.sock",
    "/var/lib/mysql/mysql.sock",
    "/var/lib/sss/pipes/nss",
    "/var/run/mDNSResponder",
    "/var/run/mysqld",
    "/var/run/nscd",
    "/var/run/postgresql",
    "/var/run/redis",
];

/// Each names a socket that signs with the user's keys, or starts programs for them.
pub(super) const VARIABLES: [&str; 5] = [
    "SSH_AUTH_SOCK",
    "DOCKER_HOST",
    "CONTAINER_HOST",
    "DBUS_SESSION_BUS_ADDRESS",
    "TMUX",
];

/// The socket's path in one of those variables.
pub(super) fn named_by(variable: &str) -> Option<PathBuf> {
    let value = std::env::var(variable).ok()?;
    let found = pattern!(r"^(?:unix://|unix:path=)?(/[^,;]+)").captures(&value)?;
    Some(found[1].into())
}

/// Those sockets, and the same kinds in their usual places, as far as they exist.
pub(super) fn powerful() -> Vec<PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let runtime = moved_by("XDG_RUNTIME_DIR", &format!("/run/user/{user}"));
    let of_session = [
        "bus",
        "docker.sock",
        "gcr/ssh",
        "gnupg/S.gpg-agent",
        "gnupg/S.gpg-agent.ssh",
        "keyring/ssh",
        "openssh_agent",
        "podman/podman.sock",
        "ssh-agent.socket",
        "systemd/private",
    ];
    let others = [
        "/run/containerd/containerd.sock",
        "/run/podman/podman.sock",
        "/var/run/docker.sock",
        ".1password/agent.sock",
        ".docker/desktop/docker.sock",
        ".docker/run/docker.sock",
    ];

    let named = VARIABLES.into_iter().filter_map(named_by);
    named
        .chain(of_session.map(|name| runtime.join(name)))
        .chain(others.map(|name| home().join(name)))
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| path.metadata().is_ok_and(|it| it.file_type().is_socket()))
        .collect()
}
