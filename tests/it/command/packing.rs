//! What `--remarks` says of packing.

use super::{Project, assert_has};

#[test]
fn remarks_say_at_each_line_why_lanes_were_or_were_not_packed() {
    let shader = "float4 k, j; float4x4 m;
float4 main(float4 a : A, float4 b : B) : SV_Target {
    float2 p = a.xy * k.zw;
    float2 q = float2(a.x, b.y) + float2(k.x, j.y);
    return mul(float4(p, q), m);
}";
    let project = Project::new(&[("a.hlsl", shader)]);
    let remarks = project.succeed("-T ps_5_0 a.hlsl --remarks").stderr;
    assert_has(&remarks, "(3,21): remark: pack: packed 2 lanes of fmul");
    assert_has(
        &remarks,
        "(4,33): remark: pack: did not pack two lanes of fadd: their operands are in different",
    );
}
