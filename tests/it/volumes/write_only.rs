//! `secretsWo` and `mountOptions.mountFlagsWo`.

use serde_json::json;

use super::*;
use crate::support::{Relay, Stack, resource};

#[test]
fn write_only_values_reach_nomad_in_every_write_and_never_the_state() {
    let (csi, id) = (Csi::shared(), unique("sealed"));
    let relay = Relay::to(csi.nomad.address());
    let stack = Stack::new(relay.address());
    let volume = |value: &str, version: u32, size: &str| {
        let mount = json!({ "mountFlagsWo": [value], "mountFlagsWoVersion": 1 });
        let more = json!({ "secretsWo": { "key": value }, "secretsWoVersion": version, "mountOptions": mount, "capacityMin": size });
        resource(CREATED, with(&csi_volume(csi, &id), more))
    };
    let sent = || {
        let writes = relay.take().into_iter().filter(|exchange| exchange.request.is_write());
        let volumes = writes.map(|write| write.request.json()["Volumes"][0].take());
        volumes.map(|it| [text(&it["Secrets"]["key"]), text(&it["MountOptions"]["MountFlags"][0])]).collect::<Vec<_>>()
    };
    for (value, version, size, writes) in
        [("hunter2-a", 1, "1GB", 1), ("hunter2-b", 1, "1GB", 0), ("hunter2-b", 2, "1GB", 1), ("hunter2-b", 2, "2GB", 1)]
    {
        stack.resources(json!({ "data": volume(value, version, size) })).up().assert_silent_on("hunter2");
        assert_eq!(sent(), vec![[value; 2]; writes], "{value} {version} {size}");
    }
    assert!(!stack.export().to_string().contains("hunter2"));

    stack.resources(json!({ "data": volume("hunter2-b", 2, "3GB").ignore(&["secretsWo"]) }));
    stack.try_up(&[]).failure().assert_says("a write needs `secretsWo`");
    stack.destroy();
    assert_eq!(csi.last_secrets(&disk(&id)), json!({ "key": "hunter2-b" }));
}

#[test]
fn a_write_only_input_needs_its_version_and_excludes_the_plain_one() {
    let plugin = Plugin::new("http://127.0.0.1:1");
    let base = json!({ "volumeId": "a", "pluginId": "p", "capabilities": [writer()] });
    let secrets = json!({ "key": "hunter2" });
    for (more, reason) in [
        (json!({ "secretsWo": secrets }), "`secretsWo` needs `secretsWoVersion`"),
        (json!({ "secretsWoVersion": 1 }), "a write needs `secretsWo`"),
        (json!({ "secretsWo": {}, "secretsWoVersion": 1 }), "`secretsWo` is empty"),
        (json!({ "secrets": secrets, "secretsWo": secrets, "secretsWoVersion": 1 }), "`secrets` can't be used with"),
        (
            json!({ "mountOptions": { "mountFlagsWo": ["a"], "mountFlagsWoVersion": 0 } }),
            "needs `mountOptions.mountFlagsWoVersion`",
        ),
        (json!({ "mountOptions": { "mountFlags": ["a"], "mountFlagsWoVersion": 1 } }), "can't be used with"),
    ] {
        assert_refused(plugin.check(&State::new(CREATED, "data"), &with(&base, more)), reason);
    }
}
