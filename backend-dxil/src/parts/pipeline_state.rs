//! The part PSV0: what the runtime needs to check a pipeline without reading the module.
//!
//! It holds the facts of the stage, the bindings, the elements of the signatures with their tables
//! of strings and indices, and the dependences of outputs on inputs.

use hlslc_common::signature::Interpolation;

use super::signature::register_type;
use super::{pad, push_string, push_words};
use crate::interface::{
    Binding, EntryPoint, INPUTS, Interface, OUTPUTS, PATCH, ResourceClass, ResourceKind, Semantic,
    ShaderFlags, SignatureElement, Stage,
};

// The sizes of the records, by which a reader knows their versions.
const FACTS_BYTES: u32 = 52;
const BINDING_BYTES: u32 = 24;
const ELEMENT_BYTES: u32 = 16;

/// Which outputs of one signature or stream depend on what. Each set has a bit for each component.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dependences {
    /// The number of output components.
    pub outputs: u32,
    /// The outputs that depend on the view. Absent unless the shader reads that.
    pub on_view: Option<u128>,
    /// By input component, the outputs that depend on it.
    pub on_inputs: Vec<u128>,
}

impl Dependences {
    /// The words of one set.
    pub fn words(&self, set: u128) -> impl Iterator<Item = u32> + use<> {
        (0..self.outputs.div_ceil(u32::BITS)).map(move |word| (set >> (word * u32::BITS)) as u32)
    }
}

/// Appends the part for a shader. `tables` has one entry for each stream, and then one for patch
/// constants or primitives if the stage has those.
pub(crate) fn write(
    interface: &Interface,
    tables: &[Dependences],
    shared_bytes: u32,
    out: &mut Vec<u8>,
) {
    let entry = &interface.entries[0];
    let mut strings = vec![0];
    let mut indices = Vec::new();
    let elements = entry.signatures.iter().flatten();
    let elements: Vec<_> = elements
        .map(|it| element(it, &mut strings, &mut indices))
        .collect();
    let name = push_string(&mut strings, &entry.name);
    pad(&mut strings);

    push_words(out, &[FACTS_BYTES]);
    push_words(out, &stage_facts(entry, shared_bytes));
    push_words(
        out,
        &match entry.wave_sizes {
            [0, ..] => [0, u32::MAX],
            [least, greatest, _] => [least, greatest.max(least)],
        },
    );
    out.extend([
        entry.stage as u8,
        entry.flags.contains(ShaderFlags::VIEW_ID).into(),
    ]);
    out.extend(match entry.stage {
        Stage::Geometry => (entry.output_vertices as u16).to_le_bytes(),
        Stage::Mesh => [entry.rows(PATCH, 0) as u8, entry.topology as u8],
        _ => [entry.rows(PATCH, 0) as u8, 0],
    });
    out.extend(entry.signatures.iter().map(|it| it.len() as u8));
    out.push(entry.rows(INPUTS, 0) as u8);
    out.extend((0..4).map(|stream| entry.rows(OUTPUTS, stream) as u8));
    push_words(out, &entry.threads);
    push_words(out, &[name, interface.bindings.len() as u32]);

    if !interface.bindings.is_empty() {
        push_words(out, &[BINDING_BYTES]);
    }
    for (_, it) in interface.listed_bindings() {
        push_words(
            out,
            &[
                binding_type(it),
                it.space,
                it.first,
                it.last(),
                it.ty.kind as u32,
                it.has_atomics_64.into(),
            ],
        );
    }
    push_words(out, &[strings.len() as u32]);
    out.extend(strings);
    push_words(out, &[indices.len() as u32]);
    push_words(out, &indices);
    if !elements.is_empty() {
        push_words(out, &[ELEMENT_BYTES]);
        push_words(out, elements.as_flattened());
    }

    let mut words = Vec::new();
    for table in tables {
        words.extend(table.on_view.into_iter().flat_map(|set| table.words(set)));
    }
    for table in tables {
        // Here a table covers whole registers of inputs.
        let padded = table.on_inputs.iter().copied().chain(std::iter::repeat(0));
        let sets = padded.take(table.on_inputs.len().next_multiple_of(4));
        words.extend(sets.flat_map(|set| table.words(set)));
    }
    push_words(out, &words);
}

/// The four words whose meaning depends on the stage.
fn stage_facts(entry: &EntryPoint, shared_bytes: u32) -> [u32; 4] {
    let has_position = entry.has(OUTPUTS, &[Semantic::Position]).into();
    match entry.stage {
        Stage::Vertex => [has_position, 0, 0, 0],
        Stage::Hull => [
            entry.input_vertices,
            entry.output_vertices,
            entry.domain,
            entry.topology,
        ],
        Stage::Domain => [entry.input_vertices, has_position, entry.domain, 0],
        Stage::Geometry => [
            entry.input_primitive,
            entry.topology,
            entry.streams,
            has_position,
        ],
        Stage::Mesh => [
            shared_bytes,
            0,
            entry.payload_bytes,
            entry.output_vertices | entry.output_primitives << 16,
        ],
        Stage::Amplification => [entry.payload_bytes, 0, 0, 0],
        Stage::Pixel => [
            u32::from_le_bytes([
                writes_depth(entry).into(),
                runs_per_sample(entry).into(),
                0,
                0,
            ]),
            0,
            0,
            0,
        ],
        _ => [0; 4],
    }
}

pub(crate) fn writes_depth(entry: &EntryPoint) -> bool {
    entry.has(
        OUTPUTS,
        &[
            Semantic::Depth,
            Semantic::DepthLessEqual,
            Semantic::DepthGreaterEqual,
        ],
    )
}

pub(crate) fn runs_per_sample(entry: &EntryPoint) -> bool {
    let is_per_sample = |it: &SignatureElement| {
        matches!(
            it.interpolation,
            Interpolation::LinearSample | Interpolation::NoPerspectiveSample
        )
    };
    entry.has(INPUTS, &[Semantic::SampleIndex])
        || entry.signatures[INPUTS].iter().any(is_per_sample)
}

/// The part's own numbering of the types of resources.
fn binding_type(binding: &Binding) -> u32 {
    const SAMPLER: u32 = 1;
    const CONSTANTS: u32 = 2;
    // Each of these two is followed by its raw and structured forms, and then the one with a counter.
    const TYPED_VIEW: u32 = 3;
    const TYPED_UNORDERED: u32 = 6;
    let form = match binding.ty.kind {
        ResourceKind::RawBuffer | ResourceKind::AccelerationStructure => 1,
        ResourceKind::StructuredBuffer => 2 + u32::from(binding.ty.has_counter),
        _ => 0,
    };
    match binding.ty.class {
        ResourceClass::Sampler => SAMPLER,
        ResourceClass::Constants => CONSTANTS,
        ResourceClass::View => TYPED_VIEW + form,
        ResourceClass::Unordered => TYPED_UNORDERED + form,
    }
}

fn element(element: &SignatureElement, strings: &mut Vec<u8>, indices: &mut Vec<u32>) -> [u32; 4] {
    const IS_PLACED: u8 = 1 << 6;
    let name = match element.semantic {
        Semantic::Arbitrary => push_string(strings, &element.name),
        _ => 0,
    };
    let known = indices
        .windows(element.indices.len())
        .position(|run| run == element.indices);
    let position = known.unwrap_or_else(|| {
        indices.extend(&element.indices);
        indices.len() - element.indices.len()
    });
    let (row, place) = element
        .start
        .map_or((0, 0), |(row, column)| (row as u8, column << 4 | IS_PLACED));
    [
        name,
        position as u32,
        u32::from_le_bytes([
            element.indices.len() as u8,
            row,
            element.columns | place,
            element.semantic as u8,
        ]),
        u32::from_le_bytes([
            register_type(element.component) as u8,
            element.interpolation as u8,
            element.indexed | element.stream << 4,
            0,
        ]),
    ]
}
