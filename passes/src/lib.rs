//! The pass manager, passes and pipelines of hlslc.
