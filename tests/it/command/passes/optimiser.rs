//! What the generic passes tell of their decisions, and what bisection leaves of them.

use super::Project;

const SOURCE: &str = "Texture2D t; SamplerState s; int n;
float4 main(float4 p : P) : SV_Target {
    for (int i = 0; i < 3; i++) p += t.Sample(s, p.xy, int2(i, 0));
    for (int j = 0; j < 3; j++) p = p * p.yzwx + j;
    for (int k = 0; k < n; k++) p *= p;
    if (p.x > 0) p.y += 1;
    [branch] if (p.z > 0) p.w += 1;
    return p;
}";

#[test]
fn remarks_give_the_reason_at_each_loop_and_branch() {
    let project = Project::new(&[("a.hlsl", SOURCE)]);
    let remarks = project.succeed("-T ps_5_0 a.hlsl -Fo a --remarks").stderr;
    for (line, remark) in [
        (3, "unrolled: the profile needs a literal"),
        (4, "unrolled: the copies are cheaper"),
        (5, "not unrolled: its trip count is unknown or above 32"),
        (6, "flattened: its arms are cheaper"),
        (7, "not flattened: it is marked [branch]"),
    ] {
        let place = format!("a.hlsl({line},");
        let is_it = |it: &&str| it.starts_with(&place) && it.contains(remark);
        assert_eq!(
            remarks.lines().filter(is_it).count(),
            1,
            "{remark}: {remarks}"
        );
    }
}

#[test]
fn bisection_unrolls_and_flattens_only_what_it_must() {
    let project = Project::new(&[("a.hlsl", SOURCE)]);
    let loops_and_selects = |options: &str| {
        project.succeed(&format!("-T ps_5_0 a.hlsl -Fc a.asm {options}"));
        let listing = project.text("a.asm");
        ["endloop", "movc"].map(|word| listing.matches(word).count())
    };
    assert_eq!(loops_and_selects("-O1"), [1, 1]);
    assert_eq!(loops_and_selects("--opt-bisect 0"), [2, 0]);
    assert_eq!(loops_and_selects("--disable-pass unroll"), [2, 1]);
}
