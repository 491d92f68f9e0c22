package trace

import (
	"sort"
	"time"
)

const (
	// The kernel stamps each copy of an event on its own, normally microseconds apart.
	copyTolerance = 5 * time.Millisecond
	copyMemory    = 1 << 14
)

// duplicates recognises the second copy of each event when one bus was captured
// on two interfaces. It compares events, and does not simply prefer one
// interface, because either may have started late or dropped something.
type duplicates struct {
	recent  []sighting
	count   int
	latest  Time
	source  uint32
	several bool
}

type sighting struct {
	fingerprint uint64
	// order never decreases, so that recent can be searched by it.
	order   Time
	sources uint64
}

func (d *duplicates) isCopy(e *Event) bool {
	if d.count == 0 {
		d.source = e.Source
	}
	d.several = d.several || e.Source != d.source
	fingerprint := e.ID*0x9e3779b97f4a7c15 ^ uint64(e.Length)<<32 ^ uint64(uint8(e.Code))<<24 ^
		uint64(e.Address)<<16 ^ uint64(e.Endpoint)<<8 ^ uint64(e.Kind)
	source := uint64(1) << (e.Source % 64)
	if d.several && d.seen(fingerprint, source, e.Time) {
		return true
	}
	d.latest = max(d.latest, e.Time)
	if s := (sighting{fingerprint, d.latest, source}); d.count < copyMemory {
		d.recent = append(d.recent, s)
	} else {
		d.recent[d.count%copyMemory] = s
	}
	d.count++
	return false
}

func (d *duplicates) seen(fingerprint, source uint64, at Time) bool {
	oldest := d.count - len(d.recent)
	nth := func(i int) *sighting { return &d.recent[(oldest+i)%copyMemory] }
	if first := nth(0); oldest > 0 && at < first.order && first.sources&source == 0 {
		return true // Another interface is so far ahead that it has covered this stretch.
	}
	from := sort.Search(len(d.recent), func(i int) bool { return nth(i).order >= at.Add(-copyTolerance) })
	for i := from; i < len(d.recent) && nth(i).order <= at.Add(copyTolerance); i++ {
		if s := nth(i); s.fingerprint == fingerprint && s.sources&source == 0 {
			s.sources |= source
			return true
		}
	}
	return false
}
