package rules

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// group measures one endpoint, phase or whole device, window by window.
//
// Its clock runs through each phase that it has traffic in, and otherwise while
// the host has one of its transfers waiting. So a stream that dies counts its
// silence, and a host that pauses is not held against the device.
type group struct {
	key     groupKey
	measure *measure
	history *history
	matched int
	// last is the group's own newest record, kept if a limit can be broken by an absence.
	last *record

	open    int
	inPhase bool
	now     trace.Time
	// blind is what the time up to the next transfer may hide, after a gap.
	blind answer
	// adrift is set if a loss outside a phase has left unknown where the windows lie.
	adrift bool
	// silence is how long the clock has run since the last successful completion.
	silence time.Duration
	// delivered is set once silence counts from a completion, and not from the start.
	delivered, silenceUnsure bool

	window, before tally
	hasBefore      bool
	witnesses      [metrics]witness
	standings      []standing
	counts         [32]count
	histograms     [gapMetric + 1]*hdrhistogram.Histogram
	bursts         bursts
	hostSideOnly   bool
}

// witness is the transfer that best shows a metric: the slowest, or the first that counts against it.
type witness struct {
	history *history
	seen    bool
	jump    jump
}

// standing is how one limit has fared over the windows.
type standing struct {
	windows, breaches int
	doubts            answer
	// worst is over all windows, and worstSure over those that lacked nothing.
	worst, worstSure reading
}

type reading struct {
	taken   bool
	value   ratio
	tally   tally
	witness witness
}

// bursts tells lone isochronous losses from runs of them.
type bursts struct {
	run, longest int
	// alone and together count the lost packets by whether a neighbour was lost too.
	alone, together int
	code            int32
}

func newGroup(key groupKey, m *measure, h *history) *group {
	g := &group{key: key, measure: m, history: h, standings: make([]standing, len(m.limits))}
	for timed, thresholds := range m.thresholds {
		if len(thresholds) > 0 && m.window == 0 {
			g.histograms[timed] = hdrhistogram.New(1, time.Hour.Microseconds(), 2)
		}
	}
	return g
}

func (g *group) running() bool { return g.inPhase || g.open > 0 }

// advance runs the clock up to a time, closing the windows that it passes.
func (g *group) advance(to trace.Time) {
	passed := max(0, to.Sub(g.now))
	if !g.running() || g.blind&clockStep != 0 {
		passed, g.now = 0, to
	}
	if g.window.start == 0 {
		g.window.start = g.now
	}
	g.silence += passed
	g.silenceUnsure = g.silenceUnsure || g.blind != 0
	g.window.doubtGap(g.blind, g.measure)
	for size, empty := g.measure.window, false; size != 0 && g.window.span+passed > size; empty = true {
		rest := size - g.window.span
		g.window.span, g.now, passed = size, g.now.Add(rest), passed-rest
		// Of a long silence, one empty window stands for all.
		alike := 0
		if empty {
			alike = int((passed - 1) / size)
			g.now, passed = g.now.Add(time.Duration(alike)*size), passed-time.Duration(alike)*size
		}
		g.closeWindow(1+alike, true)
		g.window.doubtGap(g.blind, g.measure)
	}
	g.window.span += passed
	g.now = max(g.now, to)
}

func (t *tally) doubtGap(a answer, m *measure) {
	if a == 0 {
		return
	}
	t.doubtAll(a & lostEvents)
	for metric := range metrics {
		if metric == throughputMetric || metric == gapMetric || m.window != 0 && metric.isSum() {
			t.doubts[metric] |= a
		}
	}
}

// wait notes a submission. The first in a phase starts the clock from the phase's own start.
func (g *group) wait(at trace.Time, phase *trace.Phase, gapInPhase answer) {
	if phase != nil && !g.inPhase {
		g.advance(max(g.now, phase.Start))
		g.inPhase, g.blind = true, g.blind|gapInPhase
	}
	g.advance(at)
	g.open++
}

func (g *group) stopWaiting(t *trace.Transfer) {
	if t.EndLost {
		g.blind |= lostEvents
	}
	g.advance(t.End)
	if !t.EndLost {
		g.blind = 0
	}
	if t.Submitted {
		g.open = max(0, g.open-1)
	}
}

func (g *group) interrupt(gap trace.Gap) {
	if !gap.Clock {
		g.counts, g.bursts.run, g.adrift = [32]count{}, 0, g.adrift || !g.inPhase
	}
	if g.running() {
		g.blind |= doubtOf(gap)
	}
	if g.running() || !gap.Clock {
		g.window.doubtGap(doubtOf(gap), g.measure)
	}
}

func (g *group) endPhase(p *trace.Phase, at trace.Time) {
	if g.counts = ([32]count{}); g.inPhase {
		// The silence after a workload has hung or crashed is not the device's.
		g.inPhase = !p.Abandoned
		g.advance(at)
		g.inPhase = false
		g.endStretch(false)
	}
}

// endStretch ends a phase or the trace. Gaps and windows start afresh in the next phase.
func (g *group) endStretch(last bool) {
	if g.silence > 0 {
		g.addGap(false)
	}
	g.delivered = false
	if size := g.measure.window; size == 0 && last {
		g.closeWindow(1, true)
	} else if size != 0 && (g.window.span > 0 || g.window.sums[countMetric] > 0) {
		g.closeWindow(1, g.window.span == size)
	}
	g.hasBefore, g.adrift = false, false
}

func (g *group) closeWindow(times int, whole bool) {
	if g.adrift && g.measure.window != 0 {
		g.window.doubtAll(lostEvents)
	}
	for i := range g.measure.limits {
		l, s := &g.measure.limits[i], &g.standings[i]
		value, ok := l.measured(&g.window)
		doubts := g.window.doubts[l.metric]
		if !whole && g.hasBefore {
			if value, ok = l.remainder(&g.window, &g.before); !l.onlyWorsens() {
				doubts |= g.before.doubts[l.metric]
			}
		} else if !whole && l.metric.isSum() && l.atLeast && !l.share && l.isWorse(value, l.value) {
			doubts |= shortOfWindow
		}
		if s.doubts |= doubts; !ok {
			continue
		}
		if s.windows += times; l.isWorse(value, l.bound()) {
			s.breaches += times
		}
		g.keepIfWorse(l, &s.worst, value)
		if doubts == 0 {
			g.keepIfWorse(l, &s.worstSure, value)
		}
	}
	g.before, g.hasBefore, g.window = g.window, true, tally{start: g.now}
	for i := range g.witnesses {
		g.witnesses[i].seen = false
	}
}

func (g *group) keepIfWorse(l *limit, r *reading, value ratio) {
	if r.taken && !l.isWorse(value, r.value) {
		return
	}
	r.taken, r.value, r.tally = true, value, g.window
	if from := g.witnesses[l.metric]; from.seen && !l.atLeast {
		r.witness.set(from.history)
		r.witness.jump = from.jump
	} else {
		r.witness.setEndingWith(g.history, g.last)
	}
}

// setEndingWith leaves out what came after the record, or everything if there is none.
func (w *witness) setEndingWith(h *history, last *record) {
	w.set(&history{})
	if last == nil {
		return
	}
	for i := max(0, h.count-historyLength); i < h.count; i++ {
		if r := &h.records[i%historyLength]; r.frame() < last.frame() {
			*w.history.next() = *r
		}
	}
	*w.history.next() = *last
}

func (g *group) remember() {
	if g.last == nil {
		g.last = new(record)
	}
	*g.last = *g.history.newest()
}

func (w *witness) set(h *history) {
	if w.history == nil {
		w.history = new(history)
	}
	*w.history, w.seen = *h, true
}

// noteFirst makes the newest transfer the metric's witness, unless the window has one.
func (g *group) noteFirst(m metric, j jump) {
	if w := &g.witnesses[m]; g.measure.uses[m] && !w.seen {
		w.set(g.history)
		w.jump = j
	}
}

func (g *group) addEvent() {
	g.matched++
	g.window.sums[countMetric]++
	g.noteFirst(countMetric, jump{})
}

func (g *group) addUnsure(a answer) {
	g.window.doubtAll(a &^ beforeTrace)
	g.window.unsure++
	g.counts, g.silenceUnsure = [32]count{}, true
}

func (g *group) addTransfer(t *trace.Transfer) {
	w, uses := &g.window, &g.measure.uses
	if t.EndLost {
		g.addUnsure(missingEnd(t)) // Its completion may yet come, and must not count twice.
		return
	}
	g.addEvent()
	w.sums[bytesMetric] += uint64(t.Length)
	if t.Submitted || g.inPhase {
		w.timedBytes += uint64(t.Length)
	} else if !t.Early {
		w.doubts[throughputMetric] |= noSubmission
		w.doubts[gapMetric] |= noSubmission
	}
	if t.Traits.Has(trace.Incomplete) {
		for _, m := range [...]metric{bytesMetric, throughputMetric, emptyMetric} {
			w.doubts[m] |= noLength
		}
	}
	if t.Status == trace.Unknown {
		w.doubts[errorRateMetric] |= unknownStatus
	}
	if !t.Withdrawn() {
		w.answered++
	}
	if t.Status.Failed() {
		w.failed++
		g.noteFirst(errorRateMetric, jump{})
	}
	if uses[latencyMetric] {
		if latency, known := latencyOf(t); known == yes {
			g.addTime(latencyMetric, latency)
		} else if known&^beforeTrace != no {
			w.doubts[latencyMetric] |= known
			w.unsure++
		}
	}
	if uses[gapMetric] && t.Status == trace.OK && (t.Submitted || g.inPhase) {
		g.addGap(g.delivered)
		g.delivered = true
	}
	g.addPackets(t)
	if c := g.measure.counter; c != nil && (t.Direction == usb.In || t.Status == trace.OK) {
		at := &g.counts[endpointIndex(t.Endpoint, t.Direction)]
		whole := eachPiece(t, func(captured []byte, size int) bool {
			c.follow(at, captured, size, w, g.noteFirst)
			return true
		})
		if whole != yes {
			at.known = false
			w.doubts[skippedMetric] |= whole &^ beforeTrace
			w.doubts[repeatedMetric] |= whole &^ beforeTrace
		}
	}
}

// addGap takes the silence so far. At either end of a stretch it is only a part
// of a gap, which can be too long but says nothing of how short gaps are.
func (g *group) addGap(whole bool) {
	s := &g.window.times[gapMetric]
	switch {
	case !g.measure.uses[gapMetric] || g.silenceUnsure:
	case whole:
		g.addTime(gapMetric, g.silence)
	case s.count > 0 && g.silence > s.most:
		g.addTime(gapMetric, g.silence) // A stream that dies counts against the mean and the percentiles too.
		g.witnesses[gapMetric].setEndingWith(g.history, g.last)
	case g.silence > s.edge:
		if s.edge = g.silence; s.edge > s.most {
			g.witnesses[gapMetric].setEndingWith(g.history, g.last)
		}
	}
	g.silence, g.silenceUnsure = 0, false
}

func (g *group) addTime(m metric, d time.Duration) {
	if s := &g.window.times[m]; s.add(d, g.measure.thresholds[m]) && d >= s.edge {
		g.witnesses[m].set(g.history)
	}
	if h := g.histograms[m]; h != nil {
		_ = h.RecordValue(min(d, time.Hour).Microseconds()) // It is in range.
	}
}

func (g *group) addPackets(t *trace.Transfer) {
	w, empty := &g.window, 0
	if t.Type == usb.Isochronous {
		g.hostSideOnly = g.hostSideOnly || t.Direction == usb.Out
		w.packets += uint64(t.PacketCount)
		w.units += uint64(t.PacketCount)
		if w.lostPackets += uint64(t.PacketErrors); t.PacketErrors > 0 {
			g.noteFirst(packetLossMetric, jump{})
		}
		for _, p := range t.Packets {
			if g.bursts.add(p); !p.Lost() && p.Length == 0 {
				empty++
			}
		}
		if len(t.Packets) < t.PacketCount {
			g.bursts.run = 0
			w.doubts[emptyMetric] |= noPacketList
		}
	} else if t.Status == trace.OK && (t.Type != usb.Control || t.Requested > 0) {
		if w.units++; t.Length == 0 && !t.Traits.Has(trace.Incomplete) {
			empty++
		}
	}
	if w.sums[emptyMetric] += uint64(empty); empty > 0 {
		g.noteFirst(emptyMetric, jump{})
	}
}

func (b *bursts) add(p trace.Packet) {
	if !p.Lost() {
		b.run = 0
		return
	}
	switch b.run++; b.run {
	case 1:
		b.alone++
	case 2:
		b.alone, b.together = b.alone-1, b.together+2
	default:
		b.together++
	}
	b.longest, b.code = max(b.longest, b.run), p.Code
}
