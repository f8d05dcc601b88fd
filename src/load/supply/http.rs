//! The only code that opens a socket.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// For what a review can do without.
pub const BRIEF_TIMEOUT: Duration = Duration::from_secs(15);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
/// OSV's own cap on a reply.
const MAX_REPLY_BYTES: u64 = 32 << 20;

/// Trusts the system's certificates, and follows its proxy variables.
pub struct Client {
    agent: ureq::Agent,
    timeout: Duration,
}

/// Each completes a sentence that starts with the service's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("replied with HTTP {0}")]
    Status(u16),
    /// With how long it asks us to wait.
    #[error("has limited the rate of requests")]
    RateLimit(Option<Duration>),
    #[error("did not reply in time")]
    Timeout,
    #[error("could not be reached ({0})")]
    Unreachable(String),
    #[error("{0}")]
    Garbled(&'static str),
}

impl Failure {
    /// Whether the service is at fault, and not the request.
    pub fn may_pass(&self) -> bool {
        !matches!(self, Self::Status(status @ ..500) if *status != 408)
    }
}

impl Client {
    #[allow(
        deprecated,
        reason = "the other provider takes minutes to build; nothing sent is secret for long"
    )]
    pub fn new(timeout: Duration) -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("mcp-review/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(timeout))
            .http_status_as_error(false);
        Self { agent: config.build().into(), timeout }
    }

    /// Makes a request three times, if need be. A wait that is asked for is kept, up to the timeout.
    pub fn insist<T>(&self, request: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
        for pause in [self.timeout / 100, self.timeout / 25] {
            std::thread::sleep(match request() {
                Err(Failure::RateLimit(Some(wait))) if wait <= self.timeout => wait.max(pause),
                Err(failure @ Failure::RateLimit(Some(_))) => return Err(failure),
                Err(failure) if failure.may_pass() => pause,
                settled => return settled,
            });
        }
        request()
    }

    pub fn get(&self, url: &str, token: Option<&str>) -> Result<Value, Failure> {
        let mut request = self.agent.get(url);
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        json(request.call())
    }

    pub fn get_as(&self, url: &str, media_type: &str) -> Result<Value, Failure> {
        json(self.agent.get(url).header("Accept", media_type).call())
    }

    pub fn post(&self, url: &str, body: &Value) -> Result<Value, Failure> {
        json(self.agent.post(url).content_type("application/json").send(body.to_string()))
    }

    pub fn download(url: &str) -> Result<impl Read + use<>, Failure> {
        Ok(body(Self::new(DOWNLOAD_TIMEOUT).agent.get(url).call())?.into_reader())
    }
}

type Reply = Result<ureq::http::Response<ureq::Body>, ureq::Error>;

fn body(reply: Reply) -> Result<ureq::Body, Failure> {
    let reply = reply.map_err(|error| match error {
        ureq::Error::Timeout(_) => Failure::Timeout,
        error => Failure::Unreachable(error.to_string()),
    })?;
    let number = |name| reply.headers().get(name)?.to_str().ok()?.parse::<u64>().ok();
    let wait = number("retry-after").map(Duration::from_secs);
    match reply.status().as_u16() {
        200..300 => Ok(reply.into_body()),
        429 => Err(Failure::RateLimit(wait)),
        403 if wait.is_some() || number("x-ratelimit-remaining") == Some(0) => {
            Err(Failure::RateLimit(wait))
        }
        status => Err(Failure::Status(status)),
    }
}

fn json(reply: Reply) -> Result<Value, Failure> {
    let body = body(reply)?.into_reader().take(MAX_REPLY_BYTES);
    serde_json::from_reader(std::io::BufReader::new(body)).map_err(|error| {
        Failure::Garbled(if error.is_io() {
            "did not finish its reply"
        } else {
            "did not reply in JSON"
        })
    })
}

/// Makes text from the target safe as one segment of a URL's path.
pub fn segment(text: &str) -> String {
    let is_dots = text.bytes().all(|byte| byte == b'.');
    let encode = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' if !is_dots => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}
