//! Finds the ends of a span: the expression and the statement that its token stands for.
//!
//! Tokens do not carry them, since few compiles want any. An [`Outline`] reads the text of one file
//! again, as it was written, so a macro's call is one operand. It matches brackets and compares the
//! precedences of operators, and needs no names, so it serves a source that has errors too.

use std::ops::Range;

use hlslc_common::extent::{Extent, Extents, Position};

use crate::lexer::Lexer;
use crate::symbols::Symbols;
use crate::token::Kind;

/// How many operands and operators an expression is followed through in each direction.
const MOST_STEPS: usize = 256;

struct Item {
    kind: Kind,
    bytes: Range<usize>,
    /// For a bracket that has a partner, the index of that. For any other token, its own.
    partner: usize,
    /// An index into [`Outline::statements`].
    statement: usize,
}

/// The tokens of one file, grouped into brackets and statements.
pub struct Outline {
    items: Vec<Item>,
    /// The items of each. A directive is a statement too.
    statements: Vec<Range<usize>>,
    line_starts: Vec<usize>,
}

/// How tightly an operator binds its operands. The binary operators lie above these.
const SEPARATOR: u8 = 0;
const ASSIGNMENT: u8 = 1;
const CONDITIONAL: u8 = 2;

impl Outline {
    pub fn new(text: &str) -> Self {
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes());
        let mut outline = Self {
            items: Vec::new(),
            statements: Vec::new(),
            line_starts: std::iter::once(0)
                .chain(line_ends.map(|at| at + 1))
                .collect(),
        };
        let mut symbols = Symbols::new();
        let mut lexer = Lexer::new(text, 0);
        let mut open = Vec::new();
        loop {
            let token = lexer.next(&mut symbols);
            match token.kind {
                Kind::End if !lexer.in_directive => break,
                Kind::End => lexer.in_directive = false,
                Kind::Directive => lexer.in_directive = true,
                _ => {}
            }
            if matches!(token.kind, Kind::End | Kind::Directive) {
                outline.end_statement(&mut open);
            }
            if token.kind != Kind::End {
                let bytes = token.span.origin as usize..lexer.position().at as usize;
                outline.add(token.kind, bytes, &mut open);
            }
        }
        outline.end_statement(&mut open);
        outline
    }

    fn statement_start(&self) -> usize {
        self.statements.last().map_or(0, |last| last.end)
    }

    /// `open` has the brackets of the present statement that are not closed yet.
    fn add(&mut self, kind: Kind, bytes: Range<usize>, open: &mut Vec<usize>) {
        let previous = self.items.last().map(|item| item.kind);
        let starts_list = previous == Some(Kind::Assign) || !open.is_empty();
        let is_block_brace = (kind == Kind::OpenBrace && !starts_list)
            || (kind == Kind::CloseBrace && open.is_empty());
        if is_block_brace {
            self.end_statement(open);
        }
        let index = self.items.len();
        self.items.push(Item {
            kind,
            bytes,
            partner: index,
            statement: self.statements.len(),
        });
        let head = self.items[self.statement_start()].kind;
        let ends_statement = match kind {
            _ if is_block_brace => true,
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => {
                open.push(index);
                false
            }
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => {
                if let Some(partner) = open.pop() {
                    self.items[index].partner = partner;
                    self.items[partner].partner = index;
                }
                // A bracket at the start of a statement is an attribute.
                open.is_empty()
                    && matches!(
                        head,
                        Kind::If | Kind::For | Kind::While | Kind::Switch | Kind::OpenBracket
                    )
            }
            Kind::Semicolon => head != Kind::For,
            Kind::Colon => matches!(head, Kind::Case | Kind::Default),
            Kind::Else | Kind::Do => head != Kind::Directive,
            _ => false,
        };
        if ends_statement {
            self.end_statement(open);
        }
    }

    fn end_statement(&mut self, open: &mut Vec<usize>) {
        open.clear();
        let items = self.statement_start()..self.items.len();
        if !items.is_empty() {
            self.statements.push(items);
        }
    }

    /// The bytes of the expression that the token at the byte `offset` stands for. `None` if no
    /// token starts there.
    pub fn expression_at(&self, offset: usize) -> Option<Range<usize>> {
        Some(self.bytes_of(self.expression(self.item_at(offset)?)))
    }

    /// The extents of the token at the byte `offset`, which spans place on `line`. After a `#line`
    /// that is not its line in the text.
    pub fn extents_at(&self, offset: usize, line: u32) -> Option<Extents> {
        let index = self.item_at(offset)?;
        let shift = line.wrapping_sub(self.position(offset).line);
        let extent = |items| {
            let bytes = self.bytes_of(items);
            let [first, last] = [bytes.start, bytes.end - 1].map(|offset| {
                let mut position = self.position(offset);
                position.line = position.line.wrapping_add(shift);
                position
            });
            Extent { first, last }
        };
        Some(Extents {
            expression: extent(self.expression(index)),
            statement: extent(self.statement_of(index)),
        })
    }

    fn item_at(&self, offset: usize) -> Option<usize> {
        let start = |item: &Item| item.bytes.start;
        self.items.binary_search_by_key(&offset, start).ok()
    }

    fn statement_of(&self, index: usize) -> Range<usize> {
        self.statements[self.items[index].statement].clone()
    }

    fn bytes_of(&self, items: Range<usize>) -> Range<usize> {
        self.items[items.start].bytes.start..self.items[items.end - 1].bytes.end
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = offset - self.line_starts[line - 1] + 1;
        Position {
            line: line as u32,
            column: column.min(u16::MAX.into()) as u16,
        }
    }

    /// The kind of the item at `index`, if that is among `items`.
    fn kind_in(&self, items: &Range<usize>, index: usize) -> Option<Kind> {
        items.contains(&index).then(|| self.items[index].kind)
    }

    /// Whether an operand can end with the item before `index`.
    fn follows_operand(&self, index: usize) -> bool {
        use Kind::*;
        match self.kind_in(&self.statement_of(index), index.wrapping_sub(1)) {
            Some(CloseParen | CloseBracket | Increment | Decrement) => true,
            Some(Return | Case) | None => false,
            Some(kind) => kind >= Integer,
        }
    }

    /// How tightly the item binds, if it stands between operands or bounds an expression.
    fn binding_power(&self, index: usize) -> Option<u8> {
        use Kind::*;
        match self.items[index].kind {
            Comma | Semicolon | Return | Case => Some(SEPARATOR),
            Question | Colon => Some(CONDITIONAL),
            kind if kind.is_assignment() => Some(ASSIGNMENT),
            kind if kind.precedence() >= Kind::LOWEST_PRECEDENCE && self.follows_operand(index) => {
                Some(CONDITIONAL + 1 + kind.precedence())
            }
            _ => None,
        }
    }

    /// The items of the expression that the one at `index` stands for.
    fn expression(&self, index: usize) -> Range<usize> {
        use Kind::*;
        let statement = self.statement_of(index);
        let item = &self.items[index];
        let next = self.kind_in(&statement, index + 1);
        // Only the binary operators group from the left.
        let around = |left, right| self.reach_left(index, left)..self.reach_right(index, right);
        match (item.kind, self.binding_power(index)) {
            (If | For | While | Switch | Return, _) => statement,
            (Question, _) => around(CONDITIONAL, ASSIGNMENT),
            (Comma | Semicolon | Colon | Case, _) => index..index + 1,
            (_, Some(ASSIGNMENT)) => around(ASSIGNMENT, SEPARATOR),
            (_, Some(power)) => around(power - 1, power),
            (Increment | Decrement, _) if self.follows_operand(index) => {
                self.start_of_operand(index - 1)..index + 1
            }
            (OpenBracket, _) if self.follows_operand(index) => {
                self.start_of_operand(index - 1)..item.partner + 1
            }
            (OpenParen, _) if self.follows_operand(index) => {
                self.start_of_operand(index - 1)..item.partner + 1
            }
            (Dot, _) if next.is_some() => self.start_of_operand(index)..index + 2,
            (Plus | Minus | Bang | Tilde | Increment | Decrement | OpenParen, _) => {
                index..self.reach_right(index, u8::MAX)
            }
            _ if next == Some(OpenParen) => {
                self.start_of_operand(index)..self.items[index + 1].partner + 1
            }
            _ => self.start_of_operand(index)..item.partner.max(index) + 1,
        }
    }

    /// The first item of the chain of fields, indices and calls that ends with the one at `last`.
    fn start_of_operand(&self, last: usize) -> usize {
        let statement = self.statement_of(last);
        let mut first = last;
        for _ in 0..MOST_STEPS {
            first = first.min(self.items[first].partner);
            let is_postfix = matches!(
                self.items[first].kind,
                Kind::Dot | Kind::OpenBracket | Kind::OpenParen
            );
            let is_member = self.kind_in(&statement, first.wrapping_sub(1)) == Some(Kind::Dot);
            if !(is_member || (is_postfix && self.follows_operand(first))) {
                break;
            }
            first -= 1;
        }
        first
    }

    /// The first item after the nearest one to the left of `from` that binds no tighter than `power`.
    fn reach_left(&self, from: usize, power: u8) -> usize {
        let statement = self.statement_of(from);
        let mut first = from;
        for _ in 0..MOST_STEPS {
            if first == statement.start {
                break;
            }
            let partner = self.items[first - 1].partner;
            let is_loose = self.binding_power(first - 1).is_some_and(|it| it <= power);
            if partner >= first || is_loose {
                break;
            }
            first = partner;
        }
        first
    }

    /// The nearest item to the right of `from` that binds no tighter than `power`, or that closes
    /// the bracket around it.
    fn reach_right(&self, from: usize, power: u8) -> usize {
        let statement = self.statement_of(from);
        let mut end = self.items[from].partner + 1;
        for _ in 0..MOST_STEPS {
            if end == statement.end {
                break;
            }
            let partner = self.items[end].partner;
            if partner < end || self.binding_power(end).is_some_and(|it| it <= power) {
                break;
            }
            end = partner + 1;
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^` stands before the token that is asked about.
    fn expression(marked: &str) -> String {
        let text = marked.replace('^', "");
        let bytes = Outline::new(&text).expression_at(marked.find('^').unwrap());
        text[bytes.unwrap()].into()
    }

    #[test]
    fn an_operator_takes_in_its_operands() {
        for (marked, expected) in [
            ("x = a * b ^+ f(c, d) * -e - g;", "a * b + f(c, d) * -e"),
            ("x = a - b - c ^* d;", "c * d"),
            ("x = a - b ^- c;", "a - b - c"),
            ("{ s.v[i] ^+= c ? a : b; }", "s.v[i] += c ? a : b"),
            ("return a < b ^? a : b;", "a < b ? a : b"),
            ("f(a, (b ^<< 2) + 1);", "b << 2"),
            ("if (c) x ^= 1; else y = 2;", "x = 1"),
            ("for (i = 0; i ^< n; i++) x++;", "i < n"),
            ("for (i = 0; i < n; a[i]^++) x++;", "a[i]++"),
            ("x = ^-v.x * 2;", "-v.x"),
            ("x = ^(int)v.x * 2;", "(int)v.x"),
        ] {
            assert_eq!(expression(marked), expected, "{marked}");
        }
    }

    #[test]
    fn a_name_takes_in_its_object_and_its_arguments() {
        for (marked, expected) in [
            ("x = 1 + t[2].^Sample(s, uv).x;", "t[2].Sample(s, uv)"),
            (
                "x = ^lerp(a,\n b, /* ) */ c) + 1;",
                "lerp(a,\n b, /* ) */ c)",
            ),
            ("x = a.b^[i + 1].c;", "a.b[i + 1]"),
            ("float ^x = 1;", "x"),
            ("[unroll] ^for (;;) { }", "for (;;)"),
            ("x = ^f(a;", "f("),
        ] {
            assert_eq!(expression(marked), expected, "{marked}");
        }
    }

    #[test]
    fn a_statement_has_its_lines_and_columns() {
        let text = "#define A (\n{\n  float a[2] = { 1,\n    b + 2 };\n}";
        let extents = Outline::new(text).extents_at(text.find('+').unwrap(), 14);
        let position = |line, column| Position { line, column };
        let expected = Extent {
            first: position(13, 3),
            last: position(14, 12),
        };
        assert_eq!(extents.unwrap().statement, expected);
    }
}
