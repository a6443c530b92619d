//! Lets instructions write what would otherwise be copied: outputs, and lanes that an operand
//! repeats.

use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Allocation, ElementId, Function, InstId, Op, Value};
use smallvec::SmallVec;

use super::Allocator;
use super::coalesce::Lanes;
use crate::analysis::{FunctionAnalyses, Uses};
use crate::d3d9::operands::{fixed_results, takes_no_swizzle};
use crate::machine::{COMPONENTS, is_temporary};

/// The lanes of one output that one instruction computes.
struct Share {
    element: ElementId,
    maker: InstId,
    /// By lane of the output. Those that others compute are absent.
    values: Lanes,
}

impl Share {
    fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let values = self.values;
        (0..COMPONENTS).filter(move |&lane| values[lane].is_some())
    }

    /// Whether these are the maker's first `count` lanes, each in its own place.
    fn is_whole_vector(&self, count: usize) -> bool {
        self.lanes().count() == count && self.lanes().all(|lane| self.values[lane].lane() == lane)
    }
}

impl Allocator<'_> {
    /// Gives the instruction of `value` one more lane, which holds the same, if it can have one.
    fn add_equal_lane(&self, function: &mut Function, value: Value) -> Option<Value> {
        let id = value.inst();
        let op = function[id].op;
        let lanes = function[id].lanes();
        if lanes == COMPONENTS || fixed_results(&self.abilities, op).is_some() {
            return None;
        }
        if op.is_lanewise() {
            let mut args = SmallVec::<[Value; 12]>::new();
            for operand in function.args(id).chunks(lanes) {
                // A longer vector of literals might not fit the one register that they all share.
                let is_literal_vector = function.constant(operand[0]).is_some()
                    && operand.iter().any(|&lane| lane != operand[0]);
                if is_literal_vector && !self.has_any_swizzle() {
                    return None;
                }
                args.extend_from_slice(operand);
                args.push(operand[value.lane()]);
            }
            function.rewrite(id, op, &args);
        } else if !matches!(op, Op::Dot | Op::Legacy(LegacyOp::Dot2Add)) {
            return None;
        }
        function[id].set_lanes(lanes + 1);
        Some(id.lane(lanes))
    }

    /// Where an operand that takes no swizzle repeats a lane, has that lane computed twice.
    pub(super) fn widen_repeated(&self, function: &mut Function) {
        let is_unswizzled =
            |&id: &InstId| takes_no_swizzle(self.program, &self.abilities, function[id].op);
        let readers: Vec<InstId> = function.placed().filter(is_unswizzled).collect();
        for reader in readers {
            for group in function.operand_groups(reader) {
                let values = group.values(function.args(reader));
                for (lane, position) in group.positions().enumerate() {
                    if is_temporary(function, values[lane])
                        && values[..lane].contains(&values[lane])
                        && let Some(equal) = self.add_equal_lane(function, values[lane])
                    {
                        function.args_mut(reader)[position] = equal;
                    }
                }
            }
        }
    }

    /// Takes out of each output operation the lanes whose instructions can write the output
    /// themselves, and returns the allocations of those results.
    pub(super) fn write_outputs_directly(
        &self,
        function: &mut Function,
        analyses: &mut FunctionAnalyses,
    ) -> Vec<(Value, Allocation)> {
        let mut direct = Vec::new();
        if !self.abilities.can(Can::WRITE_OUTPUTS) {
            return direct;
        }
        let uses = analyses.take_uses(function);
        // Instructions are numbered from 1. These tables are by instruction and by element.
        let mut numbers = vec![0; function.insts.len()];
        let mut last_writes = vec![0; self.program.elements.len()];
        let mut now = 0;
        for block in function.block_ids() {
            let block_start = now;
            for position in 0..function[block].insts.len() {
                let id = function[block].insts[position];
                now += 1;
                numbers[id.index()] = now;
                let Op::Output(element) = function[id].op else {
                    continue;
                };
                // The write moves up to the instruction that computes the value. It must stay in
                // its block, and after any other write of the same element.
                let barrier = last_writes[element.index()].max(block_start);
                last_writes[element.index()] = now;
                for lane in 0..COMPONENTS {
                    if let Some(share) = share_of(function, id, element, lane)
                        && numbers[share.maker.index()] > barrier
                        && self.can_write(function, &uses, &share)
                    {
                        self.take_share(function, id, &share, &mut direct);
                    }
                }
            }
        }
        direct
    }

    fn can_write(&self, function: &Function, uses: &Uses, share: &Share) -> bool {
        let maker = share.maker;
        let written = share.lanes().count();
        // An output cannot be read, so this has to be the only reader of every lane.
        let reads: u32 = maker.lanes().iter().map(|&value| uses.of(value)).sum();
        let repeats = written - uses.lanes(maker).count().min(written);
        if reads as usize != written || function[maker].lanes() + repeats > COMPONENTS {
            return false;
        }
        let is_depth = self.program.elements[share.element].system_value == SystemValue::Depth;
        if is_depth && !self.may_write_depth(function, maker) {
            return false;
        }
        match function[maker].op {
            Op::Texture(_) => {
                share.is_whole_vector(4) && !share.values.iter().any(|it| it.has_modifiers())
            }
            Op::Legacy(LegacyOp::Normalise) => self.abilities.is_pixel && share.is_whole_vector(3),
            Op::Alu(Alu::Pow | Alu::Lrp) => self.abilities.is_pixel,
            op => fixed_results(&self.abilities, op).is_none(),
        }
    }

    /// The validator does not let `rsq` write the depth. It also wants a swizzle on each operand,
    /// which `vFace` cannot have.
    fn may_write_depth(&self, function: &Function, id: InstId) -> bool {
        let is_face = |&arg: &Value| {
            arg.is_some()
                && matches!(function.op(arg), Op::Input(element)
                    if self.program.elements[element].system_value == SystemValue::LegacyFace)
        };
        function[id].op != Op::Alu(Alu::Rsq) && !function.args(id).iter().any(is_face)
    }

    fn take_share(
        &self,
        function: &mut Function,
        output: InstId,
        share: &Share,
        direct: &mut Vec<(Value, Allocation)>,
    ) {
        for lane in share.lanes() {
            let mut value = share.values[lane];
            if share.values[..lane].contains(&value) {
                value = self.add_equal_lane(function, value).unwrap_or(value);
            }
            let allocation = Allocation::Output {
                element: share.element,
                lane: lane as u8,
            };
            direct.push((value, allocation));
            function.args_mut(output)[lane] = Value::NONE;
        }
    }
}

/// The share of `output` of the instruction that computes its lane `lane`.
fn share_of(function: &Function, output: InstId, element: ElementId, lane: usize) -> Option<Share> {
    let args = function.args(output);
    if !is_temporary(function, args[lane]) {
        return None;
    }
    let maker = args[lane].inst();
    let own = |lane: usize| {
        if args[lane].inst() == maker {
            args[lane]
        } else {
            Value::NONE
        }
    };
    Some(Share {
        element,
        maker,
        values: std::array::from_fn(own),
    })
}
