//! The HLSL preprocessor, parser and checker of hlslc.
