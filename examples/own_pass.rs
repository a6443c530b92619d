//! A pass from outside the compiler, as `docs/writing-a-pass.md` describes it.
//!
//! Without arguments this compiles a shader with the pass. With some, it is all of `hlslc`, with one more pass.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use hlslc::pass::{Constant, Function, Pass, Place, Type};
use hlslc::{NoIncludes, Options, Profile, Source, Workbench};

fn triple_by_adding() -> Pass {
    Pass::new(
        "triple-by-adding",
        "Turns an integer multiplication by 3 into two additions.",
        run,
    )
}

fn run(function: &mut Function<'_>) {
    for instruction in function.instructions() {
        // `simplify` has put any constant on the right.
        if function.operation(instruction) == "imul"
            && let [Some(x), Some(factor)] = function.operands(instruction)[..]
            && function.constant(factor) == Some(Constant::Int(3))
        {
            let twice = function.compute(Place::Before(instruction), "iadd", Type::Int, [x, x]);
            function.rewrite(instruction, "iadd", [twice, x]);
        }
    }
}

fn compile(pipeline: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let source = Source::new(
        "triple.hlsl",
        b"int main(int x : X) : SV_Target { return x * 3; }",
    );
    let workbench = Workbench::new()
        .pass(triple_by_adding())
        .pipeline(pipeline)?;
    let options = Options::new(Profile::parse("ps_5_0").ok_or("no such profile")?)
        .workbench(Arc::new(workbench));
    Ok(hlslc::compile(source, &options, &mut NoIncludes)?.bytes)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if std::env::args_os().len() > 1 {
        return Ok(hlslc::cli::main(&[triple_by_adding()]));
    }
    print!(
        "{}",
        hlslc::disassemble(&compile("generic, triple-by-adding")?, Default::default())?
    );
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use hlslc::diff::{Verdict, diff};

    use super::*;

    #[test]
    fn the_product_becomes_two_sums() {
        let before = "vsir 2 ps_5_0
            element @x semantic=\"X\" component_type=sint interpolation=constant lanes=1
            element @o port=output system_value=target component_type=sint lanes=1
            function @main
            start:
              %x: int = input @x
              %y: int = imul %x, 3
              output @o %y
              return";
        let after = String::from_utf8(triple_by_adding().apply(before).unwrap().bytes).unwrap();
        assert!(
            after.contains("%1: int = iadd %0, %0\n  %2: int = iadd %1, %0"),
            "{after}"
        );
    }

    #[test]
    fn the_compiled_shader_only_adds_and_computes_the_same() {
        let (without, with) = (
            compile("generic").unwrap(),
            compile("generic, triple-by-adding").unwrap(),
        );
        assert_eq!(
            diff(&without, &with, &Default::default()).verdict(),
            Verdict::Same
        );
        let listing = hlslc::disassemble(&with, Default::default()).unwrap();
        assert_eq!(
            (listing.matches("iadd").count(), listing.contains("imul")),
            (2, false),
            "{listing}"
        );
    }
}
