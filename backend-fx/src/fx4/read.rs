//! Reads an `fx_4_0`, `fx_4_1` or `fx_5_0` binary.

use hlslc_dxbc::{Container, Damage, Tag};
use rustc_hash::FxHashMap;

use super::codes::{self, ABSENT, NumericWord, SourceCode, TypeCode};
use super::*;
use crate::bytes::{Budget, Cursor, DEEPEST_TYPE};

struct Reader<'a> {
    version: Version,
    /// The part that holds names, types, values and shaders.
    data: Cursor<'a>,
    shaders: Vec<Vec<u8>>,
    /// By offset in `data`, since several records may point to one shader.
    shader_numbers: FxHashMap<u32, usize>,
}

/// The counts at the start of a binary that a reader needs.
struct Header {
    version: Version,
    local: Counts,
    shared: Counts,
    techniques: u32,
    groups: u32,
    interfaces: u32,
    data_size: u32,
}

#[derive(Clone, Copy)]
struct Counts {
    buffers: u32,
    objects: u32,
}

/// The start of the record of a group, a technique or a pass.
struct Heading {
    name: Name,
    /// How many techniques, passes or states follow.
    count: u32,
    annotations: Vec<Annotation>,
}

impl Effect {
    /// Reads a binary.
    pub fn read(bytes: &[u8]) -> Result<Self, Damage> {
        let budget = Budget::for_size(bytes.len());
        let mut records = Cursor::new(bytes, 0, &budget);
        if Container::is_container(bytes) {
            let Some(chunk) = Container::parse(bytes)?.find(Tag::FX10) else {
                return Err(Damage::new(0, "not an effect"));
            };
            records = Cursor::new(chunk.data, chunk.offset, &budget);
        }
        let header = Header::read(&mut records)?;
        let mut reader = Reader {
            version: header.version,
            data: records.part(header.data_size as usize)?,
            shaders: Vec::new(),
            shader_numbers: FxHashMap::default(),
        };

        let local = reader.variables(&mut records, header.local, Scope::Local)?;
        let interfaces = records.list(header.interfaces, |records| reader.interface(records))?;
        let shared = reader.variables(&mut records, header.shared, Scope::Shared)?;
        let groups = if header.version == Version::Fx50 {
            records.list(header.groups, |records| reader.group(records))?
        } else {
            let techniques =
                records.list(header.techniques, |records| reader.technique(records))?;
            vec![Group {
                techniques,
                ..Group::default()
            }]
        };
        Ok(Self {
            version: header.version,
            local,
            shared,
            interfaces,
            groups,
            shaders: reader.shaders,
        })
    }
}

impl Header {
    fn read(records: &mut Cursor<'_>) -> Result<Self, Damage> {
        /// They tell a loader how many objects of each type to make room for.
        const OBJECT_COUNTS: usize = 10;
        let tag = records.word()?;
        let local = Counts::read(records)?;
        let shared = Counts::read(records)?;
        let [techniques, data_size] = records.words()?;
        let Some(version) = Version::from_repr(tag) else {
            return Err(records.at(0).damage("unknown version of effect"));
        };
        records.words::<OBJECT_COUNTS>()?;
        let [
            groups,
            _uavs,
            interfaces,
            _interface_elements,
            _class_elements,
        ] = if version == Version::Fx50 {
            records.words()?
        } else {
            [0; 5]
        };
        Ok(Self {
            version,
            local,
            shared,
            techniques,
            groups,
            interfaces,
            data_size,
        })
    }
}

impl Counts {
    fn read(records: &mut Cursor<'_>) -> Result<Self, Damage> {
        let [buffers, _constants, objects] = records.words()?;
        Ok(Self { buffers, objects })
    }
}

fn scalar(code: u32, cursor: &Cursor<'_>) -> Result<Scalar, Damage> {
    Scalar::from_repr(code).ok_or_else(|| cursor.damage("unknown type of number"))
}

fn number(cursor: &mut Cursor<'_>) -> Result<Number, Damage> {
    let scalar = scalar(cursor.word()?, cursor)?;
    Ok(Number::new(scalar, cursor.word()?))
}

impl Reader<'_> {
    fn string(&self, at: u32) -> Result<String, Damage> {
        self.data.at(at).text()
    }

    fn name(&self, at: u32) -> Result<Name, Damage> {
        self.string(at).map(Name::from)
    }

    fn strings(&self, records: &mut Cursor<'_>, ty: &Type) -> Result<Vec<String>, Damage> {
        records.list(ty.count(), |records| self.string(records.word()?))
    }

    /// The words of a value of `ty`.
    fn value(&self, at: u32, ty: &Type) -> Result<Vec<u32>, Damage> {
        self.data.at(at).word_list(ty.packed_size / 4)
    }

    /// The type at `at`, which `depth` structs enclose.
    fn ty(&self, at: u32, depth: u32) -> Result<Type, Damage> {
        let mut cursor = self.data.at(at);
        let [name, code, elements, size, stride, packed_size] = cursor.words()?;
        if depth > DEEPEST_TYPE {
            return Err(cursor.damage("structs nest too deeply"));
        }
        let kind = match TypeCode::from_repr(code) {
            Some(TypeCode::Numeric) => {
                let word = NumericWord::decode(cursor.word()?);
                Kind::Numeric {
                    scalar: scalar(word.scalar, &cursor)?,
                    layout: word.layout,
                    rows: word.rows,
                    columns: word.columns,
                }
            }
            Some(TypeCode::Object) => Kind::Object(ObjectType(cursor.word()?)),
            Some(TypeCode::Struct) => self.structure(&mut cursor, depth + 1)?,
            Some(TypeCode::Interface) => Kind::Interface,
            None => return Err(cursor.damage("unknown kind of type")),
        };
        Ok(Type {
            name: self.name(name)?,
            kind,
            elements,
            size,
            stride,
            packed_size,
        })
    }

    fn structure(&self, cursor: &mut Cursor<'_>, depth: u32) -> Result<Kind, Damage> {
        let members = cursor.counted_list(|cursor| {
            let [name, semantic, offset, ty] = cursor.words()?;
            Ok(Member {
                name: self.name(name)?,
                semantic: self.name(semantic)?,
                offset,
                ty: self.ty(ty, depth)?,
            })
        })?;
        let mut base = None;
        let mut interfaces = Vec::new();
        if self.version == Version::Fx50 {
            let at = cursor.word()?;
            if at != 0 {
                base = Some(Box::new(self.ty(at, depth)?));
            }
            interfaces = cursor.counted_list(|cursor| self.ty(cursor.word()?, depth))?;
        }
        Ok(Kind::Struct {
            members,
            base,
            interfaces,
        })
    }

    /// What is shared has no annotations, and no count of them either.
    fn annotations(
        &self,
        records: &mut Cursor<'_>,
        scope: Scope,
    ) -> Result<Vec<Annotation>, Damage> {
        if scope == Scope::Shared {
            return Ok(Vec::new());
        }
        records.counted_list(|records| {
            let name = self.name(records.word()?)?;
            let ty = self.ty(records.word()?, 0)?;
            let value = match ty.kind {
                Kind::Object(_) => AnnotationValue::Strings(self.strings(records, &ty)?),
                _ => AnnotationValue::Numbers(self.value(records.word()?, &ty)?),
            };
            Ok(Annotation { name, ty, value })
        })
    }

    fn declaration(&self, [name, ty, semantic]: [u32; 3]) -> Result<Declaration, Damage> {
        Ok(Declaration {
            name: self.name(name)?,
            ty: self.ty(ty, 0)?,
            semantic: self.name(semantic)?,
            annotations: vec![],
        })
    }

    fn constant(&self, records: &mut Cursor<'_>, scope: Scope) -> Result<Constant, Damage> {
        let mut declaration = self.declaration(records.words()?)?;
        let [offset, default, flags] = records.words()?;
        let default = match default {
            0 => None,
            at => Some(self.value(at, &declaration.ty)?),
        };
        declaration.annotations = self.annotations(records, scope)?;
        Ok(Constant {
            declaration,
            offset,
            user_packed: flags & codes::USER_PACKED != 0,
            default,
        })
    }

    fn variables(
        &mut self,
        records: &mut Cursor<'_>,
        counts: Counts,
        scope: Scope,
    ) -> Result<Variables, Damage> {
        Ok(Variables {
            buffers: records.list(counts.buffers, |records| self.buffer(records, scope))?,
            objects: records.list(counts.objects, |records| self.object(records, scope))?,
        })
    }

    fn buffer(&self, records: &mut Cursor<'_>, scope: Scope) -> Result<Buffer, Damage> {
        let [name, size, flags, count, register] = records.words()?;
        Ok(Buffer {
            name: self.name(name)?,
            size,
            is_texture: flags & codes::TEXTURE_BUFFER != 0,
            single: flags & codes::SINGLE_BUFFER != 0,
            register: (register != ABSENT).then_some(register),
            annotations: self.annotations(records, scope)?,
            constants: records.list(count, |records| self.constant(records, scope))?,
        })
    }

    fn object(&mut self, records: &mut Cursor<'_>, scope: Scope) -> Result<Object, Damage> {
        let mut declaration = self.declaration(records.words()?)?;
        let _register = records.word()?;
        let contents = match scope {
            Scope::Local => self.contents(records, &declaration.ty)?,
            Scope::Shared => Contents::None,
        };
        declaration.annotations = self.annotations(records, scope)?;
        Ok(Object {
            declaration,
            contents,
        })
    }

    fn contents(&mut self, records: &mut Cursor<'_>, ty: &Type) -> Result<Contents, Damage> {
        let Kind::Object(object) = ty.kind else {
            return Err(records.damage("an object has the type of a number"));
        };
        let count = ty.count();
        Ok(if object == ObjectType::STRING {
            Contents::Strings(self.strings(records, ty)?)
        } else if object.block().is_some() {
            let states = |records: &mut Cursor<'_>| records.counted_list(|it| self.state(it));
            Contents::Blocks(records.list(count, states)?)
        } else if let Some(record) = object.shader_record() {
            Contents::Shaders(records.list(count, |records| self.shader(records, record))?)
        } else {
            Contents::None
        })
    }

    fn shader(&mut self, cursor: &mut Cursor<'_>, record: ShaderRecord) -> Result<Shader, Damage> {
        let mut shader = Shader {
            code: self.shader_number(cursor.word()?)?,
            ..Shader::default()
        };
        for at in cursor.word_list(record.streams())? {
            let declaration = if at == 0 {
                None
            } else {
                Some(self.string(at)?)
            };
            shader.streams.push(declaration);
        }
        if record == ShaderRecord::Full {
            let [streams, rasterized_stream, count, bindings] = cursor.words()?;
            shader.streams.truncate(streams as usize);
            shader.rasterized_stream = rasterized_stream;
            shader.bindings = self.instances(bindings, count)?;
        } else {
            shader.streams.retain(Option::is_some);
        }
        Ok(shader)
    }

    /// The number of the bytecode at `at`; `None` if it is empty, which stands for `NULL`.
    fn shader_number(&mut self, at: u32) -> Result<Option<usize>, Damage> {
        if let Some(&known) = self.shader_numbers.get(&at) {
            return Ok(Some(known));
        }
        let bytecode = self.data.at(at).sized_part()?.rest();
        if bytecode.is_empty() {
            return Ok(None);
        }
        let number = self.shaders.len();
        self.shaders.push(bytecode.to_vec());
        self.shader_numbers.insert(at, number);
        Ok(Some(number))
    }

    fn instances(&self, at: u32, count: u32) -> Result<Vec<Instance>, Damage> {
        self.data.at(at).list(count, |cursor| {
            let [name, element] = cursor.words()?;
            Ok(Instance {
                name: self.name(name)?,
                element: (element != ABSENT).then_some(element),
            })
        })
    }

    fn interface(&self, records: &mut Cursor<'_>) -> Result<Interface, Damage> {
        let [name, ty, instances, _flags] = records.words()?;
        let mut declaration = self.declaration([name, ty, 0])?;
        declaration.annotations = self.annotations(records, Scope::Local)?;
        let count = if instances == 0 {
            0
        } else {
            declaration.ty.count()
        };
        Ok(Interface {
            declaration,
            instances: self.instances(instances, count)?,
        })
    }

    fn code(&self, at: u32) -> Result<Code, Damage> {
        Code::read_at(self.data.at(at).sized_part()?)
    }

    fn state(&mut self, records: &mut Cursor<'_>) -> Result<State, Damage> {
        let [operation, index, code, at] = records.words()?;
        if operation as usize >= states::STATES.len() {
            return Err(records.damage(format!("unknown state {operation}")));
        }
        let Some(code) = SourceCode::from_repr(code) else {
            return Err(records.damage(format!("unknown kind of assignment, {code}")));
        };
        Ok(State {
            operation,
            index,
            source: self.source(code, at)?,
        })
    }

    fn source(&mut self, code: SourceCode, at: u32) -> Result<Source, Damage> {
        let mut value = self.data.at(at);
        Ok(match code {
            SourceCode::Constant => Source::Constant(value.counted_list(number)?),
            SourceCode::Variable => Source::Variable(self.name(at)?),
            SourceCode::Element => Source::Element {
                array: self.name(value.word()?)?,
                index: value.word()?,
            },
            SourceCode::ElementByVariable => Source::ElementByVariable {
                array: self.name(value.word()?)?,
                index: self.name(value.word()?)?,
            },
            SourceCode::ElementByExpression => Source::ElementByExpression {
                array: self.name(value.word()?)?,
                index: self.code(value.word()?)?,
            },
            SourceCode::Expression => Source::Expression(self.code(at)?),
            SourceCode::StreamingShader => {
                Source::Shader(self.shader(&mut value, ShaderRecord::Streaming)?)
            }
            SourceCode::FullShader => Source::Shader(self.shader(&mut value, ShaderRecord::Full)?),
        })
    }

    fn heading(&self, records: &mut Cursor<'_>) -> Result<Heading, Damage> {
        let [name, count] = records.words()?;
        Ok(Heading {
            name: self.name(name)?,
            count,
            annotations: self.annotations(records, Scope::Local)?,
        })
    }

    fn group(&mut self, records: &mut Cursor<'_>) -> Result<Group, Damage> {
        let heading = self.heading(records)?;
        Ok(Group {
            name: heading.name,
            annotations: heading.annotations,
            techniques: records.list(heading.count, |records| self.technique(records))?,
        })
    }

    fn technique(&mut self, records: &mut Cursor<'_>) -> Result<Technique, Damage> {
        let heading = self.heading(records)?;
        Ok(Technique {
            name: heading.name,
            annotations: heading.annotations,
            passes: records.list(heading.count, |records| self.pass(records))?,
        })
    }

    fn pass(&mut self, records: &mut Cursor<'_>) -> Result<Pass, Damage> {
        let heading = self.heading(records)?;
        Ok(Pass {
            name: heading.name,
            annotations: heading.annotations,
            states: records.list(heading.count, |records| self.state(records))?,
        })
    }
}
