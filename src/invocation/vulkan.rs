//! The options of the command line that concern SPIR-V alone. They have DXC's names.

use hlslc_common::reflection::RegisterClass;

use super::table::{Effect, Row, bad_value, row, set};
use super::{Invocation, OptionError};
use crate::Flags;
use crate::spirv::{Binding, BufferLayout, DebugInfo, IoOrder, Register, Shift, Slot, Vulkan};

const SHIFT: &[&str] = &["amount", "space|all"];
const SLOT: &[&str] = &["binding", "set"];
const REGISTER_AND_SLOT: &[&str] = &["register", "space", "binding", "set"];

pub static OPTIONS: &[Row] = &[
    row(
        "spirv",
        Effect::Switch(|job| job.wants_spirv = true),
        "Write SPIR-V, from source or from bytecode",
    ),
    row(
        "fspv-target-env",
        Effect::Word("vulkan1.N", set_vulkan),
        "The Vulkan version (default: vulkan1.0)",
    ),
    row(
        "fspv-entrypoint-name",
        Effect::Word("name", |job, name| set(&mut job.spirv.entry_point, name)),
        "The entry point's name in SPIR-V",
    ),
    row(
        "fspv-extension",
        Effect::Word("name|KHR", add_extension),
        "Allow this extension, and none that is not named",
    ),
    row(
        "fspv-fast-products",
        Effect::Flag(Flags::FAST_PRODUCTS),
        "Models 1 to 3: assume that no input is infinite",
    ),
    row(
        "ffinite-math-only",
        Effect::Switch(|job| job.spirv.finite_math = true),
        "The driver may assume that no float is NaN or infinite",
    ),
    row(
        "fvk-b-shift",
        Effect::Words(SHIFT, |job, words| {
            add_shift(job, RegisterClass::ConstantBuffer, words)
        }),
        "Add to the bindings of b registers",
    ),
    row(
        "fvk-t-shift",
        Effect::Words(SHIFT, |job, words| {
            add_shift(job, RegisterClass::View, words)
        }),
        "Add to the bindings of t registers",
    ),
    row(
        "fvk-s-shift",
        Effect::Words(SHIFT, |job, words| {
            add_shift(job, RegisterClass::Sampler, words)
        }),
        "Add to the bindings of s registers",
    ),
    row(
        "fvk-u-shift",
        Effect::Words(SHIFT, |job, words| {
            add_shift(job, RegisterClass::Unordered, words)
        }),
        "Add to the bindings of u registers",
    ),
    row(
        "fvk-auto-shift-bindings",
        Effect::Switch(|job| job.spirv.auto_shift_bindings = true),
        "Shift the resources that name no register too",
    ),
    row(
        "auto-binding-space",
        Effect::Words(&["set"], |job, words| {
            job.spirv.default_set = number(words[0])?;
            job.linking.binding_space = Some(job.spirv.default_set);
            Ok(())
        }),
        "The space, or the set, of the resources that name none",
    ),
    row(
        "fvk-bind-register",
        Effect::Words(REGISTER_AND_SLOT, bind_register),
        "Bind one register; every other then needs the same",
    ),
    row(
        "vkbr",
        Effect::Words(REGISTER_AND_SLOT, bind_register),
        "The same as -fvk-bind-register",
    ),
    row(
        "fvk-bind-globals",
        Effect::Words(SLOT, |job, words| set_slot(&mut job.spirv.globals, words)),
        "Bind $Globals",
    ),
    row(
        "fvk-bind-resource-heap",
        Effect::Words(SLOT, |job, words| {
            set_slot(&mut job.spirv.resource_heap, words)
        }),
        "Bind ResourceDescriptorHeap",
    ),
    row(
        "fvk-bind-sampler-heap",
        Effect::Words(SLOT, |job, words| {
            set_slot(&mut job.spirv.sampler_heap, words)
        }),
        "Bind SamplerDescriptorHeap",
    ),
    row(
        "fvk-bind-counter-heap",
        Effect::Words(SLOT, |job, words| {
            set_slot(&mut job.spirv.counter_heap, words)
        }),
        "Bind the counters of ResourceDescriptorHeap",
    ),
    row(
        "fspv-flatten-resource-arrays",
        Effect::Switch(|job| job.spirv.flatten_resource_arrays = true),
        "Give each element of an array its own binding",
    ),
    row(
        "fspv-preserve-bindings",
        Effect::Switch(|job| job.spirv.preserve_bindings = true),
        "Declare the resources that are not used too",
    ),
    row(
        "fspv-preserve-interface",
        Effect::Switch(|job| job.spirv.preserve_interface = true),
        "Declare the inputs that are not used too",
    ),
    row(
        "fspv-reflect",
        Effect::Switch(|job| job.spirv.reflect = true),
        "Keep semantics, HLSL's types and the owners of counters",
    ),
    row(
        "fvk-use-dx-layout",
        Effect::Words(&[], |job, _| set_layout(job, BufferLayout::DirectX)),
        "Lay buffers out as Direct3D does",
    ),
    row(
        "fvk-use-gl-layout",
        Effect::Words(&[], |job, _| set_layout(job, BufferLayout::OpenGl)),
        "Lay buffers out by std140 and std430",
    ),
    row(
        "fvk-use-scalar-layout",
        Effect::Words(&[], |job, _| set_layout(job, BufferLayout::Scalar)),
        "Align the members of buffers only to their scalars",
    ),
    row(
        "fspv-use-legacy-buffer-matrix-order",
        Effect::Flag(Flags::ROW_MAJOR_RAW_BUFFERS),
        "Matrices in raw buffers go row by row",
    ),
    row(
        "fspv-use-unknown-image-format",
        Effect::Switch(|job| job.spirv.unknown_image_format = true),
        "Give an image no format but that of its attribute",
    ),
    row(
        "pack-optimized",
        Effect::Switch(|job| {
            job.spirv.pack_signatures = true;
            job.flags |= crate::Flags::PACK_TIGHTLY;
        }),
        "Let inputs and outputs share locations where their components fit",
    ),
    row(
        "fvk-invert-y",
        Effect::Switch(|job| job.spirv.invert_y = true),
        "Negate the y of the position that a shader writes",
    ),
    row(
        "fvk-use-dx-position-w",
        Effect::Switch(|job| job.spirv.dx_position_w = true),
        "Model 6: a pixel's SV_Position.w is w, not 1/w",
    ),
    row(
        "fvk-support-nonzero-base-instance",
        Effect::Switch(|job| job.spirv.nonzero_base_instance = true),
        "Model 6: SV_InstanceID leaves out the first instance",
    ),
    row(
        "fvk-support-nonzero-base-vertex",
        Effect::Switch(|job| job.spirv.nonzero_base_vertex = true),
        "Model 6: SV_VertexID leaves out the first vertex",
    ),
    row(
        "fvk-stage-io-order",
        Effect::Word("alpha|decl", set_io_order),
        "Model 6: the order in which varyings get locations",
    ),
    row(
        "fspv-enable-maximal-reconvergence",
        Effect::Switch(|job| job.spirv.maximal_reconvergence = true),
        "Ask for MaximallyReconvergesKHR",
    ),
    row(
        "fspv-debug",
        Effect::Word("kind", set_debug),
        "Add debug data: line, or vulkan-with-source for scopes and variables too",
    ),
    row(
        "fspv-reduce-load-size",
        Effect::None,
        "No effect: only what is used is ever loaded",
    ),
    row(
        "fspv-fix-func-call-arguments",
        Effect::None,
        "No effect: no call has arguments",
    ),
    row(
        "fspv-use-vulkan-memory-model",
        Effect::Unsupported,
        "Not supported",
    ),
    row("fspv-max-id", Effect::Unsupported, "Not supported"),
    row("fspv-print-all", Effect::Unsupported, "Not supported"),
    row("Oconfig", Effect::Unsupported, "Not supported"),
];

fn number(word: &str) -> Result<u32, OptionError> {
    word.parse().map_err(|_| bad_value(word, "a number"))
}

fn slot(binding: &str, set: &str) -> Result<Slot, OptionError> {
    Ok(Slot {
        binding: number(binding)?,
        set: number(set)?,
    })
}

fn set_slot(field: &mut Option<Slot>, words: &[&str]) -> Result<(), OptionError> {
    *field = Some(slot(words[0], words[1])?);
    Ok(())
}

fn set_vulkan(job: &mut Invocation, name: &str) -> Result<(), OptionError> {
    let expected = "one of vulkan1.0 to vulkan1.4, vulkan1.1spirv1.4 and universal1.5";
    job.spirv.vulkan = Vulkan::parse(name).ok_or_else(|| bad_value(name, expected))?;
    job.spirv.exports_functions = name.starts_with("universal");
    Ok(())
}

fn add_extension(job: &mut Invocation, name: &str) -> Result<(), OptionError> {
    if name != "KHR" && !name.starts_with("SPV_") {
        return Err(bad_value(name, "KHR or the name of an extension of SPIR-V"));
    }
    job.spirv.extensions.push(name.into());
    Ok(())
}

fn add_shift(
    job: &mut Invocation,
    class: RegisterClass,
    words: &[&str],
) -> Result<(), OptionError> {
    let amount = number(words[0])?;
    let space = match words[1] {
        "all" => None,
        space => Some(number(space)?),
    };
    job.spirv.shifts.push(Shift::new(class, space, amount));
    Ok(())
}

fn bind_register(job: &mut Invocation, words: &[&str]) -> Result<(), OptionError> {
    let (bank, index) = match words[0].split_at_checked(1) {
        Some(("b" | "B", index)) => (RegisterClass::ConstantBuffer, index),
        Some(("t" | "T", index)) => (RegisterClass::View, index),
        Some(("s" | "S", index)) => (RegisterClass::Sampler, index),
        Some(("u" | "U", index)) => (RegisterClass::Unordered, index),
        _ => return Err(bad_value(words[0], "a register, such as t0")),
    };
    let register = Register {
        bank,
        space: number(words[1])?,
        index: number(index)?,
    };
    let binding = Binding::new(register, slot(words[2], words[3])?);
    job.spirv.register_bindings.push(binding);
    Ok(())
}

fn set_layout(job: &mut Invocation, layout: BufferLayout) -> Result<(), OptionError> {
    let name = |layout| match layout {
        BufferLayout::DirectX => "-fvk-use-dx-layout",
        BufferLayout::OpenGl => "-fvk-use-gl-layout",
        _ => "-fvk-use-scalar-layout",
    };
    match job.spirv.layout.replace(layout) {
        Some(other) if other != layout => {
            Err(OptionError::Contradiction(name(other), name(layout)))
        }
        _ => Ok(()),
    }
}

fn set_io_order(job: &mut Invocation, name: &str) -> Result<(), OptionError> {
    job.spirv.io_order = match name {
        "alpha" => IoOrder::Alphabetical,
        "decl" => IoOrder::Declaration,
        _ => return Err(bad_value(name, "alpha or decl")),
    };
    Ok(())
}

fn set_debug(job: &mut Invocation, category: &str) -> Result<(), OptionError> {
    match category {
        "file" => job.spirv.source_lines = true,
        "line" | "source" | "tool" => {}
        "vulkan" => _ = job.spirv.debug_info.get_or_insert(DebugInfo::WithoutSource),
        "vulkan-with-source" => job.spirv.debug_info = Some(DebugInfo::WithSource),
        "rich" | "rich-with-source" => {
            return Err(OptionError::Unsupported(
                "OpenCL's debug data (use -fspv-debug=vulkan-with-source)",
            ));
        }
        _ => {
            return Err(bad_value(
                category,
                "file, line, source, tool, vulkan or vulkan-with-source",
            ));
        }
    }
    if category != "file" {
        job.flags |= crate::Flags::DEBUG;
    }
    Ok(())
}
