//! `hlslc` with one more pass, `peel`, which takes the first iteration out of each innermost loop.
//!
//!     cargo run --example peel_loop -- -T ps_5_0 a.hlsl --insert-after generic='peel, generic' --check-passes
//!
//! `loop { body }` becomes `loop { body, but every continue breaks }; if (it would have continued)
//! loop { body }`. The first of these runs once, and the second `generic` makes plain code of it.

use std::process::ExitCode;

use hlslc::pass::{Attribute, Block, Constant, Function, Jump, Pass, Place, Type, Value};

pub fn pass() -> Pass {
    Pass::new(
        "peel",
        "Takes the first iteration out of each innermost loop.",
        run,
    )
}

fn run(function: &mut Function<'_>) {
    let is_loop = |block: Block| function.end(block) == "loop";
    let is_innermost = |head: Block| !function.blocks_in(head).into_iter().any(is_loop);
    // Without a `break` there is no way to the merge block, and so no code to go on with.
    let has_break = |head: Block| {
        let merge = function.merge(head);
        merge.is_some_and(|merge| !function.predecessors(merge).is_empty())
    };
    let mut heads = function.blocks();
    heads.retain(|&head| is_loop(head) && is_innermost(head) && has_break(head));
    // An edit moves the end of the block that it cuts, so later loops go first.
    for head in heads.into_iter().rev() {
        function.remark(head, "peeled one iteration");
        function.count("loops-peeled", 1);
        peel(function, head);
    }
}

fn peel(function: &mut Function<'_>, head: Block) {
    // After this `head` opens the copy, and the copy's merge block opens the original.
    function.copy_construct(head, Place::EndOf(head));
    let after_first = merge(function, head);
    let early_results = function.parameters(after_first);
    let (goes_on, carried) = run_only_once(function, head);
    function.set_attribute(head, Attribute::Unroll);

    let branch = function.insert_if(Place::EndOf(after_first), goes_on);
    let original = branch.merge;
    let rest = function.copy_construct(original, Place::EndOf(branch.then));
    for (position, value) in carried.into_iter().enumerate() {
        function.set_end_operand(rest, position, value);
    }

    let results = add_parameters_like(function, branch.merge, &early_results);
    let after_rest = merge(function, rest);
    function.set_end(after_rest, Jump::Merge, &function.parameters(after_rest));
    function.set_end(branch.otherwise, Jump::Merge, &early_results);
    function.remove_construct(original, &results);
}

/// Turns each `continue` of a loop into a `break`. Gives two further results of the loop: whether it
/// would have continued, and with what values.
fn run_only_once(function: &mut Function<'_>, head: Block) -> (Value, Vec<Value>) {
    let header = function.successors(head)[0];
    let merge = merge(function, head);
    let results = function.parameters(merge);
    let goes_on = function.add_parameter(merge, Type::Bool);
    let carried = add_parameters_like(function, merge, &function.parameters(header));

    let [no, yes] = [false, true].map(|truth| function.literal(Constant::Bool(truth)));
    for block in function.predecessors(merge) {
        function.set_end_operand(block, results.len(), no);
    }
    for block in function.predecessors(header) {
        if block != head {
            let mut operands = Vec::new();
            for &result in &results {
                operands.push(function.undefined(function.type_of(result)));
            }
            operands.push(yes);
            operands.extend(function.end_operands(block));
            function.set_end(block, Jump::Break, &operands);
        }
    }
    (goes_on, carried)
}

fn add_parameters_like(function: &mut Function<'_>, block: Block, models: &[Value]) -> Vec<Value> {
    let add = |&model: &Value| function.add_parameter(block, function.type_of(model));
    models.iter().map(add).collect()
}

fn merge(function: &Function<'_>, head: Block) -> Block {
    function.merge(head).expect("a loop has a merge block")
}

fn main() -> ExitCode {
    hlslc::cli::main(&[pass()])
}
