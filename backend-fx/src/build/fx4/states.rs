//! The assignments of passes and state blocks.

use std::ops::Range;

use hlslc_common::{Diag, Flags, Reported};
use hlslc_hir::{self as hir, Access, ExprId, ExprKind, StateValue, TypeId};

use super::types;
use crate::build::values::{Reference, is_null, numbers, reference, unconverted};
use crate::build::{Builder, all};
use crate::fx2;
use crate::fx4::states::{self, Block, CALLS, Indices, STATES, StateInfo, Takes};
use crate::fx4::{Scalar, Source, State, Version};

const TARGETS: u32 = 8;

/// The states that one statement sets, each with its indices and value.
type Settings = Vec<(u32, Range<u32>, ExprId)>;

impl Builder<'_> {
    pub(super) fn states(
        &mut self,
        written: &[hir::State],
        block: Block,
    ) -> Result<Vec<State>, Reported> {
        let mut states: Vec<State> = Vec::with_capacity(written.len() + 3);
        all(written.iter().map(|state| {
            let settings = match &state.value {
                StateValue::Call(arguments) => self.call(state, arguments)?,
                &StateValue::Expr(id)
                | &StateValue::Angled(id)
                | &StateValue::Parenthesised(id) => self.assignment(state, id, block)?,
                StateValue::List(items) if items.len() == 1 => {
                    self.assignment(state, items[0], block)?
                }
                StateValue::List(_) => {
                    return Err(self.error(
                        state.span,
                        format!("the state '{}' takes no list", state.name),
                    ));
                }
            };
            for (operation, indices, id) in settings {
                let info = &STATES[operation as usize];
                let is_missing = operation == states::GENERATE_MIPS
                    || (operation >= states::HULL_SHADER && self.version() != Version::Fx50);
                if info.block != block || is_missing {
                    return Err(self.error(
                        state.span,
                        format!("'{}' cannot be set here in {}", info.name, self.profile),
                    ));
                }
                let source = self.source(id, info)?;
                states.retain(|earlier| {
                    earlier.operation != operation || !indices.contains(&earlier.index)
                });
                states.extend(indices.map(|index| State {
                    operation,
                    index,
                    source: source.clone(),
                }));
            }
            Ok(())
        }))?;
        Ok(states)
    }

    fn call(&mut self, state: &hir::State, arguments: &[ExprId]) -> Result<Settings, Reported> {
        let name = &*state.name;
        let problem = match (CALLS.iter().find(|call| call.0 == name), arguments) {
            (Some((_, sets)), _) if sets.len() == arguments.len() => {
                return Ok(sets
                    .iter()
                    .map(|&(argument, operation)| (operation, 0..1, arguments[argument]))
                    .collect());
            }
            // The loader binds the targets when it meets the first, so that comes last.
            (None, &[first, ref others @ .., depth])
                if name == "OMSetRenderTargets" && others.len() < TARGETS as usize =>
            {
                let others = (1..)
                    .zip(others)
                    .map(|(index, &id)| (states::RENDER_TARGET_VIEW, index..index + 1, id));
                let last = [
                    (states::DEPTH_STENCIL_VIEW, 0..1, depth),
                    (states::RENDER_TARGET_VIEW, 0..1, first),
                ];
                return Ok(others.chain(last).collect());
            }
            (None, _) if name != "OMSetRenderTargets" => "is not a function of effects",
            _ => "does not take this number of arguments",
        };
        Err(self
            .diagnostics
            .error(state.span, Diag::Syntax, format!("'{name}' {problem}")))
    }

    fn assignment(
        &mut self,
        state: &hir::State,
        id: ExprId,
        block: Block,
    ) -> Result<Settings, Reported> {
        let name = &*state.name;
        let Some((operation, info)) = states::find(name) else {
            let is_old = fx2::states::find(name)
                .is_some_and(|(_, old)| old.indices == fx2::states::Indices::Samplers);
            return match (
                is_old && block == Block::Sampler,
                self.flags.contains(Flags::BACKWARDS_COMPATIBLE),
            ) {
                (true, true) => Ok(Vec::new()),
                (true, false) => Err(self.error(
                    state.span,
                    format!("'{name}' is a state of Direct3D 9; /Gec ignores it"),
                )),
                _ => Err(self.error(
                    state.span,
                    format!("{} has no state '{name}'", self.profile),
                )),
            };
        };
        let indices = match info.indices {
            Indices::TargetsOrAll if self.version() == Version::Fx40 => Indices::None,
            indices => indices,
        };
        let problem = match (indices, state.index) {
            (Indices::None, None) => return Ok(vec![(operation, 0..1, id)]),
            (Indices::TargetsOrAll, None) => return Ok(vec![(operation, 0..TARGETS, id)]),
            (Indices::None, Some(_)) => "takes no index",
            (_, Some(index @ ..TARGETS)) => return Ok(vec![(operation, index..index + 1, id)]),
            _ => "needs an index from 0 to 7",
        };
        Err(self.error(state.span, format!("the state '{name}' {problem}")))
    }

    fn source(&mut self, id: ExprId, info: &StateInfo) -> Result<Source, Reported> {
        let source = match info.takes {
            _ if self.module[unconverted(self.module, id)].kind == ExprKind::Null
                && info.takes != Takes::Float4 =>
            {
                Source::Constant(vec![(Scalar::Int, 0)])
            }
            Takes::Texture | Takes::Object(_) => self.object_source(id, info)?,
            Takes::Float | Takes::Float4 => self.number_source(id, info, Scalar::Float)?,
            _ => self.number_source(id, info, Scalar::Uint)?,
        };
        let is_fixed = match source {
            Source::Variable(_) | Source::Element { .. } => info.takes == Takes::Texture,
            ref other => matches!(other, Source::Constant(_)),
        };
        if info.block != Block::Pass && !is_fixed {
            return Err(self.error(
                self.module[id].span,
                format!("in a state block, '{}' must be a constant", info.name),
            ));
        }
        Ok(source)
    }

    fn object_source(&mut self, id: ExprId, info: &StateInfo) -> Result<Source, Reported> {
        let module = self.module;
        if is_null(module, id) || module.constant(id) == Some(&[0]) {
            return Ok(Source::Constant(vec![(Scalar::Int, 0)]));
        }
        let given = module.ty(module[unconverted(module, id)].ty);
        let fits = match info.takes {
            Takes::Object(object) => {
                let wanted = hir::Type::Object(hir::Object::Effect(object));
                if let Some(stage) = types::object(wanted).and_then(|(_, ty)| types::stage(ty))
                    && let Some(shader) = self.inline_shader(id, stage)?
                {
                    return Ok(Source::Shader(shader));
                }
                given == wanted
            }
            _ => {
                matches!(given, hir::Type::Object(hir::Object::View(view)) if view.access == Access::Read)
            }
        };
        match reference(module, id).filter(|_| fits) {
            Some(reference) => self
                .check_model(&reference, id)
                .and_then(|()| self.referred(&reference)),
            None => {
                self.named_value(id, info.name, &|_| None)?;
                Err(self.error(
                    module[id].span,
                    format!("the state '{}' takes a variable of its own type", info.name),
                ))
            }
        }
    }

    fn referred(
        &mut self,
        &Reference { variable, index }: &Reference<'_>,
    ) -> Result<Source, Reported> {
        let (module, array) = (self.module, variable.name.clone());
        let Some(index) = index else {
            return Ok(Source::Variable(array));
        };
        if let Some(index) = self.constant_index(variable, index)? {
            return Ok(Source::Element { array, index });
        }
        Ok(match reference(module, index) {
            Some(Reference {
                variable,
                index: None,
            }) if variable.ty == TypeId::UINT => Source::ElementByVariable {
                array,
                index: variable.name.clone(),
            },
            _ => Source::ElementByExpression {
                array,
                index: self.code(index, Some((Scalar::Uint, 1)))?,
            },
        })
    }

    fn number_source(
        &mut self,
        id: ExprId,
        info: &StateInfo,
        wanted: Scalar,
    ) -> Result<Source, Reported> {
        let (module, span) = (self.module, self.module[id].span);
        let is_name = matches!(module[id].kind, ExprKind::Unresolved(_));
        let value_of = |name: &str| {
            info.names
                .iter()
                .find(|known| is_name && known.0.eq_ignore_ascii_case(name))
                .map(|known| known.1)
        };
        let named = self.named_value(id, info.name, &value_of)?;
        let count = if info.takes == Takes::Float4 { 4 } else { 1 };
        let constant = named
            .map(|value| vec![(Scalar::Int, value)])
            .or_else(|| numbers(module, id));
        // Only what is computed may be cut short or repeated.
        let fits =
            |given: u32| given == count || (constant.is_none() && (given == 1 || given > count));
        let Some(numeric) = module[id]
            .ty
            .numeric()
            .filter(|numeric| fits(numeric.components()))
        else {
            let wanted = if count == 1 {
                "one number"
            } else {
                "four numbers"
            };
            return Err(self.error(span, format!("the state '{}' takes {wanted}", info.name)));
        };
        if let Some(values) = constant {
            return Ok(Source::Constant(values));
        }
        let given = self.scalar(numeric.scalar, span)?;
        let is_as_stored = numeric.components() == count
            && !numeric.is_matrix()
            && (given == wanted || (given, wanted) == (Scalar::Int, Scalar::Uint));
        match reference(module, id)
            .filter(|_| is_as_stored)
            .map(|reference| self.referred(&reference))
            .transpose()?
        {
            // An element of an array of numbers is named by its first word.
            Some(Source::Element { array, index }) => Ok(Source::Element {
                array,
                index: index * 4,
            }),
            Some(source) => Ok(source),
            None => self.code(id, Some((wanted, count))).map(Source::Expression),
        }
    }
}
