use proptest::prelude::*;

use super::*;

/// Project files with the entry. A line that starts with `+` is an added one, and so is text within `«»`.
const EDITS: [&str; 14] = [
    "# The shop\nname: shop  # é\nruntime: python\n+#\n+plugins:\n+  providers:\n+    - name: nomad\n+      path: @\n",
    "name: shop\nplugins: # ours\n+    #\n+    providers:\n+      - name: nomad\n+        path: @\n    # why\n    languages: []\n",
    "plugins:\n  providers:\n+  #\n+  - name: nomad\n+    path: @\n\n  # é 日本\n  - name: nomad\n    path: ../theirs\nname: shop\n",
    "plugins:\n+  #\n+  providers:\n+    - name: nomad\n+      path: @\nname: shop\n",
    "plugins:\n  providers:\n+    #\n+    - name: nomad\n+      path: @\nname: shop\n",
    "  name: shop\n+  #\n+  plugins:\n+    providers:\n+      - name: nomad\n+        path: @\n",
    // Text that only looks like the keys.
    "name: shop\nnotes: |\n  plugins:\n    providers: 日本\n+#\n+plugins:\n+  providers:\n+    - name: nomad\n+      path: @\n",
    // Pulumi reads only the first document.
    "# top\n+#\n+plugins:\n+  providers:\n+    - name: nomad\n+      path: @\nname: shop\njobspec: >-\n  job\n...\n",
    "---\n+#\n+plugins:\n+  providers:\n+    - name: nomad\n+      path: @\nname: shop\n---\nname: other\n",
    "name: é\nplugins: { providers: [«{ \"name\": \"nomad\", \"path\": \"@\" }»] }\n",
    "name: shop\nplugins: {«\"providers\": [{ \"name\": \"nomad\", \"path\": \"@\" }]»}\n",
    "plugins:\n  providers: [«{ \"name\": \"nomad\", \"path\": \"@\" }, »{name: aws, path: x}] # é\n",
    "{\n\t«\"plugins\": { \"providers\": [{ \"name\": \"nomad\", \"path\": \"@\" }] },\n\t»\"name\": \"é\"\n}\n",
    "{«\"plugins\": { \"providers\": [{ \"name\": \"nomad\", \"path\": \"@\" }] }, »\"name\":\"shop\"}",
];

fn before_and_after(edit: &str) -> (String, String) {
    let edit = edit.replace('@', FOLDER).replace("#\n", &format!("{COMMENT}\n"));
    let unmarked = edit.split(['«', '»']).step_by(2).collect::<String>();
    let before = unmarked.split_inclusive('\n').filter(|line| !line.starts_with('+')).collect();
    let after = edit.split_inclusive('\n').map(|line| line.trim_start_matches('+').replace(['«', '»'], "")).collect();
    (before, after)
}

#[test]
fn adding_only_inserts_and_removing_gives_back_every_byte() {
    for (before, after) in EDITS.map(before_and_after) {
        for ending in ["\n", "\r\n", "\r"] {
            let (before, after) = (before.replace('\n', ending), after.replace('\n', ending));
            assert_eq!(add(&before).unwrap(), after);
            assert_eq!([&before, &after].map(|text| standing(text).unwrap()), [Standing::Absent, Standing::First]);
            assert_eq!(remove(&after).unwrap(), before);

            let unended = before.trim_end();
            assert_eq!(remove(&add(unended).unwrap()).unwrap(), unended);
        }
    }
}

#[test]
fn a_jobspec_that_ends_the_file_gains_no_line_break() {
    let before = "name: shop\njobspec: |\n  job \"web\" {}";
    let after = add(before).unwrap();
    assert!(after.ends_with(before), "{after}");
}

#[test]
fn removing_keeps_what_was_written_since() {
    let installed = add("name: shop\n").unwrap();
    let theirs = "    - name: aws\n      path: ../aws\n";
    for (since, left) in [
        (format!("{installed}# later\nconfig: {{}}\n"), "name: shop\n# later\nconfig: {}\n".to_owned()),
        (format!("{installed}{theirs}"), format!("name: shop\nplugins:\n  providers:\n{theirs}")),
        (format!("name: a\nplugins: {{providers: [{{name: b}}, {{name: nomad, path: ./{FOLDER}/}}]}}"), {
            "name: a\nplugins: {providers: [{name: b}]}".to_owned()
        }),
    ] {
        assert_eq!(remove(&since).unwrap(), left);
    }
}

#[test]
fn plugins_may_be_empty_in_any_spelling() {
    for key in ["plugins:", "plugins:\n  providers:"] {
        for empty in ["", " ", " # none yet", " null", " ~", " []", " {}", " Null # none yet"] {
            for rest in ["", "\n", "\n\n# The end\n", "\nruntime: go\n"] {
                let text = format!("name: shop\n{key}{empty}{rest}");
                let added = add(&text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
                assert_eq!(standing(&added).unwrap(), Standing::First, "{text:?}");
                assert_eq!(standing(&remove(&added).unwrap()).unwrap(), Standing::Absent, "{text:?}");
            }
        }
    }
    for text in [r#"{"plugins": null}"#, r#"{"plugins": {"providers": null}, "name": "shop"}"#] {
        assert_eq!(standing_in(&serde_json::from_str(&add(text).unwrap()).unwrap()), Standing::First);
    }
}

#[test]
fn only_the_package_that_was_added_from_our_binary_is_pointed_at_the_folder() {
    for text in ["packages:\n  aws: aws@1.0.0\n  nomad: @ # é\n", r#"{"packages": {"nomad": "@"}}"#] {
        let with = |source: &str| text.replace(" @", &format!(" {source}")).replace("\"@", &format!("\"{source}"));
        let (official, ours) = (with("nomad@2.6.1"), with(&format!("./{FOLDER}")));
        assert_eq!(take_package(&official).unwrap(), ours);
        assert_eq!(give_back_package(&ours).unwrap(), official);
        for other in [with("nomad@2.4.0"), with("../theirs")] {
            assert_eq!([take_package(&other).unwrap(), give_back_package(&other).unwrap()], [&*other; 2]);
        }
    }
}

#[test]
fn another_entry_in_front_is_noticed() {
    let text = format!("plugins: {{providers: [{{name: nomad, path: a}}, {{name: nomad, path: {FOLDER}}}]}}");
    assert_eq!(standing(&text).unwrap(), Standing::BehindAnother);
}

#[test]
fn a_file_that_cannot_be_edited_is_refused_with_the_cause() {
    for (text, cause) in [
        (String::new(), "it is empty"),
        ("- a list\n".to_owned(), "it holds no keys"),
        ("name: shop\n  runtime: go\n".to_owned(), "line 2"),
        ("x: &theirs {providers: []}\nplugins: *theirs\n".to_owned(), "first in the list `plugins.providers`"),
        ("plugins: some\n".to_owned(), "first in the list `plugins.providers`"),
        (format!("a:\n  {}b\n", "- ".repeat(100_000)), "levels deep"),
    ] {
        let error = add(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_added_to_a_damaged_file_can_be_removed(edit in 0..EDITS.len(), at in 0..80_usize, stray in "[-:#'\"{},é \n\\[\\]]") {
        let mut text = before_and_after(EDITS[edit]).0;
        text.insert_str(text.floor_char_boundary(at), &stray);
        if let Ok(added) = add(&text) {
            let content = |text: &str| all_but_ours(parse(text).unwrap().content());
            prop_assert_eq!(content(&remove(&added).unwrap()), content(&text));
        }
    }
}
