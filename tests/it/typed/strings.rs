//! Any text reaches Nomad as it was written.

use proptest::{prelude::*, test_runner::RngSeed};
use pulumi_resource_nomad::job::{
    jobspec::{Content, Jobspec, Source},
    spec::Spec,
};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::{server, task};

/// Text that is dense with whatever HCL gives a meaning.
fn text() -> impl Strategy<Value = String> {
    let marks = [
        "$",
        "%",
        "{",
        "}",
        "${",
        "%{",
        "$${",
        "%%{",
        "~",
        "\"",
        "\\",
        "\\n",
        "\\u0024",
        "\n",
        "\r\n",
        "\t",
        " ",
        "\0",
        "#",
        "/*",
        "<<EOT\n",
        "EOT",
        "\nEOF\n",
        "${attr.kernel.name}",
        "${1 + 1}",
        "%{if}",
        "${file(\"a\")}",
        "for",
        "null",
        "é",
        "\u{feff}",
        "\u{2028}",
        "😀",
    ];
    let piece = prop_oneof![8 => prop::sample::select(marks.to_vec()).prop_map(str::to_owned), 1 => "\\PC{1,3}"];
    (prop::collection::vec(piece, 0..8), prop_oneof![9 => Just(1), 1 => Just(300)])
        .prop_map(|(pieces, times)| pieces.concat().repeat(times).nfc().collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_comes_back_from_nomads_parser_in_every_position(text in text()) {
        let (t, lines) = (text.as_str(), format!("{text}\n{text}\n"));
        let app = json!({
            "driver": t,
            "env": { t: t },
            "meta": { "plain": t, "lines": lines },
            "config": { "value": t, "list": [t, [t]], "block": { "value": t, "lines": lines }, "map": { t: { t: t } } },
            "templates": [{ "destination": t, "data": lines }],
            "constraints": [{ "attribute": t, "value": t }],
            "services": [{ "tags": [t], "meta": { "key": t }, "checks": [{ "header": { "Key": [t] } }] }],
        });
        let network = json!({ "ports": { t: {} } });
        let spec = json!({ "id": t, "groups": { t: { "networks": [network], "tasks": { t: app } } } });

        let source = Source { text: Spec::new(spec).to_hcl(), ..Source::default() };
        let jobspec = Jobspec::read(&source).unwrap();
        let Content::Hcl(prepared) = jobspec.content() else { panic!("it is HCL") };
        prop_assert!(!jobspec.calls_files() && !jobspec.is_volatile());
        prop_assert!(jobspec.id().is_none_or(|id| id == t), "{:?}", jobspec.id());
        let job = server().put("/v1/jobs/parse", json!({ "JobHCL": prepared.request(&Default::default()).text }));

        let (group, task) = (&job["TaskGroups"][0], task(&job));
        let (service, template, constraint) = (&task["Services"][0], &task["Templates"][0], &task["Constraints"][0]);
        for got in [
            &job["ID"], &group["Name"], &group["Networks"][0]["DynamicPorts"][0]["Label"], &task["Name"], &task["Driver"],
            &template["DestPath"], &constraint["LTarget"], &constraint["RTarget"], &service["Tags"][0],
            &service["Meta"]["key"], &service["Checks"][0]["Header"]["Key"][0],
        ] {
            prop_assert_eq!(got, t);
        }
        prop_assert_eq!(&template["EmbeddedTmpl"], &lines);
        prop_assert_eq!(&task["Env"], &json!({ t: t }));
        prop_assert_eq!(&task["Meta"], &json!({ "plain": t, "lines": lines }));
        let config = json!({ "value": t, "list": [t, [t]], "block": [{ "value": t, "lines": lines }], "map": [{ t: [{ t: t }] }] });
        prop_assert_eq!(&task["Config"], &config);
    }
}
