//! The table that holds each distinct spelling of a compile once.
//!
//! The lexer looks up every word here, which makes this the hottest code of the front end. So the
//! table is made for short keys: up to 16 bytes are hashed and compared as two integers.

use std::hash::BuildHasher;
use std::ops::Range;

use hlslc_common::text;
use rustc_hash::FxBuildHasher;

use crate::token::{Kind, Token};
use crate::words::{self, Class, Meaning};

/// An interned spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The first bytes of a spelling, padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Head([u64; 2]);

const HEAD_BYTES: usize = size_of::<Head>();

/// By length: the bits of a [`Head`] that are in use.
static HEAD_MASKS: [u128; HEAD_BYTES + 1] = {
    let mut masks = [u128::MAX; HEAD_BYTES + 1];
    let mut length = 0;
    while length < HEAD_BYTES {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

impl Head {
    /// The head of the first `length` of `bytes`. It reads on past those if it can, and masks the
    /// rest off, which is quicker than a copy.
    #[inline]
    fn of(bytes: &[u8], length: usize) -> Self {
        let chunk = bytes
            .first_chunk()
            .copied()
            .unwrap_or_else(|| padded(bytes));
        let bits = u128::from_le_bytes(chunk) & HEAD_MASKS[length.min(HEAD_BYTES)];
        Self([bits as u64, (bits >> 64) as u64])
    }

    /// The hash of `whole`, the spelling that has this head.
    #[inline]
    fn hash(self, whole: &[u8]) -> u64 {
        // Any irregular bits would do. These are the fractions of pi and of the golden ratio.
        const SEEDS: [u64; 2] = [0x243f_6a88_85a3_08d3, 0x9e37_79b9_7f4a_7c15];
        if whole.len() > HEAD_BYTES {
            return FxBuildHasher.hash_one(whole);
        }
        // A folded multiplication: every input bit reaches the low bits, which choose the slot.
        let product = u128::from(self.0[0] ^ SEEDS[0]) * u128::from(self.0[1] ^ SEEDS[1]);
        product as u64 ^ (product >> 64) as u64
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; HEAD_BYTES] {
    let mut chunk = [0; HEAD_BYTES];
    chunk[..bytes.len()].copy_from_slice(bytes);
    chunk
}

#[derive(Clone, Debug)]
struct Entry {
    head: Head,
    /// Where the spelling lies in [`Symbols::text`].
    start: u32,
    length: u32,
    class: Class,
}

impl Entry {
    #[inline]
    fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

/// A slot without a symbol. It is past the end of the entries.
const VACANT: u32 = u32::MAX;

/// The least number of slots for each entry. With so many, nearly every search is one probe.
const SLOTS_PER_ENTRY: usize = 4;

/// Enough for a typical shader. It is a power of two, as the number of slots must be.
const INITIAL_ENTRIES: usize = 512;

/// The spellings of one compile.
#[derive(Clone, Debug)]
pub struct Symbols {
    text: String,
    /// By symbol.
    entries: Vec<Entry>,
    /// Symbols by hash, with linear probing.
    slots: Vec<u32>,
    longest: usize,
}

impl Symbols {
    pub fn new() -> Self {
        Self {
            text: String::with_capacity(INITIAL_ENTRIES * HEAD_BYTES),
            entries: Vec::with_capacity(INITIAL_ENTRIES),
            slots: vec![VACANT; INITIAL_ENTRIES * SLOTS_PER_ENTRY],
            longest: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The length of the longest spelling.
    pub fn longest(&self) -> usize {
        self.longest
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        self.intern_part(text, 0..text.len()).0
    }

    /// The symbol for a part of `text`, and the kind of token that it makes if it is a word.
    #[inline(always)]
    pub fn intern_part(&mut self, text: &str, part: Range<usize>) -> (Symbol, Kind) {
        let rest = &text.as_bytes()[part.start..];
        let whole = &rest[..part.end - part.start];
        let head = Head::of(rest, whole.len());
        match self.find(whole, head) {
            Ok(symbol) => (symbol, self.entries[symbol.index()].class.kind),
            Err(slot) => self.add(&text[part], head, slot),
        }
    }

    /// The symbol for `text`, if the source has that spelling.
    pub fn get(&self, text: &str) -> Option<Symbol> {
        let bytes = text.as_bytes();
        self.find(bytes, Head::of(bytes, bytes.len())).ok()
    }

    /// The parts of a name between its `::`. The first is empty if the name starts with `::`.
    pub fn segments(&self, name: Symbol) -> impl Iterator<Item = Symbol> {
        let segments = self.text(name).split("::");
        segments.map(|segment| {
            self.get(segment)
                .expect("segments are interned with their name")
        })
    }

    /// The symbol, or else the slot for it.
    #[inline(always)]
    fn find(&self, whole: &[u8], head: Head) -> Result<Symbol, usize> {
        let mut slot = head.hash(whole) as usize;
        loop {
            slot &= self.slots.len() - 1;
            let index = self.slots[slot];
            let Some(entry) = self.entries.get(index as usize) else {
                return Err(slot);
            };
            if entry.head == head
                && entry.length as usize == whole.len()
                && (whole.len() <= HEAD_BYTES || self.text.as_bytes()[entry.range()] == *whole)
            {
                return Ok(Symbol(index));
            }
            slot += 1;
        }
    }

    #[inline(never)]
    fn add(&mut self, text: &str, head: Head, slot: usize) -> (Symbol, Kind) {
        let class = words::classify(text);
        let index = self.entries.len() as u32;
        self.entries.push(Entry {
            head,
            start: self.text.len() as u32,
            length: text.len() as u32,
            class,
        });
        self.text.push_str(text);
        self.longest = self.longest.max(text.len());
        self.slots[slot] = index;
        if self.entries.len() * SLOTS_PER_ENTRY > self.slots.len() {
            self.grow();
        }
        if matches!(class.meaning, Meaning::Qualified) {
            for segment in text.split("::") {
                self.intern(segment);
            }
        }
        (Symbol(index), class.kind)
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![VACANT; self.slots.len() * 4];
        for (index, entry) in (0..).zip(&self.entries) {
            if let Err(slot) = self.find(&self.text.as_bytes()[entry.range()], entry.head) {
                self.slots[slot] = index;
            }
        }
    }

    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        &self.text[self.entries[symbol.index()].range()]
    }

    /// What a word means where no declaration hides it.
    #[inline]
    pub fn meaning(&self, symbol: Symbol) -> Meaning {
        self.entries[symbol.index()].class.meaning
    }

    /// The text of any token.
    pub fn spelling(&self, token: Token) -> &str {
        match token.kind {
            Kind::End => "",
            Kind::Directive => "#",
            kind => kind
                .punctuation()
                .unwrap_or_else(|| self.text(token.symbol)),
        }
    }

    /// How a message names a token.
    pub fn describe(&self, token: Token) -> String {
        if token.kind == Kind::End {
            return "the end".into();
        }
        let is_unprintable =
            |character: char| character.is_control() || text::escaped_byte(character).is_some();
        let printable = self.spelling(token).replace(is_unprintable, "\u{fffd}");
        format!("'{printable}'")
    }
}
