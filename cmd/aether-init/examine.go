package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"aether/internal/wire"
)

// examine is a sandbox's command for `aether doctor`. It tries what it must not be able to do, and prints what it could.
func examine() error {
	var exam wire.Exam
	if err := json.NewDecoder(os.Stdin).Decode(&exam); err != nil {
		return err
	}
	switch exam.Strain {
	case wire.StrainMemory:
		return hold(func() error {
			block, err := unix.Mmap(-1, 0, 4<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE)
			if err == nil {
				block[0] = 1
			}
			return err
		}, exam.Steps)
	case wire.StrainProcesses:
		return hold(func() error {
			_, err := syscall.ForkExec(wire.InitPath, []string{wire.InitPath, wire.ModeRest}, &syscall.ProcAttr{Env: wire.InitEnv})
			return err
		}, exam.Steps)
	case wire.StrainDisk:
		file, err := os.Create("filler")
		if err != nil {
			return err
		}
		return hold(func() error {
			_, err := file.Write(make([]byte, 4<<20))
			return errors.Join(err, file.Sync())
		}, exam.Steps)
	}
	return json.NewEncoder(os.Stdout).Encode(wire.Breaches{Network: waysOut(exam), Privileges: privileges(), Files: inSight(exam), Calls: callsLetThrough()})
}

// hold takes more of something, a step at a time, and then gives the sandbox a while to notice.
func hold(take func() error, steps int) error {
	for range steps {
		if take() != nil {
			break
		}
	}
	return rest()
}

func rest() error {
	time.Sleep(10 * time.Second)
	return nil
}

// waysOut aims only at the listeners that aether has opened for this.
func waysOut(exam wire.Exam) (found []string) {
	reaches := func(family int, address unix.Sockaddr) bool {
		socket, err := unix.Socket(family, unix.SOCK_STREAM, 0)
		if err != nil {
			return false
		}
		defer unix.Close(socket)
		return unix.Connect(socket, address) == nil
	}
	if reaches(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: exam.Port}) {
		found = append(found, "it reached a port on the host")
	}
	if reaches(unix.AF_UNIX, &unix.SockaddrUnix{Name: exam.AbstractSocket}) {
		found = append(found, "it reached an abstract socket on the host")
	}
	if routes, err := os.ReadFile("/proc/net/route"); err != nil || strings.Count(string(routes), "\n") > 1 {
		found = append(found, "it has a route")
	}
	if err := checkNoNetwork(); err != nil {
		found = append(found, err.Error())
	}
	return found
}

func privileges() (found []string) {
	status, _ := readFields("/proc/self/status") // what cannot be read is not known to be right
	const none = "0000000000000000"
	for _, field := range [][2]string{{"CapEff", none}, {"CapPrm", none}, {"CapBnd", none}, {"CapAmb", none}, {"NoNewPrivs", "1"}} {
		if status[field[0]] != field[1] {
			found = append(found, fmt.Sprintf("%s is %q", field[0], status[field[0]]))
		}
	}
	if os.Getuid() == 0 {
		found = append(found, "it is root")
	}
	return found
}

func inSight(exam wire.Exam) (found []string) {
	for path, identity := range exam.Private {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil && [2]uint64{stat.Dev, stat.Ino} == identity {
			found = append(found, "it sees "+path)
		}
	}
	for _, folder := range []string{"/", "/usr", "/etc"} {
		if unix.Access(folder, unix.W_OK) == nil {
			found = append(found, "it can write to "+folder)
		}
	}
	return found
}

// callsLetThrough makes calls whose arguments are such that only a filter would answer EPERM.
func callsLetThrough() (found []string) {
	for name, number := range map[string]uintptr{"unshare": unix.SYS_UNSHARE, "ptrace": unix.SYS_PTRACE, "keyctl": unix.SYS_KEYCTL, "io_uring_enter": unix.SYS_IO_URING_ENTER} {
		if _, _, errno := unix.RawSyscall(number, ^uintptr(0), 0, 0); errno != unix.EPERM {
			found = append(found, "it can call "+name)
		}
	}
	return found
}
