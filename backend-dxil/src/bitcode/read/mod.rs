//! Decodes a module from any bytes.
//!
//! In the result every id is in range, every block ends in a terminator, and every instruction has
//! the number of operands that its operation takes. A call is of a function, with as many arguments
//! as that has parameters. The types of operands and dominance are not checked. `docs/limits.md` gives the limits.

mod body;
mod constants;
mod locations;

use hlslc_common::Name;
use hlslc_dxbc::Damage;
use rustc_hash::FxHashMap;

use super::codes::{self, attribute, block, linkage, metadata, module, ty};
use super::stream::{Entry, Reader, Scope};
use crate::llvm::{
    Attribute, AttributeGroup, AttributesId, FunctionId, Global, GlobalId, Linkage, Metadata,
    MetadataId, Module, Type, TypeId, Value,
};

/// How deep types, and constants, may nest.
const DEEPEST_NESTING: u32 = 64;
/// The most parameters of a function, and the most groups in a list of attributes.
const MOST_PARAMETERS: usize = 256;
/// The most attributes in a group.
const MOST_ATTRIBUTES: usize = 64;

type Result<T> = std::result::Result<T, Damage>;

/// Reads bitcode that starts `offset` bytes into its file.
pub fn read(bytes: &[u8], offset: usize) -> Result<Module> {
    let (input, scope) = Reader::new(bytes, offset)?;
    let mut decoder = Decoder {
        input,
        module: Module::default(),
        types: Vec::new(),
        values: Vec::new(),
        groups: FxHashMap::default(),
        attributes: Vec::new(),
        kinds: FxHashMap::default(),
        initialisers: Vec::new(),
        defined: Vec::new(),
        constant_depths: Vec::new(),
        metadata_count: None,
    };
    decoder.module(scope)?;
    Ok(decoder.module)
}

struct Decoder<'a> {
    input: Reader<'a>,
    module: Module,
    // What the numbers in records stand for.
    types: Vec<TypeId>,
    values: Vec<Value>,
    groups: FxHashMap<u64, AttributeGroup>,
    attributes: Vec<AttributesId>,
    kinds: FxHashMap<u64, u32>,
    /// Globals, each with the number of a value that comes later.
    initialisers: Vec<(GlobalId, u64)>,
    /// The functions that have bodies, in the order of those.
    defined: Vec<FunctionId>,
    /// By constant, how deep it nests.
    constant_depths: Vec<u32>,
    /// From the first function on: the pieces of metadata that came before it.
    metadata_count: Option<usize>,
}

fn text(fields: &[u64]) -> Name {
    let bytes: Vec<u8> = fields.iter().map(|&field| field as u8).collect();
    Name::new(String::from_utf8_lossy(&bytes))
}

fn linkage_of(number: u64) -> Linkage {
    match number {
        linkage::INTERNAL | linkage::PRIVATE => Linkage::Internal,
        _ => Linkage::External,
    }
}

fn alignment_of(number: u64) -> u32 {
    ((1u64 << (number % 32)) >> 1) as u32
}

impl Decoder<'_> {
    fn fail<T>(&self, message: impl std::fmt::Display) -> Result<T> {
        Err(self.input.damage(message))
    }

    fn look_up<T: Copy>(&self, table: &[T], number: u64, what: &str) -> Result<T> {
        match usize::try_from(number).ok().and_then(|it| table.get(it)) {
            Some(&found) => Ok(found),
            None => self.fail(format_args!("there is no {what} {number}")),
        }
    }

    fn ty(&self, number: u64) -> Result<TypeId> {
        self.look_up(&self.types, number, "type")
    }

    fn attributes(&self, number: u64) -> Result<Option<AttributesId>> {
        let position = number.checked_sub(1);
        position
            .map(|it| self.look_up(&self.attributes, it, "list of attributes"))
            .transpose()
    }

    /// The first `N` fields of the latest record.
    fn fields<const N: usize>(&self) -> Result<[u64; N]> {
        match self.input.fields.first_chunk() {
            Some(&fields) => Ok(fields),
            None => self.fail("a record is too short"),
        }
    }

    /// What a pointer points to, and its address space.
    fn pointee(&self, pointer: TypeId) -> Result<(TypeId, u32)> {
        match self.module[pointer] {
            Type::Pointer { to, space } => Ok((to, space)),
            _ => self.fail("a pointer is needed"),
        }
    }

    fn module(&mut self, mut scope: Scope) -> Result<()> {
        if scope.id != block::MODULE {
            return self.fail("the first block is not a module");
        }
        let mut bodies = 0;
        while let Some(entry) = self.input.next(&mut scope)? {
            match entry {
                Entry::Record(code) => self.module_record(code)?,
                Entry::Block(inner) => match inner.id {
                    block::INFO => self.input.read_information(inner)?,
                    block::ATTRIBUTE_GROUPS => self.attribute_groups(inner)?,
                    block::ATTRIBUTE_LISTS => self.attribute_lists(inner)?,
                    block::TYPES => self.types(inner)?,
                    block::CONSTANTS => self.constants(inner)?,
                    block::METADATA => self.metadata(inner)?,
                    block::SYMBOLS => self.symbols(inner)?,
                    block::FUNCTION => {
                        let function = self.look_up(&self.defined, bodies, "function for body")?;
                        self.body(function, inner)?;
                        bodies += 1;
                    }
                    _ => self.input.skip(&inner),
                },
            }
        }
        if bodies != self.defined.len() as u64 {
            return self.fail("a function lacks its body");
        }
        for (global, number) in std::mem::take(&mut self.initialisers) {
            self.module.globals[global].initialiser =
                Some(self.look_up(&self.values, number, "value")?);
        }
        Ok(())
    }

    fn module_record(&mut self, code: u64) -> Result<()> {
        match code {
            module::VERSION if self.fields()? != [codes::VERSION] => {
                return self.fail("the version is not LLVM 3.7's");
            }
            module::TRIPLE => self.module.triple = text(&self.input.fields),
            module::DATA_LAYOUT => self.module.data_layout = text(&self.input.fields),
            module::GLOBAL => {
                let [ty, flags, initialiser, linkage, alignment] = self.fields()?;
                let (ty, space) = match flags & codes::GLOBAL_HAS_TYPE {
                    0 => self.pointee(self.ty(ty)?)?,
                    _ => (self.ty(ty)?, (flags >> 2) as u32),
                };
                let pointer = self.module.pointer_type(ty, space);
                let id = self.module.globals.alloc(Global {
                    name: Name::default(),
                    ty,
                    pointer,
                    is_constant: flags & 1 != 0,
                    linkage: linkage_of(linkage),
                    initialiser: None,
                    alignment: alignment_of(alignment),
                });
                self.initialisers
                    .extend(initialiser.checked_sub(1).map(|number| (id, number)));
                self.values.push(Value::Global(id));
            }
            module::FUNCTION => {
                let [ty, _, is_declaration, linkage, attributes] = self.fields()?;
                let ty = self.ty(ty)?;
                let ty = self.pointee(ty).map_or(ty, |(to, _)| to);
                let Type::Function { result, parameters } = self.module[ty].clone() else {
                    return self.fail("a function has the type of something else");
                };
                let id = self.module.declare(Name::default(), result, parameters);
                self.module.functions[id].linkage = linkage_of(linkage);
                self.module.functions[id].attributes = self.attributes(attributes)?;
                self.defined.extend((is_declaration == 0).then_some(id));
                self.values.push(Value::Function(id));
            }
            _ => {}
        }
        Ok(())
    }

    fn attribute_groups(&mut self, mut scope: Scope) -> Result<()> {
        fn string(fields: &[u64]) -> (Name, &[u64]) {
            let mut halves = fields.splitn(2, |&field| field == 0);
            (
                text(halves.next().unwrap_or_default()),
                halves.next().unwrap_or_default(),
            )
        }
        while self.input.next_record(&mut scope)?.is_some() {
            let [id, place] = self.fields()?;
            let mut attributes = Vec::new();
            let mut rest = &self.input.fields[2..];
            while !rest.is_empty() {
                let each;
                (each, rest) = match *rest {
                    _ if attributes.len() == MOST_ATTRIBUTES => {
                        return self.fail("a group has too many attributes");
                    }
                    [attribute::FLAG, kind, ref rest @ ..] => {
                        (Attribute::Known(kind as u32, None), rest)
                    }
                    [attribute::NUMBER, kind, value, ref rest @ ..] => {
                        (Attribute::Known(kind as u32, Some(value)), rest)
                    }
                    [attribute::KEY, ref rest @ ..] => {
                        let (key, rest) = string(rest);
                        (Attribute::Text(key, Name::default()), rest)
                    }
                    [attribute::KEY_AND_VALUE, ref rest @ ..] => {
                        let (key, rest) = string(rest);
                        let (value, rest) = string(rest);
                        (Attribute::Text(key, value), rest)
                    }
                    _ => return self.fail("an attribute is malformed"),
                };
                attributes.push(each);
            }
            self.groups.insert(
                id,
                AttributeGroup {
                    place: place as u32,
                    attributes,
                },
            );
        }
        Ok(())
    }

    fn attribute_lists(&mut self, mut scope: Scope) -> Result<()> {
        const MOST_LISTS: usize = 1024;
        while self.input.next_record(&mut scope)?.is_some() {
            if self.input.fields.len() > MOST_PARAMETERS || self.attributes.len() == MOST_LISTS {
                return self.fail("there are too many attributes");
            }
            let groups = self
                .input
                .fields
                .iter()
                .map(|id| self.groups.get(id).cloned());
            let Some(groups) = groups.collect() else {
                return self.fail("a group of attributes is not defined");
            };
            self.attributes.push(self.module.intern_attributes(groups));
        }
        Ok(())
    }

    fn types(&mut self, mut scope: Scope) -> Result<()> {
        if !self.types.is_empty() {
            return self.fail("there is a second table of types");
        }
        let mut name = Name::default();
        let mut depths: Vec<u32> = Vec::new();
        while let Some(code) = self.input.next_record(&mut scope)? {
            let mut depth = 0;
            let mut part = |number: u64| {
                depth = depth.max(self.look_up(&depths, number, "earlier type")? + 1);
                self.ty(number)
            };
            let mut parts = |numbers: &[u64]| {
                numbers
                    .iter()
                    .map(|&it| part(it))
                    .collect::<Result<Vec<_>>>()
            };
            let ty = match (code, &self.input.fields[..]) {
                (ty::COUNT, _) => continue,
                (ty::STRUCT_NAME, fields) => {
                    name = text(fields);
                    continue;
                }
                (ty::VOID, _) => Type::Void,
                (ty::LABEL, _) => Type::Label,
                (ty::METADATA, _) => Type::Metadata,
                (ty::HALF, _) => Type::Half,
                (ty::FLOAT, _) => Type::Float,
                (ty::DOUBLE, _) => Type::Double,
                (ty::OPAQUE, _) => Type::Opaque(std::mem::take(&mut name)),
                (ty::INT, &[bits @ 1..=64]) => Type::Int(bits as u32),
                (ty::POINTER, &[to, ref rest @ ..]) => Type::Pointer {
                    to: part(to)?,
                    space: rest.first().map_or(0, |&space| space as u32),
                },
                (ty::ARRAY, &[length, element]) => Type::Array {
                    length,
                    element: part(element)?,
                },
                (ty::VECTOR, &[length, element]) => Type::Vector {
                    length,
                    element: part(element)?,
                },
                (ty::STRUCT | ty::NAMED_STRUCT, [is_packed, fields @ ..]) => Type::Struct {
                    name: Some(std::mem::take(&mut name)).filter(|name| !name.is_empty()),
                    fields: parts(fields)?,
                    is_packed: *is_packed != 0,
                },
                (ty::FUNCTION, [0, result, parameters @ ..])
                    if parameters.len() <= MOST_PARAMETERS =>
                {
                    Type::Function {
                        parameters: parts(parameters)?,
                        result: part(*result)?,
                    }
                }
                _ => {
                    return self.fail(format_args!(
                        "a type of kind {code} is malformed or not DXIL's"
                    ));
                }
            };
            if depth > DEEPEST_NESTING {
                return self.fail("types nest too deeply");
            }
            depths.push(depth);
            self.types.push(self.module.intern_type(ty));
        }
        Ok(())
    }

    fn metadata(&mut self, mut scope: Scope) -> Result<()> {
        let mut name = Name::default();
        // The number of pieces that there must be in the end.
        let mut needed = 0;
        while let Some(code) = self.input.next_record(&mut scope)? {
            let fields = &self.input.fields;
            let mut id = |number: u64| {
                needed = needed.max(number.saturating_add(1));
                MetadataId::new(number as usize)
            };
            let mut operands = || {
                fields
                    .iter()
                    .map(|it| it.checked_sub(1).map(&mut id))
                    .collect()
            };
            let each = match code {
                metadata::STRING => Metadata::String(text(fields)),
                metadata::NODE => Metadata::Node(operands()),
                metadata::DISTINCT_NODE => Metadata::Distinct(operands()),
                metadata::VALUE => {
                    let [_, number] = self.fields()?;
                    Metadata::Value(self.look_up(&self.values, number, "value")?)
                }
                metadata::NAME => {
                    name = text(fields);
                    continue;
                }
                metadata::NAMED_NODE => {
                    let nodes = fields.iter().copied().map(id).collect();
                    self.module
                        .named_metadata
                        .push((std::mem::take(&mut name), nodes));
                    continue;
                }
                metadata::KIND => {
                    let [number] = self.fields()?;
                    let (position, _) =
                        self.module.attachment_kinds.insert_full(text(&fields[1..]));
                    self.kinds.insert(number, position as u32);
                    continue;
                }
                _ => match super::debug::decode(code, fields, id) {
                    Some(node) => Metadata::Debug(node),
                    None => {
                        return self.fail(format_args!("metadata of kind {code} is not supported"));
                    }
                },
            };
            self.module.metadata.alloc(each);
        }
        if needed > self.module.metadata.len() as u64 {
            return self.fail(format_args!("there is no metadata {}", needed - 1));
        }
        Ok(())
    }

    fn symbols(&mut self, mut scope: Scope) -> Result<()> {
        while self.input.next_record(&mut scope)?.is_some() {
            let [number] = self.fields()?;
            let name = text(&self.input.fields[1..]);
            match self.look_up(&self.values, number, "value")? {
                Value::Global(id) => self.module.globals[id].name = name,
                Value::Function(id) => self.module.functions[id].name = name,
                _ => return self.fail("a constant has a name"),
            }
        }
        Ok(())
    }
}
