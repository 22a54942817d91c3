//! Everything that the package offers, by token.

use super::{FunctionHandler, ResourceHandler, config, list};
use crate::{
    error::{Error, Result},
    schema,
};

pub struct Catalog {
    pub resources: Vec<Box<dyn ResourceHandler>>,
    pub functions: Vec<Box<dyn FunctionHandler>>,
    /// Built only for the schema.
    pub named_types: fn() -> schema::NamedTypes,
}

impl Catalog {
    /// The package schema, as it is checked in at `sdk-schema/schema.json`.
    pub fn schema(&self) -> String {
        let resources: Vec<_> = self.resources.iter().map(|resource| resource.signature()).collect();
        let functions: Vec<_> = self.functions.iter().map(|function| function.signature()).collect();
        let mut package = schema::package(&config::RECORD, &resources, &functions, &(self.named_types)());
        list::declare(&mut package);
        format!("{package:#}\n")
    }

    /// A URN reads `urn:pulumi:stack::project::parentType$type::name`.
    pub(super) fn resource(&self, urn: &str) -> Result<&dyn ResourceHandler> {
        let token = urn.split("::").nth(2).and_then(|types| types.rsplit('$').next()).unwrap_or(urn);
        self.resources.iter().map(Box::as_ref).find(|resource| resource.token() == token).ok_or_else(|| missing(token))
    }

    pub(super) fn function(&self, token: &str) -> Result<&dyn FunctionHandler> {
        self.functions.iter().map(Box::as_ref).find(|function| function.token() == token).ok_or_else(|| missing(token))
    }
}

pub(super) fn missing(token: &str) -> Error {
    Error::new(format_args!("this plugin has no `{token}`")).hint(format_args!(
        "it provides the `nomad` package at version {}; use an SDK up to that version",
        crate::version::PACKAGE_VERSION
    ))
}
