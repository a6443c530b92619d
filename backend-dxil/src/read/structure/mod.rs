//! Turns a reducible CFG into nested `if`s, switches and loops. No block is copied.
//!
//! # Where blocks go
//! They are placed by the dominator tree, as in Ramsey's "Beyond Relooper" (2022):
//!
//! - A block outside a loop whose dominator is inside it *follows* the loop.
//! - Any other block that several forward edges reach follows its dominator: it comes after that
//!   block and all that is nested in it.
//! - A block that one edge reaches is nested where that edge is.
//!
//! The followers of one place stand in reverse post-order, so each comes after all its
//! predecessors. Lanes that part at a branch therefore meet again at the first block that they have
//! in common, and lanes that leave a loop at different times meet after it. That is where a wave
//! operation or a barrier in DXIL expects them.
//!
//! # How edges get there
//! Ramsey's target can jump out of any number of constructs, and VSIR only out of the innermost loop.
//! So an edge that cannot jump leaves its destination *pending*, and control falls out of the
//! constructs around it. A follower runs under a test of its own flag, unless it is the only thing
//! that can be pending when control gets to it. So plain `if`s and loops get no flags. They come
//! from exits out of several loops at once, and from blocks that two arms share, as in
//! `if (a && b) x(); else y();`:
//!
//! ```text
//! A: br a, B, Y        declare Y
//! B: br b, X, Y        A; if a { B; if b { X } else { Y = true } } else { Y = true }
//! X: br End            if Y { Y }
//! Y: br End            End
//! ```
//!
//! Y and End follow A. After the first `if` either may be pending, so Y has a guard. After that only
//! End is, and it needs none.

mod loops;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use self::loops::Loops;

/// The number of a block.
pub type Node = usize;

/// How deep constructs may nest. SPIR-V allows 1,023.
pub const DEEPEST_NESTING: usize = 1000;

/// Why a CFG has no structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unstructured {
    #[error("a loop has more than one entry")]
    Irreducible,
    #[error("control flow nests more than {DEEPEST_NESTING} deep")]
    TooDeep,
}

/// How a block ends.
#[derive(Clone, Debug)]
pub enum Exit {
    Return,
    Jump(Node),
    /// To the first if a condition holds.
    Branch([Node; 2]),
    Switch(Vec<Node>),
}

/// Where control is on its way to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Destination {
    Block(Node),
    /// The next iteration of the loop with this header.
    Again(Node),
}

impl Destination {
    pub fn block(self) -> Node {
        let (Self::Block(block) | Self::Again(block)) = self;
        block
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// The instructions of a block, without its last.
    Block(Node),
    /// Takes an edge: gives values to the phis of its block, and sets its flag if it has one.
    Edge {
        from: Node,
        to: Destination,
    },
    /// The two arms of the branch that ends a block.
    If(Node, [Vec<Statement>; 2]),
    /// The switch that ends a block, with a case for each block that it goes to.
    Switch(Node, Vec<(Node, Vec<Statement>)>),
    /// Runs its statements if the flag is set.
    Guard(Destination, Vec<Statement>),
    /// Its statements end in a jump.
    Loop(Vec<Statement>),
    /// Clears a flag. It stands before every edge that sets the flag and every test of it, and in a
    /// construct around them all.
    Declare(Destination),
    Break,
    Continue,
    Return,
}

/// A function's control flow.
pub struct Structure {
    pub statements: Vec<Statement>,
    /// Those that a [`Statement::Guard`] tests. No other needs a flag.
    pub flags: BTreeSet<Destination>,
}

/// Structures the CFG whose blocks end in `exits`. The first is the entry.
pub fn structure(exits: &[Exit]) -> Result<Structure, Unstructured> {
    let targets = |exit: &Exit| match exit {
        Exit::Return => Vec::new(),
        Exit::Jump(target) => vec![*target],
        Exit::Branch(targets) => targets.to_vec(),
        Exit::Switch(targets) => targets.clone(),
    };
    let loops = Loops::new(&exits.iter().map(targets).collect::<Vec<_>>())?;
    let mut structurer = Structurer::new(exits, &loops);
    let outermost = Nesting {
        header: None,
        is_in_switch: false,
        depth: 0,
    };
    let mut body = Sequence::default();
    structurer.run(Work::Block(0), outermost, &mut body)?;
    Ok(Structure {
        statements: body.statements,
        flags: structurer.flags,
    })
}

/// What is around a statement.
#[derive(Clone, Copy)]
struct Nesting {
    /// Of the innermost loop.
    header: Option<Node>,
    /// Whether a switch lies between, which `break` would leave in place of the loop.
    is_in_switch: bool,
    depth: usize,
}

#[derive(Default)]
struct Sequence {
    statements: Vec<Statement>,
    /// Where control may be on its way to when it gets to the end. Empty if it never does.
    pending: BTreeSet<Destination>,
}

/// What is still to be added to a sequence.
#[derive(Clone, Copy)]
enum Work {
    /// A block, with its loop if it is a header, and all that is nested in it or follows it.
    Block(Node),
    /// The same inside that loop.
    Body(Node),
    Edge {
        from: Node,
        to: Node,
    },
    Follower(Node),
}

struct Structurer<'a> {
    exits: &'a [Exit],
    loops: &'a Loops,
    /// By block, in order: those that follow it, and those that follow its loop.
    followers: Vec<Vec<Node>>,
    loop_followers: Vec<Vec<Node>>,
    is_follower: Vec<bool>,
    /// For each open loop, the outermost first: where its `break`s are on their way to.
    breaks: Vec<BTreeSet<Destination>>,
    flags: BTreeSet<Destination>,
}

impl<'a> Structurer<'a> {
    fn new(exits: &'a [Exit], loops: &'a Loops) -> Self {
        let mut followers = vec![Vec::new(); exits.len()];
        let mut loop_followers = followers.clone();
        let mut is_follower = vec![false; exits.len()];
        for &block in &loops.order {
            let Some(dominator) = loops.dominator[block] else {
                continue;
            };
            // If the block is outside loops that its dominator is in, it follows the outermost of those.
            let around = std::iter::successors(loops.innermost[dominator], |&it| loops.parent[it]);
            let list = match around.take_while(|&it| !loops.contains(it, block)).last() {
                Some(left) => &mut loop_followers[left],
                None if loops.entries[block] > 1 => &mut followers[dominator],
                None => continue,
            };
            list.push(block);
            is_follower[block] = true;
        }
        Self {
            exits,
            loops,
            followers,
            loop_followers,
            is_follower,
            breaks: Vec::new(),
            flags: BTreeSet::new(),
        }
    }

    /// Adds `first` and all that comes of it to `out`. Only nesting recurses, so long code does not.
    fn run(
        &mut self,
        first: Work,
        nesting: Nesting,
        out: &mut Sequence,
    ) -> Result<(), Unstructured> {
        if nesting.depth > DEEPEST_NESTING {
            return Err(Unstructured::TooDeep);
        }
        let mut stack = vec![first];
        while let Some(work) = stack.pop() {
            match work {
                Work::Block(header) if self.loops.innermost[header] == Some(header) => {
                    schedule(&self.loop_followers[header], &mut stack, out);
                    self.add_loop(header, nesting, out)?;
                }
                Work::Block(block) | Work::Body(block) => {
                    schedule(&self.followers[block], &mut stack, out);
                    out.statements.push(Statement::Block(block));
                    stack.extend(self.add_exit(block, nesting, out)?);
                }
                Work::Edge { from, to } => stack.extend(self.add_edge(from, to, nesting, out)),
                Work::Follower(block) => {
                    let destination = Destination::Block(block);
                    out.pending.remove(&destination);
                    // All control that gets here is on its way to this block, so it needs no guard.
                    if out.pending.is_empty() {
                        stack.push(Work::Block(block));
                        continue;
                    }
                    let body = self.nested(Work::Block(block), nesting, out)?;
                    self.flags.insert(destination);
                    out.statements.push(Statement::Guard(destination, body));
                }
            }
        }
        Ok(())
    }

    /// The statements of a construct that stands in `out`, to which it leaves what it has pending.
    fn nested(
        &mut self,
        work: Work,
        nesting: Nesting,
        out: &mut Sequence,
    ) -> Result<Vec<Statement>, Unstructured> {
        let mut inner = Sequence::default();
        let depth = nesting.depth + 1;
        self.run(work, Nesting { depth, ..nesting }, &mut inner)?;
        out.pending.append(&mut inner.pending);
        Ok(inner.statements)
    }

    fn add_loop(
        &mut self,
        header: Node,
        nesting: Nesting,
        out: &mut Sequence,
    ) -> Result<(), Unstructured> {
        let inside = Nesting {
            header: Some(header),
            is_in_switch: false,
            ..nesting
        };
        self.breaks.push(BTreeSet::new());
        let mut body = self.nested(Work::Body(header), inside, out)?;
        body.insert(0, Statement::Declare(Destination::Again(header)));
        out.statements.push(Statement::Loop(body));
        // What the loop's breaks were on their way to is pending after it, and may need another jump.
        out.pending.extend(self.breaks.pop().unwrap_or_default());
        self.jump_where_possible(nesting, out);
        Ok(())
    }

    /// Adds what ends `from`. Gives the edge that the sequence goes on with, if there is one.
    fn add_exit(
        &mut self,
        from: Node,
        nesting: Nesting,
        out: &mut Sequence,
    ) -> Result<Option<Work>, Unstructured> {
        let edge = |to| Work::Edge { from, to };
        match self.exits[from] {
            Exit::Return => out.statements.push(Statement::Return),
            Exit::Jump(to) => return Ok(Some(edge(to))),
            Exit::Branch([to, other]) if to == other => return Ok(Some(edge(to))),
            Exit::Branch(targets) => {
                // After an arm that jumps, the other needs no nesting.
                let jumps = |&to: &Node| self.jump(self.destination(from, to), nesting).is_some();
                let unnested = targets.iter().position(jumps).map(|arm| 1 - arm);
                let mut arms = [Vec::new(), Vec::new()];
                for arm in (0..arms.len()).filter(|&arm| Some(arm) != unnested) {
                    arms[arm] = self.nested(edge(targets[arm]), nesting, out)?;
                }
                out.statements.push(Statement::If(from, arms));
                return Ok(unnested.map(|arm| edge(targets[arm])));
            }
            Exit::Switch(ref targets) => {
                let inside = Nesting {
                    is_in_switch: true,
                    ..nesting
                };
                let mut cases = Vec::new();
                for to in BTreeSet::from_iter(targets.iter().copied()) {
                    cases.push((to, self.nested(edge(to), inside, out)?));
                }
                out.statements.push(Statement::Switch(from, cases));
                self.jump_where_possible(nesting, out);
            }
        }
        Ok(None)
    }

    /// Adds an edge. Gives its block if that is nested here.
    fn add_edge(
        &mut self,
        from: Node,
        to: Node,
        nesting: Nesting,
        out: &mut Sequence,
    ) -> Option<Work> {
        let destination = self.destination(from, to);
        out.statements.push(Statement::Edge {
            from,
            to: destination,
        });
        if destination == Destination::Block(to) && !self.is_follower[to] {
            return Some(Work::Block(to));
        }
        out.pending.insert(destination);
        self.jump_where_possible(nesting, out);
        None
    }

    fn destination(&self, from: Node, to: Node) -> Destination {
        if self.loops.is_back_edge(from, to) {
            Destination::Again(to)
        } else {
            Destination::Block(to)
        }
    }

    /// The jump that takes control from `nesting` towards `destination`, if one does.
    fn jump(&self, destination: Destination, nesting: Nesting) -> Option<Statement> {
        let header = nesting.header?;
        match destination {
            Destination::Again(target) if target == header => Some(Statement::Continue),
            Destination::Block(block) if self.loops.contains(header, block) => None,
            _ => (!nesting.is_in_switch).then_some(Statement::Break),
        }
    }

    /// Jumps for each pending destination that a jump leads towards. So nothing is pending at the end
    /// of a loop's body: each block in the loop has been placed by then.
    fn jump_where_possible(&mut self, nesting: Nesting, out: &mut Sequence) {
        for destination in out.pending.clone() {
            let Some(jump) = self.jump(destination, nesting) else {
                continue;
            };
            if let (Statement::Break, Some(breaks)) = (&jump, self.breaks.last_mut()) {
                breaks.insert(destination);
            }
            out.pending.remove(&destination);
            if out.pending.is_empty() {
                out.statements.push(jump);
            } else {
                self.flags.insert(destination);
                out.statements
                    .push(Statement::Guard(destination, vec![jump]));
            }
        }
    }
}

/// Declares the flags of `followers`, and makes them the work that comes after what is begun now.
fn schedule(followers: &[Node], stack: &mut Vec<Work>, out: &mut Sequence) {
    stack.extend(followers.iter().rev().map(|&it| Work::Follower(it)));
    let declare = |&block| Statement::Declare(Destination::Block(block));
    out.statements.extend(followers.iter().map(declare));
}
