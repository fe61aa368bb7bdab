// SPDX-License-Identifier: GPL-2.0

// Pulling takes numbers from a coroutine, to which Go switches without its scheduler.
package main

import (
	"fmt"
	"iter"
)

var inside, outside int

//go:noinline
func countedInside() { inside++ }

//go:noinline
func countedOutside() { outside++ }

// Produce is suspended at each number, and the consumer runs on its thread meanwhile.
//
//go:noinline
func Produce(yield func(int) bool) {
	for number := 0; number < 20 && yield(number); number++ {
		countedInside()
	}
}

func main() {
	next, stop := iter.Pull(Produce)
	defer stop()
	for _, more := next(); more; _, more = next() {
		countedOutside()
	}
	fmt.Println(inside, outside)
}
