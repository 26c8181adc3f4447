// Package greeter is the project that `make demo` works on.
package greeter

// Greet welcomes somebody by name.
func Greet(who string) string {
	if who == "" {
		who = "stranger"
	}
	return "Hello, " + who + "!"
}
