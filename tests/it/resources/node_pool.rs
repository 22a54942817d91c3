//! `NodePool`.

use serde_json::json;

use super::*;
use crate::support::unique;

#[test]
fn an_identity_ttl_that_the_program_leaves_out_stays_as_it_is() {
    let (nomad, plugin) = managed();
    let inputs = json!({ "name": unique("pool") });
    let state = plugin.create(NODE_POOL, "pool", &inputs).unwrap();
    assert_eq!(state.outputs["nodeIdentityTtl"], "24h0m0s");
    for spelling in ["24h", "1440m", "0s"] {
        assert_settled(&plugin, &state, &with(&inputs, json!({ "nodeIdentityTtl": spelling })));
    }

    nomad.put("/v1/node/pools", json!({ "Name": state.id, "NodeIdentityTTL": "2h" }));
    assert_settled(&plugin, &state, &inputs);
    let updated = plugin.update(&state, &with(&inputs, json!({ "description": "new" })), &[]).unwrap();
    assert_eq!(updated.outputs["nodeIdentityTtl"], "2h0m0s");
}
