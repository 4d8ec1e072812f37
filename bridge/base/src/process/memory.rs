//! Our own use of memory.

/// glibc raises this threshold after each large buffer, up to 32 MiB, and from then on keeps such buffers. Setting it,
/// even to its first value, stops that.
pub fn give_large_buffers_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `mallopt` takes no pointers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 * 1024);
    }
}
