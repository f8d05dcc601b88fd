use super::check;

#[test]
fn calls_bind_tighter_than_operators_despite_type_arguments() {
    check(
        "ts",
        &[
            ("await f<T>(x)", "(await f(x))"),
            ("!a.f<T>(x).ok", "(Not a.f(x).ok)"),
            ("a + f<T>(x)", "(Add a f(x))"),
            ("void f<T>(x)", "(do f(x) nil)"),
            ("(await f)(x).y", "(await f)(x).y"),
        ],
    );
}

#[test]
fn gaps_in_the_grammar_are_repaired() {
    check(
        "ts",
        &[
            ("sql<Row>`a${b}`", "sql(['a' ''] b)"),
            ("sql<{ a: string; b: Array<X> }[]>`a`", "sql(['a'])"),
            ("export type * from 'a'; f()", "(import a) f()"),
            ("await db.sql<Array<{a: 'x'}>>`a`.then(f)", "(await db.sql(['a']).then(f))"),
            (
                "export {a} from 'a' with {type: 'json'}; let unique = 1",
                "(import a a>%1) (let unique 1)",
            ),
            ("f<typeof import('x')>()", "f()"),
            ("let a: import('x').T[] = b", "(let a:(ListOf import('x').T) b)"),
            ("class A<in T> { static accessor x = 1 }", "(let A (Class A (Static x 1)))"),
        ],
    );
}

#[test]
fn expressions() {
    check(
        "ts",
        &[
            (
                "a + b + c - d; a !== b; a ??= 1; i++",
                "(Subtract (Add a b c) d) (Not (Equal a b)) (= a (Coalesce a 1)) (= i (Add i 1))",
            ),
            ("(x as any)!.y satisfies T; x as const; x as a.B; <T>y", "x.y x (as x a.B) (as y T)"),
            (
                "[, a, ...b]; ({a, 'b': 1, [c]: 2, ...d, m() {}, get g() {}})",
                "[nil a ...b] {'a':a 'b':1 c:2 ...d 'm':(fn m@this<>) get 'g':(fn g@this<>)}",
            ),
            (
                r"\u0065val('\x41\u{1F600}\uD83D\uDE00\101\q', `a\n${b}`, /x/g, 0x1f, void 0)",
                r"eval('A\u{1f600}\u{1f600}Aq' (template 'a\n' b) /x/g 31 nil)",
            ),
            ("import.meta.url; new A; a?.b?.(c)", "import.meta.url new A() a.b(c)"),
        ],
    );
}

#[test]
fn declarations_are_hoisted() {
    check(
        "js",
        &[
            (
                "f(); import a, {b as c} from 'm'; function f(p) { { var v = 1, p } }",
                "(import m default>a b>c) (let f (fn f@this<p> (let v) (= v 1))) f()",
            ),
            (
                "const {a, b: [c = 1, , ...d], ...e} = x, g = () => 1",
                "(let {'a':a 'b':[c=1 _ ...d] ...e} x) (let g (fn g<> (return 1)))",
            ),
            (
                "x = function me() { me() }; y = function other() {}",
                "(= x (fn <> (let me (fn me@this<> me())) (return me))()) (= y (fn other@this<>))",
            ),
        ],
    );
}

#[test]
fn control_flow() {
    check(
        "js",
        &[
            ("if (a) b; else if (c) { let d } else e", "(if (a b) (c (scope (let d))) (else e))"),
            (
                "for (let i = 0; i < n; i++) f(); for (;;) {}",
                "(scope (let i 0) (while ?(Less i n) f() (step (= i (Add i 1))))) (while)",
            ),
            (
                "for (const a of b) f(); for (k in o) g()",
                "(forValues! a b f()) (forKeys %1 o (= k %1) g())",
            ),
            (
                "do a(); while (b); out: { break out }",
                "(while a() (if ((Not b) break))) (switch nil ([] break))",
            ),
            (
                "switch (a) { case 1: let b; break; default: c }",
                "(scope (switch a ([1] (let b) break ..) ([] c ..)))",
            ),
            ("try { a } catch (e) { b } finally { c }", "(scope (try a (catch e b) (finally c)))"),
        ],
    );
}

#[test]
fn classes() {
    check(
        "ts",
        &[
            (
                "abstract class A extends B<T> implements I { x: T = 1; static y; abstract z(): void; get g() {} static { f() } }",
                "(let A (Class A <B ~I (Field x:T 1) (Static y) (Getter g (fn g@this<>)) (Static %1 (fn <> f())())))",
            ),
            (
                "class A { constructor(private a: T, b = 1) { super(); f() } }",
                "(let A (Class A (Method constructor (fn constructor@this<a:T b=1> SUPER() (= this.a a) f()))))",
            ),
            (
                "@d class A { @e(1) async m(this: A, ...r: T[]): Promise<U> {} }",
                "(let A (Class A (Method m (async-fn m@this<Rest/r:(ListOf T)>:U)) (Static %1 (Decorate e(1)((async-fn m@this<Rest/r:(ListOf T)>:U)))))) d(A)",
            ),
        ],
    );
}

#[test]
fn types() {
    check(
        "ts",
        &[
            (
                "interface A extends B { a?: string; m(): void } type C = A | D | null; type E = 'x'",
                "(let A (Interface A <B (Field a:string) (Method m))) (let C (Alias C <A <D))",
            ),
            ("const A = 1; type A = B; type run = B; run()", "(let A 1) run()"),
            (
                "enum E { A, B = 5, C, D = 'd' } declare const x: T; function f(): void",
                "(let E {'A':0 'B':5 'C':6 'D':'d'})",
            ),
            (
                "namespace N { export const a = 1; const b = 2 }",
                "(let N (fn <> (let a 1) (let b 2) (return {'a':a}))())",
            ),
            (
                "class A {} namespace A { export const b = 1 }",
                "(let A (Class A)) Object.assign(A (fn <> (let b 1) (return {'b':b}))())",
            ),
            ("import a = require('a'); export = a", "(let a require('a')) (= module.exports a)"),
        ],
    );
}
