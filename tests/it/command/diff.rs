//! The statuses and messages of `hlslc diff`.

use super::{Project, assert_has};

#[test]
fn the_status_is_the_verdict() {
    let project = Project::new(&[("a.hlsl", "float4 main();")]);
    for (name, code) in [
        ("sum", "add oPos, v0, v0"),
        ("double", "def c0, 2, 2, 2, 2 mul oPos, v0, c0"),
        ("square", "mul oPos, v0, v0"),
    ] {
        project.write(
            name,
            hlslc_backend_d3dbc::assemble(&format!("vs_2_0 dcl_position v0 {code}"))
                .unwrap()
                .encode(),
        );
    }
    assert_has(
        &project.succeed("diff sum double --trials 3").stdout,
        "3 by the first, 3 by the second",
    );

    let different = project.run("diff sum square");
    assert_eq!(different.status, Some(1));
    assert_has(&different.stdout, "different: SV_POSITION0.w is");
    assert_has(&different.stdout, "POSITION0[3] = ");

    for line in [
        "diff sum a.hlsl",
        "diff sum missing",
        "diff sum",
        "diff sum sum --trials 0",
    ] {
        assert_eq!(project.run(line).status, Some(2), "{line}");
    }
}
