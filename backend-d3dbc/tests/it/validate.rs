//! The rules of each version. Microsoft's assembler gives the same verdict on every shader here.

use hlslc_backend_d3dbc::assemble;

/// `|` stands for the end of a line.
fn verdict(text: &str) -> Result<(), String> {
    let shader = assemble(&text.replace('|', "\n")).map_err(|error| error.to_string())?;
    shader.validate().map_err(|errors| errors[0].to_string())
}

/// Checks that a shader is valid with `right` in place of its `%`, and not with `wrong`.
#[track_caller]
fn rule(shader: &str, right: &str, wrong: &str, message: &str) {
    assert_eq!(verdict(&shader.replace('%', right)), Ok(()));
    let error = verdict(&shader.replace('%', wrong)).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_version_has_only_its_own_registers_and_modifiers() {
    rule(
        "ps_2_0|mov oC0, %",
        "c31",
        "c32",
        "line 2: 'c32' is not a register",
    );
    rule(
        "ps_%|mov r31, c0|mov oC0, r31",
        "2_x",
        "2_0",
        "not a register",
    );
    rule("ps_%|mov oC0, c0_abs", "3_0", "2_0", "no modifier");
    rule("vs_%|mov oPos, c0", "2_x", "2_a", "not a shader version");
    rule("vs_1_1|mov a0.x, c0|mov oPos, c[a0.%]", "x", "y", "index");
    rule(
        "vs_2_0|mova a0, c0|mov oPos, c[a0%]",
        ".yy",
        ".xy",
        "one component",
    );
    rule(
        "vs_3_0|dcl_position o0|dcl_position v0|loop aL, i0|mov o0, v20%|endloop",
        "[aL]",
        "",
        "not a register",
    );
    rule("vs_2_0|mov oPos.%, c0", "xy", "yx", "in order");
}

#[test]
fn what_is_read_is_declared_or_written() {
    rule("vs_1_1|%|mov oPos, v0", "dcl_position v0", "", "declared");
    rule(
        "vs_1_1|mov r0.xyz, c0|% oPos, r0, c0",
        "dp3",
        "dp4",
        "written",
    );
    rule(
        "ps_2_0|dcl t0.xy|dcl_% s0|texld r0, t0, s0|mov oC0, r0",
        "2d",
        "cube",
        "declared",
    );
    rule(
        "vs_3_0|dcl_texcoord o1.xy|mov o1.%, c0",
        "y",
        "z",
        "declared",
    );
    rule(
        "vs_1_1|dcl_position v0|dcl_% v1|mov oPos, v0",
        "normal",
        "position",
        "already",
    );
}

#[test]
fn outputs_are_complete_and_plain() {
    rule("vs_1_1|mov oPos%, c0", "", ".xyz", "all of oPos");
    rule("ps_2_0|mov oC0, c0|mov %, c0", "oC1", "oC2", "without gaps");
    rule("ps_2_0|mov oC0, %c0", "", "-", "plain copy");
    rule(
        "vs_2_0|mov oPos, c0|mov oFog, c0%",
        ".x",
        "",
        "one component",
    );
    rule("ps_1_1|mov r0%, v0", "", ".rgb", "all of r0");
}

#[test]
fn operands_suit_their_instruction() {
    rule("vs_2_0|add oPos, c0, %", "c0", "c1", "one c register");
    rule("vs_%|rcp oPos, c0", "1_1", "2_0", "one component");
    rule(
        "vs_2_0|mov r0, c0|nrm %, r0",
        "r1",
        "r0",
        "cannot be its source",
    );
    rule(
        "ps_2_0|mov r0, c0.%|mov oC0, r0",
        "wzyx",
        "xzyw",
        "swizzles",
    );
    rule(
        "vs_2_0|defi i0, %, 0, 0, 0|mov oPos, c0",
        "255",
        "256",
        "0 to 255",
    );
}

#[test]
fn flow_control_nests() {
    rule(
        "vs_2_0|rep i0|%|mov oPos, c0",
        "endrep",
        "endloop",
        "does not match",
    );
    rule(
        "vs_%|rep i0|rep i0|endrep|endrep|mov oPos, c0",
        "2_x",
        "2_0",
        "deep",
    );
    rule(
        "vs_2_0|loop aL, i0|%",
        "mov r0, c[aL]|endloop",
        "endloop|mov r0, c[aL]",
        "aL",
    );
    rule(
        "vs_2_0|call l0|ret|label l0|%|ret",
        "nop",
        "call l0",
        "after all of its calls",
    );
    rule(
        "ps_3_0|mov r0, c0|%|dsx r1, r0|endif",
        "if b0",
        "if_gt r0.x, c0.x",
        "gradients",
    );
}

#[test]
fn long_chains_and_long_code_are_refused() {
    let reads = |count| "texld r0, r0, s0|".repeat(count);
    let shader = "ps_2_0|dcl t0|dcl_2d s0|texld r0, t0, s0|% mov oC0, r0";
    rule(shader, &reads(3), &reads(4), "dependent");
    let moves = |count| "mov r0, c0|".repeat(count);
    rule(
        "vs_1_1|% mov oPos, c0",
        &moves(127),
        &moves(128),
        "129 slots",
    );
    rule("ps_1_1|%", &moves(8), &moves(9), "8 arithmetic slots");
}

#[test]
fn early_pixel_shaders_keep_their_order() {
    rule(
        "ps_1_1|%|mov r0, t0",
        "tex t0|tex t1",
        "tex t1|tex t0",
        "in order",
    );
    rule(
        "ps_1_1|tex t0|texm3x2pad t1, t0|%|mov r0, t0",
        "texm3x2tex t2, t0",
        "",
        "texm",
    );
    rule(
        "ps_1_1|mov r0, v0|mov r0.rgb, v0|+mov r0.%, v0",
        "a",
        "rgb",
        "co-issued",
    );
    rule(
        "ps_1_4|mov r1, c0|phase|mov r0, r1.%",
        "r",
        "a",
        "hold a value",
    );
    rule(
        "ps_1_4|texld r0, t0|%|texld r1, r0|mov r0, r1",
        "phase",
        "",
        "first phase",
    );
}

#[test]
fn without_the_validator_an_index_keeps_its_swizzle() {
    for index in ["[a0]", "[a0.xyww]"] {
        let bytes = assemble(&format!("vs_2_0 mov r0, c0{index}"))
            .unwrap()
            .encode();
        let listing = hlslc_backend_d3dbc::disassemble(&bytes, Default::default()).unwrap();
        assert!(listing.contains(index), "{listing}");
    }
}

#[test]
fn each_faulty_instruction_gives_one_error() {
    let lines = |text: &str| {
        let errors = assemble(&text.replace('|', "\n")).unwrap().validate();
        Vec::from_iter(errors.unwrap_err().iter().map(|error| error.line))
    };
    assert_eq!(
        lines("vs_1_1|mov r0, r1|mov r2, r0|add oPos, c0, c1|mov oT0, v1"),
        [2, 4, 5]
    );
    assert_eq!(lines("ps_1_1|mov r0, r1|add r0, r0, t0"), [2, 3]);
}
