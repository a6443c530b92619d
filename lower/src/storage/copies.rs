//! Tracks which words of VSIR variables are copies of a pixel shader's inputs.
//!
//! `EvaluateAttributeCentroid` and its kin need to know the input behind their argument. An SSA
//! value shows that itself. For a variable the analysis is flow-insensitive: a word whose stores
//! all write one lane of one input is a copy of that lane. Functions are not lowered in the order
//! in which they run, so a later store that breaks what an evaluation has relied on is an error.
//!
//! A variable may also hold several inputs in turn. So a store of an input is forwarded to the loads
//! that it dominates, up to the next loop or call, and those loads rely on nothing.

use hlslc_common::Diag;
use hlslc_vsir::{Function, Op, Value, Variable, VariableId};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::emit::{Address, Emitter};
use crate::varyings::InputLane;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Word {
    pub variable: VariableId,
    pub row: u32,
    pub lane: usize,
}

impl Word {
    /// The word that `value` was loaded from, if it has a fixed address.
    fn loaded_by(function: &Function, value: Value) -> Option<Self> {
        match function.op(value) {
            Op::Load { variable, row } if function.args(value.inst())[0].is_none() => Some(Self {
                variable,
                row,
                lane: value.lane(),
            }),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Contents {
    /// What every store so far has written, if that is one lane of an input.
    input: Option<InputLane>,
    is_relied_on: bool,
}

#[derive(Default)]
pub(super) struct InputCopies {
    /// A word that has no entry has not been stored to.
    words: FxHashMap<Word, Contents>,
    /// The words that are sure to hold an input at this point.
    current: FxHashMap<Word, CurrentInput>,
}

#[derive(Clone, Copy)]
struct CurrentInput {
    value: Value,
    /// How many branches were open around the store.
    depth: u32,
}

impl InputCopies {
    /// The input that `word` is sure to hold at this point.
    pub fn current_input(&self, word: Word) -> Option<Value> {
        self.current.get(&word).map(|input| input.value)
    }

    /// Forgets the stores of an arm that has ended, and has left `depth` branches open.
    pub fn leave_arm(&mut self, depth: u32) {
        self.current.retain(|_, input| input.depth <= depth);
    }

    pub fn forget_current(&mut self) {
        self.current.clear();
    }

    /// The input that `value` is a copy of, as far as the stores so far say.
    fn input_behind(&self, function: &Function, value: Value) -> Option<InputLane> {
        match Word::loaded_by(function, value) {
            Some(word) => self.words.get(&word)?.input,
            None => InputLane::read_by(function, value),
        }
    }

    /// The same, for code that is only right if no later store changes the answer.
    pub fn rely_on_value(&mut self, function: &Function, value: Value) -> Option<InputLane> {
        match Word::loaded_by(function, value) {
            Some(word) => self.rely_on_word(word),
            None => InputLane::read_by(function, value),
        }
    }

    pub fn rely_on_word(&mut self, word: Word) -> Option<InputLane> {
        let contents = self.words.get_mut(&word)?;
        contents.is_relied_on |= contents.input.is_some();
        contents.input
    }

    /// Notes a store of those of `values` that are present, to the row at `address`.
    pub fn note_store(
        &mut self,
        code: &Emitter<'_>,
        variable: VariableId,
        declared: &Variable,
        address: Address,
        values: [Value; 4],
    ) -> Result {
        let is_fixed = address.computed.is_none();
        let rows = if is_fixed {
            address.fixed..address.fixed + 1
        } else {
            0..declared.rows
        };
        code.spend(rows.len())?;
        // Where the store may not happen, the word may keep the value that it starts with.
        let may_keep_initial = !declared.initial.is_empty() && code.is_conditional();
        for (lane, value) in values.into_iter().enumerate() {
            if value.is_none() {
                continue;
            }
            let mut input = None;
            if is_fixed && !may_keep_initial {
                input = self.input_behind(code.function(), value);
            }
            for row in rows.clone() {
                let word = Word {
                    variable,
                    row,
                    lane,
                };
                self.note_word(code, word, input)?;
                if is_fixed && InputLane::read_by(code.function(), value).is_some() {
                    let depth = code.open_branches;
                    self.current.insert(word, CurrentInput { value, depth });
                } else {
                    self.current.remove(&word);
                }
            }
        }
        Ok(())
    }

    fn note_word(&mut self, code: &Emitter<'_>, word: Word, input: Option<InputLane>) -> Result {
        let contents = self.words.entry(word).or_insert(Contents {
            input,
            is_relied_on: false,
        });
        if contents.input == input {
            return Ok(());
        }
        contents.input = None;
        if contents.is_relied_on {
            let message = "this changes a copy of an input that is evaluated elsewhere";
            return code.fail(Diag::EvaluatedNonInput, message);
        }
        Ok(())
    }
}
