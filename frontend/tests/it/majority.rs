//! Which matrices are row-major.

use hlslc_common::Flags;
use hlslc_hir::{Form, Object, Type, VariableId};

use crate::{check_as, shader, verdicts_as};

/// Whether the matrix in each global is stored by `rows` or by `columns`.
fn majorities(flags: Flags, globals: &str) -> Vec<&'static str> {
    let module = check_as("ps_5_0", flags, &shader(&format!("{globals} @"))).expect_module();
    let majority = |&id: &VariableId| {
        let ty = match module.ty(module[id].ty) {
            Type::Object(Object::View(view)) => view.element,
            _ => module[id].ty,
        };
        if module.innermost(ty).0.numeric().unwrap().form == Form::RowMajorMatrix {
            "rows"
        } else {
            "columns"
        }
    };
    module.globals.iter().map(majority).collect()
}

const ROWS: &str = "\n#pragma pack_matrix(row_major)\n";
const COLUMNS: &str = "\n#pragma pack_matrix(column_major)\n";

#[test]
fn the_pragma_chooses_the_majority_that_no_keyword_has() {
    let source = format!("float2x2 a; {ROWS} float2x2 b; column_major float2x2 c;");
    assert_eq!(
        majorities(Flags::empty(), &source),
        ["columns", "rows", "columns"]
    );
}

#[test]
fn the_switch_holds_where_no_pragma_does() {
    let source = format!("float2x2 a; {COLUMNS} float2x2 b;\n#pragma pack_matrix()\nfloat2x2 c;");
    assert_eq!(
        majorities(Flags::ROW_MAJOR, &source),
        ["rows", "columns", "rows"]
    );
    assert_eq!(
        majorities(Flags::ROW_MAJOR | Flags::COLUMN_MAJOR, "float2x2 a;"),
        ["rows"]
    );
}

#[test]
fn a_template_argument_has_only_the_majority_of_its_typedef() {
    let source = "StructuredBuffer<float4x4> a; Buffer<matrix<float, 2, 2> > b; typedef float4x4 M; StructuredBuffer<M> c;";
    assert_eq!(
        majorities(Flags::ROW_MAJOR, source),
        ["columns", "columns", "rows"]
    );
    assert_eq!(
        majorities(Flags::empty(), &format!("{ROWS} {source}")),
        ["columns", "columns", "rows"]
    );
}

#[test]
fn a_typedef_keeps_the_majority_in_force_at_its_matrix() {
    assert_eq!(
        majorities(
            Flags::empty(),
            &format!("typedef {ROWS} int2x2 M {COLUMNS}; M a;")
        ),
        ["rows"]
    );
    let source = format!("typedef float2x2 M; typedef float2x2 Pair[2]; {ROWS} M a; Pair b;");
    assert_eq!(majorities(Flags::empty(), &source), ["rows", "columns"]);
    assert_eq!(
        majorities(Flags::COLUMN_MAJOR, &source),
        ["columns", "columns"]
    );
    verdicts_as(
        "ps_5_0",
        Flags::ROW_MAJOR,
        &[("E3048", "typedef float2x2 M; column_major M a; @")],
    );
}
