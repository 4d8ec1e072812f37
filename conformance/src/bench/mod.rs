//! The relay's cost beside a Node baseline, with `cat` as the floor. Linux only: it reads `/proc`.

mod subject;

use std::{fs, io::Write, path::Path, time::Instant};

use anyhow::Result;
use serde_json::json;

use self::subject::{Bench, Subject};

const DELTAS: usize = 400_000;
const LARGE_BYTES: usize = 65_000_000;
const STARTS: usize = 41;
const RUNS: usize = 5;
const PINGS: usize = 2_000;

type Measure<'a, const N: usize> = &'a dyn Fn(Subject) -> Result<[f64; N]>;

pub fn run(dexly: &Path, node: &Path, baseline: &Path) -> Result<()> {
    let bench = Bench::new(dexly, node, baseline)?;
    println!("| Work | `cat` | Node | dexly | Node ÷ dexly |\n|---|--:|--:|--:|--:|");
    rows(["Spawn to the first health reply, ms"], STARTS, &|subject| {
        let started = Instant::now();
        let _port = bench.start(subject)?;
        Ok([started.elapsed().as_secs_f64() * 1e3])
    })?;
    let labels = [
        "Memory when connected and idle, MiB",
        "The part that no port shares, MiB",
        "Round trip of a small message, µs",
    ];
    rows(labels, RUNS, &|subject| {
        let mut relay = bench.connect(subject, None)?;
        relay.ping()?;
        let idle = relay.settled_memory()?;
        let private = relay.private_memory()?;
        let times: Result<Vec<_>> = (0..PINGS).map(|_| relay.ping()).collect();
        Ok([idle, private, median(times?)])
    })?;

    let delta = json!({"method": "item/agentMessage/delta", "emittedAtMs": 1_798_694_915_883_u64, "params": {
        "threadId": "01a2ca92-4e46-7143-8124-238e38bdc624", "turnId": "01a2ca92-4e7c-7bb3-bb30-9da5b39b9e7f",
        "itemId": "msg_19", "delta": "a few words of the reply, s",
    }});
    let load = bench.folder().join("load.jsonl");
    for (count, runs) in [(DELTAS, RUNS), (10 * DELTAS, 1)] {
        let line = format!("{delta}\n");
        let mut file = std::io::BufWriter::new(fs::File::create(&load)?);
        (0..count).try_for_each(|_| file.write_all(line.as_bytes()))?;
        file.flush()?;
        let labels = [&*format!("CPU for {count} deltas of {} bytes, ms", line.len()), "Peak memory for those, MiB"];
        rows(labels, runs, &|subject| {
            bench.connect(subject, Some(&load))?.flood(&load).map(|[cpu, peak, _]| [cpu, peak])
        })?;
    }

    let output_line = "src/wire/line.rs:42:    let name = format!(\"{stem}\\t{index}\"); // a line of tool output\n";
    let escaped_length = serde_json::to_string(output_line)?.len() - 2;
    let output = output_line.repeat(LARGE_BYTES / escaped_length);
    let large = format!("{}\n", json!({"method": "item/completed", "params": {"item": {"aggregatedOutput": output}}}));
    for (count, runs) in [(1, RUNS), (10, 1)] {
        let mut file = fs::File::create(&load)?;
        (0..count).try_for_each(|_| file.write_all(large.as_bytes()))?;
        let labels = [
            &*format!("CPU for {count} × 65 MB of tool output, ms"),
            "Peak memory for that, MiB",
            "Memory afterwards, MiB",
        ];
        rows(labels, runs, &|subject| bench.connect(subject, Some(&load))?.flood(&load))?;
    }
    Ok(())
}

/// Takes the subjects in turn, so that a change in the machine's load falls on all alike, and prints medians.
fn rows<const N: usize>(labels: [&str; N], runs: usize, measure: Measure<'_, N>) -> Result<()> {
    let mut samples = Vec::new();
    for _ in 0..runs {
        samples.push([measure(Subject::Cat)?, measure(Subject::Node)?, measure(Subject::Dexly)?]);
    }
    for (row, label) in labels.iter().enumerate() {
        let [cat, node, dexly] = [0, 1, 2].map(|subject| median(samples.iter().map(|run| run[subject][row]).collect()));
        println!("| {label} | {cat:.1} | {node:.1} | {dexly:.1} | {:.1} |", node / dexly);
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
