//! The rule, the severity and the title of each kind of weakness.

use super::listeners::LEGACY_SSE;
use crate::facts::exposure::WeaknessKind as Kind;
use crate::severity::Severity::{self, Critical, High, Low, Medium};

pub fn rating(kind: Kind) -> (&'static str, Severity) {
    match kind {
        Kind::TlsOff => ("tls-verification-off", Medium),
        Kind::DebugMode => ("debug-mode", Low),
        Kind::UnverifiedSignature => ("unverified-token", Critical),
        Kind::UncheckedExpiry => ("unverified-token", High),
        Kind::UncheckedAudience | Kind::AnyToken => ("unverified-token", Medium),
        Kind::UncheckedIssuer => ("unverified-token", Low),
        Kind::TokenInQuery => ("token-in-query", Medium),
        Kind::GuessableSession => ("guessable-session", Medium),
        Kind::WildcardScope => ("broad-scope", Medium),
        Kind::ConsentSkipped | Kind::NoConsent => ("missing-consent", High),
        Kind::UncheckedRedirect | Kind::StoredRedirect => ("weak-oauth-flow", High),
        Kind::GuessableState | Kind::UncheckedState => ("weak-oauth-flow", Medium),
        Kind::ForgeableConsent => ("weak-oauth-flow", Medium),
        Kind::LooseCookie | Kind::ReusableState | Kind::FrameableConsent => {
            ("weak-oauth-flow", Low)
        }
        Kind::ElicitedCredential => ("elicited-credential", Medium),
        Kind::FetchedDocument => ("metadata-ssrf", High),
        Kind::LastingSession => ("unexpiring-session", Low),
        Kind::UnboundSession => ("unbound-session", Low),
        Kind::TrustedMirror => ("header-mismatch", Medium),
        Kind::IgnoredMirrors => ("header-mismatch", Low),
        Kind::UnstableOrder => ("unstable-tool-order", Low),
        Kind::SseByName => ("deprecated-transport", Low),
    }
}

pub fn title(kind: Kind) -> &'static str {
    match kind {
        Kind::TlsOff => "Certificates are not verified",
        Kind::DebugMode => "A debugger or debug pages are on by default",
        Kind::UnverifiedSignature => {
            "The caller's token is decoded, and its signature is never verified"
        }
        Kind::UncheckedExpiry => "Expired tokens are accepted",
        Kind::UncheckedAudience => "The token's audience is not checked",
        Kind::UncheckedIssuer => "The token's issuer is not checked",
        Kind::AnyToken => "A credential must be present, but a made-up one is let through",
        Kind::TokenInQuery => "A credential is read from the query string",
        Kind::GuessableSession => "Session ids come from a counter, the clock or a weak generator",
        Kind::WildcardScope => "A wildcard scope stands for every permission",
        Kind::ConsentSkipped => {
            "The authorization route sends the user upstream without asking for consent"
        }
        Kind::UncheckedRedirect => {
            "The user is sent to the client's `redirect_uri`, which is not matched exactly"
        }
        Kind::GuessableState => "The OAuth `state` is constant or can be guessed",
        Kind::LooseCookie => "A consent or state cookie lacks Secure or HttpOnly",
        Kind::ElicitedCredential => "A form asks the user for a credential",
        Kind::StoredRedirect => {
            "The client's `redirect_uri` is kept for the callback without being matched exactly"
        }
        Kind::UncheckedState => "The OAuth callback takes a code without checking `state`",
        Kind::ReusableState => "The OAuth `state` stays valid after the callback has used it",
        Kind::ForgeableConsent => "The consent form holds no secret, so another site can submit it",
        Kind::FrameableConsent => "Another site can show the consent page in a frame",
        Kind::FetchedDocument => "An OAuth parameter chooses the host that the server contacts",
        Kind::LastingSession => "Sessions hold no time and are never removed",
        Kind::UnboundSession => "A session is looked up by its id alone, whoever the caller is",
        Kind::TrustedMirror => {
            "`Mcp-Method` or `Mcp-Name` is used without being compared with the body"
        }
        Kind::IgnoredMirrors => {
            "The transport speaks revision 2026-07-28, and reads neither `Mcp-Method` nor `Mcp-Name`"
        }
        Kind::UnstableOrder => "The tools are listed in an order that can change",
        Kind::SseByName => LEGACY_SSE,
        Kind::NoConsent => "The OAuth proxy's consent step is turned off",
    }
}
