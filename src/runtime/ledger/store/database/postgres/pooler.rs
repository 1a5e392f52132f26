//! Tells a pooler from the server. At login the server names its own process, and a pooler makes a number up.
//!
//! The driver gives that number only as part of a request to cancel a query. So such a request is written to memory.

use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};
use tokio_postgres::{Client, Error};

pub async fn is_absent(client: &Client) -> Result<bool, Error> {
    let process: i32 = client.query_typed_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)?;
    let mut request = Vec::new();
    client.cancel_token().cancel_query_raw(Tape(&mut request), NoEncryption).await?;
    // It ends with the process and a secret, of four bytes each.
    Ok(request.rchunks(4).nth(1) == Some(&process.to_be_bytes()))
}

struct Tape<'a>(&'a mut Vec<u8>);

struct NoEncryption;

impl<'a> TlsConnect<Tape<'a>> for NoEncryption {
    type Stream = Tape<'a>;
    type Error = io::Error;
    type Future = Ready<io::Result<Tape<'a>>>;

    fn connect(self, tape: Tape<'a>) -> Self::Future {
        ready(Ok(tape))
    }
}

impl TlsStream for Tape<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for Tape<'_> {
    /// All that is read is the consent to TLS.
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        buffer.put_slice(b"S");
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Tape<'_> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
