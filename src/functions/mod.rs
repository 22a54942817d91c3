//! The functions, one file for each subject.

use crate::provider::FunctionHandler;

pub fn all() -> Vec<Box<dyn FunctionHandler>> {
    Vec::new()
}
