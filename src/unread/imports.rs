//! Imports of the target's own code that is not there, such as what a build would generate.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Running;
use crate::gap::{Gap, Weight};
use crate::ir::walk::{Visitor, within_expr, within_function, within_statement};
use crate::ir::{Arg, Binding, Catch, Expr, ExprKind, Function, Import, Module, Stmt};
use crate::lang::Resolution;
use crate::link::{Program, could_run};
use crate::load::has_word;
use crate::source::{FileId, Language, Span};

const REMEDY: &str = "Review a copy that has this code: the whole repository, or a built package";
/// Modules that a build writes, and that hold only a version.
const VERSION_FILES: &str = "version _version __version__ __about__ _build_info build-info \
    buildinfo buildInfo _version_meta";

pub fn gaps(program: &Program, loaded: &[FileId], running: &Running) -> Vec<Gap> {
    let modules: Vec<&Module> = loaded.iter().filter_map(|file| program.module(*file)).collect();
    let lacks_some = |module: &&Module| {
        module.specifiers.iter().any(|it| program.resolve(module.file, it) == Resolution::Missing)
    };
    if !modules.iter().any(lacks_some) {
        return Vec::new();
    }
    let mut survey = Survey {
        program,
        running,
        here: Context::default(),
        sites: Vec::new(),
        mentions: FxHashMap::default(),
        called: BTreeSet::new(),
    };
    modules.iter().for_each(|module| survey.block(&module.body));
    survey.sites.iter().filter_map(|site| survey.gap(site)).collect()
}

#[derive(Clone, Copy, Default)]
struct Context {
    /// In a function that start-up is not known to call.
    is_deferred: bool,
    /// The code carries on if an import here fails.
    is_optional: bool,
    /// In a `try` that catches everything, which says less than one that names the failure.
    is_caught: bool,
    is_for_types: bool,
}

struct Site<'p> {
    specifier: String,
    /// The names that it binds. With none, it is imported for all that it holds or does.
    names: Vec<&'p str>,
    span: Span,
    context: Context,
}

struct Mention {
    span: Span,
    is_member: bool,
    is_deferred: bool,
}

struct Survey<'p> {
    program: &'p Program<'p>,
    running: &'p Running<'p>,
    here: Context,
    sites: Vec<Site<'p>>,
    mentions: FxHashMap<&'p str, Vec<Mention>>,
    /// The names that are called, or whose members are, with more than constants.
    called: BTreeSet<(FileId, &'p str)>,
}

impl<'p> Survey<'p> {
    fn gap(&self, site: &Site) -> Option<Gap> {
        let module = self.program.module(site.span.file)?;
        let (mut tools, mut starts, mut is_used) = (BTreeSet::new(), false, site.names.is_empty());
        if site.names.is_empty() {
            (tools, starts) = (self.running.tools_at(site.span), !site.context.is_deferred);
        }
        let mentions = |name: &str| self.mentions.get(name).into_iter().flatten();
        for &name in &site.names {
            for mention in mentions(name).filter(|it| it.span.file == module.file && !it.is_member)
            {
                tools.extend(self.running.tools_at(mention.span));
                (starts, is_used) = (starts || !mention.is_deferred, true);
            }
            let exported = module.exports.iter().filter(|(_, local)| **local == *name);
            let public = (module.language == Language::Python).then_some(name);
            for name in exported.map(|(exported, _)| &**exported).chain(public) {
                for mention in mentions(name).filter(|it| it.span.file != module.file) {
                    tools.extend(self.running.tools_at(mention.span));
                    is_used = true;
                }
            }
        }
        let Context { is_optional, is_caught, is_for_types, .. } = site.context;
        let is_optional = is_optional || is_caught && self.running.tools_at(site.span).is_empty();
        let takes_operands =
            site.names.iter().any(|name| self.called.contains(&(module.file, name)));
        let weight = match module.language {
            _ if is_for_types || is_version_file(&site.specifier) && !takes_operands => {
                Weight::Remark
            }
            // The compiler drops an import of which no name is used as a value.
            Language::TypeScript if !is_used => Weight::Remark,
            _ if is_optional && tools.is_empty() && !starts => Weight::Remark,
            _ if is_optional => Weight::Open,
            // A package that is imported is used, under a name that we cannot know.
            Language::Go if !is_used => Weight::Blocking,
            _ => Weight::blocking_if(starts || !tools.is_empty(), Weight::Open),
        };
        let reason = format!("imports `{}`, which is not among the files read", site.specifier);
        Some(Gap::at(self.program.sources, site.span, weight, reason, REMEDY).for_tools(tools))
    }

    fn is_missing(&self, from: FileId, specifier: &str) -> bool {
        let is_dotted = self.program.sources[from].language == Some(Language::Python);
        (is_dotted || could_run(specifier))
            && self.program.resolve(from, specifier) == Resolution::Missing
    }

    fn import(&mut self, import: &'p Import) {
        let Import { specifier, binds, span } = import;
        let text = self.program.sources.text(*span);
        let is_typed = ["import type ", "export type "].iter().any(|it| text.starts_with(it));
        let context = Context { is_for_types: self.here.is_for_types || is_typed, ..self.here };
        let is_python = self.program.sources[span.file].language == Some(Language::Python);
        let bound = |binding: &'p Binding| match binding {
            Binding::Member { local, .. } | Binding::Module(local) => Some(&**local),
            Binding::Implicit if is_python => specifier.split('.').next(),
            Binding::Implicit => specifier.rsplit('/').next(),
            Binding::All => None,
        };
        if self.is_missing(span.file, specifier) {
            let (specifier, names) =
                (specifier.to_string(), binds.iter().filter_map(bound).collect());
            return self.sites.push(Site { specifier, names, span: *span, context });
        }
        for binding in binds.iter().filter(|_| is_python) {
            let Binding::Member { member, local } = binding else { continue };
            let dot = if specifier.ends_with('.') { "" } else { "." };
            let submodule = format!("{specifier}{dot}{member}");
            if self.is_missing(span.file, &submodule) && !self.may_define(import, member) {
                self.sites.push(Site {
                    specifier: submodule,
                    names: vec![local],
                    span: *span,
                    context,
                });
            }
        }
    }

    /// Whether the `b` of Python's `from a import b` can be a mere attribute.
    fn may_define(&self, import: &Import, member: &str) -> bool {
        let Resolution::File(file) = self.program.resolve(import.span.file, &import.specifier)
        else {
            return false;
        };
        let source = &self.program.sources[file];
        let signs = [member, "import *", "__getattr__", "globals()", "sys.modules"];
        !source.path.ends_with("__init__.py")
            || file != import.span.file && signs.iter().any(|sign| source.text.contains(sign))
    }

    fn within(&mut self, context: Context, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.here, context);
        visit(self);
        self.here = outer;
    }
}

impl<'p> Visitor<'p> for Survey<'p> {
    fn statement(&mut self, statement: &'p Stmt) {
        match statement {
            Stmt::Import(import) => self.import(import),
            Stmt::Try { body, catches, otherwise, finally } => {
                let catches_any = |names: &str, catch: &Catch| {
                    let mut types = catch.types.iter().filter_map(last_name);
                    types.any(|name| has_word(names, name))
                };
                let mut context = self.here;
                for catch in catches {
                    context.is_optional |= catches_any("ImportError ModuleNotFoundError", catch);
                    context.is_caught |= catch.types.is_empty() || catches_any("Exception", catch);
                }
                self.within(context, |survey| survey.block(body));
                let rest = catches.iter().map(|catch| &catch.body).chain([otherwise, finally]);
                rest.for_each(|block| self.block(block));
            }
            Stmt::If { arms, otherwise }
                if let [(condition, body)] = &arms[..]
                    && last_name(condition) == Some("TYPE_CHECKING") =>
            {
                self.within(Context { is_for_types: true, ..self.here }, |it| it.block(body));
                self.block(otherwise);
            }
            _ => within_statement(self, statement),
        }
    }

    fn expr(&mut self, expr: &'p Expr) {
        let span = expr.span;
        if let Some(name) = last_name(expr) {
            let is_member = matches!(expr.kind, ExprKind::Member(..));
            let mention = Mention { span, is_member, is_deferred: self.here.is_deferred };
            self.mentions.entry(name).or_default().push(mention);
        }
        if let ExprKind::Call { callee, args, .. } = &expr.kind
            && args
                .iter()
                .any(|it| !matches!(it.value().kind, ExprKind::Str(_) | ExprKind::Number(_)))
        {
            let owner = if let ExprKind::Member(owner, _) = &callee.kind { owner } else { callee };
            self.called.extend(last_name(owner).map(|name| (span.file, name)));
        }
        if let ExprKind::Call { args, .. } = &expr.kind
            && let Some(Arg::Plain(Expr { kind: ExprKind::Str(specifier), .. })) = args.first()
            && self.program.module(span.file).is_some_and(|it| it.specifiers.contains(specifier))
            && self.is_missing(span.file, specifier)
        {
            let (specifier, context) = (specifier.to_string(), self.here);
            self.sites.push(Site { specifier, names: Vec::new(), span, context });
        }
        within_expr(self, expr);
    }

    fn function(&mut self, function: &'p Arc<Function>) {
        let context =
            Context { is_deferred: !self.running.sets_up(function), ..Context::default() };
        self.within(context, |survey| within_function(survey, function));
    }
}

fn last_name(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Name(name) | ExprKind::Member(_, name) => Some(name),
        _ => None,
    }
}

fn is_version_file(specifier: &str) -> bool {
    let mut parts = specifier.rsplit(['/', '.']);
    let name = parts.find(|part| !has_word("js mjs cjs ts generated gen", part));
    name.is_some_and(|name| has_word(VERSION_FILES, name))
}
