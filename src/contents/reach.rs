//! Finds the code of each tool: what its runs entered, and the constants that this names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use super::pieces::{Piece, Pieces, Sort};
use crate::facts::{Analysis, Item, host_of};
use crate::ir::{Binding, Name, Stmt};
use crate::lang::Resolution;
use crate::link::Program;
use crate::source::{FileId, Language, Span};

/// Modules that pass a name on.
const EXPORT_CHAIN: u32 = 8;

type PieceId = (FileId, usize);

pub struct Code<'p> {
    program: &'p Program<'p>,
    files: BTreeMap<FileId, Arc<Pieces>>,
}

/// What is worked out once for all tools.
#[derive(Default)]
struct Index {
    functions: FxHashMap<Span, PieceId>,
    /// The cases that any tool enters.
    entered: FxHashSet<Span>,
    named: FxHashMap<PieceId, Vec<PieceId>>,
    units: FxHashMap<PieceId, Arc<Unit>>,
}

impl<'p> Code<'p> {
    pub fn read(program: &'p Program<'p>, files: &BTreeSet<FileId>) -> Self {
        let pieces = |id: &FileId| {
            let module = program.module(*id).filter(|it| !it.is_left_out)?;
            Some((*id, program.sources[*id].noted(|| Pieces::of(module))))
        };
        Self { program, files: files.par_iter().filter_map(pieces).collect() }
    }

    pub fn hosts(&self) -> BTreeSet<String> {
        let addresses = self.files.values().flat_map(|it| &it.addresses);
        addresses
            .filter_map(|it| host_of(it.split_whitespace().next()?))
            .map(str::to_owned)
            .collect()
    }

    pub fn digests(&self) -> FxHashSet<u64> {
        self.files.values().flat_map(|it| &it.all).map(|it| it.digest).collect()
    }

    pub fn of_items(&self, analysis: &Analysis) -> Vec<Vec<Vec<Arc<Unit>>>> {
        let mut index = Index::default();
        for (file, pieces) in &self.files {
            let functions =
                pieces.all.iter().enumerate().filter(|(_, it)| it.sort == Sort::Function);
            index.functions.extend(functions.map(|(at, it)| (it.key_in(*file), (*file, at))));
        }
        let items = analysis.servers.iter().flat_map(|it| &it.items);
        index.entered.extend(items.flat_map(|it| &it.coverage.cases));
        let mut of_server =
            |items: &[Item]| items.iter().map(|it| self.of_item(it, &mut index)).collect();
        analysis.servers.iter().map(|it| of_server(&it.items)).collect()
    }

    fn piece(&self, (file, at): PieceId) -> &Piece {
        &self.files[&file].all[at]
    }

    fn of_item(&self, item: &Item, index: &mut Index) -> Vec<Arc<Unit>> {
        let coverage = &item.coverage;
        // Of code that was not evaluated, every case and every function that it names may run.
        let evaluated = item.handler.iter().chain(&coverage.functions).map(|it| (it, true));
        let roots = evaluated.chain(coverage.stood_in.iter().map(|it| (it, false)));
        let mut found: IndexSet<(PieceId, bool)> =
            roots.filter_map(|(span, exact)| Some((*index.functions.get(span)?, exact))).collect();
        let mut next = 0;
        while let Some(&(id, is_exact)) = found.get_index(next) {
            next += 1;
            let piece = self.piece(id);
            let may_run = |inner: &PieceId| match self.piece(*inner) {
                _ if !is_exact => true,
                case @ Piece { sort: Sort::Case, .. } => {
                    let key = &case.key_in(inner.0);
                    coverage.cases.contains(key) || !index.entered.contains(key)
                }
                _ => piece.sort != Sort::Definition,
            };
            let inner = piece.inner.iter().map(|at| (id.0, *at)).filter(may_run);
            found.extend(inner.map(|it| (it, is_exact)));
            let named = index.named.entry(id).or_insert_with(|| {
                let definition = |(name, member): &(Name, Option<Name>)| {
                    self.definition(id.0, name, member.as_ref(), EXPORT_CHAIN)
                };
                let mut named: Vec<_> = piece.names.iter().filter_map(definition).collect();
                named.sort_unstable();
                named
            });
            found.extend(named.iter().map(|it| (*it, is_exact)));
        }
        let ids: IndexSet<PieceId> = found.into_iter().map(|it| it.0).collect();
        ids.into_iter()
            .map(|id| index.units.entry(id).or_insert_with(|| self.unit(id).into()).clone())
            .collect()
    }

    fn unit(&self, id: PieceId) -> Unit {
        let (piece, file) = (self.piece(id), &self.program.sources[id.0]);
        Unit {
            digest: piece.digest,
            name: piece.name.as_deref().filter(|it| !it.starts_with('%')).map(str::to_owned),
            path: file.path.clone(),
            lines: (file.line_of(piece.key.start).0, file.line_of(piece.end).0),
        }
    }

    /// What a name means at the top of a file.
    fn definition(
        &self,
        file: FileId,
        name: &Name,
        member: Option<&Name>,
        hops: u32,
    ) -> Option<PieceId> {
        let module = self.program.module(file)?;
        let own = |file: FileId| Some((file, *self.files.get(&file)?.definitions.get(name)?));
        let in_package = || {
            (module.language == Language::Go)
                .then(|| self.program.package_of(file).into_iter().find_map(own))?
        };
        let imports = module
            .body
            .iter()
            .filter_map(|it| if let Stmt::Import(import) = it { Some(import) } else { None });
        let mut bindings =
            imports.flat_map(|import| import.binds.iter().map(move |it| (&import.specifier, it)));
        let imported = |(specifier, binding): (&Name, &Binding)| {
            let wanted = match binding {
                Binding::Member { member, local } if local == name => member,
                Binding::Module(local) if local == name => member?,
                Binding::Implicit if specifier.rsplit('/').next() == Some(name) => member?,
                _ => return None,
            };
            let from = match self.program.resolve(file, specifier) {
                Resolution::File(from) => from,
                Resolution::Package(files) => *files.first()?,
                _ => return None,
            };
            let exports = &self.program.module(from)?.exports;
            let local = exports.iter().find(|it| it.0 == *wanted).map_or(wanted, |it| &it.1);
            self.definition(from, local, None, hops.checked_sub(1)?)
        };
        own(file).or_else(in_package).or_else(|| bindings.find_map(imported))
    }
}
