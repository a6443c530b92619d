//! What a test's conditions can ask about the device.

use ash::vk;

use super::memory::vulkan_format;
use crate::conformance::script::{Facts, Format};
use crate::gpu::Gpu;

impl Gpu {
    /// Whether the device lacks what a line of `[require]` asks for. A line that names no known
    /// feature gives `false`.
    pub fn lacks(&self, requirement: &str) -> bool {
        if let ["format", name, "uav-load"] = requirement.split_whitespace().collect::<Vec<_>>()[..]
        {
            let storage = |format| {
                self.format_features(vulkan_format(format))
                    .contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
            };
            return Format::parse(name).is_ok_and(|format| !storage(format));
        }
        self.features.contains(&(requirement, false))
    }

    /// The tags by which a file's conditions name this driver.
    pub fn facts(&self) -> Facts {
        let mut facts = Vec::new();
        if let Some(version) = self.driver_version.strip_prefix("Mesa ") {
            let mut numbers = version
                .split(['.', ' ', '-'])
                .map(|number| number.parse().unwrap_or(0));
            let version = std::array::from_fn(|_| numbers.next().unwrap_or(0));
            facts.push(("mesa".into(), version));
        }
        let name = match self.driver {
            vk::DriverId::MESA_LLVMPIPE => Some("llvmpipe"),
            vk::DriverId::MESA_RADV => Some("radv"),
            vk::DriverId::NVIDIA_PROPRIETARY => Some("nvidia"),
            vk::DriverId::MOLTENVK => Some("mvk"),
            _ => None,
        };
        facts.extend(name.map(|name| (name.into(), [0; 3])));
        Facts(facts)
    }
}
