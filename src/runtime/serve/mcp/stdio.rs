//! Standard input and output, without a thread in between where they are sockets or pipes.
//!
//! Node clients give their children sockets. A terminal or a file goes through tokio's own blocking thread.
//!
//! tokio's own sockets and pipes need `O_NONBLOCK`. That flag is shared with whoever else holds the stream: the shell,
//! the next command of a script, or our own stderr under `2>&1`. Their reads and writes would start to fail, even after
//! this process is gone. So the flags are never touched here, and each call is kept from blocking in another way.

use std::fs::File;
use std::io::{Error, ErrorKind, Read, Result, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileTypeExt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

pub fn input() -> Result<Box<dyn AsyncRead + Send + Unpin>> {
    Ok(match Stream::of(std::io::stdin())? {
        Some(stream) => Box::new(stream),
        None => Box::new(tokio::io::stdin()),
    })
}

pub fn output() -> Result<Box<dyn AsyncWrite + Send + Unpin>> {
    Ok(match Stream::of(std::io::stdout())? {
        Some(stream) => Box::new(stream),
        None => Box::new(tokio::io::stdout()),
    })
}

struct Stream {
    file: Arc<File>,
    /// Output is watched only while it is full. A watched socket would wake us each time that the client reads from it.
    watch: Option<AsyncFd<Arc<File>>>,
    is_socket: bool,
}

impl Stream {
    /// `None` if it is neither a socket nor a pipe.
    fn of(standard: impl AsFd) -> Result<Option<Self>> {
        let file = File::from(standard.as_fd().try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        let is_fit = kind.is_socket() || kind.is_fifo();
        Ok(is_fit.then(|| Self { file: file.into(), watch: None, is_socket: kind.is_socket() }))
    }

    fn start_watching(&mut self, interest: Interest) -> Result<()> {
        #[expect(unsafe_code)]
        // SAFETY: the file owns its descriptor, and nothing closes or replaces it before the `AsyncFd` is dropped.
        let watch = unsafe { AsyncFd::register_with_interest(self.file.clone(), interest) }?;
        self.watch = Some(watch);
        Ok(())
    }

    fn try_read(&self, buffer: &mut [u8]) -> Result<usize> {
        let mut file = &*self.file;
        if self.is_socket {
            #[expect(unsafe_code)]
            // SAFETY: the descriptor is open, and the pointer and the length are those of one slice.
            return count(unsafe {
                libc::recv(file.as_raw_fd(), buffer.as_mut_ptr().cast(), buffer.len(), libc::MSG_DONTWAIT)
            });
        }
        ensure_ready(file, libc::POLLIN)?;
        file.read(buffer)
    }

    fn try_write(&self, bytes: &[u8]) -> Result<usize> {
        let mut file = &*self.file;
        if self.is_socket {
            #[expect(unsafe_code)]
            // SAFETY: the descriptor is open, and the pointer and the length are those of one slice.
            return count(unsafe {
                libc::send(file.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_DONTWAIT)
            });
        }
        ensure_ready(file, libc::POLLOUT)?;
        // A pipe that is ready has room for this much. A longer write could wait for the reader.
        file.write(&bytes[..bytes.len().min(libc::PIPE_BUF)])
    }
}

/// Fails with `WouldBlock` unless the pipe is ready now. What tokio last heard of it may be out of date.
fn ensure_ready(pipe: &File, events: libc::c_short) -> Result<()> {
    let mut request = libc::pollfd { fd: pipe.as_raw_fd(), events, revents: 0 };
    #[expect(unsafe_code)]
    // SAFETY: the pointer leads to one `pollfd`, as the count says.
    let ready = unsafe { libc::poll(&mut request, 1, 0) };
    if count(ready as isize)? == 0 { Err(ErrorKind::WouldBlock.into()) } else { Ok(()) }
}

fn count(returned: isize) -> Result<usize> {
    usize::try_from(returned).map_err(|_| Error::last_os_error())
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<Result<()>> {
        loop {
            let Some(watch) = &self.watch else {
                self.start_watching(Interest::READABLE)?;
                continue;
            };
            let mut readiness = ready!(watch.poll_read_ready(context))?;
            match self.try_read(buffer.initialize_unfilled()) {
                Ok(length) => {
                    // A short read took all there was, which saves the call that would find nothing.
                    if length > 0 && length < buffer.remaining() {
                        readiness.clear_ready();
                    }
                    buffer.advance(length);
                    return Poll::Ready(Ok(()));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => readiness.clear_ready(),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
        }
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<Result<usize>> {
        loop {
            match self.try_write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => match &self.watch {
                    Some(watch) => ready!(watch.poll_write_ready(context))?.clear_ready(),
                    None => self.start_watching(Interest::WRITABLE)?,
                },
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return Poll::Ready(result),
            }
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<Result<()>> {
        self.watch = None;
        Poll::Ready(Ok(()))
    }

    /// Shutting a socket down would end it for its other holders too.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }
}
