use super::check;

#[test]
fn misread_syntax_is_repaired() {
    check(
        "py",
        &[
            ("type(x).y = v", "(= type(x).y v)"),
            ("f(x := a if b else c)", "(let x) f((= x (? b a c)))"),
            ("print(*a.split()); y = [*a.b, c]", "print(...a.split()) (let y [...a.b c])"),
            ("with a if b else c as d: pass", "(let d (enter (? b a c)))"),
            (
                "def f():\n    x = (a.\nb)\n    return (x +  # why\n  1)",
                "(let f (fn f<> (let x a.b) (return (Add x 1))))",
            ),
            ("ｅｖａｌ(x)", "eval(x)"),
            (
                "def f[T = int](x): return *a, *[1]",
                "(let f (fn f<x> (return (tuple ...a ...[1]))))",
            ),
            (r#"x = f"{x:=^10}{y:=10}""#, "(let x (template x (do 10 y)))"),
        ],
    );
}

#[test]
fn strings() {
    check(
        "py",
        &[
            (
                r#"w = 'a' "b\n" r'\d\\' b'\u0041'; x = '\N{ZERO WIDTH SPACE}\N{TAG LATIN SMALL LETTER A}\U000e0041\101\q'"#,
                r"(let w 'ab\n\\d\\\\\\u0041') (let x '\u{200b}\u{e0061}\u{e0041}A\\q')",
            ),
            (
                "f'a{{{b!r}}} {c=} {d:>{w}}' 'e'",
                "(template 'a{' repr(b) '} c=' repr(c) ' ' (do w d) 'e')",
            ),
            (
                r#"x = f'plain'; y = r'\\'; z = ''; q = r"\"""#,
                r#"(let x 'plain') (let y '\\\\') (let z '') (let q '\\\"')"#,
            ),
        ],
    );
}

#[test]
fn expressions() {
    check(
        "py",
        &[
            (
                "a < b <= c; a not in b; a is not None; -x; a[1:]; a[b, c]; a[::-1]",
                "(And (Less a b) (LessOrEqual b c)) (Not (In a b)) (Not (Equal a nil)) (Negate x) a[1:] a[(tuple b c)] (opaque a[:] (Negate 1))",
            ),
            (
                "f(a, k=1, *b, **c); {a: 1, **b}; super().m(); lambda x=1: (yield x)",
                "f(a k=1 ...b **c) {a:1 ...b} super().m() (fn* <x=1> (return (yield x)))",
            ),
            (
                "{k: v for k, v in d if v}; f(x for x in y)",
                "(dict-of (forValues [k v] d (if (v (yield (tuple k v)))))) f((list-of (forValues x y (yield x))))",
            ),
        ],
    );
}

#[test]
fn bindings() {
    check(
        "py",
        &[
            (
                "a = b = f(); a.x += 1; c, *d, e = g",
                "(let %1 f()) (let a %1) (let b %1) (= a.x (Add a.x 1)) (let [c ...%2] g) (let d %2) (let e %2[-1])",
            ),
            (
                "def f(p):\n  global g\n  g, h = 1\n  import os as g\n  p: int\n  if (n := p): g = n",
                "(let g) (let f (fn f<p> (let n) (let [%1 h] 1) (= g %1) (import os *>%2) (= g %2) (if ((= n p) (= g n)))))",
            ),
            (
                "import a.b, c.d as e; from ..m import x as y, z; from . import *",
                "(import a.b Implicit) (import c.d *>e) (import ..m x>y z>z) (import . All)",
            ),
        ],
    );
}

#[test]
fn control_flow() {
    check(
        "py",
        &[
            (
                "for a in b: c\nelse: d\nwhile e: break\nelse: raise F",
                "(forValues a b c (else d)) (while ?e break) (if ((opaque) (throw F)))",
            ),
            (
                "try: a\nexcept (A, B) as e: b\nexcept: c\nelse: d\nfinally: assert e, 'm'",
                "(try a (catch A B e b) (catch c) (else d) (finally (if ((Not e) (throw 'm')))))",
            ),
            ("with a as b, c: del d[0]", "(let b (enter a)) (enter c) (Delete d[0])"),
            (
                "match x:\n  case 'a' | E.B | -1: f()\n  case A(k=v) if v: g()\n  case [p, *q] as r: h()\n  case {'k': s}: i()\n  case _: j()",
                "(let v) (let %1 x) (if ((Or (Equal %1 'a') (Equal %1 E.B) (Equal %1 (Negate 1))) f()) ((And (InstanceOf %1 A) (do (= {'k':v} %1) v)) g()) ((opaque %1) (let %2 %1) (let [p ...q] %2) (let r %2) h()) ((opaque %1) (let {'k':s} %1) i()) (else j()))",
            ),
        ],
    );
}

#[test]
fn definitions() {
    check(
        "py",
        &[
            (
                "@a.b(1)\n@c\nasync def f(x: 'm.T', /, y: Literal['a'] = 1, *r, k: Annotated['T', 'doc'], **o) -> list['T'] | None:\n  'Doc.'\n  g()",
                "(let f a.b(1)(c((async-fn f#'Doc.'<x:m.T y:Literal['a']=1 Rest/r KeywordOnly/k:Annotated[(tuple T 'doc')] RestNamed/o>:(BitOr list[T] nil) g()))))",
            ),
            (
                "class A(B, metaclass=M):\n  'Doc.'\n  x: int\n  y = 1\n  def m(self): ...\n  if z: f()",
                "(let A (Class A#'Doc.' <B (Static %metaclass M) (Static x:int) (Static y 1) (Static m (fn m<self>)) (Static %2 (fn <> (if (z f())))())))",
            ),
        ],
    );
}
