//! Fixes for transport findings, in terms of the server's language and SDK.

use crate::facts::Server;
use crate::rules::shared::pick;

pub fn fix(rule: &str, server: &Server) -> Option<String> {
    let language = server.language?;
    let pick = |javascript, python, go| pick(language, javascript, python, go);
    Some(match (rule, server.sdk.as_deref().unwrap_or_default()) {
        ("open-bind", _) => format!(
            "Bind to loopback unless the operator gives another address: {}.",
            pick(
                "give `\"127.0.0.1\"` as the host",
                "`host=\"127.0.0.1\"`",
                "`\"127.0.0.1:\" + port`"
            )
        ),
        ("missing-origin-check", sdk) => {
            let how = match sdk {
                "@modelcontextprotocol/sdk" => {
                    "Give the transport `enableDnsRebindingProtection`, `allowedHosts` and \
                     `allowedOrigins`"
                }
                "mcp" => {
                    "Give the server or its transport `TransportSecuritySettings` with \
                     `allowed_hosts` and `allowed_origins`"
                }
                _ => "In front of the MCP handler, refuse a Host or Origin that is not on a list",
            };
            format!("{how}, and allow no other origin by CORS.")
        }
        ("tls-verification-off", _) => format!(
            "Keep verification on, and let the operator supply a CA certificate through {}.",
            pick(
                "`ca` or `NODE_EXTRA_CA_CERTS`",
                "`verify` or an `SSLContext`",
                "`tls.Config.RootCAs`"
            )
        ),
        ("guessable-session", _) => format!(
            "Make ids with {}.",
            pick("`crypto.randomUUID`", "`secrets.token_urlsafe`", "`crypto/rand`")
        ),
        ("stdout-write", _) => format!(
            "Log to standard error, with {}.",
            pick("`console.error`", "`logging` or `file=sys.stderr`", "`log` or `os.Stderr`")
        ),
        _ => return None,
    })
}
