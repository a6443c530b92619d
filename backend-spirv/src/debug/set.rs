//! The instructions of `NonSemantic.Shader.DebugInfo.100`, and what all units of a module share:
//! the sources and the types. Every operand of the set is an id, so its numbers are constants.

use hlslc_common::Span;
use hlslc_common::data_type::{DataScalar, DataType};
use hlslc_common::extent::Position;
use rustc_hash::FxHashMap;
use spirv::{Op, SourceLanguage};

use crate::data::Vectors;
use crate::encoder::{Encoder, Id, Scalar, pieces_of_text};

const NAME: &str = "NonSemantic.Shader.DebugInfo.100";
const VERSION: u32 = 1;
const DWARF_VERSION: u32 = 4;

/// The instructions that are written, without the `Debug` that starts each name.
#[derive(Clone, Copy)]
pub(super) enum Instruction {
    CompilationUnit = 1,
    TypeBasic = 2,
    TypeArray = 5,
    TypeVector = 6,
    TypeFunction = 8,
    TypeComposite = 10,
    TypeMember = 11,
    GlobalVariable = 18,
    Function = 20,
    Scope = 23,
    InlinedAt = 25,
    LocalVariable = 26,
    Value = 29,
    Expression = 31,
    Source = 35,
    FunctionDefinition = 101,
    SourceContinued = 102,
    Line = 103,
    NoLine = 104,
    EntryPoint = 107,
    TypeMatrix = 108,
}

// Flags.
pub(super) const PUBLIC: u32 = 3;
pub(super) const LOCAL: u32 = 4;
pub(super) const DEFINITION: u32 = 8;

/// The tag of a composite type.
const STRUCTURE: u32 = 1;

/// How the bits of a basic type are read.
enum Encoding {
    Boolean = 2,
    Float = 3,
    Signed = 4,
    Unsigned = 6,
}

struct File {
    source: Id,
    /// The length of each line, if the text is embedded.
    lines: Option<Vec<usize>>,
}

pub(super) struct Set {
    import: Id,
    pub void: Id,
    /// The compilation unit.
    pub unit: Id,
    /// By [`Span::file`].
    files: Vec<File>,
    types: FxHashMap<DataType, Id>,
}

fn bits_of(ty: &DataType) -> u32 {
    let element = if ty.is_struct() {
        let of_fields = ty.fields.iter().map(|field| bits_of(&field.ty));
        of_fields.sum()
    } else {
        u32::from(ty.rows * ty.columns) * ty.scalar.width().bytes() * u8::BITS
    };
    element.saturating_mul(ty.elements())
}

impl Set {
    /// `files` has the id of each file's name, and any text to embed. The main file comes first.
    pub fn new<'t>(out: &mut Encoder, files: impl Iterator<Item = (Id, Option<&'t str>)>) -> Self {
        let mut set = Self {
            import: out.non_semantic_set(NAME),
            void: out.shared_type(Op::TypeVoid, &[]),
            unit: 0,
            files: Vec::new(),
            types: FxHashMap::default(),
        };
        for (name, text) in files {
            let pieces = text.into_iter().flat_map(pieces_of_text);
            let pieces: Vec<Id> = pieces.map(|piece| out.long_string(piece)).collect();
            let (first, others) = pieces.split_at(pieces.len().min(1));
            let source = set.declare(out, Instruction::Source, &[&[name], first].concat());
            for &piece in others {
                set.declare(out, Instruction::SourceContinued, &[piece]);
            }
            let lines = text.map(|text| text.split('\n').map(str::len).collect());
            set.files.push(File { source, lines });
        }
        let [version, dwarf, language] =
            [VERSION, DWARF_VERSION, SourceLanguage::HLSL as u32].map(|it| out.uint(it));
        let operands = [version, dwarf, set.files[0].source, language];
        set.unit = set.declare(out, Instruction::CompilationUnit, &operands);
        set
    }

    /// Adds an instruction that stands outside functions.
    pub fn declare(&self, out: &mut Encoder, instruction: Instruction, operands: &[Id]) -> Id {
        let words = [&[self.import, instruction as u32], operands].concat();
        out.global(Op::ExtInst, self.void, &words)
    }

    /// Adds an instruction to the present block.
    pub fn emit(&self, out: &mut Encoder, instruction: Instruction, operands: &[Id]) {
        let words = [&[self.import, instruction as u32], operands].concat();
        out.typed(Op::ExtInst, self.void, &words);
    }

    pub fn entry_point(&self, out: &mut Encoder, function: Id, arguments: &str) {
        let compiler = out.string(concat!("hlslc ", env!("CARGO_PKG_VERSION")));
        let operands = [function, self.unit, compiler, out.string(arguments)];
        self.declare(out, Instruction::EntryPoint, &operands);
    }

    /// The source of a file, and a position in it. The validator wants that inside the embedded
    /// text, and after a `#line` it may not be. Then the column is 0, or there is no position.
    pub fn position(&self, file: u16, mut position: Position) -> Option<(Id, Position)> {
        let file = self.files.get(usize::from(file))?;
        let index = (position.line as usize).checked_sub(1)?;
        if let Some(lines) = &file.lines
            && usize::from(position.column) > *lines.get(index)?
        {
            position.column = 0;
        }
        Some((file.source, position))
    }

    /// The operands that say where something is declared: the source, the line and the column.
    pub fn place(
        &self,
        out: &mut Encoder,
        Span {
            file, line, column, ..
        }: Span,
    ) -> [Id; 3] {
        let found = self.position(file, Position { line, column });
        let (source, at) = found.unwrap_or((self.files[0].source, Position::default()));
        [source, out.uint(at.line), out.uint(at.column.into())]
    }

    pub fn type_of(&mut self, out: &mut Encoder, ty: &DataType) -> Id {
        if let Some(&known) = self.types.get(ty) {
            return known;
        }
        let id = if !ty.dimensions.is_empty() {
            let element = DataType {
                dimensions: Vec::new(),
                ..ty.clone()
            };
            let mut operands = vec![self.type_of(out, &element)];
            operands.extend(ty.dimensions.iter().map(|&length| out.uint(length)));
            self.declare(out, Instruction::TypeArray, &operands)
        } else if ty.is_struct() {
            self.struct_type(out, ty)
        } else {
            self.numeric_type(out, ty)
        };
        self.types.insert(ty.clone(), id);
        id
    }

    /// A matrix is a list of its rows, as the source indexes it.
    fn numeric_type(&mut self, out: &mut Encoder, ty: &DataType) -> Id {
        let part = |columns| DataType {
            scalar: ty.scalar,
            rows: 1,
            columns,
            ..DataType::default()
        };
        let Vectors { count, components } = Vectors::of(ty);
        if count > 1 {
            let row = self.type_of(out, &part(ty.columns));
            let is_column_major = out.constant(Scalar::Bool, 0);
            let operands = [row, out.uint(count), is_column_major];
            return self.declare(out, Instruction::TypeMatrix, &operands);
        }
        if components > 1 {
            let operands = [self.type_of(out, &part(1)), out.uint(components as u32)];
            return self.declare(out, Instruction::TypeVector, &operands);
        }
        let encoding = match ty.scalar {
            DataScalar::Bool => Encoding::Boolean,
            scalar if scalar.is_float() => Encoding::Float,
            scalar if scalar.is_signed() => Encoding::Signed,
            _ => Encoding::Unsigned,
        };
        let name = out.string(ty.scalar.into());
        let [bits, encoding, flags] = [bits_of(ty), encoding as u32, 0].map(|it| out.uint(it));
        self.declare(out, Instruction::TypeBasic, &[name, bits, encoding, flags])
    }

    /// No variable of a struct is in memory, so the offsets only give the order of its members.
    fn struct_type(&mut self, out: &mut Encoder, ty: &DataType) -> Id {
        let [source, line, column] = self.place(out, Span::default());
        let flags = out.uint(PUBLIC);
        let mut members = Vec::new();
        let mut end = 0;
        for field in &ty.fields {
            let name = out.string(&field.name);
            let member = self.type_of(out, &field.ty);
            let [offset, size] = [end, bits_of(&field.ty)].map(|bits| out.uint(bits));
            end += bits_of(&field.ty);
            let operands = [name, member, source, line, column, offset, size, flags];
            members.push(self.declare(out, Instruction::TypeMember, &operands));
        }
        let name = out.string(&ty.name);
        let [tag, size] = [STRUCTURE, end].map(|number| out.uint(number));
        let head = [
            name, tag, source, line, column, self.unit, name, size, flags,
        ];
        self.declare(
            out,
            Instruction::TypeComposite,
            &[&head[..], &members].concat(),
        )
    }
}
