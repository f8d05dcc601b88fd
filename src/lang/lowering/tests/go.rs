use super::check;

#[test]
fn generic_calls_are_calls() {
    check(
        "go",
        &[
            (
                "f[T](a); f[T](a, b); p.F[T, U](a); handlers[name](a)",
                "f[T](a) f[T](a b) p.F[(tuple T U)](a) handlers[name](a)",
            ),
            (
                "x := new(f(1)); y := []byte(s); z := make(map[string]*T, 1)",
                "(let x new(f(1))) (let y (as s (ListOf byte))) (let z make((MapOf T) 1))",
            ),
        ],
    );
}

#[test]
fn declarations() {
    check(
        "go",
        &[
            (
                r#"import ("a"; b "c"; _ "d"; . "e")"#,
                "(import a Implicit) (import c *>b) (import d) (import e All)",
            ),
            (
                r#"const (A T = iota; B; _; C = "c"); var a, b = f(); var c, d T"#,
                "(let A:T 0) (let B:T 1) (let _:T 2) (let C 'c') (let [a b] f()) (let c:T) (let d:T)",
            ),
            (
                r#"type S struct { *p.E; A, B []T `json:"a"` }; type I interface { J; M() }; type N string"#,
                r#"(let S (Struct S (Embedded E:p.E) (Field A:(ListOf T) json:"a") (Field B:(ListOf T) json:"a"))) (let I (Interface I <J (Method M))) (let N (Alias N <string))"#,
            ),
            (
                "func (s *S[T]) M(a, _ int, r ...T) (n int, err error) { return }",
                "(S (fn M@s<a:int _:int Rest/r:T>:(tuple int error) (let n:int) (let err:error) (return (tuple n err))))",
            ),
        ],
    );
}

#[test]
fn expressions() {
    check(
        "go",
        &[
            (
                r#"x := []*T{{A: 1}, {2}}; y := map[K][]V{"k": {{}}}"#,
                "(let x (ListOf T){T{A:1} T{2}}) (let y (MapOf (ListOf V)){'k':(ListOf V){V{}}})",
            ),
            (
                "v, ok := x.(T); a, b = b, a; *p += 1; _ = <-c; c <- v; go f(xs...)",
                "(let [v ok] (as x T)) (= [a b] (tuple b a)) (= (Dereference p) (Add (Dereference p) 1)) (= _ (Receive c)) c.%send(v) (Spawn f(...xs))",
            ),
            (
                r#"s := "\xc3\xa9\u00e9\n" + `\n` + 'a'; t := &s[1:]"#,
                r"(let s (Add '\u{e9}\u{e9}\n' '\\n' 'a')) (let t (AddressOf s[1:]))",
            ),
        ],
    );
}

#[test]
fn control_flow() {
    check(
        "go",
        &[
            (
                "if a := f(); a { b() } else if c { d() } else if e := g(); e { h() }",
                "(scope (let a f()) (if (a b()) (c d()) (else (scope (let e g()) (if (e h()))))))",
            ),
            (
                "for i := 0; i < n; i++ { f() }; for k, v := range m {}; for a {}; for { break }",
                "(scope (let i 0) (while ?(Less i n) f() (step (= i (Add i 1))))) (forPairs! [k v] m) (while ?a) (while break)",
            ),
            (
                "switch a { case 1, 2: fallthrough; default: b := 1 }",
                "(switch a ([1 2] ..) ([] (scope (let b 1))))",
            ),
            (
                "switch { case a, b: break; default: c() }",
                "(switch nil ([] (if ((Or a b) break) (else c()))))",
            ),
            (
                "switch v := x.(type) { case A: f(); case B, nil: g(); default: h() }",
                "(scope (let %1 x) (if ((InstanceOf %1 A) (scope (let v (as %1 A)) f())) ((Or (InstanceOf %1 B) (Equal %1 nil)) (scope (let v %1) g())) (else (scope (let v %1) h()))))",
            ),
            (
                "select { case v := <-c: f(); default: g() }",
                "(if ((opaque) (scope (let v (Receive c)) f())) (else g()))",
            ),
        ],
    );
}
