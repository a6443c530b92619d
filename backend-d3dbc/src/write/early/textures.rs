//! Inputs and texture instructions. Up to `ps_1_3` each stage has one instruction, from a fixed list of forms. `ps_1_4`
//! instead computes coordinates in a first phase, from which nothing else is carried over.

use hlslc_common::Diag;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{InstId, Op, TextureOp, TextureOperands, Value};

use super::shape::Term;
use super::{Node, Operand, Pipe, Place, Result, Selector};
use crate::instruction::{File, Modifier, Register};
use crate::opcode::Opcode;

impl Selector<'_> {
    /// The set of texture coordinates whose first lanes `values` are, in order.
    fn coordinate_set(&self, values: &[Value]) -> Option<u16> {
        let Op::Input(element) = self.function.op(values[0]) else {
            return None;
        };
        let element = &self.program.elements[element];
        let in_order = values
            .iter()
            .enumerate()
            .all(|(lane, &value)| value == values[0].inst().lane(lane));
        (in_order && element.semantic.eq_ignore_ascii_case("texcoord"))
            .then_some(element.index as u16)
    }

    /// The lanes that a texture read or a `texkill` looks at.
    fn addressed(&self, id: InstId) -> Vec<Value> {
        let args = self.function.args(id);
        let lanes = if matches!(self.function[id].op, Op::Texture(_)) {
            &args[TextureOperands::COORDINATES..TextureOperands::OFFSET]
        } else {
            args
        };
        lanes
            .iter()
            .copied()
            .filter(|lane| lane.is_some())
            .collect()
    }

    /// Adds the instruction of a stage, or finds it.
    fn stage(&mut self, opcode: Opcode, register: Register, operands: &[Operand]) -> Result<usize> {
        let start = self.second_phase.unwrap_or(0);
        let is_same_stage =
            |node: &Node| node.pipe == Pipe::Texture && node.register == Some(register);
        match self.nodes[start..]
            .iter()
            .position(is_same_stage)
            .map(|at| start + at)
        {
            Some(id)
                if (self.nodes[id].opcode, &self.nodes[id].operands[..]) == (opcode, operands) =>
            {
                Ok(id)
            }
            Some(_) => self.refuse(
                Diag::TextureStageReused,
                &format!(
                    "can use texture stage {} for only one thing",
                    register.number
                ),
            ),
            None => {
                self.push(Node {
                    register: Some(register),
                    ..Node::new(Pipe::Texture, opcode, operands)
                });
                Ok(self.nodes.len() - 1)
            }
        }
    }

    pub(super) fn input(&mut self, value: Value) -> Result<Place> {
        let Op::Input(element) = self.function.op(value) else {
            return self.refuse(Diag::CannotExpress, "cannot read this");
        };
        let number = self.program.elements[element].index as u16;
        let set = Register::new(File::Texture, number);
        if self.coordinate_set(&[value.inst().lane(0)]).is_none() {
            return match self.is_ps_1_4() && self.second_phase.is_none() {
                true => self.refuse(
                    Diag::InvalidCoordinatesIn1x,
                    "cannot compute texture coordinates from a colour input",
                ),
                false => Ok(Place::Fixed(Register::new(File::Input, number))),
            };
        }
        if value.lane() == 3 {
            return self.refuse(
                Diag::CoordinateWIn1x,
                "cannot compute with the w of texture coordinates",
            );
        }
        if !self.is_ps_1_4() {
            return self.stage(Opcode::TexCoord, set, &[]).map(Place::Node);
        }
        let (start, source) = (
            self.second_phase.unwrap_or(0),
            [Operand::new(Place::Fixed(set), None)],
        );
        let known = self.nodes[start..]
            .iter()
            .position(|it| it.opcode == Opcode::TexCoord && it.operands[..] == source);
        Ok(known.map_or_else(
            || {
                self.push(Node::new(Pipe::Texture, Opcode::TexCoord, &source))
                    .place
            },
            |at| Place::Node(start + at),
        ))
    }

    /// In `ps_1_4`, computes all coordinates that are not inputs, and starts the second phase.
    pub(super) fn first_phase(&mut self) -> Result<()> {
        if !self.is_ps_1_4() {
            return Ok(());
        }
        let function = self.function;
        for id in function
            .placed()
            .filter(|&id| matches!(function[id].op, Op::Texture(_) | Op::Legacy(LegacyOp::Kill)))
        {
            let (lanes, is_kill) = (self.addressed(id), function[id].lanes() == 0);
            self.span = function[id].span;
            if lanes.len() > 3 {
                return self.refuse(Diag::InvalidClipIn1x, "can clip on at most three values");
            }
            if self.coordinate_set(&lanes).is_none() || (is_kill && lanes.len() < 3) {
                let spare = if is_kill {
                    self.term(lanes[0])
                } else {
                    Term::Any
                };
                let mut operand = self.colour(std::array::from_fn(|lane| {
                    lanes.get(lane).map_or(spare, |&it| self.term(it))
                }))?;
                if !matches!(
                    operand,
                    Operand {
                        place: Place::Node(_),
                        component: None,
                        modifier: Modifier::None
                    }
                ) {
                    operand = self.plain_colour(operand);
                }
                self.coordinates.insert(id, operand);
            }
        }
        self.second_phase = Some(self.nodes.len());
        self.colours.clear();
        self.scalars.clear();
        self.texels.clear();
        Ok(())
    }

    pub(super) fn kill(&mut self, id: InstId) -> Result<()> {
        let lanes = self.addressed(id);
        let source = match (
            self.coordinates.get(&id),
            self.coordinate_set(&lanes).filter(|_| lanes.len() == 3),
        ) {
            (Some(&computed), _) => computed,
            (_, Some(set)) if self.is_ps_1_4() => {
                Operand::new(Place::Fixed(Register::new(File::Texture, set)), None)
            }
            (_, Some(set)) => {
                return self
                    .stage(Opcode::TexKill, Register::new(File::Texture, set), &[])
                    .map(drop);
            }
            _ => {
                return self.refuse(
                    Diag::InvalidClipIn1x,
                    "can clip only on the x, y and z of texture coordinates",
                );
            }
        };
        self.push(Node::new(Pipe::Texture, Opcode::TexKill, &[source]));
        Ok(())
    }

    /// The node that makes the texture read `id`.
    pub(super) fn texel(&mut self, id: InstId) -> Result<usize> {
        if let Some(&known) = self.texels.get(&id) {
            return Ok(known);
        }
        let (function, lanes) = (self.function, self.addressed(id));
        let access = TextureOperands::from_args(function.args(id));
        self.span = function[id].span;
        let Op::Resource(sampler) = function.op(access.sampler) else {
            return self.refuse(Diag::CannotExpress, "needs a known sampler");
        };
        let position = function
            .constant(function.args(access.sampler.inst())[0])
            .unwrap_or(0);
        let stage = (self.program.resources[sampler].register.unwrap_or(0) + position) as u16;
        let set = self.coordinate_set(&lanes);
        let is_projected = function[id].op == Op::Texture(TextureOp::SampleProjected)
            && self.is_ps_1_4()
            && (set.is_some(), lanes.len(), access.level) == (true, 2, lanes[0].inst().lane(3));
        if !is_projected && function[id].op != Op::Texture(TextureOp::Sample) {
            return self.refuse(Diag::CannotExpress, "cannot express this texture access");
        }
        let node = if self.is_ps_1_4() {
            let modifier = if is_projected {
                Modifier::DivideByW
            } else {
                Modifier::None
            };
            let source = match (
                set,
                self.coordinates
                    .get(&id)
                    .filter(|_| self.second_phase.is_some()),
            ) {
                (Some(set), _) => Operand {
                    modifier,
                    ..Operand::new(Place::Fixed(Register::new(File::Texture, set)), None)
                },
                (_, Some(&computed)) => computed,
                _ => {
                    return self.refuse(
                        Diag::DependentReadIn1x,
                        "allows only one level of dependent texture reads",
                    );
                }
            };
            self.stage(Opcode::Tex, Register::new(File::Temp, stage), &[source])?
        } else if let Some(set) = set {
            if set != stage {
                return self.refuse(
                    Diag::TextureStageMismatch,
                    &format!("can use TEXCOORD{set} only with sampler {set}, not {stage}"),
                );
            }
            self.stage(Opcode::Tex, Register::new(File::Texture, stage), &[])?
        } else {
            self.dependent(&lanes, stage)?
        };
        self.texels.insert(id, node);
        Ok(node)
    }

    /// Reads an earlier stage's texel, perhaps through a matrix whose rows are texture coordinates.
    fn dependent(&mut self, lanes: &[Value], stage: u16) -> Result<usize> {
        use Opcode::*;
        let function = self.function;
        let first_stage = (stage + 1).checked_sub(lanes.len() as u16);
        let row = |(at, &lane): (usize, &Value)| {
            let (a, b) = function
                .args(lane.inst())
                .split_at_checked(3)
                .filter(|it| function.op(lane) == Op::Dot && it.1.len() == 3)?;
            let is_row = |side| {
                self.coordinate_set(side)
                    .is_some_and(|set| Some(set) == first_stage.map(|it| it + at as u16))
            };
            let vector = if is_row(a) {
                b
            } else {
                is_row(b).then_some(a)?
            };
            Some([0, 1, 2].map(|lane| self.modified(self.term(vector[lane]))))
        };
        let rows: Option<Vec<_>> = lanes.iter().enumerate().map(row).collect();
        let (opcodes, source, modifier): (&[Opcode], _, _) =
            match rows.filter(|rows| rows.iter().all(|it| *it == rows[0])) {
                Some(rows) => {
                    let (Term::Value(source), modifier @ (Modifier::None | Modifier::Sign)) =
                        rows[0][0]
                    else {
                        return self.misfit();
                    };
                    if rows[0]
                        != [0, 1, 2].map(|lane| (Term::Value(source.inst().lane(lane)), modifier))
                    {
                        return self.misfit();
                    }
                    const FORMS: [&[Opcode]; 3] = [
                        &[TexDp3Tex],
                        &[TexM3x2Pad, TexM3x2Tex],
                        &[TexM3x3Pad, TexM3x3Pad, TexM3x3Tex],
                    ];
                    (FORMS[lanes.len() - 1], source, modifier)
                }
                None if lanes.iter().any(|lane| lane.inst() != lanes[0].inst()) => {
                    return self.misfit();
                }
                None => match lanes.iter().map(|lane| lane.lane()).collect::<Vec<_>>()[..] {
                    [3, 0] => (&[TexReg2Ar], lanes[0], Modifier::None),
                    [1, 2] => (&[TexReg2Gb], lanes[0], Modifier::None),
                    [0] | [0, 1] | [0, 1, 2] => (&[TexReg2Rgb], lanes[0], Modifier::None),
                    _ => return self.misfit(),
                },
            };
        if !matches!(function.op(source), Op::Texture(_))
            || !opcodes[0].exists_in(self.version)
            || self.steps > super::MOST_STEPS
        {
            return self.misfit();
        }
        self.steps += 1;
        let (texel, first) = (self.texel(source.inst())?, stage + 1 - opcodes.len() as u16);
        if self.nodes[texel]
            .register
            .is_none_or(|register| register.number >= first)
        {
            return self.refuse(
                Diag::DependentReadIn1x,
                "can read a texture at coordinates from an earlier stage only",
            );
        }
        let source = [Operand {
            modifier,
            ..Operand::new(Place::Node(texel), None)
        }];
        (first..)
            .zip(opcodes)
            .try_fold(texel, |_, (number, &opcode)| {
                self.stage(opcode, Register::new(File::Texture, number), &source)
            })
    }

    fn misfit<T>(&self) -> Result<T> {
        self.refuse(
            Diag::InvalidCoordinatesIn1x,
            "has no instruction that reads a texture at these coordinates",
        )
    }
}
