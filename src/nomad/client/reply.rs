//! A successful reply.

use serde::de::DeserializeOwned;
use serde_json::error::Category;

use super::Error;

/// No `Debug`: the body may be secret.
pub struct Reply {
    pub(super) body: Vec<u8>,
    /// `X-Nomad-Index`, from which a blocking query goes on. 0 if the route has none.
    pub index: u64,
    pub(super) next_token: Option<String>,
}

impl Reply {
    /// For a route that answers with something other than JSON.
    pub fn into_body(self) -> Vec<u8> {
        self.body
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|error| {
            // The decoder's own message quotes the value, which may be secret.
            let what = match error.classify() {
                Category::Eof => "it ends early",
                Category::Data => "a value is missing or has an unexpected type",
                Category::Syntax if error.to_string().starts_with("recursion limit") => return Error::TooDeep,
                Category::Syntax | Category::Io => "it is not JSON",
            };
            Error::Garbled(format!("{what} (line {}, column {})", error.line(), error.column()))
        })
    }
}
