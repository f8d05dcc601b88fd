//! What OSV records say about one release: whether it is affected, how badly, and the fix.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;
use std::sync::Arc;

use osv::schema::{Affected, Event, Range, RangeType, Vulnerability};
use serde_json::Value;

use super::knowledge::KNOWLEDGE;
use crate::load::manifest::{Ecosystem, items, strings};
use crate::load::{Release, has_word};
use crate::severity::Severity;

#[derive(Clone, Debug)]
pub struct Record {
    pub id: String,
    /// `None` when only the id could be had.
    pub details: Option<Arc<Vulnerability>>,
    malice: Option<Malice>,
}

/// How a record says that a release is itself an attack. The surest is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Malice {
    /// In the prose of a record that is classified as another weakness.
    Described,
    /// By a `MAL-` id, by CWE-506, or in the prose of a record with no classification.
    Listed,
}

/// One flaw, however many databases have a record of it.
#[derive(Debug, PartialEq, Eq)]
pub struct Advisory {
    pub ids: BTreeSet<String>,
    pub summary: Option<String>,
    /// `None` when no record rates it.
    pub severity: Option<Severity>,
    /// The first later version that is not affected.
    pub fixed: Option<String>,
    pub malice: Option<Malice>,
    /// For Go, the packages of the module that have the flaw. Empty when no record says.
    pub packages: BTreeSet<String>,
}

impl Record {
    pub fn unread(id: String) -> Self {
        Self { id, details: None, malice: None }
    }

    /// The schema's types refuse a whole record for one value that is newer than they are, so
    /// what we do not use is dropped first.
    pub fn parse(mut record: Value) -> Option<Self> {
        let malice = malice_in(&record);
        let fields = record.as_object_mut()?;
        fields.retain(|key, _| !matches!(key.as_str(), "references" | "credits" | "details"));
        let keep_known = |holder: &mut Value| {
            if let Some(Value::Array(scores)) = holder.get_mut("severity") {
                scores.retain(|score| score["type"] == "CVSS_V3" || score["type"] == "CVSS_V4");
            }
        };
        if let Some(Value::Array(affected)) = fields.get_mut("affected") {
            affected.retain(|it| {
                Ecosystem::ALL.iter().any(|ours| it["package"]["ecosystem"] == ours.name())
            });
            affected.iter_mut().for_each(keep_known);
        }
        keep_known(&mut record);
        let details: Vulnerability = serde_json::from_value(record).ok()?;
        Some(Self { id: details.id.clone(), details: Some(Arc::new(details)), malice })
    }

    pub fn affects(&self, release: &Release) -> bool {
        let is_same = |it: &String| {
            compare_versions(release.ecosystem, it, &release.version) == Some(Ordering::Equal)
        };
        self.entries(release).any(|affected| {
            affected.versions.iter().flatten().any(|it| *it == release.version || is_same(it))
                || ranges(affected).any(|range| contains(range, release))
        })
    }

    /// Whether it has a range that cannot be compared with the release, and no list to go by.
    pub fn is_silent_on(&self, release: &Release) -> bool {
        self.entries(release).any(|affected| {
            affected.versions.as_ref().is_none_or(Vec::is_empty)
                && ranges(affected).any(|range| !is_comparable(range, release))
        })
    }

    fn entries<'r>(&'r self, release: &'r Release) -> impl Iterator<Item = &'r Affected> {
        let all = self.details.iter().flat_map(|details| details.affected.iter().flatten());
        all.filter(|affected| {
            affected.package.as_ref().is_some_and(|package| {
                serde_json::to_value(&package.ecosystem)
                    .is_ok_and(|it| it == release.ecosystem.name())
                    && release.ecosystem.normalise(&package.name) == release.name
            })
        })
    }

    fn describe(&self, release: &Release) -> Advisory {
        let details = self.details.as_deref();
        let aliases = details.iter().flat_map(|it| it.aliases.iter().flatten());
        let order = |a: &str, b: &str| compare_versions(release.ecosystem, a, b);
        let events = self
            .entries(release)
            .flat_map(ranges)
            .filter(|it| contains(it, release))
            .flat_map(|it| &it.events);
        let fixes = events.filter_map(|event| match event {
            Event::Fixed(fix) if order(fix, &release.version) == Some(Ordering::Greater) => {
                Some(fix)
            }
            _ => None,
        });
        let ids: BTreeSet<String> = aliases.chain([&self.id]).cloned().collect();
        let specific = self.entries(release).filter_map(|it| it.ecosystem_specific.as_ref());
        let imports = specific.flat_map(|it| items(&it["imports"]));
        Advisory {
            malice: ids
                .iter()
                .any(|id| id.starts_with("MAL-"))
                .then_some(Malice::Listed)
                .or(self.malice),
            packages: imports.flat_map(|it| strings(&it["path"])).map(String::from).collect(),
            ids,
            summary: details.and_then(|it| it.summary.clone()),
            severity: details.and_then(|details| self.severity(details, release)),
            fixed: fixes.min_by(|a, b| order(a, b).unwrap_or(Ordering::Equal)).cloned(),
        }
    }

    fn severity(&self, details: &Vulnerability, release: &Release) -> Option<Severity> {
        match details.database_specific.as_ref().and_then(|it| it["severity"].as_str()) {
            Some("CRITICAL") => Some(Severity::Critical),
            Some("HIGH") => Some(Severity::High),
            Some("MODERATE" | "MEDIUM") => Some(Severity::Medium),
            Some("LOW") => Some(Severity::Low),
            _ => {
                let of_package = self.entries(release).flat_map(|it| it.severity.iter().flatten());
                let vectors = details.severity.iter().flatten().chain(of_package);
                vectors.filter_map(|it| severity_of(&it.score)).max()
            }
        }
    }
}

fn malice_in(record: &Value) -> Option<Malice> {
    if strings(&record["database_specific"]["cwe_ids"]).any(|it| it == "CWE-506") {
        return Some(Malice::Listed);
    }
    let is_classified = strings(&record["database_specific"]["cwe_ids"]).next().is_some();
    let mut prose = ["summary", "details"].into_iter().flat_map(|key| strings(&record[key]));
    prose.any(tells_of_attack).then_some(if is_classified {
        Malice::Described
    } else {
        Malice::Listed
    })
}

/// Whether a sentence says that the package was made an attack, and not that something could be.
fn tells_of_attack(prose: &str) -> bool {
    let prose = Vec::from_iter(prose.split_whitespace()).join(" ").to_lowercase();
    prose.split_inclusive(". ").any(|sentence| {
        let mut starts = KNOWLEDGE.malice.iter().filter_map(|it| sentence.split_once(it));
        starts.any(|(start, _)| {
            !start
                .split(|c: char| !c.is_alphabetic())
                .any(|it| has_word(&KNOWLEDGE.suppositions, it))
        })
    })
}

/// The most serious first. Withdrawn records are dropped, and aliases become one advisory.
pub fn merge(records: &[Record], release: &Release) -> Vec<Advisory> {
    let mut merged: Vec<Advisory> = Vec::new();
    let mut records: Vec<&Record> = records.iter().collect();
    records.retain(|it| it.details.as_ref().is_none_or(|details| details.withdrawn.is_none()));
    records.sort_by_key(|record| Reverse(&record.id));
    for record in records {
        let mut advisory = record.describe(release);
        let ids = advisory.ids.clone();
        for alias in merged.extract_if(.., |other| !other.ids.is_disjoint(&ids)) {
            advisory.ids.extend(alias.ids);
            advisory.summary = advisory.summary.or(alias.summary);
            advisory.severity = advisory.severity.max(alias.severity);
            advisory.fixed = advisory.fixed.or(alias.fixed);
            advisory.malice = advisory.malice.max(alias.malice);
            advisory.packages.extend(alias.packages);
        }
        merged.push(advisory);
    }
    merged.sort_by_cached_key(|it| (Reverse((it.malice, it.severity)), it.ids.clone()));
    merged
}

fn ranges(affected: &Affected) -> impl Iterator<Item = &Range> {
    affected
        .ranges
        .iter()
        .flatten()
        .filter(|it| matches!(it.range_type, RangeType::Semver | RangeType::Ecosystem))
}

fn is_comparable(range: &Range, release: &Release) -> bool {
    range.events.iter().all(|event| match event {
        Event::Introduced(at) | Event::Fixed(at) | Event::LastAffected(at) if at != "0" => {
            compare_versions(release.ecosystem, at, &release.version).is_some()
        }
        _ => true,
    })
}

/// The last event at or below the version decides, so events may come in any order.
fn contains(range: &Range, release: &Release) -> bool {
    if !is_comparable(range, release) {
        return false;
    }
    let order = |a: &str, b: &str| match (a, b) {
        ("0", "0") => Some(Ordering::Equal),
        ("0", _) | (_, "*") => Some(Ordering::Less),
        (_, "0") | ("*", _) => Some(Ordering::Greater),
        _ => compare_versions(release.ecosystem, a, b),
    };
    let against = |bound: &str| order(bound, &release.version);
    let (mut limits, mut passed) = (Vec::new(), Vec::new());
    for event in &range.events {
        // At one version, `fixed` comes before `introduced`, and `last_affected` after it.
        match event {
            Event::Fixed(at) if against(at).is_some_and(Ordering::is_le) => passed.push((at, 0)),
            Event::Introduced(at) if against(at).is_some_and(Ordering::is_le) => {
                passed.push((at, 1))
            }
            Event::LastAffected(at) if against(at).is_some_and(Ordering::is_lt) => {
                passed.push((at, 2))
            }
            Event::Limit(at) => limits.push(against(at).is_some_and(Ordering::is_gt)),
            _ => {}
        }
    }
    let last = passed
        .into_iter()
        .max_by(|a, b| order(a.0, b.0).unwrap_or(Ordering::Equal).then(a.1.cmp(&b.1)));
    last.is_some_and(|(_, kind)| kind == 1) && (limits.is_empty() || limits.contains(&true))
}

/// A version that its ecosystem would refuse goes by its leading numbers. `None` if it has none.
pub fn compare_versions(ecosystem: Ecosystem, a: &str, b: &str) -> Option<Ordering> {
    if ecosystem == Ecosystem::PyPI {
        let parse = |text: &str| {
            text.parse::<pep440_rs::Version>()
                .ok()
                .or_else(|| numbers(text, usize::MAX)?.parse().ok())
        };
        return Some(parse(a)?.cmp(&parse(b)?));
    }
    let strictly = |text: &str| {
        let text = text.trim_start_matches('v');
        ["", ".0", ".0.0"]
            .iter()
            .find_map(|rest| semver::Version::parse(&format!("{text}{rest}")).ok())
    };
    let parse = |text: &str| strictly(text).or_else(|| strictly(&numbers(text, 3)?));
    Some(parse(a)?.cmp_precedence(&parse(b)?))
}

/// `1.7.7` of `1.7.7-final`. One number alone may be the start of a commit's hash.
fn numbers(version: &str, most: usize) -> Option<String> {
    let start = version.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let numbers: Vec<&str> = start.split('.').take_while(|it| !it.is_empty()).take(most).collect();
    (numbers.len() > 1).then(|| numbers.join("."))
}

fn severity_of(vector: &str) -> Option<Severity> {
    Some(match vector.parse::<cvss::Cvss>().ok()?.score() {
        9.0.. => Severity::Critical,
        7.0.. => Severity::High,
        4.0.. => Severity::Medium,
        _ => Severity::Low,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn record(id: &str, aliases: &[&str], events: Value) -> Record {
        let affected = json!([
            {"package": {"ecosystem": "Unheard:Of", "name": "a-b"}},
            {"package": {"ecosystem": "PyPI", "name": "A_b"}, "versions": ["9.0"],
             "ranges": [{"type": "ECOSYSTEM", "events": events}]},
        ]);
        let modified = "2026-01-01T00:00:00Z";
        Record::parse(
            json!({"id": id, "modified": modified, "aliases": aliases, "affected": affected}),
        )
        .unwrap()
    }

    fn release(version: &str) -> Release {
        Release { ecosystem: Ecosystem::PyPI, name: "a-b".into(), version: version.into() }
    }

    #[test]
    fn ranges_follow_the_ecosystems_order() {
        let events = json!([{"introduced": "2.0"}, {"fixed": "1.10"}, {"last_affected": "2.1"}, {"introduced": "0"}]);
        let record = record("A", &[], events);
        for version in ["0.1", "1.9", "1.10rc1", "2.0.0", "2.1", "9"] {
            assert!(record.affects(&release(version)), "{version}");
        }
        for version in ["1.10", "1.11", "2.1.post1", "3"] {
            assert!(!record.affects(&release(version)), "{version}");
        }
    }

    #[test]
    fn aliases_merge_through_a_third_record() {
        let events = || json!([{"introduced": "0"}, {"fixed": "2"}]);
        let records = [("A", &["X", "Y"][..]), ("B", &["X"]), ("C", &["Y"]), ("D", &[])];
        let records = records.map(|(id, aliases)| record(id, aliases, events()));
        let merged = merge(&records, &release("1"));
        assert_eq!(merged.iter().map(|it| it.ids.len()).collect::<Vec<_>>(), [5, 1]);
        assert_eq!(merged[0].fixed.as_deref(), Some("2"));
    }

    #[test]
    fn vectors_of_both_versions_give_a_severity() {
        let vectors = [
            "CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N",
            "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N",
            "high",
        ];
        assert_eq!(
            vectors.map(severity_of),
            [Some(Severity::Medium), Some(Severity::Critical), None]
        );
    }
}
