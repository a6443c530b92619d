//! Tests of the front end, through its public functions. Verdicts, codes and values are those that
//! FXC gives.

mod c_preprocessor;
mod calls;
mod constants;
mod declarations;
mod errors;
mod hlsl2021;
mod limits;
mod majority;
mod names;
mod preprocessor;
mod statements;
mod stores;

use std::io;
use std::sync::Arc;

use hlslc_common::{Diagnostic, Diagnostics, Flags, Profile, Severity};
use hlslc_frontend::{CheckOptions, IncludeKind, Includer, Source};
use hlslc_hir::{Module, StatementKind};

/// Enough for the deepest nesting that the limits allow, in a debug build.
const STACK_BYTES: usize = 64 << 20;

/// Files by name.
struct Files<'a>(&'a [Arc<Source>]);

impl Includer for Files<'_> {
    fn open(&mut self, _: IncludeKind, path: &str, _: &[&Source]) -> io::Result<Arc<Source>> {
        let found = self.0.iter().find(|file| file.name() == path);
        found.cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}

fn file(name: &str, text: &str) -> Arc<Source> {
    Arc::new(Source::new(name, text.into()))
}

struct Checked {
    /// `None` if there was an error.
    module: Option<Module>,
    diagnostics: Vec<Diagnostic>,
}

impl Checked {
    /// The code of the first error (`E3004`), or else of the first warning (`W3206`), or else `ok`.
    fn verdict(&self) -> String {
        let first = |severity| {
            self.diagnostics
                .iter()
                .find(|item| item.severity == severity)
        };
        match (first(Severity::Error), first(Severity::Warning)) {
            (Some(error), _) => format!("E{}", error.code),
            (None, Some(warning)) => format!("W{}", warning.code),
            (None, None) => "ok".into(),
        }
    }

    #[track_caller]
    fn expect_module(self) -> Module {
        let Some(module) = self.module else {
            panic!("the source is refused: {:#?}", self.diagnostics);
        };
        module
    }
}

/// Checks `text`, which can include itself as `a.hlsl`. The deferred diagnostics of `main` are
/// reported, as they are for an entry point.
fn check_as(profile: &str, flags: Flags, text: &str) -> Checked {
    let profile = Profile::parse(profile).unwrap();
    let options = CheckOptions::new(profile, flags);
    let rules = hlslc_frontend::PreprocessOptions::new(profile, Default::default(), flags);
    let mut diagnostics = Diagnostics::new("a.hlsl");
    let run = || {
        let files = [file("a.hlsl", text)];
        let tokens =
            hlslc_frontend::preprocess(&files[0], &[], rules, &mut Files(&files), &mut diagnostics)
                .ok()?;
        let module = hlslc_frontend::check(&tokens, options, &mut diagnostics).ok()?;
        for main in module.functions_named("main") {
            module[main].report_deferred(&mut diagnostics).ok()?;
        }
        Some(module)
    };
    let module = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, run).unwrap().join().unwrap()
    });
    Checked {
        module,
        diagnostics: diagnostics.into_items(),
    }
}

/// The source for a case, which is `globals @ body` or a body alone. The body becomes that of
/// `main`, whose input is `float4 p`.
fn shader(case: &str) -> String {
    let (globals, body) = case.split_once('@').unwrap_or(("", case));
    format!("{globals}\nvoid main(float4 p : P) {{\n{body}\n}}")
}

/// The module for a [`shader`] case that has no error.
#[track_caller]
fn module(case: &str) -> Module {
    check_as("ps_5_0", Flags::empty(), &shader(case)).expect_module()
}

/// Asserts that each [`shader`] case gets the [`Checked::verdict`] in front of it.
#[track_caller]
fn verdicts_as(profile: &str, flags: Flags, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for &(wanted, case) in cases {
        let found = check_as(profile, flags, &shader(case)).verdict();
        if found != wanted {
            wrong.push(format!("{found} in place of {wanted}: {case}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[track_caller]
fn verdicts(cases: &[(&str, &str)]) {
    verdicts_as("ps_5_0", Flags::empty(), cases);
}

/// The type of an expression that follows `declarations` in a [`shader`] case.
#[track_caller]
fn type_of(declarations: &str, expression: &str) -> String {
    let module = module(&format!("{declarations} {expression};"));
    let main = module.functions_named("main").next().unwrap();
    let statements = &module[module[main].body.unwrap()];
    let StatementKind::Expr(last) = statements.last().unwrap().kind else {
        panic!("{expression} is no expression");
    };
    module.type_name(module[last].ty)
}
