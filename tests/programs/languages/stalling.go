// SPDX-License-Identifier: GPL-2.0
// usage: stalling-go CAUSE...
// As stalling.cc, for the causes "chan", "lock", "gc" and "twins".
package main

import (
	"bufio"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const slow = 400 * time.Millisecond

type node struct{ next *node }

var (
	jobs, replies = make(chan bool), make(chan bool)
	lock          sync.Mutex
	kept          *node
	sink          []byte
)

//go:noinline
func askDatabase() { time.Sleep(slow) }

func backend() {
	for isSlow := range jobs {
		if isSlow {
			askDatabase()
		}
		replies <- true
	}
}

//go:noinline
func reload(holding chan bool) {
	lock.Lock()
	holding <- true
	time.Sleep(slow * 3 / 2)
	lock.Unlock()
}

//go:noinline
func query(duration time.Duration) { time.Sleep(duration) }

//go:noinline
func handle(cause string) {
	switch cause {
	case "twin":
		query(slow / 20)
	case "twins":
		query(slow)
	case "gc":
		for start := time.Now(); time.Since(start) < slow; {
			sink = make([]byte, 16<<10)
		}
	default:
		lock.Lock() // the line of the lock
		lock.Unlock()
		jobs <- cause == "chan"
		<-replies
	}
}

func stall(cause string) {
	var group sync.WaitGroup

	for i := 0; i < 20 && cause != "twins"; i++ {
		handle("")
	}
	switch cause {
	case "lock":
		holding := make(chan bool)
		go reload(holding)
		<-holding
	case "gc":
		// With one processor and a large heap, whoever allocates must help to mark it.
		runtime.GOMAXPROCS(1)
		for i := 0; i < 60000; i++ {
			kept = &node{kept}
		}
		debug.SetGCPercent(5)
	case "twins":
		for i := 0; i < 7; i++ {
			group.Add(1)
			go func() {
				for turn := 0; turn < 25; turn++ {
					handle("twin")
				}
				group.Done()
			}()
		}
		time.Sleep(slow / 8)
	}
	handle(cause)
	group.Wait()
}

func main() {
	input := bufio.NewScanner(os.Stdin)

	debug.SetGCPercent(-1)
	go backend()
	for _, cause := range os.Args[1:] {
		stall(cause)
		input.Scan()
	}
}
