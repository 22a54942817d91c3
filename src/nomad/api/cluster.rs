//! Tells one cluster from another, since two addresses may name the same one. Every call here works with any token.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::nomad::{Client, Error, Request};

/// What a cluster says of itself in public.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The Raft addresses of its servers. Clusters in separate networks may share them.
    peers: BTreeSet<String>,
    /// The random IDs of its signing keys, from Nomad 1.7. A cluster restored from another's snapshot shares them.
    keys: BTreeSet<String>,
}

impl Fingerprint {
    /// True unless something proves the two apart, because mistaking one cluster for two ends in a wrong delete.
    pub fn may_be(&self, other: &Self) -> bool {
        let apart = |a: &BTreeSet<String>, b: &BTreeSet<String>| !a.is_empty() && !b.is_empty() && a.is_disjoint(b);
        !apart(&self.peers, &other.peers) && !apart(&self.keys, &other.keys)
    }
}

#[derive(Deserialize)]
struct Key {
    kid: String,
}

impl Client {
    pub async fn regions(&self) -> Result<Vec<String>, Error> {
        self.list(Request::get(["regions"])).await
    }

    /// The public keys that sign workload identities.
    pub async fn signing_keys<K: DeserializeOwned>(&self, region: Option<&str>) -> Result<Vec<K>, Error> {
        #[derive(Deserialize)]
        struct KeySet<K> {
            keys: Option<Vec<K>>,
        }
        Ok(self.json::<KeySet<K>>(Request::jwks().since("1.7").region(region)).await?.keys.unwrap_or_default())
    }

    pub async fn fingerprint(&self, region: Option<&str>) -> Result<Fingerprint, Error> {
        let peers = self.list(Request::get(["status", "peers"]).region(region)).await?;
        let keys = match self.signing_keys::<Key>(region).await {
            Ok(keys) => keys,
            Err(error) if error.is_transient() => return Err(error),
            // An older server has no such route, and a proxy may pass on `/v1/` alone.
            Err(_) => Vec::new(),
        };
        Ok(Fingerprint { peers: peers.into_iter().collect(), keys: keys.into_iter().map(|key| key.kid).collect() })
    }

    /// One fingerprint for all the federated regions that answer.
    pub async fn federation_fingerprint(&self) -> Result<Fingerprint, Error> {
        let mut all = self.fingerprint(None).await?;
        for region in self.regions().await? {
            let Fingerprint { peers, keys } = match self.fingerprint(Some(&region)).await {
                Err(Error::NoRegion(_)) => continue,
                other => other?,
            };
            all.peers.extend(peers);
            all.keys.extend(keys);
        }
        Ok(all)
    }

    /// The region that a request goes to when it names none.
    pub async fn home_region(&self) -> Result<String, Error> {
        if let Some(region) = self.region() {
            return Ok(region.to_owned());
        }
        let regions = self.regions().await?;
        if let [only] = regions.as_slice() {
            return Ok(only.clone());
        }
        let home = self.fingerprint(None).await?;
        for region in regions {
            if self.fingerprint(Some(&region)).await.is_ok_and(|other| other.may_be(&home)) {
                return Ok(region);
            }
        }
        Err(Error::Garbled("the agent is in none of the regions that it lists".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_are_two_only_when_something_proves_it() {
        let print = |peers: &[&str], keys: &[&str]| Fingerprint {
            peers: peers.iter().map(|peer| (*peer).to_owned()).collect(),
            keys: keys.iter().map(|key| (*key).to_owned()).collect(),
        };
        let ours = print(&["10.0.0.1:4647", "10.0.0.2:4647"], &["k1"]);
        for (case, other, same) in [
            ("a server was replaced and a key added", print(&["10.0.0.2:4647", "10.0.0.3:4647"], &["k1", "k2"]), true),
            ("a proxy hides the keys", print(&["10.0.0.1:4647"], &[]), true),
            ("the same addresses in another network", print(&["10.0.0.1:4647"], &["k9"]), false),
            ("restored from a snapshot of ours", print(&["10.9.0.1:4647"], &["k1"]), false),
        ] {
            assert_eq!(ours.may_be(&other), same, "{case}");
        }
    }
}
