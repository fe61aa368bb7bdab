// SPDX-License-Identifier: GPL-2.0
// usage: stalling-rs CAUSE...
// As stalling.cc, for the causes "iter", "rehash" and "lock".
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::{mpsc, Mutex};
use std::time::{Duration, Instant};

const SLOW: Duration = Duration::from_millis(400);
const ORDINARY_CALLS: u64 = 20;

static LOG: Mutex<Vec<u64>> = Mutex::new(Vec::new());

#[inline(never)]
fn handle(map: &mut HashMap<u64, u64>, key: u64, count: u64, deadline: Instant) {
    let mut sum: u64;
    loop {
        sum = (0..count).map(black_box).filter(|x| x % 3 == 0).sum(); // the line of the iterator
        if black_box(sum) < 1000 || Instant::now() >= deadline {
            break;
        }
    }
    map.insert(key, sum);
    LOG.lock().unwrap().push(sum);
}

#[inline(never)]
fn flush(holding: mpsc::Sender<()>) {
    let _guard = LOG.lock().unwrap();
    holding.send(()).unwrap();
    std::thread::sleep(SLOW * 3 / 2);
}

fn stall(cause: &str) {
    let mut map = HashMap::with_capacity(if cause == "rehash" { 400_000 } else { 100 });
    // The next key after the ordinary calls' does not fit.
    while cause == "rehash" && map.len() + (ORDINARY_CALLS as usize) < map.capacity() {
        map.insert(1000 + map.len() as u64, 0);
    }
    for key in 0..ORDINARY_CALLS {
        handle(&mut map, key, black_box(50), Instant::now());
    }
    if cause == "lock" {
        let (holding, held) = mpsc::channel();
        let flusher = std::thread::Builder::new().name("flusher".into());
        flusher.spawn(move || flush(holding)).unwrap();
        held.recv().unwrap();
        // The flusher is asleep well before the call begins.
        std::thread::sleep(SLOW / 8);
    }
    let count = if cause == "iter" { 200_000 } else { 50 };
    handle(&mut map, ORDINARY_CALLS, count, Instant::now() + SLOW);
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

fn main() {
    for cause in std::env::args().skip(1) {
        stall(&cause);
    }
}
