use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    blocks::JOB,
    shape::{Block, Kind},
    *,
};
use crate::{job::model::schema as model, nomad::Job};

fn with_task(task: Value) -> Value {
    json!({ "id": "web", "groups": { "web": { "tasks": { "app": task } } } })
}

fn problems(mut spec: Value) -> Vec<String> {
    let found = check(&mut spec, "spec".parse().unwrap(), &BTreeSet::new());
    found.iter().map(|problem| problem.to_string().replace("spec.groups.web.tasks.app.", "")).collect()
}

#[test]
fn the_shape_and_the_job_document_have_the_same_fields() {
    const ONLY_IN_SPEC: [&str; 5] = [".vault", ".secrets", ".tasks", "Group.vault", "Group.secrets"];
    // The parser or the server fills these in.
    const ONLY_IN_API: &str =
        ".Stop .ConsulNamespace .VaultNamespace Periodic.SpecType Task.Identity Proxy.ExposeConfig Expose.Path";

    fn compare(shape: &Block, api: model::Kind, label: &str, odd: &mut BTreeSet<String>) {
        for field in shape.fields.iter().filter(|field| !field.api.is_empty()) {
            let Some((_, kind)) = api.field(field.api) else {
                odd.insert(format!("{}.{}", shape.name, field.name));
                continue;
            };
            assert_eq!(
                matches!(field.kind, Kind::Duration),
                kind.required() == model::Kind::Duration,
                "{}",
                field.name
            );
            let inner = if let model::Kind::List(it, _) | model::Kind::Map(it) = kind { *it } else { kind };
            let label = if let Kind::Labelled(_, label) = field.kind { label } else { "" };
            field.kind.block().into_iter().for_each(|block| compare(block, inner, label, odd));
        }
        let stated = api.fields().iter().filter(|(name, kind)| *name != label && *kind != model::Kind::Discarded);
        let lacking = stated.filter(|(name, _)| shape.field_for_api(name).is_none());
        odd.extend(lacking.map(|(name, _)| format!("{}.{name}", shape.name)));
    }
    let mut odd = BTreeSet::new();
    compare(&JOB, model::JOB, "", &mut odd);
    assert_eq!(odd, ONLY_IN_API.split(' ').chain(ONLY_IN_SPEC).map(str::to_owned).collect());
}

#[test]
fn a_fault_is_named_by_its_path() {
    for (mut task, want) in [
        (json!({ "kill_timeout": "5s" }), "`kill_timeout` is not a known property; did you mean `killTimeout`?"),
        (json!({ "template": {} }), "`template` is not a known property; did you mean `templates`?"),
        (json!({ "resources": { "memroy": 1 } }), "`resources.memroy` is not a known property; did you mean `memory`?"),
        (json!({ "logConfig": {} }), "`logConfig` is not a known property; did you mean `logs`?"),
        (json!({ "schedule": { "x": 1 } }), "`schedule.x` is not a known property; the known ones are `cron`"),
        (json!({ "killTimeout": 20 }), "`killTimeout` must be a duration with a unit"),
        (json!({ "killTimeout": "hunter2" }), "`killTimeout` must be a duration with a unit"),
        (json!({ "resources": { "cpu": 1.5 } }), "`resources.cpu` must be a whole number"),
        (json!({ "env": { "ID": 9_007_199_254_740_993_i64 } }), "`env.ID` is too large a number"),
        (json!({ "env": { "A": [] } }), "`env.A` must be a string"),
        (json!({ "templates": {} }), "`templates` must be a list"),
        (json!({ "templates": [{ "data": "x" }] }), "`templates[0].destination` is required"),
        (json!({ "actions": [] }), "`actions` must be an object that has each block under its name"),
        (json!({ "config": { "args": [null] } }), "`config.args[0]` must not be null"),
        (json!({ "config": { "a.b": 1 } }), "`config[\"a.b\"]` is a key that Nomad's jobspec language doesn't allow"),
        (json!({ "affinities": [{ "weight": 200 }] }), "`affinities[0].weight` must be from -100 to 100"),
        (
            json!({ "resources": { "devices": { "gpu": { "count": -1 } } } }),
            "`resources.devices.gpu.count` must be 0 or more",
        ),
        (json!({ "scalings": { "memory": {} } }), "`scalings.memory` is not a resource that Nomad scales"),
    ] {
        task["driver"] = "exec".into();
        let found = problems(with_task(task));
        assert!(matches!(&found[..], [only] if only.starts_with(want) && !only.contains("hunter2")), "{found:?}");
    }
    assert_eq!(problems(json!({ "id": "" })), ["`spec.id` is required"]);
    assert_eq!(problems(json!("job {}")), ["`spec` must be an object"]);
}

#[test]
fn nulls_are_dropped_unless_unknown_and_scalars_are_respelled() {
    let mut spec = json!({ "id": null, "name": null, "priority": "70", "meta": { "n": 3, "gone": null } });
    assert_eq!(check(&mut spec, Path::default(), &BTreeSet::from(["id".parse().unwrap()])), []);
    assert_eq!(spec, json!({ "id": null, "priority": 70, "meta": { "n": "3" } }));
}

#[test]
fn the_hcl_is_what_a_person_would_write() {
    let spec = with_task(json!({
        "driver": "docker",
        "killTimeout": "20s",
        "config": { "args": ["-p", 1.5], "labels": { "a.b": { "c": true } }, "mount": [{ "to": "/a" }, { "to": "/b" }] },
        "env": { "PORT": "${NOMAD_PORT_http} $${x}" },
        "meta": { "a.b": "say \"hi\"\n" },
        "templates": [{ "destination": "local/a", "data": "%{if}\n  {{ key \"a\" }}\n" }],
    }));
    insta::assert_snapshot!(Spec::new(spec).to_hcl(), @r#"
    job "web" {
      group "web" {
        task "app" {
          driver = "docker"
          kill_timeout = "20s"
          meta = {
            "a.b" = "say \"hi\"\n"
          }

          config {
            args = ["-p", 1.5]
            labels = {
              "a.b" = [{
                "c" = true
              }]
            }

            mount {
              to = "/a"
            }

            mount {
              to = "/b"
            }
          }

          env {
            PORT = "$${NOMAD_PORT_http} $$${x}"
          }

          template {
            destination = "local/a"
            data = <<EOT
    %%{if}
      {{ key "a" }}
    EOT
          }
        }
      }
    }
    "#);
}

fn job(task: Value) -> Job {
    let groups = json!([{ "Name": "z", "Count": 1, "Tasks": [task] }, { "Name": "a", "Count": 0 }]);
    serde_json::from_value(json!({ "ID": "web", "Name": "web", "Namespace": "default", "TaskGroups": groups })).unwrap()
}

#[test]
fn a_job_loses_its_defaults_and_keeps_its_order() {
    let resources = json!({ "CPU": 100, "MemoryMB": 64 });
    let task = json!({ "Name": "t", "Driver": "exec", "KillTimeout": 60_000_000_000_i64, "Resources": resources });
    let spec = Spec::from_job(&job(task)).unwrap();
    let task = json!({ "driver": "exec", "killTimeout": "1m", "resources": { "memory": 64 } });
    assert_eq!(
        spec.value(),
        &json!({ "id": "web", "groups": { "z": { "tasks": { "t": task } }, "a": { "count": 0 } } })
    );
    assert!(spec.to_hcl().find("group \"z\"") < spec.to_hcl().find("group \"a\""));
}

#[test]
fn an_empty_block_closes_at_once_and_a_text_like_one_is_left_alone() {
    let data = "a {  }\nb\n";
    let task = json!({ "driver": "exec", "logs": {}, "templates": [{ "destination": "a", "data": data }] });
    let text = Spec::new(with_task(task)).to_hcl();
    assert!(text.contains("\n      logs {}\n") && text.contains(data), "{text}");
}

#[test]
fn what_hcl_cannot_say_is_named() {
    for (field, value, want) in [
        ("Config", json!({ "labels": { "a": "b" } }), "config.labels` is an object"),
        ("Config", json!({ "a": null }), "config.a` is null"),
        ("User", json!("e\u{301}"), "user` has text with a combining mark"),
        ("FromTheFuture", json!(1), "FromTheFuture` is a field that HCL has no name for"),
        ("Resources", json!({ "Devices": [{ "Name": "gpu" }, { "Name": "gpu" }] }), "gpu` is the label of two blocks"),
    ] {
        let found = Spec::from_job(&job(json!({ "Name": "t", "Driver": "exec", field: value }))).err().unwrap();
        assert!(found.to_string().starts_with("`groups.z.tasks.t.") && found.to_string().contains(want), "{found}");
    }
}

#[test]
fn a_place_in_a_spec_leads_to_its_places_in_the_job() {
    for (place, want) in [
        ("groups.g.tasks.t.env.KEY", "taskGroups.g.tasks.t.env.KEY"),
        ("groups.g.tasks.t.templates[1].data", "taskGroups.g.tasks.t.templates[1].embeddedTmpl"),
        ("groups.g.tasks.t.config.auth.password", "taskGroups.g.tasks.t.config.auth[0].password"),
        ("groups.g.tasks.t.docker", "taskGroups.g.tasks.t.config"),
        ("groups.g.tasks.t.rawExec.args[1]", "taskGroups.g.tasks.t.config.args[1]"),
        ("groups.*.tasks.*.docker.networkMode", "taskGroups.*.tasks.*.config.network_mode"),
        ("tasks.t.docker.auth.serverAddress", "taskGroups.t.tasks.t.config.auth[0].server_address"),
        ("tasks.t.docker.labels.myLabel", "taskGroups.t.tasks.t.config.labels[0].myLabel"),
        ("tasks.t.docker.mount[1].tmpfsOptions.size", "taskGroups.t.tasks.t.config.mount[1].tmpfs_options[0].size"),
        ("groups.g.volumes.v.source", "taskGroups.g.volumes.v.source"),
        ("constraints[0].regexp", "constraints[0]"),
        ("tasks.t.user", "taskGroups.t.tasks.t.user"),
        ("vault.role", "taskGroups.*.tasks.*.vault.role"),
        ("groups.g.vault", "taskGroups.g.tasks.*.vault"),
        ("tasks.t.identities[0].ttl", "taskGroups.t.tasks.t.identities.*.ttl taskGroups.t.tasks.t.identity.ttl"),
        (
            "groups.g.networks[0].ports.a",
            "taskGroups.g.networks[0].dynamicPorts.* taskGroups.g.networks[0].reservedPorts.*",
        ),
    ] {
        let want: Vec<Path> = want.split(' ').map(|path| path.parse().unwrap()).collect();
        assert_eq!(job_paths(&place.parse::<Path>().unwrap().0), want, "{place}");
    }
}

#[test]
fn labelled_blocks_take_the_order_of_the_other_job() {
    let job = |groups: &[&str], ports: [&str; 2], config: Value| {
        let networks = json!([{ "DynamicPorts": ports.map(|label| json!({ "Label": label })) }]);
        let group = |name| json!({ "Name": name, "Networks": networks, "Tasks": [{ "Name": "t", "Config": config }] });
        json!({ "TaskGroups": Vec::from_iter(groups.iter().map(group)) })
    };
    let mut ours = job(&["a", "b"], ["x", "y"], json!({ "labels": [{ "k": "v" }] }));
    let like = job(&["b", "a"], ["y", "x"], json!({ "labels": { "k": "v" } }));
    arrange_like(&mut ours, &like);
    assert_eq!(ours, like);

    let mut ours = job(&["a", "b", "c"], ["x", "y"], json!({}));
    arrange_like(&mut ours, &job(&["gone", "c", "b"], ["x", "y"], json!({})));
    assert_eq!(ours, job(&["c", "b", "a"], ["x", "y"], json!({})));
}

#[test]
fn an_unknown_value_gets_the_last_one_or_a_stand_in() {
    let spec = Spec::new(with_task(json!({ "driver": null, "env": { "A": null }, "lifecycle": null })));
    let (filled, unknown) = spec.with_stand_ins(Some(&Spec::new(with_task(json!({ "driver": "exec" }))))).unwrap();
    let task = json!({ "driver": "exec", "env": { "A": "[unknown]" }, "lifecycle": { "hook": "[unknown]" } });
    assert_eq!(filled.value(), &with_task(task));
    assert_eq!(unknown.len(), 3);
    assert!(Spec::new(json!({ "id": "web", "type": null })).with_stand_ins(None).is_none());
}

#[test]
fn a_number_out_of_range_is_named_with_its_range() {
    let proxy = json!({ "transparentProxy": { "outboundPort": 70_000, "excludeOutboundPorts": [80, "-1"] } });
    let group = json!({ "count": -1, "services": [{ "connect": { "sidecarService": { "proxy": proxy } } }] });
    let spreads = json!([{ "weight": 300, "targets": { "dc1": { "percent": 256 } } }, { "weight": 100 }]);
    insta::assert_snapshot!(problems(json!({ "id": "a", "spreads": spreads, "groups": { "g": group } })).join("\n"), @r"
    `spec.groups.g.count` must be 0 or more
    `spec.groups.g.services[0].connect.sidecarService.proxy.transparentProxy.excludeOutboundPorts[1]` must be from 0 to 65535
    `spec.groups.g.services[0].connect.sidecarService.proxy.transparentProxy.outboundPort` must be from 0 to 65535
    `spec.spreads[0].targets.dc1.percent` must be from 0 to 100
    `spec.spreads[0].weight` must be from 1 to 100
    ");
}

#[test]
fn a_task_has_one_driver() {
    let docker = json!({ "image": "a" });
    for (task, want) in [
        (json!({}), "`driver` is required, unless the task has one of `docker`, `podman`, `exec`, `rawExec`, `java`"),
        (json!({ "config": docker }), "`driver` is required"),
        (json!({ "docker": docker, "driver": "docker" }), "app` has both `docker` and `driver`"),
        (json!({ "docker": docker, "config": {} }), "app` has both `docker` and `config`"),
        (json!({ "docker": docker, "podman": docker }), "app` has both `docker` and `podman`"),
        (json!({ "docker": {} }), "`docker.image` is required"),
        (json!({ "docker": { "image": "a", "network_mode": "host" } }), "did you mean `networkMode`?"),
        (json!({ "rawExec": { "command": "a", "args": "-v" } }), "`rawExec.args` must be a list"),
    ] {
        let found = problems(with_task(task));
        assert!(matches!(&found[..], [only] if only.contains(want)), "{found:?}");
    }
    let mut spec =
        with_task(json!({ "docker": null, "podman": docker, "lifecycle": { "hook": "from-a-newer-nomad" } }));
    assert_eq!(
        check(&mut spec, Path::default(), &BTreeSet::from(["groups.web.tasks.app.docker".parse().unwrap()])),
        []
    );
}

#[test]
fn a_typed_driver_gives_the_same_hcl_and_comes_back_from_a_job() {
    let typed = with_task(json!({ "docker": {
        "image": "a", "ipv4Address": "10.0.0.2", "shmSize": 5, "labels": { "myLabel.x": "y" }, "portMap": { "myPort": 80 },
        "mount": [{ "bindOptions": { "propagation": "rshared" } }], "mounts": [{}, {}], "devices": [{ "hostPath": "/a" }],
    } }));
    let untyped = with_task(json!({ "driver": "docker", "config": {
        "image": "a", "ipv4_address": "10.0.0.2", "shm_size": 5, "labels": { "myLabel.x": "y" }, "port_map": { "myPort": 80 },
        "mount": { "bind_options": { "propagation": "rshared" } }, "mounts": [{}, {}], "devices": [{ "host_path": "/a" }],
    } }));
    assert_eq!(Spec::new(typed.clone()).to_hcl(), Spec::new(untyped.clone()).to_hcl());

    let task_of = |driver: &str, config: &Value| {
        let spec = Spec::with_typed_drivers(&job(json!({ "Name": "t", "Driver": driver, "Config": config })));
        spec.unwrap().value()["groups"]["z"]["tasks"]["t"].clone()
    };
    let app = |spec: &Value| spec["groups"]["web"]["tasks"]["app"].clone();
    assert_eq!(task_of("docker", &app(&untyped)["config"]), app(&typed));
    let loose =
        json!({ "image": "a", "args": [80.0, true], "init": "true", "shm_size": "5", "auth": [{ "password": 1 }] });
    let exact =
        json!({ "image": "a", "args": ["80", "true"], "init": true, "shmSize": 5, "auth": { "password": "1" } });
    assert_eq!(task_of("docker", &loose), json!({ "docker": exact }));

    for (driver, config) in [
        ("docker", json!({ "image": "a", "newer": 1 })),
        ("docker", json!({ "image": "a", "auth": [{ "newer": 1 }] })),
        ("docker", json!({ "image": "a", "init": "${meta.init}" })),
        ("docker", json!({ "image": "a", "shm_size": "05" })),
        ("docker", json!({ "image": "a", "labels": [{ "a": "1" }, { "b": "2" }] })),
        ("docker", json!({ "command": "a" })),
        ("qemu", json!({ "image_path": "a" })),
    ] {
        assert_eq!(task_of(driver, &config)["driver"], driver, "{config}");
    }
}

#[test]
fn a_config_keeps_the_other_jobs_spelling_only_where_the_driver_reads_both_alike() {
    let job = |config: &Value| json!({ "TaskGroups": [{ "Tasks": [{ "Driver": "docker", "Config": config }] }] });
    for (ours, like, is_kept) in [
        (json!({ "args": ["-p", "80"] }), json!({ "args": ["-p", 80.0] }), true),
        (json!({ "init": true, "shm_size": 5 }), json!({ "init": "true", "shm_size": "5" }), true),
        (json!({ "ulimit": [{ "nofile": "9" }] }), json!({ "ulimit": [{ "nofile": 9 }] }), true),
        (json!({ "auth": [{ "password": "1" }] }), json!({ "auth": { "password": 1 } }), true),
        (json!({ "args": ["80"] }), json!({ "args": [81] }), false),
        (json!({ "newer": "80" }), json!({ "newer": 80 }), false),
        (json!({ "labels": [{ "a": "b" }] }), json!({ "labels": { "a": "b" } }), false),
    ] {
        let mut arranged = job(&ours);
        arrange_like(&mut arranged, &job(&like));
        assert_eq!(arranged, job(if is_kept { &like } else { &ours }));
    }
}

fn faults(found: Vec<DriverFault>) -> String {
    Vec::from_iter(found.iter().map(|it| it.describe(true).replace("taskGroups.web.tasks.app.", ""))).join("\n")
}

#[test]
fn a_config_is_judged_as_a_client_would() {
    let not_a_port = "config.ports[1] is not the label of a port in the group's networks (it is `htp`, and the group has `http`, `own`)";
    for (driver, mut config, want) in [
        (
            "docker",
            json!({ "netwrok_mode": "host" }),
            "config.netwrok_mode is not a key of the `docker` driver; did you mean `network_mode`?",
        ),
        (
            "docker",
            json!({ "mount": [{}, { "bind_options": { "zzz": 1 } }] }),
            "config.mount[1].bind_options.zzz is not a key of the `docker` driver",
        ),
        ("docker", json!({ "image": "" }), "config.image is required by the `docker` driver"),
        ("docker", json!({ "init": "True" }), "config.init must be true or false"),
        ("docker", json!({ "init": 1 }), "config.init must be true or false"),
        ("docker", json!({ "init": "$${x}" }), "config.init must be true or false"),
        ("docker", json!({ "init": "1", "tty": "${meta.tty}", "shm_size": "64", "hostname": 1, "auth": null }), ""),
        ("docker", json!({ "shm_size": "64m" }), "config.shm_size must be a whole number"),
        ("docker", json!({ "labels": { "a": "b" } }), "config.labels must be a block, or a list of maps"),
        ("docker", json!({ "labels": ["a=b"] }), "config.labels[0] must be a map"),
        ("docker", json!({ "labels": [{ "a": 1 }, { "b": [] }] }), "config.labels[1].b must be a string"),
        ("docker", json!({ "auth": [{}, {}] }), "config.auth must be one block, and not several"),
        ("docker", json!({ "devices": ["/dev/a"] }), "config.devices[0] must be a block"),
        ("docker", json!({ "storage_opt": { "size": "1G" }, "logging": { "config": [{ "tag": "a" }] } }), ""),
        ("docker", json!({ "entrypoint": "sh" }), "config.entrypoint must be a list"),
        ("podman", json!({ "entrypoint": "sh", "shm_size": "64m", "devices": ["/dev/a"] }), ""),
        ("docker", json!({ "ports": ["http", "htp"] }), not_a_port),
        ("podman", json!({ "ports": ["own", "htp", "${meta.port}", "connect-proxy-web"] }), not_a_port),
        ("java", json!({}), "config needs `jar_path` or `class` for the `java` driver"),
        ("java", json!({ "class": "Main" }), ""),
        ("exec", Value::Null, "config.command is required by the `exec` driver"),
        (
            "qemu",
            json!({ "image_path": "a", "port_map": [{ "ssh": "x" }] }),
            "config.port_map[0].ssh must be a whole number",
        ),
        ("exec2", json!({ "anything": 1 }), ""),
    ] {
        if matches!(driver, "docker" | "podman") && config.get("image").is_none() {
            config["image"] = "a".into();
        }
        let networks = |label: &str| json!([{ "DynamicPorts": [{ "Label": label }] }]);
        let task =
            json!({ "Name": "app", "Driver": driver, "Config": config, "Resources": { "Networks": networks("own") } });
        let job = json!({ "TaskGroups": [{ "Name": "web", "Networks": networks("http"), "Tasks": [task] }] });
        assert_eq!(faults(driver_faults(&serde_json::from_value(job).unwrap())), want, "{driver}: {config}");
    }
}

#[test]
fn a_sidecar_is_judged_without_what_nomad_supplies() {
    let services = json!([{ "Connect": { "SidecarTask": { "Config": { "pids_limt": 9 } } } }]);
    let job = serde_json::from_value(json!({ "TaskGroups": [{ "Name": "g", "Services": services }] })).unwrap();
    let want = "taskGroups.g.services[0].connect.sidecarTask.config.pids_limt is not a key of the `docker` driver; did you mean `pids_limit`?";
    assert_eq!(faults(driver_faults(&job)), want);
}

#[test]
fn what_is_known_of_a_spec_is_judged() {
    let http = json!([{ "ports": { "http": null } }]);
    for (task, networks, want) in [
        (
            json!({ "docker": { "image": null, "ports": ["http", null], "auth": null, "labels": { "a": null } } }),
            &http,
            "",
        ),
        (json!({ "docker": { "image": null, "ports": ["htp"] } }), &http, "config.ports[0] is not the label"),
        (json!({ "docker": { "image": "a", "ports": ["htp"] } }), &json!([{ "ports": null }]), ""),
        (json!({ "docker": { "image": "a", "ports": ["htp"] } }), &Value::Null, ""),
        (json!({ "docker": null }), &http, ""),
        (json!({ "driver": null, "config": { "x": 1 } }), &http, ""),
        (
            json!({ "driver": "docker", "config": { "image": null, "auth": { "user": "a" } } }),
            &http,
            "config.auth[0].user is",
        ),
        (json!({ "driver": "exec", "env": null }), &http, "config.command is required"),
    ] {
        let mut spec = with_task(task);
        spec["groups"]["web"]["networks"] = networks.clone();
        let found = faults(Spec::new(spec).driver_faults());
        assert!(found.starts_with(want) && found.lines().count() == want.lines().count(), "{found}");
    }
}
