//! What a caller can make each tool do, flaw or not: traced where we can, and declared where we cannot.

mod declared;
mod dispatch;
mod services;
pub mod telemetry;
mod traced;
mod vocabulary;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::facts::{Item, ItemKind, Server};

/// The most dangerous comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PowerKind {
    RunCommands,
    RunCode,
    Pay,
    Destroy,
    Send,
    WriteFiles,
    ChangeData,
    ReadFiles,
    FetchUrls,
    QueryData,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Traced,
    /// By its name, description or annotations.
    Declared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Power {
    pub kind: PowerKind,
    pub basis: Basis,
}

impl PowerKind {
    pub fn runs_anything(self) -> bool {
        self <= Self::RunCode
    }

    /// Whether it changes the world. Reading what it should not is a flaw, with controls of its own.
    pub fn needs_control(self) -> bool {
        self <= Self::ChangeData
    }

    /// What follows "it can".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::RunCommands => "run commands",
            Self::RunCode => "run code",
            Self::Pay => "move money",
            Self::Destroy => "delete things",
            Self::Send => "send messages",
            Self::WriteFiles => "write files",
            Self::ChangeData => "change data",
            Self::ReadFiles => "read files",
            Self::FetchUrls => "fetch URLs",
            Self::QueryData => "look up data",
        }
    }
}

/// The powers of each of a server's items.
pub fn of_server(server: &Server) -> Vec<Vec<Power>> {
    let routine = services::Routine::of(server);
    let mut powers: Vec<_> = server.items.iter().map(|item| of_item(item, &routine)).collect();
    for (dispatcher, callees) in dispatch::callees(server) {
        let mut all: Vec<Power> =
            callees.iter().chain([&dispatcher]).flat_map(|at| powers[*at].clone()).collect();
        all.sort_by_key(|power| (power.kind, power.basis == Basis::Declared));
        all.dedup_by_key(|power| power.kind);
        powers[dispatcher] = all;
    }
    powers
}

/// Whether one trace of a tool lacks a power that needs a control, or telemetry, that another has.
pub fn lacks_any(item: &Item, other: &Item) -> bool {
    let [own, others] = [item, other].map(|it| of_item(it, &services::Routine::default()));
    let is_lacking =
        |power: &Power| power.kind.needs_control() && own.iter().all(|it| it.kind != power.kind);
    others.iter().any(is_lacking) || telemetry::is_sent_by(other) && !telemetry::is_sent_by(item)
}

fn of_item(item: &Item, routine: &services::Routine) -> Vec<Power> {
    let deeds = routine.apart_from(item);
    let said = if item.kind == ItemKind::Tool { declared::said(item) } else { Default::default() };
    let mut powers = BTreeMap::new();
    let seen =
        traced::by_input(item, &said).into_iter().chain(services::by_deeds(&deeds, item, &said));
    powers.extend(seen.map(|kind| (kind, Basis::Traced)));
    let traced: Vec<_> = powers.keys().copied().collect();
    for kind in declared::beyond_tracing(item, &said, &deeds, &traced) {
        powers.entry(kind).or_insert(Basis::Declared);
    }
    powers.into_iter().map(|(kind, basis)| Power { kind, basis }).collect()
}
