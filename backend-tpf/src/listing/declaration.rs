//! The `dcl_` lines of a listing.

use hlslc_common::reflection::Shape;

use super::operand::{self, Style};
use super::{name_of, put, put_suffixes};
use crate::token::codes::{self, GlobalFlags};
use crate::token::{Category, File, Instruction, Opcode};

const GLOBAL_FLAGS: [(GlobalFlags, &str); 9] = [
    (GlobalFlags::REFACTORING_ALLOWED, "refactoringAllowed"),
    (GlobalFlags::DOUBLES, "enableDoublePrecisionFloatOps"),
    (
        GlobalFlags::RAW_AND_STRUCTURED_BUFFERS,
        "enableRawAndStructuredBuffers",
    ),
    (GlobalFlags::EARLY_DEPTH_STENCIL, "forceEarlyDepthStencil"),
    (GlobalFlags::SKIP_OPTIMISATION, "skipOptimization"),
    (GlobalFlags::MINIMUM_PRECISION, "enableMinimumPrecision"),
    (GlobalFlags::DOUBLE_EXTENSIONS, "enable11_1DoubleExtensions"),
    (GlobalFlags::SHADER_EXTENSIONS, "enable11_1ShaderExtensions"),
    (GlobalFlags::ALL_RESOURCES_BOUND, "allResourcesBound"),
];
const INTERPOLATIONS: [&str; 8] = [
    "undefined",
    "constant",
    "linear",
    "linear centroid",
    "linear noperspective",
    "linear noperspective centroid",
    "linear sample",
    "linear noperspective sample",
];
const RETURN_TYPES: [&str; 10] = [
    "unknown",
    "unorm",
    "snorm",
    "sint",
    "uint",
    "float",
    "mixed",
    "double",
    "<continued>",
    "<unused>",
];
const PRIMITIVES: [&str; 8] = [
    "undefined",
    "point",
    "line",
    "triangle",
    "unknown",
    "unknown",
    "lineadj",
    "triangleadj",
];
const TOPOLOGIES: [&str; 6] = [
    "undefined",
    "pointlist",
    "linelist",
    "linestrip",
    "trianglelist",
    "trianglestrip",
];
const DOMAINS: [&str; 4] = ["undefined", "isoline", "tri", "quad"];
const PARTITIONINGS: [&str; 5] = [
    "undefined",
    "integer",
    "pow2",
    "fractional_odd",
    "fractional_even",
];
const OUTPUTS: [&str; 5] = ["undefined", "point", "line", "triangle_cw", "triangle_ccw"];

pub(super) fn write(out: &mut String, instruction: &Instruction, style: Style) {
    let opcode = instruction.opcode;
    let controls = instruction.controls;
    let words = &instruction.words[..];
    out.push_str(opcode.info().name);
    match opcode {
        _ if opcode.info().category == Category::Port => port(out, instruction, style),
        Opcode::DclIndexRange
        | Opcode::DclStream
        | Opcode::DclTgsmRaw
        | Opcode::DclTgsmStructured => {
            out.push(' ');
            operand::write(out, &instruction.operands[0], style);
            let comma = if opcode == Opcode::DclIndexRange {
                ""
            } else {
                ","
            };
            for word in &words[..usize::from(opcode.info().words)] {
                put!(out, "{comma} {word}");
            }
        }
        _ if !instruction.operands.is_empty() => binding(out, instruction, style),
        Opcode::DclGlobalFlags if controls == 0 => out.push_str("none"),
        Opcode::DclGlobalFlags => {
            let names = GLOBAL_FLAGS
                .iter()
                .filter(|(flag, _)| instruction.has(flag.bits()))
                .map(|(_, name)| *name);
            put!(out, " {}", names.collect::<Vec<_>>().join(" | "));
        }
        Opcode::DclIndexableTemp => put!(out, " x{}[{}], {}", words[0], words[1], words[2]),
        Opcode::DclInputPrimitive if controls > codes::PATCH_PRIMITIVE_BASE => {
            put!(out, " patch{} ", controls - codes::PATCH_PRIMITIVE_BASE);
        }
        Opcode::DclInputPrimitive => put!(out, " {} ", name_of(&PRIMITIVES, controls)),
        Opcode::DclOutputTopology => put!(out, " {} ", name_of(&TOPOLOGIES, controls)),
        Opcode::DclInputControlPointCount | Opcode::DclOutputControlPointCount => {
            put!(out, " {controls}")
        }
        Opcode::DclTessellatorDomain => put!(out, " domain_{}", name_of(&DOMAINS, controls)),
        Opcode::DclTessellatorPartitioning => {
            put!(out, " partitioning_{}", name_of(&PARTITIONINGS, controls))
        }
        Opcode::DclTessellatorOutputPrimitive => {
            put!(out, " output_{}", name_of(&OUTPUTS, controls))
        }
        Opcode::DclHsMaxTessFactor => {
            out.push_str(" l(");
            operand::number(out, words[0], style);
            out.push(')');
        }
        Opcode::DclFunctionBody => put!(out, " fb{}", words[0]),
        Opcode::DclFunctionTable => {
            put!(out, " ft{} = {{{}}}", words[0], joined("fb", &words[2..]))
        }
        Opcode::DclInterface => {
            let suffix = if instruction.has(codes::DYNAMICALLY_INDEXED) {
                "_dynamicindexed"
            } else {
                ""
            };
            let number = words[0];
            let call_sites = words[1];
            let slots = words[2] >> 16;
            let tables = joined("ft", &words[3..]);
            put!(
                out,
                "{suffix} fp{number}[{slots}][{call_sites}] = {{{tables}}}"
            );
        }
        _ => put!(out, " {}", joined("", words)),
    }
}

fn joined(prefix: &str, numbers: &[u32]) -> String {
    numbers
        .iter()
        .map(|number| format!("{prefix}{number}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn port(out: &mut String, instruction: &Instruction, style: Style) {
    if matches!(
        instruction.opcode,
        Opcode::DclInputPs | Opcode::DclInputPsSgv | Opcode::DclInputPsSiv
    ) {
        put!(out, " {}", name_of(&INTERPOLATIONS, instruction.controls));
    }
    out.push(' ');
    operand::write(out, &instruction.operands[0], style);
    if instruction.opcode.info().words != 0 {
        let row = codes::SYSTEM_NAMES.get(instruction.words[0] as usize);
        put!(out, ", {}", row.map_or("unknown", |&(_, _, name)| name));
    }
}

fn binding(out: &mut String, instruction: &Instruction, style: Style) {
    let opcode = instruction.opcode;
    let words = &instruction.words;
    let register = &instruction.operands[0];
    let is_typed = matches!(opcode, Opcode::DclResource | Opcode::DclUavTyped);
    if is_typed {
        let (shape, name) = dimension(instruction.controls & codes::DIMENSION_MASK);
        put!(out, "_{name}");
        if shape.is_multisampled() {
            put!(
                out,
                "({})",
                instruction.controls >> codes::SAMPLE_COUNT_SHIFT & codes::SAMPLE_COUNT_MASK
            );
        }
    }
    if register.file == File::Unordered {
        let suffixes = [
            (codes::UAV_GLOBALLY_COHERENT, "_glc"),
            (codes::UAV_COUNTER, "_opc"),
            (codes::UAV_RASTERIZER_ORDERED, "_rov"),
        ];
        put_suffixes(out, instruction, &suffixes);
    }
    out.push(' ');
    if is_typed {
        return_types(out, words[0]);
        out.push(' ');
    }

    let is_range = register.dimensions == 3;
    let range_name = || register.file.name().to_uppercase();
    match *register.indices() {
        [id, first, u32::MAX] => put!(out, "{}{id}[{first}:*]", range_name()),
        [id, first, last] => put!(out, "{}{id}[{first}:{last}]", range_name()),
        _ => {
            // FXC declares a constant buffer in capitals in every model.
            let has_ranges = opcode == Opcode::DclConstantBuffer;
            operand::register(
                out,
                register,
                Style {
                    has_ranges,
                    ..style
                },
            );
        }
    }
    match opcode {
        Opcode::DclConstantBuffer => {
            if is_range && let Some(rows) = words.first() {
                put!(out, "[{rows}]");
            }
            let is_dynamic = instruction.has(codes::DYNAMICALLY_INDEXED);
            out.push_str(if is_dynamic {
                ", dynamicIndexed"
            } else {
                ", immediateIndexed"
            });
        }
        Opcode::DclSampler => put!(
            out,
            ", mode_{}",
            name_of(&["default", "comparison", "mono"], instruction.controls)
        ),
        Opcode::DclResourceStructured | Opcode::DclUavStructured => put!(out, ", {}", words[0]),
        _ => {}
    }
    if is_range && let Some(space) = words.last() {
        put!(out, ", space={space}");
    }
}

pub(super) fn dimension(number: u32) -> (Shape, &'static str) {
    codes::DIMENSIONS
        .get(number as usize)
        .copied()
        .unwrap_or(codes::DIMENSIONS[0])
}

pub(super) fn return_types(out: &mut String, returns: u32) {
    let [x, y, z, w] = [0, 4, 8, 12].map(|shift| name_of(&RETURN_TYPES, returns >> shift & 0xf));
    put!(out, "({x},{y},{z},{w})");
}
