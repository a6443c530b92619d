//! The verifier: it checks the rules in the crate's documentation, in time linear in the program.
//!
//! Passes, writers and the interpreter may index freely in a program that it accepts.

mod instruction;
pub(crate) mod operands;
mod registers;
mod structure;
#[cfg(test)]
mod tests;
mod visibility;

use std::fmt;

use petgraph::graph::DiGraph;

use crate::{BlockId, Function, FunctionId, InstId, Program, Stage, Terminator, text};

/// A broken rule, with the line of VSIR text that breaks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// An instruction, or with none the end of the block.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub function: FunctionId,
    pub block: BlockId,
    pub inst: Option<InstId>,
}

pub(crate) struct Fault {
    pub site: Option<Site>,
    pub rule: String,
}

/// The rule that is broken, if any.
type Checked = Result<(), String>;

/// Returns the formatted rule as an error unless the condition holds.
macro_rules! require {
    ($holds:expr, $($rule:tt)*) => {
        if !$holds {
            return Err(format!($($rule)*));
        }
    };
}
use require;

/// The function being checked.
#[derive(Clone, Copy)]
struct Subject<'a> {
    program: &'a Program,
    function: &'a Function,
    id: FunctionId,
}

impl Subject<'_> {
    fn at<T>(
        self,
        block: BlockId,
        inst: Option<InstId>,
        checked: Result<T, String>,
    ) -> Result<T, Fault> {
        checked.map_err(|rule| Fault {
            site: Some(Site {
                function: self.id,
                block,
                inst,
            }),
            rule,
        })
    }

    fn checks_types(self) -> bool {
        self.program.stage == Stage::Generic
    }
}

/// Checks the declarations and every function that can run.
pub fn verify(program: &Program) -> Result<(), Error> {
    check(program, &reachable_functions(program)).map_err(|Fault { site, rule }| {
        let Some(Site {
            function: id,
            block,
            inst,
        }) = site
        else {
            return Error(rule);
        };
        let function = &program.functions[id];
        let line = function
            .blocks
            .get(block)
            .map(|_| text::line_of(program, id, block, inst))
            .unwrap_or_default();
        Error(format!(
            "{rule}: `{line}` in block b{} of function `{}`",
            block.index(),
            function.name
        ))
    })
}

fn callees(function: &Function) -> impl Iterator<Item = FunctionId> + '_ {
    function
        .blocks
        .iter()
        .filter_map(|(_, block)| match block.terminator {
            Terminator::Call { function, .. } => Some(function),
            _ => None,
        })
}

/// The roots and all that they call, in the order of their ids.
pub fn reachable_functions(program: &Program) -> Vec<FunctionId> {
    let mut is_reached = vec![false; program.functions.len()];
    let mut pending: Vec<_> = program.roots().collect();
    while let Some(id) = pending.pop() {
        if is_reached
            .get_mut(id.index())
            .is_some_and(|seen| !std::mem::replace(seen, true))
        {
            pending.extend(callees(&program.functions[id]));
        }
    }
    program
        .functions
        .iter()
        .map(|(id, _)| id)
        .filter(|id| is_reached[id.index()])
        .collect()
}

pub(crate) fn check(program: &Program, functions: &[FunctionId]) -> Result<(), Fault> {
    let subjects = || {
        functions.iter().map(|&id| Subject {
            program,
            function: &program.functions[id],
            id,
        })
    };
    // Calls look at their callee's entry block, so every function's blocks come first.
    let regions = subjects()
        .map(structure::check)
        .collect::<Result<Vec<_>, _>>()?;
    declarations(program, functions).map_err(|rule| Fault { site: None, rule })?;
    for (subject, regions) in subjects().zip(regions) {
        visibility::check(subject, &regions)?;
        instruction::check(subject)?;
        if program.stage == Stage::Allocated {
            registers::check(subject)?;
        }
    }
    Ok(())
}

fn declarations(program: &Program, functions: &[FunctionId]) -> Checked {
    for root in program.roots() {
        let function = program
            .functions
            .get(root)
            .ok_or("an entry function does not exist")?;
        let is_bare = function.results.is_empty() && function[Function::ENTRY].params.is_empty();
        require!(
            is_bare,
            "entry function `{}` has parameters or results",
            function.name
        );
    }
    let calls = functions.iter().flat_map(|&caller| {
        callees(&program.functions[caller])
            .map(move |callee| (caller.index() as u32, callee.index() as u32))
    });
    let order = petgraph::algo::toposort(&DiGraph::<(), ()>::from_edges(calls), None);
    require!(order.is_ok(), "a function calls itself");
    for (_, element) in program.elements.iter() {
        let fits = u32::from(element.first_component) + u32::from(element.lanes) <= 4;
        require!(
            fits,
            "element `{}` does not fit in a register",
            element.semantic
        );
    }
    for (_, variable) in program.variables.iter() {
        require!(
            variable.lanes <= 4,
            "variable `{}` has more than four lanes",
            variable.name
        );
        let is_whole =
            variable.initial.is_empty() || variable.initial.len() == variable.rows as usize;
        require!(
            is_whole,
            "variable `{}` has initial values for only some of its rows",
            variable.name
        );
    }
    Ok(())
}
