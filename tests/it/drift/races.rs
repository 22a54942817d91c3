//! Other writers, at the worst moments.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{autoscaled, count, image};
use crate::support::{
    Agent, Api, Call, DEADLINE, JOB, Plugin, Relay, Reply, Request, Script, Stack, State, job, unique,
};

/// What happens around the first register of an update. It gets the job's ID.
type Rival = fn(&Api, &str, &mut Call) -> Reply;

#[test]
fn no_forced_race_loses_a_write() {
    let rivals: [(&str, Rival); 5] = [
        ("before-the-check", |nomad, id, _| {
            scale_and_stamp(nomad, id);
            Reply::Pass
        }),
        ("past-the-check", |nomad, id, call| {
            scale_and_stamp(nomad, id);
            skip_the_check(call);
            Reply::Pass
        }),
        ("old-spec-put-back", |nomad, id, call| {
            let mut stale = nomad.job(id);
            let response = call.forward();
            stale["TaskGroups"][0]["Count"] = 7.into();
            stale["Meta"]["stamp"] = "now".into();
            nomad.register_json(&stale);
            Reply::Send(response)
        }),
        ("on-both-sides", |nomad, id, call| {
            nomad.stamp(id, "stamp", "now");
            skip_the_check(call);
            let response = call.forward();
            nomad.scale(id, "web", 7);
            Reply::Send(response)
        }),
        ("reply-lost-too", |nomad, id, call| {
            scale_and_stamp(nomad, id);
            skip_the_check(call);
            call.forward();
            Reply::Reset
        }),
    ];
    let nomad = Agent::shared();
    let relay = Relay::to(nomad.address());
    let ids = rivals.map(|(name, _)| unique(name));
    let stack = Stack::new(relay.address());
    let deploy = |image: &str| {
        stack.resources(ids.iter().map(|id| (id, json!(job(&autoscaled(id).replace("app:1", image))))).collect()).up()
    };
    deploy("app:1");

    let waiting = Mutex::new(ids.clone().into_iter().zip(rivals).collect::<Vec<_>>());
    relay.on(move |call| {
        let is_target = |id: &str| call.request.is_register() && call.request.json()["Job"]["ID"] == id;
        let due = waiting.lock().unwrap().extract_if(.., |(id, _)| is_target(id)).next();
        due.map_or(Reply::Pass, |(id, (_, rival))| rival(nomad, &id, call))
    });
    deploy("app:2");
    for id in &ids {
        let live = nomad.job(id);
        assert_eq!(
            [image(&live), count(&live), &live["Meta"]["stamp"]],
            [&json!("app:2"), &json!(7), &json!("now")],
            "{id}"
        );
    }
    stack.assert_no_changes();
}

#[test]
fn a_repair_that_is_beaten_again_and_again_still_lands() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let relay = Relay::to(nomad.address());
    let inputs = |image: &str| json!({ "jobspec": autoscaled(&id).replace("app:1", image) });
    let state = Plugin::new(relay.address()).create(JOB, "web", &inputs("app:1")).unwrap();

    // Enough versions go by for the one with the stamp to leave Nomad's history.
    let (turn, rival_id) = (Mutex::new(0), id.clone());
    relay.on(move |call| {
        if call.request.is_register() {
            let mut turn = turn.lock().unwrap();
            *turn += 1;
            match *turn {
                1 => {
                    nomad.stamp(&rival_id, "stamp", "now");
                    skip_the_check(call);
                }
                2..=4 => (0..3).for_each(|step| nomad.scale(&rival_id, "web", *turn * 10 + step)),
                _ => {}
            }
        }
        Reply::Pass
    });
    Plugin::new(relay.address()).update(&state, &inputs("app:2"), &[]).unwrap();
    let live = nomad.job(&id);
    assert_eq!([image(&live), count(&live), &live["Meta"]["stamp"]], [&json!("app:2"), &json!(42), &json!("now")]);
}

#[test]
fn a_rerun_that_crosses_a_write_keeps_it() {
    let (nomad, migration) = (Agent::shared(), Script::new("batch", "true"));
    let relay = Relay::to(nomad.address());
    let inputs = |priority: u32| json!({ "jobspec": migration.in_job(&format!("priority = {priority}")).hcl() });
    let state = Plugin::new(relay.address()).create(JOB, "migration", &inputs(50)).unwrap();
    nomad.stop(&migration.id);

    let id = migration.id.clone();
    relay.once(Request::is_register, move |call| {
        nomad.stamp(&id, "stamp", "now");
        skip_the_check(call);
        Reply::Pass
    });
    let state = Plugin::new(relay.address()).update(&state, &inputs(60), &[]).unwrap();
    let live = nomad.job(&migration.id);
    assert_eq!([&live["Priority"], &live["Stop"], &live["Meta"]["stamp"]], [&json!(60), &json!(false), &json!("now")]);
    assert!(!Plugin::new(relay.address()).diff(&state, &inputs(60), &[]).unwrap().changes);
}

fn scale_and_stamp(nomad: &Api, id: &str) {
    nomad.scale(id, "web", 7);
    nomad.stamp(id, "stamp", "now");
}

/// As if Nomad had checked the index just before the other write.
fn skip_the_check(call: &mut Call) {
    let mut body = call.request.json();
    body["EnforceIndex"] = false.into();
    call.request.body = body.to_string().into_bytes();
}

/// Updates run while a scaler and a stamper write as they please. `RACE_ROUNDS` sets how many, and `RACE_SEED` the rivals' moves.
///
/// Nomad's check comes a millisecond or so before its write, and few rounds would fall into so short a gap. So the relay
/// widens it: it lets an update's first register through late, and unchecked. The rivals begin at that moment, and make
/// few enough writes for Nomad's history to hold them. A window remains that no client can close, so a loss is possible.
#[test]
fn an_unforced_race_loses_next_to_nothing() {
    let rounds: u32 = env::var("RACE_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
    let seed = env::var("RACE_SEED").map_or(1, |seed| seed.parse().unwrap());
    eprintln!("RACE_SEED={seed}");
    let (nomad, mut dice) = (Agent::builder().start(), Rng::with_seed(seed));
    let relay = Relay::to(nomad.address());
    let plugin = Plugin::new(relay.address());
    let mut tally = Tally::default();
    for round in 0..rounds {
        let id = format!("race-{round}");
        let state = plugin.create(JOB, &id, &json!({ "jobspec": autoscaled(&id) })).unwrap();
        relay.take();
        race(&nomad, &relay, &plugin, &state, dice.fork(), &mut tally);
        let landed =
            relay.take().iter().filter(|it| Request::is_register(&it.request) && it.status == Some(200)).count();
        tally.crossed += u32::from(landed > 1);
    }
    eprintln!("{rounds} updates: {tally:?}");
    assert!(tally.lost_counts + tally.lost_stamps + tally.lost_updates <= 1 + rounds / 20, "{tally:?}");
    assert!(tally.crossed > 0, "no write crossed another, so nothing was tested: {tally:?}");
}

#[derive(Debug, Default)]
struct Tally {
    rival_writes: u32,
    /// Updates that got past the index check together with another write, and repaired that.
    crossed: u32,
    /// Updates that failed, saying that other writers kept coming first.
    outrun: u32,
    lost_counts: u32,
    lost_stamps: u32,
    lost_updates: u32,
}

/// The two rivals take turns, so whatever is lost is lost to the provider or by it.
fn race(nomad: &Api, relay: &Relay, plugin: &Plugin, state: &State, mut dice: Rng, tally: &mut Tally) {
    let (id, is_over) = (state.id.as_str(), AtomicBool::new(false));
    let edited = json!({ "jobspec": autoscaled(id).replace("app:1", "app:2") });
    let (mut counts, mut stamps) = (vec![3], Vec::new());
    let (checked, has_checked) = mpsc::sync_channel(1);
    relay.once(Request::is_register, move |call| {
        checked.send(()).unwrap();
        thread::sleep(Duration::from_millis(80));
        skip_the_check(call);
        Reply::Pass
    });
    let has_checked = Mutex::new(has_checked);
    let updated = thread::scope(|scope| {
        scope.spawn(|| {
            has_checked.lock().unwrap().recv_timeout(DEADLINE).unwrap();
            for turn in (4..8).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                if dice.bool() {
                    nomad.scale(id, "web", turn);
                    counts.push(turn);
                } else if stamp_if_unchanged(nomad, id, &format!("stamp-{turn}")) {
                    stamps.push(format!("stamp-{turn}"));
                }
                thread::sleep(Duration::from_millis(dice.u64(..60)));
            }
        });
        let updated = plugin.update(state, &edited, &[]);
        is_over.store(true, Ordering::Relaxed);
        updated
    });

    let live = nomad.job(id);
    tally.rival_writes += (counts.len() - 1 + stamps.len()) as u32;
    tally.lost_counts += u32::from(count(&live) != counts.last().unwrap());
    tally.lost_stamps += stamps.iter().filter(|key| live["Meta"][key].is_null()).count() as u32;
    match updated {
        Ok(state) if image(&live) != "app:2" => {
            tally.lost_updates += 1;
            assert!(plugin.diff(&state, &edited, &[]).unwrap().changes, "a lost update must show as drift");
        }
        Ok(_) => {}
        Err(failure) => {
            assert!(failure.message.contains("other writers"), "{}", failure.message);
            tally.outrun += 1;
        }
    }
}

fn stamp_if_unchanged(nomad: &Api, id: &str, key: &str) -> bool {
    let mut job: Value = nomad.job(id);
    job["Meta"][key] = "now".into();
    let request = json!({ "Job": job, "EnforceIndex": true, "JobModifyIndex": job["JobModifyIndex"] });
    nomad.request("PUT", "/v1/jobs", Some(&request)).status == 200
}
