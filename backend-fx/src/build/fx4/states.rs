//! The assignments of passes and state blocks, from `fx_4_0` on.

use std::ops::Range;

use hlslc_common::{Diag, Flags, Reported};
use hlslc_hir::{self as hir, Access, ExprId, ExprKind, StateValue, TypeId};

use super::types;
use crate::build::values::{Reference, is_null, numbers, reference, unconverted};
use crate::build::{Builder, collect_all};
use crate::fx2;
use crate::fx4::states::{self, Block, CALLS, Indices, STATES, StateInfo, Takes};
use crate::fx4::{Source, State, Version};
use crate::number::{Number, Scalar};

const RENDER_TARGETS: u32 = 8;

/// One state that a statement sets.
struct Setting {
    operation: u32,
    indices: Range<u32>,
    value: ExprId,
}

impl Setting {
    fn new(operation: u32, index: u32, value: ExprId) -> Self {
        Self {
            operation,
            indices: index..index + 1,
            value,
        }
    }
}

fn null() -> Source {
    Source::Constant(vec![Number::int(0)])
}

impl Builder<'_> {
    pub(super) fn states(
        &mut self,
        written: &[hir::State],
        block: Block,
    ) -> Result<Vec<State>, Reported> {
        let mut states = Vec::with_capacity(written.len());
        collect_all(
            written
                .iter()
                .map(|state| self.add_state(state, block, &mut states)),
        )?;
        Ok(states)
    }

    /// Adds what one statement sets to `states`, in place of any earlier values.
    fn add_state(
        &mut self,
        state: &hir::State,
        block: Block,
        states: &mut Vec<State>,
    ) -> Result<(), Reported> {
        for Setting {
            operation,
            indices,
            value,
        } in self.settings(state, block)?
        {
            let info = &STATES[operation as usize];
            let is_missing = operation == states::GENERATE_MIPS
                || (operation >= states::HULL_SHADER && !self.is_fx5());
            if info.block != block || is_missing {
                let message = format!("'{}' cannot be set here in {}", info.name, self.profile);
                return Err(self.error(state.span, message));
            }
            let source = self.source(value, info)?;
            states.retain(|it| it.operation != operation || !indices.contains(&it.index));
            for index in indices {
                states.push(State {
                    operation,
                    index,
                    source: source.clone(),
                });
            }
        }
        Ok(())
    }

    fn settings(&mut self, state: &hir::State, block: Block) -> Result<Vec<Setting>, Reported> {
        let value = match &state.value {
            StateValue::Call(arguments) => return self.call(state, arguments),
            &StateValue::Expr(id) | &StateValue::Angled(id) | &StateValue::Parenthesised(id) => id,
            StateValue::List(items) if items.len() == 1 => items[0],
            StateValue::List(_) => {
                let message = format!("the state '{}' takes no list", state.name);
                return Err(self.error(state.span, message));
            }
        };
        let Some((operation, info)) = states::find(&state.name) else {
            self.check_is_ignored(state, block)?;
            return Ok(Vec::new());
        };
        let indices = self.indices(state, info)?;
        Ok(vec![Setting {
            operation,
            indices,
            value,
        }])
    }

    /// What a call such as `SetBlendState(state, factor, mask)` sets.
    fn call(&mut self, state: &hir::State, arguments: &[ExprId]) -> Result<Vec<Setting>, Reported> {
        const WRONG_COUNT: &str = "does not take this number of arguments";
        let name = &*state.name;
        let problem = if name == "OMSetRenderTargets" {
            match render_target_settings(arguments) {
                Some(settings) => return Ok(settings),
                None => WRONG_COUNT,
            }
        } else if let Some((_, sets)) = CALLS.iter().find(|(known, _)| *known == name) {
            if sets.len() == arguments.len() {
                let settings = sets
                    .iter()
                    .map(|&(argument, operation)| Setting::new(operation, 0, arguments[argument]));
                return Ok(settings.collect());
            }
            WRONG_COUNT
        } else {
            "is not a function of effects"
        };
        let message = format!("'{name}' {problem}");
        Err(self.diagnostics.error(state.span, Diag::Syntax, message))
    }

    /// An unknown state is an error, except for one of Direct3D 9's samplers under `/Gec`.
    fn check_is_ignored(&mut self, state: &hir::State, block: Block) -> Result<(), Reported> {
        let name = &*state.name;
        let is_legacy = block == Block::Sampler
            && fx2::states::find(name)
                .is_some_and(|(_, info)| info.indices == fx2::states::Indices::Samplers);
        let message = if !is_legacy {
            format!("{} has no state '{name}'", self.profile)
        } else if !self.flags.contains(Flags::BACKWARDS_COMPATIBLE) {
            format!("'{name}' is a state of Direct3D 9; /Gec ignores it")
        } else {
            return Ok(());
        };
        Err(self.error(state.span, message))
    }

    /// The indices of the state `info` that an assignment sets.
    fn indices(&mut self, state: &hir::State, info: &StateInfo) -> Result<Range<u32>, Reported> {
        let allowed = match info.indices {
            Indices::TargetsOrAll if self.version() == Version::Fx40 => Indices::None,
            indices => indices,
        };
        let problem = match (allowed, state.index) {
            (Indices::None, None) => return Ok(0..1),
            (Indices::TargetsOrAll, None) => return Ok(0..RENDER_TARGETS),
            (Indices::None, Some(_)) => "takes no index",
            (_, Some(index @ ..RENDER_TARGETS)) => return Ok(index..index + 1),
            _ => "needs an index from 0 to 7",
        };
        Err(self.error(state.span, format!("the state '{}' {problem}", state.name)))
    }

    /// Where the state `info` gets the value `id` from.
    fn source(&mut self, id: ExprId, info: &StateInfo) -> Result<Source, Reported> {
        let module = self.module;
        let is_null_keyword = module[unconverted(module, id)].kind == ExprKind::Null;
        let source = match info.takes {
            Takes::Float4 => self.number_source(id, info, Scalar::Float)?,
            _ if is_null_keyword => null(),
            Takes::Texture | Takes::Object(_) => self.object_source(id, info)?,
            Takes::Float => self.number_source(id, info, Scalar::Float)?,
            Takes::Bool | Takes::Byte | Takes::Uint => {
                self.number_source(id, info, Scalar::Uint)?
            }
        };
        let is_fixed = match source {
            Source::Constant(_) => true,
            Source::Variable(_) | Source::Element { .. } => info.takes == Takes::Texture,
            _ => false,
        };
        if info.block != Block::Pass && !is_fixed {
            let message = format!("in a state block, '{}' must be a constant", info.name);
            return Err(self.error(module[id].span, message));
        }
        Ok(source)
    }

    fn object_source(&mut self, id: ExprId, info: &StateInfo) -> Result<Source, Reported> {
        let module = self.module;
        let span = module[id].span;
        if is_null(module, id) || module.constant(id) == Some(&[0]) {
            return Ok(null());
        }
        let given = module.ty(module[unconverted(module, id)].ty);
        let has_right_type = if let Takes::Object(object) = info.takes {
            let wanted = hir::Type::Object(hir::Object::Effect(object));
            if let Some((_, ty)) = types::object(wanted)
                && let Some(stage) = types::stage(ty)
                && let Some(shader) = self.shader_for(id, stage)?
            {
                return Ok(Source::Shader(shader));
            }
            given == wanted
        } else {
            matches!(given, hir::Type::Object(hir::Object::View(it)) if it.access == Access::Read)
        };
        if has_right_type && let Some(reference) = reference(module, id) {
            self.check_model(&reference, span)?;
            return self.variable_source(&reference);
        }
        self.check_declared(id, info.name)?;
        let message = format!("the state '{}' takes a variable of its own type", info.name);
        Err(self.error(span, message))
    }

    /// The simplest source that names a variable or one of its elements.
    fn variable_source(&mut self, named: &Reference<'_>) -> Result<Source, Reported> {
        let array = named.variable.name.clone();
        let Some(index) = named.index else {
            return Ok(Source::Variable(array));
        };
        if let Some(index) = self.constant_index(named.variable, index)? {
            return Ok(Source::Element { array, index });
        }
        if let Some(Reference {
            variable,
            index: None,
        }) = reference(self.module, index)
            && variable.ty == TypeId::UINT
        {
            let index = variable.name.clone();
            return Ok(Source::ElementByVariable { array, index });
        }
        let index = self.typed_code(index, Scalar::Uint, 1)?;
        Ok(Source::ElementByExpression { array, index })
    }

    /// The source for a state whose numbers have the type `wanted`.
    fn number_source(
        &mut self,
        id: ExprId,
        info: &StateInfo,
        wanted: Scalar,
    ) -> Result<Source, Reported> {
        let module = self.module;
        let span = module[id].span;
        let constant = self.constant_value(id, info)?;
        let (count, description) = match info.takes {
            Takes::Float4 => (4, "four numbers"),
            _ => (1, "one number"),
        };
        // Only what is computed may be cut short or repeated.
        let fits = |given| given == count || (constant.is_none() && (given == 1 || given > count));
        let Some(numeric) = module[id].ty.numeric().filter(|it| fits(it.components())) else {
            let message = format!("the state '{}' takes {description}", info.name);
            return Err(self.error(span, message));
        };
        if let Some(values) = constant {
            return Ok(Source::Constant(values));
        }

        // The loader can copy from a variable that needs no conversion.
        let given = self.scalar(numeric.scalar, span)?;
        let has_same_bits = given == wanted || (given == Scalar::Int && wanted == Scalar::Uint);
        let has_same_shape = numeric.components() == count && !numeric.is_matrix();
        if has_same_bits
            && has_same_shape
            && let Some(reference) = reference(module, id)
        {
            let mut source = self.variable_source(&reference)?;
            // An element of an array of numbers is named by its first word.
            if let Source::Element { index, .. } = &mut source {
                *index *= 4;
            }
            return Ok(source);
        }
        Ok(Source::Expression(self.typed_code(id, wanted, count)?))
    }

    /// The numbers of `id`, if it is a constant or the name of one of the state's values.
    fn constant_value(
        &mut self,
        id: ExprId,
        info: &StateInfo,
    ) -> Result<Option<Vec<Number>>, Reported> {
        // Unlike in `fx_2_0`, a name must stand alone.
        let stands_alone = matches!(self.module[id].kind, ExprKind::Unresolved(_));
        let names = if stands_alone { info.names } else { &[] };
        let value_of = |name: &str| fx2::states::look_up(names, name);
        Ok(match self.named_value(id, info.name, &value_of)? {
            Some(value) => Some(vec![Number::int(value)]),
            None => numbers(self.module, id),
        })
    }
}

/// What `OMSetRenderTargets(first, others.., depth)` sets, if it has a right number of arguments.
fn render_target_settings(arguments: &[ExprId]) -> Option<Vec<Setting>> {
    let &[first, ref others @ .., depth] = arguments else {
        return None;
    };
    if others.len() >= RENDER_TARGETS as usize {
        return None;
    }
    let mut settings = Vec::with_capacity(arguments.len());
    for (index, &target) in (1..).zip(others) {
        settings.push(Setting::new(states::RENDER_TARGET_VIEW, index, target));
    }
    settings.push(Setting::new(states::DEPTH_STENCIL_VIEW, 0, depth));
    // The loader binds all targets when it meets the first, so that one comes last.
    settings.push(Setting::new(states::RENDER_TARGET_VIEW, 0, first));
    Some(settings)
}
