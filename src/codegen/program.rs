//! Prints a whole project: its program, and the files that its language needs.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::{
    language::{
        Language::{self, Go, Python, TypeScript, Yaml},
        NOTHING,
    },
    value::{Entry, Printer, Source},
};
use crate::{job::model::tree::Tree, property::Path, version::PACKAGE_VERSION};

const IMPORTS: &str =
    "Each resource names the object that the first `pulumi up` imports. After that, those IDs can go.";
const HELD_BACK: &str =
    "The live job differs from its file in the ignored fields. Remove a path to deploy the file's value.";

#[derive(Default)]
pub struct Resource {
    pub token: &'static str,
    /// Lowercase words with hyphens.
    pub name: String,
    pub import: Option<String>,
    pub inputs: Value,
    pub sources: BTreeMap<Path, Source>,
    /// The names of resources that come before this one.
    pub depends_on: Vec<String>,
    pub ignore_changes: Vec<String>,
}

pub struct Program<'a> {
    pub language: Language,
    /// Letters, digits, `-`, `_` and `.`.
    pub name: &'a str,
    pub resources: &'a [Resource],
}

impl Resource {
    /// Whether it is a job with an input that the official SDKs would drop or refuse.
    fn outgrows_sdk(&self) -> bool {
        self.inputs.has("jobspec")
            && (self.inputs.has("namespace") || ["varFiles", "baseDir"].iter().any(|it| self.inputs.at("hcl2").has(it)))
    }
}

impl Program<'_> {
    /// Each file's name and text, with the project file last. `package` is the package schema.
    pub fn files(&self, package: &Value) -> Vec<(&'static str, String)> {
        let keys = self.sources().filter_map(|it| if let Source::Secret(key) = it { Some(key) } else { None });
        let settings: String = keys.map(|key| format!("  {key}: {{ type: string, secret: true }}\n")).collect();
        let config = if settings.is_empty() { settings } else { format!("\nconfig:\n{settings}") };
        let project = |runtime: &str| format!("name: {}\nruntime:{runtime}\n{config}", Yaml.quote(self.name));
        let fill = |text: &str| text.replace("VERSION", PACKAGE_VERSION).replace("NAME", &self.name.to_lowercase());
        let code = |template| self.code(template, package);
        match self.language {
            TypeScript => vec![
                ("index.ts", code(include_str!("templates/index.ts.in"))),
                ("package.json", fill(include_str!("templates/package.json.in"))),
                ("tsconfig.json", include_str!("templates/tsconfig.json.in").to_owned()),
                ("Pulumi.yaml", project(" nodejs")),
            ],
            Python => vec![
                ("__main__.py", code(include_str!("templates/main.py.in"))),
                ("requirements.txt", fill("pulumi>=3.165,<4\npulumi-nomad==VERSION\n")),
                ("Pulumi.yaml", project("\n  name: python\n  options:\n    virtualenv: venv")),
            ],
            Go => vec![
                ("main.go", code(include_str!("templates/main.go.in"))),
                (
                    "go.mod",
                    fill("module infra/NAME\n\ngo 1.24\n\nrequire github.com/pulumi/pulumi-nomad/sdk/v2 vVERSION\n"),
                ),
                ("Pulumi.yaml", project(" go")),
            ],
            Yaml => vec![("Pulumi.yaml", project(" yaml") + &code(include_str!("templates/Pulumi.yaml.in")))],
        }
    }

    fn sources(&self) -> impl Iterator<Item = &Source> {
        self.resources.iter().flat_map(|resource| resource.sources.values())
    }

    /// Fills a template. A line that starts with a word in brackets is kept only if the program has that feature.
    fn code(&self, template: &str, package: &Value) -> String {
        let outputs = self.sources().filter_map(|it| if let Source::Output(name, _) = it { Some(name) } else { None });
        let used: HashSet<_> = outputs.chain(self.resources.iter().flat_map(|it| &it.depends_on)).collect();
        let statement = |it: &Resource| self.statement(it, used.contains(&it.name), package);
        let statements = Vec::from_iter(self.resources.iter().map(statement)).join("\n");

        let features = [
            ("[import]", self.resources.iter().any(|resource| resource.import.is_some())),
            ("[read]", self.sources().any(|source| matches!(source, Source::File(_)))),
            ("[config]", self.sources().any(|source| matches!(source, Source::Secret(_)))),
            ("[newJob]", self.resources.iter().any(Resource::outgrows_sdk)),
            ("[nothing]", statements.contains(NOTHING)),
        ];
        let line = |line: &str| match features.iter().find_map(|(mark, has)| Some((line.strip_prefix(mark)?, has))) {
            Some((rest, has)) => {
                has.then(|| rest.replace("IMPORTS", IMPORTS).replace("VERSION", PACKAGE_VERSION) + "\n")
            }
            None if line == "RESOURCES" => Some(statements.clone()),
            None => Some(format!("{line}\n")),
        };
        template.lines().filter_map(line).collect()
    }

    fn statement(&self, resource: &Resource, is_used: bool, package: &Value) -> String {
        let (language, printer) =
            (self.language, Printer { language: self.language, package, sources: &resource.sources });
        let (depth, root) = (usize::from(matches!(language, Go | Yaml)), Path::default());
        let kind = resource.token.rsplit(':').next().unwrap_or_default();
        let (name, variable) = (language.quote(&resource.name), language.variable(&resource.name));

        let inner = depth + usize::from(language == Yaml);
        let properties = package.at("resources").at(resource.token).at("inputProperties");
        let fields = printer.fields(&resource.inputs, properties, &root, inner);
        let keyed =
            |mark: &str| Vec::from_iter(fields.iter().map(|(name, value)| (format!("{name}{mark}"), value.clone())));
        let is_untyped = resource.outgrows_sdk() && language != Yaml;
        let open = if language == Go { format!("&nomad.{kind}Args{{") } else { "{".to_owned() };
        let inputs = match is_untyped {
            false if fields.is_empty() => open + "}",
            true => printer.value(&resource.inputs, &Value::Null, &root, depth + usize::from(language == Python)),
            false => printer.block(&open, keyed(":"), "}", inner),
        };
        let maker = match language {
            _ if is_untyped => language.variable("new-job"),
            TypeScript => format!("new nomad.{kind}"),
            Go => format!("nomad.New{kind}"),
            Python | Yaml => format!("nomad.{kind}"),
        };
        let options = options(&printer, resource);
        let bound = |binding: String| if is_used { binding } else { String::new() };

        let code = match language {
            TypeScript => {
                let options = (!options.is_empty()).then(|| format!(", {}", printer.map("", options, 0)));
                format!(
                    "{}{maker}({name}, {inputs}{});",
                    bound(format!("const {variable} = ")),
                    options.unwrap_or_default()
                )
            }
            Python => {
                let mut arguments = vec![(String::new(), name)];
                arguments.extend(if is_untyped { vec![(String::new(), inputs)] } else { keyed("=") });
                arguments.push(("opts=".into(), printer.enclose("pulumi.ResourceOptions(", options, ")", 1)));
                format!("{}{maker}{}", bound(format!("{variable} = ")), printer.enclose("(", arguments, ")", 0))
            }
            Go => {
                let options: String = options.iter().map(|(name, value)| format!(", pulumi.{name}({value})")).collect();
                let binding = if is_used { format!("{variable}, err :=") } else { "_, err =".to_owned() };
                format!("\t{binding} {maker}(ctx, {name}, {inputs}{options})\n\tif err != nil {{\n\t\treturn err\n\t}}")
            }
            Yaml => {
                let mut entries = vec![("type:".into(), format!("nomad:{kind}")), ("properties:".into(), inputs)];
                entries.extend((!options.is_empty()).then(|| ("options:".into(), printer.map("", options, 2))));
                format!("  {name}:{}", printer.map("", entries, 1))
            }
        };
        let mark = if matches!(language, Python | Yaml) { "#" } else { "//" };
        let comment = format!("{}{mark} {HELD_BACK}\n", language.indent(depth));
        format!("{}{code}\n", if resource.ignore_changes.is_empty() { "" } else { &comment })
    }
}

fn options(printer: &Printer<'_>, resource: &Resource) -> Vec<Entry> {
    let language = printer.language;
    let (depth, mark) = match language {
        TypeScript => (1, ":"),
        Python => (2, "="),
        Go => (1, ""),
        Yaml => (3, ":"),
    };
    let id =
        |id: &String| if language == Go { format!("pulumi.ID({})", language.quote(id)) } else { language.quote(id) };
    let other = |name: &String| if language == Yaml { format!("${{{name}}}") } else { language.variable(name) };
    let list =
        |go_type, items: Vec<String>| (!items.is_empty()).then(|| printer.list(go_type, items.into_iter(), depth));
    let options = [
        ("import", resource.import.as_ref().map(id)),
        ("dependsOn", list("[]pulumi.Resource", resource.depends_on.iter().map(other).collect())),
        ("ignoreChanges", list("[]string", resource.ignore_changes.iter().map(|it| language.quote(it)).collect())),
    ];
    options.into_iter().filter_map(|(name, value)| Some((language.property(name) + mark, value?))).collect()
}
