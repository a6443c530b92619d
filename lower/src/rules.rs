//! The one description of the profile. No other module looks at a version number.
//!
//! Whatever a target's pass can do to plain operations is left to that pass. A question belongs
//! here only if its answer is needed before there is any VSIR. There are four such kinds, and each
//! has a section below.

use std::fmt;

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::library::RayStage;
use hlslc_common::signature::{Port, Precision};
use hlslc_common::{Flags, Profile, ShaderKind};
use hlslc_hir::{Register, Scalar};

/// The [`Register::index`] of a name such as `register(foo)`.
pub(crate) const NOT_A_NUMBER: u32 = u32::MAX;

/// What HLSL means for one profile. It prints as the profile's name.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    profile: Profile,
    /// With a library's profile: the stage, or none for an exported function.
    pub ray_stage: RayStage,
    /// The code is an exported function, or one of those may run while it does.
    pub shares_statics: bool,
    /// Whether the output is DXIL. DXC gives some sources another meaning there than in SPIR-V.
    pub is_for_dxil: bool,
}

impl fmt::Display for Rules {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.profile.fmt(out)
    }
}

impl Rules {
    pub fn of(profile: Profile) -> Self {
        Self {
            profile,
            ray_stage: RayStage::None,
            shares_statics: false,
            is_for_dxil: false,
        }
    }

    pub fn stage(self) -> ShaderKind {
        self.profile.kind
    }

    /// Whether the code is a function that a library exports, which any stage may call.
    pub fn is_export(self) -> bool {
        self.stage() == ShaderKind::Library && self.ray_stage == RayStage::None
    }

    /// Whether threads may run in groups, which share memory and wait for each other.
    pub fn has_thread_groups(self) -> bool {
        use ShaderKind::{Amplification, Compute, Mesh};
        matches!(self.stage(), Compute | Mesh | Amplification) || self.is_export()
    }

    /// Whether the profile is of shader model `major.minor` or later.
    pub fn is_at_least(self, (major, minor): (u8, u8)) -> bool {
        self.profile.at_least(major, minor)
    }

    fn is_model_5(self) -> bool {
        self.profile.major >= 5
    }

    /// A Direct3D 9 profile that runs on the GPU, unlike an effect's expression.
    fn is_d3d9_shader(self) -> bool {
        self.profile.is_d3d9() && matches!(self.stage(), ShaderKind::Vertex | ShaderKind::Pixel)
    }

    /// Whether the code has to run on Direct3D 9 hardware, as that of feature level 9 does too.
    fn targets_d3d9_hardware(self) -> bool {
        self.profile.is_d3d9() || self.profile.is_level9()
    }
}

/// Layouts and bindings. They follow from the declarations, which VSIR does not keep.
impl Rules {
    /// Without them each uniform is a resource of its own, in registers that hold only floats.
    pub fn has_constant_buffers(self) -> bool {
        !self.profile.is_d3d9()
    }

    /// Shader model 5.1: an array of resources is one range, in a register space. FXC places and
    /// checks registers differently there.
    pub fn has_ranges(self) -> bool {
        self.profile.at_least(5, 1)
    }

    /// Whether a `register(...)` is for all profiles, for this stage, or for just this profile.
    /// From shader model 5.1 on, a resource's register applies whatever it is for.
    fn applies(self, register: &Register) -> bool {
        let Some(name) = &register.profile else {
            return true;
        };
        (self.has_ranges() && register.class != b'c')
            || name.eq_ignore_ascii_case(self.stage().prefix())
            || Profile::parse(name) == Some(self.profile)
    }

    /// Those of a declaration's registers that are meant for this profile.
    pub fn applicable_registers(self, registers: &[Register]) -> impl Iterator<Item = &Register> {
        registers.iter().filter(move |it| self.applies(it))
    }

    /// The first applicable register that is `letter` and a number.
    pub fn find_register(self, registers: &[Register], letter: u8) -> Option<&Register> {
        self.applicable_registers(registers)
            .find(|register| register.class == letter && register.index != NOT_A_NUMBER)
    }

    /// A sampler stands for its texture too, and so has a shape.
    pub fn samplers_are_textures(self) -> bool {
        self.profile.is_d3d9()
    }

    /// Whether `#pragma def` fills registers.
    pub fn has_preset_constants(self) -> bool {
        self.is_d3d9_shader()
    }

    /// Whether a struct that the entry point takes may hold textures, samplers or streams.
    pub fn has_objects_in_struct_parameters(self) -> bool {
        self.is_model_5()
    }

    /// Whether buffers and shared memory move numbers at their own width, and not as words.
    pub fn has_typed_memory(self) -> bool {
        self.is_at_least((6, 0))
    }

    /// Whether the application can choose the class behind an interface.
    pub fn has_class_linkage(self) -> bool {
        self.is_model_5() && !self.has_ranges()
    }
}

/// Signatures and stage attributes, which also follow from the declarations.
impl Rules {
    /// Whether stages are linked by register, so that elements have to be packed as FXC packs them.
    /// Direct3D 9 links by semantic, and a pass gives registers to the inputs that are read.
    pub fn packs_signatures(self) -> bool {
        !self.profile.is_d3d9()
    }

    /// Whether signatures follow DXC's rules, and are left for the target to pack.
    pub fn has_declared_signatures(self) -> bool {
        self.is_at_least((6, 0))
    }

    /// How many registers the signature of `port` may take.
    pub fn signature_registers(self, port: Port) -> u32 {
        let holds_vertices = self.stage() == ShaderKind::Vertex
            || (self.stage() == ShaderKind::Geometry && port == Port::Input);
        if holds_vertices && !self.profile.at_least(4, 1) {
            16
        } else {
            32
        }
    }

    pub fn has_sample_interpolation(self) -> bool {
        self.profile.at_least(4, 1)
    }

    /// Feature level 9 refuses any other input, even one that is not read.
    pub fn always_interpolates_in_perspective(self) -> bool {
        self.profile.is_level9()
    }

    /// Whether an entry point has to write all of an `out` parameter that is an array. Its elements
    /// do not show that they were one, so no pass can tell. FXC does not check at `/Od`.
    pub fn requires_whole_output_arrays(self, flags: Flags) -> bool {
        self.packs_signatures()
            && !flags.contains(Flags::SKIP_OPTIMISATION)
            && !self.allows_undefined_values()
    }

    /// Whether the attribute `clipplanes` has an effect.
    pub fn has_clip_planes(self) -> bool {
        self.packs_signatures() && matches!(self.stage(), ShaderKind::Vertex | ShaderKind::Domain)
    }

    pub fn has_patches(self) -> bool {
        self.is_model_5()
    }

    /// FXC takes a hull shader that makes no control points.
    pub fn fewest_control_points(self) -> u32 {
        self.is_at_least((6, 0)).into()
    }

    pub fn most_streams(self) -> u8 {
        if self.is_model_5() { 4 } else { 1 }
    }

    /// The limit of a geometry shader's attribute `instance`.
    pub fn most_instances(self) -> u32 {
        if self.is_model_5() { 32 } else { 1 }
    }

    /// The most threads in a group.
    pub fn most_threads(self) -> u32 {
        match self.stage() {
            ShaderKind::Mesh | ShaderKind::Amplification => 128,
            _ if self.is_model_5() => 1024,
            _ => 768,
        }
    }
}

/// What the source may use. FXC refuses these even in code that the optimiser would remove.
impl Rules {
    /// Direct3D 9 takes a `double` too, and computes it as a float.
    pub fn has_doubles(self) -> bool {
        self.profile.major != 4
    }

    pub fn has_double_uniforms(self) -> bool {
        self.is_model_5()
    }

    /// Atomics, coarse and fine derivatives, `msad4`, `AddUint64`, and UAVs in every stage.
    pub fn has_model_5_intrinsics(self) -> bool {
        self.is_model_5()
    }

    /// `EvaluateAttributeCentroid` and its kin.
    pub fn can_evaluate_inputs(self) -> bool {
        self.is_model_5() && self.stage() == ShaderKind::Pixel
    }

    /// `printf`, `errorf` and `abort`.
    pub fn has_debug_messages(self) -> bool {
        !self.targets_d3d9_hardware() && !self.has_debug_vectors()
    }

    /// Shader model 6 has only `printf`, which takes vectors too.
    pub fn has_debug_vectors(self) -> bool {
        self.profile.at_least(6, 0)
    }

    /// `tex2D` and its kin.
    pub fn has_legacy_sampling(self) -> bool {
        !self.is_at_least((6, 0))
    }

    /// Whether a texture, buffer or sampler can be a parameter of the entry point.
    pub fn has_resource_parameters(self) -> bool {
        !self.is_at_least((6, 0)) || self.stage() == ShaderKind::Library
    }

    /// Whether an effect's loader runs the code. It has `noise`, and exact inverse trigonometry.
    pub fn runs_in_loader(self) -> bool {
        matches!(self.stage(), ShaderKind::Effect | ShaderKind::Texture)
    }
}

/// What the source means. Each of these changes a result, or a register that the application
/// relies on, and turns on a spelling that is gone once the builder has folded the code.
impl Rules {
    /// Direct3D 9 holds every number in a float. Integers never wrap, there is no NaN, and no
    /// function can look at bits.
    pub fn numbers_are_floats(self) -> bool {
        self.profile.is_d3d9()
    }

    /// The precision at which a type is computed.
    pub fn precision(self, scalar: Scalar, flags: Flags) -> Precision {
        if !self.profile.is_d3d9() {
            return match scalar {
                Scalar::Min16Float => Precision::Min16Float,
                Scalar::Min10Float => Precision::Min10Float,
                Scalar::Min16Int | Scalar::Min12Int => Precision::Min16Int,
                Scalar::Min16Uint => Precision::Min16Uint,
                _ => Precision::Full,
            };
        }
        let may_be_partial = match scalar {
            Scalar::Half | Scalar::Min16Float | Scalar::Min10Float => true,
            Scalar::Float => flags.contains(Flags::PARTIAL_PRECISION),
            _ => false,
        };
        if may_be_partial && self.stage() == ShaderKind::Pixel {
            Precision::Partial
        } else {
            Precision::Full
        }
    }

    /// DXC's arithmetic, which differs from FXC's in these ways. Memory gets 1 for true, and not
    /// all ones. A float's remainder and the inverse and hyperbolic functions are operations, and
    /// not formulas. The old value that an atomic
    /// gives is converted, and not reinterpreted.
    pub fn computes_as_dxc(self) -> bool {
        self.is_at_least((6, 0))
    }

    /// C++'s order of evaluation: an array before its index, and a value before the place that it
    /// is stored to. The place of an output is found before the call.
    pub fn evaluates_as_cpp(self) -> bool {
        self.is_at_least((6, 0))
    }

    /// What a callee does not write of an `out` parameter keeps the argument's value.
    pub fn outputs_keep_values(self) -> bool {
        self.is_at_least((6, 0))
    }

    /// A result or an output that is not given, and an index that turns out to be outside its array,
    /// are undefined and no errors.
    pub fn allows_undefined_values(self) -> bool {
        self.is_at_least((6, 0))
    }

    /// A store to a part of a texel reads the rest and stores that back. FXC refuses one.
    pub fn completes_texel_stores(self) -> bool {
        self.is_at_least((6, 0))
    }

    /// Whether `[unroll(n)]` ends a loop after `n` iterations, and is more than a hint.
    pub fn unroll_count_ends_loop(self) -> bool {
        !self.is_at_least((6, 0)) || self.is_for_dxil
    }

    /// Whether the arguments of a call are evaluated from the last to the first. Outputs are stored
    /// from the first all the same.
    pub fn evaluates_arguments_backwards(self) -> bool {
        self.is_for_dxil
    }

    /// Whether `GetDimensions` gives the number of samples in a texture's type, and does not ask.
    pub fn trusts_declared_samples(self) -> bool {
        !self.is_at_least((6, 0))
    }

    /// A float between brackets is rounded down, where a cast would truncate it.
    pub fn floors_subscripts(self) -> bool {
        self.is_d3d9_shader()
    }

    /// How a computed index picks among values that no address reaches.
    pub fn indexing(self) -> Indexing {
        if self.is_d3d9_shader() {
            Indexing::Weights
        } else if self.targets_d3d9_hardware() {
            Indexing::Comparisons
        } else {
            Indexing::BitTests
        }
    }

    /// `D3DCOLORtoUBYTE4` takes the scaled colour to be whole, and does not truncate it.
    pub fn takes_colour_bytes_as_whole(self) -> bool {
        self.is_d3d9_shader()
    }

    /// `lit` follows the instruction of that name, which gives no highlight for a product of zero.
    pub fn has_lit_instruction(self) -> bool {
        self.profile.is_d3d9()
    }

    /// The instruction slots of one `log` or `exp`. They decide which powers FXC turns into
    /// products, and so whether a negative base gives a number or NaN.
    pub fn logarithm_slots(self) -> usize {
        let is_vs_1 = self.stage() == ShaderKind::Vertex && self.profile.major == 1;
        if is_vs_1 { 10 } else { 1 }
    }

    /// Whether a comparison of a `bool` uniform with `literal` keeps the uniform in a `c` register.
    /// A bare test of it may move it to a `b` register.
    pub fn compares_flag_as_float(self, literal: u32) -> bool {
        self.profile.is_d3d9() && (literal != 0 || Abilities::of(self.profile).flow == Flow::Static)
    }

    /// Whether the `i < n` in a loop's condition can move the uniform `n` to an `i` register.
    pub fn has_counted_loops(self) -> bool {
        self.is_d3d9_shader() && Abilities::of(self.profile).flow > Flow::None
    }

    /// Whether a Direct3D 9 profile can leave a loop on any condition.
    pub fn has_dynamic_loops(self) -> bool {
        Abilities::of(self.profile).flow == Flow::Dynamic
    }

    /// Whether a short branch that returns can move a `bool` uniform to a `b` register.
    pub fn keeps_early_returns(self, flags: Flags) -> bool {
        self.has_counted_loops() && !flags.contains(Flags::AVOID_FLOW_CONTROL)
    }

    /// Whether `[fastopt]` means `[loop]`. In Direct3D 9 the loop may still be unrolled.
    pub fn fastopt_keeps_loops(self) -> bool {
        !self.profile.is_d3d9()
    }

    /// Whether a variable of minimum precision can make a shader ask for that feature.
    pub fn asks_for_narrow_variables(self) -> bool {
        !self.targets_d3d9_hardware() && !self.is_at_least((6, 0))
    }

    /// See [`hlslc_vsir::Builder::keeps_tests_apart`].
    pub fn keeps_tests_apart(self) -> bool {
        !self.profile.is_d3d9()
    }

    /// At `/Od`, FXC binds a resource whose value is only multiplied by zero. No pipeline can
    /// decide this, since the builder folds such a product before the first pass runs.
    pub fn keeps_zero_products(self, flags: Flags) -> bool {
        flags.contains(Flags::SKIP_OPTIMISATION) && !self.targets_d3d9_hardware()
    }
}

/// The ways to pick one of several values by a computed index. They differ in what an index that
/// is out of range gives, and each gives what FXC's code does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexing {
    /// A sum of the values, each weighted by 0 or 1. Out of range it is zero.
    Weights,
    /// A chain of selects. Out of range it is the first value.
    Comparisons,
    /// The same, but that the low two bits of the index pick among exactly four values.
    BitTests,
}
