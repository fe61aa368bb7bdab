// SPDX-License-Identifier: GPL-2.0

// The system's linker lays this program out, since it calls C. It also uses Go's FIPS module.
package main

// static int square(int side) { return side * side; }
import "C"

import (
	"crypto/sha256"
	"fmt"
)

//go:noinline
func Area(side int) int {
	return int(C.square(C.int(side)))
}

func main() {
	sum := sha256.Sum256([]byte("abc"))
	fmt.Printf("%d %x\n", Area(9), sum[:4])
}
