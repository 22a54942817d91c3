//! A team's repository, and the cluster that they have run from it by hand.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    sync::LazyLock,
};

use pulumi_resource_nomad::{
    job::{
        jobspec::{Jobspec, Source},
        observe::parser,
    },
    nomad::{Client, Settings},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use crate::support::{Agent, Run, Sandbox, Stack, data};

/// Text that each language would read as something else.
pub const AWKWARD: &str = "$HOME $$ ${x} `id` \\n \"\"\" '\n\t*/ # é\u{2028}\n";

pub struct Team {
    pub nomad: Agent,
    /// Each file of the repository.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The third parties' jobspecs among them.
    pub others: Vec<data::Jobspec>,
}

/// A server with no client and no scheduler, so that no job runs and no status moves.
pub fn idle_server() -> Agent {
    Agent::builder().acl().config("server {\n  num_schedulers = 0\n}").start()
}

/// A job with these lines above it, and these at the start of its block.
pub fn jobspec(id: &str, above: &str, within: &str) -> String {
    let task = "task \"app\" {\n driver = \"docker\"\n config {\n image = \"app:1\"\n }\n}";
    format!("{above}\njob \"{id}\" {{\n{within}\ngroup \"main\" {{\n{task}\n}}\n}}\n")
}

impl Team {
    pub fn check_out(&self, stack: &Stack) {
        self.files.iter().for_each(|(path, bytes)| drop(stack.write(path, bytes)));
        stack.env("NOMAD_TOKEN", self.nomad.token().unwrap());
    }

    fn write(&mut self, path: &str, text: impl AsRef<[u8]>) {
        self.files.insert(path.to_owned(), text.as_ref().to_vec());
    }
}

/// One case of each way to run a job, and one object of each type that needs no client. Tests only read it.
pub static TEAM: LazyLock<Team> = LazyLock::new(team);

fn team() -> Team {
    let mut team = Team { nomad: idle_server(), files: BTreeMap::new(), others: Vec::new() };
    add_objects(&mut team);

    let variables = "variable \"tag\" {}\nvariable \"ports\" {\n type = list(number)\n default = [1]\n}";
    let uses = "meta = { tag = var.tag, ports = jsonencode(var.ports) }";
    let with_password = format!("{variables}\nvariable \"db_password\" {{}}");
    let named = format!("id = \"named-${{var.tag}}\"\n{uses}");
    for (path, text) in [
        ("jobs/plain.nomad", jobspec("plain", "# Ours.", "node_pool = \"gpu\"").replace('\n', "\r\n")),
        ("jobs/flags.nomad", jobspec("flags", &with_password, "meta = { tag = var.tag, db = var.db_password }")),
        ("jobs/valued.nomad.hcl", jobspec("valued", variables, uses)),
        ("jobs/valued.prod.vars", "tag = \"from-a-file\"\n".into()),
        ("jobs/valued.test.vars", "tag = \"unused\"\n".into()),
        ("vars/common.hcl", "ports = [80, 443]\n".into()),
        ("jobs/named.nomad", jobspec("named", variables, &named)),
        ("jobs/placed.nomad", jobspec("placed", "", "")),
        ("jobs/reader/job.hcl", jobspec("reader", "", "meta = { motd = file(\"motd.txt\") }")),
        ("jobs/reader/motd.txt", "hello".into()),
        ("jobs/${a} \"b\" $$.nomad", jobspec("quoted", "", "meta = { run = uuidv4() }")),
        ("jobs/drifted.nomad", jobspec("drifted", "", "")),
        ("jobs/retyped.nomad", jobspec("retyped", "", "type = \"batch\"")),
        ("edited.nomad", jobspec("edited", "variable \"token\" {}", "meta = { token = var.token }")),
        ("lost.nomad", jobspec("lost", "# Only Nomad has this.", "")),
    ] {
        team.write(path, text);
    }
    let checkout = Sandbox::new("repository");
    team.files.iter().for_each(|(path, bytes)| drop(checkout.write(path, bytes)));
    let run = |folder: &str, flags: &[&str]| {
        let mut command = team.nomad.command();
        Run::of(command.current_dir(checkout.path().join(folder)).args(["job", "run", "-detach"]).args(flags))
            .success();
    };
    run("jobs", &["-var", "tag=${x}$$", "-var", "db_password=hunter2", "flags.nomad"]);
    run("", &["-var-file=vars/common.hcl", "-var-file=jobs/valued.prod.vars", "jobs/valued.nomad.hcl"]);
    run("jobs", &["-var", "tag=blue", "named.nomad"]);
    run("jobs", &["-namespace", "shop", "placed.nomad"]);
    run("jobs/reader", &["job.hcl"]);
    run("", &["-namespace", "shop", "lost.nomad"]);
    // A file that was written from this job would hold its secret.
    run("", &["-var", "token=hunter2", "edited.nomad"]);
    team.nomad.scale("edited", "main", 2);
    for path in ["jobs/plain.nomad", "jobs/${a} \"b\" $$.nomad", "jobs/drifted.nomad"] {
        team.nomad.register(str::from_utf8(&team.files[path]).unwrap());
    }
    team.nomad.register(&jobspec("retyped", "", ""));
    let mut inline = team.nomad.parse(&jobspec("inline", "", ""));
    inline["TaskGroups"][0]["Tasks"][0]["Env"] = json!({ "DB_PASSWORD": "hunter2", "NOTE": AWKWARD });
    team.nomad.register_json(&inline);
    team.nomad.edit("drifted", |job| {
        let mut extra = job["TaskGroups"][0].clone();
        extra["Name"] = "a.b".into();
        job["Meta"] = json!({ "deployed-by": "ci" });
        job["TaskGroups"][0]["Tasks"][0]["Config"]["image"] = "app:hotfix".into();
        job["TaskGroups"][0]["Tasks"][0]["Env"] = json!({ "DEBUG": "1" });
        job["TaskGroups"].as_array_mut().unwrap().push(extra);
    });
    let mut hostile = team.nomad.parse(&jobspec("x", "", ""));
    (hostile["ID"], hostile["Meta"]) = ("../../\"${x}$$`\\".into(), json!({ "note": AWKWARD }));
    team.nomad.register_json(&hostile);

    team.files.retain(|path, _| !["lost.nomad", "edited.nomad"].contains(&path.as_str()));
    team.write("jobs/retired.nomad", jobspec("retired", "", ""));
    team.write("jobs/template.nomad", "job \"[[ .name ]]\" {\n[[ range .groups ]]\n}\n");
    team
}

fn add_objects(team: &mut Team) {
    let rules = "# Deploys ${anything}\r\nnamespace \"shop\" {\r\n  policy = \"write\"\r\n}\r\n";
    team.write("acl/deploy.hcl", rules);
    let nomad = &team.nomad;
    let meta = json!({ "fn::readFile": "acl/deploy.hcl" });
    nomad.put("/v1/namespace/shop", json!({ "Name": "shop", "Description": AWKWARD, "Meta": meta }));
    nomad.put("/v1/node/pools", json!({ "Name": "gpu", "Meta": { "costCenter": "ml", "a b": "$x\n\\y\n" } }));
    nomad.put("/v1/operator/scheduler/configuration", json!({ "SchedulerAlgorithm": "spread" }));
    nomad.put("/v1/acl/policy/deploy", json!({ "Name": "deploy", "Rules": rules }));
    let job_acl = json!({ "Namespace": "shop", "JobID": "placed" });
    nomad.put(
        "/v1/acl/policy/nodes",
        json!({ "Name": "nodes", "Rules": "node { policy = \"read\" }", "JobACL": job_acl }),
    );
    let role = nomad.put("/v1/acl/role", json!({ "Name": "deployer", "Policies": [{ "Name": "deploy" }] }));
    let config =
        json!({ "JWKSURL": format!("{}/.well-known/jwks.json", nomad.address()), "BoundAudiences": ["nomad"] });
    let method =
        json!({ "Name": "ci", "Type": "JWT", "TokenLocality": "local", "MaxTokenTTL": "15m", "Config": config });
    nomad.put("/v1/acl/auth-method", method);
    nomad.put("/v1/acl/binding-rule", json!({ "AuthMethod": "ci", "BindType": "role", "BindName": "deployer" }));
    let roles = json!([{ "ID": role["ID"] }]);
    nomad.put(
        "/v1/acl/token",
        json!({ "Name": "by hand", "Type": "client", "Global": true, "Policies": ["nodes"], "Roles": roles }),
    );

    let shop = nomad.in_namespace("shop");
    let items = json!({ "tls.pem": "correct-horse\n$HOME\r\n", "pin": "1.10", "empty": "", "json": "{\"a\": 1}" });
    shop.put("/v1/var/nomad/jobs/placed", json!({ "Items": items }));
    // A job that declares a CSI plugin makes it known, although it never runs.
    let plugin = "csi_plugin {\n id = \"disks\"\n type = \"node\"\n mount_dir = \"/csi\"\n}\ndriver";
    nomad.register(&jobspec("disks", "", "").replacen("driver", plugin, 1));
    let capabilities = json!([{ "AccessMode": "single-node-writer", "AttachmentMode": "file-system" }]);
    let volume = json!({ "ID": "db", "Name": "db", "PluginID": "disks", "ExternalID": "disk-1", "RequestedCapabilities": capabilities });
    shop.put("/v1/volume/csi/db", json!({ "Volumes": [volume] }));
}

/// The same team, which also runs every third-party jobspec.
pub static LARGE_TEAM: LazyLock<Team> = LazyLock::new(|| {
    let mut team = team();
    team.others = add_third_party_jobs(&mut team);
    team
});

/// Registers them as `nomad job run` does, without the cost of starting it. One in three has no Submission.
fn add_third_party_jobs(team: &mut Team) -> Vec<data::Jobspec> {
    data::prepare(&team.nomad);
    let root = data::folder().join("jobspecs");
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        team.write(&format!("others/{name}"), fs::read(entry.path()).unwrap());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let settings = Settings { token: team.nomad.token().map(Into::into), ..Settings::new(team.nomad.address()) };
    let client = Client::new(settings, CancellationToken::new()).unwrap();
    let (mut taken, mut jobspecs) = (HashSet::new(), data::jobspecs());
    for (index, it) in jobspecs.iter_mut().enumerate() {
        let read = |it: &data::Jobspec| {
            let (text, vars) = (it.text.clone(), it.vars.clone());
            Jobspec::read(&Source { text, vars, allow_fs: it.reads_files, ..Source::default() }).unwrap()
        };
        let id = read(it).id().unwrap().to_owned();
        if !taken.insert(id.clone()) {
            let before = if it.json { "\"ID\": " } else { "job " };
            let label = regex::Regex::new(&format!("(?m)^\\s*{before}\\s*\"?{}\"?", regex::escape(&id))).unwrap();
            it.text = label.replace(&it.text, format!("{before}\"{id}-{index}\"")).into_owned();
            assert!(taken.insert(read(it).id().unwrap().to_owned()), "{}", it.name);
        }
        it.name = format!("others/{}", it.name);
        team.write(&it.name, &it.text);

        let parsed = runtime.block_on(parser::parse(&client, &read(it), it.dir())).unwrap();
        let job = Value::from(runtime.block_on(parsed.again(&client, false)).unwrap().0);
        let submission =
            json!({ "Source": it.text, "Format": if it.json { "json" } else { "hcl2" }, "VariableFlags": it.vars });
        let submission = Some(submission).filter(|_| index % 3 > 0 || !it.vars.is_empty());
        team.nomad.put("/v1/jobs", json!({ "Job": job, "Submission": submission }));
    }
    jobspecs
}
