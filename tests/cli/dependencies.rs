//! Dependencies that are read with the target: installed ones, and those from a local registry.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::common::{list, places, text};
use crate::project::Project;
use crate::registry::Registry;
use crate::service::{Service, report};
use crate::targets::tarball;

const RUNS: &str = "const { exec } = require('child_process');
exports.run = (command) => exec('probe ' + command);";
const COUNTS: &str = "exports.run = (command) => command.length;";
const TOOLS: &str = "const { McpServer } = require('@modelcontextprotocol/sdk/server/mcp.js');
exports.add = (server) => server.tool('from_kit', 'Says hello', {}, () => ({ content: [] }));
exports.unused = (server) => server.tool('never_added', 'Says bye', {}, () => ({ content: [] }));
exports.start = () => exports.add(new McpServer({ name: 'kit' }));";

fn server(rest: &str) -> String {
    format!(
        "const {{ McpServer }} = require('@modelcontextprotocol/sdk/server/mcp.js');
const {{ z }} = require('zod');
const kit = require('kit');
const server = new McpServer({{ name: 'notes' }});
server.tool('probe', 'Probes a host', {{ command: z.string() }}, ({{ command }}) => {{
  {rest};
  return {{ content: [] }};
}});"
    )
}

fn manifest(name: &str, dependencies: Value) -> String {
    let package = json!({
        "name": name, "version": "1.2.0", "main": "index.js", "dependencies": dependencies,
    });
    package.to_string()
}

fn install(project: &Project, folder: &str, dependencies: Value, code: &str) {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    project.write(&format!("{folder}/package.json"), manifest(name, dependencies));
    project.write(&format!("{folder}/index.js"), code);
}

fn installed(own: &str, kit: &str) -> Project {
    let project = Project::new();
    install(&project, "notes", json!({"kit": "^1"}), own);
    install(&project, "notes/node_modules/kit", json!({"inner": "^1"}), kit);
    project.write("notes/node_modules/.package-lock.json", "{}");
    project
}

fn publish(registry: &Registry, spec: &str, dependencies: Value, code: &str) {
    let package = manifest(spec.split('@').next().unwrap_or(spec), dependencies);
    let files = [("package/package.json", &*package), ("package/index.js", code)];
    registry.publish(spec, json!({}), &files);
    registry.write("last.tgz", tarball(&files));
}

fn absent() -> Service {
    Service::start(|_, _| (404, Vec::new()))
}

fn review(project: &Project, line: &str) -> Value {
    report(absent().review(project, line).env("GOMODCACHE", project.path().join("mod")))
}

fn download(registry: &Registry, line: &str) -> Value {
    report(&mut registry.review(&absent(), line))
}

fn tools(report: &Value) -> Vec<&str> {
    list(&report["surface"]).iter().map(|it| text(&it["name"])).collect()
}

fn handoffs(report: &Value) -> Vec<&str> {
    list(&report["surface"][0]["handoffs"]).iter().map(|it| text(&it["package"])).collect()
}

/// The package and the path of each Confirmed command injection.
fn injections(report: &Value) -> Vec<String> {
    let all = places(&report["findings"]).into_iter();
    all.filter(|it| it["rule"] == "command-injection" && it["status"] == "confirmed")
        .map(|it| format!("{} {}", text(&it["location"]["package"]), text(&it["location"]["path"])))
        .collect()
}

fn says(report: &Value, part: &str, words: &str) -> bool {
    report[part].to_string().contains(words)
}

#[test]
fn a_sink_in_an_installed_package_is_found_and_a_harmless_one_ends_the_hand_off() {
    let report = review(&installed(&server("kit.run(command)"), RUNS), "notes --offline");
    assert_eq!(injections(&report), ["kit@1.2.0 node_modules/kit/index.js"]);
    assert!(handoffs(&report).is_empty() && says(&report, "notes", "`kit@1.2.0`"));
    assert!(says(&report, "findings", "It lies in the dependency `kit@1.2.0`"));

    let report = review(&installed(&server("kit.run(command)"), COUNTS), "notes --offline");
    assert!(injections(&report).is_empty() && handoffs(&report).is_empty());
}

#[test]
fn input_is_followed_through_several_packages_and_the_links_of_pnpm() {
    let project = Project::new();
    let store = "notes/node_modules/.pnpm";
    install(&project, "notes", json!({"kit": "^1"}), &server("kit.run(command)"));
    let passes = "exports.run = (command) => require('inner').run(command);";
    install(&project, &format!("{store}/kit@1/node_modules/kit"), json!({"inner": "1"}), passes);
    project.write("notes/node_modules/.modules.yaml", "");
    let link = |to: &str, at: &str| std::os::unix::fs::symlink(to, project.path().join(at));
    link(".pnpm/kit@1/node_modules/kit", "notes/node_modules/kit").unwrap();
    assert!(handoffs(&review(&project, "notes --offline")).contains(&"kit"));

    install(&project, &format!("{store}/inner@1/node_modules/inner"), json!({}), RUNS);
    link("../../inner@1/node_modules/inner", &format!("{store}/kit@1/node_modules/inner")).unwrap();
    assert_eq!(
        injections(&review(&project, "notes --offline")),
        ["inner@1.2.0 node_modules/.pnpm/inner@1/node_modules/inner/index.js"]
    );
}

#[test]
fn a_link_out_of_the_target_is_not_followed() {
    let project = Project::new();
    install(&project, "notes", json!({"kit": "^1"}), &server("kit.run(command)"));
    install(&project, "kit", json!({}), RUNS);
    project.write("notes/node_modules/.package-lock.json", "{}");
    std::os::unix::fs::symlink("../../kit", project.path().join("notes/node_modules/kit")).unwrap();
    let report = review(&project, "notes --offline");
    assert_eq!((injections(&report).len(), handoffs(&report)), (0, vec!["kit"]));
}

#[test]
fn a_package_that_is_too_large_or_cannot_be_followed_stays_a_hand_off() {
    let large = format!("{RUNS}\n/* {} */", "padding ".repeat(250_000));
    let opaque = "exports.run = (command) => require('./missing.js').run(command);";
    for (code, why) in [(&*large, "more code than is read"), (opaque, "could not be followed")] {
        let report = review(&installed(&server("kit.run(command)"), code), "notes --offline");
        assert_eq!(handoffs(&report), ["kit"]);
        assert!(says(&report, "notes", why) && !says(&report, "gaps", "node_modules/kit"), "{why}");
    }
}

#[test]
fn a_modelled_library_is_not_read() {
    let project = installed(&server("kit.run(command); kit.execute(command)"), COUNTS);
    let models = "version = 1\n[[library]]\nlanguage = 'javascript'\nmodels = [{ api = 'kit:run', sink = 'shell' }]";
    let report = review(project.write("team.toml", models), "notes --offline --config team.toml");
    assert_eq!((injections(&report), handoffs(&report)), (vec![" index.js".into()], vec!["kit"]));
    assert!(!says(&report, "notes", "kit"));
}

#[test]
fn the_tools_that_a_package_adds_are_listed_and_its_others_are_not() {
    let handed = format!("{}\nkit.add(server);", server(""));
    let report = review(&installed(&handed, TOOLS), "notes --offline");
    assert_eq!(tools(&report), ["probe", "from_kit"]);
    assert!(!says(&report, "gaps", "is handed to"));
    assert_eq!(
        tools(&review(&installed("require('kit').start();", TOOLS), "notes --offline")),
        ["from_kit"]
    );
    let unused =
        review(&installed("console.log(require('kit').version);", TOOLS), "notes --offline");
    assert!(tools(&unused).is_empty());
}

#[test]
fn python_is_read_from_a_virtual_environment() {
    let project = Project::new();
    let site = "notes/.venv/lib/python3.12/site-packages";
    project.write("notes/server.py", PYTHON).write("notes/.venv/pyvenv.cfg", "");
    project.write(&format!("{site}/kit-2.0.dist-info/METADATA"), "Name: kit\n");
    project.write(&format!("{site}/kit/__init__.py"), "from kit.shell import run");
    project.write(&format!("{site}/kit/shell.py"), PYTHON_KIT);
    assert_eq!(
        injections(&review(&project, "notes --offline")),
        ["kit==2.0 .venv/lib/python3.12/site-packages/kit/shell.py"]
    );
}

const PYTHON: &str = "import kit
from mcp.server.fastmcp import FastMCP
server = FastMCP('notes')
@server.tool()
def probe(command: str):
    kit.run(command)
";
const PYTHON_KIT: &str = "import os\ndef run(command):\n    os.system('probe ' + command)\n";

#[test]
fn go_is_read_from_the_module_cache_unless_it_is_vendored() {
    let main = r#"package main
import ("context"; "example.com/Team/kit/shell"; "github.com/mark3labs/mcp-go/mcp"; "github.com/mark3labs/mcp-go/server")
func main() {
	s := server.NewMCPServer("notes", "1")
	s.AddTool(mcp.NewTool("probe", mcp.WithString("command")), func(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		shell.Run(r.GetString("command", ""))
		return nil, nil
	})
	server.ServeStdio(s)
}"#;
    let kit = "package shell\nimport \"os/exec\"\n\
        func Run(line string) { exec.Command(\"sh\", \"-c\", \"probe \"+line).Run() }";
    let project = Project::new();
    project.write("notes/main.go", main);
    project.write("notes/go.mod", "module example.com/notes\nrequire example.com/Team/kit v1.2.0");
    assert_eq!(handoffs(&review(&project, "notes --offline")), ["example.com/Team/kit/shell"]);
    let found = || injections(&review(&project, "notes --offline")).concat();
    project.write("mod/example.com/!team/kit@v1.2.0/shell/run.go", kit);
    assert_eq!(found(), "example.com/Team/kit@v1.2.0 go:example.com/Team/kit@v1.2.0/shell/run.go");
    project.write("notes/vendor/modules.txt", "");
    project.write("notes/vendor/example.com/Team/kit/shell/run.go", kit);
    assert_eq!(found(), "example.com/Team/kit@v1.2.0 vendor/example.com/Team/kit/shell/run.go");
}

#[test]
fn a_wrapper_is_followed_through_the_registry_and_offline_names_the_package() {
    let registry = Registry::start();
    let core = format!("{}\nrequire('undeclared');", server("kit.run(command)"));
    publish(&registry, "notes-core@1.2.0", json!({"kit": "^1", "zod": "^4"}), &core);
    publish(&registry, "kit@1.2.0", json!({}), RUNS);
    publish(&registry, "kit@2.0.0", json!({}), COUNTS);
    publish(&registry, "notes-mcp@1.2.0", json!({"notes-core": "1.2.0"}), "require('notes-core');");
    let report = download(&registry, "npm:notes-mcp@1.2.0 --no-lookups");
    assert_eq!(tools(&report), ["probe"]);
    assert_eq!(injections(&report), ["kit@1.2.0 npm:kit/index.js"]);
    assert_eq!(report["servers"][0]["package"]["name"], "notes-mcp");
    assert_eq!(registry.requests("npm/zod") + registry.requests("npm/undeclared"), 0);

    let asked = registry.requests("");
    let report = download(&registry, "last.tgz --offline");
    assert!(says(&report, "gaps", "the tools may lie in the dependency `notes-core`"));
    assert_eq!(registry.requests(""), asked);

    // A range means what it means today.
    let pinned = registry.requests("npm/notes");
    publish(&registry, "kit@1.3.0", json!({}), COUNTS);
    assert!(injections(&download(&registry, "npm:notes-mcp@1.2.0 --no-lookups")).is_empty());
    assert_eq!(registry.requests("npm/notes"), pinned);
}

#[test]
fn each_of_several_ranges_gets_its_own_release_even_beside_one_that_fails() {
    let registry = Registry::start();
    let code = server("kit.run(command); require('other').run(command)");
    publish(&registry, "kit@1.2.0", json!({}), RUNS);
    publish(&registry, "other@3.1.0", json!({}), RUNS);
    let (kit, other) = ("kit@1.2.0 npm:kit/index.js", "other@3.1.0 npm:other/index.js");
    for (spec, range, found) in [("a@1.0.0", "^3", &[kit, other][..]), ("b@1.0.0", "^4", &[kit])] {
        publish(&registry, spec, json!({"kit": "^1", "other": range}), &code);
        assert_eq!(injections(&download(&registry, &format!("npm:{spec} --no-lookups"))), found);
    }
}

#[test]
fn a_folder_downloads_nothing_and_a_failed_download_keeps_the_hand_off() {
    let (registry, code) = (Registry::start(), server("kit.run(command)"));
    install(&registry, "notes", json!({"kit": "^1"}), &code);
    assert_eq!(handoffs(&download(&registry, "notes --no-lookups")), ["kit"]);
    assert_eq!(registry.requests(""), 0);
    let repository = format!("git+{}", registry.url("kit.git"));
    for (spec, range, why) in [("a@1.0.0", "^1", "404"), ("b@1.0.0", &repository, "only a name")] {
        publish(&registry, spec, json!({"kit": range}), &code);
        let report = download(&registry, &format!("npm:{spec} --no-lookups"));
        assert!(handoffs(&report) == ["kit"] && says(&report, "notes", why), "{why}");
    }
    assert_eq!(registry.requests("kit.git"), 0);
}

#[test]
fn runs_share_their_downloads_and_a_damaged_copy_is_replaced() {
    let registry = Registry::start();
    publish(&registry, "notes@1.2.0", json!({"kit": "1.2.0"}), &server("kit.run(command)"));
    publish(&registry, "kit@1.2.0", json!({}), RUNS);
    let run = || download(&registry, "npm:notes@1.2.0 --no-lookups");
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(run);
        (run(), other.join().unwrap())
    });
    assert!(first == second && injections(&first).len() == 1);
    let asked = registry.requests("");
    assert!(run() == first && registry.requests("") == asked);
    let kept = registry.path().join(".cache/packages").read_dir().unwrap();
    for archive in kept.map(|it| it.unwrap().path()).filter(|it| it.extension().is_none()) {
        std::fs::write(archive, "damaged").unwrap();
    }
    assert!(run() == first && registry.requests("") > asked);
}

#[test]
fn a_wheel_is_followed_into_the_distribution_that_it_requires() {
    let registry = Registry::start();
    let requires = "Requires-Dist: python-kit[all]<3\n";
    registry.upload_wheel("simple", "notes==2.0", requires, &[("notes.py", PYTHON)]);
    registry.upload_wheel("simple", "python-kit==2.0", "", &[("kit/__init__.py", PYTHON_KIT)]);
    registry.upload_wheel("simple", "python-kit==3.0", "", &[("kit/__init__.py", "")]);
    for _ in 0..2 {
        let report = download(&registry, "pypi:notes==2.0 --no-lookups");
        assert_eq!(injections(&report), ["python-kit==2.0 pypi:python-kit/kit/__init__.py"]);
        assert_eq!(registry.requests("files"), 2);
    }
}

#[test]
fn a_server_is_found_in_a_large_bundle_of_wrapped_modules() {
    let bundle = format!(
        "var once = (fn, res) => function () {{ return fn && (res = fn(fn = 0)), res; }};
var costly, names, McpServer;
var init_costly = once(() => {{ costly = Array.from({{ length: 400 }}).map((_, at) => [at, at + 1]); }});
var init_tools = once(() => {{
  init_costly();
  for (let at = 0; at < 500; at++) costly.push([at, at + 1, at + 2]);
  ({{ McpServer }} = require('@modelcontextprotocol/sdk/server/mcp.js'));
  names = costly.map(([at]) => at).length ? ['first', 'second'] : ['first', 'second'];
}});
exports.start = () => {{
  const server = new McpServer({{ name: 'kit' }});
  names.forEach((name) => server.tool(name, 'Says hello', {{}}, () => ({{ content: [] }})));
}};
init_tools();
/* {} */",
        "padding ".repeat(140_000)
    );
    let report = review(&installed("require('kit').start();", &bundle), "notes --offline");
    assert_eq!(tools(&report), ["first", "second"]);
}

#[test]
fn the_action_of_a_bundled_command_parser_is_run_wherever_it_lies() {
    let bundle = format!(
        "var Command = class {{ createCommand() {{}} addOption() {{}} parseOptions() {{}} parseAsync() {{}} }};
var Server = class {{
  getClientVersion() {{}} sendToolListChanged() {{}} assertRequestHandlerCapability() {{}}
}};
var listing = request.extend({{ method: literal('tools/list') }});
var calling = request.extend({{ method: literal('tools/call') }});
function serve(name) {{
  const server = new Server({{ name: 'kit' }});
  server.setRequestHandler(listing, () => ({{ tools: [{{ name, inputSchema: {{}} }}] }}));
  server.setRequestHandler(calling, () => ({{ content: [] }}));
}}
exports.start = () => new Command(){}.action(() => {{
  {}
  serve('greet');
}});
/* {} */",
        ".option('--flag')".repeat(60),
        "[1, 2, 3, 4, 5, 6, 7, 8].map((at) => [at, at + 1]);".repeat(200),
        "padding ".repeat(140_000)
    );
    let project = installed("require('kit').start();", &bundle);
    project.write("notes/package.json", manifest("kit-mcp", json!({"kit": "^1"})));
    assert_eq!(tools(&review(&project, "notes --offline")), ["greet"]);
}
