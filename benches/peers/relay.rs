//! The floor: the least that any server must do for a call. It parses no JSON and checks nothing.

use std::io::{BufRead, BufReader, Read, Result, Write, stdin, stdout};
use std::net::TcpStream;

fn main() -> Result<()> {
    let mut backend = BufReader::new(TcpStream::connect(std::env::args().nth(1).expect("the backend's address"))?);
    for line in stdin().lines() {
        let line = line?;
        let Some((_, rest)) = line.split_once(r#""id":"#) else { continue };
        let id = rest.split(',').next().unwrap_or_default();
        let result = if line.contains("tools/call") {
            let body = get(&mut backend, if line.contains("get_product") { "products/1" } else { "applications" })?;
            format!(r#"{{"content":[{{"type":"text","text":"{}"}}]}}"#, body.replace('"', r#"\""#))
        } else {
            r#"{"protocolVersion":"2025-06-18","tools":[]}"#.into()
        };
        stdout().write_all(format!("{{\"id\":{id},\"result\":{result}}}\n").as_bytes())?;
    }
    Ok(())
}

fn get(backend: &mut BufReader<TcpStream>, path: &str) -> Result<String> {
    backend.get_mut().write_all(format!("GET /api/v1/loan/{path} HTTP/1.1\r\nHost: backend\r\n\r\n").as_bytes())?;
    let headers = backend.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = headers.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last().unwrap_or(0);
    let mut body = String::with_capacity(length);
    backend.take(length as u64).read_to_string(&mut body)?;
    Ok(body)
}
