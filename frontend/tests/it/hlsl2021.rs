//! What the language of shader model 6 refuses, and how it says so.

use hlslc_common::{Diagnostic, Flags, Severity};

use crate::{check_as, shader};

fn first_error(profile: &str, case: &str) -> Option<Diagnostic> {
    let diagnostics = check_as(profile, Flags::empty(), &shader(case)).diagnostics;
    diagnostics
        .into_iter()
        .find(|item| item.severity == Severity::Error)
}

/// Asserts that the first error of each [`shader`] case has the text in front of it. An empty text
/// stands for no error.
#[track_caller]
fn errors(profile: &str, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for &(wanted, case) in cases {
        let found = first_error(profile, case).map_or(String::new(), |error| error.message);
        if !found.contains(wanted) || found.is_empty() != wanted.is_empty() {
            wrong.push(format!("'{found}' in place of '{wanted}': {case}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn older_profiles_name_what_they_lack() {
    #[rustfmt::skip]
    errors("ps_5_0", &[
        ("shader model 6", "template <class T> T f(T x) { return x; } @"),
        ("shader model 6", "enum E { A }; @"),
        ("shader model 6", "using F = float; @"),
        ("shader model 6", "struct S { uint x : 3; }; @"),
        ("shader model 6", "struct S { int operator+(int x) { return x; } }; @"),
        ("shader model 6", "_Static_assert(1, \"\"); @"),
        ("shader model 6", "int x = sizeof(int);"),
    ]);
}

#[test]
fn templates() {
    #[rustfmt::skip]
    errors("ps_6_0", &[
        ("no overload of 'f'", "template <class T> T f(T x, T y) { return x; } @ f(p.x, p);"),
        ("no overload of 'f'", "template <class T> int f(vector<T, 2> v) { return 1; } @ f(p.x);"),
        ("suit these arguments equally", "template <class T> void f(T x) {} void f(float x) {} @ f(p.x);"),
        ("takes 1 arguments, not 2", "template <class T> struct S {}; @ S<int, int> s;"),
        ("needs a type", "template <class T> struct S {}; @ S<1> s;"),
        ("constant integer", "template <int N> struct S {}; @ S<p.x> s;"),
        ("not complete", "template <class T> struct S; @ S<int> s;"),
        ("has an instance", "template <class T> struct S {}; static S<int> s; template <> struct S<int> {}; @"),
        ("several partial specialisations", "template <class A, class B> struct S {}; template <class A> struct S<A, int> {};
            template <class B> struct S<int, B> {}; @ S<int, int> s;"),
        ("cannot be partly specialised", "template <class T> void f(T x) {} template <class T> void f<T[2]>(T x[2]) {} @"),
        ("inside a function", "template <class T> struct S {};"),
        ("fails: too big", "template <class T> struct S { _Static_assert(sizeof(T) == 4, \"too big\"); }; @ S<double> s;"),
        ("", "template <class T> struct S { _Static_assert(sizeof(T) == 4, \"too big\"); }; typedef S<double> Unused; @"),
    ]);
}

#[test]
fn an_error_in_a_template_shows_where_it_was_instantiated() {
    let case = "template <class T> int inner(T x) { return x.missing; }
        template <class T> int outer(T x) { return inner(x); } @
        outer(p);";
    let error = first_error("ps_6_0", case).unwrap();
    assert_eq!(error.line, 1);
    let notes: Vec<_> = (error.notes.iter().take(2))
        .map(|note| (note.line, &*note.message))
        .collect();
    assert_eq!(
        notes,
        [
            (2, "in 'inner<float4>', which is instantiated here"),
            (5, "in 'outer<float4>', which is instantiated here")
        ]
    );
}

#[test]
fn instantiation_is_limited() {
    #[rustfmt::skip]
    errors("ps_6_0", &[
        ("256 nested instances", "template <int N> void f() { f<N + 1>(); } @ f<0>();"),
        ("the limit of", "template <int N> struct S { static const int n = S<N + 1>::n; }; @ S<0>::n;"),
        ("the limit of", "template <class T> struct P {}; template <class T, class U> struct Q {};
            template <class T> void f(T x) { Q<T, T> q; f(q); } @ f(1);"),
        ("the limit of", "template <int N, int M> struct S { static const int n = S<N - 1, M * 2>::n + S<N - 1, M * 2 + 1>::n; };
            template <int M> struct S<0, M> { static const int n = 1; }; @ S<30, 0>::n;"),
        ("the limit of", &format!("template <class T> struct S {{}}; @ {}int", "S<".repeat(5000))),
    ]);
}

#[test]
fn operators_enumerations_and_bit_fields() {
    #[rustfmt::skip]
    errors("ps_6_0", &[
        ("cannot be overloaded", "struct S { void operator+=(int x) {} }; @"),
        ("must be a method", "struct S {}; S operator+(S x, S y) { return x; } @"),
        ("wrong number of parameters", "struct S { int operator/() { return 1; } }; @"),
        ("cannot be called", "struct S {}; @ S s; s(1);"),
        ("without a cast", "enum E { A }; @ E e = 0;"),
        ("without a cast", "enum E { A }; @ E e = A; e++;"),
        ("without a cast", "enum class E { A }; @ int x = E::A;"),
        ("without a cast", "enum class E { A }; @ if (E::A) {}"),
        ("not declared", "enum class E { A }; @ E e = A;"),
        ("must be an integer", "enum E : float { A }; @"),
        ("from 1 to 32", "struct S { uint x : 33; }; @"),
        ("must be an integer", "struct S { float x : 3; }; @"),
        ("each bit field", "struct S { uint x : 3, y : 3; }; @ S s = { 1 };"),
        ("has no size", "sizeof(1);"),
    ]);
}

#[test]
fn stricter_than_fxc() {
    #[rustfmt::skip]
    errors("ps_6_0", &[
        ("'and' takes", "p && p;"),
        ("'select' takes", "p ? 1 : 2;"),
        ("not declared", "for (int i = 0; i < 2; i++) {} i;"),
        ("already defined", "for (int i = 0; i < 2; i++) { int i; }"),
        ("without a cast", "struct A { int x; }; struct B { int x; }; @ A a; B b = a;"),
        ("stored to", "float x, y; float2(x, y) = 1;"),
        ("stored to", "(int4)p = 1;"),
        ("skips the initial value", "switch (1) { case 0: int x = 1; case 1: break; }"),
        ("outside the 4 elements", "p[4];"),
        ("needs a loop", "void unused() { continue; } @"),
        ("has no 'sampler2D'", "sampler2D s; @"),
        ("has no 'noise'", "noise(p);"),
        ("outside the 2 elements", "float2 x[2]; @ x[2];"),
        ("stored to", "(float2x2)p = 1;"),
        ("no overload", "refract(p, p, p);"),
        ("three constants", "static int n = 1; [numthreads(n, 1, 1)] void f() {} @"),
        ("expected", "void f(float2 x = { 1, 2 }) {} @"),
        ("expected", "cbuffer c < int n = 1; > {} @"),
        ("cannot be 'single'", "single cbuffer c {} @"),
        ("needs a 'c' register", "float x : register(t1); @"),
        ("cannot be negative", "float x : register(c2[-1]); @"),
        ("array of strings", "string s[2]; @"),
        ("cannot be a string", "void f(string s) {} @"),
        ("not one byte", r#"string s = "\441"; @"#),
        ("already defined", "typedef float4 matrix; @"),
        ("has to declare something", "struct { int x; }; @"),
        ("cannot convert", "Texture2DMS<float, 2> t; @ Texture2DMS<float> any = t;"),
        ("default value of 'x'", "struct S {}; template <class T> void f(T x = 1) {} @ f<S>();"),
    ]);
}

#[test]
fn laxer_than_fxc() {
    #[rustfmt::skip]
    errors("ps_6_0", &[
        ("", "template <class T> struct Plain { using Type = T; }; template <class T> struct Plain<const T> { using Type = T; };
            @ Plain<const int>::Type x = 1; x = 2;"),
        ("", "template <uint F> bool f(inout RayQuery<F> q) { return q.Proceed(); } @ RayQuery<1> q = RayQuery<1>(); f(q);"),
        ("", "struct A { int x; }; struct B : A { int y; }; @ B b; A a = b;"),
        ("", "float2 x[2]; void f(out const int n) {} @ x[2].y;"),
        ("", "enum E { A, B }; int f(E e) { switch (e) { case A: return 1; case B: return 2; } } @"),
        ("", "int f(int x) { while (true) { if (x) return 1; } } void g() {} void h() { return g(); } @"),
        ("", "struct S; void f(int); struct S { struct { int x; }; }; typedef int I; typedef int I; @ S s; s.x = 1; (void)s;"),
        ("", "typedef int List[]; static List l = { 1, 2 }; half h; @ int const x = l[1]; int g(int); g(x);"),
        ("", "sampler s = sampler_state { Filter = LINEAR; }; float x < int y = 1; >; technique T { pass { Any = thing; } } @"),
    ]);
}
