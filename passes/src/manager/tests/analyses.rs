//! The cache of analyses, as passes see it.

use hlslc_vsir::{BlockId, Function, Program};

use super::{diamond, run};
use crate::analysis::{Among, FunctionAnalyses, Preserved};
use crate::manager::Manager;
use crate::{Context, Outcome, Pass};

const THEN: BlockId = BlockId::new(1);
const MERGE: BlockId = BlockId::new(3);

fn ask_for_everything(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    for (id, function) in program.functions.iter() {
        let analyses = context.analyses.of(id);
        analyses.dominators(function);
        analyses.uses(function);
        analyses.use_lists(function);
        analyses.liveness(function);
        analyses.uniformity(program, function, Among::Quad);
        analyses.ranges(program, function);
        analyses.ranges_with_floats(program, function);
    }
    Ok(false)
}

/// Moves the product out of its arm, which changes the nesting but not the CFG.
fn hoist_product(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let function = &mut program.functions[program.entry.unwrap()];
    let product = function[THEN].insts.pop().unwrap();
    function[Function::ENTRY].insts.push(product);
    Ok(true)
}

const PASSES: [Pass; 4] = [
    Pass::new("ask", "", ask_for_everything),
    Pass::new("honest", "", hoist_product).preserves(Preserved::CFG),
    Pass::new("boastful", "", hoist_product).preserves(Preserved::NESTING),
    Pass::new("silent", "", |program, context| {
        hoist_product(program, context)?;
        Ok(false)
    }),
];

fn errors_under_verify(text: &str) -> Vec<String> {
    let mut manager = Manager::default();
    manager.verify = true;
    run(&mut manager, text, &PASSES)
}

#[test]
fn an_analysis_that_is_not_preserved_is_computed_again() {
    assert_eq!(errors_under_verify("ask, honest, ask"), [""; 0]);
}

#[test]
fn the_verifier_names_a_pass_that_leaves_a_stale_analysis() {
    for name in ["boastful", "silent"] {
        let fault = "it changed the nesting, but claims that it did not";
        assert_eq!(
            errors_under_verify(&format!("ask, {name}")),
            [format!("internal error: in the pass '{name}': {fault}")]
        );
    }
}

#[test]
fn neither_arm_dominates_the_merge_block() {
    let program = diamond();
    let analyses = FunctionAnalyses::default();
    let dominators = analyses.dominators(&program.functions[program.entry.unwrap()]);
    assert_eq!(dominators.immediate(MERGE), Some(Function::ENTRY));
    assert!(dominators.dominates(Function::ENTRY, THEN));
    assert!(dominators.dominates(THEN, THEN));
    assert!(!dominators.dominates(THEN, MERGE));
}

#[test]
fn a_use_list_has_every_operand_in_the_order_of_the_code() {
    let program = diamond();
    let function = &program.functions[program.entry.unwrap()];
    let analyses = FunctionAnalyses::default();
    let readers = |value| -> Vec<_> {
        let uses = analyses.use_lists(function).of(value);
        uses.iter().map(|it| (it.inst, it.operand)).collect()
    };
    let less = function[Function::ENTRY].insts[0];
    let square = function[THEN].insts[0];
    let x = function.args(less)[0];
    assert_eq!(
        readers(x),
        [(Some(less), 0), (Some(square), 0), (Some(square), 1)]
    );
    assert_eq!(readers(square.lane(0)), [(None, 0)]);
}
