//! Compiles `proto/` without `protoc`, so that a build needs nothing but Rust and a C compiler.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let descriptors = protox::compile(["pulumirpc/provider.proto", "pulumirpc/engine.proto"], ["proto"])?;

    // The wire test holds this file against the descriptors in Pulumi's SDK.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("pulumirpc.bin"), descriptors.encode_to_vec())?;

    tonic_prost_build::configure().btree_map(".").compile_fds(descriptors)?;

    // A test can be reported as ignored only if that is known when it is compiled.
    println!("cargo::rerun-if-env-changed=NOMAD_TEST_DATA");
    println!("cargo::rustc-check-cfg=cfg(test_data)");
    if env::var_os("NOMAD_TEST_DATA").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=test_data");
    }
    Ok(())
}
