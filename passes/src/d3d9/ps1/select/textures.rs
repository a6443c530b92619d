//! Selects inputs and texture instructions.
//!
//! Up to `ps_1_3` each stage has one instruction, from a fixed list of forms. `ps_1_4` instead
//! computes any coordinates in a first phase, from which nothing else is carried over.

use hlslc_common::Diag;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::ps1::{self, ALPHA, Modifier, Pipe};
use hlslc_vsir::{ElementId, InstId, Op, TextureOp, TextureOperands, Value, Values};

use super::patterns::Term;
use super::{Addressing, MOST_STEPS, Node, NodeId, Opcode, Operand, Origin, Selected, Selector};
use crate::d3d9::operands::is_texture_instruction;

/// Coordinates that come from the texel of an earlier stage.
struct DependentRead {
    texel: InstId,
    modifier: Modifier,
    addressing: Addressing,
}

impl Selector<'_> {
    /// The set of texture coordinates whose first lanes `values` are, in order.
    fn coordinate_set(&self, values: &[Value]) -> Option<u32> {
        let input = values.first()?.inst();
        let is_in_order = values
            .iter()
            .zip(input.lanes())
            .all(|(&value, own)| value == own);
        ps1::coordinate_set(self.program, self.function, values[0]).filter(|_| is_in_order)
    }

    /// The lanes that a texture read or a `texkill` looks at.
    pub(super) fn addressed(&self, id: InstId) -> Values {
        let lanes = match self.function[id].op {
            Op::Texture(_) => {
                &self.function.args(id)[TextureOperands::COORDINATES..TextureOperands::OFFSET]
            }
            _ => self.function.args(id),
        };
        lanes
            .iter()
            .copied()
            .filter(|lane| lane.is_some())
            .collect()
    }

    /// The first node of the current phase for which `is_wanted` holds.
    fn find_in_phase(&self, is_wanted: impl Fn(&Node) -> bool) -> Option<NodeId> {
        (self.second_phase.unwrap_or(0)..self.nodes.len()).find(|&id| is_wanted(&self.nodes[id]))
    }

    /// Adds the instruction of a stage, or finds it.
    fn use_stage(&mut self, stage: u32, opcode: Opcode, operand: Operand) -> Selected<NodeId> {
        let Some(id) = self.find_in_phase(|node| node.stage == Some(stage)) else {
            let node = Node::new(Pipe::Texture, opcode, &[operand]);
            return Ok(self.push(Node {
                stage: Some(stage),
                ..node
            }));
        };
        if self.nodes[id].opcode == opcode && self.nodes[id].operands[0] == operand {
            return Ok(id);
        }
        self.refuse(
            Diag::TextureStageReused,
            format!("can use texture stage {stage} for only one thing"),
        )
    }

    /// The register from which arithmetic can read `value`, a lane of the input `element`.
    pub(super) fn input(&mut self, value: Value, element: ElementId) -> Selected<Origin> {
        let Some(set) = ps1::coordinate_set(self.program, self.function, value) else {
            if self.is_ps_1_4() && self.second_phase.is_none() {
                let reason = "cannot compute texture coordinates from a colour input";
                return self.refuse(Diag::InvalidCoordinatesIn1x, reason);
            }
            return Ok(Origin::Colour(self.program.elements[element].index));
        };
        if value.lane() == ALPHA.into() {
            return self.refuse(
                Diag::CoordinateWIn1x,
                "cannot compute with the w of texture coordinates",
            );
        }
        let source = Operand::colour(Origin::Coordinates(set));
        if !self.is_ps_1_4() {
            return self
                .use_stage(set, Opcode::Coordinates, source)
                .map(Origin::Node);
        }
        let known =
            self.find_in_phase(|it| it.opcode == Opcode::Coordinates && it.operands[0] == source);
        let id = known
            .unwrap_or_else(|| self.push(Node::new(Pipe::Texture, Opcode::Coordinates, &[source])));
        Ok(Origin::Node(id))
    }

    /// Computes all coordinates that are not inputs, and starts the second phase.
    pub(super) fn select_first_phase(&mut self) -> Selected<()> {
        let function = self.function;
        for id in function
            .placed()
            .filter(|&id| is_texture_instruction(function[id].op))
        {
            self.span = function[id].span;
            let lanes = self.addressed(id);
            if lanes.len() > 3 {
                return self.refuse(Diag::InvalidClipIn1x, "can clip on at most three values");
            }
            // `texkill` always tests three lanes, so a shorter vector repeats its first.
            let is_kill = function[id].op == Op::Legacy(LegacyOp::Kill);
            if self.coordinate_set(&lanes).is_some() && !(is_kill && lanes.len() < 3) {
                continue;
            }
            let mut terms = [Term::Any; 3];
            if is_kill {
                terms.fill(self.patterns.term(function.args(id)[0]));
            }
            for (term, &lane) in terms.iter_mut().zip(&lanes) {
                *term = self.patterns.term(lane);
            }
            // A texture instruction reads the colour of an `r` register, with no modifier.
            let mut operand = self.colour(terms)?;
            if !matches!(operand.origin, Origin::Node(_))
                || operand != Operand::colour(operand.origin)
            {
                operand = self.copy(Pipe::Colour, operand);
            }
            self.coordinates.insert(id, operand);
        }
        self.second_phase = Some(self.nodes.len());
        self.colours.clear();
        self.scalars.clear();
        self.texels.clear();
        Ok(())
    }

    pub(super) fn kill(&mut self, id: InstId) -> Selected<()> {
        let lanes = self.addressed(id);
        let set = self.coordinate_set(&lanes).filter(|_| lanes.len() == 3);
        let source = match (self.coordinates.get(&id), set) {
            (Some(&computed), _) => computed,
            (None, Some(set)) => Operand::colour(Origin::Coordinates(set)),
            (None, None) => {
                let reason = "can clip only on the x, y and z of texture coordinates";
                return self.refuse(Diag::InvalidClipIn1x, reason);
            }
        };
        match set {
            Some(set) if !self.is_ps_1_4() => self.use_stage(set, Opcode::Kill, source)?,
            _ => self.push(Node::new(Pipe::Texture, Opcode::Kill, &[source])),
        };
        Ok(())
    }

    /// The node that makes the texture read `id`.
    pub(super) fn texel(&mut self, id: InstId) -> Selected<NodeId> {
        if let Some(&known) = self.texels.get(&id) {
            return Ok(known);
        }
        let function = self.function;
        self.span = function[id].span;
        let operands = TextureOperands::from_args(function.args(id));
        let Some(stage) = ps1::stage(self.program, function, operands.sampler) else {
            return self.refuse(Diag::CannotExpress, "needs a known sampler");
        };
        let lanes = self.addressed(id);
        let set = self.coordinate_set(&lanes);
        let divides_by_own_w =
            set.is_some() && lanes.len() == 2 && operands.level == lanes[0].inst().lane(3);
        let opcode = Opcode::Sample(match function[id].op {
            Op::Texture(TextureOp::Sample) => Addressing::Direct,
            Op::Texture(TextureOp::SampleProjected) if self.is_ps_1_4() && divides_by_own_w => {
                Addressing::Projected
            }
            _ => return self.refuse(Diag::CannotExpress, "cannot express this texture access"),
        });
        let node = match (set, self.coordinates.get(&id)) {
            (Some(set), _) if set != stage && !self.is_ps_1_4() => {
                let reason = format!("can use TEXCOORD{set} only with sampler {set}, not {stage}");
                return self.refuse(Diag::TextureStageMismatch, reason);
            }
            (Some(set), _) => {
                self.use_stage(stage, opcode, Operand::colour(Origin::Coordinates(set)))?
            }
            _ if !self.is_ps_1_4() => self.dependent_read(&lanes, stage)?,
            (_, Some(&computed)) if self.second_phase.is_some() => {
                self.use_stage(stage, opcode, computed)?
            }
            _ => {
                let reason = "allows only one level of dependent texture reads";
                return self.refuse(Diag::DependentReadIn1x, reason);
            }
        };
        self.nodes[node].read.get_or_insert(id);
        self.texels.insert(id, node);
        Ok(node)
    }

    /// Before `ps_1_4`, reads the texture of `stage` at coordinates that are no input.
    fn dependent_read(&mut self, lanes: &[Value], stage: u32) -> Selected<NodeId> {
        let found = self
            .match_matrix(lanes, stage)
            .or_else(|| match_texel_lanes(lanes));
        let Some(read) = found.filter(|read| self.can_read(read)) else {
            let reason = "has no instruction that reads a texture at these coordinates";
            return self.refuse(Diag::InvalidCoordinatesIn1x, reason);
        };
        self.steps += 1;
        let texel = self.texel(read.texel)?;
        let stages = match read.addressing {
            Addressing::Matrix(rows) => rows,
            _ => 1,
        };
        let first_stage = stage + 1 - stages as u32;
        if self.nodes[texel].stage.is_none_or(|own| own >= first_stage) {
            let reason = "can read a texture at coordinates from an earlier stage only";
            return self.refuse(Diag::DependentReadIn1x, reason);
        }
        let source = Operand::colour(Origin::Node(texel)).with(read.modifier);
        for pad in first_stage..stage {
            self.use_stage(pad, Opcode::Pad(stages), source)?;
        }
        self.use_stage(stage, Opcode::Sample(read.addressing), source)
    }

    fn can_read(&self, read: &DependentRead) -> bool {
        // These are `texreg2rgb` and `texdp3tex`.
        let needs_ps_1_2 = matches!(read.addressing, Addressing::Direct | Addressing::Matrix(1));
        matches!(self.function[read.texel].op, Op::Texture(_))
            && (self.program.profile.minor >= 2 || !needs_ps_1_2)
            && self.steps <= MOST_STEPS
    }

    /// Matches the dot products of one colour, or of `2 * colour - 1`, with the sets of coordinates
    /// that end at `stage`.
    fn match_matrix(&self, lanes: &[Value], stage: u32) -> Option<DependentRead> {
        let first_set = (stage + 1)
            .checked_sub(lanes.len() as u32)
            .filter(|_| lanes.len() <= 3)?;
        let vector = self.multiplied_by_set(lanes[0], first_set)?;
        let mut rows = lanes.iter().zip(first_set..);
        if !rows.all(|(&lane, set)| self.multiplied_by_set(lane, set) == Some(vector)) {
            return None;
        }
        let (Term::Value(first), modifier) = vector[0] else {
            return None;
        };
        let texel = first.inst();
        let is_whole_colour =
            vector == [0, 1, 2].map(|lane| (Term::Value(texel.lane(lane)), modifier));
        let has_modifier =
            !modifier.is_negated && matches!(modifier.remap, None | Some(LegacyOp::Expand));
        let addressing = Addressing::Matrix(lanes.len());
        (is_whole_colour && has_modifier).then_some(DependentRead {
            texel,
            modifier,
            addressing,
        })
    }

    /// If `product` is a dot product with the coordinates of `set`: the lanes of its other side.
    fn multiplied_by_set(&self, product: Value, set: u32) -> Option<[(Term, Modifier); 3]> {
        let sides = self.function.args(product.inst()).as_chunks::<3>();
        let (Op::Dot, ([left, right], [])) = (self.function.op(product), sides) else {
            return None;
        };
        let mut orders = [(left, right), (right, left)].into_iter();
        let (_, other) = orders.find(|(row, _)| self.coordinate_set(&row[..]) == Some(set))?;
        Some(other.map(|lane| self.patterns.modified(self.patterns.term(lane))))
    }
}

/// Matches the lanes of one texel that an instruction can take as coordinates.
fn match_texel_lanes(lanes: &[Value]) -> Option<DependentRead> {
    let texel = lanes.first()?.inst();
    let [red, green, blue, alpha] = texel.lanes();
    let addressing = if lanes == [alpha, red] {
        Addressing::AlphaRed
    } else if lanes == [green, blue] {
        Addressing::GreenBlue
    } else if [red, green, blue].starts_with(lanes) {
        Addressing::Direct
    } else {
        return None;
    };
    Some(DependentRead {
        texel,
        modifier: Modifier::NONE,
        addressing,
    })
}
