package logged

import (
	"testing"
	"time"
)

// FuzzSelector checks that a version has one name, and that a time means what it says.
func FuzzSelector(f *testing.F) {
	for _, seed := range []string{"v0", "v-12", "v007", "v9223372036854775808", "2026-03-01", "2026-03-01T14:59+02:00", "2026-03-01 13:00:00.5Z", "month_end"} {
		f.Add(seed, int64(12))
	}
	f.Fuzz(func(t *testing.T, at string, number int64) {
		switch s := ParseSelector(at); {
		case s.Number != nil && (s.Time != nil || Pin(*s.Number) != at):
			t.Errorf("%q is the version %d", at, *s.Number)
		case s.Time != nil && s.Time.Format(time.DateOnly) != at[:len(time.DateOnly)]:
			t.Errorf("%q is %v", at, s.Time)
		}
		if s := ParseSelector(Pin(number)); s.Number == nil || *s.Number != number {
			t.Errorf("%s is %v", Pin(number), s)
		}
		moment := time.Unix(number%(1<<35), 0).In(time.FixedZone("", int(number%48)*900))
		if s := ParseSelector(moment.Format(time.RFC3339)); s.Time == nil || !s.Time.Equal(moment) {
			t.Errorf("%v is %v", moment, s)
		}
	})
}
