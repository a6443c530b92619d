//! Encodes a module. All constants that it uses go into one block, before the functions.

mod body;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::codes::{self, attribute, block, constant, linkage, metadata, module, ty};
use super::stream::Writer;
use super::{fold_sign, sign_extended};
use crate::llvm::{
    Attribute, AttributesId, Body, ConstantId, ConstantKind, InstId, Linkage, Metadata, Module,
    Operation, Type, TypeId, Value,
};

type Fields = SmallVec<[u64; 24]>;

/// The bitcode of a module. Its length is a multiple of four.
pub fn write(module: &Module) -> Vec<u8> {
    let mut encoder = Encoder::new(module);
    let whole = encoder.out.begin(block::MODULE);
    encoder.out.record(module::VERSION, &[codes::VERSION]);
    encoder.attributes();
    encoder.types();
    encoder
        .out
        .record_with_text(module::TRIPLE, &[], &module.triple);
    encoder
        .out
        .record_with_text(module::DATA_LAYOUT, &[], &module.data_layout);
    encoder.declarations();
    encoder.constants();
    encoder.metadata();
    encoder.symbols();
    for (_, function) in module.functions.iter() {
        if let Some(body) = &function.body {
            encoder.body(body);
        }
    }
    encoder.out.end(whole);
    encoder.out.finish()
}

struct Encoder<'a> {
    module: &'a Module,
    out: Writer,
    /// The constants in use, with those of one type together.
    constants: Vec<ConstantId>,
    /// By constant and by instruction, the number of the value.
    constant_numbers: Vec<u64>,
    inst_numbers: Vec<u64>,
    /// The results that the present function has as metadata.
    described: IndexSet<InstId, FxBuildHasher>,
    /// The number of the next result.
    next: u64,
}

fn type_number(ty: TypeId) -> u64 {
    ty.index() as u64
}

fn attributes_number(attributes: Option<AttributesId>) -> u64 {
    attributes.map_or(0, |id| id.index() as u64 + 1)
}

fn alignment_number(alignment: u32) -> u64 {
    alignment
        .checked_ilog2()
        .map_or(0, |log| u64::from(log) + 1)
}

fn linkage_number(linkage: Linkage) -> u64 {
    match linkage {
        Linkage::External => linkage::EXTERNAL,
        Linkage::Internal => linkage::INTERNAL,
    }
}

/// The members of an array or a vector of plain numbers, which one record holds.
fn as_data(module: &Module, id: ConstantId) -> Option<Vec<u64>> {
    let constant = &module[id];
    let (
        Type::Array { element, .. } | Type::Vector { element, .. },
        ConstantKind::Aggregate(members),
    ) = (&module[constant.ty], &constant.kind)
    else {
        return None;
    };
    let has_form = matches!(
        module[*element],
        Type::Int(8 | 16 | 32 | 64) | Type::Float | Type::Double
    );
    let numbers = members.iter().map(|&member| module.number(member));
    (has_form && !members.is_empty()).then(|| numbers.collect())?
}

fn constants_in_use(module: &Module) -> Vec<ConstantId> {
    let mut is_used = vec![false; module.constant_count()];
    let mark = |is_used: &mut [bool], value: &Value| {
        if let Value::Constant(id) = value {
            is_used[id.index()] = true;
        }
    };
    let bodies = module
        .functions
        .iter()
        .filter_map(|(_, it)| it.body.as_ref());
    let operands = bodies
        .flat_map(Body::placed)
        .flat_map(|(_, inst)| &inst.operands);
    let initialisers = module.globals.iter().flat_map(|(_, it)| &it.initialiser);
    operands
        .chain(initialisers)
        .for_each(|value| mark(&mut is_used, value));
    for (_, metadata) in module.metadata.iter() {
        if let Metadata::Value(value) = metadata {
            mark(&mut is_used, value);
        }
    }
    // A constant comes after its parts, so one backward sweep finds them all.
    let mut used = Vec::new();
    for id in (0..is_used.len()).rev().map(ConstantId::new) {
        if !is_used[id.index()] {
            continue;
        }
        used.push(id);
        if let ConstantKind::Aggregate(parts) | ConstantKind::Expression(_, parts) =
            &module[id].kind
            && as_data(module, id).is_none()
        {
            parts.iter().for_each(|part| mark(&mut is_used, part));
        }
    }
    // Numbers go first: a reader needs the value of an index into a struct when it meets it.
    used.sort_unstable_by_key(|&id| {
        let constant = &module[id];
        let has_parts = matches!(
            constant.kind,
            ConstantKind::Aggregate(_) | ConstantKind::Expression(..)
        );
        (has_parts, (!has_parts).then_some(constant.ty), id)
    });
    used
}

impl<'a> Encoder<'a> {
    fn new(module: &'a Module) -> Self {
        let constants = constants_in_use(module);
        let mut constant_numbers = vec![0; module.constant_count()];
        let first = (module.globals.len() + module.functions.len()) as u64;
        for (number, id) in (first..).zip(&constants) {
            constant_numbers[id.index()] = number;
        }
        Self {
            module,
            out: Writer::new(),
            constants,
            constant_numbers,
            inst_numbers: Vec::new(),
            described: IndexSet::default(),
            next: 0,
        }
    }

    /// The number of values outside all functions.
    fn global_count(&self) -> u64 {
        (self.module.globals.len() + self.module.functions.len() + self.constants.len()) as u64
    }

    fn number(&self, value: Value) -> u64 {
        match value {
            Value::Global(id) => id.index() as u64,
            Value::Function(id) => (self.module.globals.len() + id.index()) as u64,
            Value::Constant(id) => self.constant_numbers[id.index()],
            Value::Argument(index) => self.global_count() + u64::from(index),
            Value::Inst(id) => self.inst_numbers[id.index()],
            // Metadata is numbered apart from values, and a function's own follows the module's.
            Value::Metadata(id) => id.index() as u64,
            Value::Described(id) => {
                let position = self.described.get_index_of(&id).unwrap_or(0);
                (self.module.metadata.len() + position) as u64
            }
        }
    }

    /// The type and the number of a value from outside all functions.
    fn typed_number(&self, value: Value) -> [u64; 2] {
        [
            type_number(self.module.type_of(value, &Body::default())),
            self.number(value),
        ]
    }

    fn attributes(&mut self) {
        if self.module.attribute_lists().len() == 0 {
            return;
        }
        let groups = self.out.begin(block::ATTRIBUTE_GROUPS);
        for (id, group) in (1..).zip(self.module.attribute_lists().flatten()) {
            let mut fields: Fields = smallvec![id, group.place.into()];
            for each in &group.attributes {
                let terminated = |text: &'a str| text.bytes().map(u64::from).chain([0]);
                match each {
                    Attribute::Known(kind, None) => {
                        fields.extend([attribute::FLAG, u64::from(*kind)])
                    }
                    Attribute::Known(kind, Some(value)) => {
                        fields.extend([attribute::NUMBER, u64::from(*kind), *value])
                    }
                    Attribute::Text(key, value) => {
                        fields.push(attribute::KEY_AND_VALUE);
                        fields.extend(terminated(key).chain(terminated(value)));
                    }
                }
            }
            self.out.record(module::ATTRIBUTE_GROUP, &fields);
        }
        self.out.end(groups);

        let lists = self.out.begin(block::ATTRIBUTE_LISTS);
        let mut ids = 1..;
        for list in self.module.attribute_lists() {
            let fields: Fields = ids.by_ref().take(list.len()).collect();
            self.out.record(module::ATTRIBUTE_LIST, &fields);
        }
        self.out.end(lists);
    }

    fn types(&mut self) {
        let table = self.out.begin(block::TYPES);
        self.out
            .record(ty::COUNT, &[self.module.types().len() as u64]);
        for (_, each) in self.module.types() {
            if let Type::Struct {
                name: Some(name), ..
            }
            | Type::Opaque(name) = each
            {
                self.out.record_with_text(ty::STRUCT_NAME, &[], name);
            }
            let (code, mut fields, parts): (_, Fields, &[TypeId]) = match each {
                Type::Void => (ty::VOID, smallvec![], &[]),
                Type::Label => (ty::LABEL, smallvec![], &[]),
                Type::Metadata => (ty::METADATA, smallvec![], &[]),
                Type::Half => (ty::HALF, smallvec![], &[]),
                Type::Float => (ty::FLOAT, smallvec![], &[]),
                Type::Double => (ty::DOUBLE, smallvec![], &[]),
                Type::Opaque(_) => (ty::OPAQUE, smallvec![0], &[]),
                &Type::Int(bits) => (ty::INT, smallvec![bits.into()], &[]),
                &Type::Pointer { to, space } => {
                    (ty::POINTER, smallvec![type_number(to), space.into()], &[])
                }
                &Type::Array { length, element } => {
                    (ty::ARRAY, smallvec![length, type_number(element)], &[])
                }
                &Type::Vector { length, element } => {
                    (ty::VECTOR, smallvec![length, type_number(element)], &[])
                }
                Type::Struct {
                    name,
                    fields,
                    is_packed,
                } => {
                    let code = if name.is_some() {
                        ty::NAMED_STRUCT
                    } else {
                        ty::STRUCT
                    };
                    (code, smallvec![u64::from(*is_packed)], fields)
                }
                Type::Function { result, parameters } => {
                    (ty::FUNCTION, smallvec![0, type_number(*result)], parameters)
                }
            };
            fields.extend(parts.iter().copied().map(type_number));
            self.out.record(code, &fields);
        }
        self.out.end(table);
    }

    fn declarations(&mut self) {
        for (_, global) in self.module.globals.iter() {
            let space = match self.module[global.pointer] {
                Type::Pointer { space, .. } => u64::from(space),
                _ => 0,
            };
            let section = 0;
            let fields = [
                type_number(global.ty),
                u64::from(global.is_constant) | codes::GLOBAL_HAS_TYPE | space << 2,
                global.initialiser.map_or(0, |value| self.number(value) + 1),
                linkage_number(global.linkage),
                alignment_number(global.alignment),
                section,
            ];
            self.out.record(module::GLOBAL, &fields);
        }
        for (_, function) in self.module.functions.iter() {
            // The calling convention, and all that follows the attributes, have their defaults.
            let mut fields = [0; 15];
            fields[0] = type_number(function.ty);
            fields[2] = function.body.is_none().into();
            fields[3] = linkage_number(function.linkage);
            fields[4] = attributes_number(function.attributes);
            self.out.record(module::FUNCTION, &fields);
        }
    }

    fn constants(&mut self) {
        let all = self.out.begin(block::CONSTANTS);
        let mut current = None;
        for position in 0..self.constants.len() {
            let id = self.constants[position];
            let ty = self.module[id].ty;
            if current.replace(ty) != Some(ty) {
                self.out.record(constant::SET_TYPE, &[type_number(ty)]);
            }
            let (code, fields) = self.constant(id);
            self.out.record(code, &fields);
        }
        self.out.end(all);
    }

    fn constant(&self, id: ConstantId) -> (u64, Fields) {
        if let Some(numbers) = as_data(self.module, id) {
            return (constant::DATA, numbers.into());
        }
        let each = &self.module[id];
        match &each.kind {
            ConstantKind::Undef => (constant::UNDEF, smallvec![]),
            ConstantKind::Null | ConstantKind::Number(0) => (constant::NULL, smallvec![]),
            &ConstantKind::Number(bits) => match self.module[each.ty] {
                Type::Int(width) => (
                    constant::INT,
                    smallvec![fold_sign(sign_extended(bits, width))],
                ),
                _ => (constant::FLOAT, smallvec![bits]),
            },
            ConstantKind::Aggregate(members) => (
                constant::AGGREGATE,
                members.iter().map(|&it| self.number(it)).collect(),
            ),
            ConstantKind::Expression(operation, operands) => {
                let typed = operands.iter().flat_map(|&it| self.typed_number(it));
                match *operation {
                    Operation::Cast(op) => (
                        constant::CAST,
                        [op as u64].into_iter().chain(typed).collect(),
                    ),
                    Operation::Binary { op, .. } => {
                        let numbers = operands.iter().map(|&it| self.number(it));
                        (
                            constant::BINARY,
                            [op as u64].into_iter().chain(numbers).collect(),
                        )
                    }
                    _ => {
                        let is_in_bounds =
                            *operation == Operation::ElementPointer { is_in_bounds: true };
                        let code = if is_in_bounds {
                            constant::ELEMENT_POINTER_IN_BOUNDS
                        } else {
                            constant::ELEMENT_POINTER
                        };
                        let pointer = self.module.type_of(operands[0], &Body::default());
                        (
                            code,
                            [self.pointee(pointer)].into_iter().chain(typed).collect(),
                        )
                    }
                }
            }
        }
    }

    fn pointee(&self, pointer: TypeId) -> u64 {
        match self.module[pointer] {
            Type::Pointer { to, .. } => type_number(to),
            _ => type_number(pointer),
        }
    }

    fn metadata(&mut self) {
        let all = self.out.begin(block::METADATA);
        for (_, each) in self.module.metadata.iter() {
            let (code, operands) = match each {
                Metadata::String(text) => {
                    self.out.record_with_text(metadata::STRING, &[], text);
                    continue;
                }
                Metadata::Value(value) => {
                    self.out.record(metadata::VALUE, &self.typed_number(*value));
                    continue;
                }
                Metadata::Debug(node) => {
                    let fields: Fields = super::debug::encode(node).collect();
                    self.out.record(node.kind as u64, &fields);
                    continue;
                }
                Metadata::Node(operands) => (metadata::NODE, operands),
                Metadata::Distinct(operands) => (metadata::DISTINCT_NODE, operands),
            };
            let numbers = operands
                .iter()
                .map(|it| it.map_or(0, |id| id.index() as u64 + 1));
            self.out.record(code, &numbers.collect::<Fields>());
        }
        for (name, nodes) in &self.module.named_metadata {
            self.out.record_with_text(metadata::NAME, &[], name);
            let numbers: Fields = nodes.iter().map(|id| id.index() as u64).collect();
            self.out.record(metadata::NAMED_NODE, &numbers);
        }
        self.out.end(all);

        if !self.module.attachment_kinds.is_empty() {
            let kinds = self.out.begin(block::METADATA);
            for (number, name) in (0..).zip(&self.module.attachment_kinds) {
                self.out.record_with_text(metadata::KIND, &[number], name);
            }
            self.out.end(kinds);
        }
    }

    fn symbols(&mut self) {
        let table = self.out.begin(block::SYMBOLS);
        let globals = self.module.globals.iter().map(|(_, it)| &it.name);
        let functions = self.module.functions.iter().map(|(_, it)| &it.name);
        for (number, name) in (0..)
            .zip(globals.chain(functions))
            .filter(|(_, name)| !name.is_empty())
        {
            self.out.record_with_text(module::SYMBOL, &[number], name);
        }
        self.out.end(table);
    }
}
