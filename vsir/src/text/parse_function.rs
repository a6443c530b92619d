//! The parser: a function's blocks and their terminators.

use hlslc_common::Span;
use rustc_hash::FxHashMap;

use super::error::{ParseError, Parsed, Problem, unexpected};
use super::fields::Field;
use super::parse::{Declarations, Line};
use super::parse_instruction::Definition;
use super::tokens::Tokens;
use crate::verify::Site;
use crate::{
    Allocation, Block, BlockId, Case, Function, FunctionId, Hint, Inst, InstId, JumpKind, Op,
    Terminator, Type, Value, Values,
};

/// Where the parts of a function stand in the text.
#[derive(Default)]
pub(super) struct LineNumbers {
    function: usize,
    /// By instruction.
    insts: Vec<usize>,
    /// By block.
    terminators: Vec<usize>,
}

impl LineNumbers {
    pub fn of(&self, site: Site) -> usize {
        let line = match site.inst {
            Some(inst) => self.insts.get(inst.index()),
            None => self.terminators.get(site.block.index()),
        };
        line.copied().unwrap_or(self.function)
    }
}

/// Reads one function.
pub(super) struct Parser<'text, 'a> {
    pub declarations: &'a Declarations<'text>,
    pub function: Function,
    pub values: FxHashMap<&'text str, InstId>,
    pub literals: FxHashMap<(Type, u64), Value>,
    blocks: FxHashMap<&'text str, BlockId>,
    /// The block that has a label and no terminator yet.
    open: Option<BlockId>,
}

/// Whether the line ends in a colon.
fn is_label(mut tokens: Tokens<'_>) -> bool {
    let mut last = tokens.take();
    while !tokens.is_empty() {
        last = tokens.take();
    }
    last == ":"
}

/// Reads a `function` line and those under it.
pub(super) fn parse_function<'text>(
    section: &[Line<'text>],
    declarations: &Declarations<'text>,
) -> Result<(Function, LineNumbers), ParseError> {
    let mut parser = Parser {
        declarations,
        function: Function::default(),
        values: FxHashMap::default(),
        literals: FxHashMap::default(),
        blocks: FxHashMap::default(),
        open: None,
    };
    let body = &section[1..];
    section[0].read(|tokens| parser.function_line(tokens))?;

    // Terminators name blocks that come later.
    let labels = body.iter().filter(|line| is_label(line.tokens));
    for (index, line) in labels.enumerate() {
        let label = line.tokens.peek();
        if parser.blocks.insert(label, BlockId::new(index)).is_some() {
            return Err(line.error(Problem::DefinedTwice(label.to_owned())));
        }
    }
    let mut numbers = LineNumbers {
        function: section[0].number,
        ..LineNumbers::default()
    };
    for line in body {
        if is_label(line.tokens) {
            line.read(|tokens| parser.label(tokens))?;
        } else {
            line.read(|tokens| parser.statement(tokens))?;
        }
        numbers
            .insts
            .resize(parser.function.insts.len(), line.number);
        if parser.open.is_none() {
            numbers
                .terminators
                .resize(parser.function.blocks.len(), line.number);
        }
    }
    if parser.open.is_some() {
        return Err(section[section.len() - 1].error(Problem::NoTerminator));
    }
    let mut function = parser.function;
    if !function.allocations.is_empty() {
        function
            .allocations
            .resize(function.value_count(), Allocation::None);
    }
    Ok((function, numbers))
}

impl<'text> Parser<'text, '_> {
    fn function_line(&mut self, tokens: &mut Tokens<'text>) -> Parsed<()> {
        tokens.expect("function")?;
        self.function.name = tokens.take().trim_start_matches('@').into();
        while let Some(key) = tokens.key() {
            match key {
                "name" => self.function.name = Field::parse(tokens)?,
                "results" => self.function.results = Field::parse(tokens)?,
                "temps" => self.function.temps = Field::parse(tokens)?,
                _ => return Err(unexpected(key, "name=, results= or temps=")),
            }
        }
        Ok(())
    }

    /// `name:` or `name(%a: float, %b: int):`
    fn label(&mut self, tokens: &mut Tokens<'text>) -> Parsed<()> {
        if self.open.is_some() {
            return Err(Problem::NoTerminatorBefore);
        }
        tokens.take();
        let mut block = Block::default();
        if tokens.peek() == "(" {
            tokens.between(["(", ")"], |tokens| {
                let Definition { name, ty, lanes } = Definition::parse(tokens)?;
                let param = Inst::new(Op::Param, ty, lanes, Span::default());
                let param = self.function.add(param, &[]);
                block.params.push(param);
                self.properties(tokens, param)?;
                self.define(name, param)
            })?;
        }
        self.open = Some(self.function.blocks.alloc(block));
        tokens.expect(":")
    }

    pub fn define(&mut self, name: &'text str, id: InstId) -> Parsed<()> {
        match self.values.insert(name, id) {
            Some(_) => Err(Problem::DefinedTwice(name.to_owned())),
            None => Ok(()),
        }
    }

    /// An instruction or a terminator.
    fn statement(&mut self, tokens: &mut Tokens<'text>) -> Parsed<()> {
        let mut ahead = *tokens;
        if let Some(terminator) = self.terminator(&mut ahead)? {
            *tokens = ahead;
            return self.end_block(tokens, terminator);
        }
        let id = self.instruction(tokens)?;
        if !self.function.is_leaf(id) {
            let block = self.open.ok_or(Problem::OutsideBlock)?;
            self.function[block].insts.push(id);
        }
        Ok(())
    }

    /// Reads the keys that follow a terminator, and gives it to the open block.
    fn end_block(&mut self, tokens: &mut Tokens<'text>, terminator: Terminator) -> Parsed<()> {
        let block = &mut self.function[self.open.take().ok_or(Problem::OutsideBlock)?];
        block.terminator = terminator;
        while let Some(key) = tokens.key() {
            match (key, &mut block.terminator) {
                ("span", _) => block.span = Field::parse(tokens)?,
                (
                    "hint",
                    Terminator::If { hint, .. }
                    | Terminator::Loop { hint, .. }
                    | Terminator::Switch { hint, .. },
                ) => *hint = Field::parse(tokens)?,
                _ => return Err(unexpected(key, "hint= or span=")),
            }
        }
        Ok(())
    }

    /// `None` if the line does not start with a terminator's keyword.
    fn terminator(&mut self, tokens: &mut Tokens<'text>) -> Parsed<Option<Terminator>> {
        Ok(Some(match tokens.take() {
            "jump" => self.jump(tokens, JumpKind::Merge)?,
            "break" => self.jump(tokens, JumpKind::Break)?,
            "continue" => self.jump(tokens, JumpKind::Continue)?,
            "if" => Terminator::If {
                condition: self.one_lane(tokens)?,
                then: self.block_after(tokens, "then")?,
                otherwise: self.block_after(tokens, "else")?,
                merge: self.block_after(tokens, "merge")?,
                hint: Hint::None,
            },
            "loop" => Terminator::Loop {
                header: self.block(tokens)?,
                args: self.arguments(tokens)?,
                merge: self.block_after(tokens, "merge")?,
                hint: Hint::None,
            },
            "switch" => Terminator::Switch {
                selector: self.one_lane(tokens)?,
                cases: self.cases(tokens)?,
                merge: self.block_after(tokens, "merge")?,
                hint: Hint::None,
            },
            "call" => Terminator::Call {
                function: FunctionId::new(self.declarations.find("function", tokens.take())?),
                args: self.arguments(tokens)?,
                merge: self.block_after(tokens, "merge")?,
            },
            "return" => Terminator::Return(self.arguments(tokens)?),
            "unreachable" => Terminator::Unreachable,
            _ => return Ok(None),
        }))
    }

    fn jump(&mut self, tokens: &mut Tokens<'text>, kind: JumpKind) -> Parsed<Terminator> {
        Ok(Terminator::Jump {
            kind,
            target: self.block(tokens)?,
            args: self.arguments(tokens)?,
        })
    }

    fn cases(&self, tokens: &mut Tokens<'text>) -> Parsed<Vec<Case>> {
        let mut cases = Vec::new();
        while matches!(tokens.peek(), "case" | "default") {
            let is_default = tokens.take() == "default";
            let labels = match tokens.peek() {
                "[" => Vec::parse(tokens)?,
                _ => Vec::new(),
            };
            cases.push(Case {
                labels: labels.into(),
                is_default,
                block: self.block(tokens)?,
            });
        }
        Ok(cases)
    }

    /// A list in parentheses, which may be left out if it is empty.
    fn arguments(&mut self, tokens: &mut Tokens<'text>) -> Parsed<Values> {
        let mut lanes = Values::new();
        if tokens.peek() == "(" {
            self.operand(tokens, &mut lanes)?;
        }
        Ok(lanes)
    }

    fn one_lane(&mut self, tokens: &mut Tokens<'text>) -> Parsed<Value> {
        let mut lanes = Values::new();
        self.operand(tokens, &mut lanes)?;
        match lanes[..] {
            [lane] => Ok(lane),
            _ => Err(Problem::NotOneLane),
        }
    }

    fn block(&self, tokens: &mut Tokens<'text>) -> Parsed<BlockId> {
        let label = tokens.take();
        let block = self.blocks.get(label).copied();
        block.ok_or_else(|| unexpected(label, "the label of a block"))
    }

    fn block_after(&self, tokens: &mut Tokens<'text>, keyword: &str) -> Parsed<BlockId> {
        tokens.expect(keyword)?;
        self.block(tokens)
    }
}
