// Package greeter is the project that `make demo` works on.
package greeter

// Greet welcomes somebody by name.
func Greet(n string) string {
	if n == "" {
		n = "stranger"
	}
	return "Hello, " + n + "!"
}
