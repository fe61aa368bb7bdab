// SPDX-License-Identifier: GPL-2.0
//! Serves 30 orders, of which every seventh panics, and one is slow. It rests after the last,
//! which panics, so that a call which is taken to go on becomes overdue.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const ORDERS: u32 = 30;
const SLOW_ORDER: u32 = 20;
const SLOW: Duration = Duration::from_millis(750);

static INSIDE: AtomicU32 = AtomicU32::new(0);

#[no_mangle]
#[inline(never)]
extern "C" fn counted_inside() {
    INSIDE.fetch_add(1, Ordering::Relaxed);
}

#[no_mangle]
#[inline(never)]
extern "C" fn counted_outside() {
    black_box(0u8);
}

mod shop {
    #[inline(never)]
    pub fn serve(order: u32) -> usize {
        let label: String = std::hint::black_box(order.to_string());

        super::counted_inside();
        assert!(order % 7 != 1);
        if order == super::SLOW_ORDER {
            std::thread::sleep(super::SLOW);
        }
        label.len()
    }

    #[inline(never)]
    pub fn total<Price: Copy + std::ops::Add<Output = Price>>(price: Price) -> Price {
        price + price
    }
}

fn main() {
    let mut served: u32 = 0;

    std::panic::set_hook(Box::new(|_| {}));
    for order in 0..ORDERS {
        let result = std::panic::catch_unwind(|| shop::serve(black_box(order)));

        served += u32::from(result.is_ok());
        counted_outside();
    }
    std::thread::sleep(2 * SLOW);
    black_box(shop::total::<u32>(black_box(1)));
    black_box(shop::total::<f64>(black_box(1.0)));
    println!("{} served, {} refused", served, ORDERS - served);
    println!("counted_inside {}", INSIDE.load(Ordering::Relaxed));
}
