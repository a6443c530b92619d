//! The rules of flow control: constructs nest, within limits, and subroutines are called forwards.

use std::collections::{BTreeMap, BTreeSet};

use super::registers::Model;
use super::{Broken, Verdict, require};
use crate::Version;
use crate::instruction::{File, Index, Instruction, Source};
use crate::opcode::Opcode;

/// In `vs_2_0` and `vs_2_x`, the most loops, calls and arms of branches that depend on constants.
const STATIC_FLOW: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Construct {
    If,
    Else,
    Loop,
    Rep,
}

/// What surrounds a piece of code, through all the calls that lead to it.
#[derive(Clone, Copy, Default)]
struct Context {
    calls: u32,
    loops: u32,
    branches: u32,
    /// Whether `aL` has a value.
    has_counter: bool,
    /// Whether neighbouring pixels may take different paths, which leaves gradients undefined.
    diverges: bool,
}

impl Context {
    /// The worst of two callers.
    fn join(self, other: Self) -> Self {
        Self {
            calls: self.calls.max(other.calls),
            loops: self.loops.max(other.loops),
            branches: self.branches.max(other.branches),
            has_counter: self.has_counter && other.has_counter,
            diverges: self.diverges || other.diverges,
        }
    }
}

/// A construct that has not ended.
struct Open {
    construct: Construct,
    outside: Context,
    is_dynamic: bool,
    /// For a loop: whether it needs gradients, and whether it has a `break`.
    has_gradients: bool,
    has_break: bool,
}

pub(super) struct Flow {
    version: Version,
    context: Context,
    open: Vec<Open>,
    /// The subroutines that have been called and not yet defined. Calls only go forwards, so all
    /// of a subroutine's callers are known when its label comes.
    called: BTreeMap<u16, Context>,
    defined: BTreeSet<u16>,
    follows_return: bool,
    static_flow: u32,
}

impl Flow {
    pub fn new(version: Version) -> Self {
        Self {
            version,
            context: Context::default(),
            open: Vec::new(),
            called: BTreeMap::new(),
            defined: BTreeSet::new(),
            follows_return: false,
            static_flow: 0,
        }
    }

    pub fn check(&mut self, instruction: &Instruction) -> Verdict {
        use Opcode::*;
        let opcode = instruction.opcode;
        require!(
            self.follows_return == (opcode == Label),
            "a 'label' must follow 'ret', and nothing else may"
        );
        self.follows_return = opcode == Ret;
        self.check_counter(instruction)?;
        self.check_gradients(instruction)?;

        let tests_predicate = |source: &Source| source.register.file == File::Predicate;
        let is_dynamic = match opcode {
            Else => self.open.last().is_some_and(|branch| branch.is_dynamic),
            _ => opcode.compares() || instruction.sources.iter().any(tests_predicate),
        };
        if matches!(opcode, If | Else | Loop | Rep | Call | CallNz) && !is_dynamic {
            self.count_static_flow()?;
        }
        let mut inside = self.context;
        inside.diverges |= is_dynamic;
        let open = |construct, outside| Open {
            construct,
            outside,
            is_dynamic,
            has_gradients: false,
            has_break: false,
        };
        match opcode {
            If | IfCompare => {
                inside.branches += 1;
                self.enter(open(Construct::If, self.context), inside)
            }
            Loop | Rep => {
                inside.loops += 1;
                inside.has_counter |= opcode == Loop;
                let construct = match opcode {
                    Loop => Construct::Loop,
                    _ => Construct::Rep,
                };
                self.enter(open(construct, self.context), inside)
            }
            Else => {
                self.leave(&[Construct::If])?;
                self.enter(open(Construct::Else, self.context), inside)
            }
            EndIf => self.leave(&[Construct::If, Construct::Else]),
            EndLoop => self.leave(&[Construct::Loop]),
            EndRep => self.leave(&[Construct::Rep]),
            Break | BreakCompare | BreakP => {
                let Some(innermost) = self.open.iter_mut().rfind(|open| open.is_loop()) else {
                    return Err(Broken("'break' is outside a loop".into()));
                };
                innermost.has_break = true;
                Ok(())
            }
            Call | CallNz => {
                inside.calls += 1;
                self.call(instruction.sources[0].register.number, inside)
            }
            Label => self.define(instruction.sources[0].register.number),
            Ret => {
                require!(self.open.is_empty(), "'ret' is inside a branch or a loop");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn finish(&self) -> Verdict {
        require!(self.open.is_empty(), "a branch or a loop does not end");
        require!(
            self.defined.is_empty() || self.follows_return,
            "the last subroutine does not end with 'ret'"
        );
        match self.called.keys().next() {
            Some(label) => Err(Broken(format!("l{label} is called but not defined"))),
            None => Ok(()),
        }
    }

    fn check_counter(&self, instruction: &Instruction) -> Verdict {
        let sources = instruction.sources.iter().map(|source| source.register);
        let destination = instruction.destination.map(|target| target.register);
        let uses_counter = sources
            .chain(destination)
            .any(|register| register.index == Some(Index::LoopCounter));
        require!(
            self.context.has_counter || !uses_counter,
            "aL has a value only inside 'loop'"
        );
        Ok(())
    }

    /// An input has gradients everywhere, but a temporary only where all pixels have computed it.
    fn check_gradients(&mut self, instruction: &Instruction) -> Verdict {
        let needs_gradients = matches!(instruction.opcode, Opcode::Tex | Opcode::Dsx | Opcode::Dsy)
            && instruction.sources[0].register.file == File::Temp;
        if needs_gradients {
            require!(
                !self.context.diverges && instruction.predicate.is_none(),
                "the gradients of a temporary are undefined under a dynamic condition"
            );
            for open in &mut self.open {
                open.has_gradients = true;
            }
        }
        Ok(())
    }

    fn check_depth(&self, context: Context) -> Verdict {
        let (loops_or_calls, branches) = match (Model::of(self.version), self.version.minor) {
            (Model::Vertex2, 0) => (1, 16),
            _ => (4, 24),
        };
        require!(
            context.loops.max(context.calls) <= loops_or_calls && context.branches <= branches,
            "{} nests loops and calls {loops_or_calls} deep, and branches {branches} deep",
            self.version
        );
        Ok(())
    }

    fn count_static_flow(&mut self) -> Verdict {
        self.static_flow += 1;
        let is_limited =
            Model::of(self.version) == Model::Vertex2 && self.version.minor != Version::SOFTWARE;
        require!(
            !is_limited || self.static_flow <= STATIC_FLOW,
            "{} allows {STATIC_FLOW} static loops, calls and arms of branches",
            self.version
        );
        Ok(())
    }

    fn enter(&mut self, open: Open, inside: Context) -> Verdict {
        self.check_depth(inside)?;
        self.open.push(open);
        self.context = inside;
        Ok(())
    }

    fn leave(&mut self, ended: &[Construct]) -> Verdict {
        let Some(open) = self.open.pop_if(|open| ended.contains(&open.construct)) else {
            return Err(Broken(
                "this does not match the branch or loop that is open".into(),
            ));
        };
        require!(
            !(open.has_gradients && open.has_break),
            "the gradients of a temporary are undefined in a loop with a 'break'"
        );
        self.context = open.outside;
        Ok(())
    }

    fn call(&mut self, label: u16, inside: Context) -> Verdict {
        require!(
            !self.defined.contains(&label),
            "l{label} must be defined after all of its calls"
        );
        self.check_depth(inside)?;
        let callers = self.called.entry(label).or_insert(inside);
        *callers = callers.join(inside);
        Ok(())
    }

    fn define(&mut self, label: u16) -> Verdict {
        require!(self.defined.insert(label), "l{label} is already defined");
        let Some(callers) = self.called.remove(&label) else {
            return Err(Broken(format!("l{label} is never called")));
        };
        self.context = callers;
        Ok(())
    }
}

impl Open {
    fn is_loop(&self) -> bool {
        matches!(self.construct, Construct::Loop | Construct::Rep)
    }
}
