//! As much of HCL's native syntax as it takes to guard, type and rewrite a jobspec. Nothing here evaluates one.
//!
//! The work is done on tokens rather than on `hcl-edit`'s tree, which can't be had for all that Nomad accepts (a
//! repeated key, `1e400`) and takes quadratic time on a large object.

pub mod calls;
pub mod outline;
pub mod probe;
pub mod resolve;
pub mod scan;
pub mod token;
pub mod variables;
