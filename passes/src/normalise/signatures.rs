//! DXBC reads and writes whole registers, into which a signature may pack several elements. Each
//! access becomes one for every element that it touches. A component that no element has reads as
//! zero, and what is written to it is lost.

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::{ComponentType, Element, SystemValue};
use hlslc_vsir::{Bits, ElementId, Function, Inst, InstId, Op, Program, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{recast, recast_from};
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "match-signatures",
    "Turns accesses to input and output registers into accesses to the signatures' elements.",
    run,
)
.required()
.preserves(Preserved::CFG);

/// An element of a signature, by its new id, and the components of its register that it takes.
#[derive(Clone, Copy)]
struct Part {
    id: ElementId,
    ty: Type,
    first: usize,
    end: usize,
}

/// What becomes of an element.
enum Mapping {
    Kept(ElementId),
    Split(SmallVec<[Part; 4]>),
}

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let is_register = |element: &Element| element.system_value == SystemValue::Register;
    if !program
        .elements
        .iter()
        .any(|(_, element)| is_register(element))
    {
        return Ok(false);
    }
    let kept = || {
        program
            .elements
            .iter()
            .map(|(_, element)| element)
            .filter(|element| !is_register(element))
    };
    let mut mappings = Vec::with_capacity(program.elements.len());
    let mut next_id = 0;
    for (_, element) in program.elements.iter() {
        if is_register(element) {
            mappings.push(Mapping::Split(parts(element, kept())));
        } else {
            mappings.push(Mapping::Kept(ElementId::new(next_id)));
            next_id += 1;
        }
    }
    for (_, element) in
        std::mem::replace(&mut program.elements, Arena::with_capacity(mappings.len()))
    {
        if !is_register(&element) {
            program.elements.alloc(element);
        }
    }
    for (_, function) in program.functions.iter_mut() {
        let mut edits = Edits::default();
        for id in (0..function.insts.len()).map(InstId::new) {
            if let Op::Input(element) | Op::Interpolate(element, _) | Op::Output(element) =
                function[id].op
            {
                match mappings.get(element.index()) {
                    Some(&Mapping::Kept(element)) => {
                        function[id].op = with_element(function[id].op, element)
                    }
                    Some(Mapping::Split(parts)) if function[id].lanes() == 0 => {
                        edits.split_write(function, id, parts)
                    }
                    Some(Mapping::Split(parts)) => edits.split_read(function, id, parts),
                    None => {}
                }
            }
        }
        edits.apply(function);
    }
    Ok(true)
}

fn parts<'a>(
    register: &Element,
    elements: impl Iterator<Item = &'a Element>,
) -> SmallVec<[Part; 4]> {
    let mut parts = SmallVec::<[Part; 4]>::new();
    for (index, element) in elements
        .enumerate()
        .filter(|(_, element)| element.lies_in(register))
    {
        let ty = if element.component_type == ComponentType::Float {
            Type::Float
        } else {
            Type::Int
        };
        let first = element.first_component.into();
        let end = (element.first_component + element.lanes).into();
        // Only a damaged signature has elements that overlap.
        if parts
            .iter()
            .all(|other| other.end <= first || end <= other.first)
        {
            parts.push(Part {
                id: ElementId::new(index),
                ty,
                first,
                end,
            });
        }
    }
    parts
}

fn with_element(op: Op, element: ElementId) -> Op {
    match op {
        Op::Input(_) => Op::Input(element),
        Op::Interpolate(_, at) => Op::Interpolate(element, at),
        _ => Op::Output(element),
    }
}

/// The changes to a function that cannot be made to an instruction where it stands.
#[derive(Default)]
struct Edits {
    /// What stands in a block in place of an instruction.
    expansions: FxHashMap<InstId, SmallVec<[InstId; 4]>>,
    /// The casts of leaves, for the start of the function.
    prologue: Vec<InstId>,
    /// By [`Value::index`]; absent for a value that stays.
    values: Vec<Value>,
}

impl Edits {
    fn split_read(&mut self, function: &mut Function, id: InstId, parts: &[Part]) {
        let inst = function[id];
        let of_part = |part: &Part| {
            let mut read = inst;
            read.op = with_element(inst.op, part.id);
            read.ty = part.ty;
            read.set_lanes(part.end - part.first);
            read
        };
        if let Some(whole) = parts
            .iter()
            .find(|it| it.first == 0 && inst.lanes() <= it.end && it.ty == inst.ty)
        {
            function[id] = of_part(whole);
            return;
        }
        let args = Values::from_slice(function.args(id));
        let is_leaf = function.is_leaf(id);
        let zero = function
            .add(Inst::new(Op::Const(Bits::ZERO), inst.ty, 1, inst.span), &[])
            .lane(0);
        let mut lanes = [zero; 4];
        let mut code = SmallVec::new();
        for part in parts.iter().filter(|part| part.first < inst.lanes()) {
            let read = function.add(of_part(part), &args);
            if !is_leaf {
                code.push(read);
            }
            for (lane, value) in lanes[part.first..part.end].iter_mut().zip(read.lanes()) {
                *lane = recast(function, value, inst.ty, |cast| code.push(cast));
            }
        }
        if is_leaf {
            self.prologue.extend(code);
        } else {
            self.expansions.insert(id, code);
        }
        // Instructions come in the order of their ids.
        self.values.resize(id.lane(0).index(), Value::NONE);
        self.values.extend(lanes);
    }

    fn split_write(&mut self, function: &mut Function, id: InstId, parts: &[Part]) {
        let lanes: [Value; 4] = std::array::from_fn(|component| function.args(id)[component]);
        let present = || (0..4).filter(|&component| lanes[component].is_some());
        let holds = |part: &Part, component: usize| (part.first..part.end).contains(&component);
        let takes_all =
            |part: &&Part| present().all(|at| holds(part, at) && function.ty(lanes[at]) == part.ty);
        if let Some(whole) = parts.iter().find(takes_all) {
            function[id].op = Op::Output(whole.id);
            function.args_mut(id).rotate_left(whole.first);
            return;
        }
        let mut code = SmallVec::new();
        for part in parts
            .iter()
            .filter(|part| present().any(|at| holds(part, at)))
        {
            let mut args = [Value::NONE; 4];
            for component in present().filter(|&at| holds(part, at)) {
                let original = recast_from(function, lanes[component]).unwrap_or(lanes[component]);
                args[component - part.first] =
                    recast(function, original, part.ty, |cast| code.push(cast));
            }
            let mut write = function[id];
            write.op = Op::Output(part.id);
            code.push(function.add(write, &args));
        }
        self.expansions.insert(id, code);
    }

    fn apply(self, function: &mut Function) {
        if !self.expansions.is_empty() {
            for (_, block) in function.blocks.iter_mut() {
                let room = Vec::with_capacity(block.insts.len() + 4);
                for id in std::mem::replace(&mut block.insts, room) {
                    match self.expansions.get(&id) {
                        Some(code) => block.insts.extend_from_slice(code),
                        None => block.insts.push(id),
                    }
                }
            }
        }
        if self.values.is_empty() {
            return;
        }
        function[Function::ENTRY].insts.splice(..0, self.prologue);
        let replace = |args: &mut [Value]| {
            for arg in args {
                if let Some(&new) = self.values.get(arg.index())
                    && new.is_some()
                {
                    *arg = new;
                }
            }
        };
        // Leaves have operands too, so this goes through the whole arena.
        for id in (0..function.insts.len()).map(InstId::new) {
            replace(function.args_mut(id));
        }
        for (_, block) in function.blocks.iter_mut() {
            replace(block.terminator.args_mut());
        }
    }
}
