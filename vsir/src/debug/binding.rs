//! Bindings: the points at which a variable of the source takes a value.
//!
//! They are LLVM's debug records. Each block lists its own beside its instructions, so a pass that
//! edits the instructions need not know of them, with two exceptions. One that replaces a value by
//! another should say so, or the variable is lost. One that makes an instruction give something
//! else must say so, or the debugger shows a wrong value. See
//! [`Function::rebind`] and [`Function::unbind`].

use hlslc_common::Span;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Precision;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SourceVariableId;
use crate::{BlockId, ElementId, Function, InstId, Op, ResourceId, Value};

/// Through how many removed instructions a value is computed again.
pub const DEEPEST_RECOMPUTATION: u32 = 16;

/// How much of a component is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Piece {
    Whole,
    /// One word of a 64-bit number.
    Low,
    High,
}

/// One component of a variable, counted as in [`data_type`](hlslc_common::data_type).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part {
    pub variable: SourceVariableId,
    pub component: u32,
    pub piece: Piece,
}

impl Part {
    /// No part sorts before this.
    pub const FIRST: Self = Self {
        variable: SourceVariableId::new(0),
        component: 0,
        piece: Piece::Whole,
    };
}

/// What a part of a variable holds. Leaves are spelt out, since one that only a binding names must
/// not be added to the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Held {
    /// It has no value yet, or the code does not compute it.
    Nothing,
    /// The result of an instruction or a parameter, which may have been removed since.
    Value(Value),
    Constant(u64),
    /// A lane of an input, which the code need not read.
    Input {
        element: ElementId,
        vertex: Option<u32>,
        lane: u8,
    },
    /// A word of a resource of constants, which need not be bound.
    Uniform {
        resource: ResourceId,
        row: u32,
        lane: u8,
    },
    /// Whatever is written to this lane of an output. Only an entry point's result holds that.
    Output {
        element: ElementId,
        lane: u8,
    },
}

impl Held {
    /// `value`, which is of `function` or absent.
    pub fn of(function: &Function, value: Value) -> Self {
        if value.is_none() || value.has_modifiers() {
            return Self::Nothing;
        }
        if !function.is_leaf(value.inst()) {
            return Self::Value(value);
        }
        let lane = value.lane() as u8;
        match (function.op(value), function.args(value.inst())) {
            (Op::Const(bits), _) => Self::Constant(bits.get()),
            (Op::Input(element), &[vertex]) => Self::Input {
                element,
                vertex: function.constant(vertex),
                lane,
            },
            (Op::Uniform { resource, row }, &[Value::NONE, Value::NONE]) => Self::Uniform {
                resource,
                row,
                lane,
            },
            _ => Self::Nothing,
        }
    }
}

/// From here on, `part` holds `held`.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub part: Part,
    pub held: Held,
    /// The assignment or the declaration.
    pub span: Span,
    /// It is no assignment: it says what the part holds where paths have met.
    pub is_merge: bool,
    /// The instruction that the builder made next, in this block or in a later one. The builder
    /// numbers instructions in order, so this still says where the binding stands when that
    /// instruction is gone.
    pub(crate) before: InstId,
    /// An instruction that a pass has put it behind.
    pub(crate) after: Option<InstId>,
}

impl Function {
    /// The bindings of a block in order, each with the number of the block's instructions that
    /// precede it. None precedes the instruction that makes its value.
    pub fn bindings_in(&self, block: BlockId) -> Vec<(usize, Binding)> {
        let insts = &self[block].insts;
        let bindings = &self[block].bindings;
        if bindings.is_empty() {
            return Vec::new();
        }
        let ends: FxHashMap<InstId, usize> = insts.iter().copied().zip(1..).collect();
        let mut placed = Vec::with_capacity(bindings.len());
        let mut passed = 0;
        let mut anchor = 0;
        for &binding in bindings {
            // What a pass has added prepares the instruction after it, so it anchors nothing.
            while let Some(&id) = insts.get(passed) {
                let is_built = id.index() < self.built;
                if is_built && id >= binding.before {
                    break;
                }
                passed += 1;
                if is_built {
                    anchor = passed;
                }
            }
            let made = match binding.held {
                Held::Value(value) => Some(value.inst()),
                _ => None,
            };
            let earlier = made.iter().chain(&binding.after);
            let positions = earlier.filter_map(|id| ends.get(id).copied());
            placed.push((positions.fold(anchor, usize::max), binding));
        }
        // A binding that had to wait for its value must not overtake a later one of its part.
        let mut next_of_part = FxHashMap::default();
        placed.reverse();
        placed.retain(|&(position, binding)| {
            let next = next_of_part.entry(binding.part).or_insert(position);
            *next = position.min(*next);
            position == *next
        });
        placed.reverse();
        placed.sort_by_key(|&(position, _)| position);
        placed
    }

    /// Replaces the bindings of a block by ones that are made from them, in order. Each comes with the
    /// instruction that it follows, which may be a new one.
    pub fn pin_bindings(&mut self, block: BlockId, pinned: Vec<(Option<InstId>, Binding)>) {
        let pin = |(after, binding)| Binding { after, ..binding };
        self[block].bindings = pinned.into_iter().map(pin).collect();
    }

    /// Whether an instruction that has been removed may be run after all. It cannot fail, every
    /// profile of DXBC has it, and it needs no feature.
    pub fn can_recompute(&self, id: InstId) -> bool {
        use Alu::*;
        let inst = &self[id];
        let is_plain = match inst.op {
            Op::Alu(op) => matches!(
                op,
                Mov | Select
                    | FNeg
                    | FAbs
                    | Saturate
                    | FAdd
                    | FMul
                    | FDiv
                    | FMad
                    | FMin
                    | FMax
                    | Rsq
                    | Sqrt
                    | Exp2
                    | Log2
                    | Sin
                    | Cos
                    | Frac
                    | Floor
                    | Ceil
                    | Trunc
                    | RoundEven
                    | FEq
                    | FNe
                    | FLt
                    | FGe
                    | IEq
                    | INe
                    | ILt
                    | IGe
                    | ULt
                    | UGe
                    | INeg
                    | IAdd
                    | IMul
                    | IMad
                    | IMin
                    | IMax
                    | UMin
                    | UMax
                    | And
                    | Or
                    | Xor
                    | Not
                    | Shl
                    | IShr
                    | UShr
                    | FToI
                    | FToU
                    | IToF
                    | UToF
            ),
            op => op == Op::Dot,
        };
        let is_word = |&arg: &Value| arg.is_some() && self.ty(arg).is_word();
        is_plain
            && inst.lanes() == 1
            && inst.precision == Precision::Full
            && is_word(&id.lane(0))
            && self.args(id).iter().all(is_word)
    }

    /// Makes each binding of a value hold what `new` gives for that value, which may be absent.
    #[inline]
    pub fn rebind(&mut self, new: impl Fn(&Function, Value) -> Value) {
        if self.has_bindings {
            self.rebind_all(&new);
        }
    }

    fn rebind_all(&mut self, new: &dyn Fn(&Function, Value) -> Value) {
        for block in self.block_ids() {
            let mut bindings = std::mem::take(&mut self[block].bindings);
            for binding in &mut bindings {
                if let Held::Value(value) = binding.held {
                    binding.held = Held::of(self, new(self, value));
                }
            }
            self[block].bindings = bindings;
        }
    }

    /// Ends the bindings of the results of `changed`, which give something else now.
    pub fn unbind(&mut self, changed: impl IntoIterator<Item = InstId>) {
        if self.has_bindings {
            let changed: FxHashSet<InstId> = changed.into_iter().collect();
            self.rebind_all(&|_, value| {
                if changed.contains(&value.inst()) {
                    Value::NONE
                } else {
                    value
                }
            });
        }
    }

    /// Replaces each binding of a value that `words` splits by one of each word.
    pub fn split_bindings(&mut self, words: impl Fn(Value) -> Option<[Value; 2]>) {
        for (_, block) in self.blocks.iter_mut() {
            for binding in std::mem::take(&mut block.bindings) {
                let words = match binding.held {
                    Held::Value(value) => words(value),
                    _ => None,
                };
                let Some(words) = words else {
                    block.bindings.push(binding);
                    continue;
                };
                for (piece, word) in [Piece::Low, Piece::High].into_iter().zip(words) {
                    let mut half = binding;
                    half.part.piece = piece;
                    half.held = Held::Value(word);
                    block.bindings.push(half);
                }
            }
        }
    }
}
