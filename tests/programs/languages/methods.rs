// SPDX-License-Identifier: GPL-2.0
// Methods of a type, of a generic type and of a trait, for the names that people give them.
use std::hint::black_box;

trait Priced {
    fn price(&self) -> u64;
}

struct Basket<T> {
    items: Vec<T>,
}

struct Pear {
    grams: u64,
}

impl Pear {
    #[inline(never)]
    fn weigh(grams: u64) -> Pear {
        Pear { grams: black_box(grams + 1) }
    }
}

impl Priced for Pear {
    #[inline(never)]
    fn price(&self) -> u64 {
        black_box(self.grams * 2)
    }
}

impl<T: Priced> Basket<T> {
    #[inline(never)]
    fn total(&self) -> u64 {
        self.items.iter().map(Priced::price).sum()
    }
}

fn main() {
    let basket = Basket { items: vec![Pear::weigh(black_box(99))] };
    println!("{}", black_box(&basket).total());
}
