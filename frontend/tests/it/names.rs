//! Scopes, qualified names, and the order that namespaces give to uniforms.

use hlslc_common::Flags;

use crate::{check_as, module, type_of, verdicts};

#[test]
fn a_path_is_followed_from_the_innermost_namespace_where_it_leads_somewhere() {
    let declarations = "
        namespace A { int x; uint y; }
        namespace B { namespace A { float x; } float2 f(); }";
    let type_in_b = |name: &str| {
        let module = module(&format!(
            "{declarations} float2 B::f() {{ {name}; return 0; }} @"
        ));
        let function = module.functions_named("B::f").next().unwrap();
        let statement = module[module[function].body.unwrap()][0];
        let hlslc_hir::StatementKind::Expr(expr) = statement.kind else {
            panic!("{name} is no expression");
        };
        module.type_name(module[expr].ty)
    };
    assert_eq!(type_in_b("A::x"), "float");
    assert_eq!(type_in_b("A::y"), "uint");
    assert_eq!(type_in_b("::A::x"), "int");
}

#[test]
fn a_leading_qualifier_reaches_a_global_that_a_local_shadows() {
    assert_eq!(type_of("int a; @ float a = 1;", "::a"), "int");
}

#[test]
fn a_path_leads_through_a_typedef_to_the_members_of_a_base() {
    let declarations = "
        namespace N { struct Base { static const uint k = 1; }; struct S : Base {}; }
        typedef N::S T; @";
    assert_eq!(type_of(declarations, "T::k"), "uint");
}

#[test]
fn a_namespace_can_be_reopened_and_hides_its_names() {
    verdicts(&[
        (
            "ok",
            "namespace N { float a; } namespace N { float b; } @ p = N::a + ::N::b;",
        ),
        (
            "ok",
            "namespace N { static const int k = 2; struct S { float f(); }; } float N::S::f() { return k; } @",
        ),
        ("E3004", "namespace N { float a; } @ p = a;"),
    ]);
}

#[test]
fn a_buffer_is_named_with_its_namespaces() {
    let module =
        module("namespace A { namespace B { cbuffer C { float a; } } tbuffer C { float b; } } @");
    let names: Vec<&str> = module
        .buffers
        .iter()
        .map(|(_, buffer)| &*buffer.name)
        .collect();
    assert_eq!(names, ["A::B::C", "A::C"]);
}

#[test]
fn a_namespace_stands_where_it_was_first_opened() {
    let module = module(
        "float a; namespace N { float b; namespace Inner {} float d; } cbuffer Late { float f; }
        namespace N { cbuffer Early { float e; } namespace Inner { float c; } } @",
    );
    let uniforms: Vec<&str> = module.globals.iter().map(|&id| &*module[id].name).collect();
    assert_eq!(uniforms, ["a", "N::b", "N::Inner::c", "N::d", "N::e", "f"]);
    let buffers: Vec<&str> = module
        .buffers
        .iter()
        .map(|(_, buffer)| &*buffer.name)
        .collect();
    assert_eq!(buffers, ["N::Early", "Late"]);
    assert_eq!(
        module[module[module.globals[5]].buffer.unwrap()].name,
        "Late"
    );
}

#[test]
fn resources_of_model_5_1_keep_the_order_of_the_source() {
    let first = |profile| {
        let source = "namespace N {} Texture2D a; namespace N { Texture2D b; }";
        let module = check_as(profile, Flags::empty(), source).expect_module();
        module[module.globals[0]].name.clone()
    };
    assert_eq!([first("ps_5_0"), first("ps_5_1")], ["N::b", "a"]);
}
