//! Runs a loop over lanes with the widest vector instructions that the host has.

/// Whether the host has a fused multiply-add that [`vectorized`] code may use. Elsewhere it is a slow library call.
pub fn has_fused_multiply_add() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    return cfg!(target_arch = "aarch64");
}

/// Calls `work`, in a copy that is compiled for AVX2 if the host has it. Both copies give the same results.
///
/// Only what is inlined into that copy gains, so `work` and its hot callees should be `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if has_fused_multiply_add() {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the host has both features.
        return unsafe { with_avx2(work) };
    }
    work()
}
