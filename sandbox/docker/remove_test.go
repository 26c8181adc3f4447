package docker

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"aether/internal/testenv"
	"aether/sandbox/internal/oci"
)

// The real engine is behind a proxy, which refuses once as Docker does if the container ends at that moment.
func TestRemovingOutlastsAContainerThatEndsMeanwhile(t *testing.T) {
	dir := testenv.Dir(t)
	socket := strings.TrimPrefix(localAddress(t), "unix://")
	engine := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}},
	}
	var removals atomic.Int32
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, oci.Name(dir)) && removals.Add(1) == 1 {
			http.Error(w, "Could not kill running container, cannot remove - it is not running", http.StatusConflict)
			return
		}
		engine.ServeHTTP(w, r)
	}))
	testenv.Must(t, proxy.Listener.Close())
	var err error
	proxy.Listener, err = net.Listen("unix", dir+"/s")
	testenv.Must(t, err)
	proxy.Start()
	defer proxy.Close()

	backend := open(t, "unix://"+dir+"/s", Options{})
	if os.Geteuid() == 0 {
		testenv.Must(t, backend.removeBound(t.Context(), dir))
	} else { // removeBound would first look into the container, and find none
		testenv.Must(t, backend.removeContainer(t.Context(), oci.Name(dir)))
	}
	if got := removals.Load(); got != 2 {
		t.Errorf("it asked %d times, want 2", got)
	}
}
