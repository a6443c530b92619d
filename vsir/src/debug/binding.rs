//! Bindings: the points at which a variable of the source takes a value.
//!
//! They are LLVM's debug records. Each block lists its own beside its instructions, so a pass that
//! edits the instructions need not know of them, with two exceptions. One that replaces a value by
//! another should say so, or the variable is lost. One that makes an instruction give something
//! else must say so, or the debugger shows a wrong value. See
//! [`Function::rebind`] and [`Function::unbind`].

use hlslc_common::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SourceVariableId;
use crate::{BlockId, ElementId, Function, InstId, Op, ResourceId, Value};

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
                Held::Value(value) => ends.get(&value.inst()).copied(),
                _ => None,
            };
            placed.push((anchor.max(made.unwrap_or(0)), binding));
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
