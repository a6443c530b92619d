//! Small programs that each break one rule.

use super::verify;
use crate::text::parse;
use crate::{BlockId, FunctionId};

const HEAD: &str = "element @in lanes=4
element @out port=output lanes=2
variable @array ty=float rows=2 lanes=1
function @main temps=2
start:
%in: float4 = input @in
";

/// Checks that `body`, with `;` between its lines, breaks the rule that `expected` is part of.
#[track_caller]
fn refuses(stage: &str, body: &str, expected: &str) {
    let error = parse(&format!(
        "vsir 2 ps_5_0 {stage}\n{HEAD}{}",
        body.replace(';', "\n")
    ))
    .expect_err(body);
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn types_and_lanes() {
    refuses(
        "generic",
        "%a: int = iadd %in.x, 1; return",
        "an operand is float, where int is needed",
    );
    refuses(
        "generic",
        "%a: int = fadd %in.x, 1.0; return",
        "the result must be float",
    );
    refuses("generic", "%a: bool = mov 1; return", "`mov` cannot make");
    refuses(
        "generic",
        "%a: float = fneg %in.x; %b: float = fneg %a.y; return",
        "reads lane 1 of 1",
    );
    refuses(
        "generic",
        "if 1 then a else b merge c; a:; jump c; b:; jump c; c:; return",
        "where bool is needed",
    );
    refuses(
        "generic",
        "loop a(1, 2) merge b; a(%i: int):; break b; b:; return",
        "2 values are passed, not 1",
    );
}

#[test]
fn widths() {
    for (body, expected) in [
        (
            "%a: double = fadd 1.0, 1.0l",
            "an operand is float, where double is needed",
        ),
        (
            "%a: double = fadd 1.0, 1.0",
            "`fadd` cannot make double of float",
        ),
        (
            "%a: bool = ilt 1ll, 1",
            "an operand is int64_t, where int is needed",
        ),
        ("%a: double = mov 1", "`mov` cannot make double of int"),
        ("%a: float = ftof 1.0", "`ftof` cannot make float of float"),
        (
            "%a: double = pack 1s, 1s",
            "`pack` cannot make double of int16_t",
        ),
        (
            "%a: int64_t = count_bits 1ll",
            "`count_bits` cannot make int64_t",
        ),
        (
            "%a: int = wave sum 1ll",
            "an operand is int64_t, where int is needed",
        ),
        (
            "%a: half = const 0x10000; %b: half = fneg %a",
            "bits are no half",
        ),
        (
            "output @out 1.0l",
            "an operand is double, where int or float is needed",
        ),
    ] {
        refuses("generic", &format!("{body}; return"), expected);
    }
    refuses(
        "legal",
        "%a: double = fneg 1.0l; return",
        "only the generic stage",
    );
}

#[test]
fn a_status_names_its_read() {
    refuses(
        "generic",
        "%s: int = residency %in.x; return",
        "a read that has a status",
    );
}

#[test]
fn declarations() {
    refuses("generic", "output @out %in.xyz; return", "fewer lanes");
    refuses("generic", "output @in 1.0; return", "an input is written");
    refuses("legal", "store @array[2] _, 1.0; return", "fewer rows");
    refuses("generic", "emit 0; return", "no such stream");
    refuses("generic", "call @main merge a; a:; return", "calls itself");
}

#[test]
fn the_generic_stage_is_scalar_and_plain() {
    refuses(
        "generic",
        "%a: float2 = fneg %in.xy; return",
        "one lane wide",
    );
    refuses("generic", "%a: float = fneg -%in.x; return", "no modifiers");
    refuses(
        "generic",
        "%a: float = fneg %in.x flags=saturate; return",
        "no saturating",
    );
}

#[test]
fn structure() {
    refuses(
        "legal",
        "if true then b else a merge c; a:; jump c; b:; jump c; c:; return",
        "source order",
    );
    refuses(
        "legal",
        "loop a merge b; a:; jump b; b:; return",
        "merge block of the `if`",
    );
    refuses(
        "legal",
        "if true then a else b merge c; a:; break c; b:; jump c; c:; return",
        "innermost loop or switch",
    );
    refuses(
        "legal",
        "switch 1 case [1] a merge b; a:; break b; b:; return",
        "one default",
    );
    refuses("legal", "return; a:; return", "follow the end");
    refuses("legal", "unreachable", "marked unreachable");
}

#[test]
fn dominance_and_scope() {
    let arm = "if true then a else b merge c; a:; %v: float = fneg %in.x; jump c; b:";
    refuses(
        "legal",
        &format!("{arm}; jump c; c:; output @out %v; return"),
        "does not dominate",
    );
    refuses(
        "legal",
        &format!("{arm}; return; c:; output @out %v; return"),
        "outside its construct",
    );
}

#[test]
fn registers() {
    refuses(
        "allocated",
        "%a: float = mov 1.0 home=[r2.x]; return",
        "past the function's registers",
    );
    refuses(
        "allocated",
        "%a: float2 = mov %in.xy home=[r0.x r1.y]; return",
        "different registers",
    );
    refuses(
        "allocated",
        "%a: float2 = mov %in.xy home=[r0.x r0.x]; return",
        "share a component",
    );
    refuses(
        "allocated",
        "%a: float2 = mov (%in.x 1.0) home=[r0.x r0.y]; return",
        "different places",
    );
    refuses(
        "allocated",
        "%a: float = mov 1.0 home=[@out.x]; discard %a; return",
        "no temporary register",
    );
    let jump = "%a: int = mov 1 home=[r0.x]; loop a(%a) merge b; a(%i: int home=[r0.y]):; break b; b:; return";
    refuses("allocated", jump, "not in its parameter's home");
}

#[test]
fn an_error_quotes_its_line() {
    let text = format!("vsir 2 ps_5_0\n{HEAD}%a: float = fneg %in.x\n%b: float = fabs %a\nreturn");
    let mut program = parse(&text).unwrap();
    program.functions[FunctionId::new(0)][BlockId::new(0)]
        .insts
        .reverse();
    let expected = "an operand is not defined above its use: `%1: float = fabs %2` in block b0 of function `main`";
    assert_eq!(verify(&program).unwrap_err().to_string(), expected);
}
