//! The opcode table, which the encoder, the decoder, the listing and the statistics share.

use hlslc_dxbc::Features;

/// How a listing shows an instruction's literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literals {
    Float,
    Int,
    /// As floats if they look like floats.
    Untyped,
}

/// What an opcode counts as in the STAT chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Float,
    /// Counts as float arithmetic and as a conversion.
    Rounding,
    Int,
    Uint,
    Conversion,
    Move,
    Select,
    Static,
    Dynamic,
    Cut,
    Emit,
    Sample,
    Load,
    Comparison,
    Bias,
    Gradient,
    Gather,
    Lod,
    Store,
    Atomic,
    Barrier,
    Other,
    /// Declares an input or output.
    Port,
    /// Declares anything else.
    Declaration,
    /// Neither runs nor declares.
    Marker,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct OpcodeInfo {
    pub name: &'static str,
    pub destinations: u8,
    pub sources: u8,
    /// The least number of plain words beside the operands.
    pub words: u8,
    pub literals: Literals,
    pub category: Category,
}

macro_rules! opcodes {
    ($($opcode:ident = $number:literal $name:literal
        $destinations:literal $sources:literal $words:literal
        $literals:ident $category:ident;)*) => {
        /// An instruction or declaration, with its number in the opcode token.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Opcode { $($opcode = $number,)* }

        impl Opcode {
            /// The opcode that has `number`.
            pub fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$opcode),)*
                    _ => None,
                }
            }

            /// The opcode's row.
            pub fn info(self) -> &'static OpcodeInfo {
                match self {
                    $(Self::$opcode => &OpcodeInfo {
                        name: $name,
                        destinations: $destinations,
                        sources: $sources,
                        words: $words,
                        literals: Literals::$literals,
                        category: Category::$category,
                    },)*
                }
            }
        }
    };
}

// The columns are those of `OpcodeInfo`, after the variant and its number.
opcodes! {
    Add = 0 "add" 1 2 0 Float Float;
    And = 1 "and" 1 2 0 Int Uint;
    Break = 2 "break" 0 0 0 Int Other;
    Breakc = 3 "breakc" 0 1 0 Int Other;
    Call = 4 "call" 0 1 0 Int Static;
    Callc = 5 "callc" 0 2 0 Int Dynamic;
    Case = 6 "case" 0 1 0 Int Static;
    Continue = 7 "continue" 0 0 0 Int Other;
    Continuec = 8 "continuec" 0 1 0 Int Other;
    Cut = 9 "cut" 0 0 0 Int Cut;
    Default = 10 "default" 0 0 0 Int Static;
    DerivRtx = 11 "deriv_rtx" 1 1 0 Float Float;
    DerivRty = 12 "deriv_rty" 1 1 0 Float Float;
    Discard = 13 "discard" 0 1 0 Int Other;
    Div = 14 "div" 1 2 0 Float Float;
    Dp2 = 15 "dp2" 1 2 0 Float Float;
    Dp3 = 16 "dp3" 1 2 0 Float Float;
    Dp4 = 17 "dp4" 1 2 0 Float Float;
    Else = 18 "else" 0 0 0 Int Static;
    Emit = 19 "emit" 0 0 0 Int Emit;
    EmitThenCut = 20 "emit_then_cut" 0 0 0 Int Emit;
    EndIf = 21 "endif" 0 0 0 Int Other;
    EndLoop = 22 "endloop" 0 0 0 Int Other;
    EndSwitch = 23 "endswitch" 0 0 0 Int Other;
    Eq = 24 "eq" 1 2 0 Float Float;
    Exp = 25 "exp" 1 1 0 Float Float;
    Frc = 26 "frc" 1 1 0 Float Rounding;
    Ftoi = 27 "ftoi" 1 1 0 Float Conversion;
    Ftou = 28 "ftou" 1 1 0 Float Conversion;
    Ge = 29 "ge" 1 2 0 Float Float;
    Iadd = 30 "iadd" 1 2 0 Int Int;
    If = 31 "if" 0 1 0 Int Dynamic;
    Ieq = 32 "ieq" 1 2 0 Int Int;
    Ige = 33 "ige" 1 2 0 Int Int;
    Ilt = 34 "ilt" 1 2 0 Int Int;
    Imad = 35 "imad" 1 3 0 Int Int;
    Imax = 36 "imax" 1 2 0 Int Int;
    Imin = 37 "imin" 1 2 0 Int Int;
    Imul = 38 "imul" 2 2 0 Int Int;
    Ine = 39 "ine" 1 2 0 Int Int;
    Ineg = 40 "ineg" 1 1 0 Int Int;
    Ishl = 41 "ishl" 1 2 0 Int Int;
    Ishr = 42 "ishr" 1 2 0 Int Int;
    Itof = 43 "itof" 1 1 0 Int Conversion;
    Label = 44 "label" 0 1 0 Int Marker;
    Ld = 45 "ld" 1 2 0 Int Load;
    LdMs = 46 "ldms" 1 3 0 Int Load;
    Log = 47 "log" 1 1 0 Float Float;
    Loop = 48 "loop" 0 0 0 Int Dynamic;
    Lt = 49 "lt" 1 2 0 Float Float;
    Mad = 50 "mad" 1 3 0 Float Float;
    Min = 51 "min" 1 2 0 Float Float;
    Max = 52 "max" 1 2 0 Float Float;
    CustomData = 53 "custom_data" 0 0 0 Untyped Marker;
    Mov = 54 "mov" 1 1 0 Untyped Move;
    Movc = 55 "movc" 1 3 0 Untyped Select;
    Mul = 56 "mul" 1 2 0 Float Float;
    Ne = 57 "ne" 1 2 0 Float Float;
    Nop = 58 "nop" 0 0 0 Int Other;
    Not = 59 "not" 1 1 0 Int Uint;
    Or = 60 "or" 1 2 0 Int Uint;
    ResInfo = 61 "resinfo" 1 2 0 Int Other;
    Ret = 62 "ret" 0 0 0 Int Static;
    Retc = 63 "retc" 0 1 0 Int Other;
    RoundNe = 64 "round_ne" 1 1 0 Float Rounding;
    RoundNi = 65 "round_ni" 1 1 0 Float Rounding;
    RoundPi = 66 "round_pi" 1 1 0 Float Rounding;
    RoundZ = 67 "round_z" 1 1 0 Float Rounding;
    Rsq = 68 "rsq" 1 1 0 Float Float;
    Sample = 69 "sample" 1 3 0 Float Sample;
    SampleC = 70 "sample_c" 1 4 0 Float Comparison;
    SampleCLz = 71 "sample_c_lz" 1 4 0 Float Comparison;
    SampleL = 72 "sample_l" 1 4 0 Float Load;
    SampleD = 73 "sample_d" 1 5 0 Float Gradient;
    SampleB = 74 "sample_b" 1 4 0 Float Bias;
    Sqrt = 75 "sqrt" 1 1 0 Float Float;
    Switch = 76 "switch" 0 1 0 Int Dynamic;
    SinCos = 77 "sincos" 2 1 0 Float Float;
    Udiv = 78 "udiv" 2 2 0 Int Uint;
    Ult = 79 "ult" 1 2 0 Int Uint;
    Uge = 80 "uge" 1 2 0 Int Uint;
    Umul = 81 "umul" 2 2 0 Int Uint;
    Umad = 82 "umad" 1 3 0 Int Uint;
    Umax = 83 "umax" 1 2 0 Int Uint;
    Umin = 84 "umin" 1 2 0 Int Uint;
    Ushr = 85 "ushr" 1 2 0 Int Uint;
    Utof = 86 "utof" 1 1 0 Int Conversion;
    Xor = 87 "xor" 1 2 0 Int Uint;
    DclResource = 88 "dcl_resource" 0 1 1 Int Declaration;
    DclConstantBuffer = 89 "dcl_constantbuffer" 0 1 0 Int Declaration;
    DclSampler = 90 "dcl_sampler" 0 1 0 Int Declaration;
    DclIndexRange = 91 "dcl_indexrange" 0 1 1 Int Declaration;
    DclOutputTopology = 92 "dcl_outputtopology" 0 0 0 Int Declaration;
    DclInputPrimitive = 93 "dcl_inputprimitive" 0 0 0 Int Declaration;
    DclMaxOut = 94 "dcl_maxout" 0 0 1 Int Declaration;
    DclInput = 95 "dcl_input" 0 1 0 Int Port;
    DclInputSgv = 96 "dcl_input_sgv" 0 1 1 Int Port;
    DclInputSiv = 97 "dcl_input_siv" 0 1 1 Int Port;
    DclInputPs = 98 "dcl_input_ps" 0 1 0 Int Port;
    DclInputPsSgv = 99 "dcl_input_ps_sgv" 0 1 1 Int Port;
    DclInputPsSiv = 100 "dcl_input_ps_siv" 0 1 1 Int Port;
    DclOutput = 101 "dcl_output" 0 1 0 Int Port;
    DclOutputSgv = 102 "dcl_output_sgv" 0 1 1 Int Port;
    DclOutputSiv = 103 "dcl_output_siv" 0 1 1 Int Port;
    DclTemps = 104 "dcl_temps" 0 0 1 Int Declaration;
    DclIndexableTemp = 105 "dcl_indexableTemp" 0 0 3 Int Declaration;
    DclGlobalFlags = 106 "dcl_globalFlags" 0 0 0 Int Declaration;
    Lod = 108 "lod" 1 3 0 Int Lod;
    Gather4 = 109 "gather4" 1 3 0 Float Gather;
    SamplePos = 110 "samplepos" 1 2 0 Int Other;
    SampleInfo = 111 "sampleinfo" 1 1 0 Int Other;
    HsDecls = 113 "hs_decls" 0 0 0 Int Marker;
    HsControlPointPhase = 114 "hs_control_point_phase" 0 0 0 Int Marker;
    HsForkPhase = 115 "hs_fork_phase" 0 0 0 Int Marker;
    HsJoinPhase = 116 "hs_join_phase" 0 0 0 Int Marker;
    EmitStream = 117 "emit_stream" 0 1 0 Int Emit;
    CutStream = 118 "cut_stream" 0 1 0 Int Cut;
    EmitThenCutStream = 119 "emit_then_cut_stream" 0 1 0 Int Emit;
    Fcall = 120 "fcall" 0 1 1 Int Other;
    BufInfo = 121 "bufinfo" 1 1 0 Int Other;
    DerivRtxCoarse = 122 "deriv_rtx_coarse" 1 1 0 Int Float;
    DerivRtxFine = 123 "deriv_rtx_fine" 1 1 0 Int Float;
    DerivRtyCoarse = 124 "deriv_rty_coarse" 1 1 0 Int Float;
    DerivRtyFine = 125 "deriv_rty_fine" 1 1 0 Int Float;
    Gather4C = 126 "gather4_c" 1 4 0 Float Other;
    Gather4Po = 127 "gather4_po" 1 4 0 Int Gather;
    Gather4PoC = 128 "gather4_po_c" 1 5 0 Int Other;
    Rcp = 129 "rcp" 1 1 0 Int Other;
    F32ToF16 = 130 "f32tof16" 1 1 0 Float Other;
    F16ToF32 = 131 "f16tof32" 1 1 0 Int Other;
    Uaddc = 132 "uaddc" 2 2 0 Int Other;
    Usubb = 133 "usubb" 2 2 0 Int Other;
    Countbits = 134 "countbits" 1 1 0 Int Other;
    FirstbitHi = 135 "firstbit_hi" 1 1 0 Int Other;
    FirstbitLo = 136 "firstbit_lo" 1 1 0 Int Other;
    FirstbitShi = 137 "firstbit_shi" 1 1 0 Int Other;
    Ubfe = 138 "ubfe" 1 3 0 Int Other;
    Ibfe = 139 "ibfe" 1 3 0 Int Other;
    Bfi = 140 "bfi" 1 4 0 Int Other;
    Bfrev = 141 "bfrev" 1 1 0 Int Other;
    Swapc = 142 "swapc" 2 3 0 Untyped Other;
    DclStream = 143 "dcl_stream" 0 1 0 Int Declaration;
    DclFunctionBody = 144 "dcl_function_body" 0 0 1 Int Declaration;
    DclFunctionTable = 145 "dcl_function_table" 0 0 2 Int Declaration;
    DclInterface = 146 "dcl_interface" 0 0 3 Int Declaration;
    DclInputControlPointCount = 147 "dcl_input_control_point_count" 0 0 0 Int Declaration;
    DclOutputControlPointCount = 148 "dcl_output_control_point_count" 0 0 0 Int Declaration;
    DclTessellatorDomain = 149 "dcl_tessellator_domain" 0 0 0 Int Declaration;
    DclTessellatorPartitioning = 150 "dcl_tessellator_partitioning" 0 0 0 Int Declaration;
    DclTessellatorOutputPrimitive = 151 "dcl_tessellator_output_primitive" 0 0 0 Int Declaration;
    DclHsMaxTessFactor = 152 "dcl_hs_max_tessfactor" 0 0 1 Float Declaration;
    DclHsForkPhaseInstanceCount = 153 "dcl_hs_fork_phase_instance_count" 0 0 1 Int Declaration;
    DclHsJoinPhaseInstanceCount = 154 "dcl_hs_join_phase_instance_count" 0 0 1 Int Declaration;
    DclThreadGroup = 155 "dcl_thread_group" 0 0 3 Int Declaration;
    DclUavTyped = 156 "dcl_uav_typed" 0 1 1 Int Declaration;
    DclUavRaw = 157 "dcl_uav_raw" 0 1 0 Int Declaration;
    DclUavStructured = 158 "dcl_uav_structured" 0 1 1 Int Declaration;
    DclTgsmRaw = 159 "dcl_tgsm_raw" 0 1 1 Int Declaration;
    DclTgsmStructured = 160 "dcl_tgsm_structured" 0 1 2 Int Declaration;
    DclResourceRaw = 161 "dcl_resource_raw" 0 1 0 Int Declaration;
    DclResourceStructured = 162 "dcl_resource_structured" 0 1 1 Int Declaration;
    LdUavTyped = 163 "ld_uav_typed" 1 2 0 Int Load;
    StoreUavTyped = 164 "store_uav_typed" 1 2 0 Untyped Store;
    LdRaw = 165 "ld_raw" 1 2 0 Int Load;
    StoreRaw = 166 "store_raw" 1 2 0 Untyped Store;
    LdStructured = 167 "ld_structured" 1 3 0 Int Load;
    StoreStructured = 168 "store_structured" 1 3 0 Untyped Store;
    AtomicAnd = 169 "atomic_and" 1 2 0 Int Atomic;
    AtomicOr = 170 "atomic_or" 1 2 0 Int Atomic;
    AtomicXor = 171 "atomic_xor" 1 2 0 Int Atomic;
    AtomicCmpStore = 172 "atomic_cmp_store" 1 3 0 Int Atomic;
    AtomicIadd = 173 "atomic_iadd" 1 2 0 Int Atomic;
    AtomicImax = 174 "atomic_imax" 1 2 0 Int Atomic;
    AtomicImin = 175 "atomic_imin" 1 2 0 Int Atomic;
    AtomicUmax = 176 "atomic_umax" 1 2 0 Int Atomic;
    AtomicUmin = 177 "atomic_umin" 1 2 0 Int Atomic;
    ImmAtomicAlloc = 178 "imm_atomic_alloc" 2 0 0 Int Atomic;
    ImmAtomicConsume = 179 "imm_atomic_consume" 2 0 0 Int Atomic;
    ImmAtomicIadd = 180 "imm_atomic_iadd" 2 2 0 Int Atomic;
    ImmAtomicAnd = 181 "imm_atomic_and" 2 2 0 Int Atomic;
    ImmAtomicOr = 182 "imm_atomic_or" 2 2 0 Int Atomic;
    ImmAtomicXor = 183 "imm_atomic_xor" 2 2 0 Int Atomic;
    ImmAtomicExch = 184 "imm_atomic_exch" 2 2 0 Int Atomic;
    ImmAtomicCmpExch = 185 "imm_atomic_cmp_exch" 2 3 0 Int Atomic;
    ImmAtomicImax = 186 "imm_atomic_imax" 2 2 0 Int Atomic;
    ImmAtomicImin = 187 "imm_atomic_imin" 2 2 0 Int Atomic;
    ImmAtomicUmax = 188 "imm_atomic_umax" 2 2 0 Int Atomic;
    ImmAtomicUmin = 189 "imm_atomic_umin" 2 2 0 Int Atomic;
    Sync = 190 "sync" 0 0 0 Int Barrier;
    Dadd = 191 "dadd" 1 2 0 Float Other;
    Dmax = 192 "dmax" 1 2 0 Float Other;
    Dmin = 193 "dmin" 1 2 0 Float Other;
    Dmul = 194 "dmul" 1 2 0 Float Other;
    Deq = 195 "deq" 1 2 0 Float Other;
    Dge = 196 "dge" 1 2 0 Float Other;
    Dlt = 197 "dlt" 1 2 0 Float Other;
    Dne = 198 "dne" 1 2 0 Float Other;
    Dmov = 199 "dmov" 1 1 0 Float Other;
    Dmovc = 200 "dmovc" 1 3 0 Float Other;
    Dtof = 201 "dtof" 1 1 0 Float Conversion;
    Ftod = 202 "ftod" 1 1 0 Float Conversion;
    EvalSnapped = 203 "eval_snapped" 1 2 0 Int Other;
    EvalSampleIndex = 204 "eval_sample_index" 1 2 0 Int Other;
    EvalCentroid = 205 "eval_centroid" 1 1 0 Int Other;
    DclGsInstances = 206 "dcl_gsinstances" 0 0 1 Int Declaration;
    Abort = 207 "abort" 0 0 0 Int Other;
    DebugBreak = 208 "debug_break" 0 0 0 Int Other;
    Ddiv = 210 "ddiv" 1 2 0 Float Other;
    Dfma = 211 "dfma" 1 3 0 Int Float;
    Drcp = 212 "drcp" 1 1 0 Int Other;
    Msad = 213 "msad" 1 3 0 Int Uint;
    Dtoi = 214 "dtoi" 1 1 0 Int Conversion;
    Dtou = 215 "dtou" 1 1 0 Int Conversion;
    Itod = 216 "itod" 1 1 0 Int Conversion;
    Utod = 217 "utod" 1 1 0 Int Conversion;
    Gather4S = 219 "gather4_s" 2 3 0 Float Gather;
    Gather4CS = 220 "gather4_c_s" 2 4 0 Float Gather;
    Gather4PoS = 221 "gather4_po_s" 2 4 0 Int Gather;
    Gather4PoCS = 222 "gather4_po_c_s" 2 5 0 Int Gather;
    LdS = 223 "ld_s" 2 2 0 Int Load;
    LdMsS = 224 "ldms_s" 2 3 0 Int Load;
    LdUavTypedS = 225 "ld_uav_typed_s" 2 2 0 Int Load;
    LdRawS = 226 "ld_raw_s" 2 2 0 Int Load;
    LdStructuredS = 227 "ld_structured_s" 2 3 0 Int Load;
    SampleLS = 228 "sample_l_s" 2 4 0 Float Load;
    SampleCLzS = 229 "sample_c_lz_s" 2 4 0 Float Comparison;
    SampleClS = 230 "sample_cl_s" 2 4 0 Float Sample;
    SampleBClS = 231 "sample_b_cl_s" 2 5 0 Float Bias;
    SampleDClS = 232 "sample_d_cl_s" 2 6 0 Float Gradient;
    SampleCClS = 233 "sample_c_cl_s" 2 5 0 Float Comparison;
    CheckAccessFullyMapped = 234 "check_access_fully_mapped" 1 1 0 Int Other;
}

impl Opcode {
    /// The first shader model that has the opcode. Raw and structured memory is an option of model
    /// 4.
    pub fn model(self) -> (u8, u8) {
        use Opcode::*;
        match self {
            _ if self <= DclGlobalFlags => (4, 0),
            Lod | Gather4 | SamplePos | SampleInfo => (4, 1),
            DclThreadGroup | Sync | Abort => (4, 0),
            _ if (DclUavRaw..=DclResourceStructured).contains(&self)
                || (LdRaw..=StoreStructured).contains(&self) =>
            {
                (4, 0)
            }
            _ => (5, 0),
        }
    }

    /// The optional features that the opcode needs.
    pub fn features(self) -> Features {
        use Opcode::*;
        match self {
            _ if (Dadd..=Ftod).contains(&self) => Features::DOUBLES,
            Msad => Features::SHADER_EXTENSIONS,
            _ if (Ddiv..=Utod).contains(&self) => Features::DOUBLES | Features::DOUBLE_EXTENSIONS,
            _ if self >= Gather4S => Features::TILED_RESOURCES,
            _ => Features::empty(),
        }
    }

    /// Whether the opcode tests its first operand against zero.
    pub fn is_conditional(self) -> bool {
        matches!(
            self,
            Self::If | Self::Breakc | Self::Continuec | Self::Retc | Self::Callc | Self::Discard
        )
    }

    /// Whether the opcode compares two 32-bit numbers.
    pub fn compares(self) -> bool {
        use Opcode::*;
        matches!(self, Eq | Ne | Lt | Ge | Ieq | Ine | Ilt | Ige | Ult | Uge)
    }

    /// Whether this is one of the `dcl_` opcodes.
    pub fn is_declaration(self) -> bool {
        matches!(self.info().category, Category::Port | Category::Declaration)
    }

    /// Whether it counts as an instruction, which declarations, labels and data do not.
    pub fn runs(self) -> bool {
        !matches!(
            self.info().category,
            Category::Port | Category::Declaration | Category::Marker
        )
    }

    /// The form that also returns a tiled resource's status, and for some samples takes a least
    /// level of detail.
    pub fn with_status(self) -> Option<Self> {
        STATUS_FORMS
            .iter()
            .find(|forms| forms.0 == self)
            .map(|forms| forms.1)
    }

    /// The reverse of [`Self::with_status`].
    pub fn without_status(self) -> Option<Self> {
        STATUS_FORMS
            .iter()
            .find(|forms| forms.1 == self)
            .map(|forms| forms.0)
    }
}

const STATUS_FORMS: [(Opcode, Opcode); 15] = [
    (Opcode::Gather4, Opcode::Gather4S),
    (Opcode::Gather4C, Opcode::Gather4CS),
    (Opcode::Gather4Po, Opcode::Gather4PoS),
    (Opcode::Gather4PoC, Opcode::Gather4PoCS),
    (Opcode::Ld, Opcode::LdS),
    (Opcode::LdMs, Opcode::LdMsS),
    (Opcode::LdUavTyped, Opcode::LdUavTypedS),
    (Opcode::LdRaw, Opcode::LdRawS),
    (Opcode::LdStructured, Opcode::LdStructuredS),
    (Opcode::SampleL, Opcode::SampleLS),
    (Opcode::SampleCLz, Opcode::SampleCLzS),
    (Opcode::Sample, Opcode::SampleClS),
    (Opcode::SampleB, Opcode::SampleBClS),
    (Opcode::SampleD, Opcode::SampleDClS),
    (Opcode::SampleC, Opcode::SampleCClS),
];
