//! What the commands print. A reader that has gone away, as under `| head`, is no reason to stop halfway.

use std::{
    fmt::Display,
    io::{self, Write},
};

/// A line of the command's result, on standard output.
pub fn say(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// A line on standard error.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}
