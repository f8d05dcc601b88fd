//! Puts what came of following dependencies into the review.

use std::collections::{BTreeMap, BTreeSet};

use super::attempt::{blocks, items, named_tools};
use super::leads::Lead;
use crate::facts::{Analysis, Handoff};
use crate::finding::Finding;
use crate::gap::{Gap, LIST_TOOLS, Weight};
use crate::link::Program;
use crate::load::Target;
use crate::load::dependencies::{Package, Purpose};
use crate::source::{FileId, Span};

const INSTALL: &str = "Install its dependencies with their scripts off, or review the published \
    package as `npm:NAME` or `pypi:NAME` without `--offline`";
const READ_PACKAGE: &str = "Read this dependency by hand, or disable the tools that use it";

#[derive(Default)]
pub struct Account {
    pub(super) refusals: Vec<Refusal>,
    /// Each tool's hand-offs before any taker of input was read.
    pub(super) handoffs: Vec<(String, Handoff)>,
    /// The tools whose input was not followed in full in such a package.
    pub(super) doubted: BTreeSet<String>,
    /// The review was incomplete without the dependencies, so a gap in one of them may block.
    pub(super) was_incomplete: bool,
    /// The files from this one on were read only in following.
    pub(super) first_file: Option<FileId>,
}

/// A package that was wanted, and is not part of the review.
pub struct Refusal {
    pub name: String,
    pub why: Why,
    pub lead: Lead,
}

#[derive(Clone, PartialEq)]
pub enum Why {
    NotInstalled,
    NotDownloaded(String),
    TooLarge,
    NotFollowed,
}

impl Account {
    pub(super) fn starting_from(target: &Target, analysis: &Analysis) -> Self {
        Self {
            was_incomplete: named_tools(analysis).next().is_none() || blocks(analysis) > 0,
            first_file: Some(FileId(target.sources.iter().count() as u32)),
            ..Self::default()
        }
    }

    pub(super) fn expect_handoffs_of(&mut self, analysis: &Analysis) {
        for item in items(analysis) {
            self.handoffs.extend(item.handoffs.iter().map(|it| (item.name.clone(), it.clone())));
        }
    }

    /// Keeps each hand-off whose input was not seen to its end, and weighs the gaps in dependencies.
    pub fn settle(&self, program: &Program, analysis: &mut Analysis) {
        if program.target.dependencies.routes.is_empty() {
            return;
        }
        let is_in_taker = |span: Span| {
            let path = program.sources.get(span.file).map_or("", |file| &file.path);
            taker_at(program, path).is_some()
        };
        for item in analysis.servers.iter_mut().flat_map(|server| &mut server.items) {
            for (_, handoff) in self.handoffs.iter().filter(|(tool, _)| *tool == item.name) {
                let mut flows = item.flows.iter().filter(|it| it.source == handoff.source);
                let mut onward = item.handoffs.iter().filter(|it| it.source == handoff.source);
                let is_open =
                    self.doubted.contains(&item.name) || onward.any(|it| is_in_taker(it.span));
                let is_run = item.coverage.functions.iter().any(|it| it.holds(handoff.span));
                if is_open
                    && is_run
                    && !flows.any(|flow| is_in_taker(flow.sink))
                    && !item.handoffs.contains(handoff)
                {
                    item.handoffs.push(handoff.clone());
                }
            }
            let (inside, mut losses): (Vec<_>, Vec<_>) =
                item.losses.drain(..).partition(|loss| is_in_taker(loss.span));
            for loss in losses.iter_mut().filter(|_| !self.was_incomplete) {
                loss.blocking &= program.dependency_of(loss.span.file).is_none();
            }
            item.losses = losses;
            analysis.gaps.extend(inside.into_iter().map(|loss| {
                Gap::at(program.sources, loss.span, Weight::Open, loss.what, loss.remedy)
                    .for_tools([&item.name])
            }));
        }
        analysis.gaps = self.weighed(program, std::mem::take(&mut analysis.gaps));
    }

    /// Those in a package that was read for its input become one, which stands for the hand-off.
    pub fn weighed(&self, program: &Program, gaps: Vec<Gap>) -> Vec<Gap> {
        let (mut kept, mut by_package) = (Vec::new(), BTreeMap::<String, Vec<Gap>>::new());
        for mut gap in gaps {
            let is_inside = program.target.dependencies.holding(&gap.path).is_some();
            if is_inside && !self.was_incomplete {
                gap.weight = gap.weight.max(Weight::Open);
            }
            match taker_at(program, &gap.path) {
                Some(_) if gap.weight == Weight::Remark => {}
                Some(package) => by_package.entry(package.label()).or_default().push(gap),
                None => kept.push(gap),
            }
        }
        for (label, gaps) in by_package {
            let places: BTreeSet<_> = gaps.iter().map(|gap| (&gap.path, gap.line)).collect();
            let more = match places.len() - 1 {
                0 => String::new(),
                count => format!(" (and {count} more places)"),
            };
            let Gap { path, line, reason, .. } = &gaps[0];
            let reason = format!("`{label}` was read only in part: {reason}{more}");
            let gap = Gap { line: *line, ..Gap::new(path, Weight::Open, reason, READ_PACKAGE) };
            kept.push(gap.for_tools(gaps.iter().flat_map(|gap| &gap.tools)));
        }
        kept
    }

    /// Where no tool was found, the packages that may hold them.
    pub fn gaps(&self, program: &Program, analysis: &Analysis) -> Vec<Gap> {
        let is_told = |it: &&Refusal| it.lead.is_guess && it.lead.is_likely;
        let refusals = self.refusals.iter().filter(|_| named_tools(analysis).next().is_none());
        let gap = |Refusal { name, why, lead }: &Refusal| {
            let reason = format!("the tools may lie in the dependency `{name}`, {}", why.clause());
            let remedy = if *why == Why::NotInstalled { INSTALL } else { LIST_TOOLS };
            let path = &program.sources[lead.import.file].path;
            Gap::new(path, Weight::Open, reason, remedy).hiding_surface()
        };
        refusals.filter(is_told).map(gap).collect()
    }

    /// Which packages were read, and why others that a gap or a hand-off names were not.
    pub fn notes(&self, program: &Program, analysis: &Analysis) -> Vec<String> {
        let read =
            Vec::from_iter(Self::read(program, analysis).map(|it| format!("`{}`", it.label())));
        let read = (!read.is_empty())
            .then(|| format!("Read with the target, as far as it uses them: {}.", read.join(", ")));
        let told =
            self.refusals.iter().filter(|it| !it.lead.is_guess && it.why != Why::NotInstalled);
        let told: BTreeSet<_> = told
            .map(|it| format!("The review leaves out `{}`, {}.", it.name, it.why.clause()))
            .collect();
        read.into_iter().chain(told).collect()
    }

    /// The dependencies of which some code was evaluated.
    pub fn read<'p>(
        program: &Program<'p>,
        analysis: &Analysis,
    ) -> impl Iterator<Item = &'p Package> + use<'p> {
        let loaded = analysis.loaded.iter().filter_map(|file| program.dependency_of(*file));
        let packages = &program.target.dependencies.packages;
        BTreeSet::from_iter(loaded).into_iter().map(|at| &packages[at])
    }

    /// Says which package each finding lies in, and drops those in files that were only looked at.
    pub fn attribute(&self, program: &Program, analysis: &Analysis, findings: &mut Vec<Finding>) {
        findings.retain(|finding| {
            let file = finding.span.file;
            self.first_file.is_none_or(|first| file < first)
                || analysis.loaded.binary_search(&file).is_ok()
                || program.sources.get(file).is_none()
                || !finding.tools.is_empty()
        });
        for (_, file) in program.sources.iter() {
            if let Some(package) = program.target.dependencies.holding(&file.path) {
                file.package.get_or_init(|| package.label());
            }
        }
        for finding in findings {
            let package = program.sources.get(finding.span.file).and_then(|it| it.package.get());
            finding.evidence.extend(package.map(|it| format!("It lies in the dependency `{it}`.")));
        }
    }
}

/// The package that holds a file, if it was read for the input that it takes.
fn taker_at<'p>(program: &Program<'p>, path: &str) -> Option<&'p Package> {
    let dependencies = &program.target.dependencies;
    let route = dependencies.route_to(path).filter(|it| it.purpose == Purpose::Input)?;
    Some(&dependencies.packages[route.package])
}

impl Why {
    fn clause(&self) -> String {
        match self {
            Self::NotInstalled => "which is not installed and was not downloaded".into(),
            Self::NotDownloaded(why) => {
                format!("which could not be downloaded: {}", why.lines().next().unwrap_or_default())
            }
            Self::TooLarge => "of which the server imports more code than is read".into(),
            Self::NotFollowed => "whose code could not be followed".into(),
        }
    }
}
