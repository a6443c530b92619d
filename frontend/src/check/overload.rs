//! Choosing among the overloads of a function.

use hlslc_common::Diag;
use hlslc_hir::{ExprId, FunctionId, Modifiers, Scalar, Type, TypeId, VariableId};

use super::Checker;
use crate::token::Token;

/// The sum of what each argument suffers. One conversion of a kind outweighs any number of the kinds before it.
type Cost = u128;

const SPREAD: Cost = 1;
const PROMOTED: Cost = 1 << 16;
const TO_SIGNED: Cost = 1 << 32;
const TO_UNSIGNED: Cost = 1 << 48;
const NARROWED: Cost = 1 << 64;
const WIDENED: Cost = 1 << 80;
const TRUNCATED: Cost = 1 << 96;

/// Which parameters a call supplies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Supplied {
    All,
    /// As in `compile`.
    Uniforms,
}

pub(super) enum Choice {
    One(FunctionId),
    Ambiguous,
    None,
}

/// FXC prices a conversion as two steps: up to the type in which both meet, and down from there.
fn scalar_cost(from: Scalar, to: Scalar) -> Cost {
    use Scalar::*;
    match (from, to) {
        _ if from == to => 0,
        (LiteralInt, Int | Uint) | (LiteralFloat, Half | Float | Double) => 0,
        (LiteralInt, Bool) => NARROWED,
        (LiteralInt, _) | (LiteralFloat, Min16Float | Min10Float) => WIDENED,
        (Half | Min16Float | Min10Float, Float)
        | (Half | Float | Min16Float | Min10Float, Double) => PROMOTED,
        (Min10Float, Min16Float)
        | (Min16Int | Min12Int, Int)
        | (Min12Int, Min16Int)
        | (Min16Uint, Uint) => PROMOTED,
        (Half, _) | (Min16Float | Min10Float, Half) => PROMOTED + NARROWED,
        _ if from.is_float() => NARROWED,
        (_, Half) => WIDENED + NARROWED,
        (Bool, _) | (Min16Int | Min12Int, Uint | Min16Uint) => WIDENED,
        _ if to.is_float() => WIDENED,
        (Int, Uint) => TO_UNSIGNED,
        (Int, Min16Uint) => TO_UNSIGNED + NARROWED,
        (Uint, Int) => TO_SIGNED,
        (Min16Uint, Int) => PROMOTED + TO_SIGNED,
        _ => NARROWED,
    }
}

impl Checker<'_> {
    pub(super) fn overloads(&self, last: FunctionId) -> impl Iterator<Item = FunctionId> + '_ {
        std::iter::successors(Some(last), |function| {
            self.previous_overload[function.index()]
        })
        .inspect(|&function| self.spend(2 + self.module[function].parameters.len()))
    }

    pub(super) fn supplied(
        &self,
        function: FunctionId,
        supplied: Supplied,
    ) -> impl Iterator<Item = VariableId> + Clone + '_ {
        let parameters = self.module[function].parameters.iter().copied();
        parameters.filter(move |&id| {
            supplied == Supplied::All || self.module[id].modifiers.contains(Modifiers::UNIFORM)
        })
    }

    fn takes_count(&self, function: FunctionId, count: usize, supplied: Supplied) -> bool {
        let parameters = self.supplied(function, supplied);
        parameters.clone().count() >= count
            && parameters
                .skip(count)
                .all(|id| self.module[id].initialiser.is_some())
    }

    pub(super) fn choose(
        &self,
        last: FunctionId,
        arguments: &[ExprId],
        supplied: Supplied,
    ) -> Choice {
        let (mut choice, mut least) = (Choice::None, Cost::MAX);
        for function in self
            .overloads(last)
            .filter(|&function| self.takes_count(function, arguments.len(), supplied))
        {
            let pairs = self.supplied(function, supplied).zip(arguments);
            match pairs
                .map(|(parameter, &argument)| self.passing_cost(parameter, argument))
                .sum()
            {
                Some(cost) if cost < least => (choice, least) = (Choice::One(function), cost),
                Some(cost) if cost == least => choice = Choice::Ambiguous,
                _ => {}
            }
        }
        choice
    }

    /// `None` if the argument cannot be passed.
    fn passing_cost(&self, parameter: VariableId, argument: ExprId) -> Option<Cost> {
        let (given, wanted, modifiers) = (
            self.ty(argument),
            self.module[parameter].ty,
            self.module[parameter].modifiers,
        );
        if given == wanted {
            return Some(0);
        }
        let inwards = if modifiers.contains(Modifiers::IN) {
            self.cost(given, wanted)?
        } else {
            0
        };
        if !modifiers.contains(Modifiers::OUT) {
            return Some(inwards);
        }
        let is_whole = self.module.components(given) == self.module.components(wanted)
            || self.is_descriptor(wanted);
        is_whole.then_some(inwards + self.cost(wanted, given)?)
    }

    fn cost(&self, from: TypeId, to: TypeId) -> Option<Cost> {
        self.conversion(from, to).is_implicit().then(|| {
            match (self.module.ty(from), self.module.ty(to)) {
                (Type::Numeric(from), Type::Numeric(to)) => {
                    let shape = match from.components().cmp(&to.components()) {
                        std::cmp::Ordering::Less => SPREAD,
                        std::cmp::Ordering::Equal => 0,
                        std::cmp::Ordering::Greater => TRUNCATED,
                    };
                    shape + scalar_cost(from.scalar, to.scalar)
                }
                (_, Type::Object(_) | Type::Interface(_)) => PROMOTED,
                _ => 0,
            }
        })
    }

    #[cold]
    pub(super) fn no_overload(
        &mut self,
        choice: Choice,
        last: FunctionId,
        name: Token,
        arguments: &[ExprId],
        supplied: Supplied,
    ) -> ExprId {
        if let Choice::Ambiguous = choice {
            let message = format!(
                "several overloads of '{}' suit these arguments equally",
                self.text(name)
            );
            return self.error(name.span, Diag::AmbiguousCall, message);
        }
        let nearest = self
            .overloads(last)
            .find(|&function| self.takes_count(function, arguments.len(), supplied));
        let refused = nearest.and_then(|function| {
            let mut pairs = self.supplied(function, supplied).zip(arguments);
            pairs.find(|&(parameter, &argument)| self.passing_cost(parameter, argument).is_none())
        });
        let Some((parameter, &argument)) = refused else {
            return self.no_match(self.text(name), arguments, name.span);
        };
        let (given, parameter) = (self.type_name(self.ty(argument)), &self.module[parameter]);
        let (wanted, called) = (self.type_name(parameter.ty), self.text(name));
        let message = format!(
            "'{given}' cannot be passed to '{called}' as '{wanted} {}'",
            parameter.name
        );
        self.error(self.span(argument), Diag::InvalidConversion, message)
    }
}
