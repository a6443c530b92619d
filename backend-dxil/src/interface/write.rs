//! Makes the metadata of an interface. `docs/DXIL.rst` in DXC's repository gives the records.

use hlslc_common::Name;

use super::codes::tag;
use super::{Binding, EntryPoint, Interface, ResourceClass, ResourceKind, SignatureElement, Stage};
use crate::llvm::debug::{DebugKind, DebugNode, Field};
use crate::llvm::{ConstantKind, FunctionId, Metadata, MetadataId, Module, Type, Value};

/// An operand of a node, which may be null.
pub(crate) type Node = Option<MetadataId>;

/// Adds metadata to a module.
pub(crate) struct Nodes<'a>(pub &'a mut Module);

impl Nodes<'_> {
    pub fn value(&mut self, value: Value) -> Node {
        Some(self.0.intern_metadata(Metadata::Value(value)))
    }

    pub fn int(&mut self, bits: u32, value: impl Into<u64>) -> Node {
        let value = self.0.int(bits, value.into());
        self.value(value)
    }

    pub fn word(&mut self, value: u32) -> Node {
        self.int(32, value)
    }

    pub fn string(&mut self, text: impl Into<Name>) -> Node {
        Some(self.0.intern_metadata(Metadata::String(text.into())))
    }

    pub fn node(&mut self, operands: impl Into<Vec<Node>>) -> Node {
        Some(self.0.intern_metadata(Metadata::Node(operands.into())))
    }

    /// The name and the version of this compiler.
    pub fn producer(&mut self) -> Node {
        self.string(concat!("hlslc ", env!("CARGO_PKG_VERSION")))
    }

    pub fn debug(&mut self, kind: DebugKind, fields: &[(&str, Field)]) -> Node {
        let node = DebugNode::new(kind, fields);
        Some(self.0.intern_metadata(Metadata::Debug(node)))
    }

    pub fn distinct_debug(&mut self, kind: DebugKind, fields: &[(&str, Field)]) -> Node {
        let node = DebugNode {
            is_distinct: true,
            ..DebugNode::new(kind, fields)
        };
        Some(self.0.metadata.alloc(Metadata::Debug(node)))
    }

    /// A node, or null in place of an empty one.
    fn list(&mut self, operands: Vec<Node>) -> Node {
        (!operands.is_empty()).then(|| self.node(operands))?
    }

    /// A node, or null in place of one that holds only nulls.
    fn group(&mut self, operands: &[Node]) -> Node {
        operands
            .iter()
            .any(Option::is_some)
            .then(|| self.node(operands))?
    }

    fn each_word(&mut self, values: &[u32]) -> Vec<Node> {
        values.iter().map(|&value| self.word(value)).collect()
    }

    pub fn words(&mut self, values: &[u32]) -> Node {
        let operands = self.each_word(values);
        self.node(operands)
    }

    /// A list of the properties that have values.
    fn properties(&mut self, pairs: &[(u32, Option<u32>)]) -> Node {
        let words = pairs.iter().filter_map(|&(tag, value)| Some([tag, value?]));
        let operands = self.each_word(&words.flatten().collect::<Vec<_>>());
        self.list(operands)
    }

    fn function(&mut self, function: Option<FunctionId>) -> Node {
        self.value(Value::Function(function?))
    }

    /// Lists the nodes that are not null under `name`, if there are any.
    pub fn name(&mut self, name: &'static str, nodes: &[Node]) {
        let nodes: Vec<_> = nodes.iter().copied().flatten().collect();
        if !nodes.is_empty() {
            self.0.named_metadata.push((Name::new_static(name), nodes));
        }
    }

    fn binding(&mut self, id: u32, binding: &Binding) -> Node {
        let ty = binding.ty;
        let mut fields = vec![
            self.word(id),
            self.value(binding.symbol),
            self.string(binding.name.clone()),
        ];
        fields.extend(self.each_word(&[binding.space, binding.first, binding.count]));
        match ty.class {
            ResourceClass::View => fields.extend(self.each_word(&[ty.kind as u32, ty.samples])),
            ResourceClass::Unordered => {
                fields.push(self.word(ty.kind as u32));
                fields.extend(
                    [ty.is_coherent, ty.has_counter, ty.is_rasterizer_ordered]
                        .map(|flag| self.int(1, flag)),
                );
            }
            ResourceClass::Constants => fields.push(self.word(ty.size)),
            ResourceClass::Sampler => fields.push(self.word(ty.compares.into())),
        }
        fields.push(self.properties(&[
            (tag::COMPONENT, nonzero(ty.component as u32)),
            (
                tag::STRIDE,
                (ty.kind == ResourceKind::StructuredBuffer).then_some(ty.size),
            ),
            (tag::FEEDBACK, ty.kind.is_feedback().then_some(ty.size)),
            (tag::ATOMICS_64, nonzero(binding.has_atomics_64)),
        ]));
        self.node(fields)
    }

    fn element(&mut self, id: u32, element: &SignatureElement) -> Node {
        let (row, column) = element.start.unwrap_or((u32::MAX, u8::MAX));
        let fields = [
            self.word(id),
            self.string(element.name.clone()),
            self.int(8, element.component as u8),
            self.int(8, element.semantic as u8),
            self.words(&element.indices),
            self.int(8, element.interpolation as u8),
            self.word(element.indices.len() as u32),
            self.int(8, element.columns),
            self.word(row),
            self.int(8, column),
            self.properties(&[
                (tag::STREAM, nonzero(element.stream)),
                (tag::INDEXED_COLUMNS, nonzero(element.indexed)),
                (tag::USED_COLUMNS, nonzero(element.used)),
            ]),
        ];
        self.node(fields)
    }

    /// The properties that only some stages have.
    fn stage_properties(&mut self, entry: &EntryPoint) -> Vec<(u32, Node)> {
        let mut with_threads = |tag, rest: &[u32]| {
            let mut fields = vec![self.words(&entry.threads)];
            fields.extend(self.each_word(rest));
            vec![(tag, self.node(fields))]
        };
        match entry.stage {
            Stage::Mesh => with_threads(
                tag::MESH,
                &[
                    entry.output_vertices,
                    entry.output_primitives,
                    entry.topology,
                    entry.payload_bytes,
                ],
            ),
            Stage::Amplification => with_threads(tag::AMPLIFICATION, &[entry.payload_bytes]),
            Stage::Compute => vec![(tag::THREADS, self.words(&entry.threads))],
            Stage::Domain => vec![(
                tag::DOMAIN,
                self.words(&[entry.domain, entry.input_vertices]),
            )],
            Stage::Geometry => {
                let state = [
                    entry.input_primitive,
                    entry.output_vertices,
                    entry.streams,
                    entry.topology,
                    entry.instances,
                ];
                vec![(tag::GEOMETRY, self.words(&state))]
            }
            Stage::Hull => {
                let mut fields = vec![self.function(entry.patch_function)];
                fields.extend(self.each_word(&[
                    entry.input_vertices,
                    entry.output_vertices,
                    entry.domain,
                    entry.partitioning,
                    entry.topology,
                ]));
                let float = self.0.intern_type(Type::Float);
                let bits = entry.max_tessellation_factor.to_bits().into();
                let factor = self.0.constant(float, ConstantKind::Number(bits));
                fields.push(self.value(factor));
                vec![(tag::HULL, self.node(fields))]
            }
            Stage::AnyHit | Stage::ClosestHit => vec![
                (tag::PAYLOAD_BYTES, self.word(entry.payload_bytes)),
                (tag::ATTRIBUTE_BYTES, self.word(entry.attribute_bytes)),
            ],
            Stage::Miss | Stage::Callable => {
                vec![(tag::PAYLOAD_BYTES, self.word(entry.payload_bytes))]
            }
            _ => Vec::new(),
        }
    }

    fn entry(&mut self, interface: &Interface, entry: &EntryPoint, resources: Node) -> Node {
        let signatures = entry.signatures.each_ref().map(|elements| {
            let nodes = (0..)
                .zip(elements)
                .map(|(id, it)| self.element(id, it))
                .collect();
            self.list(nodes)
        });
        let mut properties = Vec::new();
        if !entry.flags.is_empty() {
            properties.push((tag::FLAGS, self.int(64, entry.flags.bits())));
        }
        if entry.stage != interface.stage {
            properties.push((tag::STAGE, self.word(entry.stage as u32)));
        }
        properties.extend(self.stage_properties(entry));
        match entry.wave_sizes {
            [0, ..] => {}
            sizes if interface.minor >= 8 => properties.push((tag::WAVE_SIZES, self.words(&sizes))),
            [size, ..] => properties.push((tag::WAVE_SIZE, self.words(&[size]))),
        }
        if let Some(space) = entry.binding_space {
            properties.push((tag::BINDING_SPACE, self.words(&[space])));
        }
        let properties = properties
            .into_iter()
            .flat_map(|(tag, value)| [self.word(tag), value])
            .collect();
        let fields = [
            self.function(entry.function),
            self.string(entry.name.clone()),
            self.group(&signatures),
            resources,
            self.list(properties),
        ];
        self.node(fields)
    }
}

fn nonzero(value: impl Into<u32>) -> Option<u32> {
    Some(value.into()).filter(|&value| value != 0)
}

impl Interface {
    /// Adds the metadata to `module`, which holds the functions and symbols that this names.
    pub fn write(&self, module: &mut Module) {
        let mut nodes = Nodes(module);
        let producer = nodes.producer();
        let model = [
            nodes.string(self.stage.kind().prefix()),
            nodes.word(6),
            nodes.word(self.minor),
        ];
        let classes = ResourceClass::ALL.map(|class| {
            let bindings = self
                .bindings_of(class)
                .map(|(id, it)| nodes.binding(id, it))
                .collect();
            nodes.list(bindings)
        });
        let mut resources = nodes.group(&classes);
        let named = [
            ("llvm.ident", nodes.node([producer])),
            ("dx.version", nodes.words(&[1, self.minor])),
            ("dx.valver", nodes.words(&self.validator)),
            ("dx.shaderModel", nodes.node(model)),
            ("dx.resources", resources),
            ("dx.viewIdState", self.dependence_node(&mut nodes)),
        ];
        for (name, node) in named {
            nodes.name(name, &[node]);
        }
        let entries: Vec<_> = self
            .entries
            .iter()
            .map(|it| nodes.entry(self, it, resources.take()))
            .collect();
        nodes.name("dx.entryPoints", &entries);
    }

    fn dependence_node(&self, nodes: &mut Nodes<'_>) -> Node {
        if self.dependences.iter().all(|&word| word == 0) {
            return None;
        }
        let words = self
            .dependences
            .iter()
            .map(|&it| nodes.0.int(32, it.into()))
            .collect();
        let word = nodes.0.intern_type(Type::Int(32));
        let ty = nodes.0.array_type(word, self.dependences.len() as u32);
        let array = nodes.0.constant(ty, ConstantKind::Aggregate(words));
        let operand = nodes.value(array);
        nodes.node([operand])
    }
}
