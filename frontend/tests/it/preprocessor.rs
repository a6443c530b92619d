//! Macros, conditions, includes and pragmas.

use std::sync::Arc;

use hlslc_common::Diagnostics;
use hlslc_frontend::{Source, Tokens};

use crate::{Files, file, verdicts};

/// Preprocesses the first of `files`.
fn tokens(files: &[Arc<Source>], defines: &[(&str, &str)]) -> Tokens {
    let mut diagnostics = Diagnostics::new(files[0].name());
    hlslc_frontend::preprocess(
        &files[0],
        defines,
        Default::default(),
        &mut Files(files),
        &mut diagnostics,
    )
    .unwrap()
}

/// The text of `tokens` on one line, without directives.
fn words(tokens: &Tokens) -> String {
    let text = tokens.to_text();
    text.lines()
        .filter(|line| !line.starts_with('#') && !line.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Each case must give the same with Windows line ends.
#[track_caller]
fn assert_expansions(cases: &[(&str, &str)]) {
    for &(text, wanted) in cases {
        for text in [text, &text.replace('\n', "\r\n"), &text.replace('\n', "\r")] {
            assert_eq!(
                words(&tokens(&[file("a.hlsl", text)], &[])),
                wanted,
                "{text:?}"
            );
        }
    }
}

#[test]
fn text_is_split_into_tokens() {
    assert_expansions(&[
        (
            "a<<=b||c|d-e->f::g ::h",
            "a <<= b || c | d - e - > f::g ::h",
        ),
        (
            "sixteen_letters_1 sixteen_letters_2 sixteen_letters_",
            "sixteen_letters_1 sixteen_letters_2 sixteen_letters_",
        ),
        ("a@z[A`Z{0/9:_é", "a @ z [ A ` Z { 0 / 9 : _ é"),
        ("a // b \\\n c\nd /* \n */ e", "a d e"),
    ]);
}

#[test]
fn macros_expand_paste_and_quote() {
    assert_expansions(&[
        (
            "#define F(a, b) b a \\\n a\nF((1, 2), {3, 4})",
            "{ 3 , 4 } ( 1 , 2 ) ( 1 , 2 )",
        ),
        ("#define T(n) Texture##n##D\nT(2)", "Texture2D"),
        (
            "#define T(n) n##2DArray n\nT(Texture)",
            "Texture2DArray Texture",
        ),
        (
            "#define N(n) 1e##n 2.5e-##n 0x##n 1 e##n\nN(3)",
            "1e3 2.5e-3 0x3 1 e3",
        ),
        ("#define S(x) #x #@x\nS(a)", "\"a\" 'a'"),
        ("#define A B\n#define B A\nA", "A"),
        ("#define F(a) G\n#define G(a) a\nF(1)(2)", "2"),
        (
            "#line 7\n__LINE__ __FILE__ HLSL_VERSION",
            "7 \"a.hlsl\" 0x2",
        ),
    ]);
}

#[test]
fn macros_follow_fxc_where_it_differs_from_c() {
    assert_expansions(&[
        ("#define X Y\n#define C(a) a##1\nC(X)", "Y1"),
        ("#define X 1, 2\n#define F(a, b) a - b\nF(X)", "1 - 2"),
        (
            "#define F(a) #b #@c # 12 #+ a #\nF(1)",
            "\"b\" 'c' \"12\" \"+\" 1",
        ),
        ("#define F(a) a\nF\n(1)", "F ( 1 )"),
        ("#define F(a) a\nF(b ## c)", "bc"),
        (
            "#define N 4\n#define PLACE b##N\n#define F(a) a\nPLACE F(PLACE) F(b ## N)",
            "b ## 4 b4 b4",
        ),
        ("#define F(a, b) a b #a\nF(x ##, y)", "xy \"x ##\""),
    ]);
}

#[test]
fn conditionals_choose_one_group() {
    assert_expansions(&[
        (
            "#if 0\n#if 1\na\n#endif\n#elif !defined(A) && 2 > 1\nb\n#else\nc\n#endif",
            "b",
        ),
        ("#if -1 < 0\na\n#elif 4294967297l == 1\nb\n#endif", "b"),
        ("#if 0\n/*\n#else\n*/ a\n  #else\nb\n#endif", "b"),
        ("#ifndef __LINE__\na\n#endif", "a"),
    ]);
}

#[test]
fn a_macro_call_may_start_in_an_included_file() {
    let files = [
        file(
            "a.hlsl",
            "#define JOIN(a, b) a ## b\n#include \"b.h\"\n, ss) after",
        ),
        file("b.h", "#include \"c.h\""),
        file("c.h", "before JOIN(pa"),
    ];
    assert_eq!(words(&tokens(&files, &[])), "before pass after");
}

#[test]
fn pragma_once_reads_a_file_once() {
    let main =
        "#include \"b.h\"\n#define NAME <b.h>\n#include NAME\n#include <c.h>\n#include <c.h>";
    let files = [
        file("a.hlsl", main),
        file("b.h", "#pragma once\nb"),
        file("c.h", "c"),
    ];
    assert_eq!(words(&tokens(&files, &[])), "b c c");
}

#[test]
fn a_shared_file_gives_what_a_fresh_one_does() {
    let main = "a b M c\n#include <b/*.h>\nd \"e\\\nf\" g */ h\n#if M\ni j\n#line 40 \"k\"\n#endif\nl F(m n) o __LINE__ p\nq";
    let fresh = || {
        [
            file("a.hlsl", main),
            file("b/*.h", "r s\n#define F(x) x x\nt u"),
        ]
    };
    let shared = fresh();
    for value in ["0", "1", "0", "1"] {
        assert_eq!(
            tokens(&shared, &[("M", value)]).to_text(),
            tokens(&fresh(), &[("M", value)]).to_text()
        );
    }
}

#[test]
fn directives_and_pragmas_get_fxcs_verdicts() {
    verdicts(&[
        ("ok", "#pragma warning(disable: 3206)\n @ p.x = p;"),
        (
            "ok",
            "if (p.y)\n#pragma warning(disable: 3206)\np.x = p;\n#pragma warning(default: 3206)\n",
        ),
        ("W1519", "#define A 1\n#define A 2\n @"),
        ("W3568", "#pragma target 3.0\n @"),
        ("E0", "#error stop\n @"),
        ("E1001", "/* @"),
        ("E1502", "#if 1\n @"),
        ("E1503", "#if 1 / 0\n#endif\n @"),
        ("E1504", "#warning a\n @"),
        ("E1507", "#include \"nothing\"\n @"),
        ("E1516", "#define F(a, b) a\n @ F(1);"),
        ("E3206", "#pragma warning(error: 3206)\n @ p.x = p;"),
    ]);
}

#[test]
fn random_text_replays_as_it_reads() {
    const PIECES: [&str; 24] = [
        "a",
        "M",
        "F(",
        ")",
        ",",
        "1.5e",
        "<<",
        "=",
        "\"s\"",
        "\"",
        "/*",
        "*/",
        "//",
        " ",
        "\n",
        "\n",
        "\\\n",
        "::",
        "é",
        "\n#define F(x) x##x a\n",
        "\n#if M\n",
        "\n#else\n",
        "\n#endif\n",
        "\n#line 9\n",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut piece = || random.choice(PIECES).unwrap();
    for _ in 0..500 {
        let text: String = std::iter::repeat_with(&mut piece).take(40).collect();
        let shared = [file("a.hlsl", &text)];
        // The first compile reads the text, and the second replays its recording.
        let first = tokens(&shared, &[("M", "1")]).to_text();
        assert_eq!(tokens(&shared, &[("M", "1")]).to_text(), first, "{text:?}");
    }
}
