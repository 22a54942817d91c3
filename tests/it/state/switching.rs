//! A stack of the official plugin, from any 2.x release, goes on under ours.

use super::{
    Clusters,
    official::{After, LATEST, Official},
};

fn goes_on(version: (u32, u32, u32), after: After) {
    let clusters = Clusters::start();
    let official = Official::deploy(&clusters, version, after);
    let each = |op| official.objects.iter().map(|object| (object.name, op)).collect::<Vec<_>>();
    let stack = &official.stack;

    stack.assert_no_changes();
    stack.try_up(&["--refresh", "--expect-no-changes"]).success().assert_changes(&[]);
    assert_eq!(clusters.take_writes(), [""; 0]);

    // The update and the delete start from the official plugin's state too, with no refresh before them.
    super::load(stack, &official.entries());
    official.write_program(true);
    stack.up().assert_changes(&each("update"));
    let writes = clusters.take_writes();
    assert_eq!(writes.len(), official.objects.len(), "{writes:#?}");
    stack.try_up(&["--refresh", "--expect-no-changes"]).success();

    super::load(stack, &official.entries());
    stack.destroy().assert_changes(&each("delete"));
    let writes = clusters.take_writes();
    let deletes = writes.iter().filter(|write| write.starts_with("DELETE")).count();
    assert_eq!(deletes, official.objects.len() - 1, "one for all but the scheduler's settings: {writes:#?}");
}

#[test]
fn a_stack_that_2_0_0_created() {
    goes_on((2, 0, 0), After::Create);
}

#[test]
fn a_stack_that_2_3_3_imported() {
    goes_on((2, 3, 3), After::Import);
}

#[test]
fn a_stack_that_2_5_3_refreshed() {
    goes_on((2, 5, 3), After::Refresh);
}

#[test]
fn a_stack_that_2_6_1_created() {
    goes_on(LATEST, After::Create);
}
