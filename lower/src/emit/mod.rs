//! The function that is being built, and operations on values of HLSL's types.
//!
//! An [`Emitter`] is VSIR's [`Builder`], which it dereferences to, with what HLSL adds: precisions,
//! conversions, operators, and the way that values lie in memory. It knows nothing of variables,
//! resources or signatures, and never looks at an expression.

mod address;
mod convert;
mod floats;
mod operators;
mod select;

use std::ops::{Deref, DerefMut};

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_common::{Diag, Flags, Name};
use hlslc_hir::{Bits, Modifiers, Module, Scalar, Type, TypeId};
use hlslc_vsir::{self as vsir, Builder, InstFlags, Op, ResourceId, Value};
use rustc_hash::FxHashMap;

pub(crate) use self::address::Address;
pub(crate) use self::floats::Floats;
use crate::context::Context;
use crate::layout::contents;
use crate::place::{Place, Root};
use crate::types::{Holds, by_kind, lane_type, leaf_lanes};
use crate::{Lanes, Result};

/// The most values that the jumps of one shader may pass in all.
const MOST_JUMP_ARGUMENTS: usize = 1 << 22;

/// The instructions that the first function is given room for.
const FIRST_CAPACITY: usize = 256;

pub(crate) struct Emitter<'a> {
    pub cx: &'a Context<'a>,
    builder: Builder,
    /// The lanes behind every [`Root::Values`].
    kept_values: Vec<Value>,
    /// The place behind every [`Root::Truncated`].
    kept_places: Vec<Place>,
    /// The word that each boolean from memory was read from. Any nonzero word is true, and a copy
    /// has to keep the one that it was given.
    boolean_words: FxHashMap<Value, Value>,
    /// How many of the source's `if`s and switches are open around this point.
    pub open_branches: u32,
    /// The same for its loops.
    pub open_loops: u32,
}

impl Deref for Emitter<'_> {
    type Target = Builder;

    #[inline]
    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Emitter<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

fn mentions_precise(module: &Module) -> bool {
    let is_precise = |modifiers: Modifiers| modifiers.contains(Modifiers::PRECISE);
    let mut fields = module.structs.iter().flat_map(|(_, it)| &it.fields);
    module
        .variables
        .iter()
        .any(|(_, it)| is_precise(it.modifiers))
        || module
            .functions
            .iter()
            .any(|(_, it)| is_precise(it.modifiers))
        || fields.any(|field| is_precise(field.modifiers))
}

impl<'a> Emitter<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        let flags = cx.settings.flags;
        let mut builder = Builder::new(Name::default(), FIRST_CAPACITY);
        builder.folds = cx.settings.folds;
        // No rewrite may change rounding until a pass has marked all that feeds a precise value.
        builder.relaxed = !flags.contains(Flags::IEEE_STRICT) && !mentions_precise(cx.module);
        builder.argument_budget = MOST_JUMP_ARGUMENTS;
        builder.keeps_tests_apart = cx.rules.keeps_tests_apart();
        builder.keeps_zero_products = cx.rules.keeps_zero_products(flags);
        Self {
            cx,
            builder,
            kept_values: Vec::new(),
            kept_places: Vec::new(),
            boolean_words: FxHashMap::default(),
            open_branches: 0,
            open_loops: 0,
        }
    }

    /// Ends the function, and starts another with room for `next_capacity` instructions. Every
    /// place that was made so far loses its meaning.
    pub fn finish_function(
        &mut self,
        name: Name,
        results: Vec<vsir::Type>,
        next_capacity: usize,
    ) -> vsir::Function {
        self.kept_values.clear();
        self.kept_places.clear();
        self.boolean_words.clear();
        let next = self.for_next_function(Name::default(), next_capacity);
        let mut function = std::mem::replace(&mut self.builder, next).finish(results);
        function.name = name;
        function
    }

    /// Fails if the builder has given up passing values, which leaves its functions wrong.
    pub fn check_jump_arguments(&self) -> Result {
        if !self.is_over_budget() {
            return Ok(());
        }
        let message = format!(
            "the shader's branches pass on more than the limit of {MOST_JUMP_ARGUMENTS} values"
        );
        self.fail(Diag::TooComplex, message)
    }

    /// Reports an error at the construct that is being lowered.
    #[cold]
    pub fn fail<T>(&self, kind: Diag, message: impl Into<String>) -> Result<T> {
        self.cx.fail(self.span, kind, message)
    }

    /// Fails unless the profile `has` what the construct needs.
    pub fn require(&self, has: bool, kind: Diag, what: &str) -> Result {
        if has {
            Ok(())
        } else {
            self.cx.lacks(self.span, kind, what)
        }
    }

    /// See [`Context::spend`].
    #[inline]
    pub fn spend(&self, work: usize) -> Result {
        self.cx.spend(work, self.span)
    }

    /// See [`Context::spend_on`].
    pub fn spend_on(&self, ty: TypeId) -> Result<usize> {
        self.cx.spend_on(ty, self.span)
    }

    /// Whether a call of the function may not run the code at this point.
    pub fn is_conditional(&self) -> bool {
        self.open_branches > 0 || self.open_loops > 0
    }

    /// Runs `emit` with the precision of `scalar`.
    #[inline]
    pub fn with_precision<T>(&mut self, scalar: Scalar, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.precision;
        self.precision = self.cx.precision_of(scalar);
        let result = emit(self);
        self.precision = outer;
        result
    }

    /// A root that holds `lanes`.
    pub fn keep_values(&mut self, lanes: &[Value]) -> Root {
        let start = self.kept_values.len();
        self.kept_values.extend_from_slice(lanes);
        Root::Values(start as u32)
    }

    /// A lane of `Root::Values(start)`.
    #[inline]
    pub fn kept_value(&mut self, start: u32, lane: usize) -> Value {
        let value = self.kept_values[start as usize + lane];
        if self.is_visible(value) {
            return value;
        }
        // A variable from one case of a switch is in scope in the next, but without its value.
        let ty = self.function().ty(value);
        self.undef(ty)
    }

    /// The first lanes of `whole`, as a place of type `ty`.
    pub fn truncate_place(&mut self, whole: Place, ty: TypeId) -> Place {
        let mut place = Place::new(Root::Truncated(self.kept_places.len() as u32), ty);
        place.is_precise = whole.is_precise;
        self.kept_places.push(whole);
        place
    }

    /// The place behind `Root::Truncated(position)`.
    pub fn whole_place(&self, position: u32) -> &Place {
        &self.kept_places[position as usize]
    }

    /// The root of `place`, looking through truncations.
    pub fn underlying_root(&self, place: &Place) -> Root {
        let mut root = place.root;
        while let Root::Truncated(position) = root {
            root = self.whole_place(position).root;
        }
        root
    }

    /// Appends the type of each lane of `ty`.
    pub fn push_lane_types(&self, ty: TypeId, types: &mut Vec<vsir::Type>) -> Result {
        types.reserve(self.spend_on(ty)?);
        self.cx.types.for_each_leaf(ty, &mut |leaf| {
            let (count, ty) = leaf_lanes(leaf);
            types.extend(std::iter::repeat_n(ty, count));
        });
        Ok(())
    }

    /// An undefined value of type `ty`.
    pub fn undefined(&mut self, ty: TypeId) -> Result<Lanes> {
        let mut lanes = Lanes::with_capacity(self.spend_on(ty)?);
        self.cx.types.for_each_leaf(ty, &mut |leaf| {
            let (count, ty) = leaf_lanes(leaf);
            lanes.extend(std::iter::repeat_n(self.builder.undef(ty), count));
        });
        Ok(lanes)
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.function().op(value) == Op::Undef
    }

    /// Appends the constant of type `ty` whose components start `bits`.
    pub fn push_constant(&mut self, ty: TypeId, bits: &[Bits], out: &mut Lanes) {
        let mut bits = bits.iter().copied();
        self.cx.types.for_each_leaf(ty, &mut |leaf| {
            let (count, ty) = leaf_lanes(leaf);
            for bits in bits.by_ref().take(count) {
                out.push(match ty {
                    vsir::Type::Handle => self.builder.undef(ty),
                    _ => self.builder.constant_bits(ty, bits & ty.width().mask()),
                });
            }
        });
    }

    /// Marks a value of type `ty` as its declaration asks: all of it if the `modifiers` say
    /// `precise`, and else its precise fields.
    pub fn apply_precise(&mut self, ty: TypeId, modifiers: Modifiers, lanes: &mut [Value]) {
        if modifiers.contains(Modifiers::PRECISE) {
            self.mark_precise(lanes);
        } else if ty.numeric().is_none() {
            self.mark_precise_fields(ty, lanes);
        }
    }

    pub fn mark_precise(&mut self, lanes: &mut [Value]) {
        for lane in lanes {
            let is_computed = !self.function().is_leaf(lane.inst());
            if is_computed && self.function().ty(*lane) != vsir::Type::Handle {
                *lane = self.precise(*lane);
            }
        }
    }

    pub fn mark_precise_fields(&mut self, ty: TypeId, lanes: &mut [Value]) {
        let cx = self.cx;
        if !cx.types.holds(ty).contains(Holds::PRECISE_FIELDS) {
            return;
        }
        match contents(cx.module, ty) {
            Type::Array { element, .. } => {
                for lanes in lanes.chunks_mut(cx.types.lane_count(element).max(1)) {
                    self.mark_precise_fields(element, lanes);
                }
            }
            Type::Struct(id) => {
                let mut start = 0;
                for field in &cx.module[id].fields {
                    let end = start + cx.types.lane_count(field.ty);
                    self.apply_precise(field.ty, field.modifiers, &mut lanes[start..end]);
                    start = end;
                }
            }
            _ => {}
        }
    }

    /// An instruction with one result.
    pub fn emit_scalar(&mut self, op: Op, ty: vsir::Type, args: &[Value]) -> Value {
        self.emit(op, ty, 1, args)[0]
    }

    /// The handle of a resource, or of the first in an array of them.
    pub fn handle(&mut self, resource: ResourceId) -> Value {
        self.emit_scalar(Op::Resource(resource), vsir::Type::Handle, &[Value::NONE])
    }

    /// Emits an operation whose last operand, if present, indexes an array of resources.
    ///
    /// An index can reach it through any arithmetic and calls. So if the source calls one index
    /// non-uniform, every computed one is marked.
    pub fn emit_indexed(
        &mut self,
        op: Op,
        ty: vsir::Type,
        lanes: usize,
        args: &[Value],
    ) -> [Value; 4] {
        let index = args[args.len() - 1];
        let is_computed = index.is_some() && self.function().constant(index).is_none();
        if is_computed && self.cx.survey().has_non_uniform_index {
            self.flags.insert(InstFlags::NON_UNIFORM);
        }
        let results = self.emit(op, ty, lanes, args);
        self.flags.remove(InstFlags::NON_UNIFORM);
        results
    }

    /// The component whose lanes in memory start `words`. They may have its own width, or be the
    /// words that [`word_type`](crate::types::word_type) describes.
    pub fn decode_words(&mut self, words: &[Value], scalar: Scalar) -> Value {
        let ty = lane_type(scalar);
        match ty.width() {
            Width::W64 if self.function().ty(words[0]).is_word() => {
                self.alu_as(Alu::Pack, ty, &words[..2])
            }
            Width::W16 if self.function().ty(words[0]).is_word() => {
                let narrow = if scalar.is_float() {
                    Alu::FToF
                } else {
                    Alu::UToU
                };
                self.alu_as(narrow, ty, &words[..1])
            }
            _ => self.bitcast(words[0], ty),
        }
    }

    /// A component of 16 bits in the 32-bit type of its kind. Any other is returned as it is.
    pub fn widened(&mut self, value: Value, scalar: Scalar) -> Value {
        if scalar.width() != Width::W16 {
            return value;
        }
        let wide = by_kind(scalar, Scalar::Float, Scalar::Int, Scalar::Uint);
        self.convert_scalar(value, scalar, wide)
    }

    /// Appends the words that memory holds for a lane of 32 or 64 bits.
    pub fn encode_words(&mut self, lane: Value, words: &mut Lanes) {
        match self.function().ty(lane) {
            vsir::Type::Double | vsir::Type::Int64 => words.extend(self.words_of(lane)),
            vsir::Type::Bool if self.cx.rules.computes_as_dxc() => {
                words.push(self.convert_scalar(lane, Scalar::Bool, Scalar::Uint));
            }
            vsir::Type::Bool => words.push(self.bitcast(lane, vsir::Type::Int)),
            _ => words.push(lane),
        }
    }

    /// A component from a Direct3D 9 register, which holds every number as a float.
    pub fn decode_float(&mut self, float: Value, scalar: Scalar) -> Value {
        match scalar {
            Scalar::Bool => {
                let zero = self.float(0.0);
                self.alu(Alu::FNe, &[float, zero])
            }
            _ if scalar.is_unsigned() => self.alu(Alu::FToU, &[float]),
            _ if scalar.is_integer() => self.alu(Alu::FToI, &[float]),
            _ => float,
        }
    }

    /// Notes that `boolean` was decoded from `word`.
    pub fn note_boolean_word(&mut self, boolean: Value, word: Value) {
        self.boolean_words.insert(boolean, word);
    }

    /// The word that `value` was decoded from, if it is such a boolean.
    pub fn boolean_word(&self, value: Value) -> Option<Value> {
        self.boolean_words.get(&value).copied()
    }
}
