//! Finds the JSON-RPC messages in what was captured of a server's output, over stdio or SSE.

use std::ops::Range;

use serde::de::IgnoredAny;

pub struct Capture {
    /// The text with SSE's framing blanked, so that offsets stay what they were.
    pub text: String,
    pub messages: Vec<Range<usize>>,
    /// Where a message starts that does not end.
    pub damaged: Vec<usize>,
}

impl Capture {
    pub fn of(original: &str) -> Self {
        let unframed = |line: &str| {
            line.strip_prefix("data:").map_or(line.to_owned(), |it| format!("     {it}"))
        };
        let text: String = original.split_inclusive('\n').map(unframed).collect();
        let (mut messages, mut damaged, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(line) = text[at..].split_inclusive('\n').next() {
            // A log may put a time or an arrow before a message.
            let is_message = line.trim_start().starts_with('{') || line.contains("\"jsonrpc\"");
            let Some(start) = line.find('{').filter(|_| is_message).map(|it| at + it) else {
                at += line.len();
                continue;
            };
            let mut values =
                serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
            at = match values.next() {
                Some(Ok(_)) => {
                    messages.push(start..start + values.byte_offset());
                    start + values.byte_offset()
                }
                failure => {
                    let error = failure.and_then(Result::err);
                    let count = error.map_or(1, |it| it.line().saturating_sub(1).max(1));
                    let lines = text[start..].split_inclusive('\n').take(count);
                    let end = start + lines.map(str::len).sum::<usize>();
                    let broken = &text[start..end];
                    let is_ours = broken.contains("\"jsonrpc\"") || broken.contains("\"result\"");
                    damaged.extend(is_ours.then_some(start));
                    end
                }
            };
        }
        Self { text, messages, damaged }
    }
}
