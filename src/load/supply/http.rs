//! The only code that opens a socket.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const TIMEOUT: Duration = Duration::from_secs(15);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
/// OSV's own cap on a reply.
const MAX_REPLY_BYTES: u64 = 32 << 20;

/// Trusts the system's certificates, and follows its proxy variables.
pub struct Client(ureq::Agent);

impl Client {
    #[allow(
        deprecated,
        reason = "the other provider takes minutes to build; nothing sent is secret for long"
    )]
    pub fn new() -> Self {
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("mcp-review/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(TIMEOUT));
        Self(config.build().into())
    }

    pub fn get(&self, url: &str, token: Option<&str>) -> Result<Value, String> {
        let mut request = self.0.get(url);
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        json(request.call())
    }

    pub fn get_as(&self, url: &str, media_type: &str) -> Result<Value, String> {
        json(self.0.get(url).header("Accept", media_type).call())
    }

    pub fn post(&self, url: &str, body: &Value) -> Result<Value, String> {
        json(self.0.post(url).content_type("application/json").send(body.to_string()))
    }

    pub fn download(&self, url: &str) -> Result<impl Read, String> {
        let request = self.0.get(url).config().timeout_global(Some(DOWNLOAD_TIMEOUT)).build();
        Ok(request.call().map_err(describe)?.into_body().into_reader())
    }
}

fn json(reply: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> Result<Value, String> {
    let body = reply.map_err(describe)?.into_body().into_reader().take(MAX_REPLY_BYTES);
    serde_json::from_reader(std::io::BufReader::new(body)).map_err(|error| {
        if error.is_io() { "did not finish its reply" } else { "did not reply in JSON" }.to_owned()
    })
}

/// Completes a sentence that starts with the service's name.
fn describe(error: ureq::Error) -> String {
    match error {
        ureq::Error::StatusCode(status) => format!("replied with HTTP {status}"),
        ureq::Error::Timeout(_) => "did not reply in time".to_owned(),
        error => format!("could not be reached ({error})"),
    }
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
