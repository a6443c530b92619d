//! Runs CFGs and their structures side by side.

use super::*;

/// A run ends after this many blocks, since a random CFG need not end.
const LONGEST_RUN: usize = 60;

/// The successor that the block at `step` of a run takes.
fn choose(exit: &Exit, seed: u64, step: usize) -> Option<Node> {
    let mut dice = fastrand::Rng::with_seed(seed << 8 | step as u64);
    match exit {
        Exit::Return => None,
        Exit::Jump(to) => Some(*to),
        Exit::Branch(targets) => dice.choice(*targets),
        Exit::Switch(targets) => dice.choice(targets).copied(),
    }
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
    Stop,
}

struct Run<'a> {
    exits: &'a [Exit],
    seed: u64,
    blocks: Vec<Node>,
    flags: BTreeSet<Destination>,
}

impl Run<'_> {
    fn chosen(&self, block: Node) -> Node {
        choose(&self.exits[block], self.seed, self.blocks.len() - 1).unwrap()
    }

    fn all(&mut self, statements: &[Statement]) -> Flow {
        let mut flows = statements.iter().map(|it| self.one(it));
        flows.find(|flow| *flow != Flow::Next).unwrap_or(Flow::Next)
    }

    fn one(&mut self, statement: &Statement) -> Flow {
        match statement {
            Statement::Block(_) if self.blocks.len() == LONGEST_RUN => return Flow::Stop,
            Statement::Block(block) => self.blocks.push(*block),
            Statement::Edge { from, to } => {
                assert_eq!(
                    (self.blocks.last(), self.chosen(*from)),
                    (Some(from), to.block())
                );
                self.flags.insert(*to);
            }
            Statement::Declare(flag) => drop(self.flags.remove(flag)),
            Statement::If(block, arms) => {
                let is_first = matches!(self.exits[*block], Exit::Branch([to, _]) if to == self.chosen(*block));
                return self.all(&arms[usize::from(!is_first)]);
            }
            Statement::Switch(block, cases) => {
                let (_, case) = cases.iter().find(|it| it.0 == self.chosen(*block)).unwrap();
                let flow = self.all(case);
                assert!(flow != Flow::Break, "it would leave only the switch");
                return flow;
            }
            Statement::Guard(flag, body) if self.flags.contains(flag) => return self.all(body),
            Statement::Guard(..) => {}
            Statement::Loop(body) => loop {
                match self.all(body) {
                    Flow::Next => panic!("control reaches the end of a loop's body"),
                    Flow::Break => break,
                    Flow::Continue => {}
                    Flow::Stop => return Flow::Stop,
                }
            },
            Statement::Break => return Flow::Break,
            Statement::Continue => return Flow::Continue,
            Statement::Return => return Flow::Stop,
        }
        Flow::Next
    }
}

#[test]
fn a_structure_runs_the_blocks_that_its_cfg_does() {
    let mut structured = 0;
    for seed in 0..3000 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let count = dice.usize(2..14);
        let exit = |block: Node| {
            let kind = dice.u8(..8);
            let mut target = || match dice.u8(..5) {
                0 => dice.usize(1..count),
                _ => dice.usize(block + 1..count.min(block + 5)),
            };
            match kind {
                _ if block + 1 == count => Exit::Return,
                0 | 1 => Exit::Jump(target()),
                2 => Exit::Switch(vec![target(), target(), target(), target()]),
                _ => Exit::Branch([target(), target()]),
            }
        };
        let exits: Vec<Exit> = (0..count).map(exit).collect();
        let Ok(structure) = structure(&exits) else {
            continue;
        };
        structured += 1;
        for seed in 0..12 {
            let next = |&(step, block): &(usize, Node)| {
                Some((step + 1, choose(&exits[block], seed, step)?))
            };
            let path = std::iter::successors(Some((0, 0)), next).map(|it| it.1);
            let mut run = Run {
                exits: &exits,
                seed,
                blocks: Vec::new(),
                flags: BTreeSet::new(),
            };
            assert!(run.all(&structure.statements) == Flow::Stop, "{exits:?}");
            assert_eq!(
                run.blocks,
                path.take(LONGEST_RUN).collect::<Vec<_>>(),
                "{exits:?}"
            );
        }
    }
    assert!(structured > 1500, "only {structured} CFGs are reducible");
}

#[test]
fn a_loop_around_a_diamond_needs_no_flag() {
    use Exit::{Branch, Jump, Return};
    let exits = [
        Jump(1),
        Branch([2, 3]),
        Jump(4),
        Jump(4),
        Branch([1, 5]),
        Return,
    ];
    assert_eq!(structure(&exits).unwrap().flags, BTreeSet::new());
}

#[test]
fn a_loop_with_two_entries_is_refused() {
    let exits = [Exit::Branch([1, 2]), Exit::Jump(2), Exit::Jump(1)];
    assert_eq!(structure(&exits).err(), Some(Unstructured::Irreducible));
}
