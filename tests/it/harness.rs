//! The harness itself, where a fault in it would let other tests pass for the wrong reason.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    sync::Barrier,
    thread,
};

use serde_json::json;

use crate::support::{
    Agent, Api, Csi, NAMESPACE, Plugin, Relay, Reply, Request, Response, Stack, data, literal, resource, sleeper,
    unique, wait_for, wait_until,
};

#[test]
fn an_agent_leaves_no_task_and_no_folder() {
    let nomad = Agent::builder().client().start();
    let (dir, pid_file) = (nomad.dir().to_owned(), nomad.dir().join("task.pid"));
    let script = format!(r#"["-c", "echo $$ > {}; exec sleep 3600"]"#, pid_file.display());
    nomad.register(&sleeper("web").replace("/bin/sleep", "/bin/sh").replace(r#"["3600"]"#, &script));
    nomad.wait_for_running("web", 1);
    let pid = wait_for("the task's ID", || fs::read_to_string(&pid_file).ok()?.trim().parse::<u32>().ok());
    let command_line = || fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    assert!(!command_line().is_empty());

    drop(nomad);
    assert!(command_line().is_empty());
    assert!(!dir.exists());
}

#[test]
fn outside_changes_make_versions() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    nomad.register(&sleeper(&id));
    nomad.wait_for_evaluations(&id);
    nomad.scale(&id, "main", 3);
    nomad.stamp(&id, "by", "test");
    let job = nomad.job(&id);
    assert_eq!((&job["TaskGroups"][0]["Count"], &job["Meta"]["by"]), (&json!(3), &json!("test")));
    nomad.revert(&id, 0);
    assert_eq!(nomad.version(&id), 3);
    nomad.purge(&id);
    assert_eq!(nomad.try_job(&id), None);
}

#[test]
fn a_minted_token_has_its_policy_and_no_more() {
    let nomad = Agent::shared_with_acl();
    let reader = nomad.with_token(&nomad.mint_token(r#"namespace "default" { policy = "read" }"#));
    let job = json!({ "Job": reader.parse(&sleeper(&unique("web"))) });
    assert_eq!(reader.request("PUT", "/v1/jobs", Some(&job)).status, 403);
    assert!(nomad.release() >= (1, 6));
}

#[test]
fn a_relay_holds_many_requests_at_once() {
    let relay = Relay::to(Agent::shared().address());
    let all_here = Barrier::new(200);
    relay.on(move |_| {
        all_here.wait();
        Reply::Pass
    });
    thread::scope(|scope| {
        for _ in 0..200 {
            scope.spawn(|| assert_eq!(Api::new(relay.address()).get("/v1/regions"), json!(["global"])));
        }
    });
    assert_eq!(relay.take().iter().filter(|exchange| exchange.status == Some(200)).count(), 200);
    assert!(relay.exchanges().is_empty());
}

#[test]
fn a_relay_keeps_a_connection_until_it_breaks_it() {
    let server = Relay::fake(|_| Response::new(200, "abcdef"));
    let relay = Relay::to(server.address());
    relay.on(|call| match call.request.path.as_str() {
        "/truncate" => Reply::Truncate(call.forward()),
        "/reset" => Reply::Reset,
        _ => Reply::Pass,
    });
    let send = |requests: &str| {
        let mut stream = TcpStream::connect(relay.address().trim_start_matches("http://")).unwrap();
        stream.write_all(requests.as_bytes()).unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).map(|_| text).map_err(|error| error.kind())
    };

    let text = send("GET /pass HTTP/1.1\r\n\r\nGET /truncate HTTP/1.1\r\n\r\n").unwrap();
    assert!(text.contains("abcdefHTTP/1.1 200") && text.ends_with("content-length: 6\r\n\r\nabc"), "{text}");
    assert_eq!(send("GET /reset HTTP/1.1\r\n\r\n"), Err(std::io::ErrorKind::ConnectionReset));
    assert_eq!(server.exchanges().len(), 2);
}

#[test]
fn a_stack_keeps_text_as_it_is_and_secrets_encrypted() {
    let text = "${a} $${b} $c \u{feff}\u{85}\u{7f}\r\n\té🦀";
    let stack = Stack::with_config(json!({}));
    stack.secret_config("word", "canary");
    stack.program(
        json!({ "config": { "word": { "type": "string" } }, "outputs": { "text": literal(text), "word": "${word}" } }),
    );
    stack.up();
    assert_eq!(stack.outputs()["text"], text);
    assert!(!stack.state_file().contains("canary"));
    let state = stack.export();
    assert!(state.to_string().contains("canary"));
    stack.import_state(&state);
    stack.assert_no_changes();
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn every_listed_jobspec_holds_a_job() {
    let jobspecs = data::jobspecs();
    for jobspec in &jobspecs {
        assert!(jobspec.text.contains(if jobspec.json { "\"Job\"" } else { "job " }), "{}", jobspec.name);
    }
    assert!(jobspecs.iter().any(|jobspec| jobspec.reads_files) && jobspecs.iter().any(|one| !one.vars.is_empty()));
}

#[test]
fn the_python_driver_reports_steps_and_failures() {
    let stack = Stack::python(json!({ "test:name": "first" }));
    stack.write("__main__.py", "import pulumi\npulumi.ComponentResource('a:b:C', pulumi.Config().require('name'))\n");
    stack.up().assert_changes(&[("first", "create")]);
    stack.assert_no_changes();
    stack.config("name", "second");
    stack.try_up(&["--refresh", "--expect-no-changes"]).failure().assert_says("no changes were expected");
}

#[test]
fn a_run_tells_what_a_refresh_found() {
    let nomad = Agent::shared();
    let names = ["kept", "edited", "gone"].map(unique);
    let stack = Stack::new(nomad.address());
    stack.resources(
        names.iter().map(|name| (name.clone(), json!(resource(NAMESPACE, json!({ "name": name }))))).collect(),
    );
    stack.up();

    nomad.put("/v1/namespace", json!({ "Name": names[1], "Description": "edited" }));
    nomad.delete(&format!("/v1/namespace/{}", names[2]));
    let run = stack.refresh().assert_changes(&[(&names[1], "refresh-update"), (&names[2], "refresh-delete")]);
    assert_eq!(run.ops(&names[0]), ["refresh"]);
}

#[test]
fn a_command_outlives_its_plugin() {
    let relay = Relay::to(Agent::shared().address());
    relay.once(Request::is_write, |_| Reply::Stall);
    let stack = Stack::new(relay.address());
    stack.resources(json!({ "team": resource(NAMESPACE, json!({})) }));
    let up = stack.spawn(&["up", "--yes", "--skip-preview"]);
    wait_until("the write", || !relay.writes().is_empty());
    up.kill_plugins();
    up.wait().failure();
}

#[test]
fn a_plugin_takes_a_resource_through_its_life() {
    let (plugin, name) = (Plugin::new(Agent::shared().address()), unique("team"));
    let inputs = |description: &str| json!({ "name": name, "description": description });
    let created = plugin.create(NAMESPACE, "team", &inputs("one")).unwrap();
    assert!(!plugin.diff(&created, &inputs("one"), &[]).unwrap().changes);
    let updated = plugin.update(&created, &inputs("two"), &[]).unwrap();
    assert!(plugin.refresh(&created, &[]).unwrap().unwrap().1.changes);
    assert_eq!(plugin.import(NAMESPACE, "team", &name).unwrap().unwrap().outputs, updated.outputs);
}

#[test]
fn the_csi_plugin_records_what_becomes_of_its_storage() {
    let (csi, id) = (Csi::shared(), unique("data"));
    csi.create(&id, json!({ "RequestedCapacityMin": 1000 }));
    csi.create(&id, json!({ "RequestedCapacityMin": 2000, "Secrets": { "key": "value" } }));
    assert_eq!(csi.nomad.get(&format!("/v1/volume/csi/{id}"))["Capacity"], 2000);
    csi.nomad.delete(&format!("/v1/volume/csi/{id}/delete"));
    assert_eq!(csi.calls(&format!("disk-{id}")), ["create", "expand", "delete"]);
    assert_eq!(csi.last_secrets(&format!("disk-{id}")), json!({ "key": "value" }));
}
