package seccomp_test

import (
	"fmt"
	"log"
	"runtime"
	"strings"

	"aether/seccomp"
)

// A profile in Docker's format becomes a program for the kernel.
func Example() {
	profile, err := seccomp.Parse(strings.NewReader(`{
		"defaultAction": "SCMP_ACT_ERRNO",
		"syscalls": [{"names": ["execve", "read", "write", "exit_group", "ptrace"], "action": "SCMP_ACT_ALLOW"}]
	}`))
	if err != nil {
		log.Fatal(err)
	}
	program, err := seccomp.Compile(profile, runtime.GOARCH)
	if err != nil {
		log.Fatal(err)
	}
	beyond, err := seccomp.BeyondDefault(profile)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("fits the kernel's limit:", len(program) <= 4096)
	fmt.Println("beyond the default profile:", beyond)
	// Output:
	// fits the kernel's limit: true
	// beyond the default profile: [ptrace]
}
