//! Reads an `fx_2_0` binary.

use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, TypeClass};
use hlslc_dxbc::Damage;

use super::{Effect, NONE, Object, Parameter, Pass, Source, State, TAG, Technique, Type, Value};
use crate::bytes::{Budget, Cursor, DEEPEST_TYPE};
use crate::expression::Code;

impl Effect {
    /// Reads a binary.
    pub fn read(bytes: &[u8]) -> Result<Self, Damage> {
        let budget = Budget::for_size(bytes.len());
        let mut records = Cursor::new(bytes, 0, &budget);
        if records.word()? != TAG {
            return Err(Damage::new(0, "not an fx_2_0 effect"));
        }
        let data = Data(records.sized_part()?);
        let [parameters, techniques, _, _] = records.words()?;
        let parameters = records.list(parameters, |records| {
            let [ty, value, flags, annotations] = records.words()?;
            let annotations = data.annotations(records, annotations)?;
            Ok(Parameter {
                shared: flags & 1 != 0,
                annotations,
                ..data.parameter(ty, value, true)?
            })
        })?;
        let techniques = records.list(techniques, |records| {
            let [name, annotations, passes] = records.words()?;
            let annotations = data.annotations(records, annotations)?;
            let passes = records.list(passes, |records| {
                let [name, annotations, states] = records.words()?;
                let annotations = data.annotations(records, annotations)?;
                Ok(Pass {
                    name: data.name(name)?,
                    annotations,
                    states: data.states(records, states, true)?,
                })
            })?;
            Ok(Technique {
                name: data.name(name)?,
                annotations,
                passes,
            })
        })?;
        let mut effect = Self {
            parameters,
            techniques,
            shaders: Vec::new(),
        };
        let [objects, sources] = records.words()?;
        effect.read_objects(&mut records, objects)?;
        records.list(sources, |records| effect.read_source(records))?;
        Ok(effect)
    }

    /// Replaces each object's number, which was left in an [`Object::Shader`], with its contents.
    fn read_objects(&mut self, records: &mut Cursor<'_>, count: u32) -> Result<(), Damage> {
        let mut contents = records.list(count, |records| {
            let entry = (records.word()? as usize, records.sized_part()?);
            records.align();
            Ok(entry)
        })?;
        contents.sort_by_key(|entry| entry.0);
        let shaders = &mut self.shaders;
        let mut fill = |parameter: &mut Parameter| {
            let Value::Objects(objects) = &mut parameter.value else {
                return Ok(());
            };
            for object in objects {
                let found = contents.binary_search_by_key(&number_of(object), |entry| entry.0);
                *object = match found.map(|position| contents[position].1) {
                    Ok(mut data) if !data.rest().is_empty() && parameter.ty.is_shader() => {
                        shaders.push(data.bytes(data.rest().len())?.to_vec());
                        Object::Shader(shaders.len() - 1)
                    }
                    Ok(mut data) if !data.rest().is_empty() => Object::String(data.text()?),
                    _ => Object::Empty,
                };
            }
            Ok::<(), Damage>(())
        };
        for parameter in &mut self.parameters {
            fill(parameter)?;
            parameter.annotations.iter_mut().try_for_each(&mut fill)?;
        }
        for technique in &mut self.techniques {
            let of_passes = technique
                .passes
                .iter_mut()
                .flat_map(|pass| &mut pass.annotations);
            technique
                .annotations
                .iter_mut()
                .chain(of_passes)
                .try_for_each(&mut fill)?;
        }
        Ok(())
    }

    fn read_source(&mut self, records: &mut Cursor<'_>) -> Result<(), Damage> {
        let start = *records;
        let [technique, owner, element, position, usage] = records.words()?;
        let mut data = records.sized_part()?;
        records.align();
        let states = if technique == NONE {
            self.parameters
                .get_mut(owner as usize)
                .and_then(|parameter| match &mut parameter.value {
                    Value::Samplers(samplers) => {
                        samplers.get_mut(if element == NONE { 0 } else { element as usize })
                    }
                    _ => None,
                })
        } else {
            let passes = self
                .techniques
                .get_mut(technique as usize)
                .map(|technique| &mut technique.passes);
            passes
                .and_then(|passes| passes.get_mut(owner as usize))
                .map(|pass| &mut pass.states)
        };
        let state = states.and_then(|states| states.get_mut(position as usize));
        let state = state.ok_or_else(|| start.damage("data belongs to no state"))?;
        state.source = match usage {
            0 if data.rest().is_empty() => Source::Constant,
            0 if state.ty.is_shader() => {
                self.shaders.push(data.rest().to_vec());
                Source::Shader(self.shaders.len() - 1)
            }
            0 => Source::Expression(Code::read_at(data)?),
            1 => Source::Parameter(data.text()?),
            2 => Source::Selector {
                array: data.sized_part()?.text()?,
                index: Code::read_at(data)?,
            },
            _ => return Err(start.damage(format!("unknown kind of state data, {usage}"))),
        };
        Ok(())
    }
}

fn number_of(object: &Object) -> usize {
    if let Object::Shader(number) = object {
        *number
    } else {
        0
    }
}

/// The part that holds types, names and values.
struct Data<'a>(Cursor<'a>);

impl Data<'_> {
    fn name(&self, at: u32) -> Result<Name, Damage> {
        Ok(self.0.at(at).sized_part()?.text()?.into())
    }

    fn ty(&self, cursor: &mut Cursor<'_>, depth: u32) -> Result<Type, Damage> {
        let [base, class, name, semantic, elements] = cursor.words()?;
        let class = TypeClass::from_repr(class as u16)
            .filter(|&class| class as u16 <= TypeClass::Struct as u16);
        let class = class.ok_or_else(|| cursor.damage("unknown class of type"))?;
        let (name, semantic) = (self.name(name)?, self.name(semantic)?);
        let mut ty = Type {
            name,
            semantic,
            class,
            base: BaseType(base as u16),
            elements,
            ..Type::default()
        };
        match class {
            TypeClass::Object => {}
            TypeClass::Struct if depth == DEEPEST_TYPE => {
                return Err(cursor.damage("structs nest too deeply"));
            }
            TypeClass::Struct => {
                let count = cursor.word()?;
                ty.members = cursor.list(count, |cursor| self.ty(cursor, depth + 1))?;
            }
            _ => ty.extent = cursor.words()?,
        }
        Ok(ty)
    }

    fn parameter(&self, ty: u32, value: u32, may_be_sampler: bool) -> Result<Parameter, Damage> {
        let ty = self.ty(&mut self.0.at(ty), 0)?;
        let (mut cursor, count) = (self.0.at(value), ty.components());
        let value = match ty.class {
            TypeClass::Object if ty.is_sampler() && !may_be_sampler => {
                return Err(cursor.damage("misplaced sampler"));
            }
            TypeClass::Object if ty.is_sampler() => {
                Value::Samplers(cursor.list(count, |cursor| {
                    let count = cursor.word()?;
                    self.states(cursor, count, false)
                })?)
            }
            TypeClass::Object => Value::Objects(
                cursor.list(count, |cursor| Ok(Object::Shader(cursor.word()? as usize)))?,
            ),
            _ => Value::Numbers(cursor.word_list(count)?),
        };
        Ok(Parameter {
            ty,
            shared: false,
            annotations: Vec::new(),
            value,
        })
    }

    fn annotations(&self, records: &mut Cursor<'_>, count: u32) -> Result<Vec<Parameter>, Damage> {
        records.list(count, |records| {
            records
                .words()
                .and_then(|[ty, value]| self.parameter(ty, value, false))
        })
    }

    fn states(
        &self,
        records: &mut Cursor<'_>,
        count: u32,
        in_pass: bool,
    ) -> Result<Vec<State>, Damage> {
        records.list(count, |records| {
            let [operation, index, ty, value] = records.words()?;
            let Parameter { ty, mut value, .. } = self.parameter(ty, value, in_pass)?;
            if let Value::Objects(objects) = &mut value {
                objects.fill(Object::Empty);
            }
            Ok(State {
                operation,
                index,
                ty,
                value,
                source: Source::Constant,
            })
        })
    }
}
