//! An HLSL compiler.
