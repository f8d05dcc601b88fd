//! A row as it is written, in which some keys mean what its role makes them mean.

use serde::Deserialize;

use super::api::Paths;
use super::model::{Keeps, Lists};
use super::{
    Builtin, BuiltinModel, Clears, Computation, Gives, Handles, HttpModel, Model, Register,
    Selector, SinkKind, SinkModel, Takes,
};
use crate::facts::{Dialect, TransportKind};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Row {
    api: Option<Paths>,
    alias: Option<String>,
    keeps_name: bool,
    shape: Vec<String>,
    returns: Option<String>,
    passes: Option<Selector>,
    clears: Option<Clears>,
    keeps: Option<Keeps>,
    gives: Option<Gives>,
    property: bool,
    template: bool,
    constant: Option<String>,
    pattern: Option<String>,
    builtin: Option<Builtin>,
    method: Option<String>,
    calls: Option<Selector>,
    with: Option<Selector>,
    hands: Option<String>,

    sink: Option<SinkKind>,
    at: Option<Selector>,
    rest: Option<Selector>,
    mode: Option<Selector>,
    env: Option<Selector>,
    unless: Option<Selector>,
    except: Vec<String>,
    safe_from: Option<[u64; 3]>,
    compiles: bool,
    only_text: bool,
    splits: bool,
    unless_defined: Option<String>,
    only_if: Option<Selector>,
    dialect: Option<String>,
    redirects: Option<bool>,
    remote: bool,
    isolated: bool,
    stacks_if: Option<Selector>,
    prepared_by: Option<Selector>,
    prepared: bool,
    read_only_if: Option<Selector>,
    backslash_escapes: bool,
    parses_query: bool,

    server: Option<String>,
    register: Option<Register>,
    handles: Option<Handles>,
    takes: Vec<Takes>,
    validates: Option<String>,
    transport: Option<TransportKind>,
    connects: bool,
    standard_input: bool,
    lists: Option<Lists>,
    http: Option<Box<HttpModel>>,
}

impl TryFrom<Row> for Model {
    type Error = &'static str;

    fn try_from(mut row: Row) -> Result<Self, Self::Error> {
        Ok(Self {
            sink: row.sink.map(|kind| row.as_sink(kind)),
            result: row.computation(),
            api: row.api.ok_or("missing field `api`")?,
            alias: row.alias,
            keeps_name: row.keeps_name,
            shape: row.shape,
            returns: row.returns,
            keeps: row.keeps,
            gives: row.gives,
            property: row.property,
            constant: row.constant,
            hands: row.hands,
            remote: row.remote,
            stacks_if: row.stacks_if,
            prepared_by: row.prepared_by,
            prepared: row.prepared,
            read_only_if: row.read_only_if,
            backslash_escapes: row.backslash_escapes,
            parses_query: row.parses_query,
            server: row.server,
            register: row.register,
            handles: row.handles,
            takes: row.takes,
            validates: row.validates,
            transport: row.transport,
            connects: row.connects,
            standard_input: row.standard_input,
            lists: row.lists,
            http: row.http,
        })
    }
}

impl Row {
    fn as_sink(&mut self, kind: SinkKind) -> SinkModel {
        let is_command = matches!(kind, SinkKind::Shell | SinkKind::Process);
        SinkModel {
            kind,
            program: if is_command { self.words() } else { Vec::new() },
            dialect: self.dialect.take().map(Dialect::from),
            at: self.at.take(),
            rest: self.rest.take(),
            mode: self.mode.take(),
            env: self.env.take(),
            unless: self.unless.take(),
            except: std::mem::take(&mut self.except),
            safe_from: self.safe_from,
            compiles: self.compiles,
            only_text: self.only_text,
            splits: self.splits,
            unless_defined: self.unless_defined.take(),
            only_if: self.only_if.take(),
            template: self.template,
            follows_redirects: self.redirects.unwrap_or(true),
            isolated: self.isolated,
        }
    }

    fn computation(&mut self) -> Option<Computation> {
        let (at, with) = (self.at.take(), self.with.take());
        Some(if let Some(kind) = self.builtin {
            let form = self.dialect.clone().and_then(|it| toml::Value::from(it).try_into().ok());
            let (rest, pattern) = (self.rest.take(), self.pattern.take());
            Computation::Builtin(BuiltinModel {
                kind,
                at,
                rest,
                with,
                pattern,
                form,
                platforms: self.words(),
            })
        } else if let Some(name) = self.method.take() {
            Computation::Method { name, of: at, with }
        } else if let Some(function) = self.calls.take() {
            Computation::Calls { function, with }
        } else if let Some(clears) = self.clears {
            Computation::Clears(clears, self.passes.take())
        } else {
            Computation::Passes(self.passes.take()?)
        })
    }

    fn words(&self) -> Vec<String> {
        self.dialect.iter().flat_map(|it| it.split(' ')).map(str::to_owned).collect()
    }
}
