// SPDX-License-Identifier: GPL-2.0
// usage: flows-go SEED ROUNDS
// As flows.c, for goroutines that yield, block, sleep, grow their stacks and recover from panics.
// A trace cannot tell apart goroutines that wait in one place. So these take turns, and each
// waits for its turn in a way of its own.
package main

import (
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"
)

type walker struct {
	id     int
	random *rand.Rand
	log    []entry
}

type entry struct {
	depth int
	name  string
}

var (
	received = make(chan bool, 1)
	sent     = make(chan bool)
	selected = make(chan bool, 1)
	never    = make(chan bool)
	done     bool
)

func (w *walker) await() {
	switch w.id {
	case 0:
		<-received
	case 1:
		sent <- true
	default:
		select {
		case <-selected:
		case <-never:
		}
	}
}

func (w *walker) pass() {
	switch w.id {
	case 0:
		<-sent
	case 1:
		selected <- true
	default:
		received <- true
	}
}

//go:noinline
func step_leaf(w *walker, depth int) { w.log = append(w.log, entry{depth, "leaf"}) }

//go:noinline
func step_grow(w *walker, depth, left int) byte {
	var pad [2048]byte

	w.log = append(w.log, entry{depth, "grow"})
	if left > 0 {
		pad[left] = step_grow(w, depth+1, left-1)
	}
	return pad[w.id]
}

//go:noinline
func step_panic(w *walker, depth int) {
	w.log = append(w.log, entry{depth, "panic"})
	panic(depth)
}

//go:noinline
func step_recover(w *walker, depth int) {
	defer func() { recover() }()
	w.log = append(w.log, entry{depth, "recover"})
	step_panic(w, depth+1)
}

//go:noinline
func step_wait(w *walker, depth int) {
	w.log = append(w.log, entry{depth, "wait"})
	switch w.random.Intn(3) {
	case 0:
		runtime.Gosched()
	case 1:
		time.Sleep(100 * time.Microsecond)
	default:
		if !done {
			w.pass()
			w.await()
		}
	}
	step_leaf(w, depth+1)
}

//go:noinline
func step_plain(w *walker, depth int) {
	w.log = append(w.log, entry{depth, "plain"})
	switch w.random.Intn(4) {
	case 0:
		step_plain(w, depth+1)
	case 1:
		step_grow(w, depth+1, w.random.Intn(12))
	case 2:
		step_recover(w, depth+1)
	default:
		step_wait(w, depth+1)
	}
}

func main() {
	seed, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	walkers := make([]walker, 3)
	var group sync.WaitGroup
	var out strings.Builder

	debug.SetGCPercent(-1)
	for i := range walkers {
		walkers[i] = walker{id: i, random: rand.New(rand.NewSource(int64(seed*10 + i)))}
		group.Add(1)
		go func(w *walker) {
			w.await()
			for round := 0; !done && (w.id > 0 || round < rounds); round++ {
				step_plain(w, 0)
			}
			done = true
			w.pass()
			group.Done()
		}(&walkers[i])
	}
	received <- true
	group.Wait()
	for _, w := range walkers {
		for _, e := range w.log {
			fmt.Fprintf(&out, "%d %d step_%s\n", w.id, e.depth, e.name)
		}
	}
	fmt.Print(out.String())
}
