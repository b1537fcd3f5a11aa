package main

// #cgo LDFLAGS: -lcudart
// #include <cuda_runtime_api.h>
// static int make_table(void) { void *table; return cudaMalloc(&table, 7); } // in C
import "C"

import (
	"os"
	"syscall"
	"unsafe"
)

type Model struct{ weights unsafe.Pointer }

func (model *Model) load(size int) {
	var weights unsafe.Pointer
	C.cudaMalloc(&weights, C.size_t(size)) // leaks
	model.weights = weights
}

// Each level has a large frame, so that the runtime moves the goroutine's stack as it grows.
func descend(depth int, model *Model) byte {
	var padding [4096]byte
	if depth == 0 {
		model.load(1000) // loads deep
		return 0
	}
	padding[depth] = descend(depth-1, model)
	return padding[depth/2]
}

func main() {
	var model Model
	for i := 0; i < 3; i++ {
		model.load(100) // loads often
	}
	model.load(50) // loads once
	done := make(chan byte)
	go func() { done <- descend(8, &model) }()
	<-done
	C.make_table() // calls C
	if len(os.Args) > 1 && os.Args[1] == "kill" {
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	if len(os.Args) > 1 {
		os.Exit(7)
	}
}
