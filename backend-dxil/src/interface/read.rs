//! Reads an interface from the metadata of any module.

use hlslc_common::signature::Interpolation;

use super::codes::tag;
use super::{
    Binding, Component, EntryPoint, Interface, Node, ResourceClass, ResourceKind, ResourceType,
    Semantic, ShaderFlags, SignatureElement, Stage,
};
use crate::llvm::{Body, ConstantKind, FunctionId, Module, Type, Value};

/// The most elements of a signature: each component of four streams of 32 registers.
const MOST_ELEMENTS: usize = 512;
const MOST_ROWS: u32 = 32;
/// The most elements of all signatures of a library. Entry points may share one list.
const MOST_ELEMENTS_IN_ALL: usize = 1 << 16;
/// The most operands of a list of properties.
const MOST_PROPERTIES: usize = 64;

impl Interface {
    /// Fails with the name of the metadata that is missing or malformed.
    pub fn read(module: &Module) -> Result<Self, &'static str> {
        let fields = |name| Fields {
            module,
            operands: module.node(module.named(name).first().copied()),
        };
        let model = fields("dx.shaderModel");
        let stage = module.metadata_string(model.at(0)).and_then(|prefix| {
            let mut stages = (0..).map_while(Stage::from_repr);
            stages.find(|stage| stage.kind().prefix() == prefix)
        });
        let (Some(stage), Some(6), Some(minor)) = (stage, model.word(1), model.word(2)) else {
            return Err("dx.shaderModel");
        };

        let mut bindings = Vec::new();
        for class in ResourceClass::ALL {
            for (id, binding) in (0..).zip(fields("dx.resources").node(class as usize).nodes()) {
                let binding = binding
                    .binding(class)
                    .filter(|_| binding.word(0) == Some(id));
                bindings.push(binding.ok_or("dx.resources")?);
            }
        }

        let mut entries = Vec::new();
        let mut element_count = 0;
        for &node in module.named("dx.entryPoints") {
            let entry = Fields {
                module,
                operands: module.node(Some(node)),
            }
            .entry(stage);
            let entry = entry
                .filter(|_| element_count <= MOST_ELEMENTS_IN_ALL)
                .ok_or("dx.entryPoints")?;
            element_count += entry.signatures.iter().map(Vec::len).sum::<usize>();
            entries.push(entry);
        }
        if entries.is_empty() {
            return Err("dx.entryPoints");
        }

        let dependences = match module.metadata_value(fields("dx.viewIdState").at(0)) {
            Some(Value::Constant(id)) if let ConstantKind::Aggregate(words) = &module[id].kind => {
                words
                    .iter()
                    .map(|&word| module.number(word).unwrap_or(0) as u32)
                    .collect()
            }
            _ => Vec::new(),
        };
        Ok(Self {
            stage,
            minor,
            validator: fields("dx.valver").words(0).unwrap_or([1, 0]),
            bindings,
            entries,
            dependences,
        })
    }
}

/// The operands of a node.
#[derive(Clone, Copy)]
struct Fields<'a> {
    module: &'a Module,
    operands: &'a [Node],
}

impl Fields<'_> {
    fn at(self, position: usize) -> Node {
        *self.operands.get(position)?
    }

    fn node(self, position: usize) -> Self {
        Self {
            operands: self.module.node(self.at(position)),
            ..self
        }
    }

    fn nodes(self) -> impl Iterator<Item = Self> {
        (0..self.operands.len()).map(move |position| self.node(position))
    }

    fn number(self, position: usize) -> Option<u64> {
        self.module
            .number(self.module.metadata_value(self.at(position))?)
    }

    fn word(self, position: usize) -> Option<u32> {
        self.number(position)?.try_into().ok()
    }

    fn byte(self, position: usize) -> Option<u8> {
        self.number(position)?.try_into().ok()
    }

    fn words<const N: usize>(self, first: usize) -> Option<[u32; N]> {
        let mut words = [0; N];
        for (position, word) in (first..).zip(&mut words) {
            *word = self.word(position)?;
        }
        Some(words)
    }

    fn function(self, position: usize) -> Option<FunctionId> {
        match self.module.metadata_value(self.at(position))? {
            Value::Function(id) => Some(id),
            _ => None,
        }
    }

    /// In a list of properties, the position of the value with this tag.
    fn find(self, tag: u32) -> Option<usize> {
        let mut positions = (0..self.operands.len().min(MOST_PROPERTIES)).step_by(2);
        Some(positions.find(|&it| self.word(it) == Some(tag))? + 1)
    }

    /// In a list of properties, the number with this tag, or 0.
    fn property(self, tag: u32) -> u32 {
        self.find(tag).and_then(|it| self.word(it)).unwrap_or(0)
    }

    fn binding(self, class: ResourceClass) -> Option<Binding> {
        let symbol = self.module.metadata_value(self.at(1))?;
        let [space, first, count] = self.words(3)?;
        let properties = self.node(self.operands.len() - 1);
        let mut ty = ResourceType {
            class,
            ..ResourceType::default()
        };
        match class {
            ResourceClass::Constants => {
                (ty.kind, ty.size) = (ResourceKind::ConstantBuffer, self.word(6)?)
            }
            ResourceClass::Sampler => {
                (ty.kind, ty.compares) = (ResourceKind::Sampler, self.word(6)? == 1)
            }
            ResourceClass::View | ResourceClass::Unordered => {
                ty.kind = ResourceKind::from_repr(self.byte(6)?)?;
                ty.component = Component::from_repr(properties.property(tag::COMPONENT) as u8)?;
                ty.size = properties.property(tag::STRIDE) | properties.property(tag::FEEDBACK);
            }
        }
        match class {
            ResourceClass::View => ty.samples = self.word(7)?,
            ResourceClass::Unordered => {
                [ty.is_coherent, ty.has_counter, ty.is_rasterizer_ordered] =
                    self.words(7)?.map(|it| it != 0)
            }
            _ => {}
        }
        if ty.kind.is_typed() {
            ty.channels = channels(self.module, symbol);
        }
        Some(Binding {
            name: self.module.metadata_string(self.at(2))?.clone(),
            symbol,
            ty,
            space,
            first,
            count,
            has_atomics_64: properties.property(tag::ATOMICS_64) != 0,
        })
    }

    fn element(self) -> Option<SignatureElement> {
        let rows = self.word(6).filter(|rows| (1..=MOST_ROWS).contains(rows))?;
        let columns = self.byte(7).filter(|columns| (1..=4).contains(columns))?;
        let start = match (self.word(8)?, self.byte(9)?) {
            (u32::MAX, _) => None,
            (row, column) if row <= MOST_ROWS - rows && column <= 4 - columns => {
                Some((row, column))
            }
            _ => return None,
        };
        let properties = self.node(10);
        Some(SignatureElement {
            name: self.module.metadata_string(self.at(1))?.clone(),
            component: Component::from_repr(self.byte(2)?)?,
            semantic: Semantic::from_repr(self.byte(3)?)?,
            indices: (0..rows as usize)
                .map(|row| self.node(4).word(row))
                .collect::<Option<_>>()?,
            interpolation: Interpolation::from_repr(self.byte(5)?)?,
            columns,
            start,
            stream: properties.property(tag::STREAM) as u8 & 3,
            used: properties.property(tag::USED_COLUMNS) as u8 & 0xf,
            indexed: properties.property(tag::INDEXED_COLUMNS) as u8 & 0xf,
        })
    }

    fn entry(self, module_stage: Stage) -> Option<EntryPoint> {
        let properties = self.node(4);
        let state = |tag| Some(properties.node(properties.find(tag)?));
        let flags = properties
            .find(tag::FLAGS)
            .and_then(|it| properties.number(it));
        let mut entry = EntryPoint {
            function: self.function(0),
            name: self.module.metadata_string(self.at(1))?.clone(),
            stage: match properties.find(tag::STAGE) {
                Some(position) => Stage::from_repr(properties.byte(position)?)?,
                None => module_stage,
            },
            flags: ShaderFlags::from_bits_retain(flags.unwrap_or(0)),
            payload_bytes: properties.property(tag::PAYLOAD_BYTES),
            attribute_bytes: properties.property(tag::ATTRIBUTE_BYTES),
            binding_space: state(tag::BINDING_SPACE).and_then(|it| it.word(0)),
            ..EntryPoint::default()
        };
        for (signature, list) in entry.signatures.iter_mut().zip(self.node(2).nodes()) {
            let is_numbered = (0..)
                .zip(list.nodes())
                .all(|(id, it)| it.word(0) == Some(id));
            if list.operands.len() > MOST_ELEMENTS || !is_numbered {
                return None;
            }
            *signature = list.nodes().map(Self::element).collect::<Option<_>>()?;
        }
        if let Some(sizes) = state(tag::WAVE_SIZES).or(state(tag::WAVE_SIZE)) {
            entry.wave_sizes = [0, 1, 2].map(|it| sizes.word(it).unwrap_or(0));
        }
        match entry.stage {
            Stage::Compute => entry.threads = state(tag::THREADS)?.words(0)?,
            Stage::Domain => [entry.domain, entry.input_vertices] = state(tag::DOMAIN)?.words(0)?,
            Stage::Geometry => {
                [
                    entry.input_primitive,
                    entry.output_vertices,
                    entry.streams,
                    entry.topology,
                    entry.instances,
                ] = state(tag::GEOMETRY)?.words(0)?;
            }
            Stage::Hull => {
                let state = state(tag::HULL)?;
                entry.patch_function = state.function(0);
                [
                    entry.input_vertices,
                    entry.output_vertices,
                    entry.domain,
                    entry.partitioning,
                    entry.topology,
                ] = state.words(1)?;
                entry.max_tessellation_factor = f32::from_bits(state.word(6)?);
            }
            Stage::Mesh => {
                let state = state(tag::MESH)?;
                entry.threads = state.node(0).words(0)?;
                [
                    entry.output_vertices,
                    entry.output_primitives,
                    entry.topology,
                    entry.payload_bytes,
                ] = state.words(1)?;
            }
            Stage::Amplification => {
                let state = state(tag::AMPLIFICATION)?;
                entry.threads = state.node(0).words(0)?;
                entry.payload_bytes = state.word(1)?;
            }
            _ => {}
        }
        Some(entry)
    }
}

/// The channels of a texel, which only the type of a resource's symbol shows: it is a struct, or an
/// array of them, that starts with a texel.
fn channels(module: &Module, symbol: Value) -> u8 {
    // From model 6.6 on, a library's symbol is a handle that is cast to that type.
    let mut ty = module.type_of(symbol, &Body::default());
    loop {
        ty = match &module[ty] {
            Type::Pointer { to, .. } => *to,
            Type::Vector { length, .. } => return (*length).min(4) as u8,
            other => match other.member(0) {
                Some(first) => first,
                None => return 1,
            },
        };
    }
}
