// SPDX-License-Identifier: GPL-2.0

// Four goroutines serve orders. Their stacks grow on the way into Serve and inside it, and they
// sleep there, so they change threads. Some orders panic, some fault, and one is slow. The program
// rests at the end, so that a call which is taken to go on becomes overdue.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	workers   int           = 4
	orders    int           = 15
	slowOrder int           = 10
	slow      time.Duration = 2 * time.Second
)

var inside, refused atomic.Int64
var nowhere *int

//go:noinline
func countedInside() {
	inside.Add(1)
}

//go:noinline
func countedOutside() {
}

//go:noinline
func descend(depth int) int {
	var frame [32]int

	if depth == 0 {
		time.Sleep(time.Millisecond)
		return 0
	}
	frame[depth%len(frame)] = depth
	return descend(depth-1) + frame[1]
}

// Serve has a frame that is larger than a new goroutine's stack.
//
//go:noinline
func Serve(worker int, order int) int {
	var frame [2048]int

	countedInside()
	frame[order] = descend(order * 20)
	countedInside()
	switch {
	case order%7 == 0:
		panic("refused")
	case order%7 == 3 && order != slowOrder:
		return *nowhere
	case order == slowOrder && worker == 0:
		time.Sleep(slow)
	case order == orders-2 && worker == 1:
		runtime.Goexit()
	}
	return frame[worker]
}

//go:noinline
func try(worker int, order int) {
	defer func() {
		if recover() != nil {
			refused.Add(1)
		}
	}()
	Serve(worker, order)
}

func work(worker int, done *sync.WaitGroup) {
	defer done.Done()
	for order := 0; order < orders; order++ {
		try(worker, order)
		countedOutside()
	}
}

func main() {
	var done sync.WaitGroup

	done.Add(workers)
	for worker := 0; worker < workers; worker++ {
		go work(worker, &done)
	}
	done.Wait()
	time.Sleep(slow)
	os.Stdout.WriteString(strconv.FormatInt(refused.Load(), 10) + " refused\n" +
		strconv.FormatInt(inside.Load(), 10) + " inside\n")
}
