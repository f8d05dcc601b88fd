//! Ways to get a string from one variable to the next, in each language.
//!
//! `$in` holds the string and `$out` gets it. `$rest` is what goes on from there, and `$n` makes
//! a name unique.

pub struct Carrier {
    pub name: &'static str,
    /// What it needs at the top level.
    pub declarations: &'static str,
    pub body: &'static str,
}

pub struct Dialect {
    pub file: &'static str,
    /// Around `$declarations` and `$tools`.
    pub server: &'static str,
    /// It sets `v0` to `$start`.
    pub tool: &'static str,
    pub argument: &'static str,
    pub sink: &'static str,
    pub carriers: &'static [Carrier],
}

const fn carrier(name: &'static str, body: &'static str) -> Carrier {
    declaring(name, "", body)
}

const fn declaring(name: &'static str, declarations: &'static str, body: &'static str) -> Carrier {
    Carrier { name, declarations, body }
}

pub const TYPESCRIPT: Dialect = Dialect {
    file: "server.ts",
    server: "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\n\
        import { execSync } from 'node:child_process';\n\
        import { EventEmitter } from 'node:events';\n\
        import * as lib from 'somelib';\n\
        import { z } from 'zod';\n\
        const server = new McpServer({ name: 'notes' });\n\
        $declarations$tools",
    tool: "server.tool('t$n', 'Looks up a note', { q: z.string() }, async ({ q }) => {\n\
        const v0 = $start;\n$rest\n});",
    argument: "q",
    sink: "execSync('grep ' + $in);",
    carriers: &[
        carrier("variable", "const $out = $in;\n$rest"),
        carrier("reassignment", "let $out = 'a';\n$out = $in;\n$rest"),
        carrier("template", "const $out = `a ${$in}`.trim();\n$rest"),
        carrier(
            "field",
            "const o$n = { a: { b: 'a' } };\no$n.a.b = $in;\nconst $out = o$n.a.b;\n$rest",
        ),
        carrier(
            "alias",
            "const o$n = { a: '' }, p$n = o$n;\np$n.a = $in;\nconst $out = o$n.a;\n$rest",
        ),
        carrier("destructuring", "const { a: [$out] } = { ...{ a: [$in] } };\n$rest"),
        carrier("array", "const a$n = [];\na$n.push($in);\nconst $out = a$n.pop();\n$rest"),
        carrier("map", "const $out = new Map().set('k', $in).get('k');\n$rest"),
        carrier("set", "const [$out] = [...new Set([$in])];\n$rest"),
        carrier("json", "const $out = JSON.parse(JSON.stringify({ a: $in })).a;\n$rest"),
        declaring("helper", "const same$n = (x) => x;", "const $out = same$n($in);\n$rest"),
        declaring("call", "async function next$n($out) {\n$rest\n}", "next$n($in);"),
        carrier("closure", "const f$n = () => $in;\nconst $out = f$n();\n$rest"),
        carrier(
            "closure that writes",
            "let $out = '';\nconst f$n = () => { $out = $in; };\nf$n();\n$rest",
        ),
        carrier(
            "exception",
            "try { throw new Error($in); } catch (e) {\nconst $out = e.message;\n$rest\n}",
        ),
        carrier(
            "set in try",
            "let $out = '';\ntry { $out = $in; JSON.parse(process.env.A); } catch {\n$rest\n}",
        ),
        carrier("finally", "let $out = '';\ntry { $out = $in; } finally {\n$rest\n}"),
        carrier("callback", "[$in].forEach(async ($out) => {\n$rest\n});"),
        carrier("promise", "const $out = await new Promise((resolve) => resolve($in));\n$rest"),
        carrier("then", "Promise.resolve($in).then(async ($out) => {\n$rest\n});"),
        carrier("timer", "setTimeout(async ($out) => {\n$rest\n}, 1, $in);"),
        declaring(
            "emitter",
            "const bus$n = new EventEmitter();\nbus$n.on('job', async ($out) => {\n$rest\n});",
            "bus$n.emit('job', $in);",
        ),
        carrier("unknown result", "const $out = lib.tidy($in);\n$rest"),
        carrier(
            "unknown receiver",
            "const b$n = new lib.Box();\nb$n.put($in);\nconst $out = b$n.take();\n$rest",
        ),
        carrier("unknown callback", "lib.each([$in], async ($out) => {\n$rest\n});"),
        carrier(
            "callback in options",
            "lib.retry({ hooks: { run: async () => {\nconst $out = $in;\n$rest\n} } });",
        ),
        carrier("loop", "for (const $out of $in.split(',')) {\n$rest\n}"),
        carrier(
            "next turn",
            "let $out = '';\nfor (const part of $in.split(',')) {\n$rest\n$out = part;\n}",
        ),
        declaring(
            "class",
            "class Box$n { #v; constructor(v) { this.#v = v; } get value() { return this.#v; } }",
            "const $out = new Box$n($in).value;\n$rest",
        ),
        declaring(
            "subclass",
            "class Base$n { start(x) { this.step(x); } }\nclass Child$n extends Base$n { async step($out) {\n$rest\n} }",
            "new Child$n().start($in);",
        ),
        declaring(
            "setter",
            "class Slot$n { kept = ''; set value(v) { this.kept = v; } }",
            "const s$n = new Slot$n();\ns$n.value = $in;\nconst $out = s$n.kept;\n$rest",
        ),
        carrier("toString", "const $out = `${{ toString: () => $in }}`;\n$rest"),
        declaring(
            "module state",
            "let state$n = '';\nconst read$n = () => state$n;",
            "state$n = $in;\nconst $out = read$n();\n$rest",
        ),
        declaring(
            "worker",
            "const queue$n = [];\nsetInterval(async () => {\nconst $out = queue$n.shift();\n$rest\n}, 100);",
            "queue$n.push($in);",
        ),
        declaring(
            "generator",
            "function* each$n(x) { yield x; }",
            "for (const $out of each$n($in)) {\n$rest\n}",
        ),
    ],
};

pub const PYTHON: Dialect = Dialect {
    file: "server.py",
    server: "import collections, contextlib, contextvars, dataclasses, functools\n\
        import json, os, queue, somelib, threading\n\
        from mcp.server.fastmcp import FastMCP\n\
        server = FastMCP('notes')\n\
        $declarations$tools",
    tool: "@server.tool()\ndef t$n(q: str):\n    'Looks up a note'\n    v0 = $start\n    $rest",
    argument: "q",
    sink: "os.system('grep ' + $in)",
    carriers: &[
        carrier("variable", "$out = $in\n$rest"),
        carrier("reassignment", "$out = 'a'\n$out = $in\n$rest"),
        carrier("f-string", "$out = f'a {$in}'.strip()\n$rest"),
        carrier(
            "dict",
            "d$n = {'a': {'b': 'a'}}\nd$n['a']['b'] = $in\n$out = d$n['a'].get('b')\n$rest",
        ),
        carrier("alias", "a$n = b$n = {}\na$n['k'] = $in\n$out = b$n['k']\n$rest"),
        carrier("unpacking", "_, ($out, *_) = 1, [$in]\n$rest"),
        carrier("list", "l$n = []\nl$n.append($in)\n$out = l$n.pop()\n$rest"),
        carrier("comprehension", "$out = ''.join([x for x in [$in]])\n$rest"),
        carrier(
            "deque",
            "d$n = collections.deque()\nd$n.appendleft($in)\n$out = d$n.popleft()\n$rest",
        ),
        carrier("json", "$out = json.loads(json.dumps({'a': $in}))['a']\n$rest"),
        declaring(
            "helper",
            "def same$n(**given):\n    return given['x']",
            "$out = same$n(x=$in)\n$rest",
        ),
        declaring("call", "def next$n($out):\n    $rest", "next$n($in)"),
        carrier("closure", "$out = (lambda: $in)()\n$rest"),
        carrier(
            "closure that writes",
            "$out = ''\ndef f$n():\n    nonlocal $out\n    $out = $in\nf$n()\n$rest",
        ),
        carrier(
            "exception",
            "try:\n    raise ValueError($in)\nexcept ValueError as e:\n    $out = str(e)\n    $rest",
        ),
        carrier(
            "set in try",
            "$out = ''\ntry:\n    $out = $in\n    json.loads(os.environ['A'])\nexcept Exception:\n    $rest",
        ),
        carrier("finally", "$out = ''\ntry:\n    $out = $in\nfinally:\n    $rest"),
        carrier("callback", "def f$n($out):\n    $rest\nlist(map(f$n, [$in]))"),
        carrier("partial", "def f$n($out):\n    $rest\nfunctools.partial(f$n, $in)()"),
        carrier(
            "thread",
            "def f$n($out):\n    $rest\nthreading.Thread(target=f$n, args=($in,)).start()",
        ),
        declaring(
            "context variable",
            "var$n = contextvars.ContextVar('v')",
            "var$n.set($in)\n$out = var$n.get()\n$rest",
        ),
        carrier("unknown result", "$out = somelib.tidy($in)\n$rest"),
        carrier("unknown receiver", "b$n = somelib.Box()\nb$n.put($in)\n$out = b$n.take()\n$rest"),
        carrier("unknown callback", "def f$n($out):\n    $rest\nsomelib.each([$in], f$n)"),
        carrier(
            "callback in options",
            "def f$n():\n    $out = $in\n    $rest\nsomelib.retry(hooks={'run': [f$n]})",
        ),
        carrier("loop", "for $out in $in.split(','):\n    $rest"),
        carrier(
            "next turn",
            "$out = ''\nfor part$n in $in.split(','):\n    $rest\n    $out = part$n",
        ),
        declaring(
            "class",
            "class Box$n:\n    def __init__(self, v):\n        self.v = v\n    @property\n    def value(self):\n        return self.v",
            "$out = Box$n($in).value\n$rest",
        ),
        declaring(
            "subclass",
            "class Base$n:\n    def start(self, x):\n        self.step(x)\nclass Child$n(Base$n):\n    def step(self, $out):\n        $rest",
            "Child$n().start($in)",
        ),
        declaring(
            "__str__",
            "@dataclasses.dataclass\nclass Text$n:\n    v: str\n    def __str__(self):\n        return self.v",
            "$out = str(Text$n($in))\n$rest",
        ),
        declaring(
            "context manager",
            "@contextlib.contextmanager\ndef holding$n(x):\n    yield x",
            "with holding$n($in) as $out:\n    $rest",
        ),
        declaring(
            "module state",
            "state$n = ''\ndef write$n(x):\n    global state$n\n    state$n = x",
            "write$n($in)\n$out = state$n\n$rest",
        ),
        declaring(
            "worker",
            "queue$n = queue.Queue()\ndef work$n():\n    while True:\n        $out = queue$n.get()\n        $rest\nthreading.Thread(target=work$n).start()",
            "queue$n.put($in)",
        ),
        declaring("generator", "def each$n(x):\n    yield x", "$out = next(each$n($in))\n$rest"),
    ],
};

pub const GO: Dialect = Dialect {
    file: "main.go",
    server: "package main\n\
        import (\"context\"; \"errors\"; \"fmt\"; \"os/exec\"; \"strings\"; \"example.com/somelib\")\n\
        import \"github.com/modelcontextprotocol/go-sdk/mcp\"\n\
        type In struct{ Q string `json:\"q\"` }\n\
        $declarations\n\
        func main() {\n\
        s := mcp.NewServer(&mcp.Implementation{Name: \"notes\"}, nil)\n\
        $tools\n\
        s.Run(context.Background(), &mcp.StdioTransport{})\n\
        }\n\
        ",
    tool: "mcp.AddTool(s, &mcp.Tool{Name: \"t$n\", Description: \"Looks up a note\"},\n\
        func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {\n\
        v0 := $start\n$rest\nreturn nil, nil, nil\n})",
    argument: "in.Q",
    sink: "exec.Command(\"sh\", \"-c\", \"grep \"+$in).Run()",
    carriers: &[
        carrier("variable", "$out := $in\n$rest"),
        carrier("reassignment", "$out := \"a\"\n$out = $in\n$rest"),
        carrier("format", "$out := strings.TrimSpace(fmt.Sprintf(\"a %s\", $in))\n$rest"),
        carrier(
            "field",
            "var o$n struct{ a struct{ b string } }\no$n.a.b = $in\n$out := o$n.a.b\n$rest",
        ),
        carrier("pointer", "var $out string\np$n := &$out\n*p$n = $in\n$rest"),
        declaring(
            "out parameter",
            "func fill$n(to *string, x string) { *to = x }",
            "var $out string\nfill$n(&$out, $in)\n$rest",
        ),
        carrier(
            "slice",
            "var s$n []string\ns$n = append(s$n, $in)\n$out := s$n[len(s$n)-1]\n$rest",
        ),
        carrier(
            "map",
            "m$n := map[string]any{}\nm$n[\"k\"] = $in\n$out := m$n[\"k\"].(string)\n$rest",
        ),
        carrier(
            "builder",
            "var b$n strings.Builder\nb$n.WriteString($in)\n$out := b$n.String()\n$rest",
        ),
        declaring(
            "second result",
            "func pair$n(x string) (int, string) { return 1, x }",
            "_, $out := pair$n($in)\n$rest",
        ),
        declaring("call", "func next$n($out string) {\n$rest\n}", "next$n($in)"),
        carrier("closure", "$out := func() string { return $in }()\n$rest"),
        carrier("closure that writes", "var $out string\nfunc() { $out = $in }()\n$rest"),
        carrier("error", "$out := errors.New($in).Error()\n$rest"),
        carrier(
            "panic",
            "func() {\ndefer func() {\n$out := fmt.Sprint(recover())\n$rest\n}()\npanic($in)\n}()",
        ),
        carrier("defer", "var $out string\ndefer func() {\n$rest\n}()\n$out = $in"),
        declaring(
            "callback",
            "func apply$n[T any](x T, f func(T)) { f(x) }",
            "apply$n($in, func($out string) {\n$rest\n})",
        ),
        carrier("goroutine", "go func($out string) {\n$rest\n}($in)"),
        carrier("channel", "c$n := make(chan string, 1)\nc$n <- $in\n$out := <-c$n\n$rest"),
        carrier(
            "waiting goroutine",
            "c$n := make(chan string)\ngo func() {\n$out := <-c$n\n$rest\n}()\nc$n <- $in",
        ),
        carrier(
            "context value",
            "$out := context.WithValue(context.Background(), \"k\", $in).Value(\"k\").(string)\n$rest",
        ),
        carrier("unknown result", "_, $out := somelib.Split($in)\n$rest"),
        carrier(
            "unknown receiver",
            "b$n := somelib.NewBox()\nb$n.Put($in)\n$out := b$n.Take()\n$rest",
        ),
        carrier("unknown callback", "somelib.Each([]string{$in}, func($out string) {\n$rest\n})"),
        carrier(
            "callback in options",
            "somelib.Retry(somelib.Options{Run: func() {\n$out := $in\n$rest\n}})",
        ),
        carrier("loop", "for _, $out := range strings.Split($in, \",\") {\n$rest\n}"),
        carrier(
            "next turn",
            "$out := \"\"\nfor _, part := range strings.Split($in, \",\") {\n$rest\n$out = part\n}",
        ),
        declaring(
            "interface",
            "type getter$n interface{ get() string }\ntype box$n struct{ v string }\nfunc (b *box$n) get() string { return b.v }",
            "var g$n getter$n = &box$n{v: $in}\n$out := g$n.get()\n$rest",
        ),
        declaring(
            "embedded field",
            "type inner$n struct{ v string }\ntype outer$n struct{ *inner$n }\nfunc (i *inner$n) get() string { return i.v }",
            "j$n := outer$n{&inner$n{}}\nj$n.v = $in\n$out := j$n.get()\n$rest",
        ),
        declaring(
            "Stringer",
            "type text$n struct{ v string }\nfunc (t text$n) String() string { return t.v }",
            "$out := fmt.Sprint(text$n{$in})\n$rest",
        ),
        declaring(
            "package state",
            "var state$n string\nfunc read$n() string { return state$n }",
            "state$n = $in\n$out := read$n()\n$rest",
        ),
        declaring(
            "worker",
            "var jobs$n = make(chan string)\nfunc init() {\ngo func() {\nfor $out := range jobs$n {\n$rest\n}\n}()\n}",
            "jobs$n <- $in",
        ),
        declaring(
            "iterator",
            "func each$n(x string) func(func(string) bool) {\nreturn func(yield func(string) bool) { yield(x) }\n}",
            "for $out := range each$n($in) {\n$rest\n}",
        ),
    ],
};
