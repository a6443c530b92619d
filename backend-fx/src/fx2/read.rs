//! Reads an `fx_2_0` binary.

use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, TypeClass};
use hlslc_dxbc::Damage;
use rustc_hash::FxHashMap;

use super::{
    DataKind, Effect, NONE, Object, Owner, Parameter, Pass, SHARED, Source, State, StateAddress,
    TAG, Technique, Type, Value,
};
use crate::bytes::{Budget, Cursor, DEEPEST_TYPE};
use crate::expression::Code;

/// The bytes of each string and shader, by the number of its object.
type Contents<'a> = FxHashMap<usize, Cursor<'a>>;

impl Effect {
    /// Reads a binary.
    pub fn read(bytes: &[u8]) -> Result<Self, Damage> {
        let budget = Budget::for_size(bytes.len());
        let mut records = Cursor::new(bytes, 0, &budget);
        if records.word()? != TAG {
            return Err(Damage::new(0, "not an fx_2_0 effect"));
        }
        let data = Data(records.sized_part()?);
        let [parameters, techniques, _blocks, _objects] = records.words()?;
        let mut effect = Self {
            parameters: records.list(parameters, |records| data.parameter(records))?,
            techniques: records.list(techniques, |records| data.technique(records))?,
            shaders: Vec::new(),
        };
        let [objects, sources] = records.words()?;
        effect.read_objects(&mut records, objects)?;
        records.list(sources, |records| effect.read_source(records))?;
        Ok(effect)
    }

    /// Reads the contents of `count` objects, and puts them into the parameters and annotations.
    fn read_objects(&mut self, records: &mut Cursor<'_>, count: u32) -> Result<(), Damage> {
        let mut contents = Contents::default();
        records.list(count, |records| {
            let number = records.word()? as usize;
            contents.insert(number, records.sized_part()?);
            records.align();
            Ok(())
        })?;
        let mut fill = |it: &mut Parameter| fill_objects(it, &contents, &mut self.shaders);
        for parameter in &mut self.parameters {
            fill(parameter)?;
            parameter.annotations.iter_mut().try_for_each(&mut fill)?;
        }
        for technique in &mut self.techniques {
            technique.annotations.iter_mut().try_for_each(&mut fill)?;
            for pass in &mut technique.passes {
                pass.annotations.iter_mut().try_for_each(&mut fill)?;
            }
        }
        Ok(())
    }

    /// Reads the data of one state that is not a constant.
    fn read_source(&mut self, records: &mut Cursor<'_>) -> Result<(), Damage> {
        let start = *records;
        let [technique, owner, element, position, kind] = records.words()?;
        let mut data = records.sized_part()?;
        records.align();
        let address = StateAddress {
            technique,
            owner,
            element,
            position,
        };
        let shader_number = self.shaders.len();
        let Some(state) = self.state_at(address) else {
            return Err(start.damage("data belongs to no state"));
        };
        state.source = match DataKind::from_repr(kind) {
            Some(DataKind::Code) if data.rest().is_empty() => Source::Constant,
            Some(DataKind::Code) if state.ty.is_shader() => Source::Shader(shader_number),
            Some(DataKind::Code) => Source::Expression(Code::read_at(data)?),
            Some(DataKind::Parameter) => Source::Parameter(data.text()?),
            Some(DataKind::Selector) => Source::Selector {
                array: data.sized_part()?.text()?,
                index: Code::read_at(data)?,
            },
            None => return Err(start.damage(format!("unknown kind of state data, {kind}"))),
        };
        if let Source::Shader(_) = state.source {
            self.shaders.push(data.rest().to_vec());
        }
        Ok(())
    }

    fn state_at(&mut self, address: StateAddress) -> Option<&mut State> {
        let owner = address.owner as usize;
        let states = if address.technique == NONE {
            let Value::Samplers(samplers) = &mut self.parameters.get_mut(owner)?.value else {
                return None;
            };
            let element = if address.element == NONE {
                0
            } else {
                address.element
            };
            samplers.get_mut(element as usize)?
        } else {
            let technique = self.techniques.get_mut(address.technique as usize)?;
            &mut technique.passes.get_mut(owner)?.states
        };
        states.get_mut(address.position as usize)
    }
}

/// Replaces the object numbers that [`Data::typed_value`] left in a parameter with their contents.
fn fill_objects(
    parameter: &mut Parameter,
    contents: &Contents<'_>,
    shaders: &mut Vec<Vec<u8>>,
) -> Result<(), Damage> {
    let Value::Objects(objects) = &mut parameter.value else {
        return Ok(());
    };
    for object in objects {
        let Object::Shader(number) = *object else {
            continue;
        };
        let found = contents.get(&number).filter(|data| !data.rest().is_empty());
        *object = match found.copied() {
            None => Object::Empty,
            Some(mut data) if parameter.ty.is_shader() => {
                shaders.push(data.bytes(data.rest().len())?.to_vec());
                Object::Shader(shaders.len() - 1)
            }
            Some(mut data) => Object::String(data.text()?),
        };
    }
    Ok(())
}

/// Whether a value may be a sampler. Refusing one within a sampler ends the reader's recursion.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Samplers {
    Allowed,
    Refused,
}

/// The part that holds types, names and values. Its methods read records that point into it.
struct Data<'a>(Cursor<'a>);

impl Data<'_> {
    fn parameter(&self, records: &mut Cursor<'_>) -> Result<Parameter, Damage> {
        let [ty, value, flags, annotations] = records.words()?;
        let annotations = self.annotations(records, annotations)?;
        let (ty, value) = self.typed_value(ty, value, Samplers::Allowed)?;
        Ok(Parameter {
            ty,
            shared: flags & SHARED != 0,
            annotations,
            value,
        })
    }

    fn technique(&self, records: &mut Cursor<'_>) -> Result<Technique, Damage> {
        let [name, annotations, passes] = records.words()?;
        Ok(Technique {
            annotations: self.annotations(records, annotations)?,
            passes: records.list(passes, |records| self.pass(records))?,
            name: self.name(name)?,
        })
    }

    fn pass(&self, records: &mut Cursor<'_>) -> Result<Pass, Damage> {
        let [name, annotations, states] = records.words()?;
        Ok(Pass {
            annotations: self.annotations(records, annotations)?,
            name: self.name(name)?,
            states: records.list(states, |records| self.state(records, Owner::Pass))?,
        })
    }

    fn annotations(&self, records: &mut Cursor<'_>, count: u32) -> Result<Vec<Parameter>, Damage> {
        records.list(count, |records| {
            let [ty, value] = records.words()?;
            let (ty, value) = self.typed_value(ty, value, Samplers::Refused)?;
            Ok(Parameter {
                ty,
                shared: false,
                annotations: Vec::new(),
                value,
            })
        })
    }

    fn state(&self, records: &mut Cursor<'_>, owner: Owner) -> Result<State, Damage> {
        let [operation, index, ty, value] = records.words()?;
        let samplers = match owner {
            Owner::Pass => Samplers::Allowed,
            Owner::Sampler => Samplers::Refused,
        };
        let (ty, mut value) = self.typed_value(ty, value, samplers)?;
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
    }

    fn name(&self, at: u32) -> Result<Name, Damage> {
        Ok(self.0.at(at).sized_part()?.text()?.into())
    }

    fn ty(&self, cursor: &mut Cursor<'_>, depth: u32) -> Result<Type, Damage> {
        let [base, class, name, semantic, elements] = cursor.words()?;
        let class = match TypeClass::from_repr(class as u16) {
            Some(class) if class as u16 <= TypeClass::Struct as u16 => class,
            _ => return Err(cursor.damage("unknown class of type")),
        };
        let mut ty = Type {
            name: self.name(name)?,
            semantic: self.name(semantic)?,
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
                ty.members = cursor.counted_list(|cursor| self.ty(cursor, depth + 1))?
            }
            _ => ty.extent = cursor.words()?,
        }
        Ok(ty)
    }

    /// The type and the value at two offsets. The contents of objects come later in the file, so
    /// for now each object is an [`Object::Shader`] that holds its number.
    fn typed_value(
        &self,
        type_at: u32,
        value_at: u32,
        samplers: Samplers,
    ) -> Result<(Type, Value), Damage> {
        let ty = self.ty(&mut self.0.at(type_at), 0)?;
        let mut cursor = self.0.at(value_at);
        let count = ty.components();
        let value = if ty.class != TypeClass::Object {
            Value::Numbers(cursor.word_list(count)?)
        } else if !ty.is_sampler() {
            let object = |cursor: &mut Cursor<'_>| Ok(Object::Shader(cursor.word()? as usize));
            Value::Objects(cursor.list(count, object)?)
        } else if samplers == Samplers::Allowed {
            let states = |cursor: &mut Cursor<'_>| {
                cursor.counted_list(|cursor| self.state(cursor, Owner::Sampler))
            };
            Value::Samplers(cursor.list(count, states)?)
        } else {
            return Err(cursor.damage("misplaced sampler"));
        };
        Ok((ty, value))
    }
}
