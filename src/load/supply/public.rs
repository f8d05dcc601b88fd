//! Learns which registry is the public one, and only when a package names any.

use std::cell::OnceCell;

use super::homes::{Home, host_of};
use super::http::Client;
use super::{Lookups, metadata};
use crate::load::manifest::Ecosystem;
use crate::load::remote;

pub struct Public<'l> {
    lookups: &'l Lookups,
    npm: OnceCell<Option<String>>,
    pypi: OnceCell<Option<String>>,
}

impl<'l> Public<'l> {
    pub fn new(lookups: &'l Lookups) -> Self {
        Self { lookups, npm: OnceCell::new(), pypi: OnceCell::new() }
    }

    /// As deps.dev gives it, or else as the package manager has it built in.
    pub fn address(&self, ecosystem: Ecosystem) -> Option<&str> {
        let known = match ecosystem {
            Ecosystem::Npm => &self.npm,
            Ecosystem::PyPI => &self.pypi,
            Ecosystem::Go => return None,
        };
        let ask = || {
            let services = self.lookups.services.as_ref()?;
            metadata::public_registry(&Client::new(services.brief_timeout()), services, ecosystem)
        };
        let address = known.get_or_init(|| ask().or_else(|| remote::default_registry(ecosystem)));
        Some(address.as_deref()?.trim_end_matches('/'))
    }

    /// `None` if that cannot be learnt.
    pub fn holds(&self, ecosystem: Ecosystem, home: &Home) -> Option<bool> {
        let Home::Hosts(hosts) = home else { return Some(*home == Home::Public) };
        let is_mirror =
            |host: &&String| self.lookups.mirrors.iter().any(|it| host_of(it) == **host);
        for host in hosts.iter().filter(|host| !is_mirror(host)) {
            if host_of(self.address(ecosystem)?) != *host {
                return Some(false);
            }
        }
        Some(true)
    }
}
