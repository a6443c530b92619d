//! Input past a limit gets an error that names it.

use hlslc_common::Flags;

use crate::{check_as, module, shader};

#[track_caller]
fn assert_limit(what: &str, case: &str) {
    let checked = check_as("ps_5_0", Flags::empty(), &shader(case));
    assert!(checked.module.is_none());
    assert_eq!(
        checked.diagnostics.last().unwrap().message,
        format!("the limit of {what} is exceeded")
    );
}

/// The lines that `line` gives for the numbers below `count`.
fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn every_kind_of_nesting_is_limited() {
    for opening in [
        "(",
        "{",
        "- ",
        "(int)",
        "p + (",
        "p = ",
        "p.x ? ",
        "if (p.x) ",
    ] {
        assert_limit("1024 levels of nesting", &(opening.repeat(200_000) + "p;"));
    }
    assert_limit(
        "1024 levels of nesting",
        &("namespace N {".repeat(2000) + "@"),
    );
    module(&format!("{}p{};", "sin(".repeat(1000), ")".repeat(1000)));
}

#[test]
fn chains_are_not_nesting() {
    for link in ["p + ", "p.x ? p : ", "sin(p), "] {
        module(&(link.repeat(16_000) + "p;"));
        assert_limit(
            "16384 operators in one chain",
            &(link.repeat(17_000) + "p;"),
        );
    }
    let arm = "[flatten] if (p.x) p = 1; else ";
    module(&(arm.repeat(4000) + ";"));
    assert_limit(
        "4096 arms in one 'else if' chain",
        &(arm.repeat(5000) + ";"),
    );
}

#[test]
fn macros_cannot_fill_the_memory() {
    let doubling = lines(40, |index| {
        format!("#define A{} A{index} A{index}", index + 1)
    });
    assert_limit(
        "4194304 tokens in macro expansions",
        &format!("#define A0\n{doubling} @ A40"),
    );
    let calls = |count| "F(".repeat(count) + "p" + &")".repeat(count);
    assert_limit(
        "256 nested macro calls",
        &format!("#define F(x) x\n @ {}", calls(300)),
    );
    assert_limit(
        "16777216 bytes of text made by macros",
        &format!("#define F(x) x##x\n @ {}", calls(40)),
    );
    let copies = format!(
        "#define A {}\n @ {}",
        "a".repeat(1 << 16),
        "A ".repeat(1 << 13)
    );
    assert_limit("268435456 bytes after preprocessing", &copies);
}

#[test]
fn a_file_cannot_include_itself_for_ever() {
    assert_limit("200 nested #include directives", "#include \"a.hlsl\"\n @");
}

#[test]
fn types_are_limited_in_size_and_depth() {
    assert_limit("65536 elements in an array", "float a[60000][60000];");
    let doubling = lines(40, |index| {
        format!("struct S{} {{ S{index} a, b; }};", index + 1)
    });
    assert_limit(
        "4194304 components in one type",
        &format!("struct S0 {{}}; {doubling} @"),
    );
    assert_limit("64 nested types", &format!("float a{};", "[1]".repeat(100)));
}

#[test]
fn work_that_outgrows_the_source_is_limited() {
    let members = lines(2000, |index| format!("float a{index};"));
    let derived = lines(3000, |index| format!("struct D{index} : S {{}};"));
    assert_limit(
        "67108864 steps of checking",
        &format!("namespace {} {{ {members} }} @", "n".repeat(40_000)),
    );
    assert_limit(
        "67108864 steps of checking",
        &format!("struct S {{ {members} }}; {derived} @"),
    );
    assert_limit(
        "64 registers of one variable",
        &format!("float a {}; @", ": register(c0)".repeat(100)),
    );
    assert_limit("100 errors", &"missing;".repeat(200));
}
