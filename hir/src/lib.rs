//! The typed tree of a checked HLSL program.
