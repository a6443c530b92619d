//! Makes the debug comment. It has no ranges: it only says which instructions compute a variable.

use std::collections::BTreeMap;

use hlslc_common::abilities::component_of;
use hlslc_common::data_type::{DataScalar, DataType};
use hlslc_common::reflection::{BaseType, Member, TypeInfo};
use hlslc_common::{Flags, Span};
use hlslc_vsir::debug::{DebugInfo, Held, Part, SourceVariableId, VariableKind};
use hlslc_vsir::{Allocation, ElementId, Function, InstId, Program};

use crate::debug_table::{DebugTable, DebugVariable, SourceLine, Write};

/// The instructions from `first` on, among those of the code, come from this.
struct Origin {
    first: usize,
    span: Span,
    inst: Option<InstId>,
}

/// What a writer notes about its code. It stays empty without `/Zi`.
pub(super) struct Origins {
    is_wanted: bool,
    origins: Vec<Origin>,
    /// How many definitions and declarations precede the code.
    pub prologue: usize,
    /// The instruction that declares each input.
    pub declarations: Vec<(ElementId, usize)>,
}

impl Origins {
    pub fn new(program: &Program) -> Self {
        Self {
            is_wanted: program.flags.contains(Flags::DEBUG),
            origins: Vec::new(),
            prologue: 0,
            declarations: Vec::new(),
        }
    }

    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    /// Says where the instructions come from that follow the first `written`.
    #[inline]
    pub fn note(&mut self, written: usize, span: Span, inst: Option<InstId>) {
        if self.is_wanted {
            let first = written;
            self.origins.push(Origin { first, span, inst });
        }
    }

    /// The table of a shader of `count` instructions.
    pub fn table(&self, program: &Program, function: &Function, count: usize) -> DebugTable {
        let mut lines = vec![None; self.prologue];
        // The last instruction of each of VSIR's, which is the one that gives its result.
        let mut results = BTreeMap::new();
        let mut line = None;
        let ends = self
            .origins
            .iter()
            .skip(1)
            .map(|it| self.prologue + it.first);
        for (&Origin { span, inst, .. }, end) in self.origins.iter().zip(ends.chain([count])) {
            if end == lines.len() {
                continue;
            }
            // What a pass has added with no span belongs to the instruction before it.
            if span.line != 0 && usize::from(span.file) < program.files.len() {
                line = Some(SourceLine {
                    file: span.file,
                    line: span.line,
                });
            }
            lines.resize(end, line);
            results.extend(inst.map(|id| (id, end - 1)));
        }
        lines.resize(count, line);
        let variables = |debug| self.variables(program, debug, function, &results);
        DebugTable {
            files: program.files.clone(),
            entry: function.name.clone(),
            lines,
            variables: program.debug.as_deref().map_or_else(Vec::new, variables),
        }
    }

    fn variables(
        &self,
        program: &Program,
        debug: &DebugInfo,
        function: &Function,
        results: &BTreeMap<InstId, usize>,
    ) -> Vec<DebugVariable> {
        let component_in = |allocation| match allocation {
            Allocation::None => None,
            Allocation::Temp { component, .. } => Some(component),
            Allocation::Output { element, lane } => {
                Some(component_of(&program.elements[element], lane))
            }
        };
        let mut writes = BTreeMap::<SourceVariableId, BTreeMap<usize, [Option<u16>; 4]>>::new();
        let mut add = |part: Part, instruction: usize, component: u8| {
            let write = writes.entry(part.variable).or_default().entry(instruction);
            write.or_default()[usize::from(component)].get_or_insert(part.component as u16);
        };
        let mut homes = vec![None; function.insts.len()];
        let mut bindings = Vec::new();
        for (id, block) in function.blocks.iter() {
            for inst in &block.insts {
                homes[inst.index()] = Some(id);
            }
            bindings.extend(block.bindings.iter().map(|binding| (id, binding)));
        }
        for (block, binding) in bindings {
            match binding.held {
                // An assignment in another block than its value's may never run.
                Held::Value(value) => {
                    if let Some(&instruction) = results.get(&value.inst())
                        && homes[value.inst().index()] == Some(block)
                        && let Some(component) = component_in(function.allocation(value))
                    {
                        add(binding.part, instruction, component);
                    }
                }
                // A declaration is named for the entry point's parameter, and not for its copies.
                Held::Input { element, lane, .. } => {
                    let variable = &debug.variables[binding.part.variable];
                    if variable.kind == VariableKind::Parameter
                        && variable.function == function.source
                        && let Some(found) = self.declarations.iter().find(|it| it.0 == element)
                    {
                        let component = component_of(&program.elements[element], lane);
                        add(binding.part, found.1, component);
                    }
                }
                Held::Output { element, lane } => {
                    let output = Allocation::Output { element, lane };
                    let component = component_of(&program.elements[element], lane);
                    for (id, &instruction) in results {
                        if id
                            .lanes()
                            .map(|it| function.allocation(it))
                            .contains(&output)
                        {
                            add(binding.part, instruction, component);
                        }
                    }
                }
                _ => {}
            }
        }
        let describe = |(id, writes): (_, BTreeMap<usize, _>)| {
            let variable = &debug.variables[id];
            let owner = variable.function.map(|id| debug.functions[id].name.clone());
            let write = |(instruction, components)| Write {
                instruction: instruction as u32,
                components,
            };
            DebugVariable {
                scope: owner.filter(|_| variable.kind == VariableKind::Parameter),
                name: variable.name.clone(),
                ty: type_info(&variable.ty),
                writes: writes.into_iter().map(write).collect(),
            }
        };
        // A listing shows the last variable of an instruction, which is best the one declared first.
        writes.into_iter().rev().map(describe).collect()
    }
}

fn type_info(ty: &DataType) -> TypeInfo {
    let members = ty.fields.iter().map(|field| Member {
        name: field.name.clone(),
        ty: type_info(&field.ty),
        offset: 0,
    });
    // A struct is one row of all its components.
    let (base, rows, columns) = match ty.scalar {
        _ if ty.is_struct() => (BaseType::VOID, 1, ty.components() / ty.elements().max(1)),
        DataScalar::Bool => (BaseType::BOOL, ty.rows, ty.columns.into()),
        scalar if scalar.is_float() => (BaseType::FLOAT, ty.rows, ty.columns.into()),
        _ => (BaseType::INT, ty.rows, ty.columns.into()),
    };
    TypeInfo {
        class: ty.class,
        base,
        rows: rows.into(),
        columns: columns as u16,
        elements: ty.elements(),
        members: members.collect(),
        ..TypeInfo::default()
    }
}
