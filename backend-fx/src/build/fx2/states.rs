//! The assignments of an `fx_2_0` effect's passes and samplers.

use std::hash::Hash;

use hlslc_common::reflection::{BaseType, TypeClass};
use hlslc_common::{Diag, Reported, Span};
use hlslc_hir::{self as hir, EffectObject, ExprId, ExprKind, StateValue};
use rustc_hash::FxHashSet;

use super::types::{extent, number_base, object_base};
use crate::build::values::{element_type, is_null, numbers, reference, unconverted};
use crate::build::{Builder, collect_all};
use crate::fx2::states::{self, Indices, StateInfo, Takes};
use crate::fx2::{
    Object, Owner, PIXEL_SHADER, SAMPLER_INDEX, Source, State, Type, VERTEX_SHADER, Value,
};
use crate::fx4;
use crate::number::{Number, Scalar};

/// What a use of a `stateblock` counts for besides its states. This bounds the depth of nesting.
const PARTS_OF_A_BLOCK: usize = 32;

/// The right side of an assignment, as the source writes it.
#[derive(Clone, Copy)]
enum Written<'a> {
    Expression(ExprId, Evaluation),
    List(&'a [ExprId]),
}

/// Who computes an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evaluation {
    /// The compiler if it is a constant, and otherwise the loader.
    Earliest,
    /// The loader, even if it is a constant. Angle brackets ask for this.
    ByLoader,
}

/// The right side of an assignment, as a binary holds it.
#[derive(Clone)]
struct Stored {
    ty: Type,
    value: Value,
    source: Source,
}

/// The type in which a state stores numbers.
#[derive(Clone, Copy)]
struct Storage {
    scalar: Scalar,
    class: TypeClass,
}

impl Stored {
    fn constant(storage: Storage, extent: [u32; 2], numbers: &[Number]) -> Self {
        let words = numbers.iter().map(|it| it.bits_as(storage.scalar));
        Self {
            ty: Type {
                class: storage.class,
                base: number_base(storage.scalar),
                extent,
                ..Type::default()
            },
            value: Value::Numbers(words.collect()),
            source: Source::Constant,
        }
    }

    fn word(value: u32) -> Self {
        let storage = Storage {
            scalar: Scalar::Int,
            class: TypeClass::RowMajor,
        };
        Self::constant(storage, [1, 1], &[Number::int(value)])
    }

    /// An object that comes from `source`. Its value is only a placeholder.
    fn object(base: BaseType, source: Source) -> Self {
        let ty = Type {
            class: TypeClass::Object,
            base,
            ..Type::default()
        };
        let value = if ty.is_sampler() {
            Value::Samplers(vec![Vec::new()])
        } else {
            Value::Objects(vec![Object::Empty])
        };
        Self { ty, value, source }
    }

    fn into_state(self, operation: u32, index: u32) -> State {
        State {
            operation,
            index,
            ty: self.ty,
            value: self.value,
            source: self.source,
        }
    }
}

/// Removes each item that a later one with the same key replaces. One with no key always stays.
fn keep_last<T, K: Hash + Eq>(items: &mut Vec<T>, key: impl Fn(&T) -> Option<K>) {
    let mut later = FxHashSet::default();
    items.reverse();
    items.retain(|item| key(item).is_none_or(|key| later.insert(key)));
    items.reverse();
}

fn is_state_block(name: &str) -> bool {
    name.eq_ignore_ascii_case("StateBlock")
}

impl<'a> Builder<'a> {
    pub(super) fn legacy_states(
        &mut self,
        written: &[hir::State],
        owner: Owner,
    ) -> Result<Vec<State>, Reported> {
        // FXC does not check an assignment that a later one replaces. Real effects rely on that.
        let mut written: Vec<_> = written.iter().collect();
        keep_last(&mut written, |state| {
            (!is_state_block(&state.name)).then(|| (state.name.to_ascii_lowercase(), state.index))
        });
        let mut states = Vec::with_capacity(written.len());
        collect_all(
            written
                .iter()
                .map(|state| self.add_legacy_state(state, owner, &mut states)),
        )?;
        // A state block, `Filter` or another spelling may have set a state twice all the same.
        keep_last(&mut states, |state| Some((state.operation, state.index)));
        Ok(states)
    }

    /// Adds what one statement sets to `states`.
    fn add_legacy_state(
        &mut self,
        state: &hir::State,
        owner: Owner,
        states: &mut Vec<State>,
    ) -> Result<(), Reported> {
        let (name, written) = self.sides_of(state)?;
        if let Written::Expression(id, evaluation) = written {
            if name.eq_ignore_ascii_case("Filter") {
                let index = self.legacy_index(state, Indices::Samplers, owner)?;
                for (operation, filter) in (states::MAG_FILTER..).zip(self.filters(id, evaluation)?)
                {
                    states.push(filter.into_state(operation, index));
                }
                return Ok(());
            }
            if owner == Owner::Pass && is_state_block(name) {
                self.legacy_index(state, Indices::None, owner)?;
                let block = self.state_block(id)?;
                self.count_parts(block.len() + PARTS_OF_A_BLOCK, state.span)?;
                collect_all(
                    block
                        .iter()
                        .map(|inner| self.add_legacy_state(inner, owner, states)),
                )?;
                return Ok(());
            }
        }

        let (operation, info) = self.find_state(name, owner, state.span)?;
        let index = self.legacy_index(state, info.indices, owner)?;
        let stored = match written {
            Written::Expression(id, _)
                if info.takes == Takes::Sampler && is_null(self.module, id) =>
            {
                return Ok(());
            }
            Written::Expression(id, _) if info.takes.is_object() => self.legacy_object(id, info)?,
            Written::Expression(id, evaluation) => self.legacy_number(id, info, evaluation)?,
            Written::List(_) if info.takes.is_object() => {
                let message = format!("the state '{name}' does not take a list");
                return Err(self.error(state.span, message));
            }
            Written::List(items) => self.legacy_list(items, info, state.span)?,
        };
        states.push(stored.into_state(operation, index));
        Ok(())
    }

    /// The name and the value of a statement. `SetPixelShader(x)` means `PixelShader = x`.
    fn sides_of<'s>(&mut self, state: &'s hir::State) -> Result<(&'s str, Written<'s>), Reported> {
        let mut name = &*state.name;
        let written = match &state.value {
            &StateValue::Expr(id) | &StateValue::Parenthesised(id) => {
                Written::Expression(id, Evaluation::Earliest)
            }
            &StateValue::Angled(id) => Written::Expression(id, Evaluation::ByLoader),
            StateValue::List(items) => Written::List(items),
            StateValue::Call(arguments) => {
                let sets_shader = matches!(name, "SetVertexShader" | "SetPixelShader");
                if sets_shader {
                    name = name.trim_start_matches("Set");
                }
                if !sets_shader || arguments.len() != 1 {
                    return Err(self.error(state.span, format!("fx_2_0 has no function '{name}'")));
                }
                Written::Expression(arguments[0], Evaluation::Earliest)
            }
        };
        Ok((name, written))
    }

    /// The number and row of the state called `name`, which `owner` must have.
    fn find_state(
        &mut self,
        name: &str,
        owner: Owner,
        span: Span,
    ) -> Result<(u32, &'static StateInfo), Reported> {
        if let Some((operation, info)) = states::find(name) {
            let suits_sampler = info.indices == Indices::Samplers && operation != states::SAMPLER;
            if owner == Owner::Pass || suits_sampler {
                return Ok((operation, info));
            }
        }
        let owner: &str = owner.into();
        Err(self.error(span, format!("a {owner} has no state '{name}' in fx_2_0")))
    }

    /// The states of the `stateblock` that `id` names. It was declared earlier, so blocks cannot
    /// form a cycle.
    fn state_block(&mut self, id: ExprId) -> Result<&'a [hir::State], Reported> {
        const STATE_BLOCK: hir::Type =
            hir::Type::Object(hir::Object::Effect(EffectObject::StateBlock));
        let module = self.module;
        let value = match module[unconverted(module, id)].kind {
            ExprKind::Variable(variable) => {
                module[variable].initialiser.filter(|&earlier| earlier < id)
            }
            _ => Some(id),
        };
        if module.ty(module[id].ty) == STATE_BLOCK
            && let Some(value) = value
            && let ExprKind::States(block) = module[unconverted(module, value)].kind
        {
            return Ok(&module[block].states);
        }
        if is_null(module, id) {
            return Ok(&[]);
        }
        let message = "the state 'StateBlock' takes a stateblock that has a value";
        Err(self.error(module[id].span, message))
    }

    /// `Filter` sets the filters for magnifying, minifying and mipmaps: all alike, or as a Direct3D
    /// 10 name says.
    fn filters(&mut self, id: ExprId, evaluation: Evaluation) -> Result<[Stored; 3], Reported> {
        /// For each of the three, the bit of a `D3D10_FILTER` that makes it linear.
        const LINEAR_BITS: [u32; 3] = [0x04, 0x10, 0x01];
        /// The values from here on are anisotropic, or compare.
        const FIRST_SPECIAL: u32 = 0x40;
        const POINT: u32 = 1;
        const LINEAR: u32 = 2;

        if let ExprKind::Unresolved(name) = self.module[id].kind
            && let Some(bits) = states::look_up(fx4::states::FILTER, &self.module[name])
            && bits < FIRST_SPECIAL
        {
            return Ok(
                LINEAR_BITS.map(|bit| Stored::word(if bits & bit == 0 { POINT } else { LINEAR }))
            );
        }
        let info = &states::STATES[states::MAG_FILTER as usize];
        let each = self.legacy_number(id, info, evaluation)?;
        Ok([each.clone(), each.clone(), each])
    }

    /// The index that a binary stores for `state`, which has these `indices` in a pass.
    fn legacy_index(
        &mut self,
        state: &hir::State,
        indices: Indices,
        owner: Owner,
    ) -> Result<u32, Reported> {
        let takes_index = owner == Owner::Pass && indices != Indices::None;
        let problem = match (indices, state.index) {
            (_, None) if owner == Owner::Sampler => return Ok(SAMPLER_INDEX),
            (_, None) if !takes_index => return Ok(0),
            (_, None) => "needs an index".to_owned(),
            (_, Some(_)) if !takes_index => "takes no index".to_owned(),
            (Indices::Below(count), Some(index)) if index >= count => {
                format!("has no index above {}", count - 1)
            }
            // Those from 256 on are the displacement map and the vertex shader's samplers.
            (Indices::Samplers, Some(16..256 | 261..)) => {
                "has the indices 0 to 15 and 256 to 260".to_owned()
            }
            (_, Some(index)) => return Ok(index),
        };
        Err(self.error(state.span, format!("the state '{}' {problem}", state.name)))
    }

    /// The value of a state that takes a shader, a texture or a sampler.
    fn legacy_object(&mut self, id: ExprId, info: &StateInfo) -> Result<Stored, Reported> {
        let module = self.module;
        let span = module[id].span;
        if is_null(module, id) {
            return Ok(Stored::word(0));
        }
        let [first, last] = match info.takes {
            Takes::VertexShader => [VERTEX_SHADER; 2],
            Takes::PixelShader => [PIXEL_SHADER; 2],
            Takes::Texture => [BaseType::TEXTURE, BaseType::TEXTURE_CUBE],
            _ => [BaseType::SAMPLER, BaseType::SAMPLER_CUBE],
        };
        if matches!(info.takes, Takes::VertexShader | Takes::PixelShader)
            && let Some(shader) = self.legacy_shader(id, first)?
        {
            return Ok(Stored::object(first, Source::Shader(shader)));
        }
        if let ExprKind::Select { .. } = module[id].kind {
            let message = "a state cannot choose between objects: index an array of them";
            return Err(self
                .diagnostics
                .error(span, Diag::InvalidObjectUse, message));
        }

        let base = object_base(module.ty(module[id].ty));
        let base = base.filter(|base| (first.0..=last.0).contains(&base.0));
        let (Some(base), Some(reference)) = (base, reference(module, id)) else {
            self.check_declared(id, info.name)?;
            let message = format!("the state '{0}' takes a parameter of type {0}", info.name);
            return Err(self.error(span, message));
        };
        let name = &reference.variable.name;
        let source = match reference.index {
            None => Source::Parameter(name.to_string()),
            Some(_) if info.takes == Takes::Sampler => {
                return Err(self.error(span, "a pass cannot set a sampler from an array"));
            }
            Some(index) => match self.constant_index(reference.variable, index)? {
                Some(element) => Source::Parameter(format!("{name}[{element}]")),
                None => Source::Selector {
                    array: name.to_string(),
                    index: self.legacy_code(index)?,
                },
            },
        };
        Ok(Stored::object(base, source))
    }

    /// How the state `info` stores a value of the `given` type and this extent, if it takes one.
    fn storage(
        &mut self,
        info: &StateInfo,
        given: Scalar,
        extent: [u32; 2],
        span: Span,
    ) -> Result<Storage, Reported> {
        let is_scalar = extent == [1, 1];
        let is_float4 = given == Scalar::Float && extent == [4, 1];
        let is_integer = is_scalar && matches!(given, Scalar::Int | Scalar::Uint);
        let unmet = match info.takes {
            Takes::Word if !is_scalar && !is_float4 => Some("one number or four floats"),
            Takes::Float if !is_scalar => Some("one number"),
            Takes::Vector if !is_integer && !matches!(extent, [3 | 4, 1]) => {
                Some("three or four numbers, or one integer")
            }
            _ => None,
        };
        if let Some(wanted) = unmet {
            return Err(self.error(span, format!("the state '{}' takes {wanted}", info.name)));
        }
        let (scalar, class) = match info.takes {
            Takes::Word => (Scalar::Int, TypeClass::RowMajor),
            Takes::FloatConstants => (Scalar::Float, TypeClass::ColumnMajor),
            Takes::IntConstants => (Scalar::Int, TypeClass::ColumnMajor),
            Takes::BoolConstants => (Scalar::Bool, TypeClass::ColumnMajor),
            _ => (Scalar::Float, TypeClass::RowMajor),
        };
        Ok(Storage { scalar, class })
    }

    /// The value of `{ a, b, c }`.
    fn legacy_list(
        &mut self,
        items: &[ExprId],
        info: &StateInfo,
        span: Span,
    ) -> Result<Stored, Reported> {
        let mut values = Vec::new();
        for &item in items {
            let Some(numbers) = numbers(self.module, item) else {
                return Err(self.error(span, "the items of a state's list must be constants"));
            };
            values.extend(numbers);
        }
        let extent = [values.len() as u32, 1];
        let storage = self.storage(info, Scalar::Float, extent, span)?;
        Ok(Stored::constant(storage, extent, &values))
    }

    /// The value of a state that takes numbers.
    fn legacy_number(
        &mut self,
        id: ExprId,
        info: &StateInfo,
        evaluation: Evaluation,
    ) -> Result<Stored, Reported> {
        let module = self.module;
        let span = module[id].span;
        if let Some(value) = self.named_value(id, info.name, &|name| info.value_of(name))? {
            let storage = self.storage(info, Scalar::Int, [1, 1], span)?;
            return Ok(Stored::constant(storage, [1, 1], &[Number::int(value)]));
        }
        let (element, elements) = element_type(module, module[id].ty);
        let Some(numeric) = element.numeric() else {
            return Err(self.error(span, format!("the state '{}' takes numbers", info.name)));
        };
        let given = self.scalar(numeric.scalar, span)?;
        let extent = extent(numeric);
        let storage = self.storage(info, given, extent, span)?;

        if evaluation == Evaluation::Earliest
            && let Some(mut values) = numbers(module, id)
        {
            // A loader reads only the first word, and FXC stores no more.
            if info.takes == Takes::Word {
                values[1..].fill(Number::int(0));
            }
            let mut stored = Stored::constant(storage, extent, &values);
            stored.ty.elements = elements;
            return Ok(stored);
        }
        let ty = Type {
            class: storage.class,
            base: number_base(given),
            elements,
            extent,
            ..Type::default()
        };
        Ok(Stored {
            value: Value::Numbers(vec![0; ty.components() as usize]),
            source: Source::Expression(self.legacy_code(id)?),
            ty,
        })
    }
}
