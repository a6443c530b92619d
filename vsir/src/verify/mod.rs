//! The verifier: it checks the rules in the crate's documentation, in time linear in the program.
//!
//! Passes, writers and the interpreter may index freely in a program that it accepts. The verifier
//! itself may not, so its checks run in an order in which each relies only on those before it:
//! `structure`, the declarations, `visibility`, `instruction` and `registers`.

mod instruction;
mod registers;
mod stages;
mod structure;
#[cfg(test)]
mod tests;
mod violation;
mod visibility;

use hlslc_common::arithmetic::Width;
use petgraph::graph::DiGraph;

pub use self::violation::Violation;
use crate::{BlockId, Function, FunctionId, InstId, Program, Stage, Terminator, text};

/// A broken rule, with the line of VSIR text that breaks it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{violation}{quotation}")]
pub struct Error {
    pub violation: Violation,
    /// Empty for a rule about declarations.
    quotation: String,
}

/// An instruction or, with none, the block's terminator.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub function: FunctionId,
    pub block: BlockId,
    pub inst: Option<InstId>,
}

/// A violation, and where it is.
pub(crate) struct Fault {
    pub site: Option<Site>,
    pub violation: Violation,
}

type Checked<T = ()> = Result<T, Violation>;

/// Returns the violation unless the condition holds.
macro_rules! require {
    ($holds:expr, $violation:expr) => {
        match $holds {
            true => {}
            false => return Err($violation),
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
    /// Says that any violation in `checked` is at `inst`, or else at the terminator of `block`.
    fn at<T>(self, block: BlockId, inst: Option<InstId>, checked: Checked<T>) -> Result<T, Fault> {
        let site = Some(Site {
            function: self.id,
            block,
            inst,
        });
        checked.map_err(|violation| Fault { site, violation })
    }

    /// Only the generic stage has its types checked.
    fn is_generic(self) -> bool {
        self.program.stage == Stage::Generic
    }
}

/// Checks the declarations and every function that can run.
pub fn verify(program: &Program) -> Result<(), Error> {
    program.units.iter().try_for_each(verify)?;
    check(program, &reachable_functions(program)).map_err(|Fault { site, violation }| Error {
        violation,
        quotation: site.map(|site| quote(program, site)).unwrap_or_default(),
    })
}

fn quote(program: &Program, site: Site) -> String {
    let function = &program.functions[site.function];
    let line = match function.blocks.get(site.block) {
        Some(_) => text::line_of(program, site),
        None => String::new(),
    };
    let block = site.block.index();
    format!(
        ": `{line}` in block b{block} of function `{}`",
        function.name
    )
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

/// The roots and all that they call, in the order of their ids. Ids that name no function are
/// passed over.
pub fn reachable_functions(program: &Program) -> Vec<FunctionId> {
    let mut is_reached = vec![false; program.functions.len()];
    let mut pending: Vec<_> = program.roots().collect();
    while let Some(id) = pending.pop() {
        if is_reached.get(id.index()) == Some(&false) {
            is_reached[id.index()] = true;
            pending.extend(callees(&program.functions[id]));
        }
    }
    let ids = program.functions.iter().map(|(id, _)| id);
    ids.filter(|id| is_reached[id.index()]).collect()
}

/// Checks the declarations and `functions`, which include all that they call.
pub(crate) fn check(program: &Program, functions: &[FunctionId]) -> Result<(), Fault> {
    let subjects = functions.iter().map(|&id| Subject {
        program,
        function: &program.functions[id],
        id,
    });
    // Calls look at their callee's entry block, so every function's blocks come first.
    let regions: Vec<_> = (subjects.clone().map(structure::check)).collect::<Result<_, _>>()?;
    check_calls(program, functions)
        .and_then(|()| check_declarations(program))
        .and_then(|()| stages::check_declarations(program))
        .map_err(|violation| Fault {
            site: None,
            violation,
        })?;
    for (subject, regions) in subjects.zip(regions) {
        visibility::check(subject, &regions)?;
        instruction::check(subject)?;
        if program.stage == Stage::Allocated {
            registers::check(subject)?;
        }
    }
    Ok(())
}

fn check_calls(program: &Program, functions: &[FunctionId]) -> Checked {
    for root in program.roots() {
        let function =
            (program.functions.get(root)).ok_or(Violation::Undeclared("entry function"))?;
        require!(
            function.results.is_empty() && function[Function::ENTRY].params.is_empty(),
            Violation::EntryWithSignature(function.name.clone())
        );
    }
    let calls = functions.iter().flat_map(|&caller| {
        callees(&program.functions[caller])
            .map(move |callee| (caller.index() as u32, callee.index() as u32))
    });
    let order = petgraph::algo::toposort(&DiGraph::<(), ()>::from_edges(calls), None);
    require!(order.is_ok(), Violation::Recursion);
    Ok(())
}

fn check_declarations(program: &Program) -> Checked {
    for (_, element) in program.elements.iter() {
        require!(
            u32::from(element.first_component) + u32::from(element.lanes) <= 4,
            Violation::ElementTooLarge(element.semantic.clone())
        );
    }
    for (_, variable) in program.variables.iter() {
        let name = || variable.name.clone();
        require!(variable.lanes <= 4, Violation::VariableTooLarge(name()));
        require!(
            variable.ty.is_word()
                || (variable.ty.width() == Width::W16 && program.profile.at_least(6, 0)),
            Violation::VariableOfOtherWidth(name())
        );
        require!(
            variable.initial.is_empty() || variable.initial.len() == variable.rows as usize,
            Violation::PartlyInitialised(name())
        );
    }
    Ok(())
}
