//! Tests of the front end, through its public functions. Verdicts, codes and values are those that FXC gives.

mod calls;
mod constants;
mod declarations;
mod limits;
mod preprocessor;
mod statements;

use std::io;
use std::sync::Arc;

use hlslc_common::{Diagnostic, Diagnostics, Flags, Profile, Severity};
use hlslc_frontend::{CheckOptions, IncludeKind, Includer, Source};
use hlslc_hir::Module;

/// Files by name.
struct Files<'a>(&'a [Arc<Source>]);

impl Includer for Files<'_> {
    fn open(&mut self, _: IncludeKind, path: &str, _: &[&Source]) -> io::Result<Arc<Source>> {
        self.0
            .iter()
            .find(|file| file.name() == path)
            .cloned()
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

fn file(name: &str, text: &str) -> Arc<Source> {
    Arc::new(Source::new(name, text.into()))
}

/// Checks `text`, which can include itself as `a.hlsl`. The notes of `main` are reported, as for an entry point.
fn check_as(profile: &str, flags: Flags, text: &str) -> (Option<Module>, Vec<Diagnostic>) {
    let options = CheckOptions::new(Profile::parse(profile).unwrap(), flags);
    let run = || {
        let (main, mut diagnostics) = ([file("a.hlsl", text)], Diagnostics::new("a.hlsl"));
        let module = hlslc_frontend::preprocess(&main[0], &[], &mut Files(&main), &mut diagnostics)
            .and_then(|tokens| hlslc_frontend::check(&tokens, options, &mut diagnostics))
            .and_then(|module| {
                module
                    .functions_named("main")
                    .try_for_each(|id| module[id].report_deferred(&mut diagnostics))?;
                Ok(module)
            });
        (module.ok(), diagnostics.into_items())
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(64 << 20)
            .spawn_scoped(scope, run)
            .unwrap()
            .join()
            .unwrap()
    })
}

/// `globals @ body`, or a body alone, as a shader whose input is `p`.
fn shader(case: &str) -> String {
    let (globals, body) = case.split_once('@').unwrap_or(("", case));
    format!("{globals}\nvoid main(float4 p : P) {{\n{body}\n}}")
}

#[track_caller]
fn module(case: &str) -> Module {
    let (module, diagnostics) = check_as("ps_5_0", Flags::empty(), &shader(case));
    module.unwrap_or_else(|| panic!("{case}: {diagnostics:?}"))
}

/// Each case is a verdict and a [`shader`]. A verdict is the first error (`E3004`), else the first warning, else `ok`.
#[track_caller]
fn verdicts_as(profile: &str, flags: Flags, cases: &[(&str, &str)]) {
    let verdict = |case| {
        let items = check_as(profile, flags, &shader(case)).1;
        let first = |severity, letter| {
            Some(format!(
                "{letter}{}",
                items.iter().find(|item| item.severity == severity)?.code
            ))
        };
        first(Severity::Error, 'E')
            .or_else(|| first(Severity::Warning, 'W'))
            .unwrap_or("ok".into())
    };
    let found = cases
        .iter()
        .map(|&(wanted, case)| (case, wanted, verdict(case)));
    let wrong: Vec<_> = found.filter(|(_, wanted, found)| wanted != found).collect();
    assert!(wrong.is_empty(), "case, wanted, found: {wrong:#?}");
}

#[track_caller]
fn verdicts(cases: &[(&str, &str)]) {
    verdicts_as("ps_5_0", Flags::empty(), cases);
}

/// The type of an expression, with `declarations` before it as for [`shader`].
#[track_caller]
fn type_of(declarations: &str, expression: &str) -> String {
    let module = module(&format!("{declarations} {expression};"));
    let body = module[module.functions_named("main").next().unwrap()]
        .body
        .unwrap();
    let hlslc_hir::StatementKind::Expr(last) = module[body].last().unwrap().kind else {
        panic!("{expression}")
    };
    module.type_name(module[last].ty)
}

#[test]
fn several_errors_are_reported_where_they_are() {
    let text =
        "float f() { return 1 +; }\nfloat g() {\n  return missing;\n}\n#line 70 \"b.h\"\nfloat g;";
    let found = check_as("ps_5_0", Flags::empty(), text)
        .1
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>();
    assert_eq!(
        found,
        [
            "a.hlsl(1,23): error X3000: syntax error: expected an expression, found ';'",
            "a.hlsl(3,10): error X3004: 'missing' is not declared",
            "b.h(70,7): error X3003: 'g' is already defined",
        ]
    );
}

#[test]
fn no_cut_or_lost_token_of_a_shader_panics() {
    let text = "interface I { float f ( ) ; } ; class C : I { float a [ 2 ] ; float f ( ) { return a [ 1 ] ; } } ; \
        cbuffer B : register ( b1 ) { row_major float2x2 m : packoffset ( c1 ) ; } Texture2D < float4 > t < int a = 1 ; > ; \
        sampler s = sampler_state { Texture = < t > ; } ; namespace N { static const int2 k = { 1 , 2 } ; } \
        float4 main ( inout float4 p : P , uniform int n = 2 ) : SV_Target { C c = ( C ) 0 ; float2 ( p . x , p . y ) += t . Length ; \
        [ unroll ( 2 ) ] for ( int i = 0 ; i < N::k . y ; i ++ ) switch ( n ) { case 1 : p [ i ] = c . f ( ) ; break ; } \
        return p . x ? t . Sample ( s , mul ( m , p . xy ) ) : - 1 ; } technique T { pass { PixelShader = compile ps_2_0 main ( 1 ) ; } }";
    let words: Vec<&str> = text.split(' ').collect();
    assert!(check_as("fx_5_0", Flags::empty(), text).0.is_some());
    for at in 0..words.len() {
        for rest in [&words[at + 1..], &[]] {
            let (module, diagnostics) = check_as(
                "fx_5_0",
                Flags::empty(),
                &[&words[..at], rest].concat().join(" "),
            );
            assert_eq!(
                module.is_none(),
                diagnostics
                    .iter()
                    .any(|item| item.severity == Severity::Error)
            );
        }
    }
}
