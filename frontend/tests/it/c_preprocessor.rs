//! The preprocessor of DXC's dialect. The expected texts are those of DXC's `-P`.

use hlslc_common::{Diagnostics, Flags, HlslVersion, Profile};
use hlslc_frontend::PreprocessOptions;

use crate::{Files, file};

/// The tokens on one line, or else the first error.
fn preprocess(text: &str) -> Result<String, String> {
    preprocess_with(text, Flags::empty())
}

fn preprocess_with(text: &str, flags: Flags) -> Result<String, String> {
    let profile = Profile::parse("cs_6_6").unwrap();
    let options = PreprocessOptions::new(profile, HlslVersion::V2018, flags);
    let files = [file("a.hlsl", text), file("b.h", "__INCLUDE_LEVEL__")];
    let mut diagnostics = Diagnostics::new("a.hlsl");
    diagnostics.configure(options.dialect(), &[]);
    let options = options.for_spirv(1, 5);
    let tokens = hlslc_frontend::preprocess(
        &files[0],
        &[],
        options,
        &mut Files(&files),
        &mut diagnostics,
    );
    if diagnostics.check().is_err() {
        return Err(diagnostics.items()[0].to_string());
    }
    let text = tokens.unwrap().to_text();
    let lines = text.lines().filter(|line| !line.starts_with("#line"));
    Ok(lines
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" "))
}

#[track_caller]
fn assert_expansions(definitions: &str, cases: &[(&str, &str)]) {
    for &(text, wanted) in cases {
        let text = format!("{definitions}\n{text}\n");
        for text in [text.replace('\n', "\r\n"), text] {
            assert_eq!(preprocess(&text).as_deref(), Ok(wanted), "{text}");
        }
    }
}

#[test]
fn arguments_are_split_before_they_are_expanded() {
    assert_expansions(
        "#define PAIR 1, 2\n#define ONE(a) [a]\n#define TWO(a, b) a; b\n#define ID(a) a",
        &[
            ("ONE(PAIR)", "[ 1 , 2 ]"),
            ("TWO({1, 2})", "{ 1 ; 2 }"),
            ("ONE\n(3)", "[ 3 ]"),
            ("ID(ONE)(4) ID(ID)(5)", "[ 4 ] ID ( 5 )"),
            ("ONE\n#define X 1\nX", "ONE 1"),
            (
                "#define pow(a) pow(abs(a))\npow(pow(2))",
                "pow ( abs ( pow ( abs ( 2 ) ) ) )",
            ),
        ],
    );
}

#[test]
fn operators_take_arguments_as_they_are_written() {
    assert_expansions(
        "#define N 3\n#define D 4\n#define S(a) #a\n#define XS(a) S(a)\n\
         #define C(a, b) a##b\n#define XC(a, b) C(a, b)\n#define BOTH(a) a a##_",
        &[
            ("S(N) XS(N)", r#""N" "3""#),
            ("C(float, N) XC(float, N) BOTH(N)", "floatN float3 3 N_"),
            (
                "C(Texture, 2D) C(1e, 5) C(1., f) C(0x, 1F)",
                "Texture2D 1e5 1.f 0x1F",
            ),
            ("C(, a) C(b, ) C(,) C(<, <=)", "a b <<="),
            ("#define JOINED a ## b\nJOINED", "ab"),
        ],
    );
}

#[test]
fn macros_take_variable_arguments() {
    assert_expansions(
        "#define V(a, ...) f(a, ## __VA_ARGS__) #__VA_ARGS__\n#define G(rest...) g(rest)",
        &[
            ("V(1)", r#"f ( 1 ) """#),
            ("V(1,)", r#"f ( 1 , ) """#),
            ("V(1,2,3)", r#"f ( 1 , 2 , 3 ) "2,3""#),
            ("G() G(1, (2, 3))", "g ( ) g ( 1 , ( 2 , 3 ) )"),
        ],
    );
}

#[test]
fn conditions_have_signs_and_64_bits() {
    for condition in [
        "-1 < 0 && !(-1 < 0u)",
        "1 << 40 && -8 >> 1 == -4 && -7 / 2 == -3",
        "!(0 && 1 / 0) && (1 ? 2 : 1 / 0) == 2",
        "true && !false && defined __LINE__ && !defined HLSL_VERSION",
        "__has_include(\"b.h\") && !__has_include(<no/such.h>) && !__has_feature(x)",
        "__SHADER_TARGET_STAGE == __SHADER_STAGE_COMPUTE && __SHADER_TARGET_MINOR == 6",
        "__HLSL_VERSION == 2018 && __spirv__ && __SPIRV_MINOR_VERSION__ == 5",
    ] {
        assert_expansions("", &[(&format!("#if {condition}\nyes\n#endif"), "yes")]);
    }
}

#[test]
fn the_parts_of_a_qualified_name_are_expanded() {
    assert_expansions(
        "#define SPACE Lights\n#define f g",
        &[
            ("SPACE::f SPACE :: a::f", "Lights::g Lights::a::g"),
            (
                "return ::f; a ? b : ::c; T<1>::f",
                "return ::g ; a ? b : ::c ; T < 1 > ::g",
            ),
            (
                "a::b\n#pragma pack_matrix(row_major)\nc",
                "a::b #pragma pack_matrix(row_major) c",
            ),
        ],
    );
}

#[test]
fn builtins_and_pragmas_are_obeyed() {
    assert_expansions(
        "#define A 1\n#define ROWS row_major\n#",
        &[
            ("__COUNTER__ __COUNTER__\n#include \"b.h\"", "0 1 1"),
            (
                "# 30 \"c.h\"\n__LINE__ __FILE__ __BASE_FILE__",
                r#"30 "c.h" "a.hlsl""#,
            ),
            (
                "#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA",
                "A 1",
            ),
            (
                "_Pragma(\"pack_matrix(ROWS)\") a",
                "#pragma pack_matrix(row_major) a",
            ),
            ("1.xx 1.5.x", "1 . xx 1.5 . x"),
        ],
    );
}

#[test]
fn mistakes_are_reported_in_the_form_of_dxc() {
    for (text, start) in [
        ("#define S(a) #b", "a.hlsl:1:14: error: '#' must"),
        ("#define C(a) a ##", "a.hlsl:1:16: error: '##' cannot"),
        (
            "#define C(a, b) a##b\nC(+, x)",
            "a.hlsl:2:1: error: pasting",
        ),
        (
            "#define V(a, b, ...)\nV(1)",
            "a.hlsl:2:1: error: the macro 'V' takes 2",
        ),
        (
            "#if 1 / 0\n#endif",
            "a.hlsl:1:7: error: this condition divides",
        ),
        (
            "#if __has_include\n#endif",
            "a.hlsl:1:5: error: '__has_include' needs",
        ),
        (
            "#pragma dxc diagnostic error \"-W#warnings\"\n#warning stop",
            "a.hlsl:2:1: error: stop [-W#warnings]",
        ),
    ] {
        let error = preprocess(text).unwrap_err();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn the_legacy_switch_expands_arguments_before_pasting() {
    let text = "#define A 1\n#define CAT(a, b) a##b\n#define S(a) #a\n#define L(a) A##a
        CAT(v, A) CAT(A, 1) S(A) L(A)\n";
    assert_eq!(preprocess(text).unwrap(), "vA A1 \"A\" AA");
    let legacy = preprocess_with(text, Flags::LEGACY_MACRO_EXPANSION);
    assert_eq!(legacy.unwrap(), "v1 11 \"A\" A1");
}
