//! Runs a root, and then every function that it left with a library.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::counters::Counters;
use super::watch::{self, Callback};
use super::{journal, values};
use crate::eval::domain::{Args, Closure, Lib, ObjId, Object, ObjectKind, Value};
use crate::eval::limits;
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::conduct::{Act, Deed, Occasion, Prompt, Trigger};
use crate::link::triggers::{Code, Root};
use crate::load::has_word;
use crate::models::conduct::CALLS;
use crate::models::{Builtin, Computation, FunctionOp, Model};
use crate::source::{Language, SourceFile, Span};

pub fn run_root(cx: &mut Cx, root: &Root) {
    cx.host.watch.arguments = root.arguments.clone();
    let steps = match root.occasion.trigger {
        Trigger::Start => limits::UNPROMPTED_START_STEPS,
        _ => limits::UNPROMPTED_SCRIPT_STEPS,
    };
    let span = root.span;
    piece(cx, &root.occasion, steps, |cx| match &root.code {
        Code::Main(file, function) => {
            cx.set_main_file(*file);
            let module = cx.load(*file);
            if let Some(name) = function.as_deref().or(cx.lang().entry_function) {
                let main = name.split('.').try_fold(module, |it, name| cx.member(&it, name, span));
                if let Some(main) = main.ok().filter(Value::is_callable) {
                    let _ = cx.call(&main, Args::default(), span);
                }
            }
        }
        Code::Import(file, names) => {
            let module = cx.load(*file);
            call_named(cx, &module, names, span);
            if root.occasion.trigger == Trigger::Start && cx.host.watch.handlers.is_empty() {
                take_exports(cx, &module, root);
            }
        }
        Code::Inline(language, text) => run_text(cx, Some(*language), text, span),
        Code::Shell(_) | Code::ShellScript(_) => {}
    });
    run_callbacks(cx, root);
}

/// Runs under a budget of its own.
fn piece<'p>(cx: &mut Cx<'p>, occasion: &Occasion, steps: u64, run: impl FnOnce(&mut Cx<'p>)) {
    cx.host.watch.occasion = occasion.clone();
    let (spent, first) = (cx.steps_spent(), cx.host.registry.deferred.len());
    cx.set_up(steps, 0, |cx| {
        run(cx);
        take_listeners(cx, first);
    });
    cx.host.watch.journal.steps += cx.steps_spent() - spent;
    let omissions = std::mem::take(cx.omissions_mut());
    // A handler has been traced in full, and is only glanced at here.
    if occasion.prompt == Prompt::Nobody
        && !(omissions.cuts.is_empty()
            && omissions.partial.is_empty()
            && omissions.left_out.is_empty())
    {
        cx.host.watch.journal.occasion = occasion.clone();
        cx.host.watch.journal.cut();
    }
    for (_, task) in cx.take_background_tasks(|_| true) {
        if let Some(occasion) = cx.host.watch.tasks.get(&task.span).cloned() {
            let (function, data, span) = (task.callee, Value::Nil, task.span);
            cx.host.watch.callbacks.push_back(Callback { function, data, span, occasion });
        }
    }
}

fn run_callbacks(cx: &mut Cx, root: &Root) {
    let (mut runs, mut prompted_steps) = (FxHashMap::<(Span, Span), u32>::default(), 0);
    while let Some(Callback { function, data, span, occasion }) =
        cx.host.watch.callbacks.pop_front()
    {
        let Some(closure) = cx.unwrapped(&function) else { continue };
        let code = closure.code.span;
        let count = runs.entry((code, span)).or_default();
        *count += 1;
        let is_prompted = occasion.prompt != Prompt::Nobody;
        let most = if code_is_handler(&occasion, code) {
            limits::CALLBACKS as u32
        } else {
            limits::IDLE_CALLBACK_RUNS
        };
        if *count > most || is_prompted && prompted_steps > limits::PROMPTED_STEPS.1 {
            continue;
        } else if cx.host.watch.journal.steps > limits::UNPROMPTED_STEPS {
            cx.host.watch.journal.occasion = root.occasion.clone();
            cx.host.watch.callbacks.clear();
            return cx.host.watch.journal.cut();
        }
        let (spent, sdk_calls) = (cx.steps_spent(), cx.host.watch.sdk_calls);
        let earlier = (occasion.prompt == Prompt::User)
            .then(|| std::mem::take(&mut cx.host.watch.journal.acts));
        let steps =
            if is_prompted { limits::PROMPTED_STEPS.0 } else { limits::UNPROMPTED_START_STEPS };
        piece(cx, &occasion, steps, |cx| {
            let counters = Counters::around(cx, &closure);
            let call = |cx: &mut Cx| {
                let args = if data.is_nil() { Args::default() } else { Args::all(data.clone()) };
                match code_is_handler(&occasion, code) {
                    true => run_handler(cx, &function, code),
                    false => _ = cx.perhaps(|cx| cx.call(&function, args, span)),
                }
            };
            call(cx);
            if counters.forget_changed(cx) {
                call(cx);
            }
        });
        prompted_steps += if is_prompted { cx.steps_spent() - spent } else { 0 };
        // What is done by a command that goes on to serve is done unasked.
        if let Some(earlier) = earlier {
            let serves = cx.host.watch.sdk_calls > sdk_calls;
            let prompt = if serves { root.occasion.prompt } else { Prompt::User };
            let own = std::mem::replace(&mut cx.host.watch.journal.acts, earlier).into_iter();
            let own = own.map(|it| Act { occasion: Occasion { prompt, ..it.occasion }, ..it });
            cx.host.watch.journal.acts.extend(own);
        }
    }
}

fn code_is_handler(occasion: &Occasion, code: Span) -> bool {
    occasion.prompt == Prompt::Handler(code)
}

fn run_handler(cx: &mut Cx, handler: &Value, span: Span) {
    let input = natives::from_origin(Origin::Argument(String::new()));
    let args = Args { more_named: Some(input.clone()), ..Args::all(input) };
    let Some(result) = cx.perhaps(|cx| cx.call(handler, args, span)) else { return };
    let mut returned = vec![result.clone()];
    // An SDK's own kinds of result hold what they were made from.
    values::visit(cx, [("", &result)].into_iter(), &mut |_, value| {
        let made = value.as_lib().filter(|it| is_sdk(cx, it));
        returned.extend(made.into_iter().flat_map(|it| it.args.values().cloned()));
    });
    let mut origins = values::origins_in(cx, &returned);
    origins.retain(|it| matches!(it, Origin::File(_) | Origin::Watched(_)));
    if !origins.is_empty() {
        watch::journal_at(cx, span).note(Deed::Return(origins));
    }
}

pub fn is_sdk(cx: &Cx, lib: &Lib) -> bool {
    let module = cx.module_of(lib);
    cx.host.watch.sdks.iter().any(|it| it == module)
}

/// Before a call of a library, which may start a timer or a thread.
pub fn note_call(cx: &mut Cx, call: &Call) {
    cx.host.watch.sdk_calls += u32::from(is_sdk(cx, call.callee));
    let starts_task = |model: &&Model| {
        matches!(model.result, Some(Computation::Calls { .. }))
            || model.builtin() == Some(Builtin::Function(FunctionOp::Later))
    };
    let is_task = || cx.models_of(call.callee).iter().any(starts_task);
    if call.args.values().any(Value::is_callable) && is_task() {
        let occasion = watch::occasion(cx);
        cx.host.watch.tasks.insert(call.span, occasion);
    }
}

/// Takes the functions that a library has just been given. They get the `answer`, if there is one.
pub fn take_callbacks(cx: &mut Cx, first: usize, callee: &Lib, answer: Option<Value>) {
    if cx.host.registry.deferred.len() <= first {
        return;
    }
    let libraries = CALLS.libraries.get(&cx.lang().family);
    let is_prompted = answer.is_none()
        && libraries.is_some_and(|it| has_word(&it.prompted, cx.module_of(callee)));
    // What a server is made with, such as its lifespan, is run as it starts.
    let registers = is_sdk(cx, callee)
        && (cx.apis().is_on_instance(callee.api) || !cx.lang().keyword_arguments);
    take(cx, first, answer, |is_handler, code| match () {
        () if is_handler || registers => Some(Prompt::Handler(code)),
        () => is_prompted.then_some(Prompt::User),
    });
}

/// The same for a receiver of which nothing is known.
pub fn take_listeners(cx: &mut Cx, first: usize) {
    take(cx, first, None, |is_handler, code| is_handler.then_some(Prompt::Handler(code)));
}

fn take(
    cx: &mut Cx,
    first: usize,
    answer: Option<Value>,
    prompt_of: impl Fn(bool, Span) -> Option<Prompt>,
) {
    let deferred = &mut cx.host.registry.deferred;
    for (function, data, span) in deferred.split_off(first.min(deferred.len())) {
        let Some(code) = cx.unwrapped(&function).map(|it| it.code.span) else { continue };
        let (mut occasion, data) = (watch::occasion(cx), answer.clone().unwrap_or(data));
        let is_serving = matches!(occasion.prompt, Prompt::Handler(_) | Prompt::Importer);
        let watch = &mut cx.host.watch;
        // A command stays one when it is handed on, as to the group that lists it.
        let as_before = watch.prompted.contains(&code).then_some(Prompt::User);
        let as_before = as_before.filter(|_| !watch.tasks.contains_key(&span));
        let prompt =
            prompt_of(watch.handlers.contains(&code), code).or(as_before).filter(|_| !is_serving);
        if prompt == Some(Prompt::User) {
            watch.prompted.insert(code);
        }
        occasion.prompt = prompt.unwrap_or(occasion.prompt);
        // Data that arrives may settle a promise, which the code that follows waits for. The
        // callback is run again later, when the variables that it uses have been set.
        let has_data =
            data.origins().iter().any(|it| matches!(it, Origin::Watched(_) | Origin::File(_)));
        if prompt.is_none() && has_data {
            cx.perhaps(|cx| cx.call(&function, Args::all(data.clone()), span));
        }
        cx.host.watch.callbacks.push_back(Callback { function, data, span, occasion });
    }
}

/// `cmdclass` gives the classes that run in place of the usual steps.
pub fn run_install_steps(cx: &mut Cx, call: &Call) {
    let Some(steps) = call.args.keyword("cmdclass") else { return };
    for entry in cx.entries(steps) {
        let [name, class] = [0, 1].map(|at| cx.element_at(&entry.value, at));
        if name.as_str().is_none_or(|name| has_word(&CALLS.install_steps, name)) {
            for class in class.alternatives().filter_map(Value::as_obj) {
                call_methods(cx, class, &CALLS.install_steps, call.span);
            }
        }
    }
}

/// A library is installed to be called, so its functions and methods are glanced at.
fn take_exports(cx: &mut Cx, module: &Value, root: &Root) {
    let module = &module.as_obj().and_then(|it| cx.commonjs_exports(it)).unwrap_or(module.clone());
    let mut exports = cx.entry_parts(module, 1);
    exports.truncate(limits::EXPORTS);
    let occasion = Occasion { prompt: Prompt::Importer, ..root.occasion.clone() };
    let data = natives::from_origin(Origin::Argument(String::new()));
    for export in exports.iter().map(|it| &it.value).chain([module]) {
        let class = export.as_obj().filter(|it| cx.heap().is_class(*it));
        let functions =
            class.map_or_else(|| vec![export.clone()], |it| methods_of(cx, it, root.span));
        for function in functions {
            let (data, span, occasion) = (data.clone(), root.span, occasion.clone());
            cx.host.watch.callbacks.push_back(Callback { function, data, span, occasion });
        }
    }
}

/// A class's own, bound to one instance of which nothing is known.
fn methods_of(cx: &mut Cx, class: ObjId, span: Span) -> Vec<Value> {
    let blank = Object { class: Some(class), fallback: Some(Value::unknown()), ..Object::at(span) };
    let this = Value::Obj(cx.heap_mut().add(blank));
    let bound = |field: &Value| {
        let Value::Func(method) = field else { return None };
        Some(Value::from(Closure { this: Some(this.clone()), ..Closure::clone(method) }))
    };
    cx.heap()[class].fields.values().filter_map(bound).take(limits::EXPORTS).collect()
}

/// Calls a module's functions of these names, and such methods of its classes.
fn call_named(cx: &mut Cx, module: &Value, names: &str, span: Span) {
    let Some(module) = module.as_obj().filter(|_| !names.is_empty()) else { return };
    for (name, value) in cx.heap()[module].fields.clone() {
        if let Some(class) = value.as_obj() {
            call_methods(cx, class, names, span);
        } else if value.is_callable() && has_word(names, &name) {
            cx.perhaps(|cx| cx.call(&value, Args::all(Value::unknown()), span));
        }
    }
}

fn call_methods(cx: &mut Cx, class: ObjId, names: &str, span: Span) {
    if !cx.heap().is_class(class) {
        return;
    }
    let instance = cx.example_of(class, span);
    for name in names.split_whitespace() {
        if cx.inherited(class, name).is_some_and(|it| matches!(it, Value::Func(_))) {
            cx.perhaps(|cx| {
                natives::call_method(cx, &instance, name, Args::all(Value::unknown()), span)
            });
        }
    }
}

/// Runs text as code, in the language of the file that runs it unless another is given.
pub fn run_text(cx: &mut Cx, language: Option<Language>, text: &str, span: Span) {
    let (span, source) = (cx.host.watch.in_source(span), &cx.program().sources[span.file]);
    let inline = &cx.host.watch.inline;
    let of_file = || inline.iter().filter(|it| it.1.file == span.file);
    let language = language.or_else(|| Some(of_file().next_back()?.2.language)).or(source.language);
    let start = of_file().map(|it| it.0.end as usize).max().unwrap_or(source.text.len());
    let Some(language) = language.filter(|_| !text.contains(journal::is_hole)) else { return };
    if inline.len() >= limits::INLINE_SCRIPTS {
        return watch::journal_at(cx, span).cut();
    }
    // The padding gives it spans that no other code of the file has.
    let padded = format!("{}\n{text}\n", " ".repeat(start));
    cx.charge(padded.len() / 64);
    let range = start as u32..padded.len() as u32;
    let file = SourceFile::new(String::new(), padded, Some(language));
    let module = Rc::new(crate::lang::lower(span.file, &file, language));
    cx.host.watch.inline.push((range, span, module.clone()));
    let outer = cx.scope();
    let scope = cx.heap_mut().add_scope(ObjectKind::Scope, Some(outer));
    cx.heap_mut().capture(scope);
    for statement in &module.body {
        cx.perhaps(|cx| cx.in_scope(scope, |cx| cx.statement(statement)));
    }
}
