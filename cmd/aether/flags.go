package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"aether/orchestrator"
)

// listFlag is a flag that may be given several times. Help would otherwise spell its name twice.
type listFlag struct{ cli.StringSliceFlag }

func (f *listFlag) String() string {
	return (&cli.StringFlag{Name: f.Name, Usage: f.Usage + " (repeatable)"}).String()
}

func repeatable(category, name, usage string) cli.Flag {
	return &listFlag{cli.StringSliceFlag{Category: category, Name: name, Usage: usage, KeepSpace: true}}
}

func single(category, name, usage string) cli.Flag {
	return &cli.StringFlag{Category: category, Name: name, Usage: usage}
}

func toggle(name, usage string, aliases ...string) cli.Flag {
	return toggleIn("", name, usage, aliases...)
}

func toggleIn(category, name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Category: category, Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

func junitFlag() cli.Flag { return single("", "junit", "write a JUnit report to `FILE`") }
func jsonFlag() cli.Flag  { return toggle("json", "print one JSON document") }
func applyFlag() cli.Flag { return toggle("apply", "apply the change if it is verified") }

func expectFlag() cli.Flag {
	return single("", "expect", "refuse unless show would still give `FINGERPRINT`")
}

func baseFlag() cli.Flag {
	return single(sandboxCategory, "base", "take the baseline and the settings from the commit `REV`")
}

const (
	sandboxCategory = "The sandbox:"
	agentCategory   = "The agent:"
	planCategory    = "Plans and attempts:"
	judgeCategory   = "The gate and the checks:"
)

func sandboxFlags() []cli.Flag {
	return []cli.Flag{
		single(sandboxCategory, "backend", "`NAME` is auto (the default), native, docker or containerd"),
		single(sandboxCategory, "image", "use the OCI image `REF` (default: host, this machine's programs)"),
		single(sandboxCategory, "seccomp", "the seccomp `PROFILE`: strict, default, debug, or a file in Docker's format"),
		single(sandboxCategory, "memory", "limit each sandbox's memory to `SIZE` (default: 4g)"),
		single(sandboxCategory, "cpus", "limit each sandbox to `N` CPUs"),
		repeatable(sandboxCategory, "env", "forward the variable `NAME`"),
		repeatable(sandboxCategory, "secret-env", "forward the variable `NAME`, though it holds a credential"),
		repeatable(sandboxCategory, "hide", "keep files that match `GLOB` out of the sandbox"),
		repeatable(sandboxCategory, "public", "declare files that match `GLOB` to be no secret"),
		toggleIn(sandboxCategory, "history", "give the sandbox this branch's history and tags"),
		toggleIn(sandboxCategory, "setup", "install dependencies from their registries, those that the change adds too"),
		baseFlag(),
	}
}

// boundFlags say where a change may go, and what judges it.
func boundFlags() []cli.Flag {
	return []cli.Flag{
		scopeFlag(),
		repeatable(judgeCategory, "check", "run only the check `NAME`"),
		repeatable(judgeCategory, "check-cmd", "run `WORDS` as a check, here and with no shell"),
	}
}

func judgeFlags() []cli.Flag {
	return append(boundFlags(),
		checkTimeoutFlag(),
		toggleIn(judgeCategory, "accept-tests", "verify a change though it passes only with its own edits to the tests"),
		toggleIn(judgeCategory, "prove", "require that the change's new tests fail on the baseline's code"),
		toggleIn(judgeCategory, "review", "have a second agent review the verified change; an objection stops --apply"),
		single(judgeCategory, "reviewer", "review with the agent `NAME` (default: the run's own)"),
		junitFlag(),
	)
}

func scopeFlag() cli.Flag {
	return repeatable(judgeCategory, "scope", "allow changes only to paths that match `GLOB`")
}

func checkTimeoutFlag() cli.Flag {
	return single(judgeCategory, "check-timeout", "stop a check after `TIME` (default: 30m)")
}

func timeoutFlag() cli.Flag {
	return single(agentCategory, "timeout", "stop the agent after `TIME` (default: 2h)")
}

// promptFlags are for an agent that is given a prompt, and mean nothing to a command.
func promptFlags() []cli.Flag {
	return append(modelFlags(), toggleIn(agentCategory, "interactive", "open the agent's own interface", "i"))
}

func budgetFlags() []cli.Flag {
	return []cli.Flag{
		single(agentCategory, "max-tokens", "stop the agent after `N` tokens, such as 500k"),
		single(agentCategory, "max-requests", "stop the agent after `N` requests"),
	}
}

func modelFlags() []cli.Flag {
	return append([]cli.Flag{
		repeatable(agentCategory, "agent", "`NAME` is claude, codex, gemini, opencode, or one from config.toml"),
		single(agentCategory, "model", "the model's `NAME`, as that agent takes it"),
		single(agentCategory, "base-url", "the `URL` of a gateway or a local model, as that agent takes it"),
		single(agentCategory, "prompt-file", "read the prompt from `FILE`"),
	}, budgetFlags()...)
}

// request gathers the flags that a command has. One that it lacks reads as unset.
func (s *session) request(c *cli.Context) orchestrator.Request {
	return orchestrator.Request{
		Dir: ".", Base: c.String("base"), AskTrust: askTrust(c.Context),
		Flags: orchestrator.Flags{
			Scope: c.StringSlice("scope"), Hide: c.StringSlice("hide"), Public: c.StringSlice("public"),
			Env: c.StringSlice("env"), SecretEnv: c.StringSlice("secret-env"),
			Checks: c.StringSlice("check"), CheckCommands: c.StringSlice("check-cmd"),
			Read: c.StringSlice("read"), Agent: cmp.Or(c.StringSlice("agent")...), Model: c.String("model"), BaseURL: c.String("base-url"),
			Repair: c.String("repair"), MaxTokens: c.String("max-tokens"), MaxRequests: c.String("max-requests"),
			Backend: c.String("backend"), Image: c.String("image"), Seccomp: c.String("seccomp"),
			Memory: c.String("memory"), CPUs: c.String("cpus"), Timeout: c.String("timeout"), CheckTimeout: c.String("check-timeout"),
			History: c.Bool("history"), Setup: c.Bool("setup"), AcceptTests: c.Bool("accept-tests"), Prove: c.Bool("prove"), AgentSeccomp: c.String("agent-seccomp"),
			Review: c.Bool("review"), Reviewer: c.String("reviewer"),
		},
	}
}
