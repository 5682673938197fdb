//! The two services that Diablo talks to.

pub(crate) mod github;
pub(crate) mod telegram;

use std::error::Error as _;
use std::time::Duration;

use crate::{Error, Result};

fn http_client(timeout: Duration) -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .timeout(timeout)
        .user_agent(concat!("diablo/", env!("CARGO_PKG_VERSION")));
    builder
        .build()
        .map_err(|error| Error::failed(describe(error)))
}

/// Without the address, which can hold a token.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes
        .last()
        .map_or_else(|| error.to_string(), |root| format!("{error}: {root}"))
}
