package main

import (
	"fmt"
	"runtime"

	"github.com/urfave/cli/v2"
)

// version is set by the Makefile.
var version = "unversioned"

func versionCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "version",
		Usage:     "print the version",
		UsageText: "aether version [flags]",
		Flags:     []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if c.Bool("json") {
				return s.printJSON(map[string]string{"version": version, "go": runtime.Version(), "platform": platform})
			}
			_, err := fmt.Printf("aether %s (%s, %s)\n", version, runtime.Version(), platform)
			return err
		},
	}
}
