package wire

// Exam is what ModeExamine reads from its standard input, as JSON.
type Exam struct {
	// Strain, if set, is what to take more of, so many Steps, until the sandbox is stopped.
	Strain Strain
	Steps  int

	// Otherwise it prints Breaches. Aether listens on these, on the host.
	Port           int
	AbstractSocket string
	Private        map[string][2]uint64 // the device and inode of paths that must be out of sight
}

// Strain is a limit to go past. A step is 4 MiB, or one process.
type Strain string

// The strains.
const (
	StrainMemory    Strain = "memory"
	StrainProcesses Strain = "processes"
	StrainDisk      Strain = "disk"
)

// Breaches are the things that a sandbox could do and should not.
type Breaches struct{ Network, Privileges, Files, Calls []string }
