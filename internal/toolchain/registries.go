package toolchain

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"aether/sandbox"
)

// Registries is where set-up fetches packages from, and how its tools are told so.
type Registries struct {
	// Usual has the hosts of the public registries, but for those that the user has a mirror of.
	Usual []string
	// Mirrors has the hosts, each with its port, that the user's own package settings name.
	Mirrors []string
	Env     []string
	Files   map[string]string // by their path from the home folder

	proxyPort uint16
}

// systemCertificates is where the host image has the CAs that the user trusts, a company's own among them.
const systemCertificates = "/etc/ssl/certs/ca-certificates.crt"

// FindRegistries reads the user's package settings, for a sandbox whose proxy is on that port. No login is taken from them.
func (p *Project) FindRegistries(proxyPort uint16) Registries {
	r := Registries{proxyPort: proxyPort, Files: map[string]string{}}
	proxy := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"} {
		r.Env = append(r.Env, name+"="+proxy)
	}
	if r.Env = append(r.Env, "NO_PROXY=", "no_proxy="); p.Image == nil && exists(systemCertificates) {
		for _, name := range []string{"NODE_EXTRA_CA_CERTS", "PIP_CERT", "SSL_CERT_FILE"} { // for tools that bring their own list
			r.Env = append(r.Env, name+"="+systemCertificates)
		}
	}
	for _, t := range toolchains() {
		if t.registries != nil {
			t.registries(&r)
		}
	}
	return r
}

// mirror allows an address from the user's settings, and returns it without its login. It returns "" for what is no web address.
func (r *Registries) mirror(address string) string {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return ""
	}
	parsed.User, parsed.RawQuery = nil, ""
	port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	r.Mirrors = append(r.Mirrors, net.JoinHostPort(parsed.Hostname(), port))
	return parsed.String()
}

// use passes a mirror on in some variables. If there is none, or it is one of them, it allows the usual hosts.
func (r *Registries) use(address string, variables []string, usual ...string) {
	if parsed, err := url.Parse(address); err == nil && slices.Contains(usual, parsed.Host) {
		address = ""
	}
	if address = r.mirror(address); address == "" {
		r.Usual = append(r.Usual, usual...)
		return
	}
	for _, name := range variables {
		r.Env = append(r.Env, name+"="+address)
	}
}

func inSandboxHome(path string) string { return sandbox.Home + "/" + path }
