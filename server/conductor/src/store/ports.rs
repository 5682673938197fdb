//! A port for each issue, so that two runs' servers do not meet.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use diablo_base::text::fingerprint;

use super::project::Project;
use crate::IssueId;

/// Below the ports that the system hands to outgoing connections.
const FIRST: u16 = 20_000;
const COUNT: u16 = 12_000;

impl Project {
    fn port_claims(&self) -> PathBuf {
        self.state_folder().join(".ports")
    }

    /// A free port that no other issue has claimed. It stays the issue's while it stays free.
    pub(crate) fn claim_port(&self, id: &IssueId) -> Option<u16> {
        let claims = self.port_claims();
        std::fs::create_dir_all(&claims).ok()?;
        let hash = fingerprint(&format!("{}/{id}", claims.display()));
        let start = u16::from_str_radix(&hash[..4], 16).ok()? % COUNT;

        (0..COUNT)
            .map(|offset| FIRST + (start + offset) % COUNT)
            .find(|port| {
                if TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_err() {
                    return false;
                }

                // Making a link either succeeds whole or finds another issue's.
                let claim = claims.join(port.to_string());
                let _ = std::os::unix::fs::symlink(id.as_str(), &claim);
                std::fs::read_link(claim).is_ok_and(|owner| owner.as_os_str() == id.as_str())
            })
    }

    pub(crate) fn release_ports(&self, id: &IssueId) {
        for claim in std::fs::read_dir(self.port_claims())
            .into_iter()
            .flatten()
            .flatten()
        {
            if std::fs::read_link(claim.path()).is_ok_and(|owner| owner.as_os_str() == id.as_str())
            {
                let _ = std::fs::remove_file(claim.path());
            }
        }
    }
}
