//! libyaml's events, one at a time.
//!
//! serde_yaml reads all events before it looks at one, so it cannot stop early at a document that is too large or
//! too deep, and libyaml takes quadratic time over deep nesting.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use anyhow::{Result, bail};
use unsafe_libyaml as sys;

use crate::runtime::text::excerpt;

pub enum Event {
    /// `plain` text has no quotes or tag, so it may stand for a number, a boolean or null.
    Scalar {
        text: String,
        plain: bool,
        anchor: Option<String>,
    },
    List {
        anchor: Option<String>,
    },
    Map {
        anchor: Option<String>,
    },
    Alias(String),
    /// Of a list, a map, or the text.
    End,
}

pub struct Events<'a> {
    /// Boxed, because the parser points at itself.
    parser: *mut sys::yaml_parser_t,
    text: &'a str,
    /// Of the last event.
    pub line: u64,
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Self {
        let parser = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: the parser is initialised before its use and never moves, and `text` outlives it.
        unsafe {
            assert!(sys::yaml_parser_initialize(parser).ok);
            sys::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        }
        Self { parser, text, line: 1 }
    }

    pub fn next(&mut self) -> Result<Event> {
        loop {
            let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
            // SAFETY: a parse that succeeds initialises the event, and one that fails sets `problem` to static text.
            let event = unsafe {
                if sys::yaml_parser_parse(self.parser, raw.as_mut_ptr()).fail {
                    let parser = &*self.parser;
                    let problem = string(parser.problem.cast()).unwrap_or_default();
                    let line = match parser.error {
                        sys::YAML_READER_ERROR => {
                            self.text.bytes().take(parser.problem_offset as usize).filter(|byte| *byte == b'\n').count()
                        }
                        _ => parser.problem_mark.line as usize,
                    };
                    let quoted = excerpt(self.text.lines().nth(line).unwrap_or_default(), 60);
                    bail!("it is not valid YAML: {problem} at line {}: {quoted:?}", line + 1);
                }
                self.line = raw.assume_init_ref().start_mark.line + 1;
                let event = owned(raw.assume_init_ref());
                sys::yaml_event_delete(raw.as_mut_ptr());
                event
            };
            if let Some(event) = event {
                return Ok(event);
            }
        }
    }
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` made and initialised this box, and nothing uses it afterwards.
        unsafe {
            sys::yaml_parser_delete(self.parser);
            drop(Box::from_raw(self.parser));
        }
    }
}

/// `event` must come from the parser, so that `type_` tells which member of `data` is set.
unsafe fn owned(event: &sys::yaml_event_t) -> Option<Event> {
    unsafe {
        Some(match event.type_ {
            sys::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let text = String::from_utf8_lossy(bytes).into_owned();
                Event::Scalar { text, plain: scalar.plain_implicit, anchor: string(scalar.anchor) }
            }
            sys::YAML_SEQUENCE_START_EVENT => Event::List { anchor: string(event.data.sequence_start.anchor) },
            sys::YAML_MAPPING_START_EVENT => Event::Map { anchor: string(event.data.mapping_start.anchor) },
            sys::YAML_ALIAS_EVENT => Event::Alias(string(event.data.alias.anchor)?),
            sys::YAML_STREAM_START_EVENT | sys::YAML_DOCUMENT_START_EVENT | sys::YAML_DOCUMENT_END_EVENT => {
                return None;
            }
            _ => Event::End,
        })
    }
}

/// `pointer` must be null or lead to a C string.
unsafe fn string(pointer: *const u8) -> Option<String> {
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_string_lossy().into_owned())
}
