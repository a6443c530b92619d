//! Wave and quad operations, which SPIR-V calls those of subgroups, and derivatives outside pixel
//! shaders.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{InstId, Value, WaveOp};
use smallvec::{SmallVec, smallvec};
use spirv::{BuiltIn, Capability, ExecutionMode, GroupOperation, Op, Scope};

use crate::Vulkan;
use crate::encoder::Scalar::{Bool, Uint};
use crate::encoder::{Id, Scalar};
use crate::values::scalar_of;
use crate::writer::Writer;

const QUAD_CONTROL: &str = "SPV_KHR_quad_control";
const PARTITIONS: &str = "SPV_NV_shader_subgroup_partitioned";
const VENDOR_DERIVATIVES: &str = "SPV_NV_compute_shader_derivatives";

/// The instruction that reduces or scans with `combiner`.
fn combining(combiner: Alu) -> Op {
    match combiner {
        Alu::FAdd => Op::GroupNonUniformFAdd,
        Alu::FMul => Op::GroupNonUniformFMul,
        Alu::FMin => Op::GroupNonUniformFMin,
        Alu::FMax => Op::GroupNonUniformFMax,
        Alu::IMul => Op::GroupNonUniformIMul,
        Alu::IMin => Op::GroupNonUniformSMin,
        Alu::IMax => Op::GroupNonUniformSMax,
        Alu::UMin => Op::GroupNonUniformUMin,
        Alu::UMax => Op::GroupNonUniformUMax,
        Alu::And => Op::GroupNonUniformBitwiseAnd,
        Alu::Or => Op::GroupNonUniformBitwiseOr,
        Alu::Xor => Op::GroupNonUniformBitwiseXor,
        _ => Op::GroupNonUniformIAdd,
    }
}

fn capability_for(op: Op) -> Capability {
    match op {
        Op::GroupNonUniformElect => Capability::GroupNonUniform,
        Op::GroupNonUniformAll | Op::GroupNonUniformAny | Op::GroupNonUniformAllEqual => {
            Capability::GroupNonUniformVote
        }
        Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformBroadcastFirst
        | Op::GroupNonUniformBallot
        | Op::GroupNonUniformBallotBitCount => Capability::GroupNonUniformBallot,
        Op::GroupNonUniformShuffle => Capability::GroupNonUniformShuffle,
        Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap => {
            Capability::GroupNonUniformQuad
        }
        _ => Capability::GroupNonUniformArithmetic,
    }
}

fn group_operation(op: WaveOp) -> u32 {
    let operation = match op {
        _ if op.is_multi_prefix() => GroupOperation::PartitionedExclusiveScanEXT,
        _ if op.is_prefix() => GroupOperation::ExclusiveScan,
        _ => GroupOperation::Reduce,
    };
    operation as u32
}

impl Writer<'_> {
    pub fn wave(&mut self, id: InstId, op: WaveOp, args: &[Value]) {
        if op == WaveOp::IsHelperLane {
            self.allow_demotion();
            let is_helper = self.out.op(Op::IsHelperInvocationEXT, Bool, &[]);
            return self.set(id, is_helper, Bool);
        }
        if self.options.vulkan < Vulkan::V1_1 {
            return self.refuse("wave operations need -fspv-target-env=vulkan1.1 or later");
        }
        self.out.capability(Capability::GroupNonUniform);
        let scalar = scalar_of(self.function[id].ty);
        let result = match args {
            [] if op == WaveOp::LaneCount => self.built_in_number(BuiltIn::SubgroupSize),
            [] if op == WaveOp::LaneIndex => {
                self.built_in_number(BuiltIn::SubgroupLocalInvocationId)
            }
            [] => self.in_subgroup(Op::GroupNonUniformElect, Bool, &[]),
            [value, rest @ ..] => {
                let value = self.value(*value);
                self.wave_of_value(op, scalar, value, rest)
            }
        };
        self.set_vector(id, result, scalar, self.function[id].lanes());
    }

    /// `scalar` is the type of the result, and `rest` are the operands after `value`.
    fn wave_of_value(&mut self, op: WaveOp, scalar: Scalar, value: Id, rest: &[Value]) -> Id {
        let kind = match scalar {
            Scalar::Half | Scalar::Float | Scalar::Double => hlslc_vsir::Kind::Float,
            _ => hlslc_vsir::Kind::Int,
        };
        if let Some(combiner) = op.combiner(kind) {
            return self.scan(op, combiner, scalar, value, rest);
        }
        if let Some(neighbour) = op.neighbour() {
            let direction = self.out.uint(neighbour - 1);
            return self.in_subgroup(Op::GroupNonUniformQuadSwap, scalar, &[value, direction]);
        }
        let code = match op {
            WaveOp::ReadFirstLane => Op::GroupNonUniformBroadcastFirst,
            WaveOp::AnyTrue => Op::GroupNonUniformAny,
            WaveOp::AllTrue => Op::GroupNonUniformAll,
            WaveOp::AllEqual => Op::GroupNonUniformAllEqual,
            WaveOp::ReadLaneAt | WaveOp::QuadReadLaneAt => {
                return self.read_lane_at(op, scalar, value, rest[0]);
            }
            WaveOp::Ballot => return self.ballot(value),
            WaveOp::CountBits | WaveOp::PrefixCountBits => {
                let operands = [group_operation(op), self.ballot(value)];
                return self.in_subgroup(Op::GroupNonUniformBallotBitCount, Uint, &operands);
            }
            WaveOp::MultiPrefixCountBits => {
                let [one, zero] = [1, 0].map(|number| self.out.uint(number));
                let bit = self.out.select(Uint, value, one, zero);
                return self.scan(op, Alu::IAdd, Uint, bit, rest);
            }
            WaveOp::Match => {
                self.allow_partitions();
                let mask = self.out.vector(Uint, 4);
                return (self.out).typed(Op::GroupNonUniformPartitionEXT, mask, &[value]);
            }
            _ => return self.quad_vote(op, value),
        };
        self.in_subgroup(code, scalar, &[value])
    }

    /// An instruction whose first operand is the scope of a subgroup.
    fn in_subgroup_typed(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.out.capability(capability_for(op));
        let mut all: SmallVec<[u32; 4]> = smallvec![self.out.uint(Scope::Subgroup as u32)];
        all.extend_from_slice(operands);
        self.out.typed(op, ty, &all)
    }

    fn in_subgroup(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let ty = self.out.scalar(scalar);
        self.in_subgroup_typed(op, ty, operands)
    }

    fn ballot(&mut self, condition: Id) -> Id {
        let mask = self.out.vector(Uint, 4);
        self.in_subgroup_typed(Op::GroupNonUniformBallot, mask, &[condition])
    }

    /// A reduction, or a scan. `mask` is empty unless the scan is partitioned.
    fn scan(&mut self, op: WaveOp, combiner: Alu, scalar: Scalar, value: Id, mask: &[Value]) -> Id {
        let mut operands: SmallVec<[u32; 3]> = smallvec![group_operation(op), value];
        if !mask.is_empty() {
            self.allow_partitions();
            operands.push(self.vector(mask, Uint));
        }
        self.in_subgroup(combining(combiner), scalar, &operands)
    }

    /// A broadcast needs an index that does not vary, and before SPIR-V 1.5 a constant. A shuffle
    /// takes any.
    fn read_lane_at(&mut self, op: WaveOp, scalar: Scalar, value: Id, index: Value) -> Id {
        const IN_QUAD: u32 = 3;
        let constant = self.function.constant(index);
        let (code, index) = match (op, constant) {
            (WaveOp::ReadLaneAt, _) => (Op::GroupNonUniformShuffle, self.value(index)),
            (_, Some(index)) => (
                Op::GroupNonUniformQuadBroadcast,
                self.out.uint(index & IN_QUAD),
            ),
            (_, None) => {
                let own = self.built_in_number(BuiltIn::SubgroupLocalInvocationId);
                let first = self.out.with_constant(Op::BitwiseAnd, own, !IN_QUAD);
                let operands = [first, self.value(index)];
                let source = self.out.op(Op::BitwiseOr, Uint, &operands);
                (Op::GroupNonUniformShuffle, source)
            }
        };
        self.in_subgroup(code, scalar, &[value, index])
    }

    fn quad_vote(&mut self, op: WaveOp, condition: Id) -> Id {
        self.out
            .extension(Capability::QuadControlKHR, QUAD_CONTROL, None);
        let code = match op {
            WaveOp::QuadAny => Op::GroupNonUniformQuadAnyKHR,
            _ => Op::GroupNonUniformQuadAllKHR,
        };
        self.out.op(code, Bool, &[condition])
    }

    fn allow_partitions(&mut self) {
        self.out
            .extension(Capability::GroupNonUniformPartitionedEXT, PARTITIONS, None);
    }

    /// Whether the stage's invocations form quads, so that it can take derivatives.
    pub fn has_derivatives(&self) -> bool {
        match self.kind() {
            ShaderKind::Pixel => true,
            ShaderKind::Compute | ShaderKind::Mesh | ShaderKind::Amplification => {
                self.program.profile.at_least(6, 0)
            }
            _ => false,
        }
    }

    /// The modes that say which invocations are active together, and which form a quad.
    pub fn wave_modes(&mut self) {
        let is_pixel = self.kind() == ShaderKind::Pixel;
        let includes_helpers = self.program.attributes.waves_include_helpers && is_pixel;
        if self.options.maximal_reconvergence || includes_helpers {
            let extension = "SPV_KHR_maximal_reconvergence";
            self.out.extension(Capability::Shader, extension, None);
            self.out.mode(ExecutionMode::MaximallyReconvergesKHR, &[]);
        }
        if includes_helpers {
            self.out
                .extension(Capability::QuadControlKHR, QUAD_CONTROL, None);
            self.out.mode(ExecutionMode::RequireFullQuadsKHR, &[]);
        }
        if is_pixel || !self.has_derivatives() {
            return;
        }
        // With no mode a quad is four consecutive threads, as it is before shader model 6.6.
        let needs_tiles = self.survey.has_quad_operations
            && self.program.profile.at_least(6, 6)
            && self.program.attributes.divides_into_tiles();
        if self.survey.derives || needs_tiles {
            self.derivative_group();
        }
    }

    fn derivative_group(&mut self) {
        let (capability, mode) = match self.program.attributes.thread_group {
            [width, 1, 1] if width.is_multiple_of(4) => (
                Capability::ComputeDerivativeGroupLinearKHR,
                ExecutionMode::DerivativeGroupLinearKHR,
            ),
            _ if self.program.attributes.divides_into_tiles() => (
                Capability::ComputeDerivativeGroupQuadsKHR,
                ExecutionMode::DerivativeGroupQuadsKHR,
            ),
            _ => {
                return self.refuse(
                    "derivatives need a row of threads whose length is a multiple of 4, or a \
                     group whose width and height are even",
                );
            }
        };
        let mut allowed = self.options.extensions.iter();
        let extension = match allowed.any(|name| name == VENDOR_DERIVATIVES) {
            true => VENDOR_DERIVATIVES,
            false => "SPV_KHR_compute_shader_derivatives",
        };
        self.out.extension(capability, extension, None);
        self.out.mode(mode, &[]);
    }
}
