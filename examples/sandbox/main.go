// Sandbox runs a command on this machine's programs, with no network and none of its files.
//
//	go run ./examples/sandbox bin/aether-init uname -n
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"aether/images"
	"aether/sandbox"
	"aether/sandbox/native"
	"aether/seccomp"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: sandbox AETHER-INIT COMMAND [ARG...]")
	}
	exit, err := run(os.Args[1], os.Args[2:])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("exit code", exit.Code)
}

func run(initPath string, command []string) (exit sandbox.Exit, err error) {
	spec := sandbox.Spec{
		Args: command, WorkDir: sandbox.Home, Stdout: os.Stdout,
		Limits: sandbox.Limits{Memory: 256 << 20, Processes: 64},
	}
	if spec.Image, err = images.Host(images.Tools{}); err != nil {
		return exit, err
	} else if spec.Seccomp, err = seccomp.Default(); err != nil {
		return exit, err
	} else if initPath, err = filepath.Abs(initPath); err != nil {
		return exit, err
	} else if spec.Dir, err = os.MkdirTemp("", "sandbox-"); err != nil {
		return exit, err
	}
	defer os.RemoveAll(spec.Dir)

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	backend := native.New(initPath) // or docker.New, or containerd.New
	defer backend.Close()
	if err := backend.Probe(ctx, spec.Limits); err != nil {
		return exit, err
	}
	return backend.Run(ctx, spec)
}
