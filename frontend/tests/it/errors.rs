//! Going on after an error.

use hlslc_common::Flags;

use crate::check_as;

#[test]
fn several_errors_are_reported_where_they_are() {
    let text =
        "float f() { return 1 +; }\nfloat g() {\n  return missing;\n}\n#line 70 \"b.h\"\nfloat g;";
    let diagnostics = check_as("ps_5_0", Flags::empty(), text).diagnostics;
    let found: Vec<String> = diagnostics.iter().map(ToString::to_string).collect();
    assert_eq!(
        found,
        [
            "a.hlsl(1,23): error X3000: syntax error: expected an expression, found ';'",
            "a.hlsl(3,10): error X3004: 'missing' is not declared",
            "b.h(70,7): error X3003: 'g' is already defined\n\
             a.hlsl(2,7): note: the earlier definition is here",
        ]
    );
}

/// Most of the grammar, with a space between any two tokens.
const SPACED_EFFECT: &str = "
    interface I { float f ( ) ; } ;
    class C : I { float a [ 2 ] ; float f ( ) { return a [ 1 ] ; } } ;
    cbuffer B : register ( b1 ) { row_major float2x2 m : packoffset ( c1 ) ; }
    Texture2D < float4 > t < int a = 1 ; > ;
    sampler s = sampler_state { Texture = < t > ; } ;
    namespace N { static const int2 k = { 1 , 2 } ; }
    float4 main ( inout float4 p : P , uniform int n = 2 ) : SV_Target {
        C c = ( C ) 0 ;
        float2 ( p . x , p . y ) += t . Length ;
        [ unroll ( 2 ) ] for ( int i = 0 ; i < N::k . y ; i ++ )
            switch ( n ) { case 1 : p [ i ] = c . f ( ) ; break ; }
        return p . x ? t . Sample ( s , mul ( m , p . xy ) ) : - 1 ;
    }
    technique T { pass { PixelShader = compile ps_2_0 main ( 1 ) ; } }";

#[test]
fn a_source_that_is_cut_or_lacks_a_token_gives_a_module_or_an_error() {
    check_as("fx_5_0", Flags::empty(), SPACED_EFFECT).expect_module();
    let tokens: Vec<&str> = SPACED_EFFECT.split_whitespace().collect();
    for position in 0..tokens.len() {
        let cut = tokens[..position].join(" ");
        let without_token = format!("{cut} {}", tokens[position + 1..].join(" "));
        for text in [cut, without_token] {
            let checked = check_as("fx_5_0", Flags::empty(), &text);
            let has_error = checked.verdict().starts_with('E');
            assert_eq!(checked.module.is_none(), has_error, "{text}");
        }
    }
}
