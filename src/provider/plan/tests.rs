use super::*;
use crate::{
    property::Path,
    provider::{Drift, Identity, List, Scope, Stamp},
};

const LIST: List = List::new(&[], "");
const TOKEN: WhenGone = WhenGone::Warn { successor: "a token", following: &["roles"] };

/// Plans a case that is given in words, and returns the action, the note and what the plan asked for.
fn planned(step: Step, case: &str) -> String {
    let is = |word: &str| case.split(' ').any(|given| given == word);
    let drift = match () {
        () if is("role") => Drift::by_id(LIST, WhenGone::Replace),
        () if is("token") => Drift::by_id(LIST, TOKEN),
        () if is("volume") => Drift { when_gone: TOKEN, ..Drift::by_name(LIST) },
        () => Drift::by_name(LIST),
    };
    let change = |key: &str, is_outside| Difference {
        path: Path(vec![key.into()]),
        is_outside,
        replaces: is("fixed"),
        ..Difference::default()
    };
    let edits =
        Vec::from_iter(["edited", "roles"].into_iter().filter(|key| is(key)).map(|key| change(key, is("refreshed"))));
    let object =
        |name: &str| Identity { noun: "it".into(), name: name.into(), namespace: None, scope: Scope::Federation };
    let stamp = |create_index, time: &str| Stamp {
        create_index,
        create_time: is("timed").then(|| time.to_owned()),
        revision: "stored".into(),
    };
    let live = || match () {
        () if is("gone") => Live::Gone,
        () if is("unreadable") => Live::Unreadable,
        () => Live::Found(Found {
            object: object(if is("renamed") { "other" } else { "it" }),
            stamp: Some(if is("another") { stamp(9, "dusk") } else { stamp(7, "noon") }),
            changes: (edits.iter().filter(|_| !is("caught-up")).cloned())
                .chain(is("differs").then(|| change("differs", true)))
                .collect(),
            equals_state: !is("differs"),
            is_vacant: is("vacant"),
        }),
    };
    let stored = (step != Step::Create || is("replacing")).then(|| Stored {
        object: object("it"),
        stamp: (!is("unstamped")).then(|| stamp(7, "noon")),
        has_new_address: is("moved"),
        has_run_here: is("ran-here"),
        is_borrowed: is("borrowed"),
    });
    let desired = Desired {
        edits: edits.clone(),
        has_unknowns: is("unknown"),
        is_nameless: is("nameless"),
        has_secrets: is("secret"),
    };
    let is_preview = step == Step::Diff || is("preview");
    let checked = [("differs".to_owned(), digest("null"))].into_iter().filter(|_| is("as-checked")).collect();
    let may_undo = match () {
        () if is("fail") => MayUndo::Nothing,
        () if is("plan") => MayUndo::Checked(Outside { fields: checked, is_secret: false }),
        () => MayUndo::All,
    };
    let (adopt_existing, ignores_drift) = (is("adopt"), is("ignored"));
    let rules = Rules { step, is_preview, drift: &drift, adopt_existing, ignores_drift, may_undo: &may_undo };
    let mut observed = Observed { was_free: is("was-free"), ..Observed::default() };
    let mut reads = 0;
    let plan = loop {
        match plan(&desired, stored.as_ref(), &observed, &rules) {
            Ok(plan) => break plan,
            Err(Need::Revision) => observed.revision = Some(is("listed").then(|| "stored".into())),
            Err(Need::Live) => (observed.live, reads) = (Some(live()), reads + 1),
            Err(Need::Namesake) => (observed.namesake, reads) = (Some(live()), reads + 1),
            Err(Need::Preflight { .. }) => {
                let (busy, lossy) = (Objection::MayFail(Error::new("")), Objection::Forbids(Error::new("")));
                observed.preflight = Some(is("busy").then_some(busy).or(is("lossy").then_some(lossy)));
            }
        }
    };
    let name = |debug: String| debug.split(['(', ' ']).next().unwrap().to_owned();
    let action = match &plan.action {
        Action::Refuse(refusal) => format!("Refuse:{}", name(format!("{refusal:?}"))),
        Action::Adopt { writes: true } => "Adopt:writes".into(),
        other => name(format!("{other:?}")),
    };
    let note = plan.note.map(|note| name(format!("{note:?}")));
    [Some(action), note, (reads == 0).then(|| "unread".into())].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn check(step: Step, rows: &[(&str, &str)]) {
    let found: Vec<_> = rows.iter().map(|(case, _)| (*case, planned(step, case))).collect();
    let wrong: Vec<_> = found.iter().zip(rows).filter(|((_, found), (_, want))| found != want).collect();
    assert!(wrong.is_empty(), "{step:?}: {wrong:#?}");
}

#[test]
fn create_overwrites_nothing_and_owns_only_what_it_can_prove() {
    let rows = [
        ("gone", "Create"),
        ("gone lossy", "Refuse:Objection"),
        ("equal", "Borrow Borrowed"),
        ("equal secret", "Borrow Borrowed"),
        ("differs", "Refuse:Taken"),
        ("role differs", "Refuse:Taken"),
        ("equal adopt", "Adopt"),
        ("equal adopt preview", "Adopt Adopted"),
        ("equal adopt secret", "Adopt:writes"),
        ("differs adopt preview", "Adopt:writes Overwrites"),
        ("differs adopt lossy", "Refuse:Objection"),
        ("differs vacant preview", "Adopt:writes Overwrites"),
        ("equal vacant preview", "Adopt:writes"),
        ("equal was-free", "Adopt"),
        ("differs was-free", "Refuse:Taken"),
        ("differs replacing", "Update"),
        ("differs replacing preview lossy", "Create"),
        ("equal replacing renamed", "Borrow Borrowed"),
        ("equal replacing borrowed", "Borrow Borrowed"),
        ("differs replacing borrowed preview", "Refuse:Taken"),
        ("differs replacing another preview", "Refuse:Taken"),
        ("equal unknown preview", "Borrow MayBeRefused"),
        ("differs unknown preview", "Refuse:Taken"),
        ("gone unknown lossy preview", "Create"),
        ("nameless preview", "Create unread"),
        ("unreadable preview", "Create"),
    ];
    check(Step::Create, &rows);
}

#[test]
fn drift_is_repaired_in_place_or_left_with_a_warning() {
    let rows = [
        ("listed", "Keep unread"),
        ("listed edited", "Update unread"),
        ("listed unstamped", "Keep"),
        ("equal lossy", "Keep"),
        ("edited fixed", "Replace unread"),
        ("differs", "Update"),
        ("differs ignored", "Keep unread"),
        ("differs fixed", "Keep DriftStays"),
        ("differs busy", "Keep DriftStays"),
        ("differs lossy", "Keep DriftStays"),
        ("differs edited busy", "Update UpdateMayFail"),
        ("differs edited lossy", "Refuse:Objection"),
        ("differs unreadable", "Keep"),
        ("edited unreadable", "Update"),
        ("gone", "Create MadeAgain"),
        ("gone lossy", "Keep CannotBeMadeAgain"),
        ("gone edited lossy", "Refuse:Objection"),
        ("gone role", "Replace MadeAgain"),
        ("gone token", "Keep StaysGone"),
        ("gone token roles", "Keep StaysGone"),
        ("gone token edited", "Refuse:Gone"),
        ("gone volume", "Keep StaysGone"),
    ];
    check(Step::Diff, &rows);
    let rows = [("equal", "Update"), ("busy", "Update"), ("lossy", "Refuse:Objection"), ("gone", "Create")];
    check(Step::Update, &rows);
    check(Step::Update, &[("gone role", "Refuse:Gone"), ("gone volume", "Refuse:Gone")]);
}

#[test]
fn a_borrowed_object_is_never_written_or_deleted() {
    let rows = [
        ("borrowed listed", "Keep unread"),
        ("borrowed equal", "Keep"),
        ("borrowed differs", "Refuse:Borrowed"),
        ("borrowed differs ignored", "Keep unread"),
        ("borrowed listed ignored edited", "Refuse:Borrowed"),
        ("borrowed edited caught-up", "Borrow"),
        ("borrowed listed adopt", "Adopt Adopted"),
        ("borrowed differs adopt", "Adopt:writes Overwrites"),
        ("borrowed gone", "Create MadeAgain"),
        ("borrowed gone volume", "Keep StaysGone"),
    ];
    check(Step::Diff, &rows);
    check(Step::Update, &[("borrowed equal", "Borrow"), ("borrowed differs", "Refuse:Borrowed")]);
    check(Step::Refresh, &[("borrowed differs another moved", "Borrow")]);
    check(Step::Delete, &[("borrowed", "Leave BorrowedStays unread")]);
}

#[test]
fn only_the_object_that_the_state_knows_is_written_refreshed_or_deleted() {
    let (refused, kept, stays) = ("Refuse:NotTheStoredObject", "Leave NotRefreshed", "Leave ForeignStays");
    for (case, diff, refresh, delete) in [
        ("differs", "Update", "Keep", "Delete"),
        ("gone", "Create MadeAgain", "Keep", "Keep"),
        ("equal another", "Keep", "Keep", "Delete"),
        ("differs another", "Update", "Keep", stays),
        ("differs unstamped", "Update", "Keep", "Delete unread"),
        ("differs moved timed", "Update", "Keep", "Delete"),
        ("differs moved role", "Update", "Keep", "Delete unread"),
        ("equal moved", "Keep", "Keep", "Delete"),
        ("differs moved", refused, kept, stays),
        ("differs moved unstamped", refused, kept, stays),
        ("differs moved ran-here", "Update", "Keep", stays),
        ("equal moved another", "Borrow Borrowed", kept, stays),
        ("equal moved another timed", "Borrow Borrowed", kept, stays),
        ("differs moved another", refused, kept, stays),
        ("differs moved another adopt", "Adopt:writes Overwrites", kept, stays),
        ("differs moved another vacant", "Adopt:writes Overwrites", kept, stays),
    ] {
        check(Step::Diff, &[(case, diff)]);
        check(Step::Refresh, &[(case, refresh)]);
        check(Step::Delete, &[(case, delete)]);
    }
}

#[test]
fn a_change_from_outside_is_undone_only_where_that_is_allowed() {
    let rows = [
        ("fail differs", "Refuse:Undoes"),
        ("fail differs edited", "Refuse:Undoes"),
        ("fail edited", "Update"),
        ("fail edited listed", "Update unread"),
        ("fail edited listed refreshed", "Refuse:Undoes unread"),
        ("fail edited fixed listed refreshed", "Refuse:Undoes unread"),
        ("fail edited fixed differs", "Refuse:Undoes"),
        ("fail edited fixed gone", "Replace"),
        ("fail differs edited ignored", "Update"),
        ("fail differs fixed", "Keep DriftStays"),
        ("fail gone", "Refuse:Undoes MadeAgain"),
        ("fail gone role", "Refuse:Undoes MadeAgain"),
        ("fail gone token", "Keep StaysGone"),
    ];
    check(Step::Diff, &rows);
    let rows = [
        ("fail differs", "Refuse:Undoes"),
        ("plan edited", "Update"),
        ("plan differs", "Refuse:Undoes"),
        ("plan differs as-checked", "Update"),
        ("plan gone as-checked", "Refuse:Undoes"),
    ];
    check(Step::Update, &rows);
    check(Step::Refresh, &[("fail differs", "Keep")]);
    check(Step::Delete, &[("fail differs", "Delete")]);
}
