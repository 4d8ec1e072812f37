//! Tells a Codex that has frozen from one that is busy or has nothing to say.

use std::sync::Weak;

use dexly_base::process::lock;
use dexly_schema::codex::ThreadLoadedListParams;
use tokio::time;

use super::server::Server;

/// The limit is counted in looks, so that time in which we were stopped ourselves does not count.
const LOOKS: u32 = 12;
/// Silent looks before Codex is asked something that it answers at once, whatever else it does.
const LOOKS_BEFORE_PROBE: u32 = 2;

/// Ends with the server.
pub async fn watch(server: Weak<Server>) {
    let Some(limit) = server.upgrade().map(|server| server.limits.silence) else { return };
    let mut last_mark = None;
    let mut silent_looks = 0;
    loop {
        time::sleep(limit / LOOKS).await;
        let Some(server) = server.upgrade().filter(|server| server.is_running()) else { return };
        let mark = server.peer.silence_mark();
        let is_silent = mark.is_some() && mark == last_mark && lock(&server.routes).has_work();
        last_mark = mark;
        silent_looks = if is_silent { silent_looks + 1 } else { 0 };
        if silent_looks == LOOKS_BEFORE_PROBE {
            tokio::spawn(async move { server.call(ThreadLoadedListParams { limit: Some(1) }).await });
        } else if silent_looks == LOOKS {
            return server.give_up(format!("it answered nothing for {} s", limit.as_secs()));
        }
    }
}
