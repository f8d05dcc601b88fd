//! What the program answers to a made-up request.

use super::further_settings;
use super::model::Role;
use super::request::{FOREIGN_ORIGIN, Refusal};
use super::sessions::SESSION_HEADER;
use crate::eval::builtins::Call;
use crate::eval::domain::Value;
use crate::eval::machine::Machine;
use crate::source::Span;

const ALLOW_ORIGIN: &str = "access-control-allow-origin";
pub(super) const ENDED: &str = "%ended";

impl Machine<'_> {
    pub(super) fn respond(&mut self, role: Role, call: &Call) -> Value {
        let mut values: Vec<Value> = call.args.values().cloned().collect();
        let allowed = self.header_values(ALLOW_ORIGIN, call);
        for id in self.header_values(SESSION_HEADER, call) {
            self.judge_session_id(&id, call.span);
        }
        for options in call.args.values().filter(|it| it.as_obj().is_some()) {
            values.push(self.field(options, "status"));
        }
        for status in values.iter().flat_map(Value::alternatives) {
            let name = status.as_lib().map(|lib| self.apis.name(lib.api).to_lowercase());
            match (status.as_index(), name) {
                (Some(code @ (401 | 403 | 421)), _) => self.refuse(code as u16, call.span),
                (_, Some(name)) if name.ends_with("unauthorized") => self.refuse(401, call.span),
                (_, Some(name)) if name.ends_with("forbidden") => self.refuse(403, call.span),
                _ => {}
            }
        }
        if self.sends_to_sign_in(call) {
            self.refuse(401, call.span);
        }
        // Behind a check of the origin, this may be a path that the request cannot take.
        let is_checked = self.probe().outcome.refusals.iter().any(|it| it.for_origin);
        if !is_checked && allowed.iter().any(|it| self.allows_any_origin(it)) {
            self.note_open_cors(call.span);
        }
        let response = self.probe().response.clone();
        if let (Role::End, Some(state)) = (role, response.as_lib().and_then(|lib| lib.state)) {
            self.heap.edit(state).fields.insert(ENDED.into(), Value::Bool(true));
        }
        response
    }

    fn sends_to_sign_in(&self, call: &Call) -> bool {
        self.apis.name(call.callee.api).to_lowercase().contains("redirect") && {
            let target = self.redirect_target(call).sketch().to_lowercase().replace(['-', '_'], "");
            target.contains("login") || target.contains("signin")
        }
    }

    /// The values that a call gives to a header, by its name or in a mapping.
    fn header_values(&mut self, name: &str, call: &Call) -> Vec<Value> {
        let is_named = call.args.at(0).sketch().eq_ignore_ascii_case(name);
        let mut values: Vec<Value> = is_named.then(|| call.args.at(1)).into_iter().collect();
        for options in call.args.values().filter(|it| it.as_obj().is_some()) {
            let nested = self.field(options, "headers");
            values.extend([self.field(options, name), self.field(&nested, name)]);
        }
        values
    }

    pub(super) fn allows_any_origin(&self, value: &Value) -> bool {
        self.usual(value).iter().all(|value| match value {
            Value::Obj(id) => (self.heap[*id].elements.iter())
                .any(|it| it.when.is_default() && it.value.as_str() == Some("*")),
            other => {
                matches!(other, Value::Bool(true))
                    || matches!(other.as_str(), Some("*" | ".*" | FOREIGN_ORIGIN))
            }
        })
    }

    pub(super) fn note_open_cors(&mut self, span: Span) {
        if self.settings_here().is_empty() {
            self.probe().outcome.open_cors.get_or_insert(span);
        }
    }

    /// The settings that this path needs beyond those that start the listener.
    pub(super) fn settings_here(&self) -> Vec<String> {
        let started = self.web.probe.as_ref().and_then(|it| it.passes.first()?.clone());
        further_settings(&self.facts, &started.unwrap_or_default())
    }

    /// A 401 is about credentials. A 403 is about whatever was read before it.
    pub(super) fn refuse(&mut self, status: u16, span: Span) {
        let settings = self.settings_here();
        let outcome = &mut self.probe().outcome;
        let for_credential = status == 401 || status == 403 && !outcome.credentials_read.is_empty();
        let for_origin = status != 401 && outcome.origin_read.is_some();
        outcome.refusals.push(Refusal { span, status, for_credential, for_origin, settings });
    }
}
