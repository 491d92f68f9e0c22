package rules

import (
	"math"
	"slices"
	"time"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// Asking every selector about every transfer is what would make many rules slow. The
// numbers that selectors compare with cut a kind of transfer into cells, within each
// of which they all give the same answers. So they are asked once for a cell.

// maxCells is how many cells a kind remembers.
const maxCells = 8

// feature is a number that a selector compares.
type feature uint8

const (
	latencyFeature feature = iota
	lengthFeature
	requestedFeature
	shortfallFeature
	packetsFeature
	lostPacketsFeature
	codeFeature
	addressFeature
	valueFeature
	indexFeature
	naksFeature
	wireErrorsFeature
	payloadFeature
)

// axis is a feature with the values at which some selector's answer may change.
type axis struct {
	feature feature
	// payload is set for payloadFeature.
	payload payloadNumber
	cuts    []int64
}

// comparing declares that a condition compares a feature with the ends of some spans.
func comparing[T ~int | ~int64](c *condition, f feature, spans []span[T]) *condition {
	a := axis{feature: f}
	for _, s := range spans {
		a.cutAt(int64(s.low), int64(s.high))
	}
	c.axes = append(c.axes, a)
	return c
}

// cutAt cuts on both sides of each value, so that it does not matter whether a span includes it.
func (a *axis) cutAt(values ...int64) {
	for _, v := range values {
		a.cuts = append(a.cuts, v, min(v, math.MaxInt64-1)+1)
	}
}

func (a *axis) of(t *trace.Transfer) int64 {
	switch a.feature {
	case latencyFeature:
		return int64(t.End - t.Start)
	case lengthFeature:
		return int64(t.Length)
	case requestedFeature:
		return int64(t.Requested)
	case shortfallFeature:
		return int64(t.Requested - t.Length)
	case packetsFeature:
		return int64(t.PacketCount)
	case lostPacketsFeature:
		return int64(t.PacketErrors)
	case codeFeature:
		return int64(t.Code)
	case addressFeature:
		return int64(t.Address)
	case valueFeature:
		return int64(t.Setup.Value)
	case indexFeature:
		return int64(t.Setup.Index)
	case naksFeature:
		return int64(t.NAKs)
	case wireErrorsFeature:
		return int64(t.WireErrors)
	default:
		if len(t.Data) < a.payload.offset+a.payload.size {
			return math.MinInt64
		}
		return int64(a.payload.widen(a.payload.read(t.Data)).bits)
	}
}

// cell is the transfers of one request that lie between the same cuts on every axis.
type cell struct {
	request   uint32
	ranges    []valueRange
	reactions []reaction
}

type valueRange struct{ least, most int64 }

// grid is the cells of one kind of transfer.
type grid struct {
	axes []axis
	// unusable is set if a selector reads what no axis can hold.
	unusable bool
	cells    [maxCells]cell
	filled   int
	values   []int64
}

func (g *grid) add(s *selector, isochronous bool) {
	for _, a := range s.axes {
		g.unusable = g.unusable || a.feature == payloadFeature && (isochronous || a.payload.size == 8)
		i := slices.IndexFunc(g.axes, func(known axis) bool { return known.feature == a.feature && known.payload == a.payload })
		if i < 0 {
			i, g.axes, g.values = len(g.axes), append(g.axes, axis{feature: a.feature, payload: a.payload}), append(g.values, 0)
		}
		g.axes[i].cuts = append(g.axes[i].cuts, a.cuts...)
	}
}

func (g *grid) settle() {
	for i := range g.axes {
		slices.Sort(g.axes[i].cuts)
		g.axes[i].cuts = slices.Compact(g.axes[i].cuts)
	}
}

// isPlain reports whether the axes and the request are all that can set a transfer apart from others of its kind.
func isPlain(t *trace.Transfer) bool {
	const neverLate = 50 * time.Millisecond
	if t.Status != trace.OK || !t.Submitted || t.Untimed || t.Refused || t.Episode != trace.NoEpisode {
		return false
	}
	return t.Type != usb.Control || t.End.Sub(t.Start) <= neverLate && (t.Length >= t.Requested || t.Setup.Descriptor() == 0)
}

// find returns the cell of a plain transfer, and whether that is new and has still to get its reactions.
func (g *grid) find(t *trace.Transfer) (c *cell, isNew bool) {
	var request uint32
	if t.Type == usb.Control {
		request = uint32(t.Setup.Descriptor())<<16 | uint32(t.Setup.RequestType)<<8 | uint32(t.Setup.Request)
	}
	for i := range g.axes {
		g.values[i] = g.axes[i].of(t)
	}
	for i := range min(g.filled, maxCells) {
		if c = &g.cells[i]; c.request == request && c.holds(g.values) {
			return c, false
		}
	}
	c = &g.cells[g.filled%maxCells]
	g.filled++
	c.request, c.ranges = request, c.ranges[:0]
	for i, a := range g.axes {
		r := valueRange{math.MinInt64, math.MaxInt64}
		above, found := slices.BinarySearch(a.cuts, g.values[i])
		if found {
			above++
		}
		if above > 0 {
			r.least = a.cuts[above-1]
		}
		if above < len(a.cuts) {
			r.most = a.cuts[above] - 1
		}
		c.ranges = append(c.ranges, r)
	}
	return c, true
}

func (c *cell) holds(values []int64) bool {
	for i, r := range c.ranges {
		if values[i] < r.least || values[i] > r.most {
			return false
		}
	}
	return true
}
