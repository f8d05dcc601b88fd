//! A small server's facts, built by hand for tests of the later stages.

use super::{Inputs, Review, assemble};
use crate::facts::{
    Analysis, Effect, EffectKind, Flow, Guard, GuardKind, Handoff, Hazard, Item, Origin, Param,
    Server, Step, Text, Transport, TransportKind, Verdict,
};
use crate::finding::{Edit, Finding, ObservationKind, Patch, Results};
use crate::gap::{Gap, READ_OR_DISABLE, Weight};
use crate::link::Versions;
use crate::load::manifest::Manifest;
use crate::severity::Severity::{Critical, High, Low};
use crate::source::{Language, SourceFile, Sources, Span};

const INDEX: &str = r#"const server = new McpServer({ name: "notes" });
server.tool("ping", "Ping a host", { host: z.string() }, async ({ host }) => {
  return text(await ping(host));
});
server.tool("read_note", "Read a note", { name: z.string() }, async ({ name }) => {
  if (!checker.accepts(name)) throw new Error("refused");
  return text(await readFile(join(NOTES, name), "utf8"));
});
server.tool("weather", "Today's weather", { city: z.string() }, async ({ city }) => {
  return text(await fetch(`https://api.example.com/${encodeURIComponent(city)}`));
});
"#;
const NET: &str = "export function ping(host: string) {\n  return exec(`ping -c 1 ${host}`);\n}\n";

#[derive(Default)]
pub struct Sample {
    sources: Sources,
    pub analysis: Analysis,
    pub results: Results,
}

impl Sample {
    /// Three tools, with no findings or gaps.
    pub fn clean() -> Self {
        let mut sample = Self::default();
        let files = [sample.add_file("src/index.ts", INDEX), sample.add_file("src/net.ts", NET)];
        sample.add_file("SECURITY.md", "Write to <security@example.com>.");
        let items = [
            ("ping", "Ping a host", "host", EffectKind::Process, "exec(", "ping -c 1 …"),
            ("read_note", "Read a note", "name", EffectKind::FileRead, "readFile(", "notes/…"),
            (
                "weather",
                "Today's weather",
                "city",
                EffectKind::Network,
                "fetch(",
                "https://api.example.com/…",
            ),
        ];
        let span = sample.find("new McpServer");
        let server = Server {
            name: Some("notes".into()),
            language: Some(Language::TypeScript),
            sdk: Some("@modelcontextprotocol/sdk".into()),
            span,
            entry_points: vec![span.file],
            transports: vec![Transport { kind: TransportKind::Stdio, span, setting: None }],
            items: items.map(|item| sample.tool(item)).into(),
            environment: vec![("WEATHER_API_KEY".into(), span), ("PORT".into(), span)],
            ..Server::default()
        };
        sample.analysis.servers.push(server);
        sample.analysis.loaded = files.map(|span| span.file).into();
        sample
    }

    /// With a Confirmed finding, a Candidate, a low one, a guard, a gap and a hand-off.
    pub fn flawed() -> Self {
        let mut sample = Self::clean();
        for item in &mut sample.analysis.servers[0].items[..2] {
            item.flows[0].verdict = Verdict::Open;
        }
        let step = |code, note: &str| Step { span: sample.find(code), note: note.into() };
        let finding = |rule, severity, tool: &str, title: &str, trace: Vec<Step>| {
            let finding = Finding::new(rule, severity, trace[trace.len() - 1].span, title);
            Finding { trace, ..finding }.with_tool(tool)
        };
        let to_shell = vec![
            step("{ host })", "argument `host`"),
            step("ping(host)", "passed to `ping`"),
            step("exec(`ping -c 1 ${host}`)", "run by a shell"),
        ];
        let to_file = vec![
            step("{ name })", "argument `name`"),
            step("readFile(join(NOTES, name), \"utf8\")", "names the file that is read"),
        ];
        let race = to_file[1..].to_vec();
        let guard = sample.find("encodeURIComponent(city)");
        let findings = [
            finding("path-race", Low, "read_note", "A checked path is opened later", race),
            finding("command-injection", Critical, "ping", "`host` reaches a shell", to_shell),
            finding("path-traversal", High, "read_note", "`name` chooses a file", to_file)
                .with_doubt("`checker.accepts` is code that we cannot see"),
        ];
        sample.results.add(0, findings);
        sample.results.observe(0, ObservationKind::Positive, guard, "`city` is percent-encoded");
        let call = sample.results.findings[1].span;
        sample.results.findings[1].patch = Some(Patch {
            summary: "Runs the program without a shell.".into(),
            edits: vec![Edit { span: call, text: r#"execFile("ping", ["-c", "1", host])"#.into() }],
        });
        sample.analysis.gaps.push(Gap {
            line: Some(3),
            ..Gap::new("src/plugin.ts", Weight::Open, "a syntax error was skipped", READ_OR_DISABLE)
                .for_tools(["ping"])
        });
        let span = sample.find("checker.accepts(name)");
        sample.analysis.servers[0].items[1].handoffs.push(Handoff {
            source: Origin::Argument("name".into()),
            package: "checker".into(),
            api: "checker:accepts".into(),
            span,
            passed_as: Some("path".into()),
            before: String::new(),
        });
        sample
    }

    pub fn add_file(&mut self, path: &str, text: &str) -> Span {
        let file = SourceFile::new(path.into(), text.into(), None).stored_as(text.as_bytes());
        let file = self.sources.add(file);
        Span { file, start: 0, end: text.len() as u32 }
    }

    pub fn find(&self, code: &str) -> Span {
        let mut files = self.sources.iter();
        let (file, at) = files.find_map(|(id, file)| Some((id, file.text.find(code)?))).unwrap();
        Span { file, start: at as u32, end: (at + code.len()) as u32 }
    }

    fn tool(&self, parts: (&str, &str, &str, EffectKind, &str, &str)) -> Item {
        let (name, description, param, kind, call, target) = parts;
        let (span, sink) = (self.find(description), self.find(call));
        let api = call.trim_end_matches('(').to_owned();
        let is_request = kind == EffectKind::Network;
        let guard = Guard { span: sink, kind: GuardKind::Other, note: "encoded".into() };
        Item {
            name: name.into(),
            description: Some(Text { value: description.into(), span, ..Text::default() }),
            params: vec![Param { name: param.into(), required: true, ..Param::default() }],
            span,
            handler: Some(span),
            flows: vec![Flow {
                hazard: match kind {
                    EffectKind::Process => Hazard::Shell,
                    EffectKind::Network => Hazard::Host,
                    _ => Hazard::Path,
                },
                effect: kind,
                source: Origin::Argument(param.into()),
                sink,
                api: api.clone(),
                dialect: None,
                program: None,
                trace: Vec::new(),
                verdict: Verdict::Guarded(guard),
                weak_guards: Vec::new(),
                whole: false,
                with_credentials: false,
                follows_redirects: false,
                is_limited: false,
                is_isolated: false,
                was_inspected: false,
                is_relayed: false,
                start: Default::default(),
                off_switch: None,
                on_switch: None,
                setting: None,
            }],
            effects: vec![Effect {
                prints: Vec::new(),
                is_encoded: false,
                kind,
                span: sink,
                api,
                target: target.into(),
                target_origins: Vec::new(),
                carries: Vec::new(),
                options: Vec::new(),
            }],
            result_origins: Vec::from_iter(is_request.then_some(Origin::Network(None))),
            ..Item::default()
        }
    }

    pub fn review(self) -> Review {
        let version = Versions::parse("1.25.0", Default::default()).unwrap();
        let (name, release) = (Some("notes-server".into()), Some("1.2.0".into()));
        let manifest = Manifest { name, version: release, ..Manifest::default() };
        assemble(Inputs {
            name: "notes-server",
            commit: Some("0123456789abcdef0123456789abcdef01234567"),
            version: None,
            sha256: None,
            repository_prefix: "servers/notes/",
            repository: None,
            contents: Default::default(),
            sources: &self.sources,
            sdk_versions: vec![Some(version); self.analysis.servers.len()],
            manifests: vec![Some(manifest.into()); self.analysis.servers.len()],
            analysis: &self.analysis,
            results: self.results,
            trials: Default::default(),
            open: &self.analysis,
            gaps: Vec::new(),
            notes: Vec::new(),
            suppressions: Vec::new(),
            options: &crate::options::Options::default(),
        })
    }
}
