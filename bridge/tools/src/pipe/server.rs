//! The host's side of the pipe.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use dexly_base::{
    process::lock,
    wire::{
        MIB,
        line::{Line, LineReader},
        payload, rpc, skeleton,
    },
};
use dexly_schema::tools::{PipeAnswer, PipeOffer, PipeRequest};

use super::os;
use crate::{Answer, CallRequest, ToolService};

pub(super) const REQUEST_LIMIT: usize = MIB;
const READ_SIZE: usize = 8192;

/// When it is dropped, its calls are cancelled and no other starts.
pub struct PipeServer {
    pipes: os::Pipes,
    service: Arc<ToolService>,
    is_closed: Arc<AtomicBool>,
}

impl PipeServer {
    /// `folder` is private.
    pub fn open(folder: &Path, service: Arc<ToolService>) -> io::Result<Self> {
        let (pipes, listener) = os::create(folder)?;
        let server = Self { pipes, service: Arc::clone(&service), is_closed: Arc::default() };
        let is_closed = Arc::clone(&server.is_closed);
        thread::spawn(move || {
            if let Ok((requests, answers)) = listener.accept() {
                Connection { service, answers: Arc::new(Mutex::new(Box::new(answers))) }.serve(requests, &is_closed);
            }
        });
        Ok(server)
    }

    /// What a confined child must be allowed to write.
    pub fn paths(&self) -> [PathBuf; 2] {
        [self.pipes.requests.clone(), self.pipes.answers.clone()]
    }

    /// For the child's `OFFER_VARIABLE`.
    pub fn offer(&self) -> io::Result<PipeOffer> {
        let as_text = |path: &Path| {
            let text = path.to_str().ok_or_else(|| io::Error::other(format!("{} is not UTF-8", path.display())));
            text.map(str::to_owned)
        };
        Ok(PipeOffer {
            requests: as_text(&self.pipes.requests)?,
            answers: as_text(&self.pipes.answers)?,
            tools: self.service.descriptions(),
        })
    }
}

impl Drop for PipeServer {
    fn drop(&mut self) {
        self.is_closed.store(true, Relaxed);
        self.service.cancel_all();
    }
}

type AnswerPipe = Mutex<Box<dyn Write + Send>>;

struct Connection {
    service: Arc<ToolService>,
    answers: Arc<AnswerPipe>,
}

impl Connection {
    fn serve(&self, mut requests: impl Read, is_closed: &AtomicBool) {
        let mut lines = LineReader::new(REQUEST_LIMIT);
        let mut buffer = [0; READ_SIZE];
        while let Ok(length @ 1..) = requests.read(&mut buffer)
            && !is_closed.load(Relaxed)
        {
            lines.feed(&buffer[..length], &mut |line| self.take_line(line));
        }
        self.service.cancel_all();
    }

    fn take_line(&self, line: Line<'_>) {
        match line {
            Line::Whole(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                match rpc::parse(&text) {
                    Ok(request) => self.take_request(request),
                    Err(error) => self.refuse(&text, format!("the call cannot be read: {error}")),
                }
            }
            Line::TooLarge => {}
            Line::Discarded(skeleton) => {
                self.refuse(skeleton, format!("the call is larger than {} MiB; send less", REQUEST_LIMIT / MIB));
            }
        }
    }

    fn take_request(&self, request: PipeRequest) {
        match request {
            PipeRequest::Cancel { id } => self.service.cancel(&id),
            PipeRequest::Call { id, session, tool, input } => {
                let answers = Arc::clone(&self.answers);
                self.service.start(CallRequest { id: id.clone(), session, tool, input }, move |outcome| {
                    let Answer { text, image, is_error } = outcome.unwrap_or_else(Answer::error);
                    write_answer(&answers, &PipeAnswer { id, text, image, is_error });
                });
            }
        }
    }

    /// The answer has an empty id if the line shows none.
    fn refuse(&self, line: &str, problem: String) {
        let id = skeleton::salvage(&skeleton::outer_level(line), "id").unwrap_or_default();
        write_answer(&self.answers, &PipeAnswer { id, text: problem, image: None, is_error: true });
    }
}

fn write_answer(answers: &AnswerPipe, answer: &PipeAnswer) {
    // It fails only when the child has gone.
    let _ = lock(answers).write_all(&payload::to_line(&rpc::text(answer)));
}
