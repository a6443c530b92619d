//! The rows of the operation table.
//!
//! A row starts as a pure operation with no result that every target has, and says what differs.

use hlslc_common::arithmetic::Alu;

use super::legacy::LegacyOp;
use super::{
    DoubleOp, Effect, FeedbackOp, Op, OpInfo, Operand, Operands, Results, Role, SpirvOp, Targets,
    TextureOp, Traits, WaveOp,
};
use crate::{InterpolateAt, Invocation, MeshOp, Message, RayOp, RayValue, Record, Type, TypeSet};

const BOOL: TypeSet = TypeSet::BOOL;
const INT: TypeSet = TypeSet::INT;
const FLOAT: TypeSet = TypeSet::FLOAT;
const WORD: TypeSet = TypeSet::INT_OR_FLOAT;
const NARROW: TypeSet = TypeSet::NARROW_NUMBERS;
const NUMBER: TypeSet = TypeSet::NUMBERS;
/// What an atomic works on: a word, or a 64-bit integer.
const ATOMIC: TypeSet = WORD.with(Type::Int64);
/// What a variable may hold.
const VARIABLE: TypeSet = NARROW.with(Type::Bool).with(Type::Handle);

const DXBC: Targets = Targets::DXBC;
const SPIRV: Targets = Targets::SPIRV;
/// The targets that have mesh shaders and ray tracing.
const STAGES: Targets = SPIRV;
/// The targets of shader model 6.
const MODEL_6: Targets = STAGES;
const DXIL: Targets = MODEL_6.difference(SPIRV);
const MODERN: Targets = DXBC.union(SPIRV);
const SHADERS: Targets = MODERN.union(Targets::DIRECT3D_9);

const RESOURCE: Operand = operand("resource", Role::Handle, TypeSet::HANDLE);
const SAMPLER: Operand = operand("sampler", Role::Handle, TypeSet::HANDLE);
const INDEX: Operand = operand("index", Role::Index, INT);
const ARRAY_INDEX: Operand = operand("array_index", Role::Index, INT).optional();
/// The index of an element, which is 64 bits wide where it is an address in the device's memory.
const ELEMENT_INDEX: TypeSet = INT.with(Type::Int64);
const ELEMENT: Operand = operand("element", Role::Address, ELEMENT_INDEX).optional();
const BYTE_OFFSET: Operand = operand("byte_offset", Role::Address, INT);
const COORDINATES: Operand = operand("coordinates", Role::Address, INT).up_to(3);
const IN_PIXEL: Operand = data("position", INT).up_to(2).optional();
const RECORD_INDICES: Operand = INDEX.up_to(Record::MOST_INDICES).optional();
const QUERY: Operand = operand("query", Role::Data, TypeSet::HANDLE);
const FLAGS: Operand = data("flags", INT);
const MASK: Operand = data("mask", INT);
const ORIGIN: Operand = data("origin", FLOAT).exactly(3);
const START: Operand = data("start", FLOAT);
const DIRECTION: Operand = data("direction", FLOAT).exactly(3);
const DISTANCE: Operand = data("distance", FLOAT);
/// A double, as its low and high words.
const PAIR: Operand = data("double", INT).exactly(2);
const CONDITION: Operand = data("condition", BOOL);
const A_NUMBER: Operand = data("value", TypeSet::NUMBERS);
const INTEGERS: TypeSet = INT.with(Type::Int16).with(Type::Int64);
const AN_INTEGER: Operand = data("value", INTEGERS);
const ANY_VALUE: Operand = data("value", TypeSet::DATA);
const LANES: Operand = data("mask", INT).exactly(4);
const SAMPLE: Operand = operand("sample", Role::Address, INT);
const AN_INT: Operand = data("value", INT);
const A_FLOAT: Operand = data("value", FLOAT);
const ANY_INT: Operand = data("value", INTEGERS);
const ANY_FLOAT: Operand = data("value", FLOAT.with(Type::Half).with(Type::Double));
/// Direct3D 9's passes compute integers and booleans as floats, and leave out unread lanes.
const LEGACY: Operand = data("value", TypeSet::DATA_WORDS).optional();

/// In the order of the fields of [`TextureOperands`](super::TextureOperands).
const TEXTURE_OPERANDS: &[Operand] = &[
    RESOURCE.optional(),
    SAMPLER.optional(),
    operand("coordinates", Role::Address, WORD).up_to(4),
    data("offset", INT).up_to(3).labelled(),
    data("level", WORD).labelled(),
    data("compare", FLOAT).labelled(),
    data("clamp", FLOAT).labelled(),
    data("ddx", FLOAT).up_to(3).labelled(),
    data("ddy", FLOAT).up_to(3).labelled(),
];

/// Defines `Op::info`. The columns that passes ask for each instruction also get a `match` of their
/// own, which compiles to a few bit tests.
macro_rules! table {
    ($($op:pat => $row:expr,)*) => {
        impl Op {
            /// The operation's row.
            pub const fn info(self) -> &'static OpInfo {
                match self { $($op => const { &$row },)* }
            }

            #[inline]
            pub const fn effect(self) -> Effect {
                match self { $($op => const { $row.effect },)* }
            }

            #[inline]
            pub const fn traits(self) -> Traits {
                match self { $($op => const { $row.traits },)* }
            }

            #[inline]
            pub const fn targets(self) -> Targets {
                match self { $($op => const { $row.targets },)* }
            }
        }
    };
}

macro_rules! row {
    ($name:literal [$($operand:expr),*]) => {
        row($name, Operands::Fixed(const { &[$($operand),*] }))
    };
}

table! {
    Op::Const(_) => row!("const" []).gives(TypeSet::DATA, 1, 1).leaf(),
    Op::Undef => row!("undef" []).gives(TypeSet::ALL, 1, 4).leaf(),
    Op::Param => row!("param" []).gives(TypeSet::ALL, 1, 1),

    Op::Alu(Alu::Tan | Alu::ArcSin | Alu::ArcCos | Alu::ArcTan | Alu::Sinh | Alu::Cosh | Alu::Tanh | Alu::FRem) =>
        row("alu", Operands::Lanewise).gives(TypeSet::ALL, 1, 4).only(MODERN.difference(DXBC)),
    Op::Alu(Alu::Stride) => row("alu", Operands::Lanewise).gives(TypeSet::ALL, 1, 4).only(SPIRV),
    Op::Alu(_) => row("alu", Operands::Lanewise).gives(TypeSet::ALL, 1, 4),
    Op::Dot => row("dot", Operands::TwoVectors).gives(FLOAT, 1, 4),
    Op::SinCos => row!("sin_cos" [data("angle", FLOAT)]).gives(FLOAT, 1, 2)
        .with(Traits::LEGAL_ONLY).with(Traits::SEPARATE_DESTINATIONS).only(DXBC.union(Targets::DIRECT3D_9)),
    Op::DivRem => row!("div_rem" [data("dividend", INT), data("divisor", INT)]).gives(INT, 1, 2)
        .with(Traits::LEGAL_ONLY).with(Traits::SEPARATE_DESTINATIONS).only(DXBC),
    Op::Derivative(_) => row("derivative", Operands::Lanewise).gives(FLOAT, 1, 4).derives().only(SHADERS),

    Op::Double(DoubleOp::Neg | DoubleOp::Abs | DoubleOp::Saturate | DoubleOp::Rcp) =>
        row!("double" [PAIR]).gives(INT, 2, 2).only(DXBC),
    Op::Double(DoubleOp::Add | DoubleOp::Mul | DoubleOp::Div | DoubleOp::Min | DoubleOp::Max) =>
        row!("double" [PAIR, PAIR]).gives(INT, 2, 2).only(DXBC),
    Op::Double(DoubleOp::Fma) => row!("double" [PAIR, PAIR, PAIR]).gives(INT, 2, 2).only(DXBC),
    Op::Double(DoubleOp::Eq | DoubleOp::Ne | DoubleOp::Lt | DoubleOp::Ge) =>
        row!("double" [PAIR, PAIR]).gives(BOOL, 1, 1).only(DXBC),
    Op::Double(DoubleOp::FromFloat) => row!("double" [data("value", FLOAT)]).gives(INT, 2, 2).only(DXBC),
    Op::Double(DoubleOp::FromInt | DoubleOp::FromUint) =>
        row!("double" [data("value", INT)]).gives(INT, 2, 2).only(DXBC),
    Op::Double(DoubleOp::ToFloat) => row!("double" [PAIR]).gives(FLOAT, 1, 1).only(DXBC),
    Op::Double(DoubleOp::ToInt | DoubleOp::ToUint) => row!("double" [PAIR]).gives(INT, 1, 1).only(DXBC),

    Op::Spirv(SpirvOp::SAbs) => row!("spirv" [ANY_INT]).gives(INTEGERS, 1, 1).with(Traits::KEEPS_TYPE).only(SPIRV),
    Op::Spirv(SpirvOp::FindUMsb | SpirvOp::FindSMsb) =>
        row!("spirv" [AN_INT]).gives(INT, 1, 1).only(SPIRV),
    Op::Spirv(SpirvOp::ISub | SpirvOp::UDiv | SpirvOp::UMod | SpirvOp::Shl | SpirvOp::IShr | SpirvOp::UShr) =>
        row!("spirv" [ANY_INT, ANY_INT]).gives(INTEGERS, 1, 1).with(Traits::KEEPS_TYPE).only(SPIRV),
    Op::Spirv(SpirvOp::UExtract | SpirvOp::SExtract) =>
        row!("spirv" [AN_INT, AN_INT, AN_INT]).gives(INT, 1, 1).only(SPIRV),
    Op::Spirv(SpirvOp::Insert) =>
        row!("spirv" [AN_INT, AN_INT, AN_INT, AN_INT]).gives(INT, 1, 1).only(SPIRV),
    Op::Spirv(SpirvOp::FSub | SpirvOp::Pow) =>
        row!("spirv" [A_FLOAT, A_FLOAT]).gives(FLOAT, 1, 1).only(SPIRV),
    Op::Spirv(SpirvOp::FClamp) =>
        row!("spirv" [A_FLOAT, A_FLOAT, A_FLOAT]).gives(FLOAT, 1, 1).only(SPIRV),
    Op::Spirv(SpirvOp::FToS | SpirvOp::FToU) =>
        row!("spirv" [ANY_FLOAT]).gives(INTEGERS, 1, 1).only(SPIRV),
    Op::Spirv(SpirvOp::IsNan) => row!("spirv" [ANY_FLOAT]).gives(BOOL, 1, 1).only(SPIRV),
    Op::Spirv(SpirvOp::PackHalf) => row!("spirv" [A_FLOAT]).gives(INT, 1, 1).only(SPIRV),

    Op::Wave(WaveOp::LaneCount) => row!("wave" []).gives(INT, 1, 1).only(MODEL_6),
    // Tracing a ray may move an invocation to another wave, and a discard makes a pixel a helper.
    Op::Wave(WaveOp::LaneIndex) => row!("wave" []).gives(INT, 1, 1).about_lane(),
    Op::Wave(WaveOp::IsHelperLane) => row!("wave" []).gives(BOOL, 1, 1).about_lane(),
    Op::Wave(WaveOp::IsFirstLane) => row!("wave" []).gives(BOOL, 1, 1).across_wave(),
    Op::Wave(WaveOp::AnyTrue | WaveOp::AllTrue | WaveOp::QuadAny | WaveOp::QuadAll) =>
        row!("wave" [CONDITION]).gives(BOOL, 1, 1).across_wave(),
    Op::Wave(WaveOp::AllEqual) => row!("wave" [ANY_VALUE]).gives(BOOL, 1, 1).across_wave(),
    Op::Wave(WaveOp::Ballot) => row!("wave" [CONDITION]).gives(INT, 4, 4).across_wave(),
    Op::Wave(WaveOp::Match) => row!("wave" [A_NUMBER]).gives(INT, 4, 4).across_wave(),
    Op::Wave(WaveOp::CountBits | WaveOp::PrefixCountBits) => row!("wave" [CONDITION]).gives(INT, 1, 1).across_wave(),
    Op::Wave(WaveOp::MultiPrefixCountBits) => row!("wave" [CONDITION, LANES]).gives(INT, 1, 1).across_wave(),
    Op::Wave(
        WaveOp::ReadFirstLane | WaveOp::QuadReadAcrossX | WaveOp::QuadReadAcrossY | WaveOp::QuadReadAcrossDiagonal
    ) => row!("wave" [ANY_VALUE]).gives_its_type(TypeSet::DATA).across_wave(),
    Op::Wave(WaveOp::ReadLaneAt | WaveOp::QuadReadLaneAt) =>
        row!("wave" [ANY_VALUE, data("lane", INT)]).gives_its_type(TypeSet::DATA).across_wave(),
    Op::Wave(WaveOp::Sum | WaveOp::Product | WaveOp::Min | WaveOp::Max | WaveOp::PrefixSum | WaveOp::PrefixProduct) =>
        row!("wave" [A_NUMBER]).gives_its_type(TypeSet::NUMBERS).across_wave(),
    Op::Wave(WaveOp::UMin | WaveOp::UMax | WaveOp::And | WaveOp::Or | WaveOp::Xor) =>
        row!("wave" [AN_INTEGER]).gives_its_type(INTEGERS).across_wave(),
    Op::Wave(WaveOp::MultiPrefixSum | WaveOp::MultiPrefixProduct) =>
        row!("wave" [A_NUMBER, LANES]).gives_its_type(TypeSet::NUMBERS).across_wave(),
    Op::Wave(WaveOp::MultiPrefixAnd | WaveOp::MultiPrefixOr | WaveOp::MultiPrefixXor) =>
        row!("wave" [AN_INTEGER, LANES]).gives_its_type(INTEGERS).across_wave(),

    Op::Legacy(LegacyOp::Dot2Add) => row!("dot2_add" [LEGACY.up_to(2), LEGACY.up_to(2), LEGACY]).legacy(),
    Op::Legacy(LegacyOp::Normalise) => row!("normalise" [LEGACY.up_to(3)]).legacy(),
    Op::Legacy(LegacyOp::Fraction) => row!("fraction" [LEGACY]).legacy(),
    Op::Legacy(LegacyOp::Lit) => row!("lit" [LEGACY.up_to(4)]).legacy(),
    Op::Legacy(LegacyOp::Kill) => row!("kill" [LEGACY.up_to(4)]).legacy().effect(Effect::Writes),
    Op::Legacy(LegacyOp::Noise) => row!("noise" [LEGACY.up_to(4)]).legacy().only(Targets::PRESHADER),
    Op::Legacy(LegacyOp::Asin) => row!("asin" [LEGACY]).legacy().only(Targets::PRESHADER),
    Op::Legacy(LegacyOp::Acos) => row!("acos" [LEGACY]).legacy().only(Targets::PRESHADER),
    Op::Legacy(LegacyOp::Atan) => row!("atan" [LEGACY]).legacy().only(Targets::PRESHADER),
    Op::Legacy(LegacyOp::Atan2) => row!("atan2" [LEGACY, LEGACY]).legacy().only(Targets::PRESHADER),
    Op::Legacy(LegacyOp::Address) => row!("address" [LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::AddressFloor) => row!("address_floor" [LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::Less) => row!("less" [LEGACY, LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::AtLeast) => row!("at_least" [LEGACY, LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::Equal) => row!("equal" [LEGACY, LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::Unequal) => row!("unequal" [LEGACY, LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::Exhausted) => row!("exhausted" [LEGACY, LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::Running) => row!("running" [LEGACY, LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::Step) => row!("step" [LEGACY]).legacy_operand(),
    Op::Legacy(LegacyOp::Bias) => row!("bias" [LEGACY.up_to(3)]).legacy_operand(),
    Op::Legacy(LegacyOp::Expand) => row!("expand" [LEGACY.up_to(3)]).legacy_operand(),
    Op::Legacy(LegacyOp::Complement) => row!("complement" [LEGACY.up_to(3)]).legacy_operand(),
    Op::Legacy(LegacyOp::TexelMatrix) =>
        row!("texel_matrix" [LEGACY.exactly(3), LEGACY.exactly(3), LEGACY.up_to(3), LEGACY.up_to(3)]).legacy_operand(),
    Op::Legacy(LegacyOp::Subtract) => row!("subtract" [LEGACY.up_to(3), LEGACY.up_to(3)]).legacy(),
    Op::Legacy(LegacyOp::Coordinates) => row!("coordinates" [LEGACY.exactly(3)]).legacy(),
    Op::Legacy(LegacyOp::Phase) => row!("phase" []).legacy().effect(Effect::Writes),

    Op::Input(_) => row!("input" [operand("vertex", Role::Index, INT).optional()]).gives(TypeSet::NUMBERS, 1, 4).leaf(),
    Op::Interpolate(_, InterpolateAt::Vertex) =>
        row!("interpolate" [IN_PIXEL]).gives(TypeSet::NUMBERS, 1, 4).with(Traits::DIVERGENT).only(STAGES),
    Op::IndexedInterpolate { at: InterpolateAt::Vertex, .. } =>
        row!("indexed_interpolate" [INDEX, IN_PIXEL]).gives(WORD, 1, 4).only(Targets::empty()),
    Op::Interpolate(..) => row!("interpolate" [IN_PIXEL]).gives(TypeSet::NUMBERS, 1, 4)
        .effect(Effect::Convergent).with(Traits::DIVERGENT).only(MODERN),
    Op::IndexedInput { .. } => row!("indexed_input" [INDEX]).gives(WORD, 1, 4).leaf().only(DXBC),
    Op::IndexedInterpolate { .. } => row!("indexed_interpolate" [INDEX, IN_PIXEL]).gives(WORD, 1, 4)
        .effect(Effect::Convergent).with(Traits::DIVERGENT).only(DXBC),
    Op::Output(_) => row!("output" [data("value", TypeSet::NUMBERS).up_to(4).optional()]).effect(Effect::Writes),
    Op::Uniform { .. } => row!("uniform" [INDEX.optional(), ARRAY_INDEX]).gives(TypeSet::DATA_WORDS, 1, 4).leaf(),
    Op::Table { .. } => row!("table" [INDEX.optional()]).gives(NARROW.with(Type::Bool), 1, 4).leaf(),
    Op::Load { .. } => row!("load" [INDEX.optional()]).gives(VARIABLE, 1, 4)
        .effect(Effect::Reads).with(Traits::ACCESSES_VARIABLE),
    Op::Store { .. } => row!("store" [INDEX.optional(), data("value", VARIABLE).up_to(4).optional()])
        .effect(Effect::Writes).with(Traits::ACCESSES_VARIABLE),

    Op::Resource(_) => row!("resource" [ARRAY_INDEX]).gives(TypeSet::HANDLE, 1, 1).leaf().only(SHADERS),
    Op::Texture(
        TextureOp::Sample | TextureOp::SampleBias | TextureOp::SampleProjected | TextureOp::SampleCompare
        | TextureOp::LodClamped | TextureOp::LodUnclamped
    ) => TEXTURE.derives(),
    Op::Texture(TextureOp::SampleCompareBias) => TEXTURE.derives().only(MODEL_6),
    Op::Texture(TextureOp::SampleCompareLevel | TextureOp::SampleCompareGrad) => TEXTURE.only(MODEL_6),
    Op::Texture(TextureOp::GatherRaw) => TEXTURE.gives(INTEGERS, 1, 4).only(DXIL),
    Op::Texture(_) => TEXTURE,
    Op::Size => row!("size" [RESOURCE, data("level", INT).optional()]).gives(WORD, 1, 4).only(MODERN),
    Op::BufferSize => row!("buffer_size" [RESOURCE]).gives(INT, 1, 2).only(MODERN),
    Op::SampleCount => row!("sample_count" [RESOURCE.optional()]).gives(WORD, 1, 1).only(MODERN),
    Op::SamplePosition =>
        row!("sample_position" [RESOURCE.optional(), data("sample", INT)]).gives(FLOAT, 1, 2).only(MODERN),
    Op::Residency => row!("residency" [operand("read", Role::Instruction, NUMBER)]).gives(INT, 1, 1).only(MODERN),
    Op::IsMapped => row!("is_mapped" [data("status", INT)]).gives(BOOL, 1, 1).only(MODERN),
    Op::LoadBuffer { writable: false } => LOAD_BUFFER,
    Op::LoadBuffer { writable: true } => LOAD_BUFFER.effect(Effect::Reads).with(Traits::READS_RESOURCE),
    Op::StoreBuffer =>
        row!("store_buffer" [RESOURCE, ELEMENT, BYTE_OFFSET, data("value", NUMBER).up_to(4)]).writes_resource(),
    Op::LoadTexel => row!("load_texel" [RESOURCE, COORDINATES]).gives(WORD, 1, 4)
        .effect(Effect::Reads).with(Traits::READS_RESOURCE).with(Traits::HAS_STATUS).only(MODERN),
    Op::StoreTexel => row!("store_texel" [RESOURCE, COORDINATES, data("value", WORD).exactly(4)]).writes_resource(),
    Op::LoadTexelSample => row!("load_texel_sample" [RESOURCE, COORDINATES, SAMPLE]).gives(WORD, 1, 4)
        .effect(Effect::Reads).with(Traits::READS_RESOURCE).with(Traits::HAS_STATUS).only(MODEL_6),
    Op::StoreTexelSample => row!("store_texel_sample" [RESOURCE, COORDINATES, SAMPLE, data("value", WORD).exactly(4)])
        .writes_resource().only(MODEL_6),
    Op::Feedback(FeedbackOp::Sample | FeedbackOp::SampleBias) => FEEDBACK.with(Traits::DERIVES),
    Op::Feedback(_) => FEEDBACK,
    Op::Atomic(_) => row!("atomic" [RESOURCE, operand("coordinates", Role::Address, ELEMENT_INDEX).up_to(3), data("value", ATOMIC), data("compare", ATOMIC).optional()])
        .gives(ATOMIC, 0, 1).writes_resource().with(Traits::READS_RESOURCE).with(Traits::DIVERGENT),
    Op::IncrementCounter => row!("increment_counter" [RESOURCE]).counter(),
    Op::DecrementCounter => row!("decrement_counter" [RESOURCE]).counter(),

    Op::LoadRecord { .. } => row!("load_record" [RECORD_INDICES]).gives(TypeSet::DATA, 1, 1).asks_stage(),
    Op::StoreRecord { .. } => row!("store_record" [RECORD_INDICES, data("value", TypeSet::DATA)]).drives_stage(),
    Op::AtomicRecord { .. } =>
        row!("atomic_record" [RECORD_INDICES, data("value", TypeSet::NUMBERS), data("compare", TypeSet::NUMBERS).optional()])
        .gives(TypeSet::NUMBERS, 0, 1).drives_stage(),
    Op::Invoke(Invocation::TraceRay, _) => row!("invoke" [
        RESOURCE, FLAGS, MASK, data("hit_group_offset", INT), data("hit_group_stride", INT), data("miss", INT),
        ORIGIN, START, DIRECTION, DISTANCE
    ]).drives_stage(),
    Op::Invoke(Invocation::CallShader, _) => row!("invoke" [data("shader", INT)]).drives_stage(),
    Op::Invoke(Invocation::ReportHit, _) => row!("invoke" [DISTANCE, data("kind", INT)]).gives(BOOL, 0, 1).drives_stage(),
    Op::Invoke(Invocation::DispatchMesh, _) => row!("invoke" [data("groups", INT).exactly(3)]).drives_stage(),
    Op::Invoke(Invocation::Function, _) => row!("invoke" []).drives_stage(),
    Op::Mesh(MeshOp::SetCounts) => row!("mesh" [data("vertices", INT), data("primitives", INT)]).drives_stage(),
    Op::Mesh(MeshOp::Indices) => row!("mesh" [INDEX, data("vertices", INT).up_to(3).optional()]).drives_stage(),
    Op::MeshOutput(_) => row!("mesh_output" [INDEX, data("value", TypeSet::NUMBERS).up_to(4).optional()]).drives_stage(),
    Op::NewQuery(_) => row!("new_query" []).gives(TypeSet::HANDLE, 1, 1).drives_stage(),
    Op::Ray(RayOp::StartQuery) =>
        row!("ray" [RESOURCE, QUERY, FLAGS, MASK, ORIGIN, START, DIRECTION, DISTANCE]).drives_stage(),
    Op::Ray(RayOp::Proceed) => row!("ray" [QUERY]).gives(BOOL, 0, 1).drives_stage(),
    Op::Ray(RayOp::AbortQuery | RayOp::CommitTriangle) => row!("ray" [QUERY]).drives_stage(),
    Op::Ray(RayOp::CommitProcedural) => row!("ray" [QUERY, DISTANCE]).drives_stage(),
    Op::Ray(RayOp::IgnoreHit | RayOp::AcceptHit) => row!("ray" []).drives_stage(),
    // Reporting a hit shortens the ray.
    Op::RayValue(RayValue::Distance) => row!("ray_value" []).gives(FLOAT, 1, 1).asks_stage(),
    Op::RayValue(_) => row!("ray_value" []).gives(TypeSet::DATA_WORDS, 1, 4).with(Traits::DIVERGENT).only(STAGES),
    Op::Candidate(_) => row!("candidate" [QUERY]).gives(TypeSet::DATA_WORDS, 1, 4).asks_stage(),
    Op::Committed(_) => row!("committed" [QUERY]).gives(TypeSet::DATA_WORDS, 1, 4).asks_stage(),

    Op::Barrier(_) => row!("barrier" []).effect(Effect::Writes).only(MODERN),
    Op::Discard => row!("discard" [data("condition", BOOL)]).effect(Effect::Writes).only(SHADERS),
    Op::Emit(_) => row!("emit" []).effect(Effect::Writes).only(MODERN),
    Op::Cut(_) => row!("cut" []).effect(Effect::Writes).only(MODERN),
    Op::Message(_) => row("message", Operands::Fixed(MESSAGE_VALUES)).effect(Effect::Writes).only(MODERN),
    Op::Print(_) => row("print", Operands::Fixed(PRINTED_VALUES)).effect(Effect::Writes).only(SPIRV),
    Op::Clock => row!("clock" [data("scope", INT)]).gives(INT, 2, 2).effect(Effect::Writes).with(Traits::DIVERGENT).only(SPIRV),
    Op::Keep => row!("keep" [data("value", TypeSet::DATA_WORDS)]).effect(Effect::Writes).only(Targets::DXBC),
    Op::Abort => row!("abort" []).effect(Effect::Writes).only(MODERN),
}

const TEXTURE: OpInfo = row("texture", Operands::Fixed(TEXTURE_OPERANDS))
    .gives(WORD, 1, 4)
    .with(Traits::HAS_STATUS)
    .only(SHADERS);
const LOAD_BUFFER: OpInfo = row!("load_buffer" [RESOURCE, ELEMENT, BYTE_OFFSET])
    .gives(NUMBER, 1, 4)
    .with(Traits::HAS_STATUS)
    .only(MODERN);
const FEEDBACK: OpInfo = row!("feedback" [
    RESOURCE,
    operand("texture", Role::Handle, TypeSet::HANDLE),
    SAMPLER,
    operand("coordinates", Role::Address, FLOAT).up_to(3),
    data("level", FLOAT).labelled(),
    data("clamp", FLOAT).labelled(),
    data("ddx", FLOAT).up_to(2).labelled(),
    data("ddy", FLOAT).up_to(2).labelled()
])
.writes_resource()
.only(DXIL);
const PRINTED_VALUES: &[Operand] = &[ANY_VALUE.up_to(4).optional(); Message::MOST_VECTORS];
const MESSAGE_VALUES: &[Operand] = &[data("value", WORD).up_to(2).optional(); Message::MOST_VALUES];

const fn row(name: &'static str, operands: Operands) -> OpInfo {
    OpInfo {
        name,
        operands,
        results: Results {
            types: INT,
            least_lanes: 0,
            most_lanes: 0,
        },
        effect: Effect::Pure,
        traits: Traits::empty(),
        targets: Targets::all(),
    }
}

impl OpInfo {
    const fn gives(mut self, types: TypeSet, least_lanes: usize, most_lanes: usize) -> Self {
        self.results = Results {
            types,
            least_lanes,
            most_lanes,
        };
        self
    }

    const fn effect(mut self, effect: Effect) -> Self {
        self.effect = effect;
        self
    }

    const fn with(mut self, traits: Traits) -> Self {
        self.traits = self.traits.union(traits);
        self
    }

    const fn only(mut self, targets: Targets) -> Self {
        self.targets = targets;
        self
    }

    const fn leaf(self) -> Self {
        self.with(Traits::MACHINE_OPERAND).with(Traits::LEAF)
    }

    const fn derives(self) -> Self {
        self.effect(Effect::Convergent).with(Traits::DERIVES)
    }

    /// One result, of the type of the first operand.
    const fn gives_its_type(self, types: TypeSet) -> Self {
        self.gives(types, 1, 1).with(Traits::KEEPS_TYPE)
    }

    /// The results differ between waves, if not within one.
    const fn across_wave(self) -> Self {
        self.effect(Effect::Wave)
            .with(Traits::DIVERGENT)
            .only(MODEL_6)
    }

    const fn about_lane(self) -> Self {
        self.across_wave().effect(Effect::Reads)
    }

    const fn asks_stage(self) -> Self {
        self.effect(Effect::Reads)
            .with(Traits::DIVERGENT)
            .with(Traits::GUARDED)
            .only(STAGES)
    }

    const fn drives_stage(self) -> Self {
        self.effect(Effect::Writes)
            .with(Traits::DIVERGENT)
            .only(STAGES)
    }

    const fn writes_resource(self) -> Self {
        self.effect(Effect::Writes)
            .with(Traits::WRITES_RESOURCE)
            .only(MODERN)
    }

    const fn counter(self) -> Self {
        self.gives(INT, 1, 1)
            .effect(Effect::Writes)
            .with(Traits::DIVERGENT)
            .only(MODERN)
    }

    const fn legacy(self) -> Self {
        self.gives(TypeSet::DATA_WORDS, 0, 4)
            .only(Targets::DIRECT3D_9.union(Targets::PRESHADER))
    }

    const fn legacy_operand(self) -> Self {
        self.legacy().with(Traits::MACHINE_OPERAND)
    }
}

/// One lane that must be present.
const fn operand(name: &'static str, role: Role, types: TypeSet) -> Operand {
    Operand {
        name,
        role,
        types,
        lanes: 1,
        required: 1,
        is_labelled: false,
    }
}

const fn data(name: &'static str, types: TypeSet) -> Operand {
    operand(name, Role::Data, types)
}

impl Operand {
    /// With further lanes, which may be absent.
    const fn up_to(mut self, lanes: usize) -> Self {
        self.lanes = lanes;
        self
    }

    const fn exactly(mut self, lanes: usize) -> Self {
        self.required = lanes;
        self.up_to(lanes)
    }

    const fn optional(mut self) -> Self {
        self.required = 0;
        self
    }

    const fn labelled(mut self) -> Self {
        self.is_labelled = true;
        self.optional()
    }
}
