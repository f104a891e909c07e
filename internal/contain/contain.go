// Package contain keeps a panic inside the request that caused it, so that a bug does not end the mount.
// A recover reaches only its own goroutine, so work that a request hands to another goes through here.
package contain

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// ErrPanic is wrapped by the error that a panic became.
var ErrPanic = errors.New("catfs has a bug, so please report this")

// Panic is a recovered panic.
type Panic struct {
	Value any
	// Stack is that of the goroutine where it began.
	Stack string
}

func (p *Panic) Error() string { return fmt.Sprintf("%v: %v", ErrPanic, p.Value) }
func (p *Panic) Unwrap() error { return ErrPanic }

// Recovered describes what recover returned. It must be called before the deferred function returns.
func Recovered(fault any) *Panic {
	if passedOn, ok := fault.(*Panic); ok {
		return passedOn
	}
	return &Panic{Value: fault, Stack: string(debug.Stack())}
}

// Catch returns the panic of run, or nil.
func Catch(run func()) (caught *Panic) {
	defer func() {
		if fault := recover(); fault != nil {
			caught = Recovered(fault)
		}
	}()
	run()
	return nil
}

// Go starts work that only saves time, or tidies up. Its panic is dropped, as nobody waits for it.
func Go(run func()) { go func() { _ = Catch(run) }() }

// Call returns the error of run, or its panic as one.
func Call(run func() error) (err error) {
	if caught := Catch(func() { err = run() }); caught != nil {
		return caught
	}
	return err
}

// Value is Call for a function with a result.
func Value[T any](run func() (T, error)) (value T, err error) {
	err = Call(func() (err error) {
		value, err = run()
		return err
	})
	return value, err
}

// Once is a sync.Once that panics at every call if the first did, so that nobody takes half a result for the whole.
type Once struct {
	once   sync.Once
	caught *Panic
}

// Do runs the function of its first call.
func (o *Once) Do(run func()) {
	if o.once.Do(func() { o.caught = Catch(run) }); o.caught != nil {
		panic(o.caught)
	}
}
