package contain_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/catfs/catfs/internal/contain"
)

func faultyMember() error { panic("out of range") }

func TestAMembersPanicReachesTheWaiterWithItsOwnStack(t *testing.T) {
	group, ctx := contain.WithContext(context.Background())
	group.Go(func() error { <-ctx.Done(); return ctx.Err() })
	group.Go(faultyMember)
	caught := contain.Catch(func() { _ = group.Wait() })
	if caught == nil || caught.Value != "out of range" || !strings.Contains(caught.Stack, "faultyMember") {
		t.Fatalf("the waiter caught %#v", caught)
	}
}

func TestAnEarlierErrorDoesNotHideAPanic(t *testing.T) {
	var group contain.Group
	group.SetLimit(1)
	group.Go(func() error { return io.EOF })
	group.Go(faultyMember)
	if err := contain.Call(group.Wait); !errors.Is(err, contain.ErrPanic) {
		t.Fatalf("got %v", err)
	}
}

func TestOncePanicsForEveryCaller(t *testing.T) {
	var once contain.Once
	runs := 0
	for range 2 {
		if contain.Catch(func() { once.Do(func() { runs++; panic("half done") }) }) == nil {
			t.Fatal("a caller went on with half a result")
		}
	}
	if runs != 1 {
		t.Fatalf("it ran %d times", runs)
	}
}
