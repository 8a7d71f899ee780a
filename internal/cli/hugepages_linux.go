package cli

import (
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// useHugePages asks for huge pages under the next so many bytes of the heap. Many kernels give them only on request, and Go makes
// none. With small pages, a fifth of a large plan's time goes to page faults.
func useHugePages(size int64) {
	// The slices are never touched, so they take no memory. Once they are collected, the heap grows into their addresses.
	// A kernel refuses a single one that is larger than the machine.
	const piece = 64 << 20
	for range (size + piece - 1) / piece {
		_ = unix.Madvise(make([]byte, piece), unix.MADV_HUGEPAGE) // a kernel without huge pages refuses
	}
	debug.FreeOSMemory()
}
