//! Coalescing: decides which lanes share a bank, and which must be copied to get there.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Inst, InstId, Op, OperandGroup, Value};
use rustc_hash::FxHashMap;

use super::seating::Banks;
use crate::machine::matters;
use crate::machine::registers::{BankId, Range, tick};

/// An operand whose lanes are not one place already.
struct Demand {
    user: InstId,
    block: BlockId,
    group: OperandGroup,
    now: u32,
}

impl Demand {
    fn values(&self, function: &Function) -> [Value; 4] {
        self.group.values(function.args(self.user))
    }
}

/// A copy of one lane that stands in no block yet, and the instruction that it must precede.
pub(super) struct Gathered {
    pub user: InstId,
    pub copy: InstId,
}

/// Returns the copies in the order of their users.
pub(super) fn gather(function: &mut Function, banks: &mut Banks) -> Vec<Gathered> {
    let demands = demands(function, banks);
    // Sharing components only comes after the parameters have had their pick of them.
    if function.blocks.len() > 1 {
        for demand in &demands {
            banks.join_lanes(demand.values(function), false);
        }
        banks.join_params(function);
    }
    let mut copier = Copier {
        copies: Vec::new(),
        latest: FxHashMap::default(),
    };
    for demand in &demands {
        banks.join_lanes(demand.values(function), true);
        copier.copy_strays(function, banks, demand);
    }
    // Lanes that are copied to one output need one copy if they share a register.
    for output in function
        .placed()
        .filter(|&id| matches!(function[id].op, Op::Output(_)))
    {
        banks.join_lanes(OperandGroup::run(0, 4).values(function.args(output)), true);
    }
    copier.copies
}

fn demands(function: &Function, banks: &Banks) -> Vec<Demand> {
    let (mut demands, mut now) = (Vec::new(), 0);
    for (block, contents) in function.blocks.iter() {
        for &user in &contents.insts {
            let inst = &function[user];
            let is_scalar =
                inst.op.is_machine_operand() || (inst.op.is_lanewise() && inst.lanes() == 1);
            if !is_scalar && !matches!(inst.op, Op::Output(_)) {
                let groups = function.operand_groups(user).into_iter();
                let scattered = groups.filter(|group| {
                    !is_one_place(function, banks, group.values(function.args(user)))
                });
                demands.extend(scattered.map(|group| Demand {
                    user,
                    block,
                    group,
                    now,
                }));
            }
            now += tick::STEP;
        }
        now += tick::STEP;
    }
    demands
}

fn is_one_place(function: &Function, banks: &Banks, values: [Value; 4]) -> bool {
    if values
        .iter()
        .all(|value| value.is_none() || value.inst() == values[0].inst())
    {
        return true;
    }
    let mut lanes = values.into_iter().filter(|&value| matters(function, value));
    let Some(first) = lanes.next() else {
        return true;
    };
    match (function.op(first), banks.bank(first)) {
        (Op::Const(_), _) => lanes.all(|lane| function.constant(lane).is_some()),
        (_, None) => lanes.all(|lane| function.are_in_one_row(first, lane)),
        (_, bank) => lanes.all(|lane| banks.bank(lane) == bank),
    }
}

struct Copier {
    copies: Vec<Gathered>,
    /// The last copy of each value: the copy, its block, and the tick until which it holds its component.
    latest: FxHashMap<Value, (Value, BlockId, u32)>,
}

/// How one lane of an operand gets into a bank.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// It is there, or does not matter.
    Stays,
    /// An earlier copy is there, and can be kept from this tick on.
    Kept(Value, u32),
    Copied,
}

impl Copier {
    fn copy_strays(&mut self, function: &mut Function, banks: &mut Banks, demand: &Demand) {
        let values = demand.values(function);
        if is_one_place(function, banks, values) {
            return;
        }
        let moment = Range {
            start: demand.now + tick::COPY,
            end: demand.now + tick::READ,
        };
        let earlier = values
            .iter()
            .filter_map(|value| Some(self.latest.get(&value.plain())?.0));
        let hosts = values
            .into_iter()
            .chain(earlier)
            .filter_map(|value| banks.bank(value));
        let plans = hosts
            .filter_map(|host| Some((host, self.plan(function, banks, demand, host, values)?)));
        let best = plans
            .min_by_key(|(_, (ways, _))| ways.iter().filter(|&&way| way == Way::Copied).count());
        let (host, (ways, mut free)) = best.unwrap_or_else(|| {
            (
                banks.add_empty(),
                (
                    values.map(|value| {
                        if matters(function, value) {
                            Way::Copied
                        } else {
                            Way::Stays
                        }
                    }),
                    0xf,
                ),
            )
        });
        let mut placed = values;
        for (lane, position) in demand.group.positions().enumerate() {
            let source = values[lane].plain();
            let copy = match (
                values[..lane]
                    .iter()
                    .position(|&other| other == values[lane]),
                ways[lane],
            ) {
                (_, Way::Stays) => continue,
                (Some(twin), _) => placed[twin],
                (_, Way::Kept(copy, since)) => {
                    if since < moment.end {
                        banks.extend(
                            copy,
                            Range {
                                start: since,
                                end: moment.end,
                            },
                        );
                    }
                    copy
                }
                (_, Way::Copied) => {
                    let mut inst = Inst::new(
                        Op::Alu(Alu::Mov),
                        function.ty(source),
                        1,
                        function[demand.user].span,
                    );
                    inst.precision = function[source.inst()].precision;
                    let copy = function.add(inst, &[source]);
                    let component = if free >> lane & 1 != 0 {
                        lane as u8
                    } else {
                        free.trailing_zeros() as u8
                    };
                    free &= !(1 << component);
                    banks.put(copy.lane(0), host, component, &[moment]);
                    self.copies.push(Gathered {
                        user: demand.user,
                        copy,
                    });
                    copy.lane(0)
                }
            };
            placed[lane] = copy;
            self.latest.insert(source, (copy, demand.block, moment.end));
            function.args_mut(demand.user)[position] = copy.modified_like(values[lane]);
        }
    }

    /// How each lane would get into `host`, and the components that are free for copies; `None` if they are too few.
    fn plan(
        &self,
        function: &Function,
        banks: &Banks,
        demand: &Demand,
        host: BankId,
        values: [Value; 4],
    ) -> Option<([Way; 4], u8)> {
        let end = demand.now + tick::READ;
        let (columns, moment) = (
            &banks[host].columns,
            Range {
                start: demand.now + tick::COPY,
                end,
            },
        );
        let mut free = (0..4)
            .filter(|&column| columns.is_free(column, moment))
            .fold(0u8, |mask, column| mask | 1 << column);
        let ways = values.map(|value| {
            if !matters(function, value) || banks.bank(value) == Some(host) {
                return Way::Stays;
            }
            let kept = self
                .latest
                .get(&value.plain())
                .and_then(|&(copy, block, since)| {
                    let (bank, component) = banks.seat_of(copy)?;
                    let survives =
                        since == end || columns.is_free(component, Range { start: since, end });
                    (bank == host && block == demand.block && survives).then(|| {
                        free &= !(1 << component);
                        Way::Kept(copy, since)
                    })
                });
            kept.unwrap_or(Way::Copied)
        });
        let copies = (0..4)
            .filter(|&lane| ways[lane] == Way::Copied && !values[..lane].contains(&values[lane]))
            .count();
        (copies as u32 <= free.count_ones()).then_some((ways, free))
    }
}
