//! The blocks that say which nodes to use.

use crate::job::spec::shape::{Block, Field, Kind, field, flag, integer, text};

const ATTRIBUTE: Field = text("attribute", "What to look at on a node, such as `${attr.kernel.name}`.").api("LTarget");
const VALUE: Field = text("value", "What to compare the attribute with.").api("RTarget");
const OPERATOR: Field =
    text("operator", "How to compare, such as `!=`, `>=`, `regexp`, `set_contains_any` or `is_set`. Defaults to `=`.")
        .api("Operand");
const REGEXP: Field = text("regexp", "Short for the operator `regexp` with this value.").shorthand();
const VERSION: Field = text("version", "Short for the operator `version` with this value.").shorthand();
const SEMVER: Field = text("semver", "Short for the operator `semver` with this value.").shorthand();
const SET_CONTAINS: Field = text("setContains", "Short for the operator `set_contains` with this value.").shorthand();

pub static CONSTRAINT: Block = Block {
    name: "Constraint",
    about: "A `constraint` block: a condition that a node must meet.",
    fields: &[
        ATTRIBUTE,
        OPERATOR.among(
            "= != > >= < <= regexp version semver set_contains set_contains_all set_contains_any \
             is_set is_not_set distinct_hosts distinct_property",
        ),
        VALUE,
        flag("distinctHosts", "Puts no two allocations on the same node.").shorthand(),
        text("distinctProperty", "An attribute of which each value gets at most `value` allocations, or one.")
            .shorthand(),
        REGEXP,
        VERSION,
        SEMVER,
        SET_CONTAINS,
    ],
};

pub static AFFINITY: Block = Block {
    name: "Affinity",
    about: "An `affinity` block: a condition that makes a node more or less likely to be chosen.",
    fields: &[
        ATTRIBUTE,
        OPERATOR.among("= != > >= < <= regexp version semver set_contains set_contains_all set_contains_any"),
        VALUE,
        integer("weight", "From -100, which avoids such nodes, to 100, which prefers them. Defaults to 50.")
            .within(-100, 100),
        REGEXP,
        VERSION,
        SEMVER,
        SET_CONTAINS,
        text("setContainsAll", "Short for the operator `set_contains_all` with this value.").shorthand(),
        text("setContainsAny", "Short for the operator `set_contains_any` with this value.").shorthand(),
    ],
};

pub static SPREAD: Block = Block {
    name: "Spread",
    about: "A `spread` block: shares allocations out among the values of a node attribute.",
    fields: &[
        text("attribute", "The attribute to spread over, such as `${node.datacenter}`."),
        integer("weight", "How much this counts beside other spreads and affinities, up to 100. Defaults to 50.")
            .within(1, 100),
        field("targets", Kind::Labelled(&TARGET, "Value"), "A share for each value. Without any, the shares are even.")
            .api("SpreadTarget"),
    ],
};

static TARGET: Block = Block {
    name: "SpreadTarget",
    about: "A `target` block of a spread.",
    fields: &[integer("percent", "The percentage of allocations to put on nodes with this value.").within(0, 100)],
};
