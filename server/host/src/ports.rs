//! A port for each run, so that two runs' servers do not meet.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use diablo_base::text::fingerprint;

/// Below the ports that the system hands to outgoing connections.
const FIRST: u16 = 20_000;
const COUNT: u16 = 12_000;

/// The folder that holds the claims.
pub struct Ports(pub PathBuf);

impl Ports {
    /// A free port that no other owner has claimed. It stays this one's while it stays free.
    pub fn claim(&self, id: &str) -> Option<u16> {
        let claims = &self.0;
        std::fs::create_dir_all(claims).ok()?;
        let hash = fingerprint(&format!("{}/{id}", claims.display()));
        let start = u16::from_str_radix(&hash[..4], 16).ok()? % COUNT;

        (0..COUNT)
            .map(|offset| FIRST + (start + offset) % COUNT)
            .find(|port| {
                if TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_err() {
                    return false;
                }

                // Making a link either succeeds whole or finds another's.
                let claim = claims.join(port.to_string());
                let _ = std::os::unix::fs::symlink(id, &claim);
                std::fs::read_link(claim).is_ok_and(|owner| owner.as_os_str() == id)
            })
    }

    pub fn release(&self, id: &str) {
        for claim in std::fs::read_dir(&self.0).into_iter().flatten().flatten() {
            if std::fs::read_link(claim.path()).is_ok_and(|owner| owner.as_os_str() == id) {
                let _ = std::fs::remove_file(claim.path());
            }
        }
    }
}
