//! The signature chunks, in their three record forms.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{ComponentType, Element, Port, Precision, SystemValue};
use smallvec::SmallVec;

use crate::bytes::ChunkWriter;
use crate::{Chunk, Container, Damage, Tag};

const NO_REGISTER: u32 = u32::MAX;
const STREAMS: u8 = 4;
/// The table of records follows the header, which has their number and this position.
const TABLE_AT: u32 = 8;

/// The longest form of a record: the stream, the name, the index, the system value, the type, the
/// register, two masks, and the precision.
type Record = [u32; 8];

/// A pixel shader's outputs are known by name alone: their records give no system value.
const KNOWN_BY_NAME: [(&str, SystemValue); 7] = [
    ("SV_Target", SystemValue::Target),
    ("SV_Depth", SystemValue::Depth),
    ("SV_Coverage", SystemValue::Coverage),
    ("SV_DepthGreaterEqual", SystemValue::DepthGreaterEqual),
    ("SV_DepthLessEqual", SystemValue::DepthLessEqual),
    ("SV_StencilRef", SystemValue::StencilRef),
    ("SV_InnerCoverage", SystemValue::InnerCoverage),
];

/// The chunks that can hold the signature of `port`.
pub fn tags(port: Port) -> &'static [Tag] {
    match port {
        Port::Input => &[Tag::ISGN, Tag::ISG1],
        Port::Output => &[Tag::OSGN, Tag::OSG5, Tag::OSG1],
        Port::PatchConstant => &[Tag::PCSG, Tag::PSG1],
    }
}

/// What the records of a shader's signatures hold besides the usual fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordForm {
    Plain,
    /// For a geometry shader of model 5. Only outputs have streams.
    Streams,
    /// For a shader that uses minimum precision anywhere.
    StreamsAndPrecisions,
}

/// The chunk that FXC writes for `port`.
pub fn tag(port: Port, form: RecordForm) -> Tag {
    match (port, form) {
        (Port::Input, RecordForm::StreamsAndPrecisions) => Tag::ISG1,
        (Port::Input, _) => Tag::ISGN,
        (Port::Output, RecordForm::StreamsAndPrecisions) => Tag::OSG1,
        (Port::Output, RecordForm::Streams) => Tag::OSG5,
        (Port::Output, RecordForm::Plain) => Tag::OSGN,
        (Port::PatchConstant, RecordForm::StreamsAndPrecisions) => Tag::PSG1,
        (Port::PatchConstant, _) => Tag::PCSG,
    }
}

/// Whether a signature lists `element`. Most inputs that have a register file of their own are left
/// out.
pub fn lists(element: &Element, kind: ShaderKind) -> bool {
    element.register.is_some()
        || element.port != Port::Input
        || (kind == ShaderKind::Geometry && element.system_value == SystemValue::PrimitiveId)
}

/// Whether the shader writes the elements of `port`.
pub fn is_written(port: Port, kind: ShaderKind) -> bool {
    port == Port::Output || (port == Port::PatchConstant && kind == ShaderKind::Hull)
}

/// The components of its register that `element` takes.
pub fn mask(element: &Element) -> u8 {
    (((1u32 << element.lanes.min(4)) - 1) << (element.first_component & 3)) as u8 & 0xf
}

/// The record's second mask: the components that are read of an input, or never written of an
/// output.
pub fn access_mask(element: &Element, kind: ShaderKind) -> u8 {
    let used = element.used << (element.first_component & 3) & 0xf;
    if is_written(element.port, kind) {
        !used & 0xf
    } else {
        used
    }
}

/// Which words of the longest record form a chunk's records have.
fn fields(tag: Tag) -> std::ops::Range<usize> {
    match tag {
        Tag::ISG1 | Tag::OSG1 | Tag::PSG1 => 0..8,
        Tag::OSG5 => 0..7,
        _ => 1..7,
    }
}

/// Appends the data of the chunk `tag`: those of `elements` that belong in it, in the order of
/// their registers.
pub fn write<'a>(
    tag: Tag,
    kind: ShaderKind,
    elements: impl IntoIterator<Item = &'a Element>,
    out: &mut Vec<u8>,
) {
    let belongs = |element: &&Element| tags(element.port).contains(&tag) && lists(element, kind);
    let mut listed: SmallVec<[&Element; 32]> = elements.into_iter().filter(belongs).collect();
    listed.sort_by_key(|element| (element.stream, element.order()));

    let fields = fields(tag);
    let mut out = ChunkWriter::new(out);
    out.words(&[listed.len() as u32, TABLE_AT]);
    let table = out.reserve(listed.len() * fields.len());
    let mut names = SmallVec::<[u32; 32]>::new();
    for (position, element) in listed.iter().enumerate() {
        let earlier = listed[..position]
            .iter()
            .position(|other| other.semantic == element.semantic);
        let name = earlier.map_or_else(|| out.string(&element.semantic), |earlier| names[earlier]);
        names.push(name);
        let at = table + (position * fields.len() * 4) as u32;
        out.fill(at, &record(element, name, kind)[fields.clone()]);
    }
    out.align();
}

/// `name` is the position of the semantic.
fn record(element: &Element, name: u32, kind: ShaderKind) -> Record {
    // From `SV_Target` on, the name alone says what an element is.
    let system_value = match element.system_value as u32 {
        number if number < SystemValue::Target as u32 => number,
        _ => 0,
    };
    [
        element.stream.into(),
        name,
        element.index,
        system_value,
        element.component_type as u32,
        element.register.unwrap_or(NO_REGISTER),
        u32::from(mask(element)) | u32::from(access_mask(element, kind)) << 8,
        element.precision.in_dxbc() as u32,
    ]
}

/// Reads the signature of `port`, if the container has one. Interpolation is not in it: the code
/// declares that.
pub fn read(
    container: &Container<'_>,
    port: Port,
    kind: ShaderKind,
) -> Result<Option<Vec<Element>>, Damage> {
    container
        .find_any(tags(port))
        .map(|chunk| read_chunk(chunk, port, kind))
        .transpose()
}

fn read_chunk(chunk: Chunk<'_>, port: Port, kind: ShaderKind) -> Result<Vec<Element>, Damage> {
    const MOST_ELEMENTS: u32 = 4 * 32 * 4;
    let fields = fields(chunk.tag);
    let [count, table] = chunk.words(0)?;
    if count > MOST_ELEMENTS {
        return Err(chunk.damage(0, "too many elements"));
    }
    let mut elements = Vec::with_capacity(count as usize);
    for at in chunk.records(table, count, fields.len() * 4)? {
        elements.push(read_element(chunk, at, port, kind)?);
    }
    Ok(elements)
}

fn read_element(
    chunk: Chunk<'_>,
    at: usize,
    port: Port,
    kind: ShaderKind,
) -> Result<Element, Damage> {
    let mut record = Record::default();
    for (position, word) in record[fields(chunk.tag)].iter_mut().enumerate() {
        *word = chunk.word(at + position * 4)?;
    }
    let [
        stream,
        name,
        index,
        system_value,
        component_type,
        register,
        masks,
        precision,
    ] = record;
    let bad = |what: &str| chunk.damage(at, format_args!("an element has an invalid {what}"));
    let byte = |word: u32| u8::try_from(word).ok();

    let semantic = chunk.string(name)?;
    let listed = byte(system_value).filter(|&number| number < SystemValue::DispatchThreadId as u8);
    let mut system_value = listed
        .and_then(SystemValue::from_repr)
        .ok_or_else(|| bad("meaning"))?;
    if system_value == SystemValue::None
        && kind == ShaderKind::Pixel
        && (port == Port::Output || register == NO_REGISTER)
        && let Some(&(_, known)) = KNOWN_BY_NAME
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&semantic))
    {
        system_value = known;
    }

    let [mask, access_mask, ..] = masks.to_le_bytes();
    if mask == 0 || mask > 0xf {
        return Err(bad("mask"));
    }
    let first_component = mask.trailing_zeros() as u8;
    let used = if is_written(port, kind) {
        !access_mask
    } else {
        access_mask
    };

    let component_type = byte(component_type).and_then(ComponentType::from_repr);
    let precision = byte(precision).and_then(Precision::from_repr);
    let stream = byte(stream).filter(|&stream| stream < STREAMS);
    Ok(Element {
        port,
        semantic,
        index,
        system_value,
        component_type: component_type.ok_or_else(|| bad("type"))?,
        precision: precision.ok_or_else(|| bad("precision"))?,
        register: (register != NO_REGISTER).then_some(register),
        first_component,
        lanes: mask.ilog2() as u8 + 1 - first_component,
        used: (used & mask) >> first_component,
        stream: stream.ok_or_else(|| bad("stream"))?,
        ..Element::default()
    })
}
