// SPDX-License-Identifier: GPL-2.0
// usage: truth-goroutines SEED [signal] [slow]
// As threads.c, for many goroutines that all wait at one place.
package main

import (
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

const (
	nrSteps         = 7
	request         = nrSteps
	nobody          = -1
	nrRequests      = 32
	callsPerRequest = 10
)

type call struct {
	caller, callee               int32
	before, entered, left, after int64
}

type worker struct {
	dice, budget uint32
	extra        time.Duration
	calls        []call
}

var (
	steps      [nrSteps + 1]func(*worker, *call)
	sendPacket = func() {}
	sink       uint32
)

//go:noinline
func now() int64 {
	reading := time.Now().UnixNano()
	sendPacket()
	return reading
}

func (w *worker) below(limit uint32) uint32 {
	w.dice = w.dice*1103515245 + 12345
	return w.dice >> 12 % limit
}

// A step is the caller of the next, through this.
//
//go:noinline
func callStep(w *worker, caller, callee int32) {
	w.calls = append(w.calls, call{caller: caller, callee: callee})
	c := &w.calls[len(w.calls)-1]
	c.before = now()
	steps[callee](w, c)
	c.after = now()
}

//go:noinline
func work(w *worker, c *call) {
	c.entered = now()
	for turns := w.below(1500); turns > 0; turns-- {
		sink++
	}
	for left := 1 + w.below(2); left > 0 && w.budget > 0; left-- {
		w.budget--
		switch {
		case c.callee == request:
			callStep(w, c.callee, 0)
		case w.below(2) == 0:
			callStep(w, c.callee, (c.callee+1)%nrSteps)
		case w.below(2) == 0:
			callStep(w, c.callee, (3*c.callee+2)%nrSteps)
		}
	}
	if extra := w.extra; extra > 0 || w.below(6) == 0 {
		w.extra = 0
		time.Sleep(extra + time.Duration(w.below(5000))*time.Microsecond)
	}
	c.left = now()
}

//go:noinline
func step_0(w *worker, c *call) { work(w, c) }

//go:noinline
func step_1(w *worker, c *call) { work(w, c) }

//go:noinline
func step_2(w *worker, c *call) { work(w, c) }

//go:noinline
func step_3(w *worker, c *call) { work(w, c) }

//go:noinline
func step_4(w *worker, c *call) { work(w, c) }

//go:noinline
func step_5(w *worker, c *call) { work(w, c) }

//go:noinline
func step_6(w *worker, c *call) { work(w, c) }

//go:noinline
func step_7(w *worker, c *call) { work(w, c) }

func serve(w *worker, count int, first bool) {
	for i := 0; i < count; i++ {
		special := first && i%(count/2) == 1
		w.budget = callsPerRequest
		if special && slices.Contains(os.Args, "slow") {
			w.extra = 120 * time.Millisecond
		}
		callStep(w, nobody, request)
		if special && slices.Contains(os.Args, "signal") {
			syscall.Kill(os.Getppid(), syscall.SIGUSR2)
		}
	}
}

func write[T any](items []T) {
	os.Stdout.Write(unsafe.Slice((*byte)(unsafe.Pointer(&items[0])), len(items)*int(unsafe.Sizeof(items[0]))))
}

func main() {
	seed, _ := strconv.Atoi(os.Args[1])
	dealer := worker{dice: uint32(seed) * 2654435761}
	workers := make([]worker, 1<<dealer.below(4))
	var group sync.WaitGroup

	debug.SetGCPercent(-1)
	steps = [...]func(*worker, *call){step_0, step_1, step_2, step_3, step_4, step_5, step_6, step_7}
	for i := range workers {
		workers[i] = worker{dice: dealer.below(1 << 20), calls: make([]call, 0, nrRequests*(callsPerRequest+1))}
		group.Add(1)
		go func(i int) {
			serve(&workers[i], nrRequests/len(workers), i == 0)
			group.Done()
		}(i)
	}
	group.Wait()
	for _, w := range workers {
		write([]int64{0, int64(len(w.calls))})
		write(w.calls)
	}
}
