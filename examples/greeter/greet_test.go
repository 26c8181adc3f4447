package greeter

import "testing"

func TestGreet(t *testing.T) {
	for name, want := range map[string]string{"Gopher": "Hello, Gopher!", "": "Hello, stranger!"} {
		if got := Greet(name); got != want {
			t.Errorf("Greet(%q) = %q, want %q", name, got, want)
		}
	}
}
