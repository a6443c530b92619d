//! The flags that `Barrier` takes. Each has its name and its value in HLSL.

bitflags::bitflags! {
    /// Its first argument: the memory that it waits for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemoryKinds: u32 {
        const UAV_MEMORY = 1;
        const GROUP_SHARED_MEMORY = 2;
        const NODE_INPUT_MEMORY = 4;
        const NODE_OUTPUT_MEMORY = 8;
        /// Whatever the stage has.
        const ALL_MEMORY = 15;
    }
}

impl MemoryKinds {
    /// The memory of work graphs.
    pub const NODE_RECORDS: Self = Self::NODE_INPUT_MEMORY.union(Self::NODE_OUTPUT_MEMORY);
}

bitflags::bitflags! {
    /// Its second argument: who is to see the writes, and whether the group's threads meet.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct BarrierScopes: u32 {
        const GROUP_SYNC = 1;
        const GROUP_SCOPE = 2;
        const DEVICE_SCOPE = 4;
    }
}
