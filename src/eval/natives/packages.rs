//! A package as a folder: its path, and the modules in it.

use super::{Call, shipped};
use crate::eval::domain::Value;
use crate::eval::limits;
use crate::eval::rooms::Cx;

const PACKAGE_FILE: &str = "/__init__.py";

/// The folder of a package, which is given by its name.
pub fn package_folder(package: &Value) -> Value {
    let folder = match package.as_str().filter(|name| !name.starts_with(['%', '_'])) {
        Some(name) => format!("/{}", name.replace('.', "/")),
        None => String::new(),
    };
    Value::concat([Value::unknown(), Value::str(&folder)])
}

/// The modules in the given folder, or else beside the caller, each as (finder, name, is a package).
pub fn submodules(cx: &mut Cx, call: &Call) -> Value {
    let (program, span) = (cx.program(), call.span);
    let path = call.args.keyword("path").cloned().unwrap_or_else(|| call.args.at(0));
    let tail = shipped::known_tail(&cx.any_element(&path).content());
    let package =
        tail.and_then(|tail| shipped::module_at(cx, &format!("/{tail}{PACKAGE_FILE}"), span.file));
    let beside = package.unwrap_or(span.file);
    let folder = program.sources[beside].path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let prefix = match call.args.keyword("prefix").cloned().unwrap_or_else(|| call.args.at(1)) {
        // A module's `__name__` is only a number for its file.
        Value::Str(name) if name.starts_with('%') => Value::str(&dotted_prefix(cx, folder)),
        given => given,
    };
    let is_deep = cx.name_of(call.callee).starts_with("walk") && package.is_some();
    let mut rows = Vec::new();
    for file in program.own_files().iter().filter(|file| **file != beside) {
        let path = program.sources[*file].path.as_str();
        let below = path.strip_prefix(folder).and_then(|it| it.strip_prefix('/'));
        let Some(below) = below.or(folder.is_empty().then_some(path)) else { continue };
        let name = below.strip_suffix(PACKAGE_FILE).or(below.strip_suffix(".py"));
        let is_listed = |name: &&str| !name.starts_with("__") && (is_deep || !name.contains('/'));
        let Some(name) = name.filter(is_listed).filter(|_| rows.len() < limits::SHIPPED_FILES)
        else {
            continue;
        };
        let name = Value::concat([prefix.clone(), Value::str(&name.replace('/', "."))]);
        let is_package = Value::Bool(below.ends_with(PACKAGE_FILE));
        let row = cx.list_of([Value::unknown(), name.clone(), is_package.clone()]);
        if let Value::Obj(id) = row {
            cx.heap_mut()
                .edit(id)
                .fields
                .extend([("name".into(), name), ("ispkg".into(), is_package)]);
        }
        rows.push(row);
    }
    cx.list_of(rows)
}

/// The names of the packages that end in this folder, each with a dot after it.
fn dotted_prefix(cx: &Cx, folder: &str) -> String {
    let folders = std::iter::successors(Some(folder), |it| Some(it.rsplit_once('/')?.0));
    let is_package =
        |it: &&str| cx.program().sources.find(&format!("{it}{PACKAGE_FILE}")).is_some();
    let names = folders.take_while(is_package).filter_map(|it| it.rsplit('/').next());
    names.fold(String::new(), |rest, name| format!("{name}.{rest}"))
}
