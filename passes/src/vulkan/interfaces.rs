//! Replaces dynamic class linkage, which Vulkan lacks, by choices among what the shader declares.
//!
//! The application's choice for each interface slot becomes a uniform. Row `n` of the constant
//! buffer [`Resource::INTERFACES`] starts with a number that, modulo the count of objects that fit
//! slot `n`, picks one of them in the order of their names. The DXBC reader keeps the same contract.
//!
//! The class and the registers of the object are then selects among constants. An access through
//! such a register becomes a switch, with a case for each resource that it may name. Every
//! condition is uniform, so derivatives stay valid inside the cases.

use hlslc_common::Name;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{
    BaseType, RegisterClass, Resource, ResourceFlags, TypeClass, TypeInfo,
};
use hlslc_vsir::linkage::{Interface, Linkage};
use hlslc_vsir::{Builder, Hint, Inst, Op, Program, ResourceId, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::{ROW_BYTES, WORD_BYTES, remove_dead_code, replace_functions};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "dispatch-interfaces",
    "Lets a constant buffer choose the object behind each interface, in place of class linkage.",
    run,
)
.required()
.after(&["bind-resources"])
.implied_before("constants-to-buffers")
.changes_results();

/// The first register that Direct3D does not give to constant buffers.
const CHOICES_REGISTER: u32 = 15;

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(linkage) = program.linkage.take() else {
        return Ok(false);
    };
    declare_choices(&mut program.resources[linkage.pointers]);
    replace_functions(program, |program, function| {
        let mut dispatcher = Dispatcher {
            program,
            linkage: &linkage,
            accesses: FxHashMap::default(),
        };
        let mut function = rebuild(function, Folding::Exact, &mut dispatcher);
        remove_dead_code(&mut function);
        Some(function)
    });
    Ok(true)
}

/// Turns reflection's list of interface variables into a buffer with a `uint` for each slot.
fn declare_choices(buffer: &mut Resource) {
    buffer.constants.retain(|variable| variable.used);
    buffer.register = Some(CHOICES_REGISTER);
    buffer.flags.remove(ResourceFlags::UNUSED);
    buffer.size = 0;
    for variable in &mut buffer.constants {
        // So far both count slots.
        buffer.size = buffer
            .size
            .max((variable.offset + variable.size) * ROW_BYTES);
        variable.offset *= ROW_BYTES;
        variable.size = (variable.size - 1) * ROW_BYTES + WORD_BYTES;
        variable.ty = TypeInfo {
            class: TypeClass::Scalar,
            base: BaseType::UINT,
            rows: 1,
            columns: 1,
            elements: variable.ty.elements,
            ..TypeInfo::default()
        };
    }
}

/// Something that can be bound to a slot.
struct Object<'l> {
    name: &'l Name,
    class: u32,
    /// Its constant buffer, first row, first texture and first sampler.
    pointer: [u32; 4],
}

/// The instances of the classes that fit `interface`. A class that has none gives one object, at the
/// start of all registers.
fn objects_for<'l>(linkage: &'l Linkage, interface: &Interface) -> Vec<Object<'l>> {
    let mut objects = Vec::new();
    for &class in &interface.classes {
        let before = objects.len();
        for instance in linkage.instances.iter().filter(|it| it.class == class) {
            let [buffer, texture, sampler] = instance.registers.map(|it| it.unwrap_or(0));
            let row = instance
                .constants
                .map_or(0, |(_, offset)| offset / ROW_BYTES);
            objects.push(Object {
                name: &instance.name,
                class: class as u32,
                pointer: [buffer, row, texture, sampler],
            });
        }
        if objects.len() == before {
            objects.push(Object {
                name: &linkage.classes[class].name,
                class: class as u32,
                pointer: [0; 4],
            });
        }
    }
    objects.sort_by_key(|object| object.name);
    objects
}

struct Dispatcher<'p> {
    program: &'p Program,
    linkage: &'p Linkage,
    /// The access behind each result of a switch, for a later read of its residency status.
    accesses: FxHashMap<Value, (Inst, Values)>,
}

/// What the cases of a switch give.
#[derive(Clone, Copy)]
enum Wanted {
    Results,
    Status,
}

impl Rewrite<'_> for Dispatcher<'_> {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let linkage = self.linkage;
        match inst.op {
            Op::Uniform { resource, row } if resource == linkage.selectors => {
                self.read_object(b, row, args[0], |object| [object.class; 4])
            }
            Op::Uniform { resource, row } if resource == linkage.pointers => {
                self.read_object(b, row, args[0], |object| object.pointer)
            }
            Op::Uniform { resource, row } if linkage.is_member(resource) => {
                Some(self.switch(b, resource, args[1], inst.ty, |b, resource| {
                    let op = Op::Uniform { resource, row };
                    b.emit(op, inst.ty, inst.lanes(), &[args[0], Value::NONE])[..inst.lanes()]
                        .into()
                }))
            }
            Op::Residency => {
                let (access, args) = self.accesses.get(&args[0])?;
                Some(self.access(b, access, args, Wanted::Status))
            }
            _ => {
                self.find_member(b, args)?;
                let results = self.access(b, inst, args, Wanted::Results);
                for &result in &results[..inst.lanes()] {
                    self.accesses.insert(result, (*inst, args.into()));
                }
                Some(results)
            }
        }
    }
}

impl Dispatcher<'_> {
    /// The `words` of the object that is chosen for the linkage's row `row + index`.
    fn read_object(
        &self,
        b: &mut Builder,
        row: u32,
        index: Value,
        words: impl Fn(&Object<'_>) -> [u32; 4],
    ) -> Option<[Value; 4]> {
        let interface = &self.linkage.interfaces[self.linkage.interface_at(row)?];
        let objects = objects_for(self.linkage, interface);
        let load = Op::Uniform {
            resource: self.linkage.pointers,
            row: interface.slot? + row - interface.rows.start,
        };
        let number = b.emit(load, Type::Int, 4, &[index, Value::NONE])[0];
        let count = b.int(objects.len() as u32);
        let choice = b.alu(Alu::URem, &[number, count]);
        let mut lanes = words(objects.first()?).map(|word| b.int(word));
        for (position, object) in (0..).zip(&objects).skip(1) {
            let position = b.int(position);
            let is_chosen = b.alu(Alu::IEq, &[choice, position]);
            for (lane, word) in lanes.iter_mut().zip(words(object)) {
                let word = b.int(word);
                *lane = b.alu(Alu::Select, &[is_chosen, word, *lane]);
            }
        }
        Some(lanes)
    }

    /// The position of the first operand that is a texture or sampler of a bound object, and the
    /// resource that stands for it.
    fn find_member(&self, b: &Builder, args: &[Value]) -> Option<(usize, ResourceId)> {
        let mut present = args.iter().enumerate().filter(|(_, arg)| arg.is_some());
        present.find_map(|(position, &arg)| match b.function().op(arg) {
            Op::Resource(member) if self.linkage.is_member(member) => Some((position, member)),
            _ => None,
        })
    }

    /// Emits `inst` inside a switch for each of its operands that is a member.
    fn access(&self, b: &mut Builder, inst: &Inst, args: &[Value], wanted: Wanted) -> [Value; 4] {
        let (ty, lanes) = match wanted {
            Wanted::Results => (inst.ty, inst.lanes()),
            Wanted::Status => (Type::Int, 1),
        };
        let Some((position, member)) = self.find_member(b, args) else {
            let results = b.emit(inst.op, inst.ty, inst.lanes(), args);
            return match wanted {
                Wanted::Results => results,
                Wanted::Status => b.emit(Op::Residency, ty, lanes, &results[..1]),
            };
        };
        let register = b.function().args(args[position].inst())[0];
        self.switch(b, member, register, ty, |b, resource| {
            let mut args = Values::from_slice(args);
            args[position] = b.emit(Op::Resource(resource), Type::Handle, 1, &[Value::NONE])[0];
            self.access(b, inst, &args, wanted)[..lanes].into()
        })
    }

    /// A switch on `register`, where `case` reads each resource that `member` may stand for. For any
    /// other register the result is zero. A single candidate needs no switch.
    fn switch(
        &self,
        b: &mut Builder,
        member: ResourceId,
        register: Value,
        ty: Type,
        case: impl Fn(&mut Builder, ResourceId) -> Values,
    ) -> [Value; 4] {
        let candidates = self.candidates(member);
        if let [(only, _)] = candidates[..] {
            let results = case(b, only);
            return std::array::from_fn(|lane| results.get(lane).copied().unwrap_or_default());
        }
        let zero = b.constant(ty, 0);
        let slots = [ty; 4].map(|ty| b.new_slot(ty));
        for slot in slots {
            b.set(slot, zero);
        }
        b.begin_switch(register, Hint::Keep);
        for (id, number) in candidates {
            b.begin_case(&[number]);
            for (&slot, value) in slots.iter().zip(case(b, id)) {
                b.set(slot, value);
            }
        }
        b.end_switch();
        slots.map(|slot| b.get(slot))
    }

    /// The bound resources that `member` may stand for, with their registers.
    fn candidates(&self, member: ResourceId) -> Vec<(ResourceId, u32)> {
        let linkage = self.linkage;
        let wanted = &self.program.resources[member];
        let has_member = |object: &Object<'_>| {
            let mut lineage = std::iter::successors(Some(object.class as usize), |&class| {
                linkage.classes[class].base
            });
            lineage.any(|class| linkage.classes[class].members.contains(&member))
        };
        let objects = linkage
            .interfaces
            .iter()
            .flat_map(|it| objects_for(linkage, it));
        let buffers: Vec<u32> = objects.filter(has_member).map(|it| it.pointer[0]).collect();
        let mut candidates = Vec::new();
        for (id, resource) in self.program.resources.iter() {
            if let Some(register) = resource.register
                && is_like(resource, wanted)
                && (wanted.class != RegisterClass::ConstantBuffer || buffers.contains(&register))
            {
                candidates.push((id, register));
            }
        }
        candidates
    }
}

/// Whether code that was written for `member` can read `resource`.
fn is_like(resource: &Resource, member: &Resource) -> bool {
    let compares = |it: &Resource| it.flags.contains(ResourceFlags::COMPARISON);
    resource.class == member.class
        && (member.class == RegisterClass::ConstantBuffer
            || (resource.shape == member.shape
                && resource.texel == member.texel
                && resource.stride == member.stride
                && compares(resource) == compares(member)))
}
