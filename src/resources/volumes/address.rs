//! Where a volume is found.

use crate::{
    error::{Error, Result},
    nomad::DEFAULT_NAMESPACE,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<'a> {
    pub id: &'a str,
    pub namespace: &'a str,
}

impl<'a> Address<'a> {
    /// Reads what the user gave to an import or a `get`: `ID@NAMESPACE`, or an ID alone.
    pub fn parse(text: &'a str, namespace: Option<&'a str>) -> Result<Self> {
        let (id, namespace) = text.rsplit_once('@').unwrap_or((text, namespace.unwrap_or(DEFAULT_NAMESPACE)));
        if id.is_empty() || namespace.is_empty() || text.contains('/') {
            return Err(Error::new("that is not the ID of a volume").hint(Self::FORM));
        }
        Ok(Self { id, namespace })
    }

    /// The error for an import that finds nothing. The engine's own would not say where we looked.
    pub fn missing(self) -> Error {
        Error::new(format_args!("namespace `{}` has no volume `{}`", self.namespace, self.id)).hint(Self::FORM)
    }

    const FORM: &'static str =
        "give the ID as `<volume ID>@<namespace>`; `nomad volume status -namespace '*'` lists both";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_id_may_name_a_namespace() {
        for (text, id, namespace) in [("db", "db", "default"), ("db[0]@shop", "db[0]", "shop"), ("a@b@c", "a@b", "c")] {
            assert_eq!(Address::parse(text, None).unwrap(), Address { id, namespace });
        }
        for text in ["", "@shop", "db@", "shop/db"] {
            assert!(Address::parse(text, None).is_err(), "{text:?}");
        }
    }
}
