package cli

import "golang.org/x/sys/unix"

// useHugePages asks for huge pages under some of the heap. Many kernels give them only on request, and Go makes
// none. With small pages, a fifth of a large plan's time goes to page faults.
func useHugePages(heap []byte) {
	_ = unix.Madvise(heap, unix.MADV_HUGEPAGE) // a kernel without huge pages refuses
}
