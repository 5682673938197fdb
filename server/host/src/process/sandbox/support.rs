//! What this machine can enforce.

use std::sync::OnceLock;

/// How the sockets of the SSH agent, of Docker and of their like are kept out of reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sockets {
    /// The kernel refuses each socket that is not allowed.
    Refused,
    /// The known ones are mounted over.
    Covered,
    Open,
}

/// Given this first, the program tries what [`Sockets::Covered`] needs, and exits.
pub const TRY_COVERING: &str = "--try-covering";

pub(super) fn sockets() -> Sockets {
    static FOUND: OnceLock<Sockets> = OnceLock::new();
    *FOUND.get_or_init(|| {
        #[cfg(target_os = "linux")]
        if !super::linux::governs_sockets() {
            // Ubuntu lets a process into a user namespace and gives it no rights there, with no
            // way back. So another process tries.
            let mut trial = std::process::Command::new("/proc/self/exe");
            return match trial.arg(TRY_COVERING).output() {
                Ok(output) if output.status.success() => Sockets::Covered,
                _ => Sockets::Open,
            };
        }
        Sockets::Refused
    })
}

pub fn can_cover() -> bool {
    #[cfg(target_os = "linux")]
    return super::namespaces::cover(&[]).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Each promise that the sandbox cannot keep here, in a sentence.
pub fn gaps() -> Vec<&'static str> {
    let mut gaps = match sockets() {
        Sockets::Refused => Vec::new(),
        Sockets::Covered => vec![
            "Local sockets can be reached, apart from the SSH agent's, Docker's and the session's. \
             Closing all of them needs Linux 7.1",
        ],
        Sockets::Open => vec![
            "Local sockets can be reached, the SSH agent's and Docker's too. Closing them needs \
             Linux 7.1, or user namespaces",
        ],
    };
    #[cfg(target_os = "linux")]
    if !super::linux::has_scopes() {
        gaps.push("Your other programs can be signalled, and abstract sockets reached. Stopping that needs Linux 6.12");
    }
    #[cfg(not(target_os = "linux"))]
    gaps.push("The profile for macOS is untried");
    gaps
}
