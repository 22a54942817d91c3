//! `discover`: prints a cluster's objects as a file for `pulumi import --file`.

use std::io::{self, Write};

use serde::Serialize;

use super::output::{note, warn};
use crate::{
    error::{Error, Result},
    inventory::{Asked, Inventory, KINDS, Kind, Listed},
    nomad::Client,
    provider::connect_from_environment,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// List only this namespace and what is in it. Takes several, with commas or by repeating the flag
    #[arg(short, long = "namespace", value_name = "NAME", value_delimiter = ',')]
    namespaces: Vec<String>,
    /// List only this type, such as Job or AclPolicy. Takes several, with commas or by repeating the flag
    #[arg(short, long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = kind_named)]
    types: Vec<&'static Kind>,
    /// List ACL tokens too. Importing one puts its secret into the state
    #[arg(long)]
    include_tokens: bool,
    /// List variables too. Importing one puts its items into the state; `pulumi import` also prints them as code
    #[arg(long)]
    include_variables: bool,
}

#[derive(Serialize)]
struct ImportFile {
    resources: Vec<Import>,
}

#[derive(Serialize)]
struct Import {
    r#type: &'static str,
    name: String,
    id: String,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let import = |(kind, Listed { id, name }): (&Kind, _)| Import { r#type: kind.token, name, id };
    let resources: Vec<_> = arguments.list(&connect_from_environment()?).await?.into_iter().map(import).collect();
    let found = resources.len();
    let file = serde_json::to_string_pretty(&ImportFile { resources }).map_err(Error::new)?;
    writeln!(io::stdout(), "{file}").map_err(|error| Error::new(error).during("write the import file"))?;
    note(format_args!(
        "Found {found} in all. Save the output as import.json, and run `pulumi import --file import.json`."
    ));
    Ok(())
}

impl Arguments {
    pub fn is_narrowed(&self) -> bool {
        !self.namespaces.is_empty() || !self.types.is_empty()
    }

    /// The objects that the flags ask for. It shows its progress, and warns of what it leaves out.
    pub async fn list(&self, nomad: &Client) -> Result<Vec<(&'static Kind, Listed)>> {
        let kinds = self.kinds()?;
        note(format_args!("Listing the objects at {}", nomad.address()));
        let inventory = Inventory::open(nomad.clone(), &self.namespaces).await?;

        let (mut objects, mut has_gaps) = (Vec::new(), false);
        for kind in kinds {
            let asked = if self.types.is_empty() { Asked::ForEverything } else { Asked::ByType };
            let listing = inventory.list(kind, asked).await?;
            match listing.unsupported {
                Some(reason) => note(format_args!("  {}: none, since {reason}", kind.name())),
                None => note(format_args!("  {}: {}", kind.name(), listing.objects.len())),
            }
            has_gaps |= !listing.gaps.is_empty();
            listing.gaps.iter().chain(&listing.left_out).for_each(warn);
            objects.extend(listing.objects.into_iter().map(|object| (kind, object)));
        }
        if has_gaps && objects.is_empty() {
            return Err(Error::new("the token could list nothing").hint("set NOMAD_TOKEN to a token with more rights"));
        }
        inventory.caveat().into_iter().for_each(warn);
        Ok(objects)
    }

    pub fn has_variables(&self) -> bool {
        self.kinds().is_ok_and(|kinds| kinds.iter().any(|kind| kind.name() == "Variable"))
    }

    /// The types to list, in the order of [`KINDS`].
    fn kinds(&self) -> Result<Vec<&'static Kind>> {
        let is_wanted = |kind: &&Kind| match kind.name() {
            name if self.types.iter().any(|named| named.name() == name) => true,
            "AclToken" => self.include_tokens,
            "Variable" => self.include_variables,
            _ if !self.types.is_empty() || kind.is_alternative() => false,
            name => self.namespaces.is_empty() || kind.is_namespaced() || name == "Namespace",
        };
        let kinds: Vec<_> = KINDS.iter().filter(is_wanted).collect();
        let volumes: Vec<_> = kinds.iter().filter(|kind| kind.is_csi_volume()).map(|kind| kind.name()).collect();
        if volumes.len() > 1 {
            return Err(Error::new(format_args!("{} would import the same volumes", volumes.join(" and ")))
                .hint("name one of them"));
        }
        Ok(kinds)
    }
}

/// Takes a type as any language or a URN spells it: `AclPolicy`, `acl-policy`, `nomad:AclPolicy` or the whole token.
fn kind_named(text: &str) -> Result<&'static Kind, String> {
    let name = text.rsplit(':').next().unwrap_or(text).replace(['-', '_'], "");
    KINDS
        .iter()
        .find(|kind| kind.name().eq_ignore_ascii_case(name.trim()))
        .ok_or_else(|| format!("the types are {}", KINDS.iter().map(Kind::name).collect::<Vec<_>>().join(", ")))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        arguments: Arguments,
    }

    fn kinds(line: &str) -> Result<String, String> {
        let line =
            Line::try_parse_from(["discover"].into_iter().chain(line.split(' '))).map_err(|it| it.to_string())?;
        let kinds = line.arguments.kinds().map_err(|error| error.to_string())?;
        Ok(kinds.into_iter().map(Kind::name).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn flags_choose_the_types() {
        let in_a_namespace = "Namespace CsiVolumeRegistration DynamicHostVolume DynamicHostVolumeRegistration";
        for (line, want) in [
            ("-n shop", format!("{in_a_namespace} Job")),
            ("-n shop --include-variables", format!("{in_a_namespace} Variable Job")),
            ("--type job,acl-policy --type nomad:index/job:Job", "AclPolicy Job".to_owned()),
            ("-n shop -t nomad:NodePool --include-tokens", "NodePool AclToken".to_owned()),
            ("-t CsiVolume,Variable", "CsiVolume Variable".to_owned()),
        ] {
            assert_eq!(kinds(line).unwrap(), want, "{line}");
        }
        assert!(kinds("-t jobs").unwrap_err().contains("the types are "));
        assert!(kinds("-t CsiVolume,Volume").unwrap_err().contains("the same volumes"));
    }

    #[test]
    fn every_listed_type_is_a_resource_of_the_package() {
        let catalog = crate::package::catalog();
        for kind in &KINDS {
            assert!(catalog.resources.iter().any(|resource| resource.token() == kind.token), "{}", kind.token);
        }
    }
}
