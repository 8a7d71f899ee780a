//go:build e2e

package controlplane

import "syscall"

// dieWithParent ends a program even if a panic or a signal keeps Stop from running.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
