//! From a compile's options back to the words of a command line, which debug data records so that
//! a debugger can make the same shader again.
//!
//! The profile, the entry point and the macros have places of their own there. The prefix map is
//! left out, since it names the checkout, and so is what only the Rust interface can ask for.

use hlslc_common::reflection::RegisterClass;

use super::table::{Effect, options};
use crate::compile::FORCE_ROOT_SIGNATURE_1_0;
use crate::files::tidy;
use crate::options::Target;
use crate::spirv::{self, BufferLayout, DebugInfo, IoOrder, Vulkan};
use crate::{Flags, HlslVersion, Linkage, Linking, WarningLevel};

/// The words that give a compile the options of `target`.
pub(crate) fn switches_of(target: &Target) -> Vec<String> {
    let mut line = Line::default();
    line.flags(target);
    match target.version {
        HlslVersion::V202x => line.add("HV", &[&"202x"]),
        version if version == HlslVersion::default() => {}
        version => line.add("HV", &[&version.year()]),
    }
    // Beside `-WX`, these decide whether the shader compiles.
    for (name, level) in &target.warnings {
        let switch = match level {
            WarningLevel::Off => "Wno-",
            WarningLevel::Error => "Werror=",
            _ => "Wno-error=",
        };
        line.add(&format!("{switch}{name}"), &[]);
    }
    for folder in &target.recorded_folders {
        line.add("I", &[&debug_folder(target, folder)]);
    }
    line.linking(&target.linking);
    let default_set = target.spirv.as_ref().map(|it| it.default_set);
    if let Some(space) = (default_set.filter(|&set| set != 0)).or(target.linking.binding_space) {
        line.add("auto-binding-space", &[&space]);
    }
    if let Some(spirv) = &target.spirv {
        line.environment(spirv);
        line.bindings(spirv);
        line.choices(spirv);
    }
    line.0
}

/// What debug data calls `folder`: the start of the names that it gives to the files in there.
fn debug_folder(target: &Target, folder: &str) -> String {
    let inside = match tidy(folder) {
        name if name.is_empty() || name.ends_with('/') => name,
        name => name + "/",
    };
    match target.debug_name(&inside).as_str() {
        "" => ".".into(),
        "/" => "/".into(),
        name => name.strip_suffix('/').unwrap_or(name).into(),
    }
}

fn letter_of(bank: RegisterClass) -> &'static str {
    match bank {
        RegisterClass::ConstantBuffer => "b",
        other => other.into(),
    }
}

#[derive(Default)]
struct Line(Vec<String>);

impl Line {
    fn add(&mut self, option: &str, values: &[&dyn ToString]) {
        self.0.push(format!("-{option}"));
        self.0.extend(values.iter().map(|value| value.to_string()));
    }

    /// For an option whose value DXC takes only after `=`.
    fn add_joined(&mut self, option: &str, value: &str) {
        self.0.push(format!("-{option}={value}"));
    }

    fn flags(&mut self, target: &Target) {
        let mut unnamed = target.flags;
        if let Some(spirv) = &target.spirv {
            // `-fspv-debug` implies `-Zi`.
            unnamed.set(
                Flags::DEBUG,
                unnamed.contains(Flags::DEBUG) && spirv.debug_info.is_none(),
            );
            if spirv.pack_signatures {
                unnamed |= Flags::PACK_TIGHTLY;
            }
        }
        for row in options() {
            let given = match row.effect {
                Effect::Flag(flag) if unnamed.contains(flag) => flag,
                Effect::Level(level)
                    if !level.is_empty() && level.level() == target.flags.level() =>
                {
                    level
                }
                _ => continue,
            };
            unnamed -= given;
            self.add(row.name, &[]);
        }
        // The table sets these through functions.
        for (flag, words) in [
            (Flags::PACK_TIGHTLY, "-pack-optimized"),
            (Flags::FLUSH_DENORMALS, "-denorm ftz"),
            (Flags::KEEP_DENORMALS, "-denorm preserve"),
            (FORCE_ROOT_SIGNATURE_1_0, "-force-rootsig-ver rootsig_1_0"),
        ] {
            if unnamed.contains(flag) {
                self.0.extend(words.split(' ').map(String::from));
            }
        }
    }

    fn linking(&mut self, linking: &Linking) {
        for export in &linking.exports {
            match export.name == export.function {
                true => self.add("exports", &[&export.name]),
                false => self.add(
                    "exports",
                    &[&format!("{}={}", export.name, export.function)],
                ),
            }
        }
        match linking.default_linkage {
            Some(Linkage::Internal) => self.add("default-linkage", &[&"internal"]),
            Some(Linkage::External) => self.add("default-linkage", &[&"external"]),
            None => {}
        }
        if linking.shaders_only {
            self.add("export-shaders-only", &[]);
        }
    }

    fn environment(&mut self, spirv: &spirv::Options) {
        match spirv.debug_info {
            Some(DebugInfo::WithoutSource) => self.add_joined("fspv-debug", "vulkan"),
            Some(_) => self.add_joined("fspv-debug", "vulkan-with-source"),
            None => {}
        }
        if spirv.exports_functions {
            self.add_joined("fspv-target-env", "universal1.5");
        } else if spirv.vulkan != Vulkan::default() {
            self.add_joined("fspv-target-env", spirv.vulkan.name());
        }
        if let Some(name) = &spirv.entry_point {
            self.add_joined("fspv-entrypoint-name", name);
        }
        for name in &spirv.extensions {
            self.add_joined("fspv-extension", name);
        }
    }

    fn bindings(&mut self, spirv: &spirv::Options) {
        for shift in &spirv.shifts {
            let option = format!("fvk-{}-shift", letter_of(shift.bank));
            let space = shift.space.map_or("all".into(), |it| it.to_string());
            self.add(&option, &[&shift.amount, &space]);
        }
        for spirv::Binding { first, slot, .. } in &spirv.register_bindings {
            let register = format!("{}{}", letter_of(first.bank), first.index);
            self.add(
                "fvk-bind-register",
                &[&register, &first.space, &slot.binding, &slot.set],
            );
        }
        for (option, slot) in [
            ("fvk-bind-globals", spirv.globals),
            ("fvk-bind-resource-heap", spirv.resource_heap),
            ("fvk-bind-sampler-heap", spirv.sampler_heap),
            ("fvk-bind-counter-heap", spirv.counter_heap),
        ] {
            if let Some(slot) = slot {
                self.add(option, &[&slot.binding, &slot.set]);
            }
        }
    }

    /// The options that are given or not.
    fn choices(&mut self, it: &spirv::Options) {
        let has_layout = |layout| it.layout == Some(layout);
        let is_alphabetical = it.io_order == IoOrder::Alphabetical;
        for (option, is_given) in [
            ("ffinite-math-only", it.finite_math),
            ("fvk-auto-shift-bindings", it.auto_shift_bindings),
            ("fspv-flatten-resource-arrays", it.flatten_resource_arrays),
            ("fspv-preserve-bindings", it.preserve_bindings),
            ("fspv-preserve-interface", it.preserve_interface),
            ("fspv-reflect", it.reflect),
            ("fvk-use-dx-layout", has_layout(BufferLayout::DirectX)),
            ("fvk-use-gl-layout", has_layout(BufferLayout::OpenGl)),
            ("fvk-use-scalar-layout", has_layout(BufferLayout::Scalar)),
            ("fspv-use-unknown-image-format", it.unknown_image_format),
            ("fvk-invert-y", it.invert_y),
            ("fvk-use-dx-position-w", it.dx_position_w),
            (
                "fvk-support-nonzero-base-instance",
                it.nonzero_base_instance,
            ),
            ("fvk-support-nonzero-base-vertex", it.nonzero_base_vertex),
            ("fvk-stage-io-order=alpha", is_alphabetical),
            (
                "fspv-enable-maximal-reconvergence",
                it.maximal_reconvergence,
            ),
        ] {
            if is_given {
                self.add(option, &[]);
            }
        }
    }
}
