//! The names that the printer gives. They follow from the printed text alone, so a round trip keeps them.

use hlslc_common::signature::Port;
use rustc_hash::FxHashMap;

use crate::{Function, FunctionId, InstId, Op, Program, Type, Value};

/// The `@names` of a program's declarations, by id.
pub(super) struct Symbols {
    pub elements: Vec<String>,
    pub resources: Vec<String>,
    pub variables: Vec<String>,
    pub messages: Vec<String>,
    pub functions: Vec<String>,
    /// The functions that can run; the others are not printed.
    pub reachable: Vec<FunctionId>,
}

impl Symbols {
    pub fn new(program: &Program) -> Self {
        let mut uses = FxHashMap::<String, u32>::default();
        let mut unique = |name: &str| {
            let plain: String = name
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
                .collect();
            let earlier = *uses
                .entry(plain.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            if earlier > 0 || plain.is_empty() {
                format!("@{plain}#{earlier}")
            } else {
                format!("@{plain}")
            }
        };
        let elements = program.elements.iter().map(|(_, element)| {
            let port = match element.port {
                Port::Input => "in",
                Port::Output => "out",
                Port::PatchConstant => "patch",
            };
            let meaning = if element.semantic.is_empty() {
                element.system_value.into()
            } else {
                &*element.semantic
            };
            unique(&format!("{port}_{meaning}{}", element.index))
        });
        let elements = elements.collect();
        let resources = program
            .resources
            .iter()
            .map(|(_, resource)| unique(&resource.name))
            .collect();
        let variables = program
            .variables
            .iter()
            .map(|(_, variable)| unique(&variable.name))
            .collect();
        let messages = program.messages.iter().map(|_| unique("message")).collect();
        let reachable = crate::verify::reachable_functions(program);
        let mut functions = vec![String::new(); program.functions.len()];
        for &id in &reachable {
            functions[id.index()] = unique(&program.functions[id].name);
        }
        Self {
            elements,
            resources,
            variables,
            messages,
            functions,
            reachable,
        }
    }
}

/// The `%numbers` of a function's values, in the order in which they are printed.
pub(super) struct Numbers {
    numbers: Vec<Option<u32>>,
    count: u32,
    /// The leaves in use, apart from those written as literals.
    pub leaves: Vec<InstId>,
}

impl Numbers {
    pub fn new(function: &Function) -> Self {
        let mut this = Self {
            numbers: vec![None; function.insts.len()],
            count: 0,
            leaves: Vec::new(),
        };
        for (_, block) in function.blocks.iter() {
            let by_insts = printed(function, &block.insts).flat_map(|id| function.args(id));
            for &value in by_insts.chain(block.terminator.args()) {
                let id = value.inst();
                let is_leaf = function.insts.get(id).is_some() && function.is_leaf(id);
                if is_leaf && !is_literal(function, value) && this.of(id).is_none() {
                    this.assign(id);
                    this.leaves.push(id);
                }
            }
        }
        for (_, block) in function.blocks.iter() {
            let results = printed(function, &block.insts).filter(|&id| function[id].lanes() > 0);
            block
                .params
                .iter()
                .copied()
                .chain(results)
                .for_each(|id| this.assign(id));
        }
        this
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

/// Whether an operand is written as its value.
pub(super) fn is_literal(function: &Function, value: Value) -> bool {
    let is_plain = value == value.inst().lane(0);
    function
        .insts
        .get(value.inst())
        .is_some_and(|inst| match inst.op {
            Op::Const(bits) if inst.ty == Type::Bool => is_plain && (bits == 0 || bits == u32::MAX),
            Op::Const(_) => is_plain && inst.ty != Type::Handle,
            _ => false,
        })
}
