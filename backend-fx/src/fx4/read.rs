//! Reads an `fx_4_0`, `fx_4_1` or `fx_5_0` binary.

use hlslc_dxbc::{Container, Damage, Tag};
use rustc_hash::FxHashMap;

use super::*;
use crate::bytes::{Budget, Cursor, DEEPEST_TYPE};

struct Reader<'a> {
    version: Version,
    data: Cursor<'a>,
    shaders: Vec<Vec<u8>>,
    shader_numbers: FxHashMap<u32, usize>,
}

impl Effect {
    /// Reads a binary.
    pub fn read(bytes: &[u8]) -> Result<Self, Damage> {
        let budget = Budget::for_size(bytes.len());
        let mut records = Cursor::new(bytes, 0, &budget);
        if Container::is_container(bytes) {
            let chunk = Container::parse(bytes)?
                .find(Tag::FX10)
                .ok_or_else(|| Damage::new(0, "not an effect"))?;
            records = Cursor::new(chunk.data, chunk.offset, &budget);
        }
        let [
            tag,
            buffers,
            _,
            objects,
            shared_buffers,
            _,
            shared_objects,
            techniques,
            data_size,
        ] = records.words()?;
        let version = [Version::Fx40, Version::Fx41, Version::Fx50]
            .into_iter()
            .find(|&known| known as u32 == tag);
        let version = version.ok_or_else(|| records.at(0).damage("unknown version of effect"))?;
        records.words::<10>()?;
        let [groups, _, interfaces, _, _] = if version == Version::Fx50 {
            records.words()?
        } else {
            [0; 5]
        };
        let data = records.part(data_size as usize)?;
        let mut reader = Reader {
            version,
            data,
            shaders: Vec::new(),
            shader_numbers: FxHashMap::default(),
        };

        let local = reader.variables(&mut records, buffers, objects, true)?;
        let interfaces = records.list(interfaces, |records| reader.interface(records))?;
        let shared = reader.variables(&mut records, shared_buffers, shared_objects, false)?;
        let groups = if version == Version::Fx50 {
            records.list(groups, |records| {
                let (name, count, annotations) = reader.heading(records)?;
                Ok(Group {
                    name,
                    annotations,
                    techniques: reader.techniques(records, count)?,
                })
            })?
        } else {
            vec![Group {
                techniques: reader.techniques(&mut records, techniques)?,
                ..Group::default()
            }]
        };
        Ok(Self {
            version,
            local,
            shared,
            interfaces,
            groups,
            shaders: reader.shaders,
        })
    }
}

fn scalar(number: u32, cursor: &Cursor<'_>) -> Result<Scalar, Damage> {
    let known = [Scalar::Float, Scalar::Int, Scalar::Uint, Scalar::Bool];
    known
        .into_iter()
        .find(|&known| known as u32 == number)
        .ok_or_else(|| cursor.damage("unknown type of number"))
}

impl Reader<'_> {
    fn string(&self, at: u32) -> Result<String, Damage> {
        self.data.at(at).text()
    }

    fn name(&self, at: u32) -> Result<Name, Damage> {
        self.string(at).map(Name::from)
    }

    fn strings(&self, records: &mut Cursor<'_>, ty: &Type) -> Result<Vec<String>, Damage> {
        records.list(ty.elements.max(1), |records| self.string(records.word()?))
    }

    fn ty(&self, at: u32, depth: u32) -> Result<Type, Damage> {
        let mut cursor = self.data.at(at);
        let [name, kind, elements, size, stride, packed_size] = cursor.words()?;
        let kind = match kind {
            _ if depth > DEEPEST_TYPE => return Err(cursor.damage("structs nest too deeply")),
            1 => {
                let bits = cursor.word()?;
                let layout = match (bits & 7, bits >> 14 & 1) {
                    (1, _) => Layout::Scalar,
                    (2, _) => Layout::Vector,
                    (_, 0) => Layout::RowMajor,
                    _ => Layout::ColumnMajor,
                };
                let (rows, columns) = ((bits >> 8 & 7) as u8, (bits >> 11 & 7) as u8);
                Kind::Numeric {
                    scalar: scalar(bits >> 3 & 31, &cursor)?,
                    layout,
                    rows,
                    columns,
                }
            }
            2 => Kind::Object(ObjectType(cursor.word()?)),
            3 => {
                let count = cursor.word()?;
                let members = cursor.list(count, |cursor| {
                    let [name, semantic, offset, ty] = cursor.words()?;
                    let (name, semantic) = (self.name(name)?, self.name(semantic)?);
                    Ok(Member {
                        name,
                        semantic,
                        offset,
                        ty: self.ty(ty, depth + 1)?,
                    })
                })?;
                let [base, count] = if self.version == Version::Fx50 {
                    cursor.words()?
                } else {
                    [0; 2]
                };
                let base = (base != 0)
                    .then(|| self.ty(base, depth + 1).map(Box::new))
                    .transpose()?;
                let interfaces = cursor.list(count, |cursor| self.ty(cursor.word()?, depth + 1))?;
                Kind::Struct {
                    members,
                    base,
                    interfaces,
                }
            }
            4 => Kind::Interface,
            _ => return Err(cursor.damage("unknown kind of type")),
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

    fn annotations(
        &self,
        records: &mut Cursor<'_>,
        present: bool,
    ) -> Result<Vec<Annotation>, Damage> {
        let count = if present { records.word()? } else { 0 };
        records.list(count, |records| {
            let (name, ty) = (self.name(records.word()?)?, self.ty(records.word()?, 0)?);
            let value = match ty.kind {
                Kind::Object(_) => AnnotationValue::Strings(self.strings(records, &ty)?),
                _ => AnnotationValue::Numbers(
                    self.data
                        .at(records.word()?)
                        .word_list(ty.packed_size / 4)?,
                ),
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

    fn constant(&self, records: &mut Cursor<'_>, local: bool) -> Result<Constant, Damage> {
        let mut declaration = self.declaration(records.words()?)?;
        let [offset, default, flags] = records.words()?;
        let default = (default != 0).then(|| {
            self.data
                .at(default)
                .word_list(declaration.ty.packed_size / 4)
        });
        declaration.annotations = self.annotations(records, local)?;
        Ok(Constant {
            declaration,
            offset,
            user_packed: flags & 4 != 0,
            default: default.transpose()?,
        })
    }

    fn variables(
        &mut self,
        records: &mut Cursor<'_>,
        buffers: u32,
        objects: u32,
        local: bool,
    ) -> Result<Variables, Damage> {
        let buffers = records.list(buffers, |records| {
            let [name, size, flags, count, register] = records.words()?;
            Ok(Buffer {
                name: self.name(name)?,
                size,
                is_texture: flags & 1 != 0,
                single: flags & 2 != 0,
                register: (register != u32::MAX).then_some(register),
                annotations: self.annotations(records, local)?,
                constants: records.list(count, |records| self.constant(records, local))?,
            })
        })?;
        let objects = records.list(objects, |records| {
            let mut declaration = self.declaration(records.words()?)?;
            records.word()?;
            let contents = if local {
                self.contents(records, &declaration.ty)?
            } else {
                Contents::None
            };
            declaration.annotations = self.annotations(records, local)?;
            Ok(Object {
                declaration,
                contents,
            })
        })?;
        Ok(Variables { buffers, objects })
    }

    fn contents(&mut self, records: &mut Cursor<'_>, ty: &Type) -> Result<Contents, Damage> {
        let Kind::Object(object) = ty.kind else {
            return Err(records.damage("an object has the type of a number"));
        };
        let count = ty.elements.max(1);
        Ok(if object == ObjectType::STRING {
            Contents::Strings(self.strings(records, ty)?)
        } else if object.is_state_block() {
            Contents::Blocks(records.list(count, |records| {
                records.word().and_then(|n| self.states(records, n))
            })?)
        } else if let Some(record) = object.shader_record() {
            Contents::Shaders(records.list(count, |records| self.shader(records, record))?)
        } else {
            Contents::None
        })
    }

    fn shader(&mut self, cursor: &mut Cursor<'_>, record: ShaderRecord) -> Result<Shader, Damage> {
        let mut shader = Shader::default();
        let at = cursor.word()?;
        shader.code = self.shader_numbers.get(&at).copied();
        if shader.code.is_none() {
            let code = self.data.at(at).sized_part()?.rest();
            if !code.is_empty() {
                shader.code = Some(*self.shader_numbers.entry(at).or_insert(self.shaders.len()));
                self.shaders.push(code.to_vec());
            }
        }
        for at in cursor.word_list(record.streams())? {
            shader
                .streams
                .push((at != 0).then(|| self.string(at)).transpose()?);
        }
        if record == ShaderRecord::Full {
            let [streams, rasterized_stream, count, bindings] = cursor.words()?;
            shader.streams.truncate(streams as usize);
            (shader.rasterized_stream, shader.bindings) =
                (rasterized_stream, self.instances(bindings, count)?);
        } else {
            shader.streams.retain(Option::is_some);
        }
        Ok(shader)
    }

    fn instances(&self, at: u32, count: u32) -> Result<Vec<Instance>, Damage> {
        self.data.at(at).list(count, |cursor| {
            let [name, element] = cursor.words()?;
            Ok(Instance {
                name: self.name(name)?,
                element: (element != u32::MAX).then_some(element),
            })
        })
    }

    fn interface(&self, records: &mut Cursor<'_>) -> Result<Interface, Damage> {
        let [name, ty, instances, _] = records.words()?;
        let mut declaration = self.declaration([name, ty, 0])?;
        declaration.annotations = self.annotations(records, true)?;
        let count = if instances == 0 {
            0
        } else {
            declaration.ty.elements.max(1)
        };
        Ok(Interface {
            declaration,
            instances: self.instances(instances, count)?,
        })
    }

    fn code(&self, at: u32) -> Result<Code, Damage> {
        Code::read_at(self.data.at(at).sized_part()?)
    }

    fn states(&mut self, records: &mut Cursor<'_>, count: u32) -> Result<Vec<State>, Damage> {
        records.list(count, |records| {
            let [operation, index, kind, at] = records.words()?;
            if operation as usize >= states::STATES.len() {
                return Err(records.damage(format!("unknown state {operation}")));
            }
            let mut value = self.data.at(at);
            let source = match kind {
                1 => Source::Constant(value.word().and_then(|count| {
                    value.list(count, |value| {
                        Ok((scalar(value.word()?, value)?, value.word()?))
                    })
                })?),
                2 => Source::Variable(self.name(at)?),
                3 => Source::Element {
                    array: self.name(value.word()?)?,
                    index: value.word()?,
                },
                4 => Source::ElementByVariable {
                    array: self.name(value.word()?)?,
                    index: self.name(value.word()?)?,
                },
                5 => Source::ElementByExpression {
                    array: self.name(value.word()?)?,
                    index: self.code(value.word()?)?,
                },
                6 => Source::Expression(self.code(at)?),
                7 => Source::Shader(self.shader(&mut value, ShaderRecord::Streaming)?),
                8 => Source::Shader(self.shader(&mut value, ShaderRecord::Full)?),
                _ => return Err(records.damage(format!("unknown kind of assignment, {kind}"))),
            };
            Ok(State {
                operation,
                index,
                source,
            })
        })
    }

    fn heading(&self, records: &mut Cursor<'_>) -> Result<(Name, u32, Vec<Annotation>), Damage> {
        let [name, count] = records.words()?;
        Ok((self.name(name)?, count, self.annotations(records, true)?))
    }

    fn techniques(
        &mut self,
        records: &mut Cursor<'_>,
        count: u32,
    ) -> Result<Vec<Technique>, Damage> {
        records.list(count, |records| {
            let (name, count, annotations) = self.heading(records)?;
            let passes = records.list(count, |records| {
                let (name, count, annotations) = self.heading(records)?;
                Ok(Pass {
                    name,
                    annotations,
                    states: self.states(records, count)?,
                })
            })?;
            Ok(Technique {
                name,
                annotations,
                passes,
            })
        })
    }
}
