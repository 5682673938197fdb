//! GitHub's REST API: addresses, paging, rate limits and errors.

use std::time::Duration;

use diablo_base::pattern;
use reqwest::{Method, Response, StatusCode, Url};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{describe, http_client};
use crate::{Error, Result};

const API_VARIABLE: &str = "GITHUB_API_URL";
const LONGEST_WAIT: u64 = 60;
const MAX_PAGES: usize = 50;

/// A repository on github.com or on an enterprise server.
#[derive(Debug, Clone)]
pub(crate) struct Repository {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl Repository {
    /// The repository and the number in the address of an issue or a pull request.
    pub fn of_issue(url: &str) -> Result<(Self, u64)> {
        let form = pattern!(
            r"^(?:https?://)?(?:www\.)?([A-Za-z0-9.:-]+)/([A-Za-z0-9_-]+)/(\.?[A-Za-z0-9_-][A-Za-z0-9_.-]*)/(?:issues|pull)/([0-9]{1,12})/?(?:[?#].*)?$"
        );
        let found = form.captures(url.trim()).ok_or_else(|| {
            Error::refused(
                format!("{url:?} is not the address of a GitHub issue"),
                "It looks like https://github.com/owner/repo/issues/12.",
            )
        })?;

        Ok((
            Self {
                host: found[1].into(),
                owner: found[2].into(),
                name: found[3].into(),
            },
            found[4].parse().unwrap_or_default(),
        ))
    }

    pub fn of_remote(url: &str) -> Option<Self> {
        let form = pattern!(
            r"^(?:[a-z+]+://)?(?:[^@/]+@)?([A-Za-z0-9][A-Za-z0-9._-]*)(?::[0-9]+)?[:/]([A-Za-z0-9_-]+)/([A-Za-z0-9_.-]+?)(?:\.git)?/?$"
        );
        form.captures(url).map(|found| Self {
            host: found[1].into(),
            owner: found[2].into(),
            name: found[3].into(),
        })
    }

    /// In a workflow, `GITHUB_REPOSITORY` stands in for a remote that names none.
    pub fn of_workflow(remote: &str) -> Result<Self> {
        let name = std::env::var("GITHUB_REPOSITORY").unwrap_or_default();
        Self::of_remote(&format!("github.com/{name}")).ok_or_else(|| {
            Error::refused(
                format!("the remote `{remote}` is not a GitHub repository"),
                format!("Add it: `git remote add {remote} https://github.com/owner/repo.git`."),
            )
        })
    }

    /// Whether the environment's token is meant for the server that will be called.
    pub fn is_trusted(&self) -> bool {
        self.host == "github.com" || std::env::var_os(API_VARIABLE).is_some()
    }

    /// `GITHUB_API_URL` wins. An enterprise server has its API under `/api/v3`.
    fn api(&self) -> String {
        let root = std::env::var(API_VARIABLE).unwrap_or_else(|_| match self.host.as_str() {
            "github.com" => "https://api.github.com".into(),
            host => format!("https://{host}/api/v3"),
        });
        format!(
            "{}/repos/{}/{}",
            root.trim_end_matches('/'),
            self.owner,
            self.name
        )
    }
}

/// Calls to one repository's API, which an interrupt cuts short.
pub(crate) struct Client {
    http: reqwest::Client,
    api: String,
    token: Option<String>,
    cancel: CancellationToken,
}

const LOG_IN: &str = "Set GH_TOKEN to a token for this repository, or run `gh auth login`.";

impl Client {
    pub fn new(
        repository: Repository,
        token: Option<String>,
        cancel: CancellationToken,
    ) -> Result<Self> {
        Ok(Self {
            http: http_client(Duration::from_secs(30))?,
            api: repository.api(),
            token,
            cancel,
        })
    }

    pub fn require_token(&self) -> Result<()> {
        self.token
            .as_ref()
            .map(drop)
            .ok_or_else(|| Error::refused("there is no GitHub token", LOG_IN))
    }

    fn url(&self, path: &str, query: &[(&str, &str)]) -> Result<Url> {
        let mut url =
            Url::parse(format!("{}/{path}", self.api).trim_end_matches('/')).map_err(|error| {
                Error::refused(
                    format!("GitHub's address is not valid: {error}"),
                    format!("Check {API_VARIABLE}."),
                )
            })?;

        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(url)
    }

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Value> {
        json_of(self.send(method, self.url(path, query)?, body).await?).await
    }

    /// Follows `next` links on the same server, for at most [`MAX_PAGES`] pages.
    pub async fn all_pages(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<Value>> {
        let first = self.url(path, &[query, &[("per_page", "100")]].concat())?;
        let (mut items, mut next) = (Vec::new(), Some(first.clone()));
        for _ in 0..MAX_PAGES {
            let Some(url) = next.take() else { break };
            let response = self.send(Method::GET, url, None).await?;

            let link = header(&response, "link").and_then(|links| {
                Url::parse(&pattern!(r#"<([^>]+)>;\s*rel="next""#).captures(links)?[1]).ok()
            });
            // The token goes to no other server.
            next = link.filter(|link| link.origin() == first.origin());

            items.extend(
                json_of(response)
                    .await?
                    .as_array()
                    .cloned()
                    .unwrap_or_default(),
            );
        }

        Ok(items)
    }

    /// Tries up to three times, and waits out only a rate limit that is short.
    async fn send(&self, method: Method, url: Url, body: Option<Value>) -> Result<Response> {
        for tries in 1.. {
            let mut request = self.http.request(method.clone(), url.clone());
            request = request
                .header("Accept", "application/vnd.github+json")
                .header("X-GitHub-Api-Version", "2022-11-28");
            request = self
                .token
                .iter()
                .fold(request, |request, token| request.bearer_auth(token));
            request = body
                .iter()
                .fold(request, |request, body| request.json(body));

            let sent = self
                .cancel
                .run_until_cancelled(request.send())
                .await
                .ok_or_else(Error::interrupted)?;
            let response = sent.map_err(|error| {
                Error::failed(format!("GitHub cannot be reached: {}", describe(error)))
                    .hint("Check the network, and try again.")
            })?;

            if response.status().is_success() {
                return Ok(response);
            }

            // A write that failed on the server may still have happened,
            // so only reads are repeated.
            let wait = rate_limit(&response).or((response.status().is_server_error()
                && method == Method::GET)
                .then_some(tries));
            match wait {
                Some(seconds @ ..=LONGEST_WAIT) if tries < 3 => {
                    self.cancel
                        .run_until_cancelled(tokio::time::sleep(Duration::from_secs(seconds)))
                        .await
                        .ok_or_else(Error::interrupted)?;
                }
                _ => return Err(refusal(response).await),
            }
        }
        unreachable!("the third try returns")
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// How many seconds GitHub asks to wait.
fn rate_limit(response: &Response) -> Option<u64> {
    let number = |name| header(response, name)?.parse::<u64>().ok();
    let until_reset = || {
        Some(
            number("x-ratelimit-reset")?.saturating_sub(jiff::Timestamp::now().as_second() as u64)
                + 1,
        )
    };
    match response.status() {
        StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS => number("retry-after")
            .or_else(|| (number("x-ratelimit-remaining") == Some(0)).then(until_reset)?)
            .or((response.status() == StatusCode::TOO_MANY_REQUESTS).then_some(LONGEST_WAIT)),
        _ => None,
    }
}

async fn json_of(response: Response) -> Result<Value> {
    response.json().await.map_err(|error| {
        Error::failed(format!(
            "GitHub's answer cannot be read: {}",
            describe(error)
        ))
    })
}

/// GitHub's own words, with a hint that fits the status.
async fn refusal(response: Response) -> Error {
    let (status, wait) = (response.status(), rate_limit(&response));
    let body = json_of(response).await.unwrap_or_default();
    let details = body["errors"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|error| {
            error["message"]
                .as_str()
                .map_or_else(|| error.to_string(), str::to_owned)
        });
    let words: Vec<_> = body["message"]
        .as_str()
        .map(str::to_owned)
        .into_iter()
        .chain(details)
        .collect();

    let hint = match (wait, status.as_u16()) {
        (Some(seconds), _) => {
            format!(
                "That is its rate limit. Try again in {}.",
                crate::duration(seconds.saturating_mul(1000))
            )
        }
        (_, 403) if words.concat().to_lowercase().contains("rate limit") => {
            "That is its rate limit. Try again in a few minutes.".to_owned()
        }
        (_, 401 | 403) => LOG_IN.to_owned(),
        (_, 404) => format!("Check the address. A private repository needs a token. {LOG_IN}"),
        _ => "Fix what it names, and try again.".to_owned(),
    };
    Error::failed(format!("GitHub answered {status}: {}", words.join("; "))).hint(hint)
}
