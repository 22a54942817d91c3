//! How the time and the memory that a jobspec takes grow with its size: `cargo bench --bench jobspec`.
//!
//! Each row has a process of its own, and needs Linux. Local time is the processor's, and memory is the rise of the peak
//! resident size. With `NOMAD_ADDR` set, that agent also parses the smaller sizes, and registers nothing: the best wall
//! time of five.

#![allow(clippy::print_stdout, reason = "a benchmark reports on standard output")]

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use pulumi_resource_nomad::job::jobspec::{Answers, Content, Jobspec, Source};
use pulumi_resource_nomad::job::observe::parser;
use pulumi_resource_nomad::nomad::{Client, Settings};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SIZES: [usize; 3] = [20_000, 200_000, 2_000_000];
const LARGEST_FOR_NOMAD: usize = 200_000;

const GROUP: &str = r#"
  group "g#" {
    count = 2
    network {
      port "http" { to = 8080 }
    }
    task "app" {
      driver = "docker"
      config {
        image = "registry.example/app:${var.tag}"
        ports = ["http"]
      }
      template {
        destination = "local/app.conf"
        data        = <<EOT
listen {{ env "NOMAD_PORT_http" }}
EOT
      }
    }
  }
"#;

/// A name, the text before, the part that repeats with `#` for its number, and the text after.
const SHAPES: [[&str; 4]; 5] = [
    ["groups", "variable \"tag\" {}\njob \"j\" {", GROUP, "}"],
    ["one object", "variable \"tag\" {}\njob \"j\" {\nmeta = {\n", "key# = \"value\"\n", "}\n}"],
    [
        "computed paths",
        "variable \"tag\" {}\njob \"j\" {\nmeta {\n",
        "key# = basename(upper(\"a/${var.tag}\"))\n",
        "}\n}",
    ],
    ["HCL as JSON", r#"{"variable":{"tag":{}},"job":{"j":{"meta":{"#, r#""key#":"${var.tag}","#, r#""a":""}}}}"#],
    ["API JSON", r#"{"ID":"j","TaskGroups":["#, r#"{"Name":"g#","Tasks":[{"Name":"app","Driver":"docker"}]},"#, "{}]}"],
];

fn main() -> Outcome {
    if let [_, shape, size] = &env::args().collect::<Vec<_>>()[..] {
        return measure(SHAPES.iter().find(|[name, ..]| name == shape).ok_or("no such shape")?, size.parse()?);
    }
    println!("{:<16}{:>10}{:>12}{:>12}{:>12}", "shape", "bytes", "local time", "memory", "with Nomad");
    for [name, ..] in SHAPES {
        for size in SIZES {
            Command::new(env::current_exe()?).args([name, &size.to_string()]).status()?;
        }
    }
    Ok(())
}

fn measure([name, before, part, after]: &[&str; 4], size: usize) -> Outcome {
    let mut text = (*before).to_owned();
    for number in 0.. {
        if text.len() >= size {
            break;
        }
        text += &part.replace('#', &number.to_string());
    }
    let vars = [("tag".to_owned(), "1".to_owned())].into();
    let source = Source { text: text + after, vars, allow_fs: true, ..Source::default() };

    let peak_before = peak_kilobytes();
    let (start, runs) = (processor_time()?, u32::try_from(2 * SIZES[2] / size)?);
    for _ in 0..runs {
        if let Content::Hcl(prepared) = Jobspec::read(&source)?.content() {
            prepared.request(&Answers::new());
        }
    }
    let local = processor_time()?.saturating_sub(start) / runs;
    let memory = format!("{} KB", peak_kilobytes().saturating_sub(peak_before));

    let mut whole = String::new();
    if let Some(address) = env::var("NOMAD_ADDR").ok().filter(|_| size <= LARGEST_FOR_NOMAD) {
        let (runtime, nomad) = (tokio::runtime::Runtime::new()?, Client::new(Settings::new(&address), <_>::default())?);
        let parse = || Ok(runtime.block_on(parser::parse(&nomad, &Jobspec::read(&source)?, Path::new(".")))?);
        whole = format!("{:.1?}", best(parse)?);
    }
    println!("{name:<16}{size:>10}{local:>12.1?}{memory:>12}{whole:>12}");
    Ok(())
}

fn best<T>(run: impl Fn() -> Outcome<T>) -> Outcome<Duration> {
    let mut times = [Duration::ZERO; 5];
    for time in &mut times {
        let start = Instant::now();
        run()?;
        *time = start.elapsed();
    }

    Ok(times.into_iter().min().unwrap_or_default())
}

fn peak_kilobytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    peak.unwrap_or(0)
}

fn processor_time() -> Outcome<Duration> {
    let counters = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(Duration::from_nanos(counters.split(' ').next().unwrap_or_default().parse()?))
}
