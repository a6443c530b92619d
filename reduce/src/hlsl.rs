//! HLSL as a tree, found from its brackets, semicolons and operators.
//!
//! This is no parser of the language. It keeps macros, comments and mistakes, prints back exactly
//! the text that it was given, and only guesses where statements and values begin and end. A wrong
//! guess costs a test that fails for another reason, and nothing more.

use std::iter::Peekable;

use crate::{DEEPEST_NESTING, Node, Role, TooDeep};

const VALUE: Role = Role::Untyped(&["1", "0"]);

/// Words that start something which goes on after its closing brace.
const OUTLAST_BRACES: [&str; 6] = ["class", "do", "enum", "interface", "struct", "typedef"];

pub fn parse(text: &str) -> Result<Node, TooDeep> {
    let mut parser = Parser {
        tokens: Tokens { rest: text }.peekable(),
        depth: 0,
    };
    let mut statements = parser.statements()?;
    // Only the file's own level gets here with tokens left, at a closing bracket too many.
    while let Some(stray) = parser.tokens.next() {
        statements.push(stray.node().with_role(Role::Optional));
        statements.extend(parser.statements()?);
    }
    Ok(Node::list(statements, ""))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A name, a number or a string.
    Word,
    /// A dot and the name after it.
    Member,
    /// A comment or a directive, with its line break, or the blanks at the end of the file.
    Aside,
    Open,
    Close,
    Comma,
    Semicolon,
    Operator,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    kind: Kind,
    /// The blanks before the token.
    blanks: &'a str,
    text: &'a str,
}

impl Token<'_> {
    fn node(self) -> Node {
        Node::text([self.blanks, self.text].concat())
    }
}

struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let start = self.rest.trim_start();
        let blanks = &self.rest[..self.rest.len() - start.len()];
        let (kind, length) = first_token(start);
        let (text, rest) = start.split_at(length);
        self.rest = rest;
        Some(Token { kind, blanks, text })
    }
}

/// The kind and length of the token that `text` starts with.
fn first_token(text: &str) -> (Kind, usize) {
    let run = |from: usize, belongs: fn(char) -> bool| {
        text.len() - text[from..].trim_start_matches(belongs).len()
    };
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let Some(first) = text.chars().next() else {
        return (Kind::Aside, 0);
    };
    match first {
        '#' => (Kind::Aside, logical_line(text)),
        '/' if text.starts_with("//") => (Kind::Aside, logical_line(text)),
        '/' if text.starts_with("/*") => {
            let end = text[2..].find("*/").map(|inside| inside + "/**/".len());
            (Kind::Aside, end.unwrap_or(text.len()))
        }
        '"' => (Kind::Word, string(text)),
        '(' | '[' | '{' => (Kind::Open, 1),
        ')' | ']' | '}' => (Kind::Close, 1),
        ',' => (Kind::Comma, 1),
        ';' => (Kind::Semicolon, 1),
        '.' => (Kind::Member, run(1, is_in_word)),
        _ if is_in_word(first) => (Kind::Word, run(0, is_in_word)),
        _ => {
            let length = run(first.len_utf8(), |next| "=<>&|".contains(next));
            (Kind::Operator, length)
        }
    }
}

/// The length up to and with the first line break that no backslash escapes.
fn logical_line(text: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        length += line.len();
        if !line.trim_end().ends_with('\\') {
            break;
        }
    }
    length
}

/// The length of the string that `text` starts with, which ends with its line at the latest.
fn string(text: &str) -> usize {
    let mut letters = text.char_indices().skip(1);
    while let Some((position, letter)) = letters.next() {
        match letter {
            '"' => return position + 1,
            '\n' => return position,
            '\\' => {
                letters.next();
            }
            _ => {}
        }
    }
    text.len()
}

struct Parser<'a> {
    tokens: Peekable<Tokens<'a>>,
    depth: usize,
}

/// What has been read of the current statement, which says where it ends.
#[derive(Default)]
struct Statement {
    is_label: bool,
    outlasts_braces: bool,
    has_ended: bool,
}

impl<'a> Parser<'a> {
    fn next_is(&mut self, kinds: &[Kind]) -> bool {
        let next = self.tokens.peek();
        next.is_some_and(|token| kinds.contains(&token.kind))
    }

    fn take(&mut self, kind: Kind) -> Option<Token<'a>> {
        self.tokens.next_if(|token| token.kind == kind)
    }

    fn has_more_in_brackets(&mut self) -> bool {
        self.tokens.peek().is_some() && !self.next_is(&[Kind::Close])
    }

    /// Statements and declarations, up to a closing bracket.
    fn statements(&mut self) -> Result<Vec<Node>, TooDeep> {
        let mut statements = Vec::new();
        while self.has_more_in_brackets() {
            let node = match self.take(Kind::Aside) {
                Some(aside) => aside.node(),
                None => self.statement()?,
            };
            statements.push(node.with_role(Role::Statement));
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Node, TooDeep> {
        let first = self.tokens.peek().map_or("", |token| token.text);
        let mut statement = Statement {
            is_label: matches!(first, "case" | "default"),
            outlasts_braces: OUTLAST_BRACES.contains(&first),
            has_ended: false,
        };
        let mut parts = vec![self.comma_list(&mut statement)?];
        parts.extend(self.take(Kind::Semicolon).map(Token::node));
        Ok(Node::list(parts, ""))
    }

    /// Items with commas between them, of which any may go if there are several.
    fn comma_list(&mut self, statement: &mut Statement) -> Result<Node, TooDeep> {
        let mut items = vec![self.operator_chain(statement)?];
        while !statement.has_ended
            && let Some(comma) = self.take(Kind::Comma)
        {
            // A list prints its own commas, but only between items that are not empty.
            let next = self.operator_chain(statement)?;
            let last = items.pop().expect("there is a first item");
            if last.size() == 0 || next.size() == 0 || !comma.blanks.is_empty() {
                items.push(Node::list(vec![last, comma.node(), next], ""));
            } else {
                items.extend([last, next]);
            }
        }
        if items.len() > 1 {
            for item in &mut items {
                item.role = Role::Optional;
            }
        }
        Ok(Node::list(items, ","))
    }

    /// Terms with operators between them. Each later term may go, with the operator before it.
    fn operator_chain(&mut self, statement: &mut Statement) -> Result<Node, TooDeep> {
        let mut parts = Vec::new();
        parts.extend(
            self.tokens
                .next_if(|token| token.text == "return")
                .map(Token::node),
        );
        parts.push(self.term(statement)?);
        while !statement.has_ended
            && let Some(operator) = self.take(Kind::Operator)
        {
            statement.outlasts_braces |= operator.text == "=";
            if statement.is_label && operator.text == ":" {
                statement.has_ended = true;
                parts.push(operator.node());
            } else {
                let link = vec![operator.node(), self.term(statement)?];
                parts.push(Node::list(link, "").with_role(Role::Optional));
            }
        }
        Ok(Node::list(parts, ""))
    }

    /// Words, members and bracketed groups, up to an operator, a comma or a semicolon.
    fn term(&mut self, statement: &mut Statement) -> Result<Node, TooDeep> {
        const IN_TERM: [Kind; 4] = [Kind::Word, Kind::Member, Kind::Aside, Kind::Open];
        let mut blanks = None;
        let mut pieces = Vec::new();
        while !statement.has_ended
            && let Some(mut token) = self.tokens.next_if(|token| IN_TERM.contains(&token.kind))
        {
            // The first blanks stay outside the value, so that no replacement joins two words.
            if blanks.is_none() {
                blanks = Some(std::mem::take(&mut token.blanks));
            }
            pieces.push(match token.kind {
                Kind::Open => self.group(token)?,
                _ => token.node(),
            });
            statement.has_ended = token.text == "{" && !statement.outlasts_braces;
        }
        let Some(blanks) = blanks else {
            return Ok(Node::text(""));
        };
        if pieces.len() > 1 {
            for piece in &mut pieces {
                piece.role = Role::Optional;
            }
        }
        let mut term = Node::list(pieces, "");
        if !statement.has_ended {
            term.role = VALUE;
        }
        Ok(Node::list(vec![Node::text(blanks), term], ""))
    }

    /// What stands between `open` and its closing bracket, with both.
    fn group(&mut self, open: Token<'_>) -> Result<Node, TooDeep> {
        if self.depth == DEEPEST_NESTING {
            return Err(TooDeep);
        }
        self.depth += 1;
        let mut parts = vec![open.node()];
        if open.text == "{" {
            parts.push(Node::list(self.statements()?, ""));
        } else {
            // The head of a `for` loop has three lists.
            while self.has_more_in_brackets() {
                let list = self.comma_list(&mut Statement::default())?;
                parts.push(list.with_role(Role::Optional));
                parts.extend(self.take(Kind::Semicolon).map(Token::node));
            }
        }
        parts.extend(self.take(Kind::Close).map(Token::node));
        self.depth -= 1;
        Ok(Node::list(parts, ""))
    }
}

#[cfg(test)]
mod tests {
    use super::parse;
    use crate::TooDeep;

    const SHADER: &str = r#"#define SCALE(x) \
    ((x) * 2) // $ is no child
struct Light { float3 colour : COLOR; } light;
static const int table[] = { 1, 2 , 3, };
float4 main(float2 uv : TEXCOORD, int n : N) : SV_Target {
    float4 sum = 0; /* } */
    [unroll] for (int i = 0; i < n; i++) {
        switch (i) { case 1: printf("}\""); break; default: break; }
        if (uv.x > 0.5) sum += SCALE(uv.y) + faulty(uv.xy, 3) * 2;
    }
    return sum;
}
"#;

    #[test]
    fn any_text_prints_back_unchanged() {
        for (position, _) in SHADER.char_indices() {
            for part in [&SHADER[..position], &SHADER[position..]] {
                assert_eq!(parse(part).unwrap().to_string(), part);
            }
        }
        for odd in [
            ",",
            ",a,,b,",
            "é ☃ \"é\\",
            "} ) ]",
            "f({},{},)",
            "a ; ; \r\n",
        ] {
            assert_eq!(parse(odd).unwrap().to_string(), odd);
        }
    }

    #[test]
    fn a_call_comes_out_of_its_function_loop_and_sum() {
        let mut tree = parse(SHADER).unwrap();
        tree.shrink(|tree| tree.to_string().contains("faulty(uv"));
        assert_eq!(tree.to_string().trim(), "1 + faulty(uv);");
    }

    #[test]
    fn brackets_past_the_limit_are_refused() {
        assert_eq!(parse(&"(".repeat(100_000)), Err(TooDeep));
    }
}
