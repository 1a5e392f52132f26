//! A body of `multipart/form-data`, as a browser writes it.

use mime::Mime;
use serde_json::Value;

use crate::contract::arguments::File;
use crate::value::text::random_id;

pub enum Part {
    /// With its media type, if it states one.
    Text(String, Option<&'static str>),
    File(Value),
}

/// The media type, and the content. `None` if a part's own media type is not valid.
pub fn encode(parts: &[(String, Part)]) -> Option<(String, Vec<u8>)> {
    let (boundary, mut body) = (random_id(), Vec::new());
    for (name, part) in parts {
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name={}", quoted(name));
        let (media_type, content) = match part {
            Part::Text(text, media_type) => (*media_type, text.clone().into_bytes()),
            Part::File(file) => {
                // Most backends read a backslash in a file's name as an escape.
                let file_name = file["name"].as_str().unwrap_or("file").replace('\\', r"\\");
                head += &format!("; filename={}", quoted(&file_name));
                (Some(file["mediaType"].as_str().unwrap_or("application/octet-stream")), File::bytes(file))
            }
        };
        if let Some(media_type) = media_type {
            head += &format!("\r\nContent-Type: {}", media_type.parse::<Mime>().ok()?);
        }
        for piece in [head.as_bytes(), b"\r\n\r\n", &content, b"\r\n"] {
            body.extend_from_slice(piece);
        }
    }
    body.extend_from_slice(format!("--{boundary}--\r\n").as_bytes());
    Some((format!("multipart/form-data; boundary={boundary}"), body))
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A"))
}
