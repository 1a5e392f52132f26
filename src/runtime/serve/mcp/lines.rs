//! The stdio transport: one message a line. Answers that are ready together leave in one write.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::shortcut::Shortcut;
use super::{Handler, parse};
use crate::call::Pipeline;

const BUFFER_BYTES: usize = 16 * 1024;
/// Of a line that is too long, this much of each end is kept.
const END_BYTES: usize = 256;
/// A client that asks and does not listen is not read from until it has caught up.
const MAX_UNWRITTEN_BYTES: usize = 64 << 20;
/// How long the last answers wait for a client that has stopped reading.
const LINGER: Duration = Duration::from_secs(5);

pub struct Lines {
    input: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    /// The line so far. rmcp drops `receive` half way whenever it has something else to do.
    line: Vec<u8>,
    is_too_long: bool,
    limit: usize,
    output: Output,
    shortcut: Shortcut,
    hung_up: CancellationToken,
}

#[derive(Clone)]
struct Output {
    lines: mpsc::UnboundedSender<Vec<u8>>,
    unwritten: Arc<AtomicUsize>,
}

impl Output {
    fn queue(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = super::to_bytes(message);
        line.push(b'\n');
        self.unwritten.fetch_add(line.len(), Relaxed);
        self.lines.send(line).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Lines {
    /// The future completes when the transport is gone and all that it was given is written.
    pub fn new(
        input: Box<dyn AsyncRead + Send + Unpin>,
        output: Box<dyn AsyncWrite + Send + Unpin>,
        limit: usize,
        handler: Handler,
        hung_up: CancellationToken,
    ) -> (Self, impl Future<Output = ()>) {
        let ((sender, receiver), unwritten) = (mpsc::unbounded_channel(), Arc::new(AtomicUsize::new(0)));
        let writer = tokio::spawn(write_all(receiver, output, unwritten.clone(), handler.server.pipeline.clone()));
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        let (output, shortcut) = (Output { lines: sender, unwritten }, Shortcut::new(handler));
        let lines = Self { input, line: Vec::new(), is_too_long: false, limit, output, shortcut, hung_up };
        (lines, async { _ = tokio::time::timeout(LINGER, writer).await })
    }

    /// False at the end of input.
    async fn read_line(&mut self) -> bool {
        loop {
            let chunk = self.input.fill_buf().await.unwrap_or_default();
            let (length, newline) = (chunk.len(), memchr::memchr(b'\n', chunk));
            self.line.extend_from_slice(&chunk[..newline.unwrap_or(length)]);
            self.input.consume(newline.map_or(length, |newline| newline + 1));
            self.is_too_long |= self.line.len() > self.limit;
            if self.is_too_long && self.line.len() > 2 * END_BYTES {
                self.line.drain(END_BYTES..self.line.len() - END_BYTES);
            }
            if newline.is_some() || length == 0 {
                return newline.is_some() || !self.line.is_empty();
            }
        }
    }

    async fn next_message(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            while self.output.unwritten.load(Relaxed) > MAX_UNWRITTEN_BYTES && !self.output.lines.is_closed() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            if self.output.lines.is_closed() || !self.read_line().await {
                return None;
            }
            let parsed = match std::mem::take(&mut self.is_too_long) {
                true => Some(Err(parse::too_long(&self.line, self.limit).into())),
                false => (!self.line.trim_ascii().is_empty()).then(|| parse::message(&self.line, self.limit)),
            };
            self.line.clear();
            self.line.shrink_to(BUFFER_BYTES);
            match parsed {
                Some(Ok(mut message)) => {
                    let output = self.output.clone();
                    if !self.shortcut.take(&mut message, move |answer| drop(output.queue(answer))) {
                        return Some(message);
                    }
                }
                Some(Err(answer)) => self.output.queue(&answer).ok()?,
                None => {}
            }
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.shortcut.note(&message);
        std::future::ready(self.output.queue(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if !self.hung_up.is_cancelled() {
            let stopping = self.shortcut.handler.server.pipeline.stopping.clone();
            if let Some(message) = stopping.run_until_cancelled(self.next_message()).await.flatten() {
                return Some(message);
            }
            // Lets an answer that came just before the end reach its question.
            tokio::task::yield_now().await;
            self.hung_up.cancel();
        }
        // rmcp would wait only five seconds for the calls under way.
        self.shortcut.handler.server.pipeline.idle().await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn write_all(
    mut lines: mpsc::UnboundedReceiver<Vec<u8>>,
    mut output: Box<dyn AsyncWrite + Send + Unpin>,
    unwritten: Arc<AtomicUsize>,
    pipeline: Arc<Pipeline>,
) -> io::Result<()> {
    while let Some(mut batch) = lines.recv().await {
        if pipeline.throttle.is_busy() {
            tokio::task::yield_now().await;
        }
        while batch.len() < 4 * BUFFER_BYTES
            && let Ok(line) = lines.try_recv()
        {
            batch.extend_from_slice(&line);
        }
        output.write_all(&batch).await?;
        output.flush().await?;
        unwritten.fetch_sub(batch.len(), Relaxed);
    }
    Ok(())
}
