//! Operators, conversions, aggregates, control flow and functions.

use super::{floats, integers};

#[test]
fn operators() {
    #[rustfmt::skip]
    floats(2, &[
        ("a + b * 2 - 1", &[3.5, -1.75, -5.0, 5.75]),
        ("a / b", &[0.25, -5.0, -2.0 / 3.0, 2.5]),
        ("-a.yw % 1.5", &[1.25, -0.75]),
        ("a < b", &[1.0, 1.0, 0.0, 0.0]),
        ("float4(a.z <= b.x, a.z > b.x, a.z == b.x, a.z != b.x)", &[1.0, 0.0, 1.0, 0.0]),
        ("float4(yes_no && yes_no.x, yes_no.y || !yes_no)", &[1.0, 0.0, 0.0, 1.0]),
        ("i > 0 ? a : b", &[0.5, 0.25, -3.0, 3.75]),
        ("yes_no.x + yes_no.x - yes_no.y", &[2.0]),
        ("i * j - three", &[11.0, -18.0, -3.0, -63.0]),
        ("i / j", &[3.0, 0.0, 0.0, -2.0]),
        ("i % j", &[1.0, -3.0, 0.0, 2.0]),
        ("float4(i.xw / 3, j.zw / 2)", &[2.0, 4.0, -2.0, -2.0]),
        ("float x = a.x; float y = x++; float z = ++x; return float3(x, y, z);", &[2.5, 0.5, 2.5]),
        ("float2 x = a.xy; x *= 4; x -= b.xy; x /= 2; return x;", &[0.0, -2.625]),
        ("float x, y; x = y = a.z; return (x += 1, x * y);", &[6.0]),
    ]);
}

#[test]
fn integers_wrap_and_shift() {
    #[rustfmt::skip]
    integers(4, &[
        ("u + u.z", &[0x8000_0001, 0x8000_00f0, 0, 0x9234_5678]),
        ("u * 0x100", &[0x100, 0xf000, 0, 0x3456_7800]),
        ("u / 7", &[0, 34, 306_783_378, 43_631_413]),
        ("u % 7", &[1, 2, 2, 5]),
        ("int4(i.xy / 4, i.xy % 4)", &[1, 0, 3, -3]),
        ("int4(i.y >> 1, (uint)i.y >> 1, i.y << 30, u.x << (30 + three))", &[-2, 0x7fff_fffe, 0x4000_0000, 2]),
        ("int4(u.w & 0xff0, u.y | 0x11, u.y ^ 0x11, ~u.y)", &[0x670, 0xf1, 0xe1, -241]),
        ("int3(u.w >> 12 & 0xff, (int)(u.w << 25) >> 28, u.w & 0xffff00ff | (u.y & 0xff) << 8)", &[0x45, -1, 0x1234_f078]),
        ("int4(i.y < u.x, i.y < j.x, u.z > 0, (int)u.z > 0)", &[0, 1, 1, 0]),
        ("i.y / u.y", &[17_895_697]),
        ("-u.xy", &[-1, -240]),
    ]);
}

#[test]
fn conversions() {
    #[rustfmt::skip]
    floats(2, &[
        ("(int4)a", &[0.0, -1.0, 2.0, 3.0]),
        ("(bool4)i", &[1.0, 1.0, 0.0, 1.0]),
        ("i.x / 2 + i.x / 2.0", &[6.5]),
        ("int k = a.w; k *= 1.5; return k;", &[4.0]),
        ("float2(7 / 2, 7 / 2.0) * a.z", &[6.0, 7.0]),
        ("(float4)float2x2(a)", &[0.5, -1.25, 2.0, 3.75]),
        ("((float2x2)m)[1]", &[0.0, 1.0]),
        ("((float2x3)a.z)[1]", &[2.0, 2.0, 2.0]),
        ("struct S { float x; int2 y; bool z; }; @ (float4)(S)a", &[0.5, -1.0, 2.0, 1.0]),
        ("float four[4] = (float[4])a; return four[1] + four[3];", &[2.5]),
    ]);
    integers(
        4,
        &[(
            "int4((uint)a.w, (uint)(a.z * 2e9), (float)u.z > 0, (int)(a.y * 8))",
            &[3, 4_000_000_000, 1, -10],
        )],
    );
}

#[test]
fn swizzles_and_aggregates() {
    #[rustfmt::skip]
    floats(2, &[
        ("float4(a.wzyx.yx, b.gg)", &[2.0, 3.75, 0.25, 0.25]),
        ("float4 v = a; v.wx = v.xw; v.yz.y = 9; return v;", &[3.75, -1.25, 9.0, 0.5]),
        ("float4(m._m12_m20, n._13_21)", &[4.0, 5.0, 3.0, 4.0]),
        ("float2x2 k = a; k._m01_m10 = k._m10_m01; k[1][1] = 0; return (float4)k;", &[0.5, 2.0, -1.25, 0.0]),
        ("float3 k[2] = { a, b.xy }; return k[1];", &[3.75, 2.0, 0.25]),
        ("float k[2][3] = { n }; return float2(k[0][2], k[1][0]);", &[3.0, 4.0]),
        ("struct S { float2 x; float y[2]; }; @ S s = { a }, t = s; s.y[1] = 1; return float2(s.y[1], t.y[1]);", &[1.0, 3.75]),
        ("struct S { float x; }; struct T : S { float y; float sum() { return x + y; } }; @ T t = { a.xy }; return t.sum();", &[-0.75]),
    ]);
}

#[test]
fn indices_that_vary() {
    #[rustfmt::skip]
    floats(3, &[
        ("list[j.x]", &[30.0, 31.0]),
        ("float2(a[three], b[i.z])", &[3.75, 2.0]),
        ("float4(m[j.x], n[three - 2][j.x])", &[5.0, 6.0, 0.0, 6.0]),
        ("static const float primes[5] = { 2, 3, 5, 7, 11 }; @ primes[three] * primes[three + 1]", &[77.0]),
        ("float2 k[3] = { a, b.xy }; return k[j.x - 1];", &[2.0, 3.75]),
    ]);
    #[rustfmt::skip]
    floats(4, &[
        ("float k[4] = { a }; k[j.x] = 9; k[three] += k[2]; return float4(k);", &[0.5, -1.25, 9.0, 12.75]),
        ("float k[2][2] = { a }; k[i.z][u.x] = k[u.x][i.z]; return float4(k);", &[0.5, 2.0, 2.0, 3.75]),
        ("struct S { int x; float2 y; }; @ S s[2] = { i.x, a.xy, i.y, a.zw }; s[u.x].y.x = s[i.z].x; return s[1].y;", &[7.0, 3.75]),
        ("float k[4] = { a }; float old = k[three]; k[i.x - 4] = 1; return float2(old, k[three]);", &[3.75, 1.0]),
    ]);
}

#[test]
fn branches_and_fixed_loops() {
    #[rustfmt::skip]
    floats(2, &[
        ("if (a.x > 1) return 1; else if (a.y < 0) return 2; return 3;", &[2.0]),
        ("float x = 1; if (yes_no.y) x = 5; if (yes_no.x) x *= 3; return x;", &[3.0]),
        ("float s = 0; for (int k = 0; k < 4; k++) s = s * 2 + a[k]; return s;", &[6.75]),
        ("float s = 0; for (int k = 0; k < 4; k++) { if (a[k] < 0) continue; if (a[k] > 3) break; s += a[k]; } return s;", &[2.5]),
        ("for (int k = 3; k >= 0; k--) if (b[k] < 0) return k; return -1;", &[2.0]),
        ("float s = 0; for (float t = 0; t <= 1; t += 0.25) s += t * a.z; return s;", &[5.0]),
        ("float s = 0; for (int y = 0; y < 3; y++) for (int x = y; x < 3; x++) s += m[y][x]; return s;", &[11.0]),
        ("float x = 0; yes_no.y ? (x += 1) : (x += 2); yes_no.y && (x += 4); return x;", &[7.0]),
    ]);
}

#[test]
fn loops_and_switches_that_stay() {
    #[rustfmt::skip]
    floats(3, &[
        ("float s = 1; for (int k = 0; k < three; k++) s = s * 2 + k; return s;", &[12.0]),
        ("float x = a.x; int k = 0; while (x < 100) { x *= 3; k++; } return float2(x, k);", &[121.5, 5.0]),
        ("float x = a.w; do x -= 1; while (x > 9); return x;", &[2.75]),
        ("float2 v = a.xy; [loop] for (int k = 0; k < three; k++) v = v.yx; return v;", &[-1.25, 0.5]),
        ("float x = 0, y = 1; [loop] for (int k = 0; k < i.x; k++) { float t = x; x = y; y += t; } return float2(x, y);", &[13.0, 21.0]),
        ("float s = 0; [loop] for (int k = 0; k < 9; k++) { if (k == three) continue; if (k > j.y) break; s += k; } return s;", &[12.0]),
        ("[loop] for (int y = 0; y < three; y++) [loop] for (int x = 0; x < three; x++) if (x * y == 2) return float2(x, y); return 0;", &[2.0, 1.0]),
        ("float s = 0; [unroll(8)] for (int k = 0; k < three; k++) s += a.z; return s;", &[6.0]),
        ("int k = 0; float s = 0; do { if (k == 1) continue; s += 10; } while (++k < three); return s;", &[20.0]),
    ]);
    #[rustfmt::skip]
    floats(4, &[
        ("switch (three) { case 1: return 1; case 2: case 3: return 2; default: return 3; }", &[2.0]),
        ("float x = 0; switch (i.y) { default: x = 1; break; case 3: x = 2; break; } return x;", &[1.0]),
        ("float x = 5; [branch] switch (i.y) { case -3: if (yes_no.x) break; x = 2; break; } return x;", &[5.0]),
        ("float s = 0; for (int k = 0; k < i.x; k++) { switch (k % 3) { case 0: s += 1; break; case 1: s *= 2; break; } s += 10; } return s;", &[137.0]),
    ]);
}

/// The language leaves these undefined, but FXC gives zero.
#[test]
fn what_a_loop_carries_starts_at_zero() {
    #[rustfmt::skip]
    floats(3, &[
        ("float2 s; s.y = 1; [loop] for (int k = 0; k < three; k++) s += a.z; return s;", &[6.0, 7.0]),
        ("bool found; [loop] for (int k = 0; k < three; k++) if (a[k] > 9) { found = true; break; } return found;", &[0.0]),
    ]);
}

#[test]
fn functions() {
    #[rustfmt::skip]
    floats(2, &[
        ("float f(float x, float y = 10) { x += y; return x; } @ float x = a.x; float y = f(x); return float3(x, y, f(f(x, 1), f(x, 2)));", &[0.5, 10.5, 4.0]),
        ("float f(int x) { return 1; } float f(float x) { return 2; } float f(float2 x) { return 3; } @ float3(f(i.x), f(a.x), f(i.xy))", &[1.0, 2.0, 3.0]),
        ("void swap(inout float x, inout float y) { float t = x; x = y; y = t; } @ float4 v = a; swap(v.x, v.w); return v;", &[3.75, -1.25, 2.0, 0.5]),
        ("void f(inout float x, float y) { x += 1; x += y; } @ float x = a.z; f(x, x); return x;", &[5.0]),
        ("void f(out float x) { x = a.w; } @ int k; f(k); return k;", &[3.0]),
        ("static float g; void f(inout float x) { x += 1; g = 100; x += 1; } @ g = a.z; f(g); return g;", &[4.0]),
        ("void f(float k[2], out float r[2]) { r[0] = k[1]; r[1] = k[0]; } @ float k[2] = { a.xy }; f(k, k); return float2(k);", &[-1.25, 0.5]),
        ("static float g = a.z * 2; float next() { return g++; } @ next(); next(); return g;", &[6.0]),
        ("float count() { static float calls = 10; return ++calls; } @ count(); return count() * a.z;", &[24.0]),
        ("void f(float x, inout float y) { if (x < 0) return; y += x; } @ float y = 1; f(a.y, y); f(a.z, y); return y;", &[3.0]),
        ("namespace N { static const float x = 2; float f() { return x; } } static const float x = 5; @ N::f() * x + N::x * a.x", &[11.0]),
    ]);
}

#[test]
fn precise_arithmetic_is_not_rearranged() {
    floats(
        4,
        &[(
            "float h = a.x; precise float x = (h + 16777216.0f) - 16777216.0f; return x;",
            &[0.0],
        )],
    );
}
