"""Finds, by syntax alone, places in a server where a tool's argument is at hand and unchecked."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tree_sitter_go
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript
from score import Row
from tree_sitter import Language, Node, Parser

JAVASCRIPT = Language(tree_sitter_javascript.language())
GRAMMARS = {
    ".go": Language(tree_sitter_go.language()),
    ".py": Language(tree_sitter_python.language()),
    ".ts": Language(tree_sitter_typescript.language_typescript()),
    ".js": JAVASCRIPT,
    ".mjs": JAVASCRIPT,
}
FUNCTIONS = {
    "arrow_function",
    "func_literal",
    "function_declaration",
    "function_definition",
    "function_expression",
    "method_declaration",
    "method_definition",
}
CALLS = {"call", "call_expression"}
MEMBERS = {"attribute", "member_expression", "selector_expression"}
BINDINGS = {"assignment", "short_var_declaration", "variable_declarator"}
NAMES = {"identifier", "shorthand_property_identifier_pattern", "shorthand_property_identifier"}
BLOCKS = {"block", "statement_block", "statement_list", "switch_case"}
NOT_SOURCE = re.compile(r"(^|[/_.])(tests?|spec|e2e|examples?|node_modules|dist|d\.ts)([/_.]|$)")
# A test that only asks whether there is a value leaves it as dangerous as it was.
PRESENCE = r"\(?(!|not )?{0}( (is|is not|===?|!==?) (None|undefined|null|\"\"|''))?\)?"
ZOD, ZOD_STEPS = {"z", "zod"}, {"describe", "optional", "nullable", "default"}
TRANSFORMS = {"transform", "refine", "superRefine", "pipe"}
FORMATS = {"regex", "datetime", "date", "uuid", "email"}
MAX_FILE_BYTES = 500_000
MAX_HELPER_DEPTH = 3


@dataclass(frozen=True)
class Code:
    path: Path
    node: Node


@dataclass(frozen=True)
class Place:
    """Before or after the statement, the expression is the argument."""

    path: Path
    statement: Node
    is_after: bool
    expression: str


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def within(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.named_children))


def around(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def is_literal(node: Node, value: str) -> bool:
    return "string" in node.type and text(node) in (f'"{value}"', f"'{value}'")


def parameters(function: Node) -> list[Node]:
    """The name or pattern of each, without Python's `self`."""
    listed = field(function, "parameters", "parameter")
    if listed is None or listed.type == "identifier":
        return [listed] if listed else []
    found: list[Node] = []
    for param in listed.named_children:
        if param.type in ("typed_parameter", "parameter_declaration"):
            found += [it for it in param.named_children if it.type == "identifier"] or [param]
        elif param.type != "comment":
            found.append(field(param, "pattern", "name", "left") or param)
    return [param for param in found if text(param) not in ("self", "cls")]


def may_constrain(schema: Node | None) -> bool:
    """A chain of calls such as zod's that changes or tests the value, or starts from a helper."""
    methods = []
    while schema and schema.type == "call_expression" and (callee := field(schema, "function")):
        methods.append(text(field(callee, "property")))
        schema = field(callee, "object")
    is_own = "describe" in methods and methods[-1] not in ZOD_STEPS and text(schema) not in ZOD
    return is_own or not (TRANSFORMS | FORMATS).isdisjoint(methods)


def head_of(schema: Node | None) -> str:
    """The name that a chain of calls starts from."""
    while schema and schema.type in CALLS | MEMBERS:
        schema = field(schema, "function", "object")
    return text(schema) if schema and schema.type == "identifier" else ""


def string_parameters(function: Node) -> list[str]:
    listed = parameters(function) if function.type in FUNCTIONS else []
    return [text(it) for it in listed if it.parent and text(field(it.parent, "type")) == "str"]


def is_method(function: Node) -> bool:
    return function.type.startswith("method") or text(field(function, "parameters"))[
        1:
    ].lstrip().startswith(("self", "cls"))


def first_statement(function: Node) -> Node | None:
    """After any docstring. For an arrow function without a block, its expression."""
    body = field(function, "body")
    while body and body.type in BLOCKS:
        code = [it for it in body.named_children if it.type != "comment"]
        is_documented = code and code[0].named_children[:1] and text(code[0])[-1] in "\"'"
        if is_documented and code[0].named_children[0].type == "string":
            code = code[1:]
        body = code[0] if code else None
    return body


def statement_of(node: Node, region: Node) -> Node | None:
    """The outermost statement of the region that holds the node."""
    body = field(region, "body") if region.type in FUNCTIONS else region
    if body and body.type not in BLOCKS:
        return body
    outermost = None
    for inner in [node, *around(node)]:
        if inner == body:
            break
        if inner.parent and inner.parent.type in BLOCKS and inner.type not in BLOCKS:
            outermost = inner
    return outermost


class Server:
    def __init__(self, root: Path, report: Row) -> None:
        self.root = root
        named = {item["name"]: item for item in report["surface"] if item["kind"] == "tool"}
        self.tools = list(named.values())
        self.trees: dict[Path, Node] = {}
        self.functions: dict[str, list[Code]] = {}
        self.classes: dict[str, Code] = {}
        # The constants that hold a constraining schema, and what each key's schema starts from.
        self.strict_schemas: set[str] = set()
        self.schema_heads: set[tuple[str, str]] = set()
        # Go's string fields, by struct and JSON name.
        self.fields: dict[tuple[str, str], str] = {}
        # By name alone, since tools share parts of their schemas.
        params = (param for tool in self.tools for param in tool["params"])
        self.constrained = {it["name"] for it in params if it.keys() & {"choices", "pattern"}}
        paths = {root / tool["location"]["path"] for tool in self.tools}
        for suffix in {path.suffix for path in paths} & GRAMMARS.keys():
            found = root.rglob(f"*{suffix}")
            paths |= {it for it in found if not NOT_SOURCE.search(it.relative_to(root).as_posix())}
        for path in sorted(paths):
            self.index(path)
        self.constrained |= {key for key, head in self.schema_heads if head in self.strict_schemas}

    def tree(self, path: Path) -> Node | None:
        is_readable = path.suffix in GRAMMARS and path.is_file() and not path.is_symlink()
        if path not in self.trees and is_readable and path.stat().st_size < MAX_FILE_BYTES:
            self.trees[path] = Parser(GRAMMARS[path.suffix]).parse(path.read_bytes()).root_node
        return self.trees.get(path)

    def index(self, path: Path) -> None:
        root = self.tree(path)
        for node in within(root) if root else ():
            value = field(node, "value") if node.type == "variable_declarator" else node
            if value and value.type in FUNCTIONS and (name := text(field(node, "name"))):
                self.functions.setdefault(name, []).append(Code(path, value))
            elif node.type == "pair" and may_constrain(field(node, "value")):
                self.constrained.add(text(field(node, "key")))
            elif node.type == "pair":
                self.schema_heads.add((text(field(node, "key")), head_of(field(node, "value"))))
            elif node.type == "variable_declarator" and may_constrain(value):
                self.strict_schemas.add(text(field(node, "name")))
            elif node.type == "class_definition":
                self.classes[text(field(node, "name")).lower()] = Code(path, node)
            elif node.type == "field_declaration" and text(field(node, "type")) == "string":
                owner = next((it for it in around(node) if "type" in it.type[:4]), node)
                tags = text(field(node, "tag"))
                if (tag := re.search(r'json:"(\w+)', tags)) and not re.search("enum|pattern", tags):
                    self.fields[text(field(owner, "name")), tag[1]] = text(field(node, "name"))

    def function_named(self, name: str) -> Code | None:
        found = self.functions.get(name, [])
        return found[0] if len(found) == 1 else None

    def code_at(self, location: Row | None) -> Code | None:
        root = self.tree(self.root / location["path"]) if location else None
        if not location or not root:
            return None
        start = (location["line"] - 1, location["column"] - 1)
        end = (location["end_line"] - 1, location["end_column"] - 1)
        node = root.named_descendant_for_point_range(start, end)
        return Code(self.root / location["path"], node) if node else None

    def regions(self, tool: Row) -> Iterator[Code]:
        """Code that runs for this tool alone, the likeliest first."""
        handler = self.code_at(tool["handler"])
        if sum(other["handler"] == tool["handler"] for other in self.tools) == 1:
            starts = [handler] if handler else []
        else:
            starts = [*self.branches(handler, tool["name"]), *self.definition(tool)]
            starts += self.methods_of_class(tool["name"])
        for start in starts:
            yield start
            nodes = list(within(start.node))
            yield from (Code(start.path, it) for it in nodes if it.type in FUNCTIONS)
            names = (text(it) for it in nodes if it.type.endswith("identifier"))
            named = filter(None, map(self.function_named, names))
            yield from (it for it in named if self.takes_arguments(it, start))

    def methods_of_class(self, tool: str) -> list[Code]:
        """The first public method of a Python class that is named after the tool."""
        own = self.classes.get(tool.replace("_", "") + "tool")
        body = field(own.node, "body") if own else None
        methods = (it for it in body.named_children if it.type in FUNCTIONS) if body else ()
        public = [it for it in methods if not text(field(it, "name")).startswith("_")]
        return [Code(own.path, it) for it in public[:1] if own]

    def takes_arguments(self, function: Code, start: Code) -> bool:
        """It is handed over as a handler, or a branch or an adapter returns its result."""
        name = next(it for it, found in self.functions.items() if found == [function])
        for use in (it for it in within(start.node) if text(it) == name and it.parent):
            above = [it.type for it in around(use) if it.start_byte >= start.node.start_byte]
            if above[:1] in (["argument_list"], ["arguments"], ["pair"]):
                return True
            if "return_statement" in above[:4] and start.node.type in BLOCKS | {"func_literal"}:
                return True
        return False

    def branches(self, dispatcher: Code | None, name: str) -> Iterator[Code]:
        for node in within(dispatcher.node) if dispatcher else ():
            test = field(node, "condition", "value")
            if dispatcher and test and any(is_literal(it, name) for it in within(test)):
                if node.type == "switch_case":
                    yield Code(dispatcher.path, node)
                elif body := field(node, "consequence"):
                    yield Code(dispatcher.path, body)

    def definition(self, tool: Row) -> Iterator[Code]:
        """The largest piece of code around the definition that holds no other tool's."""
        own = self.code_at(tool["location"])
        others = [it["location"] for it in self.tools if it["location"] is not tool["location"]]
        lines = [it["line"] - 1 for it in others if it["path"] == tool["location"]["path"]]
        alone = [
            node
            for node in ([own.node, *around(own.node)] if own else [])
            if node.parent and not any(node.start_point[0] <= n <= node.end_point[0] for n in lines)
        ]
        yield from (Code(own.path, node) for node in alone[-1:] if own)

    def places(self, tool: Row) -> list[Place]:
        """One in the handler, then one in each of the server's own helpers that it leads to."""
        free = [
            param["name"]
            for param in sorted(tool["params"], key=lambda param: not param["required"])
            if param["type"] == "string" and param["name"] not in self.constrained
        ]
        for region in self.regions(tool):
            declared = [*self.struct_fields(region.node), *string_parameters(region.node)]
            names = free if tool["params"] else declared
            reads = filter(None, (self.first_read(region, name) for name in names))
            found = [[read, *self.helpers(region, read, MAX_HELPER_DEPTH)] for read in reads]
            if found:
                return max(found, key=len)
        handler = self.code_at(tool["handler"])
        return list(filter(None, [from_request(handler, free[0])])) if handler and free else []

    def struct_fields(self, function: Node) -> dict[str, str]:
        """The string fields of a Go function's parameters, as expressions, by JSON name."""
        params = parameters(function) if function.type in FUNCTIONS else []
        types = {text(field(it.parent, "type")).lstrip("*"): text(it) for it in params if it.parent}
        fields = self.fields.items()
        return {key: f"{types[owner]}.{name}" for (owner, key), name in fields if owner in types}

    def first_read(self, region: Code, name: str) -> Place | None:
        """Nothing before the first read of an argument can have checked it."""
        outer = [region.node, *around(region.node)]
        function = next((it for it in outer if it.type in FUNCTIONS), None)
        if function is None or region.node.type not in FUNCTIONS | BLOCKS:
            return None
        is_whole, is_python = region.node == function, region.path.suffix == ".py"
        # Only Python's SDKs pass arguments by name; others may be taken apart in the signature.
        named = [it for it in parameters(function) if is_python or it.type == "object_pattern"]
        parts = (part for param in named for part in within(param) if part.type in NAMES)
        if is_whole and name in map(text, parts):
            start = first_statement(function)
            return Place(region.path, start, False, name) if start else None
        roots, in_struct = holders(function), self.struct_fields(function).get(name)
        for node in within(field(function, "body") or function if is_whole else region.node):
            path = text(node).replace("?.", ".").split(".") if node.type in MEMBERS else [""]
            is_read = ".".join(path) == in_struct or (path[0] in roots and path[-1] == name)
            if is_read and not is_python and (statement := statement_of(node, region.node)):
                return Place(region.path, statement, False, text(node))
            if node.type in BINDINGS and (variable := bound_to(node, name, roots)):
                lines = (
                    it for it in [node, *around(node)] if it.parent and it.parent.type in BLOCKS
                )
                return Place(region.path, next(lines), True, variable)
            if is_literal(node, name) or (node.child_count == 0 and text(node) == name):
                return None
        return None

    def helpers(self, region: Code, place: Place, depth: int) -> Iterator[Place]:
        """Follows the argument into the first own function that gets it unchecked."""
        start = place.statement.end_byte if place.is_after else place.statement.start_byte
        uses = (
            node
            for node in within(region.node)
            if node.start_byte >= start
            and node.type in NAMES | MEMBERS
            and text(node) == place.expression
        )
        for use in uses if depth else ():
            if is_checked_or_changed(use):
                return
            if passed := self.passed_to(use):
                helper, param = passed
                if first := first_statement(helper.node):
                    inner = Place(helper.path, first, False, param)
                    yield from [inner, *self.helpers(helper, inner, depth - 1)]
                return

    def passed_to(self, use: Node) -> tuple[Code, str] | None:
        is_keyword = use.parent is not None and use.parent.type == "keyword_argument"
        argument = use.parent if is_keyword and use.parent else use
        call = argument.parent.parent if argument.parent else None
        if not call or call.type not in CALLS or argument.parent != field(call, "arguments"):
            return None
        qualifier, _, called = text(field(call, "function")).rpartition(".")
        helper = self.function_named(called)
        # A library may have a function of the same name.
        if (
            helper
            and qualifier
            and not is_method(helper.node)
            and qualifier not in (helper.path.stem, helper.path.parent.name)
        ):
            return None
        if not helper or not argument.parent or (is_keyword and field(argument, "value") != use):
            return None
        params = [text(it) if it.type == "identifier" else "" for it in parameters(helper.node)]
        given = [it for it in argument.parent.named_children if it.type != "comment"]
        name = (
            text(field(argument, "name"))
            if is_keyword
            else "".join(params[given.index(argument) :][:1])
        )
        return (helper, name) if name and name in params else None


def holders(function: Node) -> set[str]:
    """The parameters, and the variables that are set to a request's `arguments`."""
    roots = set(map(text, parameters(function)))
    for binding in (it for it in within(function) if it.type == "variable_declarator"):
        pattern = r"(\w+) = \(?\w+\.params\.arguments\b|.*\barguments: (\w+).* = \w+\.params$"
        if found := re.match(pattern, text(binding)):
            roots.add(found[1] or found[2])
    return roots


def from_request(handler: Code, name: str) -> Place | None:
    """Reads the argument from what the SDK passes, where the handler's own read was not found."""
    params, start = parameters(handler.node), first_statement(handler.node)
    if not start or not params or params[0].type != "identifier":
        return None
    first, last, key = text(params[0]), params[-1], json.dumps(name)
    if handler.path.suffix == ".py":
        expression = f"{text(last)}[{key}]" if len(params) == 2 and first == "name" else None
    elif handler.path.suffix == ".go":
        is_request = last.parent and text(field(last.parent, "type")) == "mcp.CallToolRequest"
        expression = f'{text(last)}.GetString({key}, "")' if is_request else None
    else:
        is_request = f"{first}.params" in text(handler.node)
        expression = f"{first}.params.arguments[{key}]" if is_request else f"{first}[{key}]"
    return Place(handler.path, start, False, expression) if expression else None


def bound_to(binding: Node, name: str, roots: set[str]) -> str | None:
    """The variable in `x = arguments["name"]`, `x := get(request, "name")` or `{name} = input`."""
    target, value = field(binding, "left", "name"), field(binding, "right", "value")
    if not target or not value or not any(text(it) in roots for it in within(value)):
        return None
    if target.type == "object_pattern":
        return name if any(text(it) == name for it in target.named_children) else None
    variable = target.named_children[0] if target.type == "expression_list" else target
    is_read = any(is_literal(it, name) for it in within(value)) and "\n" not in text(value)
    return (
        text(variable)
        if is_read and variable.type == "identifier" and text(variable) != "_"
        else None
    )


def is_checked_or_changed(use: Node) -> bool:
    call = use.parent.parent if use.parent else None
    is_key = use.parent is not None and use == field(use.parent, "index", "subscript")
    if is_key or (call and text(field(call, "function")).endswith((".get", ".has"))):
        return True
    for inner, outer in zip([use, *around(use)], around(use), strict=False):
        if outer.type in FUNCTIONS:
            break
        if inner == field(outer, "left") and outer.type.startswith(("assignment", "augmented")):
            return True
        is_switched = outer.type.endswith(("switch_statement", "match_statement"))
        if inner == field(outer, "condition") or (
            is_switched and inner == field(outer, "value", "subject")
        ):
            return is_switched or not re.fullmatch(
                PRESENCE.format(re.escape(text(use))), text(inner)
            )
    return False
