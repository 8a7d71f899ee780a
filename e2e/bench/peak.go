//go:build e2e

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// runTo runs stowage with its output in a file, and prints its peak memory in MiB.
func runTo(ctx context.Context, output string, command []string) error {
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	defer file.Close()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = file, os.Stderr
	// Status 1 is an answer too.
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 1 {
		return err
	}
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if !ok {
		return errors.New("the system does not report peak memory")
	}
	kib := usage.Maxrss
	if runtime.GOOS == "darwin" {
		kib >>= 10
	}
	_, err = fmt.Println(kib >> 10)
	return err
}
