use std::future;

use dexly_schema::tools::PipeAnswer;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{PipeClient, PipeServer, server::REQUEST_LIMIT};
use crate::fake::{Handlers, block_on, service};

struct Connected {
    server: PipeServer,
    client: PipeClient,
    handlers: Handlers,
    _folder: TempDir,
}

fn connect() -> Connected {
    let folder = tempfile::tempdir().unwrap();
    let (service, handlers) = service();
    let server = PipeServer::open(folder.path(), service).unwrap();
    let client = PipeClient::open(server.offer().unwrap()).unwrap();
    Connected { server, client, handlers, _folder: folder }
}

async fn call(client: &PipeClient, tool: &str, input: Value) -> PipeAnswer {
    client.call("s", tool, input, future::pending::<()>()).await
}

#[test]
fn answers_that_come_out_of_order_reach_their_own_callers() {
    let pipe = connect();
    let quick_then_release = async {
        let answer = call(&pipe.client, "echo", json!({ "text": "quick" })).await;
        pipe.handlers.release_one();
        answer
    };
    let (slow, quick) = block_on(async { tokio::join!(call(&pipe.client, "stuck", json!({})), quick_then_release) });
    assert_eq!(slow.text, "released");
    assert_eq!(quick.text, "quick");
}

#[test]
fn a_withdrawn_call_is_cancelled() {
    let pipe = connect();
    let once_started = async { assert_eq!(pipe.handlers.next_event(), "s started") };
    let answer = block_on(pipe.client.call("s", "wait", json!({}), once_started));
    assert!(answer.is_error);
    assert_eq!(answer.text, "the call was cancelled");
    assert_eq!(pipe.handlers.next_event(), "s stopped");
}

#[test]
fn a_call_that_is_too_large_is_refused_and_the_next_works() {
    let pipe = connect();
    let refused = block_on(call(&pipe.client, "echo", json!({ "text": "x".repeat(REQUEST_LIMIT) })));
    assert_eq!(refused.text, "the call is larger than 1 MiB; send less");
    assert_eq!(block_on(call(&pipe.client, "echo", json!({ "text": "next" }))).text, "next");
}

#[test]
fn a_call_that_cannot_be_read_is_refused() {
    let pipe = connect();
    let too_deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    assert!(block_on(call(&pipe.client, "echo", too_deep)).text.starts_with("the call cannot be read"));
}

#[test]
fn no_call_runs_once_the_server_is_closed() {
    let pipe = connect();
    assert_eq!(block_on(call(&pipe.client, "echo", json!({ "text": "open" }))).text, "open");
    drop(pipe.server);
    assert_eq!(block_on(call(&pipe.client, "echo", json!({ "text": "closed" }))).text, "the host has ended");
}
