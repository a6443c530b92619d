//! Replaces handles that are chosen at run time by integers, since no target has such values.
//!
//! The handles that flow into each other, through selects, block parameters and variables, make a
//! *web*. Its *sources* are the `resource` instructions that enter it. Each handle of a web becomes
//! the integer `index * choices + choice`, where `choice` numbers the web's resources. An
//! instruction that uses one gets a new `resource` with that index. Where the web has several
//! resources, it is copied into a branch for each.
//!
//! Ray queries are chosen in the same way. Their `new_query` moves to the start of the function, where
//! every branch can name it. That is sound because starting a ray resets a query.

use std::collections::BTreeMap;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{
    Builder, Function, Inst, InstFlags, InstId, Op, Program, ResourceId, Terminator, Type, Value,
    VariableId, formula,
};
use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::function_ids;
use super::rebuild::{Folding, Rewrite, Variants, rebuild};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "resolve-handles",
    "Turns a choice among resources into an index, or into branches.",
    run,
)
.required()
.implied_before("index-by-select");

/// The most resources that one handle may choose among. An instruction can take two such handles,
/// and gets a copy for each pair.
const MOST_CHOICES: usize = 64;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if !Target::of(program.profile).computed_handles {
        return Ok(false);
    }
    let mut changed = false;
    for id in function_ids(program) {
        let Some(webs) = Webs::find(&program.functions[id], program.variables.len()) else {
            continue;
        };
        let mut variables = FxHashMap::default();
        for original in (0..program.variables.len()).map(VariableId::new) {
            if webs.of_node(webs.variable(original)).is_some() {
                let mut copy = program.variables[original].clone();
                copy.ty = Type::Int;
                variables.insert(original, program.variables.alloc(copy));
            }
        }
        let function = &mut program.functions[id];
        let users = encode(function, &webs, &variables);
        context.count("uses-resolved", users.len());
        let mut decoder = Decoder {
            users: &users,
            queries: webs.queries().map(|query| (query, Value::NONE)).collect(),
            current: InstId::new(0),
            variants: Variants::new(function),
        };
        *function = rebuild(function, Folding::Exact, &mut decoder);
        changed = true;
    }
    Ok(changed)
}

/// What a handle may stand for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Choice {
    Resource { id: ResourceId, is_array: bool },
    Query { made_by: InstId, flags: u32 },
}

impl Choice {
    /// That of an instruction which is a source.
    fn of(function: &Function, source: InstId) -> Option<Self> {
        match function[source].op {
            Op::Resource(id) => Some(Self::Resource {
                id,
                is_array: function.args(source)[0].is_some(),
            }),
            Op::NewQuery(flags) => Some(Self::Query {
                made_by: source,
                flags,
            }),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Web {
    resources: IndexSet<Choice>,
    /// Some index in it may differ between invocations.
    is_non_uniform: bool,
    /// It holds something else than resources, or reaches another function. It is left alone.
    is_opaque: bool,
}

impl Web {
    fn choices(&self) -> u32 {
        self.resources.len() as u32
    }
}

/// The webs of one function. The nodes are its instructions, and then the program's variables.
struct Webs {
    sets: UnionFind<usize>,
    first_variable: usize,
    /// By representative.
    webs: FxHashMap<usize, Web>,
}

/// Whether an instruction gives a handle that it has from elsewhere.
fn passes_handle(inst: &Inst) -> bool {
    inst.ty == Type::Handle
        && matches!(
            inst.op,
            Op::Param | Op::Load { .. } | Op::Alu(Alu::Select | Alu::Mov)
        )
}

impl Webs {
    /// Gives nothing if there is no web to resolve.
    fn find(function: &Function, variables: usize) -> Option<Self> {
        let params = function.blocks.iter().flat_map(|(_, block)| &block.params);
        let mut members = function.placed().chain(params.copied());
        members.find(|&id| passes_handle(&function[id]))?;

        let first_variable = function.insts.len();
        let mut flows: Vec<(Value, usize)> = Vec::new();
        let mut opaque: Vec<usize> = Vec::new();
        let mut non_uniform: Vec<usize> = Vec::new();
        let mut sets = UnionFind::new(first_variable + variables);
        let is_handle = |value: &&Value| value.is_some() && function.ty(**value) == Type::Handle;
        for id in function.placed() {
            let inst = &function[id];
            let handles = function.args(id).iter().filter(is_handle);
            match inst.op {
                Op::Store { variable, .. } => {
                    flows.extend(handles.map(|&it| (it, first_variable + variable.index())));
                }
                Op::Load { variable, .. } if inst.ty == Type::Handle => {
                    sets.union(id.index(), first_variable + variable.index());
                    if inst.flags.contains(InstFlags::NON_UNIFORM) {
                        non_uniform.push(id.index());
                    }
                }
                _ if passes_handle(inst) => flows.extend(handles.map(|&it| (it, id.index()))),
                _ => {}
            }
        }
        opaque.extend(function[Function::ENTRY].params.iter().map(|it| it.index()));
        for (_, block) in function.blocks.iter() {
            let args = block.terminator.args();
            match (&block.terminator, block.terminator.receiver()) {
                (Terminator::Call { .. } | Terminator::Return(_), _) => {
                    opaque.extend(args.iter().filter(is_handle).map(|it| it.inst().index()));
                    let results = block
                        .terminator
                        .merge()
                        .into_iter()
                        .flat_map(|it| &function[it].params);
                    opaque.extend(results.map(|it| it.index()));
                }
                (_, Some(target)) => {
                    let pairs = args.iter().zip(&function[target].params);
                    flows.extend(
                        pairs
                            .filter(|(arg, _)| is_handle(arg))
                            .map(|(&arg, to)| (arg, to.index())),
                    );
                }
                _ => {}
            }
        }
        for &(from, to) in &flows {
            if passes_handle(&function[from.inst()]) {
                sets.union(from.inst().index(), to);
            }
        }

        let mut webs = FxHashMap::<usize, Web>::default();
        for (from, to) in flows {
            let web = webs.entry(sets.find(to)).or_default();
            let source = &function[from.inst()];
            if let Some(choice) = Choice::of(function, from.inst()) {
                web.resources.insert(choice);
                web.is_non_uniform |= source.flags.contains(InstFlags::NON_UNIFORM);
            } else {
                web.is_opaque |= source.op != Op::Undef && !passes_handle(source);
            }
        }
        for node in opaque {
            webs.entry(sets.find(node)).or_default().is_opaque = true;
        }
        for node in non_uniform {
            webs.entry(sets.find(node)).or_default().is_non_uniform = true;
        }
        webs.retain(|_, web| !web.is_opaque && (1..=MOST_CHOICES).contains(&web.resources.len()));
        (!webs.is_empty()).then_some(Self {
            sets,
            first_variable,
            webs,
        })
    }

    /// The instructions that make the queries of all webs, and their flags.
    fn queries(&self) -> impl Iterator<Item = (InstId, u32)> {
        let choices = self.webs.values().flat_map(|web| &web.resources);
        choices.filter_map(|&choice| match choice {
            Choice::Query { made_by, flags } => Some((made_by, flags)),
            Choice::Resource { .. } => None,
        })
    }

    fn variable(&self, id: VariableId) -> usize {
        self.first_variable + id.index()
    }

    fn of_node(&self, node: usize) -> Option<&Web> {
        self.webs.get(&self.sets.find(node))
    }

    /// The web that an instruction's result belongs to.
    fn of_inst(&self, id: InstId) -> Option<&Web> {
        (id.index() < self.first_variable).then(|| self.of_node(id.index()))?
    }
}

/// For each instruction that uses handles of webs: their positions among its operands, and the webs.
type Users<'w> = FxHashMap<InstId, SmallVec<[(usize, &'w Web); 2]>>;

/// Makes integers of all handles in webs. That leaves their users with operands of the wrong type.
/// `variables` has the variable of integers that replaces each of handles.
fn encode<'w>(
    function: &mut Function,
    webs: &'w Webs,
    variables: &FxHashMap<VariableId, VariableId>,
) -> Users<'w> {
    let mut users = Users::default();
    for block in function.block_ids() {
        for position in 0..function[block].params.len() {
            let param = function[block].params[position];
            if webs.of_inst(param).is_some() {
                function[param].ty = Type::Int;
            }
        }
        let mut code = Vec::new();
        for id in std::mem::take(&mut function[block].insts) {
            let op = function[id].op;
            let web = match op {
                Op::Store { variable, .. } => webs.of_node(webs.variable(variable)),
                _ => webs.of_inst(id),
            };
            if let Some(web) = web {
                for position in 0..function.args(id).len() {
                    let arg = function.args(id)[position];
                    function.args_mut(id)[position] = encoded(function, &mut code, web, arg);
                }
                if function[id].ty == Type::Handle {
                    function[id].ty = Type::Int;
                }
                if let Op::Load { variable, .. } | Op::Store { variable, .. } = &mut function[id].op
                {
                    *variable = variables[variable];
                }
            } else {
                for (position, arg) in function.args(id).iter().enumerate() {
                    if arg.is_some()
                        && let Some(web) = webs.of_inst(arg.inst())
                    {
                        users.entry(id).or_default().push((position, web));
                    }
                }
            }
            code.push(id);
        }
        if let Some(target) = function[block].terminator.receiver() {
            for position in 0..function[block].terminator.args().len() {
                if let Some(web) = webs.of_inst(function[target].params[position]) {
                    let arg = function[block].terminator.args()[position];
                    function[block].terminator.args_mut()[position] =
                        encoded(function, &mut code, web, arg);
                }
            }
        }
        function[block].insts = code;
    }
    users
}

/// The integer for `value` if that is a source of `web`, and else `value`. Adds to `code`.
fn encoded(function: &mut Function, code: &mut Vec<InstId>, web: &Web, value: Value) -> Value {
    if value.is_none() || function.ty(value) != Type::Handle {
        return value;
    }
    let source = function[value.inst()];
    let Some(choice) = Choice::of(function, value.inst()) else {
        return match source.op {
            Op::Undef => function.add_constant(Type::Int, 0u32),
            _ => value,
        };
    };
    let index = function
        .args(value.inst())
        .first()
        .copied()
        .unwrap_or_default();
    let choice = web.resources.get_index_of(&choice);
    let choice = function.add_constant(Type::Int, choice.unwrap_or(0) as u32);
    if index.is_none() {
        return choice;
    }
    let choices = function.add_constant(Type::Int, web.choices());
    let mut result = index;
    for (op, operand) in [(Alu::IMul, choices), (Alu::IAdd, choice)] {
        let id = function.add(
            Inst::new(Op::Alu(op), Type::Int, 1, source.span),
            &[result, operand],
        );
        code.push(id);
        result = id.lane(0);
    }
    result
}

/// Gives the users their handles back.
struct Decoder<'u, 'w> {
    users: &'u Users<'w>,
    queries: Queries,
    current: InstId,
    variants: Variants,
}

/// The handle that the copy of a function has for each of [`Webs::queries`].
type Queries = BTreeMap<(InstId, u32), Value>;

impl Rewrite<'_> for Decoder<'_, '_> {
    fn begin(&mut self, builder: &mut Builder) {
        for (&(_, flags), handle) in &mut self.queries {
            *handle = builder.emit(Op::NewQuery(flags), Type::Handle, 1, &[])[0];
        }
    }

    fn enter(&mut self, id: InstId) {
        self.current = id;
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        if let Op::NewQuery(flags) = inst.op {
            return self
                .queries
                .get(&(self.current, flags))
                .map(|&handle| [handle; 4]);
        }
        let Some(handles) = self.users.get(&self.current) else {
            return self.variants.status(inst.op, args);
        };
        let mut args: SmallVec<[Value; 18]> = args.into();
        Some(emit_choices(
            &mut self.variants,
            builder,
            inst,
            &mut args,
            handles,
            &self.queries,
        ))
    }
}

/// The handle that `code` stands for, given that it has this `choice`.
fn decoded(builder: &mut Builder, web: &Web, choice: u32, code: Value, queries: &Queries) -> Value {
    let (resource, is_array) = match web.resources[choice as usize] {
        Choice::Resource { id, is_array } => (id, is_array),
        Choice::Query { made_by, flags } => return queries[&(made_by, flags)],
    };
    let index = match web.choices() {
        _ if !is_array => Value::NONE,
        1 => code,
        choices => formula!(builder, (UDiv code {choices})),
    };
    let flags = builder.flags;
    builder.flags = InstFlags::empty();
    builder
        .flags
        .set(InstFlags::NON_UNIFORM, is_array && web.is_non_uniform);
    let handle = builder.emit(Op::Resource(resource), Type::Handle, 1, &[index])[0];
    builder.flags = flags;
    handle
}

/// Emits `inst` for each choice of its `handles`, and gives its lanes.
fn emit_choices(
    variants: &mut Variants,
    builder: &mut Builder,
    inst: &Inst,
    args: &mut [Value],
    handles: &[(usize, &Web)],
    queries: &Queries,
) -> [Value; 4] {
    let Some((&(position, web), others)) = handles.split_first() else {
        return builder.emit(inst.op, inst.ty, inst.lanes(), args);
    };
    let code = args[position];
    let chosen = formula!(builder, (URem code {web.choices()}));
    let lanes = variants.branch_on(
        builder,
        chosen,
        web.choices(),
        inst,
        |variants, builder, choice| {
            args[position] = decoded(builder, web, choice, code, queries);
            emit_choices(variants, builder, inst, args, others, queries)
        },
    );
    args[position] = code;
    lanes
}
