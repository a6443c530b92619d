//! The stream of bits: blocks, records and abbreviations, whatever they mean.

use std::rc::Rc;

use hlslc_dxbc::Damage;
use rustc_hash::FxHashMap;

use super::codes::{MAGIC, abbreviation, block, module};

/// The width of the id of an abbreviation outside all blocks. The writer defines none, so that
/// serves it everywhere.
const OUTER_WIDTH: u32 = 2;
// The widths of the fields that the format fixes. All but the last are of variable length.
const RECORD_WIDTH: u32 = 6;
const BLOCK_ID_WIDTH: u32 = 8;
const ID_WIDTH_WIDTH: u32 = 4;
const WORD: u32 = 32;

/// Writes blocks of unabbreviated records.
pub(super) struct Writer {
    bytes: Vec<u8>,
    /// The bits that do not yet fill a word, and their number.
    pending: u64,
    pending_bits: u32,
}

/// Where the length of a block is to go.
pub(super) struct OpenBlock(usize);

impl Writer {
    pub fn new() -> Self {
        let mut bytes = Vec::with_capacity(4096);
        bytes.extend_from_slice(&MAGIC);
        Self {
            bytes,
            pending: 0,
            pending_bits: 0,
        }
    }

    fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= WORD {
            self.bytes
                .extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= WORD;
            self.pending_bits -= WORD;
        }
    }

    /// The top bit of each chunk says that another follows.
    fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, (WORD - self.pending_bits) % WORD);
    }

    pub fn begin(&mut self, id: u64) -> OpenBlock {
        self.fixed(abbreviation::ENTER_BLOCK, OUTER_WIDTH);
        self.variable(id, BLOCK_ID_WIDTH);
        self.variable(OUTER_WIDTH.into(), ID_WIDTH_WIDTH);
        self.align();
        self.fixed(0, WORD);
        OpenBlock(self.bytes.len())
    }

    pub fn end(&mut self, OpenBlock(start): OpenBlock) {
        self.fixed(abbreviation::END_BLOCK, OUTER_WIDTH);
        self.align();
        let words = (self.bytes.len() - start) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
    }

    pub fn record(&mut self, code: u64, fields: &[u64]) {
        self.record_with_text(code, fields, "");
    }

    /// A record whose last fields are the bytes of `text`.
    pub fn record_with_text(&mut self, code: u64, fields: &[u64], text: &str) {
        self.fixed(abbreviation::UNABBREVIATED, OUTER_WIDTH);
        self.variable(code, RECORD_WIDTH);
        self.variable((fields.len() + text.len()) as u64, RECORD_WIDTH);
        for field in fields.iter().copied().chain(text.bytes().map(u64::from)) {
            self.variable(field, RECORD_WIDTH);
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }
}

/// How an abbreviation encodes one field.
#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    /// A length, then that many fields in the next encoding.
    Array,
    /// A letter, a digit, a dot or an underscore, in six bits.
    Character,
}

type Abbreviation = Rc<[Encoding]>;

/// The state of reading one block.
pub(super) struct Scope {
    pub id: u64,
    width: u32,
    abbreviations: Vec<Abbreviation>,
    /// The position, in bits, of what follows the block.
    end: usize,
}

pub(super) enum Entry {
    Block(Scope),
    /// Its code. The reader holds its fields.
    Record(u64),
}

pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    /// Where `bytes` start in the file.
    offset: usize,
    /// In bits.
    position: usize,
    /// Where the latest entry starts, in bits.
    entry_start: usize,
    /// By the id of a block, the abbreviations that all such blocks start with.
    shared: FxHashMap<u64, Vec<Abbreviation>>,
    /// Literals take no bits, so without this a small stream could give any number of fields.
    fields_left: usize,
    pub fields: Vec<u64>,
}

type Result<T> = std::result::Result<T, Damage>;

impl<'a> Reader<'a> {
    /// Gives the reader and the outermost block.
    pub fn new(bytes: &'a [u8], offset: usize) -> Result<(Self, Scope)> {
        const MOST_FIELDS_PER_BYTE: usize = 16;
        let mut reader = Self {
            bytes,
            offset,
            position: 0,
            entry_start: 0,
            shared: FxHashMap::default(),
            fields_left: bytes.len().saturating_mul(MOST_FIELDS_PER_BYTE),
            fields: Vec::new(),
        };
        let is_bitcode = reader.fixed(WORD)? == u32::from_le_bytes(MAGIC).into()
            && reader.fixed(OUTER_WIDTH)? == abbreviation::ENTER_BLOCK;
        if !is_bitcode {
            return Err(reader.damage("this is not LLVM's bitcode"));
        }
        let scope = reader.enter()?;
        Ok((reader, scope))
    }

    /// Damage in the latest entry.
    #[cold]
    pub fn damage(&self, message: impl std::fmt::Display) -> Damage {
        Damage::new(
            self.offset + self.entry_start / 8,
            format!("bitcode: {message}"),
        )
    }

    /// `width` is 32 at most.
    fn fixed(&mut self, width: u32) -> Result<u64> {
        let end = self.position + width as usize;
        let Some(bytes) = self.bytes.get(self.position / 8..end.div_ceil(8)) else {
            return Err(self.damage("the stream ends too soon"));
        };
        let bits = bytes
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let value = bits >> (self.position % 8) & ((1 << width) - 1);
        self.position = end;
        Ok(value)
    }

    fn variable(&mut self, width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
        }
        Err(self.damage("a number has more than 64 bits"))
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(WORD as usize);
    }

    fn enter(&mut self) -> Result<Scope> {
        let id = self.variable(BLOCK_ID_WIDTH)?;
        let width = self.variable(ID_WIDTH_WIDTH)?;
        self.align();
        let end = self.fixed(WORD)? * u64::from(WORD) + self.position as u64;
        if !(OUTER_WIDTH.into()..=WORD.into()).contains(&width) || end / 8 > self.bytes.len() as u64
        {
            return Err(self.damage("a block has an invalid header"));
        }
        Ok(Scope {
            id,
            width: width as u32,
            abbreviations: self.shared.get(&id).cloned().unwrap_or_default(),
            end: end as usize,
        })
    }

    /// Goes past a block that has just been entered.
    pub fn skip(&mut self, scope: &Scope) {
        self.position = scope.end;
    }

    /// The next block or record of `scope`; `None` at its end.
    pub fn next(&mut self, scope: &mut Scope) -> Result<Option<Entry>> {
        loop {
            self.entry_start = self.position;
            return Ok(Some(match self.fixed(scope.width)? {
                abbreviation::END_BLOCK => {
                    self.align();
                    return Ok(None);
                }
                abbreviation::ENTER_BLOCK => Entry::Block(self.enter()?),
                abbreviation::DEFINE => {
                    let defined = self.definition()?;
                    self.add_abbreviation(scope, defined)?;
                    continue;
                }
                abbreviation::UNABBREVIATED => {
                    const PLAIN: [Encoding; 3] = [
                        Encoding::Variable(RECORD_WIDTH),
                        Encoding::Array,
                        Encoding::Variable(RECORD_WIDTH),
                    ];
                    Entry::Record(self.record(&PLAIN)?)
                }
                id => {
                    let position = (id - abbreviation::FIRST_DEFINED) as usize;
                    let Some(encodings) = scope.abbreviations.get(position) else {
                        return Err(self.damage("an abbreviation is not defined"));
                    };
                    Entry::Record(self.record(encodings)?)
                }
            }));
        }
    }

    /// The code of the next record of `scope`. Blocks before it are skipped.
    pub fn next_record(&mut self, scope: &mut Scope) -> Result<Option<u64>> {
        loop {
            match self.next(scope)? {
                Some(Entry::Block(inner)) => self.skip(&inner),
                Some(Entry::Record(code)) => return Ok(Some(code)),
                None => return Ok(None),
            }
        }
    }

    fn add_abbreviation(&mut self, scope: &mut Scope, defined: Abbreviation) -> Result<()> {
        const MOST_ABBREVIATIONS: usize = 256;
        // In the block of information, the latest record names the blocks that it is for.
        let list = match self.fields.first() {
            Some(&id) if scope.id == block::INFO => self.shared.entry(id).or_default(),
            _ => &mut scope.abbreviations,
        };
        list.push(defined);
        if list.len() > MOST_ABBREVIATIONS {
            return Err(self.damage("a block has too many abbreviations"));
        }
        Ok(())
    }

    /// Reads the block that defines abbreviations for other blocks.
    pub fn read_information(&mut self, mut scope: Scope) -> Result<()> {
        while let Some(code) = self.next_record(&mut scope)? {
            if code != module::SET_BLOCK_ID {
                self.fields.clear();
            }
        }
        Ok(())
    }

    fn definition(&mut self) -> Result<Abbreviation> {
        let mut encodings = Vec::new();
        for _ in 0..self.variable(5)? {
            let is_literal = self.fixed(1)? == 1;
            encodings.push(if is_literal {
                Encoding::Literal(self.variable(8)?)
            } else {
                match self.fixed(3)? {
                    form @ (1 | 2) => match (form, self.variable(5)?) {
                        (_, 0) => Encoding::Literal(0),
                        (1, width @ ..=32) => Encoding::Fixed(width as u32),
                        (2, width @ 2..=32) => Encoding::Variable(width as u32),
                        _ => return Err(self.damage("an abbreviation has an invalid width")),
                    },
                    3 => Encoding::Array,
                    4 => Encoding::Character,
                    _ => return Err(self.damage("an abbreviation has an unknown encoding")),
                }
            });
        }
        Ok(encodings.into())
    }

    fn record(&mut self, encodings: &[Encoding]) -> Result<u64> {
        self.fields.clear();
        let mut encodings = encodings.iter().copied();
        let code = self.field(encodings.next())?;
        while let Some(encoding) = encodings.next() {
            let (count, each) = match encoding {
                Encoding::Array => (self.variable(RECORD_WIDTH)?, encodings.next()),
                _ => (1, Some(encoding)),
            };
            for _ in 0..count {
                let field = self.field(each)?;
                self.fields.push(field);
            }
        }
        Ok(code)
    }

    fn field(&mut self, encoding: Option<Encoding>) -> Result<u64> {
        const CHARACTERS: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        let left = self.fields_left.checked_sub(1);
        self.fields_left = left.ok_or_else(|| self.damage("the records have too many fields"))?;
        match encoding {
            Some(Encoding::Literal(value)) => Ok(value),
            Some(Encoding::Fixed(width)) => self.fixed(width),
            Some(Encoding::Variable(width)) => self.variable(width),
            Some(Encoding::Character) => Ok(CHARACTERS[self.fixed(6)? as usize].into()),
            Some(Encoding::Array) | None => Err(self.damage("an abbreviation is malformed")),
        }
    }
}
