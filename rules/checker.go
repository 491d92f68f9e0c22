package rules

import (
	"slices"
	"time"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// Checker judges one trace by a Set. It is a trace.Observer.
//
// A trace may show only late who a device is, so every rule watches every
// device, and Results picks those that apply.
type Checker struct {
	set *Set
	// day decides which waivers still hold. It is the day of the capture, or today if that has no date.
	day     time.Time
	plans   []*plan
	devices []*watchedDevice
	phase   *trace.Phase
	phases  map[string]bool
	losses  []loss
	// gapInPhase holds the doubts that the phase under way has gathered.
	gapInPhase answer
	subject    subject
}

// loss is a gap without its time, of which there are only so many kinds.
type loss struct {
	phase *trace.Phase
	bus   uint16
	// unplaced is set if the events may have been lost well before the gap was found.
	unplaced, anywhere bool
}

// plan is a rule as it is to be watched: whole, or less what some waivers let through.
type plan struct {
	*rule
	waivers []*waiver
}

// watcher follows one rule on one device.
type watcher interface {
	// wants tells whether transfers like this partial one matter to the rule.
	wants(*subject) bool
	submitted(*trace.Transfer)
	see(*subject)
	// phaseEnded has a nil phase where one begins after none.
	phaseEnded(*trace.Phase, trace.Time)
	gap(trace.Gap)
	finish(*ending) conclusion
}

// NewChecker returns a Checker for one trace.
func (s *Set) NewChecker() *Checker {
	return &Checker{set: s, phases: map[string]bool{}}
}

func (c *Checker) begin(at trace.Time) {
	day, dated := at.Date()
	if !dated {
		day = time.Now().UTC()
	}
	c.day = day.Truncate(24 * time.Hour)
	for _, b := range c.set.bindings {
		c.planOf(b.rule, nil)
		// Which waivers apply depends on the device, so each device that they name gets a plan.
		for _, w := range c.set.waivers {
			if w.rule == b.name {
				c.planOf(b.rule, []*waiver{w})
				c.planOf(b.rule, c.waiversOf(b.name, func(t Target) bool { return t == w.device }))
				c.planOf(b.rule, c.waiversOf(b.name, func(Target) bool { return true }))
			}
		}
	}
}

// waiversOf lists the waivers of a rule that are in force for all devices and for those that pass the test.
func (c *Checker) waiversOf(name string, applies func(Target) bool) []*waiver {
	var inForce []*waiver
	for _, w := range c.set.waivers {
		if w.rule == name && !w.until.Before(c.day) && (w.device == Target{} || applies(w.device)) {
			inForce = append(inForce, w)
		}
	}
	return inForce
}

func (c *Checker) findPlan(r *rule, waivers []*waiver) int {
	return slices.IndexFunc(c.plans, func(p *plan) bool { return p.at == r.at && p.name == r.name && slices.Equal(p.waivers, waivers) })
}

func (c *Checker) planOf(r *rule, waivers []*waiver) {
	if c.findPlan(r, waivers) >= 0 {
		return
	}
	var waived []*condition
	for _, w := range waivers {
		if w.only != nil {
			waived = append(waived, w.only.condition)
		}
	}
	narrowed := *r
	narrowed.subject, narrowed.warn = r.subject.without(waived...), r.warn.without(waived...)
	if r.sequence != nil && r.sequence.forbidden {
		narrowed.sequence = new(*r.sequence)
		narrowed.sequence.then = r.sequence.then.without(waived...)
	}
	c.plans = append(c.plans, &plan{&narrowed, waivers})
}

// watchedDevice is the state of every plan on one device.
type watchedDevice struct {
	checker  *Checker
	bus      uint16
	watchers []watcher
	history  history
	// Most transfers are of the same kind as the last on their endpoint.
	lastSubmitted, lastEnded [32]*kind
	kinds                    map[kindKey]*kind
	events                   [trace.HostError + 1]int
}

// kind is the transfers that no selector can tell apart without reading further than their status.
type kind struct {
	key      kindKey
	example  trace.Transfer
	count    int
	watchers []watcher
}

type kindKey struct {
	phase                             string
	setting                           *usb.Setting
	detail                            detail
	endpoint                          usb.Endpoint
	direction                         usb.Direction
	transferType                      usb.TransferType
	status                            trace.Status
	traits                            trace.Traits
	expected, endLost, lacksInterface bool
}

func (c *Checker) device(d *trace.Device, at trace.Time) *watchedDevice {
	if c.day.IsZero() {
		c.begin(at)
	}
	for d.Index >= len(c.devices) {
		w := &watchedDevice{checker: c, kinds: map[kindKey]*kind{}}
		for _, p := range c.plans {
			w.watchers = append(w.watchers, w.newWatcher(p.rule))
		}
		c.devices = append(c.devices, w)
	}
	c.devices[d.Index].bus = d.Bus
	return c.devices[d.Index]
}

func (d *watchedDevice) newWatcher(r *rule) watcher {
	switch {
	case r.measure != nil:
		return &measureWatcher{rule: r, device: d}
	case r.sequence != nil:
		return &sequenceWatcher{rule: r, device: d}
	}
	return &neverWatcher{rule: r, device: d}
}

func (d *watchedDevice) kindOf(t *trace.Transfer, known detail, last *[32]*kind) *kind {
	key := kindKey{setting: t.Setting, detail: known, endpoint: t.Endpoint, direction: t.Direction, transferType: t.Type, lacksInterface: lacksInterface(t)}
	key.traits = t.Traits & (trace.BulkOrInterrupt | trace.FromPackets)
	if t.Phase != nil {
		key.phase = t.Phase.Name
	}
	if known == statusToo {
		key.status, key.expected, key.endLost = t.Status, t.Expected, t.EndLost
	}
	slot := &last[endpointIndex(t.Endpoint, t.Direction)]
	if *slot != nil && (*slot).key == key {
		return *slot
	}
	if *slot = d.kinds[key]; *slot == nil {
		k := &kind{key: key, example: *t}
		k.example.Data, k.example.Packets = nil, nil
		for _, w := range d.watchers {
			if w.wants(&subject{transfer: &k.example, detail: known}) {
				k.watchers = append(k.watchers, w)
			}
		}
		*slot, d.kinds[key] = k, k
	}
	return *slot
}

// Submitted implements trace.Observer.
func (c *Checker) Submitted(t *trace.Transfer) {
	d := c.device(t.Device, t.Start)
	for _, w := range d.kindOf(t, placeOnly, &d.lastSubmitted).watchers {
		w.submitted(t)
	}
}

// Ended implements trace.Observer.
func (c *Checker) Ended(t *trace.Transfer) {
	d := c.device(t.Device, t.End)
	k := d.kindOf(t, statusToo, &d.lastEnded)
	k.count++
	d.history.addTransfer(t)
	c.subject = subject{transfer: t, detail: everything}
	for _, w := range k.watchers {
		w.see(&c.subject)
	}
}

// BusEvent implements trace.Observer.
func (c *Checker) BusEvent(e *trace.BusEvent) {
	d := c.device(e.Device, e.Time)
	d.events[e.Kind]++
	d.history.addEvent(e)
	c.subject = subject{event: e, detail: everything}
	for _, w := range d.watchers {
		w.see(&c.subject)
	}
}

// PhaseChanged implements trace.Observer.
func (c *Checker) PhaseChanged(p *trace.Phase, at trace.Time) {
	for _, d := range c.devices {
		for _, w := range d.watchers {
			w.phaseEnded(c.phase, at)
		}
	}
	if c.phase, c.gapInPhase = p, 0; p != nil {
		c.phases[p.Name] = true
	}
}

// Gap implements trace.Observer.
func (c *Checker) Gap(g trace.Gap) {
	c.gapInPhase |= doubtOf(g)
	// A loss that only a contradiction revealed is on one bus, and lies some way before it.
	l := loss{phase: g.Phase, bus: g.Bus, unplaced: g.Anywhere || g.Bus != 0, anywhere: g.Anywhere}
	if !g.Clock && !slices.Contains(c.losses, l) {
		c.losses = append(c.losses, l)
	}
	for _, d := range c.devices {
		if g.Bus == 0 || g.Bus == d.bus {
			for _, w := range d.watchers {
				w.gap(g)
			}
		}
	}
}

func doubtOf(g trace.Gap) answer {
	if g.Clock {
		return clockStep
	}
	return lostEvents
}

// inPlace reports whether a transfer is one that the selector could match, however it ends.
func (s *selector) inPlace(t *trace.Transfer, scratch *subject) bool {
	*scratch = subject{transfer: t, detail: placeOnly}
	return s.ask(scratch) != no
}

// examined counts the device's transfers and bus events that the selector had to look at.
func (d *watchedDevice) examined(s *selector) (n int) {
	for _, k := range d.kinds {
		if s == nil || s.inPlace(&k.example, new(subject)) {
			n += k.count
		}
	}
	for _, count := range d.events {
		if s == nil || s.reach.events != 0 {
			n += count
		}
	}
	return n
}

func (d *watchedDevice) used(e usb.Endpoint) bool {
	for _, k := range d.kinds {
		if isOn(&k.example, e) {
			return true
		}
	}
	return false
}
