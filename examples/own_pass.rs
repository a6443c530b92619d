//! A pass from outside the compiler, as `docs/writing-a-pass.md` describes it.
//!
//! Without arguments this compiles a shader with the pass. With some, it is all of `hlslc`, with one more pass.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use hlslc::ir::common::arithmetic::Alu;
use hlslc::ir::passes::{Context, Outcome, Pass};
use hlslc::ir::vsir::{Op, Program};
use hlslc::{NoIncludes, Options, Profile, Source, Workbench};

const TRIPLE_BY_ADDING: Pass =
    Pass::new("triple-by-adding", "Turns an integer multiplication by 3 into two additions.", run).keeps_cfg();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let blocks: Vec<_> = function.blocks.iter().map(|(block, _)| block).collect();
        for block in blocks {
            for inst in std::mem::take(&mut function[block].insts) {
                // The builder has put any constant on the right.
                if let (Op::Alu(Alu::IMul), &[x, factor]) = (function[inst].op, function.args(inst))
                    && function.constant(factor) == Some(3)
                {
                    let twice = function.add(function[inst], &[x, x]);
                    function[twice].op = Op::Alu(Alu::IAdd);
                    function[block].insts.push(twice);
                    function.rewrite(inst, Op::Alu(Alu::IAdd), &[twice.lane(0), x]);
                    changed = true;
                }
                function[block].insts.push(inst);
            }
        }
    }
    Ok(changed)
}

fn listing() -> Result<String, Box<dyn Error>> {
    let source = Source::new("triple.hlsl", b"int main(int x : X) : SV_Target { return x * 3; }");
    let workbench = Workbench::new().pass(TRIPLE_BY_ADDING).pipeline("generic, triple-by-adding")?;
    let options = Options::new(Profile::parse("ps_5_0").ok_or("no such profile")?).workbench(Arc::new(workbench));
    let output = hlslc::compile(source, &options, &mut NoIncludes)?;
    Ok(hlslc::disassemble(&output.bytes, Default::default())?)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if std::env::args_os().len() > 1 {
        return Ok(hlslc::cli::main(&[TRIPLE_BY_ADDING]));
    }
    print!("{}", listing()?);
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use hlslc::ir::common::Diagnostics;
    use hlslc::ir::vsir::interpret::{Trials, Verdict, compare};
    use hlslc::ir::vsir::text;

    use super::*;

    #[test]
    fn the_result_stays_the_same() {
        let before = text::parse(
            "vsir 1 ps_5_0
            element @x semantic=\"X\" component_type=sint interpolation=constant lanes=1
            element @o port=output system_value=target component_type=sint lanes=1
            function @main
            start:
              %x: int = input @x
              %y: int = imul %x, 3
              output @o %y
              return",
        )
        .unwrap();
        let mut after = before.clone();
        assert_eq!(run(&mut after, &mut Context::new(&mut Diagnostics::new("test"))), Ok(true));
        assert_eq!(compare(&before, &after, &Trials::between_passes()).verdict, Verdict::Same);
    }

    #[test]
    fn the_compiled_shader_only_adds() {
        let listing = listing().unwrap();
        assert_eq!((listing.matches("iadd").count(), listing.contains("imul")), (2, false), "{listing}");
    }
}
