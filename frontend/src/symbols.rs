//! The table that holds each distinct spelling of a compile once.

use std::hash::BuildHasher;
use std::ops::Range;

use hlslc_common::text;
use rustc_hash::FxBuildHasher;

use crate::token::{Kind, Token};
use crate::words::{self, Meaning};

/// An interned spelling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The first bytes of a spelling, padded with zeros. Most spellings are hashed and compared by this alone.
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
    /// The head of the first `length` of `bytes`.
    #[inline]
    fn of(bytes: &[u8], length: usize) -> Self {
        let chunk = bytes
            .first_chunk()
            .copied()
            .unwrap_or_else(|| padded(bytes));
        let bits = u128::from_le_bytes(chunk) & HEAD_MASKS[length.min(HEAD_BYTES)];
        Self([bits as u64, (bits >> 64) as u64])
    }

    #[inline]
    fn hash(self, whole: &[u8]) -> u64 {
        if whole.len() > HEAD_BYTES {
            return FxBuildHasher.hash_one(whole);
        }
        let product = u128::from(self.0[0] ^ 0x243f_6a88_85a3_08d3)
            * u128::from(self.0[1] ^ 0x9e37_79b9_7f4a_7c15);
        product as u64 ^ (product >> 64) as u64
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; HEAD_BYTES] {
    let mut chunk = [0; HEAD_BYTES];
    chunk[..bytes.len()].copy_from_slice(bytes);
    chunk
}

#[derive(Debug)]
struct Entry {
    head: Head,
    start: u32,
    length: u32,
    kind: Kind,
    meaning: Meaning,
}

impl Entry {
    #[inline]
    fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

const VACANT: u32 = u32::MAX;

/// The spellings of one compile.
#[derive(Debug)]
pub struct Symbols {
    text: String,
    entries: Vec<Entry>,
    /// Open addressing, at most a quarter full: nearly every search is one probe, which a general table cannot match.
    slots: Vec<u32>,
    longest: usize,
}

impl Symbols {
    pub fn new() -> Self {
        Self {
            text: String::with_capacity(8192),
            entries: Vec::with_capacity(512),
            slots: vec![VACANT; 2048],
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
            Ok(symbol) => (symbol, self.entries[symbol.index()].kind),
            Err(slot) => self.add(&text[part], head, slot),
        }
    }

    /// The symbol for `text`, if the source has it.
    pub fn get(&self, text: &str) -> Option<Symbol> {
        self.find(text.as_bytes(), Head::of(text.as_bytes(), text.len()))
            .ok()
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
        let (kind, meaning) = words::classify(text);
        let index = self.entries.len() as u32;
        self.entries.push(Entry {
            head,
            start: self.text.len() as u32,
            length: text.len() as u32,
            kind,
            meaning,
        });
        self.text.push_str(text);
        self.longest = self.longest.max(text.len());
        self.slots[slot] = index;
        if self.entries.len() * 4 > self.slots.len() {
            self.grow();
        }
        (Symbol(index), kind)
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
        self.entries[symbol.index()].meaning
    }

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
            "the end".into()
        } else {
            let is_unprintable =
                |character: char| character.is_control() || text::escaped_byte(character).is_some();
            format!(
                "'{}'",
                self.spelling(token).replace(is_unprintable, "\u{fffd}")
            )
        }
    }
}
