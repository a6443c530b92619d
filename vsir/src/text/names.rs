//! The names that the printer gives. They follow from the printed text alone, so a round trip keeps
//! them.

use hlslc_common::signature::{Element, Port};
use rustc_hash::FxHashMap;

use crate::{Bits, ElementId, Function, FunctionId, InstId, Program, Symbol, Type, Value, verify};

/// The `@names` of a program's declarations, by id.
pub(super) struct Symbols {
    pub elements: Vec<String>,
    pub resources: Vec<String>,
    pub variables: Vec<String>,
    pub records: Vec<String>,
    pub messages: Vec<String>,
    functions: Vec<String>,
    /// The functions that can run; the others are not printed.
    pub reachable: Vec<FunctionId>,
}

/// How often each name has been given.
#[derive(Default)]
struct Namer(FxHashMap<String, u32>);

impl Namer {
    /// `@name`, with only letters, digits and underscores, and a number if it has been given
    /// before.
    fn unique(&mut self, name: &str) -> String {
        let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let count = self.0.entry(plain.clone()).or_default();
        let earlier = *count;
        *count += 1;
        if earlier > 0 || plain.is_empty() {
            format!("@{plain}#{earlier}")
        } else {
            format!("@{plain}")
        }
    }
}

fn element_name(element: &Element) -> String {
    let port = match element.port {
        Port::Input => "in",
        Port::Output => "out",
        Port::PatchConstant => "patch",
    };
    let meaning = match element.semantic.as_str() {
        "" => element.system_value.into(),
        semantic => semantic,
    };
    format!("{port}_{meaning}{}", element.index)
}

/// A broken program may name a declaration that it lacks.
fn name_at(names: &[String], index: usize) -> &str {
    names.get(index).map_or("@?", String::as_str)
}

impl Symbols {
    pub fn new(program: &Program) -> Self {
        let mut namer = Namer::default();
        let mut symbols = Self {
            elements: (program.elements.iter())
                .map(|(_, element)| namer.unique(&element_name(element)))
                .collect(),
            resources: (program.resources.iter())
                .map(|(_, resource)| namer.unique(&resource.name))
                .collect(),
            variables: (program.variables.iter())
                .map(|(_, variable)| namer.unique(&variable.name))
                .collect(),
            records: (program.records.iter())
                .map(|(_, record)| namer.unique(&record.name))
                .collect(),
            messages: program
                .messages
                .iter()
                .map(|_| namer.unique("message"))
                .collect(),
            functions: vec![String::new(); program.functions.len()],
            reachable: verify::reachable_functions(program),
        };
        for &id in &symbols.reachable {
            symbols.functions[id.index()] = namer.unique(&program.functions[id].name);
        }
        symbols
    }

    pub fn of(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Element(id) => self.element(id),
            Symbol::Resource(id) => name_at(&self.resources, id.index()),
            Symbol::Variable(id) => name_at(&self.variables, id.index()),
            Symbol::Record(id) => name_at(&self.records, id.index()),
            Symbol::Message(id) => name_at(&self.messages, id.index()),
        }
    }

    pub fn element(&self, id: ElementId) -> &str {
        name_at(&self.elements, id.index())
    }

    pub fn function(&self, id: FunctionId) -> &str {
        name_at(&self.functions, id.index())
    }
}

/// The `%numbers` of a function's values, in the order in which they are printed.
pub(super) struct Numbers {
    /// By instruction.
    numbers: Vec<Option<u32>>,
    count: u32,
    /// The leaves in use, apart from those written as literals. They are printed first.
    pub leaves: Vec<InstId>,
}

impl Numbers {
    pub fn new(function: &Function) -> Self {
        let mut numbers = Self {
            numbers: vec![None; function.insts.len()],
            count: 0,
            leaves: Vec::new(),
        };
        for (_, block) in function.blocks.iter() {
            let operands = printed(function, &block.insts).flat_map(|id| function.args(id));
            for &value in operands.chain(block.terminator.args()) {
                let id = value.inst();
                let is_leaf = function.insts.get(id).is_some() && function.is_leaf(id);
                if is_leaf && literal_bits(function, value).is_none() && numbers.of(id).is_none() {
                    numbers.assign(id);
                    numbers.leaves.push(id);
                }
            }
        }
        for (_, block) in function.blocks.iter() {
            let results = printed(function, &block.insts).filter(|&id| function[id].lanes() > 0);
            for id in block.params.iter().copied().chain(results) {
                numbers.assign(id);
            }
        }
        numbers
    }

    fn assign(&mut self, id: InstId) {
        if let Some(number) = self.numbers.get_mut(id.index()) {
            *number = Some(self.count);
            self.count += 1;
        }
    }

    pub fn of(&self, id: InstId) -> Option<u32> {
        self.numbers.get(id.index()).copied().flatten()
    }
}

/// Those of a block's instructions that are printed in it.
pub(super) fn printed<'a>(
    function: &'a Function,
    insts: &'a [InstId],
) -> impl Iterator<Item = InstId> + 'a {
    insts
        .iter()
        .copied()
        .filter(|&id| function.insts.get(id).is_some() && !function.is_leaf(id))
}

/// The bits of an operand that is written as its value. Other constants get a line of their own.
pub(super) fn literal_bits(function: &Function, value: Value) -> Option<u64> {
    let bits = function.constant_bits(value)?;
    let has_literal = match function.ty(value) {
        Type::Bool => bits == 0 || bits == Bits::TRUE.get(),
        Type::Handle => false,
        ty => bits <= ty.width().mask(),
    };
    (has_literal && value == value.inst().lane(0)).then_some(bits)
}
