//! An HCL jobspec, ready to be sent once its file functions have their answers.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use unicode_normalization::UnicodeNormalization;

use super::diagnostics::{self, Diagnostic};
use super::error::{Cause, Error, Finding, Flaw, Reporter};
use super::files::{Answer, Answers, Function, Need, Query};
use super::json;
use super::request::{Request, Values};
use super::source::Source;
use super::syntax::calls::{Call, Calls, PREFIX};
use super::syntax::outline::Body;
use super::syntax::probe::{self, Probe};
use super::syntax::resolve::{Locals, Resolver};
use super::syntax::scan;
use super::syntax::variables::{Assignment, Variables};
use super::text::{Edits, Lines};
use crate::nomad::{DEFAULT_NAMESPACE, Job};

/// The most of Nomad's diagnostics that one error shows.
const MAX_FINDINGS: usize = 5;

#[derive(Default)]
pub struct Prepared {
    pub(super) volatile: bool,
    pub(super) calls_files: bool,
    pub(super) namespace: Option<String>,
    pub(super) id: Option<String>,
    /// Whether the job has a `namespace` attribute.
    pub(super) names_namespace: bool,
    /// Where an attribute can be put into the job's block. It means nothing in HCL's JSON syntax.
    pub(super) first_line_of_job: Option<usize>,
    reporter: Reporter,
    /// The text with its calls turned into lookups, line for line.
    rewritten: String,
    json: bool,
    pub(super) assignments: Vec<Assignment>,
    /// The file functions whose tables go with the text.
    functions: BTreeSet<Function>,
    /// The calls whose arguments are known here.
    known: Vec<Need>,
    /// The others, in the probe's order.
    computed: Vec<(Function, RangeInclusive<usize>)>,
    probe: String,
}

impl Prepared {
    /// `root` is the parsed text, if that is in HCL's JSON syntax.
    pub(super) fn new(
        source: &Source,
        from_files: Vec<Assignment>,
        reporter: Reporter,
        root: Option<&json::Node>,
    ) -> Result<Self, Error> {
        let (text, lines) = (&reporter.text, Lines::new(&reporter.text));
        let native = root.map(|root| json::Native::of(text, root, source.allow_fs));
        let native = native.transpose().map_err(|flaw| reporter.error(flaw))?;
        let origin = |offset| native.as_ref().map_or(offset, |native| native.origin(offset));
        let analysed = native.as_ref().map_or(text, |native| &native.text);
        let (prepared, edits) = analyse(source, from_files, analysed, &|offset| lines.of(origin(offset)))
            .map_err(|flaw| reporter.error(Flaw { offset: flaw.offset.map(origin), ..flaw }))?;

        let edits = native.map_or(edits, |native| native.edits);
        let adds_variables = !prepared.assignments.is_empty() || prepared.reads_files();
        let rewritten = if adds_variables { edits.apply(text, &(0..text.len())) } else { text.clone() };
        Ok(Self { reporter, rewritten, json: root.is_some(), ..prepared })
    }

    /// The program's text, cleaned.
    pub(super) fn text(&self) -> &str {
        &self.reporter.text
    }

    /// Whether the text calls a file function and may do so.
    pub(super) fn reads_files(&self) -> bool {
        !self.functions.is_empty()
    }

    /// The calls whose arguments are known without Nomad. There are none unless `allow_fs` is set.
    pub fn known_needs(&self) -> &[Need] {
        &self.known
    }

    /// Whether some call's arguments take a [`Self::probe`] to find out.
    pub fn computes_paths(&self) -> bool {
        !self.computed.is_empty()
    }

    /// The request whose job tells what the other calls ask for, given the answers so far.
    pub fn probe(&self, answers: &Answers) -> Request {
        Request::new(&self.probe, false, &self.values(answers))
    }

    /// Reads the job that Nomad makes of a probe. `None` if it is not that job.
    pub fn probed_needs(&self, probed: &Job) -> Option<Vec<Need>> {
        let mut needs = Vec::new();
        for (index, (function, lines)) in self.computed.iter().enumerate() {
            let listed = probed.0.get("Meta")?.get(probe::meta_key(index))?.as_str()?;
            for key in serde_json::from_str::<BTreeSet<String>>(listed).ok()? {
                needs.push(Need { query: Query::from_key(*function, &key)?, lines: lines.clone() });
            }
        }
        Some(needs)
    }

    /// The request for the job itself.
    pub fn request(&self, answers: &Answers) -> Request {
        Request::new(&self.rewritten, self.json, &self.values(answers))
    }

    fn values<'a>(&'a self, answers: &'a Answers) -> Values<'a> {
        Values { assignments: &self.assignments, functions: &self.functions, answers }
    }

    /// An error about the call on `line`, or about the whole jobspec.
    pub fn error(&self, cause: Cause, line: Option<usize>) -> Error {
        self.reporter.report(&[Finding { cause, line, column: None }], 0)
    }

    /// Turns Nomad's refusal of `request` into an error in the user's terms.
    pub fn explain(&self, request: &Request, reply: &str, needs: &[Need], answers: &Answers) -> Error {
        let mut diagnostics = diagnostics::parse(reply);
        if diagnostics.iter().any(|it| it.summary.starts_with(&format!("Unset variable \"{PREFIX}"))) {
            return self.error(Cause::ServerTooOld, None);
        }
        // Nomad follows an expression that failed with a complaint that its value is unknown.
        if diagnostics.iter().any(|it| !it.detail.contains("value must be known")) {
            diagnostics.retain(|it| !it.detail.contains("value must be known"));
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.position);
        diagnostics.dedup();
        let more = diagnostics.len().saturating_sub(MAX_FINDINGS);
        let shown = diagnostics.into_iter().take(MAX_FINDINGS);
        self.reporter.report(&shown.map(|it| self.finding(it, request, needs, answers)).collect::<Vec<_>>(), more)
    }

    fn finding(&self, diagnostic: Diagnostic, request: &Request, needs: &[Need], answers: &Answers) -> Finding {
        let Diagnostic { position, summary, detail } = diagnostic;
        let Some((line, column)) = position else {
            return Finding { cause: Cause::Rejected { summary, detail }, line: None, column: None };
        };
        if let Some(Assignment { name, file, .. }) = request.assignment_at(line).and_then(|it| self.assignments.get(it))
        {
            let cause = Box::new(Cause::Rejected { summary, detail });
            let cause = Cause::Value { name: name.clone(), file: file.clone(), cause };
            return Finding { cause, line: None, column: None };
        }
        let failed = needs.iter().filter(|need| need.lines.contains(&line)).find_map(|need| {
            let Answer::Failed(reason) = answers.get(&need.query)? else { return None };
            Some(Cause::File { query: need.query.clone(), reason: reason.clone() })
        });
        let cause = match failed {
            Some(cause) if summary == "Invalid index" => cause,
            _ if detail.contains("filesystem function disabled") && self.functions.is_empty() && self.calls_files => {
                Cause::FilesNotAllowed
            }
            _ => Cause::Rejected { summary, detail },
        };
        let nth = |text| str::split(text, '\n').nth(line.saturating_sub(1));
        let original = nth(&self.reporter.text);
        Finding { cause, line: original.map(|_| line), column: (original == nth(&self.rewritten)).then_some(column) }
    }
}

/// What a text in native syntax tells, and the edits to its calls. `line_of` gives the user's line for an offset in `text`.
fn analyse(
    source: &Source,
    from_files: Vec<Assignment>,
    text: &str,
    line_of: &dyn Fn(usize) -> usize,
) -> Result<(Prepared, Edits), Flaw> {
    let tokens = scan::body(text)?;
    let file = Body::parse(text, &tokens)?;
    let variables = Variables::declared_in(text, &file);
    let entries = file.blocks_of("locals").flat_map(|block| &block.body.attributes);
    let locals: Locals<'_> = entries.map(|entry| (entry.name, entry.value)).collect();
    let assignments = variables.assign(from_files, &source.vars, line_of)?;
    let resolver = Resolver { text, variables: &variables, values: &assignments, locals: &locals };
    let calls = Calls::in_file(text, &file);
    let edits = calls.edits(source.allow_fs);

    let mut prepared = Prepared::default();
    let mut computed = Vec::new();
    for call in calls.files.iter().filter(|_| source.allow_fs) {
        if call.binds("var") {
            return Err(Flaw::at(call.name.span.start, Cause::VarShadowed));
        }
        let lines = line_of(call.name.span.start)..=line_of(call.arguments.inside().end);
        prepared.functions.insert(call.function);
        if let Some(query) = known_query(&resolver, call) {
            prepared.known.push(Need { query, lines });
        } else {
            prepared.computed.push((call.function, lines));
            computed.push(call);
        }
    }
    if !computed.is_empty() {
        let probe = Probe { text, edits: &edits, variables: &variables, locals: &locals };
        prepared.probe = probe.write(&computed).map_err(Cause::Limit)?;
    }

    let job = file.blocks_of("job").next();
    let setting = |name, absent: Option<String>| job?.body.attribute(name).map_or(absent, |it| resolver.string(it));
    let namespace = setting("namespace", Some(String::new()))
        .map(|name| if name.is_empty() { DEFAULT_NAMESPACE.to_owned() } else { name });
    let label = job.and_then(|job| job.label.clone()).filter(|label| label.nfc().eq(label.chars()));
    let id = setting("id", label);
    let prepared = Prepared {
        volatile: calls.volatile,
        calls_files: !calls.files.is_empty(),
        namespace,
        id,
        names_namespace: job.is_some_and(|job| job.body.attribute("namespace").is_some()),
        first_line_of_job: job.and_then(|job| job.first_line),
        assignments,
        ..prepared
    };
    Ok((prepared, edits))
}

fn known_query(resolver: &Resolver<'_>, call: &Call<'_>) -> Option<Query> {
    if call.binds("local") {
        return None;
    }
    let arguments = call.arguments.children.split(|token| token.is(b',')).filter(|argument| !argument.is_empty());
    Query::new(call.function, arguments.take(3).map(|argument| resolver.string(argument)).collect::<Option<_>>()?)
}
