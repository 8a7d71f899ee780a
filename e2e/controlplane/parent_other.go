//go:build e2e && !linux

package controlplane

import "syscall"

// dieWithParent is possible only on Linux. Elsewhere it takes Stop to end a program.
func dieWithParent() *syscall.SysProcAttr { return nil }
