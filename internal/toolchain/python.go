package toolchain

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"aether/internal/lazy"
	"aether/internal/toolchain/buildcache"
)

var (
	pythonProgram      = program{name: "python3", marker: pythonMarker, versionFile: pythonVersionFile, listedAt: 3}
	pythonProjectFiles = []string{
		"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py", "Pipfile", "requirements*.txt",
		"tox.toml", "noxfile.py",
	}
)

const (
	pythonMarker      = "lib/py*/os.py"
	pythonVersionFile = ".python-version"
)

var pythonLanguage = language{
	name:    "python",
	sources: "{*.py,pyproject.toml}",
	host: hostRules{
		programs: []program{
			pythonProgram,
			{name: "python", marker: pythonMarker, versionFile: pythonVersionFile},
			{name: "uv", standalone: true, versionFile: pythonVersionFile},
			{name: "pytest", versionFile: pythonVersionFile},
			{name: "poetry", versionFile: pythonVersionFile},
		},
		privateEntries: []string{
			"pip.conf",
			"envs", "pkgs", ".condarc", "condarc", "condarc.d", "etc/conda",
			"conda-meta", // only its state and history are private, but showing the rest would take a mount for each package
		},
		systemPrivateEntries: []string{"pip.conf"},
		versionManager:       "pyenv",
		findMore:             findVirtualenvs, // each needs the Python that it was made from
	},
	configure: configurePython,
	suites:    pythonSuites,
	linters:   pythonLinters,
	leftovers: []string{".coverage", "*.pyc"},
	hook:      pythonHook,
	packages: packageRules{
		manifests: []string{
			"pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock", "Pipfile", "Pipfile.lock",
			"requirements*.txt", "*-requirements.txt", "*_requirements.txt", "requirements*.in", "constraints.txt",
		},
		moreManifests: moreRequirementFiles,
		requirements:  pythonRequirements,
		finder:        pythonFinder,
		missing: missingPackage{
			message: lazy.Regexp(`No module named (pytest|'?django\b|'(setuptools|Cython)')|` +
				`(Cannot import|No module named) '(mesonpy|scikit_build_core|maturin)`),
			command: "pip install",
			rank:    2,
		},
	},
	installed: installedRules{
		beside:   map[string][]string{"__init__.py": {"_version.py"}}, // setuptools-scm writes it at install time
		find:     virtualenvsUnder,
		add:      addVirtualenv,
		finish:   finishPythonDependencies,
		activate: activateVirtualenv,
	},
	setup: setupRules{
		registries:           pythonRegistries,
		certificateVariables: []string{"PIP_CERT"},
		overridingVariables:  []string{"REQUESTS_CA_BUNDLE"},
		downloadCaches:       []string{".cache/pip", ".cache/uv"},
	},
	changes:   changeRules{projects: pythonProjectFiles, install: installPythonProject, lock: uvLock},
	testFiles: pythonTestFiles,
	commands:  pythonCommands,
}

// pythonModuleFiles returns the files that `-m MODULE` may run.
func pythonModuleFiles(previous, operand string) []string {
	if previous != "-m" {
		return nil
	}
	module := strings.ReplaceAll(operand, ".", "/")
	return []string{module + ".py", module + "/__main__.py"}
}

func configurePython(p *Project, env *Environment) {
	if p.named(append(slices.Clone(pythonProjectFiles), "test_*.py")...) == nil {
		return
	}
	const cache = "/.aether/cache/python"
	env.Env = append(env.Env, "PIP_DISABLE_PIP_VERSION_CHECK=1")
	env.OfflineEnv = append(env.OfflineEnv, "PIP_RETRIES=0", "UV_OFFLINE=1", "UV_NO_SYNC=1")
	env.Caches = append(env.Caches, buildcache.Cache{
		Target:       cache,
		Env:          []string{"PYTHONPYCACHEPREFIX=" + cache},
		ByMTime:      true,
		WholeSeconds: true,
	})
}

// uvIndex returns the index that the user's uv.toml has in place of PyPI, or "".
func uvIndex() string {
	settings := fromTOML[struct {
		IndexURL string `toml:"index-url"`
		Index    []struct {
			URL     string
			Default bool
		}
	}](readFile(inConfigHome("uv", "uv.toml")))
	for _, index := range settings.Index {
		if index.Default {
			return index.URL
		}
	}
	return settings.IndexURL
}

func pythonRegistries(r *Registries) {
	settingsFiles := []string{
		"/etc/pip.conf",
		inHome("", ".pip", "pip.conf"),
		inConfigHome("pip", "pip.conf"),
		os.Getenv("PIP_CONFIG_FILE"),
	}
	setting := func(variable, key string) (value string) {
		for _, file := range settingsFiles { // the last that has it wins
			settings := fromINI(readFile(file))
			value = cmp.Or(settings.Section("global").Key(key).String(), value)
			value = cmp.Or(settings.Section("install").Key(key).String(), value)
		}
		return cmp.Or(os.Getenv(variable), value)
	}
	r.use(cmp.Or(setting("PIP_INDEX_URL", "index-url"), os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL"), uvIndex()),
		[]string{"PIP_INDEX_URL", "UV_DEFAULT_INDEX"}, "pypi.org", "files.pythonhosted.org")
	var extra []string
	for _, address := range strings.Fields(setting("PIP_EXTRA_INDEX_URL", "extra-index-url")) {
		extra = append(extra, r.mirror(address))
	}
	if extra != nil {
		r.Env = append(r.Env, "PIP_EXTRA_INDEX_URL="+strings.Join(extra, " "))
	}
	if hosts := setting("PIP_TRUSTED_HOST", "trusted-host"); hosts != "" {
		r.Env = append(r.Env, "PIP_TRUSTED_HOST="+hosts)
	}
	r.Env = append(r.Env, "PIP_NO_CACHE_DIR=1", "UV_NO_CACHE=1") // all that set-up leaves is kept
}
