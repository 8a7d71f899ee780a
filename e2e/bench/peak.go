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
	"time"
)

// runTo runs stowage with its output in a file, and prints its expense.
func runTo(ctx context.Context, output string, command []string) error {
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	defer file.Close()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = file, os.Stderr
	start := time.Now()
	// Status 1 is an answer too.
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 1 {
		return err
	}
	elapsed := time.Since(start)
	usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if !ok {
		return errors.New("the system does not report peak memory")
	}
	kib := usage.Maxrss
	if runtime.GOOS == "darwin" {
		kib >>= 10
	}
	_, err = fmt.Println(kib>>10, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), int64(elapsed))
	return err
}

// expense is what a process has used.
type expense struct {
	peakMiB    int
	cpuSeconds float64
	elapsed    time.Duration
}

// runOnce runs a command with its output in a file. A child's peak memory starts at its parent's, so a small go-between reads it.
func runOnce(ctx context.Context, output string, command ...string) (spent expense, err error) {
	self, err := os.Executable()
	if err != nil {
		return spent, err
	}
	cmd := exec.CommandContext(ctx, self, append([]string{"-run-to", output}, command...)...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscan(string(text), &spent.peakMiB, &spent.cpuSeconds, &spent.elapsed)
	}
	return spent, err
}
