//! The async runtime of `dexly acp` and `dexly mcp`.

use anyhow::Result;
use dexly_base::process::Transport;
use tokio::sync::mpsc;

use super::launcher::Codex;

/// Runs a server of Codex on `transport` until it ends, its client hangs up or a signal arrives.
/// Then `quit` has to stop Codex.
pub fn run_until_stopped(
    codex: &Codex,
    transport: Transport,
    serve: impl AsyncFnOnce(Transport) -> Result<()>,
    quit: impl AsyncFnOnce(&Codex),
) -> Result<()> {
    let (stop, mut stopped) = mpsc::channel(1);
    transport.on_stop(move |_| {
        // A full channel already holds a request to stop.
        let _ = stop.try_send(());
    })?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let outcome = tokio::select! {
            outcome = serve(transport) => outcome,
            Some(()) = stopped.recv() => Ok(()),
        };
        quit(codex).await;
        outcome
    });
    // A start of Codex cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
