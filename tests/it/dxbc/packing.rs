//! Packing is guided by which lanes come from one operation of the source. That must not depend on
//! where the tokens stand.

use hlslc::Flags;
use hlslc_dxbc::Container;

use super::compile_with;

/// It has a blank between any two tokens, so that a test can put something else there.
const SHADER: &str = "float4x4 m ; float4 k ; Texture2D t ; SamplerState s ; \
    float4 main ( float4 a : A , float4 b : B ) : SV_Target { \
    float2 p = a . xy * b . zw ; float2 q = a . zw * b . xy ; \
    float3 n = mul ( a . xyz , ( float3x3 ) m ) ; \
    float u = frac ( p . x ) * frac ( q . y ) + frac ( p . y ) * frac ( q . x ) ; \
    float v = dot ( n , m [ 0 ] . xyz ) + dot ( n , m [ 1 ] . xyz ) ; \
    float w = exp2 ( a . x ) * 2 + exp2 ( a . y ) * 3 ; \
    return t . Sample ( s , float2 ( u , v ) ) * k + w ; }";

fn code(profile: &str, flags: Flags, text: &str) -> Vec<u8> {
    let bytes = compile_with(profile, flags, text).unwrap();
    let container = Container::parse(&bytes).unwrap();
    container.code().unwrap().data.to_vec()
}

#[test]
fn source_lines_do_not_change_the_code() {
    for level in [Flags::empty(), Flags::SKIP_OPTIMISATION] {
        assert_eq!(
            code("ps_5_0", level | Flags::DEBUG, SHADER),
            code("ps_5_0", level, SHADER)
        );
    }
}

#[test]
fn the_layout_of_the_source_does_not_change_the_code() {
    let long_comment = format!("/*{}*/", "x".repeat(70_000));
    let layouts = [
        ("a token a line", SHADER.replace(' ', "\n")),
        ("comments", SHADER.replace(' ', " /* c */ ")),
        ("one very long line", format!("{long_comment}{SHADER}")),
        ("one line number", SHADER.replace(' ', "\n#line 7\n")),
    ];
    let expected = code("ps_5_0", Flags::empty(), SHADER);
    for (layout, text) in layouts {
        assert_eq!(code("ps_5_0", Flags::empty(), &text), expected, "{layout}");
    }
}
