//! The `nomad` package: every resource and function, put together.

#[cfg(test)]
mod reference;

use crate::{functions, job::spec, provider::Catalog, resources};

pub fn catalog() -> Catalog {
    Catalog { resources: resources::all(), functions: functions::all(), named_types: spec::types }
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    #[test]
    fn the_checked_in_schema_is_current() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("sdk-schema/schema.json");
        let derived = super::catalog().schema();
        if env::var_os("UPDATE_SCHEMA").is_some() {
            fs::write(&path, &derived).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == derived, "sdk-schema/schema.json is stale: run `make schema`");
    }
}
