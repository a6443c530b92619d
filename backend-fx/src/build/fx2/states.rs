//! The assignments of passes and samplers.

use hlslc_common::reflection::{BaseType, TypeClass};
use hlslc_common::{Diag, Reported, Span};
use hlslc_hir::{self as hir, EffectObject, ExprId, ExprKind, StateValue};
use rustc_hash::FxHashSet;

use super::{extent, number_base, object_base};
use crate::build::values::{convert, element_type, is_null, numbers, reference, unconverted};
use crate::build::{Builder, all};
use crate::fx2::states::{self, Indices, StateInfo, Takes};
use crate::fx2::{Object, PIXEL_SHADER, SAMPLER_INDEX, Source, State, Type, VERTEX_SHADER, Value};
use crate::fx4::{self, Scalar};

/// The right side of a state, as a binary holds it.
type Assigned = (Type, Value, Source);

fn object_type(base: BaseType) -> Type {
    Type {
        class: TypeClass::Object,
        base,
        ..Type::default()
    }
}

fn constant(
    scalar: Scalar,
    class: TypeClass,
    extent: [u32; 2],
    values: &[(Scalar, u32)],
) -> Assigned {
    let words = values.iter().map(|&value| convert(value, scalar)).collect();
    (
        Type {
            class,
            base: number_base(scalar),
            extent,
            ..Type::default()
        },
        Value::Numbers(words),
        Source::Constant,
    )
}

fn word(value: u32) -> Assigned {
    constant(
        Scalar::Int,
        TypeClass::RowMajor,
        [1, 1],
        &[(Scalar::Int, value)],
    )
}

impl<'a> Builder<'a> {
    pub(super) fn legacy_states(
        &mut self,
        written: &[hir::State],
        in_pass: bool,
    ) -> Result<Vec<State>, Reported> {
        // FXC does not look at an assignment that a later one replaces, and real effects rely on that.
        let mut later = FxHashSet::default();
        let mut written: Vec<_> = written.iter().rev().collect();
        written.retain(|state| {
            state.name.eq_ignore_ascii_case("StateBlock")
                || later.insert((state.name.to_ascii_lowercase(), state.index))
        });
        let mut states = Vec::with_capacity(written.len());
        all(written.iter().rev().map(|state| {
            self.legacy_state(
                state,
                in_pass,
                &mut |operation, index, (ty, value, source)| {
                    states.push(State {
                        operation,
                        index,
                        ty,
                        value,
                        source,
                    });
                },
            )
        }))?;
        let mut later = FxHashSet::default();
        states.reverse();
        states.retain(|state| later.insert((state.operation, state.index)));
        states.reverse();
        Ok(states)
    }

    fn legacy_state(
        &mut self,
        state: &hir::State,
        in_pass: bool,
        set: &mut dyn FnMut(u32, u32, Assigned),
    ) -> Result<(), Reported> {
        let name = match &state.value {
            StateValue::Call(_) if matches!(&*state.name, "SetVertexShader" | "SetPixelShader") => {
                &state.name[3..]
            }
            _ => &state.name,
        };
        let (id, computed) = match &state.value {
            &StateValue::Expr(id) | &StateValue::Parenthesised(id) => (Some(id), false),
            &StateValue::Angled(id) => (Some(id), true),
            StateValue::Call(arguments) if arguments.len() == 1 && name != state.name => {
                (Some(arguments[0]), false)
            }
            StateValue::Call(_) => {
                return Err(self.error(state.span, format!("fx_2_0 has no function '{name}'")));
            }
            StateValue::List(_) => (None, false),
        };
        match id {
            Some(id) if name.eq_ignore_ascii_case("Filter") => {
                let index = self.legacy_index(state, Indices::Samplers, in_pass)?;
                let filters = (states::MAG_FILTER..).zip(self.filters(id, computed)?);
                filters.for_each(|(operation, filter)| set(operation, index, filter));
                return Ok(());
            }
            Some(id) if in_pass && name.eq_ignore_ascii_case("StateBlock") => {
                self.legacy_index(state, Indices::None, in_pass)?;
                let block = self.state_block(id)?;
                // A block counts for more than its states, which bounds the depth of this recursion too.
                self.spend(block.len() + 32, state.span)?;
                return all(block
                    .iter()
                    .map(|state| self.legacy_state(state, true, set)))
                .map(drop);
            }
            _ => {}
        }
        let fits = |&(operation, info): &(u32, &StateInfo)| {
            in_pass || (info.indices == Indices::Samplers && operation != states::SAMPLER)
        };
        let Some((operation, info)) = states::find(name).filter(fits) else {
            let place = if in_pass { "pass" } else { "sampler" };
            return Err(self.error(
                state.span,
                format!("a {place} has no state '{name}' in fx_2_0"),
            ));
        };
        let index = self.legacy_index(state, info.indices, in_pass)?;
        let is_object = info.takes.is_object();
        let assigned = match (id, &state.value) {
            (Some(id), _) if info.takes == Takes::Sampler && is_null(self.module, id) => {
                return Ok(());
            }
            (Some(id), _) if is_object => self.legacy_object(id, info)?,
            (Some(id), _) => self.legacy_number(id, info, computed)?,
            (None, StateValue::List(items)) if !is_object => {
                self.legacy_list(items, info, state.span)?
            }
            _ => {
                return Err(self.error(
                    state.span,
                    format!("the state '{name}' does not take a list"),
                ));
            }
        };
        set(operation, index, assigned);
        Ok(())
    }

    /// The states of the `stateblock` that `id` names. It was declared earlier, so blocks cannot form a circle.
    fn state_block(&mut self, id: ExprId) -> Result<&'a [hir::State], Reported> {
        let module = self.module;
        let value = match module[unconverted(module, id)].kind {
            ExprKind::Variable(variable) => {
                module[variable].initialiser.filter(|&earlier| earlier < id)
            }
            _ => Some(id),
        };
        let is_block = module.ty(module[id].ty)
            == hir::Type::Object(hir::Object::Effect(EffectObject::StateBlock));
        match value.map(|value| module[unconverted(module, value)].kind) {
            Some(ExprKind::States(block)) if is_block => Ok(&module[block].states),
            _ if is_null(module, id) => Ok(&[]),
            _ => Err(self.error(
                module[id].span,
                "the state 'StateBlock' takes a stateblock that has a value",
            )),
        }
    }

    /// `Filter` sets the filters for magnifying, minifying and mipmaps: all alike, or as a Direct3D 10 name says.
    fn filters(&mut self, id: ExprId, computed: bool) -> Result<[Assigned; 3], Reported> {
        let mut combined = fx4::states::FILTER.iter().filter(|&&(_, bits)| bits < 0x40);
        if let ExprKind::Unresolved(name) = self.module[id].kind
            && let Some((_, bits)) =
                combined.find(|known| known.0.eq_ignore_ascii_case(&self.module[name]))
        {
            return Ok([2, 4, 0].map(|bit| word(1 + (bits >> bit & 1))));
        }
        let each =
            self.legacy_number(id, &states::STATES[states::MAG_FILTER as usize], computed)?;
        Ok([each.clone(), each.clone(), each])
    }

    fn legacy_index(
        &mut self,
        state: &hir::State,
        indices: Indices,
        in_pass: bool,
    ) -> Result<u32, Reported> {
        let problem = match (indices, state.index) {
            (_, None) if !in_pass => return Ok(SAMPLER_INDEX),
            (Indices::None, None) => return Ok(0),
            (_, None) => "needs an index".to_owned(),
            (_, Some(_)) if indices == Indices::None || !in_pass => "takes no index".to_owned(),
            (Indices::Below(count), Some(index)) if index >= count => {
                format!("has no index above {}", count - 1)
            }
            (Indices::Samplers, Some(16..256 | 261..)) => {
                "has the indices 0 to 15 and 256 to 260".to_owned()
            }
            (_, Some(index)) => return Ok(index),
        };
        Err(self.error(state.span, format!("the state '{}' {problem}", state.name)))
    }

    fn legacy_object(&mut self, id: ExprId, info: &StateInfo) -> Result<Assigned, Reported> {
        let (module, span) = (self.module, self.module[id].span);
        let wanted = match info.takes {
            Takes::VertexShader => VERTEX_SHADER.0..=VERTEX_SHADER.0,
            Takes::PixelShader => PIXEL_SHADER.0..=PIXEL_SHADER.0,
            Takes::Texture => BaseType::TEXTURE.0..=BaseType::TEXTURE_CUBE.0,
            _ => BaseType::SAMPLER.0..=BaseType::SAMPLER_CUBE.0,
        };
        let placeholder = || Value::Objects(vec![Object::Empty]);
        let first = object_type(BaseType(*wanted.start()));
        if is_null(module, id) {
            return Ok(word(0));
        }
        if first.is_shader()
            && let Some(shader) = self.legacy_shader(id, first.base)?
        {
            return Ok((first, placeholder(), Source::Shader(shader)));
        }
        let base = object_base(module.ty(module[id].ty)).filter(|base| wanted.contains(&base.0));
        if let ExprKind::Select { .. } = module[id].kind {
            return Err(self.diagnostics.error(
                span,
                Diag::InvalidObjectUse,
                "a state cannot choose between objects: index an array of them",
            ));
        }
        let (Some(base), Some(reference)) = (base, reference(module, id)) else {
            self.named_value(id, info.name, &|_| None)?;
            return Err(self.error(
                span,
                format!("the state '{0}' takes a parameter of type {0}", info.name),
            ));
        };
        let name = &reference.variable.name;
        let source = match reference.index {
            None => Source::Parameter(name.to_string()),
            Some(_) if first.is_sampler() => {
                return Err(self.error(span, "a pass cannot set a sampler from an array"));
            }
            Some(index) => match self.constant_index(reference.variable, index)? {
                Some(element) => Source::Parameter(format!("{name}[{element}]")),
                None => Source::Selector {
                    array: name.to_string(),
                    index: self.code(index, None)?,
                },
            },
        };
        Ok((
            object_type(base),
            if first.is_sampler() {
                Value::Samplers(vec![Vec::new()])
            } else {
                placeholder()
            },
            source,
        ))
    }

    /// The kind of number and the class in which `info` stores a value, if it takes one of this kind and extent.
    fn legacy_form(
        &mut self,
        info: &StateInfo,
        given: Scalar,
        extent: [u32; 2],
        span: Span,
    ) -> Result<(Scalar, TypeClass), Reported> {
        let (is_scalar, is_floats) = (extent == [1, 1], given == Scalar::Float && extent[1] == 1);
        let wanted = match info.takes {
            Takes::Word if is_scalar || (is_floats && extent[0] == 4) => {
                return Ok((Scalar::Int, TypeClass::RowMajor));
            }
            Takes::Word => "one number or four floats",
            Takes::Float if !is_scalar => "one number",
            Takes::Vector if is_scalar && matches!(given, Scalar::Int | Scalar::Uint) => {
                return Ok((Scalar::Float, TypeClass::RowMajor));
            }
            Takes::Vector if !matches!(extent, [3 | 4, 1]) => {
                "three or four numbers, or one integer"
            }
            Takes::FloatConstants => return Ok((Scalar::Float, TypeClass::ColumnMajor)),
            Takes::IntConstants => return Ok((Scalar::Int, TypeClass::ColumnMajor)),
            Takes::BoolConstants => return Ok((Scalar::Bool, TypeClass::ColumnMajor)),
            _ => return Ok((Scalar::Float, TypeClass::RowMajor)),
        };
        Err(self.error(span, format!("the state '{}' takes {wanted}", info.name)))
    }

    fn legacy_list(
        &mut self,
        items: &[ExprId],
        info: &StateInfo,
        span: Span,
    ) -> Result<Assigned, Reported> {
        let values = items
            .iter()
            .map(|&item| numbers(self.module, item))
            .collect::<Option<Vec<_>>>();
        let values = values
            .ok_or_else(|| self.error(span, "the items of a state's list must be constants"))?
            .concat();
        let extent = [values.len() as u32, 1];
        let (scalar, class) = self.legacy_form(info, Scalar::Float, extent, span)?;
        Ok(constant(scalar, class, extent, &values))
    }

    /// A numeric value. One that is `computed` is stored as code even if it is a constant.
    fn legacy_number(
        &mut self,
        id: ExprId,
        info: &StateInfo,
        computed: bool,
    ) -> Result<Assigned, Reported> {
        let (module, span) = (self.module, self.module[id].span);
        if let Some(value) = self.named_value(id, info.name, &|name| info.value_of(name))? {
            let (scalar, class) = self.legacy_form(info, Scalar::Int, [1, 1], span)?;
            return Ok(constant(scalar, class, [1, 1], &[(Scalar::Int, value)]));
        }
        let (element, elements) = element_type(module, module[id].ty);
        let numeric = element
            .numeric()
            .ok_or_else(|| self.error(span, format!("the state '{}' takes numbers", info.name)))?;
        let (given, extent) = (self.scalar(numeric.scalar, span)?, extent(numeric));
        let (scalar, class) = self.legacy_form(info, given, extent, span)?;
        if let Some(mut values) = numbers(module, id).filter(|_| !computed) {
            // A loader reads only the first word, and FXC stores no more.
            if info.takes == Takes::Word {
                values[1..].fill((Scalar::Int, 0));
            }
            let (ty, value, source) = constant(scalar, class, extent, &values);
            return Ok((Type { elements, ..ty }, value, source));
        }
        let ty = Type {
            class,
            base: number_base(given),
            elements,
            extent,
            ..Type::default()
        };
        let zeros = Value::Numbers(vec![0; ty.components() as usize]);
        Ok((ty, zeros, Source::Expression(self.code(id, None)?)))
    }
}
