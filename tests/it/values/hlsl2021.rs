//! The language of shader model 6: templates, operators, enumerations, bit fields, scopes and the
//! order of evaluation. A row that has several results gives them as the digits of one number.

use hlslc::Flags;

use super::widths::through_dxil;

#[track_caller]
fn rows(rows: &[(&str, i128)]) {
    super::widths::integers(Flags::empty(), rows);
}

#[test]
fn function_templates() {
    #[rustfmt::skip]
    rows(&[
        ("template <class T> T halve(T x) { return x / 2; } @ halve(i.x) * 100 + halve<float>(i.x) * 10", 335),
        ("template <class T = float, int N = 2> T f(T x = 3) { return x * N; } @ f() * 100 + f<int, 5>(a.z)", 610),
        ("template <class T, int N> int f(vector<T, N> v) { return N * 10 + v[N - 1]; } @ f(i.yx) * 100 + f(i.yzx)", 2737),
        ("template <class T, int N> int f(T list[N]) { return N * sizeof(T); } @ f(list)", 32),
        ("template <class T> int f(T x) { return 1; } template <> int f<int>(int x) { return 2; }
          template <> int f(float x) { return 3; } @ f(u.x) * 100 + f(1) * 10 + f(1.0)", 123),
        ("template <int N> int sum() { return N + sum<N - 1>(); } template <> int sum<0>() { return 0; } @ sum<10>()", 55),
        ("template <class T> T f(T x); int g() { return f(three); } template <class U> U f(U y) { return y * 2; } @ g()", 6),
        ("template <class T> void swap(inout T x, inout T y) { T t = x; x = y; y = t; }
          @ int2 v = i.xw; swap(v.x, v.y); return v.x * 10 + v.y;", 127),
        // A candidate whose signature has an error drops out.
        ("template <bool B, class T> struct If {}; template <class T> struct If<true, T> { using Type = T; };
          template <class T> typename If<sizeof(T) == 4, int>::Type f(T x) { return 1; }
          template <class T> typename If<(sizeof(T) > 4), int>::Type f(T x) { return 2; } @ f(i.x) * 10 + f(i)", 12),
        // A default value counts only where it is needed.
        ("struct S { int n; }; template <class T> int f(T x = T::none(), int n = 2) { return x.n * n; } @ S s = { three }; return f(s);", 6),
        ("template <class T> T make(); template <class T> struct Sum { using Type = __decltype(make<T>() + a.x); };
          @ Sum<int>::Type x = 1.5; __decltype(i) y = i; return x * 2 + y.x;", 10),
        // A later overload is found only through the type of an argument.
        ("int g(float x) { return 1; } template <class T> int f(T x) { return g(x); } int g(int x) { return 2; }
          struct S {}; int g(S s) { return 3; } @ S s; return f(i.x) * 10 + f(s);", 13),
    ]);
}

#[test]
fn struct_templates() {
    #[rustfmt::skip]
    rows(&[
        ("template <int N> struct F { static const int value = N * F<N - 1>::value; };
          template <> struct F<0> { static const int value = 1; }; @ int x[F<3>::value]; return F<5>::value * 100 + sizeof(x);", 12024),
        ("template <class A, class B> struct S { static const int n = 1; };
          template <class A> struct S<A, int> { static const int n = 2; };
          template <class A> struct S<vector<A, 2>, int> { static const int n = 3; };
          template <class A, int N> struct S<A[N], float> { static const int n = N; };
          @ S<int, uint>::n * 1000 + S<int, int>::n * 100 + S<int2, int>::n * 10 + S<int[7], float>::n", 1237),
        // Neither `broken` nor the endless series of results is instantiated.
        ("template <class T, int N = 2> struct V { T x[N]; void set(T v); template <class U> U get();
            V<T, N + 1> grow() { return (V<T, N + 1>)x[0]; } void broken() { x.nothing(); } };
          template <class E, int M> void V<E, M>::set(E v) { x[0] = v + M; }
          template <class T, int N> template <class U> U V<T, N>::get() { return x[N - 1] * N; }
          @ V<float> v; v.set(a.x); return v.grow().grow().template get<int>();", 10),
        ("template <class T> struct B { T x; T get() { return x; } };
          template <class T> struct D : B<T> { T y; T sum() { return this.x + B<T>::get() + y; } };
          @ D<int> d = { i.x, three }; return d.sum();", 17),
        ("template <class T> struct A { template <class U> struct I { static int f() { return sizeof(T) + sizeof(U); } }; };
          template <class T> int g() { return A<T>::template I<int2>::f(); } @ g<int3>()", 20),
        ("template <class T> struct A { template <class U> struct B { U f(); }; };
          template <class T> template <class U> U A<T>::B<U>::f() { return sizeof(T); } @ A<int2>::B<int> x; return x.f();", 8),
        ("template <class T> using V3 = vector<T, 3>; template <class T> T f(V3<T> v) { return v.x + v.z; } @ f(V3<int>(i.xyw))", 19),
        ("template <class T> struct W { T x; }; template <template <class> class C, class T> T f(C<T> c) { return c.x; }
          @ W<W<int> > w = { three }; return f(f(w));", 3),
        ("template <class T> static const T k = 3.5; template <> static const int k<int> = 9; @ k<float> * 20 + k<int>", 79),
        ("template <class T> struct S { T f() { return 1; } }; template <> int S<int>::f() { return 2; }
          @ S<int> x; S<uint> y; return x.f() * 10 + y.f();", 21),
        ("template <class T = int> struct S { T x; }; @ S s = { a.w }; return s.x * 2;", 6),
    ]);
}

#[test]
fn overloaded_operators() {
    const S: &str = "struct S { int x; S operator+(S o) { S r = { x + o.x }; return r; }
        template <class T> S operator*(T k) { S r = { x * k }; return r; } bool operator<(S o) { return x < o.x; }
        int operator[](int k) { return x - k; } int operator()(int p, int q) { return x += p * q; } };
        @ S s = { i.x }; S t = { three };";
    for (code, value) in [
        ("return (s + t * 2).x;", 13),
        ("return (s < t) * 10 + (t < s);", 1),
        ("return s[2] * 10 + s.operator[](1);", 56),
        ("s(2, 5); return s.x;", 17),
    ] {
        rows(&[(&format!("{S} {code}"), value)]);
    }
}

#[test]
fn enumerations() {
    #[rustfmt::skip]
    rows(&[
        ("enum E { A = 1, B = A << 2, C = A | B, D }; @ E e = A | B; return D * 10 + e + three;", 68),
        ("enum class E : uint { A = 4, B = A + 1 }; @ E e = (E)j.y; return e == E::B ? (int)E::A : 0;", 4),
        ("enum E { A }; int f(E e) { return 1; } int f(int x) { return 2; } @ f(A) * 10 + f(A + 0)", 12),
        ("struct S { enum E { A, B } e[2]; }; @ S s = (S)0; s.e[u.x] = S::B; return s.e[1] * 10 + s.e[0];", 10),
        ("enum E { A, B, C, D }; struct S { E e : 2; }; @ S s; s.e = (E)three; return s.e;", 3),
        ("enum E : int { A, B, C, D }; struct S { E e : 2; }; @ S s; s.e = (E)three; return s.e;", -1),
        ("enum E { A = -1, B, C }; struct S { E e : 2; }; @ S s; s.e = (E)three; return s.e;", -1),
        // The values choose the type, and one that fits is an `int` beside a number.
        ("enum E { A = 1 << 31, B = A >> 1 }; @ (int64_t)A + (int64_t)B", 0xc000_0000),
        ("enum E { A = -1, B = 0x80000000 }; @ (int64_t)B + (int64_t)A + sizeof(E)", 0x8000_0007),
        ("enum E { A, B = 5 }; @ E e = (E)i.z; return (e - 1) * 10 + (A - B < 0);", -9),
        ("enum class E { A, B, C, D }; @ switch ((E)three) { case E::C: return 1; case E::D: return 2; default: return 3; }", 2),
    ]);
}

#[test]
fn bit_fields() {
    const S: &str = "struct S { int x : 4; uint y : 4; bool z : 1; uint w : 30; };
        void bump(inout uint v) { v += 10; } @ S s = { i.y, i.w + 16, true, 5 };";
    for (code, value) in [
        ("return s.x;", -3),
        ("return s.y * 100 + s.z * 10 + s.w;", 1215),
        ("return s.x = 9;", -7),
        (
            "int old = s.y++; s.y *= 3; return old * 100 + s.y * 10 + s.z;",
            1271,
        ),
        ("bump(s.y); return s.y * 10 - s.x;", 63),
        (
            "S all[2] = { s, s }; int k = 0; all[k++].y += 1; return k * 1000 + all[0].y * 10 - all[1].y;",
            1118,
        ),
    ] {
        rows(&[(&format!("{S} {code}"), value)]);
    }
    // Only for DXIL do fields of different types share a word.
    assert_eq!(through_dxil(&format!("{S} return (uint)s;")), 0x1cd);
    assert_eq!(through_dxil(&format!("{S} return sizeof(S);")), 8);
}

#[test]
fn logic_short_circuits() {
    #[rustfmt::skip]
    rows(&[
        ("int n = 0; bool r = yes_no.y && ++n; return n * 10 + r;", 0),
        ("int n = 0; bool r = yes_no.x && ++n; return n * 10 + r;", 11),
        ("int n = 0; bool r = yes_no.x || ++n; r = r && (yes_no.y || ++n); return n * 10 + r;", 11),
        ("int p = 1, q = 1; int2 r = yes_no.y ? p++ : i.xw + q++; return p * 1000 + q * 100 + r.y;", 1213),
        ("static int calls; bool f() { return ++calls < 3; } @ int n = 0; while (n < i.x && f()) n++; return calls * 10 + n;", 32),
    ]);
}

#[test]
fn switches_fall_through() {
    #[rustfmt::skip]
    rows(&[
        ("int s = 0; for (int k = 0; k <= three; k++) {
            switch (k) { case 0: s += 1; case 1: s += 10; if (k == 1) continue; default: s += 100; break; case 3: s += 1000; }
            s += 10000; } return s;", 31221),
        ("int s = 0; switch (three) { int t; case 2: { s = 1; case 3: t = 4; s += t; } case 4: s *= 2; } return s;", 8),
        ("uint64_t v = u.x; switch (v << 32 | v) { case 1: return 1; case 0x100000001ull: return 2; } return 3;", 2),
    ]);
}

#[test]
fn scopes() {
    #[rustfmt::skip]
    rows(&[
        ("int k = 5; for (int k = 0; k < three; k++) {} return k;", 5),
        ("int n = 0; while (int left = three - n) n += left > 0; if (int m = n * 2) return m; return 0;", 6),
        ("static int x = 1; namespace A { static int x = 2; int f() { int x = 3; return x * 100 + A::x * 10 + ::x; } } @ A::f()", 321),
        ("namespace A { int f(int x) { return 1; } } namespace B { int f(float2 x) { return 2; } using namespace A; }
          @ using namespace B; return f(three) * 100 + f(a.xy) * 10 + B::f(three);", 122),
        ("namespace N { struct S { int x; }; int f(S s) { return s.x; } } @ N::S s = { three }; return f(s);", 3),
        ("struct A { struct B { int f() { return n; } }; static const int n = 4; static int m; }; int A::m = 2;
          @ A::B b; A x; return b.f() * 10 + x.m;", 42),
        ("struct A { int f(int x) { return 1; } }; struct B : A { using A::f; int f(float2 x) { return 2; } };
          @ B d; return d.f(three) * 10 + d.f(a.xy);", 12),
        ("int x = 1; struct L { int x; int f() { return x; } }; L l = { three }; return l.f();", 3),
        ("int f(int first) { static int n = first; return n++; } @ f(three); return f(100);", 4),
        ("int texture = i.x, sampler = 2, pass = 1; float2x2 matrix = three; return texture * sampler + pass + matrix._11;", 18),
    ]);
}

#[test]
fn calls_and_the_order_of_evaluation() {
    #[rustfmt::skip]
    rows(&[
        ("int list[2] = { 9, 9 }; int k = i.z; list[k++] = k; return list[0] * 10 + list[1];", 9),
        ("void f(out int x, out int k) { k = 1; x = 7; } @ int list[2] = { 0, 0 }; int k = i.z; f(list[k], k); return list[0];", 7),
        ("void f(out int2 v) { v.x = 1; } @ int2 v = i.xw; f(v); return v.x * 100 + v.y;", 112),
        ("int list[2] = { 1, 2 }; int k = u.x; (++list[k--])++; return list[1] * 10 + k;", 40),
        // An intrinsic wins wherever it can take the arguments.
        ("struct S {}; int abs(S s) { return 7; } int abs(int x) { return 8; } @ S s; return abs(s) * 10 + abs(i.y);", 73),
        ("int noise(float2 x) { return 7; } @ noise(a.xy)", 7),
        ("static int kept; void f(out int x = kept) { x = three; } @ f(); return kept;", 3),
        ("int f(int2 x[2]) { return x[1].x; } @ int flat[4] = { 1, 2, three, 4 }; return f(flat);", 3),
        // An index that only inlining shows to be outside is no error.
        ("int f(int x[2], int k) { if (k > 5) return 0; return x[k + 1]; }
          @ int x[2] = { 1, 2 }; x[u.x] = three; if (i.x > 9) return f(x, 1); return x[i.z + 1];", 3),
        ("int f(int64_t x) { return 1; } int f(uint x) { return 2; } @ f(i.x) * 10 + f(u.x)", 12),
        ("int f(int64_t x) { return 1; } int f(int x) { return 2; } @ f(u.x)", 2),
        ("struct S { float3 x; double y; bool z; }; @ sizeof(S) * 100 + sizeof(float3x3)", 3236),
    ]);
}

#[test]
fn dxil_differs_from_spirv_as_in_dxc() {
    #[rustfmt::skip]
    let cases = [
        ("int f(int x, int y) { return x * 10 + y; } @ int n = three; return f(n++, n++);", 34, 43),
        ("int n = three; return mad(n++, 10, n++);", 34, 43),
        ("int n = 0; [unroll(2)] for (int k = 0; k < i.x; k++) n++; return n;", 7, 2),
    ];
    for (row, in_spirv, in_dxil) in cases {
        rows(&[(row, in_spirv)]);
        assert_eq!(through_dxil(row), in_dxil, "{row}");
    }
}
