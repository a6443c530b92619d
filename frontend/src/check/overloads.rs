//! Sets of functions that share a name, and the choice among them.
//!
//! Each viable candidate gets a [`Cost`], and the one cheapest candidate wins.

use std::cmp::Ordering;

use hlslc_common::arithmetic::Width;
use hlslc_hir::{ExprId, FunctionId, Modifiers, Module, Scalar, Type, TypeId, VariableId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Budget, Builder, TemplateId};

/// The sum of the costs of converting each argument. Each kind of conversion counts in 16 bits of
/// its own, so one conversion of a kind outweighs any number of the cheaper kinds.
type Cost = u128;

/// From a scalar to a vector or a matrix.
const SPLAT: Cost = 1;
const PROMOTION: Cost = 1 << 16;
const TO_SIGNED: Cost = 1 << 32;
const TO_UNSIGNED: Cost = 1 << 48;
const NARROWING: Cost = 1 << 64;
/// To a higher class of types: from `bool` to an integer, or from either to a float.
const WIDENING: Cost = 1 << 80;
const TRUNCATION: Cost = 1 << 96;

/// Which parameters a call supplies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supplied {
    All,
    /// An effect's `compile` supplies only the `uniform` ones.
    Uniforms,
}

impl Supplied {
    /// Those parameters of `function`, in order.
    #[inline]
    pub fn parameters(
        self,
        module: &Module,
        function: FunctionId,
    ) -> impl Iterator<Item = VariableId> + Clone {
        let is_supplied = move |&id: &VariableId| {
            self == Self::All || module[id].modifiers.contains(Modifiers::UNIFORM)
        };
        module[function]
            .parameters
            .iter()
            .copied()
            .filter(is_supplied)
    }

    /// Whether `function` can be called with `count` arguments.
    fn takes_count(self, module: &Module, function: FunctionId, count: usize) -> bool {
        let parameters = self.parameters(module, function);
        let has_default = |id: VariableId| module[id].initialiser.is_some();
        parameters.clone().count() >= count && parameters.skip(count).all(has_default)
    }
}

/// Why no overload was chosen.
pub enum Failure {
    /// Several are the cheapest.
    Ambiguous,
    /// None takes this number of arguments.
    Count,
    /// None takes these types. The last one that takes their number refuses this argument.
    Type {
        parameter: VariableId,
        argument: ExprId,
    },
}

/// A member of a list of overloads.
#[derive(Clone, Copy)]
pub enum Overload {
    Function(FunctionId),
    Template(TemplateId),
    /// The list that starts here, which a `using` brings in from another scope.
    Used(FunctionId),
}

impl Overload {
    pub fn template(self) -> Option<TemplateId> {
        match self {
            Self::Template(id) => Some(id),
            _ => None,
        }
    }
}

/// The overloads of a name form a list, from the last that was declared to the first. A scope binds
/// the name to the last.
pub struct Overloads<'a> {
    /// By function: the overload that was declared before it.
    previous: Vec<Option<FunctionId>>,
    /// The functions that only hold a place in a list, and what for.
    placeholders: FxHashMap<FunctionId, Overload>,
    /// The functions that only blocks have declared so far.
    pub(super) undefined_locals: Vec<FunctionId>,
    budget: &'a Budget,
}

impl<'a> Overloads<'a> {
    pub fn new(tokens: usize, budget: &'a Budget) -> Self {
        Self {
            previous: Vec::with_capacity(tokens / 64),
            placeholders: FxHashMap::default(),
            undefined_locals: Vec::new(),
            budget,
        }
    }

    /// Puts a new function at the head of the list that starts at `previous`.
    pub fn add(&mut self, function: FunctionId, previous: Option<FunctionId>) {
        debug_assert_eq!(function.index(), self.previous.len());
        self.previous.push(previous);
    }

    /// Makes a function that has been added stand for `overload`.
    pub fn stand_for(&mut self, placeholder: FunctionId, overload: Overload) {
        self.placeholders.insert(placeholder, overload);
    }

    /// The rest of the list that starts at `last`, without all but the first `count` functions of
    /// the module.
    pub fn among_first(&self, last: FunctionId, count: usize) -> Option<FunctionId> {
        std::iter::successors(Some(last), |function| self.previous[function.index()])
            .inspect(|_| self.budget.spend(1))
            .find(|function| function.index() < count)
    }

    /// The functions and templates of the list that starts at `last`, and of those that it uses.
    pub fn all(&self, last: FunctionId) -> SmallVec<[Overload; 8]> {
        let mut found = SmallVec::new();
        let mut rests: SmallVec<[FunctionId; 2]> = smallvec![last];
        while let Some(function) = rests.pop().filter(|_| !self.budget.is_exhausted()) {
            self.budget.spend(8);
            rests.extend(self.previous[function.index()]);
            match self.placeholders.get(&function) {
                Some(&Overload::Used(list)) => rests.push(list),
                Some(&other) => found.push(other),
                None => found.push(Overload::Function(function)),
            }
        }
        found
    }

    /// The functions of the list that starts at `last`.
    pub fn candidates(
        &self,
        module: &Module,
        last: FunctionId,
    ) -> impl Iterator<Item = FunctionId> {
        std::iter::successors(Some(last), |function| self.previous[function.index()])
            .inspect(|&function| self.budget.spend(2 + module[function].parameters.len()))
            .filter_map(|function| match self.placeholders.get(&function) {
                None => Some(function),
                Some(&Overload::Function(actual)) => Some(actual),
                Some(_) => None,
            })
    }

    /// Chooses the function to call with `arguments`, from the list that starts at `last`.
    pub fn resolve(
        &self,
        builder: &Builder,
        last: FunctionId,
        arguments: &[ExprId],
        supplied: Supplied,
    ) -> Result<FunctionId, Failure> {
        Self::cheapest(
            builder,
            self.candidates(&builder.module, last),
            arguments,
            supplied,
        )
    }

    /// Chooses the function to call with `arguments`, among `candidates`.
    pub fn cheapest(
        builder: &Builder,
        candidates: impl Iterator<Item = FunctionId>,
        arguments: &[ExprId],
        supplied: Supplied,
    ) -> Result<FunctionId, Failure> {
        let module = &builder.module;
        let mut choice = Err(Failure::Count);
        let mut least = Cost::MAX;
        for function in candidates {
            if !supplied.takes_count(module, function, arguments.len()) {
                continue;
            }
            match call_cost(builder, supplied.parameters(module, function), arguments) {
                Ok(cost) if cost < least => {
                    choice = Ok(function);
                    least = cost;
                }
                Ok(cost) if cost == least => choice = Err(Failure::Ambiguous),
                Err(failure) if matches!(choice, Err(Failure::Count)) => choice = Err(failure),
                _ => {}
            }
        }
        choice
    }
}

fn call_cost(
    builder: &Builder,
    parameters: impl Iterator<Item = VariableId>,
    arguments: &[ExprId],
) -> Result<Cost, Failure> {
    let mut total = 0;
    for (parameter, &argument) in parameters.zip(arguments) {
        total += argument_cost(builder, parameter, builder.ty(argument)).ok_or(Failure::Type {
            parameter,
            argument,
        })?;
    }
    Ok(total)
}

/// `None` if an argument of the type `given` cannot be passed.
fn argument_cost(builder: &Builder, parameter: VariableId, given: TypeId) -> Option<Cost> {
    let parameter = &builder.module[parameter];
    let wanted = parameter.ty;
    let mut cost = 0;
    if given == wanted {
        return Some(cost);
    }
    if parameter.modifiers.contains(Modifiers::IN) {
        cost += conversion_cost(builder, given, wanted)?;
    }
    if parameter.modifiers.contains(Modifiers::OUT) {
        let is_whole = builder.module.components(given) == builder.module.components(wanted);
        // DXC splats a scalar on the way in, and keeps the first component on the way out.
        let is_splat = builder.is_dxc() && given.numeric().is_some_and(|ty| ty.components() == 1);
        if !is_whole && !is_splat && !builder.types().is_descriptor(wanted) {
            return None;
        }
        cost += conversion_cost(builder, wanted, given)?;
    }
    Some(cost)
}

fn conversion_cost(builder: &Builder, from: TypeId, to: TypeId) -> Option<Cost> {
    if !builder.types().conversion(from, to).is_implicit() {
        return None;
    }
    // An enumeration suits every number equally.
    if from.enumeration().is_some() {
        return Some(WIDENING);
    }
    Some(match (builder.module.ty(from), builder.module.ty(to)) {
        (Type::Numeric(from), Type::Numeric(to)) => {
            let shape_cost = match from.components().cmp(&to.components()) {
                Ordering::Less => SPLAT,
                Ordering::Equal => 0,
                Ordering::Greater => TRUNCATION,
            };
            let cost = if builder.is_dxc() {
                dxc_scalar_cost
            } else {
                scalar_cost
            };
            shape_cost + cost(from.scalar, to.scalar)
        }
        (_, Type::Object(_) | Type::Interface(_)) => PROMOTION,
        (Type::Struct(derived), Type::Struct(base)) if builder.is_dxc() => {
            let steps = builder.module.lineage(derived).position(|id| id == base);
            steps.map_or(WIDENING, |steps| TRUNCATION * steps as Cost)
        }
        _ => 0,
    })
}

/// FXC prices a conversion as two steps: up to the type in which both meet, and down from there.
fn scalar_cost(from: Scalar, to: Scalar) -> Cost {
    use Scalar::*;
    match (from, to) {
        _ if from == to => 0,
        (LiteralInt, Int | Uint) | (LiteralFloat, Half | Float | Double) => 0,
        (LiteralInt, Bool) => NARROWING,
        (LiteralInt, _) | (LiteralFloat, Min16Float | Min10Float) => WIDENING,
        (Half | Min16Float | Min10Float, Float)
        | (Half | Float | Min16Float | Min10Float, Double)
        | (Min10Float, Min16Float)
        | (Min16Int | Min12Int, Int)
        | (Min12Int, Min16Int)
        | (Min16Uint, Uint) => PROMOTION,
        (Half, _) | (Min16Float | Min10Float, Half) => PROMOTION + NARROWING,
        _ if from.is_float() => NARROWING,
        (_, Half) => WIDENING + NARROWING,
        (Bool, _) | (Min16Int | Min12Int, Uint | Min16Uint) => WIDENING,
        _ if to.is_float() => WIDENING,
        (Int, Uint) => TO_UNSIGNED,
        (Int, Min16Uint) => TO_UNSIGNED + NARROWING,
        (Uint, Int) => TO_SIGNED,
        (Min16Uint, Int) => PROMOTION + TO_SIGNED,
        _ => NARROWING,
    }
}

/// DXC prices the types that it shares with FXC as that does, but for `bool` to `half`.
fn dxc_scalar_cost(from: Scalar, to: Scalar) -> Cost {
    use Scalar::*;
    let is_new =
        |scalar: Scalar| scalar.is_packed() || (scalar.width() != Width::W32 && scalar != Double);
    let is_integer = |scalar: Scalar| scalar.is_integer() && !scalar.is_packed();
    match (from, to) {
        _ if from == to => 0,
        (Bool, _) if to.is_packed() => WIDENING + NARROWING,
        (Bool, _) => WIDENING,
        _ if !is_new(from) && !is_new(to) => scalar_cost(from, to),
        (LiteralInt, _) if is_integer(to) => 0,
        (LiteralFloat, Float16) => 0,
        (Float16, Float | Double) => PROMOTION,
        (Float16 | Half, _) if to != Bool => PROMOTION + NARROWING,
        _ if from.is_float() || to == Bool => NARROWING,
        _ if from.is_packed()
            && (to.is_float() || to.is_unsigned())
            && to.width() != Width::W16 =>
        {
            PROMOTION
        }
        (_, Half) => WIDENING + NARROWING,
        _ if to.is_float() => WIDENING,
        (LiteralInt, _) => NARROWING,
        (Min16Int | Min12Int, _) if to.is_unsigned() => WIDENING,
        _ => integer_cost(from, to),
    }
}

/// Two integers meet in the wider type, which is unsigned if either is.
fn integer_cost(from: Scalar, to: Scalar) -> Cost {
    let bits = |scalar: Scalar| match scalar {
        _ if scalar.is_minimum_precision() || scalar.is_packed() => Width::W16.bits(),
        _ => scalar.width().bits(),
    };
    let to_signed = if from.is_unsigned() && !to.is_unsigned() {
        TO_SIGNED
    } else {
        0
    };
    let to_unsigned = if !from.is_unsigned() && to.is_unsigned() {
        TO_UNSIGNED
    } else {
        0
    };
    match bits(from).cmp(&bits(to)) {
        Ordering::Less => PROMOTION + to_signed,
        Ordering::Equal if !to.is_packed() => to_signed + to_unsigned,
        _ => NARROWING + to_unsigned,
    }
}
