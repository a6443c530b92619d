//! Describes the finished code in a PDB: the line and the inlined calls of each instruction, and the
//! registers of the source's variables.

use std::collections::BTreeMap;
use std::ops::Range;

use hlslc_common::data_type::{DataStep, DataType};
use hlslc_common::{Flags, InlinedAt, Name, Span, text};
use hlslc_pdb::{self as pdb, Pdb, Place, Register, Role, Scope, Storage};
use hlslc_vsir::debug::{
    DebugInfo, Location, Piece, Point, Residence, SourceVariable, VariableKind, locate,
};
use hlslc_vsir::{Function, FunctionId, Op, Program, VariableId};

use super::operands::{input_file, special_file};
use super::phase::Phase;
use crate::token::File;

const TOKEN_BYTES: usize = 4;

/// An instruction that runs.
pub(super) struct Mark {
    /// Its tokens among those of the code alone.
    pub tokens: Range<usize>,
    /// How many tokens of declarations precede it in the chunk.
    pub shift: usize,
    pub function: FunctionId,
    pub point: Point,
    pub span: Span,
}

impl Mark {
    fn bytes(&self) -> Range<u32> {
        let offset = |token| ((token + self.shift) * TOKEN_BYTES) as u32;
        offset(self.tokens.start)..offset(self.tokens.end)
    }
}

/// The code of a phase, which is a whole shader unless that is a hull shader.
struct PhaseCode<'a> {
    phase: &'a Phase,
    function: &'a Function,
    marks: Vec<&'a Mark>,
    /// The scope of each call. That of the phase's own function is under [`InlinedAt::NONE`].
    scopes: BTreeMap<InlinedAt, usize>,
    /// By mark: its innermost scope.
    innermost: Vec<usize>,
}

struct Describer<'a> {
    program: &'a Program,
    debug: &'a DebugInfo,
    pdb: Pdb,
    /// By scope: the runs of marks that are in it.
    runs: Vec<Vec<Range<usize>>>,
}

/// The PDB of a program whose code chunk has `token_count` tokens.
pub(super) fn describe(
    program: &Program,
    phases: &[Phase],
    marks: &[Mark],
    token_count: usize,
) -> Pdb {
    // A program that was read from text has only its spans.
    let none = DebugInfo::default();
    let debug = program.debug.as_deref().unwrap_or(&none);
    let end = (token_count * TOKEN_BYTES) as u32;
    let mut describer = Describer {
        program,
        debug,
        pdb: Pdb {
            code: marks.first().map_or(end, |mark| mark.bytes().start)..end,
            ..header(program, debug)
        },
        runs: Vec::new(),
    };
    describer.add_functions();
    for (id, phase) in program.roots().zip(phases) {
        let mut code = PhaseCode {
            phase,
            function: &program.functions[id],
            marks: marks.iter().filter(|mark| mark.function == id).collect(),
            scopes: BTreeMap::new(),
            innermost: Vec::new(),
        };
        describer.add_lines(&mut code);
        describer.add_variables(&code);
        describer.add_arrays(&code);
    }
    // The function bodies of one phase follow the code of the next.
    for scope in &mut describer.pdb.scopes {
        scope.lines.sort_by_key(|line| line.code.start);
    }
    describer.pdb
}

fn header(program: &Program, debug: &DebugInfo) -> Pdb {
    let compilation = &debug.compilation;
    let file = |name: &Name| pdb::File {
        name: name.clone(),
        text: compilation
            .text_of(name)
            .map(|it| text::to_bytes(it).into()),
    };
    let mut files: Vec<_> = program.files.iter().map(file).collect();
    if files.is_empty() {
        files.push(pdb::File::default());
    }
    // The shaders of an effect each have their own entry point.
    let entry = program.entry.filter(|_| program.is_in_effect);
    Pdb {
        compiler: super::container::CREATOR.into(),
        profile: program.profile.to_string(),
        entry: match entry {
            Some(id) => program.functions[id].name.to_string(),
            None => compilation.entry.clone(),
        },
        flags: program.flags.bits() as u32,
        defines: compilation.defines.clone(),
        files,
        ..Pdb::default()
    }
}

impl<'a> Describer<'a> {
    fn file_of(&self, span: Span) -> usize {
        usize::from(span.file).min(self.pdb.files.len() - 1)
    }

    fn add_functions(&mut self) {
        for (_, function) in self.debug.functions.iter() {
            let parameters = function.parameters.iter();
            self.pdb.functions.push(pdb::Function {
                name: function.name.clone(),
                file: self.file_of(function.span),
                line: function.span.line,
                result: function.result.clone(),
                parameters: parameters
                    .map(|&id| self.debug.variables[id].ty.clone())
                    .collect(),
            });
        }
    }

    fn add_scope(&mut self, function: usize, parent: usize) -> usize {
        self.runs.push(Vec::new());
        self.pdb.scopes.push(Scope {
            function,
            parent,
            ..Scope::default()
        });
        self.pdb.scopes.len() - 1
    }

    fn add_line(&mut self, scope: usize, position: usize, mark: &Mark, span: Span) {
        let line = pdb::Line {
            code: mark.bytes(),
            file: self.file_of(span),
            extents: self.debug.extents(span),
        };
        self.pdb.scopes[scope].lines.push(line);
        match self.runs[scope].last_mut() {
            Some(run) if run.end == position => run.end += 1,
            _ => self.runs[scope].push(position..position + 1),
        }
    }

    /// Makes the scopes of a phase. A PDB has one entry point, so as in FXC a later phase is a call
    /// in the first.
    fn add_lines(&mut self, code: &mut PhaseCode<'_>) {
        let source = code.function.source;
        let declared = source.map_or_else(Span::default, |id| self.debug.functions[id].span);
        let function = source.map_or(self.pdb.functions.len(), |id| id.index());
        if source.is_none() {
            self.pdb.functions.push(pdb::Function {
                name: code.function.name.clone(),
                ..pdb::Function::default()
            });
        }
        let root = self.add_scope(function, 0);
        code.scopes.insert(InlinedAt::NONE, root);

        let mut span = declared;
        for (position, &mark) in code.marks.iter().enumerate() {
            // What a pass has added with no span belongs to the instruction before it.
            if mark.span.line != 0 {
                span = mark.span;
            }
            if root != 0 {
                self.add_line(0, position, mark, declared);
            }
            let calls: Vec<_> = self.debug.calls(span).collect();
            let mut scope = root;
            for &(id, call) in calls.iter().rev() {
                self.add_line(scope, position, mark, call.span);
                let add = || self.add_scope(call.callee.index(), scope);
                scope = *code.scopes.entry(id).or_insert_with(add);
            }
            self.add_line(scope, position, mark, span);
            code.innermost.push(scope);
        }
    }

    /// The bytes of those of `instructions` that show the variables of `scope`. RenderDoc takes no
    /// notice of scopes, so a callee's variable would otherwise hide the caller's of the same name.
    /// They stay for the caller's next instruction, at which the last assignment can be seen.
    fn visible(
        &self,
        code: &PhaseCode<'_>,
        scope: usize,
        within: &Range<usize>,
    ) -> Vec<Range<u32>> {
        let runs = &self.runs[scope][..];
        // Optimised code mixes the instructions of neighbouring calls.
        let hull = runs.first().zip(runs.last()).map(|(a, b)| a.start..b.end);
        let runs = match self.program.flags.contains(Flags::SKIP_OPTIMISATION) {
            true => &runs[runs.partition_point(|run| run.end < within.start)..],
            false => hull.as_slice(),
        };
        let mut ranges = Vec::<Range<u32>>::new();
        for run in runs.iter().take_while(|run| run.start < within.end) {
            let returns = code.innermost.get(run.end) == Some(&self.pdb.scopes[scope].parent);
            let end = run.end + usize::from(returns);
            let positions = run.start.max(within.start)..end.min(within.end);
            let marks = code.marks.get(positions).unwrap_or_default();
            // Nearly always they are adjacent, which the first and the last cannot tell for sure
            // if there are function bodies.
            let is_adjacent = |a: &&Mark, b: &&Mark| a.bytes().end == b.bytes().start;
            let parts: Vec<&[&Mark]> = match self.program.linkage {
                Some(_) => marks.chunk_by(is_adjacent).collect(),
                None => marks.chunks(usize::MAX).collect(),
            };
            for part in parts {
                let bytes = part[0].bytes().start..part[part.len() - 1].bytes().end;
                match ranges.last_mut() {
                    Some(last) if last.end == bytes.start => last.end = bytes.end,
                    _ => ranges.push(bytes),
                }
            }
        }
        ranges
    }

    fn add_variables(&mut self, code: &PhaseCode<'_>) {
        let points: Vec<Point> = code.marks.iter().map(|mark| mark.point).collect();
        let is_declared = |location| register(self.program, code.phase, location).is_some();
        let residences = locate(self.debug, code.function, &points, &is_declared);
        let is_same_variable =
            |a: &Residence, b: &Residence| (a.owner, a.part.variable) == (b.owner, b.part.variable);
        for residences in residences.chunk_by(is_same_variable) {
            let Some(&scope) = code.scopes.get(&residences[0].owner) else {
                continue;
            };
            let mut places = Vec::new();
            for (residence, instructions) in whole_components(residences) {
                let Some(register) = register(self.program, code.phase, residence.location) else {
                    continue;
                };
                let component = residence.part.component;
                let ranges = self.visible(code, scope, &instructions).into_iter();
                places.extend(ranges.map(|code| Place {
                    component,
                    code,
                    register,
                }));
            }
            if !places.is_empty() {
                let source = &self.debug.variables[residences[0].part.variable];
                let variable = variable(source, Storage::Components(places));
                self.pdb.scopes[scope].variables.push(variable);
            }
        }
    }

    /// Adds the variables that are indexable temporaries, to each call of their function.
    fn add_arrays(&mut self, code: &PhaseCode<'_>) {
        let all = 0..code.marks.len();
        let stored = stored_lanes(code.function);
        for (number, &id) in (0..).zip(&code.phase.arrays) {
            let Some(((source, name, ty), lanes)) = self.array_in(id).zip(stored.get(&id)) else {
                continue;
            };
            for (&call, &scope) in &code.scopes {
                let is_owner = match source.function {
                    Some(function) => self.pdb.scopes[scope].function == function.index(),
                    None => call == InlinedAt::NONE,
                };
                if !is_owner {
                    continue;
                }
                let code = self.visible(code, scope, &all);
                let lanes = lanes.clone();
                let variable = pdb::Variable {
                    name: name.clone(),
                    ty: ty.clone(),
                    ..variable(
                        source,
                        Storage::Array {
                            code,
                            number,
                            lanes,
                        },
                    )
                };
                self.pdb.scopes[scope].variables.push(variable);
            }
        }
    }

    /// The variable that `id` is of, and a name and a type for its part. Each field of an array of
    /// structs is an array of its own.
    fn array_in(&self, id: VariableId) -> Option<(&'a SourceVariable, Name, DataType)> {
        let part = self.debug.memory.get(&id)?.first()?[0]?;
        let source = &self.debug.variables[part.variable];
        let path = source.ty.locate(part.component)?;
        let mut name = source.name.to_string();
        let mut dimensions = Vec::new();
        let mut ty = &source.ty;
        for step in path.steps {
            match step {
                DataStep::Element { length, .. } => dimensions.push(length),
                DataStep::Field(index) => {
                    let field = &ty.fields[index as usize];
                    name = format!("{name}.{}", field.name);
                    ty = &field.ty;
                }
            }
        }
        let ty = DataType {
            dimensions,
            ..ty.clone()
        };
        Some((source, name.into(), ty))
    }
}

/// By array: from the first to the last lane that `function` stores to. Stores to the lanes that
/// nothing reads have been removed.
fn stored_lanes(function: &Function) -> BTreeMap<VariableId, Range<u32>> {
    let mut stored = BTreeMap::new();
    for id in function.placed() {
        let Op::Store { variable, .. } = function[id].op else {
            continue;
        };
        for (lane, _) in (0..)
            .zip(&function.args(id)[1..])
            .filter(|(_, value)| value.is_some())
        {
            let lanes = stored.entry(variable).or_insert(lane..lane + 1);
            *lanes = lanes.start.min(lane)..lanes.end.max(lane + 1);
        }
    }
    stored
}

fn variable(source: &SourceVariable, storage: Storage) -> pdb::Variable {
    let (name, role) = match source.kind {
        VariableKind::Local | VariableKind::Global => (source.name.clone(), Role::Local),
        VariableKind::Parameter => (source.name.clone(), Role::Parameter),
        VariableKind::Result => (
            format!("<{} return value>", source.name).into(),
            Role::Result,
        ),
    };
    pdb::Variable {
        name,
        role,
        ty: source.ty.clone(),
        storage,
    }
}

/// The residences of one variable that hold a whole component, each with the instructions at which
/// it does. A double is whole while its high word follows its low word.
fn whole_components(residences: &[Residence]) -> Vec<(&Residence, Range<usize>)> {
    let mut whole = Vec::new();
    for pieces in residences.chunk_by(|a, b| a.part.component == b.part.component) {
        let of = |piece| pieces.iter().filter(move |it| it.part.piece == piece);
        whole.extend(of(Piece::Whole).map(|it| (it, it.instructions.clone())));
        for low in of(Piece::Low) {
            let Location::Temp {
                register,
                component: component @ (0 | 2),
            } = low.location
            else {
                continue;
            };
            let next = Location::Temp {
                register,
                component: component + 1,
            };
            for high in of(Piece::High).filter(|high| high.location == next) {
                let [a, b] = [&low.instructions, &high.instructions];
                whole.push((low, a.start.max(b.start)..a.end.min(b.end)));
            }
        }
    }
    whole
}

/// The register of a location, if the phase declares it.
fn register(program: &Program, phase: &Phase, location: Location) -> Option<Register> {
    let (id, lane, vertex, lanes_in_use) = match location {
        Location::Temp {
            register,
            component,
        } => {
            return Some(Register {
                file: File::Temp as u16,
                number: Some(register),
                component,
                vertex: None,
            });
        }
        Location::Output { element, lane } => (element, lane, None, &phase.written),
        Location::Input {
            element,
            vertex,
            lane,
        } => (element, lane, vertex, &phase.read),
    };
    if lanes_in_use.get(id.index())? >> lane & 1 == 0 {
        return None;
    }
    let element = &program.elements[id];
    let file = match (element.register, location) {
        (None, _) => special_file(element, phase.kind())?,
        (_, Location::Output { .. }) => File::Output,
        _ => input_file(program, element, phase.kind()).0,
    };
    Some(Register {
        file: file as u16,
        number: element.register,
        component: element.first_component + lane,
        vertex,
    })
}
