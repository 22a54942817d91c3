//! Turns what a program gives as `jobspec` into something that Nomad can parse.
