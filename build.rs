use std::env;

fn main() {
    // Both folders are built into the program.
    println!("cargo::rerun-if-changed=assets");
    println!("cargo::rerun-if-changed=samples");
    // An LLVM outside the system's folders needs a run path, or another libLLVM may load in its place.
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    if let Ok(prefix) = env::var("LLVM_SYS_221_PREFIX") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{prefix}/lib");
    }
}
