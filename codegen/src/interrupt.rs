//! Turns Ctrl-C into an error, so that npm is stopped and the temporary folders are removed on the way out.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use anyhow::{Result, ensure};
use signal_hook::{consts, flag, low_level};

#[cfg(unix)]
const SIGNALS: [i32; 3] = [consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
#[cfg(not(unix))]
const SIGNALS: [i32; 2] = [consts::SIGINT, consts::SIGTERM];

/// The signal's number, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From here on, a signal only makes [`check`] fail.
pub fn catch() -> Result<()> {
    for signal in SIGNALS {
        flag::register_usize(signal, Arc::clone(&CAUGHT), usize::try_from(signal)?)?;
    }
    Ok(())
}

pub fn check() -> Result<()> {
    ensure!(CAUGHT.load(Ordering::SeqCst) == 0, "interrupted");
    Ok(())
}

/// Ends the program as the caught signal would have, if there is one.
pub fn end_if_caught() {
    if let Ok(signal @ 1..) = i32::try_from(CAUGHT.load(Ordering::SeqCst)) {
        let _ = low_level::emulate_default_handler(signal);
    }
}

/// From here on, a signal ends the program at once again.
pub fn stop_catching() -> Result<()> {
    for signal in SIGNALS {
        flag::register_conditional_default(signal, Arc::new(AtomicBool::new(true)))?;
    }
    end_if_caught();
    Ok(())
}
