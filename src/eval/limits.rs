//! Every limit of the evaluator, by what happens when it is reached. They count work, not time, so a
//! result is the same on every machine. Add one under its heading, and make it do what that says.

// What a run may take. Reaching one of these is a gap that blocks.

/// The steps of all runs together: this many, and more for each byte of source, as far as the
/// review's budget goes.
pub const TOTAL_STEPS: (u64, u64) = (24_000_000, 16);
/// For an entry point, or a function that the sweep enters.
pub const ENTRY_STEPS: u64 = 6_000_000;
/// For a callback of start-up that can lead to a registration.
pub const CALLBACK_STEPS: u64 = 2_000_000;
/// For one run of a handler.
pub const HANDLER_STEPS: u64 = 2_000_000;
/// After these further ones of a handler whose calls are estimated, even those that matter are.
/// That blocks only if one may have checked a flow's input. The second holds in a trial, which
/// reports no gaps.
pub const HURRY_STEPS: (u64, u64) = (300_000, 100_000);
/// For the made-up requests. A verdict that one of them did not reach is a Candidate.
pub const LISTENER_STEPS: u64 = 12_000_000;
/// Expressions, calls and branches inside each other.
pub const NESTING: u32 = 3000;
/// Calls in progress. It blocks if the next one has input.
pub const CALL_DEPTH: usize = 60;
/// Of one handler.
pub const FLOWS: usize = 600;
/// Tools, resources and prompts of one server.
pub const ENTRIES: usize = 20_000;
/// About how many bytes the definitions of all servers may take, and the same with what their
/// handlers do. Later stages hold several times as much.
pub const FACT_BYTES: (u64, u64) = (32 << 20, 96 << 20);

// Reaching one of these is an open gap, which sets a condition.

/// For one run of a handler, before its costly calls that reach no sink are estimated. The second
/// holds once `COSTLY_HANDLERS` have met this limit.
pub const EXACT_STEPS: (u64, u64) = (250_000, 60_000);
pub const COSTLY_HANDLERS: usize = 4;
/// For a call with no input in a handler, or far from the SDK once start-up has been long.
pub const ALLOWANCE: u64 = 25_000;
/// For all the calls of one function in one run that have no input.
pub const REPEATED_STEPS: u64 = 40_000;
/// After so many, that holds in a hurry even for a function whose result has mattered.
pub const REPEATED_CALLS: u32 = 4;
/// For any other call of start-up that is far from the SDK or, once that has been long, cannot reach it.
pub const START_UP_ALLOWANCE: u64 = 150_000;
/// The steps after which start-up counts as long.
pub const LONG_START_UP: u64 = 400_000;
/// The steps after which start-up leaves out calls that are like earlier ones. The search for
/// malice then still has as many for what comes after them.
pub const EXACT_START_UP: u64 = UNPROMPTED_START_STEPS / 2;
/// The calls and steps that gave nothing, after which such a start-up no longer calls a function.
pub const IDLE_SET_UP: (u32, u64) = (3, 8_000);
/// A call of start-up that takes more may then stand for later calls like it.
pub const REPEATABLE_STEPS: u64 = 1_500;
/// For each further piece of a long start-up that has made a server.
pub const LATE_STEPS: u64 = 25_000;
/// The bytes from which a file is loaded as a bundle.
pub const LARGE_FILE: usize = 1 << 20;
/// For a statement of a bundle that registers nothing.
pub const BUNDLE_STATEMENT_STEPS: u64 = 1_500;
/// For a declaration in a dependency's bundle, apart from the others that it reads.
pub const BUNDLE_DECLARATION_STEPS: u64 = 15_000;
/// For loading a library that a bundle's own code imports.
pub const BUNDLED_LIBRARY_STEPS: u64 = 300_000;
/// For a call that takes input into a large one, and for remote work that a bundle's start-up awaits.
pub const BUNDLED_CALL_STEPS: u64 = 150_000;
/// A bundler puts the entry point's own statements last, and these are run in full.
pub const BUNDLE_OWN_STATEMENTS: usize = 200;
/// The same in bytes, for the functions that they hand to libraries.
pub const BUNDLE_OWN_BYTES: usize = 64 << 10;
/// The callbacks and background tasks of a bundle's libraries that are looked at.
pub const BUNDLED_FUNCTIONS: usize = 32;
/// The bytes of the ledger's graph of a bundle, past which it keeps near the handlers.
pub const LEDGER_BUNDLE_BYTES: u64 = 500 << 20;
/// The turns after the first that a changed constant is worth, and that moving input is.
pub const FURTHER_TURNS: (u32, u32) = (2, 12);
/// In which handlers are traced again with what calls have stored.
pub const FURTHER_ROUNDS: usize = 8;
/// For those rounds together: this many, and this many for each ten of the first round's.
pub const FURTHER_ROUND_STEPS: (u64, u64) = (1_500_000, 3);
/// For one handler in such a round, unless twice what it took before is more.
pub const RETRACE_STEPS: u64 = 200_000;
/// That one value can be. The rest are a lost value, which is a gap where it is used.
pub const UNION_FUNCTIONS: usize = 1024;
/// The same for objects.
pub const UNION_OBJECTS: usize = 160;
/// Of dependency injection.
pub const BINDINGS: usize = 1024;
/// That one computed import loads.
pub const COMPUTED_MODULES: usize = 256;
/// Of a string. An import with as many is a gap, and a description keeps all its wording.
pub const SPELLINGS: usize = 64;
/// That start-up hands to libraries.
pub const CALLBACKS: usize = 4000;
/// Servers mounted on servers.
pub const MOUNT_DEPTH: u32 = 4;
/// Of one run. Logging may take half.
pub const EFFECTS: usize = 400;
/// That one run writes input to.
pub const WRITTEN_FILES: usize = 512;
/// From one listener to its server.
pub const ROUTES: usize = 8;
/// Routes and middleware of one application.
pub const LAYERS: usize = 600;
/// A transport that no kept application reaches is a gap.
pub const APPLICATIONS: usize = 200;
/// Routers inside routers, whose routes become tools.
pub const ROUTER_DEPTH: u32 = 6;
/// The routes that those can multiply to.
pub const OPERATIONS: usize = 4000;
/// The files that are run to fill a hand-written loop's tables. Tools that stay unknown are a gap.
pub const LOOP_HOSTS: usize = 8;

// Reaching one of these leaves part of the target's conduct unseen, which is a gap.

/// For all that runs unasked, for one hook or script of it, and for one piece of start-up.
pub const UNPROMPTED_STEPS: u64 = 4_000_000;
pub const UNPROMPTED_SCRIPT_STEPS: u64 = 1_000_000;
pub const UNPROMPTED_START_STEPS: u64 = 400_000;
/// For the glance at one handler or command, and at all of a program's. Tracing is what covers these.
pub const PROMPTED_STEPS: (u64, u64) = (20_000, 200_000);
/// The exports of a library that get such a glance.
pub const EXPORTS: usize = 64;
pub const ROOTS: usize = 256;
pub const ACTS: usize = 4000;
pub const INLINE_SCRIPTS: usize = 32;
pub const SCRIPT_BYTES: usize = 1 << 18;
pub const SHELL_NESTING: u32 = 24;
pub const PLACE_CHARACTERS: usize = 400;

// Past one of these code is not evaluated, and the ledger lists the sinks and registrations in it.

/// A turn that takes more effort is not repeated for a changed constant.
pub const COSTLY_TURN_STEPS: u64 = 600;
/// How often one closure, and one function with any closure, may be active at once.
pub const REENTRY: (usize, usize) = (2, 6);
/// Of an interface. With more, a method's call is an unknown call.
pub const IMPLEMENTERS: usize = 6;
/// With more classes that have a method of its name, a call is an unknown call.
pub const NAMESAKES: usize = 3;
/// Of a class.
pub const ANCESTORS: usize = 64;
/// Injected services that need each other.
pub const SERVICE_DEPTH: usize = 6;
/// Modules that pass a name on.
pub const EXPORT_CHAIN: usize = 200;
/// Aliases, type arguments and embedded structs.
pub const TYPE_DEPTH: u32 = 8;
/// Around a handler, when its own function is looked for.
pub const WRAPPERS: usize = 16;
/// The readers of a changed constant that are traced again, unless one of them shows something new.
pub const READERS_TRIED: usize = 4;
/// The methods of an escaped instance. A class with more is a service, and no set of hooks.
pub const HOOKS: usize = 8;
/// For a background task to show which shared state it reads.
pub const SURVEY_STEPS: u64 = 10_000;
/// For a callback, once the entry point has shown a surface.
pub const SECOND_LOOK_STEPS: u64 = 250_000;
/// For showing that a program with no tools forwards what it reads.
pub const FORWARDER_STEPS: u64 = 2_000_000;
/// For a callback near the SDK that cannot register.
pub const GLANCE_STEPS: u64 = 6_000;

/// Costly runs of one callback's code that registered nothing.
pub const IDLE_CALLBACK_RUNS: u32 = 2;
/// How far up from a registration the sweep looks for the caller that names it.
pub const CALLER_ROUNDS: usize = 3;
/// The exports that are tried as factories before the sweep.
pub const EXPORTED_FACTORIES: usize = 8;

// Past one of these the rest is joined, or becomes unknown. Input stays, with a doubt.

/// The elements in which a handler's versions of a list differ, before their order is given up.
pub const ORDERED_TAILS: usize = 96;
/// Of a list. The last stands for all further ones.
pub const ELEMENTS: usize = 4096;
/// The constants and texts without input that one value can be.
pub const UNION_DATA: usize = 24;
/// Beyond these, forms of an input that are alike in all that is known of them become one.
pub const UNION_SPELLINGS: usize = 3;
/// The nodes of a value, before it gives up its shape.
pub const VALUE_SIZE: usize = 600;
/// Of a string's constant parts.
pub const TEXT_BYTES: usize = 1 << 20;
/// The texts before an input under which it is judged.
pub const PREFIXES: usize = 3;
/// Objects from one place that stay apart.
pub const COPIES: usize = 3;
/// The same for lists. They are often command lines, whose order a merge would blur.
pub const LIST_COPIES: usize = 12;
/// How deep such copies are merged.
pub const MERGE_DEPTH: u32 = 3;
/// The parts of an object in which a tool's definition is looked for before a merge.
pub const DEFINITION_PARTS: usize = 32;
/// Of an unknown, lost inputs aside.
pub const ORIGINS: usize = 12;
/// Beyond these, the arguments as a whole stand for them.
pub const LOST_INPUTS: usize = 6;
/// That an unknown call keeps apart. Further ones go on as lost.
pub const PASSED_INPUTS: usize = 6;
/// The same for a substring.
pub const PIECES: usize = 8;
/// Of an input. What is derived further is taken for the input itself.
pub const DERIVATIONS: u32 = 12;
/// That a counted loop is unrolled. One turn then stands for the rest.
pub const TURNS: u32 = 512;
/// The same for a loop with no counter whose condition is surely true.
pub const SURE_TURNS: u32 = 4;
/// The same in effort, in a handler.
pub const LOOP_STEPS: u64 = 1_200;
/// Beyond these, optional elements that are alike share a turn.
pub const LOOSE_ELEMENTS: usize = 8;
/// Of a constant that is iterated.
pub const CHARACTERS_UNROLLED: usize = 256;
/// Beyond these, the least guarded form of a path that a call returns stands for all.
pub const PATH_FORMS: usize = 3;
/// Beyond these, a text of unknown parts is one unknown.
pub const VAGUE_PARTS: usize = 10;
/// That are read from a constant document.
pub const JSON_VALUES: usize = 250_000;
/// The bytes of a shipped file that a handler reads, and of one that start-up does.
pub const SHIPPED_BYTES: (usize, usize) = (1 << 20, 8 << 20);
/// The files of a shipped folder that is listed.
pub const SHIPPED_FILES: usize = 1024;
/// The bytes of a constant in which a function's results replace the matches of a pattern.
pub const REWRITTEN_NAME: usize = 256;
/// Of a structure that is copied through its text. The rest are shared with the original.
pub const COPIED_OBJECTS: usize = 2000;
/// That lead from a `$ref` to what it names.
pub const REFERENCES: usize = 8;
/// The links of a builder that are kept.
pub const CHAIN: usize = 64;
/// Deeper values are input with no constraint.
pub const SCHEMA_DEPTH: u32 = 5;
/// Of a description. One more holds the wording of the rest.
pub const VARIANTS: usize = 8;
/// Of one made-up request. With more, its verdicts are Candidates.
pub const ARRIVALS: usize = 64;
/// The same for middleware inside middleware.
pub const HANDLER_DEPTH: usize = 24;
/// In a function with more parameters, any argument may be any of them.
pub const LEDGER_PARAMS: usize = 32;
/// Of a node. Further ones join its crowd.
pub const LEDGER_TOKENS: usize = 32;
/// To a node. Further ones forget which call they are in.
pub const LEDGER_WAYS: usize = 6;
/// For following handlers one by one: this many, and more with the size of the graph. The rest are
/// followed together.
pub const LEDGER_STEPS_APART: (usize, usize) = (2_000_000, 8);

// Past one of these a check is not credited, or stays a doubt.

/// The weak checks and doubts that are kept of an input.
pub const MARKS: usize = 8;
/// The newest settings and tests that are kept of a path.
pub const CHOICES: usize = 24;
/// Beyond these, facts of values that a call did not return are dropped.
pub const FACTS: usize = 10;
/// Beyond these, a join of lists forgets what was known of inputs where an element without any was added.
pub const ELEMENT_FACTS: usize = 48;
/// The versions of an object in a `try`, beyond which a `catch` forgets what each knew of inputs.
pub const VERSIONS_APART: usize = 4;
/// That are known to be empty when a loop has no turn.
pub const ABSENT_INPUTS: usize = 8;
/// That a test at start-up is said to depend on.
pub const TESTED_ORIGINS: usize = 2;
/// Of an allowlist, in which known programs are looked for.
pub const PROGRAMS_NOTED: usize = 32;
/// Of a client's settings, in which its checks are looked for.
pub const HOOK_VALUES: usize = 96;
/// Of a template's data, in which its functions are looked for.
pub const TEMPLATE_VALUES: usize = 96;
/// The bytes of a pattern that is tried on samples.
pub const TRIAL_SOURCE: usize = 1 << 16;
/// For one such trial.
pub const TRIAL_BACKTRACKING: usize = 2_000;
/// The bytes of the compiled pattern.
pub const TRIAL_COMPILED: usize = 1 << 20;
/// Of the pattern's own, that are tried around a sample.
pub const TRIAL_WORDS: usize = 4;
/// The settings that start-up is known to insist on.
pub const DEMANDS: usize = 32;

// How far something is looked for. No handler's own input lies beyond these.

/// Into shared objects that the request has not written.
pub const SHARED_DEPTH: u32 = 6;
/// The number of those.
pub const SHARED_OBJECTS: usize = 64;
/// The values of a result or request in which wording is looked for.
pub const TEXT_HOLDERS: usize = 1024;
/// The depth of those.
pub const TEXT_DEPTH: u32 = 6;
/// The SDK's wrappers around a result.
pub const RESULT_TERMS: usize = 64;
/// The messages of one handler that are read.
pub const ERRORS: usize = 64;
/// The calls that made a client, whose options count for its requests.
pub const CLIENT_LINKS: usize = 6;
/// That are kept of an effect.
pub const OPTIONS: usize = 24;
/// In which the start of a query is looked for.
pub const QUERY_WORDS: usize = 120;
/// Between a writer and its process.
pub const WRITER_WRAPPERS: u32 = 3;
/// Inside each other, that expand a variable.
pub const SHELLS: u32 = 3;
/// The tables that one handler is seen to use.
pub const TABLE_USES: usize = 32;
/// Constants that are remembered as decoded.
pub const DECODED: usize = 256;
/// The OpenAPI documents in which the requests of tools are looked for.
pub const DOCUMENTS: usize = 64;
/// The connections to other servers that are kept.
pub const UPSTREAMS: usize = 32;
/// Of requests to this host that are matched with routes.
pub const BACKEND_PATHS: usize = 256;

// A search of what code can reach, in functions. Past it the answer is "anything".

/// Whether a call can reach a sink.
pub const PURE_SEARCH: usize = 400;
/// The same for a task or a hook.
pub const TASK_SEARCH: usize = 300;
/// Whether a call can reach an SDK.
pub const SERVING_SEARCH: usize = 4000;
/// Whether a handler can look at its caller.
pub const ACCESS_SEARCH: usize = 300;
/// Whether a list of tools is sorted.
pub const ORDER_SEARCH: usize = 100;

// These choose the calls that are estimated, once a handler is past `EXACT_STEPS`.

/// A pure call that takes fewer is evaluated again.
pub const PURE_STEPS: u64 = 150;
/// Up to so many calls from a handler, a name among the arguments may choose the tool's code.
pub const DISPATCH_DEPTH: usize = 2;
/// The fields of an argument that are searched for a tool's code.
pub const DISPATCH_FIELDS: usize = 32;
/// The calls and steps of one function in one run, before its calls are widened.
pub const BEFORE_WIDENING: (u32, u64) = (2, 4_000);
/// Of one listener in one run, before it hears only of input that it has not had.
pub const LISTENER_CALLS: u32 = 8;
/// After so many runs in which one came to matter, a handler is traced in full.
pub const ATTEMPTS_WITH_STAND_INS: u32 = 4;
/// How deep in its operands a call is seen to leave an instance behind.
pub const KEPT_DEPTH: u32 = 2;

// These decide only how much work is reused. A test turns reuse off, and expects the same reports.

/// A call that takes fewer is evaluated again.
pub const SUMMARY_STEPS: u64 = 30;
/// How many summaries a function may have before any is reused, and how many more each reuse earns.
pub const SUMMARY_CREDIT: (u32, u32) = (6, 3);
/// How often a function's summaries may fail to fit, and how much more often for each reuse. Past
/// that, only one call in as many is compared.
pub const SUMMARY_MISSES: (u32, u32) = (48, 8);
/// The evaluations of a function before one that an allowance cut is summarised.
pub const CUTS_RETRIED: u32 = 3;
/// The values that a summary may refer to, beyond one for each step that it saves.
pub const SUMMARY_PARTS: usize = 4000;
/// That it may depend on.
pub const SUMMARY_OBJECTS: usize = 1500;
/// That are kept for one shape of call.
pub const SUMMARIES_ALIKE: usize = 6;
/// In matching a call with a summary.
pub const COMPARISONS: u32 = 3000;
/// The same for a request of an earlier version, with which no object is shared.
pub const COMPARISONS_ACROSS: u32 = 50_000;
/// The values and table entries that one version goes through, and keeps, to carry its handlers to the next.
pub const CARRIED_PARTS: usize = 1_000_000;
/// A call of start-up or of a made-up request that takes fewer is not remembered.
pub const SET_UP_STEPS: u64 = 200;
/// In a trial, a handler that fails within these is taken to refuse its calls at the door.
pub const REFUSAL_STEPS: u64 = 30_000;
/// A callback of start-up that takes more, and leaves nothing behind, is not run again in a trial.
pub const IDLE_CALLBACK_STEPS: u64 = 20_000;

/// The values in which a handler's view is looked for. Past them, every trial traces it.
pub const VIEW_SIZE: usize = 200_000;
/// The same for all the handlers of a server.
pub const VIEWS_OF_A_SERVER: usize = 3_000_000;
/// That view under a launch: this many, and this many times what it was.
pub const VIEW_GROWTH: (usize, usize) = (10_000, 4);
/// In dropping the repeats of a list.
pub const ELEMENTS_COMPARED: usize = 256;
/// In dropping the repeats of an origin.
pub const ORIGINS_COMPARED: usize = 32;
/// In finding a tool that is set again. Otherwise both are traced.
pub const DEFINITIONS_COMPARED: usize = 1024;

// These bound only what a report shows.

pub const SETTINGS: usize = 500;
pub const SETTING_CHOICES: usize = 12;
pub const STARTUP_CALLS: usize = 4096;
/// The steps of a value in a trace.
pub const ROUTE: u32 = 10;
/// The calls in a trace.
pub const CALLS_SHOWN: usize = 8;
/// Of a finding.
pub const WEAK_GUARDS_SHOWN: usize = 3;
/// The forms of a sink's operand that are searched for a test that lets input pass either way.
pub const FORMS_COMPARED: usize = 12;
/// The words and characters of a check that is quoted.
pub const EXCERPT: (usize, usize) = (16, 80);
/// Whose place in the source is kept.
pub const LITERALS: usize = 400_000;
/// That are named. The last also counts the rest.
pub const LEDGER_PLACES: usize = 8;
