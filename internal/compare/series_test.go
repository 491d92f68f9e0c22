package compare

import (
	"testing"
	"time"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
	"github.com/usbproof/usbproof/verdict"
)

// queued has 96 transfers that end at the given intervals, each having waited behind depth-1 others.
func queued(depth int, interval func(i int) time.Duration) *sample {
	s := newSeries(key{kind: usb.Control})
	ends := make([]trace.Time, depth)
	for i := range 96 {
		t := trace.Transfer{Start: ends[i], End: ends[len(ends)-1].Add(interval(i)), Length: 512}
		s.add(&t, t.End.Sub(t.Start))
		ends = append(ends, t.End)
	}
	return &sample{series: []*series{s}, byKey: map[key]*series{s.key: s}}
}

func TestWhatSharesItsLuckIsWeakEvidence(t *testing.T) {
	steady := func(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }
	busyHost := func(i int) time.Duration {
		if i < 36 {
			return 6 * time.Millisecond
		}
		return time.Millisecond
	}
	base := queued(1, steady(time.Millisecond))
	for name, c := range map[string]struct {
		now  *sample
		want verdict.Outcome
	}{
		"slower throughout":       {queued(1, steady(2*time.Millisecond)), verdict.Fail},
		"one slow spell":          {queued(1, busyHost), verdict.Pass},
		"three turns of a queue":  {queued(32, steady(time.Millisecond)), verdict.Warning},
		"twelve turns of a queue": {queued(8, steady(time.Millisecond)), verdict.Fail},
	} {
		if got := (Options{Latency: 0.5}).compareFigures(base, c.now); len(got) != 1 || got[0].Outcome != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}
