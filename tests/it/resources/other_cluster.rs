//! A provider that is pointed at another cluster, and objects that someone has made anew.

use serde_json::{Value, json};

use super::*;
use crate::support::{Csi, NAMESPACE, Relay, Spare, unique};

/// Each type that goes by a name: its token, its route, our inputs, and someone else's.
fn namesakes(name: &str) -> Vec<(String, String, Value, Value)> {
    let volume = json!({ "volumeId": name, "name": name, "pluginId": Csi::shared().id, "capabilities": writer() });
    let described = json!({ "description": "theirs" });
    let all = [
        ("Variable", "var", json!({ "path": name, "items": { "k": "ours" } }), json!({ "items": { "k": "theirs" } })),
        ("CsiVolume", "volume/csi", volume, json!({ "mountOptions": { "fsType": "xfs" } })),
        ("Namespace", "namespace", json!({ "name": name }), described.clone()),
        ("NodePool", "node/pool", json!({ "name": name }), described),
    ];
    let entry = |(kind, route, ours, edit): (_, _, Value, _)| {
        (token_of(kind), format!("/v1/{route}/{name}"), ours.clone(), with(&ours, edit))
    };
    all.map(entry).into()
}

#[test]
fn another_clusters_objects_are_never_deleted_or_overwritten() {
    let (home, away) = (Csi::shared().nomad, Spare::csi().nomad);
    let moved = || plugin(away, away.address());
    for (token, route, ours, theirs) in namesakes(&unique("namesake")) {
        let state = Plugin::new(home.address()).create(&token, "it", &ours).unwrap();
        moved().create(&token, "theirs", &theirs).unwrap();
        let before = away.get(&route)["ModifyIndex"].take();

        let plugin = moved();
        plugin.delete(&state).unwrap();
        assert!(plugin.take_messages().contains("stays in place"), "{token}");
        assert_eq!(plugin.read(&state).unwrap().unwrap().outputs, state.outputs, "{token}");
        assert_eq!(away.get(&route)["ModifyIndex"], before, "{token}");

        assert_fails(plugin.update(&state, &ours, &[]), "what has this name there is not what the state knows");
        assert_eq!(away.get(&route)["ModifyIndex"], before, "{token}");
    }
}

#[test]
fn an_equal_object_in_another_cluster_is_borrowed() {
    let (home, away) = (Csi::shared().nomad, Spare::csi().nomad);
    let moved = || plugin(away, away.address());
    for (token, route, ours, _) in namesakes(&unique("twin")).into_iter().take(2) {
        let state = Plugin::new(home.address()).create(&token, "it", &ours).unwrap();
        moved().create(&token, "theirs", &ours).unwrap();
        let before = away.get(&route)["ModifyIndex"].take();
        moved().delete(&state).unwrap();
        let borrowed = moved().update(&state, &ours, &[]).unwrap();
        assert_eq!(away.get(&route)["ModifyIndex"], before, "{token}");
        assert_settled(&moved(), &borrowed, &ours);
        moved().delete(&borrowed).unwrap();
        assert!(away.try_get(&route).is_some() && home.try_get(&route).is_some(), "{token}");
    }
}

#[test]
fn state_from_an_older_release_protects_every_object_after_one_run_with_no_change() {
    let (home, away) = (Csi::shared().nomad, Spare::csi().nomad);
    let (moved, alias) = (|| plugin(away, away.address()), Relay::to(home.address()));
    for (token, route, ours, theirs) in namesakes(&unique("older")) {
        let mut state = Plugin::new(home.address()).create(&token, "it", &ours).unwrap();
        state.outputs.as_object_mut().unwrap().remove("__seen").unwrap();
        state.inputs.as_object_mut().unwrap().remove("__address").unwrap();
        let state = Plugin::new(home.address()).update(&state, &ours, &[]).unwrap();
        assert_eq!(state.outputs.get("__seen"), None, "{token}");
        assert!(!Plugin::new(alias.address()).diff(&state, &ours, &[]).unwrap().changes, "{token}");

        moved().create(&token, "theirs", &theirs).unwrap();
        let before = away.get(&route)["ModifyIndex"].take();
        moved().delete(&state).unwrap();
        assert_fails(moved().update(&state, &ours, &[]), "is not what the state knows");
        assert_eq!(away.get(&route)["ModifyIndex"], before, "{token}");
    }
}

#[test]
fn the_same_index_in_another_cluster_proves_nothing() {
    let (home, away, name) = (Agent::shared(), Agent::shared_with_acl(), unique("coincident"));
    let (route, ours) = (format!("/v1/namespace/{name}"), json!({ "name": name }));
    let mut state = Plugin::new(home.address()).create(NAMESPACE, "it", &ours).unwrap();
    away.put(&route, json!({ "Name": name, "Description": "theirs" }));
    state.outputs["__seen"]["createIndex"] = away.get(&route)["CreateIndex"].take();
    let refreshed = plugin(away, away.address()).read(&state).unwrap().unwrap();
    plugin(away, away.address()).delete(&refreshed).unwrap();
    assert_eq!(away.get(&route)["Description"], "theirs");
}

#[test]
fn a_second_address_of_the_same_cluster_changes_nothing() {
    let nomad = Csi::shared().nomad;
    let relay = Relay::to(nomad.address());
    for (token, route, ours, _) in namesakes(&unique("aliased")) {
        let state = Plugin::new(nomad.address()).create(&token, "it", &ours).unwrap();
        assert_settled(&Plugin::new(relay.address()), &state, &ours);
        Plugin::new(relay.address()).delete(&state).unwrap();
        assert_eq!(nomad.try_get(&route), None, "{token}");
    }
}

#[test]
fn an_object_that_was_made_anew_is_deleted_only_if_it_equals_the_state() {
    let (nomad, name) = (Agent::shared(), unique("remade"));
    let route = format!("/v1/namespace/{name}");
    let state = Plugin::new(nomad.address()).create(NAMESPACE, "it", &json!({ "name": name })).unwrap();
    for (description, stays) in [("theirs", true), ("", false)] {
        nomad.delete(&route);
        nomad.put(&route, json!({ "Name": name, "Description": description }));
        Plugin::new(nomad.address()).delete(&state).unwrap();
        assert_eq!(nomad.try_get(&route).is_some(), stays, "{description:?}");
    }
}
